"""One arm against the control: the difference of their means, and the relative lift."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

from mlstat._checks import Floats
from mlstat.ab._fixed_horizon import NEARLY_ZERO, compare
from mlstat.bounds import Interval
from mlstat.bounds._intervals import two_sided_z


def welch(variances: Floats, n: Floats) -> tuple[float, float]:
    """The standard error of B's mean less A's, and Welch's degrees of freedom."""
    v = variances / n
    return math.sqrt(v.sum()), 1 / np.sum((v / v.sum()) ** 2 / (n - 1))


# Limits on the skewness of the difference of means. At the first, Welch's test at the level 0.05
# has about 0.06 false alarms. Beyond the second, Hall's correction fails too.
MILD_SKEWNESS, MOST_SKEWNESS = 0.2, 1.0
FEWEST_IN_CONSTANT_ARM = 30  # fewer users may well agree by chance, as on a rating


@dataclass(frozen=True)
class Effect:
    """How one arm compares with the control, in the result of `analyze`.

    Attributes:
        difference: The arm's mean, or its rate, less the control's.
        interval: The confidence interval for that difference, not adjusted for other arms.
        p_value: The two-sided p-value of no difference, not adjusted for other arms.
        lift: The difference over the control's mean. None unless that mean is positive.
        lift_interval: The confidence interval for the lift, or None. An end may be infinite.
        skewness_corrected: Whether Welch's test was corrected for skewness.
        too_few_users: Whether the test's approximation cannot be trusted.
        adjusted_p_value: The p-value after Holm's correction across the arms.
        differs: The verdict. It is False with too few users or a sample ratio mismatch.

    >>> from mlstat import ab
    >>> table = {"arm": ["A", "A", "B", "B"], "spent": [3, 5, 4, 6]}
    >>> ab.analyze(table, arm="arm", outcome="spent", control="A")["B"].lift
    0.25

    Taught in: ch-ab-tests
    """

    difference: float
    interval: Interval
    p_value: float
    lift: float | None
    lift_interval: Interval | None
    skewness_corrected: bool
    too_few_users: bool
    adjusted_p_value: float = 1.0
    differs: bool = False


class Arm(NamedTuple):
    """All that the tests need of one arm's outcomes."""

    n: int
    total: float
    squares: float  # summed over the deviations from the mean
    cubes: float
    extent: float

    @classmethod
    def of(cls, y: Floats) -> Arm:
        """From the outcomes."""
        total = float(y.sum())
        gaps = y - total / len(y)
        squares = gaps**2
        return cls(len(y), total, squares.sum(), np.einsum("i,i", squares, gaps), np.ptp(y))


def effect_on_mean(a: Arm, b: Arm, alpha: float) -> Effect:
    """Welch's test and Fieller's interval, with Hall's correction where skewness matters."""
    n = np.array([a.n, b.n], float)
    means, variances = [a.total, b.total] / n, [a.squares, b.squares] / (n - 1)
    difference, (error, freedom) = float(means[1] - means[0]), welch(variances, n)
    # Hall (1992), "On the removal of skewness by transformation": t becomes the cubic below.
    skewness = skewness_of_difference(a, b)
    g = skewness if abs(skewness) > MILD_SKEWNESS else 0.0
    t = difference / error
    p_value = float(2 * stdtr(freedom, -abs(t + g * t**2 / 3 + g**2 * t**3 / 27 + g / 6)))
    critical = stdtrit(freedom, alpha / 2) * np.array([-1, 1])
    if g:
        critical = 3 / g * (np.cbrt(1 + g * (critical - g / 6)) - 1)
    interval = Interval(*(difference - critical * error).tolist())
    lift = lift_interval = None
    if means[0] > 0:
        lift = difference / float(means[0])
        lift_interval = Interval(*(fieller_end(means, variances / n, c) - 1 for c in critical))
    too_few = abs(g) > MOST_SKEWNESS or any(
        arm.n < FEWEST_IN_CONSTANT_ARM and arm.extent == 0 for arm in (a, b)
    )
    return Effect(difference, interval, p_value, lift, lift_interval, g != 0, too_few)


def skewness_of_difference(a: Arm, b: Arm) -> float:
    """The skewness of B's mean less A's, if both arms have one shape. It is 0 at equal sizes.

    The arms are pooled, since a small arm that missed the large values cannot show its own skew.
    """
    skewness = math.sqrt(a.n + b.n) * (a.cubes + b.cubes) / (a.squares + b.squares) ** 1.5
    return float(skewness * (1 / b.n - 1 / a.n) / math.sqrt(1 / a.n + 1 / b.n))


def fieller_end(means: Floats, squared_errors: Floats, c: float) -> float:
    """The ratio r at which B - r A is c of its standard errors, given that A's mean is positive."""
    (a, b), (v_a, v_b) = means, squared_errors
    clear_a, clear_b = a**2 - c**2 * v_a, b**2 - c**2 * v_b
    root = c * math.sqrt(max(a**2 * v_b + clear_b * v_a, 0))
    if clear_b > 0 and b * c > 0:
        return float(clear_b / (a * b + root))
    return float((a * b - root) / clear_a) if clear_a > 0 else math.copysign(math.inf, -c)


def effect_on_rate(a: Arm, b: Arm, alpha: float) -> Effect:
    """The test and interval of `compare`, and Koopman's score interval for the lift."""
    k, n = np.array([a.total, b.total]), np.array([a.n, b.n], float)
    found, z = compare(k, n, alpha), float(two_sided_z(alpha))
    lift = lift_interval = None
    if k[0]:
        lift = found.difference / (a.total / a.n)
        low = koopman_end(k, n, z) if k[1] else 0.0
        lift_interval = Interval(low - 1, koopman_end(k, n, -z) - 1)
    too_few = found.counts_are_small
    return Effect(
        found.difference, found.interval, found.p_value, lift, lift_interval, False, too_few
    )


def koopman_end(k: Floats, n: Floats, z: float) -> float:
    """The ratio of B's rate to A's at which the score statistic is z."""
    (k_a, k_b), (n_a, n_b) = k.tolist(), n.tolist()

    def excess(log_ratio: float) -> float:
        r, hits = math.exp(log_ratio), k_a + k_b
        # The most likely rate of A, given that B's is r times as high, solves a quadratic.
        middle = r * (k_a + n_b) + n_a + k_b
        p = 2 * hits / (middle + math.sqrt(max(middle**2 - 4 * r * (n_a + n_b) * hits, 0)))
        variance = r * p * (1 - r * p) / n_b + r**2 * p * (1 - p) / n_a
        return float(k_b / n_b - r * k_a / n_a) / math.sqrt(max(variance, NEARLY_ZERO)) - z

    return math.exp(brentq(excess, -100, 100))
