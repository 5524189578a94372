"""The cells and notes that several tables share."""

import math
from collections.abc import Sequence

from adbench.contracts.blocks import Cell
from adbench.contracts.metric import Metric
from adbench.report import wording
from adbench.report.wording import UNDEFINED, decimal, number, span
from adbench.scores.boards import Board
from adbench.scores.comparisons import Comparison
from adbench.scores.grouping import group_by
from adbench.scores.rows import Row
from adbench.scores.scoring import Score

MISSES = "misses a class"
TAGS = {
    "control": "A simple baseline that a method should beat.",
    "all labels": "Trained on every label, to show what more labels would give. It is not ranked.",
    "not ranked": "A twin: the same method, with the labelled people in place of the unlabelled.",
    "own decision": "It turns probabilities into classes by its own published rule.",
    "own columns": "A control that is given only the columns that define it.",
    "leaky": "Its features were chosen on all labels, test folds included. It is never ranked.",
    MISSES: "In one label draw or more, it gives some class to no one.",
}
ROLE_TAGS = {"control": "control", "reference": "all labels", "twin": "not ranked"}
TEST_HEADER = ["Difference", "p", "Corrected t-test p"]


def method_of(row: Row) -> str:
    """The method that a reader chooses in order to see this row."""
    return row.entry.method.removesuffix(" (twin)")


def name(row: Row, *, strong: bool = False, variant: bool = True) -> Cell:
    applies = {
        ROLE_TAGS.get(row.entry.role, ""): row.entry.role in ROLE_TAGS,
        "own decision": row.entry.decision == "own",
        "own columns": row.entry.own_columns,
        "leaky": row.entry.leaky,
        MISSES: bool(row.never_predicts),
    }
    tags = tuple(tag for tag in applies if applies[tag])
    text = row.name if variant else row.entry.method
    return Cell(text, strong=strong, tags=tags, method=method_of(row))


def rank(board: Board, row: Row) -> Cell:
    """Starred and strong where the row cannot be told apart from the best."""
    place, tied = board.rank(row), bool(board.with_best) and row in board.tied
    return Cell(f"{place or ''}{'*' if tied else ''}", value=place or math.nan, strong=tied)


def score(found: Score | None, metric: Metric, *, strong: bool = False) -> Cell:
    if found is None:
        return Cell(UNDEFINED)
    return Cell(number(found.mean, metric), span(found.interval, metric), found.mean, strong)


def percent(share: float) -> Cell:
    return Cell(decimal(100 * share, 1), value=share)


def difference(comparison: Comparison, metric: Metric) -> Cell:
    found = comparison.difference
    text, interval = number(found.mean, metric, signed=True), span(found, metric, signed=True)
    return Cell(text, interval, found.mean, comparison.significant)


def test(comparison: Comparison, metric: Metric) -> list[Cell]:
    """The cells beneath `TEST_HEADER`."""
    p_values = comparison.p_adjusted, comparison.p_corrected_t
    return [difference(comparison, metric), *(Cell(wording.p_value(p), value=p) for p in p_values)]


def p_phrase(p: float) -> str:
    text = wording.p_value(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def difference_note(metric: Metric) -> str:
    return (
        f"Differences in {wording.noun(metric)}{wording.unit(metric, ', in points')}. "
        "Those in bold are detectable."
    )


def positive_note(board: Board) -> list[str]:
    """Two classes without an order are in that of the alphabet, so a reader cannot guess."""
    return [f"The positive class is {board.task[1]}."] if len(board.task) == 2 else []


def row_notes(rows: Sequence[Row]) -> list[str]:
    """What a reader must know about some rows."""
    notes = []
    if leaky := [row.name for row in rows if row.entry.leaky]:
        notes.append(f"Leaky: {wording.listed(leaky)}. {TAGS['leaky']}")
    if missing := [f"{r.name} ({', '.join(r.never_predicts)})" for r in rows if r.never_predicts]:
        notes.append(f"In one draw or more, never predicts a class: {wording.listed(missing)}.")
    return notes + absence_notes(rows)


def absence_notes(rows: Sequence[Row]) -> list[str]:
    """Why some rows have no score."""
    absent = group_by((row for row in rows if row.absent), lambda row: row.absent)
    return [f"{why}: {wording.listed(row.name for row in own)}." for why, own in absent.items()]
