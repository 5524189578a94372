"""Deciding how a column becomes features, and making them. New rows take the same path."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from adbench.contracts.cohort import SMALLEST_GROUP
from adbench.contracts.schema import Column
from adbench.data.tables import cells, codes, names
from adbench.data.tables.cells import MISSING_AMONG_NUMBERS, folded, mostly, numbers, words
from adbench.errors import InputError

MAX_CATEGORIES = 30
RARE = "(rare)"  # the category of every word that too few people share

SEXES = {
    **dict.fromkeys(("male", "m", "man", "men", "masculino", "homme", "hombre"), "male"),
    **dict.fromkeys(("female", "f", "w", "woman", "women", "feminino", "femenino"), "female"),
    **{"männlich": "male", "weiblich": "female", "femme": "female", "mujer": "female"},
}
ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "t", "checked"), "yes"),
    **dict.fromkeys(("no", "n", "false", "f", "unchecked", "none"), "no"),
}
PAIRS = ("male", "female"), ("yes", "no")  # each gives one feature, named after its first word
TICKS = {"x", "✓", "✔"}
CHECKBOX = re.compile(r"___\w+$|\(choice=")  # REDCap's names for one
LIMIT = re.compile(r"^[<>≤≥]=? ?(?=[-.\d])|(?<=\d) ?\+$")  # as in <200 and 90+
QUANTITY = re.compile(r"[-+~]?[\d.,]+ ?[^\d\s]{0,7}")  # as in 12 mg, but no street address


def measured(column: pd.Series, notes: list[str], numeric: bool = False) -> pd.Series:
    """A column as float64, or as words unless it must be `numeric`. Refuses a mixture."""
    if column.dtype != float:
        bare = column.map({word: LIMIT.sub("", word) for word in column.dropna().unique()})
        values, strays = numbers(bare.astype(object))
        exact = column[~np.isnan(values) & (bare == column)]
        odd = column[strays]
        if not (
            numeric
            or len(exact) >= column.count() / 2
            or exact.nunique() > np.clip(odd.nunique(), 2, 4)
            or (odd.nunique() > MAX_CATEGORIES / 3 and mostly(QUANTITY, odd, 0.5))
            or mostly(re.compile(r"[-\d.,]*[.,]\d{3}"), odd, 0.99)
        ):
            return column
        if strays.any():
            raise _stray(odd)
        if (~np.isnan(values)).sum() > len(exact):
            notes.append(f"In '{column.name}', a limit such as <200 or 90+ was read as its bound.")
        column = pd.Series(values, column.index, name=column.name)
    if (infinite := np.isinf(column.to_numpy())).any():
        raise _stray(column[infinite].astype(str))
    return column


def is_checkbox(column: pd.Series) -> bool:
    """Whether a column has a mark for yes, and nothing for no."""
    marks = {word.casefold() for word in column.dropna().unique()}
    named = len(marks) == 1 and CHECKBOX.search(str(column.name)) and not marks & ANSWERS.keys()
    return bool(named or (marks and marks <= TICKS))


def spelled(column: pd.Series) -> pd.Series:
    """Words with one spelling for each category."""
    if is_checkbox(column):
        return column.notna().map({True: "yes", False: "no"}).astype(object)
    known = SEXES if names.role(str(column.name)) == "sex" else ANSWERS
    used = {word.casefold() for word in column.dropna().unique()}
    said = {known[word] for word in used - {"none"} if word in known}
    others = used - known.keys() - MISSING_AMONG_NUMBERS
    # Beside an unknown letter, M need not be male: H and M are hombre and mujer.
    if not said or (others and said != {"male", "female"}):
        return one_case(column)
    none = "no" if said == {"yes"} and "true" not in used else np.nan
    return one_case(column, {**dict.fromkeys(MISSING_AMONG_NUMBERS, np.nan), **known, "none": none})


def one_case(column: pd.Series, given: Mapping[str, object] | None = None) -> pd.Series:
    """Each word as `given`, or else in its commonest spelling."""
    spellings = {folded(word): spelling for word, spelling in (given or {}).items()}
    common = column.value_counts().index
    return column.map({word: spellings.setdefault(folded(word), word) for word in common})


def categorical(column: pd.Series, people: np.ndarray) -> Column | str:
    """How a column of words becomes features, or why it cannot."""
    name, text = str(column.name), spelled(column)
    sizes = pd.Series(people).groupby(text.to_numpy()).nunique()
    common = sorted(sizes.index[sizes >= SMALLEST_GROUP], key=str.casefold)
    rare = (text.notna() & ~text.isin(common)).to_numpy()
    if pair := next((pair for pair in PAIRS if set(sizes.index) <= set(pair)), None):
        shown, categories = [pair[0]], list(pair)
    elif len(sizes) == 1:
        return "always the same word"
    elif len(common) > MAX_CATEGORIES or rare.sum() > text.count() * 0.8:
        return f"free text, or words that fewer than {SMALLEST_GROUP} people share"
    else:
        categories = [*common, RARE] if rare.any() else common
        shown = categories if len(set(people[rare])) >= SMALLEST_GROUP else common
    gaps = {*column[text.isna()].dropna(), *([] if "+" in sizes.index else ["-"])}
    features = tuple(f"{name}={category}" for category in shown)
    return Column(name, "", features, tuple(categories), tuple(sorted(gaps)), is_checkbox(column))


def indicators(text: pd.Series, column: Column) -> list[np.ndarray]:
    """A 0/1 array for each of a column's features, which is missing where the word is."""
    places = {form(c): n for form in (folded, str) for n, c in enumerate(column.categories)}
    known = SEXES if "male" in places else {**ANSWERS, "1": "yes", "0": "no"}
    fallback = places.get("yes" if column.checkbox else RARE)
    rows, distinct = pd.factorize(codes.without(words(text, dash=True), column.missing))
    found: list[int | None] = []
    for word in distinct:
        spellings = word, folded(word), known.get(folded(word))  # the closest first
        place = next((places[spelling] for spelling in spellings if spelling in places), fallback)
        if place is None and word.casefold() not in MISSING_AMONG_NUMBERS:
            raise InputError(
                f"Row {text.index[rows == len(found)][0]}, column '{text.name}': '{word[:30]}' "
                f"was not in the training data, which has {', '.join(column.categories)}. Correct "
                "it or leave the cell empty."
            )
        found.append(place)
    held = np.array([*found, places["no"] if column.checkbox else None], float)[rows]
    return [np.where(np.isnan(held), np.nan, held == n) for n in range(len(column.features))]


def _stray(odd: pd.Series) -> InputError:
    not_numbers = odd[~odd.map(cells.is_number).astype(bool)]
    row, word = next(iter((not_numbers if len(not_numbers) else odd).items()))
    place = f"Row {row}, column '{odd.name}': '{word[:30]}'"
    if cells.is_number(word):
        return InputError(
            f"{place} could have a decimal mark or a thousands separator. Save the column with "
            f"decimal points and no separators, or leave it out with --drop '{odd.name}'."
        )
    return InputError(
        f"{place} is not a number. Correct the cell, name it with --missing if it means that there "
        f"is no value, delete a row of units or totals, or give --drop '{odd.name}'."
    )
