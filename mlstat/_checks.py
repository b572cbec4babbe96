"""The checks that every argument passes. Each error names the argument and the cause."""

import math
import numbers
from collections.abc import Callable, Collection
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mlstat import _columns, _costs
from mlstat._columns import LARGEST_COUNT as LARGEST_COUNT
from mlstat._columns import Column
from mlstat._columns import as_rows as as_rows
from mlstat._memory import fits_in_memory as fits_in_memory

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Labels = tuple[Any, ...] | None
Seed = int | np.random.SeedSequence | np.random.Generator | None

# No number may be larger, and no scale smaller than its inverse. So even the square of a distance
# over a bandwidth is far from overflow, and no formula needs a guard of its own.
LARGEST = 1e50


def unmasked(values: Any, name: str) -> Any:
    """Refuse what a cast to float would silently turn into other numbers."""
    if type(values) in (int, float, list, tuple):
        return values
    _columns.without_mask(values, name)
    dtypes = getattr(values, "dtypes", None)
    for dtype in dtypes if isinstance(dtypes, Collection) else [getattr(values, "dtype", None)]:
        if getattr(dtype, "kind", None) in ("M", "m"):
            raise ValueError(f"{name} holds dates or durations: convert them to numbers in a unit")
    return values


def real_array(values: ArrayLike, name: str, fresh: bool = True) -> Floats:
    """Return a fresh C-ordered float64 copy, so the loops meet one type and callers keep theirs.

    Without `fresh`, the caller's own array may come back, and must be neither changed nor kept.
    """
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values.copy() if fresh else values
    unmasked(values, name)
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "fiub" and unmasked(array, "it").dtype.kind == "c":
            raise ValueError("Complex data not supported")
        return np.array(array, np.float64, order="C") if fresh else np.asarray(array, np.float64)
    except (OverflowError, TypeError, ValueError) as error:
        if column_names(values):
            _columns.read(values, name)  # which names the column
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None


def finite_array(values: ArrayLike, name: str, fresh: bool = True) -> Floats:
    """Return a `real_array` that holds no NaN, and nothing larger than `LARGEST`."""
    return _in_range(real_array(values, name, fresh), name, values)


def _in_range(array: Floats, name: str, given: Any) -> Floats:
    flat = array.ravel("K")
    # One pass clears ordinary data. `flat @ flat` would wake BLAS's threads to spin against ours.
    if np.einsum("i,i", flat, flat) <= LARGEST**2 or abs(flat).max() <= LARGEST:
        return array
    row, *rest = position = np.argwhere(~(abs(np.atleast_1d(array)) <= LARGEST))[0].tolist()
    where = f"first in row {row}{_of_column(array, given, rest[0] if rest else 0)}"
    raise _out_of_range(np.atleast_1d(array)[tuple(position)], name, where)


def _of_column(array: Floats, given: Any, j: int) -> str:
    headings = column_names(given)
    heading = headings[j] if headings else _columns.name_of(given)
    is_one_of_many = array.ndim == 2 and array.shape[1] > 1
    return f" of {_columns.title(heading, j)}" if is_one_of_many or heading is not None else ""


def _out_of_range(value: float, name: str, where: str) -> ValueError:
    if math.isfinite(value):
        return ValueError(f"{name} has values beyond {LARGEST:g}, {where}: change its units")
    return ValueError(f"{name} contains NaN or infinity (missing or non-finite values), {where}")


def value_or_infinity(function: Callable[[Any], Any], argument: Any) -> float:
    """The value of a reader's convex function: infinite wherever its formula fails."""
    try:
        with np.errstate(all="ignore"):
            value = float(function(argument))
    except (ArithmeticError, ValueError):
        return math.inf
    return value if math.isfinite(value) else math.inf


def table(
    values: Any, name: str, dimension: int | None = None, fresh: bool = True
) -> tuple[Floats, list[Column]]:
    """Return finite rows, with dates and durations in days, and what each column was.

    Queries give the `dimension` that they should have, and training points give none. `fresh` is
    as for `real_array`.
    """
    if hasattr(values, "toarray"):
        fits_in_memory(4 * math.prod(values.shape), f"a dense copy of {name}, {values.shape},")
        values = values.toarray()
    is_plain = type(values) is np.ndarray and values.dtype == np.float64 and values.flags.carray
    if is_plain and values.ndim in (1, 2):
        array = as_rows(values.copy() if fresh else values, dimension or 1)
        columns = [_columns.PLAIN] * array.shape[1]
    else:
        array, columns = _columns.read(values, name, dimension)
    _in_range(array, name, values)
    if dimension is None:
        refuse_empty(array, name)
        refuse_tiny_ranges(array, name, values)
    return array, columns


def refuse_tiny_ranges(array: Floats, name: str, given: Any) -> None:
    # Floats can be so close together only near zero, so the first rows clear most columns.
    near_zero = abs(array[:32]).max(axis=0) * _columns.EPSILON < 4 / LARGEST
    if not near_zero.any():
        return
    ranges = np.ptp(array[:, near_zero], axis=0)
    for j in np.flatnonzero(near_zero)[(ranges > 0) & (ranges < 1 / LARGEST)]:
        raise ValueError(
            f"{name} varies by less than {1 / LARGEST:g} in the values"
            f"{_of_column(array, given, int(j))}: change its units"
        )


def refuse_empty(array: Floats, name: str) -> None:
    """In the words that scikit-learn's checks look for."""
    if 0 in array.shape:
        raise ValueError(
            f"{name} must be non-empty, but has 0 {'feature' if array.shape[0] else 'sample'}(s) "
            f"(shape={array.shape}) while a minimum of 1 is required."
        )


def points(values: ArrayLike, name: str = "x", fresh: bool = True) -> Floats:
    """Return training points as an (n, d) array. A flat array is n points on a line."""
    return table(values, name, fresh=fresh)[0]


def sparse_points(x: Any, name: str = "x") -> Any:
    """Return a two-dimensional sparse matrix as a finite float64 CSR matrix of our own."""
    from scipy import sparse  # which bounds and families do not need

    refuse_empty(x, name)
    rows = sparse.csr_array(x, copy=True)
    rows.sum_duplicates()
    rows.data = real_array(rows.data, name, fresh=False)
    if not (in_range := abs(rows.data) <= LARGEST).all():
        row, j = (index[in_range.argmin()] for index in rows.tocoo().coords)
        raise _out_of_range(rows.data[in_range.argmin()], name, f"first in row {row} of column {j}")
    return rows


def queries(values: ArrayLike, dimension: int, name: str = "query") -> Floats:
    """Return query points as an (m, d) array."""
    array = table(values, name, dimension)[0]
    if array.shape[1] != dimension:
        raise ValueError(f"{name} must have {dimension} column(s), but has shape {array.shape}")
    return array


def points_and_queries(x: ArrayLike, query: ArrayLike, name: str) -> tuple[Floats, Floats]:
    """Return `points` and `queries` whose columns have the same names and kinds."""
    same_columns(column_names(x), column_names(query), name)
    array, columns = table(x, "x")
    _columns.same_kinds(columns, *table(query, name, len(columns)), name)
    return array, queries(query, len(columns), name)


column_names = _columns.names


def same_columns(known: list[Any] | None, given: list[Any] | None, name: str) -> None:
    """Refuse column names that differ from those of x, if both tables have some."""
    if known and given and known != given:
        raise ValueError(
            f"{name} must have the columns of x, in the same order: {known}, and not {given}"
        )


def labels(values: Any) -> Labels:
    """The names along the last axis of a DataFrame or Series; None for other arrays."""
    axes = getattr(values, "axes", None)
    return tuple(axes[-1].tolist() if axes else column_names(values) or ()) or None


def same_labels(known: Labels, given: Labels, name: str, only_order: bool = False) -> Labels:
    """Refuse any labels but the known ones, and return the first that exist.

    The labels 0, 1, ... are what pandas gives by default, and name nothing. With `only_order`, as
    for an index that need not name anything, only the known labels in another order are refused.
    """
    named = [names for names in (known, given) if names and names != tuple(range(len(names)))]
    if known and given and known != given:
        expected, found = list(known[:20]), list(given[:20])
        if set(known) == set(given):
            raise ValueError(f"{name} has its labels in another order: expected {expected}")
        if len(named) == 2 and not only_order:
            raise ValueError(f"{name} has the labels {found}, where {expected} were expected")
    return named[0] if named else known or given


def instance(value: Any, kind: type, name: str) -> None:
    """Refuse a value of another type."""
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be a {kind.__name__}, not a {type(value).__name__}")


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def positive(value: Any, name: str) -> float:
    """Return a scale: a number between `1 / LARGEST` and `LARGEST`."""
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    if not _is_number(value):
        raise ValueError(f"{name} must be a positive number, not {value!r}")
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {value}")
    if not 1 / LARGEST <= value <= LARGEST:
        raise ValueError(
            f"{name} must be between {1 / LARGEST:g} and {LARGEST:g}: change its units"
        )
    return float(value)


def whole(value: Any, name: str, least: int = 1) -> int:
    """Return a whole number from `least` to `LARGEST_COUNT`; 1e5 counts as one."""
    if not (_is_number(value) and least <= value < math.inf and value == int(value)):
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if int(value) > LARGEST_COUNT:
        raise ValueError(f"{name} must be at most 2**53, beyond which floats skip whole numbers")
    return int(value)


def within(
    values: ArrayLike, name: str, low: float, high: float = math.inf, strict: bool = False
) -> Floats:
    """Return an array of finite numbers between `low` and `high`, ends included unless `strict`."""
    if isinstance(values, int | float) and abs(values) <= LARGEST and low < values < high:
        return np.array(values, np.float64)
    array = finite_array(values, name)
    outside = (array <= low) | (array >= high) if strict else (array < low) | (array > high)
    if np.count_nonzero(outside):
        wanted = f"{'strictly ' * strict}between {low:g} and {high:g}"
        if high == math.inf:
            wanted = f"{'above' if strict else 'at least'} {low:g}"
        raise ValueError(f"{name} must be {wanted}, not {array[outside][0]:g}")
    return array


def number(
    value: Any, name: str, low: float = -math.inf, high: float = math.inf, strict: bool = False
) -> float:
    """Return one finite number, in the range of `within`."""
    array = within(value, name, low, high, strict)
    if array.ndim:
        raise ValueError(f"{name} must be a single number, but has shape {array.shape}")
    return float(array)


def level(value: Any, name: str) -> float:
    """Return a probability that is strictly between 0 and 1."""
    return number(value, name, 0, 1, strict=True)


def as_typed(value: float) -> Fraction:
    """The decimal that a person typed to get this float: 1/10 for 0.1."""
    return Fraction(repr(float(value)))


def counts(values: ArrayLike, name: str, least: int = 0) -> Floats:
    """Return whole numbers as floats, whose sums and products cannot overflow as integers do."""
    are_many_integers = (
        type(values) is np.ndarray and values.dtype.kind in "iu" and values.size > 1000
    )
    if are_many_integers and least <= np.min(values) <= np.max(values) <= LARGEST_COUNT:
        return np.array(values, np.float64, order="C")
    array = within(values, name, least, LARGEST_COUNT)
    if np.count_nonzero(np.floor(array) != array):
        raise ValueError(f"{name} must be whole numbers, not {array[array % 1 > 0][0]}")
    return array


def broadcast(**arrays: Floats) -> tuple[Floats, ...]:
    """Return the arrays in their common shape."""
    if len({array.shape for array in arrays.values()}) == 1:
        return tuple(arrays.values())
    shapes = " and ".join(f"{name} {array.shape}" for name, array in arrays.items())
    try:
        common = np.broadcast(*arrays.values())
    except ValueError:
        raise ValueError(f"the shapes of {shapes} do not broadcast") from None
    fits_in_memory(_costs.WORKING_COPIES * common.size, f"broadcasting {shapes}")
    return tuple(
        array if array.shape == common.shape else np.full(common.shape, array)
        for array in arrays.values()
    )


def binomial_counts(
    successes: ArrayLike, trials: ArrayLike, least_trials: int
) -> tuple[Floats, Floats]:
    """Return successes and trials, in one shape."""
    same_labels(labels(successes), labels(trials), "trials", only_order=True)
    k, n = broadcast(
        successes=counts(successes, "successes"), trials=counts(trials, "trials", least_trials)
    )
    if np.count_nonzero(k > n):
        raise ValueError(f"successes ({k[k > n][0]:.0f}) cannot exceed trials ({n[k > n][0]:.0f})")
    return k, n


def per_column(values: ArrayLike, dimension: int, name: str) -> Floats:
    """Return one `positive` number for each column."""
    array = np.atleast_1d(finite_array(values, name))
    if array.shape != (dimension,):
        raise ValueError(f"{name} needs one value for each of {dimension} column(s), not {array}")
    if (array <= 0).any():
        raise ValueError(f"{name} must be positive, not {array}")
    positive(array.min(), name)
    return array


def one_of(value: Any, options: Collection[Any], name: str) -> None:
    """Refuse a value that is not among the options."""
    if (type(value) is not str and np.ndim(value) != 0) or value not in list(options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")


def row_sums(array: Floats) -> Floats:
    """Sums along the last axis. On short rows, NumPy's `sum` takes five times as long."""
    return np.einsum("...j->...", array)


def probabilities(values: ArrayLike, name: str) -> Floats:
    """Return an array whose last axis is non-negative and sums to 1."""
    array = finite_array(values, name)
    if array.ndim == 0 or (array < 0).any() or (abs(row_sums(array) - 1) > 1e-6).any():
        raise ValueError(f"{name} must be non-negative and sum to 1")
    return array


def generator(seed: Seed) -> np.random.Generator:
    """Return the random generator that a seed stands for."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise ValueError(
            f"seed must be a non-negative integer, a NumPy Generator or None, not {seed!r}"
        ) from None
