"""Reading and changing the settings of methods and datasets."""

import json
import os
import tomllib
from annotationlib import Format
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Annotated, Any, get_origin, get_type_hints

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from adbench.contracts.method import Configurable
from adbench.errors import InputError, unknown


def names(listed: object) -> tuple[str, ...]:
    """The items of a list, or of text as in `--drop A,B`."""
    if isinstance(listed, str) or not isinstance(listed, Iterable):
        listed = [] if listed is None else str(listed).split(",")
    return tuple(dict.fromkeys(name for item in listed if (name := str(item).strip())))


def parse_settings(pairs: Iterable[str] | None) -> dict[str, Any]:
    """`--set` options as a mapping. Values are TOML where they parse as such, else text."""
    parsed: dict[str, Any] = {}
    for pair in pairs or ():
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise InputError(f"--set needs KEY=VALUE, as in --set steps=500, not '{pair}'.")
        parsed[key] = {"True": True, "False": False, "None": None}.get(text, text)
        with suppress(tomllib.TOMLDecodeError):
            parsed[key] = tomllib.loads(f"value = {text}")["value"]
    return parsed


def as_typed(settings: Mapping[str, Any]) -> list[str]:
    """The inverse of `parse_settings`, without paths."""
    return [
        f"{key}={value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)}"
        for key, value in publishable(settings).items()
    ]


def scoped(settings: Mapping[str, Any], scope: str) -> dict[str, Any]:
    """The settings written `scope.name`, by name."""
    return prefixed(settings, f"{scope}.")


def prefixed[Item](items: Mapping[str, Item], prefix: str) -> dict[str, Item]:
    """The items whose names have this prefix, by the rest of their names."""
    return {name.removeprefix(prefix): items[name] for name in items if name.startswith(prefix)}


def settings_of(thing: object) -> dict[str, Any]:
    """A method's or dataset's settings, by name."""
    if isinstance(thing, Configurable):
        return thing.get_settings()
    if not is_dataclass(thing):
        return {}
    return {f.name: getattr(thing, f.name) for f in fields(thing) if f.init and f.name != "about"}


def configured[Thing](thing: Thing, changes: Mapping[str, Any], owner: str = "method") -> Thing:
    """A copy with these settings changed, each checked against its annotation."""
    known = settings_of(thing)
    for name in changes.keys() - known.keys():
        raise unknown(f"{owner} setting", name, known)
    if not changes:
        return thing
    try:
        if isinstance(thing, Configurable):
            return thing.with_settings(changes)
        hints = get_type_hints(type(thing), include_extras=True, format=Format.FORWARDREF)
        # A class that was sent to a worker has its fields, but may have lost its annotations.
        hints |= {f.name: f.type for f in fields(thing) if not isinstance(f.type, str)}  # type: ignore[arg-type]
        checked = {key: _checked(changes[key], hints[key], f"{owner}.{key}") for key in changes}
        return replace(thing, **checked)  # type: ignore[type-var]
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"Bad {owner} setting: {error}") from None


def publishable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as JSON values, without paths."""

    def plain(value: Any) -> Any:
        match value:
            case Path():
                return "PATH"
            case str() if value.startswith(("/", "~")) or _is_path(value):
                return "PATH"
            case np.generic():
                return value.item()
            case None | bool() | int() | float() | str():
                return value
            case list() | tuple():
                return [plain(item) for item in value]
            case Mapping():
                return {str(key): plain(item) for key, item in value.items()}
        return getattr(value, "__name__", type(value).__name__)

    return plain(settings)


def _is_path(text: str) -> bool:
    """A bare word is not taken for one, even if a folder has that name."""
    return bool({"/", "."} & set(text)) and os.path.exists(text)  # noqa: PTH110, Path's may raise


def _checked(value: Any, hint: Any, name: str) -> Any:
    config = ConfigDict(
        arbitrary_types_allowed=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )
    adapter = TypeAdapter(tuple[hint], config=config)
    if isinstance(value, bool) and get_origin(hint) is Annotated:
        raise InputError(f"Bad value {value!r} for {name}: it should be a number.")
    faults = []
    for reading in (value, names(str(value))):  # a tuple may be typed as A,B
        try:
            return adapter.validate_python((reading,))[0]
        except ValidationError as error:
            faults.append(error.errors()[0]["msg"])
    raise InputError(f"Bad value {value!r} for {name}: {faults[0]}.")
