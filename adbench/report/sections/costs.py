"""What a score costs in labels and in time, and how much it varies."""

from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from adbench.contracts.blocks import Cell, Figure, Table
from adbench.report import verdicts, wording
from adbench.report.cells import method_of
from adbench.report.figures import kinds
from adbench.report.figures.axes import Axis
from adbench.report.figures.series import informative, label, leading, series
from adbench.report.figures.style import Palette, category
from adbench.scores.boards import Board
from adbench.scores.learning_curves import LabelsNeeded
from adbench.scores.scoring import Score
from adbench.store.records import SMALLEST_GROUP

QUARTILES = {"least": 0, "low": 25, "median": 50, "high": 75, "most": 100}
LEAST_SECONDS = 1e-4  # a logarithmic axis cannot show 0


def labels_needed(boards: Sequence[Board], found: Sequence[LabelsNeeded]) -> Iterator[Table]:
    board, metric = boards[0], boards[0].metric
    rows = [
        [
            Cell(need.method, method=need.method),
            Cell(verdicts.labels_phrase(need), value=need.labels),
            Cell(wording.number(need.all_labels, metric), value=need.all_labels),
            Cell(f"{need.against} with all {need.n_all:,} labels"),
        ]
        for need in found
        if (need.dataset, need.task) == (board.dataset, board.task)
    ]
    if rows:
        header = ["Method", "Labels needed", f"Target {wording.noun(metric)}", "Reached by"]
        note = (
            "The number of labelled people with which a method comes within two points of the "
            f"target, and its {wording.LEVEL} interval. Between budgets it is interpolated."
        )
        yield Table("How many labels do I need?", header, rows, notes=[note])


def budgets(boards: Sequence[Board], metric: str, palette: Palette) -> Iterator[Figure]:
    """The boards are one task's."""
    boards = sorted(boards, key=_size)
    scores: dict[tuple[str, str], dict[str, Score]] = {}
    for board in boards:
        for row in board.scored(board.rows):
            if score := row.score(metric):
                scores.setdefault((method_of(row), label(row)), {})[str(board.budget)] = score
    if len(boards) < 2 or not scores:
        return
    first, *_ = next(iter(scores.values())).values()
    axis = Axis(boards[0].scorer.metrics[metric], first.mean)
    rows = [
        {"method": method, "name": name, "x": list(found)}
        | axis.intervals([score.interval for score in found.values()])
        for (method, name), found in scores.items()
    ]
    ticks = {"domain": [str(board.budget) for board in boards], "padding": 0.2}
    spec = kinds.trends(rows, category("x", "People labelled") | {"scale": ticks}, axis, palette)
    caption = f"The budgets are evenly spaced. {kinds.BANDS}"
    yield Figure("budgets", caption, spec, "Score by label budget", leading(boards[0]))


def spread(board: Board, metric: str) -> Iterator[Figure]:
    splits = {}
    for row in board.scored(board.rows):
        if row.details and (score := row.score(metric)):
            scores = score.cohorts[0].splits
            scores = scores[(row.details.fold_sizes >= SMALLEST_GROUP) & np.isfinite(scores).all(1)]
            if scores.size > 1:
                splits[row] = scores
    if not splits:
        return
    axis = Axis(board.scorer.metrics[metric], next(iter(splits.values())).mean())
    rows = [
        series(row)
        | {name: axis.values(np.percentile(scores, q)) for name, q in QUARTILES.items()}
        | {"dots": axis.values(scores.mean(1))}
        for row, scores in splits.items()
    ]
    caption = (
        "The range, quartiles and median of single splits' scores, with a dot for each fold's "
        "mean. Splits share people, so this spread is no confidence interval."
    )
    yield Figure("spread", caption, kinds.boxes(rows, axis), "Stability", informative(board))


def time(board: Board, metric: str, palette: Palette) -> Iterator[Figure]:
    points = {
        row: (max(round(row.details.seconds, 4), LEAST_SECONDS), score.mean)
        for row in board.scored(board.rows)
        if row.details and (score := row.score(metric))
    }
    if not points:
        return
    axis = Axis(board.scorer.metrics[metric], max(mean for _, mean in points.values()))
    rows = [
        series(row) | {"seconds": seconds, "mean": axis.values(mean)}
        for row, (seconds, mean) in points.items()
    ]
    spec = kinds.costs(rows, axis, palette)
    caption = "Fits trained together share their time, and a stage that was reused costs nothing."
    yield Figure("time", caption, spec, "Score against training time", informative(board))


def _size(board: Board) -> list[float]:
    """An average over cohorts has a budget for each."""
    return [inf if budget == "all" else int(budget) for budget in str(board.budget).split("/")]
