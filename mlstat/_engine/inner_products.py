"""Squared distances from a group of queries to a leaf, by inner products.

About a centre near the queries, -|x - z|^2 / 2 = x . z - |x|^2 / 2 - |z|^2 / 2. That is a matrix
product, at half the cost of differences, but is precise only for a small |z|. The tables' columns
are padded with zeros to a multiple of eight.
"""

import numpy as np
from numpy.typing import NDArray

from mlstat._checks import Floats
from mlstat._engine.compiler import fused
from mlstat._engine.kd_tree import START, Tree, padded_size

LARGEST_LEAF = 512
ROW = LARGEST_LEAF + 16  # a constant, so that the rows of a table lie at fixed offsets
AT_ONCE = 4  # queries that share each load from a leaf's table


@fused
def recentre_group(queries: Floats, units: Floats, centre: Floats, z: Floats) -> None:
    """Choose the centre. Fill `z` with rows z, -|z|^2/2."""
    size = len(queries)
    for j in range(len(units)):  # a median of three, so that one stray query is not the centre
        a, b, c = queries[size // 4, j], queries[size // 2, j], queries[3 * size // 4, j]
        centre[j] = max(min(a, b), min(max(a, b), c))
    for g in range(size):
        half_square = 0.0
        for j in range(len(units)):
            offset = (queries[g, j] - centre[j]) * units[j]
            z[g, j] = offset
            half_square += 0.5 * offset * offset
        z[g, -1] = -half_square


@fused
def recentre_leaf(tree: Tree, node: int, centre: Floats, units: Floats, table: Floats) -> None:
    """Take |x|^2 / 2 from the table's row 0, and fill the next rows with the columns of x."""
    start, width = np.uint64(tree.nodes[node, START]), padded_size(tree.nodes, node)
    for j in range(len(units)):
        origin, unit, row = centre[j], units[j], np.uint64((j + 1) * ROW)
        for i in range(width):
            x = (tree.columns[j, start + i] - origin) * unit
            table[row + i] = x
            table[i] -= 0.5 * x * x


@fused
def products(
    table: Floats, z: Floats, chosen: tuple[int, int, int, int], width: np.uint64, out: Floats
) -> None:
    """Fill a row of `out` for each chosen query, with row 0 of the table + x . z - |z|^2 / 2."""
    a, b, c, e = chosen
    second, third, fourth = np.uint64(ROW), np.uint64(2 * ROW), np.uint64(3 * ROW)
    constants = z[a, -1], z[b, -1], z[c, -1], z[e, -1]
    for j in range(0, z.shape[1] - 1, 8):  # eight columns a pass, to store `out` less often
        za, zb, zc, ze = eight(z, a, j), eight(z, b, j), eight(z, c, j), eight(z, e, j)
        for i in range(width):
            if j == 0:
                s, t = table[i] + constants[0], table[i] + constants[1]
                u, v = table[i] + constants[2], table[i] + constants[3]
            else:
                s, t, u, v = out[i], out[second + i], out[third + i], out[fourth + i]
            for k in range(8):
                x = table[np.uint64((j + k + 1) * ROW) + i]
                s, t, u, v = s + za[k] * x, t + zb[k] * x, u + zc[k] * x, v + ze[k] * x
            out[i], out[second + i], out[third + i], out[fourth + i] = s, t, u, v


@fused
def eight(z: Floats, q: int, j: int) -> tuple[float, ...]:
    """Eight entries of row q from column j on, as a tuple, which stays in registers."""
    k = np.uint64(j)
    return (
        z[q, k],
        z[q, k + np.uint64(1)],
        z[q, k + np.uint64(2)],
        z[q, k + np.uint64(3)],
        z[q, k + np.uint64(4)],
        z[q, k + np.uint64(5)],
        z[q, k + np.uint64(6)],
        z[q, k + np.uint64(7)],
    )


@fused
def next_four(active: NDArray[np.uint64], k: int, count: int) -> tuple[int, int, int, int]:
    """The active queries from the k-th on; the last one repeats if there are too few."""
    last = count - 1
    return active[k], active[min(k + 1, last)], active[min(k + 2, last)], active[min(k + 3, last)]
