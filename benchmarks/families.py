"""The rows for exponential families and conjugate priors."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import stats
from sklearn.covariance import EmpiricalCovariance

from benchmarks import data
from benchmarks.harness import Contest, Row, Sweep
from mlstat import families
from mlstat._checks import Floats


def counts(x: Floats) -> Floats:
    """Counts with the shape of x."""
    return np.floor(3 * abs(x))


def gaussian(x: Floats, query: Floats) -> Contest:
    """Fit, and find the log density at the queries."""
    d = x.shape[1]

    def by_scikit_learn() -> Floats:
        fit = EmpiricalCovariance().fit(x)
        return -(fit.mahalanobis(query) + np.linalg.slogdet(2 * np.pi * fit.covariance_)[1]) / 2

    def by_scipy() -> Floats:
        law = stats.norm if d == 1 else stats.multivariate_normal
        return np.ravel(law.logpdf(query, *law.fit(x)))

    peers = {"SciPy": by_scipy, "scikit-learn": by_scikit_learn}
    return Contest(lambda: families.Gaussian(d).fit(x).log_density(query), peers, rtol=1e-8)


def gamma(x: Floats, query: Floats) -> Contest:
    """Fit, and find the log density at the queries."""
    sample, spots = abs(x[:, 0]) + 0.1, abs(query[:, 0]) + 0.1
    peers = {"SciPy": lambda: stats.gamma.logpdf(spots, *stats.gamma.fit(sample, floc=0))}
    return Contest(lambda: families.Gamma().fit(sample).log_density(spots), peers, atol=1e-9)


def beta(x: Floats, query: Floats) -> Contest:
    """Dirichlet fits share this code. SciPy's fit is good to about eight digits."""
    sample, spots = (np.arctan(values[:, 0]) / np.pi + 0.5 for values in (x, query))
    peers = {"SciPy": lambda: stats.beta.logpdf(spots, *stats.beta.fit(sample, floc=0, fscale=1))}
    return Contest(lambda: families.Beta().fit(sample).log_density(spots), peers, 1e-6, 1e-6)


def poisson(x: Floats, query: Floats) -> Contest:
    """The other families of counts share this code. The peer's fit is a bare mean."""
    sample, spots = counts(x[:, 0]), counts(query[:, 0])
    peers = {"SciPy": lambda: stats.poisson.logpmf(spots, sample.mean())}
    return Contest(lambda: families.Poisson().fit(sample).log_density(spots), peers)


def dirichlet_multinomial(x: Floats, query: Floats) -> Contest:
    """Update and predict. The beta-binomial and gamma-Poisson priors share this code."""
    sample, rows, alpha = counts(x), counts(query) + 1, np.ones(x.shape[1])

    def by_scipy() -> Floats:
        return stats.dirichlet_multinomial.logpmf(rows, alpha + sample.sum(0), rows.sum(1))

    def ours() -> Floats:
        return families.DirichletMultinomial(alpha).update(sample).log_predictive(rows)

    # SciPy subtracts log Gammas of the total count, and so loses digits.
    return Contest(ours, {"SciPy": by_scipy}, atol=1e-13 * sample.sum())


def normal_wishart(x: Floats, query: Floats) -> Contest:
    """Update and predict. The peer is given the textbook update."""
    n, d = x.shape

    def by_scipy() -> Floats:
        mean = x.sum(axis=0) / (n + 1)
        scatter = np.eye(d) + x.T @ x - (n + 1) * np.outer(mean, mean)
        shape = scatter * (n + 2) / (n + 1) ** 2
        return np.ravel(stats.multivariate_t.logpdf(query, mean, shape, n + 1))

    def ours() -> Floats:
        prior = families.NormalWishart(np.zeros(d), 1, d, np.eye(d))
        return prior.update(x).log_predictive(query)

    return Contest(ours, {"SciPy": by_scipy}, rtol=1e-7)


def credible_interval() -> Contest:
    """For a rate, after 11 successes in 100 trials."""
    peers = {"SciPy": lambda: stats.beta.interval(0.95, 1 + 11, 1 + 89)}
    return Contest(lambda: families.BetaBinomial().update(11, 100).interval(), peers)


def penalised_mode() -> Contest:
    """Both penalties, on the logits of a categorical family."""
    x = np.random.default_rng(2027).integers(100, size=100_000)
    return Contest(lambda: families.Categorical(100).posterior_mode(x, l1=1, l2=1).mean, {})


def _on_normal_data(contest: Callable[[Any, Any], Contest], n: int, d: int) -> Contest:
    return contest(data.draw("normal", n, d), data.draw("normal", n, d, seed=1))


SWEEPS = [
    Sweep("Gaussian fit and density", 100_000, (1, 3, 12), gaussian),
    Sweep("Gamma fit and density", 100_000, (1,), gamma),
    Sweep("Beta fit and density", 100_000, (1,), beta),
    Sweep("Poisson fit and probabilities", 100_000, (1,), poisson),
    Sweep("Dirichlet update and prediction", 10_000, (6, 30), dirichlet_multinomial),
    Sweep("Normal-Wishart update and prediction", 10_000, (3, 12), normal_wishart),
]
ROWS = [
    Row(f"{sweep.name}, {size} points, d = {d}", partial(_on_normal_data, sweep.contest, n, d))
    for sweep in SWEEPS
    for d in sweep.dimensions[:1]
    for size, n in [("100", 100), ("100k", 100_000)]
] + [
    Row("One credible interval", credible_interval),
    Row("Penalised mode, 100 categories", penalised_mode),
]
