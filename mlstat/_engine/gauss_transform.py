"""The fast Gauss transform: Gaussian sums in time proportional to points plus queries.

In units of the bandwidth, a Gaussian is the convolution of two narrower ones:

    exp(-(q - x)^2 / 2) = sqrt(2 / pi) * integral of exp(-(q - t)^2) exp(-(t - x)^2) dt.

The trapezoid rule with spacing STEP gets each such integral to a relative
2 exp(-pi^2 / (2 STEP^2)) < 4e-13. So every point is spread over the nearby nodes t of a lattice,
once, and every query gathers from the nodes near it. Stopping at STENCIL nodes loses less than
TRUNCATION of a point's mass. No term is negative, so nothing cancels.
It pays in one or two dimensions.

Sources: Greengard and Strain (1991), The fast Gauss transform, who use series in place of a
lattice; Greengard and Lee (2004), Accelerating the nonuniform fast Fourier transform, for Gaussian
gridding; Trefethen and Weideman (2014), The exponentially convergent trapezoidal rule.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mlstat import _costs
from mlstat._checks import Floats, Integers
from mlstat._costs import SPREAD_BATCH as BATCH
from mlstat._engine.compiler import aligned_table, fused, reordered
from mlstat._engine.exponential import LOG2_E, exp2
from mlstat._engine.inner_products import eight
from mlstat._engine.kd_tree import near_box
from mlstat._engine.threads import in_blocks, in_parallel

STEP = 0.41
STENCIL = 32
RELATIVE_ERROR = 6e-12  # the trapezoid rule, four exponentials and the rounding of positions
TRUNCATION = 2e-18
REACH = 9.2  # bandwidths beyond which the Gaussian is below TRUNCATION / 4
MARGIN = REACH + 0.1  # from the queries to the edge of their lattice, in bandwidths
MOST_NODES_PER_SIDE = 4096  # with more, rounding a position would cost more than 1e-12

Firsts = NDArray[np.uint64]


def gauss_transform(points: Floats, masses: Floats, queries: Floats, h: Floats) -> Floats:
    """For each row of `masses`, the sum of mass * exp(-|(q - x) / h|^2 / 2) at every query.

    It is NaN at the queries for which a lattice would be slower than direct sums.
    """
    sums = np.full((len(masses), len(queries)), np.nan)
    for near, rows, low, shape in _boxes(points, queries, h, len(masses)):
        sources = (points.take(near, axis=0) - low) / h + MARGIN
        targets = (queries.take(rows, axis=0) - low) / h + MARGIN
        found = _on_lattice(sources, masses.take(near, axis=1), targets, shape)
        for layer, values in zip(sums, found.T, strict=True):
            layer[rows] = values
    return sums * (STEP * math.sqrt(2 / math.pi)) ** len(h)


def _boxes(
    points: Floats, queries: Floats, h: Floats, layers: int
) -> Iterator[tuple[Integers, Integers, Floats, list[int]]]:
    """Halve the queries' bounding box until a lattice fits it or would not pay.

    Yields the points near a box, the queries in it, its corner and its lattice's shape.
    """
    pending = [(np.arange(len(points)), np.arange(len(queries)))]
    while pending:
        near, rows = pending.pop()
        spots = queries.take(rows, axis=0)
        low, high = np.array([(column.min(), column.max()) for column in spots.T]).T
        near = near_box(points, near, low, high, REACH * h)
        shape = np.floor(((high - low) / h + 2 * MARGIN) / STEP) + STENCIL + 2
        spreading = (len(near) + len(rows)) * _costs.SPREAD_WORK[len(h) - 1] * layers
        direct = _costs.PAIR_TIME * len(near) * len(rows)
        if direct < spreading + _costs.LATTICE_WORK:
            continue
        most_nodes = min(_costs.MOST_NODES, spreading / _costs.NODE_WORK + _costs.FREE_NODES)
        if shape.prod() * layers <= most_nodes and shape.max() <= MOST_NODES_PER_SIDE:
            yield near, rows, low, [1, *shape.astype(int)][-2:]
        elif direct > _costs.HALVING_WORK:
            axis = shape.argmax()
            lower = spots[:, axis] <= (low[axis] + high[axis]) / 2
            pending += [] if lower.all() else [(near, rows[lower]), (near, rows[~lower])]


def _on_lattice(points: Floats, masses: Floats, queries: Floats, shape: list[int]) -> Floats:
    """Spread and gather. Points and queries are in bandwidths, from the lattice's corner."""
    work = _costs.SPREAD_WORK[points.shape[1] - 1] * len(masses)
    parts = 2 if len(points) * work > _costs.TWO_THREAD_WORK else 1

    def spread(part: int) -> Floats:
        lattice = np.zeros((len(masses), *shape))
        start, stop = part * len(points) // parts, (part + 1) * len(points) // parts
        _spread(points[start:stop], masses, start, lattice, *_batch_space())
        return lattice

    lattice, *others = in_parallel(spread, parts)
    for other in others:
        lattice += other
    sums = np.empty((len(queries), len(masses)))

    def gather(rows: slice) -> None:
        _gather(queries[rows], lattice, sums[rows], *_batch_space())

    in_blocks(gather, len(queries), work)
    return sums


@fused
def _stencils(points: Floats, start: int, count: int, firsts: Firsts, out: Floats) -> None:
    """For a batch of points, find the first node near each coordinate, and exp(-(t - x)^2)."""
    d = points.shape[1]
    for i in range(count):
        for axis in range(d):
            position = points[start + i, axis] * (1 / STEP)
            first = np.floor(position)
            firsts[i, 2 - d + axis] = np.int64(first)
            centre = position - first + (STENCIL // 2 - 1)
            row = np.uint64(2 * i + 2 - d + axis)
            for k in range(np.uint64(out.shape[1])):
                out[row, k] = exp2((k - centre) * (k - centre) * (-LOG2_E * STEP * STEP))


def _batch_space() -> tuple[Firsts, Floats]:
    """Rows 2i and 2i + 1 hold point i's stencils down and across. A line is one row high."""
    stencils = aligned_table(2 * BATCH, STENCIL)
    stencils[::2, 0] = 1.0
    return np.zeros((BATCH, 2), np.uint64), stencils


@fused
def _spread(
    points: Floats, masses: Floats, offset: int, lattice: Floats, firsts: Firsts, stencils: Floats
) -> None:
    height, width = min(lattice.shape[1], STENCIL), np.uint64(stencils.shape[1])
    for start in range(0, len(points), BATCH):
        count = min(BATCH, len(points) - start)
        _stencils(points, start, count, firsts, stencils)
        for layer in range(len(masses)):
            for i in range(count):
                top, left = firsts[i, 0], firsts[i, 1]
                for row in range(np.uint64(height)):
                    mass = masses[layer, offset + start + i] * stencils[2 * i, row]
                    for k in range(width):
                        lattice[layer, top + row, left + k] += mass * stencils[2 * i + 1, k]


@reordered
def _gather(
    queries: Floats, lattice: Floats, sums: Floats, firsts: Firsts, stencils: Floats
) -> None:
    height, width = min(lattice.shape[1], STENCIL), np.uint64(stencils.shape[1])
    for start in range(0, len(queries), BATCH):
        count = min(BATCH, len(queries) - start)
        _stencils(queries, start, count, firsts, stencils)
        for layer in range(len(lattice)):
            for i in range(count):
                top, left = firsts[i, 0], firsts[i, 1]
                total = 0.0
                if height == 1:
                    for k in range(width):
                        total += lattice[layer, top, left + k] * stencils[2 * i + 1, k]
                # Eight rows a pass, since totalling the lanes of a vector is slow.
                for row in range(0, height - 7, 8):
                    down = eight(stencils, 2 * i, row)
                    for k in range(width):
                        strip = 0.0
                        for j in range(8):
                            strip += lattice[layer, top + np.uint64(row + j), left + k] * down[j]
                        total += strip * stencils[2 * i + 1, k]
                sums[start + i, layer] = total
