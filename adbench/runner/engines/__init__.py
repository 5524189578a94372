"""Where jobs run: on Ray Tune, in forked processes, or in this one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from adbench.contracts.volumes import Inputs
    from adbench.runner.jobs import Job, Outcome


@dataclass(frozen=True)
class JobContext:
    """What every job of a run has in common."""

    inputs: Mapping[str, Inputs]  # each dataset's table or scans
    stages: Path
    timeout: float | None


class Parcel(NamedTuple):
    """A job on its way to a Ray worker."""

    pieces: list[bytes]  # its pickle, and then its large arrays
    dataset: str
    gpu: float  # the part of a GPU that it needs


class Engine(Protocol):
    cpus: int
    gpus: int

    def run(self, jobs: Sequence[Job], context: JobContext) -> Iterator[Outcome]:
        """Start the jobs in order, and yield each fit's outcome, perhaps more than once."""
