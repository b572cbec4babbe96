"""The devices that keep the linear program of quantile regression small and well scaled."""

import numpy as np
import pytest
from scipy.optimize import linprog

from mlstat.estimators import QuantileRegression, _pinball
from mlstat.estimators._design import EPSILON
from mlstat.estimators._pinball import least_pinball


@pytest.fixture
def programs(monkeypatch):
    """The costs of each program that reaches the solver."""
    seen = []

    def solve(costs, **options):
        seen.append(costs)
        return linprog(costs, **options)

    monkeypatch.setattr(_pinball, "linprog", solve)
    return seen


def least_cost(costs, columns, tau):
    totals = np.zeros(len(columns))
    return linprog(costs, A_eq=columns, b_eq=totals, bounds=(tau - 1, tau), method="highs-ipm").fun


@pytest.mark.parametrize("whole", [False, True])
def test_most_of_a_large_sample_never_enters_a_program(whole, programs):
    x, noise = np.random.default_rng(0).normal(size=(2, 20_000))
    QuantileRegression(0.4).fit(x, noise.round() if whole else x + noise)
    assert max(map(len, programs)) < len(x) / 3


@pytest.mark.parametrize("ties_per_sampled_point", [0.5, 1, 1.5, 2.1])
def test_a_rough_fit_through_many_points_still_leads_to_the_best(
    ties_per_sampled_point, monkeypatch
):
    n, sampled, rng = 3000, [], np.random.default_rng(0)

    def flat(design, y, tau):
        sampled.append(len(y))
        return np.zeros(2)

    monkeypatch.setattr(_pinball, "least_pinball", flat)
    least_pinball(np.ones((2, n)), np.zeros(n), 0.5)
    ties = int(ties_per_sampled_point * sampled[0])
    # The points on the flat line pull too weakly to hold it, so the best line is a little steeper.
    x = rng.normal(size=n) * np.where(np.arange(n) < ties, 0.5, 1)
    y = x * rng.lognormal(0, 2, n) * (np.arange(n) >= ties)
    order = np.argsort(y, kind="stable")
    design, y = np.vstack([np.ones(n), x[order]]), y[order]
    loss = abs(y - least_pinball(design, y, 0.5) @ design).sum() / 2
    assert loss == pytest.approx(-least_cost(-y, design, 0.5), rel=1e-9)


@pytest.mark.parametrize("pool", [1, 2, 3])
def test_only_copies_and_neighbours_of_cost_zero_share_a_variable(pool):
    costs = np.tile(np.repeat([-1.0, 0, 1, 2], 6), 50)
    columns = np.vstack([np.ones(1200), np.random.default_rng(0).normal(size=1200)])
    columns[:, costs == 2] = columns[:, costs == 1][:, 5::6].repeat(6, axis=1)
    program = _pinball._program(costs, columns, np.zeros(2), 0.3, pool)
    assert len(program.x) == 50 * (6 + 6 // pool + 6 + 1)
    if pool == 1:
        assert program.fun == pytest.approx(least_cost(costs, columns, 0.3), rel=1e-9)


@pytest.mark.parametrize(
    ("outlier", "largest_costs"),
    [(1e3, [1e3]), (0.995e8, [1e6]), (1.005e8, [1e6, 1.005e8]), (1e12, [1e6, 1e9])],
)
def test_residuals_that_an_outlier_shrinks_a_hundredfold_are_solved_again(
    outlier, largest_costs, programs
):
    y = np.array([-outlier, -1, -1, -1, 0, 1, 1, 1, outlier]) / 8
    assert abs(least_pinball(np.ones((1, 9)), y, 0.5)) < 1e-12
    assert [costs.max() for costs in programs] == pytest.approx(largest_costs)
    assert [-costs.min() for costs in programs] == pytest.approx(largest_costs)


def test_a_residual_is_rounding_up_to_sixteen_epsilons_of_its_terms():
    # The response is about 1, and the two terms of the fit are 2 and -1.
    y = 1 + EPSILON * np.array([63, -63, 65, -65])
    residuals, typical = _pinball._residuals(np.ones((2, 4)), y, np.array([2.0, -1.0]))
    assert (residuals / EPSILON).tolist() == [0, 0, 65, -65]
    assert typical == 65 * EPSILON


def test_many_columns_get_the_least_loss_without_a_warning(recwarn):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(90, 60)), rng.normal(size=90)
    loss = abs(y - QuantileRegression().fit(x, y).predict(x)).sum() / 2
    assert loss == pytest.approx(-least_cost(-y, np.vstack([np.ones(90), x.T]), 0.5), rel=1e-9)
    assert not recwarn
