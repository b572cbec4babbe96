"""Conjugate priors. A prior is imaginary data, and a prediction is a ratio of normalisers."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from mlstat import _checks
from mlstat._checks import Floats, row_sums
from mlstat._inverses import beta_ends
from mlstat.families._continuous import Gaussian, is_positive_definite, log_rising, mahalanobis
from mlstat.families._discrete import Multinomial, Poisson
from mlstat.families._family import Family, described
from mlstat.families._summaries import Moments, Totals


def dirichlet_ratio(alpha: Floats, counts: Floats) -> Any:
    """log B(α + counts) − log B(α): the log probability of one sequence with these counts."""
    return row_sums(log_rising(alpha, counts)) - log_rising(alpha.sum(), row_sums(counts))


def gamma_ratio(shape: float, rate: float, total: Any, n: Any) -> Any:
    """The same ratio for a Gamma prior, whose normaliser is Γ(shape) / rate^shape."""
    return log_rising(shape, total) - shape * np.log1p(n / rate) - total * np.log(rate + n)


def _prior_count(value: Any, name: str) -> float:
    return _checks.number(_checks.positive(value, name), name, 0, _checks.LARGEST_COUNT)


class ConjugatePrior(ABC):
    """A prior for a family's parameter, shaped like the likelihood of the summary `imaginary`.

        p(θ) ∝ exp(⟨total, θ⟩ − count log_partition(θ))

    Attributes:
        family: The family of the observations.
        imaginary: The summary of the imaginary data, and of any real data since.

    >>> GammaPoisson(shape=1, rate=1).update([2, 6]).imaginary.count
    3.0

    Proved in: thm-conjugate-update, thm-predictive-ratio
    """

    family: Family
    imaginary: Any

    @abstractmethod
    def _log_normaliser_ratio(self, data: Any) -> Any:
        """log of the normaliser with the summary `data` added, over the normaliser without it."""

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """The usual parameters, by name."""

    @abstractmethod
    def law(self) -> Any:
        """The SciPy distribution of the unknown rate or mean; for a vector, that of each entry."""

    @abstractmethod
    def mode(self) -> Any:
        """The most probable rate or mean. A ValueError says if there is no single one."""

    def mean(self) -> Any:
        """The expectation of the rate or mean: the mean statistic of real and imaginary data."""
        return self.imaginary.total / self.imaginary.count

    def interval(self, alpha: float = 0.05) -> tuple[Any, Any]:
        """The credible interval that leaves alpha / 2 on each side; for a vector, of each entry.

        Args:
            alpha: The probability outside the interval.

        Returns:
            The ends (low, high).
        """
        return self._ends(_checks.level(alpha, "alpha") / 2)

    def _ends(self, tail: float) -> tuple[Any, Any]:
        distribution = self.law()
        return distribution.ppf(tail), distribution.isf(tail)

    def update(self, x: ArrayLike) -> Self:
        """The posterior after the observations x. This prior stays as it is.

        Args:
            x: One observation, or several along the first axis.

        Returns:
            A new prior of the same class.
        """
        posterior = copy.copy(self)
        posterior.imaginary = self.imaginary + self.family.summarize(x)
        return posterior

    def log_marginal(self, x: ArrayLike) -> float:
        """The log probability or density of all of x, with the parameter integrated out.

        Args:
            x: One observation, or several along the first axis.

        Returns:
            One number.
        """
        summary, data = self.family.summarize(x), self._shaped(x)
        return float(self.family.log_base(data).sum() + self._log_normaliser_ratio(summary))

    def log_predictive(self, x: ArrayLike) -> Floats:
        """The log probability or density of each of x as the next observation.

        Args:
            x: One observation, or several along the first axis.

        Returns:
            A number for each observation; -inf if it is impossible.
        """
        data = self._shaped(x)
        with np.errstate(all="ignore"):
            logs = self.family.log_base(data) + self._log_ratio_of_each(data)
        return np.where(logs < np.inf, logs, -np.inf)  # what is impossible may have become NaN

    def _log_ratio_of_each(self, data: Floats) -> Floats:
        """`_log_normaliser_ratio` for each observation alone, all in one array."""
        each: Any = self.family._trials(data), self.family.statistic(data)
        return self._log_normaliser_ratio(Totals(*each))

    def _shaped(self, x: ArrayLike) -> Floats:
        _checks.same_labels(self.imaginary.labels, self.family._labels(x), "x")
        return self.family._shaped(x)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({described(self.parameters)})"


class DirichletMultinomial(ConjugatePrior):
    """A Dirichlet prior on the chances of several outcomes: `alpha` imaginary counts of each.

        α becomes α + Σ x

    An observation is a row of counts, and its probability includes the multinomial coefficient.
    For one ordered sequence, give one row for each draw.

    Args:
        alpha: The positive imaginary count of each outcome.

    >>> DirichletMultinomial([1, 1, 1]).update([3, 0, 2]).mean()
    array([0.5  , 0.125, 0.375])

    Proved in: thm-conjugate-update, cor-count-predictives
    """

    def __init__(self, alpha: ArrayLike) -> None:
        counts = _checks.within(alpha, "alpha", 1 / _checks.LARGEST, _checks.LARGEST_COUNT)
        if counts.ndim != 1 or len(counts) < 2:
            raise ValueError(
                "alpha must be a flat list with a number for each of two or more outcomes"
            )
        self.family = Multinomial(len(counts))
        self.imaginary = Totals(counts.sum(), counts, _checks.labels(alpha))

    @property
    def parameters(self) -> dict[str, Any]:
        return {"alpha": self.imaginary.total}

    def _log_normaliser_ratio(self, data: Totals) -> Any:
        return dirichlet_ratio(self.imaginary.total, data.total)

    def _marginal_shapes(self) -> tuple[Floats, Floats]:
        """Each alpha, and the sum of the others, which is found without subtracting."""
        alpha = self.imaginary.total
        before, after = np.cumsum(alpha), np.cumsum(alpha[::-1])[::-1]
        return alpha, np.append(0, before[:-1]) + np.append(after[1:], 0)

    def law(self) -> Any:
        return stats.beta(*self._marginal_shapes())

    def _ends(self, tail: float) -> tuple[Any, Any]:
        low, high = beta_ends(self._marginal_shapes(), self._marginal_shapes(), tail)
        return low, high

    def mode(self) -> Any:
        excess = self.imaginary.total - 1
        if (excess < 0).any() or not excess.any():
            raise ValueError(
                f"counts of {excess + 1} give no single mode: the density is unbounded or flat"
            )
        return excess / excess.sum()


class BetaBinomial:
    """A Beta prior on a chance of success: `a` imaginary successes and `b` imaginary failures.

        (a, b) becomes (a + successes, b + failures)

    It is the Dirichlet prior for two outcomes. An observation is a number of successes in `trials`
    trials, and its probability includes the binomial coefficient.

    Args:
        a: The positive number of imaginary successes.
        b: The positive number of imaginary failures.

    >>> posterior = BetaBinomial(2, 3).update(7, trials=10)
    >>> posterior, np.exp(posterior.log_predictive(3, trials=5)).round(4)
    (BetaBinomial(a = 9, b = 6), array([0.298]))

    Proved in: thm-conjugate-update, cor-count-predictives
    """

    def __init__(self, a: float = 1, b: float = 1) -> None:
        self._pair = DirichletMultinomial([_prior_count(a, "a"), _prior_count(b, "b")])

    @staticmethod
    def _rows(successes: ArrayLike, trials: ArrayLike) -> Floats:
        k, n = _checks.binomial_counts(successes, trials, least_trials=0)
        return np.array([k.ravel(), (n - k).ravel()]).T

    @property
    def parameters(self) -> dict[str, Any]:
        """a and b."""
        return dict(zip("ab", self._pair.imaginary.total, strict=True))

    def update(self, successes: ArrayLike, trials: ArrayLike = 1) -> BetaBinomial:
        """The posterior. This prior stays as it is.

        Args:
            successes: The number of successes in each observation.
            trials: The number of trials in each observation, or one number for all.

        Returns:
            A new prior of the same class.
        """
        return BetaBinomial(*self._pair.update(self._rows(successes, trials)).imaginary.total)

    def log_marginal(self, successes: ArrayLike, trials: ArrayLike = 1) -> float:
        """The log probability of all the observations, with the chance integrated out.

        Args:
            successes: The number of successes in each observation.
            trials: The number of trials in each observation, or one number for all.

        Returns:
            One number.
        """
        return self._pair.log_marginal(self._rows(successes, trials))

    def log_predictive(self, successes: ArrayLike, trials: ArrayLike = 1) -> Floats:
        """The log probability of each number of successes as the next observation.

        Args:
            successes: The number of successes in each observation.
            trials: The number of trials in each observation, or one number for all.

        Returns:
            A number for each observation.
        """
        return self._pair.log_predictive(self._rows(successes, trials))

    def law(self) -> Any:
        """The SciPy distribution of the chance of success."""
        return stats.beta(*self._pair.imaginary.total)

    def mean(self) -> float:
        """a / (a + b)."""
        return float(self._pair.mean()[0])

    def mode(self) -> float:
        """(a - 1) / (a + b - 2). A ValueError says if there is no single mode."""
        return float(self._pair.mode()[0])

    def interval(self, alpha: float = 0.05) -> tuple[float, float]:
        """The credible interval that leaves alpha / 2 on each side.

        Args:
            alpha: The probability outside the interval.

        Returns:
            The ends (low, high).
        """
        low, high = self._pair.interval(alpha)
        return float(low[0]), float(high[0])

    def __repr__(self) -> str:
        return f"BetaBinomial({described(self.parameters)})"


class GammaPoisson(ConjugatePrior):
    """A Gamma prior on a Poisson rate: `shape` imaginary events in `rate` imaginary observations.

        (shape, rate) becomes (shape + Σ x, rate + n)

    Args:
        shape: The positive number of imaginary events.
        rate: The positive number of imaginary observations.

    >>> GammaPoisson(shape=2, rate=1).update([3, 1, 4, 2])
    GammaPoisson(shape = 12, rate = 5)

    Proved in: thm-conjugate-update, cor-count-predictives
    """

    def __init__(self, shape: float, rate: float) -> None:
        events = np.array(_prior_count(shape, "shape"))
        self.family, self.imaginary = Poisson(), Totals(_prior_count(rate, "rate"), events)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"shape": float(self.imaginary.total), "rate": self.imaginary.count}

    def _log_normaliser_ratio(self, data: Totals) -> Any:
        return gamma_ratio(
            float(self.imaginary.total), self.imaginary.count, data.total, data.count
        )

    def law(self) -> Any:
        return stats.gamma(self.imaginary.total, scale=1 / self.imaginary.count)

    def mode(self) -> Any:
        return max(self.imaginary.total - 1, 0.0) / self.imaginary.count


class NormalWishart(ConjugatePrior):
    """The conjugate prior of a Gaussian with unknown mean μ and precision P.

        P ~ Wishart(degrees, scatter⁻¹), and μ | P ~ N(mean, (count P)⁻¹)

    That is `count` imaginary points at `mean`, with summed squared deviations `scatter`. On the
    line, P is Gamma with shape degrees / 2 and rate scatter / 2. Predictions are Student's t.

    Args:
        mean: The mean of the imaginary points: a number, or d of them.
        count: The positive number of imaginary points.
        degrees: The Wishart distribution's degrees of freedom, above d − 1.
        scatter: A positive number, or a positive definite d by d matrix.

    >>> posterior = NormalWishart(mean=0, count=1, degrees=2, scatter=2).update([1, 2, 3, 6])
    >>> posterior
    NormalWishart(mean = 2.4, count = 5, degrees = 6, scatter = 23.2)
    >>> np.exp(posterior.log_predictive(4)).round(4)
    array([0.1306])

    Proved in: prop-student-predictive
    """

    def __init__(self, mean: ArrayLike, count: float, degrees: float, scatter: ArrayLike) -> None:
        centre = _checks.finite_array(mean, "mean").ravel()
        matrix, d = np.atleast_2d(_checks.finite_array(scatter, "scatter")), len(centre)
        symmetric = matrix.shape == (d, d) and (abs(matrix - matrix.T) <= 1e-5 * abs(matrix)).all()
        if not (d and symmetric and is_positive_definite(matrix)):
            raise ValueError(f"scatter must be a symmetric, positive definite {d} by {d} matrix")
        self.family = Gaussian(d)
        labels = _checks.same_labels(_checks.labels(mean), _checks.labels(scatter), "scatter")
        count = _prior_count(count, "count")
        self.imaginary = Moments(count, centre, np.zeros(d), matrix, labels)
        degrees = _checks.number(degrees, "degrees", d - 1, strict=True)
        self._first = count, _prior_count(degrees, "degrees")

    @property
    def _degrees(self) -> float:
        count, degrees = self._first
        return float(degrees + (self.imaginary.count - count))

    @property
    def parameters(self) -> dict[str, Any]:
        scatter = self.imaginary.scatter.squeeze()[()]
        return {
            "mean": self.mean(),
            "count": self.imaginary.count,
            "degrees": self._degrees,
            "scatter": scatter,
        }

    def _log_normaliser_ratio(self, data: Moments) -> Any:
        gap = self.imaginary.gap_to(data)[None]
        both = replace(self.imaginary, scatter=self.imaginary.scatter + data.scatter)
        return self._log_ratios(data.count, both._whitener, gap)[0]

    def _log_ratio_of_each(self, data: Floats) -> Floats:
        gaps = self.imaginary.deviations(data.reshape(len(data), -1))
        return self._log_ratios(1, self.imaginary._whitener, gaps)

    def _log_ratios(self, n: float, whitener: Floats, gaps: Floats) -> Floats:
        """For n points whose mean is each of `gaps` from the prior's.

        The whitener is that of their scatter plus the prior's.
        """
        prior, d = self.imaginary, gaps.shape[1]
        # By the determinant lemma, so that a far mean does not swamp the scatter.
        squares, after = mahalanobis(gaps, whitener)
        before = -2 * np.log(prior._whitener.diagonal()).sum()
        stretch = np.log1p(prior.count * n / (prior.count + n) * squares)
        gammas = log_rising((self._degrees - np.arange(d)) / 2, n / 2).sum()
        volumes = self._degrees * (after - before) + n * (after - d * math.log(2))
        volumes += d * math.log1p(n / prior.count)
        return gammas - volumes / 2 - (self._degrees + n) / 2 * stretch

    def law(self) -> Any:
        degrees = self._degrees - len(self.imaginary.mean) + 1
        variances = np.diag(self.imaginary.scatter).squeeze() / (self.imaginary.count * degrees)
        return stats.t(degrees, self.mean(), np.sqrt(variances))

    def mean(self) -> Any:
        return self.imaginary.mean.squeeze()[()]

    mode = mean

    def precision_law(self) -> Any:
        """The SciPy distribution of the precision, with `mean()` and `mode()` as its estimates."""
        return stats.wishart(self._degrees, np.linalg.inv(self.imaginary.scatter))
