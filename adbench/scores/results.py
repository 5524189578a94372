"""A whole result folder, scored."""

from collections.abc import Mapping
from dataclasses import dataclass

from adbench.contracts.cohort import UNLABELLED
from adbench.contracts.metric import RegisteredMetric
from adbench.digest import seed_of
from adbench.scores.averages import MeanRanks, average_board, matched_boards, ranking
from adbench.scores.boards import Board, task_boards
from adbench.scores.grouping import group_by
from adbench.scores.learning_curves import LabelsNeeded, labels_needed
from adbench.scores.pooling import TaskLabels
from adbench.scores.rows import Row, RowScorer
from adbench.scores.scoring import Scorer
from adbench.scores.subgroups import Subgroups
from adbench.store.folder import Store
from adbench.store.records import CohortLabels, Run


@dataclass(frozen=True, eq=False)
class Results:
    run: Run
    scorer: Scorer
    cohort_labels: dict[str, CohortLabels]  # by dataset; private
    rows: list[Row]
    boards: list[Board]
    averages: list[Board]
    rankings: list[MeanRanks]
    labels_needed: list[LabelsNeeded]

    @property
    def synthetic(self) -> bool:
        return any(record.synthetic for record in self.run.datasets.values())


def score_store(store: Store, metrics: Mapping[str, RegisteredMetric]) -> Results:
    """Only one entry's fits are in memory at a time."""
    run = store.index.run
    scorer = Scorer(metrics, run.suite.rank_by)
    cohort_labels = {name: store.cohort_labels(name) for name in run.datasets}
    tasks = group_by(store.index.entries, lambda entry: (entry.dataset, entry.task))
    rows: list[Row] = []
    boards: list[Board] = []
    needed: list[LabelsNeeded] = []
    for (dataset, task), entries in tasks.items():
        record, cohort = run.datasets[dataset], cohort_labels[dataset]
        classes = [record.classes.index(name) for name in task]
        labels = TaskLabels(cohort, classes, seed_of(run.suite.seed, task))
        judge = RowScorer(labels, scorer, record.features, Subgroups(cohort.covariates, scorer))
        scored = [judge.row(entry, store.fits(entry)) for entry in entries]
        undiagnosed = bool((cohort.y == UNLABELLED).any())
        by_budget = list(task_boards(scored, record.synthetic, undiagnosed, scorer))
        rows += scored
        boards += by_budget
        needed += labels_needed(by_budget)
    matched = matched_boards(boards)
    averages = [b for b in map(average_board, matched) if scorer.primary not in b.not_averaged]
    rankings = [found for cohorts in matched if (found := ranking(cohorts))]
    return Results(run, scorer, cohort_labels, rows, boards, averages, rankings, needed)
