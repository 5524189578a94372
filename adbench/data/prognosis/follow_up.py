"""Columns that record what happened after the first visit, and so would give the outcome away.

They are judged on first visits alone, so that no later value has a say in any prediction.
"""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

CORRELATION = 0.9  # with the length of follow-up, which no measurement comes near
SEPARATION = 0.85  # sensitivity + specificity - 1, of a few categories against the outcome
MAX_CATEGORIES = 5
MAX_PAIRED = 1000  # columns whose differences are tried
MIN_PEOPLE = 20  # with fewer, a correlation could be that high by chance
CHANCE = 1e-6  # less likely than this is no coincidence

# A word in a column's name or among its categories, or a later visit as in MMSE_m24 and MMSE_v2.
LATER = re.compile(
    r"\b((non)?conver(t|ted|ters?|sion)|progress(ed|[eo]rs?|ion)|follow ?up|fu|censor\w*"
    r"|death|died|dead|deceased|autopsy|incident|drop ?out|change \d+ ?[my]\w*"
    r"|(last|final|next) (visit|contact|dx|diagnosis|status)|(n|num|number of|total) ?visits)\b"
    r"| ((m|month ?)(?!00)\d\d|(v|visit ?)[2-9])$"
)
# Words that mean "later" only beside the same measure without them: MMSE_last, but not EEG_delta.
AFTERWARDS = re.compile(
    r"\b(last|latest|final|next|end|exit|later|post|worst|slope|delta|change|chg|diff|decline"
    r"|retest|[1-9]\d? ?(m|mo|months?|y|yrs?|years?)|(m|y|yr|year|wave|fu) ?0?[1-9]\d?)\b"
)
AT_FIRST = re.compile(r"\b(bl|base|baseline|first|init|initial|pre|at|m0+|y0|wave ?1)\b")
OCCASION = re.compile(r"\b(?:t|tp|time|timepoint|w) ?(\d\d?)\b")  # the lowest is the first visit


def follow_up_columns(
    values: pd.DataFrame, persons: pd.DataFrame
) -> tuple[dict[str, str], list[str]]:
    """The columns that record the follow-up, each with the evidence, and those that may.

    Both tables have a row for each person. `persons` has the times of their `first` and `last`
    visits and of the outcome's `onset`, and whether they `ever` had it.
    """
    ever, first = persons["ever"].to_numpy(), persons["first"].to_numpy()
    followed = persons["last"].to_numpy() - first
    until_onset = persons["onset"].fillna(persons["last"]).to_numpy() - first
    numbers = values.select_dtypes("number").astype(float).replace([np.inf, -np.inf], np.nan)
    times = {*_times(numbers, followed, first), *_times(numbers, until_onset, first)}
    repeats, found, doubtful = _measured_again(values.columns), {}, []
    for name, (_, column) in zip(values.columns, values.items(), strict=True):
        codes, distinct = pd.factorize(column.to_numpy())
        codes += 1  # 0 is a blank
        if len(distinct) > MAX_CATEGORIES:  # the commonest value may stand for "never"
            codes = np.minimum(codes, 1) + (codes == np.bincount(codes)[1:].argmax() + 1)
        words = [name, *(() if name in numbers else distinct[:20])]
        spared, struck = _without(codes, ever), _without(codes, ~ever)
        # A survival table names its pairs alike, as with `death` and `age_death`.
        paired = len(name) > 2 and any(name.lower() in time.lower() for time in times)
        if name in times:
            found[name] = "records the length of follow-up"
        elif _separates(codes, ever) or (paired and len(distinct) == 2):
            found[name] = "records who had the outcome later"
        elif _followed_least(struck[ever], until_onset[ever]):
            found[name] = "records who had the outcome soonest"
        elif _followed_least(spared[~ever], followed[~ever]):
            found[name] = "records why the follow-up ended"
        elif name in repeats or any(LATER.search(_spaced(str(word))) for word in words):
            found[name] = "is named for something after the first visit"
        elif spared.any():
            doubtful.append(name)
    return found, doubtful


def _times(numbers: pd.DataFrame, length: np.ndarray, start: np.ndarray) -> list[str]:
    """Columns that give the length, alone or less another: an age at onset less the first age."""
    numbers = numbers.loc[:, numbers.count() >= MIN_PEOPLE]
    if numbers.empty or not np.ptp(length):
        return []
    alone = pd.Series(np.abs(_correlations(numbers.to_numpy(), length)), numbers.columns)
    found = alone.index[alone > CORRELATION]
    others = numbers[alone.drop(found).nlargest(MAX_PAIRED).index]
    filled = np.where(others.isna(), others.mean(), others)
    # Rows are ends and columns are starts, of which the last is the first visit's time.
    cov = np.cov(np.column_stack([filled, start, length]), rowvar=False)
    shared, variance = cov[-1, :-1], cov.diagonal()[:-1]
    spread = np.abs(variance[:, None] + variance - 2 * cov[:-1, :-1])
    distinct = spread > 1e-9 * variance
    paired = distinct & (shared[:, None] - shared > CORRELATION * np.sqrt(spread * cov[-1, -1]))
    return [*found, *others.columns[paired[:-1].any(1)]]


def _correlations(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Of each column with `y`, over the rows that it fills. 0 for a column that does not vary."""
    beside = np.where(np.isnan(x), np.nan, y[:, None])
    dx, dy = (np.nan_to_num(a - np.nanmean(a, 0)) for a in (x, beside))
    scale = np.sqrt((dx**2).sum(0) * (dy**2).sum(0))
    return (dx * dy).sum(0) / np.where(scale > 0, scale, np.inf)


def _separates(codes: np.ndarray, ever: np.ndarray) -> bool:
    """Whether the categories all but tell who had the outcome."""
    cases, others = (np.bincount(codes, group) / max(group.sum(), 1) for group in (ever, ~ever))
    marked = (cases > others)[codes]
    chance = marked.mean() ** (marked & ever).sum()
    return bool(np.maximum(cases - others, 0).sum() > SEPARATION and chance < CHANCE)


def _without(codes: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The people in a category that is too large to hold nobody of the group by chance.

    The category may be a later event, such as leaving the study, or else a very good predictor.
    """
    sizes, members = np.bincount(codes), np.bincount(codes, group)
    return ((members == 0) & ((1 - group.mean()) ** sizes < CHANCE))[codes]


def _followed_least(group: np.ndarray, followed: np.ndarray) -> bool:
    if group.all() or not group.any():
        return False
    return bool((followed[group] < np.quantile(followed[~group], 0.1)).mean() > SEPARATION)


def _measured_again(names: pd.Index) -> set[str]:
    """Names that are another's but for a word such as "last", "2y" or "t2"."""
    measures: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
    for name in names:
        words = AT_FIRST.sub("", _spaced(name))
        when = int(numbered[1]) if (numbered := OCCASION.search(words)) else 0
        if measure := tuple(AFTERWARDS.sub("", OCCASION.sub("", words)).split()):
            measures[measure][name] = np.inf if AFTERWARDS.search(words) else when
    return {name for when in measures.values() for name in when if when[name] > min(when.values())}


def _spaced(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()
