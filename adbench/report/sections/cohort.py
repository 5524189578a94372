"""Who was studied."""

from collections.abc import Iterator, Mapping

from adbench.contracts.blocks import Cell, Table
from adbench.report import cells, wording
from adbench.report.wording import counted, listed
from adbench.scores.boards import Board
from adbench.store.records import SMALLEST_GROUP, DatasetRecord


def introduction(
    board: Board, records: Mapping[str, DatasetRecord], meanings: Mapping[str, str]
) -> str:
    """What a leaderboard's cohort, classes and label budget are."""
    if board.cohorts:
        budgets = listed(f"{one.budget} in {one.dataset}" for one in board.cohorts)
        return (
            "Each cohort counts equally. People who keep their labels in each training fold: "
            f"{budgets}."
        )
    classes = listed(f"{c} ({meanings[c]})" if c in meanings else c for c in board.task)
    labels = f"{board.budget} people keep their labels, and the rest are unlabelled"
    if board.budget == "all":
        labels = "every known label is used"
    return (
        f"The classes are {classes}. Validation: {records[board.dataset].validation}. "
        f"In each training fold, {labels}."
    )


def overview(records: Mapping[str, DatasetRecord]) -> Table:
    rows = [
        [
            Cell(wording.cohort(name, record.synthetic)),
            _count(record.n_people),
            Cell(", ".join(f"{label}: {n:,}" for label, n in record.counts.items())),
            Cell(counted(len(record.features), "feature") if record.kind == "table" else "scans"),
            Cell(record.validation),
        ]
        for name, record in records.items()
    ]
    return Table("Overview", ["Cohort", "People", "By class", "Inputs", "Validation"], rows)


def description(record: DatasetRecord) -> Iterator[Table]:
    steps = [
        ("Samples read", record.n_samples + sum(record.exclusions.values())),
        *((f"Excluded: {reason}", -n) for reason, n in record.exclusions.items()),
        ("Samples analysed", record.n_samples),
        ("People", record.n_people),
        *((f"People first labelled {label}", n) for label, n in record.counts.items()),
    ]
    if undiagnosed := record.n_people - sum(record.counts.values()):
        steps.append(("People without a label", undiagnosed))
    rows = [[Cell(step), _count(n)] for step, n in steps]
    notes = list(filter(None, [*record.notes, record.credit]))
    yield Table("Cohort flow", ["Step", "Count"], rows, notes=notes)
    if record.missing:
        yield _missing_values(record.missing)
    if dropped := [[Cell(column), Cell(why)] for column, why in record.dropped.items()]:
        yield Table("Unused columns", ["Column", "Why it is no feature"], dropped, folded=True)


def _missing_values(classes: Mapping[str, Mapping[str, float]]) -> Table:
    shares = {f: [of[f] for of in classes.values()] for f in next(iter(classes.values()))}
    worst_first = sorted(shares, key=lambda feature: -max(shares[feature]))
    rows = [[Cell(feature), *map(cells.percent, shares[feature])] for feature in worst_first]
    note = (
        "The percentage of each class's samples that lack the feature. Features without gaps, and "
        f"classes of under {SMALLEST_GROUP} people, are left out."
    )
    return Table("Missing values", ["Feature", *classes], rows, notes=[note], folded=True)


def _count(n: int) -> Cell:
    return Cell(wording.decimal(n, 0), value=n)
