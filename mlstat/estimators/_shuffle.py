"""A shuffle of a table's rows that is repeatable, and yet favours no order of them.

A fixed seed picks fixed positions. In a sorted table those are fixed ranks, and not a random
sample. So the rows are put in a standard order, and the seed is mixed with a hash of the data.
Neither step depends on the rows' order or on the columns' units.
"""

import itertools
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlstat import _checks, _columns
from mlstat._checks import Floats, Integers, Seed


def shuffled_rows(table: Any, y: NDArray[Any], seed: Seed) -> Integers:
    """A permutation of the rows of any table, and of their responses."""
    entropy = [int(_checks.generator(seed).integers(2**32))]
    order = np.arange(len(y))
    tied, group = order.copy(), np.zeros(len(y), np.intp)  # the places in `order` still to settle
    for column in itertools.chain([y], _columns_of(table)):
        rows = order[tied]
        values = _as_numbers(column[rows])
        by_value = np.argsort(values)
        entropy.append(_hash_of_shape(values[by_value]))
        if group[0] != group[-1]:
            narrow = group.astype(np.min_scalar_type(group[-1]))  # which allows a radix sort
            by_value = by_value[np.argsort(narrow[by_value], kind="stable")]
        order[tied], values = rows[by_value], values[by_value]
        edges = np.ones(len(values) + 1, bool)
        edges[1:-1] = (values[1:] != values[:-1]) | (group[1:] != group[:-1])
        has_twin = ~(edges[:-1] & edges[1:])
        if not has_twin.any():
            break
        tied, group = tied[has_twin], edges[:-1].cumsum()[has_twin]
    # NumPy promises never to change this generator's stream.
    return order[np.random.RandomState(entropy).permutation(len(y))]


def _columns_of(table: Any) -> Iterator[NDArray[Any]]:
    if sparse.issparse(table):  # one mixture of its many columns tells the rows apart
        yield table @ np.random.RandomState(0).random(table.shape[1])
    elif (names := _columns.names(table)) is not None:
        for j, name in enumerate(names):
            yield np.asarray(table.iloc[:, j] if hasattr(table, "iloc") else table[name])
    else:
        try:
            array = np.asarray(table, object if isinstance(table, list | tuple) else None)
        except ValueError:  # the rows have different shapes
            array = np.fromiter(table, object)
        yield from array.reshape(len(array), -1).T


def _as_numbers(column: NDArray[Any]) -> Floats:
    try:
        values = _columns.read(column, "x")[0][:, 0]
    except ValueError:
        return np.array([zlib.crc32(ascii(item).encode()) for item in column.tolist()], float)
    return np.where(np.isnan(values), np.inf, values)


def _hash_of_shape(ordered: Floats) -> int:
    """A hash of the ties among sorted values, and of the ratios of some gaps between them."""
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    distinct = ordered[is_new & np.isfinite(ordered)]
    gaps = np.diff(distinct[:: len(distinct) // 9 + 1] / 2)
    # To the nearest percent, so that the rounding in a change of units does not matter.
    logs = np.log(np.maximum(gaps, np.finfo(float).tiny))
    percents = np.rint(100 * np.diff(logs)).astype("<i8")
    return zlib.crc32(np.packbits(is_new).tobytes() + percents.tobytes())
