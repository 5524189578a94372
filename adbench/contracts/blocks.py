"""The tables and figures of a report. Every string is plain text, which each format escapes."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # follows the text in brackets: an interval, say
    value: float | None = None  # the number shown, which makes its column numeric and sorts it
    strong: bool = False
    tags: tuple[str, ...] = ()
    method: str = ""  # its row is hidden while the reader has chosen other methods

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
    folded: bool = False  # the page shows it on request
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
    """Rows of a specification's data that have a `method` follow the reader's choice of methods."""

    name: str  # of its files in figures/
    caption: str
    content: Mapping[str, object] | bytes  # a Vega-Lite specification, or a PNG image
    title: str = ""
    leading: tuple[str, ...] = ()  # the methods shown until the reader chooses; all if empty
    private: bool = False  # it shows single people, so it goes to private/ and not on the page
