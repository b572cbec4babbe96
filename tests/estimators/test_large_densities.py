"""Densities on many points or many columns: few queries, bounds, and selectors that subsample."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from mlstat.estimators import KernelDensity, LocalRegressor, leave_one_out_score
from mlstat.weights import KernelWeights
from tests import oracles
from tests.samples import SHAPES, points_and_queries


@pytest.mark.parametrize("kernel", oracles.KERNELS)
@pytest.mark.parametrize(("n", "d"), [(70_000, 1), (130_000, 2), (20_000, 30)])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_few_queries_on_many_points(n, d, kernel, weighted):
    x, query = points_and_queries("normal", n, 3, d)
    query[2] += 90
    h, w = 0.05 if d < 3 else 7, np.random.default_rng(0).lognormal(0, 5, n) if weighted else None
    estimate = KernelDensity(h, kernel).fit(x, sample_weight=w)
    expected = oracles.log_density(x, query, h, kernel, w)
    singly = [estimate.score_samples(row[None])[0] for row in query]
    np.testing.assert_allclose(singly, expected, rtol=1e-13, atol=1e-10)
    np.testing.assert_allclose(estimate.score_samples(query), expected, rtol=1e-13, atol=1e-10)


@pytest.mark.parametrize("kernel", oracles.KERNELS)
@pytest.mark.parametrize("shape", SHAPES)
def test_many_columns_lose_no_precision(shape, kernel):
    x, query = points_and_queries(shape, 600, 20, 150)
    query, y = np.vstack([query, x[:5], x[5:10] + 1e-7]), np.cos(np.arange(600))
    squares = ((query[:, None] - x) ** 2).sum(axis=2)
    for h in 0.5, 17:
        found = KernelDensity(h, kernel).fit(x).score_samples(query)
        peak = KernelDensity(h, kernel).fit(x[:1]).score_samples(x[:1])  # too high to integrate
        expected = logsumexp(oracles.log_profile(kernel, squares / h**2), axis=1, b=1 / 600) + peak
        np.testing.assert_allclose(found, expected, rtol=1e-13, atol=1e-10)
    fits = LocalRegressor(KernelWeights(17, kernel)).fit(x, y).predict(query)
    logs = oracles.log_profile(kernel, squares / 17**2)
    covered = np.isfinite(logs).any(axis=1)
    np.testing.assert_allclose(fits[covered], softmax(logs[covered], axis=1) @ y, 0, 1e-10)


def test_many_columns_keep_the_edge_of_a_window():
    x = np.random.default_rng(0).integers(2, size=(700, 50)) + 0.0
    inside = (abs(x[:60, None] - x).sum(axis=2) <= 25).sum(axis=1)
    density = KernelDensity(5, "uniform").fit(x).pdf(x[:60])
    np.testing.assert_allclose(density / density[0], inside / inside[0], rtol=1e-10)


def test_many_columns_leave_out_just_the_point_itself():
    x, _ = points_and_queries("normal", 490, 0, 20)
    x = np.vstack([x, x[:30]])
    np.testing.assert_allclose(leave_one_out_score(x, 2), oracles.leave_one_out(x, 2), rtol=1e-12)


@pytest.mark.parametrize("start", [0, 0.3])
def test_bounds_on_many_points_count_every_image_that_matters(start):
    x, query = np.random.default_rng(0).uniform(start, 1, 20_000), np.linspace(0, 1, 3001)
    found = KernelDensity(0.02, bounds=(0, 1)).fit(x).score_samples(query)[::30]
    gaps = query[::30, None] - np.concatenate([x, -x, 2 - x])
    expected = logsumexp(-0.5 * (gaps / 0.02) ** 2, axis=1) - np.log(400 * np.sqrt(2 * np.pi))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("selector", ["sheather-jones", "lscv"])
def test_a_subsample_gives_the_bandwidth_that_suits_all_the_rows(selector, monkeypatch):
    monkeypatch.setattr("mlstat.estimators._bandwidths.MOST_SEEN", 30_000)  # a fortieth of them
    x, _ = points_and_queries("normal", 200_000, 0, 2)
    best = len(x) ** (-1 / 6)  # for the integrated squared error
    chosen = KernelDensity(selector).fit(x).bandwidth_
    assert chosen == pytest.approx([best, best], rel=0.3)  # the subsample's own is 85% wider
    assert np.array_equal(KernelDensity(selector).fit(x[::-1]).bandwidth_, chosen)


def test_approximate_widths_predict_as_well_as_exact_ones_in_any_order(monkeypatch):
    monkeypatch.setattr("mlstat.estimators._bandwidths.MOST_SEEN", 0)  # so that few rows are many
    x, held_out = np.random.default_rng(0).standard_t(3, size=(2, 6000, 3))
    automatic = KernelDensity().fit(x)
    exact = KernelDensity(automatic.bandwidth_, neighbors=automatic.neighbors_).fit(x)
    assert automatic.neighbors_ is not None
    assert automatic.score(held_out) / len(x) > exact.score(held_out) / len(x) - 0.02
    np.testing.assert_allclose(KernelDensity().fit(x[::-1]).widths_[::-1], automatic.widths_, 1e-9)


def test_a_grid_of_tens_of_millions_of_points_is_refused():
    estimate = KernelDensity(0.01).fit(np.arange(300.0).repeat(2).reshape(-1, 2))
    with pytest.raises(ValueError, match=r"so spread out .* call pdf"):
        estimate.grid()
