"""What a method plugin is given and what it returns."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import batched, groupby
from typing import Any, Literal, Protocol, Self, cast, get_args, get_origin, runtime_checkable

import numpy as np

from adbench.contracts.stages import BaseStageCache
from adbench.contracts.volumes import Inputs, content_of
from adbench.digest import digest, seed_of
from adbench.errors import InputError, unknown
from adbench.files import Arrays

CPU_STACK, GPU_STACK = 200, 500  # the most splits that train together; more gain little

# balanced: the largest probability ÷ the class's share of the labels. largest: the likeliest class.
DecisionRule = Literal["balanced", "largest"]
# The values to try for each setting. Settings that go together share a key, as a tuple.
Space = Mapping[Any, Sequence[Any]]


@dataclass(frozen=True)
class About:
    """What the harness and the report should know about a method: its optional `about`."""

    summary: str = ""
    citation: str = ""
    role: Literal["method", "control"] = "method"
    twin: bool = True  # False if it never reads unlabelled rows, so needs no labels-only twin
    # selected: imputed, scaled and strongest first. all: the same, in the table's own order.
    # raw: as read, NaN included. volume: scans, as `Volumes`.
    inputs: Literal["selected", "all", "raw", "volume"] = "selected"
    requires: tuple[str, ...] = ()  # features or scan covariates; skipped where one is absent
    validation: bool = False  # set a quarter of the labelled people aside, as `train.validation`
    unselected: bool = False  # also give every feature, as `train.unselected`
    learns: bool = True  # False for a baseline that ignores its inputs
    shares: str = ""  # methods with the same value run in one trial and reuse each other's stages
    gpu: Literal["none", "shared", "whole"] = "none"
    extras: tuple[str, ...] = ()  # kinds that its predictor's `extra(kind, rows)` can compute
    columns: tuple[str, ...] = ()  # a control's own features or covariates; it is given no others
    balanced: bool = False  # trained for equal classes, so its decision is not shifted again
    decides: bool = False  # it picks classes by its paper's own rule, which is kept and marked
    ignores: tuple[str, ...] = ()  # inherited settings that have no effect on it
    space: Space = field(default_factory=dict, hash=False)  # for `adbench tune`
    tuning: str = ""  # how its defaults were chosen, in a few words
    tuned_on: tuple[str, ...] = ()  # the datasets that it was designed or tuned on

    def __post_init__(self) -> None:
        for part in fields(self):
            value, choices = getattr(self, part.name), get_args(part.type)
            if get_origin(part.type) is Literal and value not in choices:
                raise unknown(f"About.{part.name}", str(value), choices)
            if get_origin(part.type) is tuple:  # a single name may come without its tuple
                vars(self)[part.name] = (value,) if isinstance(value, str) else tuple(value)
        if self.columns and self.role != "control":
            raise InputError("Only a control may name its own `columns`. Use `requires`.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Train[X: Inputs = Any]:
    """All that a method may learn from, as shuffled copies.

    A method may say which inputs it asked for, as `Train[np.ndarray]` or `Train[Volumes]`.
    """

    x: X  # the labelled inputs
    y: np.ndarray
    unlabelled: X  # the unlabelled inputs, called the pool; a copy of `x` if there are none
    classes: tuple[str, ...]
    people: np.ndarray  # an anonymous code for each labelled row's person
    has_pool: bool = True  # False if `unlabelled` only repeats the labelled inputs
    ordered: bool = False
    features: tuple[str, ...] = ()
    decision: DecisionRule = "balanced"  # how the harness will turn probabilities into classes
    seed: int = 0
    validation: Train[X] | None = None
    unselected: Train[X] | None = None  # the same rows before feature selection, if asked for
    device: str = "cpu"
    stage_cache: BaseStageCache = field(default_factory=BaseStageCache, repr=False)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def only(self, classes: Sequence[int]) -> Train[X]:
        """The task of these classes, with the rows, order and seed that a suite would give it.

        Stages are therefore shared with that task. The labelled rows serve as the pool.
        """
        rows = np.flatnonzero(np.isin(self.y, classes))
        names = tuple(self.classes[c] for c in sorted(classes))
        x = cast(X, self.x.take(rows, axis=0))
        return replace(
            self,
            x=x,
            y=np.searchsorted(sorted(classes), self.y[rows]),
            unlabelled=x,
            has_pool=False,
            classes=names,
            people=self.people[rows],
            seed=self.seed ^ seed_of(self.classes) ^ seed_of(names),
            validation=self.validation and self.validation.only(classes),
            unselected=self.unselected and self.unselected.only(classes),
        )

    def copy(self) -> Train[X]:
        """A copy that a method may write to."""
        arrays = {name: a.copy("K") for name, a in vars(self).items() if isinstance(a, np.ndarray)}
        parts = {name: part.copy() for name, part in vars(self).items() if isinstance(part, Train)}
        return replace(self, **arrays, **parts)  # type: ignore[arg-type]

    def stage(self, compute: Callable[..., Arrays], *settings: object) -> Arrays:
        """`compute(train, checkpoint, *settings)`, run once for this data, code and settings.

        Later calls, from any method or run in the same result folder, read the stored arrays.
        """
        inputs = self._content(), compute, settings
        return self.stage_cache.stage(inputs, lambda saved: compute(self, saved, *settings))

    def _content(self) -> str:
        inputs = content_of(self.x), content_of(self.unlabelled)
        parts = [part and part._content() for part in (self.validation, self.unselected)]
        _, first, person = np.unique(self.people, return_index=True, return_inverse=True)
        labels = self.y, self.classes, self.ordered, first[person]  # the grouping, not the codes
        return digest(inputs, *labels, self.features, self.seed, parts)


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a predictor returns if its method makes its own decision; see `About.decides`."""

    probabilities: np.ndarray
    decision: np.ndarray


Predictor = Callable[[Any], np.ndarray | Prediction]  # takes the kind of inputs that it learnt from


class HasExtras(Protocol):
    """The predictor of a method that lists `About.extras`."""

    def extra(self, kind: str, rows: Inputs) -> Arrays: ...


class Method(Protocol):
    """A frozen dataclass whose fields are its settings.

    Optional parts: `about`; `max_columns`, how many of the strongest columns it wants; and
    `cost(shape, device)`, the rough seconds that one fit takes on labelled inputs of that shape.
    """

    def fit(self, train: Train) -> Predictor: ...


@runtime_checkable
class Stackable(Protocol):
    """A method that trains many splits at once. Each must end as it would have alone."""

    @property
    def stackable(self) -> bool: ...

    def fit_stack(self, trains: Sequence[Train]) -> list[Predictor]: ...


@runtime_checkable
class StacksVariants(Stackable, Protocol):
    """A stackable method whose copies with other settings can train in the same stack."""

    def fit_variants(self, methods: Sequence[Self], trains: Sequence[Train]) -> list[Predictor]:
        """A predictor for each method, trained on the training set at the same place."""


@runtime_checkable
class Configurable(Protocol):
    """A method whose settings are not its own fields, such as a wrapper around another."""

    def get_settings(self) -> dict[str, Any]: ...

    def with_settings(self, changes: Mapping[str, Any]) -> Self:
        """A copy with these changes. Raises `ValueError` for a bad value."""


def about(method: object) -> About:
    """A method's `about`, or the default."""
    return getattr(method, "about", About())


def stacks(method: object) -> bool:
    return isinstance(method, Stackable) and method.stackable


def _stack_key(method: object) -> object:
    """Equal for methods that may be given to one `fit_variants`, or else to one `fit_stack`."""
    return type(method) if hasattr(method, "fit_variants") else id(method)


def fit_each(method: Any, trains: Sequence[Train]) -> Iterator[Predictor]:
    """A predictor for each training set, trained in stacks if the method allows.

    `method` may be a list, with a method for each training set.
    """
    methods = method if isinstance(method, list) else [method] * len(trains)
    size = GPU_STACK if trains and trains[0].device == "cuda" else CPU_STACK
    for _, run in groupby(zip(methods, trains, strict=True), lambda fit: _stack_key(fit[0])):
        for stack in batched(run, size, strict=False):
            variants, theirs = zip(*stack, strict=True)
            if not stacks(variants[0]):
                yield from (variant.fit(train.copy()) for variant, train in stack)
            elif isinstance(variants[0], StacksVariants):
                yield from variants[0].fit_variants(variants, theirs)
            else:
                yield from variants[0].fit_stack(theirs)


def cost_of(method: Method, shape: tuple[int, ...], device: str) -> float:
    """The rough seconds of one fit. A method that does not say is taken for a quick one."""
    try:
        seconds = float(method.cost(shape, device)) if hasattr(method, "cost") else 0.03
        if not 0 <= seconds < math.inf:
            raise ValueError(f"it returned {seconds}")
    except Exception as error:
        raise InputError(
            f"{type(method).__name__}.cost({shape}, '{device}') must return seconds: {error}"
        ) from None
    return seconds


def predict(predictor: Predictor, rows: Inputs, n_classes: int) -> Prediction:
    """Call a predictor and check that it returned probabilities."""
    result = predictor(rows)
    p = np.asarray(result.probabilities if isinstance(result, Prediction) else result, np.float64)
    if p.shape != (len(rows), n_classes):
        raise ValueError(
            f"the predictor returned shape {p.shape}; return rows × classes, {len(rows), n_classes}"
        )
    if not np.isfinite(p).all():
        raise ValueError("the predictor returned NaN or infinity")
    if (p < 0).any() or not np.allclose(p.sum(1), 1, atol=1e-3):
        raise ValueError("the predictor's rows must be non-negative and sum to 1")
    decision = np.asarray(result.decision) if isinstance(result, Prediction) else p.argmax(1)
    if decision.shape != (len(rows),) or not np.isin(decision, range(n_classes)).all():
        raise ValueError("the predictor's decision must be one class index per row")
    return Prediction(p, decision.astype(np.int64))
