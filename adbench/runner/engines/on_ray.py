"""Jobs as Ray Tune trials.

Ray lives in a child process (`ray_driver`), so it never touches the caller's environment, signal
handlers, terminal or own Ray session, and it ends as soon as the caller does, however that ends.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from adbench.errors import InputError
from adbench.runner.engines import JobContext, Parcel
from adbench.runner.engines.launcher import host_of
from adbench.runner.engines.shipping import ship
from adbench.runner.jobs import Job, Outcome

DRIVER = sys.executable, "-P", "-m", "adbench.runner.engines.ray_driver"
LARGE = 16_384  # bytes; an array of this size travels once, however many jobs hold it


def check_ray(address: str | None) -> None:
    if find_spec("ray") is None:
        raise InputError("Ray is not installed. Install ray[tune], or use --engine local.")
    if address is not None:
        host_of(address)


@dataclass
class RayEngine:
    pipe: Connection
    log: Path
    cpus: int = 0
    gpus: int = 0

    def run(self, jobs: Sequence[Job], context: JobContext) -> Iterator[Outcome]:
        sent, parcels = [], []
        shared: dict[bytes, bytes] = {}  # every method has the same splits, so they travel once
        for job in jobs:
            try:
                parcels.append(Parcel(_packed(job, shared), job.dataset, job.gpu))
                sent.append(job)
            except (pickle.PicklingError, TypeError) as error:
                yield from _failed(job, f"It cannot be sent to a worker: {error}")
        self.pipe.send((parcels, context))
        del parcels, shared
        while (message := self.receive()) is not None:
            number, result = message
            failed = isinstance(result, str)
            yield from _failed(sent[number], result) if failed else pickle.loads(result)

    def receive(self) -> Any:
        try:
            message = self.pipe.recv()
        except EOFError, ConnectionError:
            message = InputError("it stopped unexpectedly")
        if isinstance(message, InputError):
            raise InputError(
                f"Ray failed: {message}. Finished fits are kept, and its log is {self.log}. "
                "Repeat the command, or use --engine local."
            )
        return message


@contextmanager
def ray_engine(address: str | None, cpus: int, gpus: int, log: Path) -> Iterator[RayEngine]:
    """`cpus` and `gpus` size a private Ray. A cluster has its own, and the engine reports them."""
    ours, theirs = Pipe()
    lifeline, held = os.pipe()  # the child reads end-of-file when this process lets go, or dies
    descriptors = theirs.fileno(), lifeline
    with log.open("wb") as output:
        child = subprocess.Popen(
            [*DRIVER, *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=descriptors,
            start_new_session=True,
        )
    theirs.close()
    os.close(lifeline)
    try:
        ours.send((address, cpus, gpus))
        engine = RayEngine(ours, log)
        engine.cpus, engine.gpus = engine.receive()
        yield engine
    finally:
        os.close(held)
        ours.close()
        child.wait()


def _packed(job: Job, shared: dict[bytes, bytes]) -> list[bytes]:
    """The job's pickle, then its large arrays; equal ones are one object across jobs."""
    arrays = []

    def inline(buffer: pickle.PickleBuffer) -> bool:
        if len(content := bytes(buffer.raw())) < LARGE:
            return True
        arrays.append(shared.setdefault(content, content))
        return False

    return [ship(job, {spec.code for spec in job.specs}, inline), *arrays]


def _failed(job: Job, error: str) -> list[Outcome]:
    return [Outcome(spec.key, error=error) for spec in job.specs]
