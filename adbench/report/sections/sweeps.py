"""Methods under other settings than their defaults."""

from collections.abc import Iterator

from adbench.contracts.blocks import Cell, Figure, Table
from adbench.report import cells
from adbench.report.figures import kinds
from adbench.report.figures.axes import Axis
from adbench.report.figures.style import Palette, Spec
from adbench.report.verdicts import FAMILIES
from adbench.scores.boards import Board, Sweep
from adbench.scores.grouping import group_by
from adbench.scores.rows import Row

UNRANKED = "No swept row is ranked: choosing among them would tune on the test folds."


def sweeps(board: Board, palette: Palette) -> Iterator[Table | Figure]:
    for sweep in board.sweeps:
        yield sweep_table(board, sweep)
        yield from _trend(board, sweep, palette)


def sweep_table(board: Board, sweep: Sweep) -> Table:
    tests = {c.row: cells.test(c, board.metric) for c in sweep.comparisons}
    header, notes, untested = ["Method", "Settings", board.metric.label], [UNRANKED], []
    if tests:
        header += cells.TEST_HEADER
        notes += [cells.difference_note(board.metric), FAMILIES["sweep"]]
        untested = [Cell("")] * len(cells.TEST_HEADER)

    def line(row: Row) -> list[Cell]:
        return [
            cells.name(row, variant=False),
            Cell(row.entry.variant or "default"),
            cells.score(board.score(row), board.metric),
            *tests.get(row, untested),
        ]

    return Table(
        caption=sweep.title,
        header=header,
        rows=list(map(line, board.scored(sweep.rows))),
        footer=list(map(line, board.scored(sweep.defaults))),
        notes=notes + cells.row_notes(sweep.rows),
    )


def _trend(board: Board, sweep: Sweep, palette: Palette) -> Iterator[Figure]:
    """Only a sweep of one number over three values or more makes a curve."""
    scored = board.scored(sweep.rows)
    settings = {name for row in scored for name in row.entry.swept}
    values = [value for row in scored for value in row.entry.swept.values()]
    if len(settings) != 1 or {*map(type, values)} - {int, float} or len(set(values)) < 3:
        return
    (setting,) = settings
    swept = (row for row in scored if row.entry.swept)
    lines = group_by(swept, lambda row: (row.entry.method, row.entry.leaky))
    axis = Axis(board.metric, board.score(scored[0]).mean)
    names = {(method, leaky): f"{method} [leaky]" if leaky else method for method, leaky in lines}
    rows = [
        {"method": line[0], "name": names[line], "x": [row.entry.swept[setting] for row in found]}
        | axis.intervals([board.score(row).interval for row in found])
        for line, found in lines.items()
    ]
    palette = Palette(list(dict.fromkeys([*palette.names, *names.values()])))
    x: Spec = {"field": "x", "type": "ordinal", "title": setting, "scale": {"padding": 0.2}}
    caption = f"The values are evenly spaced. {kinds.BANDS}"
    yield Figure(f"sweep-{sweep.title}", caption, kinds.trends(rows, x, axis, palette), sweep.title)
