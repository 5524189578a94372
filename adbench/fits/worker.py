"""Running a job's fits. This is the same code on every engine."""

import signal
import threading
import time
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.files import Arrays
from adbench.fits.jobs import Job, Outcome, Task
from adbench.fits.prepare import Preparer, View
from adbench.method import Predictor, Train, about, predict
from adbench.stages import Shelf


@dataclass
class Worker:
    x: Any
    shelf: Shelf
    timeout: float | None = None  # seconds for one fit, or one stack

    def run(self, job: Job) -> Iterator[list[Outcome]]:
        """Yield outcomes as they are ready. A method's own errors become failed outcomes."""
        self._preparers: dict[tuple, Preparer] = {}
        self._device = "cuda" if job.gpu else "cpu"
        waiting = [job.tasks] if job.stacked else [(task,) for task in reversed(job.tasks)]
        while waiting:
            tasks = waiting.pop()
            try:
                with warnings.catch_warnings(record=True) as caught, _time_limit(self.timeout):
                    warnings.simplefilter("default", UserWarning)
                    fitted = self._fit(tasks, job.stacked)
            except (Exception, SystemExit) as error:
                if len(tasks) > 1 and _out_of_memory(error):
                    waiting += [tasks[len(tasks) // 2 :], tasks[: len(tasks) // 2]]
                else:
                    yield [Outcome(task.key, error=traceback.format_exc()) for task in tasks]
                continue
            said = tuple({str(warning.message).strip().split("\n")[0]: 0 for warning in caught})
            yield [self._outcome(task, *fit, said) for task, fit in zip(tasks, fitted, strict=True)]

    def _fit(self, tasks: Sequence[Task], stacked: bool) -> list[tuple[Predictor, View, float]]:
        start, method = time.perf_counter(), tasks[0].method
        trains, views = zip(*map(self._prepare, tasks), strict=True)
        predictors = method._fit_stack(trains) if stacked else [method.fit(trains[0])]  # type: ignore[attr-defined]
        seconds = (time.perf_counter() - start) / len(tasks)
        return [(p, view, seconds) for p, view in zip(predictors, views, strict=True)]

    def _prepare(self, task: Task) -> tuple[Train, View]:
        kind = task.name, task.classes
        if kind not in self._preparers:
            self._preparers[kind] = Preparer(
                self.x,
                about(task.method),
                task.top,
                task.leaked,
                classes=task.classes,
                ordered=task.ordered,
                features=task.features,
                device=self._device,
                shelf=self.shelf,
            )
        s = task.split
        return self._preparers[kind](s.labelled, s.y, s.people, s.held, s.pool, s.seed)

    def _outcome(
        self, task: Task, predictor: Predictor, view: View, seconds: float, said: tuple[str, ...]
    ) -> Outcome:
        start = time.perf_counter()
        try:
            with _time_limit(self.timeout):
                arrays = self._outputs(task, predictor, view)
        except (Exception, SystemExit):
            return Outcome(task.key, error=traceback.format_exc())
        arrays["seconds"] = np.array(seconds)
        seconds += time.perf_counter() - start
        return Outcome(task.key, arrays, warnings=said, seconds=seconds)

    def _outputs(self, task: Task, predictor: Any, view: View) -> Arrays:
        """Only now, with `fit` done, do test rows meet the method's code."""
        split = task.split
        trained = split.labelled[~(split.held & about(task.method).validation)]
        pool = split.pool if len(split.pool) else trained
        arrays = {
            "n_train": np.array(split.n_train),
            "columns": view.columns,
            "strengths": view.strengths,
            "pool": pool if "pool" in task.extras else pool[:0],
        }
        for part in task.parts:
            rows = split.test if part == "test" else np.sort(trained)
            prediction = predict(predictor, view(self.x, rows), len(task.classes))
            arrays[f"{part}/rows"] = rows
            arrays[f"{part}/probabilities"] = prediction.probabilities
            arrays[f"{part}/decision"] = prediction.decision
        for kind in task.extras:
            for label, values in predictor.extra(kind, view(self.x, split.test)).items():
                arrays[f"extra/{kind}/{label}"] = np.asarray(values, np.float32)
        return arrays


def _out_of_memory(error: BaseException) -> bool:
    text = str(error)
    return isinstance(error, MemoryError) or "out of memory" in text or "can't allocate" in text


@contextmanager
def _time_limit(seconds: float | None) -> Iterator[None]:
    if not seconds or threading.current_thread() is not threading.main_thread():
        yield
        return

    def expire(*_: object) -> None:
        raise TimeoutError(f"the fit took longer than --timeout, {seconds:g} s")

    before = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
