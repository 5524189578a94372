"""From a suite and its cohorts to the leaderboard's rows and the fits behind them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import product

import numpy as np
import pandas as pd

from adbench.config.lineup import MethodVariant, with_each_source
from adbench.config.protocol import Protocol
from adbench.config.settings import publishable, settings_of
from adbench.config.suite import Budget, Suite
from adbench.contracts.cohort import Cohort
from adbench.contracts.method import Method, about, cost_of
from adbench.contracts.volumes import content_of
from adbench.data.loading import Loaded
from adbench.data.splits import Split, Splitter
from adbench.digest import digest
from adbench.errors import InputError, unknown
from adbench.methods import decision, preprocessing
from adbench.methods.terms import Terms, max_columns, obstacle, terms_of
from adbench.runner.jobs import FitSpec
from adbench.store.fingerprint import code_of, fingerprint
from adbench.store.records import SMALLEST_GROUP, CohortLabels, DatasetRecord, Entry

MAX_FITS = 1_000_000
USUAL_BUDGETS = (60, 120), (30, 60), (15, 30)  # the first that leaves half a fold unlabelled


@dataclass
class Plan:
    """The work on one dataset. Making it checks everything that could stop a run."""

    name: str
    loaded: Loaded
    suite: Suite
    protocol: Protocol
    device: str
    entries: list[Entry] = field(default_factory=list)
    specs: dict[str, FitSpec] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.cohort: Cohort = self.loaded.cohort
        # Without the scans' table, so that another atlas or --with retrains no network.
        features = () if self.loaded.dataset.kind == "volume" else self.cohort.features
        self._inputs = digest(content_of(self.cohort.x), features, self.cohort.ordered)
        self._harness = fingerprint((preprocessing, decision))
        self._code = cache(lambda variant: code_of(variant.method))
        self._splitter = cache(partial(Splitter, self.cohort, self.suite.folds, self.suite.seed))
        self._splits = cache(self._split)
        self.splitter = self._splitter(self.protocol.holdout)

    def add(self, lineup: Sequence[MethodVariant], budgets: Sequence[Budget]) -> None:
        tasks = list(dict.fromkeys(self._task(names) for names in self.suite.tasks))
        budgets = list(dict.fromkeys(budgets)) or self._suited_budgets(tasks)
        if self.cohort.joined:
            lineup = with_each_source(lineup)
        draws = sum(1 if budget == "all" else self.suite.draws for budget in budgets)
        if (n := len(tasks) * len(lineup) * self.splitter.n_folds * draws) > MAX_FITS:
            raise InputError(f"That is {n:,} fits, and the limit is {MAX_FITS:,}. Lower --draws.")
        reference = [v for v in lineup if v.name == self.suite.reference and not v.swept]
        for task in tasks:
            for budget, variant in product(budgets, lineup):
                self.entries += self._entries(variant, task, budget)
            for variant in reference if "all" not in budgets else ():
                row = next(self._entries(variant, task, "all"))
                self.entries.append(replace(row, role="reference", twin=""))

    @cached_property
    def record(self) -> DatasetRecord:
        cohort, splitter = self.cohort, self.splitter
        inputs = self._inputs
        if self.loaded.dataset.kind == "volume":
            inputs = digest(inputs, cohort.features, cohort.table)
        return DatasetRecord(
            plugin=self.loaded.name,
            kind=self.loaded.dataset.kind,
            hash=digest(inputs, cohort.classes, cohort.y, splitter.person),
            splits=digest(splitter.fold, self.suite.seed),
            validation=splitter.description,
            settings=publishable(settings_of(self.loaded.dataset)),
            classes=cohort.classes,
            ordered=cohort.ordered,
            features=cohort.features,
            n_samples=len(cohort.y),
            n_people=len(splitter.stratum),
            counts=dict(zip(cohort.classes, splitter.counts.tolist(), strict=True)),
            exclusions={reason: int(count) for reason, count in cohort.exclusions.items()},
            dropped=dict(cohort.dropped),
            notes=tuple(cohort.notes),
            credit=cohort.credit,
            synthetic=cohort.synthetic,
            missing=self._missing(),
            ceilings=dict(cohort.ceilings),
            preparation=cohort.preparation,
            public=self.loaded.dataset.public,
        )

    @property
    def cohort_labels(self) -> CohortLabels:
        cohort = self.cohort
        return CohortLabels(cohort.y, self.splitter.person, cohort.covariates, cohort.people)

    def _missing(self) -> dict[str, dict[str, float]]:
        """Of the features with gaps, in the classes large enough to publish."""
        cohort = self.cohort
        if not cohort.features:
            return {}
        gaps = pd.DataFrame(np.isnan(cohort.table), columns=list(cohort.features))
        large = np.flatnonzero(self.splitter.counts >= SMALLEST_GROUP)
        shares = gaps.groupby(cohort.y).mean().loc[large]
        shares = shares.loc[:, shares.any()].round(4)
        if shares.empty:
            return {}
        return {cohort.classes[c]: {str(f): float(shares[f][c]) for f in shares} for c in large}

    def _task(self, names: Sequence[str]) -> tuple[int, ...]:
        classes = self.cohort.classes
        for name in set(names) - set(classes):
            raise InputError(f"Task {'/'.join(names)}: {unknown('class', name, classes)}")
        if len(set(names)) == 1:
            raise InputError(f"The task {names[0]} has one class. List two or more.")
        return tuple(c for c, name in enumerate(classes) if name in names or not names)

    def _suited_budgets(self, tasks: Sequence[tuple[int, ...]]) -> list[Budget]:
        people = min(map(self.splitter.smallest_training_fold, tasks))
        if self.loaded.dataset.kind == "volume":
            return ["all"]
        return list(next((pair for pair in USUAL_BUDGETS if 2 * pair[1] <= people), ["all"]))

    def _entries(
        self, variant: MethodVariant, task: tuple[int, ...], budget: Budget
    ) -> Iterator[Entry]:
        """A method's row, and then its twin's if there is a pool that it could use."""
        info = about(variant.method)
        entry = Entry(
            dataset=self.name,
            task=tuple(self.cohort.classes[c] for c in task),
            budget=budget,
            method=variant.name,
            variant=variant.label,
            swept=publishable(variant.swept),
            sweep=variant.sweep,
            role=info.role,
            summary=info.summary,
            citation=info.citation,
            tuning=info.tuning,
            tuned_on=info.tuned_on,
        )
        if variant.method is None:  # its plugin is broken: a fit that is never stored
            yield replace(entry, keys=((0, 0, "unloadable"),))
            return
        if reason := obstacle(info, self.cohort):
            yield replace(entry, skipped=reason)
            return
        terms = terms_of(variant.method, self.cohort, variant.protocol, task)
        chooses = not (info.columns or info.inputs == "volume")
        entry = replace(
            entry,
            settings=publishable(terms.applicable(settings_of(variant.method))),
            code=self._code(variant).fingerprint,
            leaky=terms.leaked is not None,
            decision="own" if info.decides else variant.protocol.decision,
            n_columns=None if info.inputs == "volume" else terms.offered,
            own_columns=bool(info.columns),
            single_column=chooses and info.role == "control" and _fixed_to_one(variant.method),
            features=terms.features if chooses and terms.features != self.cohort.features else (),
        )
        splits = self._splits(variant.protocol.holdout, variant.protocol.train_size, budget, task)
        has_pool = any(len(split.pool) for split, _ in splits)
        if not (self.suite.twins and info.twin and has_pool) or variant.swept:
            yield self._planned(entry, variant, terms, splits)
            return
        twin = replace(entry, method=f"{entry.method} (twin)", role="twin")
        yield self._planned(replace(entry, twin=twin.method), variant, terms, splits)
        yield self._planned(twin, replace(variant, extras={}), replace(terms, twin=True), splits)

    def _planned(
        self, entry: Entry, variant: MethodVariant, terms: Terms, splits: list[tuple[Split, str]]
    ) -> Entry:
        """The entry with the keys of its fits, which join `specs`."""
        assert variant.method
        parts = tuple(part for part in ("test", "train") if part in ("test", *self.suite.parts))
        code = self._code(variant)
        common = self._inputs, self._harness, entry.code, code.versions(), terms.content, parts
        one = self.cohort.x.shape[1:] if terms.about.inputs == "volume" else (terms.width,)
        cost = cost_of(variant.method, (len(splits[0][0].labelled), *one), self.device)
        keys = []
        for split, content in splits:
            extras = tuple(k for k in terms.about.extras if split.draw < variant.extras.get(k, 0))
            key = digest(common, content, extras)
            keys.append((split.fold, split.draw, key))
            self.specs[key] = FitSpec(
                key=key,
                name=f"{entry.method} {entry.variant}".strip(),
                variant=entry.variant,
                method=variant.method,
                code=code,
                split=split,
                terms=terms,
                parts=parts,
                extras=extras,
                cost=cost,
            )
        return replace(entry, keys=tuple(keys))

    def _split(
        self, holdout: str, train_size: int, budget: Budget, task: tuple[int, ...]
    ) -> list[tuple[Split, str]]:
        """Each split that tests someone, with its hash."""
        splitter = self._splitter(holdout)
        draws = range(1 if budget == "all" else self.suite.draws)
        splits = [
            splitter.split(fold, budget, draw, task, train_size)
            for fold, draw in product(range(splitter.n_folds), draws)
        ]
        if not any(len(split.test) for split in splits):
            names = "/".join(self.cohort.classes[c] for c in task)
            raise InputError(f"Nobody in the test set belongs to the task {names}.")
        return [(split, split.content) for split in splits if len(split.test)]


def _fixed_to_one(method: Method) -> bool:
    """Whether it takes a single column by design, and not by a setting."""
    return max_columns(method) == 1 and "max_columns" not in settings_of(method)
