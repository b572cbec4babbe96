"""The weight rules: how much each training point counts at a query.

Each formula gets a table of distances r, or of their squares, with a row for each query and a
column for each point. It returns the weights up to a factor for each row.
"""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator

from mlstat import _checks, _costs
from mlstat._checks import Floats, Integers
from mlstat.weights._average import LocalAverage
from mlstat.weights._distances import squared_distances
from mlstat.weights._kernels import Kernel, epanechnikov, kernel_named

if TYPE_CHECKING:
    from mlstat._engine.local_averages import Averages


def histogram_weights(squares: Floats) -> Floats:
    """1 for each point in the query's cell. Here the distances are between cells' indices."""
    return 1.0 * (squares == 0)


def kernel_weights(r: Floats, h: float, K: Kernel) -> Floats:
    """K(r / h). Far from all the points that would underflow, so the ratios come from logs."""
    w = K(r / h)
    if not K.is_compact and (far := w.max(axis=1) < FAINT).any():
        w[far] = softmax(K.log(r[far] / h), axis=1)
    return w


def neighbor_weights(squares: Floats, k: int, offset: Floats | None = None) -> Floats:
    """1 for each point nearer than the k-th, and those tied with it share what is left of k."""
    kth = kth_least(squares, k)
    slack = 0.0 if offset is None else rounding_error(kth, offset)
    nearer, within = squares < kth - slack, squares <= kth + slack
    inner, outer = nearer.sum(axis=1, keepdims=True), within.sum(axis=1, keepdims=True)
    return np.where(nearer, 1.0, within * ((k - inner) / (outer - inner)))


def adaptive_weights(r: Floats, k: int, least_radius: float, reach: float) -> Floats:
    """An Epanechnikov window out to the k-th nearest point, and past the nearest by `reach`."""
    radius = np.maximum(kth_least(r, k), reach * r.min(axis=1, keepdims=True))
    radius = radius.clip(max(least_radius, np.finfo(float).tiny))
    return epanechnikov(np.minimum(r, radius) / radius)


def kth_least(table: Floats, k: int) -> Floats:
    """The k-th least value of each row, as a column."""
    return np.partition(table, k - 1, axis=1)[:, k - 1 : k]


def rounding_error(squares: Floats, offset: Floats) -> Floats:
    """How far rounding can move the squared distances from a query at `offset` from the origin."""
    r = np.sqrt(squares)
    return np.minimum(2 * _costs.TIE_ROUNDING * (r + offset) * r, _costs.WIDEST_TIE * squares)


FAINT = 1e-50  # beside a largest weight above this, all that underflow are negligible
MARGIN = 0.2  # over d: how far past its nearest point an adaptive window reaches, as a share
EVERY_K_UP_TO = 32
LEAST_K_ON_A_LINE = 4  # with fewer, a window on an even grid holds only its own point
LARGEST_K_BEYOND_A_LINE = 1000  # there, each prediction costs k steps


class WeightRule(BaseEstimator, ABC):  # type: ignore[misc]
    """The base of the built-in rules, each of which has one size and an optional scale.

        wᵢ(query) ≥ 0 and Σᵢ wᵢ(query) = 1

    Attributes:
        size_name: The name of the argument that is the rule's size.

    >>> from mlstat.weights import NeighborWeights
    >>> rule = NeighborWeights(k=2)
    >>> isinstance(rule, WeightRule), rule.size
    (True, 2)

    Taught in: def-local-average
    """

    size_name: ClassVar[str]
    costly_from: ClassVar[float] = math.inf  # larger sizes are tried only near the best so far
    scale: ArrayLike | None
    _needs_a_tree: ClassVar[bool] = True

    @property
    def size(self) -> float | None:
        """The side, bandwidth or k; None if an estimator is to choose it."""
        return getattr(self, self.size_name)

    def matrix(self, x: ArrayLike, query: ArrayLike) -> Floats:
        """The weight of each training point at each query.

        Args:
            x: The training points, of shape (n,) or (n, d).
            query: The points at which to weigh them.

        Returns:
            An array of shape (queries, n) whose rows sum to 1.
        """
        points, spots = _checks.points_and_queries(x, query, "query")
        request = f"a matrix of {len(spots):,} queries by {len(points):,} points"
        _checks.fits_in_memory(len(spots) * len(points), request)
        return self.arrange(points, np.empty((len(points), 0))).matrix(spots)

    def arrange(self, x: Floats, y: Any) -> LocalAverage:
        """Check the rule against training data that an estimator has validated.

        Args:
            x: The points, as floats of shape (n, d).
            y: The responses, as floats of shape (n, columns), or a `csr_array` of class indicators.

        Returns:
            The local average, whose `predict(query, degree)` checks nothing more.
        """
        if self.size is None:
            raise ValueError(
                f"{self.size_name} is None: give a number, or fit an estimator, which chooses one "
                "and keeps the finished rule in .weights_"
            )
        rule = copy.copy(self)
        rule._validate(len(x))
        return LocalAverage(rule, x, y, self.column_scale(x.shape[1]))

    def column_scale(self, dimension: int) -> Floats:
        """The divisor of each column.

        Args:
            dimension: The number of columns.

        Returns:
            The rule's `scale` as an array, or ones if it has none.
        """
        if self.scale is None:
            return np.ones(dimension)
        return _checks.per_column(self.scale, dimension, "scale")

    @abstractmethod
    def candidate_sizes(self, n: int, resolution: float, diameter: float) -> list[float]:
        """The sizes for leave-one-out to try.

        Args:
            n: The number of training points.
            resolution: The usual distance between neighbouring distinct points.
            diameter: The diagonal of the points' bounding box.

        Returns:
            The sizes, in increasing order.
        """

    def varies_smoothly(self) -> bool:
        """Whether the weights are continuous in the size, so that a search can be refined."""
        return False

    def _validate(self, n: int) -> None:
        """Replace the arguments by plain numbers that suit n points, or refuse them."""
        setattr(self, self.size_name, _checks.positive(self.size, self.size_name))

    @abstractmethod
    def _weights(
        self, x: Floats, query: Floats, scale: Floats, left_out: Integers | None
    ) -> Floats:
        """The rule's formula."""

    def _in_reach(self, x: Floats, query: Floats, scale: Floats) -> Integers | None:
        """Rows that include all with any weight, if they are quicker to find than the weights."""
        return None

    @abstractmethod
    def _engine(self, data: LocalAverage) -> Averages:
        """The same for large problems."""

    def _sizes(self, d: int) -> Any:
        """The sizes, in the form that the engine takes."""
        return self.size

    def _is_linear_time(self, d: int, degree: int) -> bool:
        """Whether the engine fits at all n training points in time proportional to n."""
        return False

    @property
    def _least_width(self) -> Any:
        """A distance that the rule's window always spans."""
        return self.size


class HistogramWeights(WeightRule):
    """Equal weight on the points in the query's cell, or on all points if that cell is empty.

        wᵢ(query) = 1{xᵢ is in the cell of query} / (the number of such points)

    Cells are the cubes `[j * side, (j + 1) * side)` in each coordinate of x / scale. Only occupied
    cells are stored, so any dimension works.

    Args:
        side: The side of a cell. With None, an estimator chooses it.
        scale: One divisor for each column.

    >>> HistogramWeights(side=1).matrix([0.2, 0.7, 2.5, 2.6], [0.9, 1.5])
    array([[0.5 , 0.5 , 0.  , 0.  ],
           [0.25, 0.25, 0.25, 0.25]])

    Proved in: thm-histogram-consistency, thm-strong-histogram
    """

    size_name = "side"
    _needs_a_tree = False

    def __init__(self, side: float | None = None, scale: ArrayLike | None = None) -> None:
        self.side: Any = side
        self.scale = scale

    def _weights(
        self, x: Floats, query: Floats, scale: Floats, left_out: Integers | None
    ) -> Floats:
        cells = np.floor(x / (self.side * scale)), np.floor(query / (self.side * scale))
        return histogram_weights(squared_distances(*cells, np.ones(1), left_out))

    def _engine(self, data: LocalAverage) -> Averages:
        from mlstat._engine.local_averages import CellAverages

        return CellAverages(data.x, data.y, data.scale, self.side, data.box)

    def candidate_sizes(self, n: int, resolution: float, diameter: float) -> list[float]:
        # Starting just under the resolution keeps rounded values off the cell edges.
        return geometric_sizes(resolution * (1 - 1e-6), 2 * diameter, ratio=1.08, most=120)

    def _is_linear_time(self, d: int, degree: int) -> bool:
        return degree == 0


class KernelWeights(WeightRule):
    """Weights that fall with distance as a kernel K does.

        wᵢ(query) ∝ K((query − xᵢ) / (bandwidth · scale))

    If the window is empty, all points weigh the same.

    Args:
        bandwidth: The Gaussian's standard deviation, the Laplace kernel's decay length, or the
            radius of the other two. With None, an estimator chooses it.
        kernel: "gaussian", "laplace", "epanechnikov" or "uniform" (on the closed ball).
        scale: One divisor for each column.

    >>> KernelWeights(bandwidth=1, kernel="epanechnikov").matrix([0, 0.5, 3], [0]).round(3)
    array([[0.571, 0.429, 0.   ]])

    Proved in: thm-window-consistency
    """

    size_name = "bandwidth"

    def __init__(
        self,
        bandwidth: float | None = None,
        kernel: str = "gaussian",
        scale: ArrayLike | None = None,
    ) -> None:
        self.bandwidth: Any = bandwidth
        self.kernel = kernel
        self.scale = scale

    def _validate(self, n: int) -> None:
        super()._validate(n)
        kernel_named(self.kernel)

    def _weights(
        self, x: Floats, query: Floats, scale: Floats, left_out: Integers | None
    ) -> Floats:
        r = np.sqrt(squared_distances(x, query, scale, left_out))
        return kernel_weights(r, self.bandwidth, kernel_named(self.kernel))

    def _engine(self, data: LocalAverage) -> Averages:
        from mlstat._engine.local_averages import KernelAverages

        K = kernel_named(self.kernel)
        facts = self.kernel, math.sqrt(K.variance(len(data.scale))), 8 * K.visible_radius
        return KernelAverages(data.x, data.y, data.scale, self.bandwidth, facts)

    def candidate_sizes(self, n: int, resolution: float, diameter: float) -> list[float]:
        K = kernel_named(self.kernel)
        ratio, most = (1.1, 96) if K.is_compact else (1.4, 48)
        return geometric_sizes(K.finest * resolution, 2 * diameter, ratio, most)

    def varies_smoothly(self) -> bool:
        return not kernel_named(self.kernel).is_compact  # an average jumps when a window empties

    def _is_linear_time(self, d: int, degree: int) -> bool:
        return degree == 0 and kernel_named(self.kernel).sums_in_linear_time(d)


class NeighborWeights(WeightRule):
    """Equal weight on the k points nearest to the query, in Euclidean distance.

        wᵢ(query) = 1{xᵢ is among the k nearest} / k

    Points tied at the k-th distance share the remaining weight equally, so the order of the rows
    never matters.

    Args:
        k: The number of neighbours, at most n. With None, an estimator chooses it.
        scale: One divisor for each column. With it, distances that only rounding parts are tied.

    >>> NeighborWeights(k=2).matrix([0, 2, -2, 5], [0])
    array([[0.5 , 0.25, 0.25, 0.  ]])

    Proved in: thm-knn-consistency, thm-cover-hart
    """

    size_name = "k"
    costly_from = 1000
    _least_width = 0.0

    def __init__(self, k: int | None = None, scale: ArrayLike | None = None) -> None:
        self.k: Any = k
        self.scale = scale

    def _validate(self, n: int) -> None:
        self.k = _checked_k(self.k, n)

    def _weights(
        self, x: Floats, query: Floats, scale: Floats, left_out: Integers | None
    ) -> Floats:
        offset = None if self.scale is None else np.sum(abs(query) / scale, axis=1, keepdims=True)
        return neighbor_weights(squared_distances(x, query, scale, left_out), self.k, offset)

    def _in_reach(self, x: Floats, query: Floats, scale: Floats) -> Integers | None:
        squares = squared_distances(x, query, scale)
        stride = math.isqrt(len(x) // self.k // x.shape[1]) or 1  # a sample bounds the k-th
        reach = kth_least(squares[:, ::stride], self.k) * (1 + 2 * _costs.WIDEST_TIE)
        return np.flatnonzero((squares <= reach).any(axis=0))

    def _engine(self, data: LocalAverage) -> Averages:
        from mlstat._engine.local_averages import NeighborAverages

        rounding = 0.0 if self.scale is None else _costs.TIE_ROUNDING
        return NeighborAverages(data.x, data.y, data.scale, self.k, rounding)

    def candidate_sizes(self, n: int, resolution: float, diameter: float) -> list[float]:
        large = map(round, geometric_sizes(EVERY_K_UP_TO, n, ratio=1.15, most=120))
        return [k for k in sorted({*range(1, EVERY_K_UP_TO), *large, n - 1}) if k < n]


class AdaptiveWeights(WeightRule):
    """Epanechnikov weights in a window that holds about k points, wherever the query is.

        wᵢ(query) ∝ max(0, 1 − ‖query − xᵢ‖² / r²)

    The radius r is the distance from the query to its k-th nearest point, as in loess. It is at
    least 1 + 0.2/d times the distance to the nearest point, so that no window is empty. Unlike a
    plain k-NN fit, the result is a continuous curve.

    Args:
        k: The number of points that a window reaches. With None, an estimator chooses it.
        least_radius: No window has a smaller radius.
        scale: One divisor for each column.

    >>> AdaptiveWeights(k=3).matrix([0, 1, 2, 9], [0.5, 8]).round(3)
    array([[0.5  , 0.5  , 0.   , 0.   ],
           [0.   , 0.   , 0.213, 0.787]])

    Taught in: ch-neighbors
    """

    size_name = "k"

    def __init__(
        self, k: int | None = None, least_radius: float = 0.0, scale: ArrayLike | None = None
    ) -> None:
        self.k: Any = k
        self.least_radius = least_radius
        self.scale = scale

    def _validate(self, n: int) -> None:
        self.least_radius = _checks.number(self.least_radius, "least_radius", 0)
        self.k = _checked_k(self.k, n)

    def _weights(
        self, x: Floats, query: Floats, scale: Floats, left_out: Integers | None
    ) -> Floats:
        r = np.sqrt(squared_distances(x, query, scale, left_out))
        return adaptive_weights(r, *self._sizes(len(scale)))

    def _engine(self, data: LocalAverage) -> Averages:
        from mlstat._engine.local_averages import WindowAverages

        return WindowAverages(data.x, data.y, data.scale, self._sizes(len(data.scale)))

    def _sizes(self, d: int) -> tuple[int, float, float]:
        return self.k, self.least_radius, 1 + MARGIN / d

    def candidate_sizes(self, n: int, resolution: float, diameter: float) -> list[float]:
        least, most = 2, min(n - 1, LARGEST_K_BEYOND_A_LINE)
        if np.asarray(self.scale).size == 1:
            least, most = LEAST_K_ON_A_LINE, n - 1
        sizes = geometric_sizes(2, most, ratio=1.5, most=40)  # the error changes slowly with k
        return sorted({min(max(round(k), least), most) for k in sizes})

    def _is_linear_time(self, d: int, degree: int) -> bool:
        return d == 1

    @property
    def _least_width(self) -> float:
        return self.least_radius


def _checked_k(given: object, n: int) -> int:
    k = _checks.whole(given, "k")
    if k > n:
        raise ValueError(f"k = {k} exceeds the number of training points, n_samples = {n}")
    return k


def geometric_sizes(low: float, high: float, ratio: float, most: int) -> list[float]:
    """Sizes from `low` to at least `high`, `ratio` apart unless that takes more than `most`."""
    span = max(math.log(high) - math.log(low), math.log(ratio))
    steps = math.ceil(span / math.log(ratio) - 1e-6)  # a rounding error must not add a step
    step = math.log(ratio) if steps <= most else span / most
    return [low * math.exp(step * j) for j in range(min(steps, most) + 1)]
