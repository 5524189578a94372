"""The words of a field, which a plugin teaches to the table reader."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Stage:
    """A class that tables spell in many ways. Each pattern is matched as in `Vocabulary`."""

    name: str
    spellings: str
    subtypes: str = ""  # merged into the stage, unless --classes names them
    broader: str = ""  # looser spellings, accepted only if every other class is a stage too
    meaning: str = ""  # the name in full, for the report


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Patterns are regular expressions for a word in lower case, with letters and digits only."""

    stages: tuple[Stage, ...] = ()  # the healthy class first, then in order of severity
    # A role, such as "person", or "score" for a name that only looks like an ID: further names.
    roles: Mapping[str, str] = field(default_factory=dict)
    # The start of a column's name: the lowest and highest score on that scale.
    scales: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    people: tuple[str, ...] = ()  # patterns that find a person's ID in a longer ID or a path
