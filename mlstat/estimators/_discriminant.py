"""Linear and quadratic discriminant analysis: Gaussian classes, fitted by maximum likelihood."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg.lapack import dpstrf

from mlstat import _checks, _columns
from mlstat._checks import Floats, Integers
from mlstat._memory import cached_property
from mlstat._progress import progress
from mlstat.estimators import _base
from mlstat.estimators._classifier import ScoredClassifier, check_costs
from mlstat.estimators._design import (
    Frame,
    cholesky_whitening,
    principal_axes,
    rounding_noise,
    scaled_block,
    shrink_outliers,
    widened,
)
from mlstat.families._summaries import Moments, shifted, typical_point


def quadratic_scores(z: Floats, priors: Floats, means: Floats, whiteners: Floats) -> Floats:
    """log πⱼ − (z − μⱼ)ᵀ Σⱼ⁻¹ (z − μⱼ) / 2 for each class j, where Σⱼ⁻¹ = Wⱼᵀ Wⱼ.

    QDA adds −log √det Σⱼ, which does not depend on the query.
    """
    white = (np.dot(w, (z - mean).T) for mean, w in zip(means, whiteners, strict=True))
    return np.log(priors) - np.array([np.einsum("ij,ij->j", v, v) for v in white]).T / 2


def linear_scores(priors: Floats, means: Floats, whitener: Floats) -> tuple[Floats, Floats]:
    """One Σ for all classes leaves intercepts log πⱼ − μⱼᵀ Σ⁻¹ μⱼ / 2 and slopes Σ⁻¹ μⱼ."""
    white = means @ whitener.T
    return np.log(priors) - (white**2).sum(axis=1) / 2, white @ whitener


SHRINK = "raise shrinkage, as in shrinkage=0.1"
FLAT = "drop column {}, which is constant within every class"
LEAST_WIDE_SHRINKAGE = 1e-3  # with less, Woodbury's identity cancels


class _Sample(NamedTuple):
    """The training data, and the precision that its columns came in.

    The class means and the pooled variances are in the frame's coordinates.
    """

    points: Floats
    labels: Integers
    frame: Frame
    means: Floats
    pooled: Floats
    precision: Floats
    used: NDArray[np.bool_]
    names: list[Any] | None

    def deviations(self, rows: Integers) -> Floats:
        """From their class's mean, with a column for each of these points."""
        return (self.frame.coordinates(self.points[rows]) - self.means[self.labels[rows]]).T

    def listed(self, indices: Integers) -> str:
        """The first few of these columns, for a message."""
        shown = [repr(self.names[j] if self.names else j) for j in indices[:6].tolist()]
        return ", ".join(shown) + ", ..." * (len(indices) > 6)


def _redundant_indicators(x: Floats, used: NDArray[np.bool_]) -> Integers:
    """The two-valued columns that other such columns determine, as in a one-hot code."""
    columns = np.flatnonzero(used)
    for some in x[:64], x:  # a few rows rule out most columns
        values = np.ascontiguousarray(some.T[columns])
        is_low = values == values.min(axis=1, keepdims=True)
        two_valued = (is_low | (values == values.max(axis=1, keepdims=True))).all(axis=1)
        if len(columns := columns[two_valued]) < 2:
            return columns[:0]
    _, order, rank, _ = dpstrf(np.corrcoef(is_low[two_valued]), tol=1e-9)
    return columns[order[rank:] - 1]


def _wide_slopes(root: Floats, share: float, sample: _Sample) -> Floats:
    """Σ⁻¹ μⱼ for Σ = root rootᵀ + share · diag(pooled), by Woodbury's identity."""
    (anchor, offset, unit), used = sample.frame, sample.used
    spread = np.sqrt(sample.pooled)
    noise = rounding_noise(abs(anchor + offset) + unit, unit, sample.precision)
    if len(flat := np.flatnonzero(used & (spread <= noise))):
        raise ValueError(f"the pooled covariance is singular: {FLAT.format(sample.listed(flat))}")
    z, means = root[used] / spread[used, None], sample.means[:, used] / spread[used]
    explained = z @ np.linalg.solve(z.T @ z + share * np.eye(z.shape[1]), (means @ z).T)
    return widened((means - explained.T) / (share * spread[used]), used)


class _Discriminant(ScoredClassifier):
    _is_pooled: bool

    def __init__(self, shrinkage: float = 0.0, costs: ArrayLike | None = None) -> None:
        self.shrinkage = shrinkage
        self.costs = costs

    def _learn(
        self, scatters: Floats, members: list[Integers], sample: _Sample, names: list[Any]
    ) -> dict[str, Any]:
        """The fitted attributes, from the scatters (to overwrite) and each class's rows."""
        raise NotImplementedError

    def fit(self, x: ArrayLike, y: ArrayLike) -> Self:
        """Estimate the classes' frequencies, means and covariance.

        Args:
            x: The points, of shape (n,) or (n, d).
            y: The n labels.

        Returns:
            This estimator, fitted.
        """
        share = _checks.number(self.shrinkage, "shrinkage", 0, 1)
        points = _checks.points(x, fresh=False)
        (n, d), (classes, labels) = points.shape, _base.class_labels(y, len(points))
        check_costs(self, classes)
        count = 1 if self._is_pooled else len(classes)
        is_wide = self._is_pooled and n < d and share >= LEAST_WIDE_SHRINKAGE
        shape = (count, d) if is_wide else (count, d, d)  # a wide fit needs only the diagonal
        _checks.fits_in_memory((2 * count + 4) * math.prod(shape[1:]), "the covariance matrices")
        members, priors = _base.members(labels, len(classes)), np.bincount(labels) / n
        anchor, scatters = typical_point(points), np.zeros(shape)
        means = np.empty((len(classes), d))
        for label, rows in enumerate(members):
            moments = Moments.of(points.take(rows, axis=0), diagonal=is_wide)
            means[label] = (moments.anchor - anchor) + moments.offset
            scatters[label % count] += moments.scatter
        means -= (offset := priors @ means)
        pooled = np.einsum("kj->j" if is_wide else "kjj->j", scatters) / n
        spread = np.sqrt(pooled + priors @ means**2)
        frame = Frame(anchor, offset, np.where(spread > 0, spread, 1))
        precision = _columns.precisions(x, points)
        used = (spread > 0) & (rounding_noise(anchor + offset, frame.unit, precision) < 1)
        if share < _columns.EPSILON:
            used[_redundant_indicators(points, used)] = False
        scaled = means / frame.unit, pooled / frame.unit**2
        sample = _Sample(points, labels, frame, *scaled, precision, used, _checks.column_names(x))
        learned = self._learn(scatters, members, sample, classes.tolist())
        self._record_columns(x, points)
        for name in "covariance_", "_factors":  # a fit has only one of them
            self.__dict__.pop(name, None)
        self.__dict__.update(learned)
        self.classes_, self.priors_, self.means_ = classes, priors, anchor + (offset + means)
        self._frame, self._means = frame, sample.means
        return self

    def _whitener(
        self, scatter: Floats, rows: Integers, sample: _Sample, whose: str
    ) -> tuple[Floats, float]:
        """W with Wᵀ W the inverse covariance in the frame, and the log of its determinant.

        The scatter of these rows becomes their shrunken covariance, in data units. W has a row for
        each column that is used, and is 0 in the others.
        """
        n, d, share = len(rows), len(scatter), float(self.shrinkage)
        points, _, frame, _, pooled, precision, used, _ = sample
        scatter *= (1 - share) / n
        scatter.flat[:: d + 1] += share * pooled * frame.unit**2
        if not used.any():
            return np.zeros((0, d)), 0.0
        if (unit := np.sqrt(scatter.diagonal()[used])).all():
            spread, size = unit / frame.unit[used], abs(frame.anchor + frame.offset) + frame.unit
            noise = rounding_noise(size[used], unit, precision[used])

            def standardised() -> Floats:
                z = sample.deviations(rows)[used]
                if share:  # as extra deviations, one along each axis
                    extra = np.diag(np.sqrt(share * pooled[used]))
                    z = np.sqrt(n + len(z)) * np.hstack([np.sqrt((1 - share) / n) * z, extra])
                return z / spread[:, None]

            correlations = scaled_block(scatter, used, unit)
            matrix = cholesky_whitening(correlations, noise, lambda rows: rows @ standardised())
            if matrix is not None:
                return widened(matrix / spread, used), np.log(matrix.diagonal() / spread).sum()
            lengths, directions = principal_axes(standardised(), noise)
            if len(lengths) == len(unit):
                matrix = directions / lengths[:, None] / spread
                return widened(matrix, used), -np.log(lengths * spread).sum()
            culprits = np.flatnonzero(used)[(directions**2).sum(axis=0) < 1 - 1e-6]
            remedy = f"drop one of the collinear columns {sample.listed(culprits)}, or {SHRINK}"
        elif len(flat := np.flatnonzero(used & (pooled == 0))):
            remedy = FLAT.format(sample.listed(flat))
        else:
            flat = np.flatnonzero(used)[unit == 0]
            remedy = f"{SHRINK}, or drop what is constant in it: column {sample.listed(flat)}"
        distances = shrink_outliers(points - frame.anchor)[2]
        if distances.max() * max(np.max(precision), _columns.EPSILON) > 1e-2:
            remedy = f"correct or drop row {distances.argmax()}, which is far out; or {remedy}"
        raise ValueError(f"{whose} is singular (n_samples = {n}, {d} feature(s)): {remedy}")


class LDA(_Discriminant):
    """Gaussian classes that share one covariance, pooled with divisor n. Boundaries are linear.

        P(Y = j | x) ∝ πⱼ exp(−(x − μⱼ)ᵀ Σ⁻¹ (x − μⱼ) / 2)

    Columns that are constant throughout are ignored.

    Args:
        shrinkage: From 0 to 1, how far the covariance moves towards its own diagonal. The fit never
            depends on the units.
        costs: `costs[a, j]` is the cost of predicting `classes_[a]` when the truth is
            `classes_[j]`. By default every error costs 1.

    Attributes:
        classes_: The sorted labels.
        priors_: The frequency of each class.
        means_: The mean of each class, as a row.
        coef_: For two classes, one row (Fisher's direction): the slopes of the log odds of
            `classes_[1]`. For more, those of each class's score.
        intercept_: The intercept of each row of `coef_`.

    >>> LDA().fit([0, 2, 4, 3, 5, 7], [0, 0, 0, 1, 1, 1]).predict_proba(4).round(4)
    array([[0.363, 0.637]])

    Proved in: thm-discriminant-mle, prop-fisher-direction
    """

    _is_pooled = True
    _factors: tuple[Floats, Floats]  # R and D, where the covariance is R Rᵀ + diag(D)

    def _learn(
        self, scatters: Floats, members: list[Integers], sample: _Sample, names: list[Any]
    ) -> dict[str, Any]:
        priors = np.bincount(sample.labels) / len(rows := np.arange(len(sample.labels)))
        if scatters.ndim == 3:
            whitener, _ = self._whitener(scatters[0], rows, sample, "the pooled covariance")
            levels, slopes = linear_scores(priors, sample.means, whitener)
            learned: dict[str, Any] = {"covariance_": scatters[0]}
        else:
            share, deviations, unit = (
                float(self.shrinkage),
                sample.deviations(rows),
                sample.frame.unit,
            )
            deviations *= np.sqrt((1 - share) / len(rows))
            slopes = _wide_slopes(deviations, share, sample)
            levels = np.log(priors) - (slopes * sample.means).sum(axis=1) / 2
            learned = {"_factors": (deviations * unit[:, None], share * sample.pooled * unit**2)}
        shown = (np.diff(levels), np.diff(slopes, axis=0)) if len(names) == 2 else (levels, slopes)
        learned["intercept_"], learned["coef_"] = sample.frame.in_data_units(*shown)
        return learned | {"_levels": levels, "_slopes": slopes}

    @cached_property
    def covariance_(self) -> Floats:
        """The pooled covariance, after any shrinkage. A wide fit forms it when first asked."""
        root, diagonal = self._factors
        _checks.fits_in_memory(2 * len(root) ** 2, "the covariance matrix")
        return root @ root.T + np.diag(diagonal)

    def _log_joint(self, features: Floats) -> Floats:
        return self._levels + self._frame.products(features, self._slopes)


class QDA(_Discriminant):
    """Gaussian classes that each have their own covariance, with the class's size as divisor.

        P(Y = j | x) ∝ πⱼ exp(−(x − μⱼ)ᵀ Σⱼ⁻¹ (x − μⱼ) / 2) / √det Σⱼ

    Columns that are constant throughout are ignored.

    Args:
        shrinkage: From 0 to 1, how far each covariance moves towards the diagonal of the pooled
            one. The fit never depends on the units.
        costs: `costs[a, j]` is the cost of predicting `classes_[a]` when the truth is
            `classes_[j]`. By default every error costs 1.

    Attributes:
        classes_: The sorted labels.
        priors_: The frequency of each class.
        means_: The mean of each class, as a row.
        covariances_: The covariance of each class, after any shrinkage.

    >>> QDA().fit([-1, 1, -9, 9], ["near", "near", "far", "far"]).predict([-5, 0, 5]).tolist()
    ['far', 'near', 'far']

    Proved in: thm-discriminant-mle
    """

    _is_pooled = False

    def _learn(
        self, scatters: Floats, members: list[Integers], sample: _Sample, names: list[Any]
    ) -> dict[str, Any]:
        whiteners = np.empty((len(names), np.count_nonzero(sample.used), len(sample.used)))
        heights = np.empty(len(names))  # −log √det Σ
        with progress("QDA", len(names)) as advance:
            for j, name in enumerate(names):
                whose = f"the covariance of class {name!r}"
                whiteners[j], heights[j] = self._whitener(scatters[j], members[j], sample, whose)
                advance()
        return {"covariances_": scatters, "_whiteners": whiteners, "_heights": heights}

    def _log_joint(self, features: Floats) -> Floats:
        (anchor, offset, unit), scores = self._frame, []
        for _, block in shifted(features, anchor):
            z = (np.asfortranarray(block) - offset) / unit  # NumPy is slow along short rows
            scores.append(quadratic_scores(z, self.priors_, self._means, self._whiteners))
        return np.concatenate(scores) + self._heights
