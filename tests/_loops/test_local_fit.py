import numpy as np
import pytest

from mlstat._loops import local_fit
from tests import oracles
from tests._loops.interpreter import interpreted


def planes(x, y, queries, weights):
    x, y, queries, weights = (np.array(a, float) for a in (x, y, queries, weights))
    rows, fits = local_fit.dense_rows(weights), np.zeros((len(queries), 1))
    local_fit.local_linear(rows, y[:, None], np.full(len(fits), -1), fits, fits, x, queries)
    return fits[:, 0]


def test_dense_rows_list_every_entry_once():
    rows = local_fit.dense_rows(np.array([[1.0, 2, 3], [4, 5, 6]]))
    assert [list(part) for part in rows] == [[0, 3, 6], [0, 1, 2, 0, 1, 2], [1, 2, 3, 4, 5, 6]]


@pytest.mark.parametrize("d", [1, 3])
def test_each_row_replaces_the_response_of_its_own_point_and_stays_inside_its_arrays(d):
    rng = np.random.default_rng(0)
    x, (y, own_y), own = rng.normal(size=(8, d)), rng.normal(size=(2, 8, 1)), np.arange(8)
    weights, fits = rng.random((8, 8)) + np.diag(own % 2), np.zeros((8, 1))
    with interpreted():
        local_fit.local_linear(local_fit.dense_rows(weights), y, own, own_y, fits, x, x)
    for q in own:
        responses = np.where(own == q, own_y[:, 0], y[:, 0])
        expected = oracles.local_linear(x, responses, x[[q]], weights[[q]])
        np.testing.assert_allclose(fits[q], expected, rtol=1e-11)


@pytest.mark.parametrize("unit", [1e-300, 1e-170, 1e170])
def test_a_plane_does_not_depend_on_the_units_of_x(unit):
    rng = np.random.default_rng(0)
    x, y, queries, weights = (rng.random(size) for size in [(9, 2), 9, (3, 2), (3, 9)])
    expected = oracles.local_linear(x, y, queries, weights)
    np.testing.assert_allclose(planes(unit * x, y, unit * queries, weights), expected, rtol=1e-11)


@pytest.mark.parametrize(("share", "slope"), [(0.99e-10, 0), (1.01e-10, 1)])
def test_a_direction_needs_a_ten_billionth_of_its_columns_variance_to_get_a_slope(share, slope):
    along, across = np.array([1, 1, -1, -1]), np.sqrt(share) * np.array([1, -1, 1, -1])
    x = np.column_stack([along, along + across])
    assert planes(x, across, [[0, 1]], [[1, 1, 1, 1]])[0] == pytest.approx(slope, abs=1e-9)


@pytest.mark.parametrize(("light", "slope"), [(0.99e-250, 0), (1.01e-250, 1)])
def test_a_light_point_tilts_the_line_unless_its_weight_is_negligible(light, slope):
    assert planes([[0], [1]], [0, 1], [[1]], [[8, 8 * light]])[0] == pytest.approx(slope)


@pytest.mark.parametrize("sign", [-1, 1])
def test_extrapolation_is_right_up_to_the_limits_of_floats_and_then_stays_finite(sign):
    x, weights = [[0], [2e-200]], [[1, 1]]  # on average, 1e-200 from the first point
    for query, rise, expected in [
        (0.99e100, 2, 0.99e300),
        (1e200, 2, 1e300),
        (0.99e100, 2e8, 0.99e308),
        (1e200, 2e100, 1e308),
    ]:
        assert planes(x, [0, rise], [[sign * query]], weights)[0] == pytest.approx(sign * expected)
