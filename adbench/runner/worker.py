"""Running a job's fits. This is the same code on every engine."""

import faulthandler
import signal
import threading
import time
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from adbench.config.settings import as_typed, settings_of
from adbench.contracts.method import HasExtras, Predictor, fit_each
from adbench.contracts.volumes import Inputs
from adbench.digest import seed_of
from adbench.errors import is_out_of_memory
from adbench.files import Arrays
from adbench.methods.decision import Decision
from adbench.methods.preprocessing import Preprocessing, TrainBuilder
from adbench.runner.jobs import FitSpec, Job, Outcome
from adbench.runner.provenance import platform_of
from adbench.store.reads import current_watcher, watching
from adbench.store.records import FitResult, Output, Provenance
from adbench.store.stages import StageCache


class Fitted(NamedTuple):
    preprocess: Preprocessing
    predictor: Predictor
    decision: Decision
    seconds: float  # its share of the stack's time


class TimeLimit(BaseException):
    """Not an `Exception`, so that a method which catches those and tries again is stopped too."""


FAILURES = Exception, SystemExit, TimeLimit  # what fails one fit, and not the run


@dataclass
class Worker:
    x: Inputs
    stage_cache: StageCache
    timeout: float | None = None  # seconds for one fit, or one stack
    replaceable: bool = False  # whether its process may end, to stop code that ignores the alarm

    def run(self, job: Job) -> Iterator[list[Outcome]]:
        """Yield outcomes as they are ready. A method's own errors become failed outcomes."""
        self._device = "cuda" if job.gpu else "cpu"
        self._build = TrainBuilder(self.x, self._device, self.stage_cache)
        waiting: list[Sequence[FitSpec]]
        waiting = [job.specs] if job.stacked else [(spec,) for spec in reversed(job.specs)]
        while waiting:
            specs = waiting.pop()
            code = specs[0].code
            settings = (value for spec in specs for value in settings_of(spec.method).values())
            try:
                with code.scope.running(), watching(code, settings):
                    outcomes = self._outcomes(specs, job.stacked)
            except FAILURES as error:
                if parts := _divided(specs, error):
                    waiting += reversed(parts)
                    continue
                outcomes = [Outcome(spec.key, error=traceback.format_exc()) for spec in specs]
            yield outcomes

    def _outcomes(self, specs: Sequence[FitSpec], stacked: bool) -> list[Outcome]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default", UserWarning)
            fitted = self._fit(specs, stacked)
        notes = tuple(dict.fromkeys(str(w.message).strip().split("\n")[0] for w in caught))
        return [self._outcome(spec, fit, notes) for spec, fit in zip(specs, fitted, strict=True)]

    def _fit(self, specs: Sequence[FitSpec], stacked: bool) -> list[Fitted]:
        """The time limit is the method's, and leaves out the harness's preprocessing."""
        start, methods = time.perf_counter(), [spec.method for spec in specs]
        trains, preprocessings = zip(*(self._build(s.terms, s.split) for s in specs), strict=True)
        decisions = [Decision.of(s.terms.about, t) for s, t in zip(specs, trains, strict=True)]
        with self._time_limit():
            predictors = list(fit_each(methods, trains)) if stacked else [methods[0].fit(trains[0])]
        costs = np.array([spec.cost for spec in specs]) + 1e-9
        seconds = (time.perf_counter() - start) * costs / costs.sum()
        parts = preprocessings, predictors, decisions, seconds.tolist()
        return list(map(Fitted, *parts, strict=True))

    def _outcome(self, spec: FitSpec, fitted: Fitted, notes: tuple[str, ...]) -> Outcome:
        start = time.perf_counter()
        try:
            with self._time_limit():
                result = self._result(spec, fitted)
        except FAILURES:
            return Outcome(spec.key, error=traceback.format_exc())
        seconds = fitted.seconds + time.perf_counter() - start
        return Outcome(spec.key, result, warnings=notes, seconds=seconds)

    def _result(self, spec: FitSpec, fitted: Fitted) -> FitResult:
        """Only now, with `fit` done, do test rows meet the method's code."""
        (preprocess, predictor, decision, seconds), split = fitted, spec.split
        x = self._build.inputs(spec.terms)
        trained = split.labelled[~(split.held & spec.terms.about.validation)]
        pool = split.pool if len(split.pool) else trained
        parts, extras = {}, Arrays()
        for part in spec.parts:
            rows = split.test if part == "test" else np.sort(trained)
            # Shuffled, since the order of a file that is sorted by diagnosis gives the labels away.
            order = np.random.default_rng(seed_of(rows)).permutation(len(rows))
            made, back = decision.predict(predictor, preprocess(x, rows[order])), order.argsort()
            parts[part] = Output(rows, made.probabilities[back], made.decision[back])
        for kind in spec.extras:
            arrays = cast(HasExtras, predictor).extra(kind, preprocess(x, split.test))
            extras |= {f"{kind}/{name}": np.asarray(a, np.float32) for name, a in arrays.items()}
        platform = platform_of(spec.code, self._device)
        return FitResult(
            fold=split.fold,
            draw=split.draw,
            seconds=seconds,
            parts=parts,
            n_train=split.n_train,
            columns=preprocess.columns,
            strengths=preprocess.strengths,
            pool=pool if "pool" in spec.extras else pool[:0],
            extras=extras,
            provenance=Provenance(platform, current_watcher().reads(), _chosen(predictor)),
        )

    @contextmanager
    def _time_limit(self) -> Iterator[None]:
        with _alarm(self.timeout), ExitStack() as stack:
            if self.timeout and self.replaceable:
                faulthandler.dump_traceback_later(2 * self.timeout + 10, exit=True)
                stack.callback(faulthandler.cancel_dump_traceback_later)
            yield


def _divided(specs: Sequence[FitSpec], error: BaseException) -> list[Sequence[FitSpec]]:
    """The parts of a failed stack that are worth trying apart, if any."""
    if len(specs) > 1 and is_out_of_memory(error):
        return [specs[: len(specs) // 2], specs[len(specs) // 2 :]]
    names = dict.fromkeys(spec.name for spec in specs)
    return [[s for s in specs if s.name == name] for name in names] if len(names) > 1 else []


def _chosen(predictor: object) -> str:
    """The settings that a method such as `Tuned` chose."""
    settings = getattr(predictor, "settings", None)
    return ", ".join(as_typed(settings)) if isinstance(settings, dict) else ""


@contextmanager
def _alarm(seconds: float | None) -> Iterator[None]:
    if not seconds or threading.current_thread() is not threading.main_thread():
        yield
        return

    error = TimeLimit(f"the fit took longer than --timeout, {seconds:g} s")
    deadline = time.monotonic() + seconds

    def expire(*_: object) -> None:
        raise error

    before = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds, 1)  # and again each second, for a bare `except`
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    if time.monotonic() > deadline:
        raise error
