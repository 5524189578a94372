"""The methods that a suite ranks, with their settings and swept variants."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from adbench.errors import InputError, unknown
from adbench.estimator import Sklearn
from adbench.fingerprint import fingerprint
from adbench.method import Method
from adbench.registry import Registry
from adbench.settings import as_typed, configured, scoped, settings_of
from adbench.splits import Protocol
from adbench.suite import Suite


@dataclass(frozen=True, eq=False)
class Contestant:
    name: str
    method: Method | None  # None if its plugin failed to load
    protocol: Protocol
    extras: Mapping[str, int]
    sweep: str = ""
    swept: dict[str, Any] = field(default_factory=dict)

    @property
    def variant(self) -> str:
        pairs = as_typed(self.swept)
        return ", ".join(pair.removeprefix("protocol.") for pair in pairs)

    @cached_property
    def code(self) -> str:
        return fingerprint(self.method)


def protocol_of(settings: Mapping[str, Any], base: Protocol | None = None) -> Protocol:
    return configured(base or Protocol(), scoped(settings, "protocol"), "protocol")


def usable(name: str, method: Any) -> Method:
    if isinstance(method, type) or not callable(getattr(method, "fit", None)):
        raise InputError(
            f"Method '{name}' must be an object with fit(train): register MyMethod(), not MyMethod."
        )
    if hasattr(method, "get_params"):
        raise InputError(f"Method '{name}' is an estimator. Wrap it: adbench.Sklearn(estimator).")
    if isinstance(method, Sklearn) and not hasattr(method.estimator, "predict_proba"):
        raise InputError(
            f"Method '{name}' has no predict_proba. Wrap its estimator in CalibratedClassifierCV."
        )
    return method


def method_of(name: str, registry: Registry, settings: Mapping[str, Any]) -> Method:
    """A registered method with the plain settings that it has, and then those under its name."""
    method = usable(name, registry.methods[name])
    plain = {key: value for key, value in settings.items() if key in settings_of(method)}
    return configured(method, plain | scoped(settings, name), name)


def line_up(suite: Suite, registry: Registry) -> list[Contestant]:
    check_settings(suite.set, registry)
    protocol = protocol_of(suite.set)
    methods = {
        name: None if _unloadable(name, registry) else method_of(name, registry, suite.set)
        for name in suite.methods
    }
    if not any(methods.values()):
        raise registry.methods.unknown(suite.methods[0])
    lineup = [Contestant(name, method, protocol, suite.extras) for name, method in methods.items()]
    for sweep in suite.sweep:
        for name in sweep.methods:
            if name not in registry.methods and name not in methods:
                raise registry.methods.unknown(name)
            if (method := methods.get(name)) is None:
                continue
            for swept in sweep.changes:
                own = {k.removeprefix(f"{name}."): v for k, v in swept.items()}
                own = {k: v for k, v in own.items() if not k.startswith("protocol.")}
                variant = configured(method, own, name), protocol_of(swept, protocol)
                title = sweep.title or ", ".join(swept)
                lineup.append(Contestant(name, *variant, sweep.extras, title, swept))
    return list(
        {(contestant.name, contestant.variant): contestant for contestant in lineup}.values()
    )


def check_settings(settings: Mapping[str, Any], registry: Registry) -> None:
    """Refuse a setting that no registered method could take."""
    methods = registry.methods
    for key in settings:
        scope, _, name = key.rpartition(".")
        if not scope:
            known = {setting for method in methods.values() for setting in settings_of(method)}
            if key not in known:
                shared = [f"protocol.{setting}" for setting in settings_of(Protocol())]
                raise unknown("setting", key, [*sorted(known), *shared])
        elif scope in methods:
            if name not in settings_of(methods[scope]):
                raise unknown(f"{scope} setting", name, settings_of(methods[scope]))
        elif scope not in ("dataset", "protocol") and not _unloadable(scope, registry):
            raise unknown("method", scope, [*methods, "dataset", "protocol"])


def _unloadable(name: str, registry: Registry) -> bool:
    """Whether a name is likelier to be a broken plugin's than a slip of the hand."""
    if name in registry.methods or not registry.broken:
        return False
    return name in registry.broken or not get_close_matches(name, registry.methods, cutoff=0.8)
