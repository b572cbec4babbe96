"""Naive Bayes: count in any number of batches, merge the counts, and score."""

from __future__ import annotations

import copy
import os
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from mlstat import _checks, _columns
from mlstat._checks import Floats
from mlstat._memory import cached_property
from mlstat.estimators import _base, _stored_models
from mlstat.estimators._class_counts import Counts
from mlstat.estimators._classifier import ScoredClassifier, check_costs
from mlstat.estimators._feature_models import MODELS, dense_blocks


def log_joint(log_priors: Floats, features: Any, x: Any) -> Floats:
    """log P(Y = j) + Σₖ log p(xₖ | Y = j) for each row x and class j.

    The sum is the log likelihood of one of the models in `_feature_models`.
    """
    return log_priors + features.log_likelihood(x)


VERSION = 3  # of the rules by which a tally is counted and scored
LARGEST_USUAL_COUNT = 1000  # whole numbers that average more are likely amounts, such as dollars
NOT_COUNTS = (
    "x holds {}, so name a family: 'gaussian' or 'kernel' for "
    "measurements, 'bernoulli' for presence, 'multinomial' or 'poisson' for counts of any size"
)


@dataclass(frozen=True, eq=False)
class Tally:
    """All that naive Bayes keeps of its data: a summary for each class."""

    family: str
    alpha: float
    classes: NDArray[Any]
    summaries: list[Any]
    version: int = 1  # a stored tally that has none is of the first

    # `model` is only a cache, and an older pickle's may hold classes that no longer exist.
    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "model"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        vars(self).pop("model", None)

    def __add__(self, other: Tally) -> Tally:
        if (self.family, self.alpha) != (other.family, other.alpha):
            raise ValueError("counts can be combined only if their family and alpha are the same")
        merged = dict(zip(self.classes.tolist(), self.summaries, strict=True))
        for label, summary in zip(other.classes.tolist(), other.summaries, strict=True):
            merged[label] = merged[label] + summary if label in merged else summary
        classes = _base.joined(self.classes, other.classes)
        summaries = [merged[label] for label in classes.tolist()]
        return Tally(self.family, self.alpha, classes, summaries, VERSION)

    @cached_property
    def model(self) -> Any:
        """The fitted features, made when first needed, so that a batch costs only its counting."""
        model = _stored_models.MODELS.get((self.version, self.family), MODELS[self.family])
        return model(self.summaries, self.alpha)


class BaseNaiveBayes(ScoredClassifier):
    """A subclass says how a batch is counted, and how two sets of counts are lined up."""

    _families = tuple(MODELS)
    _tally: Tally

    def __init__(
        self,
        family: str | None = None,
        alpha: float = 1.0,
        priors: ArrayLike | None = None,
        costs: ArrayLike | None = None,
    ) -> None:
        self.family = family
        self.alpha = alpha
        self.priors = priors
        self.costs = costs

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_tally" in state and hasattr(self._tally.summaries[0], "total"):
            # Learning changes the counts in place, so even a shallow copy needs its own.
            own = [Counts.of(summary.count, summary.total) for summary in self._tally.summaries]
            self._set_tally(replace(self._tally, summaries=own))

    def _count(self, x: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> Tally:
        raise NotImplementedError

    def _absorb(self, other: Self) -> None:
        raise NotImplementedError

    def _one_row(self, x: Any) -> Any:
        """The x that came with a single label, as a batch."""
        return x

    def _set_tally(self, tally: Tally) -> None:
        counts = np.array([summary.count for summary in tally.summaries])
        self._tally, self.classes_, self.class_count_ = tally, tally.classes, counts
        for summary in tally.summaries:
            getattr(summary, "total", None)  # adds what is pending, so that predicting only reads

    def _tally_of(
        self, features: Any, classes: NDArray[Any], labels: NDArray[np.intp], w: Floats | None
    ) -> Tally:
        family = self.family or "multinomial"
        summaries = MODELS[family].summarize(features, labels, len(classes), w)
        return Tally(family, float(self.alpha), classes, summaries, VERSION)

    def _batch(self, x: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> Self:
        """A new model of one batch. This one is untouched until all has gone well."""
        if self.family is not None:
            _checks.one_of(self.family, self._families, "family")
        _checks.number(self.alpha, "alpha", 0)
        batch = object.__new__(type(self))
        batch.__dict__ = dict(vars(self))
        if np.isscalar(y):
            x, y = self._one_row(x), np.array([y])
            sample_weight = None if sample_weight is None else np.atleast_1d(sample_weight)
        batch._tally = batch._count(x, y, sample_weight)
        return batch

    def fit(self, x: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Count x and y, forgetting any earlier data.

        Args:
            x: The rows, dense or sparse; for `TextNaiveBayes`, the texts.
            y: A label for each.
            sample_weight: A non-negative weight for each row. A weight w acts as w copies.

        Returns:
            This estimator, fitted.
        """
        batch = self._batch(x, y, sample_weight)
        batch._set_tally(batch._tally)
        batch.check_decision_rule()
        self.__dict__ = batch.__dict__
        return self

    def partial_fit(
        self,
        x: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a batch, or one row and its label. Classes may be new.

        Args:
            x: The rows, dense or sparse; for `TextNaiveBayes`, the texts.
            y: A label for each.
            classes: Ignored. scikit-learn's estimators need it, and so callers may give it.
            sample_weight: A non-negative weight for each row. A weight w acts as w copies.

        Returns:
            This estimator, with the batch added.
        """
        batch = self._batch(x, y, sample_weight)
        if self.__sklearn_is_fitted__():
            self._absorb(batch)
        else:
            batch._set_tally(batch._tally)
            self.__dict__ = batch.__dict__
        return self

    def merge(self, other: Self) -> Self:
        """Combine two models' counts. Neither model is changed.

        Args:
            other: A fitted model of the same class, family and alpha.

        Returns:
            A new model of both models' data.
        """
        if type(other) is not type(self):
            raise ValueError(f"other must be a {type(self).__name__}, not {other!r}")
        check_is_fitted(self)
        check_is_fitted(other)
        merged = copy.copy(self)
        merged._absorb(copy.copy(other))
        return merged

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `load` opens, in this and every later version.

        Args:
            path: The file, such as `"filter.npz"`. If saving fails, an earlier one stays whole.
        """
        from mlstat.estimators import _files  # which imports this module

        check_is_fitted(self)
        _files.save(self, path)

    def check_decision_rule(self) -> Floats:
        """Check `priors` and `costs` against the classes seen so far; return the log priors."""
        check_costs(self, self.classes_)
        if self.priors is None:
            return np.log(self.class_count_ / self.class_count_.sum())
        priors = _checks.probabilities(_base.by_class(self.priors, self.classes_), "priors")
        if priors.shape != self.classes_.shape:
            raise ValueError(f"priors must have one value for each of the classes {self.classes_}")
        with np.errstate(divide="ignore"):
            return np.log(priors)

    @property
    def feature_count_(self) -> Floats:
        """For the families of counts, each feature's total (a column) in each class (a row)."""
        return np.array([summary.total for summary in self._tally.summaries])

    def _log_joint(self, features: Any) -> Floats:
        scores = log_joint(self.check_decision_rule(), self._tally.model, features)
        impossible = np.flatnonzero(scores.max(axis=1) == -np.inf)
        if len(impossible):
            raise ValueError(
                f"row {impossible[0]} of query has zero probability in every class: use alpha > 0"
            )
        return scores


class NaiveBayes(BaseNaiveBayes):
    """Classify by Bayes' rule, as if the features were independent within each class.

        P(Y = j | x) ∝ P(Y = j) Πₖ p(xₖ | Y = j)

    Args:
        family: The model of a row: `"multinomial"` (a bag of words), `"bernoulli"` (each feature is
            positive or not), `"poisson"` (counts), `"gaussian"`, or `"kernel"` (a density estimate
            for each feature and class, tuned if there are at most 100 and otherwise by a rule).
            With none named it is `"multinomial"`, and a dense x must hold counts.
        alpha: The imaginary count that smooths the first three families.
        priors: The probability of each of `classes_`; by default, their frequencies.
        costs: `costs[a, j]` is the cost of predicting `classes_[a]` when the truth is
            `classes_[j]`. By default every error costs 1.

    Attributes:
        classes_: The sorted labels.
        class_count_: The number of rows in each class.

    >>> model = NaiveBayes(alpha=0).fit([[3, 1, 0], [1, 1, 2]], ["a", "b"])
    >>> model.predict_proba([[1, 2, 0]])
    array([[0.75, 0.25]])

    Proved in: prop-frequencies-likelihood, prop-naive-bayes-linear
    """

    def _count(self, x: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> Tally:
        features = _as_csr(x, "x") if sparse.issparse(x) else _checks.points(x, fresh=False)
        features, y, w = _base.weighted_rows(features, y, sample_weight)
        must_be_counts = self.family is None and not sparse.issparse(features)
        for block in dense_blocks(features, 4 * features.shape[1]) if must_be_counts else ():
            if (is_odd := block != abs(np.rint(block))).any():
                raise ValueError(NOT_COUNTS.format(f"{block[is_odd][0]}, which is not a count"))
        tally = self._tally_of(features, *_base.class_labels(y, features.shape[0]), w)
        if must_be_counts:
            totals, rows = zip(*((own.total, own.count) for own in tally.summaries), strict=True)
            if (typical := np.sum(totals, axis=0).max() / sum(rows)) > LARGEST_USUAL_COUNT:
                amount = f"a column of mean {typical:,.0f}, which is probably not a count"
                raise ValueError(NOT_COUNTS.format(amount))
        self._record_columns(x, features)
        return tally

    def _one_row(self, x: Any) -> Any:
        if sparse.issparse(x):
            return x.reshape(1, -1) if x.ndim == 1 else x
        table = _columns.one_row_as_table(x, np.size(x))
        return [table] if np.ndim(table) == 1 else table

    def _absorb(self, other: Self) -> None:
        self._check_width(other.n_features_in_, "x")
        _checks.same_columns(self._columns, other._columns, "each batch")
        self._set_tally(self._tally + other._tally)

    def _features(self, query: Any) -> Any:
        if not sparse.issparse(query):
            return self._queries(query)
        check_is_fitted(self)
        features = _as_csr(query, "query")
        self._check_width(features.shape[1], "query")
        _checks.finite_array(features.data, "query")
        return features

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.family in (None, "multinomial", "poisson")
        tags.classifier_tags.poor_score = self.family not in ("gaussian", "kernel")
        return tags


def _as_csr(matrix: Any, name: str) -> Any:
    if matrix.ndim != 2 or 0 in matrix.shape or matrix.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be a non-empty table of real numbers, not {matrix!r}")
    rows = sparse.csr_array(matrix)
    return rows if rows.dtype in (np.int64, np.float64) else rows.astype(np.float64)
