"""Which fits train together, and in stacks of what size. Neither ever changes a result."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import fields
from functools import partial
from typing import TYPE_CHECKING

import torch
from torch import nn

from adbench.contracts.method import CPU_STACK, GPU_STACK
from adbench.methods.neural.backends import float32_products
from adbench.methods.neural.compiler import (
    Diverged,
    Traced,
    cache_folder,
    should_compile,
    should_trace,
)
from adbench.methods.neural.objective import Objective, Unstackable
from adbench.methods.neural.trainer import Fit, Gradient, Stack, phases

if TYPE_CHECKING:
    from adbench.methods.neural.base import Neural

# The most weights in a stack on a CPU. More of them save Python's time, but overflow the cache.
WEIGHTS, COMPILED_WEIGHTS = 650_000, 325_000
SIZES = 10, 25, 50, 100, CPU_STACK  # round numbers, so that runs share their compiled code
SMALL_PRODUCT = 16**3  # torch sends smaller matrix products by a route that rounds differently
OUTSIDE_THE_LOSS = {"lr_schedule", "seed_offset", "max_columns"}


def train_in_stacks(fits: Sequence[Fit]) -> dict[Fit, nn.Module]:
    """Each fit's trained network, the same to the last bit whatever the other fits are."""
    with _training(fits):
        return _train(fits, vary=True, pad=True)


def train_one(fit: Fit) -> nn.Module:
    """The same up to rounding, and quicker for one fit, as the stack is not padded."""
    with _training([fit]):
        return _train([fit], vary=True, pad=False)[fit]


def _train(fits: Sequence[Fit], vary: bool, pad: bool) -> dict[Fit, nn.Module]:
    """With `vary`, the loss is given its float settings and `steps` as tensors.

    If it cannot take those, it is stacked with equal settings only, and failing that not at all.
    """
    nets: dict[Fit, nn.Module] = {}
    for group, varying in _groups(fits, vary):
        try:
            nets |= _train_stacked(group, varying, pad)
        except Unstackable as error:
            if vary:
                nets |= _train(group, vary=False, pad=pad)
                continue
            if pad:
                warnings.warn(f"trains one split at a time, which is slower: {error}", stacklevel=1)
            nets |= {fit: train_without_vmap(fit) for fit in group}
    return nets


def train_without_vmap(fit: Fit) -> nn.Module:
    objective = _objective(fit, stacked=False)
    return Stack(objective, [fit]).train(_eager(objective, fit.method))[0]


def _eager(objective: Objective, method: Neural) -> dict[Hashable, Gradient]:
    return {phase: partial(objective.gradient, phase) for phase, _ in phases(method)}


def _train_stacked(fits: list[Fit], varying: Sequence[str], pad: bool) -> dict[Fit, nn.Module]:
    fits = sorted(fits, key=lambda fit: fit.method.steps)
    method, train = fits[-1].method, fits[-1].train
    objective = _objective(fits[0], stacked=True)
    cache = cache_folder(type(method).__qualname__, objective.sizes)
    seconds_a_step = len(fits) * method.cost(train.x.shape, train.device) / method.steps
    lengths = Counter(map(method.phase, range(method.steps)))
    compiled = cache.exists() or should_compile(max(lengths.values()) * seconds_a_step)
    size = _stack_size(objective, fits, COMPILED_WEIGHTS if compiled else WEIGHTS) if pad else 1
    stacks = [fits[start : start + size] for start in range(0, len(fits), size)]

    eager = _eager(objective, method)
    traced = train.device == "cpu" and should_trace(method.steps * len(stacks))
    programs = {
        phase: Traced(eager[phase], steps, cache, should_compile(steps * seconds_a_step))
        for phase, steps in lengths.items()
        if traced and steps >= method.steps / 10
    }

    def trained(gradients: Mapping[Hashable, Gradient]) -> dict[Fit, nn.Module]:
        nets: dict[Fit, nn.Module] = {}
        for stack in stacks:
            filled = Stack(objective, stack + stack[:1] * (size - len(stack)), varying)
            nets.update(zip(stack, filled.train(gradients), strict=False))
        return nets

    try:
        return trained(eager | programs)
    except Diverged:
        warnings.warn("differed from its trace, so it was trained again without", stacklevel=1)
        return trained(eager)


def _stack_size(objective: Objective, fits: Sequence[Fit], most_weights: int) -> int:
    """One size for all of a group's stacks, so that one program serves them."""
    smallest, largest = 1, GPU_STACK
    if fits[0].train.device == "cpu":
        rows = min(objective.method.batch, objective.method.unlabelled_batch)
        matrices = [shape.numel() for shape in objective.shapes.values() if len(shape) == 2]
        product = rows * min(matrices, default=SMALL_PRODUCT)
        smallest = min(max(5, SMALL_PRODUCT // product + 1), CPU_STACK)
        fitting = [size for size in SIZES if size * sum(objective.sizes) <= most_weights]
        largest = max(fitting, default=SIZES[0])
    return max(smallest, math.ceil(len(fits) / math.ceil(len(fits) / largest)))


def _objective(fit: Fit, stacked: bool) -> Objective:
    return Objective(fit.method, fit.new_network(), stacked).to(fit.train.device)


@contextmanager
def _training(fits: Iterable[Fit]) -> Iterator[None]:
    on_gpu = any(fit.train.device == "cuda" for fit in fits)
    gpus = [torch.cuda.current_device()] if on_gpu else []
    with torch.random.fork_rng(gpus), torch.enable_grad(), float32_products():
        yield


def _groups(fits: Sequence[Fit], vary: bool) -> list[tuple[list[Fit], tuple[str, ...]]]:
    """The fits that can share a stack, and the settings that may differ among them."""
    by_method: dict[tuple, list[Fit]] = defaultdict(list)
    groups: dict[tuple, list[Fit]] = defaultdict(list)
    for fit in fits:
        train = fit.train
        by_method[id(fit.method), (train.x.shape[1], train.n_classes), train.device].append(fit)
    for (_, shape, device), alike in by_method.items():
        method = alike[0].method
        varying = _varying(method, *shape) if vary else ()
        groups[varying, shape, device, _program(method, varying)] += alike
    return [(group, key[0]) for key, group in groups.items()]


def _varying(method: Neural, n_features: int, n_classes: int) -> tuple[str, ...]:
    """`steps` and the float settings, less any that building the network or its state reads."""
    read = set()

    class Watched(type(method)):  # type: ignore[misc]
        def __getattribute__(self, name: str) -> object:
            read.add(name)
            return super().__getattribute__(name)

    watched = copy(method)
    object.__setattr__(watched, "__class__", Watched)
    watched.network(n_features, n_classes)
    watched.initial_state(n_classes)
    floats = [name for name, value in _attributes(method).items() if isinstance(value, float)]
    return tuple(name for name in ("steps", *floats) if name not in read)


def _program(method: Neural, varying: Sequence[str]) -> tuple:
    """What methods must have in common to run the same operations at every step."""
    fixed = _attributes(method).keys() - varying - OUTSIDE_THE_LOSS
    settings = frozenset((name, _hashable(getattr(method, name))) for name in fixed)
    starts = tuple((phase, steps.start) for phase, steps in phases(method))
    length = round(2 * math.log2(method.steps))  # a stack runs for as long as its longest fit
    return type(method), settings, starts, length


def _attributes(method: Neural) -> dict[str, object]:
    """Its settings, and whatever it has derived from them."""
    return {field.name: getattr(method, field.name) for field in fields(method)} | vars(method)


def _hashable(value: object) -> Hashable:
    try:
        hash(value)
    except TypeError:
        return id(value)
    return value
