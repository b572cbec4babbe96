"""Exponential bounds for independent terms, from a range, a variance or both."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlog1py

from mlstat import _checks
from mlstat._checks import Floats
from mlstat._inverses import Wholes
from mlstat.bounds._bound import Bound, RootNBound, Side, plain


def bennett_ratio(u: Floats) -> Floats:
    """((1 + u) log(1 + u) - u) / u for u >= -1, with a series where that formula cancels."""
    small = np.clip(u, -0.1, 0.1)
    series = small * np.polyval([1 / (j * (j + 1)) for j in range(16, 0, -1)], -small)
    large = np.minimum(u, 1e308)
    return np.where(abs(u) < 0.1, series, xlog1py(1 + 1 / large, large) - 1)


class SubGaussian(RootNBound):
    """The bound for independent sub-Gaussian terms.

        each side ≤ exp(−n t² / (2 variance))

    Each term less its mean, Z, has E exp(sZ) ≤ exp(variance s² / 2) for all s. The parameter may
    have to exceed the true variance.

    >>> round(SubGaussian(variance=1).radius(n=100, delta=0.05), 4)
    0.2716

    Proved in: thm-sub-gaussian-mean
    """

    def __init__(self, variance: float) -> None:
        self.variance = _checks.number(variance, "variance", 0)
        self._deviation = math.sqrt(self.variance)

    def _log_one_side(self, n: Floats, t: Floats, sign: int) -> Floats:
        return -n * (t / self._deviation) ** 2 / 2

    def _critical_z(self, log_chance: Floats) -> Floats:
        return np.sqrt(np.maximum(-2 * log_chance, 0))


class Hoeffding(SubGaussian):
    """Hoeffding's bound, for independent terms between `low` and `high`.

        each side ≤ exp(−2 n t² / (high − low)²)

    For unequal ranges, give one `low` or `high` for each of the n terms. The squared range is then
    replaced by its mean, and there is no sample size to choose.

    >>> Hoeffding().sample_size(t=0.01, delta=0.05)
    18445

    Proved in: thm-hoeffding, lem-hoeffding
    """

    def __init__(self, low: ArrayLike = 0, high: ArrayLike = 1) -> None:
        lows, highs = _checks.broadcast(
            low=_checks.finite_array(low, "low"), high=_checks.finite_array(high, "high")
        )
        if lows.ndim > 1 or lows.size == 0 or (lows > highs).any():
            raise ValueError("low and high must be numbers, or one for each term, with low <= high")
        self.low, self.high = plain(lows), plain(highs)
        self._deviation = math.hypot(*np.ravel(highs / 2 - lows / 2)) / math.sqrt(lows.size)

    def _terms(self, n: ArrayLike) -> Floats:
        terms = super()._terms(n)
        if isinstance(self.low, np.ndarray) and (terms != len(self.low)).any():
            raise ValueError(f"n must be {len(self.low)}, the number of ranges that were given")
        return terms

    def _least_n(self, t: Floats, delta: Floats, means: int, side: Side) -> Wholes:
        if isinstance(self.low, np.ndarray):
            raise ValueError("with a range for each term n is fixed: give one low and one high")
        return super()._least_n(t, delta, means, side)


class _VarianceAndRange(Bound):
    def __init__(self, variance: float, bound: float) -> None:
        self.variance = _checks.number(variance, "variance", 0)
        self.bound = _checks.number(bound, "bound", 0, strict=True)


class Bernstein(_VarianceAndRange):
    """Bernstein's bound, for independent terms with a variance and a range.

        each side ≤ exp(−n t² / (2 variance + 2 bound t / 3))

    The terms have at most this variance, and never stray more than `bound` from their mean on the
    side in question.

    >>> Bernstein(variance=0.1275, bound=1).sample_size(t=0.01, delta=0.05)
    9653

    Proved in: thm-bernstein
    """

    def _log_one_side(self, n: Floats, t: Floats, sign: int) -> Floats:
        return -n * (t / (2 * self.variance / t + 2 * self.bound / 3))


class Bennett(_VarianceAndRange):
    """Bennett's bound, for independent terms with a variance and a range.

        each side ≤ exp(−n (variance / bound²) ((1 + u) log(1 + u) − u))
        u = bound t / variance

    It has the hypotheses of `Bernstein`, and is never larger.

    >>> round(Bennett(variance=0.25, bound=0.5).tail(n=100, t=0.1, side="upper"), 4)
    0.1528

    Proved in: thm-bennett
    """

    def _log_one_side(self, n: Floats, t: Floats, sign: int) -> Floats:
        if self.variance == 0:
            return np.where(t > 0, -np.inf, 0.0)
        # A larger bound is still true, and keeps t / bound finite.
        bound = np.maximum(self.bound, 1e-290 * t)
        return -n * (t / bound * bennett_ratio(t / self.variance * bound))
