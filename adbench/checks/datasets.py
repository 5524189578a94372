"""The contract of a dataset."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from adbench.checks.findings import Rule, RuleBroken
from adbench.contracts.cohort import UNLABELLED, Cohort, Dataset, Source
from adbench.contracts.volumes import Volumes, content_of, table_of
from adbench.data.splits import Splitter
from adbench.data.tables.leaks import recodes
from adbench.errors import InputError


@dataclass
class DatasetContract:
    dataset: Any
    source: Source
    folder: Path

    def rules(self) -> list[Rule]:
        return [
            Rule("is a dataset", self.is_declared, essential=True),
            Rule("recognises no unrelated file", self.ignores_unrelated_files),
            Rule("refuses a wrong file with a message", self.refuses_unrelated_files),
            Rule("returns a valid cohort", self.is_valid, essential=True),
            Rule("same source, same cohort", self.is_repeatable),
            Rule("can be split by person", self.can_be_split),
            Rule("no feature is the label", self.hides_label),
            Rule("publishes no identifier or path", self.publishes_no_identifiers),
        ]

    def is_declared(self) -> None:
        if not isinstance(self.dataset, Dataset):
            raise RuleBroken("Subclass adbench.Dataset, and register MyDataset(), not MyDataset.")

    def ignores_unrelated_files(self) -> None:
        for path in self._unrelated_files():
            if self.dataset.recognises(path) and not self.dataset.fallback:
                raise RuleBroken(
                    f"It recognises the unrelated '{path.name}', and so would take over everyone's "
                    "--data. Look for a file name or for columns that only your data has."
                )

    def refuses_unrelated_files(self) -> None:
        for path in self._unrelated_files():
            try:
                self.dataset.load(replace(self.source, data=path))
            except InputError:
                continue
            except Exception as error:
                cause = f"raises {type(error).__name__}"
            else:
                cause = "returns a cohort all the same"
            raise RuleBroken(
                f"Given the unrelated '{path.name}' as source.data, it {cause}. Raise "
                "adbench.InputError, with the cause and the remedy."
            )

    def is_valid(self) -> None:
        try:
            self.cohort = cohort = self.dataset.load(self.source)
        except InputError as error:
            raise RuleBroken(
                f"{error}\n`adbench check` takes --data and column options too."
            ) from None
        _require(isinstance(cohort, Cohort), "load must return an adbench.Cohort.")
        x, y, people = cohort.x, cohort.y, cohort.people
        if self.dataset.kind == "volume":
            _require(isinstance(x, Volumes), "x must be adbench.Volumes, as kind is 'volume'.")
        else:
            table = isinstance(x, np.ndarray) and x.ndim == 2 and x.dtype == np.float64
            _require(table, "x must be a float64 array of rows by features: frame.to_numpy(float).")
            _require(not np.isinf(x).any(), "x holds infinity. Write a missing value as NaN.")
            named = len(set(cohort.features)) == len(cohort.features) == x.shape[1]
            _require(named, "features must give each column of x a name of its own.")
        for name, column in (("y", y), ("people", people)):
            fits = isinstance(column, np.ndarray) and column.shape == (len(x),)
            _require(fits, f"{name} must be a NumPy array with one item for each row of x.")
        coded = y.dtype.kind == "i" and np.isin(y, range(UNLABELLED, len(cohort.classes))).all()
        _require(coded, "y must hold integer indexes into classes, and -1 for no diagnosis.")
        _require(all(isinstance(p, str) and p for p in people), "people must be text, never empty.")
        aligned = cohort.covariates.empty or len(cohort.covariates) == len(x)
        _require(aligned, "covariates needs a row for each row.")

    def is_repeatable(self) -> None:
        again = self.dataset.load(self.source)
        first, second = (
            (content_of(c.x), c.y.tolist(), c.people.tolist(), c.classes, c.features)
            for c in (self.cohort, again)
        )
        _require(first == second, "Two loads disagree. Seed any generator, and sort any file list.")

    def can_be_split(self) -> None:
        try:
            Splitter(self.cohort, 2, 0, "person")
        except InputError as error:
            raise RuleBroken(f"Every class needs two people or more. {error}") from None

    def hides_label(self) -> None:
        cohort = self.cohort
        for place, name in enumerate(cohort.features):
            if recodes(table_of(cohort.x)[:, place], cohort.y):
                raise RuleBroken(f"'{name}' is the diagnosis in other words. Leave it out of x.")

    def publishes_no_identifiers(self) -> None:
        c = self.cohort
        text = " ".join([*c.exclusions, *c.dropped, *c.dropped.values(), *c.notes, c.credit])
        # A short number could as well be a count or a year.
        people = {p for p in c.people.tolist() if len(p) > (4 if p.isdigit() else 2)}
        path = self.source.data
        paths = {str(path), str(path.resolve())} if isinstance(path, Path) else set()
        secrets = people | {p for p in paths if "/" in p or Path(p).suffix}  # no plain word
        _require(
            not any(re.search(rf"(?<!\w){re.escape(s)}(?!\w)", text) for s in secrets if s in text),
            "exclusions, dropped, notes or credit name a person or a path, and they are "
            "published. Give counts and reasons only.",
        )

    def _unrelated_files(self) -> list[Path]:
        folder = self.folder / "unrelated"
        (folder / "empty folder").mkdir(parents=True, exist_ok=True)
        (folder / "shopping.csv").write_text("item,price\napple,1\npear,2\n")
        (folder / "noise.bin").write_bytes(bytes(range(256)))
        return sorted(folder.iterdir())


def _require(holds: object, advice: str) -> None:
    if not holds:
        raise RuleBroken(advice)
