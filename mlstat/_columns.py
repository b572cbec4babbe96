"""A table of any library as float64 rows, with errors that name the column.

Dates and durations are measured in days. Dates count from 1970-01-01 in UTC.
"""

import datetime
import re
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

EPSILON = sys.float_info.epsilon
FLOAT32_EPSILON = 2.0**-23
BEYOND_FLOAT32, LAST_OF_FLOAT32 = 2**29 - 1, 15 << 29  # masks for the bits of a float64
LARGEST_COUNT = 2**53  # beyond it, floats skip whole numbers
MOST_ROUNDING = 1e-6  # of a column's range
MOST_DAYS = 1e7  # 27,000 years, but under four months in seconds
ENCODE = "encode it with pandas.get_dummies or scikit-learn's OneHotEncoder"
TICKS_IN_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9, "ps": 10**12}
ISO_DATE = re.compile(r"\s*(\d{4})[-/](\d\d)[-/](\d\d.*?)\s*")


class Column(NamedTuple):
    """What a column was before it became floats."""

    name: Any = None
    kind: str = "numbers"  # or "durations", "dates", "dates with a time zone"
    zone: Any = None
    precision: float = EPSILON  # relative; 0 for integers, which are exact


PLAIN = Column()


class NotNumbersError(ValueError, TypeError):
    """scikit-learn expects a TypeError for an entry of the wrong type."""


def names(values: Any) -> list[Any] | None:
    """The columns of a table; None for other arrays."""
    if not hasattr(values, "columns"):
        return None
    return list(values.column_names if hasattr(type(values), "column_names") else values.columns)


def name_of(values: Any) -> Any:
    """The name of a Series, or of a table's only column; otherwise None."""
    known = names(values) or [getattr(values, "name", None)]
    return known[0] if len(known) == 1 and known[0] != "" else None


def as_rows(array: NDArray[Any], dimension: int) -> NDArray[Any]:
    """Read a flat array as points on a line or, in higher dimension, as one point."""
    if array.ndim >= 2:
        return array
    return array.reshape(-1, 1) if dimension == 1 else array.reshape(1, -1)


def one_row_as_table(query: Any, width: int) -> Any:
    """Beyond one column, a pandas Series is a row, and its index holds the column names."""
    return (
        query.to_frame().T
        if width > 1 and hasattr(query, "to_frame") and hasattr(query, "iloc")
        else query
    )


def read(
    values: Any, name: str, dimension: int | None = None
) -> tuple[NDArray[np.float64], list[Column]]:
    """Return a fresh (n, d) array, with NaN for missing values, and a description of its columns.

    Queries give the `dimension` that they should have. Training data give none, and are refused if
    float64 would blur the differences within a column.
    """
    if (headings := names(values)) is not None:
        shape, is_pandas = (len(values), len(headings)), hasattr(values, "iloc")
        if is_pandas and (plain := _read_numbers(values, headings)):
            return plain
        parts = [part for _, part in values.items()] if is_pandas else [values[h] for h in headings]
    elif dimension in (None, 1) and hasattr(values, "name") and len(values.shape) == 1:
        shape, parts, headings = (len(values), 1), [values], [name_of(values)]
    else:
        array = as_rows(_as_array(values, name), dimension or 1)
        if array.ndim != 2:
            raise ValueError(f"{name} must have shape (n,) or (n, d), not {array.shape}")
        if array.dtype.kind in "biuf" and not _are_huge_integers(array):
            described = [Column(precision=_precision(array))] * array.shape[1]
            return np.array(array, np.float64, order="C"), described
        shape, parts, headings = array.shape, list(array.T), [None] * array.shape[1]
    table, described = np.empty(shape[::-1]), []
    for j, (part, heading) in enumerate(zip(parts, headings, strict=True)):
        try:
            table[j], column = _read_column(part, is_training=dimension is None)
        except ValueError as error:
            where = "" if heading is None and len(parts) == 1 else f", in {title(heading, j)},"
            raise NotNumbersError(f"{name}{where} {error}") from None
        described.append(column._replace(name=heading))
    return np.ascontiguousarray(table.T), described


def _read_numbers(
    frame: Any, headings: list[Any]
) -> tuple[NDArray[np.float64], list[Column]] | None:
    """A pandas table of plain numbers at one go, since each of its columns is slow to fetch."""
    dtypes = frame.dtypes.tolist()
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(dtypes)):
        return None
    array = np.array(frame.to_numpy(np.float64), order="C")
    precision = {dtype: _precision(np.empty(0, dtype)) for dtype in set(dtypes)}
    if 0 in precision.values() and not abs(array).max(initial=0) < LARGEST_COUNT:
        return None  # integers may have been rounded
    pairs = zip(headings, dtypes, strict=True)
    return array, [Column(heading, precision=precision[dtype]) for heading, dtype in pairs]


def described(x: Any, width: int) -> list[Column]:
    """What each column of valid input was before it became floats."""
    if type(x) is np.ndarray and x.dtype == np.float64:
        return [PLAIN] * width
    if hasattr(x, "toarray"):
        x = np.zeros(width, x.dtype)
    elif isinstance(x, np.ndarray) and x.ndim:
        x = x[:1]
    elif hasattr(x, "head"):
        x = x.head(1)
    return read(x, "x", width)[1]


def precisions(x: Any, points: NDArray[np.float64]) -> NDArray[np.float64]:
    """The relative precision that each column came in."""
    given = np.array([column.precision for column in described(x, points.shape[1])])
    if ((given > EPSILON) & (points[0] == points[0].round())).any():
        are_exact = (points == points.round()).all(axis=0) & (abs(points).max(axis=0) * given <= 2)
        given[are_exact & (given > EPSILON)] = 0  # narrow floats hold small integers exactly
    may_be_narrow = (given == EPSILON) & (points[0].view(np.int64) & BEYOND_FLOAT32 == 0)
    if may_be_narrow.any():
        bits = np.bitwise_or.reduce(points.view(np.int64))
        may_be_narrow &= (bits & BEYOND_FLOAT32 == 0) & (bits & LAST_OF_FLOAT32 != 0)
    given[[j for j in np.flatnonzero(may_be_narrow) if was_float32(points[:, j])]] = FLOAT32_EPSILON
    return given


def was_float32(column: NDArray[np.float64]) -> bool:
    """Whether float32 rounded these values before, say, stacking with other columns widened them.

    Exact fractions such as quarters fit too, but leave its last bits unused or hardly vary.
    """
    bits = column[column != column.round()].view(np.int64)
    return bool(
        not (bits & BEYOND_FLOAT32).any()
        and np.count_nonzero(bits & LAST_OF_FLOAT32) > len(bits) / 2
        and np.ptp(column) > 100 * FLOAT32_EPSILON * abs(column).max()
    )


def title(heading: Any, position: int) -> str:
    """How a message refers to a column."""
    return f"column {position if heading is None else heading!r}"


def same_kinds(
    known: list[Column], query: NDArray[np.float64], given: list[Column], name: str
) -> None:
    """Refuse dates for durations, and the like. Plain numbers may stand for days."""
    if known == given:
        return
    for j, (ours, theirs) in enumerate(zip(known, given, strict=False)):
        if theirs.kind == ours.kind:
            continue
        if theirs.kind != "numbers":
            raise ValueError(
                f"{name} has {theirs.kind} in {title(ours.name, j)}, where x had {ours.kind}"
            )
        if ours.kind.startswith("dates") and (abs(query[:, j]) > MOST_DAYS).any():
            raise ValueError(
                f"{name} has numbers in {title(ours.name, j)}, where x had dates, and they are too "
                "large to be days since 1970: convert timestamps to dates"
            )


def without_mask(values: Any, name: str) -> Any:
    """Refuse masked values, which a cast would silently uncover."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked (missing) values: drop or fill them first")
    return values


def _as_array(values: Any, name: str) -> NDArray[Any]:
    if values is None or type(values) in (dict, set):
        raise ValueError(f"{name} is not a table of numbers: it is a {type(values).__name__}")
    without_mask(values, name)
    if _is_categorical(values):
        raise ValueError(f"{name} holds categories, not amounts: {ENCODE}")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a table of numbers: {error}") from None
    # NumPy gives a list one type, which turns numbers into text or durations and rounds integers.
    if isinstance(values, list | tuple) and (
        array.dtype.kind in "USm"
        or (array.dtype == np.float64 and array.ndim == 2 and (abs(array) > LARGEST_COUNT).any())
    ):
        return np.array([list(row) for row in values] if array.ndim == 2 else values, object)
    return array


def _is_categorical(column: Any) -> bool:
    dtype = getattr(column, "dtype", np.dtype(float))
    return not isinstance(dtype, np.dtype) and str(dtype).lower().startswith(
        ("categor", "enum", "dictionary")
    )


def _are_huge_integers(array: NDArray[Any]) -> bool:
    if array.dtype.kind not in "iu" or array.itemsize < 8 or not array.size:
        return False
    return max(int(array.max()), -int(array.min())) > LARGEST_COUNT


def _precision(array: NDArray[Any]) -> float:
    if array.dtype.kind == "f":
        return max(float(np.finfo(array.dtype).eps), EPSILON)
    return 0.0 if array.dtype.kind in "biu" and not _are_huge_integers(array) else EPSILON


def _read_column(part: Any, is_training: bool) -> tuple[NDArray[np.float64], Column]:
    if _is_categorical(part):
        raise ValueError(f"holds categories, not amounts: {ENCODE}, or cast amounts to float")
    part, zone = _plain_dates(part)
    array = np.asarray(part)
    if is_untyped := array.dtype.kind not in "biufcMm":
        array, zone = _from_objects(array.tolist())
    if array.dtype.kind == "c":
        raise ValueError("holds complex numbers. Complex data not supported")
    is_time = array.dtype.kind in "Mm"
    floats = _in_days(array) if is_time else array.astype(np.float64, copy=False)
    may_be_rounded = is_time or array.dtype.kind == "O" or _are_huge_integers(array)
    if is_training and may_be_rounded and (array != array[:1]).any():
        size = abs(floats).max()
        if np.spacing(size) / 2 > MOST_ROUNDING * np.ptp(floats):
            raise ValueError(
                "has values so close together, for their size, that float64 would blur them: "
                "subtract the first one from them all"
            )
    precision = max(_precision(array), EPSILON * is_untyped)
    return floats, Column(None, _kind(array, zone), zone, precision)


def _kind(array: Any, zone: Any) -> str:
    dates = "dates with a time zone" if zone else "dates"
    return {"M": dates, "m": "durations"}.get(array.dtype.kind, "numbers")


def _from_objects(items: list[Any]) -> tuple[NDArray[Any], Any]:
    """Python objects or text as an array of one kind, and its time zone."""
    types = set(map(type, items))
    if all(issubclass(t, int | float | np.number) for t in types) and np.timedelta64 not in types:
        array = np.array(items)
        if array.dtype.kind != "O" or max(map(abs, items)) <= sys.float_info.max:
            return array, None
    first_rows: dict[str, int] = {}
    values, zone = {}, None
    for row, item in enumerate(items):
        try:
            if item is None or type(item).__name__ == "NAType" or item != item:
                continue
            values[row], zone = _as_time(item) or (np.float64(float(item)), None)
        except (OverflowError, TypeError, ValueError) as error:
            if isinstance(item, str):
                raise ValueError(
                    f"has the text {item[:60]!r} in row {row}. If the column holds categories, "
                    f"{ENCODE}; if numbers or dates, convert it"
                ) from None
            raise ValueError(f"has no number in row {row}: {error}") from None
        first_rows.setdefault(_kind(values[row], zone), row)
    if len(first_rows) > 1:
        kinds = " and ".join(f"{kind} (row {row})" for kind, row in first_rows.items())
        raise ValueError(f"mixes {kinds}")
    units = {value.dtype for value in values.values()}
    # NumPy would take the finest unit, and nanoseconds overflow outside the years 1678 to 2262.
    present = np.array(
        list(values.values()), f"{units.pop().kind}8[us]" if len(units) > 1 else None
    )
    array = np.full(len(items), "NaT" if present.dtype.kind in "Mm" else np.nan, present.dtype)
    array[list(values)] = present
    return array, zone


def _in_days(times: NDArray[Any]) -> NDArray[np.float64]:
    """The same numbers for datetime64 or timedelta64 values of any unit; NaN for NaT."""
    unit = np.datetime_data(times.dtype)[0]
    unit = unit if unit in TICKS_IN_SECOND else "ps" if unit in ("fs", "as") else "s"
    ticks = times.astype(f"{times.dtype.kind}8[{unit}]").view(np.int64)
    in_day = 86_400 * TICKS_IN_SECOND[unit]
    rest = np.fmod(ticks, in_day)
    return np.where(np.isnat(times), np.nan, (ticks - rest) // in_day + rest / in_day)


def _as_time(item: Any) -> tuple[Any, Any] | None:
    """One date or duration as a NumPy scalar, with its time zone; None for anything else."""
    if isinstance(item, str):
        if not (parts := ISO_DATE.fullmatch(item)):
            return None
        item = datetime.datetime.fromisoformat("-".join(parts.groups()))
    item = getattr(item, "start_time", item)  # a pandas Period
    if isinstance(item, np.datetime64 | np.timedelta64):
        return item, None
    if not isinstance(item, datetime.date | datetime.timedelta):
        return None
    zone = getattr(item, "tzinfo", None)
    if hasattr(item, "to_numpy"):  # pandas' own types, which have nanoseconds
        return item.to_numpy(), zone
    if isinstance(item, datetime.timedelta):
        return np.timedelta64(item), None
    if isinstance(item, datetime.datetime) and zone:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(item), zone


def _plain_dates(column: Any) -> tuple[Any, Any]:
    """A pandas or polars column of periods or zoned dates as plain dates, and its time zone."""
    dtype, array = getattr(column, "dtype", None), getattr(column, "array", column)
    if hasattr(array, "to_timestamp"):
        return array.to_timestamp(), None
    if zone := getattr(dtype, "tz", None):
        return np.asarray(column, f"M8[{column.dtype.unit}]"), zone
    return column, getattr(dtype, "time_zone", None)
