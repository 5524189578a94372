"""Dates, however they are written, and the order of each person's visits."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from adbench.data.tables import codes, encoding, names
from adbench.data.tables.cells import is_whole, mostly
from adbench.errors import InputError

EARLIEST_YEAR = 1700  # BIDS hides real dates by moving them to before 1925
FORMATS = (
    *("%Y %m %d", "%Y%m%d", "%m %d %Y", "%d %m %Y", "%m %d %y", "%d %m %y"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%d %B %Y", "%B %d %Y"),
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}|\d\d?[- ]?{_MONTH}[- ]?\d{{2,4}}"
    rf"|{_MONTH}[- ](\d\d?,? )?\d{{2,4}}|\d{{4}}-\d\d|\d?\d?/\d{{4}})([ t,]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
NAMED = re.compile(r"date(?![a-z])|datum|fecha|birthday|^dob$|^data$", re.IGNORECASE)


def is_date(column: pd.Series) -> bool:
    if column.dtype != float:
        return mostly(DATE, column, 0.5)
    if NAMED.search(str(column.name)):
        return bool(column.median() > 3000)
    days = (head := column.to_numpy()[:200])[np.isfinite(head)]
    if len(days) < 30 or not is_whole(days):
        return False
    excel = (days >= 36526) & (days < 48000)  # its day numbers from 2000 to 2031
    compact = (days > 19e6) & (days < 21e6) & (days % 1e4 <= 1231)  # as 20240131
    return bool(excel.all() or compact.all())


def read_dates(column: pd.Series, month_first: bool = False) -> pd.Series:
    """A column's days, in the one format that fits all of it. `month_first` settles a doubt."""
    text = column.convert_dtypes().astype("string").str.strip().replace({"": pd.NA})
    text = text.str.replace(r"[T ]\d\d?:\d\d.*", "", regex=True)
    text = text.str.replace(r"[-/., ]+", " ", regex=True)
    fitting = []
    for form in FORMATS:
        dates = pd.to_datetime(text, format=form, errors="coerce").astype("datetime64[s]")
        if dates.count() == text.count() and not (dates.dt.year < EARLIEST_YEAR).any():
            fitting.append(dates)
    if fitting and (month_first or all(dates.equals(fitting[0]) for dates in fitting)):
        return fitting[0]
    cause = "could be day first or month first" if fitting else "are not all written in one way"
    raise InputError(f"The dates in column '{column.name}' {cause}. Write them as 2024-01-31.")


def read_times(column: pd.Series, missing: Sequence[str]) -> np.ndarray:
    """The column that --time names, as dates, numbers or visit codes, less codes for missing."""
    listed, settled = codes.stated_for(str(column.name), missing)
    column = codes.without(column, listed)
    if column.dtype != float and is_date(column):
        return read_dates(column).to_numpy()
    column = encoding.measured(column, [])
    suspects = {} if settled else codes.judge(column)
    codes.settle({str(column.name): suspects})
    column = column.mask(column.isin(suspects))
    known = column.dropna()
    dated = known.dtype == float and len(known) and known.between(EARLIEST_YEAR * 1e4, 22e6).all()
    return (read_dates(column) if dated else column).to_numpy()  # as in 20240131


def time_order(table: pd.DataFrame, people: np.ndarray) -> np.ndarray:
    """Row positions that put each person's visits in order, within that person's own places."""
    person = pd.factorize(people)[0]
    order = np.arange(len(table))
    if person.max() + 1 == len(person):
        return order
    clocks = [
        *(column for _, column in table.items() if is_date(column)),
        *(table[n] for role in ("visit", "age") for n in table.columns if names.role(n) == role),
    ]
    repeated = pd.Series(person).duplicated(keep=False).to_numpy()
    usable = [time for time in map(times_in, clocks) if not np.isnan(time[repeated]).any()]
    order[np.argsort(person, kind="stable")] = np.lexsort([*reversed(usable), person])
    return order


def times_in(column: pd.Series) -> np.ndarray:
    """Dates, or visit codes such as bl and m06, as numbers; NaN if their order is in doubt."""
    if column.dtype == float:
        return column.to_numpy()
    places, distinct = pd.factorize(column)
    text = pd.Series(distinct).str.casefold()
    parts = text.str.extract(r"^(\D*)(\d+)\D*$")
    times = text.map({"sc": -2, "screening": -2, "bl": -1, "baseline": -1}).astype(float)
    times = times.fillna(parts[1].astype(float) if parts[0].nunique() == 1 else np.nan)
    with suppress(InputError):
        if is_date(column):
            since = read_dates(pd.Series(distinct)) - pd.Timestamp(0).as_unit("s")
            times = since.dt.days.astype(float)
    return np.append(times, np.nan)[places]
