"""A float32 screen that shortlists each query's nearest neighbours, for many dimensions.

It takes the leaves of the k-d tree, the nearest first, and skips those that their boxes rule out.
With x and z measured from a leaf's mean, D = |x - z|^2 = |z|^2 - 2 (x . z - |x|^2 / 2), which is a
matrix product. The usual bound on rounding in sums of products puts its error under

    gamma (|x|^2 + |z|^2), where gamma = 2 exp((d + 5) 2^-24) - 2,

with enough to spare for ties. A point is dropped only if its least possible D is beyond the
greatest possible D of k others, so no neighbour is missed. Float64 then decides among the rest.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlstat import _costs
from mlstat._checks import Floats, Integers
from mlstat._costs import SELECTION_BUCKETS as BUCKETS
from mlstat._costs import WIDEST_TIE
from mlstat._engine.compiler import exact, reordered
from mlstat._engine.kd_tree import LEFT, START, group_distances, sort_and_split
from mlstat._engine.panels import LANES, ROWS, Singles, panel_products
from mlstat._engine.selection import ONE, TINY, Nearest, Places, kth_distance, lowest_bit
from mlstat._engine.threads import in_blocks

UNDERFLOW = 1e-30  # in a leaf's unit: more than float32 can lose below its least normal number
FARTHEST = 1e25  # in that unit: from here, all of a leaf's points pass whatever their products


class Leaves(NamedTuple):
    """The points of each leaf, about its mean and in a unit of its own."""

    firsts: Integers  # a leaf has the panels from firsts[leaf] to firsts[leaf + 1]
    boxes: Floats  # as in the tree
    means: Floats
    units: Floats
    varying: NDArray[np.uintp]  # its row starts with the widths[leaf] columns that vary there
    widths: Integers
    panels: Singles  # those columns of x; in the last row, (gamma - 1) |x|^2 / 2
    squares: Floats  # |x|^2 for each lane, in the unit of distances
    gamma: float


class Candidates(NamedTuple):
    """Query g has found[g] candidates, in row g + 1 of the tables. Row 0 is scratch space."""

    lower: Floats  # bounds on D
    upper: Floats
    places: Places
    found: Integers
    crowded: Integers  # with so many, it is time to drop some
    reach: Floats  # an upper bound on the k-th D; -inf if the candidates had no room


class Screen:
    """Points in panels, leaf by leaf. `order` has the index of the point in each of their lanes."""

    def __init__(self, points: Floats, stretch: Floats, counts: Floats) -> None:
        (n, d), (order, nodes) = points.shape, sort_and_split(points, stretch, _costs.SCREEN_LEAF)
        starts = np.sort(nodes[nodes[:, LEFT] == 0, START])
        is_small, run = (
            np.diff(starts, append=n) < _costs.SMALL_LEAF,
            starts // (_costs.SCREEN_LEAF // 2),
        )
        is_merged = is_small[1:] & is_small[:-1] & (run[1:] == run[:-1])
        starts = np.r_[0, starts[1:][~is_merged]]
        sizes, count = np.diff(starts, append=n), len(starts)
        firsts = np.r_[0, np.cumsum(-(-sizes // LANES))]
        self.order = np.zeros(firsts[-1] * LANES, np.intp)
        self.order[np.arange(n) + np.repeat(firsts[:-1] * LANES - starts, sizes)] = order
        self.counts, self._points, self._stretch = counts[self.order], points, stretch
        self._leaves = leaves = Leaves(
            firsts,
            boxes=np.tile([np.inf, -np.inf], (count, d, 1)),
            means=np.zeros((count, d)),
            units=np.empty(count),
            varying=np.zeros((count, d), np.uintp),
            widths=np.zeros(count, np.intp),
            panels=np.zeros((firsts[-1], d + 1, LANES), np.float32),
            squares=np.zeros(len(self.order)),
            gamma=float(2 * np.expm1((d + 5) * 2.0**-24)),
        )
        leaves.panels[:, d] = np.nan  # so that padding never passes

        def pack(block: slice) -> None:
            _pack(points, self.order, stretch, sizes, block.start, block.stop, leaves)

        in_blocks(pack, count, _costs.PACK_WORK * n * d / count)

    def nearest(self, queries: Floats, ks: Floats) -> Nearest:
        """Screen the queries in groups. Those with too many candidates start again."""
        spans, kths, total = np.empty((len(ks), 2), np.intp), np.empty(len(ks)), 0
        waiting, parts = np.arange(len(ks)), [(np.empty(0, np.uint32), np.empty(0))]
        room = 4 * int(ks.min(initial=len(self.order))) + _costs.SHORTLIST_ROOM
        while len(waiting):
            size = max(min(_costs.SCREEN_GROUP, 4 * _costs.NUMPY_BLOCK // room), ROWS)
            groups = max(round(len(waiting) / size), 1)
            for rows in np.array_split(waiting, groups) if groups > 1 else [waiting]:
                lists = self._group(queries[rows], ks[rows], room)
                distances, _, places, found, _, kths[rows] = lists
                held = np.s_[1:, : (longest := found.max())]
                is_found = np.arange(longest) < found[:, None]
                parts.append((places[held][is_found], distances[held][is_found]))
                spans[rows, 1] = ends = total + found.cumsum()
                spans[rows, 0], total = ends - found, ends[-1]
            waiting, room = np.flatnonzero(spans[:, 0] == spans[:, 1]), 8 * room
        places, distances = map(np.concatenate, zip(*parts, strict=True))
        return Nearest(spans, places, distances, kths)

    def _group(self, queries: Floats, ks: Floats, room: int) -> Candidates:
        """The candidates of some queries, with bounds that are exact in the end."""
        (m, d), gaps = queries.shape, (self._leaves.means - queries.mean(axis=0)) * self._stretch
        lower, upper = np.empty((2, m + 1, room))
        places, (found, crowded) = np.empty(lower.shape, np.uint32), np.zeros((2, m), np.intp)
        lists = Candidates(lower, upper, places, found, crowded, np.full(m, np.inf))
        wanted, visits = (self.counts, ks, np.empty(BUCKETS)), np.vecdot(gaps, gaps).argsort()
        z = np.zeros((ROWS, d + 1), np.float32)
        products = np.empty((_costs.SCREEN_LEAF // LANES, ROWS, LANES), np.float32)
        active, hits = np.empty((2, m + _costs.SCREEN_LEAF), np.intp)
        scratch = z, products, np.empty(m), np.zeros(ROWS), active, hits
        group = queries, queries.T.copy(), self._stretch
        _screen(self._leaves, visits, *group, lists, *wanted, scratch)
        _tighten(0, m, lists, *wanted)
        _measure(self._points, self.order, queries, self._stretch, lists)
        _tighten(0, m, lists, *wanted)
        return lists


@exact
def _pack(
    points: Floats,
    order: Integers,
    stretch: Floats,
    sizes: Integers,
    first: int,
    last: int,
    leaves: Leaves,
) -> None:
    """Fill in the leaves from `first` to `last`."""
    firsts, boxes, means, units, varying, widths, panels, squares, gamma = leaves
    for leaf in range(np.uint64(first), np.uint64(last)):
        start, size, unit, d = np.uint64(firsts[leaf] * LANES), sizes[leaf], 1e-100, len(stretch)
        for i in range(start, start + np.uint64(size)):
            for j in range(d):
                value = points[np.uint64(order[i]), j]
                boxes[leaf, j, 0] = min(boxes[leaf, j, 0], value)
                boxes[leaf, j, 1] = max(boxes[leaf, j, 1], value)
                means[leaf, j] += value
        for j in range(d):
            low, high = boxes[leaf, j, 0], boxes[leaf, j, 1]
            means[leaf, j] = min(max(means[leaf, j] / size, low), high)
            varying[leaf, widths[leaf]], unit = j, max(unit, (high - low) * stretch[j])
            widths[leaf] += low < high
        units[leaf], per_unit = unit, 1 / unit
        for p in range(np.uint64(firsts[leaf]), np.uint64(firsts[leaf + ONE])):
            start, lanes = p * np.uint64(LANES), range(np.uint64(min(size, LANES)))
            size -= LANES
            for c in range(widths[leaf]):
                j = varying[leaf, c]
                mean, factor = means[leaf, j], stretch[j]
                for i in lanes:
                    x = (points[np.uint64(order[start + i]), j] - mean) * factor
                    panels[p, c, i], squares[start + i] = x * per_unit, squares[start + i] + x * x
            for i in lanes:
                panels[p, d, i] = (gamma - 1) / 2 * squares[start + i] * per_unit * per_unit


@reordered
def _screen(
    leaves: Leaves,
    visits: Integers,
    queries: Floats,
    columns: Floats,
    stretch: Floats,
    lists: Candidates,
    counts: Floats,
    ks: Floats,
    tally: Floats,
    scratch: tuple[Singles, Singles, Floats, Floats, Integers, Integers],
) -> None:
    """Visit the leaves in the given order, with a group of queries and its transpose."""
    firsts, boxes, means, units, varying, widths, panels, squares, gamma = leaves
    lower, upper, places, found, crowded, reach = lists
    z, products, gaps, z_squares, active, hits = scratch
    (m, d), seen = queries.shape, 0
    for leaf in visits:
        group_distances(boxes, leaf, columns, m, stretch, gaps)
        needed, stop, per_unit = 0, firsts[leaf + 1], 1 / units[leaf]
        area, per_area = units[leaf] * units[leaf], per_unit * per_unit / 2
        used = varying[leaf, : widths[leaf]]
        for q in range(m):
            active[np.uint64(needed)] = q
            needed += gaps[q] <= reach[q]
        for start in range(0, needed, ROWS):
            rows, first = min(ROWS, needed - start), firsts[leaf]
            for r in range(rows):
                g, square = np.uint64(active[start + r]), 0.0
                for j in range(d):
                    offset = (queries[g, j] - means[np.uint64(leaf), j]) * stretch[j]
                    square, offset = square + offset * offset, offset * per_unit
                    z[r, j] = offset if abs(offset) < FARTHEST else 0.0
                z_squares[r] = square
            while first < stop:
                # At first the reach falls fast, so each stretch only doubles the points seen.
                last, count = min(2 * first - firsts[leaf] + seen + 2, stop), 0
                for r in range(ROWS):
                    limit = reach[np.uint64(active[start + r])] if r < rows else np.nan
                    z[r, d] = ((1 - gamma) * z_squares[r] - limit) * per_area - UNDERFLOW
                for p in range(np.uint64(last - first)):
                    masks = panel_products(z, panels[np.uint64(first) + p], used, products[p])
                    for r in range(ROWS):  # without a branch, which would stall the next products
                        hits[np.uint64(count)] = masks[r] << 16 | np.intp(p) << 8 | r
                        count += masks[r] != 0
                for hit in hits[:count]:
                    slot, part = np.uint64(hit >> 8 & 255), np.uint64(hit & 255)
                    g, mask = np.uint64(active[np.uint64(start) + part]), np.uint64(hit >> 16)
                    row, end, square = g + ONE, np.uint64(found[g]), z_squares[part]
                    while mask and reach[g] >= 0:
                        lane, mask = lowest_bit(mask), mask & (mask - ONE)
                        place = (np.uint64(first) + slot) * np.uint64(LANES) + lane
                        product = np.float64(products[slot, part, lane]) + UNDERFLOW
                        least = (1 - gamma) * square - 2 * area * product
                        most = least + 2 * gamma * (squares[place] + square) + 4 * area * UNDERFLOW
                        lower[row, end], upper[row, end] = least, min(most, reach[g])
                        places[row, end], end = place, end + ONE
                    found[g] = end
                    if found[g] >= crowded[g]:
                        q = active[np.uint64(start) + part]
                        _tighten(q, q + 1, lists, counts, ks, tally)
                first = last
        seen += stop - firsts[leaf]


@exact
def _measure(
    points: Floats, order: Integers, queries: Floats, stretch: Floats, lists: Candidates
) -> None:
    """Replace both bounds by D itself."""
    lower, upper, places, found, _, reach = lists
    for g in range(len(queries)):
        row, count, reach[g] = np.uint64(g + 1), np.uint64(found[g]), np.inf
        for i in range(count):
            lower[row, i], places[0, i] = 0.0, order[places[row, i]]
        for j in range(len(stretch)):  # the candidates' sums then advance side by side
            for i in range(count):
                gap = (points[places[0, i], j] - queries[g, j]) * stretch[j]
                lower[row, i] = upper[row, i] = lower[row, i] + gap * gap


@exact
def _tighten(
    start: int, stop: int, lists: Candidates, counts: Floats, ks: Floats, tally: Floats
) -> None:
    """Draw some queries' reach in to the k-th upper bound, and drop the candidates beyond it."""
    lower, upper, places, found, crowded, reach = lists
    for g in range(np.uint64(start), np.uint64(stop)):
        row, count, kept = g + ONE, np.uint64(found[g]), np.uint64(0)
        kth = kth_distance(upper, places, row, count, counts, ks[g], reach[g], tally)
        reach[g] = kth = min(reach[g], kth)
        tied_to = kth * (1 + 2 * WIDEST_TIE) + TINY
        for i in range(count):
            least, most, place = lower[row, i], min(upper[row, i], kth), places[row, i]
            lower[row, kept], upper[row, kept], places[row, kept] = least, most, place
            kept += np.uint64(least <= tied_to)
        found[g], crowded[g] = kept, 2 * kept
        if crowded[g] + LANES > places.shape[1]:
            found[g], reach[g] = 0, -np.inf
