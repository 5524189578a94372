"""From diagnoses, as they are written, to classes."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from adbench.contracts.cohort import UNLABELLED
from adbench.data.tables import cells
from adbench.data.tables.cells import MISSING_AMONG_NUMBERS, words
from adbench.data.tables.names import key
from adbench.data.vocabulary import vocabulary
from adbench.errors import InputError, unknown

MAX_CLASSES = 20

NO_DIAGNOSIS = (
    *("unlabelled", "unlabeled", "undiagnosed", "nodiagnosis", "pending", "deferred", "tbd"),
    *("notassessed", "notdone", "nottested", "undetermined"),
)
HIGH_CODES = ("99", "999", "9999")
NEGATIVE_CODES = (*map(str, range(-9, 0)), "-88", "-99", "-888", "-999")
ABSENT_PRESENT = (("0", "1"), ("no", "yes"), ("false", "true"), ("negative", "positive"))


def diagnoses(
    values: Iterable[object], classes: Sequence[str] = (), *, partial: bool = False
) -> tuple[np.ndarray, tuple[str, ...], bool]:
    """Each value's class index (-1 for no diagnosis), the classes, and whether they are ordered.

    Spellings of the vocabulary's stages take its names. `classes` gives the names and their order
    instead, and merges values as in `Impaired=0.5+1`; other diagnoses follow, as further classes.
    A value that then has no row is taken for a slip, unless the values may be `partial`.
    """
    text = words(pd.Series(list(values), dtype=object))
    spellings: dict[str, str] = {}
    for value in text.value_counts().index:  # a class takes its commonest spelling
        spellings.setdefault(_folded(value), value)
    members = _members(classes, spellings)
    found = _diagnosed(spellings, members)
    named = _as_asked(found, list(members)) if classes else _as_stages(found)
    absent = [
        v for v, name in members.items() if not {v, name} & {*named.values(), *found.values()}
    ]
    named = {folded: members.get(name, name) for folded, name in named.items()}
    if len(set(members.values())) < len(classes):
        raise InputError("--classes names one class twice.")
    classes = tuple(dict.fromkeys(members.values()))
    rest = sorted(set(named.values()) - set(classes), key=_severity)
    if len(rest) > MAX_CLASSES and not classes:
        raise InputError(
            f"The diagnosis column has {len(rest):,} different values, and the limit is "
            f"{MAX_CLASSES} classes. Check --label, or choose some with --classes."
        )
    if rest and absent and not partial:
        raise unknown("class", absent[0], found.values())
    order = (*classes, *rest)
    codes, distinct = pd.factorize(text)
    place = {folded: order.index(name) for folded, name in named.items()}
    y = np.array([*(place.get(_folded(value), UNLABELLED) for value in distinct), UNLABELLED])
    return y[codes], order, not rest if classes else _has_order(rest)


def stage(value: str, subtypes: bool = True) -> str | None:
    """The stage that this is a spelling of, if any."""
    value = re.sub(r"^\d ?[-=:.)] ?(?=[^\W\d])", "", value)  # 2 - MCI
    if both := re.fullmatch(r"(.+)\((.+)\)", value):  # Cognitively normal (CN)
        first, second = (stage(part.strip(), subtypes) for part in both.groups())
        if first and first == second:
            return first
    letters = key(value) if not re.search(r"[-+?]$|^[-+?]", value) else ""  # CN+ is not CN
    for known in vocabulary().stages:
        patterns = known.spellings, known.broader, known.subtypes if subtypes else ""
        if letters and any(re.fullmatch(pattern, letters) for pattern in patterns):
            return known.name
    return None


def stage_names() -> list[str]:
    """The stages in order. The first is the healthy class."""
    return [known.name for known in vocabulary().stages]


def _folded(value: str) -> str:
    return re.sub(r"(?<=\w)[-_ ](?=[^\W\d])", "", cells.folded(value))


def _members(classes: Sequence[str], spellings: dict[str, str]) -> dict[str, str]:
    """The class of each value that --classes lists. A value such as `D+` may hold a sign itself."""
    members = {}
    for item in classes:
        name, _, listed = (item, "", "") if _folded(item) in spellings else item.partition("=")
        listed = listed or name
        whole = _folded(listed) in spellings
        for value in [listed] if whole else re.split(r"(?<=.)\+(?=[^+])", listed):
            if value.strip() in members or not name.strip():
                raise InputError(f"--classes names '{value}' twice, or gives its class no name.")
            members[value.strip()] = name.strip()
    return members


def _diagnosed(spellings: dict[str, str], classes: Collection[str]) -> dict[str, str]:
    """The values that are diagnoses, and not ways of saying that there is none."""
    gaps = set(NO_DIAGNOSIS)
    others = spellings.keys() - {*MISSING_AMONG_NUMBERS, *NEGATIVE_CODES, *HIGH_CODES}
    if spellings.keys() == {"-1", "0", "1"} and not classes:
        raise InputError(
            "The diagnosis -1 could be a class, or mean that there is none. Give "
            "--classes=-1,0,1, least impaired first, or --classes 0,1."
        )
    if len(others) > 1:
        gaps |= set(NEGATIVE_CODES)
        if not any(value.isdigit() and len(value) > 1 for value in others):
            gaps |= set(HIGH_CODES)
    if any(stage(value) in stage_names()[:1] for value in others) or all(map(str.isdigit, others)):
        gaps |= MISSING_AMONG_NUMBERS - {"-"}  # otherwise "none" may be the healthy class
    gaps -= set(map(_folded, classes))
    return {folded: value for folded, value in spellings.items() if folded not in gaps}


def _as_stages(found: dict[str, str]) -> dict[str, str]:
    stages = {folded: stage(value) for folded, value in found.items()}
    if not all(stages.values()):  # beside other classes, dementia need not be AD
        broader = "|".join(known.broader for known in vocabulary().stages)
        stages |= {folded: None for folded in found if re.fullmatch(broader, folded)}
    named = {folded: stages[folded] or value for folded, value in found.items()}
    subtypes_only = len(set(named.values())) == 1 and any(
        stage(value) and not stage(value, subtypes=False) for value in found.values()
    )
    return found if subtypes_only else named


def _as_asked(found: dict[str, str], classes: Sequence[str]) -> dict[str, str]:
    exact = dict(zip(map(_folded, words(pd.Series(classes)).fillna("")), classes, strict=True))
    stages = {stage(name, subtypes=False): name for name in classes}
    if len(exact) < len(classes):
        raise InputError("--classes names one class twice.")
    usual = _as_stages(found)
    return {
        folded: exact.get(folded) or stages.get(stage(usual[folded]) or "") or usual[folded]
        for folded in found
    }


def _severity(name: str) -> tuple[float, float, str]:
    """A sort key: stages in order, then negations, numbers and words."""
    if name in stage_names():
        return stage_names().index(name), 0, name
    if re.match(r"no[nt]?|false$|negative$", name, re.IGNORECASE):
        return 0.5, 0, name.casefold()
    return 3, float(name) if re.fullmatch(r"-?\d+(\.\d+)?", name) else np.inf, name.casefold()


def _has_order(classes: list[str]) -> bool:
    """The three stages have one, and so has a condition beside its absence. Codes have none."""
    if len(classes) != 2 or set(classes) <= set(stage_names()):
        return set(classes) <= set(stage_names())
    first, second = map(key, classes)
    negated = first in (f"no{second}", f"non{second}", f"not{second}")
    return classes[0] in stage_names()[:1] or negated or (first, second) in ABSENT_PRESENT


def label_notes(column: pd.Series, y: np.ndarray, classes: Sequence[str]) -> list[str]:
    read = dict(zip(column[y >= 0], y[y >= 0], strict=True))
    renamed = sorted(
        f"{word} as {classes[place]}"
        for word, place in read.items()
        if word.casefold() != classes[place].casefold()
    )
    return [f"Diagnoses were read as follows: {', '.join(renamed)}."] if renamed else []
