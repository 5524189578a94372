"""What a report is made of, before it becomes HTML, Markdown, LaTeX or terminal text.

Every string here is plain text. Each format escapes it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # follows the text in brackets: an interval, say
    value: float | None = None  # what it sorts by, if not its text
    strong: bool = False
    tags: tuple[str, ...] = ()

    def __str__(self) -> str:
        detail = f" ({self.detail})" if self.detail else ""
        return self.text + detail + "".join(f" [{tag}]" for tag in self.tags)


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    rows: list[list[Cell]]
    footer: list[list[Cell]] = field(default_factory=list)  # unranked rows, kept beneath
    notes: list[str] = field(default_factory=list)
    folded: bool = False  # a web page shows it on request
    groups: list[tuple[str, int]] = field(default_factory=list)  # headings over so many columns

    @property
    def full_header(self) -> list[str]:
        """For formats with one line of headings."""
        over = [name for name, n in self.groups for _ in range(n)] or [""] * len(self.header)
        return [f"{a}: {b}" if a else b for a, b in zip(over, self.header, strict=True)]

    @property
    def numeric(self) -> list[bool]:
        """Which columns align right."""
        rows = self.rows + self.footer
        return [any(row[i].value is not None for row in rows) for i in range(len(self.header))]


@dataclass(frozen=True, eq=False)
class Figure:
    """`draw(canvas, *data)` makes it. It is drawn again only when those change."""

    name: str
    caption: str
    draw: Callable[..., None]
    data: tuple[Any, ...]
    synthetic: bool
    private: bool = False  # it shows single people, so it stays out of the report

    def path(self, suffix: str) -> str:
        return f"{'private/' * self.private}figures/{self.name}.{suffix}"


@dataclass(frozen=True)
class Answers:
    title: str
    items: list[tuple[str, str, str]]  # question, short answer, and its grounds


@dataclass(frozen=True)
class Command:
    text: str


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list["str | Table | Figure | Answers | Command"]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    warnings: list[str]
    answers: list[Answers]
    sections: list[Section]

    def every(self, kind: type) -> Iterator[Any]:
        return (b for section in self.sections for b in section.blocks if isinstance(b, kind))
