"""`adbench data` and `adbench preprocess`."""

import shutil
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from adbench.cli.options import COLUMNS, DATASET, PLUGINS, SETTINGS, option, with_options
from adbench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from adbench.contracts.cohort import Cohort

SHOWN = 20  # features in a table, unless --all-features is given
PRIVATE = "It holds person-level data, so only you may read it."


@with_options(
    export=option("FILE.csv", "Write the cohort as read. It is person-level data.", Path),
    settings=SETTINGS,
    plugins=PLUGINS,
    dataset=DATASET,
    **COLUMNS,
)
def data(
    path: Annotated[
        Path | None, typer.Argument(help="A table, a study's download or a folder of scans.")
    ] = None,
    all_features: Annotated[
        bool, typer.Option("--all-features", help=f"Show every feature, not just {SHOWN}.")
    ] = False,
    *,
    export: Path | None = None,
    settings: Mapping[str, object] = {},
    plugins: Sequence[Path] = (),
    dataset: str | None = None,
    **columns: Any,
) -> None:
    """Show what was read, kept and left out, and why."""
    from adbench.config.registry import Registry
    from adbench.config.settings import scoped
    from adbench.data.loading import load, source_of
    from adbench.data.tables.export import check_destination, write_cohort

    if not (path or dataset):
        raise InputError("Give a file or folder, or a built-in cohort as in --dataset synthetic.")
    if stray := [key for key in settings if not key.startswith("dataset.")]:
        raise InputError(f"Only a dataset's settings apply here, as in --set dataset.{stray[0]}=….")
    source = source_of(path, **columns)
    if export:
        check_destination(export.expanduser(), path and path.expanduser())
    loaded = load(Registry(plugins), source, dataset, scoped(settings, "dataset"))
    _show(source.name or loaded.name, loaded.cohort, None if all_features else SHOWN)
    if export:
        write_cohort(loaded.cohort, export.expanduser())
        print(f"\nWrote {export}. {PRIVATE}")


@with_options(
    settings=option("KEY=VALUE", "A dataset setting: dataset.voxel=4.", list[str], "--set"),
    export=option("FOLDER", "Write NIfTI files, and tables of regions and quality.", Path),
    plugins=PLUGINS,
    dataset=DATASET,
    **COLUMNS,
)
def preprocess(
    path: Annotated[
        Path | None, typer.Argument(help="A manifest table or a folder of scans.")
    ] = None,
    data: Annotated[Path | None, typer.Option(hidden=True)] = None,  # as `adbench run` spells it
    *,
    export: Path | None = None,
    settings: Mapping[str, object] = {},
    plugins: Sequence[Path] = (),
    dataset: str | None = None,
    **columns: Any,
) -> None:
    """Prepare scans ahead of a run, and name any that cannot be used."""
    from adbench.config.registry import Registry
    from adbench.data.loading import load, source_of
    from adbench.data.scan_export import check_folder, write_scans

    if path and data:
        raise InputError("Give the scans once, as PATH or as --data PATH.")
    registry = Registry(plugins)
    if dataset and registry.datasets[dataset].kind != "volume":
        raise InputError(f"'{dataset}' is a table, and only scans need preprocessing.")
    source = source_of(path or data, **columns)
    changes = {key.removeprefix("dataset."): value for key, value in settings.items()}
    if export:
        check_folder(export.expanduser())
    loaded = load(registry, source, dataset, changes, kind="volume")
    print(_ready(loaded.name, loaded.cohort))
    if export:
        write_scans(loaded.cohort, export.expanduser())
        print(f"\nWrote {export}. {PRIVATE}")


def _ready(name: str, cohort: Cohort) -> str:
    from tabulate import tabulate

    groups = [*enumerate(cohort.classes), (-1, "no diagnosis")]
    members = {label: cohort.people[cohort.y == code] for code, label in groups}
    rows = [(label, len(set(who)), len(who)) for label, who in members.items() if len(who)]
    lines = [
        f"Ready: {len(cohort.y):,} scans of {len(set(cohort.people)):,} people, each "
        f"{'×'.join(map(str, cohort.x.shape[1:]))} "
        f"({name}{', synthetic' if cohort.synthetic else ''}).",
        f"\n{tabulate(rows, ('Class', 'People', 'Scans'))}\n",
        *(f"Left out {count:,}: {reason}." for reason, count in cohort.exclusions.items()),
        *cohort.notes,
    ]
    return "\n".join(lines).rstrip()


def _show(name: str, cohort: Cohort, shown: int | None) -> None:
    from adbench.contracts.volumes import Volumes
    from adbench.data import describe

    size, kind = len(cohort.y), "synthetic " if cohort.synthetic else ""
    inputs = f"{size:,} samples"
    if isinstance(cohort.x, Volumes):
        inputs = f"{size:,} scans of {'×'.join(map(str, cohort.x.grid))} voxels"
    if count := len(cohort.features):
        inputs += f", {count:,} {'feature' if count == 1 else 'features'}"
    print(f"{name}: {len(set(cohort.people)):,} {kind}people, {inputs}")
    print("Classes: " + (" < " if cohort.ordered else ", ").join(cohort.classes))
    _table("Characteristics", describe.characteristics(cohort))
    if cohort.features:
        means = describe.feature_means(cohort, cohort.features[:shown])
        _table("Features, mean (SD)", means)
        _list("Further features", [_names(cohort.features[len(means) :], shown)])
        missing = describe.missing_values(cohort)
        _table("Missing values", missing[:shown])
        if len(missing) > len(missing[:shown]):
            print(f"and {len(missing) - SHOWN:,} more; --all-features shows them")
    _list("Left out", [f"{count:,} {reason}" for reason, count in cohort.exclusions.items()])
    reasons: dict[str, list[str]] = {}
    for column, reason in cohort.dropped.items():
        reasons.setdefault(reason, []).append(column)
    _list("Not features", [f"{_names(columns, shown)}: {why}" for why, columns in reasons.items()])
    _list("Notes", cohort.notes)
    _list("Credit and terms", [cohort.credit])


def _table(title: str, table: pd.DataFrame) -> None:
    from tabulate import tabulate

    if len(table):
        rows = list(table.itertuples())
        align = ("left", *["right"] * table.shape[1])
        print("\n" + tabulate(rows, [title, *table.columns], disable_numparse=True, colalign=align))


def _list(title: str, lines: Sequence[str]) -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    wrapped = [
        textwrap.fill(line, width, initial_indent="  ", subsequent_indent="    ")
        for line in lines
        if line
    ]
    if wrapped:
        print(f"\n{title}", *wrapped, sep="\n")


def _names(names: Sequence[str], shown: int | None) -> str:
    listed = names[: shown and 5 * shown]
    more = f" and {len(names) - len(listed):,} more" if len(listed) < len(names) else ""
    return ", ".join(listed) + more
