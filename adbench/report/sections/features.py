"""Which features are the strongest, which were selected, and how steadily."""

from collections.abc import Iterator

from adbench.contracts.blocks import Cell, Figure, Table
from adbench.report.figures import kinds
from adbench.report.figures.series import label
from adbench.report.terms import strength
from adbench.scores.boards import Board
from adbench.scores.details import Selected
from adbench.store.records import DatasetRecord

FEW = 20  # features in a figure, and in a table of them all
MOST = 100  # in a table of a selection


def selected_features(board: Board, record: DatasetRecord) -> Iterator[Table | Figure]:
    """Those of the best method that takes some but not all, or else the strongest of all."""
    selections = {
        row: row.details.selection
        for row in board.rows
        if row.details and row.details.selection and not row.entry.own_columns
    }
    if not selections:
        return
    offered = {row: row.entry.features or record.features for row in selections}
    takes_all = {row: selections[row].size == len(offered[row]) for row in selections}
    row = min(selections, key=lambda r: (r.entry.leaky, r.entry.single_column, takes_all[r]))
    names = [offered[row][column] for column in selections[row].features.index]
    if takes_all[row]:
        yield _strongest(selections[row], names, record)
    else:
        yield from _selected(selections[row], names, record, f"Features selected for {label(row)}")


def _strongest(found: Selected, names: list[str], record: DatasetRecord) -> Table:
    rows = [
        [Cell(name), Cell(f"{size:.3f}", value=size)]
        for name, size in zip(names[:FEW], found.features.strength, strict=False)
    ]
    note = f"Strength: the {strength(record)}, averaged over splits."
    return Table("The strongest features", ["Feature", "Strength"], rows, notes=[note], folded=True)


def _selected(
    found: Selected, names: list[str], record: DatasetRecord, title: str
) -> Iterator[Table | Figure]:
    top = found.features.head(min(max(FEW, found.size), MOST))
    if top.share.head(FEW).min() < 1:
        bars = [
            {"name": name, "size": round(100 * share, 1)}
            for name, share in zip(names[:FEW], top.share, strict=False)
        ]
        caption = f"Two splits have {found.overlap:.0%} of their features in common, on average."
        yield Figure("features", caption, kinds.bars(bars, "Splits that selected it (%)"), title)
    rows = [
        [Cell(name), Cell(f"{share:.0%}", value=share), Cell(f"{size:.3f}", value=size)]
        for name, share, size in zip(names, top.share, top.strength, strict=False)
    ]
    notes = [
        f"Strength: the {strength(record)}, averaged over the splits that selected the feature, "
        "which flatters those seldom selected."
    ]
    if len(names) > len(top):
        notes.append(f"Another {len(names) - len(top):,} were selected no more often.")
    yield Table(title, ["Feature", "Selected in", "Strength"], rows, notes=notes, folded=True)
