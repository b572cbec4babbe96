"""A width for each point, and the default: one width, unless others predict clearly better."""

import functools
import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mlstat import _checks, _costs
from mlstat._checks import Floats
from mlstat._progress import progress
from mlstat.estimators import _search, _ties
from mlstat.estimators._bandwidths import most_rows, sheather_jones
from mlstat.estimators._mixture import KernelMixture
from mlstat.weights._distances import distinct_rows, mean_neighbor_distances
from mlstat.weights._kernels import KERNELS

FEWEST_POINTS, MOST_POINTS = 20, 3000  # to compare widths on
MOST_COLUMNS = 50  # with more, widths are compared on fewer points
FEWEST_IN_FOLD = 6  # neighbours; the distance to fewer is too noisy to stand in for more
# A smaller gain in log likelihood, for each point or in all, does not repay a less plain estimate.
LEAST_MEAN_GAIN, LEAST_TOTAL_GAIN = 0.005, 4.0
# Likelihood would halve the bandwidth again and again to sharpen an edge, and fill the rest of the
# curve with bumps. So each halving must gain this much for each point.
COST_OF_HALVING = 0.015
MOST_GAIN_FROM_AN_EDGE = 0.1  # with more, as for distant clusters, the plain bandwidth is no guide


def neighbor_reach(points: Floats, bandwidth: Floats, k: int) -> Floats:
    """Each distinct point's mean distance to its k nearest, in bandwidths and over sqrt(d)."""
    n, d = points.shape
    if d == 1 and n * k <= _costs.PLAIN_NEIGHBORS:
        # Of the j-th point to the left and the (k + 1 - j)-th to the right, the nearer one counts.
        line = np.pad(np.sort(points[:, 0]), k, constant_values=(-np.inf, np.inf))
        left, own, right = np.split(sliding_window_view(line, 2 * k + 1), [k, k + 1], axis=1)
        means = np.minimum(own - left, right - own).mean(axis=1) / bandwidth
        return means[own[:, 0].searchsorted(points[:, 0])]
    return mean_neighbor_distances(points, bandwidth, k, np.arange(n)) / math.sqrt(d)


def _reach_in_folds(points: Floats, bandwidth: Floats, k: int) -> Floats:
    """About `neighbor_reach`, which grows as (k / n)^(1 / d), from random folds of the points."""
    (n, d), reach = points.shape, np.empty(len(points))
    folds = 1 + 3 * n // most_rows(d)
    order = _search.canonical_order(points)[np.random.default_rng(0).permutation(n)]
    fewer = max(round(k / folds), min(k, FEWEST_IN_FOLD))
    with progress("measuring the widths", folds) as advance:
        for rows in np.array_split(order, folds):
            reach[rows] = neighbor_reach(points[rows], bandwidth, fewer)
            advance()
    return reach * (k / (fewer * folds)) ** (1 / d)


def widened(x: Floats, bandwidth: Floats, k: int, is_automatic: bool) -> Floats:
    """Each row's width, in bandwidths, for a Gaussian kernel that must reach k other points."""
    x = _ties.without_rounding_noise(x)
    (points, index), piles = distinct_rows(x), _ties.pile_shares(x)
    if k >= len(points):
        raise ValueError(
            f"neighbors = {k} is too large for n_samples = {len(x)}, "
            f"of which {len(points)} are distinct"
        )
    in_folds = is_automatic and x.shape[1] > 1 and len(points) > most_rows(x.shape[1])
    reach = (_reach_in_folds if in_folds else neighbor_reach)(points, bandwidth, k)
    return np.where(piles > 0, piles, np.maximum(reach[index], 1))


def adaptive(x: Floats, scale: Floats, k: int) -> Floats:
    """Each row's mean distance to the k nearest rows that are not its copies."""
    x, k = _ties.without_rounding_noise(x), _checks.whole(k, "adaptive_k")
    others = len(x) - np.bincount(distinct_rows(x)[1]).max()
    if k > others:
        raise ValueError(
            f"adaptive_k = {k} is too large for n_samples = {len(x)}: one point has only "
            f"{others} others at a positive distance"
        )
    return mean_neighbor_distances(x, scale, k, np.arange(len(x)))


def choose(x: Floats, weights: Floats, ends: Floats | None = None) -> tuple[Floats, int | None]:
    """The Gaussian bandwidth of each column, and the number of neighbours to reach, if any.

    The rows must be in canonical order. `ends` are the bounds at which kernels will be reflected.
    """
    is_piled = _ties.pile_shares(x) > 0
    x, weights = x[~is_piled], weights[~is_piled]
    steps, once = _ties.rounding_steps(x), np.repeat(*_ties.copies(x, weights[:, None]))
    x, weights = x[once], weights[once]
    plain = sheather_jones(x, weights, steps)

    rows, most = (
        np.arange(len(x)),
        int(MOST_POINTS * np.clip(MOST_COLUMNS / x.shape[1], 0.05, 1) ** 0.5),
    )
    if len(x) > most:
        drawn, some = np.random.default_rng(0).choice(len(x), most, False), x[:, :MOST_COLUMNS]
        rows = np.unique([*drawn, *some.argmin(axis=0), *some.argmax(axis=0)])
        # A drawn row stands for many others, but an extreme only for itself.
        weights = weights * np.where(np.isin(np.arange(len(x)), drawn), 1, most / len(x))
    thinning = (len(x) / len(rows)) ** (1 / (x.shape[1] + 4))
    points, index = distinct_rows(_ties.rounded(x[rows], steps))
    factor, k = 1.0, None
    if len(points) >= FEWEST_POINTS:
        masses = np.bincount(index, weights[rows]).astype(float)
        scores = _Likelihoods(points, masses, plain * thinning, steps)
        if ends is not None and abs(points - ends).min() < plain[0]:
            scores.factors = (0.99, scores.factors[1])  # reflection will sharpen that edge
        must_widen = bool(is_piled.any()) or _has_a_long_tail(x, weights)
        factor, k = scores.plainest(
            must_widen, finely=x.shape[1] > 2 and len(x) > most_rows(x.shape[1])
        )
    if k is not None and k > 2:  # on all the rows, a window holds more points but is narrower
        k = max(round(k * len(distinct_rows(x)[0]) / len(points) / thinning ** x.shape[1]), 2)
    return np.maximum(factor * plain, steps), k


def _has_a_long_tail(x: Floats, weights: Floats) -> bool:
    """Whether a column reaches well beyond the range of as many normal values.

    New values may then fall far beyond the sample, and leaving points out cannot show that.
    """
    reach = abs(x - np.median(x, axis=0)).max(axis=0)
    return bool((reach > (math.sqrt(2 * math.log(len(x))) + 1) * _search.spreads(x, weights)).any())


class _Likelihoods:
    """Scores widths by the likelihood of each distinct point, left out with all of its copies.

    Copies would otherwise predict each other, and the estimate would shrink to spikes. A candidate
    is a factor on the `plain` bandwidth, and a number of neighbours k to reach, or None.
    """

    def __init__(self, points: Floats, masses: Floats, plain: Floats, steps: Floats) -> None:
        masses = _ties.capped(masses)  # a point mass has no best width
        self.points, self.log_masses, self.plain = points, np.log(masses), plain
        n, d = points.shape
        self.reach = functools.cache(lambda k: neighbor_reach(points, plain, k))
        self.log_densities = functools.cache(self._log_densities)
        self.shares, self.steps = masses / masses.sum(), steps
        self.cells: Floats = np.prod(steps / plain, keepdims=True)  # in bandwidths
        if d == 1 and not steps[0] and np.ptp(masses) > 0:
            self.cells = _ties.uneven_steps(points[:, 0] / plain, masses)
        self.cost_of_halving = COST_OF_HALVING
        self.tolerance = max(LEAST_MEAN_GAIN, LEAST_TOTAL_GAIN / _search.effective_size(masses))
        # No width predicts an outlier. Without this floor, it would widen all the other kernels.
        log_volumes = d * np.log(self.reach(math.isqrt(n))) + np.log(plain).sum()
        self.floor = KERNELS["gaussian"].log_peak(d) - d / 2 - log_volumes - math.log(1000 * n)
        self.factors = _search.resolution(points, plain), math.hypot(*np.ptp(points, 0) / plain)

    def _log_densities(self, factor: float, k: int | None) -> Floats:
        bandwidth = np.maximum(factor * self.plain, self.steps)
        h = float((bandwidth / self.plain).min())
        widths = None if k is None else np.maximum(self.reach(k) / h, 1)
        mixture = KernelMixture(self.points, "gaussian", bandwidth / h, self.log_masses, widths)
        # In rounded data, leaving a point out empties its cell. Restore the kernel's mass there.
        cell = self.cells * np.prod(self.plain / bandwidth)
        if widths is not None:
            cell = cell * widths ** -float(len(bandwidth))
        cell = np.minimum(cell, 1) * math.exp(KERNELS["gaussian"].log_peak(len(bandwidth)))
        return mixture.log_density(self.points, h, np.arange(len(self.points))) - np.log1p(-cell)

    def score(self, factor: float, k: int | None, with_outliers: bool = False) -> float:
        """The mean left-out log density, less the cost of narrowing."""
        log_densities = self.log_densities(factor, k)
        if not with_outliers:
            log_densities = np.logaddexp(log_densities, self.floor)
        halvings = max(-math.log2(factor), 0)
        return _search.weighted_mean(log_densities, self.shares) - self.cost_of_halving * halvings

    def _climb(self, factor: float, k: int | None, ratio: float) -> float:
        """From this factor, go up or down while the score improves."""
        for step in (ratio, 1 / ratio):
            while self.factors[0] < factor * step < self.factors[1]:
                if self.score(factor * step, k) < self.score(factor, k) + 1e-5:
                    break
                factor *= step
        return factor

    def plainest(self, must_widen: bool, finely: bool) -> tuple[float, int | None]:
        """The plainest widths that score nearly as well as the best."""
        low, high = np.log2(self.factors)
        ks = [k for k in (2, 6, 18, 54, 162, 486) if k <= len(self.points) ** 0.8]
        with progress("choosing the widths", len(ks)) as advance:
            coarse = 4.0 ** np.arange(min(math.ceil(low / 2), 0), min(max(high / 2, 1), 8))
            fixed = self._climb(
                max(coarse.tolist(), key=lambda f: self.score(f, None)), None, 2**0.5
            )
            gain = self.score(fixed, None) - self.score(1.0, None)
            if fixed < 1 and gain > MOST_GAIN_FROM_AN_EDGE:
                self.cost_of_halving = 0.0
                fixed = self._climb(fixed, None, 2**0.5)
            if finely:  # with many columns, a step of 40% costs much of the likelihood
                fixed = self._climb(fixed, None, 2 ** (1 / 6))
            candidates = []
            for k in ks:
                candidates.append((self._climb(fixed, k, 2), k))
                advance()
        best = max(candidates, key=lambda widths: self.score(*widths))
        enough = self.score(*best) - self.tolerance
        # A fixed width is scored with no floor, since new data will have outliers too.
        for factor in () if must_widen else (1.0, fixed):
            if self.score(factor, None, with_outliers=True) >= enough:
                return factor, None
        return next(((1.0, k) for k in (6, 2) if self.score(1.0, k) >= enough), best)
