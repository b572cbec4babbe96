"""Tails for coins: Chernoff's bound, and the exact probability."""

from __future__ import annotations

import math

import numpy as np
from scipy import special, stats

from mlstat import _checks, _costs
from mlstat._checks import Floats
from mlstat._inverses import Wholes, beta_cdf, least_whole, sums_long_powers
from mlstat.bounds._bound import NO_SIZE, Bound, Side
from mlstat.bounds._inequalities import h_over_u


def kl_divergence(p: float, q: float, t: Floats) -> Floats:
    """KL(p + t, p) = p h(t / p) + q h(-t / q), with Bennett's h, for 0 <= t <= q = 1 - p.

    Neither term is ever negative, so unlike the usual two they do not cancel for small t.
    """
    return np.where(t > 0, t * (h_over_u(t / p) - h_over_u(-t / q)), 0.0)


ROUNDING = 4 * np.finfo(float).eps
# The search for an exact sample size takes time in proportion to min(p, 1 - p) / t.
FINEST_RELATIVE_ACCURACY = 1e-5
# Up to here, rounding is small beside the gap between two possible deviations.
MOST_COUNTABLE_TOSSES = 1e13
LEAST_DIRECT_TAIL = 1e-250  # nearer to underflow, SciPy's tails lose digits


class _Coin(Bound):
    _is_symmetric = False

    def __init__(self, p: float) -> None:
        self.p = _checks.number(p, "p", 0, 1)


class ChernoffKL(_Coin):
    """Chernoff's Kullback-Leibler bound, for independent terms.

        upper tail ≤ exp(−n KL(p + t, p))
        lower tail ≤ exp(−n KL(p − t, p))

    KL is the Kullback-Leibler divergence between two coins. The terms may be any in [0, 1].

    Args:
        p: The mean of each term.

    >>> round(ChernoffKL(p=0.5).tail(n=100, t=0.1, side="upper"), 4)
    0.1335

    Proved in: thm-chernoff-kl
    """

    def _log_one_side(self, n: Floats, t: Floats, sign: int) -> Floats:
        p, q = (self.p, 1 - self.p)[::sign]
        possible = t <= q + ROUNDING * (self.p + t)  # 0.9 + 0.1 is 1, although 0.1 > 1 - 0.9
        if p * q == 0:
            return np.where((t == 0) | (possible & (q == 0)), 0.0, -np.inf)
        return np.where(possible, -n * kl_divergence(p, q, np.minimum(t, q)), -np.inf)


class _ZubkovSerov(ChernoffKL):
    """Zubkov and Serov's bound for coins: the normal tail at √(2 n KL), one head short.

    It is so near the exact tail that the search for a sample size, started here, is far shorter.
    """

    def _log_one_side(self, n: Floats, t: Floats, sign: int) -> Floats:
        short = t - 1.5 / n  # the extra half covers the rounding of the threshold
        normal = special.log_ndtr(-np.sqrt(-2 * super()._log_one_side(n, abs(short), sign)))
        return np.minimum(np.where(short > 0, normal, 0), super()._log_one_side(n, t, sign))


class ExactBinomial(_Coin):
    """The true tail of the share of heads in n tosses of a coin with this chance of heads.

        upper tail = Σ C(n, k) p^k (1 − p)^(n − k), over k ≥ n (p + t)

    A threshold n (p + t) that is a whole number up to rounding counts as that number. The tail
    jumps, so `radius` lies just above a possible deviation. It is also a sawtooth in n, so a
    smaller n than `sample_size` may happen to do.

    Args:
        p: The chance of heads.

    >>> round(ExactBinomial(p=0.5).tail(n=100, t=0.1, side="upper"), 4)
    0.0284
    >>> ExactBinomial(p=0.11).sample_size(t=0.01, delta=0.05)
    3851

    Taught in: ch-tail-bounds
    """

    def _threshold(self, n: Floats, t: Floats, sign: int) -> Floats:
        """The least count of heads (sign 1) or of tails (sign -1) that is a deviation of t."""
        t = np.minimum(t, 2)
        slack = np.minimum(ROUNDING * n * (self.p + t), 0.25)
        if sign > 0:
            return np.ceil(n * (self.p + t) - slack)
        return n - np.floor(n * (self.p - t) + slack)

    def _log_at_least(self, k: Floats, n: Floats, sign: int) -> Floats:
        p, q = (self.p, 1 - self.p)[::sign]
        least = np.minimum(np.maximum(k, 1), n)
        if sign > 0:
            tail = beta_cdf(least, n - least + 1, p)
        elif least.size < _costs.FEW_BINOMIAL_TAILS or sums_long_powers(n - least, n).any():
            # `betaincc` has less overhead and is exact for a few heads. `cdf` is faster in bulk.
            tail = special.betaincc(n - least + 1, least, self.p)
        else:
            tail = stats.binom.cdf(n - least, n, self.p)
        log_tail = np.where(k == least, np.log(tail), np.where(k > n, -np.inf, 0.0))
        if p > 0 and np.count_nonzero(far := (tail < LEAST_DIRECT_TAIL) & (k == least)):
            log_tail[far] = _log_far_tail(least[far], np.broadcast_to(n, far.shape)[far], p, q)
        return log_tail

    def _log_one_side(self, n: Floats, t: Floats, sign: int) -> Floats:
        return self._log_at_least(self._threshold(n, t, sign), n, sign)

    def _least_t(self, n: Floats, delta: Floats, side: Side) -> Floats:
        """Search the possible deviations in order, from a Cornish-Fisher approximation."""
        if np.count_nonzero(n > MOST_COUNTABLE_TOSSES):
            return super()._least_t(n, delta, side)
        mean, sign = n * self.p, {"upper": 1, "lower": -1, "two": 0}[side]
        past = mean - np.floor(mean)
        offset = np.minimum(past, 1 - past) if side == "two" else 1 - past if sign > 0 else past

        def just_above(rank: Wholes) -> Floats:
            """Rank 1 is t = 0 and rank 2 just above it. With two sides, the sides take turns."""
            step = rank - 3
            heads = step + offset if sign else step // 2 + abs(step % 2 - offset)
            heads = np.maximum(heads, 0)
            return (rank > 1) * ((heads + 2 * ROUNDING * (mean + heads)) / n + math.ulp(0))

        z = -special.ndtri(delta if sign else delta / 2 + math.ulp(0))
        heads = z * np.sqrt(mean * (1 - self.p)) + sign * (1 - 2 * self.p) * (z * z - 1) / 6
        # A guess that is right, or one too low, settles in two steps.
        guess = np.maximum(heads - offset + 3 if sign else 2 * heads + 2, 1).astype(np.int64)
        rank = least_whole(
            lambda rank: np.exp(self._log_tail(n, just_above(rank), side)) <= delta, guess, NO_SIZE
        )
        return just_above(rank)

    def _least_n(self, t: Floats, delta: Floats, means: int, side: Side) -> Wholes:
        if (too_fine := t < FINEST_RELATIVE_ACCURACY * min(self.p, 1 - self.p)).any():
            raise ValueError(
                f"t = {t[too_fine][0]:g} is under {FINEST_RELATIVE_ACCURACY:g} of min(p, 1 - p), "
                "too fine for an exact search: use ChernoffKL for a guarantee, or "
                "NormalApproximation"
            )
        enough = _ZubkovSerov(self.p)._least_n(t, delta, means, side)
        if (enough == NO_SIZE).any():
            return enough
        limit = np.log(delta) - math.log(means) + 1e-13
        return np.vectorize(self._past_last_failure, [np.int64], excluded={3})(
            t, limit, enough, side
        )

    def _past_last_failure(self, t: float, limit: float, enough: int, side: Side) -> int:
        """One more than the last n that fails, by branch and bound over ranges of n."""
        signs = {"upper": [1], "lower": [-1], "two": [1, -1]}[side]
        deviation, last_failure = np.array(t), 0.0
        first, last = np.ones(1), np.full(1, float(enough))
        while len(first):
            middle = (first + last) // 2
            failing = middle[self._log_tail(middle, deviation, side) > limit]
            last_failure = failing.max(initial=last_failure)
            first = np.maximum(np.append(first, middle + 1), last_failure + 1)
            last = np.append(middle - 1, last)
            first, last = first[first <= last], last[first <= last]
            worst = [self._log_worst_between(first, last, deviation, sign) for sign in signs]
            suspect = np.logaddexp.reduce(worst) > limit
            first, last = first[suspect], last[suspect]
        return int(last_failure) + 1

    def _log_worst_between(self, first: Floats, last: Floats, t: Floats, sign: int) -> Floats:
        """Bound the tail for each n in a range: more tosses never give fewer of either face."""
        k_first, k_last = self._threshold(first, t, sign), self._threshold(last, t, sign)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if (self.p <= 0.5) == (sign > 0):  # reason about the rarer face, which is tighter
                return self._log_at_least(k_first, last, sign)
            return self._log_at_least(first - (last - k_last), first, sign)


def _log_far_tail(k: Floats, n: Floats, p: float, q: float) -> Floats:
    """log P(X >= k) where it underflows."""
    return far_tail_excess(k, n, p, q) - n * kl_divergence(p, q, np.minimum(k / n - p, q))


def far_tail_excess(k: Floats, n: Floats, p: float, q: float) -> Floats:
    """log P(X >= k) + n KL(k / n, p), far in the tail, from the incomplete beta integral.

    The tail is k P(X = k) times the integral over s > 0 of exp(-ks) ((1 - p exp(-s)) / q)^(n - k).
    So far out, the integrand is nearly exponential and Gauss-Laguerre quadrature is exact.
    """
    rate = k - (n - k) * p / q
    nodes, weights = special.roots_laguerre(24)
    s = nodes[:, None] / rate
    log_integrand = nodes[:, None] - k * s + (n - k) * np.log1p(-p / q * np.expm1(-s))
    fewer = np.minimum(k, n - k)  # the chance is the same, and a share near 1 would round
    log_mass = np.log(stats.binom.pmf(fewer, n, fewer / n))
    return log_mass + np.log(k / rate * (weights @ np.exp(log_integrand)))
