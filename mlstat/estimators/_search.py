"""What every automatic choice of a size shares: scales, resolution, subsample and search."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from mlstat import _costs
from mlstat._checks import Floats, Integers
from mlstat._costs import NUMPY_BLOCK
from mlstat._progress import progress
from mlstat.estimators._ties import in_order
from mlstat.weights._distances import bounding_box, mean_neighbor_distances

# Losses, which are of order 1, are tied if they differ by less. A tie goes to the larger size.
TIE = 1e-10
HOPELESS = 1e100  # stands in for an infinite loss
# A selector scores as many rows as this many kernel evaluations allow, and at least about so many.
SCORED_PAIRS, FEWEST_SCORED = 5e7, 2000
LINEAR_TIME = 1e-3  # the work for each point, where the engine takes linear time


def canonical_order(*tables: Floats) -> Integers:
    """Sort the rows by their values, so that nothing after depends on the order they came in."""
    tables = tuple(table.reshape(len(table), -1) for table in tables)
    if sum(table.shape[1] for table in tables) > _costs.MOST_SORT_KEYS:
        # Written like this, rows compare as strings of bytes, which stops at the first difference.
        bits = (np.hstack(tables) + 0.0).view(np.int64)
        bits ^= bits >> 63 | -(2**63)
        return np.argsort(bits.astype(">i8", "C").view(f"V{bits[0].nbytes}")[:, 0], kind="stable")
    columns = [column for table in tables for column in table.T if np.ptp(column) > 0]
    if not columns:
        return np.arange(len(tables[0]))
    order = np.argsort(columns[0])  # ten times as fast as a stable sort
    if len(columns) == 1 or np.diff(columns[0][order]).all():
        return order
    return np.lexsort(columns[::-1])


def weighted_mean(values: Floats, shares: Floats) -> float:
    """The mean for shares that sum to 1. A dot product would wake BLAS's threads against ours."""
    return float(np.einsum("i,i", values, shares))


def scored_rows(n: int, work_per_point: float, most: int = 2**62) -> Integers:
    """The rows that a selector scores: all of them, or a fixed sample where that would be slow.

    `work_per_point` is the cost of one score, in kernel evaluations for each training point.
    """
    count = max(
        int(SCORED_PAIRS / (n * work_per_point)), int(FEWEST_SCORED / max(work_per_point, 1) ** 0.5)
    )
    if (count := min(count, most)) >= n:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, count, replace=False))


def effective_size(weights: Floats) -> float:
    """Kish's effective sample size, which is n for equal weights."""
    return float(weights.sum() ** 2 / np.einsum("i,i", weights, weights))


def spreads(x: Floats, weights: Floats, rule_of_thumb: bool = False) -> Floats:
    """min(standard deviation, IQR / 1.349) of each column, or the first alone if the IQR is 0.

    One very common value can shrink the IQR to almost nothing, so that of the distinct values is
    used if it is larger. The `rule_of_thumb` does without this, and divides by 1.34.
    """
    size = NUMPY_BLOCK // len(x) + 1
    blocks = (np.ascontiguousarray(x[:, j : j + size].T) for j in range(0, x.shape[1], size))
    return np.concatenate([_spreads(columns, weights, rule_of_thumb) for columns in blocks])


def _spreads(columns: Floats, weights: Floats, rule_of_thumb: bool) -> Floats:
    n, shares, cumulative = float(len(weights)), weights / weights.sum(), None
    if np.ptp(weights) == 0:
        values = in_order(columns)
    else:
        n, order = effective_size(weights), np.argsort(columns)
        values, shares = np.take_along_axis(columns, order, 1), shares[order]
        cumulative = np.cumsum(shares, axis=1)
    extent = values[:, -1] - values[:, 0]
    if not extent.any():
        return extent
    values = values - values[:, len(weights) // 2, None]
    values /= np.where(extent > 0, extent, 1)[:, None]
    squares = values - np.einsum("...i,...i", values, shares)[:, None]
    squares *= squares
    deviation = np.sqrt(np.einsum("...i,...i", squares, shares) * n / (n - 1))
    iqr = _quantile(values, cumulative, n, 0.75) - _quantile(values, cumulative, n, 0.25)
    if not rule_of_thumb:
        is_new = values[:, 1:] != values[:, :-1]
        tied = (extent > 0) & ~(is_new.all(axis=1) & (cumulative is None))
        for j in np.flatnonzero(tied):
            distinct = values[j, np.append(True, is_new[j])]
            low, high = (_quantile(distinct, None, len(distinct), p) for p in (0.25, 0.75))
            iqr[j] = max(iqr[j], high - low)
    robust = iqr / (1.34 if rule_of_thumb else 1.349)
    return extent * np.where(iqr > 0, np.minimum(deviation, robust), deviation)


def _quantile(values: Floats, cumulative: Floats | None, n: float, p: float) -> Floats:
    """For each row, the mean of the weighted quantile function over a window of width 1 / n.

    `cumulative` holds the cumulative shares of the sorted values. For equal weights it is None, and
    this is NumPy's and R's default, which interpolates between two values.
    """
    if cumulative is None:
        below, part = divmod(p * (values.shape[-1] - 1), 1)
        low, high = values.T[int(below) : int(below) + 2]
        return low + part * (high - low)
    start = p * (1 - 1 / n)
    overlap = np.diff(np.clip(cumulative, start, start + 1 / n), prepend=start)
    overlap *= overlap * n > 1e-7  # less is rounding, which could turn an IQR of 0 into a tiny one
    lowest = np.take_along_axis(values, (overlap > 0).argmax(axis=1)[:, None], 1)
    return lowest[:, 0] + np.einsum("ij,ij->i", values - lowest, overlap) / overlap.sum(axis=1)


class ConstantInput(ValueError):
    """All the training points are the same, so no size can be chosen."""


def automatic_scale(x: Floats, weights: Floats, size_name: str) -> Floats:
    """A divisor for each column: 1 on a line, so that sizes keep the data's units, else its spread.

    A constant column gets 0. Data that is constant throughout is refused.
    """
    if len(x) < 2:
        raise ValueError(f"{size_name} cannot be chosen from 1 sample: give {size_name} a value")
    if weights.max() > weights.min() and effective_size(weights) < 1.5:
        raise ValueError(f"{size_name} cannot be chosen: one row has nearly all the sample_weight")
    if (x[-1] == x[0]).all() and (x == x[0]).all():
        raise ConstantInput(f"x is constant, so it has no automatic {size_name}: give it a value")
    return spreads(x, weights) if x.shape[1] > 1 else np.ones(1)


def diameter(x: Floats, scale: Floats) -> float:
    """The diagonal of the data's bounding box."""
    low, high = bounding_box(x)
    return math.hypot(*((high - low) / scale))


def resolution(points: Floats, scale: Floats) -> float:
    """The median distance from a distinct point to the nearest other, over sqrt(dimension)."""
    n, d = points.shape
    if d == 1:
        gaps = np.diff(in_order(points[:, 0]), prepend=-np.inf, append=np.inf)
        return float(np.median(np.minimum(gaps[:-1], gaps[1:])) / scale[0])
    at = scored_rows(n, 1.0) if d > 4 else np.arange(n)
    return float(np.median(mean_neighbor_distances(points, scale, 1, at))) / math.sqrt(d)


def _last_least(losses: Floats) -> int:
    return int(np.flatnonzero(losses <= losses.min() + TIE)[-1])


def _on_grid(loss: Callable[[float], float], sizes: Sequence[float], costly_from: float) -> Floats:
    """The losses. Sizes above `costly_from` are tried only while under 8 times the best so far."""
    losses = np.empty(0)
    for size in sizes:
        if size > costly_from and size > 8 * sizes[_last_least(losses)]:
            break
        losses = np.append(losses, loss(size))
    return losses


def least_when_smoothed(
    loss: Callable[[float], float], sizes: Sequence[float], costly_from: float = math.inf
) -> float:
    """The size whose loss is least when averaged with its neighbours', which damps their noise."""
    losses = _on_grid(loss, sizes, costly_from)
    return sizes[_last_least(np.convolve(np.pad(losses, 1, "edge"), [0.25, 0.5, 0.25], "valid"))]


def best_size(
    loss: Callable[[float], float],
    sizes: Sequence[float],
    refine: bool,
    interior: bool = False,
    costly_from: float = math.inf,
    tolerance: float = 2e-5,
) -> float:
    """The size of least loss on a grid, refined around each local minimum that could win.

    With `interior`, the first size wins only if the loss has no other local minimum. The
    `tolerance` of the refinement is relative to the size.
    """
    with progress("choosing a size") as advance:

        def finite_loss(size: float) -> float:
            advance()
            return min(loss(size), HOPELESS)

        losses = _on_grid(finite_loss, sizes, costly_from)
        padded = np.pad(losses, 1, mode="edge")
        rise = np.maximum(padded[:-2], padded[2:]) - losses
        dips = np.flatnonzero((losses <= np.minimum(padded[:-2], padded[2:])) & (rise > TIE))
        first = 0
        if interior and len(dips) > 1 and dips[0] == 0:
            dips, first = dips[1:], dips[1]
        best = _last_least(losses[first:]) + first
        size, least = sizes[best], losses[best]
        promising = dips[(losses - rise)[dips] <= least] if refine else dips[:0]
        for i in promising[np.argsort(losses[promising])][:4]:
            around = [
                math.log(sizes[j] / sizes[i]) for j in np.clip([i - 1, i + 1], 0, len(losses) - 1)
            ]
            found = minimize_scalar(
                lambda t, centre=sizes[i]: finite_loss(centre * math.exp(t)),
                bounds=around,
                method="bounded",
                options={"xatol": tolerance},
            )
            if found.fun < least - TIE:
                size, least = sizes[i] * math.exp(found.x), found.fun
    return size
