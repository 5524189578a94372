"""`adbench run` and `adbench tune`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from adbench.cli import options
from adbench.cli.options import completing, data_option, option, with_options

_what = partial(option, rich_help_panel="What to run")
_where = partial(option, rich_help_panel="Where to run it")
MACHINE = {
    "engine": _where("ray|local", "By default Ray, unless the run is short."),
    "address": _where("HOST:PORT", "A running Ray cluster."),
    "device": _where("auto|cpu|cuda", "By default auto, which uses any GPUs."),
    "workers": _where("N", "Cores to use; by default all.", int),
    "timeout": _where("SECONDS", "Fail a fit or a stack that takes longer.", float),
}


@with_options(
    out=option("DIR", "The result folder; by default results/SUITE.", Path),
    settings=options.SETTINGS,
    plugins=options.PLUGINS,
    suite=_what("NAME|FILE", "A suite, or a .toml file.", autocompletion=completing("suites")),
    methods=_what(
        "A,B", "These methods; +A adds to the suite's.", autocompletion=completing("methods")
    ),
    tasks=_what("A/B,all", "The classes to tell apart."),
    budgets=_what("60,120,all", "People who keep a label."),
    folds=_what("N", "Cross-validation folds.", int),
    draws=_what("N", "Label draws in each fold.", int),
    seed=_what("N", "The seed of the folds and draws.", int),
    twins=_what("", "By default each method is also fitted without the unlabelled data.", bool),
    data=data_option("PATH", "A table, a study's download or scans.", Path),
    dataset=options.DATASET,
    test_data=data_option("PATH", "Test on this second cohort in place of folds.", Path),
    **options.COLUMNS,
    **MACHINE,
)
def run(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and list the work.")] = False,
    figures: options.Figures = True,
    share: Annotated[
        bool,
        typer.Option("--share", help="Write outputs.zip, for others to merge. Open cohorts only."),
    ] = False,
    **given: Any,
) -> None:
    """Train and rank a suite's methods. Repeating a command resumes it."""
    from adbench.api.running import plan
    from adbench.report.figures.files import start_helpers

    if figures and not dry_run:
        start_helpers()  # they warm up on another core while the run is planned
    benchmark = plan(**given)
    if dry_run:
        print(f"{benchmark.table()}\n\n{benchmark.overview()}")
        return
    report = benchmark.run(figures, share)
    print(f"{report.text}\n\n{benchmark.store.location()}")
    raise typer.Exit(0 if report.complete else 1)


@with_options(
    trials=option("N", "By default 24, as the built-in methods had.", int),
    suite=option("NAME|FILE", "The cohorts and splits to score trials on; by default tuning."),
    out=option("DIR", "Where the fits are kept; by default results/tune-METHOD.", Path),
    settings=options.SETTINGS,
    plugins=options.PLUGINS,
    **MACHINE,
)
def tune(
    method: Annotated[str, typer.Argument(metavar="METHOD", help="The method to tune.")],
    **given: Any,
) -> None:
    """Give a method the search that the built-in ones had. Repeating the command resumes it."""
    from adbench.api.tuning import tune

    print(tune(method, **given))
