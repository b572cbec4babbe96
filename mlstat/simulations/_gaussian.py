"""Gaussian classes."""

import itertools
from functools import cached_property
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from mlstat import _checks, decisions
from mlstat._checks import Floats
from mlstat.simulations._problems import Problem, class_labels, unit_cube_points


class GaussianClasses(Problem):
    """Class j has prior probability `priors[j]`, and X is N(means[j], covariances[j]) within it.

        R* = Φ(−Δ / 2),   Δ² = (μ₁ − μ₀)ᵀ Σ⁻¹ (μ₁ − μ₀),   for equal priors and one covariance

    `means` has one number or one row for each class. `covariances` is one variance, one variance
    for each class, one shared matrix, or one matrix for each class. Priors are equal unless given.

    `bayes_risk` is exact on a line, and for two classes that share a covariance. Otherwise it is
    a quadrature on 2^18 points for each class.

    >>> round(GaussianClasses([0, 2]).bayes_risk, 6)
    0.158655

    Proved in: prop-gaussian-bayes-risk, prop-linear-rule-risk
    """

    def __init__(
        self, means: ArrayLike, covariances: ArrayLike = 1.0, priors: ArrayLike | None = None
    ) -> None:
        self.means = _checks.points(means, "means")
        classes, d = self.means.shape
        if classes < 2:
            raise ValueError("means must have an entry for each of two or more classes")
        self.dimension = d
        given = np.full(classes, 1 / classes) if priors is None else priors
        self.priors = _checks.probabilities(given, "priors")
        if self.priors.shape != (classes,) or not self.priors.all():
            raise ValueError(f"priors must be {classes} positive numbers, one for each class")
        self.priors /= self.priors.sum()

        matrices = _checks.finite_array(covariances, "covariances")
        if matrices.ndim < 2:
            matrices = matrices.reshape(-1, 1, 1) * np.eye(d)
        if matrices.shape not in [(d, d), (1, d, d), (classes, d, d)]:
            raise ValueError(
                f"covariances must be a variance or a {d} by {d} matrix, shared or one for each of "
                f"the {classes} classes, but has shape {np.shape(covariances)}"
            )
        self.covariances = np.broadcast_to(matrices, (classes, d, d))
        try:
            if not np.allclose(self.covariances, self.covariances.swapaxes(1, 2), atol=0):
                raise np.linalg.LinAlgError
            self._roots = np.linalg.cholesky(self.covariances)
        except np.linalg.LinAlgError:
            raise ValueError("covariances must be symmetric and positive definite") from None
        self._whiteners = np.linalg.inv(self._roots)
        log_volumes = np.log(np.diagonal(self._roots, axis1=1, axis2=2)).sum(axis=1)
        self._log_peaks = np.log(self.priors) - log_volumes

    def _from_standard(self, z: Floats, label: int) -> Floats:
        return np.asarray(self.means[label, :, None] + self._roots[label] @ z.T).T

    def _draw_inputs(self, n: int, rng: np.random.Generator) -> Floats:
        labels = rng.choice(len(self.priors), size=n, p=self.priors)
        x = rng.standard_normal((n, self.dimension))
        for label in range(len(self.priors)):
            rows = np.flatnonzero(labels == label)
            x[rows] = self._from_standard(x.take(rows, axis=0), label)
        return x

    @cached_property
    def _widest(self) -> int:
        return int(np.linalg.slogdet(self._roots).logabsdet.argmax())

    def _probabilities(self, x: Floats) -> Floats:
        # Far away, |z_j|^2 - |z_w|^2 cancels; (z_j - z_w) . (z_j + z_w), built in parts, does not.
        # Class w is the widest, since it wins there. Points are columns: short rows sum slowly.
        w = self._widest
        far = np.ptp(self.means) + 1e100 * self._roots.max()  # farther, z_w^2 could overflow
        offsets = np.subtract(x.T, self.means[w, :, None], order="C").clip(-far, far)
        log_joint = np.repeat(self._log_peaks[:, None], len(x), axis=1)
        for j, whitener in enumerate(self._whiteners):
            if j != w:
                shift = (whitener @ (self.means[j] - self.means[w]))[:, None]
                difference = (whitener - self._whiteners[w]) @ offsets - shift
                total = (whitener + self._whiteners[w]) @ offsets - shift
                log_joint[j] -= np.einsum("ij,ij->j", difference, total) / 2
        return decisions.posterior(log_joint.T)

    @cached_property
    def bayes_risk(self) -> float:
        """The probability that X falls where another class is more probable than its own."""
        if len(self.means) == 2 and (self.covariances[0] == self.covariances[1]).all():
            distance = np.linalg.norm(self._whiteners[0] @ (self.means[1] - self.means[0]))
            if distance == 0:
                return float(self.priors.min())
            tilt = np.log(self.priors[::-1] / self.priors) / distance
            return float(self.priors @ ndtr(tilt - distance / 2))
        if self.dimension == 1:
            return float(np.sort(self._masses_between(self._crossings()))[:, :-1].sum())
        z = ndtri(unit_cube_points(self.dimension))
        errors = [
            1 - self._probabilities(self._from_standard(z, label)).max(axis=1).mean()
            for label in range(len(self.means))
        ]
        return float(self.priors @ errors)

    def _require_line(self) -> None:
        if self.dimension != 1:
            raise ValueError(f"this needs classes on a line, not in {self.dimension} dimensions")

    def _crossings(self) -> Floats:
        """Points that include all those where two weighted densities cross, on a line."""
        self._require_line()
        means, precisions = self.means[:, 0] - self.means[0, 0], self._roots[:, 0, 0] ** -2
        exponents = np.column_stack([-precisions, 2 * means * precisions, -(means**2) * precisions])
        roots = []
        for j, k in itertools.combinations(range(len(means)), 2):
            quadratic = (exponents[j] - exponents[k]) / 2
            quadratic[-1] += self._log_peaks[j] - self._log_peaks[k]  # last, or it drowns the rest
            roots.append(np.roots(quadratic).real)
        return np.unique(np.concatenate(roots)) + self.means[0, 0]

    def _masses_between(self, cuts: Floats) -> Floats:
        """P(X in a segment, Y = j), with a row for each segment."""
        edges = np.concatenate([[-np.inf], cuts, [np.inf]])[:, None]
        return self.priors * np.diff(
            ndtr((edges - self.means[:, 0]) / self._roots[:, 0, 0]), axis=0
        )

    @property
    def boundaries(self) -> Floats:
        """On a line, the points at which the Bayes rule changes its prediction."""
        cuts = self._crossings()
        if not len(cuts):
            return cuts
        between = np.concatenate([[-np.inf], (cuts[1:] + cuts[:-1]) / 2, [np.inf]])
        labels = decisions.least_cost_decision(self._probabilities(between[:, None]))
        return cuts[np.diff(labels) != 0]

    def risk_of_cuts(self, cuts: ArrayLike, labels: ArrayLike | None = None) -> float:
        """On a line, the exact risk of predicting `labels[i]` on the i-th segment between the cuts.

        By default the labels are 0, 1, 0, ... from the left.
        """
        self._require_line()
        edges = np.ravel(_checks.unmasked(cuts, "cuts"))  # these may be infinite
        if (
            not all(isinstance(cut, Real) for cut in edges.tolist())
            or (edges != np.sort(edges)).any()
        ):
            raise ValueError("cuts must be numbers in increasing order")
        masses = self._masses_between(edges.astype(float))
        given = np.arange(len(masses)) % 2 if labels is None else labels
        masses[
            np.arange(len(masses)),
            class_labels(given, len(masses), len(self.means), "labels must hold"),
        ] = 0
        return float(masses.sum())

    def risk_of_linear_rule(self, intercept: ArrayLike, coef: ArrayLike) -> float:
        """For two classes, the exact risk of predicting class 1 where intercept + coef . x >= 0."""
        slopes = _checks.finite_array(coef, "coef").ravel()
        if len(self.means) != 2 or len(slopes) != self.dimension:
            raise ValueError(f"this needs two classes, and coef of length {self.dimension}")
        centres = _checks.number(np.squeeze(intercept), "intercept") + self.means @ slopes
        if not slopes.any():
            return float(self.priors[int(centres[0] < 0)])
        return float(
            self.priors
            @ ndtr(centres * [1, -1] / np.hypot.reduce(slopes @ self._roots, axis=1, initial=0))
        )
