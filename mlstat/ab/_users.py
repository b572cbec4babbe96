"""Read a table with a row for each user into the outcomes of each arm."""

from typing import Any

import numpy as np

from mlstat import _checks, _columns
from mlstat._checks import Floats, Integers

YES_OR_NO = {
    "yes": 1,
    "y": 1,
    "true": 1,
    "t": 1,
    "1": 1,
    "no": 0,
    "n": 0,
    "false": 0,
    "f": 0,
    "0": 0,
}


def label_text(label: Any) -> str:
    """One spelling for " B" and "B", and for 1, 1.0 and "1". A missing label is empty."""
    if label is None or type(label).__name__ == "NAType" or label != label:
        return ""
    is_whole = isinstance(label, float | np.floating) and label.is_integer()
    return str(int(label) if is_whole else label).strip()


def outcomes_by_arm(table: Any, arm: Any, outcome: Any) -> dict[str, Floats]:
    """The outcomes in each arm, with the arms in alphabetical order."""
    labels, codes = _distinct(_column(table, arm, "arm"))
    _refuse_missing(np.equal(labels, "")[codes], f"arm {arm!r}", "Drop users who were in no arm")
    y = _numbers(_column(table, outcome, "outcome"), f"outcome {outcome!r}")
    if len(y) != len(codes):
        raise ValueError(f"arm has {len(codes)} rows, but outcome has {len(y)}")
    arms, merged = np.unique(labels, return_inverse=True)
    sizes = np.bincount(merged, np.bincount(codes)).astype(int)
    if sizes.min() < 2:
        raise ValueError(
            f"arm {str(arms[sizes.argmin()])!r} has only one user. The column {arm!r} should name "
            "each user's arm, in a table with a row for each user"
        )
    codes = merged.astype(np.min_scalar_type(len(arms))).take(codes)  # which get a radix sort
    groups = np.split(y.take(codes.argsort(kind="stable")), sizes.cumsum()[:-1])
    return dict(zip(arms.tolist(), groups, strict=True))


def _column(table: Any, heading: Any, name: str) -> Any:
    headings = list(table) if isinstance(table, dict) else _checks.column_names(table)
    if headings is None:
        kind = type(table).__name__
        raise ValueError(f"table must be a DataFrame or a dict of columns, not a {kind}")
    _checks.one_of(heading, headings, name)
    column = _columns.without_mask(table[heading], name)
    if not hasattr(column, "head"):
        # NumPy would turn a NaN in a list of words into a word.
        column = np.asarray(column, object if isinstance(column, list | tuple) else None)
    if len(column.shape) != 1 or not len(column):
        raise ValueError(f"{name} must be one non-empty column, but has shape {column.shape}")
    return column


def _distinct(column: Any) -> tuple[list[str], Integers]:
    """The `label_text` of each distinct value, and which of them each row has.

    pandas and polars find these without making a Python object of each row.
    """
    if hasattr(column, "factorize"):
        codes, values = column.factorize()  # a missing value gets -1, and so the last label
        return [*map(label_text, np.asarray(values).tolist()), *[""] * int(codes.min() < 0)], codes
    if hasattr(column, "replace_strict") and not column.dtype.is_object():
        values = column.unique(maintain_order=True)
        codes = column.replace_strict(values, np.arange(len(values))).to_numpy()
    elif (column := np.asarray(column)).dtype.kind != "O":
        values = np.unique(column)
        codes = values.searchsorted(column)
    else:
        items = column.tolist()
        places = {item: j for j, item in enumerate(dict.fromkeys(items))}
        return list(map(label_text, places)), np.fromiter(map(places.get, items), np.intp)
    return list(map(label_text, np.asarray(values).tolist())), codes


def _numbers(column: Any, name: str) -> Floats:
    is_text = hasattr(column, "head") and np.asarray(column.head(1)).dtype.kind == "O"
    if is_text or _checks.unmasked(column := np.asarray(column), name).dtype.kind not in "biuf":
        texts, codes = _distinct(column)
        words = [text.lower() or "nan" for text in texts]
        is_yes_or_no = set(words) <= {*YES_OR_NO, "nan"}
        try:
            column = np.array([float(YES_OR_NO.get(w, w) if is_yes_or_no else w) for w in words])
        except ValueError:
            raise ValueError(
                f"{name} must hold only numbers, or only yes and no, but has {texts[:6]}"
            ) from None
        column = column[codes]
    advice = "Fill in 0 if that means no purchase, or else drop those rows"
    _refuse_missing(np.isnan(column), name, advice)
    return _checks.points(column, name, fresh=False)[:, 0]


def _refuse_missing(missing: Any, name: str, advice: str) -> None:
    if missing.any():
        where = f"{missing.sum():,} row(s), first in row {missing.argmax()}"
        raise ValueError(f"{name} is missing in {where}. {advice}")
