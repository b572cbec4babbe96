"""Simultaneous confidence bands on a line, by bias correction and the multiplier bootstrap.

A band is centred on a local quadratic fit, in windows whose width suits a local line. Its bias is
then small beside its noise. This is the robust bias correction of Calonico, Cattaneo and Farrell
(2018), with equal bandwidths.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from mlstat import _checks, _costs
from mlstat._checks import Floats, Seed
from mlstat._progress import progress


def critical_value(terms: Floats, alpha: float, rng: np.random.Generator) -> float:
    """The upper alpha quantile of maxₓ |Σᵢ Gᵢ terms[x, i]| / ‖terms[x]‖, for normal Gᵢ."""
    unit = terms / np.linalg.norm(terms, axis=1, keepdims=True).clip(np.finfo(float).tiny)
    multipliers = rng.standard_normal((terms.shape[1], DRAWS))
    return float(np.quantile(abs(unit @ multipliers).max(axis=0), 1 - alpha))


DRAWS = 1000
LEAST_ALPHA = 0.01  # too few draws lie beyond a higher quantile, so the union bound takes over
FEWEST_POINTS = 20  # in a sample, and in a smoother's window
FEWEST_INPUTS = 4  # distinct ones in a window: a quadratic needs three
UNDERSMOOTHING = 0.8  # the share of a density's bandwidth that its band uses
REACH = 6  # bandwidths, beyond which a point adds nothing to a density's band
POWERS = np.arange(3)


class Fit(NamedTuple):
    """The estimate at one point. Its error is a sum of `terms`, for the rows from `first` on."""

    value: float
    first: int
    terms: Floats
    error: float  # the standard error
    size: float  # for a smoother, its degrees of freedom; for a density, variance / density
    skewness: float = 0.0  # of a smoother's noise
    lean: float = 0.0  # the share of that skewness that the estimate keeps


def check_request(x: Floats, alpha: float) -> float:
    """Refuse data that can have no band, and return the checked level."""
    if x.shape[1] != 1:
        raise ValueError(f"a confidence band needs x of one column, and this has {x.shape[1]}")
    if len(x) < FEWEST_POINTS or len(np.unique(x)) < FEWEST_INPUTS:
        raise ValueError(
            f"a confidence band needs x of at least {FEWEST_POINTS} points, "
            f"{FEWEST_INPUTS} of them distinct"
        )
    return _checks.level(alpha, "alpha")


def _tail(at: Callable[[float], Fit], grid: Floats, n: int, alpha: float, seed: Seed) -> float:
    """The chance of a miss on one side at one point, at which the whole grid misses with alpha.

    The rows of a large sample share their multipliers, each with a random sign of its own.
    """
    rng, width = _checks.generator(seed), min(n, _costs.MOST_MULTIPLIERS)
    _checks.fits_in_memory(3 * len(grid) * (width + DRAWS), "this confidence band")
    if alpha < LEAST_ALPHA:
        return alpha / (2 * len(grid))
    signs, terms = rng.choice([-1.0, 1.0], n), np.empty((len(grid), width))
    for row, fit in zip(terms, _fits(at, grid), strict=True):
        rows = fit.first + np.arange(len(fit.terms))
        row[:] = np.bincount(rows % width, signs[rows] * fit.terms, width)
    return min(float(special.ndtr(-critical_value(terms, alpha, rng))), alpha / 2)


def density_band(
    x: Floats, shares: Floats, h: float, bounds: Floats, query: Floats, alpha: float, seed: Seed
) -> tuple[Floats, Floats]:
    """The band for points x of weights `shares`, and a Gaussian bandwidth h that suits them."""
    order, h = np.lexsort((shares, x)), UNDERSMOOTHING * h
    x, shares, squares = x[order], shares[order], shares @ shares
    nodes, lengths = special.roots_legendre(32)

    def at(q: float) -> Fit:
        # Away from the bounds, the kernel that this gives is (3 - u²) φ(u) / 2.
        start, stop = ((bounds - q) / h).clip(-REACH, REACH)
        u, du = start + (stop - start) * (nodes + 1) / 2, lengths * (stop - start) / 2
        basis, bell = u[:, None] ** POWERS, np.exp(-(u**2) / 2)
        a = np.linalg.solve(basis.T * (bell * du) @ basis, POWERS == 0)
        roughness = (basis @ a * bell) ** 2 @ du
        first, last = x.searchsorted([q - REACH * h, q + REACH * h])
        u = (x[first:last] - q) / h
        terms = shares[first:last] * (a[0] + u * (a[1] + u * a[2])) * np.exp(-(u**2) / 2) / h
        return Fit(terms.sum(), first, terms, np.sqrt(terms @ terms), squares * roughness / h)

    cells = np.unique(np.round((x - x[0]) / h))
    grid = (x[0] + h * (cells[:, None] + np.array([-1, 0, 1]) / 3)).ravel().clip(*bounds)
    c = -special.ndtri(_tail(at, grid, len(x), alpha, seed))
    value, error, size, *_ = _columns(at, query.clip(*bounds))
    # Where points are few, so is the estimated error. The upper limit is therefore Wilson's.
    above = c**2 * size / 2 + c * np.hypot(error, c * size / 2)
    inside = query == query.clip(*bounds)
    return inside * (value - c * error).clip(0), inside * (value.clip(0) + above)


def smoother_band(
    x: Floats, y: Floats, k: int, least_radius: float, query: Floats, alpha: float, seed: Seed
) -> tuple[Floats, Floats]:
    """The band for windows that reach the k-th nearest point, and at least `least_radius`."""
    order, k = np.lexsort((y, x)), max(k, FEWEST_POINTS)
    x, y, inputs = x[order], y[order], np.unique(x)
    step = np.diff(np.unique(y)).min(initial=np.ptp(y))

    def radius(q: float) -> float:
        return max(_kth_distance(x, q, k), 1.5 * _kth_distance(inputs, q, 3), least_radius)

    def at(q: float) -> Fit:
        r = radius(q)
        first, last = x.searchsorted([q - r, q + r])
        u = (x[first:last] - q) / r
        root = (1 - u**2).clip(0)  # of the biweight kernel
        basis, triangle = np.linalg.qr(root[:, None] * np.vander(u, 3, increasing=True))
        weights = root * (basis @ np.linalg.pinv(triangle)[0])
        weighted = root * (y[first:last] - y[first])
        residuals = weighted - basis @ (weighted @ basis)
        # The noise is the mean squared residual, corrected for leverage. Half of its weight goes
        # where the fit's does, and half is spread over the window to steady it.
        share = (weights**2 / (weights @ weights) + root**2 / (root @ root)) / 2
        squares = residuals**2 / (root**2 * (1 - np.vecdot(basis, basis))).clip(1e-9)
        # Counts that are all equal in a window may still have noise: allow for two steps.
        error = np.sqrt(weights @ weights * (share @ squares + 4 * step**2 * (weights @ weights)))
        skewness = np.sqrt(len(u)) * np.sum((residuals / (np.linalg.norm(residuals) or 1)) ** 3)
        lean = np.sum((weights / np.linalg.norm(weights)) ** 3)
        value, degrees = weights @ y[first:last], 1 / (share @ share)
        return Fit(value, first, weights, error, degrees, skewness, lean)

    grid = [x[0]]
    while grid[-1] < x[-1]:
        grid.append(min(np.nextafter(grid[-1] + radius(grid[-1]) / 10, np.inf), x[-1]))
    tail = _tail(at, np.array(grid), len(x), alpha, seed)
    nearest = inputs[((inputs[:-1] + inputs[1:]) / 2).searchsorted(query)]
    near = np.where(abs(query - nearest) <= [*map(radius, nearest)], query, nearest)
    value, error, degrees, _, lean = _columns(at, near)
    # Skewed noise makes the studentised error skewed the other way, so one side gets the
    # Cornish-Fisher term. One window shows too little of the skewness, so they are pooled.
    skewness = _columns(at, x[:: k // 2])[3].mean()
    shift = skewness * lean * (2 * special.ndtri(tail) ** 2 + 1) / 6
    margin = np.where(near == query, -special.stdtrit(degrees, tail) * error, np.inf)
    return value - margin + error * shift.clip(max=0), value + margin + error * shift.clip(0)


def _kth_distance(ordered: Floats, q: float, k: int) -> float:
    middle = int(ordered.searchsorted(q))
    return float(np.partition(abs(ordered[max(middle - k, 0) : middle + k] - q), k - 1)[k - 1])


def _fits(at: Callable[[float], Fit], query: Floats) -> Iterator[Fit]:
    with progress("confidence band", len(query)) as advance:
        for q in query:
            yield at(q)
            advance()


def _columns(at: Callable[[float], Fit], query: Floats) -> Floats:
    """Each field of the fits but their terms, with one entry for each query."""
    return np.array([(fit.value, *fit[3:]) for fit in _fits(at, query)]).T
