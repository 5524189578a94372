"""From a grid of cells to a tidy table: one header, then a row per sample."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, islice

import numpy as np
import pandas as pd

from adbench.data.tables import names
from adbench.data.tables.cells import decimal_mark, is_number, numbers, plain, typed, words
from adbench.errors import InputError

HEAD = 60  # rows searched for the header
ROW = "row"  # the name of a tidy table's index, which holds row numbers as a spreadsheet shows them
NO_NAME = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__")
SUMMARY = re.compile(
    r"((\w+ |sub)?totale?s?( (sample|patients|subjects|general))?|sum(me|a)?|gesamt|means?|average"
    r"|avg|median|mittelwert|moyenne|média|promedio|std|stdev|minimum|maximum)"
    r"(\W+(n\b|sd\b|\d).*)?\W*",  # as in Total (n = 60)
    re.IGNORECASE,
)

MAX_BYTES = 4 << 30  # once unpacked
MAX_CELLS = 500_000_000
SMALLER = "Save only the rows and columns that you need."

Tables = dict[str, Callable[[], pd.DataFrame]]  # the readers of a file's tables, by name


class NoTable(InputError):
    """A file or sheet is empty, or holds only a few words."""

    def __init__(self, message: str = "It is empty, or has no rows under its header.") -> None:
        super().__init__(message)


def check_size(size: int = 0, cells: int = 0) -> None:
    if size > MAX_BYTES or cells > MAX_CELLS:
        raise InputError(
            f"It is past the limit of {MAX_BYTES >> 30} GiB, unpacked, or {MAX_CELLS:,} cells. "
            + SMALLER
        )


def header_row(rows: Sequence[Sequence[str]], known: Collection[str] = ()) -> int:
    """The first well-filled row with no fuller row of words soon after it.

    One that has the `known` names is preferred.
    """
    filled = [[cell for cell in row if cell.strip()] for row in rows[:HEAD]]
    if not any(filled):
        raise NoTable
    widths = sorted(len(cells) for cells in filled if cells)
    usual = widths[len(widths) * 3 // 4]
    possible = [
        place
        for place, cells in enumerate(filled)
        if len(cells) > usual / 2
        and not any(
            len(later) > len(cells) and not any(is_number(plain(cell)) for cell in later)
            for later in filled[place + 1 : place + 10]
        )
    ]
    named = (p for p in possible if all(names.matching(name, filled[p]) for name in known))
    return next(named, possible[0])


def is_remark(cells: Iterable[object]) -> bool:
    """Whether a row is blank, or holds just a comment or a footnote."""
    filled = list(islice((text for cell in cells if pd.notna(cell) and (text := plain(cell))), 2))
    return len(filled) < 2 and all(re.search(r"^[#*`]|: |( \S+){2}", text) for text in filled)


def tidy(
    frame: pd.DataFrame, text: Iterable[str] = (), every_row: bool = False, mark: str | None = None
) -> pd.DataFrame:
    """Any data frame as `read_table` would return it, or else with `every_row` that it has.

    `mark` is the decimal mark, if it is known.
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The data must be a path or a DataFrame, not a {type(frame).__name__}.")
    if frame.index.name != ROW:
        if any(frame.index.names) or not pd.api.types.is_numeric_dtype(frame.index):
            spare = [name for name in frame.index.names if name and name in frame]
            frame = frame.drop(columns=spare).rename_axis([n or "" for n in frame.index.names])
            frame = frame.reset_index(allow_duplicates=True)
        frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name=ROW))
    titles = [plain(name) for name in frame.columns]
    kept = verbatim(titles, text)
    columns = [c if c.dtype.kind in "iuf" else c.astype("string") for _, c in frame.items()]
    heads = (c.array[:300].to_numpy(na_value="") for c in columns if c.dtype == "string")
    mark = mark or decimal_mark(chain.from_iterable(heads))
    table: dict[str, pd.Series] = {}
    for place, (title, column) in enumerate(zip(titles, columns, strict=True), 1):
        dash = names.role(title) not in names.VERBATIM
        values = words(column, dash) if title in kept else typed(column, mark)
        if NO_NAME.fullmatch(title):
            counter = not table and values.dtype == float and values.dropna().is_unique
            if counter or values.isna().all():
                continue  # a saved row index, or padding
            title = f"{names.UNNAMED} {place}" if table else names.ROW_NAME
        while title in table and not values.equals(table[title]):
            title += names.REPEATED
        table[title] = values
    frame = pd.DataFrame(table, frame.index, copy=False)
    return frame if every_row else _samples(frame, kept)


def verbatim(titles: Sequence[str], text: Iterable[str]) -> set[str]:
    """The columns that stay words, so that 007 is not 7: identifiers, and those in `text`."""
    named = {title for name in text for title in names.matching(name, titles)}
    return named | {t for t in titles if names.role(t) in names.VERBATIM}


def empty_rows(table: pd.DataFrame) -> np.ndarray:
    """Which rows have no value at all. A few columns usually show that there are none."""
    empty = np.ones(len(table), bool)
    for _, column in table.items():
        empty &= column.isna().to_numpy()
        if not empty.any():
            break
    return empty


def _samples(table: pd.DataFrame, text: set[str]) -> pd.DataFrame:
    """The table less its empty rows and footnotes."""
    table = table[~empty_rows(table)]
    while table.shape[1] > 1 and len(table) and is_remark(table.iloc[-1]):
        last = table.iloc[-1].dropna()
        if (table[last.index[0]] == last.iloc[0]).sum() > 1:
            break  # a class with a long name
        table = tidy(table.iloc[:-1], text, every_row=True)
    if table.empty:
        raise NoTable
    for name in table.tail(8).notna().idxmax(axis=1).unique():  # where the last rows start
        check_no_summary(table[name], last=8)
    return table


def check_header(table: pd.DataFrame) -> None:
    """Refuse a header whose cells would pass for one more row of their columns."""

    def fits(title: str, column: pd.Series) -> bool:
        if column.dtype != float:
            return (column == title).sum() > 1
        low, high = column.min(), column.max()
        return 2 * low - high <= numbers(pd.Series([title]))[0][0] <= 2 * high - low

    titles = [name.split(names.REPEATED)[0] for name in table.columns[:50]]
    counted = np.diff([int(title) for title in titles if title.isdigit()]).tolist()
    if any(map(names.role, set(titles) - {names.ROW_NAME})) or set(counted[:2]) == {1}:
        return
    columns = [table[name] for name in table.columns[: len(titles)]]
    if sum(map(fits, titles, columns, strict=True)) >= max(len(titles) / 2, 2):
        raise InputError(
            "The table has no header: its first row holds values like the others. Add a row that "
            "names the columns."
        )


def check_no_summary(column: pd.Series, last: int = 0) -> None:
    """Refuse a rare word such as Total, anywhere in a column or in its `last` rows."""
    for word in () if column.dtype == float else column.iloc[-last:].dropna().unique():
        if SUMMARY.fullmatch(word) and len(rows := column.index[column == word]) < 4:
            raise InputError(
                f"Row {rows[0]} is a summary, not a person: column '{column.name}' says "
                f"'{word}'. Delete the row."
            )
