"""Rows gathered into ranked tables: one per dataset, task and budget."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from adbench.contracts.metric import Metric
from adbench.scores.comparisons import Comparison, against_best, against_controls, compare
from adbench.scores.grouping import group_by
from adbench.scores.rows import MAIN, Row
from adbench.scores.scoring import Score, Scorer


@dataclass(frozen=True, eq=False)
class Sweep:
    title: str
    rows: list[Row]
    defaults: list[Row]  # what the rows are compared with: usually the same methods, unswept
    comparisons: list[Comparison]  # each row against its default


@dataclass(frozen=True, eq=False)
class Board:
    """One leaderboard, and the comparisons between its rows."""

    dataset: str
    task: tuple[str, ...]  # empty in an average over datasets
    budget: int | str
    synthetic: bool
    unlabelled: bool  # whether some training rows had no label
    members: list[Row]  # in the suite's order, with the twins and the swept rows
    references: list[Row]
    scorer: Scorer
    cohorts: tuple[Board, ...] = ()  # of an average: the boards that it averages
    not_averaged: tuple[str, ...] = ()  # of an average: metrics that its cohorts define differently

    @property
    def metric(self) -> Metric:
        """The one that ranks the rows."""
        return self.scorer.metrics[self.scorer.primary]

    def score(self, row: Row) -> Score:
        return row.scores[MAIN][self.scorer.primary]

    def scored(self, rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if row.score(self.scorer.primary)]

    @cached_property
    def rows(self) -> list[Row]:
        """The rows of the main table, best first."""
        unswept = (row for row in self.members if not (row.entry.sweep or row.entry.variant))
        plain = [row for row in unswept if row not in self.twins]
        scored = sorted(self.scored(plain), key=self.merit, reverse=True)
        return scored + [row for row in plain if row not in scored]

    @cached_property
    def twins(self) -> list[Row]:
        """Methods fitted again without the unlabelled rows. They are never ranked."""
        return [row for row in self.members if row.entry.role == "twin"]

    @cached_property
    def ranked(self) -> list[Row]:
        return [row for row in self.scored(self.rows) if not row.entry.leaky]

    def merit(self, row: Row) -> float:
        """The ranking score, signed so that more is better."""
        return round(self.score(row).mean, 12) * (1 if self.metric.higher_is_better else -1)

    def verdict(self, comparison: Comparison) -> int:
        """1 if its row is detectably the better, -1 if detectably the worse, else 0."""
        better = (comparison.difference.mean > 0) == self.metric.higher_is_better
        return comparison.significant * (1 if better else -1)

    def rank(self, row: Row) -> int | None:
        """Equal scores share a rank."""
        if row not in self.ranked:
            return None
        return 1 + sum(self.merit(other) > self.merit(row) for other in self.ranked)

    @cached_property
    def with_each_other(self) -> list[Comparison]:
        """Each ranked row against each beneath it, as one family."""
        return compare(combinations(self.ranked, 2), self.scorer.primary)

    @cached_property
    def pairs(self) -> dict[tuple[Row, Row], Comparison]:
        """The same, in both orders."""
        both = (c for one in self.with_each_other for c in (one, one.reversed()))
        return {(c.row, c.against): c for c in both}

    @cached_property
    def with_best(self) -> list[Comparison]:
        return against_best(self.ranked, self.pairs) if self.ranked else []

    @cached_property
    def tied(self) -> list[Row]:
        """The best row, and those that cannot be told apart from it."""
        return self.ranked[:1] + [c.row for c in self.with_best if not c.significant]

    @cached_property
    def controls(self) -> list[Row]:
        return [row for row in self.ranked if row.entry.role == "control"]

    @cached_property
    def methods(self) -> list[Row]:
        return [row for row in self.ranked if row not in self.controls]

    @cached_property
    def with_control(self) -> list[Comparison]:
        """Each method against the best control."""
        higher = self.metric.higher_is_better
        return against_controls(self.methods, self.controls, self.pairs, higher)

    @cached_property
    def with_twin(self) -> list[Comparison]:
        """Each method against itself without unlabelled rows: a family fixed in advance."""
        named = {row.name: row for row in self.ranked + self.twins}
        twins = [(row, named[row.entry.twin]) for row in self.ranked if row.entry.twin in named]
        return compare(twins, self.scorer.primary) if self.unlabelled else []

    @cached_property
    def sweeps(self) -> list[Sweep]:
        swept = (row for row in self.members if row not in self.rows + self.twins)
        groups = group_by(swept, lambda row: row.entry.sweep or ", ".join(row.entry.swept))
        plain = {row.entry.method: row for row in self.rows}
        sweeps = []
        for title, rows in groups.items():
            pairs = [(row, plain[row.entry.method]) for row in rows if row.entry.method in plain]
            defaults = list(dict.fromkeys(default for _, default in pairs))
            sweeps.append(Sweep(title, rows, defaults, compare(pairs, self.scorer.primary)))
        return sweeps + self._what_scans_add()

    def _what_scans_add(self) -> list[Sweep]:
        """Under --with: each method on scans and scores together, against it on scores alone."""

        def given(columns: str) -> dict[str, Row]:
            swept = {"protocol.columns": columns}
            return {row.entry.method: row for row in self.members if row.entry.swept == swept}

        both, scores = given("both"), given("scores")
        pairs = [(row, scores[method]) for method, row in both.items() if method in scores]
        if not pairs:
            return []
        rows, baselines = map(list, zip(*pairs, strict=True))
        comparisons = compare(pairs, self.scorer.primary)
        return [Sweep("What scans add to scores", rows, baselines, comparisons)]


def task_boards(
    rows: Sequence[Row], synthetic: bool, undiagnosed: bool, scorer: Scorer
) -> Iterator[Board]:
    """A board for each budget of one dataset and task."""
    references = [row for row in rows if row.entry.role == "reference"]
    others = (row for row in rows if row not in references)
    for budget, members in group_by(others, lambda row: row.entry.budget).items():
        entry = members[0].entry
        # With every label, the table may hold the reference's own fits already.
        beneath = [r for r in references if all(r.entry.keys != m.entry.keys for m in members)]
        people = max((row.details.n_train for row in members if row.details), default=0)
        unlabelled = undiagnosed or (budget != "all" and int(budget) < people)
        yield Board(
            entry.dataset, entry.task, budget, synthetic, unlabelled, members, beneath, scorer
        )
