"""The stages of a result folder."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock
from pydantic import TypeAdapter

from adbench.contracts.stages import BaseStageCache, Checkpoint
from adbench.digest import digest
from adbench.files import Arrays, read_arrays, write_arrays
from adbench.store.fingerprint import code_of
from adbench.store.reads import Reads, current_watcher

READS = "adbench/reads"  # the array that lists the files behind the others


@dataclass(frozen=True)
class StageCache(BaseStageCache):
    """Named sets of arrays in a folder. Without a folder nothing is kept."""

    folder: Path | None = None

    def load(self, name: str) -> Arrays | None:
        """None also if a file that the method had read for it has changed."""
        arrays, watcher = self.read(name), current_watcher()
        if arrays and READS in arrays:
            reads = TypeAdapter(Reads).validate_json(arrays.pop(READS).item())
            if not reads.are_current(watcher.home):
                return None
            watcher.files |= reads.files  # a fit that uses the stage depends on them too
        return arrays

    def save(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        reads = TypeAdapter(Reads).dump_json(current_watcher().reads())
        self.write(name, {**arrays, READS: np.array(reads)})

    def read(self, name: str) -> Arrays | None:
        return read_arrays(self.folder / f"{name}.npz") if self.folder else None

    def write(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        if self.folder:
            write_arrays(self.folder / f"{name}.npz", arrays)

    def discard(self, name: str) -> None:
        if self.folder:
            (self.folder / f"{name}.npz").unlink(missing_ok=True)

    def stage(self, inputs: object, compute: Callable[[Checkpoint], Arrays]) -> Arrays:
        code = code_of(inputs)
        key = digest(code.fingerprint, code.versions())
        checkpoint = Checkpoint(self, f"{key}-checkpoint")
        with FileLock(self.folder / f"{key}.lock") if self.folder else nullcontext():
            if (result := self.load(key)) is None:
                result = compute(checkpoint)
                self.save(key, result)
                self.discard(checkpoint.name)
        return result
