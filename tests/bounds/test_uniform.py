import math

import numpy as np
import pytest
from scipy import stats

from mlstat import bounds


def test_known_values():
    assert bounds.finite_class_gap(1000, 1000) == pytest.approx(0.07278954160, rel=1e-9)
    assert bounds.finite_class_gap(10**6, 2**2000) == pytest.approx(
        math.sqrt((2001 * math.log(2) + math.log(20)) / 2e6)
    )
    assert bounds.perfect_fit_risk(100, 5) == pytest.approx(math.log(100) / 100)
    assert (bounds.sauer(20, 3), bounds.sauer(3, 20), bounds.sauer(9, 0)) == (1351, 8, 1)
    expected = [
        math.sqrt(2 * math.log(count) / n) + math.sqrt(math.log(40) / (2 * n))
        for n, count in [(20, 1351), (2, 4)]
    ]
    assert bounds.vc_gap([20, 2], 3) == pytest.approx(expected)


def test_the_vc_gap_for_thresholds_is_above_kolmogorovs_quantile():
    n = np.array([5, 50, 500])
    assert (bounds.vc_gap(n, 1) > stats.kstwo.isf(0.05, n)).all()


@pytest.mark.parametrize("n", [6, 40])
def test_rademacher_complexity_of_two_constants_and_of_thresholds(n):
    k = np.arange(n + 1)
    expected = stats.binom.pmf(k, n, 0.5) @ abs(2 * k - n) / n
    for found in (
        bounds.rademacher_complexity([[1] * n, [-1] * n]),
        bounds.rademacher_complexity(lambda signs: abs(signs.mean()), n),
    ):
        assert (found.standard_error == 0) == (n == 6)
        assert abs(found.estimate - expected) <= 5 * found.standard_error + 1e-15
    thresholds = bounds.rademacher_complexity(np.where(np.arange(n) >= k[:, None], 1, -1))
    assert expected < thresholds.estimate < bounds.massart(n, n + 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bounds.finite_class_gap(10, 0), "size"),
        (lambda: bounds.vc_gap(10, -1), "dimension"),
        (lambda: bounds.rademacher_complexity([1, -1]), "functions"),
        (lambda: bounds.rademacher_complexity(np.mean), "n must be"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("dimension", [0, 1, 8, 200])
def test_the_vc_gap_follows_its_formula(dimension):
    sizes = [1, 5, 30, 200, 201, 400, 900, 1700, 4000, 10**12]
    logs = [math.log(sum(math.comb(n, j) for j in range(dimension + 1))) for n in sizes]
    expected = (np.sqrt(2 * np.array(logs)) + math.sqrt(math.log(40) / 2)) / np.sqrt(sizes)
    np.testing.assert_allclose(bounds.vc_gap(sizes, dimension), expected, rtol=1e-12)


def test_the_vc_gap_takes_any_dimension():
    """Half of the labellings of 2 d + 1 points have at most d ones."""
    d = 10**12
    expected = math.sqrt(4 * d * math.log(2) / (2 * d + 1)) + math.sqrt(math.log(40) / (4 * d + 2))
    assert bounds.vc_gap(2 * d + 1, d) == pytest.approx(expected, rel=1e-12)
