"""The options that commands pass on to the Python functions, under the same names."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

Command = Callable[..., None]


def option(metavar: str, text: str, kind: Any = str, *flags: str, **more: Any) -> object:
    """The annotation of an option that may be left out."""
    return Annotated[kind | None, typer.Option(*flags, metavar=metavar, help=text, **more)]


def with_options(**options: object) -> Callable[[Command], Command]:
    """Give a command these options, after its positional parameters.

    It receives those that the user gave as keywords, so the rest keep their Python defaults.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(**values: Any) -> None:
            from adbench.config.settings import parse_settings

            given = {name: value for name, value in values.items() if value is not None}
            if "settings" in given:
                given["settings"] = parse_settings(given["settings"])
            command(**given)

        own = inspect.signature(command).parameters.values()
        added = (
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
            for name, option in options.items()
        )
        parameters = [p for p in own if p.kind is p.POSITIONAL_OR_KEYWORD] + list(added)
        vars(call)["__signature__"] = inspect.Signature(parameters)
        call.__annotations__ = {}  # Typer would prefer them to the signature
        return call

    return decorate


def completing(*kinds: str) -> Callable[[str], list[str]]:
    """Shell completion of the registered names of these kinds, after any commas."""

    def complete(incomplete: str) -> list[str]:
        from adbench.config.registry import Registry

        registry, (done, comma, _) = Registry(), incomplete.rpartition(",")
        return [done + comma + name for kind in kinds for name in getattr(registry, kind)]

    return complete


Figures = Annotated[bool, typer.Option(help="Write report.html and its figures too.")]
PLUGINS = option("FILE.py", "Load a plugin from one file. May be repeated.", list[Path], "--plugin")
_SET = "A setting: steps=500, METHOD.steps=500, dataset.NAME=VALUE. May be repeated."
SETTINGS = option("KEY=VALUE", _SET, list[str], "--set")

data_option = partial(option, rich_help_panel="Data")
DATASET = data_option("NAME", "The dataset plugin to use; by default found from the data.")
COLUMNS = {  # each is a field of `adbench.Source`
    "label": data_option("COL", "The diagnosis column."),
    "subject": data_option("COL", "The column that identifies a person."),
    "site": data_option("COL", "The column that names the site."),
    "ids": data_option("KIND", "What identifiers are: per-site or study-wide; people or visits."),
    "drop": data_option("A,B", "Columns to leave out."),
    "features": data_option("A,B", "Use only these columns; +A keeps one beside the rest."),
    "classes": data_option("A,B,C", "The classes, least impaired first. 'Well=0,Ill=1+2' merges."),
    "missing": data_option(
        "A,B|COL=A,B|none", "Codes for a missing value. May be repeated.", list[str]
    ),
    "name": data_option("TITLE", "What reports call the cohort."),
    "scores": data_option(
        "TABLE", "Scores to join to scans: a table, or a study's download.", Path, "--with"
    ),
    "outcome": data_option("CLASS", "Predict who will reach this class, by --horizon."),
    "time": data_option("COL", "When each visit was, or each person's follow-up."),
    "horizon": data_option("N", "In the unit of --time, or as in 36m and 3y for dates."),
    "start": data_option("CLASS", "Keep only people in this class at their first visit."),
}
