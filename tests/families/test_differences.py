"""How numerical derivatives choose their steps. At 0 the first step is a thousandth."""

from unittest.mock import Mock, patch

import numpy as np
import pytest

from mlstat.families import _newton

FIRST = 1e-3


def visited(g, dimension):
    spy = Mock(wraps=g)
    _newton.differences(spy, np.zeros(dimension))
    return np.array([call.args[0] for call in spy.call_args_list])


def last_step(g):
    """The slope, which comes last, looks two steps to each side."""
    return abs(visited(lambda theta: g(theta[0]), 1)[-1, 0]) / 2


def test_a_step_that_finds_no_bend_triples_60_times():
    with patch.object(np.linalg, "eigh", return_value=(np.ones(1), np.eye(1))):  # one pass only
        assert last_step(lambda t: 0.0) == pytest.approx(FIRST * 3.0**60)


@pytest.mark.parametrize(("skew", "step"), [(1 / 50.5, FIRST), (1 / 49.5, FIRST / 2)])
def test_a_step_is_halved_until_the_cubic_term_is_a_fiftieth_of_the_bend(skew, step):
    # Over two steps of size h to each side, the bend is 4 h^2 and the cubic term is 12 c h^3.
    c = skew / (3 * FIRST)
    assert last_step(lambda t: t**2 / 2 + c * t**3) == pytest.approx(step)


@pytest.mark.parametrize(("bend", "halvings"), [(0.95e-12, 11), (1.05e-12, 12)])
def test_where_the_curvature_jumps_halving_ends_at_a_bend_near_rounding(bend, halvings):
    curvature = bend / (2 * FIRST / 2**11) ** 2
    found = last_step(lambda t: curvature * (t**2 / 2 + t * abs(t) / 4))
    assert found == pytest.approx(FIRST / 2**halvings)


@pytest.mark.parametrize(("size", "growth"), [(100.5, 3**5), (99.5, 3**6)])
def test_a_step_along_a_flat_direction_grows_until_it_is_100_times_the_first(size, growth):
    largest = size / 3**5
    flat = np.append(largest, np.full(6, np.sqrt((1 - largest**2) / 6)))
    points = visited(lambda theta: (theta @ theta - (flat @ theta) ** 2) / 2, 7)
    assert abs(points @ flat).max() == pytest.approx(2 * FIRST * growth)


@pytest.mark.parametrize(("ratio", "passes"), [(0.0105, 1), (0.0095, 2), (0, 4)])
def test_axes_turn_up_to_three_times_until_no_bend_is_100_times_another(ratio, passes):
    def g(theta):
        return (theta.sum() ** 2 + ratio * (theta[0] - theta[1]) ** 2) / 2

    with patch.object(np.linalg, "eigh", wraps=np.linalg.eigh) as eigh:
        gradient, hessian = _newton.differences(g, np.zeros(2))
    assert eigh.call_count == passes
    assert gradient == pytest.approx([0, 0])
    assert hessian == pytest.approx(1 + ratio * np.array([[1, -1], [-1, 1]]))


@pytest.mark.parametrize("theta", [1e-150, 1e-40, 1e-20, 1e-13, 1e-9])
def test_a_tiny_parameter_sets_no_step_even_where_g_is_tiny_too(theta):
    gradient, hessian = _newton.differences(lambda t: np.expm1(t[0]), np.array([theta]))
    assert [gradient[0], hessian[0, 0]] == pytest.approx([1, 1], rel=1e-5)
