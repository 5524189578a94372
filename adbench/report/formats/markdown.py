"""leaderboard.md: the verdicts, the tables of scores and differences, and the methods."""

import re

from tabulate import tabulate

from adbench.report.document import Answers, Cell, Command, Document, Table
from adbench.report.wording import one_line


def markdown(document: Document) -> str:
    parts = [f"# {escape(document.title)}", escape(document.subtitle)]
    parts += [f"> **{escape(warning)}**" for warning in document.warnings]
    parts += map(_block, document.answers)
    for section in document.sections:
        if blocks := list(filter(None, map(_block, section.blocks))):
            parts += [f"## {escape(section.title)}", *blocks]
    return "\n\n".join(parts) + "\n"


def escape(text: str) -> str:
    """An underscore inside a word is left alone, as it marks nothing there."""
    marks = r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)](?= )"
    return re.sub(marks, r"\\\g<0>", one_line(text).strip())


def _block(block: object) -> str:
    match block:
        case str():
            return escape(block)
        case Command():
            return f"    {one_line(block.text)}"
        case Answers():
            lines = [f"- {q} **{escape(a)}** {escape(why)}" for q, a, why in block.items]
            return "\n".join([f"### {escape(block.title)}", "", *lines])
        case Table():
            rows = [list(map(_cell, row)) for row in block.rows + block.footer]
            sides = ["right" if numeric else "left" for numeric in block.numeric] if rows else None
            header = list(map(escape, block.full_header))
            grid = tabulate(rows, header, "pipe", colalign=sides, disable_numparse=True)
            notes = "\n".join(f"- {escape(note)}" for note in block.notes)
            return "\n\n".join(filter(None, [f"### {escape(block.caption)}", grid, notes]))
    return ""


def _cell(cell: Cell) -> str:
    text = f"**{escape(cell.text)}**" if cell.strong else escape(cell.text)
    detail = f" ({escape(cell.detail)})" if cell.detail else ""
    return text + detail + "".join(f" *({tag})*" for tag in cell.tags)
