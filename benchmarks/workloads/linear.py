"""Workloads for least squares, discriminants, quantiles, conformal prediction and families."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn import linear_model
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import data, models
from benchmarks.harness import Contest, Workload
from mlstat import estimators, families
from mlstat._checks import Floats, Integers
from mlstat.estimators._shuffle import shuffled_rows


def _classes(n: int, d: int, classes: int) -> tuple[Floats, Integers]:
    """Correlated columns, in classes that overlap."""
    rng, labels = np.random.default_rng(2027), np.arange(n) % classes
    factors = rng.normal(size=(n, 30)) + 0.5 * rng.normal(size=(classes, 30))[labels]
    return factors @ rng.normal(size=(30, d)) + rng.normal(size=(n, d)), labels


def _images(n: int) -> tuple[Floats, Floats]:
    """784 pixels, of which some are always blank and some are copies of others; and responses."""
    x = np.clip(20 * _classes(n, 784, 10)[0], 0, 255).round()
    x[:, :40], x[:, 40:45] = 0, x[:, 45:50]
    return x, x[:, ::50].mean(axis=1) / 50 + np.random.default_rng(2028).normal(size=n)


def _fit_and_call(model: Any, method: str, x: Any, y: Any, query: Any) -> Any:
    return getattr(model.fit(x, y), method)(query)


def _race(ours: Any, peers: dict[str, Any], method: str, x: Any, y: Any, query: Any) -> Contest:
    def call(model: Any) -> Any:
        return partial(_fit_and_call, model, method, x, y, query)

    return Contest(call(ours), {name: call(peer) for name, peer in peers.items()}, atol=1e-7)


def least_squares_on_images(scale: int) -> Contest:
    """statsmodels is ten times slower than the others."""
    x, y = _images(3000 * scale)
    contest = models.least_squares(x, y, x[:100])
    del contest.peers["statsmodels"]
    return replace(contest, atol=1e-7)


def wide_least_squares(scale: int) -> Contest:
    """The peer standardises, so that it finds the same shortest slopes."""
    x = _classes(300, 5000 * scale, 2)[0]
    peers = {"scikit-learn": make_pipeline(StandardScaler(), linear_model.LinearRegression())}
    y = data.responses(x[:200])
    return _race(estimators.LeastSquares(), peers, "predict", x[:200], y, x[200:])


def square_least_squares(scale: int) -> Contest:
    """With as many columns as rows, the rank can be judged only from singular values."""
    x = data.draw("normal", 800 * scale, 800)
    peers = {"scikit-learn": make_pipeline(StandardScaler(), linear_model.LinearRegression())}
    return _race(estimators.LeastSquares(), peers, "predict", x, data.responses(x), x[:100])


def sparse_least_squares(columns: int, scale: int) -> Contest:
    """Twenty entries in each row, in columns whose frequencies follow Zipf's law."""
    n, rng, chances = 10_000 * scale, np.random.default_rng(2027), 1 / np.arange(1, columns + 1)
    places = rng.choice(columns, 20 * n, p=chances / chances.sum()).astype(np.int32)
    x = sparse.csr_array((rng.random(20 * n), places, 20 * np.arange(n + 1, dtype=np.int32)))
    x.sum_duplicates()
    y = x @ rng.normal(size=columns) + rng.normal(size=n)
    line = partial(linear_model.LinearRegression, tol=1e-12)
    peers = {"scikit-learn": make_pipeline(StandardScaler(with_mean=False), line())}
    return _race(estimators.LeastSquares(), peers, "predict", x, y, x[:100])


def lda(n: int, d: int, classes: int, scale: int) -> Contest:
    """Against scikit-learn's fastest solver."""
    x, labels = _classes(n * scale, d, classes)
    peers = {"scikit-learn": LinearDiscriminantAnalysis("lsqr")}
    return _race(estimators.LDA(), peers, "predict_proba", x, labels, x[:1000])


def shrunken(kind: str, n: int, d: int) -> Contest:
    """The peer shrinks towards another target, so only the labels of the training rows agree."""
    x, labels = _classes(n, d, 10)
    x[:, :100] += 5 * np.random.default_rng(2028).normal(size=(10, 100))[labels]
    peer = {
        "LDA": LinearDiscriminantAnalysis("lsqr", shrinkage=0.1),
        "QDA": QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1),
    }[kind]
    peers = {"scikit-learn": peer} if d < 2000 else {}
    return _race(getattr(estimators, kind)(0.1), peers, "predict", x, labels, x[:200])


def quantiles_on_images(scale: int) -> Contest:
    """No peer finishes in a minute."""
    x, y = _images(3000 * scale)
    return _race(estimators.QuantileRegression(), {}, "predict", x, y, x[:100])


def wide_quantiles(scale: int) -> Contest:
    """statsmodels only approaches the solution, and scikit-learn is slower still."""
    x = data.draw("heavy-tailed", 1001 * scale, 60)
    contest = models.quantile(x, data.responses(x), x[:100])
    return replace(contest, approximate=tuple(contest.peers))


def single_rows(scale: int) -> Contest:
    """The fit is not timed. Each query is a row of a DataFrame."""
    x, labels = _classes(2000, 20, 10)
    table = pd.DataFrame(x).add_prefix("x")
    rows = [table[i : i + 1] for i in range(100 * scale)]

    def loop(model: Any) -> Any:
        model.fit(table, labels.astype(str))
        return lambda: [model.predict_proba(row) for row in rows]

    peers = {"scikit-learn": loop(LinearDiscriminantAnalysis("lsqr"))}
    return Contest(loop(estimators.LDA()), peers, atol=1e-9)


def conformal_sets(scale: int) -> Contest:
    """The answers are the sizes of the sets. The peer is not charged for the shuffle."""
    x, labels = _classes(20_000 * scale, 20, 100)
    held, train = np.split(shuffled_rows(x, labels, 0), [len(x) // 4])

    def peer() -> Any:
        model = LinearDiscriminantAnalysis("lsqr").fit(x[train], labels[train])
        truth = labels[held]
        scores = 1 - model.predict_proba(x[held])[np.arange(len(held)), truth]
        groups = [np.sort(scores[truth == label]) for label in range(100)]
        thresholds = np.array([own[math.ceil(9 * (len(own) + 1) / 10) - 1] for own in groups])
        inside = 1 - model.predict_proba(x[:2000]) <= thresholds + 1e-12
        return [set(np.flatnonzero(row).tolist()) for row in inside]

    ours = estimators.ConformalClassifier(estimators.LDA(), by_class=True)
    return Contest(
        lambda: ours.fit(x, labels).predict_set(x[:2000]),
        {"scikit-learn": peer},
        summarise=lambda sets: list(map(len, sets)),
    )


def stream_of_gaussians(scale: int) -> Contest:
    """Predict each batch of ten, and then learn from it. The peer is given the textbook update."""
    batches, d = data.draw("clustered", 2000 * scale, 20).reshape(-1, 10, 20), 20

    def ours() -> Any:
        belief, logs = families.NormalWishart(np.zeros(d), 1, d, np.eye(d)), []
        for batch in batches:
            logs.append(belief.log_predictive(batch))
            belief = belief.update(batch)
        return logs

    def by_scipy() -> Any:
        n, total, squares, logs = 1, np.zeros(d), np.eye(d), []
        for batch in batches:
            shape = (squares - np.outer(total, total) / n) * (n + 1) / n**2
            logs.append(stats.multivariate_t.logpdf(batch, total / n, shape, n))
            n, total, squares = n + len(batch), total + batch.sum(axis=0), squares + batch.T @ batch
        return logs

    return Contest(ours, {"SciPy": by_scipy}, 1e-7, 1e-7)


WORKLOADS = [
    Workload("Least squares, 3,000 images of 784 pixels", "rows", least_squares_on_images),
    Workload("Least squares, 200 by 5,000", "columns", wide_least_squares),
    Workload("Least squares, 800 by 800", "rows", square_least_squares),
    Workload("Least squares, sparse, 10,000 by 900", "rows", partial(sparse_least_squares, 900)),
    Workload("Least squares, sparse, 10,000 by 2,000", "rows", partial(sparse_least_squares, 2000)),
    Workload("LDA, 3,000 by 784", "rows", partial(lda, 3000, 784, 10)),
    Workload("LDA, shrunken, 200 by 1,000", "columns", lambda s: shrunken("LDA", 200, 1000 * s)),
    Workload("LDA, 100 rows of a DataFrame, one at a time", "queries", single_rows),
    Workload("QDA, shrunken, 2,000 by 784", "rows", lambda s: shrunken("QDA", 2000 * s, 784)),
    Workload("Quantile regression, 3,000 images of 784 pixels", "rows", quantiles_on_images),
    Workload("Quantile regression, 1,001 by 60", "rows", wide_quantiles),
    Workload("Conformal sets by class, 20,000 rows of 100 classes", "rows", conformal_sets),
    Workload("Normal-Wishart, 200 batches of 10 by 20", "batches", stream_of_gaussians),
]
