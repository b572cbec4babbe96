"""A density for each column of each class, by one rule, for when they are too many to tune.

    p(q) = (Σᵢ K((q − xᵢ) / h) / h + W t(q)) / (n + W)

K is the Gaussian kernel. Student's density t holds W imaginary rows, or else the column in which
a query lies furthest out would decide alone. Its tails are as long as those of the data.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import beta

from mlstat import _checks, _costs
from mlstat._checks import Floats
from mlstat.estimators._mixture import KernelMixture

ROWS_FOR_A_GAP = 4  # imaginary rows for each gap over h, of which a long tail has many
CAUCHY_REACH = 12  # values that reach this many mean deviations get one degree of freedom


def finest_steps(x: Floats) -> Floats:
    """The least gap in each sorted row of x that is not rounding noise; infinite if it has none."""
    gaps, quartiles = np.diff(x), x[:, [x.shape[1] // 4, 3 * x.shape[1] // 4]]
    noise = np.maximum(1e-14 * abs(quartiles).max(axis=1, keepdims=True), 1 / _checks.LARGEST)
    return gaps.min(axis=1, where=gaps > noise, initial=np.inf)


def bandwidths(x: Floats, steps: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Silverman's rule for each sorted row of x, and whether that row is mostly ties.

    In place of the IQR it takes the median span of √n neighbours, which is not misled by clusters.
    For normal values, that is about π σ / √n.
    """
    n = x.shape[1]
    k = math.isqrt(n - 1)
    spans = np.sort(x[:, k:] - x[:, : n - k])
    ties = np.count_nonzero(spans < steps[:, None], axis=1)
    median = spans[np.arange(len(x)), (ties + n - k - 1) // 2]
    spread = np.minimum(x.std(axis=1), median * n / (max(k, 1) * math.pi))
    return np.maximum(0.9 * spread * n**-0.2, steps), 2 * ties > n - k


class ColumnDensities:
    """Those of one class. A row of x holds the sorted values of one column."""

    def __init__(self, x: Floats, steps: Floats, pooled_bandwidths: Floats) -> None:
        own, is_tied = bandwidths(x, steps)
        # The height of a pile, such as the zeros of a pixel, compares only at one bandwidth.
        self.x, self.h = x, np.where(is_tied, pooled_bandwidths, own)[:, None]
        self.centre = x[:, [x.shape[1] // 2]]
        deviations = abs(x - self.centre)
        mean = np.maximum(deviations.mean(axis=1, keepdims=True), self.h)
        reach = np.maximum(deviations.max(axis=1, keepdims=True), self.h)
        self.freedom = np.maximum(CAUCHY_REACH * mean / reach, 1) ** 2
        self.scale = mean * np.sqrt(self.freedom)
        is_gap = np.diff(x) > 1.001 * self.h  # the steps of rounded data are h, up to rounding
        self.imaginary = 1 + ROWS_FOR_A_GAP * is_gap.sum(axis=1, keepdims=True)

    def log_likelihood(self, query: Floats, columns: slice) -> Floats:
        """Σₖ log p(qₖ) over these columns, each of which is a row of `query`."""
        scale, freedom, n = self.scale[columns], self.freedom[columns], self.x.shape[1]
        log_t = np.log1p(((query - self.centre[columns]) / scale) ** 2) * (-(freedom + 1) / 2)
        log_t += np.log(self.imaginary[columns] / (scale * beta(0.5, freedom / 2)))
        with np.errstate(divide="ignore"):  # far out, the kernels are nothing beside t
            log_kernels = np.log(n * _kernel_densities(self.x[columns], self.h[columns], query))
        return (np.logaddexp(log_kernels, log_t) - np.log(n + self.imaginary[columns])).sum(axis=0)


def _kernel_densities(x: Floats, h: Floats, query: Floats) -> Floats:
    """Of each row of x, at that row of `query`."""
    found, pairs = np.empty(query.shape), x.shape[1] * query.shape[1]
    if pairs > _costs.PLAIN_COLUMN_PAIRS and query.shape[1] > _costs.FEW_QUERIES:
        with _costs.many_fits():
            for j, (own, at) in enumerate(zip(x[:, :, None], query[:, :, None], strict=True)):
                found[j] = KernelMixture(own, "gaussian", np.ones(1)).log_density(at, h[j, 0])
        return np.exp(found)
    size = _costs.PLAIN_COLUMN_PAIRS // pairs + 1
    for start in range(0, len(x), size):
        rows = slice(start, start + size)
        z = (query[rows, :, None] - x[rows, None]) / h[rows, None]
        found[rows] = np.einsum("ijk->ij", np.exp(-0.5 * z * z))
    return found / (math.sqrt(2 * math.pi) * x.shape[1] * h)
