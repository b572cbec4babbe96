"""Workloads for naive Bayes and for tables of users."""

import functools
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn import naive_bayes
from sklearn.feature_extraction.text import HashingVectorizer

from benchmarks import tails
from benchmarks.harness import Contest, Workload
from mlstat.estimators import NaiveBayes, TextNaiveBayes

PEERS = {
    "multinomial": naive_bayes.MultinomialNB,
    "bernoulli": naive_bayes.BernoulliNB,
    "gaussian": functools.partial(naive_bayes.GaussianNB, var_smoothing=0),
}
HASHING = HashingVectorizer(n_features=2**18, alternate_sign=False, norm=None)


def _zipf(rng: np.random.Generator, size: int, shape: tuple[int, int]) -> Any:
    """Numbers below `size`, with about Zipf's frequencies."""
    return (size ** rng.random(shape)).astype(np.int32)


def _mail(n: int, vocabulary: int) -> tuple[list[str], Any]:
    """Texts of 20 words. The last few give the label away, so that any filter finds it."""
    rng, labels = np.random.default_rng(0), np.arange(n) % 2
    words = np.array([f"w{number}" for number in range(vocabulary)], object)
    endings = [" lunch agenda minutes", " cheap prize pills"]
    rows = words[_zipf(rng, vocabulary, (n, 17))].tolist()
    return [" ".join(row) + endings[i % 2] for i, row in enumerate(rows)], labels


def text_stream(scale: int) -> Contest:
    """The peer hashes, since a vocabulary of its own cannot grow."""
    texts, labels = _mail(100_000, 200_000)
    batches = [slice(start, start + 2000) for start in range(0, len(texts), 2000)] * scale

    def ours() -> Any:
        model = TextNaiveBayes()
        for batch in batches:
            model.partial_fit(texts[batch], labels[batch])
        return model.predict(texts[:100])

    def theirs() -> Any:
        model = naive_bayes.MultinomialNB()
        for batch in batches:
            model.partial_fit(HASHING.transform(texts[batch]), labels[batch], [0, 1])
        return model.predict(HASHING.transform(texts[:100]))

    return Contest(ours, {"scikit-learn": theirs} if scale == 1 else {})


def text_by_text(learns: bool, scale: int) -> Contest:
    """A filter judges each text as it comes, and may then learn it. Its first fit is not timed."""
    known = [" ".join(f"w{i + j}" for j in range(100)) for i in range(0, 100_000 * scale, 100)]
    texts, labels = _mail(len(known) + 100, 1000)
    x, y = known + texts[100:], np.append(labels[100:], labels[100:])
    model = TextNaiveBayes().fit(x, y)
    peer = naive_bayes.MultinomialNB().fit(HASHING.transform(x), y)

    def run(model: Any, read: Any) -> list[Any]:
        found = []
        for i in range(100):
            row = read(texts[i : i + 1])
            found.append(model.predict(row))
            if learns:
                model.partial_fit(row, labels[i : i + 1])
        return found

    return Contest(lambda: run(model, list), {"scikit-learn": lambda: run(peer, HASHING.transform)})


def _table(family: str, n: int, classes: int) -> tuple[Any, Any]:
    """Rows of 784 columns, whose means depend on the class."""
    rng, labels = np.random.default_rng(0), np.arange(n) % classes
    means = rng.uniform(0.5, 1.5, (classes, 784))[labels]
    return rng.normal(means) if family in ("gaussian", "kernel") else 1.0 * rng.poisson(
        means
    ), labels


def _sparse_table(n: int, classes: int) -> tuple[Any, Any]:
    """Rows of 50 entries in a million columns."""
    columns = _zipf(np.random.default_rng(0), 10**6, (n, 50)).ravel()
    starts = np.arange(n + 1, dtype=np.int32) * 50
    x = sparse.csr_array((np.ones(len(columns)), columns, starts), (n, 10**6))
    x.sum_duplicates()
    return x, np.arange(n) % classes


def at_once(family: str, x: Any, y: Any, weighted: bool = False) -> Contest:
    """One fit, and the probabilities of 1,000 rows. The peer's Gaussian takes no sparse input."""
    w = 0.5 + np.arange(len(y)) % 3 if weighted else None

    def run(model: Any) -> Any:
        return model.fit(x, y, w).predict_proba(x[:1000])

    has_peer = not (family == "gaussian" and sparse.issparse(x))
    peers = {"scikit-learn": lambda: run(PEERS[family]())} if has_peer else {}
    return Contest(lambda: run(NaiveBayes(family)), peers, rtol=1e-7, atol=1e-9)


def in_batches(family: str, x: Any, y: Any, size: int, has_peer: bool = True) -> Contest:
    """A stream of batches, and then the probabilities of a few rows."""

    def run(model: Any) -> Any:
        for start in range(0, len(y), size):
            model.partial_fit(x[start : start + size], y[start : start + size], classes)
        return model.predict_proba(x[:10])

    classes = np.unique(y)
    peers = {"scikit-learn": lambda: run(PEERS[family]())} if has_peer else {}
    return Contest(lambda: run(NaiveBayes(family)), peers, rtol=1e-7, atol=1e-9)


def row_by_row(family: str, x: Any, y: Any) -> Contest:
    """One fit, and then 100 predictions of one row."""

    def run(model: Any) -> list[Any]:
        model.fit(x, y)
        return [model.predict(x[i : i + 1]) for i in range(100)]

    return Contest(lambda: run(NaiveBayes(family)), {"scikit-learn": lambda: run(PEERS[family]())})


def kernel_columns(scale: int) -> Contest:
    """The peer's bandwidths are Scott's, so only the labels agree."""
    x, y = _table("kernel", 1000 * scale + 200, 2)
    query, x, y = x[:200], x[200:], y[200:]

    def by_scipy() -> Any:
        scores = [
            sum(
                np.log(stats.gaussian_kde(own)(at))
                for own, at in zip(x[y == c].T, query.T, strict=True)
            )
            for c in range(2)
        ]
        return np.argmax(scores, axis=0)

    peers = {"SciPy": by_scipy} if scale == 1 else {}
    return Contest(lambda: NaiveBayes("kernel").fit(x, y).predict(query), peers)


WORKLOADS = [
    Workload("Text filter, 100,000 texts in 50 batches", "batches", text_stream),
    Workload(
        "Text filter of 100,000 words, judging 100 texts one by one",
        "words",
        functools.partial(text_by_text, False),
    ),
    Workload(
        "Text filter of 100,000 words, judging and learning 100 texts in turn",
        "words",
        functools.partial(text_by_text, True),
    ),
    Workload("Naive Bayes, kernel, 1,000 by 784", "rows", kernel_columns),
    Workload(
        "Naive Bayes, Gaussian, 3,000 by 784, 100 classes",
        "rows",
        lambda scale: at_once("gaussian", *_table("gaussian", 3000 * scale, 100)),
    ),
    Workload(
        "Naive Bayes, Gaussian, 3,000 by 784, 100 classes, single queries",
        "rows",
        lambda scale: row_by_row("gaussian", *_table("gaussian", 3000 * scale, 100)),
    ),
    Workload(
        "Naive Bayes, Gaussian, sparse, 10,000 by a million",
        "rows",
        lambda scale: at_once("gaussian", *_sparse_table(10_000 * scale, 2)),
    ),
    Workload(
        "Naive Bayes, Bernoulli, weighted, 3,000 by 784, 1,000 classes",
        "rows",
        lambda scale: at_once("bernoulli", *_table("bernoulli", 3000 * scale, 1000), True),
    ),
    Workload(
        "Naive Bayes, multinomial, sparse, 10,000 by a million, 20 classes",
        "rows",
        lambda scale: at_once("multinomial", *_sparse_table(10_000 * scale, 20)),
    ),
    Workload(
        "Naive Bayes, multinomial, sparse, a million columns, 30 batches of 100",
        "batches",
        lambda scale: in_batches("multinomial", *_sparse_table(3000 * scale, 2), 100, scale == 1),
    ),
    Workload(
        "Naive Bayes, multinomial, 784 columns, 100 classes, 100 batches of 10",
        "batches",
        lambda scale: in_batches("multinomial", *_table("multinomial", 1000 * scale, 100), 10),
    ),
    Workload(
        "A/B analysis of revenue, 200,000 users in 50 arms",
        "users",
        lambda scale: tails.analysis(200_000 * scale, 50),
    ),
]
