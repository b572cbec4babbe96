"""The safeguards of the plug-in rules: point masses, light rows, bins and subsamples."""

import math

import numpy as np
import pytest

from mlstat.estimators import KernelDensity, _plug_in, _search


@pytest.mark.parametrize(
    ("column", "weights", "capped"),
    [
        ([0, 1, 2, 3, 4], [1, 1, 10, 1, 1], [1, 1, 10, 1, 1]),
        ([0, 1, 2, 3, 4], [1, 1, 99, 2, 1], [1, 1, 20, 2, 1]),
        ([0, 1, 1, 2, 3], [1, 30, 10, 1, 1], [1, 7.5, 2.5, 1, 1]),
        ([0, 1, 2, 3, 4], [1, 0.01, 0.01, 0.01, 1e-30], [0.1, 0.01, 0.01, 0.01, 1e-30]),
    ],
)
def test_a_value_weighs_at_most_ten_times_its_heavier_neighbour(column, weights, capped):
    found = _plug_in._without_atoms(np.array(column, float), np.array(weights, float))
    np.testing.assert_allclose(found, capped, rtol=1e-14)


@pytest.mark.parametrize("selector", ["auto", "silverman"])
@pytest.mark.parametrize("far", [-1e9, 1e9])
def test_a_far_and_weightless_minority_costs_no_precision(selector, far):
    rng = np.random.default_rng(0)
    x, others = rng.random((60, 2)), far * (1 + rng.random((45, 2)))
    weights = np.repeat([1, 1e-100], [60, 45])
    both = KernelDensity(selector).fit(np.vstack([x, others]), sample_weight=weights)
    assert both.bandwidth_ == pytest.approx(KernelDensity(selector).fit(x).bandwidth_, rel=1e-9)


@pytest.mark.parametrize(("log_weight", "counted"), [(-599, -599), (-601, -600), (-700, -600)])
def test_a_selector_gives_very_light_rows_a_weight_that_cannot_underflow(log_weight, counted):
    weights = [1] * 9 + [math.exp(log_weight)]
    found = KernelDensity("silverman").fit([0] * 9 + [1], sample_weight=weights).bandwidth_
    deviation = math.sqrt(math.exp(counted) / (9 - 1))
    assert found == pytest.approx(0.9 * deviation * 9**-0.2, rel=1e-10, abs=0)


@pytest.mark.parametrize(("bins", "passes"), [(12.1, [1]), (11.9, [1, 11.9 / 24])])
def test_bins_are_made_finer_until_a_bandwidth_spans_twelve(monkeypatch, bins, passes):
    x, widths, binned = np.linspace(0, 1, 10_001), [], _plug_in._binned
    first = x.std(ddof=1) / 200
    monkeypatch.setattr(_plug_in, "_solve", lambda *_: np.array([bins * first]))
    monkeypatch.setattr(_plug_in, "_binned", lambda *args: widths.append(args[2]) or binned(*args))
    KernelDensity().fit(x)
    assert widths == pytest.approx(first * np.array(passes))


@pytest.mark.parametrize("d", [2, 3])
def test_a_subsample_with_a_negative_sum_counts_only_each_points_own_term(monkeypatch, d):
    n, unit, line = 100, np.ones(d), np.eye(d)[0]
    isolated = _plug_in._solve(np.outer(1e3 * np.arange(n), line), np.ones(n), unit, n)
    # On the shoulder of a heavy point, both of the kernel's derivatives have the wrong sign.
    monkeypatch.setattr(_search, "scored_rows", lambda *_: np.array([1]))
    found = _plug_in._solve(np.outer([0, 1.2], line), np.array([1, 1e-6]), unit, n)
    assert found == pytest.approx(isolated, rel=1e-3)
