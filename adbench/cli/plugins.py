"""`adbench list`, `adbench new` and `adbench check`."""

import inspect
import shlex
import sys
from collections import ChainMap
from collections.abc import Sequence
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from adbench.cli.options import COLUMNS, PLUGINS, SETTINGS, completing, data_option, with_options
from adbench.errors import InputError, unknown

if TYPE_CHECKING:
    from adbench.config.registry import Registry

KINDS = "suites", "methods", "datasets", "metrics"
NAME = "A kind, such as methods; or a method or dataset, for its settings."
NAMES = typer.Argument(
    metavar="[NAME]...",
    help="Methods, datasets or metrics; by default, all that --plugin offers.",
    autocompletion=completing("methods", "datasets", "metrics"),
)


@with_options(plugins=PLUGINS)
def list_(
    name: Annotated[str | None, typer.Argument(help=NAME)] = None, *, plugins: Sequence[Path] = ()
) -> None:
    """Show the suites, methods, datasets and metrics that are installed."""
    from tabulate import tabulate

    from adbench.config.registry import Registry, load_failures
    from adbench.config.settings import as_typed, settings_of

    registry = Registry(plugins)
    if name is None or name in KINDS:
        for kind in [name] if name else KINDS:
            rows = [(f"  {n}", _summary(n, kind, registry)) for n in getattr(registry, kind)]
            table = tabulate(rows, tablefmt="plain", preserve_whitespace=True)
            print(f"{kind.capitalize()}\n{table}\n")
    else:
        things = ChainMap(registry.methods, registry.datasets)
        if name not in things:
            raise unknown("kind, method or dataset", name, [*KINDS, *things])
        kind, scope = ("methods", name) if name in registry.methods else ("datasets", "dataset")
        print(f"{name}: {_summary(name, kind, registry)}")
        for pair in as_typed(settings_of(things[name])):
            print(f"  --set {scope}.{pair}")
    for message in load_failures(registry.broken).values():
        print(message)


def _summary(name: str, kind: str, registry: Registry) -> str:
    from adbench.config.suite import load_suite
    from adbench.contracts.method import about
    from adbench.contracts.metric import Metric

    thing = getattr(registry, kind)[name]
    if kind == "suites":
        try:
            return load_suite(name, registry, {}).description
        except InputError as error:
            return str(error)
    if kind == "methods":
        return about(thing).summary
    if isinstance(thing, Metric):
        return f"{thing.label or name}; {'higher' if thing.higher_is_better else 'lower'} is better"
    return getattr(thing, "summary", "") or (inspect.getdoc(thing) or "").split("\n")[0]


def _templates() -> list[str]:
    from adbench.cli.scaffold import KINDS

    return list(KINDS)


def new(
    name: Annotated[
        Path, typer.Argument(metavar="NAME", help="The plugin's name, and its new folder.")
    ],
    kind: Annotated[
        str,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="sklearn, neural or volume for a method; or dataset, or metric.",
            autocompletion=_templates,
        ),
    ] = "sklearn",
) -> None:
    """Write a plugin package that installs and works, for you to edit."""
    from adbench.cli.scaffold import create

    folder = name.expanduser().resolve()
    package = create(folder, kind)
    # This interpreter and a full path: a bare name would send pip to PyPI.
    install = shlex.join([sys.executable, "-m", "pip", "install", "-e", str(folder)])
    print(f"Wrote {name}. Edit {name / package.module}.py, then:\n")
    for command in (install, f"adbench check {package.name}", package.run):
        print(f"  {command}")


@with_options(
    plugins=PLUGINS,
    settings=SETTINGS,
    data=data_option("PATH", "What a dataset should read.", Path),
    **COLUMNS,
)
def check(names: Annotated[list[str] | None, NAMES] = None, **given: Any) -> None:
    """Test that a method, dataset or metric keeps the contract, and say what to change."""
    from adbench.checks.findings import Findings, lines
    from adbench.checks.targets import run_checks

    shown, kept = tee(run_checks(names or (), **given))
    for line in lines(shown):
        print(line, flush=True)
    findings = Findings(tuple(kept))
    print(findings.summary)
    raise typer.Exit(0 if findings else 1)
