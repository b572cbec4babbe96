"""The k-d tree behind kernel sums and nearest neighbours, and bounding boxes.

Each node halves the widest side of its cell. Writing the successive left-or-right choices of a
point as the bits of a number, its Morton code, turns building the tree into one sort.

Sources: Friedman, Bentley and Finkel (1977), An algorithm for finding best matches in logarithmic
expected time; Lauterbach and others (2009), Fast BVH construction on GPUs, for the sort.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlstat import _costs
from mlstat._checks import Floats, Integers
from mlstat._costs import BOX_LANES, CHUNK_ROWS
from mlstat._engine.compiler import exact
from mlstat._engine.threads import in_blocks

START, STOP, LEFT = 0, 1, 2  # columns of Tree.nodes; the right child is LEFT + 1, a leaf has 0
# Loops may read this far past the last point, so as to need no scalar remainder. It is a NumPy
# integer so that np.uint64(-PADDING) wraps around without the compiler too.
PADDING = np.intp(32)


class Tree(NamedTuple):
    """Points in tree order, and nodes that each own a consecutive run of them."""

    order: Integers  # the original index of each point
    columns: Floats  # (d, n + PADDING)
    nodes: Integers  # (nodes, 3); a child comes after its parent
    boxes: Floats  # (nodes, d, 2): least and greatest coordinate


def build_tree(points: Floats, stretch: Floats, leaf_size: int) -> Tree:
    """Build the tree for distances in which column j is multiplied by stretch[j]."""
    order, nodes = sort_and_split(points, stretch, leaf_size)
    columns = np.zeros((points.shape[1], len(points) + PADDING))
    tree = Tree(order, columns, nodes, np.empty((len(nodes), points.shape[1], 2)))
    _fill_boxes(points, *tree)
    return tree


def tree_order(queries: Floats, stretch: Floats) -> Integers:
    """An order in which each query lies near the last, so that they share cached nodes."""
    if len(queries) <= _costs.QUERY_LEAF:
        return np.arange(len(queries))
    return sort_and_split(queries, stretch, _costs.QUERY_LEAF)[0]


def bounding_box(points: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest value in each column."""
    if points.size < _costs.PLAIN_VALUES:
        return _bounding_box(points)
    work = points.shape[1] * _costs.VALUE_WORK
    boxes = np.array(in_blocks(lambda rows: _bounding_box(points[rows]), len(points), work))
    return boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)


def near_box(points: Floats, among: Integers, low: Floats, high: Floats, reach: Floats) -> Integers:
    """Those of the indices `among` whose points are within `reach` of the box, in every column."""
    for j in range(len(reach)):
        column = points[:, j].take(among)
        among = among[(column - low[j] >= -reach[j]) & (column - high[j] <= reach[j])]
    return among


@exact
def _bounding_box(points: Floats) -> tuple[Floats, Floats]:
    # Many rows are read as one, since a loop over a few columns would not vectorise.
    d, values = points.shape[1], points.ravel()
    width = d * min(max(BOX_LANES // d, 1), len(points))
    low, high = np.empty(width), np.empty(width)
    for i in range(width):
        low[i], high[i] = np.inf, -np.inf
    for start in range(0, len(values), width):
        for i in range(np.uint64(min(width, len(values) - start))):
            value = values[np.uint64(start) + i]
            low[i], high[i] = min(low[i], value), max(high[i], value)
    for i in range(width - 1, d - 1, -1):
        low[i - d], high[i - d] = min(low[i - d], low[i]), max(high[i - d], high[i])
    return low[:d], high[:d]


def sort_and_split(points: Floats, stretch: Floats, leaf_size: int) -> tuple[Integers, Integers]:
    """Return the order of the points in the tree, and its nodes."""
    if len(stretch) > _costs.SPLIT_COLUMNS and len(points) > leaf_size:
        spreads = points[:: len(points) // _costs.SPREAD_SAMPLE + 1].std(axis=0) * stretch
        widest = np.sort(np.argsort(spreads)[-_costs.SPLIT_COLUMNS :])
        points, stretch = points.take(widest, axis=1), stretch[widest]
    order = np.arange(len(points))
    nodes = np.empty((2 * len(points) + 1, 3), np.intp)
    nodes[0] = 0, len(points), 0
    count, d = 1, len(stretch)
    scratch = np.empty((3, d)), np.empty(31, np.intp), np.empty((d + 1, CHUNK_ROWS), np.uint32)
    crowded = [0] if len(points) > leaf_size else []
    while crowded:  # a cluster whose points share one code is coded again in its own box
        node = crowded.pop()
        members = order[nodes[node, START] : nodes[node, STOP]]
        keys, spare = np.empty(len(members), np.int64), np.empty(len(members) // leaf_size, np.intp)
        _morton_keys(points, members, stretch, keys, *scratch)
        keys.sort()
        count, still_crowded = _split(keys, node, nodes, count, order, leaf_size, spare)
        crowded += spare[:still_crowded].tolist()
    return order, nodes[:count]


@exact
def _morton_keys(
    points: Floats,
    members: Integers,
    stretch: Floats,
    keys: NDArray[np.int64],
    box: Floats,
    axes: Integers,
    digits: NDArray[np.uint32],
) -> None:
    """Put each member's code in the high 32 bits of its key, and its index in the low 32."""
    n, d = len(members), points.shape[1]
    lows, extents, sides, codes = box[0], box[1], box[2], digits[d]
    for j in range(d):
        low = high = points[members[0], j]
        for i in range(n):
            value = points[np.uint64(members[i]), j]
            low, high = min(low, value), max(high, value)
        lows[j], extents[j] = low, high - low if high > low else 1.0
        sides[j] = (high - low) * stretch[j]
    for bit in range(len(axes)):  # the side that each bit halves
        widest = 0
        for j in range(d):
            widest = j if sides[j] > sides[widest] else widest
        axes[bit] = widest
        sides[widest] /= 2
    copies_of_one_point = sides[axes[0]] == 0  # then any split will do
    for start in range(0, n, CHUNK_ROWS):
        block = members[start : start + CHUNK_ROWS]
        for j in range(d):
            for i in range(len(block)):
                fraction = (points[np.uint64(block[i]), j] - lows[j]) / extents[j]
                digits[j, i] = np.int32(fraction * (2.0**31 - 1))
        for axis in axes:  # 31 shifts push out all that `codes` held, but for the top bit
            for i in range(len(block)):
                codes[i] = np.uint32(codes[i] << 1) | np.uint32(digits[axis, i] << 1) >> 31
                digits[axis, i] <<= 1
        for i in range(len(block)):
            code = start + i if copies_of_one_point else np.int64(codes[i]) & 0x7FFFFFFF
            keys[start + i] = (code << 32) | block[i]


@exact
def _split(
    keys: NDArray[np.int64],
    root: int,
    nodes: Integers,
    count: int,
    order: Integers,
    leaf_size: int,
    crowded: Integers,
) -> tuple[int, int]:
    """Split `root` at each first differing bit; return the counts of nodes and `crowded` leaves."""
    offset = nodes[root, START]
    for i in range(len(keys)):
        order[offset + i] = keys[i] & 0xFFFFFFFF
    crowded_count = 0
    node, upcoming = root, count
    while node < count:
        start, stop = nodes[node, START], nodes[node, STOP]
        first, last = keys[start - offset], keys[stop - 1 - offset]
        if stop - start > leaf_size and (first ^ last) >> 32 == 0:
            crowded[crowded_count] = node
            crowded_count += 1
        elif stop - start > leaf_size:
            left, right = start, stop - 1
            while right - left > 1:
                middle = (left + right) >> 1
                key = keys[middle - offset]
                goes_left = (key ^ first) < (key ^ last)
                left, right = (middle, right) if goes_left else (left, middle)
            nodes[node, LEFT] = count
            nodes[count, START], nodes[count, STOP], nodes[count, LEFT] = start, right, 0
            nodes[count + 1, START], nodes[count + 1, STOP], nodes[count + 1, LEFT] = right, stop, 0
            count += 2
        node, upcoming = upcoming, upcoming + 1
    return count, crowded_count


@exact
def _fill_boxes(
    points: Floats, order: Integers, columns: Floats, nodes: Integers, boxes: Floats
) -> None:
    d = points.shape[1]
    for node in range(len(nodes) - 1, -1, -1):
        left = nodes[node, LEFT]
        for j in range(d):
            if left:
                low = min(boxes[left, j, 0], boxes[left + 1, j, 0])
                high = max(boxes[left, j, 1], boxes[left + 1, j, 1])
            else:
                low, high = np.inf, -np.inf
                for i in range(np.uint64(nodes[node, START]), np.uint64(nodes[node, STOP])):
                    columns[j, i] = value = points[np.uint64(order[i]), j]
                    low, high = min(low, value), max(high, value)
            boxes[node, j, 0], boxes[node, j, 1] = low, high


@exact
def box_distance(boxes: Floats, node: int, queries: Floats, row: int, stretch: Floats) -> float:
    """The squared distance from a query to a node's box; never above that to a point inside."""

    def squared_gap(j: int) -> float:
        q = queries[np.uint64(row), j]
        inside = min(max(q, boxes[np.uint64(node), j, 0]), boxes[np.uint64(node), j, 1])
        gap: float = (inside - q) * stretch[j]
        return gap * gap

    if len(stretch) == 2:  # in the plane, a loop would cost more than its body
        return squared_gap(0) + squared_gap(1)
    total = 0.0
    for j in range(len(stretch)):
        total += squared_gap(j)
    return total


@exact
def group_distances(
    boxes: Floats, node: int, group: Floats, size: int, stretch: Floats, out: Floats
) -> None:
    """`box_distance` for each query in a group, which holds them as its columns."""
    for j in range(len(stretch)):
        low, high, factor = boxes[node, j, 0], boxes[node, j, 1], stretch[j]
        for g in range(np.uint64(size)):
            gap = (min(max(group[j, g], low), high) - group[j, g]) * factor
            out[g] = gap * gap if j == 0 else out[g] + gap * gap


@exact
def push_children(
    tree: Tree, node: int, queries: Floats, row: int, stretch: Floats, stack: Integers, depth: int
) -> int:
    """Put a node's children on the stack, with the one nearer to a query on top."""
    left = tree.nodes[node, LEFT]
    to_left = box_distance(tree.boxes, left, queries, row, stretch)
    far = np.intp(to_left <= box_distance(tree.boxes, left + 1, queries, row, stretch))
    stack[depth], stack[depth + 1] = left + far, left + 1 - far
    return depth + 2


@exact
def leaf_distances(
    tree: Tree, node: int, queries: Floats, row: int, stretch: Floats, out: Floats
) -> None:
    """The squared distances from a query to a leaf's points, and to some padding after them."""
    start, width = np.uint64(tree.nodes[node, START]), padded_size(tree.nodes, node)
    centre, factor = queries[row, 0], stretch[0]
    for i in range(width):
        gap = (tree.columns[0, start + i] - centre) * factor
        out[i] = gap * gap
    for j in range(1, len(stretch)):
        centre, factor = queries[row, j], stretch[j]
        for i in range(width):
            gap = (tree.columns[j, start + i] - centre) * factor
            out[i] += gap * gap


@exact
def padded_size(nodes: Integers, node: int) -> np.uint64:
    """The number of points in a node, rounded up to a multiple of PADDING."""
    return np.uint64((nodes[node, STOP] - nodes[node, START] + PADDING - 1) & -PADDING)
