"""The points around a row, pooled into shells by the rank of their distance, without a sort.

The leading bits of a positive float are a piecewise linear logarithm, so they put each squared
distance, less the least, in a bin that is under 1% wide. The bins are then poured into the shells
in order. The points in one bin count as tied.
"""

from collections.abc import Callable

import numpy as np

from mlstat import _costs
from mlstat._checks import Floats, Integers
from mlstat._engine.compiler import exact
from mlstat._engine.threads import in_blocks

DROPPED_BITS, BINS = np.uint64(52 - 7), 64 << 7  # 2^7 bins in each of 64 octaves
NOISE = 1e-13  # of the squared norms: what rounding leaves in a distance from inner products


def shell_totals(
    z: Floats, y: Floats, rows: Integers, ends: Floats, matches: bool, advance: Callable[[], object]
) -> Floats:
    """Totals of the squared distance and of each row of y, by given row and by shell.

    Shell j holds the other points of z that rank after ends[j - 1] and up to ends[j], and the last
    end is len(z) - 1. With `matches`, it totals whether y equals the row's own. z is centred.
    """
    norms, totals = np.vecdot(z, z), np.zeros((len(rows), 1 + len(y), len(ends)))
    floors = NOISE * (norms + np.median(norms[norms > 0]) if norms.any() else norms)
    size = max(_costs.SHELL_TABLE // len(z), _costs.SHELL_ROWS, z.shape[1] // 2)
    table = np.empty((min(size, len(rows)), len(z)))
    for start in range(0, len(rows), size):
        own, found = rows[start : start + size], totals[start : start + size]
        np.matmul(z[own], z.T, out=table[: len(own)])

        def fill(block: slice, own: Integers = own, found: Floats = found) -> None:
            _fill(table[block], own[block], norms, floors, y, matches, ends, found[block])

        in_blocks(fill, len(own), _costs.SHELL_WORK * (len(z) + BINS))
        advance()
    return totals


@exact
def _fill(
    products: Floats,
    rows: Integers,
    norms: Floats,
    floors: Floats,
    y: Floats,
    matches: bool,
    ends: Floats,
    totals: Floats,
) -> None:
    # One more bin, which is never read, takes the row itself.
    counts, squares, sums = np.zeros(BINS + 1), np.zeros(BINS + 1), np.zeros((len(y), BINS + 1))
    n, homes = np.uint64(len(norms)), np.empty(len(norms), np.uint32)
    for q in range(len(rows)):
        row, least = rows[q], _bits(np.inf)
        products[q, row], norm, floor = np.inf, norms[row], floors[row]
        for i in range(n):
            products[q, i] = abs(norms[i] + norm - 2 * products[q, i])
            least = min(least, _bits(products[q, i]))  # a minimum of integers vectorises
        nearest, first = np.int64(least).view(np.float64), _bits(floor)
        for i in range(n):
            step = np.uint64(_bits(products[q, i] - nearest + floor) - first) >> DROPPED_BITS
            homes[i] = min(np.uint32(step), np.uint32(BINS - 1))
        homes[row] = BINS
        own = y[0, row]
        for i in range(n):
            counts[homes[i]] += 1
            squares[homes[i]] = products[q, i]
            sums[0, homes[i]] += y[0, i] == own if matches else y[0, i]
        for j in range(1, len(y)):
            for i in range(n):
                sums[j, homes[i]] += y[j, i]
        shell, rank = 0, 0.0
        for home in range(BINS):
            while counts[home]:
                count = min(counts[home], ends[shell] - rank)
                totals[q, 0, shell] += count * squares[home]
                for j in range(len(y)):
                    poured = sums[j, home] * (count / counts[home])
                    totals[q, j + 1, shell] += poured
                    sums[j, home] -= poured
                counts[home] -= count
                rank += count
                shell += rank == ends[shell]


@exact
def _bits(value: float) -> int:
    return int(np.float64(value).view(np.int64))
