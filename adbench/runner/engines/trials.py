"""One Tune trial for each job. Import this only after `start_ray`."""

import pickle
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ray
from ray import tune

from adbench.runner.engines import JobContext, Parcel
from adbench.runner.engines.remote import remote_inputs, remote_stage_cache
from adbench.store.stages import StageCache

if TYPE_CHECKING:
    from adbench.runner.jobs import Outcome

RETRIES = 2  # after a worker or its node dies
REPORT_EVERY = 0.5  # seconds


@dataclass(frozen=True)
class Work:
    """What every trial is given. Its configuration says which job is its own."""

    jobs: list[list[ray.ObjectRef]]  # each job's inputs, and then the pieces of its parcel
    stage_cache: StageCache
    timeout: float | None


class JobRunner(tune.Trainable):
    def setup(self, config: dict[str, int], work: Work) -> None:
        from adbench.runner.allocator import keep_freed_memory

        keep_freed_memory()
        self.work = work
        self.fitting: Iterator[list[Outcome]] | None = None

    def reset_config(self, new_config: dict[str, int]) -> bool:
        self.fitting = None
        return True

    def step(self) -> dict[str, Any]:
        """Fit for a moment, and hand over what has finished."""
        self.fitting = self.fitting or self._start()
        outcomes, until = [], time.monotonic() + REPORT_EVERY
        while (ready := next(self.fitting, None)) is not None:
            outcomes += ready
            if time.monotonic() > until:
                break
        return {"outcomes": pickle.dumps(outcomes), "done": ready is None}

    def _start(self) -> "Iterator[list[Outcome]]":  # noqa: UP037, as Ray evaluates annotations
        from adbench.runner.worker import Worker

        x, parcel, *arrays = ray.get(self.work.jobs[self.config["job"]])
        job = pickle.loads(parcel, buffers=map(bytearray, arrays))
        return Worker(x, self.work.stage_cache, self.work.timeout, replaceable=True).run(job)


class JobQueues(tune.search.Searcher):
    """Hands out the jobs in order, with one trial waiting for each share of a GPU.

    More would start out of order. With fewer, cores would idle behind a job that waits for a GPU.
    """

    def __init__(self, parcels: Sequence[Parcel]) -> None:
        super().__init__()
        self.queues: dict[float, deque[int]] = defaultdict(deque)
        self.waiting: dict[str, float] = {}  # the trials that have not started, with their shares
        for number, parcel in enumerate(parcels):
            self.queues[parcel.gpu].append(number)

    def suggest(self, trial_id: str) -> dict[str, int] | None:
        for gpu in sorted(self.queues, reverse=True):
            if self.queues[gpu] and gpu not in self.waiting.values():
                self.waiting[trial_id] = gpu
                return {"job": self.queues[gpu].popleft()}
        return None

    def on_trial_complete(self, trial_id: str, *_: object, **__: object) -> None:
        self.waiting.pop(trial_id, None)

    def save(self, checkpoint_path: str) -> None:
        """A run resumes from its stored fits, never from Tune's files."""


class ResultCallback(tune.Callback):
    def __init__(self, send: Callable[[Any], None], queues: JobQueues) -> None:
        self.send, self.queues = send, queues

    def __getstate__(self) -> dict:
        return {}  # Tune saves its configuration, and a pipe cannot be saved

    def on_trial_start(self, trial: Any, **_: Any) -> None:
        self.queues.waiting.pop(trial.trial_id, None)

    def on_trial_result(self, trial: Any, result: dict, **_: Any) -> None:
        self.send((trial.config["job"], result.pop("outcomes")))

    def on_trial_error(self, trial: Any, **_: Any) -> None:
        error = trial.get_error() or "no reason was given"
        self.send((trial.config["job"], f"{error}\nIts worker failed {RETRIES + 1} times."))


def run_trials(
    parcels: Sequence[Parcel],
    context: JobContext,
    scratch: Path,
    remote: bool,
    send: Callable[[Any], None],
) -> None:
    if not parcels:
        return
    inputs = {n: ray.put(remote_inputs(x) if remote else x) for n, x in context.inputs.items()}
    put = cache(ray.put)
    work = Work(
        [[inputs[parcel.dataset], *map(put, parcel.pieces)] for parcel in parcels],
        remote_stage_cache(context.stages) if remote else StageCache(context.stages),
        context.timeout,
    )
    gpus, queues = [parcel.gpu for parcel in parcels], JobQueues(parcels)
    trainable = tune.with_resources(
        tune.with_parameters(JobRunner, work=work),
        lambda config: tune.PlacementGroupFactory([{"CPU": 1, "GPU": gpus[config["job"]]}]),
    )
    tune.Tuner(
        trainable,
        tune_config=tune.TuneConfig(search_alg=queues, num_samples=len(parcels), reuse_actors=True),
        run_config=tune.RunConfig(
            storage_path=str(scratch / "tune"),
            callbacks=[ResultCallback(send, queues)],
            failure_config=tune.FailureConfig(max_failures=RETRIES),
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            verbose=0,
        ),
    ).fit()
