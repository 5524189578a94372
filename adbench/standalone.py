"""One method outside a run: found by name, and given a whole cohort to learn from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from adbench.cohort import UNLABELLED, Cohort
from adbench.errors import InputError
from adbench.fits.lineup import method_of, usable
from adbench.fits.prepare import Preparer, View, obstacle
from adbench.method import Method, Train, about
from adbench.registry import Registry
from adbench.settings import configured
from adbench.splits import Splitter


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


def training_set(
    method: Method, cohort: Cohort, top: int, seed: int, device: str = "cpu"
) -> tuple[Train, View]:
    """What a run would give the method if its training fold held everyone, with every label."""
    if reason := obstacle(about(method), cohort):
        raise InputError(f"The method cannot run on this data: it {reason}.")
    known = cohort.y != UNLABELLED
    firsts = cohort.y[known][np.unique(cohort.people[known], return_index=True)[1]]
    for absent in np.setdiff1d(range(len(cohort.classes)), firsts):
        raise InputError(
            f"Class '{cohort.classes[absent]}' is nobody's first diagnosis, and people are "
            "stratified by that. Leave the class out, or keep one row for each person."
        )
    everyone = Splitter(cohort, 1, seed, "person")  # all in fold 0, and fold 1 is held out
    split = everyone.split(1, "all", 0, range(len(cohort.classes)))
    prepare = Preparer(
        cohort.x,
        about(method),
        top,
        classes=cohort.classes,
        ordered=cohort.ordered,
        features=cohort.features,
        device=device,
    )
    return prepare(split.labelled, split.y, split.people, split.held, split.pool, split.seed)
