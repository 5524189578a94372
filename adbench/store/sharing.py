"""A run's test predictions in one small file, which others can merge with a run of their own.

It holds no labels, features, identifiers or row numbers. Whoever merges it has the same data and
splits, so those come from their own folder, where each test set is found by its hash.
"""

from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from itertools import islice
from pathlib import Path
from zipfile import ZIP_LZMA, ZipFile, ZipInfo

import numpy as np

from adbench.data.test_set import HOLDOUT
from adbench.digest import digest
from adbench.errors import InputError
from adbench.files import suppress_damage
from adbench.store.folder import Store
from adbench.store.index import Index
from adbench.store.publishing import INDEX
from adbench.store.records import FORMAT, FitResult, Output, Run

OUTPUTS = "outputs.zip"
ROUNDED = "Rows from shared outputs have exact decisions, and probabilities rounded to 16 bits."
LEVEL = np.dtype("<i2")
STEP = 2**-12  # of the arcsinh of the log-odds, so that the levels reach 1e-300
FIT = np.dtype(
    [
        ("rows", "S16"),  # a hash of the test rows
        ("size", "<i4"),  # their number
        ("seconds", "<f4"),
        ("n_train", "<i4"),
        ("column", "<i4"),  # the one that a single-column control used, or -1
    ]
)


def check_shareable(run: Run) -> None:
    private = [name for name, data in run.datasets.items() if not (data.public or data.synthetic)]
    if private or run.suite.set.get("protocol.holdout") == HOLDOUT:
        raise InputError(
            "--share writes a prediction for each person, so it is only for open cohorts and "
            f"synthetic data, and not for {', '.join(private) or '--test-data'}."
        )


def pack(store: Store) -> bytes:
    """The content of outputs.zip: the rows whose fits are all stored."""
    check_shareable(store.index.run)
    entries, fits = [], []
    probabilities, decisions = BytesIO(), BytesIO()
    for entry in store.index.entries:
        if len(results := store.fits(entry)) < len(entry.keys):
            continue
        keys = tuple((fold, draw, "") for fold, draw, _ in entry.keys)
        entries.append(replace(entry, keys=keys, files={}))
        for fit in results:
            test, column = fit.parts["test"], fit.columns[0] if entry.single_column else -1
            fits.append((_hash(test.rows), len(test.rows), fit.seconds, fit.n_train, column))
            probabilities.write(_quantised(test.probabilities).tobytes())
            decisions.write(test.decision.astype(np.uint8).tobytes())
    members = {
        "index.json": Index(store.index.run, tuple(entries)).to_json(),
        "fits": np.array(fits, FIT).tobytes(),
        "probabilities": probabilities.getvalue(),
        "decisions": decisions.getvalue(),
    }
    with ZipFile(file := BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(ZipInfo(name), content, ZIP_LZMA)
    return file.getvalue()


def is_shared(folder: Path) -> bool:
    """Whether a folder holds shared outputs in place of its fits."""
    return (folder / OUTPUTS).is_file() and not (folder / INDEX).exists()


class SharedOutputs:
    """Its run is cut down to `datasets`, so that one may join a leaderboard with only some."""

    def __init__(self, folder: Path, datasets: set[str]) -> None:
        self.folder = folder
        with suppress_damage(), ZipFile(folder / OUTPUTS) as archive:
            self._members = {name: archive.read(name) for name in archive.namelist()}
            index = Index.from_json(self._members["index.json"])
            kept = {name: record for name, record in index.run.datasets.items() if name in datasets}
            run = replace(index.run, datasets=kept, notes=(*index.run.notes, ROUNDED))
            self.index = replace(index, run=run)
            if run.format <= FORMAT:
                return
        raise InputError(f"{folder / OUTPUTS} is damaged, or needs a later adbench.")

    def unpack(self, target: Store, own: Store) -> None:
        """Fill a folder with the rows that were tested on the same people as some of `own`'s."""
        run, test_sets, entries = self.index.run, _test_sets(own), []
        stream = self._fits()
        for entry in self.index.entries:
            fits = list(islice(stream, len(entry.keys)))
            rows = [test_sets.get((entry.dataset, fit["rows"])) for fit, _, _ in fits]
            if entry.dataset not in run.datasets or any(found is None for found in rows):
                continue
            keys = []
            for (fold, draw, _), found, fit in zip(entry.keys, rows, fits, strict=True):
                result = _restored(fold, draw, np.asarray(found), *fit)
                keys.append((fold, draw, target.put(digest(entry.title, fold, draw), result)))
            entries.append(replace(entry, keys=tuple(keys)))
        if not any(entry.keys for entry in entries):
            raise InputError(f"{self.folder} and {own.folder} have no task in common.")
        target.describe(run, entries, {name: own.cohort_labels(name) for name in run.datasets})

    def _fits(self) -> Iterator[tuple[np.void, np.ndarray, np.ndarray]]:
        """Each fit's record, probability levels and decisions, in the order of the entries."""
        levels, decisions = (BytesIO(self._members[n]) for n in ("probabilities", "decisions"))
        sizes = (len(entry.task) for entry in self.index.entries for _ in entry.keys)
        for fit, n_classes in zip(np.frombuffer(self._members["fits"], FIT), sizes, strict=True):
            width = 1 if n_classes == 2 else n_classes
            own = np.frombuffer(levels.read(fit["size"] * width * LEVEL.itemsize), LEVEL)
            yield fit, own.reshape(-1, width), np.frombuffer(decisions.read(fit["size"]), np.uint8)


def _hash(rows: np.ndarray) -> bytes:
    return digest(rows.astype("<i8"))[:16].encode()


def _test_sets(store: Store) -> dict[tuple[str, bytes], np.ndarray]:
    """Every test set in a folder, by its dataset and its hash."""
    found = {}
    for entry in store.index.entries:
        first_draws = replace(entry, keys=tuple(key for key in entry.keys if key[1] == 0))
        for rows in (fit.parts["test"].rows for fit in store.fits(first_draws)):
            found[entry.dataset, _hash(rows)] = rows
    return found


def _quantised(probabilities: np.ndarray) -> np.ndarray:
    """Even steps in the arcsinh of the log-odds. That keeps the order both of probabilities that
    crowd around a half and of those near 0 or 1, and keeps ties between fits."""
    p = probabilities.clip(1e-300)
    others = p @ (1 - np.eye(p.shape[1]))
    scaled = np.arcsinh(np.log(p) - np.log(others))
    return np.rint((scaled[:, 1:] if p.shape[1] == 2 else scaled) / STEP).astype(LEVEL)


def _restored(
    fold: int, draw: int, rows: np.ndarray, fit: np.void, levels: np.ndarray, decision: np.ndarray
) -> FitResult:
    log_odds = np.sinh(levels * STEP)
    if log_odds.shape[1] == 1:
        log_odds = log_odds * [-1, 1]
    p = np.exp(-np.logaddexp(0, -log_odds))
    return FitResult(
        fold=fold,
        draw=draw,
        seconds=float(fit["seconds"]),
        parts={"test": Output(rows, p / p.sum(1, keepdims=True), decision.astype(np.int64))},
        n_train=int(fit["n_train"]),
        columns=np.array([fit["column"]] if fit["column"] >= 0 else [], np.int64),
        strengths=np.empty(0),
        pool=np.empty(0, np.int64),
        extras={},
    )
