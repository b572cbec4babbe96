"""Kernel sums for densities and smoothers: by the Gauss transform, the tree, or all pairs."""

import math
from typing import Any

import numpy as np

from mlstat import _costs
from mlstat._checks import Floats, Integers
from mlstat._engine.direct_sums import direct_sums
from mlstat._engine.exponential import LOG2_E
from mlstat._engine.gauss_transform import RELATIVE_ERROR, TRUNCATION, gauss_transform
from mlstat._engine.hash_table import Sites
from mlstat._engine.inner_products import LARGEST_LEAF
from mlstat._engine.kd_tree import PADDING, START, STOP, Tree, build_tree, tree_order
from mlstat._engine.local_fit import CSR
from mlstat._engine.threads import in_blocks
from mlstat._engine.tree_sums import (
    GAUSSIAN,
    KERNELS,
    LAPLACE,
    TOLERANCE,
    Shape,
    Sources,
    fill_kernel_rows,
    tree_sums,
)
from mlstat._memory import cached_property


class KernelSums:
    """Sums over the rows i of w_i K(u_i) / width_i^d, where u_i = (q - x_i) / (h scale width_i).

    Here K(0) = 1, and w_i = exp(log_weights[i]), or 1. Copies of a point have the same width. The
    same terms also weigh the sites' responses, if they have any. With more `care`, a term must be
    that many times smaller before it may be dropped.
    """

    def __init__(
        self,
        sites: Sites,
        kernel: str,
        scale: Floats,
        log_weights: Floats | None = None,
        widths: Floats | None = None,
        care: int = 1,
    ) -> None:
        self._sites, self._kernel, self._scale = sites, KERNELS.index(kernel), scale
        self._count = care * len(sites.site_of)
        log_mass = np.log(sites.counts) if log_weights is None else log_weights
        if sites.has_ties and log_weights is not None:
            log_mass = np.full(len(sites.points), -np.inf)
            np.logaddexp.at(log_mass, sites.site_of, log_weights)
        if sites.has_ties:
            own = 0.0 if log_weights is None else log_weights
            self._share_of_site = np.exp(own - log_mass[sites.site_of]).clip(max=1)
        self._widths = None
        if widths is not None:
            self._widths = np.empty(len(sites.points))
            self._widths[sites.site_of] = widths
            log_mass = log_mass - len(scale) * np.log(self._widths)
        self._log_heaviest = log_mass.max()
        self._log_mass = log_mass - self._log_heaviest
        prunes_well = self._kernel > LAPLACE or len(scale) <= 2
        tile = _costs.PRUNED_TILE if prunes_well else (LARGEST_LEAF, _costs.UNPRUNED_GROUP)
        self._leaf_size, self._group_size = tile

    def at(
        self, queries: Floats, h: float, left_out: Integers | None = None, added_to: Any = -np.inf
    ) -> tuple[Floats, Floats]:
        """The log of each query's sum, and its weighted means of y, which are NaN if the sum is 0.

        With `left_out`, query q is the row left_out[q], and leaves out that row but not its copies.
        Without it, a sum need only be precise beside the one, in logs, that it will be `added_to`.
        """
        if left_out is None or not self._sites.has_ties:
            return self._over_sites(queries, h, left_out, added_to)
        site, _, copies_mean = self._sites.without(left_out)
        distinct, back = np.unique(site, return_inverse=True)
        log_sums, means = self._over_sites(self._sites.points[distinct], h, distinct)
        log_sums, means = log_sums[back], means[back]
        tied = np.flatnonzero(self._share_of_site[left_out] < 1)
        log_copies = self._log_mass[site[tied]] + np.log1p(-self._share_of_site[left_out[tied]])
        log_sums[tied] = np.logaddexp(log_sums[tied], log_copies + self._log_heaviest)
        share = np.exp(log_copies + self._log_heaviest - log_sums[tied])[:, None]
        means[tied] = (1 - share) * np.nan_to_num(means[tied]) + share * copies_mean[tied]
        return log_sums, means

    def rows(self, queries: Floats, h: float, skipped: Integers) -> CSR:
        """Each query's values of the kernel, up to a factor, without the site skipped[q]."""
        rows = CSR.with_room(len(queries), len(queries) * len(self._log_mass))
        fill_kernel_rows(self._tree, self._shape(h), queries, skipped, rows)
        return rows.trimmed()

    def _over_sites(
        self, queries: Floats, h: float, skipped: Integers | None, added_to: Any = -np.inf
    ) -> tuple[Floats, Floats]:
        """As `at`, but query q leaves out the whole site skipped[q]."""
        shifts = np.zeros(len(queries))
        sums = np.zeros((1 + self._sites.means.shape[1], len(queries)))
        rest = np.arange(len(queries))
        if self._kernel == GAUSSIAN and self._widths is None and len(self._scale) <= 2:
            sums = gauss_transform(self._sites.points, self._masses, queries, h * self._scale)
            error = RELATIVE_ERROR * sums[0] + TRUNCATION * self._count
            if skipped is not None:  # this cancels at an isolated point, which is then summed anew
                sums -= self._masses.take(skipped, axis=1)
            whole = sums[0] + np.exp(added_to - self._log_heaviest)
            rest = np.flatnonzero(~(error <= TOLERANCE * whole))
        if self._repays_a_tree(len(rest)):
            rest = rest[tree_order(queries.take(rest, axis=0), 1 / self._scale)]
            places = np.full(len(rest), -1) if skipped is None else self._place_of[skipped[rest]]
            shifts[rest], sums[:, rest] = self._on_tree(queries.take(rest, axis=0), h, places)
        elif len(rest):
            own = np.full(len(rest), -1) if skipped is None else skipped[rest]
            problem = self._sites.points, self._sources, self._shape(h), self._count
            shifts[rest], sums[:, rest] = direct_sums(*problem, queries.take(rest, axis=0), own)
        with np.errstate(divide="ignore", invalid="ignore"):  # an empty window has the sum 0
            return np.log(sums[0]) + shifts / LOG2_E + self._log_heaviest, (sums[1:] / sums[0]).T

    def _repays_a_tree(self, queries: int) -> bool:
        n, d = self._sites.points.shape
        is_small = n * queries * (d + _costs.PAIR_WORK) <= _costs.DIRECT_WORK
        if self._kernel == GAUSSIAN and is_small and not _costs.on_tree.get():
            return False
        return d < queries and d <= _costs.TREE_COLUMNS[self._kernel]

    def _on_tree(self, queries: Floats, h: float, skipped: Integers) -> tuple[Floats, Floats]:
        """Each query's shift, and its sums over 2**shift."""
        (tree, least, sources), shape, group = self._in_tree_order, self._shape(h), self._group_size
        d, limits = len(self._scale), (math.log2(self._count), float(sources[1].max()))
        shifts, sums = np.zeros(len(queries)), np.zeros((len(queries), 1 + len(sources[2])))

        def add_up(groups: slice) -> None:
            rows = slice(groups.start * group, groups.stop * group)
            z = np.zeros((group, d + -d % 8 + 1)) if self._kernel == GAUSSIAN and d > 2 else None
            targets = queries[rows], skipped[rows], shifts[rows], sums[rows]
            tree_sums(tree, least, sources, shape, limits, np.empty((d, group)), z, targets)

        work = group * len(self._log_mass) * _costs.PAIR_TIME * (1 + d / 5)
        in_blocks(add_up, -(-len(queries) // group), work)
        return shifts, sums.T

    def _shape(self, h: float) -> Shape:
        """The kernel, and a rate and stretch such that |u|^2 = rate * |stretch * gap|^2."""
        mantissa, exponent = math.frexp(h)  # splitting off a power of two is exact
        return self._kernel, 1 / mantissa**2, np.ldexp(1 / self._scale, -exponent)

    @cached_property
    def _masses(self) -> Floats:
        mass = np.exp(self._log_mass)
        return np.vstack([mass, mass * self._sites.means.T])

    @cached_property
    def _sources(self) -> Sources:
        precision = np.ones(len(self._log_mass)) if self._widths is None else self._widths**-2.0
        return self._log_mass * LOG2_E, precision, self._sites.means.T.copy()

    @cached_property
    def _tree(self) -> Tree:
        return build_tree(self._sites.points, 1 / self._scale, self._leaf_size)

    @cached_property
    def _place_of(self) -> Integers:
        """Where each site is in the tree's order."""
        places = np.empty_like(self._tree.order)
        places[self._tree.order] = np.arange(len(places))
        return places

    @cached_property
    def _in_tree_order(self) -> tuple[Tree, Floats, Sources]:
        """The first three arguments of `tree_sums`."""
        tree = self._tree

        def padded(array: Floats, filler: float) -> Floats:
            result = np.full((*array.shape[:-1], len(tree.order) + PADDING), filler)
            result[..., :-PADDING] = array.take(tree.order, axis=-1)
            return result

        log2_mass, precision, values = map(padded, self._sources, (-np.inf, 1.0, 0.0))
        least = np.ones(len(tree.nodes))
        if self._widths is not None:
            least = np.minimum.reduceat(precision, tree.nodes[:, [START, STOP]].ravel())[::2].copy()
        return tree, least, (log2_mass, precision, values)
