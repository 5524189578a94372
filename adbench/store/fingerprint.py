"""A hash of an object's settings and of the code that it runs.

A library counts by name, and its version is noted apart. Any other module counts by its source
and, in turn, by what it imports. The user's code can also change while it is loaded, as in a
notebook, so it counts by its bytecode and by the globals that it uses as well.
"""

import dis
import os
import platform
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from adbench.config.packages import (
    STANDARD,
    build_of,
    is_built_in,
    library_of,
    plugin_packages,
    version_of,
)
from adbench.config.scopes import Scope, scope_of
from adbench.digest import digest
from adbench.store.sources import ENVIRONMENT, read_source, spec_of

PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(...), np.generic, Path)
ALWAYS = "numpy", "pandas", "scikit-learn", "scipy"  # the libraries that every fit depends on
NUMERICAL = ("torch",)  # the others that adbench's own code computes with
FILE_NAME = re.compile(r"[\w ./-]{1,250}\.[A-Za-z]\w{0,11}")


@dataclass(frozen=True, eq=False)
class Code:
    """What a method runs, as far as can be known before it does."""

    fingerprint: str
    libraries: tuple[str, ...]  # distribution names
    files: Mapping[str, str]  # the user's source files, by module name
    scope: Scope
    is_users: bool  # whether any of it is neither adbench's nor a library's
    mentions: tuple[str, ...]  # the paths that the user's code names, and so may read

    @property
    def home(self) -> str:
        """A hash of where the user's files lie."""
        return digest(sorted(self.files.values()))

    def versions(self) -> dict[str, str]:
        """Of Python and of the libraries, in this process."""
        found = {name: version for name in self.libraries if (version := version_of(name))}
        return {STANDARD: platform.python_version(), **found}

    @property
    def uninstalled(self) -> dict[str, Path]:
        """The files that another machine would lack, by module name."""
        installed = plugin_packages()
        return {n: Path(f) for n, f in self.files.items() if n.partition(".")[0] not in installed}


def fingerprint(thing: object) -> str:
    return code_of(thing).fingerprint


def code_of(thing: object) -> Code:
    walk = _Walk()
    parts = [walk.describe(thing)]
    for definition in walk.definitions:  # which grows as it is read
        parts.append(walk.describe(definition))
    scope = scope_of(walk.files.values())
    with scope.importing():
        walk.follow_imports()
    libraries = tuple(sorted(walk.libraries - {STANDARD}))
    is_users = bool(walk.definitions or walk.files)
    surroundings = [*walk.environment(), *sorted(scope.switches.items())]
    surroundings += [(name, build_of(name)) for name in libraries if build_of(name)]
    hashed = digest(parts, sorted(walk.sources.items()), *surroundings)
    return Code(hashed, libraries, walk.files, scope, is_users, walk.paths() if is_users else ())


class _Walk:
    """Describes values recursively. Globals, class bodies and imports wait in queues, so that each
    is visited once and a large code base cannot exhaust the stack."""

    def __init__(self) -> None:
        self.sources: dict[str, str] = {}  # hashes, by module name
        self.files: dict[str, str] = {}
        self.libraries = set(ALWAYS)
        self.definitions: list[object] = []
        self.imports: list[tuple[str, bool]] = []  # a module, and whether adbench imports it
        self.seen: dict[int, tuple[object, str]] = {}  # holding an object keeps its id its own
        self.texts: set[str] = set()
        self.variables: set[str] = set()  # the texts of source files that read the environment
        self.reads_environment = False  # whether any function does

    def describe(self, thing: object) -> str:
        if isinstance(thing, str | Path):
            self.texts.add(str(thing))
        if isinstance(thing, PLAIN):
            return repr(thing)
        if id(thing) not in self.seen:
            self.seen[id(thing)] = thing, "cycle"
            self.seen[id(thing)] = thing, digest(*self._parts(thing))
        return self.seen[id(thing)][1]

    def follow_imports(self) -> None:
        followed = set()
        for module, by_adbench in self.imports:  # which grows as it is read
            if (module, by_adbench) in followed:
                continue
            followed.add((module, by_adbench))
            if library := _library(module):
                if not by_adbench or library in NUMERICAL:
                    self.libraries.add(library)
            elif module not in self.sources:
                self._add_source(spec_of(module))

    def environment(self) -> list[tuple[str, object]]:
        """The variables that the user's code names. Shells set "_" anew for each command."""
        named = self.variables | self.texts if self.reads_environment else self.variables
        return [(name, os.environ[name]) for name in sorted((named - {"_"}) & set(os.environ))]

    def paths(self) -> tuple[str, ...]:
        """Each text that looks like a file's name, in the working folder and beside the code."""
        folders = {Path(), *(Path(file).parent for file in self.files.values())}
        names = filter(FILE_NAME.fullmatch, self.texts)
        return tuple(sorted({str(folder / name) for name in names for folder in folders}))

    def _parts(self, thing: Any) -> list[object]:
        match thing:
            case _ if thing is os.environ:
                return ["environ"]
            case np.ndarray() if thing.dtype != object:
                return [thing]
            case list() | tuple():
                return [self.describe(item) for item in thing]
            case set() | frozenset():
                return [sorted(self.describe(item) for item in sorted(thing, key=repr))]
            case Mapping():
                return [(self.describe(key), self.describe(item)) for key, item in thing.items()]
            case ModuleType():
                self._add_module(vars(thing))
                return [thing.__name__]
            case CodeType():
                return self._bytecode(thing)
            case FunctionType():
                return self._function(thing)
            case type():
                return self._class(thing)
            case MethodType():
                return [self.describe((thing.__func__, thing.__self__))]
            case staticmethod() | classmethod():
                return [self.describe(thing.__func__)]
            case property():
                return [self.describe(thing.fget)]
            case partial():
                return [self.describe((thing.func, thing.args, thing.keywords))]
            case _ if hasattr(thing, "__wrapped__"):
                return [self.describe(thing.__wrapped__)]
            case _ if hasattr(thing, "__array__"):
                array = np.asarray(thing.detach().cpu() if hasattr(thing, "detach") else thing)
                return [self.describe(array.tolist() if array.dtype == object else array)]
        try:
            state = _state(thing)
        except Exception:  # a handle, such as a lock or a loaded C library, holds no setting
            state = None
        return [self.describe((type(thing), state))]

    def _bytecode(self, code: CodeType) -> list[object]:
        """Constants count where they are used, which leaves the docstring out."""
        steps: list[object] = []
        for step in dis.get_instructions(code):
            constant = step.opcode in dis.hasconst and step.arg is not None
            argument = code.co_consts[step.arg or 0] if constant else step.arg
            steps.append((step.opname, self.describe(argument)))
            if step.opname == "IMPORT_NAME":
                self.imports.append((step.argval, False))
        return [steps, code.co_names, code.co_varnames, code.co_exceptiontable]

    def _function(self, function: FunctionType) -> list[object]:
        name = function.__globals__.get("__name__"), function.__qualname__
        cells = list(_cells(function))
        owner = self._add_module(function.__globals__)
        if owner == "library":  # it may be a decorator's wrapper around the user's function
            return [name, self.describe([c for c in cells if isinstance(c, FunctionType)])]
        values = [cells, function.__defaults__, function.__kwdefaults__]
        if owner == "adbench":
            body = function.__code__ if function.__name__ == "<lambda>" else None
            return [name, self.describe((body, values))]
        names = sorted(set(_names(function.__code__)) - {"__file__", "__doc__"})
        self.reads_environment |= not ENVIRONMENT.isdisjoint(names)
        used = [*map(function.__globals__.get, names), *cells]
        modules = [vars(m) for m in used if isinstance(m, ModuleType) and _owner(vars(m)) == "user"]
        spaces = function.__globals__, *modules
        self.definitions.append([{n: space[n] for n in names if n in space} for space in spaces])
        return [function.__qualname__, self.describe((function.__code__, values))]

    def _class(self, cls: type) -> list[object]:
        name = str(cls.__module__), cls.__qualname__
        namespace = getattr(sys.modules.get(name[0]), "__dict__", {})
        if not namespace or _owner(namespace) == "user":
            # Its functions name its true file; `namespace` may be another plugin's namesake.
            self.definitions.append(
                {
                    key: value
                    for key, value in vars(cls).items()
                    if not key.startswith(("__", "_abc_"))
                    or (isinstance(value, FunctionType) and "__annotate" not in key)
                }
            )
            if namespace.get(cls.__name__) is cls:
                self._add_module(namespace)
        elif self._add_module(namespace) == "library":
            return [name]
        return [name, self.describe(cls.__bases__)]

    def _add_module(self, namespace: Mapping[str, Any]) -> str:
        """Note a loaded module's library or source, and return its owner."""
        owner, name = _owner(namespace), str(namespace.get("__name__"))
        if owner == "library":
            self.libraries.add(library_of(namespace.get("__file__") or "") or STANDARD)
        elif name not in ("adbench", "__main__", *self.sources):
            self._add_source(namespace.get("__spec__"))
        return owner

    def _add_source(self, spec: ModuleSpec | None) -> None:
        if spec and spec.has_location:
            source, built_in = read_source(spec), is_built_in(spec.name)
            self.sources[spec.name] = source.hash
            self.imports += [(module, built_in) for module in source.imports]
            if not built_in:
                self.files[spec.name] = str(spec.origin)
                self.variables |= source.variables
                self.imports.append((spec.parent or "", False))


def _owner(namespace: Mapping[str, Any]) -> str:
    """Whose module these globals belong to: "adbench", "library" or "user"."""
    name, file = str(namespace.get("__name__")), namespace.get("__file__")
    if is_built_in(name):
        return "adbench"
    return "library" if (library_of(file) if file else _library(name)) else "user"


def _library(module: str) -> str | None:
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:
        return STANDARD
    if package in plugin_packages() or (spec := spec_of(package)) is None:
        return None
    places = spec.submodule_search_locations or ()
    return library_of(spec.origin or next(iter(places), ""))


def _state(thing: Any) -> object:
    """What pickling would keep of an object."""
    reduced = thing.__reduce_ex__(4)
    if isinstance(reduced, str):
        return reduced
    return [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]


def _cells(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # the variable has no value yet
            yield None


def _names(code: CodeType) -> Iterable[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
