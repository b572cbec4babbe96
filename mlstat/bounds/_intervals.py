"""Confidence intervals, bands and estimates of a mean, computed from data."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from mlstat import _checks
from mlstat._checks import Floats, Seed
from mlstat._inverses import beta_ends
from mlstat.bounds._bound import plain
from mlstat.bounds._uniform import finite_class_gap


class Interval(NamedTuple):
    """The two ends of an interval, or of an array of them.

    Attributes:
        low: The lower end.
        high: The upper end.

    >>> wilson(0, 13).low
    0.0

    Taught in: ch-ab-tests
    """

    low: Any
    high: Any


def clopper_pearson(successes: ArrayLike, trials: ArrayLike, alpha: float = 0.05) -> Interval:
    """The exact interval for a rate: it misses on each side with probability at most alpha / 2.

        P(X ≥ successes) = α / 2 for X ~ Binomial(trials, low)
        P(X ≤ successes) = α / 2 for X ~ Binomial(trials, high)

    Args:
        successes: The number of successes, or an array of them.
        trials: The number of trials, or an array of them.
        alpha: One less the confidence level.

    Returns:
        The `Interval` for the rate.

    >>> np.round(clopper_pearson(11, 100), 4)
    array([0.0562, 0.1883])

    Proved in: thm-clopper-pearson
    """
    k, n = _checks.binomial_counts(successes, trials, least_trials=1)
    half = _checks.level(alpha, "alpha") / 2
    low, high = beta_ends((np.maximum(k, 1), n - k + 1), (k + 1, np.maximum(n - k, 1)), half)
    return Interval(plain(np.where(k > 0, low, 0.0)), plain(np.where(k < n, high, 1.0)))


def two_sided_z(alpha: float) -> Floats:
    """z_{α/2}, which a standard normal variable exceeds in size with probability alpha."""
    return -ndtri(max(_checks.level(alpha, "alpha") / 2, math.ulp(0)))


def wilson(successes: ArrayLike, trials: ArrayLike, alpha: float = 0.05) -> Interval:
    """The rates that the normal test does not reject. Its coverage is near 1 - alpha, not above.

        |successes / trials − p| ≤ z_{α/2} √(p (1 − p) / trials), where Φ(−z_{α/2}) = α / 2

    Args:
        successes: The number of successes, or an array of them.
        trials: The number of trials, or an array of them.
        alpha: One less the confidence level.

    Returns:
        The `Interval` for the rate.

    >>> np.round(wilson(11, 100), 4)
    array([0.0625, 0.1863])

    Taught in: ch-ab-tests
    """
    k, n = _checks.binomial_counts(successes, trials, least_trials=1)
    z, rate = two_sided_z(alpha), k / n
    high = (k + z**2 / 2 + z * np.sqrt(rate * (n - k) + z**2 / 4)) / (n + z**2)
    low = k * rate / (n + z**2) / high  # from the product of the roots: their difference cancels
    return Interval(plain(low), plain(np.where(k < n, high, 1.0)))


def empirical_bernstein(
    sample: ArrayLike, delta: float = 0.05, low: float = 0, high: float = 1
) -> Interval:
    """Maurer and Pontil's interval for the mean of i.i.d. draws on [low, high].

        mean ± (√(2 s² L / n) + 7 (high − low) L / (3 (n − 1))), where L = log(4 / δ)

    Here s² is the unbiased sample variance. The interval misses with probability at most delta.

    Args:
        sample: The observations, as a flat list.
        delta: The allowed probability of failure.
        low: The least possible value.
        high: The greatest possible value.

    Returns:
        The `Interval` for the mean.

    >>> np.round(empirical_bernstein([0] * 990 + [1] * 10), 4)
    array([0.    , 0.0296])

    Taught in: ch-tail-bounds
    """
    low = _checks.number(low, "low")
    high = _checks.number(high, "high", low, strict=True)
    values = _checks.within(_flat_sample(sample, least=2), "sample (see low and high)", low, high)
    shares, n = (values - low) / (high - low), len(values)
    log_term = math.log(4) - math.log(_checks.level(delta, "delta"))
    radius = math.sqrt(2 * shares.var(ddof=1) * log_term / n) + 7 * log_term / (3 * (n - 1))
    ends = low + (high - low) * (shares.mean() + np.array([-radius, radius]))
    return Interval(*ends.clip(low, high).tolist())


class Band(NamedTuple):
    """Step functions that hold from each of `points` up to the next.

    Below the first point, the band runs from 0 to `radius`.

    Attributes:
        points: The distinct observations, in increasing order.
        cdf: The empirical distribution function at each.
        low: The band's lower edge.
        high: Its upper edge.
        radius: Its half-width, before it is clipped to [0, 1].

    >>> dkw_band([3, 1, 3, 2]).points
    array([1., 2., 3.])

    Taught in: ch-martingales
    """

    points: Floats
    cdf: Floats
    low: Floats
    high: Floats
    radius: float


def dkw_band(sample: ArrayLike, delta: float = 0.05) -> Band:
    """The Dvoretzky-Kiefer-Wolfowitz band around the empirical distribution function.

        cdf ± √(log(2 / δ) / (2n))

    For i.i.d. draws from any distribution, it holds the whole of the true distribution function
    with probability at least 1 - delta.

    Args:
        sample: The observations, as a flat list.
        delta: The allowed probability of failure.

    Returns:
        The `Band`.

    >>> band = dkw_band([3, 1, 3, 2] * 25)
    >>> band.cdf, round(band.radius, 4)
    (array([0.25, 0.5 , 1.  ]), 0.1358)

    Taught in: ch-martingales
    """
    values = _flat_sample(sample, least=1)
    values.sort()
    is_last = np.append(values[:-1] < values[1:], True)  # of a value's copies
    cdf = np.arange(1.0, len(values) + 1)
    points, cdf = (values, cdf) if is_last.all() else (values[is_last], cdf[is_last])
    cdf /= len(values)
    # Massart showed that all points together cost no more than Hoeffding's bound for one.
    radius = finite_class_gap(len(values), 1, delta)
    low, high = cdf - radius, cdf + radius
    low[: low.searchsorted(0)], high[high.searchsorted(1) :] = 0, 1
    return Band(points, cdf, low, high, radius)


def median_of_means(sample: ArrayLike, delta: float = 0.05, seed: Seed = 0) -> float:
    """An estimate of the mean that withstands heavy tails.

        the median of the means of ⌈8 log(1 / δ)⌉ blocks of nearly equal size

    Values are assigned to blocks at random, so the order of the sample does not matter.

    Args:
        sample: The observations, as a flat list.
        delta: The allowed probability of failure.
        seed: An integer or a NumPy generator, which fixes the draws.

    Returns:
        The estimate of the mean.

    >>> median_of_means([1] * 99 + [10**9])
    1.0

    Proved in: thm-median-of-means
    """
    values = np.sort(_flat_sample(sample, least=1))
    blocks = np.array_split(
        _checks.generator(seed).permutation(values), _blocks(len(values), delta)
    )
    return float(np.median([block.mean() for block in blocks]))


def median_of_means_radius(n: int, variance: float, delta: float = 0.05) -> float:
    """The guarantee of `median_of_means`.

        2 √(variance / m), with m the size of the smallest block

    For n i.i.d. draws, `median_of_means` errs by more than this with
    probability at most delta, over the draws and the blocks.

    Args:
        n: The sample size.
        variance: A bound on the variance of each term.
        delta: The allowed probability of failure.

    Returns:
        The bound on the error.

    >>> median_of_means_radius(n=2400, variance=1)
    0.2

    Proved in: thm-median-of-means
    """
    n = _checks.whole(n, "n")
    return 2 * math.sqrt(_checks.number(variance, "variance", 0) / (n // _blocks(n, delta)))


def _blocks(n: int, delta: float) -> int:
    blocks = math.ceil(-8 * math.log(_checks.level(delta, "delta")))
    if blocks > n:
        raise ValueError(f"delta = {delta:g} needs {blocks} blocks, but there are only {n} values")
    return blocks


def _flat_sample(sample: ArrayLike, least: int) -> Floats:
    """Return a checked copy of a sample of numbers."""
    values = _checks.points(_checks.real_array(sample, "sample", fresh=False), "sample")
    if values.shape[1] != 1 or len(values) < least:
        raise ValueError(
            f"sample must be one column of at least {least} number(s), not {values.shape}"
        )
    return values[:, 0]
