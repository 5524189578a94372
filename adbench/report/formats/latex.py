"""leaderboard.tex: a document of booktabs tables and the methods paragraph, for pdfLaTeX."""

import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from adbench.report.document import Cell, Document, Table
from adbench.report.wording import one_line

PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs}
\usepackage{graphicx}
\begin{document}
\sloppy"""
SYMBOLS = {
    **{c: "\\" + c for c in "&%$#_{}"},
    **{c: f"{{{c}}}" for c in "[]*"},  # they would be read as options of a line break
    **{c: c + "{}" for c in "-<>"},  # no ligatures
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "−": "$-$",
    "–": "--{}",
    "×": r"$\times$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "µ": r"$\mu$",
    **{c: f"$\\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθικμνξπρστυφχψω"},
    **{c: f"$\\{unicodedata.name(c).split()[-1].title()}$" for c in "ΓΔΘΞΠΣΦΨΩ"},
    "λ": r"$\lambda$",
    "Λ": r"$\Lambda$",
    "\N{NO-BREAK SPACE}": "~",
}
# What the T1 encoding has beyond ASCII.
PRINTABLE = {*map(chr, range(0xA1, 0x17F)), *"‘’“”—…"} - set("ĦħĸĿŀŉŦŧ")
MOST_ROWS = 45  # a float cannot cross pages, and loses what does not fit on one


def latex(document: Document) -> str:
    parts = [PREAMBLE, rf"\section*{{{escape(document.title)}}}", escape(document.subtitle)]
    parts += [rf"\textbf{{{escape(warning)}}}" for warning in document.warnings]
    methods = next(section for section in document.sections if section.title == "Methods")
    parts += [escape(block) for block in methods.blocks if isinstance(block, str)]
    tables = [t for t in document.every(Table) if t.rows and any(t.numeric)]
    for place, table in enumerate(page for whole in tables for page in _pages(whole)):
        parts += [r"\clearpage"] * (place % 12 == 0)  # LaTeX holds only so many floats
        parts.append(_table(table))
    return "\n\n".join([*parts, r"\end{document}"]) + "\n"


def escape(text: str) -> str:
    """A character that pdfLaTeX cannot set is named by its code point."""
    return "".join(
        SYMBOLS.get(c, c if c.isascii() or c in PRINTABLE else f"{{[U+{ord(c):04X}]}}")
        for c in unicodedata.normalize("NFC", one_line(text))
    )


def _pages(table: Table) -> Iterator[Table]:
    for start in range(0, len(table.rows), MOST_ROWS):
        caption, end = table.caption + " (continued)" * bool(start), start + MOST_ROWS
        page = replace(table, caption=caption, rows=table.rows[start:end])
        yield page if end >= len(table.rows) else replace(page, footer=[], notes=[])


def _table(table: Table) -> str:
    def lines(rows: list[list[Cell]]) -> list[str]:
        return [r"\midrule", *(" & ".join(map(_cell, row)) + r" \\" for row in rows)] * bool(rows)

    columns = "".join("r" if numeric else "l" for numeric in table.numeric)
    groups = [rf"\multicolumn{{{n}}}{{c}}{{{escape(name)}}}" for name, n in table.groups if n]
    notes = escape(" ".join(table.notes))
    return "\n".join(
        [
            r"\begin{table}[!htp]",
            r"\centering\small\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{escape(table.caption)}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            *[" & ".join(groups) + r" \\"] * bool(groups),
            " & ".join(map(escape, table.header)) + r" \\",
            *lines(table.rows),
            *lines(table.footer),
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}",
            r"\end{table}",
        ]
    )


def _cell(cell: Cell) -> str:
    text = rf"\textbf{{{escape(cell.text)}}}" if cell.strong else escape(cell.text)
    return text + escape(str(replace(cell, text="")))
