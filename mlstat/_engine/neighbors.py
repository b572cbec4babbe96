"""Exact k-nearest-neighbour search over the k-d tree, among points that may have copies.

In few dimensions the search is that of Friedman, Bentley and Finkel (1977), with a bucket
selection in place of their heap. In more, a float32 screen does the search.
"""

import numpy as np
from numpy.typing import NDArray

from mlstat import _costs
from mlstat._checks import Floats, Integers
from mlstat._costs import NEIGHBOR_LEAF, RADIUS_SLACK, SCREEN_GROUP, WIDEST_TIE
from mlstat._costs import SELECTION_BUCKETS as BUCKETS
from mlstat._engine import segment_tree
from mlstat._engine.compiler import exact, reordered
from mlstat._engine.hash_table import Sites
from mlstat._engine.kd_tree import (
    LEFT,
    PADDING,
    START,
    STOP,
    Tree,
    box_distance,
    build_tree,
    leaf_distances,
    tree_order,
)
from mlstat._engine.local_fit import CSR
from mlstat._engine.screen import Screen
from mlstat._engine.selection import ONE, TINY, Nearest, Places, kth_distance
from mlstat._engine.threads import in_blocks

ROW = np.uint64(1)  # of the tables that hold the candidates


class NeighborSearch:
    """Sites, ready for neighbour queries.

    Two distances are tied if relative errors of `rounding` in the coordinates could part them.
    """

    def __init__(self, sites: Sites, scale: Floats, rounding: float = 0.0) -> None:
        self._points, self._stretch, self._rounding = sites.points, 1 / scale, rounding
        self._index: Screen | Tree
        if len(scale) >= _costs.SCREEN_FROM:
            self._index = Screen(sites.points, self._stretch, sites.counts)
            self._counts, self.least_batch = self._index.counts, SCREEN_GROUP
        else:
            self._index = build_tree(sites.points, self._stretch, NEIGHBOR_LEAF)
            self._counts = sites.counts.take(self._index.order) if sites.has_ties else sites.counts
            self.least_batch = 1  # of queries, for `rows`

    def rows(self, queries: Floats, ks: Floats) -> CSR:
        """Each copy nearer than the k-th distance weighs 1 / k, and those at it share the rest.

        It is fastest on queries that are in `tree_order`.
        """
        index, m = self._index, len(queries)
        if isinstance(index, Screen):
            nearest = index.nearest(queries, ks)
        else:
            room, done = int(np.minimum(ks + 1, len(self._counts)).sum()), False
            while not done:
                lists = np.empty(room, np.uint32), np.empty(room)
                nearest, room = Nearest(np.empty((m, 2), np.intp), *lists, np.empty(m)), 3 * room
                done = _search_tree(index, self._counts, self._stretch, queries, ks, nearest)
        ties = np.full(m, TINY)  # as close as `kth_distance` gets
        if self._rounding:
            radii = np.sqrt(nearest.kths)
            sizes = radii + np.einsum("ij,j->i", abs(queries), self._stretch)
            ties += np.minimum(2 * self._rounding * sizes * radii, WIDEST_TIE * nearest.kths)
        rows = CSR.with_room(m, len(nearest.places))
        _weigh(*nearest, ties, ks, index.order, self._counts, *rows)
        return rows.trimmed()

    def distances(self, queries: Floats, rows: CSR) -> Floats:
        """The distance of each entry of `rows` from its query."""
        found = np.empty(len(rows.indices))
        _measure(self._points, self._stretch, queries, rows.indptr, rows.indices, found)
        return found


def mean_distances(x: Floats, scale: Floats, k: int, rows: Integers) -> Floats:
    """For each given row of x, the mean distance to the k nearest rows that are not its copies."""
    sites = Sites(x)
    means = np.empty(len(sites.points))
    if x.shape[1] == 1 and not sites.has_ties:  # the cost then does not grow with k
        order, found = np.argsort(x[:, 0]), np.empty(len(x))
        line = x[order, 0]
        segment_tree.mean_distances(line, segment_tree.build(line, line), k, found)
        means[order] = found / scale[0]
        return means[rows]
    search, wanted = NeighborSearch(sites, scale), np.flatnonzero(np.bincount(sites.site_of[rows]))
    wanted = wanted[tree_order(sites.points[wanted], 1 / scale)]

    def measure(block: slice) -> None:
        queries, ks = sites.points[wanted[block]], k + sites.counts[wanted[block]]
        found = search.rows(queries, ks)
        totals = np.add.reduceat(found.data * search.distances(queries, found), found.indptr[:-1])
        means[wanted[block]] = totals * ks / k

    work = _costs.NEIGHBOR_WORK * (k + _costs.ROW_OVERHEAD) * len(scale)
    longest = _costs.NUMPY_BLOCK // k
    in_blocks(measure, len(wanted), work, longest, search.least_batch)
    return means[sites.site_of[rows]]


@reordered
def _measure(
    x: Floats,
    stretch: Floats,
    queries: Floats,
    starts: Integers,
    members: NDArray[np.int32],
    distances: Floats,
) -> None:
    for q in range(len(queries)):
        for i in range(np.uint64(starts[q]), np.uint64(starts[q + 1])):
            member, square = np.uint32(members[i]), 0.0
            for j in range(len(stretch)):
                square += ((x[member, j] - queries[q, j]) * stretch[j]) ** 2
            distances[i] = np.sqrt(square)


@exact
def _search_tree(
    tree: Tree, counts: Floats, stretch: Floats, queries: Floats, ks: Floats, nearest: Nearest
) -> bool:
    """Fill in `nearest`, and return whether there was room."""
    (order, _, nodes, boxes), d = tree, len(stretch)
    leaf, tally = np.empty(NEIGHBOR_LEAF + PADDING), np.empty(BUCKETS)
    distances, places = np.empty((2, len(order) + 1)), np.empty((2, len(order) + 1), np.uint32)
    stack = np.empty(len(nodes) + 1, np.intp)
    end, usual = np.uint64(0), np.inf
    growth = (1 + RADIUS_SLACK / np.sqrt(ks[0] if len(ks) else 1.0)) ** (2 / d)
    for q in range(len(queries)):
        # Queries come in tree order, so the last radius is a good guess. It grows if it is not.
        k, reach, is_first_try = ks[q], usual * growth, True
        found, plenty = np.uint64(0), (k if reach == np.inf else 4 * k + NEIGHBOR_LEAF)
        stack[0], depth = 0, 1
        while True:
            while depth and found < plenty:
                depth -= 1
                node = stack[np.uint64(depth)]
                left = nodes[np.uint64(node), LEFT]
                while left:  # successive queries take the same turns, so branches predict well
                    near = box_distance(boxes, left, queries, q, stretch)
                    far = box_distance(boxes, left + 1, queries, q, stretch)
                    if near <= far:
                        node, other = left, left + 1
                    else:
                        node, other, near, far = left + 1, left, far, near
                    stack[np.uint64(depth)] = other
                    depth += far <= reach
                    if near > reach:
                        break
                    left = nodes[np.uint64(node), LEFT]
                if left:
                    continue
                start = np.uint64(nodes[node, START])
                leaf_distances(tree, node, queries, q, stretch, leaf)
                for i in range(np.uint64(nodes[node, STOP] - nodes[node, START])):
                    distance = leaf[i]
                    distances[ROW, found], places[ROW, found] = distance, start + i
                    found += np.uint64(distance <= reach)
            kth = kth_distance(distances, places, ROW, found, counts, k, reach, tally)
            if not depth and kth * (1 + WIDEST_TIE) > reach:
                reach, is_first_try = reach * 4 ** (2 / d) if is_first_try else np.inf, False
                found, plenty = np.uint64(0), (k if reach == np.inf else 4 * k + NEIGHBOR_LEAF)
                stack[0], depth = 0, 1
                continue
            reach, kept = min(reach, kth * (1 + 2 * WIDEST_TIE) + TINY), np.uint64(0)
            for i in range(found):
                distance, place = distances[ROW, i], places[ROW, i]
                distances[ROW, kept], places[ROW, kept] = distance, place
                kept += np.uint64(distance <= reach)
            found, plenty = kept, 2.0 * kept + 8
            if not depth:
                break
        if end + found > len(nearest.places):
            return False
        for i in range(found):
            nearest.distances[end + i], nearest.places[end + i] = distances[ROW, i], places[ROW, i]
        nearest.spans[q, 0], nearest.spans[q, 1], nearest.kths[q] = end, end + found, kth
        end, usual = end + found, (min(usual, 2 * kth) + kth) / 2
    return True


@exact
def _weigh(
    spans: Integers,
    places: Places,
    distances: Floats,
    kths: Floats,
    ties: Floats,
    ks: Floats,
    order: Integers,
    counts: Floats,
    starts: Integers,
    members: NDArray[np.int32],
    weights: Floats,
) -> None:
    """Write the rows of `NeighborSearch.rows`. Within ties[q] of the k-th, a point is tied."""
    starts[0] = end = np.uint64(0)
    for q in range(len(ks)):
        entries = range(np.uint64(spans[q, 0]), np.uint64(spans[q, 1]))
        low, high, nearer, tied = kths[q] - ties[q], kths[q] + ties[q], 0.0, 0.0
        for i in entries:
            if distances[i] < low:
                nearer += counts[places[i]]
            elif distances[i] <= high:
                tied += counts[places[i]]
        each, share = 1 / ks[q], (ks[q] - nearer) / tied
        for i in entries:
            if distances[i] <= high:
                members[end] = order[places[i]]
                weights[end] = counts[places[i]] * each * (1.0 if distances[i] < low else share)
                end += ONE
        starts[q + 1] = end
