"""Pickling for a worker that lacks the user's own modules."""

import io
import sys
from annotationlib import Format, get_annotations
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pickle import PickleBuffer
from types import FunctionType, ModuleType

import cloudpickle

from adbench.store.fingerprint import Code


def ship(
    thing: object,
    codes: Iterable[Code],
    buffer_callback: Callable[[PickleBuffer], bool] | None = None,
) -> bytes:
    """A pickle of `thing`, with the source of any of these modules that is not installed."""
    files = {name: file for code in codes for name, file in code.uninstalled.items()}
    loaded = [sys.modules[name] for name in files if name in sys.modules]
    python = {name: f for name, f in files.items() if f.suffix == ".py" and f.is_file()}
    sources = Sources({name: (file.name, file.read_bytes()) for name, file in python.items()})
    for module in loaded:
        cloudpickle.register_pickle_by_value(module)
    try:
        pickled = io.BytesIO()
        _Pickler(pickled, buffer_callback=buffer_callback).dump(_Shipment(sources, thing))
        return pickled.getvalue()
    finally:
        for module in loaded:
            cloudpickle.unregister_pickle_by_value(module)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: object) -> object:
        try:
            return super().reducer_override(thing)
        except NameError:  # an annotation names something that is imported only for type checkers
            if not isinstance(thing, FunctionType):
                raise
            thing.__annotations__ = get_annotations(thing, format=Format.STRING)
            return super().reducer_override(thing)


@dataclass
class Sources(Loader):
    """An importer, for modules that a method imports only when it runs."""

    files: dict[str, tuple[str, bytes]]

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self.files:
            return None
        return ModuleSpec(name, self, is_package=self.files[name][0] == "__init__.py")

    def exec_module(self, module: ModuleType) -> None:
        file, source = self.files[module.__name__]
        exec(compile(source, file, "exec"), vars(module))


@dataclass
class _Shipment:
    sources: Sources
    thing: object

    def __reduce__(self) -> tuple:
        return _unpack, (self.sources, self.thing)


def _unpack(sources: Sources, thing: object) -> object:
    """Unload the last job's modules first, since another plugin's may have the same names."""
    for earlier in [finder for finder in sys.meta_path if isinstance(finder, Sources)]:
        sys.meta_path.remove(earlier)
        for name in earlier.files:
            sys.modules.pop(name, None)
    sys.meta_path.append(sources)
    return thing
