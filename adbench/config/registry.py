"""Finding plugins, and what they offer by name."""

import sys
import traceback
from collections import UserDict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pluggy

from adbench.config.scopes import Scope
from adbench.contracts import hooks
from adbench.errors import InputError, unknown

if TYPE_CHECKING:
    from adbench import Analysis, Dataset, Method, Vocabulary
    from adbench.contracts.metric import RegisteredMetric

HOOKS = [name for name in vars(hooks) if name.startswith("adbench_")]


class Catalogue[Thing](UserDict[str, Any]):
    """One kind of object by name. Looking up a wrong name raises `InputError`.

    An object offered as "module:Class" is imported and made when it is first looked up.
    """

    def __init__(self, kind: str, broken: Mapping[str, str]) -> None:
        super().__init__()
        self.kind, self.broken = kind, broken
        self.owners: dict[str, str] = {}
        self.scopes: dict[str, Scope] = {}

    def __getitem__(self, name: str) -> Thing:
        if name not in self.data:
            raise self.unknown(name)
        if isinstance(reference := self.data[name], str):
            try:
                with self.scopes[name].loading():
                    self.data[name] = _checked(self.kind, name, resolve_name(reference)())
            except (Exception, SystemExit) as error:
                raise InputError(f"The {self.kind} '{name}' failed to load: {error!r}") from error
        return self.data[name]

    def unknown(self, name: str) -> InputError:
        causes = load_failures(self.broken).values()
        return InputError("\n".join([str(unknown(self.kind, name, self)), *causes]))


class Registry:
    """The installed plugins, and any single files. A hook runs when its kind is first needed."""

    def __init__(self, files: Iterable[str | Path] | str | Path = ()) -> None:
        self.broken: dict[str, str] = {}  # plugin: traceback
        self.files: list[str] = []  # the plugin names of `files`
        self._scopes: dict[str, Scope] = {}  # of `files`
        self._manager = pluggy.PluginManager("adbench")
        self._manager.add_hookspecs(hooks)
        for point in sorted(entry_points(group="adbench"), key=lambda point: point.value):
            with self._loading(point.value):
                self._register(point.load(), point.value)
        files = [files] if isinstance(files, str | Path) else files
        for path in dict.fromkeys(Path(file).expanduser().resolve() for file in files):
            if not path.is_file() or path.suffix != ".py":
                raise InputError(f"--plugin needs a Python file, and {path} is not one.")
            if path.name in self.files:
                raise InputError(f"Two --plugin files are called {path.name}. Rename one.")
            self.files.append(path.name)
            self._scopes[path.name] = Scope.of_file(path)
            with self._loading(path.name):
                self._register(_import_file(path), path.name)

    @cached_property
    def datasets(self) -> Catalogue[Dataset]:
        return self._collect("dataset")

    @cached_property
    def methods(self) -> Catalogue[Method]:
        return self._collect("method")

    @cached_property
    def metrics(self) -> Catalogue[RegisteredMetric]:
        return self._collect("metric")

    @cached_property
    def suites(self) -> Catalogue[Path]:
        return self._collect("suite")

    @cached_property
    def vocabularies(self) -> Catalogue[Vocabulary]:
        return self._collect("vocabulary", "vocabularies")

    @cached_property
    def analyses(self) -> Catalogue[Analysis]:
        return self._collect("analysis", "analyses")

    def from_files(self) -> list[str]:
        """The methods of the --plugin files, and the file's own name where one failed to load."""
        offered = [name for name, owner in self.methods.owners.items() if owner in self.files]
        return offered + [file for file in self.files if file in self.broken]

    def _register(self, module: object, plugin: str) -> None:
        self._manager.register(module, plugin)
        marked = [hook.name for hook in self._manager.get_hookcallers(module) or ()]
        for name in set(marked) - set(HOOKS):
            raise unknown("hook", name, HOOKS)
        if not marked:
            raise InputError("It has no hook. Mark adbench_methods() with @adbench.hookimpl.")

    def _scope(self, plugin: str) -> Scope:
        return self._scopes.get(plugin) or _scope_of_installed(plugin)

    @contextmanager
    def _loading(self, plugin: str) -> Iterator[None]:
        try:
            with self._scope(plugin).loading():
                yield
        except Exception, SystemExit:
            self.broken[plugin] = traceback.format_exc()

    def _collect(self, kind: str, plural: str = "") -> Catalogue:
        found: Catalogue[Any] = Catalogue(kind, self.broken)
        caller = getattr(self._manager.hook, f"adbench_{plural or kind + 's'}")
        for hook in caller.get_hookimpls():
            offered = {}
            with self._loading(hook.plugin_name):
                offered = _offered(kind, caller.name, hook.function())
            for name, thing in offered.items():
                if name in found:
                    raise InputError(
                        f"Both '{found.owners[name]}' and '{hook.plugin_name}' register the "
                        f"{kind} '{name}'. Rename it in one, or uninstall one."
                    )
                found[name], found.owners[name] = thing, hook.plugin_name
                found.scopes[name] = self._scope(hook.plugin_name)
        return found


def load_failures(broken: Mapping[str, str]) -> dict[str, str]:
    """A line on each plugin in `Registry.broken`, by its name."""
    causes = {name: trace.splitlines()[-1] for name, trace in broken.items()}
    return {name: f"Plugin '{name}' failed to load: {cause}" for name, cause in causes.items()}


def _offered(kind: str, hook: str, offered: object) -> dict[str, Any]:
    if not isinstance(offered, Mapping) or not all(isinstance(name, str) for name in offered):
        raise InputError(f"{hook}() must return a dict of objects by name.")
    return {name: _checked(kind, name, thing) for name, thing in offered.items()}


def _checked(kind: str, name: str, thing: object) -> object:
    """Refuse a malformed object now, since it would break even commands that do not use it."""
    if kind == "suite" and isinstance(thing, str):
        return Path(thing)
    if kind not in ("dataset", "method") or (isinstance(thing, str) and ":" in thing):
        return thing  # so completing a suite's name imports no pandas
    from adbench.contracts.cohort import Dataset
    from adbench.contracts.method import About, about

    if isinstance(thing, type):
        raise InputError(f"Register {thing.__name__}(), not {thing.__name__}, as '{name}'.")
    if kind == "dataset" and not isinstance(thing, Dataset):
        raise InputError(f"The dataset '{name}' must subclass adbench.Dataset.")
    if kind == "method" and not isinstance(about(thing), About):
        raise InputError(f"The `about` of '{name}' must be an adbench.About.")
    return thing


@cache
def _scope_of_installed(plugin: str) -> Scope:
    """An installed plugin is imported once in a process, so its scope outlives a registry."""
    return Scope(path=[])


def _import_file(path: Path) -> ModuleType:
    spec = spec_from_file_location(f"adbench_file_{path.stem.replace('.', '_')}", path)
    assert spec
    module = sys.modules[spec.name] = module_from_spec(spec)
    # Compiled afresh: cached bytecode can miss an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
