"""Small problems that any method should find easy."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from adbench.config.protocol import Protocol
from adbench.contracts.cohort import UNLABELLED, Cohort
from adbench.contracts.method import Method, Train, about
from adbench.contracts.volumes import Inputs, Volumes
from adbench.runner.standalone import training_set

FEATURES = 20
GRID = 24, 28, 24
# People of each class: labelled, unlabelled and tested.
TABLE_SIZES, SCAN_SIZES = (20, 30, 20), (4, 1, 3)


@dataclass(frozen=True, eq=False)
class Problem:
    train: Train
    x: Inputs  # test inputs
    y: np.ndarray


def make_problem(
    method: Method, folder: Path, n_classes: int, seed: int, flip: bool = False
) -> Problem:
    """Classes that lie far apart, in the inputs that the method asks for. `flip` swaps them."""
    info, rng = about(method), np.random.default_rng(seed)
    sizes = SCAN_SIZES if info.inputs == "volume" else TABLE_SIZES
    part, y = np.repeat(np.mgrid[:3, :n_classes], sizes, 1).reshape(2, -1)
    level = (n_classes - 1 - y if flip else y) / (n_classes - 1)
    features: tuple[str, ...] = ()
    x: Inputs
    if info.inputs == "volume":
        x = _scans(level, info.requires, folder, rng)
    else:
        features = (
            *dict.fromkeys(info.requires + info.columns),
            *(f"score{i}" for i in range(FEATURES)),
        )
        x = 20 + rng.normal(size=(len(y), len(features)))
        x += 12 * level[:, None] * (-1) ** np.arange(len(features))
        x[rng.random(x.shape) < 0.01] = np.nan
    seen, tested = np.flatnonzero(part < 2), rng.permutation(np.flatnonzero(part == 2))
    cohort = Cohort(
        x=x.take(seen, axis=0),
        y=np.where(part == 0, y, UNLABELLED)[seen],
        people=seen.astype(str),
        classes=("control", "mild", "severe") if n_classes == 3 else ("control", "severe"),
        ordered=True,
        features=features,
    )
    train, preprocess = training_set(method, cohort, Protocol(), seed)
    return Problem(train, preprocess(x, tested), y[tested])


def _scans(
    level: np.ndarray, covariates: tuple[str, ...], folder: Path, rng: np.random.Generator
) -> Volumes:
    """A ball of even uptake, with a region that darkens as `level` rises."""
    axes = np.array(np.meshgrid(*(np.linspace(-1, 1, n) for n in GRID), indexing="ij"))
    brain = (axes**2).sum(0) < 0.9
    region = ((axes - 0.2) ** 2).sum(0) < 0.3
    scans = (brain * (1 - 0.9 * x * region + rng.normal(0, 0.03, GRID)) for x in level)
    names = tuple(Volumes.store(folder, scan.astype(np.float32)) for scan in scans)
    ages = {name: rng.uniform(60, 85, len(level)) for name in ("age", *covariates)}
    return Volumes(folder, names, GRID, ages)
