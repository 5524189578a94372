"""`adbench report`."""

from pathlib import Path
from typing import Annotated

import typer

from adbench.cli.app import Plugin, app


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a run.")],
    plugin: Plugin = None,
) -> None:
    """Rebuild the leaderboard and report from stored predictions, without training."""
    from adbench.registry import Registry
    from adbench.report import write_report
    from adbench.store import Store

    store = Store(folder)
    _ = store.index  # a folder without results is refused before anything is written to it
    with store.writing():
        written = write_report(Store(folder), Registry(plugin or ()))
    print(written.text)
    raise typer.Exit(0 if written.complete else 1)
