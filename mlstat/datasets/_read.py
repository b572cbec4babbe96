"""Read named columns from a user's CSV file, as people really save one.

A cell that can be read in two ways is an error, and rows of sums or means are not data.
"""

from __future__ import annotations

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from mlstat._progress import progress

MISSING = ["", "na", "n/a", "#n/a", "nan", "null"]
LONGEST_CELL = 2**31 - 1  # the most that the csv module takes on Windows


def read_table(
    path: str | Path,
    numbers: Sequence[str] = (),
    texts: Sequence[str] = (),
    *,
    decimal: str | None = None,
    thousands: str | None = None,
    date_format: str | None = None,
    encoding: str = "utf-8-sig",
    quoted: bool = True,
) -> Any:
    """The columns of a CSV file that have these names, whatever their case, as a DataFrame.

    A column among `numbers` may hold dates instead. Rows with a missing value and rows of
    totals are left out, and a printed line says so. The index is each row's number in the file.

    Args:
        path: The CSV file.
        numbers: The columns to read as numbers or dates.
        texts: The columns to read as text.
        decimal: The decimal mark, if no cell proves it.
        thousands: The mark between thousands, if no cell proves it.
        date_format: A format for `strptime`, if the dates can be read in two ways.
        encoding: The file's encoding.
        quoted: If False, a quotation mark is an ordinary character.

    Returns:
        A DataFrame with the columns `numbers`, and then `texts`.

    >>> from mlstat import datasets
    >>> read_table(datasets.path("penguins"), numbers=["body_mass_g"], texts=["species"]).shape
    Left out 2 row(s) with a missing value, starting at row 5.
    (342, 2)

    Taught in: ch-ab-tests
    """
    numbers, texts = ([given] if isinstance(given, str) else [*given] for given in (numbers, texts))
    names = numbers + texts
    if not names:
        raise ValueError("Name the columns to read, in numbers or texts.")
    try:
        content = unicodedata.normalize("NFC", Path(path).read_text(encoding))
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not in the encoding {encoding}. Save it as CSV UTF-8, "
            'or name its encoding, as in encoding="cp1252" or "utf-16".'
        ) from error
    usual_limit = csv.field_size_limit(LONGEST_CELL)
    try:
        above, separator = _find_header(content, names)
        header, cells = _split(content, above, separator, quoted)
    finally:
        csv.field_size_limit(usual_limit)
    for name in names:
        if header.count(_key(name)) > 1 or names.count(name) > 1:
            raise ValueError(f"The column {name!r} is named more than once.")
    places = [header.index(_key(name)) for name in names]
    table = cells[places].set_axis(names, axis=1)
    plain = {name: plain_numbers(table[name], decimal, thousands) for name in numbers}
    if len(totals := rows_of_totals(cells, list(plain.values()))):
        print(f"Left out {len(totals)} row(s) of totals or means, starting at row {totals[0]}.")
    table = _complete_rows(table.drop(totals), numbers)
    dots_are_clear = separator == "," or bool(decimal or thousands)
    for name in numbers:
        dates = as_dates(table[name], date_format)
        table[name] = (
            as_numbers(table[name], plain[name], dots_are_clear) if dates is None else dates
        )
    return table


def _key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name).strip().casefold()


def _find_header(content: str, names: list[str]) -> tuple[int, str]:
    """The number of lines above the header, and its separator."""
    lines = content.split("\n", 100)[:100]
    for above, line in enumerate(lines):
        # A lone name is a header under any separator, so the commonest in its line comes first.
        for separator in sorted(",;\t|", key=line.count, reverse=True):
            row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if set(map(_key, names)) <= set(map(_key, row)):
                return above, separator
    raise ValueError(
        f"No line near the top names the columns {names}. The file starts "
        f"{lines[0][:80]!r}. Check the names, or add a header."
    )


def _split(content: str, above: int, separator: str, quoted: bool) -> tuple[list[str], Any]:
    """The header's keys, and the cells below it, without empty rows or copies of the header."""
    reader = csv.reader(
        io.StringIO(content.split("\n", above)[-1]),
        delimiter=separator,
        skipinitialspace=separator != "\t",
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
    )
    header: list[str] = []
    cells: list[str] = []  # flat, since a list for each row would keep the garbage collector busy
    kept, number = [], above + 1
    try:
        with progress("reading rows") as advance:
            for given in reader:
                row = list(map(str.strip, given))
                header = header or row
                if any(row[(width := len(header)) :]):
                    raise csv.Error(f"it has {len(row)} cells, and the header has {width}")
                row = row[:width] + [""] * (width - len(row))
                if any(row) and row != header:
                    cells += row
                    kept.append(number)
                number += 1
                advance()
    except csv.Error as error:
        raise ValueError(
            f"Row {number} is not part of a regular table ({error}). Put quotes "
            "round any cell that holds the separator, or try quoted=False."
        ) from error
    table = np.array(cells, object).reshape(len(kept), len(header))
    return list(map(_key, header)), import_pandas().DataFrame(table, kept, dtype=str)


def _complete_rows(table: Any, numbers: list[str]) -> Any:
    missing = (table == "").any(axis=1)
    for name in numbers:
        missing |= table[name].str.casefold().isin(MISSING)
    if missing.all():
        raise ValueError(f"No row has a value in each of the columns {list(table)}.")
    if missing.any():
        first = missing.idxmax()
        print(f"Left out {missing.sum()} row(s) with a missing value, starting at row {first}.")
    return table[~missing].copy()


# Three fields, a year and a month, or a month's name and a year. No number looks like these.
DATE = (
    r"\d{1,4}([-/])\d\d?\1\d|\d\d?\.\d\d?\.\d|\d{4}\.\d\d\.\d|\d{4}-\d\d$|.*[A-Za-z]{3}.*\b\d{4}\b"
)
# Cells that can be read in only one way, and the decimal and thousands marks that they prove.
PROOFS = [
    (r"\d{1,3}(\.\d{3})+,\d+|\d{1,3}(\.\d{3}){2,}", ",", "."),
    (r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,}", ".", ","),
    (r"\d+,(\d\d?|\d{4,})|(0|\d{4,}),\d+", ",", None),
]


def plain_numbers(column: Any, decimal: str | None, thousands: str | None) -> Any:
    """The cells as Python would write them: a point for decimals, and no mark for thousands."""
    plain = column.str.replace("\N{MINUS SIGN}", "-")
    if not (decimal or thousands) and (is_marked := plain.str.contains(r",|\..*\.")).any():
        marked = plain[is_marked].str.lstrip("+-")
        proved = (marks for cell, *marks in PROOFS if marked.str.fullmatch(cell).any())
        decimal, thousands = next(proved, (None, None))
    if thousands:
        mark = r"\s" if thousands.isspace() else re.escape(thousands)
        plain = plain.str.replace(re.compile(rf"{mark}(?=\d{{3}}\b)"), "", regex=True)
    if decimal == "," or thousands == ".":
        plain = plain.mask(plain.str.contains(".", regex=False), "").str.replace(",", ".")
    return plain


def as_numbers(column: Any, plain: Any, dots_are_clear: bool) -> Any:
    """The values of the column's `plain_numbers`."""
    plain = plain.reindex(column.index)
    if not dots_are_clear:  # commas are free to be decimal marks, so 1.234 may be over a thousand
        dotted = column[column.str.contains(".", regex=False) & (column == plain)]
        if len(dotted) and dotted.str.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}").all():
            raise _fault(dotted, 'can be read in two ways. Give decimal="." or thousands="."')
    values = import_pandas().to_numeric(plain, errors="coerce").astype(float)
    if not (are_finite := np.isfinite(values)).all():
        advice = 'Mend it, or give the marks, as in decimal="," or thousands=","'
        raise _fault(column[~are_finite], f"is not a plain number. {advice}")
    return values


def as_dates(column: Any, date_format: str | None) -> Any:
    """The column's dates, in the one format that fits them all. None if it holds something else."""
    pd, first = import_pandas(), column.iloc[0]
    if not (re.match(DATE, first) or date_format):
        return None
    formats = [date_format or "ISO8601"]
    if not (date_format or re.match(r"\d{4}-", first)):
        with warnings.catch_warnings(action="ignore"):  # pandas warns when only one order fits
            orders = [False] if first[:4].isdigit() else [False, True]
            formats += [pd.tseries.api.guess_datetime_format(first, order) for order in orders]
    # Offsets from UTC change with the seasons, and pandas takes mixed ones only as UTC.
    readings = [
        pd.to_datetime(column, format=form, errors="coerce", utc=True).dt.tz_localize(None)
        for form in dict.fromkeys(formats)
        if form
    ]
    best = max(readings, key=lambda dates: dates.count())
    advice = 'Give the format, as in date_format="%d/%m/%Y"'
    if not best.count() and not re.match(DATE, first):
        return None
    if best.hasnans:
        raise _fault(
            column[best.isna()], f"is not a date, or not in the format of the others. {advice}"
        )
    for other in readings:
        if not other.hasnans and len(unclear := column[other != best]):
            raise _fault(unclear, f"can be read in two ways. {advice}")
    return best


def _fault(cells: Any, problem: str) -> ValueError:
    return ValueError(f"Row {cells.index[0]}: {cells.iloc[0]!r} in {cells.name!r} {problem}.")


MOST_ROWS = 8
USUAL_LABEL = r"(grand |sub)?(totals?|sums?|means?|averages?|avg|median)\W*"
# These count only below a row of totals, since Max may be a person.
LATER_LABEL = r"(min(imum)?|max(imum)?|range|count|n|variance|sd|std?\W*(dev)?|standard \w+)\W*"
COINCIDENCE = 1e-3  # a row that matches the means by a smaller chance than this is no datum


def rows_of_totals(cells: Any, numbers: list[Any]) -> Any:
    """The index of the rows that sum up others. `numbers` are some columns, as `plain_numbers`."""
    values = [import_pandas().to_numeric(column, errors="coerce") for column in numbers]
    columns = [pair for pair in zip(numbers, values, strict=True) if pair[1].count()]
    # Footnotes may follow the totals.
    stop = max((np.flatnonzero(v.notna())[-1] + 1 for _, v in columns), default=len(cells))
    end = next(
        (
            end
            for end in range(max(stop - MOST_ROWS, 1), stop)
            if all(_sums_up(cells, columns, row, end) for row in range(end, stop))
        ),
        stop,
    )
    amounts = [column.to_numpy(float)[:end] for _, column in columns]
    subtotals = _subtotals(cells[:end], amounts) if amounts else []
    return cells.index[[*subtotals, *range(end, stop)]]


def _subtotals(cells: Any, columns: list[Any]) -> list[int]:
    """The rows that say "total", if in some column each adds up a run next to it, or all rows."""
    says_total = cells.apply(lambda column: column.str.contains(r"(?i)\b(?:sub)?totals?\b"))
    labelled = says_total.any(axis=1).to_numpy()
    rows, run = np.flatnonzero(labelled), np.cumsum(labelled)[~labelled]
    if len(set(run)) == len(run):  # a row that repeats one other proves nothing
        return []
    for column in columns:
        sums = np.bincount(run, np.nan_to_num(column[~labelled]), len(rows) + 1)
        totals = np.array([sums[:-1], sums[1:], np.full(len(rows), sums.sum())])
        if column[rows].any() and np.isclose(totals, column[rows], 1e-3, 0).any(axis=0).all():
            return list(rows)
    return []


def _sums_up(cells: Any, columns: list[tuple[Any, Any]], row: int, end: int) -> bool:
    """Whether a row is labelled as a total, or holds only sums and means of the rows before `end`.

    A datum can equal the mean of the others, so that alone must be an unlikely coincidence.
    """
    place, label = next((j, cell) for j, cell in enumerate(cells.iloc[row]) if cell)
    is_new = not (cells.iloc[:end, place] == label).any()
    usual = f"{USUAL_LABEL}|{LATER_LABEL}" if row > end else USUAL_LABEL
    if is_new and re.fullmatch(usual, label.casefold()):
        return True
    # A word or a gap that heads a column of numbers or dates is a label, in any language.
    first = cells.iloc[:, 0]
    is_label = not re.search(r"\d", first.iloc[row]) and first.iloc[:end].str.contains(r"\d").all()
    chance = 1.0
    for written, values in columns:
        value, above = values.iloc[row], values.iloc[:end].dropna()
        if not np.isfinite(value) or len(above) < 2:
            continue
        # The sheet may have rounded this cell, and those above it.
        unit = 10.0 ** int(Decimal(written.iloc[row]).as_tuple().exponent)
        slack = 0.51 * unit + 1e-12 * abs(value)
        is_sum = abs(value - above.sum()) <= slack * (np.sqrt(len(above)) if unit < 1 else 1)
        is_mean = abs(value - above.mean()) <= slack
        if is_label == (is_sum or is_mean):  # a label needs one match, and any other row needs all
            return bool(is_label)
        if is_sum:
            chance *= not (len(above) > 2 and abs(value) > above.abs().max() + slack)
        elif is_mean:
            chance *= unit / max(above.std(), unit)
    return chance < COINCIDENCE


def import_pandas() -> Any:
    """pandas, which the rest of the package does without."""
    try:
        import pandas as pd
    except ImportError as error:
        raise ImportError("reading a table needs pandas: run `pip install pandas`") from error
    return pd
