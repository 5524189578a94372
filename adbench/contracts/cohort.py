"""What a dataset plugin is given and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import JsonValue

from adbench.contracts.schema import Column, Schema
from adbench.contracts.selection import Selection
from adbench.contracts.volumes import Inputs, table_of

UNLABELLED = -1
SMALLEST_GROUP = 10  # nothing is published about a subset of fewer people


@dataclass(frozen=True, eq=False)
class Source:
    """The user's `--data` and column options. All empty when a suite uses its own data."""

    data: Path | pd.DataFrame | None = None
    label: str | None = None
    subject: str | None = None
    site: str | None = None
    drop: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()  # in order of severity; "Impaired=0.5+1" merges two
    ids: str | None = None  # where an identifier means one person, and whether it names visits
    missing: tuple[str, ...] = ()  # each as in --missing: "999,-9", "COL=88" or "none"
    name: str | None = None  # the cohort's title in reports
    tasks: tuple[tuple[str, ...], ...] = ()  # the sets of classes that a run will tell apart
    scores: Path | pd.DataFrame | None = None  # --with: a table to join to scans
    # Prognosis: who reaches the class `outcome` within `horizon` of their first visit
    outcome: str | None = None
    time: str | None = None  # the column that says when each visit was
    horizon: str | None = None  # in that column's unit, or as in "36m" and "3y"
    start: str | None = None  # keep only the people in this class at their first visit

    @property
    def selection(self) -> Selection:
        return Selection(self.features, self.drop)


@dataclass(frozen=True, eq=False, kw_only=True)
class Cohort:
    """One row per sample (a visit or a scan), each person's rows in time order where known.

    `exclusions`, `dropped`, `notes` and `credit` are published, so they hold no identifier, row
    value or path.
    """

    x: Inputs  # float64 rows × features with NaN for missing, or scans
    y: np.ndarray  # indexes into `classes`; -1 where there is no diagnosis
    people: np.ndarray  # each row's person, as text
    identified: bool = True  # False if `people` merely numbers the rows
    time: np.ndarray | None = None  # each row's, for prognosis: numbers, dates, or codes like "m06"
    classes: tuple[str, ...]
    ordered: bool  # whether `classes` run from least to most impaired
    features: tuple[str, ...] = ()  # the columns of `table`
    columns: tuple[Column, ...] = ()  # those that give features; any other feature is a number
    # Any of sex, age, site, phase, education and race, a row per sample. Never a method's input.
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    exclusions: Mapping[str, int] = field(default_factory=dict)  # reason: samples left out
    dropped: Mapping[str, str] = field(default_factory=dict)  # column: why it is no feature
    notes: tuple[str, ...] = ()
    credit: str = ""
    synthetic: bool = False
    # By task, as in "A/B": an accuracy that is seldom passed without leakage. The report warns.
    ceilings: Mapping[str, float] = field(default_factory=dict)
    # The rest are for scans.
    preparation: str = ""  # how they were preprocessed, in sentences for a paper's methods
    recipe: Mapping[str, JsonValue] = field(default_factory=dict)  # settings that new scans need
    joined: tuple[str, ...] = ()  # the features that came from `Source.scores`
    # Private. A row for every scan listed: path, subject, label, left_out (the reason, or ""),
    # volume (its name in `x.names`), and any measures of its quality.
    quality: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def table(self) -> np.ndarray:
        """The rows × features that table methods learn from: `x`, or the scans' own table."""
        return table_of(self.x)

    @cached_property
    def schema(self) -> Schema:
        """How to read another table's rows as this cohort's features."""
        declared = Schema(self.columns).only(self.features)
        columns = {column.name: column for column in declared.columns if not column.features}
        for place, feature in enumerate(self.features):
            column = declared.origins.get(feature, Column(feature, features=(feature,)))
            columns[column.name] = column.with_range(self.table[:, place])
        return Schema(tuple(columns.values()))


class Dataset:
    """Base of dataset plugins: a frozen dataclass whose fields are its settings."""

    kind: ClassVar[Literal["table", "volume"]] = "table"
    fallback: ClassVar[bool] = False  # asked only when no other dataset recognises a path
    public: ClassVar[bool] = False  # anyone may download it, so its predictions may be shared

    def recognises(self, path: Path) -> bool:
        """Whether `--data PATH` is this dataset's to read. Quick, and never raises."""
        return False

    def load(self, source: Source) -> Cohort:
        """Read the cohort, or raise `InputError`.

        The harness applies `drop`, `features`, `classes`, `missing` and `ids` to the result, so
        only a dataset that must know them while reading needs to look at them.
        """
        raise NotImplementedError

    def load_like(self, source: Source, like: Cohort) -> Cohort:
        """Read `--test-data`. Override this if `load` shapes the features by what a file holds."""
        return self.load(source)

    def load_new(self, source: Source, schema: Schema | None = None) -> Cohort:
        """Read scans to predict for. Override this if `load` needs diagnoses.

        `schema` is the model's, by which to read any columns that are joined to them.
        """
        return self.load(source)
