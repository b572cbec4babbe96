"""What every classifier shares: Bayes' rule for probabilities, and the least-cost decision."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin

from mlstat import _checks, decisions
from mlstat._checks import Floats
from mlstat.estimators import _base
from mlstat.estimators._base import Estimator


def check_costs(classifier: Any, classes: NDArray[Any]) -> None:
    """Refuse `costs` that do not suit the classes, at the fit and not at the first prediction."""
    if classifier.costs is not None:
        decisions.cost_matrix(classifier.costs, len(classes))


def decide(classifier: Any, probabilities: Floats) -> NDArray[Any]:
    """The labels of least expected cost, under the classifier's `costs`."""
    costs = _base.by_class(classifier.costs, classifier.classes_)
    return classifier.classes_[decisions.least_cost_decision(probabilities, costs)]


class ScoredClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """A subclass gives each class's log joint probability, up to a constant for each query."""

    classes_: NDArray[Any]
    costs: ArrayLike | None

    def _features(self, query: Any) -> Any:
        return self._queries(query)

    def _log_joint(self, features: Any) -> Floats:
        raise NotImplementedError

    def _log_joint_at(self, query: Any) -> Floats:
        features = self._features(query)
        rows, classes = features.shape[0], len(self.classes_)
        _checks.fits_in_memory(5 * rows * classes, f"{rows:,} queries by {classes:,} classes")
        return self._log_joint(features)

    def predict_log_proba(self, query: Any) -> Floats:
        """The log probabilities, one column for each of `classes_`.

        Args:
            query: One input like those of the fit, or several.

        Returns:
            An array with a row for each query.
        """
        return decisions.log_posterior(self._log_joint_at(query))

    def predict_proba(self, query: Any) -> Floats:
        """The probabilities, one column for each of `classes_`.

        Args:
            query: One input like those of the fit, or several.

        Returns:
            An array with a row for each query, which sums to 1.
        """
        return decisions.posterior(self._log_joint_at(query))

    def predict(self, query: Any) -> NDArray[Any]:
        """The label of least expected cost for each query. A tie goes to the later class.

        Args:
            query: One input like those of the fit, or several.

        Returns:
            An array of labels.
        """
        if self.costs is not None:
            return decide(self, self.predict_proba(query))
        choices = decisions.most_probable(self._log_joint_at(query))
        return self.classes_[choices]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")
