"""Regression and classification by local averaging. The formulas are in `mlstat/weights/`."""

from __future__ import annotations

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, issparse
from sklearn.base import ClassifierMixin

from mlstat import _checks, _costs
from mlstat._checks import Floats, Seed
from mlstat._progress import progress
from mlstat.decisions import least_cost_decision
from mlstat.estimators import _bands, _base, _sizes
from mlstat.estimators._base import Estimator, Regressor
from mlstat.estimators._classifier import check_costs, decide
from mlstat.estimators._sizes import indicators
from mlstat.weights._average import LocalAverage
from mlstat.weights._own import OwnAverage, Rule, check_rule, is_built_in
from mlstat.weights._rules import AdaptiveWeights, NeighborWeights


class _LocalEstimator(Estimator):
    """Fits a weight rule to responses or to classes."""

    def _fit(self, rule: Any, given: tuple[Any, Any], x: Floats, y: Any, degree: int) -> None:
        """y is a column of responses, or flat class indices."""
        check_rule(rule, "weights")
        table = y if y.ndim == 2 else indicators(y, y.max() + 1)
        average: LocalAverage
        if is_built_in(rule):
            rule = copy.deepcopy(rule)
            if rule.size is None:
                rule = _sizes.choose_size(rule, x, y, degree)
            average = rule.arrange(x, table)
        else:
            average = OwnAverage(rule, x, table, np.ones(x.shape[1]))
        self._record_columns(given[0], x, given[1])
        self.weights_, self.x_, self._average, self._degree = rule, x, average, degree

    def _predict(self, points: Floats) -> Floats:
        _checks.fits_in_memory(len(points) * self._average.y.shape[1], f"{len(points):,} queries")
        return self._average.predict(points, self._degree)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")


class LocalRegressor(Regressor, _LocalEstimator):
    """Estimate E[Y | X = query] by a local average or a local line.

        Σᵢ wᵢ(query) yᵢ

    Args:
        weights: A weight rule. By default it is chosen too: on a line, an `AdaptiveWeights`. A
            built-in rule with no size gets the one of least leave-one-out squared error, and a
            scale. `KernelWeights()` gives the Nadaraya-Watson estimate.
        degree: 0 for a local average. With 1, make a local linear fit by weighted least squares
            and read it at the query, as far as that is safe: the result stays in the range of y,
            and is no noisier than one response. By default the degree is 0 under a given rule, and
            is otherwise chosen. With over 500 rows and 500 columns, degree 1 needs a given size.

    Attributes:
        weights_: The rule that was used, with its size and scale.
        degree_: The degree that was used. `LocalRegressor(weights_, degree_)` gives the same fit.
        x_: The training points.
        y_: Their responses.

    >>> from mlstat.weights import KernelWeights
    >>> LocalRegressor(KernelWeights(bandwidth=1)).fit([0, 1, 3], [1, 2, 5]).predict([2]).round(4)
    array([3.2491])

    Proved in: thm-stone, prop-local-linear-bias
    """

    def __init__(self, weights: Rule | None = None, degree: int | None = None) -> None:
        self.weights = weights
        self.degree = degree

    def fit(self, x: ArrayLike, y: ArrayLike) -> Self:
        """Keep the data, and choose what was not given.

        Args:
            x: The points, of shape (n,) or (n, d).
            y: Their n responses.

        Returns:
            The fitted model.
        """
        _checks.one_of(self.degree, (0, 1, None), "degree")
        points = _checks.points(x)
        responses = _base.responses(y, len(points))
        rule, degree, column = self.weights, self.degree, responses.reshape(-1, 1)
        if rule is None:
            rule, degree = _sizes.choose_smoother(points, column, degree)
        degree = int(degree or 0)
        self._fit(rule, (x, y), points, column, degree)
        self.degree_, self.y_ = degree, responses
        return self

    def predict(self, query: ArrayLike) -> Floats:
        """Estimate the mean response.

        Args:
            query: The points at which to predict.

        Returns:
            One value for each query.
        """
        return self._predict(self._queries(query, fresh=True))[:, 0]

    def confidence_band(
        self, query: ArrayLike, alpha: float = 0.05, seed: Seed = 0
    ) -> tuple[Floats, Floats]:
        """A band that holds the whole true curve with probability about 1 - alpha, on a line.

        It is built around a local quadratic fit in the default smoother's windows, whatever the
        rule, and is then widened to hold `predict`. The rows must be independent and the curve
        smooth. The noise may be unequal. Over a window's radius from the data, it is infinite.

        Args:
            query: The points at which to read the band.
            alpha: The chance that the band misses E[Y | X = x] anywhere.
            seed: An integer or a NumPy generator, for the multiplier bootstrap.

        Returns:
            The lower and the upper limit at each query.
        """
        points = self._queries(query, fresh=True)
        alpha, x, y = _bands.check_request(self.x_, alpha), self.x_, self.y_
        is_default = self.weights is None and self.degree_ == 1
        rule = (self if is_default else LocalRegressor().fit(x, y)).weights_
        window = rule.k, rule.least_radius
        low, high = _bands.smoother_band(x[:, 0], y, *window, points[:, 0], alpha, seed)
        estimate = self.predict(query)
        return np.minimum(low, estimate), np.maximum(high, estimate)


class LocalClassifier(ClassifierMixin, _LocalEstimator):  # type: ignore[misc]
    """Estimate each class's probability by a local average, and take the least-cost decision.

        P(j | query) ≈ Σᵢ ((1 − shrinkage) wᵢ(query) + shrinkage / n) 1{yᵢ = j}

    Args:
        weights: A weight rule. By default, the `KernelWeights` or `AdaptiveWeights` of least
            leave-one-out log loss. A built-in rule with no size gets the one of least
            leave-one-out squared error in the probabilities (the Brier score), and a scale.
        costs: `costs[a, j]` is the cost of predicting `classes_[a]` when the truth is
            `classes_[j]`. By default every error costs 1. A tie goes to the later class.
        shrinkage: The share of the weight, from 0 to 1, that is spread over all points, so that no
            class seems impossible. By default it is 0 under a given rule, and is otherwise chosen
            with the rule.

    Attributes:
        classes_: The labels, sorted.
        weights_: The rule that was used, with its size and scale.
        shrinkage_: What was used. Refitting with it and `weights_` gives the same fit.
        x_: The training points.
        y_: Their labels.

    >>> from mlstat.weights import NeighborWeights
    >>> model = LocalClassifier(NeighborWeights(k=3)).fit([0, 1, 2, 8], ["a", "a", "b", "b"])
    >>> model.predict([0.5, 7]).tolist()
    ['a', 'b']

    Proved in: thm-stone, thm-plug-in-bound
    """

    def __init__(
        self,
        weights: Rule | None = None,
        costs: ArrayLike | None = None,
        shrinkage: float | None = None,
    ) -> None:
        self.weights = weights
        self.costs = costs
        self.shrinkage = shrinkage

    def fit(self, x: ArrayLike, y: ArrayLike) -> Self:
        """Keep the data, and choose what was not given.

        Args:
            x: The points, of shape (n,) or (n, d).
            y: Their n labels, of any one type.

        Returns:
            The fitted model.
        """
        points = _checks.points(x)
        classes, index = _base.class_labels(y, len(points))
        check_costs(self, classes)
        rule, shrinkage = self.weights, 0.0
        if rule is None:
            rule, shrinkage = _sizes.choose_classifier(points, index)
        if self.shrinkage is not None:
            shrinkage = _checks.number(self.shrinkage, "shrinkage", 0, 1)
        self._fit(rule, (x, y), points, index, degree=0)
        self.classes_, self.y_, self.shrinkage_ = classes, classes[index], shrinkage
        self._frequencies = np.bincount(index) / len(index)
        return self

    def predict_proba(self, query: ArrayLike) -> Floats:
        """Estimate each class's probability.

        Args:
            query: The points at which to predict.

        Returns:
            A row for each query, and a column for each of `classes_`.
        """
        return self._probabilities(self._queries(query, fresh=True))

    def _probabilities(self, points: Floats) -> Floats:
        local = np.clip(self._predict(points), 0, 1)
        return local + self.shrinkage_ * (self._frequencies - local) if self.shrinkage_ else local

    def predict(self, query: ArrayLike) -> NDArray[Any]:
        """Take the decision of least expected cost.

        Args:
            query: The points at which to predict.

        Returns:
            One label for each query.
        """
        points = self._queries(query, fresh=True)
        size = _costs.DECIDED_AT_ONCE // len(self.classes_) + 1
        if len(points) <= size:
            return self._decide(points)
        starts = range(0, len(points), size)
        with progress("deciding", len(starts)) as advance:
            return np.hstack([(self._decide(points[i : i + size]), advance())[0] for i in starts])

    def _decide(self, points: Floats) -> NDArray[Any]:
        by_neighbors = isinstance(self.weights_, NeighborWeights | AdaptiveWeights)
        if (
            by_neighbors
            and issparse(self._average.y)
            and self.costs is None
            and not self.shrinkage_
        ):
            # Only a class with a vote can win, so each query's votes are packed to the left.
            votes = self._average.votes(points).sorted_indices()
            starts = votes.indptr[:-1]
            places = np.arange(votes.nnz) - starts.repeat(np.diff(votes.indptr))
            packed = csr_array((votes.data, places, votes.indptr)).toarray()
            return self.classes_[votes.indices[starts + least_cost_decision(packed)]]
        return decide(self, self._probabilities(points))
