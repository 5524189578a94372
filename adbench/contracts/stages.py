"""Pieces of work that several fits share, and that an interrupted fit resumes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from adbench.files import Arrays


class BaseStageCache:
    """Where `Train.stage` keeps its results. This base keeps nothing; a run uses the disk."""

    def load(self, name: str) -> Arrays | None:
        return None

    def save(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        pass

    def stage(self, inputs: object, compute: Callable[[Checkpoint], Arrays]) -> Arrays:
        """The result of `compute`, which depends on nothing but `inputs`: data, code, settings."""
        return compute(Checkpoint(self, "checkpoint"))


@dataclass(frozen=True)
class Checkpoint:
    """An unfinished stage's latest state."""

    cache: BaseStageCache
    name: str

    def load(self) -> Arrays | None:
        return self.cache.load(self.name)

    def save(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.cache.save(self.name, arrays)
