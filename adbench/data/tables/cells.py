"""What a cell's text means: a number, a word or nothing."""

import re
from collections.abc import Iterable
from contextlib import suppress
from string import ascii_lowercase
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = {
    *("", ".", "..", "?", "--", "---", "–", "—", "\\n", "na", "n/a", "n.a.", "<na>", "nan", "nat"),
    *("null", "(null)", "(blank)", "missing", "unknown", "not available", "not applicable"),
    *("#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#nv"),
    *("refused", "declined", "withdrawn", "don't know", "don’t know", "do not know", "not known"),
    *("n.a", "missing data", "no data", "not collected", "k.a.", "n.v.t.", "unbekannt"),
    *("prefer not to say", "prefer not to answer", "no answer", "not asked", "not recorded"),
    *("unk", "nask", "asku", "nav", "navu", "msk"),  # REDCap's codes
    *(f".{letter}" for letter in f"{ascii_lowercase}_"),  # Stata's and SAS's
}
# Among words these may be categories: no symptom, a negative test, not demented, not impaired.
MISSING_AMONG_NUMBERS = {
    *("none", "-", "nd", "n.d.", "n/d", "nr", "ni", "np", "inv", "unable"),
    *(f"not {done}" for done in ("done", "tested", "assessed", "administered", "measured")),
}

# By decimal mark: the other mark, any number, and a number that can be read in this way only.
OTHER = {".": ",", ",": "."}
NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)([1-9]\d{{0,2}}([{other} '’]\d{{3}})+|\d*)"
        rf"([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in OTHER.items()
}
TELLING = {
    mark: rf"^\s*[-+]?(\d+[{mark}](\d\d?|\d{{4,}})|(0|\d{{4,}}|\d+[{other}]\d{{3}})[{mark}]\d+)\s*$"
    for mark, other in OTHER.items()
}
# Ignored if every value has the same one. The genotype 3/4 and the tracer 18F-FDG have none.
UNIT = re.compile(r"(?<=\d)( ?%|/(?![34]$)\d{1,3}| ?[^\W\d][^-\d]*)$")

CHARACTERS = {
    **dict.fromkeys([*range(9), *range(14, 32), 0x200B, 0xFEFF]),  # invisible
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},  # full-width
    ord("−"): ord("-"),
}
_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--")
_GAPS = pa.array([*MISSING, *MISSING_AMONG_NUMBERS])
_SIMPLE = re.compile(r"[-\w.,/]*", re.ASCII).fullmatch
_BARE = re.compile(r"[-\w]*", re.ASCII).fullmatch  # nothing to clean, as in most identifiers
_WHOLE = re.compile(r"(-?\d+)[.,]0+").fullmatch


def plain(text: object) -> str:
    """Text without stray spaces, quotes or the apostrophe that guards against a formula."""
    if _SIMPLE(text := str(text)):
        return text
    words = " ".join(normalize("NFC", text).translate(CHARACTERS).split())
    return re.sub(r"""^"(.*)"$|^="(.*)"$|^'(?=[-+=@])""", r"\1\2", words)


def folded(word: str) -> str:
    """What a word's spellings share, whatever their case, typography or final full stop."""
    return word.casefold().translate(_TYPOGRAPHY).removesuffix(".")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The one decimal mark that these cells bear out, if there is one."""
    sample = pa.array(cells, pa.string())
    seen = [m for m in TELLING if pc.any(pc.match_substring_regex(sample, TELLING[m])).as_py()]
    return seen[0] if len(seen) == 1 else None


def typed(column: pd.Series, mark: str | None) -> pd.Series:
    """A column as float64 if it holds only numbers, and otherwise as words."""
    if column.dtype.kind in "iuf":
        return column.astype(float)
    cells = pc.utf8_trim_whitespace(pa.array(column))
    cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), _GAPS), None, cells)
    if mark == "." or not pc.any(pc.match_substring(cells, ".")).as_py():
        with suppress(pa.ArrowInvalid):  # the quick way, for plain numbers
            cells = pc.replace_substring(cells, mark or ".", ".").cast(pa.float64())
            return pd.Series(cells.to_numpy(zero_copy_only=False), column.index)
    parsed, strays = numbers(text := words(column), mark)
    return text if strays.any() else pd.Series(parsed, column.index)


def words(column: pd.Series, dash: bool = False) -> pd.Series:
    """Any column as plain text, with NaN for missing. Whole numbers lose their `.0`.

    A dash is missing, unless `dash` says that it is a word or the column has a plus sign too.
    """
    codes, values = pd.factorize(column)
    text = values.tolist()
    if values.inferred_type != "string" or not _BARE("".join(text)):
        text = [whole[1] if (whole := _WHOLE(word)) else word for word in map(plain, text)]
        text = ["-" if word == "–" else word for word in _without_stray_stops(text)]
    gaps = MISSING if dash or "+" in text else {*MISSING, "-"}
    kept = [np.nan if word.casefold() in gaps else word for word in text]
    return pd.Series(np.array([*kept, np.nan], object)[codes], column.index, object, column.name)


def _without_stray_stops(text: list[str]) -> list[str]:
    """`North.` as `North`, where that occurs too."""
    stray = {f"{word.casefold()}." for word in text if word[-1:].isalpha()} - MISSING
    return [word[:-1] if word.casefold() in stray else word for word in text]


def numbers(text: pd.Series, mark: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The numbers in a column of words, and which of its cells hold something else."""
    codes, distinct = pd.factorize(text.mask(text.str.casefold().isin(MISSING_AMONG_NUMBERS)))
    values = distinct.tolist()
    if len({unit[0].strip() for value in values if (unit := UNIT.search(value))}) == 1:
        bare = [UNIT.sub("", value) for value in values]
        values = bare if all(map(str.__ne__, bare, values, strict=True)) else values
    mark = decimal_mark(values[:300]) or mark
    if mark is None and not any(re.fullmatch(r"\d{3}|.*,.*", value) for value in values):
        mark = "."  # 1.234 is in doubt only beside 987 or a comma
    parsed = np.array([*(_number(value, mark) for value in values), np.nan])[codes]
    return parsed, np.isnan(parsed) & (codes >= 0)


def mostly(pattern: re.Pattern[str], column: pd.Series, share: float = 0.8) -> bool:
    """Whether more than this share of a column's first words match a pattern."""
    sample = column.dropna().head(200)
    return sum(bool(pattern.fullmatch(word)) for word in sample) > share * len(sample)


def is_whole(values: np.ndarray) -> bool:
    with np.errstate(invalid="ignore"):  # R's NA is a NaN that makes NumPy warn
        return all(not np.any(part > np.floor(part)) for part in (values[:50], values))


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in NUMBER.values())


def _number(text: str, mark: str | None) -> float:
    """NaN if the text is no number, or is two different ones and `mark` does not say which."""
    readings = {
        point: float(re.sub(f"[{OTHER[point]} '’]", "", text).replace(point, "."))
        for point, pattern in NUMBER.items()
        if pattern.fullmatch(text)
    }
    agreed = set(readings.values())
    return agreed.pop() if len(agreed) == 1 else readings.get(mark or "", np.nan)
