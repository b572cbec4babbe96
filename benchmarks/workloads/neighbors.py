"""Workloads for neighbour and histogram rules."""

from collections.abc import Callable
from functools import partial
from typing import Any

import faiss
import numpy as np
from pykdtree.kdtree import KDTree
from scipy import sparse, spatial
from sklearn import neighbors

from benchmarks.data import draw, responses
from benchmarks.harness import Call, Contest, Workload
from benchmarks.smoothers import MOST_TREE_DIMENSIONS, nearest_neighbors
from mlstat._checks import Floats
from mlstat.estimators import LocalClassifier, LocalRegressor
from mlstat.weights import HistogramWeights, KernelWeights, NeighborWeights, WeightRule

K = 15


def images(n: int, seed: int = 0) -> Floats:
    """784 columns with 20 factors behind them, clipped as pixels are, so that some are constant."""
    loadings = np.random.default_rng(0).normal(size=(20, 784)) * np.linspace(0, 0.2, 784)
    return (draw("normal", n, 20, seed) @ loadings - 0.3).clip(0, 1)


def _squares(x: Floats, query: Floats) -> Floats:
    """NumPy's quickest pass for one query; the constant |query|^2 is left out."""
    return np.einsum("ij,ij->i", x, x) - x @ (2 * query[0])


def one_query(name: str, n: int, d: int, scale: int) -> Contest:
    """Fit, and predict at one point. The peers keep no copy of the data, and NumPy checks none."""
    x, query, h = draw("normal", n * scale, d), draw("normal", 1, d, 1), np.sqrt(d) / 8
    y = responses(x)

    def by_kernel() -> Floats:
        squares = _squares(x, query)
        weights = np.exp((squares.min() - squares) / (2 * h**2))
        return weights @ y / weights.sum()

    brute = neighbors.KNeighborsRegressor(K, algorithm="brute")
    by_neighbors: dict[str, Call] = {
        "NumPy": lambda: y[np.argpartition(_squares(x, query), K)[:K]].mean(),
        "scikit-learn": lambda: brute.fit(x, y).predict(query),
        "faiss": lambda: y[faiss.knn(query.astype("f"), x.astype("f"), K)[1]].mean(),
    }
    contests: dict[str, tuple[WeightRule, dict[str, Call]]] = {
        "k-NN": (NeighborWeights(K), by_neighbors),
        "kernel": (KernelWeights(h), {"NumPy": by_kernel}),
        "cells": (
            HistogramWeights(1),
            {"NumPy": lambda: y[(np.floor(x) == np.floor(query)).all(axis=1)].mean()},
        ),
    }
    rule, peers = contests[name]
    return Contest(
        lambda: LocalRegressor(rule).fit(x, y).predict(query)[0],
        peers,
        atol=1e-9,
        approximate=("faiss",),
    )


def query_by_query(n: int, d: int, calls: int, scale: int) -> Contest:
    """Fit k-NN once, and predict one row in each call."""
    x, queries = draw("normal", n * scale, d), draw("normal", calls, d, 1)[:, None]
    y = responses(x)

    def by_model(model: Any) -> list[float]:
        model.fit(x, y)
        return [model.predict(query)[0] for query in queries]

    def by_tree(build: Callable[[Floats], Any]) -> list[float]:
        tree = build(x)
        return [y[tree.query(query, K)[1]].mean() for query in queries]

    def by_faiss() -> list[float]:
        singles = x.astype("f")
        return [y[faiss.knn(query.astype("f"), singles, K)[1]].mean() for query in queries]

    peers: dict[str, Call] = {"faiss": by_faiss}
    if d <= MOST_TREE_DIMENSIONS:
        peers = {
            "SciPy": lambda: by_tree(partial(spatial.KDTree, balanced_tree=False)),
            "pykdtree": lambda: by_tree(KDTree),
            "scikit-learn": lambda: by_model(neighbors.KNeighborsRegressor(K)),
        }
    ours = LocalRegressor(NeighborWeights(K))
    return Contest(lambda: by_model(ours), peers, atol=1e-9, approximate=("faiss",))


def many_labels(scale: int) -> Contest:
    """One neighbour decides, since the peer breaks tied votes the other way."""
    x, query = draw("normal", 50_000 * scale, 2), draw("normal", 10_000, 2, 1)
    y, peer = np.arange(len(x)) % 1000, neighbors.KNeighborsClassifier(1, n_jobs=2)
    return Contest(
        lambda: LocalClassifier(NeighborWeights(1)).fit(x, y).predict(query),
        {"scikit-learn": lambda: peer.fit(x, y).predict(query)},
    )


def many_kernel_classes(scale: int) -> Contest:
    """The probabilities of 100 classes under a Gaussian kernel."""
    x, query = draw("normal", 10_000 * scale, 8), draw("normal", 2000, 8, 1)
    y, halves = np.arange(len(x)) % 100, np.einsum("ij,ij->i", x, x)[:, None] / 2
    members = sparse.csr_array((np.ones(len(x)), (y, np.arange(len(x)))))

    def by_numpy() -> Floats:
        sums = np.hstack([members @ np.exp(x @ part.T - halves) for part in np.split(query, 100)])
        return (sums / sums.sum(axis=0)).T

    model = LocalClassifier(KernelWeights(1))
    return Contest(lambda: model.fit(x, y).predict_proba(query), {"NumPy": by_numpy})


def _shaped(shape: str, scale: int) -> Contest:
    x, query = draw(shape, 20_000 * scale, 20), draw(shape, 5000, 20, 1)
    return nearest_neighbors(x, query)


WORKLOADS = [
    *(
        Workload(f"One query, {name}, {n:,} by {d}", "points", partial(one_query, name, n, d))
        for name, n, d in [
            ("k-NN", 500_000, 2),
            ("k-NN", 5000, 784),
            ("kernel", 100_000, 20),
            ("cells", 500_000, 3),
        ]
    ),
    *(
        Workload(
            f"k-NN, {calls} single queries, {n:,} by {d}",
            "points",
            partial(query_by_query, n, d, calls),
        )
        for n, d, calls in [(100_000, 2, 500), (5000, 784, 100)]
    ),
    Workload("k-NN, 1,000 classes, 50,000 by 2", "points", many_labels),
    Workload("Kernel rule, 100 classes, 10,000 by 8", "points", many_kernel_classes),
    Workload(
        "k-NN, 10,000 by 784 pixels, 1,000 queries",
        "queries",
        lambda scale: nearest_neighbors(images(10_000), images(1000 * scale, 1)),
    ),
    *(
        Workload(f"k-NN, {shape}, 20,000 by 20", "points", partial(_shaped, shape))
        for shape in ("clustered", "heavy-tailed", "tied")
    ),
]
