"""Logistic regression by Newton's method.

A design has a row for each feature, and scores and chances have a row for each class. All have a
column for each point. Adding one function to every class changes nothing, so class 0 scores 0.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from mlstat import _checks, _costs
from mlstat._checks import Floats, Integers
from mlstat._memory import cached_property
from mlstat._progress import progress
from mlstat.families import _newton


def log_loss(scores: Floats, y: Floats) -> tuple[Floats, Floats]:
    """−log q(yᵢ | xᵢ) for each of the one-hot labels y, and the chances q = softmax(scores)."""
    shifted = scores - scores.max(axis=0)
    chances = np.exp(shifted)
    totals = chances.sum(axis=0)
    chances /= totals
    return np.log(totals) - np.einsum("ji,ji->i", y, shifted), chances


def loss_gradient(design: Any, y: Floats, chances: Floats, w: Floats) -> Floats:
    """Σᵢ wᵢ (qᵢⱼ − yᵢⱼ) xᵢ for each class j. 1 − q would cancel, so it sums the other chances."""
    wrong = chances - y * chances
    return (w * (wrong[1:] - y[1:] * wrong.sum(axis=0))) @ design.T


def weighted_products(design: Floats, w: Floats) -> Floats:
    """Σᵢ wᵢ xᵢ xᵢᵀ."""
    return design * w @ design.T


def loss_hessian(design: Floats, chances: Floats, w: Floats, products: Any) -> Floats:
    """The blocks Σᵢ wᵢ qᵢⱼ (1{j = k} − qᵢₖ) xᵢ xᵢᵀ for classes j and k, as one matrix."""
    classes, p = len(chances), len(design)
    blocks, others = np.empty((classes - 1, p, classes - 1, p)), (1 - np.eye(classes)) @ chances
    for j, k in itertools.combinations_with_replacement(range(1, classes), 2):
        block = products(design, w * chances[j] * (others[j] if j == k else chances[k]))
        blocks[j - 1, :, k - 1] = blocks[k - 1, :, j - 1] = block if j == k else -block
    return blocks.reshape((classes - 1) * p, -1)


SEPARATION = (
    "the classes are separable (complete or quasi-complete separation), so the likelihood has no "
    "finite maximum: set penalty='auto' or penalty > 0, or drop the column that separates them"
)
ACCURACY = 1e-10  # the relative error at which conjugate gradients aim in the last step
LEAST_CHANCE = 1e-25  # smaller ones would underflow in single precision


def with_class_0(rows: Floats) -> Floats:
    return np.concatenate([np.zeros((1, rows.shape[1])), rows])


def reporting_matrix(classes: int) -> Floats:
    """The matrix from the coefficients of classes 1, 2, ... to those penalised and reported."""
    return np.ones((1, 1)) if classes == 2 else np.eye(classes)[:, 1:] - 1 / classes


class Objective:
    """The log loss plus Σ ridge · (reported coefficients)² / 2, with a ridge for each feature.

    Its argument is the flattened coefficients of classes 1, 2, ... The weights w average about 1.
    """

    is_precise = True  # whether the last step was solved for closely enough to end on

    def __init__(
        self, design: Any, labels: Integers, classes: int, ridge: Floats, w: Floats
    ) -> None:
        self.design, self.labels, self.classes, self.ridge = design, labels, classes, ridge
        self.w, self.is_dense = w, isinstance(design, np.ndarray)
        self.shape, self.size = (classes - 1, len(ridge)), (classes - 1) * len(ridge)
        self.is_large = (
            self.size >= _costs.LARGE_UNKNOWNS and len(w) * self.size**2 >= _costs.LARGE_HESSIAN
        )

    @cached_property
    def y(self) -> Floats:
        return 1.0 * (self.labels == np.arange(self.classes)[:, None])

    @cached_property
    def penalty_hessian(self) -> Floats:
        _checks.fits_in_memory(6 * self.size**2, f"the Hessian of {self.size:,} coefficients")
        coupling = (reporting := reporting_matrix(self.classes)).T @ reporting
        blocks = coupling[:, None, :, None] * np.diag(self.ridge)[:, None]
        return blocks.reshape(self.size, self.size)

    def scores(self, flat: Floats) -> Floats:
        return with_class_0(flat.reshape(self.shape) @ self.design)

    def __call__(self, flat: Floats) -> float:
        """The value. It also sets the `value`, `gradient` and `hessian` at this point."""
        self.gradient, self.hessian = self.penalty_hessian @ flat, self.penalty_hessian.copy()
        self.value, loss, products = float(flat @ self.gradient / 2), log_loss, weighted_products
        if not _costs.is_small(len(self.labels) * self.classes, _costs.PLAIN_LOGISTIC):
            from mlstat._engine.softmax import log_loss as loss

            if self.shape[1] in _costs.LOOPED_HESSIAN_COLUMNS:
                from mlstat._engine.scatter import weighted_products as products
        starts = range(0, len(self.w), _costs.SOFTMAX_BLOCK)
        with progress("the Hessian", len(starts)) as advance:
            for part in (slice(start, start + _costs.SOFTMAX_BLOCK) for start in starts):
                design, y, w = self.design[:, part], self.y[:, part].copy(), self.w[part]
                losses, chances = loss(with_class_0(flat.reshape(self.shape) @ design), y)
                self.value += float(w @ losses)
                self.gradient += loss_gradient(design, y, chances, w).ravel()
                self.hessian += loss_hessian(design, chances, w, products)
                advance()
        return self.value

    def step_at(self, flat: Floats) -> _newton.Step:
        return _newton.newton_step(self.gradient, self.hessian, _newton.solve_definite)

    def shows_separation(self) -> bool:
        """A point on the wrong side, or on the boundary, has a log loss of at least log 2."""
        return bool(self.value < self.w.min() / 2)

    def minimise(self, start: Floats, must_exist: bool = False, roughly: bool = False) -> Floats:
        """The coefficients as rows. Unless a minimum `must_exist`, it watches for separation."""
        n, may_separate = len(self.labels), not (must_exist or self.ridge.any())

        def is_last(flat: Floats, step: Floats, decrement: float) -> bool:
            advance()
            if may_separate and self.shows_separation():
                raise ValueError(SEPARATION)
            if roughly or decrement >= 1e-11 * n:
                return roughly and decrement < max(1e-4 * n, self.is_large * self.value / 100)
            # Near a true minimum no score moves much. On the way to infinity, the little that is
            # still gained comes from log odds that keep moving by about 1 at every step.
            moves = step.reshape(self.shape) @ self.design
            if max(moves.max(), -moves.min()) > 0.05:
                moves, chances = with_class_0(moves), log_loss(self.scores(flat), self.y)[1]
                moves -= moves[chances.argmax(axis=0), np.arange(n)]
                if (self.w * chances * moves**2).sum(where=abs(moves) > 0.1) > decrement / 2:
                    if may_separate:
                        raise ValueError(SEPARATION)
                    return False
            # Small data can afford a last step that only polishes the standard errors.
            return decrement < 1e-16 * n**2 and self.is_precise

        with progress("Newton's method") as advance:
            found = _newton.minimise(self, self.step_at, start.ravel(), is_last)
        if found is not None:
            return found.reshape(self.shape)
        if isinstance(self, LargeObjective) and self.is_dense:
            raise np.linalg.LinAlgError
        if must_exist:
            raise ValueError(
                "x has an outlier so far out that rounding hides the fit: correct or drop it"
            )
        raise ValueError(SEPARATION if may_separate else "penalty is too small to pin the fit down")


class LargeObjective(Objective):
    """It takes Newton's step by preconditioned conjugate gradients, and forms no Hessian.

    A step need not be exact, so on a dense design it is found in single precision. The gradient,
    which alone decides where the steps end, is not. If they stall, it raises a LinAlgError.

    Source: Nocedal and Wright, Numerical Optimization, section 7.1 (truncated Newton).
    """

    may_rotate = False  # if so, it gives up as soon as correlated features slow it down

    @cached_property
    def quick_design(self) -> Any:
        return self.design.astype("f4") if self.is_dense else self.design

    def penalty_gradient(self, flat: Floats) -> Floats:
        rows = flat.reshape(self.shape)
        centred = rows if self.classes == 2 else rows - rows.sum(axis=0) / self.classes
        return (centred * self.ridge).ravel()

    def __call__(self, flat: Floats) -> float:
        self.last_scores = self.scores(flat)
        losses, self.chances = log_loss(self.last_scores, self.y)
        pull = self.penalty_gradient(flat)
        self.gradient = loss_gradient(self.design, self.y, self.chances, self.w).ravel() + pull
        self.value = float(self.w @ losses + flat @ pull / 2)
        return self.value

    def shows_separation(self) -> bool:
        """One class's score may also part it from the rest, long before the steps show that."""
        scores = self.last_scores - self.last_scores.mean(axis=0)
        own, others = np.where(self.y, scores, np.inf), np.where(self.y, -np.inf, scores)
        return (own.min(axis=1) > others.max(axis=1) + 1e-6).any() or super().shows_separation()

    def hessian_product(self) -> LinearOperator:
        design, n = self.quick_design, len(self.labels)
        chances = (self.chances + LEAST_CHANCE).astype(design.dtype)
        weighted = chances[1:] * self.w.astype(design.dtype)
        moves, likeliest = np.empty_like(chances), chances.argmax(axis=0) * n + np.arange(n)

        def times(flat: Floats) -> Floats:
            moves[0], moves.T[:, 1:] = 0, design.T @ flat.reshape(self.shape).T.astype(design.dtype)
            moves[:] -= moves.take(likeliest)  # so that nothing cancels as a chance nears 1
            moves[1:] -= np.einsum("ji,ji->i", chances, moves)
            moves[1:] *= weighted
            return (design @ moves[1:].T).T.ravel() + self.penalty_gradient(flat)

        return LinearOperator((self.size, self.size), times, dtype=float)

    def preconditioner(self) -> LinearOperator:
        """The inverse Hessian, were the features uncorrelated about a centre for each class."""
        design, chances = self.quick_design, self.chances[int(self.classes == 2) :]
        curvature = ((chances * (1 - chances) + LEAST_CHANCE) * self.w).astype(design.dtype)
        sums = (design @ curvature.T).T.astype(float)
        centres, diagonal = sums[:, 1:] / sums[:, :1], sums[:, :1] + self.ridge

        def times(flat: Floats) -> Floats:  # class 0 takes part, or it would be the hardest to move
            rows = flat.reshape(self.shape)
            rows = np.concatenate([-rows.sum(axis=0, keepdims=True), rows])
            rows[:, 1:] -= centres * rows[:, :1]
            rows /= diagonal
            rows[:, 0] -= (centres * rows[:, 1:]).sum(axis=1)
            return (rows[1:] - rows[0]).ravel()

        return LinearOperator((self.size, self.size), times, dtype=float)

    def step_at(self, flat: Floats) -> _newton.Step:
        inverse, gradient = self.preconditioner(), self.gradient
        error = np.sqrt(abs(gradient @ inverse.matvec(gradient)) / self.value) + 1e-100
        # A rough step will do far from the minimum, and so it will if little is left to gain.
        tolerance = min(max(error**0.5, ACCURACY / error), 0.3)
        most = max(self.size // 2, _costs.LEAST_CG_STEPS) if self.is_dense else _costs.MOST_CG_STEPS
        if self.may_rotate and error > 0.01:
            most = _costs.ROUGH_CG_STEPS + min(self.design.shape) ** 2 // _costs.ROTATION_ENTRIES
        hessian, right = self.hessian_product(), -gradient / error  # in range of single precision
        step, unfinished = cg(hessian, right, rtol=tolerance, maxiter=most, M=inverse)
        if unfinished and self.is_dense:
            raise np.linalg.LinAlgError
        self.is_precise = error**1.5 <= ACCURACY
        return step * error, abs(float(gradient @ step)) * error
