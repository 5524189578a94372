"""Scans that stay on disk until they are indexed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from adbench.digest import digest
from adbench.files import replacing


@dataclass(frozen=True, eq=False)
class Volumes:
    """Scans in a cache that holds one .npy file per scan, named by its content.

    `volumes[3]` is one float32 array and `volumes[[3, 5]]` a batch; `take` reads nothing.
    """

    folder: Path
    names: tuple[str, ...]
    grid: tuple[int, ...]
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)  # one number a scan: age
    table: np.ndarray | None = None  # float64 scans × the cohort's features, for table methods
    affine: np.ndarray | None = None  # from voxel indexes to millimetres in MNI space (RAS)

    @staticmethod
    def store(folder: Path, volume: np.ndarray) -> str:
        """Add a scan to a cache, in its own dtype, and return its name."""
        name = f"{digest(volume)}.npy"
        with replacing(folder / name) as scratch:
            np.save(scratch, volume)
        return name

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.grid)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int | slice | list[int] | np.ndarray) -> np.ndarray:
        if isinstance(index, int | np.integer):
            return np.array(self.read(self.names[index]), np.float32)
        rows = np.arange(len(self))[index]
        batch = np.empty((len(rows), *self.grid), np.float32)
        for place, row in enumerate(rows):
            batch[place] = self[row]
        return batch

    def read(self, name: str) -> np.ndarray:
        """Mapped for each read, so that resident memory does not grow with the scans read."""
        return np.load(self.folder / name, mmap_mode="r")

    def take(self, rows: np.ndarray, axis: int = 0) -> Volumes:
        """The scans at these row numbers; `axis` is there to match `ndarray.take`."""
        rows = np.arange(len(self))[rows]
        covariates = {name: values[rows] for name, values in self.covariates.items()}
        names = tuple(self.names[row] for row in rows)
        return replace(self, names=names, covariates=covariates, table=table_of(self)[rows])

    def __add__(self, other: Volumes) -> Volumes:
        """These scans and others of the same cache. Covariates that `other` lacks are NaN there."""
        unknown = np.full(len(other), np.nan)
        covariates = {
            name: np.concatenate([values, other.covariates.get(name, unknown)])
            for name, values in self.covariates.items()
        }
        table = np.concatenate([table_of(self), table_of(other)])
        return replace(self, names=self.names + other.names, covariates=covariates, table=table)


Inputs = np.ndarray | Volumes  # float64 rows × features, or scans


def table_of(inputs: Inputs) -> np.ndarray:
    """The rows × features that table methods learn from. Scans without a table have no columns."""
    if not isinstance(inputs, Volumes):
        return inputs
    return np.zeros((len(inputs), 0)) if inputs.table is None else inputs.table


def with_columns(inputs: Inputs, columns: Sequence[int]) -> Inputs:
    """The same rows with only these columns of their table."""
    table = table_of(inputs)[:, list(columns)]
    return replace(inputs, table=table) if isinstance(inputs, Volumes) else table


def content_of(inputs: Inputs) -> str:
    """A hash of a table's values, or of scans and their covariates."""
    if isinstance(inputs, Volumes):
        return digest(inputs.names, list(inputs.covariates), *inputs.covariates.values())
    return digest(inputs)
