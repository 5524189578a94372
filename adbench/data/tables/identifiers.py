"""Identifiers: which columns are one, and which of their parts could name a person."""

import re
from collections.abc import Collection, Iterator
from itertools import combinations_with_replacement, zip_longest

import numpy as np
import pandas as pd

from adbench.data.tables import names
from adbench.data.tables.cells import is_whole, mostly, words
from adbench.data.vocabulary import vocabulary
from adbench.errors import InputError

REASON = "looks like an identifier"
# as in P017, 002_S_0413 or 01-017, but not 12mg, 23/30 or 60-64
CODE = re.compile(r"(?=.*\d)(?![\d.,]+\D*$|\d+/\d+$|\d\d?-\d\d$)[^\W_][-\w./]*")
TOKEN = re.compile(r"\d+|[^\W\d_]+")
BIDS = r"sub-[^\W_]+(?=[/\\.]|_[a-z]|$)"
VISIT = r"(?:v|visit|ses|mr|tp|fu|wave)[-_ ]?\d\d?|bl|baseline|sc|fu|pre|post"


def is_identifier(column: pd.Series) -> bool:
    """Whether a column's name or values mark it as a label for people or rows."""
    name = str(column.name)
    if names.role(name) in (*names.IDENTIFIERS, "row"):
        fractions = re.compile(r"\d+[.,]\d+")  # of prothrombin time, or nitric oxide
        return not (names.key(name) in ("pt", "no") and mostly(fractions, words(column), 0.5))
    if column.dtype != float:
        return mostly(CODE, column) and column.nunique() >= max(8, column.count() / 8)
    head = (head := column.to_numpy()[:50])[~np.isnan(head)]
    if len(set(head)) < len(head) or (head.round(1) != head).any():
        return False
    values = column.dropna()
    if not is_whole(values.to_numpy()):
        values = (10 * values).round(6)  # as 1017.2 for person 1017's second visit
    filled = len(values) >= max(8, 0.9 * len(column))
    if not (filled and is_whole(values.to_numpy()) and values.is_unique):
        return False
    # Measurements so close together would have ties, and would not rise row by row.
    size, span = len(values), values.max() - values.min() + 1
    close = size**2 / span > 25 or size / np.median(np.diff(np.sort(values))) > 36
    rising = values.is_monotonic_increasing and size >= 20 and span < 20 * size
    return bool(span == size or close or rising)


def is_named_as_person(name: str) -> bool:
    return names.role(name) == "person" or names.key(name) in ("id", "recordid")


def person_column(table: pd.DataFrame, identifiers: Collection[str]) -> str | None:
    """The identifier that is named as a person's, or else one that gives every row a name."""
    counts = {name: table[name].nunique() for name in identifiers}
    least = max(min(3, len(table)), len(table) / 100)
    named = [name for name in counts if is_named_as_person(name) and counts[name] >= least]
    unique = [n for n in counts if counts[n] == len(table) and table[n].dtype != float]
    return min(named or unique, key=lambda n: (table[n].hasnans, counts[n]), default=None)


def people_in(column: pd.Series) -> np.ndarray:
    """Each row's identifier. Spellings that differ only in case are one."""
    text = words(column)
    if text.hasnans:
        raise InputError(
            f"Row {text.index[text.isna()][0]}, column '{column.name}': the person is missing. "
            "Fill in every row, or delete the rows that are not people."
        )
    if len(rounded := text[["E+" in word for word in text.tolist()]]):
        raise InputError(
            f"Row {rounded.index[0]}, column '{column.name}': a spreadsheet has rounded the "
            "identifier. Export the table again, with this column as text."
        )
    spellings: dict[str, str] = {}
    return np.array([spellings.setdefault(word.casefold(), word) for word in text.tolist()], str)


def people_of(column: pd.Series) -> np.ndarray:
    """Each row's person, less any visit that the identifier names. For rows without values."""
    who = declared(people_in(column))
    stems = _stems(who, rf"^(.*\d)[-_ .](?:{VISIT})$|^(.*\d{{3}}|\D+\d\d)[-_ .][tmyd]\d+$")
    return stems if len(who) / 12 < len(set(stems)) < len(set(who)) else who


def declared(text: np.ndarray) -> np.ndarray:
    """The people that BIDS or a known study's identifiers name, within longer ones or paths."""
    return _stems(text, "|".join(f"({pattern})" for pattern in (BIDS, *vocabulary().people)))


def _stems(text: np.ndarray, pattern: str) -> np.ndarray:
    search = re.compile(pattern, re.IGNORECASE).search
    if not any(map(search, text[:: len(text) // 1000 + 1].tolist())):
        return text
    return np.array([m[m.lastindex or 0] if (m := search(w)) else w for w in text.tolist()])


def parts(text: np.ndarray) -> Iterator[tuple[np.ndarray, bool]]:
    """Each way to read a part of an identifier as the person, and whether its look suggests so."""
    codes, distinct = pd.factorize(text)
    folded = [TOKEN.findall(word)[:16] for word in map(str.casefold, distinct.tolist())]
    keys = pd.DataFrame(dict(enumerate(zip_longest(*folded))), dtype="string")
    # In a hash, letters and digits fall at random, and its tokens would match by chance.
    regular = ~keys[:2000].apply(lambda tokens: tokens.str.isdigit().mean()).between(0.2, 0.8)
    keys = keys.apply(lambda tokens: tokens.str.lstrip("0"))
    varying = [place for place in range(keys.shape[1]) if keys[place].nunique(dropna=False) > 1]
    spans = [(start, end + 1) for start, end in combinations_with_replacement(varying, 2)]
    spans = [(start, end) for start, end in spans if regular[start] and regular[end - 1]]

    def grouped(start: int, end: int) -> pd.Series:
        """Identifiers that are too short to have this part stay apart."""
        part = keys.iloc[:, start:end].assign(short=keys.index.where(keys[start].isna()))
        return part.groupby(list(part.columns), dropna=False).ngroup()

    groups = {span: grouped(*span) for span in spans}

    def named(start: int, end: int) -> np.ndarray:
        """Each group takes its name from its first identifier."""
        _, first, group = np.unique(groups[start, end], return_index=True, return_inverse=True)
        part = slice(start if start > varying[0] else 0, end)
        spelled = [(word, list(TOKEN.finditer(word))[part]) for word in distinct[first].tolist()]
        stems = [word[part[0].start() : part[-1].end()] if part else word for word, part in spelled]
        return np.array(stems)[group][codes]

    spans = [span for span in spans if 3 <= groups[span].max() + 1 < len(distinct)]
    if spans and (varying[0], varying[-1] + 1) in spans:  # as 7 and 007
        yield named(varying[0], varying[-1] + 1), True
    yield _stems(text, rf"^(.*\d)[-_ .](?:{VISIT})$|^(.*\d{{3}})[-_ .][tm]\d\d?$"), True
    for ending in r"[-_ ./]", r"(?-i:[A-Z])$":  # a hash has no fixed number of tokens
        yield _stems(text, rf"^(.+){ending}"), False
    for span in sorted(spans, key=lambda span: -groups[span].max()):
        stems = named(*span)
        longer = stems[stems != text][:100].tolist()  # as P017b beside P017
        yield (
            stems,
            bool(longer) and span[0] == varying[0] and set(longer) <= set(distinct.tolist()),
        )
    # 10171 may be person 1017's first visit, unless all last digits are as common, as in a counter.
    counter = pd.Series(distinct[:2000]).str[-1].value_counts(normalize=True).max() < 0.16
    for digits in (8,) if counter else (1, 2, 8):  # eight are a date
        yield _stems(text, rf"^(.*\d)\d{{{digits}}}$"), False
    for digits in 1, 4:  # the visit or its year may come first
        yield _stems(text, rf"^\d{{{digits}}}(\d{{3,}})$"), False
