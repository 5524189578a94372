"""What a reader must know before any number."""

from collections.abc import Iterator, Mapping

from adbench.report import wording
from adbench.report.wording import counted, listed
from adbench.scores.results import Results
from adbench.store.records import SMALLEST_GROUP


def cautions(results: Results) -> list[str]:
    found = [*_of_the_run(results), *_small_classes(results), *_implausible(results)]
    return list(dict.fromkeys(found))


def faults(kind: str, errors: Mapping[str, BaseException]) -> Iterator[str]:
    """An error's message could hold a row's value, so only its type is published."""
    for name, error in errors.items():
        yield f"The {kind} {name} raised {type(error).__name__}, and is left out where it did."


def _of_the_run(results: Results) -> Iterator[str]:
    if results.synthetic:
        yield (
            "Synthetic data: these results show that the benchmark runs. They are no evidence "
            "about patients, and no replication of any study."
        )
    if failed := sum(row.failed for row in results.rows):
        yield (
            f"Incomplete: {counted(failed, 'row')} failed and cannot be ranked. "
            "See private/failures.log, then repeat the command."
        )
    yield from results.run.notes
    yield from faults("metric", results.scorer.faults)
    if any(b.score(row).n_splits == 1 for b in results.boards for row in b.ranked[1:2]):
        yield (
            "One fit per method: with a single test set and label draw, intervals and tests "
            "describe these trained models. Training again may give other verdicts."
        )


def _small_classes(results: Results) -> Iterator[str]:
    for board in results.boards:
        for row in board.scored(board.rows)[:1]:
            if few := [name for name in board.task if name not in row.classes]:
                yield (
                    f"{wording.subject(board)}: under {SMALLEST_GROUP} people were tested in "
                    f"{listed(few)}. Scores say little about such a class, and their intervals "
                    "can be too narrow. The report prints its size, which some data agreements "
                    "forbid; --classes merges it with another."
                )


def _implausible(results: Results) -> Iterator[str]:
    for board in results.boards:
        limit = results.run.datasets[board.dataset].ceilings.get("/".join(board.task), 1)
        if names := [
            row.name
            for row in board.rows
            if row.details and row.details.confusion.trace() > limit * row.details.confusion.sum()
        ]:
            yield (
                f"{wording.title(board)}: {listed(names)} classified over {limit:.0%} correctly, "
                "which is rare for real data of this kind. Check for a person under two "
                "identifiers, and for devices or sites that go with the diagnosis."
            )
