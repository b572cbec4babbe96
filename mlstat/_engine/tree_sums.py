"""Kernel sums over the k-d tree: any kernel, any dimension, and no underflow.

Each query's sum is held as total * 2**shift. A node is skipped when even all the mass, placed at
its nearest corner, would add less than TOLERANCE of what the query has gathered so far.

Source: Gray and Moore (2003), Nonparametric density estimation: toward computational tractability.
"""

from typing import Any

import numpy as np

from mlstat._checks import Floats, Integers
from mlstat._engine.compiler import aligned_space, fused, reordered
from mlstat._engine.exponential import LOG2_E, exp2, floor_log2
from mlstat._engine.inner_products import (
    AT_ONCE,
    ROW,
    next_four,
    products,
    recentre_group,
    recentre_leaf,
)
from mlstat._engine.kd_tree import (
    LEFT,
    START,
    STOP,
    Tree,
    box_distance,
    group_distances,
    leaf_distances,
    padded_size,
    push_children,
)
from mlstat._engine.local_fit import CSR

KERNELS = ["gaussian", "laplace", "epanechnikov", "uniform"]
GAUSSIAN, LAPLACE, EPANECHNIKOV, UNIFORM = range(4)
TOLERANCE = 2e-11
HEADROOM = 200  # a term may exceed 2**shift by this power of two before the shift moves
NEAR_CENTRE = 1000.0  # the largest |z|^2 / 2 at which expanding a square stays within 1e-11
NOTHING_YET = -1e308  # the shift of a sum that has no term yet
UNDERFLOW = -1022.0  # the power of two, relative to a row's largest weight, at which one is dropped

Shape = tuple[int, float, Floats]  # the kernel, rate and stretch
Sources = tuple[Floats, Floats, Floats]  # each point's log2_mass, precision and values
Targets = tuple[Floats, Integers, Floats, Floats]  # the queries; their skipped, shifts and sums


@fused
def log2_profile(kernel: int, u2: float) -> float:
    """log2 of K(u) / K(0) at |u|^2 = u2, leaving out Epanechnikov's factor 1 - u2."""
    if kernel == GAUSSIAN:
        return -0.5 * LOG2_E * u2
    if kernel == LAPLACE:
        return -LOG2_E * float(np.sqrt(u2))
    # h^2 * (1 / h^2) can round to just under 1; a point on Epanechnikov's edge still weighs 0.
    return 0.0 if u2 <= (1.0 if kernel == UNIFORM else 1.0 - 2.0**-52) else -np.inf


@reordered
def add_terms(terms: Floats, u2: Floats, width: np.uint64, shift: float, kernel: int) -> float:
    """Replace the exponents in `terms` by the terms, and return their sum."""
    total = 0.0
    for i in range(width):
        term = exp2(terms[i] - shift)
        if kernel == EPANECHNIKOV:
            term *= 1.0 - min(u2[i], 1.0)
        terms[i] = term
        total += term
    return total


@reordered
def dot(terms: Floats, values: Floats, column: int, start: int, width: np.uint64) -> float:
    """The sum of the terms times one row of `values`, from `start` on."""
    total = 0.0
    for i in range(width):
        total += terms[i] * values[column, np.uint64(start) + i]
    return total


@fused
def tree_sums(
    tree: Tree,
    node_precision: Floats,
    sources: Sources,
    shape: Shape,
    limits: tuple[float, float],
    group: Floats,
    z: Floats | None,
    targets: Targets,
) -> None:
    """Add to `sums` the total of the terms, then their total times each row of `values`.

    Point i's term is 2**log2_mass[i] <= 1 times the profile at u^2 = rate * precision[i] *
    distance^2. Per-point arrays are padded and in tree order, and `node_precision` is the least
    in each node. Query q leaves out the point at position skipped[q]. Queries walk the tree
    in groups, which share each leaf while it is in the cache. `group` is space for their columns,
    and `z` for `recentre_group`. With z = None, no code for inner products is compiled.
    """
    (log2_mass, precision, values), (kernel, rate, stretch) = sources, shape
    (log2_count, most_precision), (queries, skipped, shifts, sums) = limits, targets
    nodes, boxes, (d, group_size) = tree.nodes, tree.boxes, group.shape
    space = aligned_space((AT_ONCE + 2 + (0 if z is None else z.shape[1])) * ROW)
    for i in range(len(space)):
        space[i] = 0.0
    # Outputs come first: a store just ahead of the loads, modulo a page, would stall them.
    u2, exponents, table = space[:ROW], space[ROW:], space[(AT_ONCE + 1) * ROW :]
    centre, units = np.empty(d), np.empty(d)
    bounds, active = np.empty(group_size), np.empty(group_size + 1, np.uint64)
    stack = np.empty(len(nodes) + 1, np.intp)
    margin = floor_log2(TOLERANCE) - log2_count
    for j in range(d):
        units[j] = stretch[j] * np.sqrt(rate * LOG2_E)
    for first in range(0, len(queries), group_size):
        size = min(group_size, len(queries) - first)
        if z is not None:
            recentre_group(queries[first : first + size], units, centre, z)
        for g in range(size):
            shifts[first + g] = NOTHING_YET
            for j in range(d):
                group[j, g] = queries[first + g, j]
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            group_distances(boxes, node, group, size, stretch, bounds)
            least_rate = rate * node_precision[node] * (1 - 1e-14)
            for g in range(np.uint64(size)):  # log2 of the most that a term from here can be
                bounds[g] = log2_profile(kernel, bounds[g] * least_rate)
            needed: Any = np.intp(0)  # as a literal, it would compile `next_four` twice
            for g in range(np.uint64(size)):
                q = np.uint64(first) + g
                # Far away, the shift is so large that adding the margin may not change it.
                negligible = shifts[q] * (1 + 1e-15) + floor_log2(sums[q, 0]) + margin
                active[np.uint64(needed)] = g
                needed += bounds[g] > negligible
            if needed == 0:
                continue
            if nodes[node, LEFT]:
                row = first + int(np.intp(active[needed // 2]))
                depth = push_children(tree, node, queries, row, stretch, stack, depth)
                continue

            start, width = nodes[node, START], padded_size(nodes, node)
            count = nodes[node, STOP] - start
            if z is not None and needed > 2:
                for i in range(width):
                    own = log2_mass[np.uint64(start) + i] / precision[np.uint64(start) + i]
                    table[i] = own if i < count else -np.inf
                recentre_leaf(tree, node, centre, units, table)
            for k in range(needed):
                g = active[k]
                q = np.uint64(first) + g
                terms, is_expanded = exponents[k % AT_ONCE * ROW :], False
                if z is not None and needed > 2:
                    if k % AT_ONCE == 0:
                        products(table, z, next_four(active, k, needed), width, exponents)
                    is_expanded = z[g, -1] * most_precision > -NEAR_CENTRE
                    if not node_precision[node] == most_precision == 1:
                        for i in range(width):
                            terms[i] *= precision[np.uint64(start) + i]
                if not is_expanded:
                    leaf_distances(tree, node, queries, int(np.intp(q)), stretch, u2)
                    for i in range(width):
                        u2[i] *= rate * precision[np.uint64(start) + i]
                        terms[i] = log2_mass[np.uint64(start) + i] + log2_profile(kernel, u2[i])
                    for i in range(np.uint64(count), width):
                        terms[i] = -np.inf
                if 0 <= skipped[q] - start < count:
                    terms[skipped[q] - start] = -np.inf

                if bounds[g] * (1 - 1e-12) > shifts[q] + HEADROOM:
                    largest = shifts[q]
                    for i in range(np.uint64(count)):
                        largest = terms[i] if terms[i] > largest else largest
                        if largest > bounds[g] - HEADROOM / 2:  # near enough the top
                            break
                    for column in range(sums.shape[1]):
                        sums[q, column] *= exp2(shifts[q] - largest)
                    shifts[q] = largest
                sums[q, 0] += add_terms(terms, u2, width, shifts[q], kernel)
                for column in range(len(values)):
                    sums[q, column + 1] += dot(terms, values, column, start, width)


@fused
def fill_kernel_rows(
    tree: Tree, shape: Shape, queries: Floats, skipped: Integers, rows: CSR
) -> None:
    """Write each query's kernel values, up to a factor. Query q leaves out the point skipped[q]."""
    (starts, members, weights), (kernel, rate, stretch) = rows, shape
    nodes, u2, stack = tree.nodes, np.empty(ROW), np.empty(len(tree.nodes) + 1, np.intp)
    starts[0] = 0
    for q in range(len(queries)):
        end, top = np.uint64(starts[q]), NOTHING_YET
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            nearest = box_distance(tree.boxes, node, queries, q, stretch) * rate * (1 - 1e-14)
            if log2_profile(kernel, nearest) < top + UNDERFLOW:
                continue
            if nodes[node, LEFT]:
                depth = push_children(tree, node, queries, q, stretch, stack, depth)
                continue
            start = np.uint64(nodes[node, START])
            leaf_distances(tree, node, queries, q, stretch, u2)
            for i in range(np.uint64(nodes[node, STOP]) - start):
                exponent, member = log2_profile(kernel, u2[i] * rate), tree.order[start + i]
                if exponent >= top + UNDERFLOW and member != skipped[q]:
                    members[end], top = member, max(top, exponent)
                    weights[end] = 1.0 - u2[i] * rate if kernel == EPANECHNIKOV else exponent
                    end += np.uint64(1)
        if kernel != EPANECHNIKOV:
            for i in range(np.uint64(starts[q]), end):
                weights[i] = exp2(weights[i] - top)
        starts[q + 1] = end
