"""Objects as a JSON tree, with their arrays and estimators as members of a zip file."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cached_property
from io import BytesIO
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any
from zipfile import ZipFile, ZipInfo

import numpy as np
from pydantic import JsonValue

from adbench.config.scopes import scope_of_objects
from adbench.store.models.trust import Trust

SCALARS = (type(None), bool, int, float, str)
CODE = (type, FunctionType, BuiltinFunctionType)
COLLECTIONS = {kind.__name__: kind for kind in (tuple, list, set, frozenset)}


@dataclass(frozen=True)
class Archive:
    zip: ZipFile
    trust: Trust

    def write(self, thing: Any) -> JsonValue:
        """Store what is not JSON, and return the tree. Raises `Untrusted` for a foreign class."""
        kind = type(thing)
        if kind in SCALARS:
            return thing
        if kind in COLLECTIONS.values():
            return {kind.__name__: [self.write(item) for item in thing]}
        if isinstance(thing, dict):
            return {"dict": [[self.write(key), self.write(value)] for key, value in thing.items()]}
        if isinstance(thing, np.ndarray | np.generic) and thing.dtype != object:
            np.save(content := BytesIO(), thing, allow_pickle=False)
            member = self._add(content.getvalue(), "npy")
            return {"array" if kind is np.ndarray else "scalar": member}
        if hasattr(kind, "get_params") and not all(map(_is_plain, parts(thing))):
            import skops.io  # which takes seconds, so a linear model does without

            return {"estimator": self._add(skops.io.dumps(thing), "skops")}
        self.trust.find(kind.__module__, kind.__qualname__)
        return {"object": [kind.__module__, kind.__qualname__, self.write(state_of(thing))]}

    def read(self, tree: Any) -> Any:
        if not isinstance(tree, dict):
            return tree
        [(kind, content)] = tree.items()
        match kind:
            case "dict":
                return {self.read(key): self.read(value) for key, value in content}
            case "array" | "scalar":
                array = np.load(BytesIO(self.zip.read(content)), allow_pickle=False)
                return array if kind == "array" else array[()]
            case "estimator":
                return self._estimator(self.zip.read(content))
            case "object":
                module, name, state = content
                return _restored(self.trust.find(module, name), self.read(state))
        return COLLECTIONS[kind](self.read(item) for item in content)

    def _add(self, content: bytes, suffix: str) -> str:
        name = f"{len(self.zip.filelist)}.{suffix}"
        self.zip.writestr(ZipInfo(name), content)
        return name

    def _estimator(self, content: bytes) -> object:
        import skops.io

        names = skops.io.get_untrusted_types(data=content)
        for name in names:
            self.trust.check_estimator_part(name)
        return skops.io.loads(content, trusted=names)


def state_of(thing: Any) -> Any:
    """What its own `__getstate__` returns, or else its attributes less those its class supplies."""
    kind = type(thing)
    if isinstance(thing, tuple):
        return tuple(thing)
    if kind.__getstate__ is not object.__getstate__:
        return thing.__getstate__()
    declared = [field.name for field in fields(thing)] if is_dataclass(thing) else []
    state = {name: getattr(thing, name) for name in (*declared, *getattr(thing, "__dict__", ()))}
    return {
        name: value
        for name, value in state.items()
        if not isinstance(default := getattr(kind, name, None), cached_property)
        and not (isinstance(value, CODE) and value is default)  # such as a default activation
    }


def parts(thing: object) -> list[Any]:
    """`thing`, and all that would be saved with it."""
    found, seen = [thing], {id(thing)}
    for part in found:  # which grows as it is read
        for inner in _contents(part):
            if id(inner) not in seen:
                seen.add(id(inner))
                found.append(inner)
    return found


def in_scope(thing: object) -> AbstractContextManager[None]:
    """Run its code as a run would: with its plugin's own import path and library settings."""
    return scope_of_objects(p for p in parts(thing) if not isinstance(p, SCALARS)).running()


def _contents(part: Any) -> Iterable[object]:
    if isinstance(part, dict):
        return part.values()
    if isinstance(part, tuple | list):
        return part
    if isinstance(part, np.ndarray):
        return part.flat if part.dtype == object else ()
    if hasattr(part, "__dict__") and not isinstance(part, type | ModuleType):
        with suppress(Exception):  # what cannot give its state may still predict
            return [state_of(part)]
    return ()


def _is_plain(part: object) -> bool:
    if isinstance(part, np.ndarray | np.generic):
        return part.dtype != object
    return type(part) in (*SCALARS, dict, list, tuple) or hasattr(type(part), "get_params")


def _restored(kind: type, state: Any) -> object:
    """An instance with this state, made without calling its constructor."""
    if issubclass(kind, tuple):
        return tuple.__new__(kind, state)
    thing: Any = object.__new__(kind)
    if hasattr(thing, "__setstate__"):
        thing.__setstate__(state)
    else:
        declared = fields(kind) if is_dataclass(kind) else ()
        defaults = {field.name: field.default for field in declared if field.default is not MISSING}
        for name, value in (defaults | state).items():
            object.__setattr__(thing, name, value)
    return thing
