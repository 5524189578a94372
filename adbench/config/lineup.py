"""The methods that a suite ranks, with their settings and swept variants."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields, is_dataclass, replace
from difflib import get_close_matches
from itertools import count
from types import MemberDescriptorType
from typing import Any, get_args

from adbench.config.protocol import Columns, Protocol, protocol_of
from adbench.config.registry import Registry
from adbench.config.settings import as_typed, configured, scoped, settings_of
from adbench.config.suite import Suite
from adbench.contracts.method import About, Configurable, Method, about
from adbench.errors import InputError, unknown


@dataclass(frozen=True, eq=False)
class MethodVariant:
    name: str
    method: Method | None  # None if its plugin failed to load
    protocol: Protocol
    extras: Mapping[str, int]
    sweep: str = ""
    swept: dict[str, Any] = field(default_factory=dict)
    number: int = 1  # tells apart variants with the same label: every path is shown as PATH

    @property
    def label(self) -> str:
        """The swept settings, as in "threshold=0.97"."""
        pairs = as_typed(self.swept)
        label = ", ".join(pair.removeprefix("protocol.") for pair in pairs)
        return f"{label} #{self.number}" if self.number > 1 else label


def usable(name: str, method: Any) -> Method:
    """The method itself, after refusing the usual mistakes in declaring one."""
    if isinstance(method, type) or not callable(getattr(method, "fit", None)):
        raise InputError(
            f"Method '{name}' must be an object with fit(train): register MyMethod(), not MyMethod."
        )
    if hasattr(method, "get_params"):
        raise InputError(f"Method '{name}' is an estimator. Wrap it: adbench.Sklearn(estimator).")
    estimator = getattr(method, "estimator", None) if isinstance(method, Configurable) else None
    if hasattr(estimator, "get_params") and not _gives_probabilities(estimator):
        raise InputError(
            f"Method '{name}' has no predict_proba. Wrap its estimator in CalibratedClassifierCV."
        )
    for setting in fields(method) if is_dataclass(method) else ():
        default = getattr(type(method), setting.name, MISSING)
        if default is not setting.default and not isinstance(default, MemberDescriptorType):
            raise InputError(
                f"Method '{name}' sets {setting.name} in its class, where it has no effect. Give "
                "it a type annotation, and put @dataclass(frozen=True) on the class."
            )
    return method


def _gives_probabilities(estimator: Any) -> bool:
    """A stack of classifiers with the default final estimator gains predict_proba when fitted."""
    return hasattr(estimator, "predict_proba") or any(
        name.endswith("final_estimator") and value is None
        for name, value in estimator.get_params().items()
    )


def method_of(name: str, registry: Registry, settings: Mapping[str, Any]) -> Method:
    """A registered method, given the plain settings (`steps`) and then its own (`NAME.steps`)."""
    method = usable(name, registry.methods[name])
    plain = {key: value for key, value in settings.items() if key in settings_of(method)}
    return configured(method, plain | scoped(settings, name), name)


def name_of(thing: object) -> str:
    return thing if isinstance(thing, str) else type(getattr(thing, "estimator", thing)).__name__


def resolve(
    method: str | Method, settings: Mapping[str, Any], registry: Registry | None = None
) -> Method:
    """A method, or the one of that name, with these settings. It must have them all."""
    name = name_of(method)
    if isinstance(method, str):
        method = method_of(name, registry or Registry(), {})
    own = {key.removeprefix(f"{name}."): value for key, value in settings.items()}
    return configured(usable(name, method), own, name)


def line_up(suite: Suite, registry: Registry) -> list[MethodVariant]:
    """Each of the suite's methods, and then a variant for each change in its sweeps."""
    check_settings(suite.set, [*suite.methods, *registry.methods], registry)
    _check_names(suite, registry)
    protocol = protocol_of(suite.set)
    methods = {
        name: None if _unloadable(name, registry) else method_of(name, registry, suite.set)
        for name in suite.methods
    }
    if not any(methods.values()):
        raise registry.methods.unknown(suite.methods[0])
    lineup = [MethodVariant(name, methods[name], protocol, suite.extras) for name in methods]
    for sweep in suite.sweep:
        for name in sweep.methods:
            if (method := methods.get(name)) is None:
                continue
            for swept in sweep.changes:
                own = {k.removeprefix(f"{name}."): v for k, v in swept.items()}
                own = {k: v for k, v in own.items() if not k.startswith("protocol.")}
                variant = configured(method, own, name), protocol_of(swept, protocol)
                title = sweep.title or ", ".join(swept)
                lineup.append(MethodVariant(name, *variant, sweep.extras, sweep=title, swept=swept))
    distinct = {(variant.name, repr(variant.swept)): variant for variant in lineup}.values()
    numbers: dict[tuple[str, str], Iterator[int]] = defaultdict(lambda: count(1))
    return [replace(v, number=next(numbers[v.name, v.label])) for v in distinct]


def with_each_source(lineup: Sequence[MethodVariant]) -> list[MethodVariant]:
    """Under --with, each table method also runs on the other choices of scans, scores or both."""
    added = [
        replace(
            variant,
            protocol=replace(variant.protocol, columns=columns),
            extras={},
            sweep=f"Scans, scores and both (the default is {variant.protocol.columns})",
            swept={"protocol.columns": columns},
        )
        for variant in lineup
        if variant.method and not variant.swept and _takes_any_columns(about(variant.method))
        for columns in get_args(Columns)
        if columns != variant.protocol.columns
    ]
    return list({(variant.name, variant.label): variant for variant in (*lineup, *added)}.values())


def _takes_any_columns(info: About) -> bool:
    return info.learns and not (info.inputs == "volume" or info.columns or info.requires)


def check_settings(settings: Mapping[str, Any], among: Sequence[str], registry: Registry) -> None:
    """Refuse a plain setting that none of these methods has, and any bad one under a name."""
    methods = registry.methods
    for key, value in settings.items():
        scope, _, name = key.rpartition(".")
        if not scope and not any(key in settings_of(methods.get(n)) for n in among):
            if key in settings_of(Protocol()):
                raise InputError(f"Unknown setting '{key}'. Did you mean 'protocol.{key}'?")
            known = {setting for n in among for setting in settings_of(methods.get(n))}
            raise unknown("setting", key, sorted(known))
        if scope in ("", "dataset", "protocol"):
            continue
        if scope in methods:
            configured(methods[scope], {name: value}, scope)
        elif not _unloadable(scope, registry):
            raise unknown("method", scope, [*methods, "dataset", "protocol"])


def _check_names(suite: Suite, registry: Registry) -> None:
    swept = [name for sweep in suite.sweep for name in sweep.methods]
    for name in filter(None, [suite.reference, *swept]):
        if name not in registry.methods and not _unloadable(name, registry):
            raise registry.methods.unknown(name)
    for kind in {*suite.extras, *(kind for sweep in suite.sweep for kind in sweep.extras)}:
        kinds = {kind for method in registry.methods.values() for kind in about(method).extras}
        if kind not in kinds:
            raise unknown("extra output", kind, sorted(kinds))


def _unloadable(name: str, registry: Registry) -> bool:
    """Whether an unknown name probably belongs to a plugin that failed to load, and is no typo."""
    if name in registry.methods or not registry.broken:
        return False
    return name in registry.broken or not get_close_matches(name, registry.methods, cutoff=0.8)
