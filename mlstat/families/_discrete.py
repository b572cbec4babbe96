"""Families for counts. The one-parameter families work on arrays of theta, entry by entry."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from scipy.special import expit, gammaln, logit, logsumexp, softmax, wrightomega

from mlstat import _checks
from mlstat._checks import Floats, row_sums
from mlstat.families._family import Family


def is_count(x: Floats) -> NDArray[np.bool_]:
    """Whether each entry is a whole number that is not negative."""
    sizes = abs(x)
    return np.floor(sizes, out=sizes) == x


def log_reciprocal_factorial(x: Floats) -> Floats:
    """-log x!, and -inf where x is not a count."""
    sizes = abs(x)
    if (largest := sizes.max(initial=0)) < sizes.size / 4:  # counts repeat, so look them up
        logs = -gammaln(np.arange(1, largest + 2))[sizes.astype(np.intp)]
    else:
        logs = -gammaln(sizes + 1)
    return np.where(is_count(x), logs, -np.inf)


class Binomial(Family):
    """Successes in `size` trials. Theta is the log odds, and the mean parameter is p.

        p(x) = C(size, x) p^x (1 − p)^(size − x)

    Args:
        size: The number of trials in one observation.

    >>> Binomial(10).fit([3, 5])
    Binomial with p = 0.4 (n = 20)

    Taught in: ch-families
    """

    start = 0.0

    def __init__(self, size: int) -> None:
        self.size = _checks.whole(size, "size")
        self.support = f"whole numbers from 0 to {self.size}"

    def statistic(self, x: Any) -> Any:
        return self._shaped(x)

    def log_base(self, x: Any) -> Any:
        k = self._shaped(x)
        both = log_reciprocal_factorial(k) + log_reciprocal_factorial(self.size - k)
        return gammaln(self.size + 1) + both

    def _is_possible(self, data: Floats) -> NDArray[np.bool_]:
        return is_count(data) & (data <= self.size)

    def trials(self, x: ArrayLike) -> Floats:
        return self.size * super().trials(x)

    def log_partition(self, theta: Any) -> Any:
        return np.logaddexp(0, self._thetas(theta))

    def gradient(self, theta: Any) -> Any:
        return expit(self._thetas(theta))

    def hessian(self, theta: Any) -> Any:
        return self.gradient(theta) * expit(-self._thetas(theta))

    def natural(self, mean: ArrayLike) -> Any:
        p = _checks.within(mean, "mean", 0, 1)
        if ((p == 0) | (p == 1)).any():
            raise self._no_estimate(
                "every trial has the same outcome, so the log odds are infinite"
            )
        return logit(p)

    def parameters(self, theta: Any) -> dict[str, Any]:
        return {"p": self.gradient(theta)}


class Bernoulli(Binomial):
    """0 or 1. Theta is the log odds, and the log partition is log(1 + exp(theta)).

        p(x) = p^x (1 − p)^(1 − x)

    >>> Bernoulli().fit([1, 1, 0, 1])
    Bernoulli with p = 0.75 (n = 4)

    Taught in: ch-families
    """

    def __init__(self) -> None:
        super().__init__(1)

    def __repr__(self) -> str:
        return "Bernoulli()"


class Poisson(Family):
    """Counts, with base weight 1 / x!. Theta is the log of the rate.

        p(x) = rate^x exp(−rate) / x!

    >>> Poisson().fit([3, 1, 4, 2])
    Poisson with rate = 2.5 (n = 4)

    Taught in: ch-families
    """

    start, support = 0.0, "whole numbers that are not negative"

    def statistic(self, x: Any) -> Any:
        return self._shaped(x)

    def log_base(self, x: Any) -> Any:
        return log_reciprocal_factorial(self._shaped(x))

    def _is_possible(self, data: Floats) -> NDArray[np.bool_]:
        return is_count(data)

    def log_partition(self, theta: Any) -> Any:
        with np.errstate(over="ignore"):
            return np.exp(self._thetas(theta))

    def gradient(self, theta: Any) -> Any:
        return self.log_partition(theta)

    def hessian(self, theta: Any) -> Any:
        return self.log_partition(theta)

    def natural(self, mean: ArrayLike) -> Any:
        rate = _checks.within(mean, "mean", 0)
        if not rate.all():
            raise self._no_estimate("every count is 0, so the log rate is infinite")
        return np.log(rate)

    def parameters(self, theta: Any) -> dict[str, Any]:
        return {"rate": self.gradient(theta)}


def _penalised_logits(p: Floats, l1: float, l2: float) -> Floats:
    """The mode for frequencies p, where exp(θⱼ − g) + l2 θⱼ + l1 sign θⱼ = pⱼ.

    Given the log partition g, Wright's ω solves each equation, so only g needs a search.
    """

    def logits(g: float) -> Floats:
        ends = np.array([p - l1, p + l1]) / l2
        omega = wrightomega(ends - g - np.log(l2))
        return np.clip(0, *np.where(omega > 1, g + np.log(l2 * omega.clip(1)), ends - omega))

    def pull(g: float) -> float:  # Σⱼ pⱼ − exp(θⱼ − g), in a form that does not cancel
        return float((l2 * logits(g) + np.clip(p - np.exp(-g), -l1, l1)).sum())

    return logits(brentq(pull, -1, 300, xtol=np.finfo(float).eps, maxiter=1000))


class Multinomial(Family):
    """Rows of counts of each outcome. Theta is the log probabilities, up to a common shift.

        p(x) = (Σ xⱼ)! Π pⱼ^xⱼ / xⱼ!

    Args:
        outcomes: The number of possible outcomes.

    >>> Multinomial(3).log_probability([2, 0, 3], p=[0.25, 0, 0.75]).round(4)
    array([-1.333])

    Taught in: ch-families
    """

    support = "rows of whole numbers that are not negative"

    def __init__(self, outcomes: int) -> None:
        self.outcomes = _checks.whole(outcomes, "outcomes")
        _checks.fits_in_memory(8 * self.outcomes, f"outcomes = {self.outcomes:,}")
        self.start, self.observation_shape = np.zeros(self.outcomes), (self.outcomes,)

    def statistic(self, x: Any) -> Any:
        return self._shaped(x)

    def log_base(self, x: Any) -> Any:
        x = self._shaped(x)
        orders = -log_reciprocal_factorial(np.floor(row_sums(abs(x))))
        return orders + row_sums(log_reciprocal_factorial(x))

    def _is_possible(self, data: Floats) -> NDArray[np.bool_]:
        return is_count(data)

    def trials(self, x: ArrayLike) -> Floats:
        return row_sums(self._shaped(x))

    def _total(self, data: Floats) -> Floats:
        return np.ones(len(data)) @ data

    def log_partition(self, theta: Any) -> Any:
        return logsumexp(self._thetas(theta), axis=-1)

    def gradient(self, theta: Any) -> Any:
        return softmax(self._thetas(theta), axis=-1)

    def hessian(self, theta: Any) -> Any:
        p = softmax(self._theta(theta))
        self._room_for_hessian()
        return np.diag(p) - np.outer(p, p)

    def natural(self, mean: ArrayLike) -> Any:
        p = _checks.probabilities(self._parameter(mean, "mean"), "mean")
        if not p.all():
            raise self._no_estimate(
                f"outcome {np.argmin(p)} never occurs, so its theta is infinite"
            )
        return np.log(p)

    def _solve(self, mean: Floats, l1: float = 0, l2: float = 0) -> Any:
        if l2 >= min(1e-14, 1e-3 * l1):  # a smaller l2 is lost in rounding, and beside l1
            return _penalised_logits(_checks.probabilities(mean, "the summary x"), l1, l2)
        # The likelihood cannot see a common shift of theta, but the L1 penalty can. At the mode
        # each frequency has moved by up to l1 towards a common level, at which theta is 0.
        p, reach = _checks.probabilities(mean, "the summary x"), min(l1, np.ptp(mean))
        if reach == 0:
            return np.zeros(len(p))
        median = np.median(p)

        def excess(offset: float) -> float:
            return float((np.clip(median - p + reach * offset, -reach, reach) / reach).sum())

        level = median  # which lies midway, if a whole interval of levels would do
        if excess(0):
            level += reach * brentq(excess, -1, 1, xtol=np.finfo(float).eps)
        return np.log(np.clip(level, p - l1, p + l1)) - np.log(level)

    def parameters(self, theta: Any) -> dict[str, Any]:
        return {"p": self.gradient(theta)}

    def log_probability(self, x: ArrayLike, p: ArrayLike) -> Floats:
        """`log_density` in terms of the probabilities, some of which may be 0.

        Args:
            x: One observation, or several along the first axis.
            p: The probability of each outcome.

        Returns:
            A log probability for each observation.
        """
        _checks.same_labels(_checks.labels(p), self._labels(x), "x")
        with np.errstate(divide="ignore"):
            return self.log_density(x, np.log(_checks.probabilities(self._parameter(p, "p"), "p")))


class Categorical(Multinomial):
    """One of the outcomes 0, 1, ...; the statistic is that outcome's unit vector.

        p(j) = exp(θⱼ) / Σₖ exp(θₖ)

    Args:
        outcomes: The number of possible outcomes.

    >>> Categorical(3).fit([0, 2, 1, 2])
    Categorical with p = [0.25, 0.25, 0.5] (n = 4)

    Taught in: ch-families
    """

    def __init__(self, outcomes: int) -> None:
        super().__init__(outcomes)
        self.observation_shape, self.support = (), f"whole numbers from 0 to {self.outcomes - 1}"

    def statistic(self, x: Any) -> Any:
        x = self.observations(x)
        _checks.fits_in_memory(2 * len(x) * self.outcomes, f"{len(x):,} observations of {self!r}")
        return 1.0 * (x[:, None] == np.arange(self.outcomes))

    def log_base(self, x: Any) -> Any:
        return np.where(self._is_possible(self._shaped(x)), 0, -np.inf)

    def _is_possible(self, data: Floats) -> NDArray[np.bool_]:
        return is_count(data) & (data < self.outcomes)

    trials = Family.trials

    # These two avoid forming the table of unit vectors.
    def _total(self, data: Floats) -> Floats:
        return np.bincount(data.astype(np.intp), minlength=self.outcomes).astype(float)

    def _inner_products(self, data: Floats, theta: Floats) -> Floats:
        return theta[data.astype(np.intp)]
