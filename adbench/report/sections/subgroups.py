"""The ranking score by sex, age, site and the other covariates."""

from collections import Counter
from collections.abc import Iterator

from adbench.contracts.blocks import Figure, Table
from adbench.report import cells, wording
from adbench.report.figures import kinds
from adbench.report.figures.axes import Axis
from adbench.report.figures.series import leading, series
from adbench.report.figures.style import Palette
from adbench.scores.boards import Board
from adbench.scores.subgroups import MOST_LEVELS
from adbench.store.records import SMALLEST_GROUP

POOLING = (
    f"Groups of under {SMALLEST_GROUP} people, and all but the {MOST_LEVELS} largest, are pooled. "
    "Those that lack a class are left out."
)


def subgroups(board: Board, palette: Palette) -> Iterator[Table | Figure]:
    scores = {
        row: {(group.covariate, group.level): group.score for group in row.subgroups}
        for row in board.scored(board.rows)
        if row.subgroups
    }
    if not scores:
        return
    metric = board.metric
    sizes = {group: score.n_people for found in scores.values() for group, score in found.items()}
    unit = wording.unit(metric, " in percent")
    what = f"{metric.label}{unit}, with its {wording.LEVEL} interval."
    axis = Axis(metric, board.score(next(iter(scores))).mean)
    rows = [
        series(row)
        | {"group": [": ".join(group) for group in found]}
        | axis.intervals([score.interval for score in found.values()])
        for row, found in scores.items()
    ]
    spec = kinds.grouped_forest(rows, axis, palette)
    yield Figure("subgroups", f"{what} {POOLING}", spec, "Subgroups", leading(board, 2))
    yield Table(
        "Scores by subgroup",
        ["Method", *(f"{level} (n={n})" for (_, level), n in sizes.items())],
        [
            [cells.name(row), *(cells.score(found.get(group), metric) for group in sizes)]
            for row, found in scores.items()
        ],
        groups=[("", 1), *Counter(covariate for covariate, _ in sizes).items()],
        notes=[what, POOLING],
    )
