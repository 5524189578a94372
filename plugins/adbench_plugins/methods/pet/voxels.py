"""A linear SVM on the voxels, solved from inner products so that scans can stay on disk."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat
from sklearn.svm import SVC

import adbench
from adbench_plugins.methods.pet import fusion, maps
from adbench_plugins.methods.pet.base import about_scans
from adbench_plugins.methods.pet.training import Arrays, held_out

BLOCK_VOXELS = 2**24  # read at once: 27 full-size scans


@dataclass(frozen=True)
class VoxelSvm:
    # Values of C to try on the validation part. Scans are scaled to a total variance of 1.
    penalties: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (0.1, 1, 10, 100, 1000)

    about = about_scans("A linear SVM on the voxels", role="control")

    def fit(self, train: adbench.Train) -> adbench.Predictor:
        planes = (Hyperplane(**pair.stage(learn, self.penalties)) for pair in fusion.pairs(train))
        return fusion.Fused(tuple(planes), train.n_classes)

    def cost(self, shape: tuple[int, ...], device: str) -> float:
        return math.prod(shape) * (2e-8 + 3e-11 * shape[0])


@dataclass(frozen=True, eq=False)
class Hyperplane:
    centre: np.ndarray  # the mean training scan, flattened
    weights: np.ndarray
    intercept: np.ndarray

    def scores(self, scans: adbench.Volumes) -> np.ndarray:
        scores = [block @ self.weights for _, block in _blocks(scans, self.centre)]
        return np.concatenate(scores) + self.intercept

    def extra(self, kind: str, scans: adbench.Volumes) -> Arrays:
        """A linear model's attributions are exact. The uptake gives the group differences."""
        if scans.affine is None:
            return {}
        sample, weights = maps.Sample(scans, scans.affine), self.weights.reshape(scans.grid)
        return sample.geometry() | {
            "attribution": sample.each(lambda scan: 2 * weights * (scan[:] - sample.mean)),
            "uptake": sample.each(lambda scan: scan[:]),
            "weights": sample.coarse(weights)[None],
        }


def _blocks(
    scans: adbench.Volumes, centre: np.ndarray, stop: int | None = None
) -> Iterator[tuple[slice, np.ndarray]]:
    """Runs of rows, up to `stop`, and their scans as vectors from `centre`."""
    size = max(1, BLOCK_VOXELS // math.prod(scans.grid))
    for start in range(0, stop or len(scans), size):
        rows = slice(start, min(start + size, len(scans)))
        block = scans[rows].reshape(-1, len(centre))
        block -= centre
        yield rows, block


def inner_products(scans: adbench.Volumes, centre: np.ndarray) -> np.ndarray:
    products = np.empty((len(scans), len(scans)))
    for rows, block in _blocks(scans, centre):
        for columns, other in _blocks(scans, centre, rows.stop):
            products[rows, columns] = block @ other.T
            products[columns, rows] = products[rows, columns].T
    return products


def learn(
    train: adbench.Train, checkpoint: adbench.Checkpoint, penalties: Sequence[float]
) -> Arrays:
    """The hyperplane of the penalty with the lowest validation loss."""
    n, held = len(train.y), held_out(train)
    total = sum((train.x[row] for row in range(n)), np.zeros(train.x.grid))
    centre = (total / n).astype(np.float32).ravel()
    products = inner_products(train.x + held.x if held else train.x, centre)[:, :n]
    spread = np.trace(products) / n or 1.0
    kernel = products / spread

    def loss(svc: SVC) -> float:
        if not held:
            return 0.0
        margins = (2 * held.y - 1) * svc.decision_function(kernel[n:])
        return np.logaddexp(0, -2 * margins).mean()

    fitted = (SVC(C=c, kernel="precomputed").fit(kernel[:n], train.y) for c in penalties)
    best = min(fitted, key=loss)
    coefficients = (best.dual_coef_[0] / spread).astype(np.float32)
    support = _blocks(train.x.take(best.support_), centre)
    weights = sum(coefficients[rows] @ block for rows, block in support)
    return {"centre": centre, "weights": np.asarray(weights), "intercept": best.intercept_}
