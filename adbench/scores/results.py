"""A whole result folder, scored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from adbench.digest import seed_of
from adbench.results import Entry, Run
from adbench.scores.boards import Board, average_boards, task_boards
from adbench.scores.pooling import Truth
from adbench.scores.rows import Row, score_row
from adbench.scores.scoring import Scorer
from adbench.store import Store


@dataclass(frozen=True, eq=False)
class Results:
    run: Run
    scorer: Scorer
    rows: list[Row]
    boards: list[Board]
    averages: list[Board]

    @property
    def synthetic(self) -> bool:
        return any(record.synthetic for record in self.run.datasets.values())


def score_store(store: Store, metrics: Mapping[str, Any]) -> Results:
    """Only one entry's fits are in memory at a time."""
    run = store.index.run
    scorer = Scorer(metrics, run.suite.rank_by)
    tasks: dict[tuple[str, tuple[str, ...]], list[Entry]] = {}
    for entry in store.index.entries:
        tasks.setdefault((entry.dataset, entry.task), []).append(entry)
    rows: list[Row] = []
    boards: list[Board] = []
    for (dataset, task), entries in tasks.items():
        record = run.datasets[dataset]
        classes = [record.classes.index(name) for name in task]
        truth = Truth(store.roster(dataset), classes, seed_of(run.suite.seed, task))
        scored = [score_row(entry, store.fits(entry), truth, scorer) for entry in entries]
        rows += scored
        boards += task_boards(scored, record.synthetic, scorer)
    return Results(run, scorer, rows, boards, list(average_boards(boards)))
