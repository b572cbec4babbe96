"""Each class's total of each feature. Adding a batch costs only what the batch holds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from mlstat import _checks, _costs
from mlstat._checks import Floats, Integers
from mlstat._memory import cached_property
from mlstat.estimators._base import members
from mlstat.families import Totals

NEGATIVE = "Negative values in data: {} must hold counts for this family. Try family='gaussian'"


@dataclass(eq=False)
class Counts:
    """As `Totals`, but a sum takes over the table of its first term, which is then out of date.

    Until `total` is read, what is to be added waits in `pending`, as pairs of columns and values.
    So no table changes before a model has accepted the whole of a batch.
    """

    count: float
    width: int
    pending: list[tuple[Integers, Floats]]
    table: Floats = field(default_factory=lambda: np.empty(0))  # with spare room for new words

    @classmethod
    def of(cls, count: float, total: Floats) -> Counts:
        """From a total for every column."""
        return cls(count, len(total), [(np.arange(len(total)), total)])

    @property
    def total(self) -> Floats:
        """The total of each column."""
        if len(self.table) < self.width:
            larger = np.zeros(max(self.width, 2 * len(self.table)))
            larger[: len(self.table)] = self.table
            self.table = larger
        while self.pending:
            columns, values = self.pending[-1]
            del self.pending[-1]  # Ctrl-C could come after a call of `pop`, and lose these values
            np.add.at(self.table, columns, values)
        return self.table[: self.width]

    @cached_property
    def sum(self) -> float:
        """The total of all columns."""
        return float(self.total.sum())

    def entries(self) -> list[tuple[Integers, Floats]]:
        """All the columns and values, whether they are pending or not."""
        added = self.table[: self.width]
        return [(np.arange(len(added)), added), *self.pending] if len(added) else self.pending

    def __add__(self, other: Counts) -> Counts:
        entries = other.entries()
        both = Counts(self.count + other.count, other.width, self.pending + entries, self.table)
        # Whole numbers add up alike in any order, so their sum need not be found afresh.
        if "sum" in vars(self) and (known := self.sum + sum(v.sum() for _, v in entries)) % 1 == 0:
            both.sum = known
        return both

    def __reduce__(self) -> tuple[Any, ...]:
        return Totals, (self.count, self.total)


def class_counts(x: Any, labels: Integers, classes: int, w: Floats | None) -> list[Counts]:
    """The number of rows in each class, and their column totals."""
    (n, d), counts = x.shape, np.bincount(labels, w).tolist()
    if not sparse.issparse(x):
        weights = np.ones(n) if w is None else w
        totals = sparse.csc_array((weights, labels, np.arange(n + 1)), (classes, n)) @ x
        return list(map(Counts.of, counts, _checked(totals, x.min() < 0)))
    if w is not None:
        x = sparse.csr_array((x.data * w.repeat(np.diff(x.indptr)), x.indices, x.indptr), x.shape)
    if _costs.is_small(x.nnz, _costs.PLAIN_TABLE) or x.nnz < classes * d:
        values = _checked(x.data.astype(float, copy=False), x.data.min(initial=0) < 0)
        groups = zip(counts, members(labels.repeat(np.diff(x.indptr)), classes), strict=True)
        return [Counts(count, d, [(x.indices[own], values[own])]) for count, own in groups]
    from mlstat._engine.class_totals import class_totals

    return list(map(Counts.of, counts, _checked(*class_totals(x, labels, classes))))


def _checked(totals: Floats, negative: bool) -> Floats:
    if not (abs(totals) <= _checks.LARGEST).all():
        raise ValueError(
            f"x contains NaN or infinity, or totals beyond {_checks.LARGEST:g}: "
            "correct it, or change its units"
        )
    if negative:
        raise ValueError(NEGATIVE.format("x"))
    return totals
