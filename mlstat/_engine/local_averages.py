"""Local averages and lines on many points: each rule's weights as sparse rows, and shortcuts."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse, vstack
from scipy.special import softmax

from mlstat import _costs
from mlstat._checks import Floats, Integers
from mlstat._engine import segment_tree
from mlstat._engine.cells import Cells
from mlstat._engine.hash_table import Sites
from mlstat._engine.kd_tree import bounding_box, near_box, tree_order
from mlstat._engine.kernel_sums import KernelSums
from mlstat._engine.local_fit import CSR, local_constant, local_linear
from mlstat._engine.neighbors import NeighborSearch
from mlstat._engine.threads import _this_thread, in_blocks, in_parallel
from mlstat._memory import cached_property

# A covariance from moments cancels far from the origin, and where the weighted points hardly
# spread. These limits, in standard deviations of the kernel, keep its error under 1e-10.
WIDEST_BOX = 60.0
LEAST_SPREAD = 0.2
LEAST_SHARE = 0.02  # of the points' extent, which is spread enough under a very wide kernel
MOST_MAHALANOBIS = 3.0
LEAST_LOG_SUM = -1e4  # below it, the difference of two classes' log sums has too few digits


class Averages(ABC):
    """Training data, arranged for one kind of rule.

    `y` has shape (n, columns). A dense one has `fits`, and sparse class indicators have `votes`.
    """

    def __init__(self, x: Floats, y: Any, scale: Floats, size: Any) -> None:
        self.x, self.scale = x, scale
        self.y: Floats = np.empty((len(x), 0)) if issparse(y) else y
        self._indicators: Any = y if issparse(y) else None
        self.resize(size)

    def resize(self, size: Any) -> None:
        """Change the rule's size, and keep all that does not depend on it."""
        self.size = size

    @cached_property
    def sites(self) -> Sites:
        """The distinct training points."""
        return Sites(self.x, self.y)

    @abstractmethod
    def rows(self, query: Floats, own: Integers | None) -> CSR:
        """Weights on the sites, up to a factor for each row.

        With `own`, query q is the site own[q], of which the caller will remove one copy.
        """

    @abstractmethod
    def _plan(self, query: Floats) -> tuple[Integers, float, float, int]:
        """An order for the queries, a row's length, the work for a weight, and the least batch."""

    def fits(self, query: Floats, read_at: Floats | None, left_out: Integers | None) -> Floats:
        """The average under each query's weights, or their line's value at that row of `read_at`.

        Query q leaves out the row left_out[q]. The fit is NaN where no point has any weight.
        """
        sites, means, fits = self.sites, self.sites.means, np.empty((len(query), self.y.shape[1]))

        def fit(chosen: Integers) -> None:
            found = np.full((len(chosen), fits.shape[1]), np.nan)
            if left_out is None:
                own, own_y = np.full(len(chosen), -1), found
                rows = self.rows(query.take(chosen, axis=0), None)
            else:
                own, others, own_y = sites.without(left_out[chosen])
                rows = self.rows(query.take(chosen, axis=0), own)
                entries = np.flatnonzero(rows.indices == rows.by_entry(own))
                row_of = np.searchsorted(rows.indptr, entries, side="right") - 1
                rows.data[entries] *= (others / (others + 1))[row_of]
            if read_at is None:
                local_constant(rows, means, own, own_y, found)
            else:
                local_linear(
                    rows, means, own, own_y, found, sites.points, sites.counts, read_at[chosen]
                )
            fits[chosen] = found

        self._in_blocks(fit, query)
        return fits

    def votes(self, query: Floats, left_out: Integers | None) -> Any:
        """Each class's share of each query's weights, at a cost that follows the weights."""
        sites, totals = self.sites, self._site_totals

        def tally(chosen: Integers) -> csr_array:
            own = None if left_out is None else sites.site_of[left_out[chosen]]
            starts, members, weights = self.rows(query.take(chosen, axis=0), own)
            shape = len(chosen), len(sites.points)
            each = csr_array((weights / sites.counts[members], members, starts), shape)
            if left_out is None:
                return each @ totals
            own_weights = each[np.arange(len(chosen)), own][:, None]
            return each @ totals - self._indicators[left_out[chosen]] * own_weights

        order, parts = self._in_blocks(tally, query)
        return _shares(vstack(parts, "csr")[np.argsort(order)])

    @cached_property
    def _site_totals(self) -> csr_array:
        """How many rows of each class lie at each site."""
        rows, classes = self._indicators.nonzero()
        shape = len(self.sites.points), self._indicators.shape[1]
        return csr_array((np.ones(len(rows)), (self.sites.site_of[rows], classes)), shape)

    def _in_blocks(self, task: Callable[[Integers], Any], query: Floats) -> tuple[Integers, Any]:
        """An order for the queries, and the task's result for each block of that order."""
        order, length, weight_work, batch = self._plan(query)
        work, longest = (length + _costs.ROW_OVERHEAD) * weight_work, _costs.NUMPY_BLOCK / length
        if getattr(_this_thread, "turn", None):  # then each block is one more fight for the GIL
            batch = len(query)
        limits = int(longest), max(batch, int(_costs.ROW_BLOCK_WORK / work))
        return order, in_blocks(lambda block: task(order[block]), len(query), work, *limits)

    def matrix(self, query: Floats) -> Floats:
        """The weight of every training point at every query, up to a factor for each query."""
        sites, matrix = self.sites, np.empty((len(query), len(self.x)))

        def fill(block: slice) -> None:
            rows = self.rows(query[block], None)
            dense = np.zeros((len(rows.indptr) - 1, len(sites.points)))
            each = rows.data / sites.counts[rows.indices]
            dense[rows.by_entry(np.arange(len(dense))), rows.indices] = each
            dense.take(sites.site_of, axis=1, out=matrix[block], mode="clip")

        in_blocks(
            fill, len(query), _costs.LINE_WORK * len(self.x), _costs.NUMPY_BLOCK // len(self.x)
        )
        return matrix

    def _emptied(self, own: Integers | None, queries: int) -> Integers:
        """For each query of `rows`, the site that loses its only copy, or -1."""
        if own is None:
            return np.full(queries, -1)
        return np.where(self.sites.counts[own] == 1, own, -1)


def _shares(totals: csr_array) -> csr_array:
    """Divide each row by its sum, in place."""
    totals.data /= np.repeat(totals.sum(axis=1), np.diff(totals.indptr))
    return totals


class CellAverages(Averages):
    """The size is the side of a cell. An average needs only each cell's count and totals."""

    def __init__(
        self, x: Floats, y: Floats, scale: Floats, side: float, box: tuple[Floats, Floats]
    ) -> None:
        self._box = box
        super().__init__(x, y, scale, side)

    def resize(self, size: float) -> None:
        self._cells = Cells(self.x, self.y, size * self.scale, self._box)
        vars(self).pop("_sites_by_cell", None)
        if self._indicators is not None:
            self._cell_totals = self._sites_by_cell.sign() @ self._site_totals

    @cached_property
    def _sites_by_cell(self) -> csr_array:
        """One row for each cell, then an empty one for the cell numbered -1."""
        cell = self._cells.find(self.sites.points)
        shape = (len(self._cells.counts) + 1, len(cell))
        return csr_array((self.sites.counts, (cell, np.arange(len(cell)))), shape=shape)

    def rows(self, query: Floats, own: Integers | None) -> CSR:
        rows = self._sites_by_cell[self._cells.find(query)]
        return CSR(rows.indptr.astype(np.intp), rows.indices.astype(np.int32), rows.data)

    def _plan(self, query: Floats) -> tuple[Integers, float, float, int]:
        return np.arange(len(query)), self._cells.counts.max(), _costs.WEIGHT_WORK, 1

    def fits(self, query: Floats, read_at: Floats | None, left_out: Integers | None) -> Floats:
        if read_at is not None:
            return super().fits(query, read_at, left_out)
        cell = self._cells.find(query)
        totals, counts = self._cells.totals[cell], self._cells.counts[cell] * (cell >= 0)
        if left_out is not None:
            totals, counts = totals - self.y[left_out], counts - 1
        return totals / np.where(counts > 0, counts, np.nan)[:, None]

    def votes(self, query: Floats, left_out: Integers | None) -> Any:
        totals = self._cell_totals[self._cells.find(query)]
        return _shares(totals if left_out is None else totals - self._indicators[left_out])


class KernelAverages(Averages):
    """The size is the bandwidth. Averages are ratios of kernel sums, and so are most lines.

    `kernel` holds its name, its standard deviation and the radius beyond which it is negligible.
    """

    def __init__(
        self, x: Floats, y: Floats, scale: Floats, h: float, kernel: tuple[str, float, float]
    ) -> None:
        super().__init__(x, y, scale, h)
        self._kernel, self._deviation, self._reach = kernel

    @cached_property
    def _sums(self) -> KernelSums:
        return KernelSums(self.sites, self._kernel, self.scale)

    def rows(self, query: Floats, own: Integers | None) -> CSR:
        rows = self._sums.rows(query, self.size, self._emptied(own, len(query)))
        if self.sites.has_ties:
            rows.data[:] *= self.sites.counts[rows.indices]
        return rows

    def _plan(self, query: Floats) -> tuple[Integers, float, float, int]:
        return np.arange(len(query)), len(self.sites.points), _costs.WEIGHT_WORK, 1

    def fits(self, query: Floats, read_at: Floats | None, left_out: Integers | None) -> Floats:
        if read_at is None:
            return self._sums.at(query, self.size, left_out)[1]
        fits = self._lines_by_box(query, left_out)
        rest = np.flatnonzero(np.isnan(fits) | (read_at != query).any(axis=1))
        if len(rest):
            own = None if left_out is None else left_out[rest]
            fits[rest] = super().fits(query[rest], read_at[rest], own)[:, 0]
        return fits[:, None]

    def votes(self, query: Floats, left_out: Integers | None) -> Any:
        """Under a kernel with tails every class has a share: by Bayes' rule, that of its sum."""
        (n, classes), m = self._indicators.shape, len(query)
        by_class = (
            classes * (_costs.CLASS_WORK[0] + _costs.CLASS_WORK[1] * m) < m * n * _costs.WEIGHT_WORK
        )
        if not by_class or self._kernel not in ("gaussian", "laplace"):
            return super().votes(query, left_out)
        parts, logs = self._sums_by_class, np.full((classes, m), -np.inf)

        def add_up(part: int) -> None:
            j, rows, sums = parts[part]
            is_own = np.zeros(m, bool) if left_out is None else np.isin(left_out, rows)
            if not is_own.all():
                logs[j, ~is_own] = sums.at(query[~is_own], self.size)[0]
            if left_out is not None and is_own.any():
                own = np.searchsorted(rows, left_out[is_own])
                logs[j, is_own] = sums.at(query[is_own], self.size, own)[0]

        in_parallel(add_up, len(parts))
        shares, far = softmax(logs, axis=0).T, logs.max(axis=0) < LEAST_LOG_SUM
        if far.any():
            own = None if left_out is None else left_out[far]
            shares[far] = super().votes(query[far], own).toarray()
        return shares

    @cached_property
    def _sums_by_class(self) -> list[tuple[int, Integers, KernelSums]]:
        """Each class that occurs, with its rows and their sums."""
        columns = self._indicators.tocsc()
        return [
            (j, rows, KernelSums(Sites(self.x[rows]), self._kernel, self.scale))
            for j, rows in enumerate(np.split(columns.indices, columns.indptr[1:-1]))
            if len(rows)
        ]

    def _lines_by_box(self, query: Floats, left_out: Integers | None) -> Floats:
        """Lines from local moments, box by box, each about its own centre; NaN where unsafe."""
        d, h, fits = len(self.scale), self.size * self.scale, np.full(len(query), np.nan)
        unit, first, second = h * self._deviation, *np.triu_indices(d, m=d + 1)
        pending = [(np.arange(len(self.x)), np.arange(len(query)))]
        while pending and d <= _costs.MOMENT_COLUMNS:
            near, rows = pending.pop()
            work = len(rows) * len(self.sites.points) * _costs.LINE_WORK
            if work < _costs.MOMENT_WORK or len(rows) < _costs.FEW_MOMENT_QUERIES:
                continue
            low, high = bounding_box(query[rows])
            near = near_box(self.x, near, low, high, self._reach * h)
            centre, sides = (low + high) / 2, (high - low) / unit
            if len(near) <= 1 + MOST_MAHALANOBIS**2:
                continue
            if sides.max() > WIDEST_BOX:
                lower = query[rows, sides.argmax()] <= centre[sides.argmax()]
                pending += [] if lower.all() else [(near, rows[lower]), (near, rows[~lower])]
                continue
            level = self.y[near].mean()
            z = np.hstack([(self.x[near] - centre) / unit, self.y[near] - level])
            sites = Sites(self.x[near], np.hstack([z, z[:, first] * z[:, second]]))
            own = None if left_out is None else np.searchsorted(near, left_out[rows])
            sums = KernelSums(sites, self._kernel, self.scale, care=100)
            log_sums, moments = sums.at(query[rows], self.size, own)
            least_spread = np.minimum(
                np.abs(bounding_box(z)).max(axis=0) * LEAST_SHARE, LEAST_SPREAD
            )
            lines = _line_from_moments(moments, (query[rows] - centre) / unit, least_spread)
            # No weight exceeds one over the sum, so above this the guard on a line does not bind.
            fits[rows] = np.where(log_sums > np.log(1 + MOST_MAHALANOBIS**2), level + lines, np.nan)
        return fits


def _line_from_moments(moments: Floats, query: Floats, least_spread: Floats) -> Floats:
    """From local means of (x, y) and their products; NaN unless the points surround the query."""
    m, d = query.shape
    first, second = np.triu_indices(d, m=d + 1)
    mean, cov = moments[:, : d + 1], np.zeros((m, d + 1, d + 1))
    cov[:, first, second] = moments[:, d + 1 :] - mean[:, first] * mean[:, second]
    cov[:, second, first] = cov[:, first, second]
    offset, fit, squared_distance = query - mean[:, :d], mean[:, d].copy(), np.zeros(m)
    for j in range(d):  # Gaussian elimination, for all the queries at once
        pivot = np.where(cov[:, j, j] > least_spread[j] ** 2, cov[:, j, j], np.nan)
        slopes = cov[:, j] / pivot[:, None]
        fit += slopes[:, d] * offset[:, j]
        squared_distance += offset[:, j] ** 2 / pivot
        offset -= slopes[:, :d] * offset[:, j, None]
        cov[:, :d] -= cov[:, :d, j, None] * slopes[:, None]
    return np.where(squared_distance < MOST_MAHALANOBIS**2, fit, np.nan)


class NeighborAverages(Averages):
    """The size is k. Distances that `rounding` could have parted are tied."""

    def __init__(
        self, x: Floats, y: Floats, scale: Floats, size: Any, rounding: float = 0.0
    ) -> None:
        super().__init__(x, y, scale, size)
        self._rounding = rounding

    @cached_property
    def _search(self) -> NeighborSearch:
        return NeighborSearch(self.sites, self.scale, self._rounding)

    def rows(self, query: Floats, own: Integers | None) -> CSR:
        # A point is its own nearest neighbour, so leaving it out takes one more.
        return self._search.rows(query, np.full(len(query), self.size + float(own is not None)))

    def _row_length(self) -> float:
        return self.size

    def _plan(self, query: Floats) -> tuple[Integers, float, float, int]:
        length = min(self._row_length(), len(self.sites.points))
        work = _costs.SEARCH_WORK * (len(self.scale) ** 2 + 1)
        return tree_order(query, 1 / self.scale), length, work, self._search.least_batch


class WindowAverages(NeighborAverages):
    """Epanechnikov weights. The size is a `window` of `segment_tree.window_fits`."""

    def _row_length(self) -> float:
        return 2 * self.size[0] + _costs.ROW_OVERHEAD

    def rows(self, query: Floats, own: Integers | None) -> CSR:
        def nearest(k: int) -> tuple[CSR, Floats, Floats]:
            rows = self._search.rows(query, np.full(len(query), float(k)))
            distances = self._search.distances(query, rows)
            return rows, distances, np.maximum.reduceat(distances, rows.indptr[:-1])

        k, least_radius, reach = self.size
        rows, distances, farthest = nearest(k := k + (own is not None))
        is_gone = rows.indices == rows.by_entry(self._emptied(own, len(query)))
        closest = np.minimum.reduceat(np.where(is_gone, np.inf, distances), rows.indptr[:-1])
        radii = np.maximum(farthest, reach * closest).clip(least_radius)
        while k < len(self.x) and (farthest < radii).any():
            rows, distances, farthest = nearest(k := min(2 * k + 4, len(self.x)))
        radii = rows.by_entry(radii.clip(np.finfo(float).tiny))
        heights = 1 - (np.minimum(distances, radii) / radii) ** 2
        return CSR(rows.indptr, rows.indices, heights * self.sites.counts[rows.indices])

    @cached_property
    def _on_a_line(self) -> tuple[Floats, Integers, list[tuple[Floats, Floats]]]:
        """The sorted points, each row's place among them, and each column of y with its tree."""
        order, place = np.argsort(self.x[:, 0]), np.empty(len(self.x), np.intp)
        x, place[order] = self.x[order, 0], np.arange(len(order))
        return x, place, [(y, segment_tree.build(x, y)) for y in self.y[order].T.copy()]

    def fits(self, query: Floats, read_at: Floats | None, left_out: Integers | None) -> Floats:
        if len(self.scale) > 1:
            return super().fits(query, read_at, left_out)
        (x, place, columns), (k, least_radius, reach) = self._on_a_line, self.size
        window, fits = (
            (k, least_radius * self.scale[0], reach),
            np.empty((len(columns), len(query))),
        )
        order = np.argsort(query[:, 0])  # neighbouring queries share the tree's cached nodes

        def fit(block: slice) -> None:
            rows, found = order[block], np.empty(len(order[block]))
            skipped = np.full(len(rows), -1) if left_out is None else place[left_out[rows]]
            ends = np.empty(0) if read_at is None else read_at[rows, 0]
            for (y, tree), out in zip(columns, fits, strict=True):
                segment_tree.window_fits(x, y, tree, query[rows, 0], window, skipped, ends, found)
                out[rows] = found

        in_blocks(fit, len(query), _costs.WINDOW_WORK * (1 + len(columns)))
        return fits.T
