"""`adbench report` and `adbench merge`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from adbench.cli.options import PLUGINS, Figures, option, with_options
from adbench.errors import InputError

PREDICTIONS = "Only write each person's out-of-fold predictions. As private as the data."


@with_options(plugins=PLUGINS, predictions=option("FILE.csv", PREDICTIONS, Path))
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a run.")],
    *,
    plugins: Sequence[Path] = (),
    predictions: Path | None = None,
) -> None:
    """Rebuild the leaderboard and report from stored predictions, without training."""
    from adbench.config.registry import Registry, load_failures
    from adbench.report import write_report
    from adbench.report.predictions import write_predictions
    from adbench.store.folder import Store
    from adbench.store.publishing import published
    from adbench.store.sharing import OUTPUTS, pack

    store = Store(folder)
    _ = store.index  # a folder without results is refused before anything is written to it
    if predictions:
        write_predictions(store, predictions)
        print(f"Wrote {predictions}. It names people, so keep it as private as the data.")
        return
    registry = Registry(plugins)
    _ = registry.metrics  # their hooks run now, so that one that fails is known
    for name, message in load_failures(registry.broken).items():
        if name in registry.files:
            raise InputError(message)
        typer.echo(message, err=True)
    with store.writing():
        store = Store(folder)
        if published(store.folder, OUTPUTS):
            store.attachments[OUTPUTS] = pack(store)
        written = write_report(store, registry)
    print(f"{written.text}\n\n{store.location()}")
    raise typer.Exit(0 if written.complete else 1)


@with_options(plugins=PLUGINS)
def merge(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Result folders.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or one of those.")],
    figures: Figures = True,
    *,
    plugins: Sequence[Path] = (),
) -> None:
    """Rank the methods of several runs together, without training. Data and splits must match."""
    from adbench.config.registry import Registry
    from adbench.report import write_report
    from adbench.store.folder import Store
    from adbench.store.merging import merging

    with merging(folders, target := Store(out)):
        written = write_report(target, Registry(plugins), figures=figures)
    print(written.text)
    raise typer.Exit(0 if written.complete else 1)
