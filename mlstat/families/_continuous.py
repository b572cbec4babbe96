"""Families of continuous observations: Gaussian, Gamma, Dirichlet and Beta."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg.lapack import dpotrf
from scipy.special import digamma, gammaln, zeta

from mlstat import _checks
from mlstat._checks import Floats, row_sums
from mlstat.families import _newton
from mlstat.families._family import Family, Fit
from mlstat.families._summaries import Moments, Totals, inverse_root


def log_normal(deviations: Floats, whitener: Floats) -> Floats:
    """The Gaussian log density −(x − μ)ᵀ Σ⁻¹ (x − μ) / 2 − log √det(2πΣ), from rows x − μ."""
    squares, log_determinant = mahalanobis(deviations, whitener)
    return -(squares + (log_determinant + len(whitener) * math.log(2 * math.pi))) / 2


def mahalanobis(deviations: Floats, whitener: Floats) -> tuple[Floats, float]:
    """Each row's squared length, and log det Σ, from a triangular W with Wᵀ W = Σ⁻¹."""
    z = np.dot(whitener, deviations.T)
    return np.einsum("ij,ij->j", z, z), -2 * float(np.log(whitener.diagonal()).sum())


def is_positive_definite(matrix: Floats) -> bool:
    """Whether a symmetric matrix is so beyond rounding, in any units."""
    if not matrix.diagonal().min() > _checks.LARGEST**-3:
        return False
    return not dpotrf((matrix - np.diag(1e-13 * len(matrix) * matrix.diagonal())).T)[1]


class Gaussian(Family):
    """Normal distributions. On the line, φ(x) = (x, x² / 2) and θ = (mean, −1) / variance.

        p(x) = exp(−(x − μ)ᵀ Σ⁻¹ (x − μ) / 2) / √det(2πΣ)

    In d dimensions the statistic is x, then x_i x_j for i <= j, halved if i = j. Theta is the
    precision times the mean, then minus the same entries of the precision.

    Args:
        dimension: The number of entries in one observation.

    >>> Gaussian().fit([1, 2, 3, 6])
    Gaussian with mean = 3, variance = 3.5 (n = 4)

    Taught in: ch-families
    """

    def __init__(self, dimension: int = 1) -> None:
        self.dimension = d = _checks.whole(dimension, "dimension")
        _checks.fits_in_memory(8 * d * d, f"dimension = {d:,}")
        self.observation_shape = () if d == 1 else (d,)
        self._i, self._j = np.nonzero(np.arange(d)[:, None] <= np.arange(d))
        self._halves = np.where(self._i == self._j, 0.5, 1)
        self.start = np.concatenate([np.zeros(d), -1.0 * (self._i == self._j)])

    def _whitener(self, covariance: Floats) -> Any:
        if not is_positive_definite(covariance):
            flat = "lie in a hyperplane, up to rounding, or an outlier dwarfs the rest"
            how = "are all equal" if self.dimension == 1 else flat
            raise self._no_estimate(f"the observations {how}, so their covariance is singular")
        return inverse_root(covariance)

    def _natural(self, mean: Floats, whitener: Floats) -> Floats:
        precision = whitener.T @ whitener
        return np.concatenate([precision @ mean, -precision[self._i, self._j]])

    def _symmetric(self, entries: Floats) -> Floats:
        matrix = np.empty((self.dimension, self.dimension))
        matrix[self._i, self._j] = matrix[self._j, self._i] = entries
        return matrix

    def _usual(self, theta: ArrayLike) -> tuple[Floats, Floats]:
        natural = self._parameter(theta, "theta")
        linear, precision = natural[: self.dimension], self._symmetric(-natural[self.dimension :])
        if not is_positive_definite(precision):
            raise ValueError(
                "theta is not a natural parameter: its precision is not positive definite"
            )
        covariance: Any = np.linalg.inv(precision)
        return covariance @ linear, covariance

    def _expected_statistic(self, mean: Floats, covariance: Floats) -> Floats:
        products = covariance[self._i, self._j] + mean[self._i] * mean[self._j]
        return np.concatenate([mean, products * self._halves])

    def _named(self, mean: Floats, covariance: Floats) -> dict[str, Any]:
        if self.dimension == 1:
            return {"mean": mean[0], "variance": covariance[0, 0]}
        return {"mean": mean, "covariance": covariance}

    def statistic(self, x: Any) -> Any:
        rows = self._shaped(x).reshape(-1, self.dimension)
        _checks.fits_in_memory(3 * len(rows) * len(self.start), f"the statistic of {self!r}")
        return np.column_stack([rows, rows[:, self._i] * rows[:, self._j] * self._halves])

    def log_base(self, x: Any) -> Any:
        return np.full(len(self._shaped(x)), -self.dimension / 2 * math.log(2 * math.pi))

    def log_partition(self, theta: Any) -> Any:
        mean, covariance = self._usual(theta)
        return (mean @ np.asarray(theta)[: self.dimension] + np.linalg.slogdet(covariance)[1]) / 2

    def gradient(self, theta: Any) -> Any:
        return self._expected_statistic(*self._usual(theta))

    def hessian(self, theta: Any) -> Any:
        (m, c), i, j = self._usual(theta), self._i, self._j
        self._room_for_hessian()
        # The statistic is linear in x - m, plus products of its entries (Isserlis' theorem).
        identity, halves = np.eye(self.dimension), self._halves[:, None]
        slopes = np.vstack(
            [identity, halves * (identity[i] * m[j, None] + identity[j] * m[i, None])]
        )
        result = slopes @ c @ slopes.T
        products = c[np.ix_(i, i)] * c[np.ix_(j, j)] + c[np.ix_(i, j)] * c[np.ix_(j, i)]
        result[self.dimension :, self.dimension :] += halves * products * halves.T
        return result

    def natural(self, mean: ArrayLike) -> Any:
        first, second = np.split(self._parameter(mean, "mean"), [self.dimension])
        covariance = self._symmetric(second / self._halves) - np.outer(first, first)
        return self._natural(first, self._whitener(covariance))

    def parameters(self, theta: Any) -> dict[str, Any]:
        return self._named(*self._usual(theta))

    def summarize(self, x: ArrayLike) -> Moments:
        # The count, mean and scatter do not cancel, as the sums of x and x² would.
        rows = self._shaped(x).reshape(-1, self.dimension)
        _checks.refuse_tiny_ranges(rows, "x", x)
        return Moments.of(rows, labels=self._labels(x))

    def _is_own(self, summary: Totals | Moments) -> bool:
        return isinstance(summary, Moments) and summary.scatter.shape == (self.dimension,) * 2

    def _mean_statistic(self, summary: Moments) -> Floats:
        return self._expected_statistic(summary.mean, summary.covariance)

    def fit(self, x: ArrayLike | Totals | Moments) -> GaussianFit:
        moments = self._summary(x)
        usual, whitener = (moments.mean, moments.covariance), self._whitener(moments.covariance)
        theta, mean = self._natural(moments.mean, whitener), self._expected_statistic(*usual)
        shown = moments.count, theta, mean, self._named(*usual), moments.labels
        return GaussianFit(self, *shown, moments=moments, whitener=whitener)

    def _log_density(self, data: Floats, theta: Floats) -> Floats:
        mean, covariance = self._usual(theta)
        whitener: Any = inverse_root(covariance)
        return log_normal(data.reshape(len(data), -1) - mean, whitener)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class GaussianFit(Fit):
    """A fit that keeps its moments, which are more precise than theta at a large offset."""

    moments: Moments
    whitener: Floats

    def _log_density(self, data: Floats) -> Floats:
        return log_normal(self.moments.deviations(data.reshape(len(data), -1)), self.whitener)


# A Gamma or Dirichlet fit rests on a gap in Jensen's inequality, which is about 1 / (2 shape).
# Rounding leaves four digits of the least gap, and two decimals of a log density at the largest
# shape.
LEAST_GAP, LARGEST_SHAPE = 1e-11, 1e12
TOO_ALIKE = "the observations are equal, or so nearly equal that rounding hides their shape"
TOO_EXTREME = "the mean statistic is so extreme that rounding hides the answer"
STIRLING_FROM = 1e3


def trigamma(a: Any) -> Any:
    """The second derivative of log Γ."""
    return zeta(2, a)


def log_rising(a: Any, k: Any) -> Any:
    """log Γ(a + k) − log Γ(a), by Stirling's series where a is so large that they would cancel."""
    if not np.count_nonzero(is_large := a > STIRLING_FROM):
        return gammaln(a + k) - gammaln(a)
    series = (a - 0.5) * np.log1p(k / a) + k * (np.log(a + k) - 1) - k / (12 * a * (a + k))
    if np.all(is_large):
        return series
    return np.where(is_large, series, gammaln(a + k) - gammaln(a))


def _shapes(values: ArrayLike) -> Floats:
    return _checks.within(values, "a shape in theta", 1 / _checks.LARGEST, LARGEST_SHAPE)


class Gamma(Family):
    """Positive numbers, with statistic (log x, x), base weight 1 / x and theta = (shape, -rate).

        p(x) = rate^shape x^(shape − 1) exp(−rate x) / Γ(shape)

    >>> Gamma().fit([1, 2, 3, 6])
    Gamma with shape = 2.621, rate = 0.8737 (n = 4)

    Taught in: ch-families
    """

    start, support = np.array([1.0, -1.0]), "positive numbers"

    def statistic(self, x: Any) -> Any:
        x = self.observations(x)
        return np.array([np.log(x), x]).T

    def log_base(self, x: Any) -> Any:
        x = self._shaped(x)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self._is_possible(x), -np.log(x), -np.inf)

    def _is_possible(self, data: Floats) -> NDArray[np.bool_]:
        return data > 0

    def _total(self, data: Floats) -> Floats:
        return np.array([np.log(data).sum(), data.sum()])

    def log_partition(self, theta: Any) -> Any:
        pairs = self._thetas(theta)
        shape, rate = pairs[..., 0], -pairs[..., 1]
        with np.errstate(all="ignore"):
            value = gammaln(shape) - shape * np.log(rate)
        return np.where((shape > 0) & (rate > 0), value, np.inf)[()]

    def gradient(self, theta: Any) -> Any:
        shape, rate = self.parameters(theta).values()
        return np.array([digamma(shape) - np.log(rate), shape / rate])

    def hessian(self, theta: Any) -> Any:
        shape, rate = self.parameters(theta).values()
        return np.array([[trigamma(shape), 1 / rate], [1 / rate, shape / rate**2]])

    def natural(self, mean: ArrayLike) -> Any:
        mean_log, average = self._parameter(mean, "mean")
        gap = np.log(average) - mean_log if average > 0 else 0
        if gap < LEAST_GAP * (1 + abs(mean_log)):
            raise self._no_estimate(TOO_ALIKE)

        # The best rate is shape / average, which leaves a convex function of the shape.
        def objective(a: Floats) -> float:
            return gammaln(a[0]) + a[0] * (1 + gap - math.log(a[0])) if a[0] > 0 else math.inf

        def step_at(a: Floats) -> _newton.Step:
            gradient, hessian = digamma(a) - np.log(a) + gap, trigamma(a) - 1 / a
            return _newton.newton_step(gradient, hessian, lambda h, right: right / h)

        # Minka's approximation ("Estimating a Gamma distribution", 2002) is within 1.5%.
        start = (3 - gap + math.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
        shape = _newton.minimise(objective, step_at, np.array([start]))
        if shape is None:
            raise self._no_estimate(TOO_EXTREME)
        return np.array([shape[0], -shape[0] / average])

    def _theta(self, theta: ArrayLike) -> Floats:
        natural = super()._theta(theta)
        _shapes(natural[0])
        _checks.positive(-natural[1], "the rate in theta")
        return natural

    def parameters(self, theta: Any) -> dict[str, Any]:
        shape, minus_rate = self._theta(theta)
        return {"shape": shape, "rate": -minus_rate}


class Dirichlet(Family):
    """Probability vectors, with statistic log x, base weight 1 / prod x and theta = alpha.

        p(x) = Γ(Σ αⱼ) Π xⱼ^(αⱼ − 1) / Γ(αⱼ)

    Args:
        outcomes: The number of entries in one observation.

    >>> Dirichlet(3).gradient([1, 1, 1])
    array([-1.5, -1.5, -1.5])

    Taught in: ch-families
    """

    support = "rows of positive numbers that sum to 1"

    def __init__(self, outcomes: int) -> None:
        self.outcomes = _checks.whole(outcomes, "outcomes", least=2)
        _checks.fits_in_memory(8 * self.outcomes, f"outcomes = {self.outcomes:,}")
        self.start, self.observation_shape = np.ones(self.outcomes), (self.outcomes,)

    def statistic(self, x: Any) -> Any:
        return self._logs(self.observations(x))

    def _logs(self, data: Floats) -> Floats:
        return np.log(data / row_sums(data)[:, None])

    def log_base(self, x: Any) -> Any:
        x = self._shaped(x)
        with np.errstate(all="ignore"):
            return np.where(self._is_possible(x), -row_sums(self._logs(x)), -np.inf)

    def _is_possible(self, data: Floats) -> NDArray[np.bool_]:
        return (data > 0).all(axis=1) & (abs(row_sums(data) - 1) <= 1e-6)

    def log_partition(self, theta: Any) -> Any:
        alpha = np.sort(self._thetas(theta))
        rest = alpha[..., :-1]
        with np.errstate(all="ignore"):
            value = gammaln(rest).sum(axis=-1) - log_rising(alpha[..., -1], rest.sum(axis=-1))
        return np.where(alpha[..., 0] > 0, value, np.inf)[()]

    def gradient(self, theta: Any) -> Any:
        alpha = self._theta(theta)
        return digamma(alpha) - digamma(alpha.sum())

    def hessian(self, theta: Any) -> Any:
        alpha = self._theta(theta)
        self._room_for_hessian()
        return np.diag(trigamma(alpha)) - trigamma(alpha.sum())

    def natural(self, mean: ArrayLike) -> Any:
        mean_logs = _checks.within(self._parameter(mean, "mean"), "mean", -math.inf, 0)
        gap = 1 - np.exp(mean_logs).sum()

        def objective(alpha: Floats) -> float:
            if not alpha.min() > 0:
                return math.inf
            return gammaln(alpha).sum() - gammaln(alpha.sum()) - mean_logs @ alpha

        def step_at(alpha: Floats) -> _newton.Step:
            gradient = digamma(alpha) - digamma(alpha.sum()) - mean_logs
            hessian = trigamma(alpha), trigamma(alpha.sum())
            return _newton.newton_step(gradient, hessian, _solve_diagonal_less_constant)

        if not gap > LEAST_GAP * (self.outcomes - 1):
            raise self._no_estimate(TOO_ALIKE)
        start = 0.5 + np.exp(mean_logs) * (self.outcomes - 1) / (2 * gap)
        if (alpha := _newton.minimise(objective, step_at, start)) is None:
            raise self._no_estimate(TOO_EXTREME)
        return alpha

    def _theta(self, theta: ArrayLike) -> Floats:
        return _shapes(super()._theta(theta))

    def parameters(self, theta: Any) -> dict[str, Any]:
        return {"alpha": self._parameter(theta, "theta")}


def _solve_diagonal_less_constant(hessian: tuple[Floats, float], right: Floats) -> Floats:
    """The Sherman-Morrison formula, which takes linear time."""
    weights, constant = 1 / hessian[0], hessian[1]
    return weights * (right + weights @ right / (1 / constant - weights.sum()))


class Beta(Dirichlet):
    """Numbers between 0 and 1, with statistic (log x, log(1 - x)) and theta = (a, b).

        p(x) = x^(a − 1) (1 − x)^(b − 1) / B(a, b)

    >>> Beta().fit([0.2, 0.4, 0.5])
    Beta with a = 5.066, b = 8.808 (n = 3)

    Taught in: ch-families
    """

    support = "numbers strictly between 0 and 1"

    def __init__(self) -> None:
        self.outcomes, self.start = 2, np.ones(2)

    def _logs(self, data: Floats) -> Floats:
        return np.array([np.log(data), np.log1p(-data)]).T

    def _is_possible(self, data: Floats) -> NDArray[np.bool_]:
        return (data > 0) & (data < 1)

    def _total(self, data: Floats) -> Floats:
        return np.array([np.log(data).sum(), np.log1p(-data).sum()])

    def parameters(self, theta: Any) -> dict[str, Any]:
        return dict(zip("ab", self._parameter(theta, "theta"), strict=True))

    def __repr__(self) -> str:
        return "Beta()"
