"""Kernel density estimation. The formula is at the top of `_mixture.py`."""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from mlstat import _checks, _columns
from mlstat._checks import Floats, Seed
from mlstat.estimators import _bands, _bandwidths, _reflection, _search, _ties, _widths
from mlstat.estimators._base import Estimator
from mlstat.estimators._mixture import KernelMixture
from mlstat.weights._distances import searching
from mlstat.weights._kernels import kernel_named

SELECTORS = ("auto", "silverman", "sheather-jones", "loo", "held-out", "lscv")
WIDEST_KERNEL = 100  # lengths of the interval between two bounds
LEAST_LOG_WEIGHT = -600  # relative to the heaviest; a lighter row cannot sway a selector


class DensityGrid(NamedTuple):
    """A density on a grid.

    Attributes:
        points: The grid, of shape (size,) on a line. In d dimensions it has one axis for each
            column, and one more of length d.
        density: The density at each point, with one axis for each column.

    Taught in: ch-density
    """

    points: Floats
    density: Floats


class KernelDensity(DensityMixin, Estimator):  # type: ignore[misc]
    """Estimate a density by a kernel on each point.

        Σᵢ wᵢ K((query − xᵢ) / h) / (hᵈ Σᵢ wᵢ)

    Args:
        bandwidth: A number in the data's units (for the Gaussian kernel, its standard deviation),
            one number for each column, or a selector: "sheather-jones", "silverman", "loo" or
            "held-out" (likelihood), or "lscv" (least-squares cross-validation). "auto" is
            "sheather-jones", unless other widths predict the sample clearly better; it then chooses
            `neighbors` too. Beyond a line, a selector scales each column by its spread. On a large
            table it may see a subsample, and narrow its choice to suit all the rows.
        kernel: "gaussian", "laplace", "epanechnikov" or "uniform".
        adaptive_k: Give each point its own bandwidth: `bandwidth` times its mean distance to its k
            nearest points, not counting its copies.
        neighbors: Widen the kernels where the data is sparse: each gets `bandwidth` or its point's
            mean distance to that many distinct neighbours, whichever is larger. Rows piled up at
            the least or greatest value get a narrow spike instead.
        bounds: (low, high), on a line, if no value can lie outside; either may be infinite. The
            kernels are reflected at each finite bound.

    Attributes:
        bandwidth_: The bandwidth that was used: a number, or one for each column.
        neighbors_: A number or None. Refitting with it and `bandwidth_` gives the same estimate,
            except that on a large table "auto" only approximates the distances to neighbours.
        x_: The training points of positive weight.

    >>> KernelDensity(bandwidth=1).fit([0, 1, 3]).pdf([2]).round(4)
    array([0.1793])

    Proved in: thm-kernel-mise, thm-l1-concentration
    """

    def __init__(
        self,
        bandwidth: str | ArrayLike = "auto",
        kernel: str = "gaussian",
        adaptive_k: int | None = None,
        neighbors: int | None = None,
        bounds: tuple[float, float] | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.adaptive_k = adaptive_k
        self.neighbors = neighbors
        self.bounds = bounds

    def fit(self, x: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Place a kernel on each point, and choose the bandwidth if none was given.

        Args:
            x: The points, of shape (n,) or (n, d).
            y: Ignored. scikit-learn's tools pass it.
            sample_weight: A non-negative weight for each point. Only their ratios matter.

        Returns:
            The fitted estimate.
        """
        kernel, neighbors = kernel_named(self.kernel), self.neighbors
        if neighbors is not None:
            neighbors = _checks.whole(neighbors, "neighbors")
            if self.adaptive_k is not None:
                raise ValueError("adaptive_k and neighbors both set the widths: give only one")
        points, log_weights = _weighted(_checks.points(x), sample_weight)
        d, ends = points.shape[1], None
        if self.bounds is not None:
            ends = _reflection.checked_bounds(self.bounds, points, _columns.described(x, d)[0].kind)
        bandwidth: float | Floats
        if isinstance(self.bandwidth, str):
            _checks.one_of(self.bandwidth, SELECTORS, "bandwidth")
            with searching(points):
                chosen, neighbors = self._select(
                    self.bandwidth, points, log_weights, neighbors, ends
                )
            bandwidth = float(chosen[0]) if d == 1 else chosen
        elif np.ndim(self.bandwidth) == 0 or (d == 1 and np.size(self.bandwidth) == 1):
            bandwidth = _checks.positive(np.asarray(self.bandwidth), "bandwidth")
        else:
            bandwidth = _checks.per_column(self.bandwidth, d, "bandwidth")

        h, scale = (bandwidth, np.ones(d)) if isinstance(bandwidth, float) else _factored(bandwidth)
        widths = (
            None if self.adaptive_k is None else _widths.adaptive(points, scale, self.adaptive_k)
        )
        if neighbors is not None:
            gaussian = h * scale / kernel.per_gaussian_bandwidth(d)
            widths = _widths.widened(points, gaussian, neighbors, self.neighbors is None)
        if widths is not None:
            typical, widths = _factored(widths)
            h *= typical
        mixture = KernelMixture(points, self.kernel, scale, log_weights, widths)
        if ends is not None and mixture.row_widths(h).max() > WIDEST_KERNEL * np.ptp(ends):
            raise ValueError(f"bandwidth is over {WIDEST_KERNEL} times the span of the bounds")
        self._record_columns(x, points)
        self._mixture, self._h, self.bandwidth_, self.x_ = mixture, h, bandwidth, points
        self.neighbors_, self._ends = neighbors, ends
        return self

    def _select(
        self,
        method: str,
        x: Floats,
        log_weights: Floats | None,
        neighbors: int | None,
        ends: Floats | None,
    ) -> tuple[Floats, int | None]:
        """The chosen bandwidth of each column, and the number of neighbours."""
        weights = np.ones(len(x))
        if log_weights is not None:
            weights = np.exp(np.maximum(log_weights - log_weights.max(), LEAST_LOG_WEIGHT))
        if x.shape[1] == 1 and log_weights is None:  # sorted once, it need not be sorted again
            x = _ties.without_rounding_noise(np.sort(x, axis=0))
        else:
            x = _ties.without_rounding_noise(x)
            order = _search.canonical_order(x, weights)
            x, weights = x[order], weights[order]
        scale = _search.automatic_scale(x, weights, "bandwidth")
        if not scale.all():
            raise ValueError(
                f"column {np.argmin(scale)} of x is constant, so it has no automatic bandwidth: "
                "drop it, or give bandwidth a value"
            )
        _, scale = _factored(scale)
        typical, widths = 1.0, None
        if self.adaptive_k is not None:
            typical, widths = _factored(_widths.adaptive(x, scale, self.adaptive_k))
        if method in ("loo", "held-out"):
            h = _bandwidths.cross_validated(method, x, weights, self.kernel, scale, widths)
            return h / typical * scale, neighbors
        # The other selectors choose one width for a Gaussian kernel, which we then translate.
        if method == "lscv":
            gaussian = (
                _bandwidths.cross_validated(method, x, weights, "gaussian", scale, None) * scale
            )
        elif method == "auto" and widths is None and neighbors is None:
            gaussian, neighbors = _widths.choose(x, weights, ends)
        elif method == "silverman":
            gaussian = _bandwidths.silverman(x, weights)
        else:
            gaussian = _bandwidths.sheather_jones(x, weights, _ties.rounding_steps(x))
        per_gaussian = kernel_named(self.kernel).per_gaussian_bandwidth(len(scale))
        return gaussian * per_gaussian / typical, neighbors

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "bandwidth_")

    @property
    def widths_(self) -> Floats:
        """The bandwidth of each row of `x_`, in the shape (n,) or (n, d)."""
        check_is_fitted(self)
        widths = np.outer(self._mixture.row_widths(self._h), self._mixture.scale)
        widths = np.broadcast_to(widths, self.x_.shape).copy()
        return widths if np.ndim(self.bandwidth_) else widths[:, 0]

    def score_samples(self, query: ArrayLike) -> Floats:
        """The log density, free of underflow; -inf where the density is 0.

        Args:
            query: The points at which to evaluate it.

        Returns:
            One value for each query.
        """
        return self._log_density(self._queries(query, fresh=True))

    def _log_density(self, points: Floats) -> Floats:
        if self._ends is None:
            return self._mixture.log_density(points, self._h)
        return _reflection.log_density(self._mixture, self._h, points, self._ends)

    def pdf(self, query: ArrayLike) -> Floats:
        """The density.

        Args:
            query: The points at which to evaluate it.

        Returns:
            One value for each query.
        """
        return np.exp(self.score_samples(query))

    def score(self, x: ArrayLike, y: None = None) -> float:
        """The log likelihood of some points.

        Args:
            x: The points to score.
            y: Ignored. scikit-learn's tools pass it.

        Returns:
            The sum of their log densities.
        """
        return float(self.score_samples(x).sum())

    def sample(self, n: int = 1, seed: Seed = None) -> Floats:
        """Draw points from the estimate.

        Args:
            n: The number of points.
            seed: An integer or a NumPy generator. With None, the draws differ each time.

        Returns:
            The points, in the shape (n,) on a line and otherwise (n, d).
        """
        check_is_fitted(self)
        n, rng, d = _checks.whole(n, "n", least=0), _checks.generator(seed), self.x_.shape[1]
        _checks.fits_in_memory(4 * n * d, f"a sample of n = {n:,} points")
        draws = self._mixture.sample(n, self._h, rng)
        if self._ends is not None:
            draws = _reflection.folded(draws, self._ends)
        return draws[:, 0] if d == 1 else draws

    def grid(self, size: int | ArrayLike | None = None) -> DensityGrid:
        """The density on a grid that covers the data and the visible part of each kernel.

        The values are those of `pdf`, except that over 50,000 points under a Gaussian kernel of
        one width, in one or two dimensions, may be binned. The error is then under 0.1% of the
        estimate's maximum.

        Args:
            size: The number of evenly spaced points along every column, or along each. One too
                small to show the density is refused. By default it is 512, or as many more as are
                needed; if that would be over a million in all, the grid skips the empty stretches.

        Returns:
            The grid's `points`, and the `density` at each.

        >>> points, density = KernelDensity(bandwidth=1).fit([0, 2]).grid(6)
        >>> points, density.round(2)
        (array([-4., -2.,  0.,  2.,  4.,  6.]), array([0.  , 0.03, 0.23, 0.23, 0.03, 0.  ]))
        """
        check_is_fitted(self)
        d, shape = self.x_.shape[1], None
        if size is not None:
            given = [size] * d if np.ndim(size) == 0 else list(np.ravel(size))
            if len(given) != d:
                raise ValueError(
                    f"size needs one value, or one for each of {d} column(s), not {size!r}"
                )
            shape = [_checks.whole(count, "size", least=2) for count in given]
        points, density = self._mixture.grid(self._h, shape)
        if self._ends is not None:
            is_even = np.allclose(np.diff(points[:, 0]), np.ptp(points) / (len(points) - 1), atol=0)
            points = points.clip(*self._ends)
            even = np.linspace(points[0], points[-1], len(points))
            points = even if is_even or shape else np.unique(points, axis=0)
            density = np.exp(self._log_density(points))
        return DensityGrid(points[:, 0] if d == 1 else points, density)

    def confidence_band(
        self, query: ArrayLike, alpha: float = 0.05, seed: Seed = 0
    ) -> tuple[Floats, Floats]:
        """A band that holds the whole true density with probability about 1 - alpha, on a line.

        It is built around a bias-corrected estimate, from this bandwidth or the default one,
        whichever is less, and is then widened to hold `pdf`. The rows must be independent and the
        density smooth, so give `bounds` if it jumps at an end.

        Args:
            query: The points at which to read the band.
            alpha: The chance that the band misses the density anywhere.
            seed: An integer or a NumPy generator, for the multiplier bootstrap.

        Returns:
            The lower and the upper limit at each query.
        """
        points = self._queries(query, fresh=True)
        alpha, shares = _bands.check_request(self.x_, alpha), self._mixture.shares
        own = np.median(self.widths_) if self.adaptive_k else np.min(self.bandwidth_)
        h = own / kernel_named(self._mixture.kernel).per_gaussian_bandwidth(1)
        if not (isinstance(self.bandwidth, str) and self.bandwidth == "auto") or self.adaptive_k:
            bounds = None if self._ends is None else (self._ends[0], self._ends[1])
            default = KernelDensity(bounds=bounds).fit(self.x_, sample_weight=shares)
            h = min(h, default.bandwidth_)
        ends = np.array([-np.inf, np.inf]) if self._ends is None else self._ends
        low, high = _bands.density_band(self.x_[:, 0], shares, h, ends, points[:, 0], alpha, seed)
        estimate = np.exp(self._log_density(points))
        return np.minimum(low, estimate), np.maximum(high, estimate)


def _weighted(x: Floats, sample_weight: ArrayLike | None) -> tuple[Floats, Floats | None]:
    """Drop the rows of zero weight, and return the rest with their log weights."""
    if sample_weight is None:
        return x, None
    weights = _checks.real_array(sample_weight, "sample_weight")  # in logs, no size is too large
    if not np.isfinite(weights).all():
        raise ValueError("sample_weight contains NaN or infinity")
    if weights.shape != (len(x),):
        raise ValueError(f"sample_weight must have shape ({len(x)},), not {weights.shape}")
    if (weights < 0).any() or not weights.any():
        raise ValueError("sample_weight must hold non-negative weights that are not all zero")
    return x[weights > 0], np.log(weights[weights > 0])


def _factored(values: Floats) -> tuple[float, Floats]:
    """Positive values as their geometric mean, and their ratios to it."""
    mean = float(values[0] * np.exp(np.mean(np.log(values) - np.log(values[0]))))
    return mean, values / mean
