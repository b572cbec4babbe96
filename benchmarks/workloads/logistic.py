"""Workloads for logistic regression.

scikit-learn stops at two or three digits by default. Here its solvers run until their probabilities
agree with ours to five.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage, sparse
from sklearn import datasets, linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import Contest, Workload
from mlstat.estimators import LogisticRegression

Sample = tuple[Any, Any]
TOLERANCES = {"lbfgs": 1e-9, "newton-cg": 1e-8, "newton-cholesky": 1e-8}


def _labelled(x: Any, classes: int, spread: float) -> Sample:
    """Labels from a softmax model whose slopes have this standard deviation."""
    rng, (n, d) = np.random.default_rng(1), x.shape
    scores = x @ rng.normal(0, spread, (d, classes))
    return x, np.argmax(scores + rng.gumbel(size=(n, classes)), axis=1)


def _normal(n: int, d: int, classes: int) -> Sample:
    return _labelled(np.random.default_rng(2027).normal(size=(n, d)), classes, 2 / d**0.5)


def _spectra(n: int, d: int) -> Sample:
    """Thirty factors and a little noise, in units that differ from column to column."""
    rng = np.random.default_rng(2027)
    factors, y = _labelled(rng.normal(size=(n, 30)) * 0.8 ** np.arange(30), 2, 1)
    x = factors @ rng.normal(size=(30, d)) + rng.normal(0, 0.3, (n, d))
    return x * rng.lognormal(size=d), y


def _images(n: int) -> Sample:
    """Enlarged, shifted and speckled digits on a blank ground, with 784 pixels from 0 to 1."""
    rng, (x, y) = np.random.default_rng(2027), datasets.load_digits(return_X_y=True)
    digits = ndimage.zoom(x.reshape(-1, 8, 8) / 16, (1, 2.5, 2.5), order=1)
    rows, images = rng.integers(len(y), size=n), np.zeros((n, 28, 28))
    for image, row, (top, left) in zip(images, rows, rng.integers(2, 7, (n, 2)), strict=True):
        image[top : top + 20, left : left + 20] = digits[row]
    return (images.reshape(n, -1) * rng.lognormal(0, 0.2, (n, 784))).clip(max=1), y[rows]


def _counts(n: int, words: int) -> Sample:
    """Texts of sixty words, with Zipf's frequencies."""
    rng, chances = np.random.default_rng(2027), 1 / np.arange(1, words + 1)
    columns = rng.choice(words, 60 * n, p=chances / chances.sum()).astype(np.int32)
    rows = np.arange(n, dtype=np.int32).repeat(60)
    return _labelled(sparse.csr_array((np.ones(60 * n), (rows, columns)), (n, words)), 2, 0.3)


def _chances(model: Any, x: Any, y: Any, **options: Any) -> Any:
    return model.fit(x, y, **options).predict_proba(x[:100])


def _fit(sample: Sample, solvers: list[str], penalty: float = 1, **options: Any) -> Contest:
    peer = partial(linear_model.LogisticRegression, C=1 / penalty if penalty else np.inf)
    peers: dict[str, Callable[[], Any]] = {
        f"scikit-learn, {solver}": partial(
            _chances, peer(solver=solver, tol=TOLERANCES[solver], max_iter=5000), *sample, **options
        )
        for solver in solvers
    }
    ours = partial(_chances, LogisticRegression(penalty), *sample, **options)
    return Contest(ours, peers, atol=1e-5)


def _weighted(scale: int) -> Contest:
    weights = np.random.default_rng(0).exponential(size=100_000 * scale)
    sample = _normal(len(weights), 5, 2)
    return _fit(sample, ["lbfgs", "newton-cholesky"], 0, sample_weight=weights)


def _tuned(sample: Sample, has_peer: bool = True) -> Contest:
    """The two choose on other folds and grids, so only their likeliest classes are compared."""
    tuned = linear_model.LogisticRegressionCV(
        scoring="neg_log_loss", l1_ratios=(0,), use_legacy_attributes=False, max_iter=1000
    )
    peer = partial(_chances, make_pipeline(StandardScaler(), tuned), *sample)
    return Contest(
        partial(_chances, LogisticRegression("auto"), *sample),
        {"scikit-learn": peer} if has_peer else {},
        atol=0.05,
        summarise=lambda chances: np.mean(chances.argmax(axis=1) == sample[1][:100]),
    )


def _tuned_digits(scale: int) -> Contest:
    x, y = datasets.load_digits(return_X_y=True)
    noise = np.random.default_rng(2027).poisson(scale > 1, (scale * len(y), 64))
    return _tuned((np.tile(x, (scale, 1)) + noise, np.tile(y, scale)), has_peer=scale == 1)


def _single_rows(scale: int) -> Contest:
    x, y = _normal(500, 784, 10)
    peer = linear_model.LogisticRegression(solver="newton-cg", tol=1e-8).fit(x, y)

    def predictions(model: Any) -> list[Any]:
        return [model.predict_proba(x[i : i + 1]) for i in np.arange(200 * scale) % len(x)]

    ours = partial(predictions, LogisticRegression(1).fit(x, y))
    return Contest(ours, {"scikit-learn": partial(predictions, peer)}, atol=1e-5)


def _workload(name: str, grows: str, contest: Callable[[int], Contest]) -> Workload:
    return Workload(f"Logistic regression, {name}", grows, contest)


BOTH = ["lbfgs", "newton-cg"]
WORKLOADS = [
    _workload("200 by 5,000", "columns", lambda k: _fit(_normal(200, 5000 * k, 2), BOTH)),
    _workload(
        "200 spectra by 5,000",
        "columns",
        lambda k: _fit(_spectra(200, 5000 * k), ["newton-cg"] * (k == 1)),
    ),
    _workload(
        "2,000 by 784, 10 classes",
        "rows",
        lambda k: _fit(_normal(2000 * k, 784, 10), BOTH if k == 1 else ["lbfgs"]),
    ),
    _workload(
        "2,000 images, 10 classes",
        "rows",
        lambda k: _fit(_images(2000 * k), ["newton-cg"] * (k == 1)),
    ),
    _workload(
        "5,000 by 20, 100 classes",
        "rows",
        lambda k: _fit(_normal(5000 * k, 20, 100), BOTH * (k == 1)),
    ),
    _workload("10,000 by 200", "rows", lambda k: _fit(_normal(10_000 * k, 200, 2), ["lbfgs"])),
    _workload(
        "20,000 texts by 50,000 words",
        "texts",
        lambda k: _fit(_counts(20_000 * k, 50_000), ["newton-cg"] * (k == 1)),
    ),
    _workload(
        "50,000 by 30, no penalty",
        "rows",
        lambda k: _fit(_normal(50_000 * k, 30, 2), ["lbfgs", "newton-cholesky"], 0),
    ),
    _workload("100,000 weighted rows", "rows", _weighted),
    _workload("tuned, 1,797 digits", "rows", _tuned_digits),
    _workload(
        "tuned, 200 by 5,000", "columns", lambda k: _tuned(_normal(200, 5000 * k, 2), k == 1)
    ),
    _workload("200 single rows of 784", "queries", _single_rows),
]
