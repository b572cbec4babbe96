"""Kernel sums over all pairs, tile by tile, for where a tree would not repay its building.

With many columns, a tile's squared distances come from one matrix product, as |x|^2 + |z|^2 - 2 x.z
about a centre among the queries. Those that this would leave imprecise are measured again.
"""

import math

import numpy as np

from mlstat import _costs
from mlstat._checks import Floats, Integers
from mlstat._engine.compiler import fused, reordered
from mlstat._engine.exponential import exp2
from mlstat._engine.threads import in_blocks
from mlstat._engine.tree_sums import (
    LAPLACE,
    NOTHING_YET,
    TOLERANCE,
    Shape,
    Sources,
    Targets,
    add_terms,
    dot,
    log2_profile,
)
from mlstat._progress import stretches

MOST_CANCELLATION = 32  # a square keeps about 14 digits if |x|^2 + |z|^2 is within this factor


def direct_sums(
    points: Floats, sources: Sources, shape: Shape, count: int, queries: Floats, skipped: Integers
) -> tuple[Floats, Floats]:
    """The shifts and sums of `tree_sums`, for `count` rows at these points, in any order."""
    (_, precision, values), (kernel, rate, stretch) = sources, shape
    (n, d), m = points.shape, len(queries)
    is_compact, is_wide = kernel > LAPLACE, d >= _costs.PRODUCTS_FROM
    wide_tile = _costs.WIDE_TILE, min(max(_costs.CACHED_VALUES // d, m), _costs.WIDE_TILE)
    height, width = wide_tile if is_wide else _costs.NARROW_TILE
    # Epanechnikov's factor may take 52 bits off the largest term.
    margin = math.log2(TOLERANCE / count) - 52 * is_compact
    edge = is_compact * (1 + 1e-9) / (rate * precision.min())
    shifts, sums = np.full(m, NOTHING_YET), np.zeros((m, 1 + len(values)))

    def add_up(rows: slice) -> None:
        spots = queries[rows]
        targets = spots, skipped[rows], shifts[rows], sums[rows]
        if is_wide:
            centre = np.median(spots[:: len(spots) // 9 + 1], axis=0)
            z, z2 = _recentred(spots, centre, stretch)
        for start, stop in stretches(n, width):
            x = points[start:stop]
            if is_wide:
                centred, x2 = _recentred(x, centre, stretch)
                columns, table = np.empty((0, 0)), z @ centred.T
                _products_to_squares(x, spots, stretch, x2, z2, edge, table)
            else:
                columns, table = x.T.copy(), np.empty((1, len(x)))
            _add_tile(columns, table, start, sources, shape, margin, targets)

    in_blocks(add_up, m, n * (1 + d / 20), _costs.WIDE_TILE, height)
    return shifts, sums.T


def _recentred(points: Floats, centre: Floats, stretch: Floats) -> tuple[Floats, Floats]:
    """The points' stretched offsets from the centre, and their squared lengths."""
    offsets = points - centre
    offsets *= stretch
    return offsets, np.einsum("ij,ij->i", offsets, offsets)


@reordered
def _products_to_squares(
    x: Floats, queries: Floats, stretch: Floats, x2: Floats, z2: Floats, edge: float, table: Floats
) -> None:
    """Turn products into squared distances. Those under `edge` are measured again too."""
    for q in range(len(queries)):
        own, doubtful = z2[q], 0
        for i in range(len(x)):
            table[q, i] = x2[i] + own - 2 * table[q, i]
            doubtful += table[q, i] < edge + (x2[i] + own) * (1 / MOST_CANCELLATION)
        for i in range(len(x) if doubtful else 0):
            if table[q, i] < edge + (x2[i] + own) * (1 / MOST_CANCELLATION):
                square = 0.0
                for j in range(len(stretch)):
                    gap = (x[i, j] - queries[q, j]) * stretch[j]
                    square += gap * gap
                table[q, i] = square


@fused
def _add_tile(
    columns: Floats,
    table: Floats,
    start: int,
    sources: Sources,
    shape: Shape,
    margin: float,
    targets: Targets,
) -> None:
    """Add the points from `start` on, given their `columns` or else a full `table` of squares."""
    (log2_mass, precision, values), (kernel, rate, stretch) = sources, shape
    (queries, skipped, shifts, sums), terms = targets, np.empty(table.shape[1])
    first, width = np.uint64(start), np.uint64(len(terms))
    for q in range(len(queries)):
        u2 = table[0 if len(columns) else q]
        for j in range(len(columns)):
            centre, factor = queries[q, j], stretch[j]
            for i in range(width):
                gap = (columns[j, i] - centre) * factor
                u2[i] = gap * gap if j == 0 else u2[i] + gap * gap
        if 0 <= skipped[q] - start < len(u2):
            u2[skipped[q] - start] = np.inf
        # No exponent is positive, so their bits have their order. A float maximum would be scalar.
        bits = np.float64(abs(shifts[q])).view(np.int64)
        for i in range(width):
            u2[i] *= rate * precision[first + i]
            terms[i] = log2_mass[first + i] + log2_profile(kernel, u2[i])
            bits = min(bits, np.float64(abs(terms[i])).view(np.int64))
        top = -np.int64(bits).view(np.float64)
        for column in range(sums.shape[1]):
            sums[q, column] *= exp2(shifts[q] - top)
        shifts[q] = top
        for offset in range(0, len(u2), _costs.TERM_RUN):
            run, size, needed = terms[offset:], np.uint64(min(_costs.TERM_RUN, len(u2) - offset)), 0
            for i in range(size):
                needed += run[i] >= top + margin
            if needed:
                sums[q, 0] += add_terms(run, u2[offset:], size, top, kernel)
                for column in range(len(values)):
                    sums[q, column + 1] += dot(run, values, column, start + offset, size)
