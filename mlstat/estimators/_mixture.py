"""A density estimate is a mixture of kernels. Evaluate it, draw from it, and put it on a grid."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import logsumexp

from mlstat import _checks, _costs
from mlstat._checks import Floats, Integers
from mlstat._memory import cached_property
from mlstat.estimators._search import canonical_order
from mlstat.weights._distances import are_few_pairs, bounding_box, squared_distances
from mlstat.weights._kernels import KERNELS, Kernel, kernel_named

if TYPE_CHECKING:
    from mlstat._engine.kernel_sums import KernelSums


def density(r: Floats, h: Floats, K: Kernel, w: Floats, d: int) -> Floats:
    """c Σᵢ wᵢ K(rᵢ / hᵢ) / hᵢᵈ, where a row of r holds one query's distances to the points."""
    c = np.exp(K.log_peak(d))
    return c * (K(r / h) @ (w / h**d))


def log_density(r: Floats, h: Floats, K: Kernel, w: Floats, log_w: Floats, d: int) -> Floats:
    """The log of `density`. Where that could underflow or overflow, the sum is taken in logs."""
    with np.errstate(all="ignore"):
        logs, log_c = np.log(density(r, h, K, w, d)), K.log_peak(d)
        log_heights = log_c - d * np.log([h.min(), h.max()])
        unsafe = ~(abs(logs) + abs(log_heights).max() + abs(log_c) < SAFE_LOG)
        if unsafe.any():
            logs[unsafe] = logsumexp(K.log(r[unsafe] / h) + (log_w + log_c - d * np.log(h)), axis=1)
    return logs


SAFE_LOG = 600  # floats keep their precision down to exp(-708)
USUAL_GRID_SIZE = 512
MOST_EVEN_POINTS, MOST_UNEVEN_POINTS = 2**20, 20_000_000  # of a grid whose size is chosen
MOST_UNBINNED_POINTS = 50_000  # of a sample, for its grid
# The numbers drawn from one stream are a sixteenth of all, within these limits. Changing any of
# the three would change the draws that a seed gives.
STREAMS, SHORTEST_STREAM, LONGEST_STREAM = 16, 15_000, 500_000


class KernelMixture:
    """Row i of x carries the weight exp(log_weights[i]) and the bandwidth h * scale * widths[i].

    Without `log_weights` the rows weigh the same. Copies of a point must have the same width.
    """

    def __init__(
        self,
        x: Floats,
        kernel: str,
        scale: Floats,
        log_weights: Floats | None = None,
        widths: Floats | None = None,
    ) -> None:
        self.x, self.kernel, self.scale, self.widths = x, kernel, scale, widths
        self.log_weights = log_weights
        self.is_linear_time = (
            kernel_named(kernel).sums_in_linear_time(len(scale)) and widths is None
        )

    def log_density(
        self,
        query: Floats,
        h: float,
        left_out: Integers | None = None,
        added_to: Floats | None = None,
    ) -> Floats:
        """The log density at each query.

        With `left_out`, query q is the row left_out[q] of x, and the mixture is without that row.
        A density that will be `added_to` others, given as logs, is precise only beside them.
        """
        (n, d), m = self.x.shape, len(query)
        if left_out is None and _costs.is_small(m, min(3 + d // 2, _costs.MOST_SCANNED)):
            logs = np.logaddexp.reduce(self._scan(query, h))
        elif are_few_pairs(n, m, d):
            logs = self._by_formula(query, h, slice(None), left_out)
        else:
            unit = self.log_peak(h) - self._log_total
            others = -np.inf if added_to is None else added_to - unit
            logs = self._sums.at(query, h, left_out, others)[0] + unit
        return logs if left_out is None else logs - np.log1p(-self.shares[left_out])

    def _scan(self, query: Floats, h: float) -> list[Floats]:
        """The formula for one block of rows after another."""
        (n, d), m, add_up = self.x.shape, len(query), partial(self._by_formula, query, h)
        if are_few_pairs(n, m, d):
            # Few rows are in a compact window, so its temporaries are small anyway.
            length = n if KERNELS[self.kernel].is_compact else _costs.SCAN_ROWS
            return [add_up(slice(start, start + length)) for start in range(0, n, length)]
        from mlstat._engine.threads import in_blocks

        length = min(_costs.SCAN_PAIRS // m, n // 2 + 1)
        return in_blocks(add_up, n, m * (d + 8), length, length)

    def _by_formula(
        self, query: Floats, h: float, rows: slice, left_out: Integers | None = None
    ) -> Floats:
        """The log of what these rows add to the density."""
        K, d = KERNELS[self.kernel], len(self.scale)
        squares = squared_distances(self.x[rows], query, self.scale, left_out)
        if len(query) <= _costs.MOST_SCANNED and self.widths is None and self.log_weights is None:
            nearest = 0.0 if K.is_compact else np.sqrt(squares.min(axis=1, keepdims=True))
            reach = (nearest + K.negligible_radius * h) ** 2 * (1 + 1e-9)
            is_near = np.logical_or.reduce(squares <= reach)
            is_near[0] = True  # a sum of no terms has no log
            if (count := np.count_nonzero(is_near)) < 0.7 * len(is_near):  # as all weigh the same
                squares, rows = squares.compress(is_near, axis=1), slice(count)
        r, widths = np.sqrt(squares, out=squares), self.row_widths(h, rows)
        logs = log_density(r, widths, K, self.shares[rows], self._log_shares[rows], d)
        return logs - np.log(self.scale).sum()

    def row_widths(self, h: float, rows: slice = slice(None)) -> Floats:
        """The bandwidth of each row, or one for all of them, before the columns' scale."""
        return np.array([h]) if self.widths is None else h * self.widths[rows]

    def log_peak(self, h: float) -> float:
        """The log of the height of one kernel, if the row's own width is 1."""
        d = len(self.scale)
        return KERNELS[self.kernel].log_peak(d) - d * math.log(h) - np.log(self.scale).sum()

    @cached_property
    def shares(self) -> Floats:
        """The weights of the rows, which sum to 1."""
        if self.log_weights is None:
            return np.broadcast_to(np.exp(-self._log_total), len(self.x))
        return np.exp(self._log_shares)

    @cached_property
    def _log_shares(self) -> Floats:
        log_weights = 0.0 if self.log_weights is None else self.log_weights
        return np.broadcast_to(log_weights - self._log_total, len(self.x))

    @cached_property
    def _log_total(self) -> float:
        return math.log(len(self.x)) if self.log_weights is None else logsumexp(self.log_weights)

    @cached_property
    def _sums(self) -> KernelSums:
        from mlstat._engine.hash_table import Sites
        from mlstat._engine.kernel_sums import KernelSums

        return KernelSums(Sites(self.x), self.kernel, self.scale, self.log_weights, self.widths)

    @cached_property
    def _in_order(self) -> tuple[Integers, Floats]:
        """The canonical order of the rows, and their cumulative shares in it."""
        order = canonical_order(self.x, self.shares)
        return order, np.cumsum(self.shares[order])

    def sample(self, n: int, h: float, rng: np.random.Generator) -> Floats:
        """Pick n rows by their weights, and move each by a draw from its kernel."""
        d, (order, cumulative) = len(self.scale), self._in_order
        draws = np.empty((n, d))
        entropy = rng.integers(2**32, size=4).tolist()
        length = int(min(max(n * d / STREAMS, SHORTEST_STREAM), LONGEST_STREAM) / d) + 1

        def draw(block: int) -> None:
            stream = np.random.Generator(np.random.SFC64([*entropy, block * length]))
            steps = stream.standard_normal(out=draws[block * length :][:length])
            if self.log_weights is None:
                rows = order[stream.integers(len(order), size=len(steps))]
            else:
                rows = order[cumulative[:-1].searchsorted(stream.random(len(steps)), side="right")]
            if self.kernel != "gaussian":
                radii = KERNELS[self.kernel].draw_radii(stream, d, len(steps))
                steps *= (radii / np.sqrt(np.einsum("ij,ij->i", steps, steps)))[:, None]
            for column, width in zip(steps.T, h * self.scale, strict=True):
                column *= width if self.widths is None else width * self.widths[rows]
            steps += self.x.take(rows, axis=0)

        blocks = -(-n // length)
        if _costs.is_small(n * d, _costs.PLAIN_VALUES):
            for block in range(blocks):
                draw(block)
        else:
            from mlstat._engine.threads import in_parallel

            in_parallel(draw, blocks)
        return draws

    def grid(self, h: float, shape: list[int] | None) -> tuple[Floats, Floats]:
        """A grid over the visible part of every kernel, and the density on it.

        Without a shape, it has as many points as the density needs.
        """
        K, x, d = KERNELS[self.kernel], self.x, len(self.scale)
        widths = np.outer([1.0] if self.widths is None else self.widths, h * self.scale)
        reach, steps = K.visible_radius * widths, K.grid_step * widths
        low, high = bounding_box(x) if self.widths is None else (x, x)
        low, high = (low - reach).min(axis=0), (high + reach).max(axis=0)
        needed, sizes = (
            np.ceil((high - low) / steps.min(axis=0)) + 1,
            shape or [USUAL_GRID_SIZE] * d,
        )
        _check_memory(sizes)
        axes = list(map(np.linspace, low, high, sizes))
        points, values = self._on_axes(h, axes)
        area: Any = values
        for axis in reversed(axes):
            area = np.trapezoid(area, axis)
        # Steps wider than a kernel do no harm where many overlap, and then the area is right.
        if (needed <= sizes).all() or abs(area - 1) <= (0.05 if shape else 1e-3):
            return points, values
        enough = np.maximum(needed, sizes)
        if shape:
            given, wanted = (shape, [*map(int, enough)]) if d > 1 else (shape[0], int(enough[0]))
            raise ValueError(
                f"a grid of size {given} steps over the kernels, and its "
                f"area is {area:.2g}, not 1: give no size, or size={wanted}"
            )
        if np.log(enough).sum() <= math.log(MOST_EVEN_POINTS):
            return self._on_axes(h, list(map(np.linspace, low, high, enough.astype(int))))
        axes = list(map(_near_the_data, *(v.T for v in np.broadcast_arrays(x, reach, steps))))
        if (count := math.prod(map(len, axes))) > MOST_UNEVEN_POINTS:
            raise ValueError(
                f"x is so spread out that a grid over it needs {count:,} points, and the limit is "
                f"{MOST_UNEVEN_POINTS:,}: call pdf on a smaller region, or take logs of long tails"
            )
        _check_memory([len(axis) for axis in axes])
        return self._on_axes(h, axes)

    def _on_axes(self, h: float, axes: list[Floats]) -> tuple[Floats, Floats]:
        """The grid's points and the density there, from bins if the sample is large."""
        points, n = np.stack(np.meshgrid(*axes, indexing="ij", copy=False), axis=-1), len(self.x)
        if self.is_linear_time and n > MOST_UNBINNED_POINTS:
            from mlstat._engine import binning

            box = bounding_box(self.x)
            if binning.bins_needed(box, h * self.scale).prod() < _costs.BINS_PER_POINT * n:
                weights, total = (np.empty(0), n) if self.log_weights is None else (self.shares, 1)
                sums = binning.binned_sums(self.x, weights, box, h * self.scale, axes)
                return points, sums * (math.exp(self.log_peak(h)) / total)
        logs = self.log_density(points.reshape(-1, len(axes)), h)
        return points, np.exp(logs).reshape(points.shape[:-1])


def _check_memory(shape: list[int]) -> None:
    _checks.fits_in_memory((4 * len(shape) + 8) * math.prod(shape), f"a grid of size {shape}")


def _near_the_data(centres: Floats, reach: Floats, steps: Floats) -> Floats:
    """Points that cover each kernel with its step, rounded down to a power of 2 to be shared."""
    powers, pieces = 2 ** np.floor(np.log2(steps)), []
    for step in np.unique(powers):
        count = math.ceil(reach[powers == step].max() / step)
        # The tails get points too, or the long step over a gap would carry them across it.
        offsets = np.append(np.arange(count), count * 2 ** np.arange(5))
        cells = np.unique(np.floor(centres[powers == step] / step))
        pieces.append(step * np.unique(cells[:, None] + np.append(-offsets, offsets + 1)))
    return np.unique(np.concatenate(pieces))
