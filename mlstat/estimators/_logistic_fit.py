"""The coordinates in which a logistic regression is fitted, its start, and its standard errors."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.linalg.lapack import dpotrf, dtrtri

from mlstat import _checks, _columns, _costs
from mlstat._checks import Floats, Integers
from mlstat._memory import cached_property
from mlstat._progress import waiting_for
from mlstat.estimators import _design, _logistic
from mlstat.estimators._design import Frame
from mlstat.estimators._logistic import LargeObjective, Objective
from mlstat.families._summaries import typical_point

CROWDED = 1e-4  # of a standard deviation; most of a column so near its median suggests an outlier
CROWD_SAMPLE = 50_000  # about the most entries that are examined for that, or else 50 rows
# The least ridge for each point that holds collinear columns: in exact steps, and in inexact ones.
WEAK, FIRM = 1e-8, 1e-6

Terms = tuple[Any, Integers, int, Floats, Floats]  # the arguments of an objective


@dataclass
class _StandardErrors:
    """What it takes to find them when they are first asked for."""

    source: Floats | tuple[Terms, Floats]  # the Hessian, or the problem and its solution
    basis: Floats | None  # the matrix that made the design from (1, z), unless it is the identity
    frame: Frame

    def hessian(self) -> Floats:
        if isinstance(self.source, tuple):
            (objective := Objective(*self.source[0]))(self.source[1].ravel())
            self.source = objective.hessian
        return self.source

    def __getstate__(self) -> dict[str, Any]:
        """A stored model holds a Hessian of moderate size in place of the data."""
        if isinstance(self.source, tuple) and self.source[1].size <= _costs.MOST_DENSE_UNKNOWNS:
            self.hessian()
        return vars(self)

    @cached_property
    def root(self) -> Floats:
        """A square root of the inverse Hessian, or NaN if rounding makes that singular."""
        is_long = len(hessian := self.hessian()) ** 3 > _costs.LONG_DECOMPOSITION
        factor, failed = waiting_for(lambda: dpotrf(hessian), is_long)
        return factor * np.nan if failed else waiting_for(lambda: dtrtri(factor)[0], is_long)

    def table(self, reporting: Floats) -> Floats:
        """A row for each of these sums of the classes: the intercept's, and then the slopes'."""
        root, (anchor, offset, unit) = self.root, self.frame
        spread = np.tensordot(reporting, root.reshape(reporting.shape[1], -1, len(root)), 1)
        spread = spread if self.basis is None else self.basis.T @ spread
        spread[:, 0] -= (anchor + offset) / unit @ spread[:, 1:]
        errors = np.linalg.norm(spread, axis=2) / np.append(1, unit)
        if self.basis is not None:
            errors[:, _design.undetermined(self.basis[1:, 1:], self.frame)] = np.inf
        return np.where(np.isnan(errors), np.inf, errors)


Solution = tuple[Floats, Frame, _StandardErrors | None]  # the coefficients are in the frame


def solve(x: Any, given: Any, labels: Integers, penalty: Floats, w: Floats) -> Solution:
    """Fit a dense or sparse x, with weights of mean 1.

    `given` is x as it came, which tells its precision, or None if x is on its principal axes.
    Large problems go to conjugate gradients, then to those axes, and last to the Hessian.
    """
    (n, d), classes, is_dense = x.shape, int(labels.max()) + 1, not sparse.issparse(x)
    if penalty.any() and _is_wide(x) and n <= _costs.ROW_SPACE_POINTS * min(classes - 1, 4):
        return _solve_rotated(x, labels, penalty, w)
    (design, frame), basis = _standardised(x), None
    ridge = np.append(0, penalty / frame.unit**2)
    large = LargeObjective(*(terms := (design, labels, classes, ridge, w)))
    has_outliers, hold = is_dense and _is_crowded(x, frame), ridge[1:].min() / n
    iterates = not is_dense or (large.is_large and not has_outliers)
    if iterates and not penalty.any():
        _refuse_clear_separation(x, large)
    elif iterates and (hold >= WEAK or not is_dense or large.size > _costs.MOST_DENSE_UNKNOWNS):
        large.may_rotate = is_dense and given is not None
        rotates_first = large.may_rotate and hold < FIRM and d <= _costs.MOST_DENSE_UNKNOWNS
        if not rotates_first and (rows := _iterate(large)) is not None:
            return rows, frame, _StandardErrors((terms, rows), None, frame) if is_dense else None
        if large.may_rotate:
            return _solve_rotated(x, labels, penalty, w)
    if not is_dense:
        return solve(_checks.points(x), given, labels, penalty, w)
    if hold < WEAK:  # nearly collinear columns give way to uncorrelated ones
        precision = _columns.precisions(x if given is None else given, x)
        whiten = _design.whitening(x, design[1:], frame, precision)
        if len(whiten) < d or abs(whiten).max() > (1.5 if iterates else 30):
            basis = linalg.block_diag(1, _with_diagonal_penalty(whiten, design[1:], frame, penalty))
    if has_outliers:  # they drag the mean away from the other points, so measure from a typical one
        frame = frame._replace(offset=np.zeros(d))
        design[1:] = frame.coordinates(x).T
    if basis is not None:
        terms = (basis @ design, labels, classes, basis**2 @ ridge, w)
    rows, source = _minimise(terms, has_outliers, iterates and hold < WEAK)
    return rows if basis is None else rows @ basis, frame, _StandardErrors(source, basis, frame)


def _minimise(terms: Terms, has_outliers: bool, iterates: bool) -> tuple[Floats, Any]:
    """The coefficients under a weak penalty or none, and the source of their standard errors."""
    if iterates and (rows := _iterate(large := LargeObjective(*terms))) is not None:
        # Inexact steps can overlook separation. But then they do not come back from further out.
        again = _iterate(large, 1.01 * rows)
        if again is not None and abs(again - rows).max() < 1e-7:
            return rows, (terms, rows)
    objective = Objective(*terms)
    start = _start_without_outliers(objective) if has_outliers else _head_start(objective)
    return objective.minimise(start, must_exist=has_outliers), objective.hessian


def _iterate(large: LargeObjective, start: Any = None, roughly: bool = False) -> Floats | None:
    """The fit by conjugate gradients, or None if they stall."""
    with contextlib.suppress(np.linalg.LinAlgError):
        return large.minimise(_head_start(large) if start is None else start, roughly=roughly)
    return None


def _is_wide(x: Any) -> bool:
    return not sparse.issparse(x) and x.shape[1] > 2 * len(x) + _costs.ROW_SPACE_COLUMNS


def _standardised(x: Any, unit: Floats | None = None) -> tuple[Any, Frame]:
    """The design (1, z) and its frame. In a given `unit`, z is measured from a typical point."""
    if sparse.issparse(x):
        return (implicit := _design.SparseDesign(x)), implicit.frame
    n, d = x.shape
    anchor = typical_point(x[:: n // max(_costs.ANCHOR_ENTRIES // d, 5) + 1])
    # Many columns are slow to transpose, and BLAS does not need that.
    design = np.empty((d + 1, n), order="F" if d >= _costs.LARGE_UNKNOWNS else "C")
    design[0], offset, z = 1, np.zeros(d), design[1:]
    for start in range(
        0, n, step := _costs.NUMPY_BLOCK // (8 * d) + 64
    ):  # blocks stay in the cache
        np.subtract(x[start : start + step].T, anchor[:, None], out=z[:, start : start + step])
    if unit is None:
        offset = z.sum(axis=1) / n
        z -= offset[:, None]
        unit = _design.root_mean_square(z)
        unit[unit == 0] = 1
    z *= 1 / unit[:, None]
    return design, Frame(anchor, offset, unit)


def _with_diagonal_penalty(whiten: Floats, z: Floats, frame: Frame, penalty: Floats) -> Floats:
    """The whitening along the principal axes in the penalty's own units."""
    if not (penalty.any() and len(whiten)):
        return whiten
    unit = frame.unit / np.sqrt(penalty / penalty.max())
    _, lengths, axes = np.linalg.svd(whiten @ z @ z.T / z.shape[1] * unit, False)
    return axes * unit / lengths[:, None]


def _solve_rotated(x: Floats, labels: Integers, penalty: Floats, w: Floats) -> Solution:
    """In units that give all the columns one penalty, a rotation leaves the problem as it is.

    Source: Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, section 18.3.5.
    """
    design, frame = _standardised(x, np.sqrt(penalty))
    z, turn_back = _rotated(design[1:])
    rows, inner, _ = solve(z, z if _is_wide(x) else None, labels, np.ones(z.shape[1]), w)
    intercept, slopes = inner.in_data_units(rows[:, 0], rows[:, 1:])
    rows = np.column_stack([intercept, turn_back(slopes)])
    terms = (design, labels, len(rows) + 1, np.append(0, np.ones(len(penalty))), w)
    return rows, frame, _StandardErrors((terms, rows), None, frame)


def _rotated(z: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
    """The points in an orthonormal basis, and the map from slopes there to those of z.

    The basis is the principal axes or, if the points are few, one of their span.
    """
    is_long = z.size * min(z.shape) > _costs.LONG_DECOMPOSITION
    if not _is_wide(z.T):
        axes = waiting_for(lambda: np.linalg.eigh(np.atleast_2d(np.cov(z)))[1], is_long)
        return z.T @ axes, lambda slopes: slopes @ axes.T
    largest = (products := waiting_for(lambda: z.T @ z, is_long)).diagonal().max()
    with contextlib.suppress(np.linalg.LinAlgError):  # SciPy's threads would fight NumPy's here
        factor = np.linalg.cholesky(products + 1e-13 * largest * np.eye(len(products)))
        # Inner products lose the short directions, which matters unless the penalty hides them too.
        if largest < 1e5 * max(1, factor.diagonal().min() ** 2):
            return factor, lambda slopes: (z @ np.linalg.solve(factor.T, slopes.T)).T
    order = np.argsort(-abs(z).max(axis=1))  # so that large columns do not drown the small
    q, r, points = waiting_for(lambda: linalg.qr(z[order], mode="economic", pivoting=True), is_long)
    rank = max(np.count_nonzero(abs(r.diagonal()) > 1e-8), 1)
    return r[:rank].T[points.argsort()], lambda slopes: (slopes @ q.T[:rank])[:, order.argsort()]


def _is_crowded(x: Floats, frame: Frame) -> bool:
    gaps = abs(x[:: min(x.size // CROWD_SAMPLE, len(x) // 50) + 1] - frame.anchor)
    near = (gaps < CROWDED * frame.unit) & (gaps > 0)
    return bool(near.any() and (2 * near.sum(axis=0) > (gaps > 0).sum(axis=0)).any())


def _start_without_outliers(objective: Objective) -> Floats:
    """A fit with the far points shrunk. It raises if the classes are separable.

    A far point's log odds keep growing long after the others have settled, as under separation.
    But scaling a point's column of the design changes no sign, and so not whether they separate.
    """
    scaled, typical, _ = _design.shrink_outliers(objective.design[1:].T)
    zeros, ridge = np.zeros(objective.size), objective.ridge / typical**2
    shrunk = Objective(scaled, objective.labels, objective.classes, ridge, objective.w)
    return min(zeros, (shrunk.minimise(zeros) / typical).ravel(), key=objective)


def _head_start(objective: Objective) -> Floats:
    """On large data, start from a lightly penalised fit to some of the points."""
    classes, stride, zeros = objective.classes, _costs.HEAD_START_STRIDE, np.zeros(objective.size)
    least = _costs.HEAD_START_POINTS * classes * len(objective.ridge) ** 0.5
    if len(objective.labels) < least or not objective.is_dense:
        return zeros
    labels, w = objective.labels[::stride].copy(), objective.w[::stride].copy()
    if np.bincount(labels, w.clip(max=1), classes).min() < _costs.HEAD_START_CLASS:
        return zeros
    design, ridge = objective.design[:, ::stride].copy(), objective.ridge / stride + 1
    return type(objective)(design, labels, classes, ridge, w).minimise(zeros, roughly=True)


def refitter(x: Any, labels: Integers, unit: float, scale: Floats) -> Callable[..., Any]:
    """A quick fit under penalties λ scale², and under weights whose mean is about `unit`.

    The fit returns its coefficients, and the log loss of each of the `held` rows.
    """
    classes = int(labels.max()) + 1
    if not sparse.issparse(x) and classes * x.shape[1] > _costs.MOST_REFITTED_UNKNOWNS:
        x = _rotated(_standardised(x, scale)[0][1:])[0]
        scale = np.ones(x.shape[1])
    design, frame = _standardised(x)
    ridge = np.append(0, (scale / frame.unit) ** 2 / unit)
    large = LargeObjective(design, labels, classes, ridge, np.ones(len(labels)))
    is_small = large.is_dense and not large.is_large

    def fit(strength: float, weights: Floats, start: Any, held: Integers) -> tuple[Floats, Floats]:
        large.ridge, large.w = strength * ridge, weights / unit
        start = start + np.zeros(large.shape)
        if is_small or (rows := _iterate(large, start, roughly=True)) is None:
            objective = Objective(design, labels, classes, large.ridge, large.w)
            rows = objective.minimise(start, roughly=True)
        scores, y = large.scores(rows).take(held, axis=1), large.y.take(held, axis=1)
        return rows, _logistic.log_loss(scores, y)[0]

    return fit


def _refuse_clear_separation(x: Any, large: LargeObjective) -> None:
    """Spare a large problem its whitening, where the classes separate for a common reason."""
    above, below = (large.y @ side > 0 for side in (x > 0, x < 0))
    # A column of one sign that is 0 throughout a class, such as a rare word, separates.
    if ((above.any(axis=0) != below.any(axis=0)) & ~(above | below).all(axis=0)).any():
        raise ValueError(_logistic.SEPARATION)
    if x.shape[0] < large.size:  # so few points nearly always do, and then this soon raises
        _iterate(large)
