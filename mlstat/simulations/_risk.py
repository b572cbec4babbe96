"""Excess risk against the sample size."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from mlstat import _checks, _costs, decisions
from mlstat._checks import Floats, Integers, Seed
from mlstat.estimators import LocalClassifier
from mlstat.estimators._search import ConstantInput
from mlstat.estimators._sizes import indicators
from mlstat.simulations._problems import Problem
from mlstat.simulations._repeat import (
    by_name,
    for_size,
    mean_and_error,
    run_seeded_batches,
    sample_sizes,
    table,
)
from mlstat.weights import NeighborWeights
from mlstat.weights._own import is_built_in

TIED_HALF = 1 / (2 + decisions._TIE)  # the least eta for which `least_cost_decision` gives class 1


@dataclass(frozen=True, repr=False, eq=False)
class RiskCurve:
    """For each rule's name, the mean excess risk at each of `sizes`, and its standard error.

    Attributes:
        sizes: The sizes of the training sets.
        excess_risk: The mean excess risk at each, by rule.
        standard_error: The standard errors of those means, by rule.
        bayes_risk: The problem's Bayes risk.
        repetitions: The number of training sets of each size.

    Taught in: ch-stone
    """

    sizes: Integers
    excess_risk: dict[str, Floats]
    standard_error: dict[str, Floats]
    bayes_risk: float
    repetitions: int

    def __repr__(self) -> str:
        title = (
            f"Excess risk ± standard error, over {self.repetitions} training sets "
            f"(Bayes risk {self.bayes_risk:.4f})"
        )
        columns = [
            (name, mean, self.standard_error[name]) for name, mean in self.excess_risk.items()
        ]
        return table(title, self.sizes, columns)


def risk_curve(
    problem: Problem,
    rules: Mapping[str, Any],
    sizes: ArrayLike,
    repetitions: int = 100,
    test_size: int = 1000,
    seed: Seed = 0,
    executor: Executor | None = None,
) -> RiskCurve:
    """Estimate the excess risk of several rules, all trained and tested on the same draws.

        E R(fₙ) − R*

    A classifier's unset `random_state` is drawn from the seed. A training set that holds only one
    class predicts that class.

    Args:
        problem: The `Problem` to draw from.
        rules: A dict from names to weight rules, scikit-learn classifiers, or functions of n that
            return either.
        sizes: The sample sizes at which to measure.
        repetitions: How many times to repeat the experiment.
        test_size: How many test inputs to draw.
        seed: An integer or a NumPy generator, which fixes the draws.
        executor: A `concurrent.futures` executor to run on, in place of our threads.

    Returns:
        A `RiskCurve`.

    >>> from mlstat.simulations import FiniteTable
    >>> from mlstat.weights import HistogramWeights
    >>> risk_curve(FiniteTable([[9, 1], [1, 9]]), {"cells": HistogramWeights(1)}, [200])
    Excess risk ± standard error, over 100 training sets (Bayes risk 0.1000)
      n             cells
    200   0.0000 ± 0.0000

    Taught in: def-consistency
    """
    _checks.instance(problem, Problem, "problem")
    if not isinstance(rules, Mapping) or not rules:
        raise ValueError('rules must map names to rules, as in {"5-NN": NeighborWeights(5)}')
    counts, repetitions = sample_sizes(sizes), _checks.whole(repetitions, "repetitions", least=2)
    classifiers = [[_classifier(name, for_size(rules[name], n)) for name in rules] for n in counts]

    test_size = _checks.whole(test_size, "test_size")
    is_local = all(type(each) is LocalClassifier for row in classifiers for each in row)
    largest = int(max(counts.max(), test_size))
    are_small = is_local and largest <= _costs.TAKE_TURNS_POINTS
    most = -(-repetitions // _costs.LEAST_RISK_BATCHES)
    size = min(_costs.RISK_BATCH_POINTS // largest, most) if are_small else 1

    def experiments(rngs: list[np.random.Generator]) -> Floats:
        excess = np.empty((len(rngs), len(rules), len(counts)))
        for i, n in enumerate(counts):
            sets = [
                (*problem.sample(n, rng), *rng.integers(2**31, size=2).tolist()) for rng in rngs
            ]
            for j, classifier in enumerate(classifiers[i]):
                excess[:, j, i] = _excess_risks(problem, classifier, sets, test_size)
        return excess

    batches = run_seeded_batches(experiments, repetitions, size, seed, executor, are_small)
    means, spread = mean_and_error(np.concatenate(batches))
    excess, errors = by_name(rules, means), by_name(rules, spread)
    return RiskCurve(counts, excess, errors, problem.bayes_risk, repetitions)


def _classifier(name: str, rule: Any) -> Any:
    if not isinstance(rule, type):
        if hasattr(rule, "fit"):
            return rule
        if hasattr(rule, "matrix"):
            return LocalClassifier(rule)
    raise ValueError(
        f"rules[{name!r}] must be a weight rule, a classifier or a function of n that returns "
        f"one, not {rule!r}"
    )


def _excess_risks(problem: Problem, classifier: Any, sets: list[Any], test_size: int) -> Any:
    """The excess risk after training on each (x, y, seed of the test, seed of the fit)."""
    rule = _plain_rule(classifier)
    is_plain_knn = type(rule) is NeighborWeights and rule.scale is None
    if len(sets) == 1 or not is_plain_knn:
        return [
            problem.excess_risk(_trained(classifier, x, y, fit), test_size, test)
            for x, y, test, fit in sets
        ]
    # One search serves them all, if a further column puts each set out of the others' reach.
    xs, ys, seeds, _ = zip(*sets, strict=True)
    queries, weights = zip(*(problem.test_inputs(test_size, seed) for seed in seeds), strict=True)
    x, query = np.concatenate(xs), np.concatenate(queries)
    copy.copy(rule)._validate(len(xs[0]))
    gap = 4 * problem.dimension * max(abs(x).max(), abs(query).max()) or 1.0
    apart = [
        np.column_stack([points, gap * np.arange(len(sets)).repeat(len(points) // len(sets))])
        for points in (x, query)
    ]
    labels = _trained(classifier, apart[0], np.concatenate(ys), 0)(apart[1])
    chances = problem.probabilities(query)
    losses = np.asfortranarray(chances).max(axis=1) - chances[np.arange(len(query)), labels]
    return np.sum(weights * losses.reshape(len(sets), -1), axis=1)


def _plain_rule(classifier: Any) -> Any:
    """The built-in rule of a given size that alone makes up the classifier, if there is one."""
    if type(classifier) is LocalClassifier and classifier.costs is classifier.shrinkage is None:
        rule: Any = classifier.weights
        return rule if is_built_in(rule) and rule.size is not None else None
    return None


def _trained(classifier: Any, x: Floats, y: Integers, seed: int) -> Callable[[Floats], Any]:
    if (y == y[0]).all():
        return lambda query: np.full(len(query), y[0])
    if rule := _plain_rule(classifier):
        # The estimator's checks would take as long as the fit, and on one thread at a time.
        x, classes = np.ascontiguousarray(x), y.max() + 1
        if classes == 2:
            eta = rule.arrange(x, y[:, None].astype(float))
            return lambda query: (eta.predict(query)[:, 0] >= TIED_HALF).astype(np.intp)
        average = rule.arrange(x, indicators(y, classes))
        return lambda query: decisions.least_cost_decision(average.predict(query))
    model = clone(classifier, safe=False)
    for key, value in model.get_params().items() if hasattr(model, "get_params") else ():
        if key.endswith("random_state") and value is None:
            model.set_params(**{key: seed})
    try:
        model.fit(x.copy(), y.copy())
    except ConstantInput:
        # There is no size to choose, since every local rule would take the overall vote.
        model = LocalClassifier(NeighborWeights(len(x))).fit(x, y)
    return model.predict
