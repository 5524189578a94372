"""Who each row belongs to, and when it was measured."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from adbench.errors import InputError
from adbench.tables import names
from adbench.tables.cells import words

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}|\d\d?[- ]?{_MONTH}[- ]?\d{{2,4}}"
    rf"|{_MONTH}[- ](\d\d?,? )?\d{{2,4}}|\d{{4}}-\d\d|\d\d?/\d{{4}})([ t,]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
CODE = re.compile(r"(?=.*\d)(?=.*[^\d.,])[^\W_][-\w./]*")  # as in P017 or 002_S_0413


def is_date(column: pd.Series) -> bool:
    if column.dtype == float:  # as a day number, or as 20240131
        named = re.search(r"date(?![a-z])|^dob$|^data$", str(column.name), re.IGNORECASE)
        return bool(named and column.median() > 3000)
    return _mostly(DATE, column)


def is_identifier(column: pd.Series) -> bool:
    """Whether a column's name or values mark it as a label for people or rows."""
    if names.role(str(column.name)) in ("person", "identifier", "row"):
        return True
    if column.dtype != float:
        distinct = column.nunique()
        return distinct >= max(8, column.count() / 20) and _mostly(CODE, column)
    if not _whole_numbers(column) or not column.is_unique or column.hasnans or len(column) < 8:
        return False
    # Measurements in so narrow a range would have ties, and would not rise row by row.
    size, span = len(column), np.ptp(column.to_numpy()) + 1
    rising = column.is_monotonic_increasing and size >= 20 and span < 20 * size
    return bool(span == size or size**2 / span > 25 or rising)


def person_column(table: pd.DataFrame, identifiers: Collection[str]) -> str | None:
    """Among the identifiers, the one for people."""
    roles = {name: names.role(name) for name in identifiers if names.role(name) != "row"}
    counts = {name: table[name].nunique() for name in roles}
    possible = [n for n in roles if counts[n] >= max(min(3, len(table)), len(table) / 100)]
    named = [name for name in possible if roles[name] == "person"]
    repeating = [name for name in named or possible if counts[name] < table[name].count()]
    if not repeating:  # a name with gaps identifies nobody, but a subject column should have none
        complete = (name for name in possible if not table[name].hasnans)
        return next(iter(named or complete), None)
    groups = table.groupby(repeating, dropna=False).ngroups
    if any(table[name].nunique(dropna=False) != groups for name in repeating):
        raise InputError(
            f"The columns {' and '.join(map(repr, repeating))} each repeat like a person's "
            "identifier. Name the right one with --subject."
        )
    return repeating[0]


def check_no_hidden_people(column: pd.Series, y: np.ndarray) -> None:
    """Refuse a column whose equal values share a diagnosis, when near values do not."""
    if column.dtype == float and not (
        _whole_numbers(column) and column.max() - column.min() >= len(column) / 20
    ):
        return
    known = (y >= 0) & column.notna().to_numpy()
    codes = pd.factorize(column[known], sort=True)[0]
    order = np.argsort(codes, kind="stable")
    same, agree = np.diff(codes[order]) == 0, np.diff(y[known][order]) == 0
    within, between = agree[same], agree[~same]
    if len(within) < 10 or len(between) < max(10, len(codes) / 20) or within.mean() < 0.75:
        return
    error = np.sqrt(0.25 / len(within) + 0.25 / len(between))
    counting = column.dtype == float and column.diff().iloc[1:].isin((0, 1)).all()
    if within.mean() - between.mean() > 4 * error or (counting and within.mean() > 0.95):
        raise InputError(
            f"Column '{column.name}' repeats like a person's identifier. If it is one, give "
            f"--subject '{column.name}'. If not, give the right --subject, or name the column "
            "in --features or --drop."
        )


def people_in(column: pd.Series) -> np.ndarray:
    """Each row's person. Spellings that differ only in case are one person."""
    text = words(column)
    if text.hasnans:
        raise InputError(
            f"Row {text.index[text.isna()][0]}, column '{column.name}': the person is missing. "
            "Fill in every row, or delete the rows that are not people."
        )
    if len(rounded := text[text.str.fullmatch(r"\d[.,]\d+E\+\d\d")]):
        raise InputError(
            f"Row {rounded.index[0]}, column '{column.name}': a spreadsheet has rounded the "
            "identifier. Export the table again, with this column as text."
        )
    return text.groupby(text.str.casefold()).transform("first").to_numpy(str)


def time_order(table: pd.DataFrame, people: np.ndarray) -> np.ndarray:
    """Row positions that put each person's visits in order, within that person's own places."""
    person = pd.factorize(people)[0]
    order = np.arange(len(table))
    if person.max() + 1 == len(person):
        return order
    clocks = [
        *(_days(column) for _, column in table.items() if is_date(column)),
        *(_visits(table[name]) for name in table.columns if names.role(name) == "visit"),
        *(table[n] for n in table.columns if names.role(n) == "age" and table[n].dtype == float),
    ]
    repeated = pd.Series(person).duplicated(keep=False).to_numpy()
    usable = [clock.to_numpy(float) for clock in clocks if not clock[repeated].hasnans]
    order[np.argsort(person, kind="stable")] = np.lexsort([*reversed(usable), person])
    return order


def _days(column: pd.Series) -> pd.Series:
    """Dates as numbers; all missing if day and month cannot be told apart."""
    if column.dtype == float:
        return column
    parts = column.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").astype(float).max()
    if parts.max() <= 12:
        return pd.Series(np.nan, column.index)
    day_first = bool(parts.iloc[0] > 12)
    dates = pd.to_datetime(column, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    return dates.rank()


def _visits(column: pd.Series) -> pd.Series:
    """Visit codes such as bl, m06 and m12 as numbers; all missing if their units differ."""
    if column.dtype == float:
        return column
    start = {"sc": -2, "screening": -2, "bl": -1, "baseline": -1}
    parts = column.str.casefold().str.extract(r"^(\D*)(\d+)\D*$")
    counted = parts[1].astype(float) if parts[0].nunique() == 1 else np.nan
    return column.str.casefold().map(start).astype(float).fillna(counted)


def _mostly(pattern: re.Pattern[str], column: pd.Series) -> bool:
    sample = column.dropna().head(200)
    return sum(bool(pattern.fullmatch(word)) for word in sample) > 0.8 * len(sample)


def _whole_numbers(column: pd.Series) -> bool:
    values = column.to_numpy()
    return all(not np.any(part > np.floor(part)) for part in (values[:50], values))
