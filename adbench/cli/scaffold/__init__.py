"""A new plugin package, from a template."""

import re
from contextlib import suppress
from importlib.metadata import distributions
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import NamedTuple

from adbench.config.registry import Registry
from adbench.config.suite import load_suite
from adbench.errors import InputError, unknown
from adbench.files import write_text

# Each kind's hook, and the options that put it on a leaderboard. See `_starters` for the suites.
KINDS = {
    "sklearn": ("methods", "--suite {table} --methods +{name}"),
    "neural": ("methods", "--suite {table} --methods +{name}"),
    "volume": ("methods", "--suite {volume} --methods {name}"),
    "dataset": ("datasets", "--dataset {name}"),
    "metric": ("metrics", "--suite {table}"),
}


class Package(NamedTuple):
    """The values that the templates are filled with."""

    name: str
    hook: str
    distribution: str
    module: str
    Class: str
    run: str  # a command that uses it


def create(folder: Path, kind: str) -> Package:
    """Write a package named after `folder`."""
    if kind not in KINDS:
        raise unknown("kind", kind, KINDS)
    name = folder.name
    if not re.fullmatch(r"[A-Za-z0-9]+([-_][A-Za-z0-9]+)*", name) or len(name) > 60:
        raise InputError(
            f"'{name}' cannot name a plugin. Use up to 60 letters, digits and single hyphens, "
            "as in mean-teacher."
        )
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists. Choose another name, or remove it.")
    hook, options = KINDS[kind]
    parts = re.split("[-_]", name.lower().removeprefix("adbench-"))
    package = Package(
        name=name,
        hook=hook,
        distribution="-".join(["adbench", *parts]),
        module="_".join(["adbench", *parts]),
        Class="".join(map(str.title, [*parts, hook[:-1]])).lstrip("0123456789"),
        run=f"adbench run {options.format(name=name, **_starters())}",
    )
    _refuse_clash(package)
    layout = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{package.module}.py": f"{kind}.py",
        f"test_{package.module}.py": "test.py",
    }
    for target, template in layout.items():
        text = (files(__name__) / "templates" / f"{template}.in").read_text(encoding="utf-8")
        write_text(folder / target, Template(text).substitute(package._asdict()))
    return package


def _starters() -> dict[str, str]:
    """For each kind of data, the suite whose `starter` says to try a new plugin there."""
    registry, found = Registry(), {"table": "SUITE", "volume": "SUITE"}
    for name in registry.suites:
        with suppress(InputError):
            found[load_suite(name, registry, {}).starter] = name
    return found


def _refuse_clash(package: Package) -> None:
    """Installing the package must not replace another, or stop every run with a duplicate name."""
    if any(distributions(name=package.distribution)) or find_spec(package.module):
        raise InputError(
            f"The package {package.distribution} is already installed. Choose another name."
        )
    if package.name in ("dataset", "protocol", *getattr(Registry(), package.hook)):
        raise InputError(f"The name '{package.name}' is taken. Choose another.")
