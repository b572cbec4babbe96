"""Local constant and local linear fits, one for each row of a sparse matrix of weights.

In both, the site own[q] has the response own_y[q] for row q alone, which is how leave-one-out
takes one copy from a site that has several. A row with no weight leaves `fits` as it was.

The linear fit is weighted least squares by modified Gram-Schmidt (Golub and Van Loan, Matrix
Computations, chapter 5). In many columns, the normal equations are several times as fast, and are
used where they are well conditioned.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlstat import _costs
from mlstat._checks import Floats, Integers
from mlstat._costs import COLLINEAR
from mlstat._engine.compiler import exact, reordered
from mlstat._engine.scatter import fill_gram

# Weights below this, relative to the largest, would underflow when multiplied by a square.
NEGLIGIBLE = 1e-250
# In the normal equations, the share of a column's variance that the earlier columns leave is
# accurate enough above the second of these, and is mere rounding below the first.
EXPLAINED, WELL_CONDITIONED = 1e-13, 1e-4


class CSR(NamedTuple):
    """Compressed sparse rows: row q has the entries from indptr[q] to indptr[q + 1]."""

    indptr: Integers
    indices: NDArray[np.int32]
    data: Floats

    @staticmethod
    def with_room(rows: int, entries: int) -> CSR:
        """Arrays for a loop to fill."""
        return CSR(np.empty(rows + 1, np.intp), np.empty(entries, np.int32), np.empty(entries))

    def trimmed(self) -> CSR:
        """Without the room that was not used."""
        return CSR(self.indptr, self.indices[: self.indptr[-1]], self.data[: self.indptr[-1]])

    def by_entry(self, by_row: NDArray[Any]) -> NDArray[Any]:
        """Repeat each row's value for each of its entries."""
        return np.repeat(by_row, np.diff(self.indptr), axis=0)


@exact
def local_constant(rows: CSR, y: Floats, own: Integers, own_y: Floats, fits: Floats) -> None:
    """The weighted average of each column of y."""
    starts, members, weights = rows
    for q in range(len(fits)):
        for column in range(y.shape[1]):
            total = weighted = 0.0
            for j in range(np.uint64(starts[q]), np.uint64(starts[q + 1])):
                i = members[j]
                total += weights[j]
                weighted += weights[j] * (
                    own_y[q, column] if i == own[q] else y[np.uint32(i), column]
                )
            if total > 0:
                fits[q, column] = weighted / total


@exact
def local_linear(
    rows: CSR,
    y: Floats,
    own: Integers,
    own_y: Floats,
    fits: Floats,
    x: Floats,
    counts: Floats,
    queries: Floats,
) -> None:
    """The local linear fit to the one column of y, followed as far as `allowed_share` lets it.

    Point i stands for counts[i] observations, which share its weight.
    """
    starts, members, weights = rows
    d = x.shape[1]
    longest = 0
    for q in range(len(fits)):
        longest = max(longest, starts[q + 1] - starts[q])
    padded = (d + 3) // 3 * 3
    root, table = np.empty(longest), np.zeros((padded, longest))  # the columns of x, then y
    gram = np.empty((padded * (_costs.GRAM_COLUMNS <= d < longest), padded))
    kept, target = np.empty(longest, np.uint32), np.empty(d + 1)
    for q in range(len(fits)):
        heaviest, anchor, row = 0.0, 0, range(np.uint64(starts[q]), np.uint64(starts[q + 1]))
        for j in row:
            if weights[j] > heaviest:
                heaviest, anchor = weights[j], members[j]
        if heaviest == 0:
            continue
        # Measured from the heaviest point, light points are not lost in rounding.
        base = own_y[q, 0] if anchor == own[q] else y[anchor, 0]
        count, total, largest = np.uint64(0), 0.0, 0.0
        for j in row:
            if weights[j] > NEGLIGIBLE * heaviest:
                member, w = np.uint32(members[j]), weights[j] / heaviest
                root[count], kept[count] = np.sqrt(w), member
                table[d, count] = (own_y[q, 0] if member == own[q] else y[member, 0]) - base
                total += w
                largest = max(largest, w / (counts[member] - (member == own[q])))
                count += np.uint64(1)
        for a in range(d + 1):
            if a < d:
                origin = x[anchor, a]
                for i in range(count):
                    table[a, i] = x[kept[i], a] - origin
            mean, extent = _total_and_size(table, root, count, a)
            mean /= total
            per_unit = 1 / extent if a < d and extent > 1e-300 else 1.0
            for i in range(count):
                table[a, i] = (table[a, i] - mean) * per_unit * root[i]
            target[a] = (queries[q, a] - x[anchor, a] - mean) * per_unit if a < d else -base - mean
        squared_distance = np.nan
        if _costs.GRAM_COLUMNS <= d < count:
            fill_gram(table, count, gram)
            squared_distance, rise = _eliminate(gram, np.uint64(0), target)
        if np.isnan(squared_distance):
            squared_distance, rise = _eliminate(table, count, target)
        share = allowed_share(np.sqrt(total * squared_distance), largest / total)
        fits[q, 0] = share * rise - target[d]


@exact
def allowed_share(distance: float, largest_weight: float) -> float:
    """How much of the way from the weighted mean to the query a line may be followed.

    `distance` is the whole way, in weighted standard deviations (Mahalanobis distance). Up to
    sqrt(1 / largest_weight - 1) of them, the fit is no noisier than a single response.
    """
    limit = np.sqrt(max(1 / largest_weight - 1, 0.0))
    return 1.0 if distance <= limit else limit / distance


@exact
def _eliminate(table: Floats, count: np.uint64, target: Floats) -> tuple[float, float]:
    """Take from each row its projection on the earlier ones, and treat `target` as one more point.

    Returns the target's squared Mahalanobis distance, over the total weight, and the line's rise
    on the way to it. With a count of 0, `table` is the upper triangle of the rows' inner products,
    and the answer is NaN unless that is well conditioned.
    """
    d, squared_distance = len(target) - 1, 0.0
    variances, left = np.empty(d), np.zeros(d + 1)
    for a in range(d):
        variances[a], left[a] = _inner(table, count, a, a), target[a]
    for a in range(d):
        remaining = _inner(table, count, a, a) if a else variances[0]
        if (
            not count
            and EXPLAINED * variances[a] < abs(remaining) < WELL_CONDITIONED * variances[a]
        ):
            return np.nan, np.nan
        if remaining > COLLINEAR * variances[a]:
            squared_distance += left[a] * left[a] / remaining
            for b in range(a + 1, d + 1):
                slope = _inner(table, count, a, b) / remaining
                left[b] -= slope * left[a]
                for i in range(np.uint64(0 if count else b), count if count else np.uint64(d + 1)):
                    table[b, i] -= slope * table[a, i]
    return squared_distance, -left[d]


@reordered
def _inner(table: Floats, count: np.uint64, a: int, b: int) -> float:
    total = 0.0 if count else table[a, b]
    for i in range(count):
        total += table[a, i] * table[b, i]
    return total


@reordered
def _total_and_size(table: Floats, root: Floats, count: np.uint64, a: int) -> tuple[float, float]:
    """A row's total under the weights root², and the mean of its absolute values."""
    total = size = 0.0
    for i in range(count):
        total += root[i] * root[i] * table[a, i]
        size += abs(table[a, i])
    return total, size / count
