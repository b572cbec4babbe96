"""Least squares, and what it shares with other linear regressions."""

from __future__ import annotations

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator, lsqr
from sklearn.utils.validation import check_is_fitted

from mlstat import _checks, _columns
from mlstat._checks import Floats
from mlstat.estimators import _base
from mlstat.estimators._design import Frame, SparseDesign, stays_sparse, undetermined, whitened
from mlstat.estimators._summary import Summary, coefficient_names, summarise

Solution = tuple[Frame, float, Floats, int]  # the intercept and slopes in a frame, and the rank


def normal_equations(whiten: Floats, cross: Floats) -> Floats:
    """The slopes (Z Zᵀ / n)⁻¹ cross, for features that are centred rows Z, and cross = Z y / n.

    The whitening matrix W gives the inverse, or the pseudo-inverse: (Z Zᵀ / n)⁻¹ = Wᵀ W.
    """
    return whiten.T @ (whiten @ cross)


class LinearRegressor(_base.Regressor, _base.Estimator):
    """A subclass finds the intercept and slopes for standardised features."""

    _unknowns_per_column = 1  # the cost of a dense fit, relative to least squares

    def _solve(self, x: Floats, precision: Floats, y: Floats, w: Any) -> Solution:
        """It may overwrite y. w is None, or weights of mean 1."""
        raise NotImplementedError

    def _solve_sparse(
        self, design: SparseDesign, y: Floats, x: Floats, w: Any
    ) -> tuple[float, Floats]:
        """x is the stored entries, as they came."""
        raise NotImplementedError

    def fit(self, x: ArrayLike, y: ArrayLike) -> Self:
        """Find the intercept and the slopes.

        Args:
            x: The points, of shape (n,) or (n, d), dense or sparse.
            y: The n responses.

        Returns:
            This estimator, fitted.
        """
        return self._fit(x, y, None)

    def _fit(self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Self:
        is_sparse = stays_sparse(x, self._unknowns_per_column)
        points = _checks.sparse_points(x) if is_sparse else _checks.points(x, fresh=False)
        responses = _base.responses(y, points.shape[0])
        points, responses, weights = _base.weighted_rows(points, responses, sample_weight)
        w = None if weights is None else weights / weights.mean()
        if is_sparse:
            design = SparseDesign(points)
            level, slopes = self._solve_sparse(design, responses, points.data, w)
            frame, rank = design.frame, None
        else:
            precision = _columns.precisions(x, points)
            frame, level, slopes, rank = self._solve(points, precision, responses, w)
        self._rows = len(responses) if weights is None else weights.sum()
        self._record_columns(x, points)
        self._frame, self._level, self._slopes, self.rank_ = frame, level, slopes, rank
        intercept, self.coef_ = frame.in_data_units(np.asarray(level), slopes)
        self.intercept_ = float(intercept)
        return self

    def predict(self, query: ArrayLike) -> Floats:
        """`intercept_ + query @ coef_`, computed so that a large offset does not cancel.

        Args:
            query: One point, or a row for each.

        Returns:
            A prediction for each query.
        """
        points = self._queries(query, keep_sparse=True)
        return self._level + self._frame.products(points, self._slopes)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "intercept_")


class LeastSquares(LinearRegressor):
    """The linear function, with an intercept, of least squared error on the training data.

        minimise Σᵢ (yᵢ − intercept − coef · xᵢ)²

    If columns are collinear the slopes are not unique. We then take the shortest, measured with
    each column in units of its standard deviation.

    Attributes:
        intercept_: The value at x = 0.
        coef_: The slope for each column.
        rank_: The number of independent columns of x; None for a large sparse matrix.

    >>> line = LeastSquares().fit([0, 1, 2, 3], [1, 3, 2, 5])
    >>> round(line.intercept_, 9), line.coef_
    (1.1, array([1.1]))

    Proved in: thm-normal-equations
    """

    def fit(self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the intercept and the slopes.

        Args:
            x: The points, of shape (n,) or (n, d), dense or sparse.
            y: The n responses.
            sample_weight: A non-negative weight for each point. A weight w acts as w copies.

        Returns:
            This estimator, fitted.
        """
        # A failed fit must leave the standard errors of the last one.
        self.__dict__ = copy.copy(self)._fit(x, y, sample_weight).__dict__
        return self

    @property
    def intercept_standard_error_(self) -> float | None:
        """The standard error of `intercept_`, as for `coef_standard_error_`."""
        errors = self._standard_errors()
        return None if errors is None else float(errors[0])

    @property
    def coef_standard_error_(self) -> Floats | None:
        """The standard errors of `coef_`, if the noise is independent and of equal variance.

        One is infinite if collinear columns leave its slope undetermined, and all are if the fit
        leaves no degree of freedom. They are None for a large sparse matrix.
        """
        errors = self._standard_errors()
        return None if errors is None else errors[1:]

    def _standard_errors(self) -> Floats | None:
        """The roots of the diagonal of σ² (Aᵀ A)⁻¹, with σ² = Σᵢ residualᵢ² / (n − rank − 1)."""
        check_is_fitted(self)
        if self.rank_ is None:
            return None
        anchor, offset, unit = self._frame
        degrees, whiten = self._rows - self.rank_ - 1, self._whiten / unit
        spreads = np.append(
            1 + np.sum((whiten @ (anchor + offset)) ** 2), np.sum(whiten**2, axis=0)
        )
        errors = np.sqrt(spreads * self._mean_square / max(degrees, _columns.EPSILON))
        return np.where(undetermined(self._whiten, self._frame) | (degrees <= 0), np.inf, errors)

    def summary(self, alpha: float = 0.05) -> Summary:
        """The coefficients, with standard errors, confidence intervals and t tests.

        Args:
            alpha: Each interval has the confidence level 1 - alpha.

        Returns:
            A `Summary`, which prints as a table.
        """
        errors = self._standard_errors()
        if errors is None or self.rank_ is None:
            raise ValueError("a fit to a large sparse matrix has no standard errors: make x dense")
        if (degrees := self._rows - self.rank_ - 1) <= 0:
            raise ValueError(
                f"{self._rows:g} rows are too few to estimate the noise beside {self.rank_ + 1} "
                "coefficients. With sample_weight, the number of rows is the sum of the weights"
            )
        title = f"Least squares on {self._rows:,.10g} rows, for noise of equal variance"
        coef = np.append(self.intercept_, self.coef_)
        return summarise(title, coefficient_names(self), coef, errors, degrees, alpha)

    def _solve(self, x: Floats, precision: Floats, y: Floats, w: Any) -> Solution:
        def weighted(values: Floats) -> Floats:
            return values if w is None else w * values

        n, base = len(y), y[0]
        y -= base
        y -= (level := weighted(y).sum() / n)
        frame, whiten, cross = whitened(x, precision, w, weighted(y))
        slopes, residuals = np.zeros(len(cross)), y
        inflation = np.einsum("ij,ij->", whiten, whiten)
        for step in range(3):
            slopes += (change := normal_equations(whiten, cross / n))
            before = np.einsum("i,i", weighted(residuals), residuals) / n
            after = before - change @ cross / n  # by Pythagoras
            # Digits are lost if the columns are nearly dependent, or the fit is nearly perfect.
            # Iterative refinement, which fits the residuals in turn, wins them back.
            is_settled = inflation * abs(change).max() <= 1e4 * abs(slopes).max()
            if step == 2 or (is_settled and (step or after > 1e-4 * (before + change @ change))):
                break
            residuals = y - frame.products(x, slopes)
            y -= (rise := weighted(residuals).sum() / n)
            level, residuals = level + rise, residuals - rise
            cross = frame.totals(x, weighted(residuals))
        self._whiten, self._mean_square = whiten, max(after, 0.0)
        return frame, base + level, slopes, len(whiten)

    def _solve_sparse(
        self, design: SparseDesign, y: Floats, x: Floats, w: Any
    ) -> tuple[float, Floats]:
        # LSQR (Paige and Saunders, 1982) stops at the data's precision, before it fits rounding.
        precision = _columns.FLOAT32_EPSILON if _columns.was_float32(x) else 1e-12
        level, most_steps = y.mean(), 50 * min(design.shape) + 1000
        root = np.ones(len(y)) if w is None else np.sqrt(w)
        rows = LinearOperator(
            design.shape[::-1],
            matvec=lambda coefficients: root * design.rmatvec(coefficients),
            rmatvec=lambda values: design.matvec(root * values),
            dtype=float,
        )
        found, _, steps, *_ = lsqr(
            rows, root * (y - level), atol=precision, btol=1e-12, conlim=0, iter_lim=most_steps
        )
        if steps >= most_steps:
            raise ValueError(
                "the columns of x are too nearly collinear for a sparse fit: make x dense"
            )
        return level + found[0], found[1:]
