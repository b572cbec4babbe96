"""Workloads for the local methods' automatic choices.

Where both sides tune a size, their predictions differ, so the errors on new rows must agree. Among
many classes they do not: we tune the log loss, and the peer, which tunes the errors, makes fewer.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.data import draw, responses
from benchmarks.harness import Contest, Workload
from mlstat._checks import Floats, Integers
from mlstat.estimators import LocalClassifier, LocalRegressor
from mlstat.weights import KernelWeights

KS = [1, 3, 9, 27, 81]
Sample = Callable[[int], tuple[Floats, Any]]


def blobs(n: int, d: int, classes: int, spacing: float = 1.0) -> tuple[Floats, Integers]:
    """Overlapping normal classes."""
    rng, labels = np.random.default_rng(0), np.arange(n) % classes
    return spacing * rng.normal(size=(classes, d))[labels] + rng.normal(size=(n, d)), labels


def images(n: int) -> tuple[Floats, Integers]:
    """Ten classes of 784 whole numbers from 0 to 255, mostly 0, with a blank border."""
    rng, (causes, labels) = np.random.default_rng(1), blobs(n, 20, 10, spacing=0.7)
    pixels = 13 * causes @ rng.normal(size=(20, 784)) + rng.uniform(-180, 60, 784)
    pixels[:, :60] = 0
    return pixels.clip(0, 255).round(), labels


def wave(n: int, d: int, shape: str = "normal") -> tuple[Floats, Floats]:
    """Points, and a noisy wave along their first column."""
    return (x := draw(shape, n, d)), responses(x)


def grid_search(x: Floats, y: Any, query: Floats) -> Any:
    """k-NN on standardised columns, with one of five values of k chosen on five folds."""
    kind = KNeighborsRegressor if y.dtype.kind == "f" else KNeighborsClassifier
    grid = {f"{kind.__name__.lower()}__n_neighbors": KS}
    model = make_pipeline(StandardScaler(), kind(algorithm="brute" if x.shape[1] > 5 else "auto"))
    with warnings.catch_warnings(action="ignore"):  # of classes with few rows
        return GridSearchCV(model, grid).fit(x, y).predict(query)


def one_search(x: Floats, labels: Integers, query: Floats) -> Any:
    """The same choice by leave-one-out, from one search, where a grid search is too slow."""
    scaler = StandardScaler().fit(x)
    z = scaler.transform(x)
    votes = labels[NearestNeighbors(n_neighbors=KS[-1]).fit(z).kneighbors(return_distance=False)]
    table = np.eye(labels.max() + 1)[votes]
    k = max(KS, key=lambda k: np.mean(table[:, :k].sum(axis=1).argmax(axis=1) == labels))
    return KNeighborsClassifier(k).fit(z, labels).predict(scaler.transform(query))


def default(sample: Sample, n: int, queries: int, peer: Callable[..., Any] | None) -> Contest:
    """Fit with no arguments, and predict new rows."""
    points, truth = sample(n + queries)
    x, y, query, truth = points[:n], truth[:n], points[n:], truth[n:]
    is_smoother = y.dtype.kind == "f"
    model = LocalRegressor() if is_smoother else LocalClassifier()
    return Contest(
        lambda: model.fit(x, y).predict(query),
        {"scikit-learn": partial(peer, x, y, query)} if peer else {},
        atol=0.05,
        approximate=("scikit-learn",) if y.max() > 10 and not is_smoother else (),
        summarise=lambda found: np.mean((found - truth) ** 2 if is_smoother else found != truth),
    )


def image_classes(scale: int) -> Contest:
    """Ten times the rows would need gigabytes, so the queries grow."""
    return default(images, 10_000, 500 * scale, one_search if scale == 1 else None)


def batched_lines(x: Floats, y: Floats, query: Floats, h: float, leave_out: bool = False) -> Floats:
    """Gaussian local lines. One matrix product forms all the queries' normal equations."""
    squares = (x**2).sum(axis=1) - 2 * query @ x.T
    if leave_out:
        np.fill_diagonal(squares, np.inf)
    w = np.exp((squares.min(axis=1, keepdims=True) - squares) / (2 * h * h))
    design, at = (np.column_stack([np.ones(len(rows)), rows]) for rows in (x, query))
    first, second = np.triu_indices(design.shape[1])
    place = np.empty((design.shape[1],) * 2, np.intp)
    place[first, second] = place[second, first] = np.arange(len(first))
    grams = (w @ (design[:, first] * design[:, second])).take(place, axis=1)
    return np.vecdot(at, np.linalg.solve(grams, (w @ (design * y[:, None]))[..., None])[..., 0])


def plane(n: int, d: int) -> tuple[Floats, Floats, Floats]:
    """Points, a noisy plane through them, and queries that lie well inside."""
    x, y = wave(n, d)
    return x, y + x[:, 1], draw("normal", 1000, d, seed=1) / 2


def given_lines(scale: int) -> Contest:
    """Every point has weight at every query."""
    x, y, query = plane(1000 * scale, 100)
    return Contest(
        lambda: LocalRegressor(KernelWeights(5), 1).fit(x, y).predict(query),
        {"NumPy": lambda: batched_lines(x, y, query, 5)} if scale == 1 else {},
        atol=1e-9,
    )


def automatic_lines(scale: int) -> Contest:
    """The peer tries five bandwidths by leave-one-out."""
    x, y, query = plane(1000, 100)
    query = np.tile(query, (scale, 1))

    def peer() -> Floats:
        h = min((2, 4, 8, 16, 32), key=lambda h: np.std(batched_lines(x, y, x, h, True) - y))
        return batched_lines(x, y, query, h)

    return Contest(
        lambda: LocalRegressor(degree=1).fit(x, y).predict(query),
        {"NumPy": peer} if scale == 1 else {},
        atol=0.05,
        summarise=np.std,
    )


def _default(name: str, n: int, sample: Sample) -> Workload:
    def contest(scale: int) -> Contest:
        return default(sample, n * scale, 500, grid_search if scale == 1 else None)

    return Workload(f"Default {name}", "rows", contest)


WORKLOADS = [
    _default("classifier, 5k by 20, 100 classes", 5000, partial(blobs, d=20, classes=100)),
    _default("classifier, 10k by 20, 1,000 classes", 10_000, partial(blobs, d=20, classes=1000)),
    Workload("Default classifier, 10k by 784", "queries", image_classes),
    _default("classifier, 200 by 5,000", 200, partial(blobs, d=5000, classes=3, spacing=0.2)),
    _default("classifier, 3k by 5", 3000, partial(blobs, d=5, classes=3)),
    _default("smoother, 2k by 10", 2000, partial(wave, d=10)),
    _default("smoother, 10k by 2, clustered", 10_000, partial(wave, d=2, shape="clustered")),
    _default("smoother, 5k by 50, heavy tails", 5000, partial(wave, d=50, shape="heavy-tailed")),
    Workload("Local lines, 1k by 100, given bandwidth", "rows", given_lines),
    Workload("Local lines, 1k by 100, automatic", "queries", automatic_lines),
]
