"""Keeping what one plugin does to the interpreter away from the others.

Two plugins may each import a `model.py` of their own, extend `sys.path`, or change torch's default
dtype. A scope holds those changes, and they are in force while that plugin's code runs.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import NamedTuple
from uuid import uuid4

from adbench.config.packages import is_built_in, library_of, plugin_packages
from adbench.errors import InputError


class Switch(NamedTuple):
    """A process-wide setting of a library that would change other methods' results."""

    library: str
    default: object
    read: Callable[[ModuleType], object]
    write: Callable[[ModuleType, object], object]


SWITCHES = {
    "dtype": Switch(
        "torch",
        "float32",
        lambda torch: str(torch.get_default_dtype()).removeprefix("torch."),
        lambda torch, name: torch.set_default_dtype(getattr(torch, str(name))),
    ),
    "device": Switch(
        "torch",
        "cpu",
        lambda torch: str(torch.get_default_device()),
        lambda torch, name: torch.set_default_device(None if name == "cpu" else name),
    ),
    "grad": Switch(
        "torch",
        True,
        lambda torch: torch.is_grad_enabled(),
        lambda torch, enabled: torch.set_grad_enabled(enabled),
    ),
    "transform_output": Switch(
        "sklearn",
        "default",
        lambda sklearn: sklearn.get_config()["transform_output"],
        lambda sklearn, output: sklearn.set_config(transform_output=output),
    ),
    "errors": Switch(
        "numpy",
        {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"},
        lambda numpy: numpy.geterr(),
        lambda numpy, errors: numpy.seterr(**errors),  # type: ignore[arg-type]
    ),
}

_SCOPES: dict[str, Scope] = {}  # by each source file that a plugin loaded
_OWNED: dict[str, ModuleType] = {}  # the entries of sys.modules that belong to some scope
_ADDED: set[str] = set()  # the entries of sys.path that some scope added


@dataclass(eq=False)
class Scope:
    """One plugin's import path, its own modules and its library settings."""

    path: list[str] = field(default_factory=lambda: list(sys.path))
    folders: list[str] = field(default_factory=list)  # the modules in these are its own
    load_id: str = ""  # tells one load of a single-file plugin from the next
    switches: dict[str, object] = field(default_factory=dict)  # those not at their defaults
    modules: dict[str, ModuleType] = field(default_factory=dict)

    @classmethod
    def of_file(cls, plugin: Path) -> Scope:
        """A new scope, in which a single-file plugin can import the files beside it."""
        folder = str(plugin.parent)
        path = [entry for entry in sys.path if entry not in _ADDED]
        return cls([*path, folder], [folder], uuid4().hex)

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Run a plugin's module or hook, and keep its changes for its methods."""
        before = dict(sys.modules)
        with self._imports(), self._switches():
            yield
            new = [module for name, module in sys.modules.items() if before.get(name) is not module]
            _SCOPES.update({file: self for file in map(file_of, new) if file})

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run a plugin's code. What it changes is forgotten, and it cannot end the process."""
        with self.importing(), replace(self)._switches():
            try:
                yield
            except SystemExit as error:
                raise InputError(f"The plugin tried to end the program: {error!r}") from error

    def importing(self) -> AbstractContextManager[None]:
        """Find modules as the plugin would."""
        return replace(self, modules=dict(self.modules))._imports()

    @contextmanager
    def _switches(self) -> Iterator[None]:
        outside = _read_switches()
        _write_switches(self.switches)
        try:
            yield
        finally:
            self.switches = _read_switches()
            _write_switches(outside)

    @contextmanager
    def _imports(self) -> Iterator[None]:
        outside = list(sys.path)
        hidden = {n: sys.modules.pop(n) for n in _OWNED if sys.modules.get(n) is _OWNED[n]}
        sys.modules.update(self.modules)
        sys.path[:] = path = list(dict.fromkeys([*self.path, *outside]))
        imported = set(sys.modules)
        try:
            yield
        finally:
            added = [entry for entry in sys.path if entry not in path]
            self.path, self.folders = list(sys.path), [*self.folders, *added]
            self.modules |= self._own(sys.modules.keys() - imported)
            # Its objects are also pickled and inspected outside it, so all stays importable.
            _ADDED.update(entry for entry in sys.path if entry not in outside)
            sys.path[:] = dict.fromkeys([*outside, *sys.path])
            _OWNED.update(self.modules)
            for name, module in hidden.items():
                sys.modules.setdefault(name, module)

    def _own(self, names: Iterable[str]) -> dict[str, ModuleType]:
        folders = [Path(folder).resolve() for folder in self.folders]
        return {
            name: sys.modules[name]
            for name in (names if folders else ())
            if (place := _place_of(sys.modules[name]))
            and any(Path(place).resolve().is_relative_to(folder) for folder in folders)
            and not library_of(place)
            and name.partition(".")[0] not in plugin_packages()
        }

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"modules": {}}  # another process imports them again


def scope_of(files: Iterable[str]) -> Scope:
    """The scope of the plugin that loaded one of these source files, or else a plain one."""
    return next((_SCOPES[file] for file in files if file in _SCOPES), None) or Scope()


def scope_of_objects(things: Iterable[object]) -> Scope:
    """The scope of the first of these that a plugin defines: a function, or a class's instance.

    A function knows its own file, whereas its module's name may by now be another plugin's.
    """
    members = (m for thing in things for m in _with_methods(thing))
    functions = (m for m in members if isinstance(m, FunctionType | MethodType))
    spaces = (getattr(function, "__globals__", {}) for function in functions)
    files = (s.get("__file__") for s in spaces if not is_built_in(s.get("__name__", "")))
    return scope_of(file for file in files if file and not library_of(file))


def _with_methods(thing: object) -> list[object]:
    return [
        thing.func if isinstance(thing, partial) else thing,
        *(member for cls in type(thing).__mro__[:-1] for member in vars(cls).values()),
    ]


def file_of(module: object) -> str:
    file = getattr(module, "__dict__", {}).get("__file__")  # a lazy module's getattr would load it
    return file if isinstance(file, str) else ""


def _place_of(module: ModuleType) -> str:
    """Its file or, for a package without an __init__.py, its folder."""
    spec = getattr(module, "__dict__", {}).get("__spec__")
    return file_of(module) or next(iter((spec and spec.submodule_search_locations) or ()), "")


def _read_switches() -> dict[str, object]:
    loaded = {name: s for name, s in SWITCHES.items() if sys.modules.get(s.library)}
    values = {name: s.read(sys.modules[s.library]) for name, s in loaded.items()}
    return {name: value for name, value in values.items() if value != SWITCHES[name].default}


def _write_switches(values: Mapping[str, object]) -> None:
    for name in _read_switches().keys() | values.keys():
        switch = SWITCHES[name]
        switch.write(import_module(switch.library), values.get(name, switch.default))
