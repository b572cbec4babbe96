"""The design matrix of a linear fit, standardised so that units and offsets change nothing.

Throughout, z has a row for each column of x, and a column for each point.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from mlstat import _costs
from mlstat._checks import LARGEST, Floats
from mlstat._columns import EPSILON
from mlstat._progress import waiting_for
from mlstat.families._summaries import inverse_root, one_pass, shifted, typical_point

FAR = 1e4  # typical deviations; a row beyond this may hide the others

Combine = Callable[[Floats], Floats]  # takes a matrix M to M z, where z need not be stored


class Frame(NamedTuple):
    """An origin, as a typical data point plus a small offset, and a unit for each column."""

    anchor: Floats
    offset: Floats
    unit: Floats

    def coordinates(self, query: Floats) -> Floats:
        """(query − origin) / unit. Subtracting the anchor first is exact, however large it is."""
        return ((query - self.anchor) - self.offset) / self.unit

    def products(self, query: Any, slopes: Floats) -> Floats:
        """Each query's coordinates times the slopes, or times each row of them."""
        coef = (slopes / self.unit).T
        if sparse.issparse(query):
            return query @ coef - self.offset @ coef - self.anchor @ coef
        result = np.empty((len(query), *coef.shape[1:]))
        for rows, block in shifted(query, self.anchor):
            np.dot(block, coef, out=result[rows])
        result -= self.offset @ coef
        return result

    def totals(self, x: Floats, values: Floats) -> Floats:
        """The sum of each point's coordinates times its value."""
        sums = sum(np.dot(values[rows], block) for rows, block in shifted(x, self.anchor))
        return (sums - values.sum() * self.offset) / self.unit

    def in_data_units(self, intercept: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """The intercept and slopes (on the last axis) of the same function of x."""
        coef = slopes / self.unit
        return intercept - coef @ self.offset - coef @ self.anchor, coef


def standardise(x: Floats) -> tuple[Floats, Frame]:
    """z = (x − mean) / standard deviation, with 0 for a constant column; and its frame."""
    anchor, z = typical_point(x), np.empty(x.shape[::-1])
    for rows, block in shifted(x, anchor):
        z[:, rows] = block.T
    offset = z.sum(axis=1) / len(x)
    z -= offset[:, None]
    unit = root_mean_square(z)
    unit[unit == 0] = 1
    z *= 1 / unit[:, None]
    return z, Frame(anchor, offset, unit)


def reweigh(z: Floats, frame: Frame, w: Floats) -> Frame:
    """Standardise z again in place, under weights of mean 1, and return its new frame."""
    shift = z @ w / len(w)
    z -= shift[:, None]
    spread = root_mean_square(z * np.sqrt(w))
    spread[spread == 0] = 1
    z /= spread[:, None]
    return Frame(frame.anchor, frame.offset + shift * frame.unit, frame.unit * spread)


def undetermined(directions: Floats, frame: Frame) -> NDArray[np.bool_]:
    """Which of the intercept and slopes depend on more than these directions, in which z varies."""
    if len(directions) == len(frame.unit):
        return np.zeros(1 + len(frame.unit), bool)
    seen = np.linalg.qr(directions.T)[0]
    mean = (frame.anchor + frame.offset) / frame.unit
    unseen = np.linalg.norm(mean - seen @ (mean @ seen)) / np.maximum(np.linalg.norm(mean), 1)
    return np.append(unseen > 1e-8, 1 - (seen**2).sum(axis=1) > 1e-12)


def root_mean_square(rows: Floats) -> Floats:
    """Of each row."""
    return np.sqrt(np.einsum("ij,ij->i", rows, rows) / rows.shape[1])


def rounding_noise(size: Floats, unit: Floats, precision: Floats | float = EPSILON) -> Floats:
    """The share of a column's spread that rounding entries of this size could account for."""
    return precision * (abs(size) / unit) + 4 * np.maximum(precision, EPSILON)


def varying(z: Floats, noise: Floats) -> NDArray[np.bool_]:
    """Which rows of z are not constant, beyond their noise."""
    varies = noise < 1
    if not z[:, 0].all():  # only then can a row be all 0
        varies &= z.any(axis=1)
    return varies


def principal_axes(z: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """The standard deviation along each direction (a row) in which z varies beyond its noise."""
    is_long = z.size * min(z.shape) > _costs.LONG_DECOMPOSITION
    return waiting_for(lambda: _principal_axes(z, noise), is_long)


def _principal_axes(z: Floats, noise: Floats) -> tuple[Floats, Floats]:
    d, n = z.shape
    short = z if d < n else z.T  # z zᵀ and zᵀ z have the same eigenvalues, but for zeros
    if axes := _clear_axes(short @ short.T / n, noise, lambda rows: rows @ short, n):
        deviations, vectors = axes
        return axes if d < n else (deviations, vectors / (np.sqrt(n) * deviations[:, None]) @ short)
    _, lengths, directions = np.linalg.svd(np.linalg.qr(z.T, mode="r"), full_matrices=False)
    deviations = lengths / np.sqrt(n)
    # In sums of n repeated values, as in a one-hot code, rounding errors add up and do not cancel.
    real = deviations > abs(directions) @ noise + (16 + n) * EPSILON * deviations.max()
    return deviations[real], directions[real]


def _clear_axes(
    covariance: Floats, noise: Floats, combine: Combine, n: int
) -> tuple[Floats, Floats] | None:
    """`principal_axes` from the covariance, or None if forming that may have lost too much."""
    is_long = len(covariance) ** 3 > _costs.LONG_DECOMPOSITION
    variances, vectors = waiting_for(lambda: np.linalg.eigh(covariance), is_long)
    clear = variances > max(1e-5 * variances[-1], 4 * noise.dot(noise))
    rounding = noise.min() + (16 + n) * EPSILON * np.sqrt(variances[-1])
    if clear.all() or np.linalg.norm(combine(vectors.T[~clear])) / np.sqrt(n) <= rounding:
        return np.sqrt(variances[clear]), vectors.T[clear]
    return None


def cholesky_whitening(covariance: Floats, noise: Floats, combine: Combine) -> Floats | None:
    """A triangular matrix that whitens z, or None unless z clearly varies in every direction."""
    matrix = inverse_root(covariance)
    if matrix is None:
        return None
    inflation = np.einsum("ij,ij->", matrix, matrix)  # at least 1 / the least eigenvalue
    if not inflation * max(1e-10, 4 * noise.dot(noise)) < 1:
        return None
    if inflation < 3e4 * np.sqrt(len(matrix)):
        return matrix
    # Forming the covariance lost digits. Whitening the nearly white rows again wins them back.
    white = combine(matrix)
    again = inverse_root(white @ white.T / white.shape[1])
    return None if again is None else again @ matrix


def shrink_outliers(deviations: Floats) -> tuple[Floats, Floats, Floats]:
    """The points (1, deviation) as columns, each divided by its distance; the units; the distances.

    The unit of a coordinate is its typical size, which no outlier moves.
    """
    rows = np.ones((deviations.shape[1] + 1, len(deviations)))
    rows[1:] = deviations.T
    sizes = np.sort(abs(rows))
    first, every = np.count_nonzero(sizes <= LARGEST**-2, axis=1), np.arange(len(rows))
    middles = (first + sizes.shape[1] - np.array([[1], [0]])) // 2
    typical = sizes[every, middles.clip(max=sizes.shape[1] - 1)].mean(axis=0)
    typical[first == sizes.shape[1]] = 1
    rows /= typical[:, None]
    distances = abs(rows).max(axis=0)
    return rows / distances, typical, distances


def _may_have_far_rows(x: Floats, frame: Frame) -> bool:
    """Whether a row is about `FAR` out in a column whose spread it has inflated."""
    some, anchor = x[:: len(x) // _costs.SPREAD_ROWS + 1], typical_point(x)
    typical = shrink_outliers((some - anchor) / frame.unit)[1][1:]
    inflated = typical < min(0.1, 2 * np.sqrt(len(x)) / FAR)  # no row is much beyond √n units
    reach = abs(x.compress(inflated, axis=1) - anchor[inflated]).max(axis=0)
    return bool((reach > FAR / 2 * (typical * frame.unit)[inflated]).any())


def scaled_block(matrix: Floats, used: NDArray[np.bool_], unit: Floats) -> Floats:
    """The rows and columns that are used, each divided by its unit."""
    block = (matrix if used.all() else matrix[used].compress(used, axis=1)) / unit
    block /= unit[:, None]
    return block


def widened(matrix: Floats, used: NDArray[np.bool_]) -> Floats:
    """Add columns of zeros for the columns of x that are not used."""
    if used.all():
        return matrix
    wide = np.zeros((len(used), len(matrix)))
    wide[used] = matrix.T
    return wide.T


def whitened(x: Floats, precision: Floats, w: Any, y: Floats) -> tuple[Frame, Floats, Floats]:
    """The frame of x, its `whitening`, and z y for y that sums to 0. Any weights have mean 1.

    Most tables need only their covariance, and then z is never stored.
    """
    (n, d), root = x.shape, 1.0 if w is None else np.sqrt(w)
    if d < n:
        if d > _costs.THIN_TABLE or _costs.is_small(x.size, _costs.PLAIN_TABLE):
            anchor, offset, scatter, cross = one_pass(x, y, w)
        else:
            from mlstat._engine.scatter import sums_about

            anchor, offset, scatter, cross = one_pass(x, y, w, sums_about)
        spread = np.sqrt(scatter.diagonal().clip(0) / n)
        frame = Frame(anchor, offset, np.where(spread > 0, spread, 1))
        noise = rounding_noise(anchor + offset, frame.unit, precision)
        if (used := (spread > 0) & (noise < 1)).any():

            def combine(matrix: Floats) -> Floats:
                return frame.products(x, widened(matrix, used)).T * root

            covariance = scaled_block(scatter, used, np.sqrt(n) * spread[used])
            matrix = cholesky_whitening(covariance, noise[used], combine)
            if matrix is None and not _may_have_far_rows(x, frame):
                axes = _clear_axes(covariance, noise[used], combine, n)
                matrix = None if axes is None else axes[1] / axes[0][:, None]
            if matrix is not None:
                return frame, widened(matrix, used), cross / frame.unit
    z, frame = standardise(x)
    frame = frame if w is None else reweigh(z, frame, w)
    return frame, whitening(x, z * root, frame, precision), z @ y


def whitening(x: Floats, z: Floats, frame: Frame, precision: Floats | float = EPSILON) -> Floats:
    """A matrix that takes z to uncorrelated rows of variance 1, one for each real direction."""
    centre = frame.anchor + frame.offset
    noise = rounding_noise(centre, frame.unit, precision)
    varies = varying(z, noise)
    count = int(np.count_nonzero(varies))
    if not count:
        return np.zeros((0, len(z)))
    used = z if count == len(z) else z[varies]
    deviations, directions = principal_axes(used, noise[varies])
    if len(deviations) < min(count, len(x) - 1) and _may_have_far_rows(x, frame):
        # A row that is far out in several columns dwarfs the others, so that those columns only
        # look collinear. Shrinking it changes no rank.
        near, typical, distances = shrink_outliers(x - frame.anchor)
        near_noise = np.append(0, rounding_noise(frame.anchor, typical[1:], precision))
        rank = len(principal_axes(near, near_noise)[0]) - 1 if distances.max() > FAR else 0
        if rank > len(deviations):
            deviations, directions = principal_axes(
                used, rounding_noise(centre, frame.unit)[varies]
            )
            if len(deviations) < rank:
                raise ValueError(
                    f"row {distances.argmax()} of x is so far out that rounding hides the "
                    "differences between the others: correct or drop it"
                )
            largest = np.argsort(deviations)[-rank:]
            deviations, directions = deviations[largest], directions[largest]
    return widened(directions / deviations[:, None], varies)


def stays_sparse(x: Any, unknowns_per_column: int = 1) -> bool:
    """Whether x is a sparse matrix for which a dense fit would be slow."""
    return bool(
        sparse.issparse(x)
        and x.ndim == 2
        and (
            x.shape[0] * x.shape[1] > _costs.MOST_DENSE_ENTRIES
            or unknowns_per_column * x.shape[1] > _costs.MOST_DENSE_UNKNOWNS
        )
    )


class SparseDesign(LinearOperator):  # type: ignore[misc]
    """A row of ones above the z of a CSR matrix x. Centring would fill z in, so it is implicit.

    z is the sparse `scaled` less its row `means`.
    """

    def __init__(self, x: Any) -> None:
        z, (n, d) = sparse.csr_array((x.data.copy(), x.indices, x.indptr), x.shape), x.shape
        column = z.indices.astype(np.intp)
        stored = np.bincount(column, minlength=d)
        # Only a column with no zeros can have a large offset, and shifting it fills nothing in.
        anchor = np.where(stored == n, x[[0]].toarray()[0], 0)
        if anchor.any():
            z.data -= anchor[column]
        offset = np.bincount(column, z.data, d) / n
        squares = np.bincount(column, (z.data - offset[column]) ** 2, d) + (n - stored) * offset**2
        deviation = np.sqrt(squares / n)
        varies = (squares > 0) & (rounding_noise(anchor, np.where(squares > 0, deviation, 1)) < 1)
        unit = np.where(varies, deviation, 1)
        z.data *= (varies / unit)[column]
        self.scaled, self.means = z.T, varies * offset / unit
        self.frame, self._by_points = Frame(anchor, offset, unit), z
        super().__init__(float, (d + 1, n))

    def _matmat(self, values: Floats) -> Floats:
        totals = values.sum(axis=0)
        return np.concatenate(
            [[totals], self.scaled @ values - np.multiply.outer(self.means, totals)]
        )

    def _rmatmat(self, coefficients: Floats) -> Floats:
        slopes = coefficients[1:]
        return self._by_points @ slopes + (coefficients[0] - self.means @ slopes)

    _matvec, _rmatvec = _matmat, _rmatmat
