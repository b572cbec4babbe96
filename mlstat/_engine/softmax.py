"""The softmax and its log loss, with exponentials and logarithms that vectorise."""

import numpy as np

from mlstat._checks import Floats
from mlstat._engine.compiler import fused
from mlstat._engine.exponential import LOG2_E, exp2
from mlstat._engine.streams import logarithm


@fused
def log_loss(scores: Floats, y: Floats) -> tuple[Floats, Floats]:
    """As in `estimators._logistic`, where class 0 scores 0. The chances overwrite the scores."""
    classes, n = scores.shape
    tops, totals, losses = np.zeros(n), np.zeros(n), np.zeros(n)
    for j in range(1, classes):
        for i in range(n):
            tops[i] = max(tops[i], scores[j, i])
    for j in range(classes):
        for i in range(n):
            gap = scores[j, i] - tops[i]
            losses[i] -= y[j, i] * gap
            scores[j, i] = chance = exp2(LOG2_E * gap)
            totals[i] += chance
    for j in range(classes):
        for i in range(n):
            scores[j, i] /= totals[i]
    for i in range(n):
        losses[i] += logarithm(totals[i])
    return losses, scores
