"""What a result folder holds. Scores and reports are made from these records alone."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from adbench.config.suite import Budget, Suite
from adbench.contracts.cohort import SMALLEST_GROUP as SMALLEST_GROUP
from adbench.store.reads import Reads

FORMAT = 3  # fields are added with defaults, so that formats 1 and 2 open too


@dataclass(frozen=True, kw_only=True)
class DatasetRecord:
    """What may be published about a cohort."""

    plugin: str  # the dataset that read it
    kind: Literal["table", "volume"]
    hash: str  # of inputs, labels and people
    splits: str  # a hash of the folds and the seed
    validation: str  # how test sets were made, in words: "5 folds, stratified by person"
    settings: dict[str, Any]
    classes: tuple[str, ...]
    ordered: bool
    features: tuple[str, ...]
    n_samples: int
    n_people: int
    counts: dict[str, int]  # people in each class, by first diagnosis
    exclusions: dict[str, int]
    dropped: dict[str, str]
    notes: tuple[str, ...]
    credit: str
    synthetic: bool
    # By class, then by feature: the share of samples that lack it.
    missing: dict[str, dict[str, float]] = field(default_factory=dict)
    ceilings: dict[str, float] = field(default_factory=dict)  # as in `Cohort`
    preparation: str = ""  # likewise
    public: bool = False  # anyone may download it, so predictions for its people may be shared


@dataclass(frozen=True, kw_only=True)
class Run:
    """The content of run.json."""

    format: int = FORMAT
    suite: Suite
    command: str  # with placeholders for paths
    # Those that made the fits. Where fits differ, the values are joined by " / ".
    versions: dict[str, str] = field(default_factory=dict)
    hardware: dict[str, str] = field(default_factory=dict)
    datasets: dict[str, DatasetRecord]
    chosen: dict[str, dict[str, int]] = field(default_factory=dict)  # `Entry.chosen`, by row
    notes: tuple[str, ...] = ()  # what a reader should know of how rows were made


@dataclass(frozen=True)
class Platform:
    """The software and the machine that made a fit."""

    versions: dict[str, str]
    hardware: dict[str, str]


@dataclass(frozen=True)
class Provenance:
    """How one fit was made."""

    platform: Platform
    reads: Reads
    chosen: str = ""  # the settings that a method chose for itself, as in "C=0.1"


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One row of a leaderboard: a method's variant on one dataset, task and budget."""

    dataset: str
    task: tuple[str, ...]  # class names; probability columns are in this order
    budget: Budget
    method: str
    variant: str = ""  # the swept settings, as in "threshold=0.97"
    swept: dict[str, Any] = field(default_factory=dict)  # the same, by name
    sweep: str = ""  # the title of the sweep that made this row
    role: Literal["method", "control", "reference", "twin"] = "method"
    twin: str = ""  # the row that is this method without unlabelled data
    summary: str = ""
    citation: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # the method's, and `protocol.*`
    code: str = ""  # the fingerprint of the method's settings and code
    leaky: bool = False  # its features were selected on all labels
    # These are empty in formats 1 and 2.
    decision: Literal["balanced", "largest", "own", ""] = ""
    n_columns: int | None = None  # how many the method was offered; None for scans
    own_columns: bool = False  # a control of particular columns, exempt from `protocol.top`
    single_column: bool = False  # a control that uses only the strongest column
    features: tuple[str, ...] = ()  # what its fits' `columns` number, if not the dataset's features
    tuning: str = ""  # how its settings were chosen
    tuned_on: tuple[str, ...] = ()  # the datasets that it was designed or tuned on
    keys: tuple[tuple[int, int, str], ...] = ()  # fold, draw and stored key of each planned fit
    skipped: str = ""  # why it has no fits
    platforms: tuple[Platform, ...] = ()  # every one that made any of its fits
    chosen: dict[str, int] = field(default_factory=dict)  # how many fits chose each setting
    files: dict[str, str] = field(default_factory=dict)  # hashes of those its fits read, by name

    @property
    def title(self) -> str:
        row = f"{self.method} {self.variant}".strip()
        return f"{row} ({self.dataset}, {'/'.join(self.task)}, {self.budget} labels)"


@dataclass(frozen=True, eq=False)
class CohortLabels:
    """A cohort without its inputs, a row per sample. Private."""

    y: np.ndarray  # indexes into the dataset's classes; -1 without a diagnosis
    people: np.ndarray  # codes from 0; each person's rows are in time order where known
    covariates: pd.DataFrame
    subjects: np.ndarray | None = None  # each row's identifier; None in formats 1 and 2

    def counts(self, n_classes: int, rows: np.ndarray | bool = True) -> list[int]:
        """The people of these rows in each class, by their first diagnosis."""
        known = rows & (self.y >= 0)
        first = np.unique(self.people[known], return_index=True)[1]
        return np.bincount(self.y[known][first], minlength=n_classes).tolist()


@dataclass(frozen=True, eq=False)
class Output:
    """Predictions for some of the cohort's rows. Classes are numbered within the task."""

    rows: np.ndarray
    probabilities: np.ndarray
    decision: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class FitResult:
    """What one fit gave, as a worker returns it and as it is stored."""

    fold: int
    draw: int
    seconds: float  # this fit's share of its stack's time
    parts: dict[str, Output]  # "test", and "train" (the labelled rows) if the suite asks
    n_train: int  # people in the training fold, labelled or not
    columns: np.ndarray  # the features given to the method, strongest first where selected
    strengths: np.ndarray  # their |Pearson r|, or ANOVA F without an order; empty if unselected
    pool: np.ndarray  # the rows of `train.unlabelled`, kept only beside a "pool" extra
    extras: dict[str, np.ndarray]  # "kind/label": array
    provenance: Provenance | None = None  # None in formats 1 and 2
