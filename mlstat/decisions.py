"""Bayes' rule and the least-cost decision, for every classifier."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from mlstat import _checks, _costs
from mlstat._checks import Floats, Integers

__all__ = ["least_cost_decision", "log_posterior", "plug_in", "posterior"]

# Expected costs this close are a tie, so that rounding does not decide a split vote.
_TIE = 2e-11


def posterior(log_joint: ArrayLike) -> Floats:
    """Bayes' rule: class probabilities from log(prior × likelihood), one column per class.

        P(j | x) = exp(log_joint[j]) / Σₖ exp(log_joint[k])

    Args:
        log_joint: log(prior × likelihood), with one column for each class.

    Returns:
        The probabilities, in the same shape.

    >>> posterior([[-1000.0, -1000.0 + np.log(3)]])
    array([[0.25, 0.75]])

    Proved in: thm-bayes-rule, prop-log-sum-exp
    """
    weights = _shifted(log_joint)
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def log_posterior(log_joint: ArrayLike) -> Floats:
    """The log of `posterior`, which does not underflow.

        log P(j | x) = log_joint[j] − log Σₖ exp(log_joint[k])

    Args:
        log_joint: log(prior × likelihood), with one column for each class.

    Returns:
        The log probabilities, in the same shape.

    >>> log_posterior([0, -2000])
    array([    0., -2000.])

    Proved in: prop-log-sum-exp
    """
    shifted = _shifted(log_joint)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted


def _shifted(log_joint: ArrayLike) -> Floats:
    """Each row less its largest entry, so that no exponential overflows."""
    scores = _for_reducing_rows(_checks.real_array(log_joint, "log_joint", fresh=False))
    if scores.ndim == 0 or scores.size == 0:
        raise ValueError(f"log_joint needs a column for each class, but has shape {scores.shape}")
    largest = scores.max(axis=-1, keepdims=True)
    if not np.isfinite(largest).all():
        raise ValueError("log_joint has a row with NaN, +inf, or zero probability in every class")
    return scores - largest


def _for_reducing_rows(table: Floats) -> Floats:
    """NumPy reduces short rows several times faster when the table is stored by columns."""
    return (
        np.asfortranarray(table) if table.ndim == 2 and table.shape[1] < _costs.SHORT_ROW else table
    )


def plug_in(eta: ArrayLike, costs: ArrayLike | None = None) -> Integers:
    """The two-class decision that treats a score as P(Y = 1 | x).

        1{η ≥ 1/2}, unless `costs` moves the threshold as in `least_cost_decision`

    Args:
        eta: The scores, which are clipped to [0, 1].
        costs: `costs[a, j]` is the cost of predicting a when the truth is j. By default, an error
            costs 1.

    Returns:
        0 or 1 for each score.

    >>> plug_in([-0.2, 0.3, 0.5]), plug_in([-0.2, 0.3, 0.5], costs=[[0, 4], [1, 0]])
    (array([0, 0, 1]), array([0, 1, 1]))

    Proved in: thm-plug-in-bound
    """
    chance = _checks.finite_array(eta, "eta").clip(0, 1)
    return least_cost_decision(np.stack([1 - chance, chance], axis=-1), costs)


def least_cost_decision(probabilities: ArrayLike, costs: ArrayLike | None = None) -> Integers:
    """The class of least expected cost, for each row of probabilities.

        argmin over a of Σⱼ costs[a, j] probabilities[j]

    A tie goes to the later class, so with two classes a probability of exactly 1/2 gives class 1.

    Args:
        probabilities: The class probabilities, with one column for each class.
        costs: `costs[a, j]` is the cost of predicting a when the truth is j. By default, an error
            costs 1.

    Returns:
        The index of a class, for each row.

    >>> least_cost_decision([[0.7, 0.3], [0.5, 0.5]])
    array([0, 1])
    >>> least_cost_decision([[0.7, 0.3]], costs=[[0, 4], [1, 0]])
    array([1])

    Proved in: prop-least-cost
    """
    _checks.same_labels(
        _checks.labels(probabilities), _checks.labels(costs), "costs", only_order=True
    )
    chances = _checks.probabilities(probabilities, "probabilities")
    classes = chances.shape[-1]
    if costs is None:
        expected = 1 - chances
    else:
        table = cost_matrix(costs, classes)
        # A cost that no decision avoids is left out, or it would blur the others.
        expected = chances @ (table - table.min(axis=0)).T
    expected = _for_reducing_rows(expected)
    least = expected.min(axis=-1, keepdims=True)
    tied = expected <= least + _TIE * abs(least)
    return np.asarray((tied * np.arange(classes)).max(axis=-1))


def most_probable(log_joint: Floats) -> Integers:
    """`least_cost_decision` of each row's `posterior`, where every error costs 1."""
    is_close = _shifted(log_joint) > -1e-4
    choices = is_close.argmax(axis=1)
    if np.count_nonzero(is_close) > len(choices):  # only a near tie needs the probabilities
        rows = is_close.sum(axis=1) > 1
        choices[rows] = least_cost_decision(posterior(log_joint[rows]))
    return choices


def cost_matrix(costs: ArrayLike, classes: int) -> Floats:
    """Return `costs` as an array, checked against the number of classes."""
    table = _checks.finite_array(costs, "costs")
    if table.shape != (classes, classes):
        raise ValueError(
            f"costs must have a row (prediction) and a column (truth) for each of the {classes} "
            f"classes, but has shape {table.shape}"
        )
    return table
