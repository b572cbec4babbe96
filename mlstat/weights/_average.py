"""The local average and the local line, under any rule's weights."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array, issparse

from mlstat import _costs
from mlstat._checks import Floats, Integers
from mlstat._costs import FEW_QUERIES
from mlstat._memory import cached_property
from mlstat.weights._distances import are_few_pairs, bounding_box

if TYPE_CHECKING:
    from mlstat._engine.local_averages import Averages


def local_average(w: Floats, y: Floats) -> Floats:
    """Σᵢ wᵢ yᵢ / Σᵢ wᵢ. There is a row of w for each query, and y has one or more columns."""
    return w @ y / w.sum(axis=1, keepdims=True)


def local_line(w: Floats, x: Floats, y: Floats, query: Floats) -> Floats:
    """ȳ + slopes · (query − x̄), by weighted least squares, for y of one column.

    The line is followed from x̄ only as far as it is no noisier than one response, which is
    √(1 / max wᵢ − 1) weighted standard deviations (prop-line-guard).
    """
    w, y_bar = w / w.sum(axis=1, keepdims=True), local_average(w, y)
    z, way = _whitened(w, x, query)
    slopes = np.vecdot(z, np.sqrt(w) * (y.T - y_bar))
    distance, limit = np.hypot.reduce(abs(way)), np.sqrt(1 / w.max(axis=1) - 1)
    share = np.where(distance > limit, limit / distance, 1)
    return y_bar + (share * np.sum(slopes * way, axis=0))[:, None]


def _whitened(w: Floats, x: Floats, query: Floats) -> tuple[Floats, Floats]:
    """√wᵢ (xᵢ − x̄) and query − x̄, in coordinates whose weighted covariance is the identity.

    This is modified Gram-Schmidt. The shapes are (d, queries, n) and (d, queries). A coordinate
    that the earlier ones explain becomes 0, and so gets no slope.
    """
    origin = x[w.argmax(axis=1)].T  # from the heaviest point, light ones are not lost in rounding
    z = np.ascontiguousarray(x.T)[:, None, :] - np.ascontiguousarray(origin)[:, :, None]
    x_bar = np.vecdot(z, w)
    z, way = np.sqrt(w) * (z - x_bar[:, :, None]), query.T - origin - x_bar
    for j, variance in enumerate(np.vecdot(z, z)):
        unexplained = np.vecdot(z[j], z[j])
        deviation = np.sqrt(
            np.where(unexplained > _costs.COLLINEAR * variance, unexplained, np.inf)
        )
        z[j] /= deviation[:, None]
        way[j] /= deviation
        overlaps = np.vecdot(z[j + 1 :], z[j])
        z[j + 1 :] -= overlaps[:, :, None] * z[j]
        way[j + 1 :] -= overlaps * way[j]
    return z, way


def local_fit(w: Floats, x: Floats, y: Floats, read_at: Floats | None) -> Floats:
    """The local average or, with `read_at`, the local line there. NaN where w is all 0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return local_average(w, y) if read_at is None else local_line(w, x, y, read_at)


# From this many times the data's extent, a query sees what one infinitely far away would see.
HORIZON = 2.0**33


class LocalAverage:
    """A checked rule with its training data. `y` has shape (n, columns).

    For many classes, `y` is a `csr_array` of their indicators, which then has `votes`.
    """

    _asked = 0  # queries so far

    def __init__(self, rule: Any, x: Floats, y: Any, scale: Floats) -> None:
        self.rule, self.x, self.y, self.scale = rule, x, y, scale

    def predict(self, query: Floats, degree: int = 0, left_out: Integers | None = None) -> Floats:
        """The local average (degree 0) or local line (degree 1) at each query.

        A line is read within the range of x, and reports a value in the range of y. Where no
        point has any weight, the answer is the mean of y. With `left_out`, query q is the row
        left_out[q] of x, and is predicted from all the others.
        """
        read_at = _within_range(query, self.x, left_out) if degree else None
        fits = self._fits(query, read_at, left_out)
        if issparse(fits):
            fits = fits.toarray()
            fits[~fits.any(axis=1)] = np.nan
        empty = np.isnan(fits[:, 0])
        if empty.any():
            fits[empty] = self.mean
            if left_out is not None:
                fits[empty] += (self.mean - self.y[left_out[empty]]) / (len(self.x) - 1)
        return _within_range(fits, self.y, left_out) if degree else fits

    def votes(self, query: Floats, left_out: Integers | None = None) -> csr_array:
        """As `predict`, but sparse. A row is empty where no point has any weight."""
        fits = self._fits(query, None, left_out)
        return fits if issparse(fits) else csr_array(np.nan_to_num(fits))

    def _fits(self, query: Floats, read_at: Floats | None, left_out: Integers | None) -> Any:
        query = self._within_horizon(query)
        if self._is_small(len(query), degree=int(read_at is not None)):
            x, y = self.x, self.y
            if left_out is None and 0 < len(query) <= FEW_QUERIES and len(x) > _costs.PLAIN_ROWS:
                near = self.rule._in_reach(x, query, self.scale)
                x, y = (x, y) if near is None else (x[near], y[near])
            return local_fit(self.rule._weights(x, query, self.scale, left_out), x, y, read_at)
        if issparse(self.y):
            return self._engine.votes(query, left_out)
        return self._engine.fits(query, read_at, left_out)

    def matrix(self, query: Floats) -> Floats:
        """The weight of every point at every query. Where none has any, all weigh the same."""
        query = self._within_horizon(query)
        if self._is_small(len(query), degree=0):
            w = self.rule._weights(self.x, query, self.scale, None)
        else:
            w = self._engine.matrix(query)
        totals = w.sum(axis=1)
        w[totals == 0] = 1
        w /= np.where(totals > 0, totals, len(self.x))[:, None]
        return w

    def resize(self, name: str, size: float) -> None:
        """Set one of the rule's sizes, and keep what the engine has built."""
        setattr(self.rule, name, size)
        if "_engine" in vars(self):
            self._engine.resize(self.rule._sizes(len(self.scale)))

    def _is_small(self, queries: int, degree: int) -> bool:
        """Whether the formula serves. Queries that come one by one repay a tree in the end."""
        n, d = self.x.shape
        self._asked += queries
        if not degree and self.rule._needs_a_tree and _costs.is_small(self._asked, FEW_QUERIES):
            return True
        queries = max(queries, min(self._asked, _costs.REPEATED_QUERIES))
        return are_few_pairs(n, queries, d * d if degree else d)

    @cached_property
    def _engine(self) -> Averages:
        return self.rule._engine(self)

    @cached_property
    def mean(self) -> Floats:
        """The mean of each column of y."""
        if issparse(self.y):
            return self.y.mean(axis=0)
        return np.array([column.mean() for column in self.y.T])

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        """The bounding box of x."""
        return bounding_box(self.x)

    @cached_property
    def _surely_near(self) -> float:
        """A size of coordinates that is within the horizon, judged from a few of the points."""
        some = self.x[:: len(self.x) // 8 + 1]
        least_extent = (abs(some - some[0]) / self.scale).max()
        return (HORIZON - 1) * least_extent * self.scale.min() - abs(some[0]).max()

    def _within_horizon(self, query: Floats) -> Floats:
        """Draw very far queries straight in, before rounding ties all their distances."""
        if abs(query).max(initial=0) <= self._surely_near:
            return query
        low, high = self.box
        extent = max(((high - low) / self.scale).max(), self.rule._least_width) or 1.0
        centre, horizon = (low + high) / 2, HORIZON * extent * self.scale
        excess = (abs(query - centre) / horizon).max(axis=1, keepdims=True)
        return np.where(excess > 1, centre + (query - centre) / excess.clip(1), query)


def _within_range(values: Floats, table: Floats, without: Integers | None) -> Floats:
    """Clip each column to its range in `table`, less the row without[q] for row q of `values`."""
    if without is None:
        return np.clip(values, *bounding_box(table))
    ends = np.partition(table, [1, len(table) - 2], axis=0)
    low = np.where(table[without] < ends[1], ends[1], ends[:2].min(axis=0))
    high = np.where(table[without] > ends[-2], ends[-2], ends[-2:].max(axis=0))
    return np.clip(values, low, high)
