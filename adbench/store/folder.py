"""A result folder: fits stored by content, and an index of those that the latest run used."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from io import BytesIO
from pathlib import Path
from shutil import copyfile
from typing import NamedTuple

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from pydantic import TypeAdapter
from safetensors.numpy import load, save

from adbench.config.settings import prefixed
from adbench.digest import checksum, digest
from adbench.errors import InputError
from adbench.files import Arrays, read_arrays, replacing, suppress_damage, write_text
from adbench.store.index import Index, with_provenance
from adbench.store.publishing import INDEX, finish_publishing, publish
from adbench.store.records import (
    FORMAT,
    CohortLabels,
    DatasetRecord,
    Entry,
    FitResult,
    Output,
    Provenance,
    Run,
)

SUBJECT = "subject identifier"  # a column of the stored labels
CHECKED = re.compile(r"\.([0-9a-f]{16})$")  # the end of a name that holds a checksum
IGNORE_ALL = "*\n"
WRITTEN = "run.json", "leaderboard.*", "comparisons.csv", "clinical.csv", "report.html", "private/*"


class StoredFit(NamedTuple):
    name: str
    provenance: Provenance


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self.private = self.folder / "private"
        self.attachments: dict[str, bytes] = {}  # files to publish beside the report
        self.diverted: dict[str, str] = {}  # the user's files, and what was published instead
        if (found := self._format()) and found > FORMAT:
            raise InputError(
                f"{self.folder} is in result format {found}, and this adbench knows format "
                f"{FORMAT}. Upgrade adbench, or choose another folder."
            )

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Create the folder if need be, and keep other runs out of it."""
        lock = FileLock(self.private / "lock", timeout=0)
        try:
            self._refuse_others_files()
            self.private.mkdir(parents=True, exist_ok=True)
            self.private.chmod(0o700)
            write_text(self.private / ".gitignore", IGNORE_ALL)
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is writing to {self.folder}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.folder}: {error.strerror}. Choose another --out."
            ) from None
        try:
            finish_publishing(self.folder)
            yield
        finally:
            vars(self).pop("_names", None)
            lock.release()

    def fit_path(self, name: str) -> Path:
        """A fit's name is its key and then its checksum. In formats 1 and 2 it is the key alone."""
        suffix = "safetensors" if CHECKED.search(name) else "npz"
        return self.private / f"fits/{name}.{suffix}"

    def find(self, key: str, home: str) -> StoredFit | None:
        """A whole fit under this key, if the files that its method read are unchanged."""
        for name in self._names.get(key, ()):
            if arrays := self._read(name):
                provenance = _provenance(arrays["provenance"].tobytes())
                if provenance.reads.are_current(home):
                    return StoredFit(name, provenance)
        return None

    def put(self, key: str, result: FitResult) -> str:
        """Store a fit, and return its name. No fit that an index lists is ever replaced."""
        arrays = {name: np.asarray(array, order="C") for name, array in _arrays(result).items()}
        return _write_checked(self.private / f"fits/{key}.safetensors", save(arrays))

    def fits(self, entry: Entry) -> list[FitResult]:
        """An entry's stored fits. Fewer than its keys means that some failed or never ran."""
        stored = ((fold, draw, self._read(name)) for fold, draw, name in entry.keys)
        return [_fit(fold, draw, arrays) for fold, draw, arrays in stored if arrays]

    def copy_from(self, other: Store) -> None:
        """Take its fits and stages, those of earlier runs too. A whole file is never replaced."""
        fits = [path for path in other.private.glob("fits/[!.]*") if not self._read(path.stem)]
        stages = other.private.glob("stages/[!.]*.npz")
        stages_lacking = [p for p in stages if not read_arrays(self.private / "stages" / p.name)]
        for path in (*fits, *stages_lacking):
            with replacing(self.private / path.relative_to(other.private)) as scratch:
                copyfile(path, scratch)

    def cohort_labels(self, dataset: str) -> CohortLabels:
        record = self.index.run.datasets[dataset]
        with suppress_damage():
            path = self._labels_path(self.index.labels.get(dataset, record.hash))
            table = pd.read_parquet(BytesIO(_verified(path)))
            subjects = table.pop(SUBJECT).to_numpy() if SUBJECT in table else None
            y, people = table.pop("y").to_numpy(), table.pop("person").to_numpy()
            labels = CohortLabels(y, people, table, subjects)
            if dataset in self.index.labels or _agree(labels, record):
                return labels
        raise self._damaged(f"The labels of {dataset} in {self.private} are")

    @cached_property
    def index(self) -> Index:
        path = self.folder / INDEX
        if not path.exists():
            raise InputError(
                f"{self.folder} holds no stored results: {INDEX} is missing. "
                "Give the --out folder of an `adbench run`."
            )
        try:
            return Index.from_json(path.read_bytes())
        except ValueError:
            raise self._damaged(f"The index in {self.private} is") from None

    def describe(
        self, run: Run, entries: Sequence[Entry], labels_by_dataset: Mapping[str, CohortLabels]
    ) -> None:
        """Say which fits make up the leaderboard. On disk, that changes only with `publish`."""
        names = {}
        for dataset, labels in labels_by_dataset.items():
            table = pd.DataFrame({"y": labels.y, "person": labels.people})
            if labels.subjects is not None:
                table[SUBJECT] = labels.subjects
            content = table.join(labels.covariates.reset_index(drop=True)).to_parquet()
            names[dataset] = _write_checked(self._labels_path(run.datasets[dataset].hash), content)
        self.index = Index(with_provenance(run, entries), tuple(entries), names)

    def publish(self, files: Iterable[tuple[str, bytes]] = ()) -> None:
        """Replace the index and the report together, or neither. Paths are within the folder."""
        run = TypeAdapter(Run).dump_json(self.index.run, indent=2)
        records = {INDEX: self.index.to_json(), "run.json": run}
        self.diverted = publish(self.folder, (records | dict(files) | self.attachments).items())

    def location(self) -> str:
        """Where the user finds what was published."""
        page = self.folder / self.diverted.get("report.html", "report.html")
        return f"The report is {page}" if page.exists() else f"The results are in {self.folder}"

    def _read(self, name: str) -> Arrays | None:
        """None if the fit is absent or damaged."""
        path = self.fit_path(name)
        with suppress_damage():
            arrays = read_arrays(path) if path.suffix == ".npz" else load(_verified(path))
            return arrays if arrays and "seconds" in arrays else None
        return None

    def _labels_path(self, name: str) -> Path:
        return self.private / "rosters" / f"{name}.parquet"

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        """The names of the fits that were stored when this was first asked, by key."""
        names = defaultdict(list)
        for path in sorted(self.private.glob("fits/[!.]*.safetensors")):
            names[path.name.partition(".")[0]].append(path.stem)
        return names

    def _format(self) -> int | None:
        try:
            return int(json.loads((self.folder / "run.json").read_bytes())["format"])
        except OSError, ValueError, LookupError, TypeError:
            return None

    def _refuse_others_files(self) -> None:
        mark = self.private / ".gitignore"
        if self._format() or (mark.is_file() and mark.read_bytes() == IGNORE_ALL.encode()):
            return
        for path in (path for pattern in WRITTEN for path in self.folder.glob(pattern)):
            if not path.match("private/.*.gitignore"):  # left by a run killed as it began
                raise InputError(
                    f"{self.folder} is no result folder, and its {path.relative_to(self.folder)} "
                    "could be overwritten. Choose another --out."
                )

    def _damaged(self, subject: str) -> InputError:
        return InputError(
            f"{subject} damaged. Repeat the `adbench run` command: it mends this, and keeps "
            "every stored fit."
        )


def default_folder(suite: str, cohorts: set[str]) -> Path:
    """results/SUITE or, if that holds other data, a folder named after these cohorts' hashes."""
    plain = Path("results") / suite
    own = plain.with_name(f"{plain.name}-{digest(sorted(cohorts))[:6]}")
    held = cohorts
    with suppress(OSError, ValueError, LookupError, TypeError):
        records = json.loads((plain / "run.json").read_bytes())["datasets"]
        held = {record["hash"] for record in records.values()}
    return plain if not own.exists() and (held <= cohorts or cohorts <= held) else own


def _write_checked(path: Path, content: bytes) -> str:
    """Write a file with its checksum in its name, and return that name without the suffix."""
    path = path.with_stem(f"{path.stem}.{checksum(content)}")
    with replacing(path) as scratch:
        scratch.write_bytes(content)
    return path.stem


def _verified(path: Path) -> bytes:
    """A file's content, checked if its name has a checksum."""
    content, expected = path.read_bytes(), CHECKED.search(path.stem)
    if expected and checksum(content) != expected[1]:
        raise ValueError(f"{path} is damaged")
    return content


def _agree(labels: CohortLabels, record: DatasetRecord) -> bool:
    """Labels without a checksum must at least give the counts that were published."""
    found = len(labels.y), len(set(labels.people)), labels.counts(len(record.classes))
    return found == (record.n_samples, record.n_people, list(record.counts.values()))


_PROVENANCE = TypeAdapter(Provenance)
_provenance = lru_cache(_PROVENANCE.validate_json)  # most fits have the same


def _arrays(result: FitResult) -> Arrays:
    outputs = {f"{part}/{k}": v for part, o in result.parts.items() for k, v in vars(o).items()}
    extras = {f"extra/{name}": array for name, array in result.extras.items()}
    names = "n_train", "columns", "strengths", "pool", "seconds"
    if result.provenance:
        outputs["provenance"] = np.frombuffer(_PROVENANCE.dump_json(result.provenance), np.uint8)
    return outputs | extras | {name: np.asarray(getattr(result, name)) for name in names}


def _fit(fold: int, draw: int, arrays: Arrays) -> FitResult:
    outputs = {part: prefixed(arrays, f"{part}/") for part in ("test", "train")}
    return FitResult(
        fold=fold,
        draw=draw,
        seconds=float(arrays["seconds"]),
        parts={part: Output(**own) for part, own in outputs.items() if own},
        n_train=int(arrays["n_train"]),
        columns=arrays["columns"],
        strengths=arrays["strengths"],
        pool=arrays["pool"],
        extras=prefixed(arrays, "extra/"),
        provenance=_provenance(arrays["provenance"].tobytes()) if "provenance" in arrays else None,
    )
