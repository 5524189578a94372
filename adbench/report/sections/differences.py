"""Paired differences: between all methods, and between each method and its labels-only twin."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from adbench.contracts.blocks import Cell, Figure, Table
from adbench.report import cells
from adbench.report.document import Matrix
from adbench.report.figures import kinds
from adbench.report.figures.axes import Axis
from adbench.report.figures.series import informative, series
from adbench.report.figures.style import Spec
from adbench.report.verdicts import FAMILIES
from adbench.scores.boards import Board
from adbench.scores.comparisons import Comparison
from adbench.scores.rows import Row

FILLED = "A filled mark is a detectable difference."


def between_methods(board: Board) -> Iterator[Table | Figure]:
    if not board.pairs:
        return
    yield _matrix(board)
    if board.with_best:
        best = board.ranked[0].name
        caption = f"Each method minus {best}. {FILLED} Squares are controls. {FAMILIES['best']}"
        spec = _forest(board, board.with_best, best)
        yield Figure("differences", caption, spec, "Against the best", informative(board))
    metric = board.metric
    for question, against, family in (
        ("best", "the best row", board.with_best),
        ("control", "the best control", board.with_control),
    ):
        header = ["Method", "Against", *cells.TEST_HEADER]
        rows = [[cells.name(c.row), Cell(c.against.name), *cells.test(c, metric)] for c in family]
        notes = [cells.difference_note(metric), FAMILIES[question]]
        if rows:
            yield Table(f"Differences from {against}", header, rows, notes=notes, folded=True)


def from_twins(board: Board) -> Iterator[Table | Figure]:
    if not board.with_twin:
        return
    metric, primary = board.metric, board.scorer.primary
    rows = [
        [
            cells.name(c.row),
            *(cells.score(row.score(primary), metric) for row in (c.row, c.against)),
            *cells.test(c, metric),
        ]
        for c in board.with_twin
    ]
    header = ["Method", "With unlabelled data", "On labels only", *cells.TEST_HEADER]
    notes = [cells.difference_note(metric), FAMILIES["unlabelled"]]
    yield Table("Each method beside its labels-only twin", header, rows, notes=notes)
    caption = f"Each method minus itself on labels only. {FILLED} {FAMILIES['unlabelled']}"
    spec = _forest(board, board.with_twin, "its twin")
    yield Figure("unlabelled", caption, spec, "What unlabelled data added")


def _matrix(board: Board) -> Matrix:
    def cell(row: Row, against: Row) -> Cell:
        if (row, against) not in board.pairs:
            return Cell("")
        comparison = board.pairs[row, against]
        found = cells.difference(comparison, board.metric)
        p = cells.p_phrase(comparison.p_adjusted)
        return replace(found, detail="; ".join(filter(None, [found.detail, p])))

    rows = [
        [
            Cell(row.name, method=cells.method_of(row)),
            *(cell(row, against) for against in board.ranked),
        ]
        for row in board.ranked
    ]
    note = cells.difference_note(board.metric)
    notes = [
        f"The row's method minus the column's. {note} {FAMILIES['pair']}",
        "Only the ranking metric is tested: a choice among many would invite chance findings.",
    ]
    return Matrix("All pairs", ["Method", *(row.name for row in board.ranked)], rows, notes=notes)


def _forest(board: Board, family: Sequence[Comparison], against: str) -> Spec:
    axis = Axis(board.metric, 0, against)
    rows = [
        series(c.row)
        | axis.interval(c.difference)
        | {"control": c.row in board.controls, "hollow": not c.significant}
        for c in family
    ]
    return kinds.forest(rows, axis)
