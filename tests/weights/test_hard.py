"""Small inputs on which a fast path could go wrong, through the formulas and through the engine."""

import numpy as np
import pytest
from scipy.special import logsumexp

from mlstat.estimators import KernelDensity, LocalRegressor, leave_one_out_score
from mlstat.weights import AdaptiveWeights, HistogramWeights, KernelWeights, NeighborWeights
from tests import oracles
from tests.samples import points_and_queries

pytestmark = pytest.mark.usefixtures("storey")


@pytest.mark.usefixtures("gaussian_sums")
class TestKernelSums:
    @pytest.mark.parametrize("d", [1, 2, 4])
    def test_the_edge_is_inside_a_uniform_window_and_outside_an_epanechnikov_one(self, d):
        for h in np.linspace(0.5, 1, 15):
            for radius, kernel, is_inside in [
                (h, "uniform", True),
                (h * (1 + 1e-15), "uniform", False),
                (h * (1 - 1e-15), "epanechnikov", True),
                (h, "epanechnikov", False),
            ]:
                x, query = np.outer([radius, 9], np.eye(d)[0]), np.zeros((1, d))
                assert (KernelDensity(h, kernel).fit(x).pdf(query) > 0) == is_inside
                assert (KernelWeights(h, kernel).matrix(x, query)[0, 0] == 1) == is_inside

    def test_many_terms_that_are_each_negligible_still_count(self):
        for distance in np.arange(15.0, 40, 2):
            x = np.append(0, distance + np.linspace(0, 0.01, 5000))
            found = KernelDensity(1, "laplace").fit(x).score_samples(0)
            np.testing.assert_allclose(found, logsumexp(-x, b=0.5 / len(x)), rtol=0, atol=1e-10)

    def test_a_first_point_on_the_very_edge_of_a_window_hides_no_others(self):
        x = np.append(np.linspace(-1.1, -1 + 2.0**-50, 100), np.linspace(0, 0.1, 100))[:, None]
        query = np.array([[-1.0], [-1.0], [-1.0], [0.0]])
        found = KernelDensity(1, "epanechnikov").fit(x).score_samples(query)
        np.testing.assert_allclose(found, oracles.log_density(x, query, 1, "epanechnikov"), 1e-10)

    @pytest.mark.parametrize("kernel", ["gaussian", "laplace"])
    def test_a_log_density_is_right_however_far_the_query(self, kernel):
        x, far = np.linspace(0, 1, 300)[:, None], np.array([0.5, 30, 39, 740, 1e3, 1e9, 1e49])
        query = np.append(far, -far)[:, None]
        found = KernelDensity(1, kernel).fit(x).score_samples(query)
        np.testing.assert_allclose(found, oracles.log_density(x, query, 1, kernel), rtol=1e-11)

    @pytest.mark.parametrize("h", [1e-45, 1e45])
    @pytest.mark.parametrize("d", [1, 5, 9])
    def test_a_log_density_is_right_in_extreme_units(self, d, h):
        x, _ = points_and_queries("normal", 20, 0, d)
        query = np.outer(np.arange(50), np.eye(d)[0])
        found = KernelDensity(h).fit(h * x).score_samples(h * query) + d * np.log(h)
        np.testing.assert_allclose(found, oracles.log_density(x, query, 1), rtol=0, atol=1e-10)

    @pytest.mark.parametrize("d", [3, 8])
    def test_queries_in_distant_clusters_lose_no_precision(self, d):
        x, query = points_and_queries("normal", 90, 30, d)
        for gap in 10.0 ** np.arange(7):
            offsets = gap * (np.arange(90)[:, None] % 3)
            points, spots = x + offsets, query + offsets[:30]
            found = KernelDensity(1).fit(points).score_samples(spots)
            np.testing.assert_allclose(found, oracles.log_density(points, spots, 1), 0, 1e-10)

    def test_heavy_points_far_in_the_tail_still_count(self):
        query, weights = np.linspace(0, 0.01, 300)[:, None], np.repeat([1e-6, 1], 300)
        for distance in np.arange(7, 10, 0.5):
            x = np.vstack([query, query + distance])
            found = KernelDensity(1).fit(x, sample_weight=weights).score_samples(query)
            np.testing.assert_allclose(
                found, oracles.log_density(x, query, 1, weights=weights), 0, 1e-10
            )

    def test_an_isolated_point_is_left_out_without_cancellation(self):
        x = np.append(np.linspace(0, 1, 300), [1.5, 2.3, 2.3, 40])[:, None]
        assert leave_one_out_score(x, 0.1) == pytest.approx([oracles.leave_one_out(x, 0.1)], 1e-13)


class TestNeighbors:
    @pytest.mark.parametrize("d", [2, 6])
    @pytest.mark.parametrize(
        ("gap", "expected"), [(1e-13, [0.5, 0.25, 0.25]), (1e-8, [0.5, 0.5, 0])]
    )
    def test_a_scale_ties_distances_that_only_rounding_parts(self, gap, expected, d):
        x, query = np.zeros((603, d)), np.zeros((8, d))
        x[:, 0] = query[:, 0] = 1e3
        x[:, 1] = [0.5, 1, -1 - gap, *range(10, 610)]
        found = NeighborWeights(2, scale=np.ones(d)).matrix(x, query)
        np.testing.assert_allclose(found[:, :3], [expected] * 8)

    @pytest.mark.parametrize("k", [1, 7])
    def test_all_the_points_of_a_circle_are_tied_at_its_centre(self, k):
        circle = np.column_stack([np.cos(np.arange(300)), np.sin(np.arange(300))])
        found = NeighborWeights(k, scale=[1, 1]).matrix(circle, [[0, 0]])
        np.testing.assert_allclose(found, 1 / 300)

    @pytest.mark.parametrize("d", [2, 6])
    @pytest.mark.parametrize("size", [1e-20, 1e-22, 1e-100])
    def test_they_are_found_in_a_cluster_far_smaller_than_the_data(self, size, d):
        rng = np.random.default_rng(d)
        cluster, query, others = (rng.normal(size=(n, d)) for n in (100, 40, 600))
        found = NeighborWeights(3).matrix(np.vstack([size * cluster, others]), size * query)
        np.testing.assert_allclose(found[:, :100], oracles.neighbor_weights(cluster, query, 3))

    @pytest.mark.parametrize("unit", [2.0**-150, 1, 2.0**150])
    @pytest.mark.parametrize("gap", [1e-9, 1e-7, 1e-5, 1e-3])
    def test_distances_that_float32_cannot_tell_apart_are_ranked_rightly(self, gap, unit):
        rng = np.random.default_rng(0)
        query, directions = 30 * rng.normal(size=(12, 10)), rng.normal(size=(12, 100, 10))
        directions /= np.linalg.norm(directions, axis=2, keepdims=True)
        x = (query[:, None] + (1 + gap * rng.random((12, 100, 1))) * directions).reshape(-1, 10)
        found = NeighborWeights(7).matrix(x * unit, query * unit)
        np.testing.assert_allclose(found, oracles.neighbor_weights(x, query, 7), rtol=1e-13)

    def test_hundreds_of_ties_all_share(self):
        x = np.vstack([np.eye(300), -np.eye(300)])
        query = np.vstack([np.zeros((2, 300)), x[:4] / 3])
        found = NeighborWeights(1).matrix(x, query)
        np.testing.assert_allclose(found, oracles.neighbor_weights(x, query, 1), rtol=1e-13)


@pytest.mark.parametrize("rule", [NeighborWeights(1), KernelWeights(0.5)], ids=repr)
@pytest.mark.parametrize("origin", [0, 2.0**40, -(2.0**40)])
def test_from_far_away_the_nearest_point_lies_furthest_in_the_querys_direction(rule, origin):
    rng = np.random.default_rng(0)
    x, directions = rng.integers(2**12, size=(60, 2)) / 2**10, rng.normal(size=(40, 2))
    directions = directions[np.diff(np.sort(directions @ x.T))[:, -1] > 0.01]  # a clear winner
    expected = np.eye(60)[np.argmax(directions @ x.T, axis=1)]
    for far in 1e6, 1e11, 1e18, 1e40:
        found = rule.matrix(origin + x, origin + far * directions)
        np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize("rule", [HistogramWeights(1e20), KernelWeights(1e20, "uniform")], ids=repr)
def test_a_window_far_wider_than_the_data_still_ends(rule):
    model = LocalRegressor(rule, degree=1).fit([0, 1, 2], [0, 1, 2])
    assert model.predict([0.9e20, 1.1e20]) == pytest.approx([2, 1])


@pytest.mark.parametrize("columns_before", [0, 1])
@pytest.mark.parametrize("bits", [51.5, 52.9, 53.1, 54.5])
def test_adjacent_cells_stay_apart_where_there_are_more_than_a_float_counts(bits, columns_before):
    x = np.array([[0, 0], *([i, np.floor(2.0 ** (bits - 5))] for i in range(32))])
    x = np.hstack([np.append(0, np.full(32, 2.0**52))[:, None][:, :columns_before], x])
    np.testing.assert_array_equal(HistogramWeights(1).matrix(x, x), np.eye(33))


def test_zeros_of_either_sign_are_copies():
    x = np.array([[0.0, 0.0], [-0.0, -0.0], [3, 4]])
    assert KernelDensity(1, adaptive_k=1).fit(x).widths_ == pytest.approx([5, 5, 5])


@pytest.mark.parametrize("kernel", ["epanechnikov", "uniform"])
def test_an_empty_window_gives_the_mean_however_well_the_points_outside_fix_a_line(kernel):
    ramp, query = np.linspace(0, 1, 600, endpoint=False), np.linspace(-0.01, 0.01, 200)
    for x in (1.02 + ramp / 9) * (-1) ** np.arange(600), 1.02 - 0.7 * np.log1p(-ramp), 50 + ramp:
        found = LocalRegressor(KernelWeights(1, kernel), degree=1).fit(x, 3 + x).predict(query)
        np.testing.assert_allclose(found, 3 + x.mean(), rtol=1e-12)


@pytest.mark.parametrize("unit", [1e-45, 1e45])
@pytest.mark.parametrize("d", [1, 2])
def test_a_local_line_does_not_depend_on_the_units(d, unit):
    x, query = points_and_queries("normal", 60, 20, d)
    y = np.random.default_rng(0).normal(size=60)
    expected = oracles.guarded_line(x, y, query, oracles.window_weights(x, query, 12))
    found = LocalRegressor(AdaptiveWeights(12), 1).fit(unit * x, y / unit).predict(unit * query)
    np.testing.assert_allclose(found * unit, expected, atol=1e-10)
