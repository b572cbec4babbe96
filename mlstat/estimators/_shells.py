"""Leave-one-out averages for every size of a rule, from one pass over the distances.

Around each scored row, the other points are pooled into shells by the rank of their distance: the
nearest few dozen singly, and the rest in shells that each add 15% to the count. A rule's formula
then weighs a hundred shells in place of all the points. This is close enough to choose a size.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlstat._checks import Floats, Integers
from mlstat.weights import _rules
from mlstat.weights._kernels import kernel_named

Advance = Callable[[], object]  # moves a progress bar


class Shells:
    """The shells around some rows of x. A flat y holds classes: the average is of the row's own."""

    def __init__(self, x: Floats, y: Any, scale: Floats, rows: Integers, advance: Advance) -> None:
        from mlstat._engine.shells import shell_totals

        self.ends = np.array(_rules.NeighborWeights().candidate_sizes(len(x), 0, 0), float)
        self.counts, self.dimension = np.diff(self.ends, prepend=0), len(scale)
        z = x - np.quantile(x[:: 1 + len(x) // 100], 0.5, axis=0, method="lower")
        z /= scale
        columns = np.ascontiguousarray(y.reshape(len(x), -1).T, float)
        totals = shell_totals(z, columns, rows, self.ends, y.ndim == 1, advance)
        self.r, self.totals = np.sqrt(totals[:, 0] / self.counts), totals[:, 1:]

    def fits(self, rule: Any) -> Floats:
        """The average at each row, under a kernel or a rule of neighbours."""
        if isinstance(rule, _rules.KernelWeights):
            w = _rules.kernel_weights(self.r, rule.bandwidth, kernel_named(rule.kernel))
            w[w[:, 0] == 0] = 1
        elif isinstance(rule, _rules.AdaptiveWeights):
            k, *limits = rule._sizes(self.dimension)
            w = _rules.adaptive_weights(self.r, 1 + int(self.ends.searchsorted(k)), *limits)
        else:
            w = 1.0 * (self.ends <= rule.k)[None]
        return np.vecdot(w[:, None], self.totals) / np.vecdot(w, self.counts)[:, None]
