"""What a report is made of, before it becomes HTML, Markdown or LaTeX.

Every string here is plain text. Each format escapes it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from adbench.contracts.blocks import Figure, Table
from adbench.contracts.metric import Metric
from adbench.report.verdicts import Verdict


class Leaderboard(Table):
    """A table with a column for each metric. The page ranks it by the chosen one."""


class Matrix(Table):
    """A table with a row and a column for each method."""


@dataclass(frozen=True)
class Verdicts:
    context: str  # what the classes and the label budget are
    items: list[Verdict]


@dataclass(frozen=True)
class Passage:
    """Text to paste into a paper."""

    paragraphs: list[str]


@dataclass(frozen=True)
class Command:
    text: str


Block = str | Table | Figure | Verdicts | Passage | Command


class Choices(NamedTuple):
    """The reader's choices under which a part is shown. An empty field fits every choice."""

    cohort: str = ""
    task: str = ""
    budget: str = ""
    metric: str = ""


EVERY_CHOICE = Choices()


@dataclass(frozen=True)
class Part:
    blocks: list[Block]
    title: str = ""  # its choices, in words
    choices: Choices = EVERY_CHOICE
    synthetic: bool = False

    def caption(self, table: Table) -> str:
        return f"{self.title}: {table.caption}" if self.title else table.caption


@dataclass(frozen=True)
class Section:
    title: str
    parts: list[Part]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    cautions: list[str]
    sections: list[Section]
    metrics: list[Metric]  # the ranking one first
    methods: list[str]  # those that a reader can choose
    meanings: dict[str, str]  # of the methods, metrics, classes and marks in its tables

    def every[T](self, kind: type[T]) -> Iterator[tuple[Part, T]]:
        for section in self.sections:
            for part in section.parts:
                yield from ((part, block) for block in part.blocks if isinstance(block, kind))
