"""What the bounds allow for rounding, and where they change method because of it."""

import math
from fractions import Fraction
from unittest.mock import patch

import mpmath
import numpy as np
import pytest
from scipy import stats

from mlstat._inverses import beta_ends
from mlstat.bounds import Bennett, ExactBinomial, Hoeffding, SubGaussian, _binomial
from mlstat.bounds._bound import log_allowance

NEAR_ONE, TINY = 1 - np.geomspace(1e-12, 1e-6, 300), np.geomspace(1e-300, 1e-100, 300)


def spy(owner, name):
    return patch.object(owner, name, wraps=getattr(owner, name))


def is_least_radius(bound, n, delta):
    radius = bound.radius(n, delta, "upper")
    assert bound.tail(n, radius, "upper") <= delta
    return bound.tail(n, math.nextafter(radius, 0), "upper") > delta


@pytest.mark.parametrize("p", ["0.001", "0.007", "0.013"])
def test_a_typed_deviation_reaches_its_count_even_if_it_dwarfs_p(p):
    n, k = 1000, np.arange(14, 110)
    t = [float(Fraction(int(heads), n) - Fraction(p)) for heads in k]
    found = ExactBinomial(float(p)).tail(n, t, "upper")
    np.testing.assert_allclose(found, stats.binom.sf(k - 1, n, float(p)), rtol=1e-10)


def test_a_threshold_is_never_moved_by_more_than_a_quarter_of_a_head():
    n = 2**49
    heads = np.array([0, 23 / 32, 24 / 32, 1])
    none, short, near, one = ExactBinomial(0.5).log_tail(n, 0.5 - heads / n, "lower")
    assert none == short < near == one


@pytest.mark.parametrize("delta", [NEAR_ONE, TINY])
def test_a_sample_size_may_miss_log_delta_by_a_few_roundings(delta):
    logs = np.log(delta)
    miss = (log_allowance(delta, 1) - logs) / (1 - logs)
    assert miss.mean() == pytest.approx(1e-15, rel=0.03, abs=0)


@pytest.mark.parametrize(("delta", "margin"), [(NEAR_ONE, 2e-15), (TINY, 4e-15)])
def test_a_radius_in_closed_form_overshoots_log_delta_by_a_few_roundings(delta, margin):
    radii = SubGaussian(1).radius(1, delta, "upper")
    with mpmath.workdps(40):
        overshoots = [
            float((mpmath.mpf(t) ** 2 / 2 + mpmath.log(chance)) / (1 - math.log(chance)))
            for t, chance in zip(radii, delta, strict=True)
        ]
    assert min(overshoots) > 0
    assert np.mean(overshoots) == pytest.approx(margin, rel=0.03, abs=0)


@pytest.mark.parametrize("deviation", [0.95e-290, 1.05e-290, 0.95e290, 1.05e290])
def test_only_extreme_units_give_up_the_closed_form_and_search_every_float(deviation):
    is_extreme = abs(math.log10(deviation)) > 290
    assert is_least_radius(Hoeffding(0, 2 * deviation), 1, 1e-9) == is_extreme


@pytest.mark.parametrize("n", [10**13, 10**13 + 1])
def test_only_very_many_tosses_give_up_counting_and_search_every_float(n):
    assert is_least_radius(ExactBinomial(1e-11), n, 0.05) == (n > 10**13)


@pytest.mark.parametrize(
    ("n", "heads", "is_fast"),
    [
        (100, range(19), False),
        (100, range(20), True),
        (10**5, range(20), True),
        (10**5 + 1, range(39, 59), False),
        (10**5 + 1, range(40, 60), True),
    ],
)
def test_many_lower_tails_take_the_fast_route_unless_it_loses_digits(n, heads, is_fast):
    with spy(stats.binom, "cdf") as fast:
        ExactBinomial(60 / n).tail(n, (60 - np.array(heads)) / n, "lower")
    assert fast.called == is_fast


@pytest.mark.parametrize("p", [0.95e-250, 1.05e-250])
def test_quadrature_takes_over_well_before_a_tail_underflows(p):
    with spy(_binomial, "_log_far_tail") as quadrature:
        assert ExactBinomial(p).log_tail(1, 0.5, "upper") == pytest.approx(math.log(p), rel=1e-12)
    assert quadrature.called == (p < 1e-250)


@pytest.mark.parametrize("unit", [1e-100, 1, 1e19, 1e100])
def test_bennetts_bound_is_gaussian_for_a_negligible_range_in_any_units(unit):
    found = Bennett(unit**2, 1e-300).log_tail(1, [0, unit, 3 * unit], "upper")
    assert found == pytest.approx([0, -1 / 2, -9 / 2], rel=1e-12)


def test_the_log_of_a_certain_event_is_not_minus_zero():
    assert not np.signbit(Hoeffding().log_tail(np.arange(1, 20), 0, "upper")).any()


def test_beta_laws_with_huge_shapes_have_normal_quantiles():
    a = np.geomspace(1e15, 1e18, 13)
    ends = beta_ends((a, 2 * a), (a, 2 * a), 0.025)
    z = (ends - 1 / 3) / np.sqrt(2 / (27 * a))
    np.testing.assert_allclose(z * [[-1], [1]], stats.norm.isf(0.025), rtol=1e-5)
