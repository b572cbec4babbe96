"""The rows and sweeps for density estimates and their bandwidths."""

from functools import partial
from typing import Any

import KDEpy
import numpy as np
from scipy import spatial, stats
from sklearn import neighbors
from statsmodels.nonparametric.api import KDEMultivariate, KDEUnivariate

from benchmarks import numpy_peers
from benchmarks.data import on_normal_data, scott
from benchmarks.harness import MOST_PAIRS, Call, Contest, Row, Sweep
from mlstat._checks import Floats
from mlstat.estimators import (
    KernelDensity,
    held_out_score,
    least_squares_score,
    leave_one_out_score,
)

# The peers underflow where the density is tiny.
UNDERFLOW = 1e-280


def gaussian(x: Floats, query: Floats) -> Contest:
    """Fit a Gaussian estimate, and evaluate it."""
    h, peers = scott(x), dict[str, Call]()
    if len(x) <= 1000:  # small cases compare estimators, which validate their input
        estimator = partial(neighbors.KernelDensity, bandwidth=h, algorithm="kd_tree", leaf_size=99)
        peers["scikit-learn"] = lambda: np.exp(estimator().fit(x).score_samples(query))
    elif len(x) * len(query) <= MOST_PAIRS:
        peers["NumPy"] = lambda: numpy_peers.density(x, query, h)
    return Contest(lambda: KernelDensity(h).fit(x).pdf(query), peers, 1e-7, UNDERFLOW)


def whitened_gaussian(x: Floats, query: Floats) -> Contest:
    """The same with SciPy, whose kernel has the shape of the sample covariance."""
    x = np.ascontiguousarray(x @ np.linalg.inv(np.linalg.cholesky(np.atleast_2d(np.cov(x.T)))).T)
    contest = gaussian(x, query)
    scipy = {"SciPy": lambda: stats.gaussian_kde(x.T, scott(x))(query.T)}
    return Contest(contest.ours, contest.peers | scipy)


def epanechnikov(x: Floats, query: Floats, h: float | None = None) -> Contest:
    """The peer lists the pairs that are within one bandwidth."""
    width, d = h or scott(x), x.shape[1]
    peak = KernelDensity(width, "epanechnikov").fit(np.zeros((1, d))).pdf(np.zeros((1, d)))[0]

    def from_pairs() -> Floats:
        trees = [spatial.KDTree(points, balanced_tree=False) for points in (query, x)]
        pairs = trees[0].sparse_distance_matrix(trees[1], width, output_type="ndarray")
        return np.bincount(pairs["i"], 1 - (pairs["v"] / width) ** 2, len(query)) * peak / len(x)

    return Contest(
        lambda: KernelDensity(width, "epanechnikov").fit(x).pdf(query),
        {"SciPy": from_pairs} if h or len(x) * len(query) <= MOST_PAIRS else {},
        atol=1e-12,
    )


def grid(x: Floats, _: Floats, peer: bool = False) -> Contest:
    """Both bin the data, so they agree only roughly: KDEpy's bins are as wide as the grid's."""
    h, d = scott(x), x.shape[1]
    ours = partial(lambda n: KernelDensity(h).fit(x).grid(n), (1024, 256)[d - 1] if peer else None)
    points = ours().points.reshape(-1, d)
    peers = {"KDEpy": lambda: KDEpy.FFTKDE(bw=h).fit(x).evaluate(points)} if peer else {}
    return Contest(lambda: ours().density.ravel(), peers, rtol=0, atol=1e-3)


def leave_one_out(x: Floats, _: Floats) -> Contest:
    """Score thirty bandwidths."""
    bandwidths = np.geomspace(0.02, 2, 30)
    peers = {"NumPy": lambda: numpy_peers.leave_one_out(x, bandwidths)} if len(x) <= 5000 else {}
    return Contest(lambda: leave_one_out_score(x, bandwidths), peers, rtol=1e-8)


def other_scores(x: Floats, held_out: Floats) -> Contest:
    """Score ten bandwidths by a held-out sample, and by least squares."""
    sizes, n = np.geomspace(0.2, 2, 10), len(x)

    def numpy() -> Floats:
        density, own = partial(numpy_peers.density, x), 1 / (2 * np.pi * sizes**2)
        squared = np.array([density(x, np.sqrt(2) * h).mean() for h in sizes])
        left_out = (n * np.array([density(x, h).mean() for h in sizes]) - own) / (n - 1)
        return np.append(
            [np.log(density(held_out, h)).sum() for h in sizes], squared - 2 * left_out
        )

    return Contest(
        lambda: np.append(held_out_score(x, held_out, sizes), least_squares_score(x, sizes)),
        {"NumPy": numpy},
    )


def selector(x: Floats, query: Floats, **options: Any) -> Contest:
    """Choose a bandwidth and evaluate. No peer has the same rule."""
    return Contest(lambda: KernelDensity(**options).fit(x).pdf(query), {})


def bounded(x: Floats, _: Floats) -> Contest:
    """Reflect at zero. The peer is SciPy's estimate, read at each query and at its image."""
    values, query, h = abs(x[:, 0]), np.linspace(0, 4, 1000), scott(x)

    def by_scipy() -> Floats:
        estimate = stats.gaussian_kde(values, h / values.std(ddof=1))
        return np.asarray(estimate(query) + estimate(-query))

    return Contest(
        lambda: KernelDensity(h, bounds=(0, np.inf)).fit(values).pdf(query), {"SciPy": by_scipy}
    )


def band(x: Floats, _: Floats) -> Contest:
    """SciPy's intervals are pointwise and have no bias correction, so only times compare."""
    values, query = x[:, 0], np.linspace(-3, 3, 100)

    def by_scipy() -> Any:
        return stats.bootstrap(
            [values],
            lambda resample: stats.gaussian_kde(resample)(query),
            n_resamples=1000,
            method="percentile",
            rng=0,
        ).confidence_interval

    return Contest(
        lambda: KernelDensity().fit(values).confidence_band(query),
        {"SciPy": by_scipy},
        approximate=("SciPy",),
    )


def rule_of_thumb(x: Floats, _: Floats) -> Contest:
    """Silverman's bandwidth and a grid. statsmodels divides the IQR by 1.349, and we by 1.34."""

    def ours() -> Floats:
        return KernelDensity("silverman").fit(x).grid(1024).density.max()

    def by_statsmodels() -> Floats:
        return KDEUnivariate(x[:, 0]).fit(bw="silverman", gridsize=1024).density.max()

    return Contest(ours, {"statsmodels": by_statsmodels}, rtol=0.01)


def plug_in(x: Floats, _: Floats) -> Contest:
    """KDEpy's improved Sheather-Jones rule has the same target, but misses it on normal data."""
    peers = {"KDEpy": lambda: KDEpy.bw_selection.improved_sheather_jones(x)}
    return Contest(
        lambda: KernelDensity("sheather-jones").fit(x).bandwidth_,
        peers,
        0.25,
        approximate=("KDEpy",),
    )


def likelihood_bandwidth(x: Floats, _: Floats) -> Contest:
    """Both maximise the leave-one-out likelihood."""
    peers = {"statsmodels": lambda: KDEMultivariate(x, "c", "cv_ml", rng=0).bw[0]}
    return Contest(lambda: KernelDensity("loo").fit(x).bandwidth_, peers, rtol=0.01)


def sample(x: Floats, _: Floats) -> Contest:
    """Draw a million points; the quartiles of their first column must agree."""
    h, n = scott(x), 10**6
    peers = {
        "scikit-learn": lambda: neighbors.KernelDensity(bandwidth=h).fit(x).sample(n, 0),
        "SciPy": lambda: stats.gaussian_kde(x.T, h).resample(n, np.random.default_rng(0)).T,
    }
    return Contest(
        lambda: KernelDensity(h).fit(x).sample(n, seed=0),
        peers,
        atol=0.01,
        summarise=lambda draws: np.quantile(draws[:, 0], [0.25, 0.5, 0.75]),
    )


ROWS = [
    *(
        Row(
            f"Gaussian density, 20k by 20k, d = {d}",
            on_normal_data(whitened_gaussian, 20_000, 20_000, d),
        )
        for d in (1, 2, 8)
    ),
    Row("Gaussian density, 100 by 100, d = 2", on_normal_data(gaussian, 100, 100, 2)),
    Row(
        "Epanechnikov density, 100k by 100k, d = 2",
        on_normal_data(epanechnikov, 10**5, 10**5, 2, h=0.1),
    ),
    Row("Grid of 1024, 1M points", on_normal_data(grid, 10**6, 0, 1, peer=True)),
    Row("Grid of 256 by 256, 1M points", on_normal_data(grid, 10**6, 0, 2, peer=True)),
    Row(
        "Leave-one-out, 5k points, d = 2, 30 bandwidths",
        on_normal_data(leave_one_out, 5000, 0, 2),
    ),
    Row(
        "Held-out and least-squares scores, 5k points, d = 2",
        on_normal_data(other_scores, 5000, 5000, 2),
    ),
    Row("Silverman's rule and a grid, 100k points", on_normal_data(rule_of_thumb, 10**5, 0, 1)),
    Row("Sheather-Jones bandwidth, 100k points", on_normal_data(plug_in, 10**5, 0, 1)),
    Row("Leave-one-out bandwidth, 1k points", on_normal_data(likelihood_bandwidth, 1000, 0, 1)),
    Row("Density with a bound, 10k points", on_normal_data(bounded, 10_000, 0, 1)),
    Row("Density's confidence band, 1k points", on_normal_data(band, 1000, 0, 1)),
    Row("1M draws from a density, d = 2", on_normal_data(sample, 10_000, 0, 2)),
]

SWEEPS = [
    Sweep("Gaussian density", 10_000, (1, 2, 3, 13), gaussian),
    Sweep("Epanechnikov density", 10_000, (1, 3, 13), epanechnikov),
    Sweep("Density on a grid", 10_000, (1, 2), grid, mostly_fit=True),
    Sweep("Leave-one-out, 30 bandwidths", 2000, (1, 2, 5), leave_one_out, mostly_fit=True),
    Sweep("Automatic bandwidth", 10_000, (1, 2, 5), selector, mostly_fit=True),
    Sweep(
        "Bandwidth by leave-one-out",
        10_000,
        (1, 2, 5),
        partial(selector, bandwidth="loo"),
        mostly_fit=True,
    ),
    Sweep(
        "Bandwidth by least squares",
        10_000,
        (1, 5),
        partial(selector, bandwidth="lscv"),
        mostly_fit=True,
    ),
    Sweep(
        "Bandwidth by a held-out set",
        10_000,
        (1, 5),
        partial(selector, bandwidth="held-out"),
        mostly_fit=True,
    ),
    Sweep("Adaptive density", 10_000, (1, 3), partial(selector, adaptive_k=10), mostly_fit=True),
    Sweep("Laplace density", 10_000, (1, 3), partial(selector, kernel="laplace"), mostly_fit=True),
]
