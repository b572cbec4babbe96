"""The estimator of logistic regression. Its formulas and its solver are in `_logistic.py`."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from mlstat import _checks
from mlstat._checks import Floats, Integers
from mlstat.estimators import _base, _penalty
from mlstat.estimators._classifier import ScoredClassifier, check_costs
from mlstat.estimators._design import stays_sparse
from mlstat.estimators._logistic import reporting_matrix, with_class_0
from mlstat.estimators._logistic_fit import solve
from mlstat.estimators._summary import Summary, coefficient_names, summarise


class LogisticRegression(ScoredClassifier):
    """Class probabilities that are the softmax of linear functions, fitted by maximum likelihood.

        P(Y = 1 | x) = 1 / (1 + exp(−intercept − coef · x)),   for two classes

    Args:
        penalty: Adds Σₖ penaltyₖ slopeₖ² / 2 to the summed negative log likelihood: one number, or
            a positive one for each column. `"auto"` chooses them by cross-validation. Only with a
            given penalty does the fit depend on the units. Without one, separable classes raise a
            ValueError.
        costs: `costs[a, j]` is the cost of predicting `classes_[a]` when the truth is
            `classes_[j]`. By default every error costs 1.

    Attributes:
        classes_: The sorted labels.
        intercept_: The intercept of each row of `coef_`.
        coef_: For two classes, one row of slopes: those of the log odds of `classes_[1]`. For more,
            a row for each class, and the rows sum to zero.
        penalty_: The penalty that was used. Refitting with it gives the same model.

    >>> x, y = [0] * 10 + [1] * 10, [1] * 3 + [0] * 7 + [1] * 8 + [0] * 2
    >>> model = LogisticRegression().fit(x, y)
    >>> model.coef_.round(4), model.coef_standard_error_.round(4)
    (array([[2.2336]]), array([[1.0494]]))

    Proved in: prop-logistic-derivatives, thm-logistic-separation
    """

    def __init__(self, penalty: str | ArrayLike = 0.0, costs: ArrayLike | None = None) -> None:
        self.penalty = penalty
        self.costs = costs

    def fit(self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Minimise the negative log likelihood, plus any penalty.

        Args:
            x: The points, of shape (n,) or (n, d), dense or sparse.
            y: The n labels, of two or more classes.
            sample_weight: A non-negative weight for each point. A weight w acts as w copies.

        Returns:
            This estimator, fitted.
        """
        is_sparse = sparse.issparse(x) and np.ndim(x) == 2
        points = _checks.sparse_points(x) if is_sparse else _checks.points(x, fresh=False)
        points, y, weights = _base.weighted_rows(points, y, sample_weight)
        (n, d), (classes, labels) = points.shape, _base.class_labels(y, points.shape[0])
        if len(classes) < 2:
            raise ValueError("y has only one class, and logistic regression needs two or more")
        check_costs(self, classes)
        _checks.fits_in_memory(6 * len(classes) * (n + d), f"a fit of {len(classes):,} classes")
        if is_sparse and not stays_sparse(x, len(classes) - 1):
            points = _checks.points(points)
        weights = np.ones(n) if weights is None else weights
        # With weights of mean 1, the solver's tolerances need no change.
        chosen, unit = self._penalty(points, labels, weights), weights.mean()
        solution = solve(points, x, labels, np.full(d, chosen / unit), weights / unit)
        self._record_columns(x, points)
        rows, self._frame, self._errors = solution
        self.penalty_, self._weight, self._rows = chosen, unit, n * unit
        self.classes_, self._scores = classes, with_class_0(rows)
        reported = reporting_matrix(len(classes)) @ rows
        self.intercept_, self.coef_ = self._frame.in_data_units(reported[:, 0], reported[:, 1:])
        return self

    def _penalty(self, x: Any, labels: Integers, weights: Floats) -> Floats | float:
        if isinstance(self.penalty, str):
            _checks.one_of(self.penalty, ["auto"], "penalty")
            return _penalty.cross_validated(x, labels, weights)
        if np.ndim(self.penalty) == 0:
            return _checks.number(self.penalty, "penalty", 0)
        return _checks.per_column(self.penalty, x.shape[1], "penalty")

    def _standard_errors(self, against_first: bool = False) -> Floats | None:
        check_is_fitted(self)
        if self._errors is None:
            return None
        count = len(self.classes_)
        reporting = np.eye(count - 1) if against_first else reporting_matrix(count)
        errors: Floats = self._errors.table(reporting) / np.sqrt(self._weight)
        return errors

    def summary(self, alpha: float = 0.05) -> Summary:
        """The coefficients, with standard errors, confidence intervals and Wald tests.

        They are those of each class's log odds against the first class. Under a penalty, the
        intervals are credible intervals for the normal prior that it stands for.

        Args:
            alpha: Each interval has the level 1 - alpha.

        Returns:
            A `Summary`, which prints as a table.
        """
        if (errors := self._standard_errors(against_first=True)) is None:
            raise ValueError("a fit to a large sparse matrix has no standard errors: make x dense")
        (first, *others), names = self.classes_.tolist(), coefficient_names(self)
        if len(others) > 1:
            names = [f"{label}: {name}" for label in others for name in names]
        coef = np.column_stack(self._frame.in_data_units(self._scores[1:, 0], self._scores[1:, 1:]))
        title = f"Log odds of {'each class' if others[1:] else repr(others[0])} against {first!r}"
        title += f", on {self._rows:,.10g} rows"
        if np.any(self.penalty_):
            title += ", shrunk by a penalty, so that the p-values are not exact"
        return summarise(title, names, coef.ravel(), errors.ravel(), np.inf, alpha)

    @property
    def intercept_standard_error_(self) -> Floats | None:
        """The standard errors of `intercept_`, as for `coef_standard_error_`."""
        errors = self._standard_errors()
        return None if errors is None else errors[:, 0]

    @property
    def coef_standard_error_(self) -> Floats | None:
        """The standard errors of `coef_`, from the inverse Hessian of the objective.

        One is infinite if collinear columns leave its coefficient undetermined. They are computed
        when first asked for, and are None for a penalised fit to a large sparse matrix.
        """
        errors = self._standard_errors()
        return None if errors is None else errors[:, 1:]

    def _features(self, query: Any) -> Any:
        return self._queries(query, keep_sparse=True)

    def _log_joint(self, features: Floats) -> Floats:
        return self._scores[:, 0] + self._frame.products(features, self._scores[:, 1:])
