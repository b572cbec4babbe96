"""Workloads for densities and smoothers of a given bandwidth."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import spatial, special

from benchmarks import numpy_peers
from benchmarks.data import draw, scott
from benchmarks.harness import Call, Contest, Workload
from mlstat._checks import Floats
from mlstat.estimators import KernelDensity

CALLS = 200  # single queries after one fit


def _gaussian_pass(x: Floats, h: float, query: Floats) -> Floats:
    """One pass over the points for each query. Beyond a line, a product beats differences."""
    z, d = x / h, x.shape[1]
    if d == 1:
        means = [np.exp(-0.5 * (z[:, 0] - q) ** 2).mean() for q in query[:, 0] / h]
    else:
        halves = np.einsum("ij,ij->i", z, z) / 2
        means = [np.exp(z @ q - halves - q @ q / 2).mean() for q in query / h]
    return np.array(means) / (2 * np.pi * h**2) ** (d / 2)


def _one_at_a_time(estimate: KernelDensity, x: Floats, query: Floats) -> Floats:
    estimate.fit(x)
    return np.concatenate([estimate.pdf(row[None]) for row in query])


def single_queries(n: int, d: int, calls: int, scale: int) -> Contest:
    """Fit a Gaussian estimate once, and ask for one density at a time."""
    x, query = draw("normal", scale * n, d), draw("normal", calls, d, seed=1)
    h = scott(x)
    peers: dict[str, Call] = {"NumPy": partial(_gaussian_pass, x, h, query)}
    return Contest(partial(_one_at_a_time, KernelDensity(h), x, query), peers)


def single_windows(n: int, calls: int, scale: int) -> Contest:
    """The same under Epanechnikov's kernel in the plane, where a peer may keep a tree."""
    x, query, h = draw("normal", scale * n, 2), draw("normal", calls, 2, seed=1), 0.2

    def from_rows(rows: Floats, q: Floats) -> float:
        squares = spatial.distance.cdist(q[None], rows, "sqeuclidean")
        return float(np.sum(1 - squares[squares < h**2] / h**2)) * 2 / (np.pi * h**2 * len(x))

    def by_tree() -> list[float]:
        tree = spatial.KDTree(x, balanced_tree=False)
        return [from_rows(x[tree.query_ball_point(q, h)], q) for q in query]

    return Contest(
        partial(_one_at_a_time, KernelDensity(h, "epanechnikov"), x, query),
        {"NumPy": lambda: [from_rows(x, q) for q in query], "SciPy": by_tree},
    )


def many_columns(n: int, d: int, kernel: str, scale: int) -> Contest:
    """Log densities at 2,000 queries. The peer takes its distances from a matrix product."""
    x, query = draw("normal", scale * n, d), draw("normal", 2000, d, seed=1)
    h, log_ball = 1.5, d / 2 * math.log(math.pi) - special.gammaln(d / 2 + 1)
    is_gaussian = kernel == "gaussian"
    log_mass = d / 2 * math.log(2 * math.pi) if is_gaussian else log_ball + special.gammaln(d + 1)

    def log_sums(table: Floats, _: int) -> Floats:
        exponents = table if is_gaussian else -np.sqrt(-2 * table)
        return np.log(np.exp(exponents, out=exponents).sum(axis=1))

    def by_numpy() -> Floats:
        logs = numpy_peers._over_chunks(x / h, query / h, log_sums)
        return logs - math.log(len(x)) - d * math.log(h) - float(log_mass)

    return Contest(
        lambda: KernelDensity(h, kernel).fit(x).score_samples(query), {"NumPy": by_numpy}
    )


def bounded(scale: int) -> Contest:
    """Read an estimate between two bounds at all its points. No peer is exact in linear time."""
    x = abs(draw("normal", scale * 100_000, 1))
    return Contest(lambda: KernelDensity(0.05, bounds=(0, 9)).fit(x).pdf(x), {})


def default(shape: str, n: int, d: int, scale: int) -> Contest:
    """Choose the widths, and read a hundred densities. No peer has such a rule."""
    x, query = draw(shape, scale * n, d), draw(shape, 100, d, seed=1)
    return Contest(lambda: KernelDensity().fit(x).score_samples(query), {})


def long_tailed_grid(scale: int) -> Contest:
    """Far points need grid lines of their own, so the grid grows faster than the sample."""
    x = draw("heavy-tailed", scale * 100_000, 2)
    return Contest(lambda: KernelDensity(scott(x)).fit(x).grid().density, {})


CONTESTS: dict[str, Callable[[int], Contest]] = {
    "fit and one query, 1M points, d = 1": partial(single_queries, 10**6, 1, 1),
    "fit and one query, 100k points, d = 13": partial(single_queries, 10**5, 13, 1),
    "Epanechnikov, fit and one query, 300k points": partial(single_windows, 300_000, 1),
    "200 single queries, 100k points, d = 1": partial(single_queries, 10**5, 1, CALLS),
    "200 single queries, 10k points, d = 64": partial(single_queries, 10**4, 64, CALLS),
    "Epanechnikov, 200 single queries, 100k points": partial(single_windows, 10**5, CALLS),
    "10k by 2k, d = 64": partial(many_columns, 10_000, 64, "gaussian"),
    "3k by 2k, d = 784": partial(many_columns, 3000, 784, "gaussian"),
    "Laplace, 5k by 2k, d = 64": partial(many_columns, 5000, 64, "laplace"),
    "two bounds, 100k by 100k": bounded,
    "by default, 100k heavy-tailed points, d = 2": partial(default, "heavy-tailed", 10**5, 2),
    "by default, 10k clustered points, d = 13": partial(default, "clustered", 10**4, 13),
}
WORKLOADS = [Workload(f"Density, {name}", "points", contest) for name, contest in CONTESTS.items()]
WORKLOADS += [
    Workload(
        "Density, a grid over 100k heavy-tailed points, d = 2", "points", long_tailed_grid, True
    )
]
