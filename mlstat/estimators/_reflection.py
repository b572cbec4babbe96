"""A density on an interval: whatever a kernel spills over a bound is reflected back."""

import math
from typing import Any

import numpy as np

from mlstat import _checks, _columns
from mlstat._checks import Floats
from mlstat.estimators._mixture import KernelMixture
from mlstat.weights._kernels import KERNELS

LOG_ROUNDING = -37  # a term that is smaller than a sum by this much leaves it unchanged


def log_density(p: KernelMixture, h: float, x: Floats, ends: Floats) -> Floats:
    """The log of p(x) + p(2 low − x) + p(2 high − x). Outside, it is -inf.

    Between two bounds the images have images, which count as far as a kernel can reach.
    """
    (low, high), K, widths = ends, KERNELS[p.kernel], p.row_widths(h)
    images, widest = [2 * end - x for end in ends if math.isfinite(end)], widths.max() * p.scale[0]
    if len(images) == 2:
        period = 2 * (high - low)
        for j in range(1, math.ceil(4 * K.visible_radius * widest / period) + 1):
            images += [x - j * period, x + j * period]
            images += [images[0] - j * period, images[1] + j * period]
    logs, highest = p.log_density(x, h), p.log_peak(widths.min())
    for image in images:
        with np.errstate(divide="ignore"):
            most = highest + K.log(abs(image - image.clip(low, high))[:, 0] / widest)
        if (counts := most > logs + LOG_ROUNDING).any():
            found = p.log_density(image[counts], h, added_to=logs[counts])
            logs[counts] = np.logaddexp(logs[counts], found)
    return np.where((low <= x) & (x <= high), logs[:, None], -np.inf)[:, 0]


def folded(draws: Floats, ends: Floats) -> Floats:
    """Reflect each draw until it is inside."""
    low, high = ends
    if np.isfinite(ends).all():
        draws = low + (draws - low) % (2 * (high - low))
    return np.asarray(2 * draws.clip(low, high) - draws).clip(low, high)


def checked_bounds(bounds: Any, x: Floats, kind: str) -> Floats:
    """Return (low, high), which must hold the points x, whose column was of this `kind`."""
    if x.shape[1] != 1:
        raise ValueError(f"bounds need x of one column, and this has {x.shape[1]}")
    if kind != "numbers" and np.shape(bounds) == (2,):
        read = [_columns.read([end], "bounds", 1) for end in bounds]
        if wrong := {column.kind for _, (column,) in read} - {kind, "numbers"}:
            raise ValueError(f"bounds has {wrong.pop()}, where x has {kind}")
        bounds = tuple(days.item() for days, _ in read)
    ends = _checks.real_array(bounds, "bounds")
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise ValueError(
            f"bounds must be (low, high) with low < high, such as (0, np.inf), not {bounds!r}"
        )
    _checks.finite_array(ends[np.isfinite(ends)], "bounds")
    if (outside := x[(x < ends[0]) | (x > ends[1])]).size:
        raise ValueError(
            f"x has {outside.size:,} value(s) outside the bounds ({ends[0]:g}, {ends[1]:g}), "
            f"such as {outside[0]}"
        )
    return ends
