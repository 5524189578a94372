"""Running the analyses that plugins make of their methods' extra outputs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from adbench.config.scopes import scope_of_objects
from adbench.config.settings import prefixed
from adbench.contracts.analysis import Analysis, Extras, FitExtras
from adbench.contracts.blocks import Figure, Table
from adbench.scores.boards import Board
from adbench.scores.pooling import TaskLabels
from adbench.scores.rows import Row
from adbench.store.folder import Store


@dataclass
class Analyst:
    """An analysis that raises is noted in `faults`, and stops no other."""

    store: Store
    analyses: Mapping[str, Analysis]
    faults: dict[str, BaseException] = field(default_factory=dict)

    def blocks(self, board: Board) -> Iterator[Table | Figure]:
        kinds = {row: self._kinds(row) for row in board.scored(board.members)}
        for name, analysis in self.analyses.items():
            rows = [self._extras(r, analysis.kind) for r in kinds if analysis.kind in kinds[r]]
            try:
                yield from _blocks(analysis, rows) if rows else ()
            except Exception as error:
                self.faults.setdefault(name, error)

    def _kinds(self, row: Row) -> set[str]:
        """A suite asks for extra outputs on its first draws, so the first fit has every kind."""
        (fit,) = self.store.fits(replace(row.entry, keys=row.entry.keys[:1]))
        return {name.partition("/")[0] for name in fit.extras}

    def _extras(self, row: Row, kind: str) -> Extras:
        entry = row.entry
        record = self.store.index.run.datasets[entry.dataset]
        classes = [record.classes.index(name) for name in entry.task]
        labels = TaskLabels(self.store.cohort_labels(entry.dataset), classes, seed=0)
        features, fits = entry.features or record.features, []
        for fit in self.store.fits(entry):
            if arrays := prefixed(fit.extras, f"{kind}/"):
                test = fit.parts["test"]
                extras = FitExtras(
                    arrays=arrays,
                    features=tuple(features[column] for column in fit.columns),
                    y=labels.y[test.rows],
                    decision=test.decision,
                    people=labels.cohort_labels.people[test.rows],
                    first=labels.firsts(test.rows),
                    pool_y=labels.y[fit.pool],
                )
                fits.append(extras)
        return Extras(
            name=row.name,
            method=entry.method,
            sweep=entry.sweep,
            swept=entry.swept,
            classes=entry.task,
            fits=fits,
        )


def _blocks(analysis: Analysis, rows: list[Extras]) -> list[Table | Figure]:
    with scope_of_objects([analysis.function]).running():
        return list(analysis.function(rows))
