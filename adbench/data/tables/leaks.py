"""Columns that would let a method see the answer."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from adbench.data.tables import names
from adbench.data.tables.cells import is_number, is_whole
from adbench.data.tables.labels import stage
from adbench.errors import InputError

AGREEMENT = 0.98  # a recoded diagnosis may have a few slips in it
CHANCE = 1e-6  # less likely than this is no coincidence
SAMPLE = 2000  # rows


class Guard:
    """Says how a column gives the diagnosis away, among all classes or those of any one task."""

    def __init__(
        self,
        y: np.ndarray,
        classes: Sequence[str] = (),
        tasks: Sequence[Sequence[str]] = (),
        label: pd.Series | None = None,
    ) -> None:
        """`label` is the diagnosis as it was written, or None if other diagnoses are no leak."""
        self.y, self.rows = y, _sample(y)
        self.tasks = {"": (y, self.rows)}
        for task in filter(None, tasks):
            within = np.where(np.isin(y, np.flatnonzero(np.isin(classes, task))), y, -1)
            self.tasks[f" in the task {'/'.join(task)}"] = within, _sample(within)
        self.label = None if label is None else str(label.name)
        if label is not None:
            self.codes, written = pd.factorize(label.iloc[self.rows].str.casefold())
            self.written = written.tolist()

    def __call__(self, column: pd.Series, insisted: bool) -> str | None:
        """Asks about a column in doubt, unless the user has `insisted` on it."""
        name, values = str(column.name), column.to_numpy()
        for where, (y, sample) in self.tasks.items():  # a sample clears most columns
            if reveals(values[sample], y[sample]) and (how := reveals(values[y >= 0], y[y >= 0])):
                return how + where
        another = self.label is not None and self._is_another_diagnosis(name, values[self.rows])
        if another is None and not insisted:
            raise InputError(
                f"Column '{name}' follows the diagnosis closely. If it is a score, keep it with "
                f"--features '+{name}'. If it is another diagnosis, give --drop '{name}'."
            )
        return "is another diagnosis" if another else None

    def _is_another_diagnosis(self, name: str, values: np.ndarray) -> bool | None:
        """The less its name and values look like the label's, the closer it must follow that.

        None if it follows the label, but nothing tells it from a good score.
        """
        codes, distinct = pd.factorize(values)
        if not 1 < len(distinct) <= 10:
            return False
        numeric, present = values.dtype == float, codes >= 0
        text = [f"{value:g}" if numeric else value.casefold() for value in distinct]
        stages = set() if numeric else set(map(stage, text))
        if (len(stages) > 1 and all(stages)) or re.fullmatch(names.OTHER_LABEL, names.key(name)):
            return True
        counts = _counts(codes[present], self.codes[present])
        if any(stages) or names.role(name) == "label" or _named_alike(name, str(self.label)):
            return _follows(counts, 0.35)
        same_values = set(text) <= set(self.written)
        coded = len(text) <= len(self.written) + 1 and (not numeric or is_whole(distinct))
        scale = not same_values and names.scale(name)
        if not (same_values or coded) or (scale and len(text) == 2):
            return False
        if len(text) == 2:
            same = same_values and np.array(text)[codes] == np.array(self.written)[self.codes]
            return _follows(counts, 0.7 if np.mean(same) > 0.5 else 0.8)
        if not _follows(counts, 0.6 if same_values or len(text) == len(self.written) else 0.8):
            return False
        worded = same_values and not all(map(is_number, text))
        if worded or _progresses(codes[present], self.y[self.rows][present]):
            return True
        return False if scale else None


def _sample(y: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(y >= 0)
    return rows[:: len(rows) // SAMPLE + 1]


def _progresses(codes: np.ndarray, y: np.ndarray) -> bool:
    """Whether codes depart from the classes towards the more severe, by more than chance.

    A score errs both ways. A later diagnosis does not, since few people get better.
    """
    counts = pd.crosstab(codes, y)
    meant = (counts / counts.sum()).idxmax(axis=1).to_numpy()[codes]
    worse, better = np.sum(meant > y), np.sum(meant < y)
    return bool(worse >= 4 * better and worse - better > 2.5 * np.sqrt(worse + better))


def reveals(values: np.ndarray, y: np.ndarray) -> str | None:
    """How some rows' values tell their classes, if they do."""
    codes, labels = pd.factorize(values)[0], pd.factorize(y)[0]
    present, numeric = codes >= 0, values.dtype == float
    pair = codes[present], labels[present]
    few = codes.max(initial=0) < (2 * (labels.max(initial=0) + 1) if numeric else 30)
    if few and (_determines(*pair) or _determines(*pair[::-1])):
        return "recodes the diagnosis"
    if numeric and not few and _issued_by_class(values[present], labels[present]):
        return "holds numbers that were issued by diagnosis"
    if not present.all() and _determines(labels, present.astype(int)):
        return "is filled in for some diagnoses only"
    return None


def recodes(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether a feature's values and the classes each tell the other."""
    codes, labels = pd.factorize(values[y >= 0])[0], y[y >= 0]
    readings = (codes + 1, labels), (codes[codes >= 0], labels[codes >= 0])
    return any(_determines(*pair) and _determines(*pair[::-1]) for pair in readings)


def _counts(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The contingency table of two arrays of codes, without empty rows or columns."""
    width = columns.max() + 1
    cells = np.bincount(rows * width + columns, minlength=(rows.max() + 1) * width)
    counts = cells.reshape(-1, width)
    return counts[counts.any(axis=1)][:, counts.any(axis=0)]


def _follows(counts: np.ndarray, strength: float) -> bool:
    """Whether a contingency table's Cramér's V reaches this strength, by more than chance."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    chi2 = ((counts - expected) ** 2 / expected).sum()
    freedom = np.prod(np.subtract(counts.shape, 1))
    return bool(chi2 > max(8 + 2 * freedom, strength**2 * counts.sum() * (min(counts.shape) - 1)))


def _named_alike(name: str, label: str) -> bool:
    """Whether a name has a word for diagnosis, or all of the label's that name no visit."""
    own, wanted = (
        {t.rstrip("0123456789") for t in names.tokens(n) if not re.fullmatch(names.WHICH, t)} - {""}
        for n in (name, label)
    )
    return bool(wanted and wanted <= own) or any(re.fullmatch(names.DIAGNOSIS, t) for t in own)


def _determines(cause: np.ndarray, effect: np.ndarray) -> bool:
    """Whether knowing one code tells the other, by more than chance would."""
    if not len(cause):
        return False
    table = _counts(cause, effect)
    totals, size = table.sum(axis=0), len(cause)
    errors, blind_errors = size - table.max(axis=1).sum(), size - totals.max()
    chance = np.sum((totals / size) ** 2) ** (size - len(table))
    slips = min((1 - AGREEMENT) * size, 0.1 * blind_errors)
    return bool(errors <= slips and chance < CHANCE)


def _issued_by_class(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether each class has one number, give or take a trace, or runs of serial numbers."""
    if len(values) < 20:
        return False
    means = np.bincount(labels, values) / np.maximum(np.bincount(labels), 1)
    if (values - means[labels]).var() < 1e-3 * values.var():
        return True
    if values.min() < 100 or not is_whole(values):
        return False
    distinct, first = np.unique(values, return_index=True)
    changes = np.count_nonzero(np.diff(labels[first]))
    by_chance = len(distinct) * (1 - np.sum((np.bincount(labels[first]) / len(first)) ** 2))
    return bool(len(distinct) >= 20 and changes < 0.2 * by_chance)
