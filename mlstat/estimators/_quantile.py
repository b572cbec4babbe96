"""Quantile regression: the least pinball loss, by linear programming."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from mlstat import _checks, _costs
from mlstat._checks import Floats
from mlstat._columns import EPSILON
from mlstat._progress import waiting_for
from mlstat.estimators._design import SparseDesign, whitened
from mlstat.estimators._interior_point import interior_point
from mlstat.estimators._least_squares import LinearRegressor, Solution


def dual_program(design: Any, y: Floats, tau: float, method: str, **options: Any) -> Any:
    """Maximise Σᵢ aᵢ yᵢ over τ − 1 ≤ aᵢ ≤ τ, subject to Σᵢ aᵢ xᵢ = 0.

    This is the dual of the least pinball loss. At its optimum aᵢ is τ above the fit and τ − 1 below
    it, and the coefficients are minus the constraints' `eqlin.marginals`.
    """
    balance = {"A_eq": design, "b_eq": np.zeros(design.shape[0]), "bounds": (tau - 1, tau)}
    return linprog(-y, **balance, method=method, options=options)


def _by_scipy(design: Any, y: Floats, tau: float, is_small: bool) -> Floats:
    """The coefficients. The simplex method is quick at first, but can wander among many ties."""
    for method in ["highs"] if is_small else ["highs-ipm", "highs"]:
        attempt = partial(dual_program, design, y, tau, method, presolve=sparse.issparse(design))
        if (program := waiting_for(attempt, not is_small)).success:
            return -program.eqlin.marginals
    raise ValueError(UNSOLVED.format(program.message))


UNSOLVED = "the linear program could not be solved: {}"


class QuantileRegression(LinearRegressor):
    """The linear function of least pinball loss, which estimates the tau-quantile of y given x.

        minimise Σᵢ max(τ rᵢ, (τ − 1) rᵢ),   rᵢ = yᵢ − intercept − coef · xᵢ

    It solves the linear program exactly. If several functions tie, it returns one of them.

    Args:
        tau: The level of the quantile, strictly between 0 and 1.

    Attributes:
        intercept_: The value at x = 0.
        coef_: The slope for each column.
        rank_: The number of independent columns of x; None for a large sparse matrix.

    >>> QuantileRegression(tau=0.5).fit([0, 1, 2, 3, 4], [0, 1, 2, 3, 100]).coef_.round(9)
    array([1.])

    Proved in: thm-pinball-quantile, prop-quantile-balance
    """

    _unknowns_per_column = _costs.PROGRAM_COLUMN_COST

    def __init__(self, tau: float = 0.5) -> None:
        self.tau = tau

    def _solve(self, x: Floats, precision: Floats, y: Floats, w: None) -> Solution:
        tau = _checks.level(self.tau, "tau")
        frame, whiten, _ = whitened(x, precision, None, y)
        # Sorting makes the choice among tied solutions independent of the order of the rows.
        order = np.argsort(y)
        if not np.diff(y[order]).all():  # one mixture of the columns tells the rows apart
            order = np.lexsort([frame.products(x, np.sqrt(np.arange(x.shape[1]) + np.pi)), y])
        design = np.ones((1 + len(whiten), len(y)))
        design[1:] = frame.products(x.take(order, axis=0), whiten).T
        # Measure y from its own quantile: from an outlier, the others would lose their digits.
        base = y[order[int(tau * len(y))]]
        coefficients = least_pinball(design, y[order] - base, tau)
        return frame, base + coefficients[0], coefficients[1:] @ whiten, len(whiten)

    def _solve_sparse(
        self, design: SparseDesign, y: Floats, x: Floats, w: None
    ) -> tuple[float, Floats]:
        tau = _checks.level(self.tau, "tau")
        base = np.quantile(y, tau)
        scale = np.median(abs(y - base)) or abs(y - base).max() or 1.0
        rows = sparse.vstack([sparse.csr_array(np.ones((1, len(y)))), design.scaled])
        coefficients = scale * _by_scipy(rows, (y - base) / scale, tau, is_small=False)
        return base + coefficients[0] + design.means @ coefficients[1:], coefficients[1:]


def least_pinball(design: Floats, y: Floats, tau: float) -> Floats:
    """The coefficients of least pinball loss, for points that are sorted by y.

    Only the points near a rough fit need to enter the program, as long as the others turn out to
    have stayed on their side. Source: Portnoy and Koenker, "The Gaussian hare and the Laplacian
    tortoise", Statistical Science 12 (1997).
    """
    p, n = design.shape
    size = int(1.5 * (p * n * n) ** (1 / 3)) + _costs.LEAST_PROGRAM_SAMPLE
    coefficients = np.append(np.quantile(y, tau), np.zeros(p - 1))
    if 4 * size < n:
        some = np.sort(np.random.default_rng(0).choice(n, size, replace=False))
        coefficients = least_pinball(design[:, some], y[some], tau)
    else:
        size = n
    leverage = np.sqrt(np.einsum("ji,ji->i", design, design))
    polishing = False
    for _ in range(100):
        residuals, typical = _residuals(design, y, coefficients)
        if typical == 0:
            return coefficients
        # Whole-number responses can put much of the data on the fit, and all those points enter.
        near = np.full(n, True)
        if (reach := size + n - np.count_nonzero(residuals)) < n:
            distances = abs(residuals) / leverage
            near = distances <= np.partition(distances, reach)[reach]
        # The solver's tolerances are absolute, so give it residuals of size 1. Outliers may be
        # clipped only once the fit is so close that they cannot change sides.
        scale = typical if polishing else max(typical, abs(residuals[near]).max() / 1e6)
        scaled, sides = np.clip(residuals / scale, -1e9, 1e9), np.sign(residuals) * ~near
        step = scale * _reduced_program(design, scaled, sides, tau)
        candidate = coefficients + step
        candidate[abs(candidate) < 16 * EPSILON * max(abs(step).max(), typical)] = 0  # rounding
        after, typical = _residuals(design, y, candidate)
        if (sides * after < 0).any():
            size *= 2
        elif 0 < typical < scale / 100:
            coefficients, polishing = candidate, True
        else:
            return candidate
    raise ValueError(UNSOLVED.format("its residuals do not settle"))


def _reduced_program(design: Floats, y: Floats, sides: Floats, tau: float) -> Floats:
    """The coefficients, once the points of side 1 are added up into one, as are those of -1."""
    if sides.any():
        groups = np.array([sides > 0, sides < 0], float)
        design = np.hstack([design.compress(sides == 0, axis=1), design @ groups.T])
        y = np.append(y[sides == 0], groups @ y)
    is_small = design.size <= _costs.PLAIN_PROGRAM
    found = None if is_small else interior_point(design, y, tau)
    return _by_scipy(design, y, tau, is_small) if found is None else found


def _residuals(design: Floats, y: Floats, coefficients: Floats) -> tuple[Floats, float]:
    """The residuals, with mere rounding set to 0, and the median size of the others."""
    residuals = y - coefficients @ design
    real = abs(residuals) > 16 * EPSILON * (abs(y) + abs(coefficients) @ abs(design))
    return residuals * real, float(np.median(abs(residuals[real]))) if real.any() else 0.0
