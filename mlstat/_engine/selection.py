"""The k-th least distance among candidates that may have copies, by bucket selection."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlstat._checks import Floats, Integers
from mlstat._costs import SELECTION_BUCKETS as BUCKETS
from mlstat._engine.compiler import exact

TINY = 1e-300  # dividing by less could overflow

Places = NDArray[np.uint32]  # positions in the tree's order

ONE = np.uint64(1)  # with a signed 1, numba would do the sum in floats
BIT_OF_RESIDUE = np.zeros(67, np.uint64)  # the powers of two up to 2^65 all differ modulo 67
BIT_OF_RESIDUE[[2**bit % 67 for bit in range(64)]] = range(64)


class Nearest(NamedTuple):
    """For each query, the points that are as near as its k-th or may be tied with it."""

    spans: Integers  # (queries, 2): where they start and stop in the next two arrays
    places: Places
    distances: Floats  # squared
    kths: Floats


@exact
def lowest_bit(mask: np.uint64) -> np.uint64:
    """The position of the lowest bit that is set."""
    return BIT_OF_RESIDUE[(mask & ~(mask - ONE)) % np.uint64(67)]


@exact
def kth_distance(
    distances: Floats,
    places: Places,
    row: np.uint64,
    found: np.uint64,
    counts: Floats,
    k: float,
    high: float,
    tally: Floats,
) -> float:
    """The least squared distance within which the candidates hold k copies, or else infinity.

    The candidates are in one row of `distances` and `places`, whose row 0 is scratch space. None is
    beyond `high`. Each round sorts them into buckets, and keeps the bucket that holds the k-th.
    """
    low = 0.0
    if high == np.inf or high == 0:
        high = TINY
        for i in range(found):
            high = max(high, distances[row, i])
    while True:
        per_unit = (BUCKETS - 1) / max(high - low, TINY)
        for bucket in range(BUCKETS):
            tally[bucket] = 0.0
        for i in range(found):
            home = np.int64((distances[row, i] - low) * per_unit)
            tally[np.uint64(home)] += counts[places[row, i]]
        bucket = 0
        while tally[np.uint64(bucket)] < k:
            k, bucket = k - tally[np.uint64(bucket)], bucket + 1
            if bucket == BUCKETS:
                return np.inf
        kept = np.uint64(0)
        for i in range(found):
            if np.int64((distances[row, i] - low) * per_unit) == bucket:
                distances[0, kept], places[0, kept] = distances[row, i], places[row, i]
                kept += ONE
        row, found, low, high = np.uint64(0), kept, distances[0, 0], distances[0, 0]
        for i in range(ONE, found):
            low, high = min(low, distances[0, i]), max(high, distances[0, i])
        if high - low < TINY:
            return high
