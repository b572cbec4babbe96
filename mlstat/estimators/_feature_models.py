"""The models of independent features that naive Bayes can fit to each class.

A model has two steps. `summarize` reduces a batch to one summary for each class, and summaries add.
An instance, made from the summaries, scores queries.
"""

import functools
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from mlstat import _checks, _costs
from mlstat._checks import Floats, Integers
from mlstat._memory import cached_property
from mlstat._progress import progress
from mlstat.estimators._base import members
from mlstat.estimators._class_counts import NEGATIVE, class_counts
from mlstat.estimators._column_densities import ColumnDensities, bandwidths, finest_steps
from mlstat.estimators._density import KernelDensity
from mlstat.families import Moments


def smoothed(count: Floats, out_of: Floats, alpha: float, outcomes: int) -> Floats:
    """Laplace smoothing: (count + α) / (total + α · outcomes)."""
    return (count + alpha) / (out_of + alpha * outcomes)


def count_log_likelihood(counts: Any, theta: Floats, log_partition: Floats) -> Floats:
    """Σₖ xₖ θⱼₖ − g(θⱼ) for each row x and class j, up to a constant for each row."""
    return np.asarray(counts @ theta.T) - log_partition


LEAST_VARIANCE_SHARE = 1e-9
# With a mean further from the centre than this many deviations, expanding the square loses digits.
FURTHEST_EXPANDED_MEAN = 16
MOST_TUNED_DENSITIES = 100  # each takes 20 to 50 ms


class Multinomial:
    """A row is a bag of words: P(word) = (count + alpha) / (class total + alpha * words)."""

    @staticmethod
    def statistic(x: Any) -> Any:
        """What is counted in a row."""
        return x

    @classmethod
    def summarize(cls, x: Any, labels: Integers, classes: int, w: Floats | None) -> list[Any]:
        """The number of rows in each class, and their column totals."""
        _checks.fits_in_memory(
            4 * classes * x.shape[1], f"{classes:,} classes of {x.shape[1]:,} features"
        )
        return class_counts(cls.statistic(x), labels, classes, w)

    def __init__(self, summaries: list[Any], alpha: float) -> None:
        self.summaries, self.alpha, self.width = summaries, alpha, summaries[0].width
        self.rows = np.array([[summary.count] for summary in summaries], float)
        self.sums = np.array([[summary.sum] for summary in summaries])
        self.log_partition = self._log_partition()

    def _natural(self, totals: Floats) -> Floats:
        return np.log(smoothed(totals, self.sums, self.alpha, self.width))

    def _log_partition(self) -> Floats:
        return np.zeros(len(self.rows))

    def _totals(self, columns: Integers | slice) -> Floats:
        return np.array([summary.total[columns] for summary in self.summaries])

    def theta(self, columns: Integers | slice) -> Floats:
        """The natural parameter of each class (a row) for these features.

        Without smoothing, it is -inf if a feature is impossible and, if binary, +inf if certain.
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            # 0 / 0 is impossible too. The order is that in which a sparse product reads.
            return np.fmax(self._natural(self._totals(columns)), -np.inf, order="F")

    @cached_property
    def _whole_theta(self) -> Floats:
        return self.theta(slice(None))

    def log_likelihood(self, query: Any) -> Floats:
        """Up to a constant for each query."""
        values = self.statistic(query)
        if (values.data if sparse.issparse(values) else values).min(initial=0) < 0:
            raise ValueError(NEGATIVE.format("query"))
        if values.size < self.width:  # a few short texts need only the parameters of their words
            used, indices = np.unique(values.indices, return_inverse=True)
            shape, theta = (values.shape[0], len(used)), self.theta(used)
            values = sparse.csr_array((values.data, indices, values.indptr), shape)
        else:
            theta = self._whole_theta
        if self.alpha > 0:
            return count_log_likelihood(values, theta, self.log_partition)
        finite, certain = np.where(np.isinf(theta), 0, theta), np.isposinf(self._whole_theta)
        vetoed = values @ (1.0 * np.isneginf(theta.T)) > 0
        vetoed |= values @ (1.0 * np.isposinf(theta.T)) < certain.sum(axis=1)
        return np.where(vetoed, -np.inf, count_log_likelihood(values, finite, self.log_partition))


class Bernoulli(Multinomial):
    """A feature is present if it is positive: P(present) = (count + alpha) / (rows + 2 alpha)."""

    @staticmethod
    def statistic(x: Any) -> Any:
        if sparse.issparse(x):
            _checks.finite_array(x.data, "x")
            x = x.copy()  # comparing merges repeated entries in place
        return 1.0 * (x > 0)

    def _odds(self, totals: Floats) -> Floats:
        absent = np.maximum(self.rows - totals, 0)  # sums of weights round
        return (totals + self.alpha) / (absent + self.alpha)

    def _natural(self, totals: Floats) -> Floats:
        return np.log(self._odds(totals))

    def _log_partition(self) -> Floats:
        """Σₖ log(1 + odds), over the features that are not certain."""
        with np.errstate(divide="ignore"):
            odds = self._odds(self._totals(slice(None)))
        return np.log1p(odds).sum(axis=1, where=odds < np.inf)


class Poisson(Multinomial):
    """A feature is a count, with rate (total + alpha) / (rows + alpha)."""

    def _natural(self, totals: Floats) -> Floats:
        return np.log(smoothed(totals, self.rows, self.alpha, 1))

    def _log_partition(self) -> Floats:
        """The sum of the rates."""
        return ((self.sums + self.alpha * self.width) / (self.rows + self.alpha))[:, 0]


def dense_blocks(x: Any, work: int) -> Any:
    """A few rows at a time, each of which needs `work` numbers, so that none needs much memory."""
    size = max(_costs.NUMPY_BLOCK // work, 1)
    for start in range(0, x.shape[0], size):
        block = x[start : start + size]
        yield block.toarray() if sparse.issparse(block) else block


def _moments(x: Floats, w: Floats | None, rows: Integers) -> Moments:
    x = x.take(rows, axis=0)
    if w is None:
        return Moments.of(x, diagonal=True)
    w, gaps = w[rows], x - x[0]
    offset = w @ gaps / w.sum()
    return Moments(w.sum(), x[0].copy(), offset, w @ (gaps - offset) ** 2)


def _sparse_moments(x: Any, w: Floats | None, rows: Integers) -> Moments:
    """As `_moments`, with all the zeros of a column taken together."""
    x, count = x[rows], len(rows) if w is None else w[rows].sum()
    own = np.ones(x.nnz) if w is None else w[rows].repeat(np.diff(x.indptr))
    by_column = functools.partial(np.bincount, x.indices, minlength=x.shape[1])
    zeros = np.maximum(count - by_column(own), 0) * (by_column() < x.shape[0])
    anchor = x[:1].toarray()[0]
    gaps = x.data - anchor[x.indices]
    offset = (by_column(own * gaps) - zeros * anchor) / count
    scatter = by_column(own * (gaps - offset[x.indices]) ** 2) + zeros * (anchor + offset) ** 2
    return Moments(count, anchor, offset, scatter)


def _are_near(scaled_means: Floats) -> Any:
    return abs(scaled_means).max(axis=0) <= FURTHEST_EXPANDED_MEAN


class Gaussian:
    """A feature is normal. Its variance is at least 1e-9 of that column's overall variance.

    A class in which the feature never varied gets one imaginary row of the usual spread: the
    variance within classes, over its rows + 1. Otherwise that one feature would decide alone.
    """

    @classmethod
    def summarize(cls, x: Any, labels: Integers, classes: int, w: Floats | None) -> list[Any]:
        """The count, means and summed squared deviations of each class."""
        _checks.fits_in_memory(
            12 * classes * x.shape[1], f"{classes:,} classes of {x.shape[1]:,} features"
        )
        if sparse.issparse(x):
            x = _checks.sparse_points(x)
            return [_sparse_moments(x, w, rows) for rows in members(labels, classes)]
        blocks = (dense_blocks(rows, x.shape[1]) for rows in members(labels, classes))
        of = functools.partial(_moments, x, w)
        return [functools.reduce(operator.add, map(of, own)) for own in blocks]

    def __init__(self, summaries: list[Any], alpha: float) -> None:
        self.first = summaries[0]
        gaps = np.array([self.first.gap_to(other) for other in summaries])
        variances = np.array([summary.covariance for summary in summaries])
        sizes = np.array([[summary.count] for summary in summaries], float)
        shares = sizes[:, 0] / sizes.sum()
        overall = shares @ (variances + (gaps - shares @ gaps) ** 2)
        varies = overall > 0  # a constant column is no evidence
        floored = np.maximum(self._filled(variances, sizes), LEAST_VARIANCE_SHARE * overall)
        deviations = np.sqrt(np.where(varies, floored, 1))
        # Each column is scored against its widest class, since a huge z² would swamp the others.
        base = deviations.argmax(axis=0), np.arange(len(varies))
        means = (self.first.mean + gaps) * varies
        self.centre = np.where(_are_near(means / deviations), 0, means[base])
        scaled_means = (gaps - self.first.deviations(self.centre)) * varies / deviations
        is_near = _are_near(scaled_means)
        # With x and μ measured from the centre, which is 0 where it can be so that x stays sparse,
        # −z² / 2 = −x² / (2 σ²) + x μ / σ² − μ² / (2 σ²). Columns with a far mean are left out.
        scaled_means *= is_near
        self.quadratic, self.linear = (
            np.ascontiguousarray((terms - terms[base]).T)
            for terms in (is_near / (-2 * deviations**2), scaled_means / deviations)
        )
        ratios = deviations[base] / deviations
        self.constant = np.sum(np.log(ratios) - (scaled_means**2 - scaled_means[base] ** 2) / 2, 1)
        self.far = far = np.flatnonzero(~is_near)
        self.origin, self.unit = gaps[base][far], deviations[base][far]
        self.stretch = ratios.take(far, axis=1) - 1
        self.shift = (gaps.take(far, axis=1) - self.origin) / deviations.take(far, axis=1)

    @staticmethod
    def _filled(variances: Floats, sizes: Floats) -> Floats:
        pooled = (variances * (sizes / sizes.sum())).sum(axis=0)
        return np.where(variances > LEAST_VARIANCE_SHARE * pooled, variances, pooled / (sizes + 1))

    def log_likelihood(self, query: Any) -> Floats:
        """Up to a constant for each query."""
        if sparse.issparse(query):
            query = _checks.sparse_points(query, "query")
            x = query - sparse.csr_array(self.centre[None])[np.zeros(query.shape[0], int)]
        else:
            x = query - self.centre
        scores = x @ self.linear + self.constant
        x **= 2
        scores += x @ self.quadratic
        if len(self.far):
            blocks = dense_blocks(query[:, self.far], 4 * self.shift.size)
            scores += np.concatenate([self._far_scores(block) for block in blocks])
        return scores

    def _far_scores(self, query: Floats) -> Floats:
        """Σₖ (z0² − z²) / 2, found from z − z0 so that the squares cannot cancel."""
        anchor, offset = self.first.anchor[self.far], self.first.offset[self.far]
        z0 = ((query - anchor - offset - self.origin) / self.unit)[:, None].copy()
        change = z0 * self.stretch
        change -= self.shift
        return np.vecdot(change, change) / -2 - np.vecdot(change, z0)


@dataclass(frozen=True, eq=False)
class Points:
    """A kernel estimate has no summary of fixed size, so it keeps the rows."""

    batches: tuple[Floats, ...]

    @property
    def count(self) -> int:
        """The number of rows."""
        return sum(map(len, self.batches))

    def __add__(self, other: "Points") -> "Points":
        batches = [*self.batches, *other.batches]
        while len(batches) > 1 and len(batches[-2]) < 2 * len(batches[-1]):  # so that they stay few
            batches[-2:] = [np.concatenate(batches[-2:])]
        return Points(tuple(batches))


class Kernel:
    """A feature has a Gaussian kernel density, with the default bandwidth for its class.

    Past `most_tuned` densities, they all follow the rule of `_column_densities`.
    """

    most_tuned: float = MOST_TUNED_DENSITIES
    bandwidth = "auto"

    @classmethod
    def summarize(cls, x: Any, labels: Integers, classes: int, w: Floats | None) -> list[Any]:
        """The rows of each class. Their number sets the bandwidth, so a weight repeats its row."""
        if w is not None and (w % 1).any():
            raise ValueError(
                "family='kernel' needs whole numbers as sample_weight. To weigh classes, set priors"
            )
        size = x.shape[0] if w is None else w.sum()
        _checks.fits_in_memory(4 * size * x.shape[1], "x as a dense table, for family='kernel',")
        table = _checks.sparse_points(x).toarray() if sparse.issparse(x) else x
        groups = members(labels, classes)
        if w is not None:
            groups = [rows.repeat(w[rows].astype(int)) for rows in groups]
        return [Points((table[rows],)) for rows in groups]

    def __init__(self, summaries: list[Any], alpha: float) -> None:
        tables = [np.concatenate(summary.batches) for summary in summaries]
        pooled, self.classes = np.concatenate(tables), len(tables)
        self.varying = np.flatnonzero(np.ptp(pooled, axis=0))  # a constant column is no evidence
        self.is_tuned = self.classes * len(self.varying) <= self.most_tuned
        self.is_large = self.classes * pooled.shape[1] > _costs.PLAIN_DENSITIES
        if self.is_tuned:
            self.estimates = []
            with _costs.many_fits(self.is_large), progress("columns", len(self.varying)) as advance:
                for j in self.varying:
                    self.estimates.append([self._estimate(t[:, j], pooled[:, j]) for t in tables])
                    advance()
        else:
            pooled = np.sort(pooled.T[self.varying])
            steps = np.minimum(finest_steps(pooled), _checks.LARGEST)
            h = bandwidths(pooled, steps)[0]
            self.ruled = [ColumnDensities(np.sort(t.T[self.varying]), steps, h) for t in tables]

    def _estimate(self, column: Floats, pooled: Floats) -> KernelDensity:
        if np.ptp(column):
            return KernelDensity(self.bandwidth).fit(column)
        # A column that is constant in one class borrows the bandwidth of all classes.
        return KernelDensity(KernelDensity(self.bandwidth).fit(pooled).bandwidth_).fit(column)

    def log_likelihood(self, query: Any) -> Floats:
        """The summed log densities."""
        scores = np.zeros((query.shape[0], self.classes))
        query = _checks.sparse_points(query, "query").tocsc() if sparse.issparse(query) else query
        size = 1 if self.is_tuned else _costs.NUMPY_BLOCK // (16 * len(scores)) + 1
        with progress("columns", -(-len(self.varying) // size)) as advance:
            for start in range(0, len(self.varying), size):
                columns = slice(start, start + size)
                block = query[:, self.varying[columns]]
                logs = self._logs(block.toarray() if sparse.issparse(block) else block, columns)
                scores += logs - logs.max(axis=1, keepdims=True)
                advance()
        return scores

    def _logs(self, block: Floats, columns: slice) -> Floats:
        if not self.is_tuned:
            rows = np.ascontiguousarray(block.T)
            return np.column_stack([own.log_likelihood(rows, columns) for own in self.ruled])
        with _costs.many_fits(self.is_large):
            return np.column_stack([e.score_samples(block) for e in self.estimates[columns.start]])


MODELS: dict[str, Any] = {
    "multinomial": Multinomial,
    "bernoulli": Bernoulli,
    "poisson": Poisson,
    "gaussian": Gaussian,
    "kernel": Kernel,
}
