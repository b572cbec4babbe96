"""Choose the penalty of a logistic regression by cross-validation."""

from typing import Any

import numpy as np
from scipy import sparse

from mlstat import _costs
from mlstat._checks import LARGEST_COUNT, Floats, Integers
from mlstat._progress import progress
from mlstat.estimators._logistic_fit import refitter

FOLDS = 5
STEP = 10**0.5  # between penalties
LEAST_PENALTY = 1e-5  # with so little, the fit has long stopped moving, or the classes separate
PATIENCE = 2  # penalties in a row that may fail to improve on the best
FEW_ROWS = 25  # distinct ones; a fold of so few is nothing like the rest
SHARED_WEIGHT = 0.1  # x is discrete if more than this lies on values that occur in several classes


def cross_validated(x: Any, labels: Integers, w: Floats) -> Floats:
    """The penalty of each column: λ times its squared standard deviation, or its squared range.

    Either makes the fit free of the units. The range suits rare words and pixels, which a standard
    deviation would blow up. Both λ and the scale are those of least held-out log loss.
    """
    scales = _scales(x, w)
    folds = _folds(x, labels, w, scales[1])
    splits = [(w * (1 - share), np.flatnonzero(share), (w * share)[share > 0]) for share in folds]
    strengths = w.sum() / STEP ** np.arange(np.log(max(w.sum() / LEAST_PENALTY, 2)) / np.log(STEP))
    found: list[tuple[float, Floats]] = []
    with progress("choosing the penalty", 2 * len(strengths)) as advance:
        for scale in scales:
            fit = refitter(x, labels, w.mean(), scale)
            losses: list[float] = []
            fits: list[Any] = [0.0] * FOLDS
            # From one penalty to the next, each fold moves much as the last one did.
            move: Any = 0.0
            for strength in strengths:
                held_out = 0.0
                for k, (training, rows, weights) in enumerate(splits):
                    coefficients, loss = fit(strength, training, fits[k] + move, rows)
                    if len(w) >= _costs.ALIKE_FOLD_ROWS:  # the first fits moved all the way from 0
                        move = coefficients - fits[k] if losses or k < FOLDS - 1 else 0.0
                    fits[k] = coefficients
                    held_out += weights @ loss
                losses.append(held_out)
                found.append((held_out, strength * scale**2))
                advance()
                if len(losses) - np.argmin(losses) > PATIENCE:
                    break
    return min(found, key=lambda pair: pair[0])[1]


def _scales(x: Any, w: Floats) -> tuple[Floats, Floats]:
    """Each column's standard deviation, and its range; 1 for a constant column."""
    shares = w / w.sum()
    if sparse.issparse(x):
        spread = np.ravel((x.max(axis=0) - x.min(axis=0)).toarray())
        variance = shares @ x.power(2) - (shares @ x) ** 2
    else:
        spread, variance = np.ptp(x, axis=0), shares @ (x - shares @ x) ** 2
    varies = (spread > 0) & (variance > 0)
    return np.sqrt(np.where(varies, variance, 1)), np.where(varies, spread, 1)


def _folds(x: Any, labels: Integers, w: Floats, scale: Floats) -> Floats:
    """The share of each row's weight (a column) that each fold (a row) holds out.

    Each class's distinct rows are dealt out in turn, in an order that the rows' own does not
    affect. Copies of a row stay together, or they would predict each other. But where x is
    discrete, equal rows are separate observations, and each goes to a random fold.
    """
    mixture = np.random.RandomState(0).random(len(scale)) / scale
    keys = x @ mixture if sparse.issparse(x) else np.einsum("ij,j->i", x, mixture)
    values, value = np.unique(keys, return_inverse=True)
    distinct, rank = np.unique(labels * len(values) + value, return_inverse=True)
    (label_of, value_of), totals = np.divmod(distinct, len(values)), np.bincount(rank, w)
    shares = np.eye(FOLDS)[np.arange(len(distinct)) % FOLDS]
    is_shared = np.bincount(value_of)[value_of] > 1
    if len(distinct) <= FEW_ROWS or totals[is_shared].sum() > SHARED_WEIGHT * w.sum():
        copies = totals.round().clip(max=LARGEST_COUNT).astype(np.int64)
        many = copies > 1
        dealt = np.random.default_rng(0).multinomial(copies[many], np.full(FOLDS, 1 / FOLDS))
        shares[many] = dealt / copies[many, None]
    for label in range(labels.max() + 1):  # every fit must see every class
        own = label_of == label
        shares[own] *= shares[own].min(axis=0) < 1
    return shares[rank].T
