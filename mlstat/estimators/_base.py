"""scikit-learn's conventions for columns and targets, on top of `mlstat._checks`."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, is_regressor
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from mlstat import _checks, _columns, _costs
from mlstat._checks import Floats, Integers
from mlstat._columns import Column

CONTINUOUS = "Unknown label type: y is continuous, and a classifier needs classes"


class Estimator(BaseEstimator):  # type: ignore[misc]
    """An estimator that remembers its training columns, and holds queries to them."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _record_columns(self, x: Any, points: Floats, y: Any = None) -> None:
        """Keep the columns' names and kinds. Call it last: a failed fit must change nothing."""
        if hasattr(x, "columns"):  # first, since it refuses names of mixed types
            validate_data(self, x, skip_check_array=True)
        else:
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = points.shape[1]
        self._described = _columns.described(x, points.shape[1])
        # scikit-learn keeps names only if they are strings, but years or codes can be swapped too.
        self._columns = _columns.names(x)
        self._response = Column(_columns.name_of(y))
        if y is not None and is_regressor(self):
            self._response = _columns.described(y, 1)[0]

    def _queries(self, query: Any, fresh: bool = False, keep_sparse: bool = False) -> Any:
        """The queries as (m, d) rows. Unless `fresh`, they may be the caller's own array."""
        if not hasattr(self, "_columns"):
            check_is_fitted(self)
        if keep_sparse and sparse.issparse(query) and query.ndim == 2:
            self._check_width(query.shape[1], "query")
            return _checks.sparse_points(query, "query")
        query = _columns.one_row_as_table(query, self.n_features_in_)
        if hasattr(query, "columns") and _columns.names(query) != self._columns:
            validate_data(self, query, reset=False, skip_check_array=True)
            _checks.same_columns(self._columns, _columns.names(query), "query")
        array, columns = _checks.table(query, "query", self.n_features_in_, fresh)
        _checks.refuse_empty(array, "query")
        self._check_width(array.shape[1], "query")
        _columns.same_kinds(getattr(self, "_described", []), array, columns, "query")
        return array

    def _check_width(self, width: int, name: str) -> None:
        if width != self.n_features_in_:
            raise ValueError(
                f"{name} has the wrong shape: X has {width} features, but {type(self).__name__} is "
                f"expecting {self.n_features_in_} features as input. "
                "Reshape your data to one row for each point."
            )


class Regressor(RegressorMixin):  # type: ignore[misc]
    """A regressor whose responses may be dates or durations."""

    def score(self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R², the share of the variance of y that the predictions account for.

        Args:
            x: The test points.
            y: Their responses.
            sample_weight: How much each point counts. By default, all count equally.
        """
        fits = self.predict(x)
        return float(r2_score(responses(y, len(fits)), fits, sample_weight=sample_weight))


def one_column(y: Any, n: int | None = None) -> NDArray[Any]:
    """Return y as a flat array, of length n if that is given."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if getattr(y, "ndim", None) == 1:  # scikit-learn would turn nullable integers into floats
        values = np.asarray(_columns.without_mask(y, "y"))
    elif isinstance(y, list | tuple) and len({isinstance(v, str) for v in y}) > 1:
        values = np.array(y, dtype=object)  # NumPy would turn a NaN among strings into "nan"
    else:
        values = np.asarray(column_or_1d(_columns.without_mask(y, "y"), warn=True))
    if n is not None and len(values) != n:
        raise ValueError(f"x has {n} rows but y has {len(values)}: inconsistent numbers of samples")
    return values


def responses(y: Any, n: int) -> Floats:
    """Return n real responses of our own, with dates and durations in days."""
    is_flat = len(getattr(y, "shape", ())) == 1
    return one_column(_checks.points(y if is_flat else one_column(y), "y").ravel(), n)


def class_labels(y: Any, n: int) -> tuple[NDArray[Any], Integers]:
    """Return the sorted classes, and the index among them of each of n labels."""
    values = one_column(y, n)
    _checks.unmasked(values, "y")
    if values.dtype.kind in "fc" and (_checks.finite_array(values, "y") % 1).any():
        raise ValueError(CONTINUOUS)
    if values.dtype.kind != "O":
        return encoded(values)
    items = values.tolist()
    kinds = set(map(type, items))
    usable = str | bytes | Real | np.bool_
    if not all(issubclass(kind, usable) for kind in kinds) or any(v != v for v in set(items)):
        row = next(i for i, v in enumerate(items) if not isinstance(v, usable) or v != v)
        raise ValueError(
            f"row {row} of y is missing (NaN), or is neither text nor a number: {items[row]!r}"
        )
    classes = joined(set(items))
    if any(isinstance(label, float) and label % 1 for label in classes):
        raise ValueError(CONTINUOUS)
    index = {label: i for i, label in enumerate(classes)}
    natural = classes if isinstance(classes[0], str) else np.array(classes.tolist())
    return natural, np.fromiter(map(index.__getitem__, items), np.intp, n)


def encoded(values: NDArray[Any]) -> tuple[NDArray[Any], Integers]:
    """The sorted distinct values, and the index of each value among them."""
    if values.dtype.kind in "biu" and values.min() >= 0 and (largest := values.max()) < 1000:
        small = values.astype(np.intp)  # counting is faster than sorting
        if largest == 1 and not small.all():
            return np.array([0, 1], values.dtype), small
        present = np.bincount(small) > 0
        index = small if present.all() else (present.cumsum() - 1)[small]
        return np.flatnonzero(present).astype(values.dtype), index
    classes = np.unique(values)
    return classes, np.searchsorted(classes, values)


def members(labels: Integers, classes: int) -> list[Integers]:
    """The rows of each class, in order."""
    if classes <= _costs.FEW_CLASSES:
        return [np.flatnonzero(labels == label) for label in range(classes)]
    order = labels.astype(np.min_scalar_type(classes)).argsort(kind="stable")  # a radix sort
    return np.split(order, np.bincount(labels, minlength=classes).cumsum()[:-1])


def joined(*groups: Any) -> NDArray[Any]:
    """The sorted classes of several groups of labels."""
    if len({isinstance(label, str) for group in groups for label in group}) > 1:
        raise ValueError("y mixes labels that are text with labels that are numbers")
    return np.unique(
        np.concatenate([np.array(list(g), object) if isinstance(g, set) else g for g in groups])
    )


def by_class(values: Any, classes: NDArray[Any]) -> Any:
    """Put a pandas Series or DataFrame that is indexed by the classes into their order."""
    names = classes.tolist()
    if not hasattr(values, "axes") or any(set(axis) != set(names) for axis in values.axes):
        return values
    return values.reindex(names) if values.ndim == 1 else values.reindex(index=names, columns=names)


def weighted_rows(
    x: Any, y: Any, sample_weight: ArrayLike | None
) -> tuple[Any, Any, Floats | None]:
    """The rows of x, y and the weights, without those of weight 0. x is an array or a list."""
    if sample_weight is None:
        return x, y, None
    n = len(x) if isinstance(x, list) else x.shape[0]
    weights = _checks.within(sample_weight, "sample_weight", 0)
    if weights.shape != (n,):
        raise ValueError(f"sample_weight must have shape ({n},), not {weights.shape}")
    if weights.max() < 1 / _checks.LARGEST:
        raise ValueError("sample_weight must hold weights that are not all zero")
    if weights.all():
        return x, y, weights
    rows = np.flatnonzero(weights)
    kept = [x[row] for row in rows] if isinstance(x, list) else x[rows]
    return kept, one_column(y, n)[rows], weights[rows]
