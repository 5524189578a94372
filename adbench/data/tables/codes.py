"""Codes, such as 999 and -9, that stand for a missing value."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from adbench.data.tables import names
from adbench.data.tables.cells import numbers, words
from adbench.errors import InputError

_LARGE = [
    *(int(digit * length) for digit in "789" for length in range(2, 8)),
    *(10**power - short for power in (2, 3, 4) for short in range(2, 6)),  # 95 to 98, and 995…
    *(88.8, 99.9, 99.99, 888.8, 999.9, 999.99, 9999.9, 9999.99),
]
CODES = {7, 8, 9, *range(-9, 0), *_LARGE, *(-code for code in _LARGE)}
DIFFERENCE = re.compile(r"change|chg|delta|diff|decline|loss|gain|slope|resid|adj|norm|\bz|z\b")

Verdict = Literal["measured", "doubtful", "missing"]
Suspects = dict[float, Verdict]


def stated(missing: Sequence[str]) -> dict[str, list[str]]:
    """The codes in --missing, by column. Those under "" are for every column."""
    found: dict[str, list[str]] = {}
    for option in missing:
        column = ""
        for item in option.split(","):
            named, _, code = item.rpartition("=")
            column = named.strip() or column
            found.setdefault(column, []).append(code.strip())
    return found


def stated_for(name: str, missing: Sequence[str]) -> tuple[list[str], bool]:
    """One column's codes in --missing, and whether it says that the column has no others."""
    given = stated(missing)
    own = [code for column in given if names.matching(column, [name]) for code in given[column]]
    codes = [*own, *given.get("", ())]
    return [code for code in codes if code != "none"], bool(own) or "none" in codes


def without(column: pd.Series, codes: Collection[str]) -> pd.Series:
    """A column of numbers or of words, with these codes made missing."""
    if not codes:
        return column
    text = words(pd.Series(list(codes)), dash=True).dropna()
    if column.dtype == float:
        return column.mask(column.isin(numbers(text, ".")[0]))
    return column.mask(column.str.casefold().isin(text.str.casefold()))


def judge(column: pd.Series) -> Suspects:
    """The values that may be codes. From the other values outwards, each is judged by the last."""
    values = column.to_numpy()
    if column.dtype != float or not {np.fmin.reduce(values), np.fmax.reduce(values)} & CODES:
        return {}
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if np.array_equal(distinct, -distinct[::-1]):
        return {}
    real = ~np.isin(distinct, list(CODES))
    real[np.argmax(counts * (distinct >= 0))] |= not real.any()
    low, high = distinct[real][[0, -1]]
    measured = np.repeat(distinct[real], counts[real])
    lower, upper = np.quantile(measured, [0.25, 0.75])
    tailed = high - upper > 3 * (upper - lower) and high - low >= real.sum()
    lower_tail = np.quantile(measured, 0.03) - low  # a lone value so near may be a part of it
    found: Suspects = {}
    for code in sorted(distinct[~real], key=abs):
        repeated = code in distinct[counts > 1]
        found[code] = verdict(str(column.name), code, low, high, repeated, tailed)
        if found[code] == "doubtful" and not repeated and 0 < low - code <= lower_tail:
            found[code] = "measured"
        if found[code] == "measured":
            low, high = min(low, code), max(high, code)
    found = {code: kind for code, kind in found.items() if kind != "measured"}
    if low == -1 and min(found, default=0) < -1:
        found[-1] = "doubtful"
    return found


def judge_new(column: pd.Series, low: float, high: float) -> Suspects:
    """The values that may be codes, in new rows of a column that ran from `low` to `high`."""
    outside = sorted(CODES.intersection(column[~column.between(low, high)]))
    found = {code: verdict(str(column.name), code, low, high) for code in outside}
    return {code: kind for code, kind in found.items() if kind != "measured"}


def verdict(
    name: str, code: float, low: float, high: float, repeated: bool = False, tailed: bool = False
) -> Verdict:
    """What a code is, among measurements from `low` to `high` that may have a long tail."""
    gap, span = max(low - code, code - high), high - low
    unsigned = (low >= 0 or low == -1) and not DIFFERENCE.search(names.spaced(name))
    least, most = names.scale(name) or (-np.inf, np.inf)
    if unsigned and least <= low and high <= most and not least <= code <= most:
        return "missing"
    if gap <= 1 or 0 < code < min(low, 99) or (code > 0 and not span and code < 999):
        return "measured"
    if span and gap >= 10 * max(span, 1) and abs(code) >= (999 if tailed else 77):
        return "doubtful" if 0 < code < 100 and not repeated else "missing"  # one CRP of 99 is real
    if code < 0 and unsigned:
        clear_of_zero = low > 0 and (span >= 4 or span % 1)
        return "missing" if gap >= 1.5 * span and (code <= -77 or clear_of_zero) else "doubtful"
    lone = not tailed and gap > 1.5 * span and (abs(code) > 9 or span == 1)
    return "doubtful" if gap > span and (repeated or lone or abs(code) >= 999) else "measured"


def settle(suspects: Mapping[str, Suspects]) -> list[str]:
    """Ask about the columns with a doubtful code. If there are none, a note on the other codes."""
    found = {n: [f"{code:.10g}" for code in sorted(s)] for n, s in suspects.items() if s}
    if doubts := {n: ",".join(found[n]) for n in found if "doubtful" in suspects[n].values()}:
        name, codes = next(iter(doubts.items()))
        shown = names.listed((f"{doubts[n]} in '{n}'" for n in doubts), between="; ")
        raise InputError(
            f"These values could be measurements or codes for a missing value: {shown}. Name codes "
            f"with --missing '{name}={codes}', or for every column with --missing={codes}. Keep "
            f"the values with --missing '{name}=none' or --missing none."
        )
    blanked = "; ".join(f"{', '.join(found[name])} in {name}" for name in found)
    return [f"Codes that cannot be measurements were made missing: {blanked}."] if found else []
