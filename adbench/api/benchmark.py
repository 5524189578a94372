"""A planned run: checked in full before anything is trained or written."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tabulate import tabulate

from adbench.config.lineup import line_up
from adbench.config.protocol import protocol_of
from adbench.config.registry import Registry
from adbench.config.settings import publishable, scoped
from adbench.config.suite import Data, Suite
from adbench.contracts.cohort import Source
from adbench.contracts.metric import ranking_metric
from adbench.data.loading import load, load_test, recognise, without
from adbench.data.test_set import HOLDOUT, with_test_set
from adbench.errors import InputError
from adbench.files import write_text
from adbench.report import Report, write_report
from adbench.runner.plan import Plan
from adbench.runner.progress import duration, say, wall_time
from adbench.runner.training import Failure, Machine, Todo, concurrency, schedule, train
from adbench.store.folder import Store, StoredFit
from adbench.store.records import Entry, Run
from adbench.store.sharing import OUTPUTS, check_shareable, pack


def make_plans(
    suite: Suite,
    registry: Registry,
    source: Source,
    test: Source | None,
    dataset: str | None,
    machine: Machine,
) -> list[Plan]:
    if test:
        suite = suite.model_copy(update={"set": suite.set | {"protocol.holdout": HOLDOUT}})
    if suite.prognosis:
        unset = {name: value for name, value in suite.prognosis if getattr(source, name) is None}
        source, test = replace(source, **unset), test and replace(test, **unset)
    lineup = line_up(suite, registry)
    device = "cuda" if machine.gpus_for(variant.method for variant in lineup) else "cpu"
    ranking_metric(registry.metrics, suite.rank_by)
    kind = registry.datasets[suite.datasets[0].name].kind if suite.datasets else None
    own = source.data is None and not dataset
    if own and not suite.datasets:
        raise InputError(f"Suite {suite.name} has no data of its own. Give --data PATH.")

    if own and (source.label or source.subject or source.site or test):
        raise InputError("--label, --subject, --site and --test-data go with --data PATH. Give it.")

    name = "" if own else dataset or recognise(registry, source, kind)
    plans, tasks = [], tuple(map(tuple, suite.tasks))
    for data in [data for data in suite.datasets if own or data.name == name] or [Data(name=name)]:
        settings = data.set | scoped(suite.set, "dataset")
        loaded = load(registry, replace(source, tasks=tasks), data.name, settings)
        loaded = replace(loaded, cohort=without(loaded.cohort, suite.drop))
        if test:
            both = with_test_set(loaded.cohort, load_test(loaded, test), test.ids)
            loaded = replace(loaded, cohort=both)
        title = source.name if source.name and not own else loaded.name
        plans.append(Plan(title, loaded, suite, protocol_of(suite.set), device))
        plans[-1].add(lineup, data.budgets or suite.budgets)
    if not any(plan.specs for plan in plans):
        reasons = dict.fromkeys(f"{e.method} {e.skipped}" for e in plans[0].entries if e.skipped)
        raise InputError(f"No method can run on this data: {'; '.join(reasons)}.")
    return plans


@dataclass
class Benchmark:
    plans: Sequence[Plan]
    registry: Registry
    store: Store
    machine: Machine
    command: str

    @cached_property
    def stored(self) -> dict[str, StoredFit]:
        """The planned fits that need no training, by key."""
        specs = (spec for plan in self.plans for spec in plan.specs.values())
        return {s.key: fit for s in specs if (fit := self.store.find(s.key, s.code.home))}

    @cached_property
    def todo(self) -> Todo:
        return {
            plan.name: [spec for key, spec in plan.specs.items() if key not in self.stored]
            for plan in self.plans
        }

    def overview(self) -> str:
        """The cohorts, and how much there is to do."""
        lines = []
        for plan in self.plans:
            data = plan.record
            counts = ", ".join(f"{count} {name}" for name, count in data.counts.items())
            inputs = (
                f"{len(data.features)} features" if data.features else f"{data.n_samples} scans"
            )
            name = plan.name + (" (synthetic data)" if data.synthetic else "")
            lines.append(f"{name}: {data.n_people} people ({counts}), {inputs}; {data.validation}.")
            lines += [f"  Left out {count}: {why}" for why, count in data.exclusions.items()]
            lines += [f"  {note}" for note in (*data.notes, data.credit) if note]
        total, todo = sum(len(p.specs) for p in self.plans), sum(map(len, self.todo.values()))
        if not todo:
            return "\n".join([*lines, f"All {total:,} fits are stored."])
        methods = (spec.method for specs in self.todo.values() for spec in specs)
        resources = self.machine.cpus, self.machine.gpus_for(methods)
        jobs = schedule(self.todo, *resources)
        seconds = wall_time([job.cost for job in jobs], concurrency(jobs, *resources))
        lines.append(f"{todo:,} fits to run, {total - todo:,} stored.")
        if seconds > 20 and not self.machine.address:  # a cluster's size is not known yet
            lines[-1] += f" A guess before any is timed: {duration(seconds)}."
        return "\n".join(lines)

    def table(self) -> str:
        """Every row of the leaderboard-to-be."""
        todo = {spec.key for specs in self.todo.values() for spec in specs}
        rows = [
            (
                *(entry.dataset, "/".join(entry.task), entry.budget, entry.method, entry.variant),
                len(entry.keys),
                entry.skipped or sum(key in todo for _, _, key in entry.keys),
            )
            for plan in self.plans
            for entry in plan.entries
        ]
        return tabulate(rows, ("dataset", "task", "budget", "method", "variant", "fits", "to run"))

    def run(self, figures: bool = True, share: bool = False) -> Report:
        if share:
            check_shareable(self._record())
        with self.store.writing():
            say(self.overview())
            entries = self.train()
            labels = {plan.name: plan.cohort_labels for plan in self.plans}
            self.store.describe(self._record(), entries, labels)
            if share:
                self.store.attachments[OUTPUTS] = pack(self.store)
            return write_report(self.store, self.registry, figures=figures)

    def train(self) -> list[Entry]:
        """Run the missing fits, within `store.writing()`. Returns the rows with their fits."""
        failures = {Failure(*plugin): 0 for plugin in self.registry.broken.items()}
        stored = self.stored
        if any(self.todo.values()):
            fitted, failed = train(self.plans, self.todo, self.store, self.machine)
            stored, failures = stored | fitted, failures | failed
        self._log(failures)
        return [_filled(entry, stored) for plan in self.plans for entry in plan.entries]

    def _record(self) -> Run:
        return Run(
            suite=Suite.model_validate(publishable(self.plans[0].suite.model_dump())),
            command=self.command,
            datasets={plan.name: plan.record for plan in self.plans},
        )

    def _log(self, failures: Mapping[Failure, int]) -> None:
        """A count of 0 stands for a plugin that failed to load."""
        log = self.store.private / "failures.log"
        log.unlink(missing_ok=True)
        if not failures:
            return
        titles = [
            (f"{name}: {f'{count} fits failed' if count else 'the plugin failed to load'}", trace)
            for (name, trace), count in failures.items()
        ]
        write_text(log, "\n".join(f"== {title}\n{trace}" for title, trace in titles))
        for title, trace in titles[:10]:
            say(f"{title}: {trace.strip().splitlines()[-1]}")
        say(f"The tracebacks are in {log}")


def _filled(entry: Entry, stored: Mapping[str, StoredFit]) -> Entry:
    """A planned entry with the names of its stored fits, and how those were made."""
    made = [stored[key].provenance for _, _, key in entry.keys if key in stored]
    return replace(
        entry,
        keys=tuple((f, d, stored[key].name if key in stored else key) for f, d, key in entry.keys),
        platforms=tuple({repr(fit.platform): fit.platform for fit in made}.values()),
        chosen=dict(Counter(fit.chosen for fit in made if fit.chosen).most_common()),
        files={Path(path).name: then for fit in made for path, then in fit.reads.files if then},
    )
