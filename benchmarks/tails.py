"""The rows for bounds, intervals, A/B tests and decisions."""

from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from scipy import special, stats
from statsmodels.distributions import ECDF
from statsmodels.stats import multitest, proportion

from benchmarks import data
from benchmarks.harness import Call, Contest, Row, Sweep
from mlstat import ab, bounds, decisions
from mlstat._checks import Floats


def sizes(count: int) -> Any:
    """One sample size, or many."""
    return 1000 if count == 1 else np.arange(1, count + 1)


def intervals(method: str, k: Any, n: int) -> Contest:
    """Intervals for a rate."""
    ours = {"beta": bounds.clopper_pearson, "wilson": bounds.wilson}[method]
    peers = {"statsmodels": lambda: proportion.proportion_confint(k, n, method=method)}
    return Contest(lambda: ours(k, n), peers, atol=1e-15)


def exact_tails(count: int) -> Contest:
    """The deviation is chosen so that no threshold is a whole number."""
    n, p, t = sizes(count), 0.3, np.pi / 300

    def by_scipy() -> Any:
        above = stats.binom.sf(np.floor(n * (p + t)), n, p)
        return above + stats.binom.cdf(np.floor(n * (p - t)), n, p)

    return Contest(lambda: bounds.ExactBinomial(p).tail(n, t), {"SciPy": by_scipy})


def exact_radii(count: int) -> Contest:
    """One side only, since no peer has two."""
    n, p = sizes(count), 0.3
    peers = {"SciPy": lambda: stats.binom.isf(0.05, n, p) / n - p}
    return Contest(lambda: bounds.ExactBinomial(p).radius(n, 0.05, "upper"), peers, atol=1e-14)


def normal_radii(count: int) -> Contest:
    """The sub-Gaussian bounds share this code."""
    n = sizes(count)
    peers = {"SciPy": lambda: stats.norm.isf(0.025, scale=np.sqrt(2 / n))}
    return Contest(lambda: bounds.NormalApproximation(2).radius(n, 0.05), peers)


def band(x: Floats) -> Contest:
    """The peers give the distribution function, and NumPy adds the band."""
    radius = np.sqrt(np.log(40) / (2 * len(x)))

    def around(cdf: Floats) -> tuple[Floats, Floats]:
        return (cdf - radius).clip(0, 1), (cdf + radius).clip(0, 1)

    def by_statsmodels() -> tuple[Floats, Floats]:
        steps = ECDF(x)  # it has a step for each copy of a value
        return around(steps.y[np.append(steps.x[1:] > steps.x[:-1], True)][1:])

    peers = {
        "SciPy": lambda: around(stats.ecdf(x).cdf.probabilities),
        "statsmodels": by_statsmodels,
    }
    return Contest(lambda: bounds.dkw_band(x)[2:4], peers, atol=1e-12)


def plan(ratio: float = 1) -> Contest:
    """A sample size, and the power at it."""

    def ours() -> tuple[float, float]:
        n = ab.sample_size(0.10, 0.11, ratio=ratio)
        return n, ab.power(0.10, 0.11, n, ratio=ratio)

    def by_statsmodels() -> tuple[float, float]:
        design = -0.01, 0.11  # A's rate less B's, and B's rate
        n = np.ceil(proportion.samplesize_proportions_2indep_onetail(*design, 0.8, ratio))
        return n, proportion.power_proportions_2indep(*design, n, ratio, return_results=False)

    return Contest(ours, {"statsmodels": by_statsmodels})


def compare() -> Contest:
    """A score interval; statsmodels finds its ends to about four digits."""
    interval = partial(proportion.confint_proportions_2indep, method="score", correction=False)
    peers = {"statsmodels": lambda: interval(1120, 10_000, 1000, 10_000)}
    return Contest(lambda: ab.compare((1000, 1120), (10_000, 10_000)).interval, peers, rtol=1e-3)


def analysis(n: int, count: int = 3) -> Contest:
    """Revenue in `count` arms. The peer does only Welch's tests, with their intervals."""
    x = table(n, 2)
    arms = np.resize(["A", *(f"B{i}" for i in range(1, count))], n)
    users = pd.DataFrame({"arm": arms, "revenue": (x[:, 0] > 1) * np.exp(x[:, 1])})

    def ours() -> list[tuple[float, ...]]:
        result = ab.analyze(users, arm="arm", outcome="revenue", control="A")
        return [(effect.p_value, *effect.interval) for effect in result.values()]

    def by_scipy() -> list[tuple[float, ...]]:
        control, *others = (y.to_numpy() for _, y in users.groupby("arm")["revenue"])
        tests = [stats.ttest_ind(y, control, equal_var=False) for y in others]
        return [(test.pvalue, *test.confidence_interval()) for test in tests]

    return Contest(ours, {"pandas and SciPy": by_scipy})


def monitor(x: Floats) -> Contest:
    """A look after each visitor to both arms, who succeeds if x is above 1."""
    successes, trials = (x > 1).cumsum(axis=0), np.ones_like(x).cumsum(axis=0)
    return Contest(lambda: ab.monitor(successes, trials, len(x)).lower, {})


def holm(x: Floats) -> Contest:
    """Adjust the p-values of these z statistics."""
    p = 2 * special.ndtr(-abs(x))

    def theirs() -> Floats:
        with mock.patch("gc.collect", int):  # a collection would take nearly all of its time
            return multitest.multipletests(p, method="holm")[1]

    return Contest(lambda: ab.holm(p).adjusted, {"statsmodels": theirs})


def posterior(log_joint: Floats) -> Contest:
    """`log_posterior` shares this code."""
    peers = {"SciPy": lambda: special.softmax(log_joint, axis=1)}
    return Contest(lambda: decisions.posterior(log_joint), peers, atol=1e-300)


def least_cost(log_joint: Floats) -> Contest:
    """`plug_in` shares this code."""
    chances, costs = decisions.posterior(log_joint), 1 - np.eye(log_joint.shape[1])
    return Contest(lambda: decisions.least_cost_decision(chances, costs), {})


def robust_means(x: Floats) -> Contest:
    """The two estimates of a mean that come with a guarantee."""
    low, high = x.min(), x.max()
    return Contest(
        lambda: (bounds.median_of_means(x), *bounds.empirical_bernstein(x, 0.05, low, high)), {}
    )


def rademacher(table: Floats) -> Contest:
    """Each column is a function."""
    return Contest(lambda: bounds.rademacher_complexity(table.T), {})


def line(n: int) -> Floats:
    """n normal numbers."""
    return data.draw("normal", n, 1)[:, 0]


def table(n: int, d: int) -> Floats:
    """n rows of d normal numbers."""
    return data.draw("normal", n, d)


def alone(call: Call) -> Contest:
    """Work that no peer does."""
    return Contest(call, {})


EXPONENTIAL = bounds.Chernoff(lambda s: -np.log(1 - s), mean=1, domain=(-np.inf, 1))
CONTESTS = {
    "One Clopper-Pearson interval": lambda: intervals("beta", 11, 100),
    "10k Clopper-Pearson intervals": lambda: intervals("beta", np.arange(10_001), 10_000),
    "One Wilson interval": lambda: intervals("wilson", 11, 100),
    "100k Wilson intervals": lambda: intervals("wilson", np.arange(100_001), 100_000),
    "One exact binomial tail": lambda: exact_tails(1),
    "10k exact binomial tails": lambda: exact_tails(10_000),
    "One exact binomial radius": lambda: exact_radii(1),
    "10k exact binomial radii": lambda: exact_radii(10_000),
    "One normal radius": lambda: normal_radii(1),
    "100k normal radii": lambda: normal_radii(100_000),
    "DKW band, 100 points": lambda: band(line(100)),
    "DKW band, 1M points": lambda: band(line(10**6)),
    "One A/B plan": plan,
    "One A/B plan, unequal arms": lambda: plan(0.25),
    "One A/B comparison": compare,
    "A/B analysis of revenue, 3k users": lambda: analysis(3000),
    "A/B analysis of revenue, 1M users": lambda: analysis(10**6),
    "Holm's correction, 100 tests": lambda: holm(line(100)),
    "Holm's correction, 100k tests": lambda: holm(line(100_000)),
    "Bayes' rule, 100 rows of 3 classes": lambda: posterior(table(100, 3)),
    "Bayes' rule, 1M rows of 3 classes": lambda: posterior(table(10**6, 3)),
    "Least-cost decisions, 1M rows of 3 classes": lambda: least_cost(table(10**6, 3)),
    "A/B monitor, 100k looks": lambda: monitor(table(100_000, 2)),
    "Sample sizes under every bound, t = 0.0001": lambda: alone(
        lambda: bounds.tabulate(t=1e-4, p=0.3)["exact binomial"]
    ),
    "10k Chernoff-KL radii": lambda: alone(
        lambda: bounds.ChernoffKL(0.3).radius(sizes(10_000), 0.05)
    ),
    "One radius by Chernoff's method": lambda: alone(lambda: EXPONENTIAL.radius(100, 0.05)),
    "10k VC bounds, dimension 100": lambda: alone(lambda: bounds.vc_gap(sizes(10_000), 100)),
    "Median of means and empirical Bernstein, 1M points": lambda: robust_means(line(10**6)),
    "Rademacher complexity, 100 functions on 1000 points": lambda: rademacher(table(1000, 100)),
}
ROWS = [Row(name, contest) for name, contest in CONTESTS.items()]

SWEEPS = [
    Sweep("DKW band", 100_000, (1,), lambda x, _: band(x[:, 0])),
    Sweep(
        "Median of means, empirical Bernstein", 100_000, (1,), lambda x, _: robust_means(x[:, 0])
    ),
    Sweep("Rademacher complexity", 1000, (3, 30), lambda x, _: rademacher(x)),
    Sweep("A/B monitor", 10_000, (2,), lambda x, _: monitor(x)),
    Sweep("Holm's correction", 10_000, (1,), lambda x, _: holm(x[:, 0])),
    Sweep("Bayes' rule", 10_000, (2, 7, 30), lambda x, _: posterior(x)),
    Sweep("Least-cost decisions", 10_000, (2, 7, 30), lambda x, _: least_cost(x)),
]
