"""Bounds on the largest gap between training error and risk over a whole class of classifiers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from mlstat import _checks, _costs
from mlstat._checks import Floats, Seed
from mlstat._progress import progress
from mlstat.bounds._binomial import LEAST_DIRECT_TAIL, far_tail_excess
from mlstat.bounds._bound import plain


def finite_class_gap(n: ArrayLike, size: int, delta: float = 0.05) -> Any:
    """The largest gap between training error and risk in a finite class.

        √(log(2 size / δ) / (2n))

    With probability at least 1 - delta, each of `size` classifiers has a training error within
    this of its risk. Any loss between 0 and 1 will do.

    Args:
        n: The sample size.
        size: The number of members of the class.
        delta: The allowed probability of failure.

    Returns:
        The bound, in the shape of n.

    >>> round(finite_class_gap(n=1000, size=1000), 6)
    0.07279

    Proved in: thm-finite-class-gap
    """
    log_term = math.log(2) + _log_size(size) - math.log(_checks.level(delta, "delta"))
    return plain(np.sqrt(log_term / (2 * _checks.counts(n, "n", least=1))))


def perfect_fit_risk(n: ArrayLike, size: int, delta: float = 0.05) -> Any:
    """The risk of a perfect fit from a finite class.

        log(size / δ) / n

    With probability at least 1 - delta, each of `size` classifiers that makes no training mistake
    has at most this risk.

    Args:
        n: The sample size.
        size: The number of members of the class.
        delta: The allowed probability of failure.

    Returns:
        The bound, in the shape of n.

    >>> round(perfect_fit_risk(n=1000, size=1000), 6)
    0.009903

    Proved in: thm-perfect-fit
    """
    log_term = _log_size(size) - math.log(_checks.level(delta, "delta"))
    return plain(log_term / _checks.counts(n, "n", least=1))


def massart(n: ArrayLike, size: int) -> Any:
    """Massart's bound on the Rademacher complexity of `size` vectors in [−1, 1]ⁿ.

        √(2 log(size) / n)

    Args:
        n: The length of the vectors.
        size: The number of vectors.

    Returns:
        The bound, in the shape of n.

    >>> round(massart(n=100, size=101), 4)
    0.3038

    Proved in: lem-massart
    """
    return plain(np.sqrt(2 * _log_size(size) / _checks.counts(n, "n", least=1)))


def sauer(n: int, dimension: int) -> int:
    """The most labellings of n points by a class of this VC dimension.

        Σ C(n, j), over j ≤ dimension

    Args:
        n: The number of points.
        dimension: The VC dimension of the class.

    Returns:
        The count, as an exact integer.

    >>> sauer(n=20, dimension=3)
    1351

    Proved in: lem-sauer
    """
    n, dimension = _checks.whole(n, "n", 0), _checks.whole(dimension, "dimension", 0)
    if min(n, dimension) > 10_000:
        raise ValueError("dimension is above 10,000, and the count is too long to write out")
    term = total = 1
    for j in range(min(n, dimension)):
        term = term * (n - j) // (j + 1)
        total += term
    return total


def vc_gap(n: ArrayLike, dimension: int, delta: float = 0.05) -> Any:
    """The largest gap between training error and risk in a class of finite VC dimension.

        √(2 log(sauer(n, dimension)) / n) + √(log(2 / δ) / (2n))

    With probability at least 1 - delta, every two-class classifier from a class of this VC
    dimension has a training error within this of its risk.

    Args:
        n: The sample size.
        dimension: The VC dimension of the class.
        delta: The allowed probability of failure.

    Returns:
        The bound, in the shape of n.

    >>> round(vc_gap(n=10_000, dimension=3), 4)
    0.0855

    Proved in: thm-vc-bound
    """
    sizes, dimension = _checks.counts(n, "n", least=1), _checks.whole(dimension, "dimension", 0)
    logs = _log_sauer(sizes.ravel(), dimension).reshape(sizes.shape) if dimension else 0
    return plain(np.sqrt(2 * logs / sizes) + finite_class_gap(sizes, 1, delta))


def _log_sauer(n: Floats, d: int) -> Floats:
    """The count is 2ⁿ times the chance of at most d heads in n tosses of a fair coin."""
    chance = np.where(n > d, betainc(np.maximum(n - d, 1), d + 1, 0.5), 1)
    logs = n * math.log(2) + np.log(np.maximum(chance, LEAST_DIRECT_TAIL))
    if np.count_nonzero(far := chance < LEAST_DIRECT_TAIL):
        n = n[far]  # here n log 2 and n KL would cancel, and their difference is n times an entropy
        entropy = d * np.log(n / d) - (n - d) * np.log1p(-d / n)
        logs[far] = entropy + far_tail_excess(n - d, n, 0.5, 0.5)
    return logs


class Complexity(NamedTuple):
    """A Rademacher complexity, and the standard error of that estimate (0 if it is exact).

    Attributes:
        estimate: The mean of the maxima.
        standard_error: Its standard error.

    >>> rademacher_complexity([[1], [-1]]).estimate
    1.0

    Taught in: ch-erm
    """

    estimate: float
    standard_error: float


def rademacher_complexity(
    functions: ArrayLike | Callable[[Floats], float],
    n: int | None = None,
    repetitions: int = 2000,
    seed: Seed = 0,
) -> Complexity:
    """The Rademacher complexity of a class of functions on n fixed points.

        E max_f (1 / n) Σ sᵢ f(xᵢ), over fair random signs s

    If there are no more sign vectors than repetitions, all are enumerated.

    Args:
        functions: A table with each function's n values in a row. For a class too large to list, a
            function that takes the signs and returns that maximum.
        n: The number of points, needed only with a function.
        repetitions: How many vectors of signs to draw.
        seed: An integer or a NumPy generator, which fixes the draws.

    Returns:
        The `Complexity`.

    >>> rademacher_complexity([[1, 1], [-1, -1]])
    Complexity(estimate=0.5, standard_error=0.0)

    Proved in: thm-rademacher-bound
    """
    repetitions, rng = _checks.whole(repetitions, "repetitions", least=2), _checks.generator(seed)
    if callable(functions):
        table, n = None, _checks.whole(n, "n")
    else:
        table = _checks.finite_array(functions, "functions")
        if table.ndim != 2 or table.size == 0 or n not in (None, table.shape[1]):
            raise ValueError(
                f"functions must have a row of n values for each function, not {table.shape}"
            )
        n = table.shape[1]
    exact = n < repetitions.bit_length()
    count = 2**n if exact else repetitions
    _checks.fits_in_memory(3 * count + 4 * n, f"drawing {count:,} vectors of n = {n:,} signs")
    maxima = np.empty(count)
    size = max(_costs.NUMPY_BLOCK // max(n, 1 if table is None else len(table)), 1)
    with progress("signs", -(-count // size)) as advance:
        for start in range(0, count, size):
            rows = np.arange(start, min(start + size, count))
            bits = (
                rows[:, None] >> np.arange(n) & 1 if exact else rng.integers(2, size=(len(rows), n))
            )
            signs = 2.0 * bits - 1
            if table is None:
                maxima[rows] = _checks.finite_array(list(map(functions, signs)), "the maximum")  # type: ignore[arg-type]
            else:
                maxima[rows] = (signs @ table.T).max(axis=1) / n
            advance()
    error = 0.0 if exact else float(maxima.std(ddof=1) / math.sqrt(count))
    return Complexity(float(maxima.mean()), error)


def _log_size(size: int) -> float:
    """A class can have more members than a float can count."""
    return math.log(size if isinstance(size, int) and size >= 1 else _checks.whole(size, "size"))
