"""The paths that only large inputs take."""

import numpy as np
import pytest

from mlstat.estimators import KernelDensity, LocalRegressor, leave_one_out_score
from mlstat.weights import HistogramWeights, KernelWeights, NeighborWeights
from tests import oracles
from tests.samples import SHAPES, points_and_queries


def noisy(x):
    return np.sin(x[:, 0]) + np.random.default_rng(1).standard_t(2, len(x))


@pytest.mark.parametrize("kernel", ["epanechnikov", "uniform"])
@pytest.mark.parametrize(("d", "h"), [(1, 0.01), (1, 1.5), (2, 0.5), (3, 2.5)])
@pytest.mark.parametrize("shape", SHAPES)
def test_compact_kernels_agree_with_the_plain_sums(shape, d, h, kernel):
    x, query = points_and_queries(shape, 2500, 150, d)
    y, weights = noisy(x), np.random.default_rng(2).random(len(x))
    density = KernelDensity(h, kernel).fit(x, sample_weight=weights).score_samples(query)
    expected = oracles.log_density(x, query, h, kernel, weights)
    np.testing.assert_allclose(density, expected, rtol=0, atol=1e-10)
    fits = LocalRegressor(KernelWeights(h, kernel)).fit(x, y).predict(query)
    expected = oracles.kernel_weights(x, query, h, kernel) @ y
    np.testing.assert_allclose(fits, expected, rtol=0, atol=1e-10 * abs(y).mean())


def test_a_long_window_leaves_out_just_its_own_point():
    x, _ = points_and_queries("normal", 1800, 0, 2)
    found = leave_one_out_score(x, [3.0], "epanechnikov")
    np.testing.assert_allclose(found, oracles.leave_one_out(x, 3.0, "epanechnikov"), rtol=1e-12)


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_gaussian_sums_agree_with_the_plain_ones(shape, d):
    x, query = points_and_queries(shape, 6000, 3000, d)
    y, weights = noisy(x), np.random.default_rng(2).lognormal(0, 3, len(x))
    density = KernelDensity(0.3).fit(x, sample_weight=weights).score_samples(query)
    expected = oracles.log_density(x, query[::15], 0.3, weights=weights)
    np.testing.assert_allclose(density[::15], expected, rtol=1e-13, atol=1e-10)
    fits = LocalRegressor(KernelWeights(0.3)).fit(x, y).predict(query)
    expected = oracles.kernel_weights(x, query[::15], 0.3) @ y
    np.testing.assert_allclose(fits[::15], expected, rtol=0, atol=1e-10 * abs(y).mean())


def test_accuracy_holds_from_the_data_out_into_the_tail():
    x, query = np.random.default_rng(0).random((3000, 1)), np.linspace(-3, 4, 1501)[:, None]
    found = KernelDensity(0.1).fit(x).score_samples(query)
    np.testing.assert_allclose(found, oracles.log_density(x, query, 0.1), rtol=0, atol=1e-10)


@pytest.mark.parametrize(("d", "k"), [(2, 300), (6, 1), (8, 15), (19, 200), (64, 5)])
@pytest.mark.parametrize("shape", SHAPES)
def test_no_neighbour_is_missed(shape, d, k):
    x, query = points_and_queries(shape, 12_000 if shape == "duplicates" else 3000, 90, d)
    found = NeighborWeights(k).matrix(x, query)
    np.testing.assert_allclose(found, oracles.neighbor_weights(x, query, k), rtol=1e-13)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("n", "d", "error"),
    [(49_000, 1, 1e-10), (60_000, 1, 1e-3), (60_000, 2, 1e-3), (60_000, 3, 1e-10)],
)
def test_a_grid_is_within_its_stated_error(n, d, error, weighted):
    # Tight clusters are the hard case for binning, since their errors do not average out.
    rng, h = np.random.default_rng(d), np.array([0.3, 0.5, 0.4])[:d]
    centres, member = rng.normal(5, 1, (7, d)), rng.integers(7, size=n)
    weights = rng.random(n) * (1 + member) if weighted else None
    estimate = KernelDensity(h).fit(centres[member], sample_weight=weights)
    points, density = estimate.grid([45, 35, 30][:d])
    logs = oracles.log_density(
        centres / h, points.reshape(-1, d) / h, 1, weights=np.bincount(member, weights)
    )
    exact = np.exp(logs) / h.prod()
    np.testing.assert_allclose(density.ravel(), exact, rtol=0, atol=error * exact.max())
    assert density.min() >= 0


@pytest.mark.parametrize("kernel", oracles.KERNELS)
@pytest.mark.parametrize(("d", "h"), [(1, 0.03), (1, 0.6), (2, 0.6), (4, 1.5)])
@pytest.mark.parametrize("shape", ["normal", "heavy tails", "large offset", "far clusters"])
def test_local_lines_agree_with_weighted_least_squares(shape, d, h, kernel):
    x, query = points_and_queries(shape, 6000, 1500, d)
    y = noisy(x)
    fits = LocalRegressor(KernelWeights(h, kernel), degree=1).fit(x, y).predict(query)
    # Most of these are towards the edge of the data, where a line is least stable.
    rows = np.argsort(-abs(query[:, 0] - np.median(x[:, 0])))[np.arange(6, 38) ** 2]
    weights = oracles.kernel_weights(x, query[rows], h, kernel)
    expected = oracles.guarded_line(x, y, query[rows], weights)
    expected[np.ptp(weights, axis=1) == 0] = y.mean()  # an empty window
    unique = np.count_nonzero(weights, axis=1) > d  # fewer points do not fix a line
    assert unique.sum() > 20
    np.testing.assert_allclose(fits[rows][unique], expected[unique], 0, 1e-10 * abs(y).mean())


@pytest.mark.parametrize("decimals", [1, 15])
def test_local_lines_leave_out_one_row(decimals):
    x = points_and_queries("normal", 3000, 0, 2)[0].round(decimals)
    y = noisy(x)
    fits = KernelWeights(0.3).arrange(x, y[:, None]).predict(x, 1, np.arange(len(x)))
    for i in range(0, len(x), 150):
        rest, query = np.delete(x, i, 0), x[[i]]
        weights = oracles.kernel_weights(rest, query, 0.3)
        expected = oracles.guarded_line(rest, np.delete(y, i), query, weights)
        np.testing.assert_allclose(fits[i], expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize(("d", "side"), [(1, 0.1), (2, 0.5), (3, 0.7), (2, 1e-3), (25, 3.0)])
@pytest.mark.parametrize("shape", SHAPES)
def test_cells_agree_with_a_comparison_of_coordinates(shape, d, side):
    x, query = points_and_queries(shape, 3000 if d > 3 else 120_000, 10, d)
    query, y = np.vstack([query, x[:10], x[:2] + 1e13, np.full(d, -1e50)]), noisy(x)
    fits = LocalRegressor(HistogramWeights(side)).fit(x, y).predict(query)
    np.testing.assert_allclose(fits, oracles.histogram_weights(x, query, side) @ y, atol=1e-12)


def test_a_histogram_of_uncopied_arrays_does_not_change_with_them():
    x, query = points_and_queries("normal", 100_000, 50, 2)
    y, query = noisy(x), 2 * query
    model = LocalRegressor(HistogramWeights(0.2)).fit(x, y)
    expected = oracles.histogram_weights(x, query, 0.2) @ y
    x[:], y[:] = 0, np.nan
    np.testing.assert_allclose(model.predict(query), expected, atol=1e-12)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, -1e51])
@pytest.mark.parametrize("name", ["x", "y"])
@pytest.mark.parametrize("row", [0, 150_000, -1])
def test_uncopied_arrays_are_still_checked(row, name, bad):
    arrays = {"x": np.zeros(300_001), "y": np.zeros(300_001)}
    arrays[name][row] = bad
    with pytest.raises(ValueError, match=f"^{name} (contains NaN|has values beyond)"):
        LocalRegressor(HistogramWeights(1)).fit(**arrays)


@pytest.mark.parametrize("scaled", [False, True])
def test_neighbours_among_constant_repeated_and_badly_scaled_columns(scaled):
    rng = np.random.default_rng(0)
    both = rng.normal(size=(1240, 90)).clip(0) * np.geomspace(1e-6, 1e3, 90)
    both[:, ::7], both[:, 1] = 5.0, both[:, -1]
    both[:300] = both[0] + 1e-9 * both[:300]  # float32 cannot tell these apart
    both[-5:], both[-1] = both[:5], 1e8
    x, query, scale = both[5:1200], both[1200:], np.geomspace(1, 64, 90) if scaled else None
    found = NeighborWeights(7, scale).matrix(x, query[:-1] if scaled else query)
    expected = oracles.neighbor_weights(x, query, 7, scale if scaled else 1.0)
    np.testing.assert_allclose(found[:35], expected[:35], rtol=1e-13)
    if not scaled:  # with a scale, distances that only rounding parts are tied
        np.testing.assert_allclose(found, expected, rtol=1e-13)


def test_more_neighbours_may_tie_than_a_shortlist_holds():
    x = np.vstack([np.eye(200), -np.eye(200)])
    found = NeighborWeights(3).matrix(x, np.vstack([np.zeros(200), x[:40]]))
    np.testing.assert_allclose(found[0], 1 / 400)
    np.testing.assert_allclose(found[1:], oracles.neighbor_weights(x, x[:40], 3), rtol=1e-13)


@pytest.mark.parametrize("d", [2, 9])
@pytest.mark.parametrize("shape", SHAPES)
def test_queries_that_come_one_by_one_get_the_same_answers(shape, d):
    x, query = points_and_queries(shape, 12_000, 30, d)
    y, weights = noisy(x), oracles.neighbor_weights(x, query, 15)
    model = LocalRegressor(NeighborWeights(15)).fit(x, y)
    found = [model.predict(part) for part in (query[:2], *query[2:, None])]
    np.testing.assert_allclose(np.concatenate(found), weights @ y, rtol=0, atol=1e-12)
