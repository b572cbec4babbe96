"""The four kernels. Each is a function K(u) of the distance u, in bandwidths, with K(0) = 1."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mlstat import _checks
from mlstat._checks import Floats


def gaussian(u: Floats) -> Floats:
    """The bandwidth is its standard deviation."""
    return np.exp(-0.5 * u**2)


def laplace(u: Floats) -> Floats:
    """The bandwidth is its decay length."""
    return np.exp(-abs(u))


def epanechnikov(u: Floats) -> Floats:
    """The bandwidth is its radius."""
    return np.maximum(1 - u**2, 0)


def uniform(u: Floats) -> Floats:
    """The bandwidth is its radius, and its edge is inside."""
    return (abs(u) <= 1).astype(float)


@dataclass(frozen=True)
class Kernel:
    """A function K(u), and facts about the density c K(‖u‖) in d dimensions."""

    function: Callable[[Floats], Floats]
    log: Callable[[Floats], Floats]  # log K(u), even where K(u) underflows
    log_peak: Callable[[int], float]  # log c, which makes the integral 1
    log_overlap: Callable[[int], float]  # log of (the integral of K^2) / (that of K)
    variance: Callable[[int], float]  # of one coordinate
    draw_radii: Callable[[np.random.Generator, int, int], Floats]  # ‖u‖ for random u
    visible_radius: float  # beyond which a plot shows nothing
    negligible_radius: float  # beyond which K is under 1e-21
    grid_step: float  # the spacing, in bandwidths, at which a grid shows the kernel's shape
    finest: float  # the least useful bandwidth for a smoother, in resolutions of the data

    def __call__(self, u: Floats) -> Floats:
        return self.function(u)

    def sums_in_linear_time(self, d: int) -> bool:
        """Whether the engine's work grows with points plus queries, if all have one width."""
        return self.function is gaussian and d <= 2

    @property
    def is_compact(self) -> bool:
        """Whether K vanishes outside the unit ball."""
        return self.visible_radius == 1

    def per_gaussian_bandwidth(self, d: int) -> float:
        """The bandwidth at which K smooths as much as a Gaussian of bandwidth 1 does.

        It is the ratio of their canonical bandwidths.
        """

        def log_canonical(kernel: Kernel) -> float:
            return kernel.log_peak(d) + kernel.log_overlap(d) - 2 * math.log(kernel.variance(d))

        return math.exp((log_canonical(self) - log_canonical(KERNELS["gaussian"])) / (d + 4))


def _log_ball_volume(d: int) -> float:
    return d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)


KERNELS = {
    "gaussian": Kernel(
        gaussian,
        log=lambda u: -0.5 * u**2,
        log_peak=lambda d: -d / 2 * math.log(2 * math.pi),
        log_overlap=lambda d: -d / 2 * math.log(2),
        variance=lambda d: 1.0,
        draw_radii=lambda rng, d, n: np.sqrt(rng.chisquare(d, n)),
        visible_radius=4.0,
        negligible_radius=10.0,
        grid_step=0.5,
        finest=0.25,
    ),
    "laplace": Kernel(
        laplace,
        log=lambda u: -abs(u),
        log_peak=lambda d: -math.lgamma(d + 1) - _log_ball_volume(d),
        log_overlap=lambda d: -d * math.log(2),
        variance=lambda d: d + 1.0,
        draw_radii=lambda rng, d, n: rng.gamma(d, size=n),
        visible_radius=9.0,
        negligible_radius=50.0,
        grid_step=0.1,
        finest=0.1,
    ),
    "epanechnikov": Kernel(
        epanechnikov,
        log=lambda u: np.log(epanechnikov(u)),
        log_peak=lambda d: math.log(d / 2 + 1) - _log_ball_volume(d),
        log_overlap=lambda d: math.log(4 / (d + 4)),
        variance=lambda d: 1 / (d + 4),
        draw_radii=lambda rng, d, n: np.sqrt(rng.beta(d / 2, 2, n)),
        visible_radius=1.0,
        negligible_radius=1.0,
        grid_step=0.1,
        finest=0.75,
    ),
    "uniform": Kernel(
        uniform,
        log=lambda u: np.log(uniform(u)),
        log_peak=lambda d: -_log_ball_volume(d),
        log_overlap=lambda d: 0.0,
        variance=lambda d: 1 / (d + 2),
        draw_radii=lambda rng, d, n: np.sqrt(rng.beta(d / 2, 1, n)),
        visible_radius=1.0,
        negligible_radius=1.0,
        grid_step=0.01,
        finest=0.75,
    ),
}


def kernel_named(name: str) -> Kernel:
    """Look a kernel up, or say which ones there are."""
    _checks.one_of(name, KERNELS, "kernel")
    return KERNELS[name]
