import numpy as np
import pytest
from scipy import stats

from mlstat.estimators import KernelDensity
from tests import oracles
from tests.samples import SHAPES, TIMESTAMP, points_and_queries

pytestmark = pytest.mark.usefixtures("storey")
PLANE_GRID = [(i, j) for i in range(10) for j in range(10)]


@pytest.mark.parametrize(
    ("x", "h", "query", "weights", "expected"),
    [
        pytest.param([0, 1, 2.5], 0.5, 60, None, -6613.82440364, id="every kernel underflows"),
        pytest.param(PLANE_GRID, 0.05, [4.5, 4.5], None, -99.0652883442, id="small between large"),
        pytest.param([0, 50, 51], 1, 0, [0, 1, 3], -1252.30523289, id="zero weight nearby"),
        pytest.param(
            [[0] * 400, [0.01] * 400], 0.01, [0] * 400, None, 1473.79951393, id="h^-d overflows"
        ),
    ],
)
def test_hard_log_densities(x, h, query, weights, expected):
    estimate = KernelDensity(h).fit(x, sample_weight=weights)
    assert estimate.score_samples(query) == pytest.approx([expected], rel=1e-9)


@pytest.mark.parametrize(
    ("estimate", "x", "query", "expected"),
    [
        pytest.param(
            KernelDensity(0.7),
            TIMESTAMP + np.array([0, 1, 3, 7]),
            TIMESTAMP + 2,
            0.105117794634,
            id="offset",
        ),
        pytest.param(KernelDensity(0.5), [4, 4, 4], 4.25, 0.704130653529, id="no spread"),
        pytest.param(KernelDensity(1, "uniform"), [0, 1, 4], 2, 1 / 6, id="closed edge"),
        pytest.param(
            KernelDensity(5, "uniform"), [[3, 4]], [0, 0], 1 / (25 * np.pi), id="closed circle"
        ),
        pytest.param(KernelDensity(7, "epanechnikov"), [0], 7, 0, id="zero on the edge"),
        pytest.param(
            KernelDensity(4), np.uint8([3, 10, 250]), np.uint8([5]), 0.0445595343461, id="unsigned"
        ),
        pytest.param(
            KernelDensity(1, adaptive_k=2), [0, 1, 3, 10], 2, 0.12787627399, id="adaptive"
        ),
        pytest.param(KernelDensity(1), [0, 1, 3], 2, 0.1793108052, id="three points"),
    ],
)
def test_hard_densities(estimate, x, query, expected):
    assert estimate.fit(x).pdf(query) == pytest.approx([expected], rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("x", "widths"), [([0, 1, 3, 10], [2, 1.5, 2.5, 8]), ([2, 2, 2, 5, 9], [5, 5, 5, 3, 5.5])]
)
def test_adaptive_widths_skip_the_point_and_its_copies(x, widths):
    assert KernelDensity(1, adaptive_k=2).fit(x).widths_ == pytest.approx(widths, rel=1e-12)


@pytest.mark.parametrize("d", [1, 2, 3, 8, 19])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.usefixtures("gaussian_sums")
def test_agrees_with_the_plain_formula(shape, d):
    x, query = points_and_queries(shape, 700, 100 if d < 3 else 30, d)
    weights = np.random.default_rng(0).lognormal(sigma=5, size=len(x))
    for kernel in oracles.KERNELS:
        for h, w in [(0.02, None), (0.5, weights), (3, None)]:
            found = KernelDensity(h, kernel).fit(x, sample_weight=w).score_samples(query)
            expected = oracles.log_density(x, query, h, kernel, w)
            np.testing.assert_allclose(found, expected, rtol=1e-13, atol=1e-10)


@pytest.mark.parametrize("d", [1, 3])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.usefixtures("gaussian_sums")
def test_adaptive_agrees_with_the_plain_formula(shape, d):
    x, query = points_and_queries(shape, 400, 80, d)
    widths = 1.37 * oracles.adaptive_widths(x, 7)
    for kernel in oracles.KERNELS:
        found = KernelDensity(1.37, kernel, adaptive_k=7).fit(x).score_samples(query)
        expected = oracles.log_density(x, query, widths, kernel)
        np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-10)


def test_one_bandwidth_for_each_column():
    x, query = points_and_queries("large offset", 700, 300, 2)
    expected = stats.norm.pdf(query[:, None] - x, scale=[0.3, 7]).prod(axis=2).mean(axis=1)
    np.testing.assert_allclose(KernelDensity([0.3, 7]).fit(x).pdf(query), expected, rtol=1e-10)


@pytest.mark.parametrize("factor", [1e-320, 1, 5e307])
def test_only_the_ratios_of_weights_matter(factor):
    weighted = KernelDensity(1).fit([0, 1, 1], sample_weight=factor * np.array([1, 3, 2]))
    assert weighted.pdf(0.3) == pytest.approx(
        KernelDensity(1).fit([0] + [1] * 5).pdf(0.3), rel=1e-10
    )


def test_a_very_light_point_still_counts_where_it_is_alone():
    estimate = KernelDensity(1).fit([0, 1000], sample_weight=[1e300, 1e-300])
    assert estimate.score_samples(1000) == pytest.approx([stats.norm.logpdf(0) - 600 * np.log(10)])


@pytest.mark.parametrize("kernel", oracles.KERNELS)
def test_a_far_query_has_density_zero(kernel):
    x, _ = points_and_queries("normal", 700, 1, 2)
    query = np.repeat([[1e17, 0], [1e30, 1e30], [-1e50, 1e50], [1e50, 0]], 50, axis=0)
    assert not KernelDensity(0.01, kernel).fit(x).pdf(query).any()


@pytest.mark.parametrize("kernel", oracles.KERNELS)
@pytest.mark.parametrize("d", [1, 2])
def test_samples_follow_the_density_on_the_grid(kernel, d):
    x, _ = points_and_queries("normal", 6, 1, d)
    estimate = KernelDensity([0.8, 1.5][:d], kernel, adaptive_k=2).fit(x, sample_weight=range(1, 7))
    points, density = estimate.grid(4000 if d == 1 else (400, 350))
    axis = points if d == 1 else points[:, 0, 0]
    marginal = density if d == 1 else np.trapezoid(density, points[0, :, 1])
    cdf = (np.cumsum(marginal) - marginal / 2) * (axis[1] - axis[0])
    assert cdf[-1] == pytest.approx(1, abs=3e-3)
    draws = estimate.sample(20_000, seed=0).reshape(-1, d)[:, 0]
    assert stats.kstest(draws, lambda t: np.interp(t, axis, cdf)).pvalue > 1e-5


@pytest.mark.parametrize("kernel", oracles.KERNELS)
@pytest.mark.parametrize("d", [1, 2, 5])
def test_draws_from_one_point_follow_the_kernel(kernel, d):
    draws = KernelDensity(2, kernel).fit(np.ones((1, d))).sample(40_000, seed=0)
    radii, shares = np.linalg.norm(draws.reshape(-1, d) - 1, axis=1) / 2, [0.1, 0.5, 0.9]
    inside = [oracles.radial(kernel, d, up_to=r) for r in np.quantile(radii, shares)]
    # Five standard errors of a share.
    assert np.array(inside) / oracles.radial(kernel, d) == pytest.approx(shares, abs=0.0125)


@pytest.mark.parametrize(("kernel", "reach"), list(zip(oracles.KERNELS, [4, 9, 1, 1], strict=True)))
@pytest.mark.parametrize("k", [None, 3])
def test_a_grid_covers_the_visible_part_of_each_kernel(kernel, reach, k):
    x, _ = points_and_queries("normal", 30, 0, 1)
    widths = 0.7 * (oracles.adaptive_widths(x, k) if k else np.ones(30))
    points, density = KernelDensity(0.7, kernel, k).fit(x).grid()
    ends = x[:, 0] + np.outer([-reach, reach], widths)
    np.testing.assert_allclose(points, np.linspace(ends.min(), ends.max(), len(points)), atol=1e-12)
    expected = np.exp(oracles.log_density(x, points[1:-1, None], widths, kernel))
    np.testing.assert_allclose(density[1:-1], expected, rtol=1e-9)


def test_a_seed_fixes_the_sample_whatever_the_order_of_the_rows():
    first, second = (KernelDensity(1).fit(x).sample(5, seed=3) for x in ([0, 9, 4], [4, 0, 9]))
    assert first.tolist() == second.tolist()


@pytest.mark.parametrize(
    ("options", "x", "weights", "message"),
    [
        ({"bandwidth": 1}, [0, 1, 2], [1, -1, 2], "sample_weight must hold non-negative"),
        ({"bandwidth": 1}, [0, 1, 2], [0, 0, 0], "sample_weight"),
        ({"bandwidth": 1}, [0, 1, 2], [1, 2], "sample_weight must have shape"),
        ({"bandwidth": 1}, [0, np.nan, 2], None, "x contains NaN"),
        ({"bandwidth": 1}, [0, 1], [1, np.inf], "sample_weight contains NaN or infinity"),
        ({"bandwidth": -1}, [0, 1], None, "bandwidth must be positive"),
        ({"bandwidth": None}, [0, 1], None, "bandwidth must be a positive number"),
        ({"bandwidth": "scott"}, [0, 1], None, "bandwidth must be one of"),
        ({"bandwidth": [1, 2]}, [0, 1], None, "bandwidth needs one value"),
        ({"bandwidth": 1, "adaptive_k": 2}, [0, 0, 1], None, "adaptive_k = 2 is too large"),
        ({}, [4, 4, 4], None, "x is constant"),
        ({}, [[0, 4], [1, 4]], None, "column 1 of x is constant"),
        ({}, [0, 1], [1, 1e-30], "nearly all the sample_weight"),
    ],
)
def test_bad_input(options, x, weights, message):
    with pytest.raises(ValueError, match=message):
        KernelDensity(**options).fit(x, sample_weight=weights)


def test_impossible_requests_are_refused_with_their_size():
    estimate = KernelDensity(1).fit(np.eye(8))
    with pytest.raises(ValueError, match=r"grid of size .* GB"):
        estimate.grid(512)
    with pytest.raises(ValueError, match=r"sample of n .* GB"):
        estimate.sample(10**13)
