"""`adbench.tune`: choosing a method's defaults on the development cohorts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adbench.api.benchmark import Benchmark, make_plans
from adbench.config.lineup import check_settings, line_up, name_of, usable
from adbench.config.registry import Registry
from adbench.config.settings import as_typed, publishable, settings_of
from adbench.config.suite import Suite, Sweep, load_suite
from adbench.contracts.cohort import Source
from adbench.contracts.method import Method, about
from adbench.contracts.metric import Metric, as_metric, ranking_metric
from adbench.errors import InputError
from adbench.files import check_replaceable, exporting
from adbench.methods.search import TRIALS, Settings, Trial, explore, names_in, refine
from adbench.runner.progress import say
from adbench.runner.training import Machine
from adbench.scores.pooling import TaskLabels, pool
from adbench.store.folder import Store
from adbench.store.records import CohortLabels, Entry

DEVELOPMENT_SUITE = "tuning"


@dataclass(frozen=True, eq=False, repr=False)
class Search:
    """A finished search. Its first trial had the method's settings as they were."""

    method: str
    metric: str
    trials: tuple[Trial, ...]
    best: Trial
    fixed: Settings  # the method's settings that were given, and so hold in every trial
    path: Path  # of `table`

    @property
    def settings(self) -> Settings:
        return self.fixed | self.best.settings

    @property
    def table(self) -> pd.DataFrame:
        """A row for each trial: its settings, its mean score, and its score on each cohort."""
        rows = [
            publishable(self.fixed | trial.settings) | {self.metric: trial.score, **trial.scores}
            for trial in self.trials
        ]
        return pd.DataFrame(rows, index=pd.RangeIndex(1, len(rows) + 1, name="trial"))

    def __repr__(self) -> str:
        cohorts, n = tuple(self.best.scores), len(self.trials)
        options = " ".join(f"--set {self.method}.{pair}" for pair in as_typed(self.settings))
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        return (
            f"{self.method}: the best of {n} trials has a mean {self.metric} of "
            f"{self.best.score:.4f}, against {self.trials[0].score:.4f} before. It was chosen on "
            "these cohorts, so judge it on others.\n\n"
            f"As options:   {options}\n"
            f"As defaults:  {arguments}\n"
            f"In its About: tuning='{n} trials', tuned_on={cohorts!r}\n\n"
            f"Every trial is in {self.path}"
        )


def tune(
    method: str | Method,
    *,
    suite: str | Path = DEVELOPMENT_SUITE,
    trials: int = TRIALS,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
    out: str | Path | None = None,
    **machine: Any,
) -> Search:
    """Search the method's `about.space` for the best mean score on the suite's cohorts.

    Half of the trials are drawn at random, and the rest near the best of those. `machine` holds
    the options of `adbench.run` that say where fits run. Repeating a search resumes it.
    """
    if trials < 2:
        raise InputError("--trials must be 2 or more.")
    if find_spec("ray") is None:
        raise InputError("Ray Tune draws the trials, and it is not installed. Install ray[tune].")
    registry, name, settings = Registry(plugins), name_of(method), dict(settings or {})
    if not isinstance(method, str):
        registry.methods[name] = usable(name, method)
    whole = {"methods": [name], "reference": "", "twins": False, "sweep": [], "set": settings}
    resolved = load_suite(suite, registry, whole)
    check_settings(settings, [name], registry)
    start = line_up(resolved, registry)[0].method
    given = {key.removeprefix(f"{name}.") for key in settings}
    fixed = {key: value for key, value in settings_of(start).items() if key in given}
    space = {k: v for k, v in about(start).space.items() if not given & set(names_in({k: v}))}
    if not space:
        raise InputError(
            f"Method '{name}' has nothing to tune. List the values to try in its About, as in "
            "space={'C': [0.01, 0.1, 1]}."
        )

    store = Store(out or Path("results") / f"tune-{name}")
    check_replaceable(path := store.folder / "trials.csv")
    runner = _TrialRunner(resolved, registry, store, Machine(**machine))
    current = {key: settings_of(start).get(key) for key in names_in(space)}
    done = runner.trials([current, *explore(space, trials // 2, [current])])
    done += runner.trials(refine(space, trials - len(done), runner.ranked(done)))
    search = Search(name, runner.metric_name, tuple(done), runner.ranked(done)[0], fixed, path)
    with exporting(path) as scratch:
        search.table.round(dict.fromkeys([runner.metric_name, *search.best.scores], 6)).to_csv(
            scratch
        )
    return search


class _TrialRunner:
    """Runs trials as a sweep of the suite's one method, and scores them."""

    def __init__(self, suite: Suite, registry: Registry, store: Store, machine: Machine) -> None:
        self.suite, self.registry, self.store, self.machine = suite, registry, store, machine
        self.metric_name = ranking_metric(registry.metrics, suite.rank_by)
        self.metric: Metric = as_metric(registry.metrics[self.metric_name])

    def trials(self, candidates: Sequence[Settings]) -> list[Trial]:
        if not candidates:
            return []
        sweep = Sweep(methods=self.suite.methods, variants=list(candidates))
        suite = self.suite.model_copy(update={"sweep": [sweep]})
        plans = make_plans(suite, self.registry, Source(), None, None, self.machine)
        benchmark = Benchmark(plans, self.registry, self.store, self.machine, "adbench tune")
        with self.store.writing():
            say(f"{len(candidates)} trials. {benchmark.overview().splitlines()[-1]}")
            entries = [entry for entry in benchmark.train() if entry.swept and entry.keys]
        labels = {plan.name: (plan.cohort_labels, plan.cohort.classes) for plan in plans}
        scores = pd.DataFrame(
            [(e.variant, e.dataset, self._score(e, *labels[e.dataset])) for e in entries],
            columns=["variant", "dataset", "score"],
        )
        means = scores.groupby(["variant", "dataset"], sort=False).score.agg(np.average)
        variants = scores.variant.unique()
        return [Trial(c, means[v].to_dict()) for c, v in zip(candidates, variants, strict=True)]

    def ranked(self, trials: Sequence[Trial]) -> list[Trial]:
        """The best first. A tie goes to the earlier trial, and one with a failed fit comes last."""
        sign = -1 if self.metric.higher_is_better else 1
        losses = np.round([sign * trial.score for trial in trials], 12)
        if np.isnan(losses).all():
            raise InputError(f"Every trial failed. The tracebacks are in {self.store.private}.")
        return [trials[i] for i in np.argsort(losses, kind="stable").tolist()]

    def _score(self, entry: Entry, cohort: CohortLabels, classes: Sequence[str]) -> float:
        fits = self.store.fits(entry)
        if len(fits) < len(entry.keys):
            return np.nan
        labels = TaskLabels(cohort, [classes.index(name) for name in entry.task], seed=0)
        samples = pool(fits, labels, "test", "person").whole
        return float(np.mean([self.metric.score(sample) for sample in samples]))
