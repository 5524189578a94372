"""A paper's figures beside this run's."""

from collections.abc import Iterator, Sequence

from adbench.contracts.blocks import Cell, Table
from adbench.report import cells, wording
from adbench.scores.boards import Board
from adbench.store.records import Run

KEYS = "budget", "method", "variant"


def published(boards: Sequence[Board], run: Run) -> Iterator[Table]:
    """Only for real data, from the paper's dataset and with its classes."""
    paper, record, scorer = run.suite.published, run.datasets[boards[0].dataset], boards[0].scorer
    if not paper or paper.dataset != record.plugin or record.synthetic:
        return
    if set(boards[0].task) != set(paper.classes or record.classes):
        return
    ours = {
        (str(board.budget), row.entry.method, row.entry.variant): row
        for board in boards
        for row in board.members
    }
    columns = [c for c in dict.fromkeys(c for row in paper.rows for c in row) if c not in KEYS]
    compared = [n for n, m in scorer.metrics.items() if m.higher_is_better and wording.scale(m) > 1]
    rows = []
    for printed in paper.rows:
        budget, method, variant = (str(printed.get(key, "")) for key in KEYS)
        row = ours.get((budget, method, variant))
        tags = ("leaky",) if row and row.entry.leaky else ()
        rows.append(
            [
                Cell(f"{method} {variant}".strip(), tags=tags, method=method),
                _as_printed(printed.get("budget", "")),
                *(_as_printed(printed.get(column, wording.UNDEFINED)) for column in columns),
                *(cells.score(row.score(n) if row else None, scorer.metrics[n]) for n in compared),
            ]
        )
    yield Table(
        "Published figures beside this run's",
        ["Method", "Labels", *columns, *(scorer.metrics[name].label for name in compared)],
        rows,
        notes=[f"Published: {paper.citation}.", *paper.notes],
        groups=[("", 2), ("Published", len(columns)), ("This run", len(compared))],
    )


def _as_printed(value: str | float) -> Cell:
    if isinstance(value, str):
        return Cell(value)
    two_places = isinstance(value, float) and value == round(value, 2)
    return Cell(f"{value:.2f}" if two_places else str(value), value=value)
