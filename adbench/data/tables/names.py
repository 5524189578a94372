"""What a column's name says about it."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

import pandas as pd

from adbench.contracts.vocabulary import Vocabulary
from adbench.data.vocabulary import vocabulary
from adbench.errors import InputError, unknown

# The reader's names for columns that lack one of their own.
ROW_NAME, UNNAMED, REPEATED = "row name", "unnamed column", " (repeated)"

_WHO = (
    "subject|subj|sub|participant|patient|pat|pt|person|individual|proband|volunteer|client"
    "|paciente|participante|sujeto|sujeito|sujet|paziente|soggetto|patienten|probanden"
)
_NUMBER = "id|identifier|no|nr|num|number|nummer|numero|code|key|uid"
_NOT_PEOPLE = (
    "row|serial|scan|image|mri|sample|exam|rater|examiner|doctor|physician|clinician|provider"
    "|plate|batch|lot|run|scanner|device|form"
)
NAME_PART = re.compile("(first|last|sur)name")
_KIN = (
    "family|fam|famil(ie|ia|le)|household|pedigree|twins?(pair)?|pair|sib(ling|ship)|mother|father"
)
WHICH = (  # words that tell one visit's diagnosis from another's
    r"bl|baseline|final|last|initial|current?|previous|clinical|consensus|cognitive|followup|fu"
    r"|code|num|group|change|sub(type)?|(visit|wave|year|month|[mvytw])?\d+(m|y|months|years?)?"
)
DIAGNOSIS = "dx|diag|diagnos(is|e|tico|tic)"
OTHER_LABEL = f"({WHICH})?({DIAGNOSIS})(at)?({WHICH})?"

# role: the names that have it, in lower case and with letters and digits only
ROLES = {
    "person": rf"(?!pa?t$)({_WHO})({_NUMBER})?|({_NUMBER})({_WHO})|pid|eid|mrn|ssn"
    rf"|u?subjid|(nhs|hospital|medicalrecord|chart)({_NUMBER})",
    "family": rf"({_KIN})({_NUMBER})|fid",
    "identifier": rf"{_NUMBER}|guid|uuid|case|record|codigo|rowname|(first|last|full|sur)?name"
    rf"|nome?|nombre|initials|email|phone|({_WHO})name|(case|record|study|fall|lfd)({_NUMBER})"
    r"|pa?t|kennung|kennziffer|file|filename|filepath|path",
    "row": rf"index|level0|row|({_NOT_PEOPLE})({_NUMBER})|(rater|examiner|doctor|physician)(name)?"
    r"|(redcap)?surveyidentifier",
    "visit": rf"(visit|session|wave|timepoint)({_NUMBER}|name)?|(redcap)?event({_NUMBER}|name)",
    "form": r"(redcap)?repeatinstrument",
    "instance": r"(redcap)?repeatinstance",
    "site": r"(study|collection|recruitment)?(site|cent(re|er|ro)|clinic|institution)"
    rf"({_NUMBER}|name)?|hospital(name)?|(redcap)?dataaccessgroup",
    "label": rf"{OTHER_LABEL}|label|class|group|outcome|target",
    "sex": r"sex|gender|sex[oe]|genero|geschlecht|mf|(is|sex|gender|mf)?(fe)?male",
    "age": r"age(at)?(visit|scan|exam|baseline|bl)?(in)?(years|yrs|y)?|idade|edad|alter",
    "education": r"(years?(of)?)?edu(c|cat|cation)?(years|yrs)?|escolaridade?",
    "race": r"race|ethnicity",
    "phase": r"phase",
}
IDENTIFIERS = "person", "family", "identifier"
VERBATIM = (*IDENTIFIERS, "site")  # roles whose columns stay text, so that 007 is not 7


@lru_cache(maxsize=1 << 16)
def key(name: str) -> str:
    """A name in lower case, without accents, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())


def tokens(name: str) -> list[str]:
    return re.split(r"[\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def spaced(name: str) -> str:
    """A name's tokens and then its key, in which a pattern can find a word however it is joined."""
    return " ".join([*tokens(name), key(name)])


def role(name: str) -> str | None:
    """What a column so named holds: a role in `ROLES` or the vocabulary, or None."""
    return _role(name, vocabulary())


@lru_cache(maxsize=1 << 16)
def _role(name: str, words: Vocabulary) -> str | None:
    for found, pattern in (*ROLES.items(), *words.roles.items()):
        if re.fullmatch(pattern, key(name)):
            return found
    if name == "#":
        return "row"
    parts = tokens(name)
    study_id = words.roles.get("person", "id")  # as a part of a longer name
    if any(re.fullmatch(f"u?id|identifier|mrn|{study_id}", part) for part in parts):
        return "person" if any(re.fullmatch(_WHO, part) for part in parts) else "identifier"
    return None


def scale(name: str) -> tuple[float, float] | None:
    """The lowest and highest score of the scale that a column is named for, if it is."""
    words, scales = spaced(name), vocabulary().scales
    if re.search("centile|percent|pct", words):
        return None
    return next((scales[start] for start in scales if re.search(rf"\b({start})", words)), None)


def with_role(table: pd.DataFrame, wanted: str, exclude: Collection[object] = ()) -> str | None:
    return next((n for n in table.columns if n not in exclude and role(n) == wanted), None)


def matching(name: str, columns: Collection[str] | pd.Index) -> list[str]:
    """The columns that a user may mean: by the exact name, else in any case or punctuation."""
    if name in columns:
        return [name]
    return [column for column in columns if column.casefold() == name.casefold()] or [
        column for column in columns if key(column) == key(name) != ""
    ]


def find(name: str, columns: Collection[str] | pd.Index) -> str:
    """The one column with this name."""
    found = matching(name, columns)
    if not found:
        raise unknown("column", name, columns)
    if len(found) > 1 or found[0] + REPEATED in columns:
        raise InputError(f"Two columns are called '{name}'. Rename or delete one.")
    return found[0]


def listed(items: Iterable[str], most: int = 12, between: str = ", ") -> str:
    """The first items, for a message."""
    every = list(items)
    return between.join(every[:most]) + (f" and {len(every) - most} more" if every[most:] else "")
