"""Every job in this process, for debugging and for machines without Ray."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from adbench.engines import Setting
from adbench.fits.allocator import keep_freed_memory, return_freed_memory
from adbench.fits.jobs import Job, Outcome
from adbench.fits.worker import Worker
from adbench.stages import Shelf


@dataclass
class LocalEngine:
    gpus: int
    cpus: int = 1

    def run(self, jobs: Sequence[Job], setting: Setting) -> Iterator[Outcome]:
        keep_freed_memory()
        try:
            for job in jobs:
                worker = Worker(setting.inputs[job.dataset], Shelf(setting.stages), setting.timeout)
                for outcomes in worker.run(job):
                    yield from outcomes
        finally:
            return_freed_memory()
