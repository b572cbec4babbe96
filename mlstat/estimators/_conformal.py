"""Split conformal prediction around any scikit-learn estimator."""

from __future__ import annotations

import copy
import itertools
import math
from datetime import date, timedelta
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from mlstat import _checks, _columns
from mlstat._checks import Floats, Integers, as_typed
from mlstat.estimators import _base
from mlstat.estimators._base import Regressor
from mlstat.estimators._quantile import QuantileRegression
from mlstat.estimators._shuffle import shuffled_rows


def order_statistics(groups: list[Floats], alpha: float) -> list[float]:
    """For each group of n sorted scores, the ⌈(n + 1)(1 − α)⌉-th, or infinity if there is none."""
    misses, out_of = as_typed(_checks.level(alpha, "alpha")).as_integer_ratio()
    from_the_top = [(len(scores) + 1) * misses // out_of for scores in groups]  # ⌊(n + 1) α⌋
    return [float(g[-k]) if k else math.inf for g, k in zip(groups, from_the_top, strict=True)]


def conformal_threshold(scores: ArrayLike, alpha: float) -> float:
    """The threshold of split conformal prediction, or infinity if there are too few scores.

        the ⌈(n + 1)(1 − alpha)⌉-th smallest of the n scores

    A further score that is exchangeable with them is at most this with probability at least
    1 - alpha. Alpha is read as the decimal that was typed.

    Args:
        scores: The n calibration scores.
        alpha: The largest chance that a further score exceeds the threshold.

    Returns:
        The threshold.

    >>> conformal_threshold([5, 3, 8, 1, 9, 2, 7, 4, 6], alpha=0.7)
    3.0
    >>> conformal_threshold([3, 1, 4, 2, 5], alpha=0.1)
    inf

    Proved in: thm-split-conformal
    """
    values = _checks.finite_array(scores, "scores")
    if values.ndim == 0 or values.size != len(values):
        raise ValueError(f"scores must be a flat list of numbers, but has shape {values.shape}")
    return order_statistics([np.sort(values, axis=None)], alpha)[0]


def _as_table(x: Any, name: str = "x", columns: int = 1) -> Any:
    """Give flat input its rows, and convert no value: those are for the estimator to judge."""
    x = _columns.one_row_as_table(_columns.without_mask(x, name), columns)
    if sparse.issparse(x):
        return x.tocsr()
    if hasattr(x, "columns"):
        return x
    if np.isscalar(x) or isinstance(x, date | timedelta):
        x = [x]
    if isinstance(x, list | tuple):
        if len(x) and np.iterable(x[0]) and not isinstance(x[0], str):
            return x
        if not all(issubclass(kind, Real | np.bool_) for kind in set(map(type, x))):
            return [x] if columns > 1 else x
    elif hasattr(x, "to_frame") and getattr(x.dtype, "kind", None) in ("O", "M", "m"):
        return x  # an array would lose a pandas Series' categories or time zone
    array = np.asarray(x)
    is_numbers = array.dtype.kind in "biuf"
    if not is_numbers and not array.ndim:
        raise ValueError(f"{name} is not a table: it is a {type(x).__name__}")
    return _columns.as_rows(array, columns) if is_numbers or columns > 1 else array


def _length(table: Any) -> int:
    return table.shape[0] if hasattr(table, "shape") else len(table)


def _rows(table: Any, rows: Integers) -> Any:
    if isinstance(table, list | tuple):
        return [table[row] for row in rows.tolist()]
    if isinstance(table, np.ndarray):
        return table.take(rows, axis=0)
    return table.take(rows) if hasattr(table, "take") else table[rows]


class _Conformal(BaseEstimator):  # type: ignore[misc]
    """A subclass says how to score a miss, and which estimators to fit if there are several."""

    def __init__(
        self,
        estimator: Any,
        alpha: float = 0.1,
        calibration_share: float = 0.25,
        seed: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.alpha = alpha
        self.calibration_share = calibration_share
        self.seed = seed

    def _estimators(self) -> list[Any]:
        return [self.estimator]

    def _scores(self, estimators: list[Any], x: Any, y: Any) -> Floats:
        raise NotImplementedError

    def fit(self, x: Any, y: ArrayLike) -> Self:
        """Fit copies of the estimators to a random part of the rows, and calibrate on the rest.

        Args:
            x: The inputs, in any form that the estimators take.
            y: A response or label for each row.

        Returns:
            This estimator, fitted.
        """
        share, table = _checks.level(self.calibration_share, "calibration_share"), _as_table(x)
        targets = _base.one_column(y, _length(table))
        given, count = self._estimators(), math.ceil(share * len(targets))
        if count >= len(targets):
            raise ValueError(
                f"x has too few rows (n_samples = {len(targets)}) to fit on some and calibrate on "
                f"a calibration_share of {share:g}"
            )
        keys = _base.class_labels(targets, len(targets))[1] if is_classifier(self) else targets
        order = shuffled_rows(table, keys, self.seed)
        held, train = (
            (_rows(table, rows), targets[rows]) for rows in (order[:count], order[count:])
        )
        try:
            return self._calibrate([clone(estimator).fit(*train) for estimator in given], *held)
        except ValueError:
            clone(given[0]).fit(table, targets)  # so that an error names a row as it was given
            raise

    def calibrate(self, x: Any, y: ArrayLike) -> Self:
        """Use the estimators as already fitted, and calibrate on rows they have not seen.

        Args:
            x: The inputs, in any form that the estimators take.
            y: A response or label for each row.

        Returns:
            This estimator, calibrated.
        """
        return self._calibrate(copy.deepcopy(self._estimators()), _as_table(x), _base.one_column(y))

    def _calibrate(self, estimators: list[Any], x: Any, y: Any) -> Self:
        _checks.level(self.alpha, "alpha")
        self.scores_ = np.sort(_checks.finite_array(self._scores(estimators, x, y), "scores"))
        self.estimators_ = estimators
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(estimators[0], name):
                setattr(self, name, getattr(estimators[0], name))
        return self

    @property
    def threshold_(self) -> float:
        """The `conformal_threshold` of the sorted `scores_`, at the present alpha."""
        check_is_fitted(self, "scores_")
        return order_statistics([self.scores_], self.alpha)[0]

    def _query(self, query: Any) -> Any:
        check_is_fitted(self, "scores_")
        return _as_table(query, "query", getattr(self, "n_features_in_", 1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        given = [value for value in self.get_params(deep=False).values() if hasattr(value, "fit")]
        tags.input_tags.sparse = all(
            isinstance(model, BaseEstimator) and get_tags(model).input_tags.sparse
            for model in given
        )
        return tags


def _predictions(estimator: Any, x: Any) -> Floats:
    return _checks.finite_array(estimator.predict(x), "the estimator's predictions").ravel()


class _ConformalBand(Regressor, _Conformal):
    """Widens the band between the first estimator and the last, which may be the same."""

    def _scores(self, estimators: list[Any], x: Any, y: Any) -> Floats:
        fits = [_predictions(estimator, x) for estimator in estimators]
        responses = _base.responses(y, len(fits[0]))
        return np.maximum(np.min(fits, axis=0) - responses, responses - np.max(fits, axis=0))

    def _fits(self, query: Any) -> Floats:
        table = self._query(query)
        return np.array([_predictions(estimator, table) for estimator in self.estimators_])

    def predict(self, query: Any) -> Floats:
        """The middle of each interval.

        Args:
            query: One input like those of the fit, or several.

        Returns:
            A number for each query.
        """
        return self._fits(query).mean(axis=0)

    def predict_interval(self, query: Any) -> tuple[Floats, Floats]:
        """The ends (low, high). They are infinite if there were too few calibration scores.

        Args:
            query: One input like those of the fit, or several.

        Returns:
            Two arrays, each with a number for each query.
        """
        fits, threshold = self._fits(query), self.threshold_
        # Rounding must not lose a response whose score ties with the threshold.
        size = abs(fits).max(axis=0) + abs(min(threshold, _checks.LARGEST))
        reach = threshold + 2 * np.spacing(size)
        low, high = fits.min(axis=0) - reach, fits.max(axis=0) + reach
        middle = fits.mean(axis=0)  # a negative threshold may shrink an interval to this point
        return np.minimum(low, middle), np.maximum(high, middle)


class ConformalRegressor(_ConformalBand):
    """Intervals of one width around any regressor.

        [f(x) − q, f(x) + q],   q = conformal_threshold(|yᵢ − f(xᵢ)|, alpha)

    If the calibration rows and a new one are exchangeable, the interval holds the new response with
    probability at least 1 - alpha. That is an average over inputs, and not a promise for each.
    `fit` holds out a random `calibration_share` of the rows, drawn from `seed` and a hash of the
    data, whatever their order. `calibrate` takes the estimator as already fitted. The scores are
    kept as `scores_`, so `set_params(alpha=...)` needs no new fit.

    Args:
        estimator: Any regressor with `fit` and `predict`.
        alpha: The largest chance of missing the new response.
        calibration_share: The share of the rows that `fit` holds out for calibration.
        seed: Together with a hash of the data, it decides which rows those are.

    Attributes:
        estimators_: The fitted estimators, in a list.
        scores_: The sorted calibration scores.

    >>> from mlstat.estimators import LeastSquares
    >>> line = LeastSquares().fit([0, 1], [0, 1])
    >>> model = ConformalRegressor(line, alpha=0.25).calibrate([1, 2, 3], [1.5, 1, 3])
    >>> np.round(model.predict_interval([10]), 9).tolist()
    [[9.0], [11.0]]

    Proved in: thm-split-conformal
    """


class ConformalQuantileRegressor(_ConformalBand):
    """Conformalized quantile regression: two fitted quantiles, moved apart until they cover.

        [lower(x) − q, upper(x) + q],
        q = conformal_threshold(max(lower(xᵢ) − yᵢ, yᵢ − upper(xᵢ)), alpha)

    Where the two fits cross, they swap. The guarantee is that of `ConformalRegressor`.

    Args:
        lower: Any regressor for the alpha / 2 quantile; by default, `QuantileRegression`.
        upper: The same for the 1 − alpha / 2 quantile.
        alpha: The largest chance of missing the new response.
        calibration_share: The share of the rows that `fit` holds out for calibration.
        seed: Together with a hash of the data, it decides which rows those are.

    Attributes:
        estimators_: The fitted estimators, in a list.
        scores_: The sorted calibration scores.

    >>> x = np.linspace(0, 1, 400)
    >>> y = x * np.random.default_rng(0).normal(size=400)
    >>> low, high = ConformalQuantileRegressor().fit(x, y).predict_interval([0.1, 1])
    >>> (high - low).round()
    array([0., 3.])

    Proved in: thm-split-conformal, thm-pinball-quantile
    """

    def __init__(
        self,
        lower: Any = None,
        upper: Any = None,
        alpha: float = 0.1,
        calibration_share: float = 0.25,
        seed: int | None = 0,
    ) -> None:
        self.lower = lower
        self.upper = upper
        self.alpha = alpha
        self.calibration_share = calibration_share
        self.seed = seed

    def _estimators(self) -> list[Any]:
        half = _checks.level(self.alpha, "alpha") / 2
        given = [(self.lower, half), (self.upper, 1 - half)]
        return [QuantileRegression(tau) if model is None else model for model, tau in given]


class ConformalClassifier(ClassifierMixin, _Conformal):  # type: ignore[misc]
    """Sets of labels around any classifier that has `predict_proba`.

        {y : 1 − p(y | x) ≤ q},   q = conformal_threshold(1 − p(yᵢ | xᵢ), alpha)

    A label's score is 1 less its probability. Under exchangeability, the set holds the true label
    with probability at least 1 - alpha, provided that this label occurred in the data.

    Args:
        estimator: Any classifier with `fit` and `predict_proba`.
        alpha: The largest chance of missing the new response.
        calibration_share: The share of the rows that `fit` holds out for calibration.
        seed: Together with a hash of the data, it decides which rows those are.
        by_class: Give each class a threshold from its own calibration rows, so that each is covered
            at the level 1 - alpha. A class with too few such rows is in every set.

    Attributes:
        estimators_: The fitted estimators, in a list.
        scores_: The sorted calibration scores.
        classes_: The sorted labels of the training and calibration rows.

    >>> from mlstat.estimators import LDA
    >>> x, y = np.arange(80), np.repeat(["low", "high"], 40)
    >>> ConformalClassifier(LDA()).fit(x, y).predict_set([0, 79])
    [{'low'}, {'high'}]

    Proved in: thm-split-conformal
    """

    def __init__(
        self,
        estimator: Any,
        alpha: float = 0.1,
        calibration_share: float = 0.25,
        seed: int | None = 0,
        by_class: bool = False,
    ) -> None:
        super().__init__(estimator, alpha, calibration_share, seed)
        self.by_class = by_class

    @property
    def threshold_(self) -> Any:
        """The `conformal_threshold` at the present alpha; with `by_class`, each class's."""
        overall = super().threshold_
        if not self.by_class:
            return overall
        return np.array(order_statistics(self._class_scores, self.alpha))

    def _estimators(self) -> list[Any]:
        _checks.one_of(self.by_class, [False, True], "by_class")
        if not hasattr(self.estimator, "predict_proba"):
            raise ValueError(f"estimator must have predict_proba, and {self.estimator!r} has none")
        return [self.estimator]

    @staticmethod
    def _chances(estimator: Any, classes: NDArray[Any], x: Any) -> Floats:
        """A column for each class, which is 0 if the estimator never saw it."""
        name = "the estimator's probabilities"
        known = _checks.finite_array(estimator.predict_proba(x), name, fresh=False)
        if known.shape[1:] == classes.shape and np.array_equal(classes, estimator.classes_):
            return known
        chances = np.zeros((len(known), len(classes)))
        chances[:, np.searchsorted(classes, estimator.classes_)] = known
        return chances

    def _scores(self, estimators: list[Any], x: Any, y: Any) -> Floats:
        check_is_fitted(estimators[0])
        seen, labels = _base.class_labels(y, _length(x))
        classes = _base.joined(estimators[0].classes_, seen)
        labels = np.searchsorted(classes, seen)[labels]
        scores = 1 - self._chances(estimators[0], classes, x)[np.arange(len(labels)), labels]
        self.classes_ = classes
        self._class_scores = [np.sort(scores[rows]) for rows in _base.members(labels, len(classes))]
        return scores

    def predict(self, query: Any) -> NDArray[Any]:
        """The estimator's own prediction.

        Args:
            query: One input like those of the fit, or several.

        Returns:
            A label for each query.
        """
        table = self._query(query)
        return np.asarray(self.estimators_[0].predict(table))

    def predict_set(self, query: Any) -> list[set[Any]]:
        """The labels whose score is at most the threshold. A set can be empty.

        Args:
            query: One input like those of the fit, or several.

        Returns:
            A list with a set of labels for each query.
        """
        table = self._query(query)
        scores = 1 - self._chances(self.estimators_[0], self.classes_, table)
        inside = scores <= self.threshold_ + 1e-12  # so that rounding does not lose a tie
        rows, columns = np.divmod(np.flatnonzero(inside), inside.shape[1])
        labels = iter(self.classes_[columns].tolist())
        sizes = np.bincount(rows, minlength=len(inside)).tolist()
        return [set(itertools.islice(labels, size)) for size in sizes]
