import itertools

import mpmath
import numpy as np
import pytest
from scipy import optimize, sparse

from mlstat.estimators import LeastSquares, QuantileRegression
from tests.samples import SHAPES, TIMESTAMP, points_and_queries, table

ENGEL = table("engel")


def coefficients(model):
    return [model.intercept_, *model.coef_]


def pinball(residuals, tau):
    return np.maximum(tau * residuals, (tau - 1) * residuals).sum()


@pytest.mark.parametrize(
    ("model", "x", "y", "expected"),
    [
        (LeastSquares(), [0, 1, 2, 3], [1, 3, 2, 5], [1.1, 1.1]),
        (LeastSquares(), TIMESTAMP + 1000 * np.arange(5), [1, 3, 2, 5, 4], [-1359999998.6, 0.0008]),
        (
            LeastSquares(),
            [[1e9, 1e-9], [2e9, 4e-9], [3e9, 2e-9], [4e9, 5e-9], [5e9, 1e-9]],
            [2, 9, 6, 13, 7],
            [-1.08396946565, 1.21374045802e-09, 1862595419.85],
        ),
        (LeastSquares(), [[0.3, 0], [0.1 + 0.2, 1], [0.3, 3]], [0, 0, 0], [0, 0, 0]),
        (LeastSquares(), [7], [3], [3, 0]),
        (
            QuantileRegression(0.35),
            [1, 2, 3.5, 4, 6, 7.5, 9],
            [2e-9, 1e-9, 5.5e-9, 4.3e-9, 9.7e-9, 6.2e-9, 3e-8],
            [-2.3e-09, 1.65e-09],
        ),
        (
            QuantileRegression(0.1),
            ENGEL["income"],
            ENGEL["foodexp"],
            [110.1415742049, 0.4017657593],
        ),
        (QuantileRegression(0.5), ENGEL["income"], ENGEL["foodexp"], [81.4822474169, 0.5601805512]),
        (QuantileRegression(0.9), ENGEL["income"], ENGEL["foodexp"], [67.3508720801, 0.6862994804]),
    ],
)
def test_known_fits(model, x, y, expected, storey):
    assert coefficients(model.fit(x, y)) == pytest.approx(expected, rel=1e-9, abs=0)


def test_collinear_columns_still_predict(storey):
    model = LeastSquares().fit([[1, 2], [2, 4], [3, 6], [4, 8]], [2, 3, 5, 6])
    assert (model.rank_, *model.predict([5, 10])) == pytest.approx((1, 7.5), rel=1e-12)
    rng = np.random.default_rng(0)
    celsius, y = rng.normal(size=500), rng.normal(size=500)
    rounded_twins = np.column_stack([celsius, 1.8 * celsius + 1e6, np.where(y > 0, 0.3, 0.1 + 0.2)])
    model = LeastSquares().fit(rounded_twins, y)
    assert model.rank_ == 1
    np.testing.assert_allclose(
        model.predict(rounded_twins), np.polyval(np.polyfit(celsius, y, 1), celsius), atol=1e-9
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_polynomial_of_degree_ten_keeps_six_digits(seed, storey):
    rng = np.random.default_rng(seed)
    t = rng.uniform(-9, -3, 80)
    design, y = t[:, None] ** np.arange(11), np.tanh(t + 6) + rng.normal(size=80) / 100
    with mpmath.workdps(60):
        a = mpmath.matrix(design.tolist())
        expected = [
            float(value) for value in mpmath.lu_solve(a.T * a, a.T * mpmath.matrix(y.tolist()))
        ]
    # A coefficient that happens to be near 0 has no digits of its own, so compare the terms.
    found, sizes = coefficients(LeastSquares().fit(design[:, 1:], y)), abs(design).max(axis=0)
    assert abs(sizes * np.subtract(found, expected)).max() < 1e-6 * abs(sizes * expected).max()


@pytest.mark.parametrize("model", [LeastSquares(), QuantileRegression(0.3)], ids=repr)
def test_units_offsets_and_order_change_nothing(model):
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 999, (200, 2)), rng.normal(size=200)
    moved = np.column_stack([x[:, 0] + TIMESTAMP, x[:, 1] * 1e-40])
    expected = model.fit(x, y).predict(x)
    np.testing.assert_allclose(
        model.fit(moved[::-1], 1e-30 * y[::-1]).predict(moved), 1e-30 * expected, rtol=1e-8
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("noise", [1, 1e-7])
def test_quantile_regression_beats_every_line_through_two_points(shape, noise):
    (x, _), rng = points_and_queries(shape, 60, 1, 1), np.random.default_rng(0)
    t = x[:, 0] - x[0, 0]
    y = t / np.ptp(t) + noise * rng.standard_cauchy(60)
    lines = [
        y[i] + (t - t[i]) * (y[j] - y[i]) / (t[j] - t[i])
        for i, j in itertools.combinations(range(60), 2)
        if t[i] != t[j]
    ]
    for tau in (0.02, 0.5, 0.8):
        found = pinball(y - QuantileRegression(tau).fit(x, y).predict(x), tau)
        assert found <= min(pinball(y - line, tau) for line in lines) * (1 + 1e-7)


@pytest.mark.parametrize(("shape", "tau"), [("normal", 0.5), ("heavy tails", 0.98), ("ties", 0.3)])
def test_the_shortcut_for_large_data_is_exact(shape, tau):
    (x, _), n = points_and_queries(shape, 4000, 1, 2), 4000
    y = x[:, 0] + SHAPES[shape](np.random.default_rng(0), (n, 1))[:, 0]
    constraints = sparse.hstack([np.column_stack([np.ones(n), x]), sparse.eye(n), -sparse.eye(n)])
    costs, limits = (
        np.repeat([0, tau, 1 - tau], [3, n, n]),
        [(None, None)] * 3 + [(0, None)] * 2 * n,
    )
    least = optimize.linprog(costs, A_eq=constraints, b_eq=y, bounds=limits).fun
    assert pinball(y - QuantileRegression(tau).fit(x, y).predict(x), tau) == pytest.approx(
        least, rel=1e-9
    )


@pytest.mark.parametrize("row", [0, 1, 49])
@pytest.mark.parametrize("far", [1e12, 1e20, -1e20])
def test_the_size_and_row_of_an_outlier_do_not_move_a_quantile_fit(far, row):
    x, noise = np.random.default_rng(0).normal(size=(2, 50))
    wild, mild = (
        coefficients(QuantileRegression().fit(x, np.where(np.arange(50) == row, size, x + noise)))
        for size in (far, 20 * np.sign(far))
    )
    assert wild == pytest.approx(mild, rel=1e-9)


def test_tied_solutions_do_not_depend_on_the_order():
    x, y = np.array([0, 0, 1, 1]), np.array([0, 1, 5, 3])
    fits = [
        coefficients(QuantileRegression().fit(x[list(p)], y[list(p)]))
        for p in itertools.permutations(range(4))
    ]
    assert np.ptp(fits, axis=0).max() < 1e-12


@pytest.mark.parametrize("tau", [0, 1, 50])
def test_tau_must_be_strictly_inside(tau):
    with pytest.raises(ValueError, match="tau must be strictly between 0 and 1"):
        QuantileRegression(tau).fit([1, 2, 3, 4], [1, 3, 2, 5])


@pytest.mark.parametrize("level", [0, 1])
def test_residuals_that_are_mostly_rounding_do_not_hide_the_real_ones(level):
    x = [0] * 7 + [1] * 3
    for near_zero in ([0.3] * 4 + [0.1 + 0.2] * 3, 0.3 + 1e-13 * np.arange(7)):
        assert QuantileRegression().fit(x, [*near_zero, 1, 2, 30]).coef_ == pytest.approx([1.7])
    rng = np.random.default_rng(0)
    t, dummy = rng.normal(size=3000), np.arange(3000) < 3
    y = level + 0.7 * t + (rng.random(3000) < 0.1) * rng.normal(size=3000)
    y[:3] = level + 0.7 * t[:3] + [1, 2, 30]
    model = QuantileRegression().fit(np.column_stack([t, dummy]), y)
    assert coefficients(model) == pytest.approx([level, 0.7, 2])


@pytest.mark.parametrize("tau", [0.1, 0.3, 0.5, 0.9])
@pytest.mark.parametrize("decimals", [0, 9])
def test_whole_number_responses_get_the_least_loss(decimals, tau):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 2)).round(decimals)
    y = rng.poisson(np.exp(x[:, 0] / 4))
    found = pinball(y - QuantileRegression(tau).fit(x, y).predict(x), tau)
    assert found == pytest.approx(least_pinball_loss(x, y, tau), rel=1e-9)


def test_more_columns_than_rows_get_the_shortest_slopes():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(5, 40)), rng.normal(size=5)
    shortest = np.linalg.pinv((x - x.mean(axis=0)) / x.std(axis=0), 1e-10) @ y / x.std(axis=0)
    np.testing.assert_allclose(LeastSquares().fit(x, y).coef_, shortest, rtol=1e-9)


@pytest.mark.parametrize(("n", "d"), [(6001, 4), (40_001, 4), (6001, 20)])
def test_long_tables_agree_with_lstsq(n, d):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, d)) @ (np.eye(d) + 0.3)
    y = x[:, :3] @ [1, -2, 3] + rng.normal(size=n)
    expected = np.linalg.lstsq(np.column_stack([np.ones(n), x]), y)[0]
    np.testing.assert_allclose(coefficients(LeastSquares().fit(x, y)), expected, atol=1e-12)


def test_the_exact_values_of_a_polynomial_are_reproduced():
    powers = np.arange(21.0)[:, None] ** np.arange(1, 11)
    y = 1 + powers.sum(axis=1)
    assert abs(LeastSquares().fit(powers, y).predict(powers) - y).max() < 1e-14 * y.max()


def test_a_column_that_varies_only_by_rounding_gets_no_slope(storey):
    steps = np.arange(30) % 3
    x = np.column_stack([2.0**30 + steps * np.spacing(2.0**30), steps])
    assert LeastSquares().fit(x, 5 * steps).coef_ == pytest.approx([0, 5])


def least_pinball_loss(x, y, tau):
    """The value of the dual linear program over all the points."""
    design = np.vstack([np.ones(len(x)), x.T])
    balance = {"A_eq": design, "b_eq": np.zeros(len(design)), "bounds": (tau - 1, tau)}
    return -optimize.linprog(-y, **balance, method="highs-ipm").fun


@pytest.mark.parametrize(("n", "d", "outlier"), [(90, 60, 1), (3000, 2, 1e9)])
def test_many_columns_or_outliers_get_the_least_loss(n, d, outlier, recwarn):
    rng = np.random.default_rng(0)
    x, y = rng.lognormal(size=(n, d)), rng.normal(size=n) * outlier ** (rng.random(n) < 0.01)
    # Moving a point on its own side of the fit leaves the fit optimal.
    residuals = (y - QuantileRegression().fit(x, y).predict(x)).clip(-50, 50)
    assert pinball(residuals, 0.5) == pytest.approx(least_pinball_loss(x, residuals, 0.5), 1e-8)
    assert not recwarn


def pixels(n, d, rng):
    """Correlated whole numbers in wild units, with blank and repeated columns."""
    x = np.clip(rng.normal(size=(n, 5)) @ rng.normal(size=(5, d)) + rng.normal(size=(n, d)), 0, 9)
    x[:, :3], x[:, 3:5] = 0, x[:, 5:7]
    return x.round() * 2.0 ** rng.integers(-20, 20, d)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n", "d"), [(9001, 17), (1501, 130), (60, 400)])
def test_blank_and_repeated_columns_get_the_shortest_slopes(n, d, weighted):
    rng = np.random.default_rng(0)
    x, y = pixels(n, d, rng), rng.normal(size=n)
    copies = rng.integers(1, 4, n) if weighted else np.ones(n, int)
    model = LeastSquares().fit(x, y, copies if weighted else None)
    x, y = x.repeat(copies, axis=0)[:, 3:], y.repeat(copies)
    slopes, _, rank, _ = np.linalg.lstsq((x - x.mean(axis=0)) / x.std(axis=0), y - y.mean(), 1e-10)
    assert model.rank_ == rank
    np.testing.assert_allclose(model.coef_[3:] * x.std(axis=0), slopes, atol=1e-11)
    assert not model.coef_[:3].any()


@pytest.mark.parametrize("noise", [1, 1e-5])
@pytest.mark.parametrize("gap", [1, 1e-2, 1e-4])
def test_standard_errors_survive_close_columns_and_a_close_fit(gap, noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 1)) + gap * rng.normal(size=(3000, 70))
    y = x[:, 0] + noise * rng.normal(size=3000)
    q, r = np.linalg.qr(np.column_stack([np.ones(3000), x]))
    residuals = y - q @ (y @ q)
    errors = np.linalg.norm(np.linalg.inv(r), axis=1) * np.sqrt(residuals @ residuals / (3000 - 71))
    model = LeastSquares().fit(x, y)
    np.testing.assert_allclose(model.coef_standard_error_, errors[1:], rtol=1e-10)
    np.testing.assert_allclose(model.predict(x), y - residuals, atol=1e-11)


def test_weights_that_favour_a_far_cluster_lose_no_digits():
    rng = np.random.default_rng(0)
    x, y, is_far = rng.normal(size=(500, 2)), rng.normal(size=500), np.arange(500) % 10 == 1
    x[is_far] += 1e6
    found = LeastSquares().fit(x, y, np.where(is_far, 1, 1e-30)).coef_
    expected = np.linalg.lstsq(np.column_stack([x[is_far] - 1e6, np.ones(50)]), y[is_far])[0]
    np.testing.assert_allclose(found, expected[:2], rtol=1e-9)


@pytest.mark.parametrize("tau", [0.01, 0.5])
def test_a_quantile_fit_to_many_columns_passes_through_one_point_for_each(tau):
    rng = np.random.default_rng(0)
    x, y = pixels(400, 70, rng), rng.standard_cauchy(400)
    residuals = y - (model := QuantileRegression(tau).fit(x, y)).predict(x)
    least = least_pinball_loss(x[:, 5:] / x[:, 5:].std(axis=0), y, tau)
    assert pinball(residuals, tau) == pytest.approx(least, rel=1e-10)
    assert np.count_nonzero(abs(residuals) < 1e-11) == model.rank_ + 1 == 66


@pytest.mark.parametrize("each", [20, 400])
def test_groups_of_even_size_get_one_of_their_middle_values_in_any_order(each):
    rng = np.random.default_rng(0)
    x, y = np.eye(12).repeat(each, axis=0), rng.normal(size=(12, each))
    found = QuantileRegression().fit(x, y.ravel()).predict(np.eye(12))
    middles = np.sort(y)[:, each // 2 - 1 : each // 2 + 1]
    assert abs(middles - found[:, None]).min(axis=1).max() < 1e-12
    order = rng.permutation(len(x))
    again = QuantileRegression().fit(x[order], y.ravel()[order]).predict(np.eye(12))
    np.testing.assert_allclose(again, found, atol=1e-12)


def test_a_constant_column_leaves_the_median():
    y = np.random.default_rng(0).permutation(1200)
    assert QuantileRegression().fit(np.ones(1200), y).intercept_ in (599, 600)
