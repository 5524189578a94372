"""Units of work, and what comes back from them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from adbench.errors import InputError
from adbench.files import Arrays
from adbench.fits.prepare import View
from adbench.method import Method, about
from adbench.splits import Split

GPU_SHARE = {"none": 0.0, "shared": 0.25, "whole": 1.0}
CPU_STACK, GPU_STACK = 200, 500  # larger ones gain little
SMALL_STACK = 10  # not worth dividing: most of its time is Python's, whatever its size
STACK_BYTES = 2**30
BATCH = 100  # fits that run one after another in a trial


@dataclass(frozen=True, eq=False)
class Task:
    """All that a worker needs for one fit, apart from the cohort's inputs."""

    key: str
    name: str  # the method and its variant, for messages
    variant: str
    method: Method
    split: Split
    classes: tuple[str, ...]
    ordered: bool
    features: tuple[str, ...]
    top: int
    leaked: View | None  # features selected on all labels, if the protocol asks for that
    parts: tuple[str, ...]
    extras: tuple[str, ...]
    cost: float  # estimated seconds


@dataclass(frozen=True, eq=False)
class Job:
    """One trial: a stack, a batch of small fits, or the fits that share stages."""

    dataset: str
    tasks: tuple[Task, ...]
    stacked: bool
    gpu: float  # the part of a GPU that it needs

    @cached_property
    def kind(self) -> str:
        """Jobs of one kind run the same methods."""
        return about(self.tasks[0].method).shares or self.tasks[0].name

    @property
    def costs(self) -> Iterator[float]:
        """The seconds that each fit adds, once those before it have left their stages."""
        shares = about(self.tasks[0].method).shares
        paid: dict[object, float] = defaultdict(float)
        for task in self.tasks:
            stages = (task.classes, task.variant) if shares else task.key
            yield max(task.cost - paid[stages], 0)
            paid[stages] = max(paid[stages], task.cost)

    @property
    def cost(self) -> float:
        return sum(self.costs)


@dataclass(frozen=True, eq=False)
class Outcome:
    key: str
    arrays: Arrays | None = None  # None if the fit failed
    error: str = ""
    warnings: tuple[str, ...] = ()
    seconds: float = 0  # to fit and to predict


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


def make_jobs(tasks: Mapping[str, Sequence[Task]], cpus: int, gpus: int) -> Iterator[Job]:
    """Group each dataset's fits. On CPUs, a stack is divided if it exceeds one core's share."""
    groups, work = defaultdict(list), 0.0
    for dataset in tasks:
        for task in tasks[dataset]:
            shares, split = about(task.method).shares, task.split
            alike = (shares, split.fold, split.draw) if shares else (task.name, task.classes)
            groups[dataset, alike].append(task)
            work += task.cost
    for (dataset, _), group in groups.items():
        info = about(group[0].method)
        gpu = GPU_SHARE[info.gpu] if gpus else 0.0
        stacked = not info.shares and stacks(group[0].method)
        if info.shares:
            size = len(group)
        elif stacked:
            share = max(SMALL_STACK, math.ceil(work / cpus / max(group[0].cost, 1e-9)))
            size = GPU_STACK if gpu else min(CPU_STACK, share)
            size = min(size, STACK_BYTES // _bytes(group[0]))
        else:
            size = 1 if info.inputs == "volume" else min(BATCH, -(-len(group) // cpus))
        group.sort(key=lambda task: task.split.fold)  # a fold's splits share their scaler
        n = -(-len(group) // max(size, 1))
        for i in range(n):
            part = group[i * len(group) // n : (i + 1) * len(group) // n]
            yield Job(dataset, tuple(part), stacked, gpu)


def stacks(method: Method) -> bool:
    """True of a `Neural` that keeps its `fit`, found without importing torch."""
    method = getattr(method, "_wrapped", method)
    return getattr(type(method).fit, "__qualname__", "") == "Neural.fit"


def _bytes(task: Task) -> int:
    """Roughly what one split adds to a stack: three copies of its rows, and its activations."""
    info, rows = about(task.method), len(task.split.pool) + len(task.split.labelled)
    width = min(task.top, len(task.features)) if info.inputs == "selected" else len(task.features)
    return width * (20 * rows + 120_000) + 8 * rows * len(task.features) * info.unselected
