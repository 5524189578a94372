"""What clinical journals ask for: errors by class, ROC curves, calibration and net benefit."""

from collections.abc import Iterator

import numpy as np

from adbench.contracts.blocks import Cell, Figure, Table
from adbench.report import cells
from adbench.report.figures import kinds
from adbench.report.figures.series import leading, series
from adbench.report.figures.style import Palette, Spec, quantity
from adbench.report.wording import LEVEL, UNDEFINED, decimal
from adbench.scores.boards import Board
from adbench.scores.clinical import THRESHOLDS
from adbench.scores.details import Curve
from adbench.scores.rows import Row
from adbench.scores.scoring import Score
from adbench.store.records import SMALLEST_GROUP

SMALL_CLASSES = f"Classes of under {SMALLEST_GROUP} people are left out."
DIAGONAL = [{"name": "Diagonal", "x": [0, 100], "y": [0, 100]}]


def sensitivities(board: Board) -> Iterator[Table]:
    rows = [row for row in board.rows if row.classes]
    if not rows:
        return
    classes = rows[0].classes
    yield Table(
        "Sensitivity by class",
        ["Method", *(f"{name} (n={found.n_people})" for name, found in classes.items())],
        [[cells.name(row), *(_cell(s.sensitivity) for s in row.classes.values())] for row in rows],
        notes=[
            f"The percentage of each class's people who were given that class, with its {LEVEL} "
            f"interval. {SMALL_CLASSES}"
        ],
    )


def against_the_rest(board: Board) -> Iterator[Table]:
    rows = [row for row in board.rows if row.classes]
    if not (positives := _positives(board)):
        return

    def line(row: Row, name: str) -> list[Cell]:
        found = row.classes[name]
        calibration = found.calibration_slope, found.calibration_intercept
        return [_cell(found.sensitivity_at_90), *(_cell(s, scale=1, places=2) for s in calibration)]

    yield Table(
        "Sensitivity at 90% specificity, and calibration",
        ["Method", *["Sensitivity at 90%", "Slope", "Intercept"] * len(positives)],
        [[cells.name(row), *(c for name in positives for c in line(row, name))] for row in rows],
        groups=[("", 1), *((f"{name} against the rest", 3) for name in positives)],
        notes=[
            "Sensitivity is in percent, at the threshold that 90% of the other people fall below.",
            "Calibrated probabilities have a slope of 1 and an intercept of 0. A slope under 1 "
            "means that they are too extreme, and an intercept under 0 that they are too high.",
        ],
    )


def figures(board: Board, palette: Palette) -> Iterator[Figure]:
    details = {row: row.details for row in board.scored(board.rows) if row.details}
    shown, two = leading(board), len(board.task) == 2

    def in_unit_square(curves: dict[Row, Curve], x: str, y: str, dots: bool = False) -> Spec:
        rows = [
            series(row) | {"x": (100 * xs).round(1), "y": (100 * ys).round(1)}
            for row, (xs, ys) in curves.items()
        ]
        across, up = quantity("x", x, domain=[0, 100]), quantity("y", y, domain=[0, 100])
        return kinds.curves(rows, across, up, palette, guides=DIAGONAL, dots=dots)

    if curves := {row: found.roc for row, found in details.items() if len(found.roc[0])}:
        how = f", with {board.task[1]} as the positive class" if two else " and classes"
        spec = in_unit_square(curves, "100 − specificity (%)", "Sensitivity (%)")
        yield Figure("roc", f"Averaged over draws{how}. {SMALL_CLASSES}", spec, "ROC curves", shown)

    if curves := {row: d.calibration for row, d in details.items() if len(d.calibration[0])}:
        axes = "Probability of the likeliest class (%)", "Correct (%)"
        if two:
            axes = f"Predicted probability of {board.task[1]} (%)", "Observed (%)"
        caption = (
            "Calibrated probabilities lie on the diagonal; below it they are too high. "
            f"Bins of under {SMALLEST_GROUP} people are left out."
        )
        spec = in_unit_square(curves, *axes, dots=True)
        some = any(cells.method_of(row) in shown for row in curves)  # an empty chart has no size
        yield Figure("calibration", caption, spec, "Calibration", shown if some else ())

    for name in _positives(board):
        yield _decision_curves(board, name, palette)

    if matrices := [series(row) | _confusion(d.confusion, board) for row, d in details.items()]:
        caption = f"In percent of each true class. {SMALL_CLASSES}"
        spec = kinds.confusions(matrices, len(board.task))
        yield Figure("confusion", caption, spec, "Confusion matrices", shown)


def _positives(board: Board) -> list[str]:
    """The classes that were scored against the rest."""
    classes = next((row.classes for row in board.rows if row.classes), {})
    return [name for name, found in classes.items() if found.net_benefit is not None]


def _decision_curves(board: Board, name: str, palette: Palette) -> Figure:
    def curve(benefit: np.ndarray | None) -> dict[str, np.ndarray]:
        return {"x": (100 * THRESHOLDS).round(1), "y": (100 * np.asarray(benefit)).round(1)}

    scores = {row: row.classes[name] for row in board.rows if row.classes}
    first = next(iter(scores.values()))
    guides = [
        {"name": "Act on everyone", **curve(first.treat_all)},
        {"name": "Act on no one", **curve(0 * THRESHOLDS)},
    ]
    most = 100 * first.prevalence
    spec = kinds.curves(
        [series(row) | curve(found.net_benefit) for row, found in scores.items()],
        quantity("x", f"Threshold probability of {name} (%)", domain=[0, 100 * THRESHOLDS[-1]]),
        quantity("y", "Net benefit per 100 people", domain=[-most / 5, most], nice=False),
        palette,
        guides=guides,
    )
    caption = (
        "The true positives gained by acting above a threshold, less the false positives weighted "
        "by that threshold's odds. A method helps where it is above both dashed lines: acting on "
        "everyone (falling) and on no one (flat)."
    )
    file = "decision" if len(board.task) == 2 else f"decision-{name}"
    return Figure(file, caption, spec, f"Decision curves for {name}", leading(board))


def _confusion(counts: np.ndarray, board: Board) -> dict[str, list[object]]:
    sizes = counts.sum(1)
    shown = [(i, j) for i, j in np.ndindex(counts.shape) if round(sizes[i]) >= SMALLEST_GROUP]
    return {
        "actual": [board.task[i] for i, _ in shown],
        "predicted": [board.task[j] for _, j in shown],
        "percent": [round(100 * counts[i, j] / sizes[i]) for i, j in shown],
    }


def _cell(score: Score | None, scale: int = 100, places: int = 1) -> Cell:
    if score is None:
        return Cell(UNDEFINED)
    found = score.interval
    mean, low, high = (decimal(scale * x, places) for x in (found.mean, found.low, found.high))
    between = " to " if found.low < 0 else "–"
    return Cell(mean, f"{low}{between}{high}" if low != high else "", found.mean)
