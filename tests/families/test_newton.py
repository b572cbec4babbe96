"""The rules of Newton's method, each tried on both sides of its limit."""

from itertools import cycle, product
from unittest.mock import Mock, patch

import numpy as np
import pytest

from mlstat.families import _continuous, _newton
from mlstat.families._continuous import Dirichlet

ROUNDING = 1e-14  # of an objective whose terms are small


def iterates(g, start, centre=0.0, curvature=1.0, mean=0.0):
    """Where `minimise` asks for derivatives, when it is given those of a parabola."""
    start, visited = np.array(start, float), []

    def derivatives(theta):
        visited.append(theta[0])
        return curvature * (theta - centre) + mean, curvature * np.eye(len(start))

    _newton.minimise(g, derivatives, np.full(len(start), mean), start, 0, 0)
    return visited


def first_step(noise, height, mean):
    """From near the minimum of a parabola, which rounding raises elsewhere."""

    def g(theta):
        return height + theta[0] ** 2 / 2 + noise * (theta[0] != 1e-8)

    first, second, *_ = iterates(g, [1e-8, 2], np.array([0, 2]), mean=np.array([0, mean]))
    return second - first


@pytest.mark.parametrize(("height", "mean"), [(0, 0), (1, 0), (-50, 0), (300, 0), (0, -4), (3, 2)])
def test_the_line_search_forgives_a_rise_of_rounding_and_no_more(height, mean):
    rounding = ROUNDING * (1 + abs(height) + 2 * abs(mean))
    assert first_step(0.95 * rounding, height, mean) == -1e-8
    assert first_step(1.05 * rounding, height, mean) == 0


@pytest.mark.parametrize(("step", "taken"), [(0.95e-3, 1), (1.05e-3, 0)])
def test_a_step_of_under_a_thousandth_is_not_checked(step, taken):
    visited = iterates(lambda theta: 1.0 * (theta[0] != 8), [8], centre=8 + 8 * step)
    assert visited[1] - 8 == pytest.approx(taken * 8 * step)


def test_even_a_short_step_stays_in_the_domain():
    def g(theta):
        return (theta[0] - 1.0004) ** 2 / 2 if theta[0] < 1.0003 else np.inf

    assert iterates(g, [1], centre=1.0004)[1] == pytest.approx(1.0002, rel=1e-12)


@pytest.mark.parametrize(("margin", "steps"), [(0.95, 1), (1.05, 2)])
def test_a_step_is_the_last_if_it_gains_a_millionth_of_rounding(margin, steps):
    start = np.sqrt(margin * 1e-6 * ROUNDING)
    assert len(iterates(lambda theta: theta @ theta / 2, [start])) == steps


@pytest.mark.parametrize(("margin", "steps"), [(0.95, 1), (1.05, 2)])
def test_a_step_that_gains_less_than_rounding_is_the_last_if_it_keeps_six_digits(margin, steps):
    def g(theta):
        return 1e-4 * (theta[0] - 4) ** 2 / 2

    assert len(iterates(g, [4 + 4e-6 * margin], centre=4, curvature=1e-4)) == steps


@pytest.mark.parametrize(
    ("fall", "rise", "fled"), [(1.05e6, 9.5, True), (0.95e6, 9.5, False), (1.05e6, 10.5, False)]
)
def test_a_clear_fall_with_no_rise_as_far_beyond_is_a_flight_to_infinity(fall, rise, fled):
    """Two half parabolas meet at 1. Their heights at 3 and -1 are given in units of rounding."""

    def curvature(theta):
        return ROUNDING * (fall if theta[0] > 1 else rise) / 2

    def g(theta):
        return curvature(theta) * (theta[0] - 1) ** 2 / 2

    def derivatives(theta):
        return curvature(theta) * (theta - 1), curvature(theta) * np.eye(1)

    found = _newton.minimise(g, derivatives, np.zeros(1), np.array([3.0]), 0, 0)
    assert found is None if fled else found == pytest.approx([1])


def test_an_endless_descent_is_given_up_after_300_steps():
    derivatives = Mock(return_value=(np.ones(1), np.eye(1)))
    assert _newton.minimise(np.sum, derivatives, np.zeros(1), np.zeros(1), 0, 0) is None
    assert derivatives.call_count == 300


def test_a_step_that_an_indefinite_hessian_sends_uphill_is_not_taken_for_convergence():
    gradient, indefinite = np.array([1.0, -1]), np.array([[1.0, 2], [2, 1]])
    derivatives = Mock(side_effect=[(gradient, indefinite), (gradient, indefinite * np.nan)])
    assert _newton.minimise(gradient.dot, derivatives, np.zeros(2), np.zeros(2), 0, 0) is None


def penalised_step(gradient, hessian, theta, l1):
    """The step, and the right side of each system that was solved for it."""
    arrays = (np.array(values, float) for values in (gradient, hessian, theta))
    with patch.object(_newton, "_solve", wraps=_newton._solve) as solve:
        step = _newton._newton_step(*arrays, l1)
    return step, [call.args[1] for call in solve.call_args_list]


def best_of_all_signs(gradient, hessian, theta, l1):
    def model(point):
        step = point - theta
        return gradient @ step + step @ hessian @ step / 2 + l1 * abs(point).sum()

    points = []
    for signs in map(np.array, product([-1, 0, 1], repeat=len(theta))):
        point, on = np.zeros(len(theta)), signs != 0
        right = hessian @ theta - gradient - l1 * signs
        point[on] = np.linalg.solve(hessian[np.ix_(on, on)], right[on])
        points.append(point)
    return min(points, key=model)


def test_a_penalised_step_is_exact_after_a_few_solutions_however_narrow_the_valley():
    rng = np.random.default_rng(0)
    for _ in range(40):
        root, theta = rng.normal(size=(3, 3)) * [1, 0.03, 0.001], rng.normal(size=3)
        problem = root @ root.T @ rng.normal(size=3), root @ root.T, theta, 1e-3
        step, systems = penalised_step(*problem)
        best = best_of_all_signs(*problem)
        np.testing.assert_allclose(theta + step, best, rtol=1e-9, atol=0)
        assert len(systems) < 20


@pytest.mark.parametrize("target", [-0.5, -3])
def test_a_move_stops_where_a_coordinate_reaches_zero(target):
    hessian, theta = np.array([[1, 0.9], [0.9, 1]]), np.array([2.0, 4])
    goal = np.array([5.5 - target, target])  # the minimum if both signs stayed positive
    gradient = hessian @ (theta - goal) - 1
    swept = theta.copy()
    for j in 0, 1:
        swept[j] -= hessian[j] @ (swept - goal)
    assert (swept > 0).all()
    crossing = swept + (goal - swept) * swept[1] / (swept[1] - goal[1])
    systems = penalised_step(gradient, hessian, theta, 1)[1]
    assert systems[1] == pytest.approx([hessian[0] @ (goal - crossing)])


@pytest.mark.parametrize(("entry", "sweeps"), [(0.95e-8, 2), (1.05e-8, 3)])
@pytest.mark.parametrize("unit", [1, 100])
def test_sweeps_end_when_one_keeps_eight_digits_of_the_step(entry, sweeps, unit):
    """The first sweep misses the small entry, and the second finds it."""
    hessian, best = unit**2 * np.array([[1, 0.5], [0.5, 1]]), np.array([-entry, 1])
    step, systems = penalised_step(
        unit**2 * np.array([1, -1]) - hessian @ best, hessian, [0, 0], unit**2
    )
    assert step == pytest.approx(best, rel=1e-6, abs=0)
    assert len(systems) == sweeps


def test_sweeps_that_rounding_keeps_from_settling_end_after_500():
    with patch.object(_newton, "_solve", side_effect=cycle([np.ones(1), np.zeros(1)])) as solve:
        _newton._newton_step(np.array([-5.0]), np.eye(1), np.zeros(1), 1)
    assert solve.call_count == 500


def plain_dirichlet_steps(mean_logs, start):
    """The linear-time fit, and the number of steps that it took."""
    with patch.object(_continuous, "digamma", wraps=_continuous.digamma) as digamma:
        found = _continuous._plain_newton(mean_logs, start)
    return found, sum(np.ndim(call.args[0]) for call in digamma.call_args_list)


@pytest.mark.parametrize("outcomes", [2, 5])
@pytest.mark.parametrize("average", [9500, 10_500])
def test_the_plain_dirichlet_fit_is_only_for_parameters_that_average_under_10000(outcomes, average):
    alpha = average * np.linspace(0.5, 1.5, outcomes)
    found, _ = plain_dirichlet_steps(Dirichlet(outcomes).gradient(alpha), 1.01 * alpha)
    assert found == pytest.approx(alpha, rel=1e-9) if average < 1e4 else found is None


@pytest.mark.parametrize(("error", "steps"), [(0.95e-7, 1), (1.05e-7, 2)])
def test_the_plain_dirichlet_fit_ends_with_a_step_that_keeps_seven_digits(error, steps):
    alpha = np.array([3, 0.4, 8])
    found = plain_dirichlet_steps(Dirichlet(3).gradient(alpha), alpha * (1 + error))
    assert found == (pytest.approx(alpha, rel=1e-12), steps)


def test_the_plain_dirichlet_fit_hands_over_after_30_steps():
    alpha = np.array([1e-25, 1e-25])  # a step divides by 4 at most
    mean_logs = Dirichlet(2).gradient(alpha)
    assert plain_dirichlet_steps(mean_logs, np.ones(2)) == (None, 30)
