"""The file that holds a naive Bayes model. The manual describes its format."""

from __future__ import annotations

import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlstat._columns import Column
from mlstat.estimators import _base
from mlstat.estimators._class_counts import Counts
from mlstat.estimators._feature_models import Points
from mlstat.estimators._naive_bayes import VERSION, BaseNaiveBayes, NaiveBayes, Tally
from mlstat.estimators._text import TextNaiveBayes, Words
from mlstat.families import Moments

FORMAT = 1
MODELS = {"NaiveBayes": NaiveBayes, "TextNaiveBayes": TextNaiveBayes}
MOMENTS = ("anchor", "offset", "scatter")


def _in_class_order(values: Any, classes: NDArray[Any]) -> Any:
    """Priors or costs as lists. They may name classes that the model has yet to see."""
    axes = getattr(values, "axes", None)
    if axes and set(classes.tolist()) <= set(axes[0]):
        values = _base.by_class(values, np.array(sorted(axes[0]), object))
    return None if values is None else np.asarray(values, float).tolist()


def _plain(name: Any) -> Any:
    return name.item() if isinstance(name, np.generic) else str(name)


def _is_storable(name: Any) -> bool:
    """Whether a column's name comes back equal from JSON, as a date would not."""
    if isinstance(name, tuple):
        return all(_is_storable(part) and not isinstance(part, tuple) for part in name)
    return isinstance(name, str | int | float | np.integer | np.floating | np.bool_)


def _contents(model: BaseNaiveBayes) -> dict[str, Any]:
    tally, classes = model._tally, model.classes_
    is_text = isinstance(model, TextNaiveBayes)
    columns = getattr(model, "_columns", None)
    kinds = [column.kind for column in getattr(model, "_described", ())]
    header = {
        "format": FORMAT,
        "model": "TextNaiveBayes" if is_text else "NaiveBayes",
        "options": {
            "family": model.family,
            "alpha": float(model.alpha),
            "priors": _in_class_order(model.priors, classes),
            "costs": _in_class_order(model.costs, classes),
        },
        "counted": {"family": tally.family, "alpha": tally.alpha, "version": tally.version},
        "words": list(getattr(model, "_words", ())),
        "columns": columns if columns and all(map(_is_storable, columns)) else None,
        "kinds": None if set(kinds) == {"numbers"} else kinds,
    }
    arrays = {"classes": np.array(classes.tolist()), "counts": model.class_count_}
    if tally.family == "kernel":
        arrays["points"] = np.concatenate([rows for s in tally.summaries for rows in s.batches])
    else:
        for name in MOMENTS if tally.family == "gaussian" else ["total"]:
            arrays[name] = np.array([getattr(summary, name) for summary in tally.summaries])
    return {
        "header": np.frombuffer(json.dumps(header, default=_plain).encode(), np.uint8),
        **arrays,
    }


def save(model: BaseNaiveBayes, path: str | os.PathLike[str]) -> None:
    """Write a new file beside the old one, which it replaces only once it is whole."""
    contents, target = _contents(model), Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {target.parent} to save the model in")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)  # its words may be private
            np.savez_compressed(file, **contents)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _summaries(family: str, arrays: Any) -> tuple[list[Any], int]:
    """Those of each class, and the number of features."""
    counts = arrays["counts"].tolist()
    names = {"kernel": ["points"], "gaussian": MOMENTS}.get(family, ["total"])
    tables = [arrays[name].astype(float, copy=False) for name in names]
    shape = sum(counts) if family == "kernel" else len(counts), tables[0].shape[1]
    if min(counts) <= 0 or not all(t.shape == shape and np.isfinite(t).all() for t in tables):
        raise ValueError("its counts do not fit together")
    if family == "kernel":
        return [Points((rows,)) for rows in np.split(tables[0], np.cumsum(counts)[:-1])], shape[1]
    return list(map(Moments if family == "gaussian" else Counts.of, counts, *tables)), shape[1]


def _model(header: dict[str, Any], arrays: Any) -> Any:
    model, counted = MODELS[header["model"]](**header["options"]), header["counted"]
    summaries, width = _summaries(counted["family"], arrays)
    classes = arrays["classes"]
    if counted["family"] not in model._families or classes.shape != (len(summaries),):
        raise ValueError("its family or its classes do not suit its counts")
    model._set_tally(Tally(classes=classes, summaries=summaries, **counted))
    if isinstance(model, TextNaiveBayes):
        model._words = Words({word: column for column, word in enumerate(header["words"])})
        if len(model._words) != width:
            raise ValueError("its words do not match its counts")
    else:
        names = header["columns"] and [
            tuple(n) if type(n) is list else n for n in header["columns"]
        ]
        model._columns, model.n_features_in_ = names, width
        kinds = header["kinds"]
        model._described = [Column()] * width if kinds is None else [Column(kind=k) for k in kinds]
        if names and all(isinstance(name, str) for name in names):
            model.feature_names_in_ = np.array(names, object)
    return model


def load(path: str | os.PathLike[str]) -> Any:
    """Open a naive Bayes model that `save` wrote. Unlike a pickle, the file can run no code.

        load(path) predicts, and goes on learning, as the model that was saved

    Args:
        path: The file. One that is damaged, or from a later version, raises a ValueError.

    Returns:
        A fitted `NaiveBayes` or `TextNaiveBayes`.

    >>> import os, tempfile
    >>> from mlstat.estimators import TextNaiveBayes
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = os.path.join(folder, "filter.npz")
    ...     TextNaiveBayes().fit(["win", "hello"], ["spam", "good"]).save(path)
    ...     print(load(path).predict("win"))
    ['spam']

    Taught in: ch-naive-bayes
    """
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                header = json.loads(arrays["header"].tobytes())
                if header["format"] <= FORMAT and header["counted"]["version"] <= VERSION:
                    return _model(header, arrays)
        except Exception as error:  # a damaged archive can raise almost anything
            raise ValueError(f"{path} is damaged, or is not a saved model: {error}") from error
    raise ValueError(f"{path} was saved by a later version of mlstat: upgrade mlstat to open it")
