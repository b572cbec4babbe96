"""Many classes, whose indicators are sparse."""

import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csr_array

from mlstat.weights import AdaptiveWeights, HistogramWeights, KernelWeights, NeighborWeights
from tests import oracles
from tests.samples import points_and_queries

RULES = {
    "cells": (HistogramWeights(0.7), lambda x, q: oracles.histogram_weights(x, q, 0.7)),
    "neighbours": (NeighborWeights(7), lambda x, q: oracles.neighbor_weights(x, q, 7)),
    "gaussian": (KernelWeights(0.4), lambda x, q: oracles.kernel_weights(x, q, 0.4)),
    "window": (
        KernelWeights(0.6, "epanechnikov"),
        lambda x, q: oracles.kernel_weights(x, q, 0.6, "epanechnikov"),
    ),
    "adaptive": (AdaptiveWeights(9, 0.1), lambda x, q: oracles.window_weights(x, q, 9, 0.1)),
}


def indicators(labels, classes):
    n = len(labels)
    return csr_array((np.ones(n), labels, np.arange(n + 1)), (n, classes))


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize(("n", "classes"), [(150, 40), (1200, 12), (1200, 400)])
@pytest.mark.parametrize("shape", ["normal", "ties", "duplicates", "heavy tails"])
def test_votes_are_the_weights_of_each_class(shape, n, classes, name):
    (x, query), (rule, oracle) = points_and_queries(shape, n, 400, 2), RULES[name]
    labels = np.random.default_rng(0).integers(2, classes, size=n)
    labels[0] = 1  # one class has a single row, and one has none
    y = indicators(labels, classes)
    average, table = rule.arrange(x, y), y.toarray()
    np.testing.assert_allclose(average.predict(query), oracle(x, query) @ table, atol=1e-10)
    found, votes = average.predict(x, left_out=np.arange(n)), average.votes(x, np.arange(n))
    for i in range(0, n, n // 15):
        expected = oracle(np.delete(x, i, 0), x[[i]]) @ np.delete(table, i, 0)
        np.testing.assert_allclose(found[[i]], expected, atol=1e-10)
    voted = np.diff(votes.indptr) > 0
    np.testing.assert_allclose(votes.toarray()[voted], found[voted], atol=1e-12)


@pytest.mark.parametrize("rule", [NeighborWeights(5), HistogramWeights(0.02)], ids=repr)
def test_memory_does_not_grow_as_points_times_classes(rule):
    n, classes = 20_000, 2000
    x, y = points_and_queries("normal", n, 0, 2)[0], indicators(np.arange(n) % classes, classes)
    rule.arrange(x, y).votes(x)  # compiling takes memory too
    tracemalloc.start()
    rule.arrange(x, y).votes(x, np.arange(n))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * classes
