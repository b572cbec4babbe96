import mpmath
import numpy as np
import pytest
from scipy import integrate, stats

from mlstat.families import (
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Dirichlet,
    Family,
    Gamma,
    Gaussian,
    Multinomial,
    Poisson,
)
from tests.samples import TIMESTAMP

COVARIANCE = [[2, 1], [1, 3]]
# Each family, a law to draw from, and the SciPy law of a fit's parameters.
CASES = [
    (Bernoulli(), stats.bernoulli(0.3), stats.bernoulli),
    (Binomial(7), stats.binom(7, 0.3), lambda p: stats.binom(7, p)),
    (Poisson(), stats.poisson(4), lambda rate: stats.poisson(rate)),
    (Categorical(3), stats.randint(0, 3), lambda p: stats.rv_discrete(values=(range(3), p))),
    (Multinomial(3), stats.multinomial(5, [0.2, 0.3, 0.5]), lambda p: stats.multinomial(5, p)),
    (Gaussian(), stats.norm(3, 2), lambda mean, variance: stats.norm(mean, variance**0.5)),
    (
        Gaussian(2),
        stats.multivariate_normal([1, -2], COVARIANCE),
        lambda mean, covariance: stats.multivariate_normal(mean, covariance),
    ),
    (Gamma(), stats.gamma(2.5, scale=3), lambda shape, rate: stats.gamma(shape, scale=1 / rate)),
    (Beta(), stats.beta(0.6, 4), stats.beta),
    (
        Dirichlet(3),
        stats.dirichlet([0.7, 2, 5]),
        lambda alpha: type(
            "Law", (), {"logpdf": staticmethod(lambda x: stats.dirichlet.logpdf(x.T, alpha))}
        ),
    ),
]


class Exponential(Family):
    start = -1.0

    def statistic(self, x):
        return x

    def log_partition(self, theta):
        return -np.log(-theta)


class Coin(Exponential):
    start = 0.0

    def log_partition(self, theta):
        return np.logaddexp(0, theta)


class Counts(Coin):
    def log_partition(self, theta):
        return np.exp(theta)


class Normal(Family):
    start = (0.0, -1.0)

    def statistic(self, x):
        return np.column_stack([x, x**2])

    def log_partition(self, theta):
        return -(theta[0] ** 2) / (4 * theta[1]) - np.log(-theta[1]) / 2


@pytest.mark.parametrize(
    ("family", "source", "law_of"), CASES, ids=[repr(case[0]) for case in CASES]
)
class TestEveryFamily:
    def test_the_fit_matches_moments_and_has_scipys_density(self, family, source, law_of):
        x = source.rvs(size=200, random_state=0)
        fit = family.fit(x)
        statistic = np.sum(family.statistic(x), axis=0) / fit.count
        np.testing.assert_allclose(family.gradient(fit.natural), statistic, rtol=1e-10)
        np.testing.assert_allclose(family.natural(fit.mean), fit.natural, rtol=1e-9)
        law = law_of(**fit.parameters)
        expected = (getattr(law, "logpmf", None) or law.logpdf)(x)
        np.testing.assert_allclose(fit.log_density(x), expected, rtol=1e-10)
        np.testing.assert_allclose(family.log_density(x, fit.natural), expected, rtol=1e-10)

    def test_derivatives_match_differences(self, family, source, law_of):
        theta = family.fit(source.rvs(size=200, random_state=0)).natural
        for j, step in enumerate(1e-6 * np.eye(np.size(theta)).reshape(-1, *np.shape(theta))):
            for function, derivative in [
                (family.log_partition, family.gradient),
                (family.gradient, family.hessian),
            ]:
                slope = (function(theta + step) - function(theta - step)) / 2e-6
                np.testing.assert_allclose(
                    np.atleast_1d(derivative(theta))[j], slope, rtol=1e-5, atol=1e-8
                )

    def test_batches_merge(self, family, source, law_of):
        x = source.rvs(size=200, random_state=0)
        merged = family.fit(family.summarize(x[:30]) + family.summarize(x[30:]))
        np.testing.assert_allclose(merged.natural, family.fit(x).natural, rtol=1e-10)

    @pytest.mark.parametrize(("l1", "l2"), [(0, 3), (2, 0), (40, 1)])
    def test_modes_meet_their_optimality_conditions(self, family, source, law_of, l1, l2):
        x = source.rvs(size=50, random_state=0)
        mode = family.posterior_mode(x, l1, l2)
        theta = np.ravel(mode.natural)
        pull = np.ravel(np.sum(family.statistic(x), axis=0) - mode.count * mode.mean) - l2 * theta
        np.testing.assert_allclose(pull[theta != 0], l1 * np.sign(theta[theta != 0]), atol=1e-6)
        assert (abs(pull[theta == 0]) <= l1 + 1e-6).all()


def test_known_values():
    assert Multinomial(3).log_probability([2, 0, 3], [0.25, 0, 0.75]) == pytest.approx(
        [-1.3330498466], rel=1e-9
    )
    assert Bernoulli().log_partition([800, -50]) == pytest.approx(
        [800, 1.92874984796e-22], rel=1e-9, abs=0
    )
    assert Bernoulli().fit([1, 1, 1, 0]).natural == pytest.approx(np.log(3))
    mode = Bernoulli().posterior_mode([1] * 10, l2=1)
    assert (mode.natural, mode.mean) == pytest.approx((1.633506170, 0.8366493830), rel=1e-9)
    assert Poisson().log_density([-1, 0.5, 0], 0).tolist() == [-np.inf, -np.inf, -1]


def test_a_large_offset_costs_a_gaussian_nothing():
    x = TIMESTAMP + np.array([1, 2, 3, 6])
    assert Gaussian().fit(x).parameters == {"mean": TIMESTAMP + 3, "variance": 3.5}
    small = np.random.default_rng(0).integers(0, 9, 300)
    parts = [Gaussian().summarize(TIMESTAMP + part) for part in np.array_split(small, 41)]
    fit = Gaussian().fit(sum(parts[1:], parts[0]))
    assert fit.parameters["variance"] == pytest.approx(small.var(), rel=1e-13)
    np.testing.assert_allclose(
        fit.log_density(TIMESTAMP + small), stats.norm.logpdf(small, small.mean(), small.std())
    )


@pytest.mark.parametrize("shape", [0.02, 1, 5e4])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_gamma_fits_in_any_units(shape, scale):
    x = np.random.default_rng(0).gamma(shape, size=300)
    expected, _, spread = stats.gamma.fit(x, floc=0)
    found = Gamma().fit(x * scale).parameters
    assert found == pytest.approx(
        {"shape": expected, "rate": 1 / (spread * scale)}, rel=1e-7, abs=0
    )


@pytest.mark.parametrize(("a", "b"), [(0.1, 0.3), (2, 1e6), (3000, 5000), (50, 0.4)])
def test_beta_fits_far_from_the_start(a, b):
    x = np.random.default_rng(0).beta(a, b, 300)
    logs = np.log(x).mean(), np.log1p(-x).mean()

    def scores(*theta):
        return [mpmath.digamma(theta[j]) - mpmath.digamma(sum(theta)) - logs[j] for j in (0, 1)]

    with mpmath.workdps(40):
        expected = [float(root) for root in mpmath.findroot(scores, (a, b))]
    assert Beta().fit(x).natural == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_readers_family_gets_fitting_for_free(unit):
    x = unit * np.array([1, 2, 9.0])
    assert Exponential().fit(x).natural == pytest.approx(-0.25 / unit, rel=1e-8, abs=0)
    assert Exponential().hessian(-0.25 / unit) == pytest.approx(16 * unit**2, rel=1e-4, abs=0)
    assert Normal().fit(x).natural == pytest.approx(
        [x.mean() / x.var(), -0.5 / x.var()], rel=1e-7, abs=0
    )


def test_a_readers_family_can_sit_at_zero_or_near_an_edge():
    assert Coin().fit([0, 1]).natural == pytest.approx(0, abs=1e-9)
    assert Coin().fit([0] * 99_999 + [1]).natural == pytest.approx(-np.log(99_999), rel=1e-6)
    mass, _ = integrate.quad(lambda v: np.exp(Exponential().fit([2]).log_density(v)[0]), 0, np.inf)
    assert mass == pytest.approx(1)


@pytest.mark.parametrize(
    ("family", "x", "reason"),
    [
        (Bernoulli(), [1, 1], "same outcome"),
        (Poisson(), [0, 0], "every count is 0"),
        (Categorical(3), [0, 2], "outcome 1 never occurs"),
        (Gaussian(), [0.1] * 3, "all equal"),
        (Gaussian(2), [[0, 0], [0.1, 0.3], [0.7, 2.1]], "hyperplane"),
        (Gamma(), [0.1] * 3, "equal"),
        (Beta(), [0.3], "equal"),
        (Dirichlet(3), [[0.2, 0.3, 0.5]] * 2, "equal"),
        (Coin(), [1, 1], "edge"),
        (Coin(), [0, 0], "edge"),
        (Counts(), [0, 0], "edge"),
        (Exponential(), [0], "edge"),
        (Exponential(), [-1], "edge"),
        (Normal(), [2], "edge"),
    ],
)
def test_where_no_estimate_exists_the_error_says_why(family, x, reason):
    with pytest.raises(ValueError, match=f"no maximum-likelihood estimate: .*{reason}"):
        family.fit(x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Bernoulli().fit([0, 2]), "row 1"),
        (lambda: Poisson().fit([1.5]), "whole numbers"),
        (lambda: Gamma().fit([1, 0]), "positive numbers"),
        (lambda: Beta().fit([0.5, 1]), "strictly between"),
        (lambda: Dirichlet(2).fit([[0.5, 0.6]]), "sum to 1"),
        (lambda: Gaussian().fit([1, np.nan]), "x contains NaN"),
        (lambda: Gaussian().fit([]), "one or more observations"),
        (lambda: Gaussian(2).fit(np.eye(3)), "shape"),
        (lambda: Gaussian().fit(Poisson().summarize([1])), "summary"),
        (lambda: Gamma().log_density([1], [1, 1]), "not a natural parameter"),
        (lambda: Gamma().log_density([1], [1e20, -1]), "shape in theta"),
        (lambda: Dirichlet(2).hessian([1e-300, 1]), "shape in theta"),
        (lambda: Beta().log_partition([1e308, 1e308]), "change its units"),
        (lambda: Gaussian().fit([0, 1e-130]), "change its units"),
        (lambda: Gamma().fit([1, 1 + 1e-10]), "rounding hides their shape"),
        (lambda: Beta().fit([0.3, 0.3 + 1e-10]), "rounding hides their shape"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("family", [Gaussian(), Gamma()], ids=repr)
def test_a_slight_l1_penalty_barely_moves_an_ill_conditioned_fit(family):
    x = [99, 100, 101]
    assert family.posterior_mode(x, l1=1e-12).natural == pytest.approx(
        family.fit(x).natural, rel=1e-5
    )
    mode = family.posterior_mode(x, l1=1e-4)
    assert family.statistic(np.array(x)).sum(axis=0) - 3 * mode.mean == pytest.approx(
        [1e-4, -1e-4], rel=1e-4
    )


def test_a_readers_fit_far_from_zero_is_right_or_refused():
    linear, quadratic = Normal().fit([999, 1000, 1001]).natural
    assert [-linear / (2 * quadratic), -1 / (2 * quadratic)] == pytest.approx(
        [1000, 2 / 3], rel=1e-4
    )
    with pytest.raises(ValueError, match="centre or rescale"):
        Normal().fit(1e6 + np.arange(3))


def test_a_beta_fit_to_tiny_values_is_the_gamma_fit():
    shape, _, scale = stats.gamma.fit([1, 2, 3], floc=0)
    assert Beta().fit([1e-8, 2e-8, 3e-8]).natural == pytest.approx([shape, 1e8 / scale], rel=1e-5)


def test_numerical_derivatives_cope_with_a_redundant_parameter():
    p, family = np.array([0.2, 0.3, 0.5]), Categorical(3)
    np.testing.assert_allclose(Family.gradient(family, np.log(p) + 1), p, atol=1e-9)
    np.testing.assert_allclose(
        Family.hessian(family, np.log(p) + 1), np.diag(p) - np.outer(p, p), atol=1e-5
    )


@pytest.mark.parametrize("theta", [0, 1e-17, -1e-40, 1e-150])
def test_numerical_derivatives_next_to_zero_are_those_at_zero(theta):
    assert Coin().gradient(theta) == pytest.approx(1 / 2, rel=1e-10)
    assert Coin().hessian(theta) == pytest.approx(1 / 4, rel=1e-4)


@pytest.mark.parametrize("l1", [1e-50, 1e-9, 1e-3, 0.3, 2, 25, 1e50])
@pytest.mark.parametrize(
    "counts", [[7], [4, 4], [50, 30, 20], [0, 0, 9], [0, 3, 8, 1], [900, 50, 30, 15, 0, 5, 5]]
)
def test_a_multinomial_mode_feels_an_l1_penalty_of_any_size(counts, l1):
    mode = Multinomial(len(counts)).posterior_mode([counts], l1=l1)
    pull, signs = counts - mode.count * mode.mean, np.sign(mode.natural)
    assert pull[signs != 0] == pytest.approx(l1 * signs[signs != 0], rel=0, abs=1e-11)
    assert (abs(pull) <= l1 + 1e-11).all()
    assert abs(signs.sum()) <= (signs == 0).sum()  # or a common shift would lower the penalty


@pytest.mark.parametrize("l1", [1e-9, 1e-3])
@pytest.mark.parametrize("l2", [1e-15, 1e-13, 1e-11])
def test_a_slight_l2_leaves_the_l1_penalty_in_charge_of_a_multinomials_shift(l1, l2):
    mode = Multinomial(3).posterior_mode([[50, 30, 20]], l1=l1, l2=l2)
    assert mode.natural == pytest.approx(np.log([(50 - l1) / 30, 1, (20 + l1) / 30]), abs=1e-10)


def test_a_penalised_gaussian_mode_is_found_in_a_narrow_valley():
    rng, family = np.random.default_rng(0), Gaussian(3)
    x = [30, -20, 10] + rng.normal(size=(20, 1)) + 0.02 * rng.normal(size=(20, 3))
    mode = family.posterior_mode(x, l1=1e-3)
    pull, signs = family.statistic(x).sum(axis=0) - 20 * mode.mean, np.sign(mode.natural)
    assert pull[signs != 0] == pytest.approx(1e-3 * signs[signs != 0], rel=1e-3)
    assert abs(pull).max() < 1.001e-3


def test_a_gamma_fit_to_measurements_that_agree_to_four_digits():
    x = 1000 + 0.05 * np.random.default_rng(0).normal(size=40)
    with mpmath.workdps(60):
        mean = mpmath.fsum(x) / len(x)
        gap = mpmath.log(mean) - mpmath.fsum(map(mpmath.log, x)) / len(x)
        root = mpmath.findroot(
            lambda u: -mpmath.log(u) - mpmath.digamma(1 / u) - gap, (gap, 2 * gap)
        )
    fit = Gamma().fit(x)
    assert fit.natural == pytest.approx([float(1 / root), float(-1 / root / mean)], rel=1e-5)
    assert fit.log_density(x) == pytest.approx(stats.norm.logpdf(x, x.mean(), x.std()), abs=1e-3)


def log_beta(*alpha):
    return sum(map(mpmath.loggamma, alpha)) - mpmath.loggamma(sum(alpha))


def gamma_partition(a, b):
    return mpmath.loggamma(a) - a * mpmath.log(-b)


def plane_partition(u, v, a, b, c):
    det = a * c - b * b
    return -((c * u * u - 2 * b * u * v + a * v * v) / det + mpmath.log(det)) / 2


@pytest.mark.parametrize(
    ("family", "g", "theta"),
    [
        *((Gamma(), gamma_partition, t) for t in ([0.02, -3], [2.5, -0.4], [3e4, -2])),
        *((Beta(), log_beta, t) for t in ([0.002, 0.3], [1001, 0.5], [4e5, 9e5])),
        (Dirichlet(3), log_beta, [1200, 5000, 2]),
        (Gaussian(2), plane_partition, [1.5, -2, -3, 0.7, -0.8]),
    ],
)
def test_the_log_partition_its_derivatives_and_their_inverse_are_mpmaths(family, g, theta):
    units = np.eye(len(theta), dtype=int)
    with mpmath.workdps(40):
        value = float(g(*map(mpmath.mpf, theta)))
        gradient = np.array([mpmath.diff(g, theta, i.tolist()) for i in units], float)
        hessian = [[float(mpmath.diff(g, theta, (i + j).tolist())) for j in units] for i in units]
    assert family.log_partition(theta) == pytest.approx(value, rel=1e-12)
    np.testing.assert_allclose(family.gradient(theta), gradient, rtol=1e-10)
    np.testing.assert_allclose(family.hessian(theta), hessian, rtol=1e-10)
    np.testing.assert_allclose(family.natural(gradient), theta, rtol=1e-8)


@pytest.mark.parametrize(
    ("family", "impossible"),
    [
        (Binomial(9), [-1, 10, 0.5]),
        (Categorical(3), [3, -1]),
        (Multinomial(3), [[1, -1, 2], [0.5, 1, 0]]),
        (Gamma(), [0, -1]),
        (Beta(), [0, 1, 1.5]),
        (Dirichlet(3), [[0.5, 0.5, 0], [0.2, 0.2, 0.2]]),
    ],
)
def test_an_impossible_observation_has_no_density(family, impossible):
    assert (family.log_density(impossible, family.start) == -np.inf).all()


def test_a_readers_fit_next_to_the_edge_of_its_domain():
    class Shifted(Exponential):
        start = 4.999

        def log_partition(self, theta):
            return -np.log(5 - theta)

    assert 5 - Shifted().fit([4000]).natural == pytest.approx(1 / 4000, rel=1e-7)


@pytest.mark.parametrize(("n", "d"), [(50_001, 1), (9001, 12), (700, 150)])
def test_a_long_or_wide_gaussian_at_a_large_offset_agrees_with_scipy(n, d):
    x = np.random.default_rng(0).integers(1000, size=(n, d)).cumsum(axis=1).astype(float)
    mean, covariance = x.mean(axis=0), np.cov(x.T, bias=True)
    expected = stats.multivariate_normal.logpdf(x[:9], mean, covariance)
    fit = Gaussian(d).fit(x + TIMESTAMP)
    np.testing.assert_allclose(fit.log_density(x[:9] + TIMESTAMP), expected, rtol=1e-10)


@pytest.mark.parametrize(("l1", "l2"), [(0, 1e-6), (0, 1), (2, 1), (2, 1e-6), (0, 1e20), (1e9, 1)])
def test_the_mode_of_many_categories_balances_the_penalty(l1, l2):
    counts = np.random.default_rng(0).poisson(3, 20_000)
    theta = Multinomial(len(counts)).posterior_mode(counts, l1=l1, l2=l2).natural
    pull = counts - counts.sum() * np.exp(theta) / np.exp(theta).sum() - l2 * theta
    np.testing.assert_allclose(pull[theta != 0], l1 * np.sign(theta[theta != 0]), atol=1e-10)
    assert (abs(pull[theta == 0]) <= l1 + 1e-10).all()
    assert l1 or abs(theta.sum()) < 1e-10 * abs(theta).sum()  # the shift of least penalty
