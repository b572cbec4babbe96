"""Automatic choices on many rows, columns or classes, and local lines in many columns."""

import tracemalloc
from functools import partial

import numpy as np
import pytest

from mlstat import _progress
from mlstat.estimators import LocalClassifier, LocalRegressor
from mlstat.weights import AdaptiveWeights, KernelWeights, NeighborWeights
from tests import oracles

rng = np.random.default_rng


def wide_table(shape, n=700, d=48):
    """Three hidden causes seen through many columns, of which one is constant and one a copy."""
    g = rng(0)
    causes = g.standard_t(3, (n, 3)) if shape == "heavy-tailed" else g.normal(size=(n, 3))
    x = causes @ g.normal(size=(3, d)) + g.normal(size=(n, d)) / 3
    x = (x / 4).round() if shape == "rounded" else x
    x[:, 0], x[:, 1] = 7, x[:, 2]
    return 1e6 + x * np.geomspace(1, 1e4, d), np.sin(causes[:, 0]) + g.normal(size=n) / 2


def blobs(n, d, classes, seed=0):
    labels = rng(seed).permutation(n) % classes
    return rng(1).normal(size=(classes, d))[labels] + rng(seed + 2).normal(size=(n, d)), labels


def left_out_errors(x, y, formula, sizes):
    """The leave-one-out squared error at each size, from a formula in the sorted distances."""
    r = np.sqrt(oracles.squared_distances(x, x))
    np.fill_diagonal(r, np.inf)
    order = r.argsort(axis=1)[:, :-1]
    r, errors = np.take_along_axis(r, order, 1), []
    for size in sizes:
        w = np.zeros((len(x), len(x)))
        np.put_along_axis(w, order, formula(r, size), 1)
        errors.append(np.mean((oracles.normalised(w) @ y - y) ** 2))
    return errors


KS, WIDTHS = [2, 3, 5, 8, 12, 18, 27, 40, 60, 90], np.geomspace(0.2, 12, 15)
FORMULAS = [
    (KernelWeights(), lambda r, h: np.exp((r[:, :1] ** 2 - r**2) / (2 * h * h)), WIDTHS),
    (KernelWeights(kernel="laplace"), lambda r, h: np.exp((r[:, :1] - r) / h), WIDTHS / 2),
    (NeighborWeights(), lambda r, k: 1.0 * (r <= r[:, [k - 1]]), KS),
    (AdaptiveWeights(), lambda r, k: (1 - (r / (1e-9 + r[:, [k - 1]])) ** 2).clip(0), KS),
]


@pytest.mark.parametrize("shape", ["normal", "heavy-tailed", "rounded"])
@pytest.mark.parametrize(("rule", "formula", "sizes"), FORMULAS, ids=["gauss", "laplace", "k", "a"])
def test_the_size_on_a_wide_table_has_nearly_the_least_error(shape, rule, formula, sizes):
    x, y = wide_table(shape)
    chosen = LocalRegressor(rule).fit(x, y).weights_
    errors = left_out_errors((x - x[0]) / chosen.scale, y, formula, [chosen.size, *sizes])
    assert errors[0] < 1.01 * min(errors)


def test_k_for_many_classes_has_nearly_the_least_brier_score():
    x, labels = blobs(800, 10, 40)
    chosen = LocalClassifier(NeighborWeights()).fit(x, labels).weights_
    errors = left_out_errors(x / chosen.scale, np.eye(40)[labels], FORMULAS[2][1], [chosen.k, *KS])
    assert errors[0] < 1.01 * min(errors)


@pytest.mark.parametrize(("n", "d", "classes"), [(2000, 1, 20), (2000, 8, 50), (6000, 3, 3)])
def test_the_default_classifier_predicts_as_well_as_the_best_kernel(n, d, classes):
    (x, labels), (query, truth) = blobs(n, d, classes), blobs(1000, d, classes, seed=5)
    votes = np.eye(classes)[labels]
    kernels = (oracles.kernel_weights(x, query, h) @ votes for h in (0.3, 0.5, 0.8, 1.2))
    found = LocalClassifier().fit(x, labels).predict_proba(query)
    ours, *others = (-np.log(p[np.arange(1000), truth]).mean() for p in (found, *kernels))
    assert ours < min(others) + 0.02


def test_the_order_of_a_wide_table_with_ties_changes_nothing():
    x, y = wide_table("rounded", n=2500)
    x -= x[0]
    rules = [LocalRegressor(KernelWeights()).fit(x[::s], y[::s]).weights_ for s in (1, -1)]
    assert rules[0].bandwidth == rules[1].bandwidth


@pytest.mark.usefixtures("storey")
def test_many_classes_get_their_local_shares():
    (x, labels), query = blobs(300, 3, 60), blobs(50, 3, 60, seed=5)[0]
    expected = oracles.kernel_weights(x, query, 0.8) @ np.eye(60)[labels]
    own = type("Own", (), {"matrix": lambda _, x, query: oracles.kernel_weights(x, query, 0.8)})()
    for rule in KernelWeights(0.8), own:
        model = LocalClassifier(rule).fit(x, labels)
        np.testing.assert_allclose(model.predict_proba(query), expected, atol=1e-10)
        np.testing.assert_array_equal(model.predict(query), expected.argmax(axis=1))


@pytest.mark.usefixtures("storey")
def test_a_tie_among_many_classes_goes_to_the_later():
    (x, labels), query = blobs(300, 3, 60), blobs(50, 3, 60, seed=5)[0]
    votes = (6 * oracles.neighbor_weights(x, query, 6) @ np.eye(60)[labels]).round()
    found = LocalClassifier(NeighborWeights(6)).fit(x, labels).predict(query)
    np.testing.assert_array_equal(found, 59 - votes[:, ::-1].argmax(axis=1))


def test_labels_need_no_table_of_rows_by_classes():
    x = np.arange(6000.0)
    LocalClassifier(NeighborWeights(1)).fit(x, x).predict(x[:500])  # compiles
    tracemalloc.start()
    found = LocalClassifier(NeighborWeights(1)).fit(x, x).predict(x + 0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found, x)
    assert peak < 8 * len(x) ** 2


@pytest.mark.parametrize("nearly_a_copy", [1, 1e-3])
@pytest.mark.parametrize(
    ("rule", "oracle"),
    [
        (KernelWeights(3), partial(oracles.kernel_weights, h=3)),
        (NeighborWeights(30), partial(oracles.neighbor_weights, k=30)),
    ],
)
def test_lines_in_many_columns_agree_with_least_squares(rule, oracle, nearly_a_copy):
    x = rng(0).normal(size=(720, 20))
    x[:, 7] = x[:, 3] + nearly_a_copy * x[:, 7]
    x, query, y = x[20:], x[:20] / 2, rng(1).normal(size=700)
    expected = oracles.guarded_line(x, y, query, oracle(x, query))
    np.testing.assert_allclose(
        LocalRegressor(rule, 1).fit(x, y).predict(query), expected, atol=1e-10
    )


def test_a_constant_or_copied_column_adds_nothing_to_a_line():
    x, y = rng(0).normal(size=(700, 12)), rng(1).normal(size=700)
    padded = np.column_stack([x[:, :1], np.full(700, 3), x])
    rule = KernelWeights(3, scale=[2**0.5, 1, 2**0.5, *np.ones(11)])
    expected = oracles.guarded_line(x, y, x[:20], oracles.kernel_weights(x, x[:20], 3))
    found = LocalRegressor(rule, 1).fit(padded, y).predict(padded[:20])
    np.testing.assert_allclose(found, expected, atol=1e-10)


def test_automatic_lines_in_many_columns_find_a_plane():
    x, slopes = rng(0).normal(size=(900, 40)), rng(1).normal(size=40)
    model = LocalRegressor(degree=1).fit(x[:600], x[:600] @ slopes + rng(2).normal(size=600))
    assert np.mean((model.predict(x[600:]) - x[600:] @ slopes) ** 2) < 0.4


def test_a_search_for_lines_with_too_many_slopes_is_refused():
    x = rng(0).normal(size=(600, 600))
    with pytest.raises(ValueError, match="use degree=0, fewer columns, or a rule with a size"):
        LocalRegressor(degree=1).fit(x, x[:, 0])


@pytest.mark.parametrize("model", [LocalRegressor(), LocalClassifier()], ids=repr)
def test_a_search_shows_one_bar_that_moves(model, monkeypatch):
    bars = []

    class Bar:
        def __init__(self, **_):
            self.steps = 0
            bars.append(self)

        def update(self):
            self.steps += 1

        def close(self):
            pass

    monkeypatch.setattr(_progress, "person_is_watching", lambda: True)
    monkeypatch.setattr(_progress, "_Bar", Bar)
    model.fit(*blobs(6000, 3, 2))
    assert len(bars) == 1
    assert bars[0].steps > 10


def test_wide_windows_need_no_copy_of_their_points_for_each_query():
    x, y = wide_table("normal", 600, 400)
    model = LocalRegressor(AdaptiveWeights(300)).fit(x, y)
    expected = model.predict(x)  # which also compiles
    tracemalloc.start()
    found = model.predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * x.nbytes
    r = np.sqrt(oracles.squared_distances(x, x[:20]))
    w = (1 - (r / np.sort(r)[:, [299]]) ** 2).clip(0)
    np.testing.assert_allclose([found[:20], expected[:20]], [oracles.normalised(w) @ y] * 2)
