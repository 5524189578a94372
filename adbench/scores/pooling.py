"""An entry's predictions, pooled over folds and stacked over label draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from adbench.contracts.metric import Resamples
from adbench.digest import seed_of
from adbench.scores.grouping import group_by
from adbench.scores.inference import Estimate
from adbench.store.records import CohortLabels, FitResult

RESAMPLES = 1000
SUBGROUP_RESAMPLES = 250  # there are many subgroups, and their intervals decide nothing
SMALLEST_STRATUM = 5  # a smaller class would hardly vary if it were resampled on its own


class TaskLabels:
    """The labels of one task, and the resamples of its people that every method shares."""

    def __init__(self, cohort_labels: CohortLabels, classes: Sequence[int], seed: int) -> None:
        self.cohort_labels, self.seed = cohort_labels, seed
        self.y = np.full(len(cohort_labels.y), -1)
        for place, code in enumerate(classes):
            self.y[cohort_labels.y == code] = place
        rows = np.flatnonzero(self.y >= 0)
        first = rows[self.firsts(rows)]
        self.units = ("person", "scan") if len(first) < len(rows) else ("person",)
        self._strata = np.full(cohort_labels.people.max() + 1, -1)
        self._strata[cohort_labels.people[first]] = self.y[first]
        self._latest: tuple[np.ndarray, np.ndarray] = np.empty(0), np.empty(0)

    def firsts(self, rows: np.ndarray) -> np.ndarray:
        """Which of these rows are their person's earliest. A holdout may have left others out."""
        people = self.cohort_labels.people[rows]
        earliest = np.full(len(self.y), len(self.y))
        np.minimum.at(earliest, people, rows)
        return rows == earliest[people]

    def counts(self, people: np.ndarray) -> np.ndarray:
        """Resamples × people: how often each is drawn, within their class at first diagnosis."""
        if not np.array_equal(people, self._latest[0]):
            random = np.random.default_rng(seed_of(self.seed, "resamples"))
            counts = np.empty((RESAMPLES, len(people)), np.float32)
            strata = self._strata[people]
            if np.unique(strata, return_counts=True)[1].min() < SMALLEST_STRATUM:
                strata = np.zeros_like(strata)
            for stratum in np.unique(strata):
                members = np.flatnonzero(strata == stratum)
                for some in np.split(counts, 20):
                    k, n = len(some), len(members)
                    drawn = random.integers(n, size=(k, n)) + n * np.arange(k)[:, None]
                    some[:, members] = np.bincount(drawn.ravel(), minlength=k * n).reshape(k, n)
            self._latest = people, counts
        return self._latest[1]


@dataclass(frozen=True, eq=False)
class Predictions:
    """The draws that predicted the same rows. Rows are in order of person."""

    people: np.ndarray
    rows: np.ndarray
    folds: np.ndarray
    y: np.ndarray
    probabilities: np.ndarray  # rows × draws × classes
    decision: np.ndarray  # rows × draws

    def sample(self, weights: np.ndarray | None = None) -> Resamples:
        weights = np.ones((1, len(self.y))) if weights is None else weights
        return Resamples(self.y, self.probabilities, self.decision, weights)

    def only(self, keep: np.ndarray) -> Predictions:
        return Predictions(*(column[keep] for column in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Pooled:
    """One part and unit of an entry. Test rows make one block; labelled rows vary by draw."""

    labels: TaskLabels
    blocks: list[Predictions]
    n_train: float
    within: np.ndarray | None = None  # of a subgroup: the people whose resamples it shares

    @cached_property
    def people(self) -> np.ndarray:
        return np.unique(np.concatenate([block.people for block in self.blocks]))

    @cached_property
    def whole(self) -> list[Resamples]:
        return [block.sample() for block in self.blocks]

    @cached_property
    def by_fold(self) -> list[list[Resamples]]:
        folds = np.unique(self.blocks[0].folds)
        return [[b.only(b.folds == fold).sample() for b in self.blocks] for fold in folds]

    @cached_property
    def resampled(self) -> list[Resamples]:
        everyone = self.people if self.within is None else self.within
        counts = self.labels.counts(everyone)[: None if self.within is None else SUBGROUP_RESAMPLES]

        def weights(people: np.ndarray) -> np.ndarray:
            same = np.array_equal(people, everyone)
            return counts if same else counts.take(everyone.searchsorted(people), axis=1)

        return [block.sample(weights(block.people)) for block in self.blocks]

    def only(self, keep: np.ndarray) -> Pooled:
        """A subgroup of the test rows."""
        return replace(self, blocks=[self.blocks[0].only(keep)], within=self.people)

    def estimate(self, draws: np.ndarray, resampled: np.ndarray, splits: np.ndarray) -> Estimate:
        """From a statistic's values: draws, resamples × draws, and folds × draws."""
        n_resamples, n_draws = resampled.shape
        means, which = resampled.mean(1), np.arange(n_resamples) % n_draws
        # How resampling moves each draw, in turn, away from its usual distance to the mean.
        usual = draws[:n_draws] - draws[:n_draws].mean()
        departures = resampled[np.arange(n_resamples), which] - means - usual[which]
        noise = departures / np.sqrt(max(n_draws - 1, 1))
        n = len(self.people)
        return Estimate(draws, means, noise, splits, n, n / len(splits) / self.n_train)

    def linear_estimate(self, draws: np.ndarray, influence: np.ndarray) -> Estimate:
        """From a statistic of the test rows, and each row's influence on it: rows × draws."""
        folds = self.blocks[0].folds
        splits = [len(folds) * influence[folds == fold].mean(0) for fold in np.unique(folds)]
        return self.estimate(draws, draws + self.resampled[0].total(influence), draws + splits)


def pool(fits: Sequence[FitResult], labels: TaskLabels, part: str, unit: str) -> Pooled:
    by_draw = group_by(sorted(fits, key=lambda fit: (fit.draw, fit.fold)), lambda fit: fit.draw)
    draws = [_draw(same, labels, part, unit) for same in by_draw.values()]
    if all(np.array_equal(draw.rows, draws[0].rows) for draw in draws):
        probabilities = np.concatenate([draw.probabilities for draw in draws], 1)
        decision = np.concatenate([draw.decision for draw in draws], 1)
        draws = [replace(draws[0], probabilities=probabilities, decision=decision)]
    return Pooled(labels, draws, float(np.mean([fit.n_train for fit in fits])))


def _draw(fits: Sequence[FitResult], labels: TaskLabels, part: str, unit: str) -> Predictions:
    outputs = [fit.parts[part] for fit in fits]
    rows = np.concatenate([output.rows for output in outputs])
    block = Predictions(
        people=labels.cohort_labels.people[rows],
        rows=rows,
        folds=np.repeat([fit.fold for fit in fits], [len(output.rows) for output in outputs]),
        y=labels.y[rows],
        probabilities=np.concatenate([o.probabilities for o in outputs], dtype=np.float64)[:, None],
        decision=np.concatenate([output.decision for output in outputs], dtype=np.int64)[:, None],
    )
    order = np.lexsort((rows, block.people))
    return block.only(order[labels.firsts(rows[order])] if unit == "person" else order)
