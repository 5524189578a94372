"""Decision fusion: one two-class model for each pair of classes, and a vote."""

from dataclasses import dataclass
from itertools import combinations
from typing import Protocol

import numpy as np
from scipy.special import expit

import adbench


class PairModel(Protocol):
    def scores(self, scans: adbench.Volumes) -> np.ndarray:
        """A score for each scan, which is positive for the later of the two classes."""

    def extra(self, kind: str, scans: adbench.Volumes) -> dict[str, np.ndarray]:
        """The model's maps."""


def fuse(scores: np.ndarray, n_classes: int) -> adbench.Prediction:
    """Join scores, a column for each pair of classes in the order (0, 1), (0, 2), (1, 2).

    The class with most votes wins, and among equals the one whose win had the largest score. A
    class's probability is in proportion to the mean of its pairwise probabilities σ(2s).
    """
    margins = np.full((len(scores), n_classes, n_classes), -np.inf)  # of one class over another
    earlier, later = np.triu_indices(n_classes, 1)
    margins[:, later, earlier], margins[:, earlier, later] = scores, -scores
    votes = (margins > 0).sum(2)
    leading = votes == votes.max(1, keepdims=True)
    decision = np.where(leading, margins.max(2), -np.inf).argmax(1)
    return adbench.Prediction(expit(2 * margins).sum(2) / len(earlier), decision)


@dataclass(frozen=True, eq=False)
class Fused[Model: PairModel]:
    models: tuple[Model, ...]  # in the order of `pairs`
    n_classes: int

    def __call__(self, scans: adbench.Volumes) -> adbench.Prediction:
        return fuse(np.stack([model.scores(scans) for model in self.models], 1), self.n_classes)

    def extra(self, kind: str, scans: adbench.Volumes) -> dict[str, np.ndarray]:
        """The maps of the model that sets the first class against the last."""
        return self.models[self.n_classes - 2].extra(kind, scans)


def pairs(train: adbench.Train[adbench.Volumes]) -> list[adbench.Train[adbench.Volumes]]:
    """The two-class tasks, which share their stages with a suite's tasks of the same classes."""
    return [train.only(pair) for pair in combinations(range(train.n_classes), 2)]
