"""Selectors of one bandwidth: by cross-validation, and by the plug-in rules.

The plug-in rules minimise the Gaussian kernel's asymptotic integrated squared error. It is least at
h^(d + 4) = d (4 pi)^(-d / 2) / (n psi_2), where psi_r is the mean over the density of its r-th
Laplacian. Silverman's rule and that of Sheather and Jones differ in where they get psi_2.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import logsumexp

from mlstat import _checks
from mlstat._checks import Floats, Integers
from mlstat._progress import progress
from mlstat.estimators import _search, _ties
from mlstat.estimators._mixture import KernelMixture
from mlstat.weights._distances import distinct_rows, searching
from mlstat.weights._kernels import kernel_named
from mlstat.weights._rules import geometric_sizes

HELD_OUT_SHARE = 0.25
CENTRAL_DIFFERENCES = {2: (1, -2, 1), 3: (-1, 3, -3, 1)}
# Binning more points than this, on a line, moves the bandwidth by under 0.1%.
MOST_UNBINNED_POINTS = 10_000
BINS_PER_BANDWIDTH = 12
# A selector sees about this many rows over (columns + 4), but no fewer than FEWEST_SEEN.
MOST_SEEN, FEWEST_SEEN = 600_000, 2000


def leave_one_out_score(x: ArrayLike, bandwidths: ArrayLike, kernel: str = "gaussian") -> Floats:
    """The leave-one-out log likelihood of each bandwidth h. Larger is better.

        Σᵢ log(Σ over j ≠ i of Kₕ(xᵢ − xⱼ) / (n − 1))

    Only the point itself is left out, and not its copies.

    Args:
        x: The training points, of shape (n,) or (n, d).
        bandwidths: The values of h to score.
        kernel: "gaussian", "laplace", "epanechnikov" or "uniform".

    Returns:
        One score for each bandwidth.

    >>> leave_one_out_score([0, 1, 3], [0.2, 1]).round(4)
    array([-75.0079,  -7.5378])

    Proved in: prop-leave-one-out
    """
    mixture = _plain_mixture(x, kernel, least=2)
    x, rows = mixture.x, np.arange(len(mixture.x))
    return _for_each(mixture, bandwidths, lambda h: mixture.log_density(x, h, rows).sum())


def held_out_score(
    x: ArrayLike, held_out: ArrayLike, bandwidths: ArrayLike, kernel: str = "gaussian"
) -> Floats:
    """The summed log density of `held_out` under the estimate from x, for each bandwidth.

        Σ over z in held_out of log(Σᵢ Kₕ(z − xᵢ) / n)

    Args:
        x: The training points, of shape (n,) or (n, d).
        held_out: The points to score, with the columns of x.
        bandwidths: The values of h to score.
        kernel: "gaussian", "laplace", "epanechnikov" or "uniform".

    Returns:
        One score for each bandwidth.

    >>> held_out_score([0, 1, 3], [2], [1]).round(4)
    array([-1.7186])

    Taught in: ch-density
    """
    mixture = _plain_mixture(x, kernel, least=1)
    _, query = _checks.points_and_queries(x, held_out, "held_out")
    return _for_each(mixture, bandwidths, lambda h: mixture.log_density(query, h).sum())


def least_squares_score(x: ArrayLike, bandwidths: ArrayLike) -> Floats:
    """Least-squares cross-validation of the Gaussian kernel, for each bandwidth. Smaller is better.

        ∫ p(x)² dx − (2 / n) Σᵢ p₋ᵢ(xᵢ)

    Here p is the estimate, and p₋ᵢ leaves out the point xᵢ.

    Args:
        x: The training points, of shape (n,) or (n, d).
        bandwidths: The values of h to score.

    Returns:
        One score for each bandwidth.

    >>> least_squares_score([0, 1, 3], [1]).round(4)
    array([-0.0277])

    Proved in: prop-least-squares-cv
    """
    mixture = _plain_mixture(x, "gaussian", least=2)

    def score(h: float) -> float:
        log_squared, log_cross = _least_squares_terms(mixture, np.arange(len(mixture.x)), h)
        larger = max(log_squared, log_cross)
        return float(np.exp(larger) * (np.exp(log_squared - larger) - np.exp(log_cross - larger)))

    return _for_each(mixture, bandwidths, score)


def _plain_mixture(x: ArrayLike, kernel: str, least: int) -> KernelMixture:
    points = _checks.points(x)
    if len(points) < least:
        raise ValueError(f"x needs at least {least} points to leave one out")
    return KernelMixture(points, kernel, np.ones(points.shape[1]))


def _for_each(
    mixture: KernelMixture, bandwidths: ArrayLike, score: Callable[[float], float]
) -> Floats:
    values = np.atleast_1d(_checks.finite_array(bandwidths, "bandwidths"))
    if values.ndim != 1 or (values <= 0).any():
        raise ValueError(f"bandwidths must be a flat list of positive numbers, not {bandwidths!r}")
    scores = np.empty(len(values))
    with searching(mixture.x), progress("bandwidths", len(values)) as advance:
        for i, h in enumerate(values):
            scores[i] = score(_checks.positive(h, "bandwidths"))
            advance()
    return scores


def _least_squares_terms(mixture: KernelMixture, rows: Integers, h: float) -> tuple[float, float]:
    """The logs of the integral of the squared estimate, and of twice its mean left-out value."""
    shares = mixture.shares[rows] / mixture.shares[rows].sum()
    # Two Gaussians convolve to one that is sqrt(2) times as wide.
    log_squared = logsumexp(mixture.log_density(mixture.x[rows], math.sqrt(2) * h), b=shares)
    return log_squared, logsumexp(mixture.log_density(mixture.x[rows], h, rows), b=2 * shares)


def most_rows(d: int) -> int:
    """How many rows of d columns an automatic choice may compare with each other."""
    return max(MOST_SEEN // (d + 4), FEWEST_SEEN)


def _thinned(weights: Floats, d: int) -> tuple[Integers, Floats, float]:
    """Some rows of a large sample, their weights, and the factor from their bandwidth to its own.

    A row is kept with a chance in proportion to its weight. The best h falls as n^(-1 / (d + 4)).
    """
    if len(weights) <= most_rows(d):
        return np.arange(len(weights)), weights, 1.0
    chances = np.minimum(most_rows(d) * weights / weights.sum(), 1)
    chances[[0, -1]] = 1  # in canonical order these differ, so the rows kept are not all equal
    rows = np.flatnonzero(np.random.default_rng(0).random(len(weights)) < chances)
    kept = weights[rows] / chances[rows]
    return (
        rows,
        kept,
        (_search.effective_size(kept) / _search.effective_size(weights)) ** (1 / (d + 4)),
    )


def cross_validated(
    method: str, x: Floats, weights: Floats, kernel: str, scale: Floats, widths: Floats | None
) -> float:
    """The h that "loo", "held-out" or "lscv" chooses, for rows that are in canonical order."""
    seen, weights, factor = _thinned(weights, len(scale))
    x, widths = x[seen], None if widths is None else widths[seen]
    mixture = KernelMixture(x, kernel, scale, np.log(weights), widths)
    rows = _search.scored_rows(len(x), _search.LINEAR_TIME if mixture.is_linear_time else 1.0)
    # Ties send every score to its best at h = 0, so the search then starts at the resolution.
    points = distinct_rows(x)[0]
    low = _search.resolution(points, scale)
    if len(points) == len(x):
        low /= 3 * math.sqrt(len(scale))
    high = 2 * _search.diameter(x, scale) / (1.0 if widths is None else widths.min())
    compact = kernel_named(kernel).is_compact
    sizes = geometric_sizes(low, high, *((1.04, 240) if compact else (1.3, 64)))

    if method == "held-out":
        held = np.random.default_rng(0).permutation(len(x)) < max(HELD_OUT_SHARE * len(x), 1)
        kept_widths = None if widths is None else widths[~held]
        mixture = KernelMixture(x[~held], kernel, scale, np.log(weights[~held]), kept_widths)
        rows = np.flatnonzero(held)
        rows = rows[
            _search.scored_rows(len(rows), _search.LINEAR_TIME if mixture.is_linear_time else 3.0)
        ]
    shares = weights[rows] / weights[rows].sum()

    def loss(h: float) -> float:
        if method == "lscv":  # minus the log of minus the score, which cannot overflow
            log_squared, log_cross = _least_squares_terms(mixture, rows, h)
            if log_squared >= log_cross:
                return math.inf
            return -log_cross - math.log(-math.expm1(log_squared - log_cross))
        if method == "held-out":
            return -_search.weighted_mean(mixture.log_density(x[rows], h), shares)
        return -_search.weighted_mean(mixture.log_density(x[rows], h, rows), shares)

    h = _search.best_size(loss, sizes, refine=True, interior=method == "lscv")
    return max(factor * h, min(low, h))


def silverman(x: Floats, weights: Floats) -> Floats:
    """The rule of thumb, which pretends that the data is normal: one bandwidth for each column."""
    n, d = _search.effective_size(weights), x.shape[1]
    factor = 0.9 if d == 1 else (4 / (d + 2)) ** (1 / (d + 4))
    return np.asarray(
        factor * _search.spreads(x, weights, rule_of_thumb=True) * n ** (-1 / (d + 4))
    )


def sheather_jones(x: Floats, weights: Floats, rounding: Floats) -> Floats:
    """Estimate psi_2 from the data, with a pilot bandwidth that suits an estimate of psi_3.

    On a line the pilot is tied to h, and we solve for h. In higher dimension that feedback runs
    away, because each point's own term comes to dominate, so the pilot is set once.
    The rows must be in canonical order, and `rounding` holds each column's rounding step.
    """
    steps = np.maximum(rounding, [_resolution_if_tied(column) for column in x.T])
    if x.shape[1] > 1:
        seen, weights, factor = _thinned(weights, x.shape[1])
        # Undo the rounding, or the ridges of one coarse column would narrow all the others.
        x = x[seen] - x[len(x) // 2]
        x += steps * np.random.default_rng(0).uniform(-0.5, 0.5, x.shape)
    else:
        x = _ties.rounded(x, rounding)  # or a few finer values would make atoms of the others
        weights, factor = _without_atoms(x[:, 0], weights), 1.0
    n, spread = _search.effective_size(weights), _search.spreads(x, weights)
    if x.shape[1] > 1 or len(x) <= MOST_UNBINNED_POINTS:
        return np.maximum(factor * _solve(x, weights, spread, n), steps)
    width = spread[0] / 200
    while True:
        h = np.maximum(_solve(*_binned(x[:, 0], weights, width), spread, n), steps)
        if h[0] >= BINS_PER_BANDWIDTH * width:
            return h
        width = h[0] / (2 * BINS_PER_BANDWIDTH)


def _binned(column: Floats, weights: Floats, width: float) -> tuple[Floats, Floats]:
    """Replace the sorted points in each bin by their centre of mass."""
    centred = column - column[len(column) // 2]
    bins = np.floor(centred / width)
    starts = np.flatnonzero(np.append(True, bins[1:] > bins[:-1]))
    masses = np.add.reduceat(weights, starts)
    return (np.add.reduceat(weights * centred, starts) / masses)[:, None], masses


def _solve(x: Floats, weights: Floats, spread: Floats, n: float) -> Floats:
    """The Sheather-Jones bandwidths for a sample of effective size n."""
    d, mixture = x.shape[1], KernelMixture(x, "gaussian", spread, np.log(weights))
    rows = _search.scored_rows(len(x), _search.LINEAR_TIME if mixture.is_linear_time else 1.0)
    query, index = distinct_rows(x[rows])
    shares = np.bincount(index, weights[rows]) / weights[rows].sum()

    with progress("Sheather-Jones") as advance:

        def log_psi(r: int, pilot: float) -> float:
            """log |psi_r| without its factor (2 pi)^(-d / 2), from the kernel estimate at `pilot`.

            By the heat equation, a Laplacian of that estimate is twice its derivative with respect
            to the variance. So differences of plain kernel sums give any number of Laplacians.
            """
            step, difference = 0.08 / (d + 3), 0.0
            for j, coefficient in enumerate(CENTRAL_DIFFERENCES[r]):
                h = pilot * math.sqrt(1 + (j - r / 2) * step)
                heights = np.exp(mixture.log_density(query, h) - mixture.log_peak(pilot))
                difference += coefficient * _search.weighted_mean(heights, shares)
                advance()
            # The whole sum is positive. If a subsample's is not, the diagonal stands in.
            psi, diagonal = (-2 / step) ** r * difference, math.prod(range(d, d + 2 * r, 2)) / n
            return math.log(psi if psi > 0 else diagonal) - (d + 2 * r) * math.log(pilot)

        def normal_pilot(r: int) -> float:
            return math.sqrt(2) * float((2 / ((d + 2 * r) * n)) ** (1 / (d + 2 * r + 2)))

        def log_best_h(pilot: float) -> float:
            return (log_roughness - math.log(n) - log_psi(2, pilot)) / (d + 4)

        log_roughness = math.log(d) - d / 2 * math.log(2)
        # At this pilot the bias from smoothing cancels that from each point's own term.
        log_pilot = (math.log(2 * d * (d + 2) / n) - log_psi(3, normal_pilot(3))) / (d + 6)
        if d > 1:
            return math.exp(log_best_h(math.exp(log_pilot))) * spread
        first_guess = log_best_h(normal_pilot(2))

        @functools.cache
        def mismatch(log_h: float) -> float:
            return log_best_h(math.exp(log_pilot + 5 / 7 * (log_h - first_guess))) - log_h

        # The largest root, found from above: rounded data has a spurious one near 0.
        high = math.log(1.2) - math.log(n) / 5
        while mismatch(high) > 0:
            high += 0.5
        while mismatch(high - 0.5) < 0:
            high -= 0.5
        return math.exp(brentq(mismatch, high - 0.5, high, xtol=1e-8)) * spread


def _without_atoms(column: Floats, weights: Floats) -> Floats:
    """Cap the weight of each sorted value, since an atom has no bandwidth."""
    is_new = np.append(True, column[1:] > column[:-1])
    if is_new.all() and np.ptp(weights) == 0:
        return weights
    index = is_new.cumsum() - 1
    masses = np.bincount(index, weights).astype(float)
    return weights * (_ties.capped(masses) / masses)[index]


def _resolution_if_tied(column: Floats) -> float:
    """A column's resolution if it has ties, and otherwise 0."""
    distinct = _ties.distinct_values(column)
    return _search.resolution(distinct[:, None], np.ones(1)) if len(distinct) < len(column) else 0.0
