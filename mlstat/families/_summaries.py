"""Sufficient statistics. Those of two batches add up to those of the pooled data."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg.lapack import dtrtri

from mlstat import _costs
from mlstat._checks import Floats, Labels, same_labels
from mlstat._memory import cached_property
from mlstat._progress import progress, waiting_for

ANCHOR_ROWS = 64  # the most rows whose median is the anchor


def typical_point(x: Floats) -> Floats:
    """A median of each column, from a few rows."""
    some = np.sort(x[:: len(x) // ANCHOR_ROWS + 1], axis=0)
    return some[len(some) // 2].copy()


def shifted(x: Floats, point: Floats, least: int = 0) -> Iterator[tuple[slice, Floats]]:
    """Blocks of rows of x - point, which stay in the cache unless `least` rows are too many."""
    size = max(_costs.QUERY_BLOCK // len(point), _costs.LEAST_QUERY_ROWS, least)
    # NumPy is slow to repeat a short row, so do that only once.
    points = np.tile(point, (size, 1)) if len(x) > 2 * size else point[None]
    for start in range(0, len(x), size):
        yield slice(start, start + size), x[start : start + size] - points[: len(x) - start]


def _sums_about(x: Floats, anchor: Floats, y: Any, w: Any = None) -> Floats:
    """The rows Σ wᵢ vᵢ and Σ yᵢ vᵢ above the matrix Σ wᵢ vᵢ vᵢᵀ, for vᵢ = xᵢ − anchor."""
    n, d = x.shape
    table, is_long = np.zeros((2 + d, d)), n * d * d > _costs.LONG_DECOMPOSITION
    with progress("sums of squares") if is_long else nullcontext(lambda: None) as advance:
        for rows, block in shifted(x, anchor, least=min(4 * d, _costs.SCATTER_ROWS)):
            table[0] += np.dot(np.ones(len(block)) if w is None else w[rows], block)
            if y is not None:
                table[1] += np.dot(y[rows], block)
            if w is not None:
                block *= np.sqrt(w[rows, None])
            table[2:] += block.T @ block
            advance()
    return table


def one_pass(
    x: Floats, y: Any = None, w: Any = None, sums_about: Any = _sums_about
) -> tuple[Floats, Floats, Floats, Floats]:
    """An anchor, the mean less the anchor, the scatter, and Σ yᵢ xᵢ for any y that sums to 0.

    Any weights w have mean 1. The anchor is so near the mean that the sums of squares about it
    hardly cancel. Source: Chan, Golub and LeVeque, "Algorithms for computing the sample variance",
    The American Statistician 37 (1983).
    """
    n, anchor = len(x), typical_point(x)
    if w is not None:
        anchor += sum(w[rows] @ block for rows, block in shifted(x, anchor)) / n
    table = sums_about(x, anchor, y) if w is None else _sums_about(x, anchor, y, w)
    offset = table[0] / n
    return anchor, offset, table[2:] - n * (offset[:, None] * offset), table[1]


def inverse_root(matrix: Floats) -> Floats | None:
    """The lower triangular W with Wᵀ W = matrix⁻¹, or None if Cholesky's method breaks down."""
    is_long = len(matrix) ** 3 > _costs.LONG_DECOMPOSITION
    try:
        root = np.asarray(waiting_for(lambda: np.linalg.cholesky(matrix), is_long), np.float64)
    except np.linalg.LinAlgError:
        return None
    _invert(root)
    return root


def _invert(root: Floats) -> None:
    """In place, by halves. On a large triangle, SciPy's threads would compete with NumPy's."""
    if (h := len(root) // 2) <= _costs.SMALL_TRIANGLE:
        root[:] = dtrtri(root, lower=True)[0]
    else:
        _invert(root[:h, :h])
        _invert(root[h:, h:])
        root[h:, :h] = -root[h:, h:] @ (root[h:, :h] @ root[:h, :h])


def _minus(x: Floats, point: Floats) -> Floats:
    """x - point, stored by columns if it is narrow, since NumPy is slow along short rows."""
    return np.subtract(x, point, order="F" if len(point) < _costs.NARROW_TABLE else "K")


@dataclass(frozen=True, eq=False)
class Totals:
    """The number of observations (or of trials), and the sum of their statistics.

    Attributes:
        count: The number of observations, or of trials.
        total: The sum of their statistics.
        labels: The names of the columns, if the data had any.

    >>> from mlstat.families import Poisson
    >>> both = Poisson().summarize([3, 1]) + Poisson().summarize([4])
    >>> both.count, float(both.total)
    (3.0, 8.0)

    Proved in: prop-family-sufficiency
    """

    count: float
    total: Floats
    labels: Labels = None

    def __add__(self, other: Self) -> Totals:
        if not isinstance(other, Totals) or np.shape(other.total) != np.shape(self.total):
            raise ValueError("only summaries from one family, of one dimension, can be added")
        labels = same_labels(self.labels, other.labels, "x")
        return Totals(self.count + other.count, self.total + other.total, labels)


@dataclass(frozen=True, eq=False)
class Moments:
    """A count, a mean and the summed squared deviations from it: a matrix, or just its diagonal.

        pooled scatter = S₁ + S₂ + (n₁ n₂ / (n₁ + n₂)) (m₂ − m₁) (m₂ − m₁)ᵀ

    The mean is kept as a data point plus a small offset, since at a large offset even its rounding
    would spoil the variance of merged batches.

    Attributes:
        count: The number of observations.
        anchor: A point among the observations.
        offset: The mean less the anchor.
        scatter: The summed outer products of the deviations from the mean, or their diagonal.
        labels: The names of the columns, if the data had any.

    >>> from mlstat.families import Gaussian
    >>> both = Gaussian().summarize([1, 2]) + Gaussian().summarize([3, 6])
    >>> both.mean, both.covariance
    (array([3.]), array([[3.5]]))

    Proved in: prop-merge-scatter
    """

    count: float
    anchor: Floats
    offset: Floats
    scatter: Floats
    labels: Labels = None

    @classmethod
    def of(cls, x: Floats, diagonal: bool = False, labels: Labels = None) -> Self:
        """The moments of the rows of x.

        Args:
            x: A float array of shape (n, d).
            diagonal: Whether to keep only the diagonal of the scatter.
            labels: The names of the columns.

        Returns:
            Their `Moments`.
        """
        if x.size > max(_costs.QUERY_BLOCK, 4 * x.shape[1] ** 2) and not diagonal:
            return cls(len(x), *one_pass(x)[:3], labels)
        anchor = x[0].copy()
        deviations = _minus(x, anchor)
        offset = np.einsum("ij->j", deviations) / len(x)
        deviations -= offset
        scatter = (
            np.einsum("ij,ij->j", deviations, deviations) if diagonal else deviations.T @ deviations
        )
        return cls(len(x), anchor, offset, scatter, labels)

    @property
    def mean(self) -> Floats:
        """The mean of the observations."""
        return self.anchor + self.offset

    @property
    def covariance(self) -> Floats:
        """The scatter over the count."""
        return self.scatter / self.count

    @cached_property
    def _whitener(self) -> Floats:
        """The `inverse_root` of the scatter, which is kept for the next query."""
        if (whitener := inverse_root(self.scatter)) is None:
            raise ValueError("x lies so near a hyperplane that rounding hides its covariance")
        return whitener

    def deviations(self, x: Floats) -> Floats:
        """x less the mean, without rounding the mean first.

        Args:
            x: A point, or rows of points.

        Returns:
            An array shaped like x.
        """
        result = _minus(x, self.anchor)
        result -= self.offset
        return result

    def gap_to(self, other: Moments) -> Floats:
        """The other's mean less this one, without rounding either first.

        Args:
            other: The moments of other data.

        Returns:
            A difference for each column.
        """
        return self.deviations(other.anchor) + other.offset

    def __add__(self, other: Self) -> Moments:
        if not isinstance(other, Moments) or other.scatter.shape != self.scatter.shape:
            raise ValueError("only summaries from one family, of one dimension, can be added")
        labels = same_labels(self.labels, other.labels, "x")
        if other.count > self.count:  # anchor near the pooled mean
            return other + self
        count, gap = self.count + other.count, self.gap_to(other)
        between = gap**2 if self.scatter.ndim == 1 else np.outer(gap, gap)
        scatter = self.scatter + other.scatter + between * (self.count * other.count / count)
        offset = self.offset + gap * (other.count / count)
        return Moments(count, self.anchor, offset, scatter, labels)
