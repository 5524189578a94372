"""`adbench.run`, which the command line calls too."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from adbench.api.benchmark import Benchmark, make_plans
from adbench.config.lineup import check_settings, name_of
from adbench.config.registry import Registry
from adbench.config.settings import as_typed, names
from adbench.config.suite import is_suite_file, read_suite, suite_of
from adbench.contracts.method import Method
from adbench.data.loading import Names, kind_of, source_of
from adbench.errors import InputError
from adbench.report import Report
from adbench.report.figures.files import start_helpers
from adbench.runner.training import Machine
from adbench.store.folder import Store, default_folder

Data = str | Path | pd.DataFrame | None
DEFAULT_SUITE = "table"


def run(
    suite: str | Path | pd.DataFrame | None = None,
    data: Data = None,
    *,
    figures: bool = True,
    share: bool = False,
    **options: Any,
) -> Report:
    """Run a suite, on its own data or on `data`, and return the leaderboard as pandas tables.

    The options are those of `plan`. With `figures=False`, only the leaderboard files are written.
    `share` is `--share`.
    """
    if not isinstance(suite, str | Path | None):
        suite, data = None, suite
    if figures:
        start_helpers()  # they warm up on another core while the run is planned
    return plan(suite, data, **options).run(figures, share)


def plan(
    suite: str | Path | None = None,
    data: Data = None,
    *,
    dataset: str | None = None,
    test_data: Data = None,
    methods: Names | Iterable[str | Method] | Mapping[str, str | Method] = None,
    tasks: Names | list[list[str]] = None,
    budgets: int | str | Iterable[int | str] | None = None,
    folds: int | None = None,
    draws: int | None = None,
    seed: int | None = None,
    twins: bool = True,
    out: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
    engine: str | None = None,
    address: str | None = None,
    device: str = "auto",
    timeout: float | None = None,
    workers: int | None = None,
    **columns: Any,
) -> Benchmark:
    """Check and lay out a run. Each option is that of `adbench run`; `settings` is `--set`.

    `methods` may also hold method objects, or map new names to them. `columns` are the fields of
    `adbench.Source`, such as `label` and `drop`.
    """
    machine, registry = Machine(engine, address, device, timeout, workers), Registry(plugins)
    source = source_of(data, **columns)
    test = None if test_data is None else replace(source, data=source_of(test_data).data)
    if suite is None and data is None and dataset is None:
        raise InputError("Give --suite NAME, --data PATH or both. `adbench list` shows the suites.")
    if suite is None and not methods and kind_of(registry, source, dataset) == "volume":
        raise InputError("These are scans, so name a suite for scans. `adbench list` shows them.")

    if isinstance(tasks, list | tuple):
        tasks = [task if isinstance(task, str) else "/".join(task) or "all" for task in tasks]
    given: dict[str, Any] = {
        "methods": _method_names(methods, registry) or None,
        "tasks": names(tasks) or None,
        "budgets": names(budgets) or None,
        "folds": folds,
        "draws": draws,
        "seed": seed,
    }
    overrides = {name: value for name, value in given.items() if value is not None}
    if not twins:
        overrides["twins"] = False
    if "tasks" in overrides:
        overrides["tasks"] = [[] if t == "all" else t.split("/") for t in overrides["tasks"]]
    if offered := [f"+{name}" for name in registry.from_files()]:
        overrides.setdefault("methods", offered)
    settings = dict(settings or {})
    written = read_suite(suite or DEFAULT_SUITE, registry)
    resolved = suite_of(written, overrides | {"set": settings})
    check_settings(settings, [*names(written.get("methods")), *resolved.methods], registry)
    if test and "protocol.holdout" in resolved.set:
        raise InputError("--test-data and protocol.holdout both choose the test set. Give one.")

    plans = make_plans(resolved, registry, source, test, dataset, machine)
    store = Store(out or default_folder(resolved.name, {plan.record.hash for plan in plans}))
    shown = {
        "suite": "SUITE.toml" if is_suite_file(suite) else suite,
        "dataset": dataset,
        **vars(source),
        "data": None if data is None else "DATA",
        "scores": None,
        "with": None if source.scores is None else "TABLE",
        "test_data": test and "TEST_DATA",
        **given,
    }
    command = _command(shown, settings, len(registry.files)) + ("" if twins else " --no-twins")
    return Benchmark(plans, registry, store, machine, command)


def _command(options: Mapping[str, object], settings: Mapping[str, object], plugins: int) -> str:
    """The `adbench run` command for these options."""
    words = ["adbench", "run"]
    for name, value in options.items():
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else value
        if text not in (None, ""):
            words += [f"--{name.replace('_', '-')}", str(text)]
    for pair in as_typed(settings):
        words += ["--set", pair]
    return shlex.join(words + ["--plugin", "PLUGIN.py"] * plugins)


def _method_names(methods: Any, registry: Registry) -> tuple[str, ...]:
    """The names to run. Objects are registered first, by default under their class's name."""
    if methods is None or isinstance(methods, str):
        return names(methods)
    if not isinstance(methods, Mapping):
        items = [methods] if hasattr(methods, "fit") else list(methods)
        methods = {name_of(item): item for item in items}
        if len(methods) < len(items):
            raise InputError("Two methods have one name. Give methods={'name': method, ...}.")
    for name, method in methods.items():
        if not (isinstance(method, str) and method == name):
            found = registry.methods[method] if isinstance(method, str) else method
            registry.methods[name.removeprefix("+")] = found
    return tuple(methods)
