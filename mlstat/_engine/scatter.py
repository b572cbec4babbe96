"""The sums of squares and products of a long, thin table, for which BLAS is slow.

A tile of rows is transposed into the first cache, where every product is a dot product of rows.
"""

import numpy as np

from mlstat import _costs
from mlstat._checks import Floats
from mlstat._engine.compiler import reordered
from mlstat._engine.threads import in_blocks


def sums_about(x: Floats, anchor: Floats, y: Floats) -> Floats:
    """The rows Σ vᵢ and Σ yᵢ vᵢ above the matrix Σ vᵢ vᵢᵀ, for vᵢ = xᵢ − anchor."""
    n, d = x.shape
    parts = in_blocks(lambda rows: _sums(x[rows], anchor, y[rows]), n, d * (1 + d / 50))
    table: Floats = np.sum(parts, axis=0)[: 2 + d]
    table[2:] = np.triu(table[2:]) + np.triu(table[2:], 1).T
    return table


@reordered
def _sums(x: Floats, anchor: Floats, y: Floats) -> Floats:
    """Only the upper triangle of the matrix is right, and there are spare rows below it."""
    n, d = x.shape
    tile, table = np.ones((d + 5, _costs.TABLE_TILE + 8)), np.zeros((d + 5, d))
    for start in range(0, n, _costs.TABLE_TILE):
        first, size = np.uint64(start), np.uint64(min(_costs.TABLE_TILE, n - start))
        for i in range(size):
            tile[1, i] = y[first + i]
        for j in range(d):
            origin = anchor[j]
            for i in range(size):
                tile[2 + j, i] = x[first + i, j] - origin
        for j in range(d):
            for a in range(0, j + 3, 4):  # four products share each load
                s = t = u = v = 0.0
                for i in range(size):
                    value = tile[2 + j, i]
                    s, t = s + tile[a, i] * value, t + tile[a + 1, i] * value
                    u, v = u + tile[a + 2, i] * value, v + tile[a + 3, i] * value
                for k, total in enumerate((s, t, u, v)):
                    table[a + k, j] += total
    return table


def weighted_products(design: Floats, w: Floats) -> Floats:
    """Σᵢ wᵢ xᵢ xᵢᵀ over the design's columns, for weights that are not negative."""
    d, n = design.shape
    padded = d + -d % 3
    # Rows of a power of two in length would all compete for the same lines of the cache.
    table, gram = np.empty((padded, n + 8)), np.zeros((padded, padded))
    table[d:] = 0
    np.multiply(design, np.sqrt(w), out=table[:d, :n])
    fill_gram(table, np.uint64(n), gram)
    return np.where(np.tri(d, dtype=bool), gram.T[:d, :d], gram[:d, :d])


@reordered
def fill_gram(table: Floats, count: np.uint64, gram: Floats) -> None:
    """The upper triangle of the rows' inner products, in 3 by 3 blocks that stay in registers."""
    for start in range(0, np.intp(count), _costs.GRAM_POINTS):
        for a in range(0, len(table), 3):
            for b in range(a, len(table), 3):
                u = v = w = (0.0, 0.0, 0.0)
                for i in range(np.uint64(start), min(np.uint64(start + _costs.GRAM_POINTS), count)):
                    p, r, s = table[a, i], table[a + 1, i], table[a + 2, i]
                    x, y, z = table[b, i], table[b + 1, i], table[b + 2, i]
                    u = u[0] + p * x, u[1] + r * x, u[2] + s * x
                    v = v[0] + p * y, v[1] + r * y, v[2] + s * y
                    w = w[0] + p * z, w[1] + r * z, w[2] + s * z
                for i in range(3):
                    for j, total in enumerate((u[i], v[i], w[i])):
                        gram[a + i, b + j] = total + (gram[a + i, b + j] if start else 0.0)
