"""Finding what to check, and the contract for its kind."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from adbench.checks.datasets import DatasetContract
from adbench.checks.findings import Finding, Rule, apply
from adbench.checks.fresh_process import Send, fresh_process
from adbench.checks.methods import MethodContract
from adbench.checks.metrics import MetricContract
from adbench.config.lineup import name_of
from adbench.config.registry import Catalogue, Registry
from adbench.config.settings import configured, scoped, settings_of
from adbench.contracts.cohort import Source
from adbench.data.loading import source_of
from adbench.errors import InputError, unknown
from adbench.store.fingerprint import code_of

KINDS = "method", "dataset", "metric"


@dataclass(frozen=True)
class Target:
    """A method, dataset or metric to check."""

    kind: str
    name: str
    thing: Any

    @property
    def scope(self) -> str:
        return "dataset" if self.kind == "dataset" else self.name

    def rules(self, source: Source, folder: Path, send: Send) -> list[Rule]:
        if self.kind == "method":
            return MethodContract(self.name, self.thing, folder, send).rules()
        if self.kind == "dataset":
            return DatasetContract(self.thing, source, folder).rules()
        return MetricContract(self.thing).rules()


def run_checks(
    things: Sequence[Any],
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
    data: str | Path | pd.DataFrame | None = None,
    **columns: Any,
) -> Iterator[Finding]:
    source, registry = source_of(data, **columns), Registry(plugins)
    if not things and not registry.files:
        raise InputError("Name a method, dataset or metric to check, or give --plugin FILE.py.")
    targets = [target for thing in things or [None] for target in _find(thing, registry)]
    for file in registry.files:
        if file in registry.broken:
            yield Finding(file, "loads", "FAILED", registry.broken[file].rstrip())
    if not targets and not set(registry.files) & set(registry.broken):
        raise InputError("There is nothing to check: no hook returned a method, dataset or metric.")
    targets = _configured(targets, settings or {})
    with TemporaryDirectory() as folder, fresh_process(Path(folder)) as send:
        for target in targets:
            rules = target.rules(source, Path(folder), send)
            with code_of(target.thing).scope.running():
                yield from apply(f"{target.name} ({target.kind})", rules)


def _find(thing: Any, registry: Registry) -> list[Target]:
    """`None` stands for everything that the --plugin files offer."""
    if isinstance(thing, Mapping):
        return [Target(_kind(item), name, item) for name, item in thing.items()]
    if not isinstance(thing, str | None):
        return [Target(_kind(thing), getattr(thing, "__name__", name_of(thing)), thing)]
    catalogues = {kind: getattr(registry, f"{kind}s") for kind in KINDS}
    found = [
        Target(kind, name, catalogue[name])
        for kind, catalogue in catalogues.items()
        for name, owner in catalogue.owners.items()
        if name == thing or (thing is None and owner in registry.files)
    ]
    if thing is None or found or set(registry.files) & set(registry.broken):
        return found
    every = Catalogue[object]("method, dataset or metric", registry.broken)
    for catalogue in catalogues.values():
        every.update(catalogue)
    raise every.unknown(thing)


def _kind(thing: Any) -> str:
    if hasattr(thing, "fit"):
        return "method"
    if hasattr(thing, "load"):
        return "dataset"
    return "metric" if callable(thing) else "method"  # its first rule will explain the fault


def _configured(targets: Sequence[Target], settings: Mapping[str, Any]) -> list[Target]:
    """As in a run, a plain setting goes to whatever has it. One that nothing has is refused."""
    known = {key for t in targets for name in _settings(t) for key in (name, f"{t.scope}.{name}")}
    for key in settings.keys() - known if targets else ():
        raise unknown("setting", key, sorted(known))
    changed = []
    for target in targets:
        own = {**settings, **scoped(settings, target.scope)}
        own = {name: value for name, value in own.items() if name in _settings(target)}
        thing = configured(target.thing, own, target.scope) if own else target.thing
        changed.append(replace(target, thing=thing))
    return changed


def _settings(target: Target) -> dict[str, Any]:
    unset = target.kind == "metric" or isinstance(target.thing, type)
    return {} if unset else settings_of(target.thing)
