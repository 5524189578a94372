"""From a tidy table's columns to features."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from adbench.errors import InputError
from adbench.tables import names
from adbench.tables.cells import is_number, numbers, words

MAX_CATEGORIES = 30

# A column of one of these pairs becomes a single feature, named after the pair's first word.
SEXES = {
    **dict.fromkeys(("male", "m", "man", "men", "masculino", "homme", "männlich"), "male"),
    **dict.fromkeys(("female", "f", "w", "woman", "women", "feminino", "femenino"), "female"),
    **dict.fromkeys(("femme", "weiblich"), "female"),
}
ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "t"), "yes"),
    **dict.fromkeys(("no", "n", "false", "f"), "no"),
}
PAIRS = {"male": "female", "yes": "no"}

CODES = (99, 999, 9999, 99999, -1, -4, -9, -99, -999, -9999)  # that may stand for a missing value


def measured(column: pd.Series) -> pd.Series:
    """A column as float64, or as words if it is one of categories. Refuses a mixture."""
    if column.dtype != float:
        values, strays = numbers(column)
        is_value = ~np.isnan(values)
        leading = column[strays].str.match(r"\W{0,2}\d").sum()
        if strays.any() and (
            is_value.sum() >= strays.sum()
            or column[is_value].nunique() > np.clip(column[strays].nunique(), 2, 4)
            or (leading > strays.sum() / 2 and column.nunique() > MAX_CATEGORIES / 3)
            or all(map(is_number, column[strays].unique()))
        ):
            raise _stray(column[strays])
        if strays.any():
            return spelled(column)
        column = pd.Series(values, column.index, name=column.name)
    if (infinite := np.isinf(column.to_numpy())).any():
        raise _stray(column[infinite].astype(str))
    return column


def spelled(column: pd.Series) -> pd.Series:
    """Words with one spelling for each category."""
    known = SEXES if names.role(str(column.name)) == "sex" else ANSWERS
    counts = column.value_counts()
    paired = {word.casefold() for word in counts.index} <= {*known, "none"}
    spellings: dict[str, object] = {**known, "none": np.nan} if paired or known is SEXES else {}
    return column.map({w: spellings.setdefault(w.casefold(), w) for w in counts.index})


def categories(column: pd.Series) -> list[str] | None:
    """The categories that get a feature each, or None if the column is free text."""
    found = sorted(column.dropna().unique(), key=str.casefold)
    for first, second in PAIRS.items():
        if set(found) <= {first, second}:
            return [first]
    return found if len(found) <= min(MAX_CATEGORIES, max(column.count() / 2, 2)) else None


def indicators(column: pd.Series, wanted: Sequence[str]) -> dict[str, np.ndarray]:
    """A 0/1 feature for each category, which is missing where the column is."""
    codes, found = pd.factorize(column)
    folded = [word.casefold() for word in found]
    return {
        f"{column.name}={category}": np.array(
            [*(word == category.casefold() for word in folded), np.nan]
        )[codes]
        for category in wanted
    }


def encoded_like(column: pd.Series, wanted: Sequence[str]) -> list[np.ndarray]:
    """New rows of a text column, as the features that an earlier table gave."""
    column = spelled(words(column))
    known = {word.casefold() for word in wanted} | {PAIRS.get(word) for word in wanted}
    for row, word in column.dropna().drop_duplicates().items():
        if word.casefold() not in known:
            raise InputError(
                f"Row {row}, column '{column.name}': '{word}' was not in the training data, which "
                f"has {', '.join(sorted(filter(None, known)))}. Correct it or leave the cell empty."
            )
    return list(indicators(column, wanted).values())


def as_numbers(column: pd.Series) -> pd.Series:
    """A column that must be numeric."""
    column = measured(column)
    if column.dtype != float:
        raise _stray(column.dropna())
    return column


def without_codes(columns: dict[str, pd.Series]) -> list[str]:
    """Blank, in place, codes such as 999 that lie far outside their column. Returns the columns.

    A negative code that is plain in one column is also blanked where nothing else is negative.
    """
    suspects = {}
    for name, column in columns.items():
        values = column.to_numpy()
        if column.dtype == float and {np.fmin.reduce(values), np.fmax.reduce(values)} & {*CODES}:
            suspects[name] = values[~np.isnan(values)]
    plain = {name: _far_codes(values) for name, values in suspects.items()}
    negative = {code for codes in plain.values() for code in codes if code < 0}
    for name, values in suspects.items():
        if (below := set(values[values < 0])) <= negative:
            plain[name] |= below
        columns[name] = columns[name].mask(columns[name].isin(plain[name]))
    return [name for name, codes in plain.items() if codes]


def _far_codes(values: np.ndarray) -> set[float]:
    is_code = np.isin(values, CODES)
    found, rest = set(values[is_code]), values[~is_code]
    low, high = (rest.min(), rest.max()) if len(rest) else (0, 0)
    far = {code for code in found if code <= -99 and low >= 0}
    if len(rest) >= 10 and (span := high - low):
        far |= {code for code in found if code > high + 2 * span or code < low - 10 * span}
        far |= {code for code in found if code < min(low - span, 0) and low >= 0}
    return far


def _stray(cells: pd.Series) -> InputError:
    not_numbers = cells[~cells.map(is_number).astype(bool)]
    row, word = next(iter((not_numbers if len(not_numbers) else cells).items()))
    place = f"Row {row}, column '{cells.name}': '{word[:30]}'"
    if is_number(word):
        return InputError(
            f"{place} could have a decimal mark or a thousands separator. Save the column with "
            f"decimal points and no separators, or leave it out with --drop '{cells.name}'."
        )
    return InputError(
        f"{place} is not a number. Correct or empty the cell, delete the row if it holds units "
        f"or totals, or leave the column out with --drop '{cells.name}'."
    )
