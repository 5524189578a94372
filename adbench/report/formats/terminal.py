"""What the terminal prints: the top of each leaderboard, and its verdicts."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tabulate import tabulate

from adbench.contracts.blocks import Cell, Table
from adbench.report import cells, wording
from adbench.report.sections.sweeps import sweep_table
from adbench.report.verdicts import verdicts
from adbench.scores.boards import Board
from adbench.scores.results import Results

WIDTH = 100
LONGEST_NAME = 32
MOST_ROWS = 8  # and the best control, wherever it ranks
MOST_METRICS = 3
ASCII = str.maketrans("−–×…", "--x~")


def terminal(results: Results, cautions: Sequence[str]) -> str:
    """Where there is an average over cohorts, each cohort gets one line."""
    texts = [_cohorts(results.boards)] if results.averages else []
    for board in results.averages or results.boards:
        if board.rows:
            answers = [f"{v.question} {v.answer} {v.grounds}" for v in verdicts(board) if v.tested]
            texts += [_leaderboard(board), "\n".join(map(_fill, answers))]
    for board in results.boards:
        for sweep in board.sweeps:
            table = sweep_table(board, sweep)
            caption = f"{wording.title(board)}: {table.caption}"
            texts.append(_table(replace(table, caption=caption, notes=cells.row_notes(sweep.rows))))
    texts += map(_fill, cautions)
    return "\n\n".join(texts).translate(ASCII)


def _leaderboard(board: Board) -> str:
    scored = board.scored(board.rows)
    shown = list(dict.fromkeys(scored[:MOST_ROWS] + board.controls[:1]))
    defined = [name for name in board.scorer.metrics if any(row.score(name) for row in shown)]
    metrics = {name: board.scorer.metrics[name] for name in defined[:MOST_METRICS]}
    rows = [
        [
            cells.rank(board, row),
            cells.name(row),
            *(cells.score(row.score(name), metric) for name, metric in metrics.items()),
        ]
        for row in shown + board.scored(board.references)
    ]
    notes = ["* The best, or not detectably behind it."] if board.with_best else []
    if len(scored) > len(shown):
        notes.append(f"The report has {wording.counted(len(scored) - len(shown), 'more row')}.")
    notes += cells.positive_note(board) + cells.row_notes(shown + board.references)
    notes += cells.absence_notes(board.rows + board.twins)
    header = ["Rank", "Method", *(metric.label for metric in metrics.values())]
    return _table(Table(wording.title(board), header, rows, notes=notes))


def _cohorts(boards: Sequence[Board]) -> str:
    rows = [
        [
            Cell(wording.cohort(board.dataset, board.synthetic)),
            Cell(str(board.budget)),
            cells.name(best),
            cells.score(board.score(best), board.metric),
            Cell(f"{len(board.tied) - 1} of {len(board.with_best)}", value=len(board.tied)),
        ]
        for board in boards
        for best in board.ranked[:1]
    ]
    header = ["Cohort", "Labels", "Best", boards[0].metric.label, "Tied with it"]
    notes = [f"{wording.title(b)}: {note}" for b in boards for note in cells.absence_notes(b.rows)]
    return _table(Table("The best row on each cohort", header, rows, notes=notes))


def _table(table: Table) -> str:
    grids = list(_grids(table))
    grid = next((grid for grid in grids if max(map(len, grid.split("\n"))) <= WIDTH), grids[-1])
    return "\n".join([_fill(table.caption), grid, *map(_fill, table.notes)])


def _grids(table: Table) -> Iterator[str]:
    """The table with ever fewer columns."""
    rows = [list(map(_cell, row)) for row in table.rows + table.footer]
    sides = ["right" if numeric else "left" for numeric in table.numeric]
    header = list(map(_short, table.header))
    for n in range(len(header), 1, -1):
        cut = [row[:n] for row in rows]
        yield tabulate(cut, header[:n], colalign=sides[:n] if rows else None, disable_numparse=True)


def _cell(cell: Cell) -> str:
    """The notes beneath say which rows miss a class."""
    tags = tuple(tag for tag in cell.tags if tag != cells.MISSES)
    return str(replace(cell, text=_short(cell.text), tags=tags))


def _short(text: str) -> str:
    text, half = wording.one_line(text), LONGEST_NAME // 2
    return text if len(text) <= LONGEST_NAME else f"{text[:half]}…{text[1 - half :]}"


def _fill(text: str) -> str:
    return textwrap.fill(
        wording.one_line(text), WIDTH, subsequent_indent="  ", break_on_hyphens=False
    )
