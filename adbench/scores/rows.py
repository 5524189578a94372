"""One entry, scored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from adbench.digest import digest
from adbench.scores.clinical import ClassScores, class_scores
from adbench.scores.details import Details, details
from adbench.scores.pooling import TaskLabels, pool
from adbench.scores.scoring import Score, Scorer
from adbench.scores.subgroups import Subgroup, Subgroups
from adbench.store.records import Entry, FitResult


class Basis(NamedTuple):
    """Which predictions a score counts."""

    part: str  # "test", or "train" for the labelled rows
    unit: str  # "person" counts each person's first row, and "scan" counts every row


MAIN = Basis("test", "person")


@dataclass(frozen=True, eq=False)
class Row:
    """One row of a leaderboard: an entry and its scores."""

    entry: Entry
    absent: str = ""  # why it has no scores
    failed: bool = False
    scores: dict[Basis, dict[str, Score]] = field(default_factory=dict)
    folds: str = ""  # rows with the same value were tested on the same people and folds
    pairing: str = ""  # the same, and in as many draws
    never_predicts: tuple[str, ...] = ()  # tested classes that some draw gives to no one
    details: Details | None = None
    classes: dict[str, ClassScores] = field(default_factory=dict)
    subgroups: list[Subgroup] = field(default_factory=list)
    # Of a row that uses a single column: the share of fits that chose each, the commonest first.
    chosen: dict[str, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        entry = self.entry
        return f"{entry.method} ({entry.variant})" if entry.variant else entry.method

    def score(self, metric: str, basis: Basis = MAIN) -> Score | None:
        score = self.scores.get(basis, {}).get(metric)
        return score if score and np.isfinite(score.mean) else None


@dataclass(frozen=True, eq=False)
class RowScorer:
    """Scores the entries of one dataset and task."""

    labels: TaskLabels
    scorer: Scorer
    features: Sequence[str]
    subgroups: Subgroups

    def row(self, entry: Entry, fits: Sequence[FitResult]) -> Row:
        if entry.skipped:
            return Row(entry, f"Skipped ({entry.skipped.rstrip('.')})")
        if not fits or len(fits) < len(entry.keys):
            lost = len(entry.keys) - len(fits)
            return Row(entry, f"Failed ({lost} of {len(entry.keys)} fits missing)", failed=True)
        parts = [part for part in fits[0].parts if all(part in fit.parts for fit in fits)]
        bases = [Basis(part, unit) for part in parts for unit in self.labels.units]
        pooled = {basis: pool(fits, self.labels, *basis) for basis in bases}
        (tested,) = pooled[MAIN].blocks
        missed = [c for c in np.unique(tested.y) if not (tested.decision == c).any(0).all()]
        folds = digest(tested.rows, tested.folds)
        twin = entry.role == "twin"
        return Row(
            entry,
            classes={} if twin else class_scores(pooled[MAIN], entry.task),
            subgroups=[] if twin or entry.variant else self.subgroups.scores(pooled[MAIN]),
            scores={basis: self.scorer.scores(pooled[basis]) for basis in bases},
            folds=folds,
            pairing=f"{folds} {tested.decision.shape[1]}",
            never_predicts=tuple(entry.task[c] for c in missed),
            details=details(fits, tested),
            chosen=self._chosen(entry, fits) if entry.single_column else {},
        )

    def _chosen(self, entry: Entry, fits: Sequence[FitResult]) -> dict[str, float]:
        features = entry.features or self.features
        counts = Counter(features[fit.columns[0]] for fit in fits)
        return {name: n / len(fits) for name, n in counts.most_common()}
