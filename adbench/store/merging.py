"""Joining result folders whose methods met the same people in the same splits."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from adbench.config.packages import DISTRIBUTION
from adbench.config.protocol import protocol_of
from adbench.config.suite import Suite
from adbench.errors import InputError
from adbench.store.comparability import check_comparable, draws_labels, unequal
from adbench.store.folder import Store
from adbench.store.publishing import INDEX
from adbench.store.records import FORMAT, CohortLabels, Entry, Run
from adbench.store.sharing import ROUNDED, SharedOutputs, is_shared


@contextmanager
def merging(folders: Iterable[str | Path], target: Store) -> Iterator[None]:
    """Copy every fit to `target`, which may be one of the folders, and index them as one.

    The block publishes the result, while other runs are kept out of `target`.
    """
    if is_shared(target.folder):
        raise InputError(f"{target.folder} holds shared outputs. Choose another --out.")
    with TemporaryDirectory() as scratch:
        by_path = _comparable(folders, Path(scratch))
        stores, entries = list(by_path.values()), _entries(by_path)
        with target.writing():
            run = _run(stores, entries)
            labels = {name: _fullest_labels(stores, name) for name in run.datasets}
            if (target.folder / INDEX).exists() and target.folder not in by_path:
                kept = {entry.keys for entry in entries}
                if any(entry.keys not in kept for entry in target.index.entries if entry.keys):
                    raise InputError(
                        f"{target.folder} holds other results. List it among the folders to "
                        "merge, or choose another --out."
                    )
            for store in stores:
                target.copy_from(store)
            target.describe(run, entries, labels)
            yield


def _comparable(folders: Iterable[str | Path], scratch: Path) -> dict[Path, Store]:
    """The folders, if they can be ranked together. Shared outputs are unpacked into `scratch`."""
    paths = list(dict.fromkeys(Path(folder).expanduser().resolve() for folder in folders))
    if len(paths) < 2:
        raise InputError("Give two or more different result folders to merge.")
    stores = {path: Store(path) for path in paths if not is_shared(path)}
    if not stores:
        raise InputError("Shared outputs hold no labels. Merge them with a run of your own.")
    for a, b in combinations(stores, 2):
        check_comparable({a: stores[a].index, b: stores[b].index})
    own = next(iter(stores.values()))
    for number, path in enumerate(filter(is_shared, paths)):
        shared = SharedOutputs(path, set(own.index.run.datasets))
        check_comparable({path: shared.index, own.folder: own.index})
        stores[path] = Store(scratch / str(number))
        shared.unpack(stores[path], own)
    return {path: stores[path] for path in paths}


def _entries(stores: Mapping[Path, Store]) -> list[Entry]:
    """One entry for each row: the most complete, and of those the most recent and exact."""
    names = _names(stores)
    rows: dict[tuple, tuple[tuple, Entry]] = {}
    for path, store in stores.items():
        own = {entry.method: entry.method for entry in store.index.entries} | names[path]
        recency = store.index.run.format, not _is_rounded(store)
        for entry in store.index.entries:
            # A twin from another folder may have been trained otherwise.
            entry = replace(entry, method=own[entry.method], twin=own.get(entry.twin, ""))
            merit = _stored(store, entry), entry.role != "reference", *recency
            if _row(entry) not in rows or merit > rows[_row(entry)][0]:
                rows[_row(entry)] = merit, entry
    return [entry for _, entry in rows.values()]


def _names(stores: Mapping[Path, Store]) -> dict[Path, dict[str, str]]:
    """A name must mean one method. Where two versions of the software made it mean two, the older
    folder's is renamed, as in "lda (adbench 0.1.0)". Any other clash is refused."""
    names: dict[Path, dict[str, str]] = {path: {} for path in stores}
    newest_first = sorted(stores, key=lambda path: -stores[path].index.run.format)
    for a, b in combinations(newest_first, 2):
        for first, second in _namesakes(stores[a], stores[b]):
            if not (label := _version_apart(stores[a], stores[b])) or _changed(first, second):
                causes = _changed(first, second) or "its code differs, or a file that it reads"
                raise InputError(
                    f"'{first.method}' is not the same method in {a} and {b} ({causes}). "
                    f"Repeat the run in {a} without it, or register it there under another name."
                )
            names[b][second.method] = f"{second.method} ({label})"
    return names


def _namesakes(a: Store, b: Store) -> Iterator[tuple[Entry, Entry]]:
    """Entries of one name that are not known to be the same method, by code or by predictions."""
    ours, theirs = ({_row(e): e for e in s.index.entries if _stored(s, e)} for s in (a, b))
    known = {(entry.method, entry.variant): entry for entry in ours.values()}
    for name, second in {(entry.method, entry.variant): entry for entry in theirs.values()}.items():
        first = known.get(name, second)
        files = first.files.keys() & second.files.keys()
        if first.code == second.code and all(first.files[f] == second.files[f] for f in files):
            continue
        both = [(ours[row], theirs[row]) for row in ours.keys() & theirs.keys() if row[:2] == name]
        if not both or not all(_predict_alike(a, x, b, y) for x, y in both):
            yield first, second


def _predict_alike(a: Store, first: Entry, b: Store, second: Entry) -> bool:
    ours, theirs = ([fit.parts["test"] for fit in s.fits(e)] for s, e in ((a, first), (b, second)))
    rounding = 0.02 if _is_rounded(a) or _is_rounded(b) else 1e-6
    return len(ours) == len(theirs) and all(
        np.array_equal(x.decision, y.decision)
        and np.allclose(x.probabilities, y.probabilities, atol=rounding)
        for x, y in zip(ours, theirs, strict=True)
    )


def _changed(first: Entry, second: Entry) -> str:
    """The settings that differ. An earlier format's defaults were its own, and do not count."""
    both = first.settings.keys() & second.settings.keys()
    if not (first.decision and second.decision):
        return ""
    return "; ".join(unequal(*({n: e.settings[n] for n in sorted(both)} for e in (first, second))))


def _version_apart(a: Store, b: Store) -> str:
    """The first piece of `b`'s software whose version is not `a`'s, with that version."""
    ours, theirs = a.index.run, b.index.run
    apart = [name for name, v in theirs.versions.items() if ours.versions.get(name, v) != v]
    if DISTRIBUTION in apart or theirs.format < FORMAT:
        return f"adbench {theirs.versions.get(DISTRIBUTION, '')}"
    return f"{apart[0]} {theirs.versions[apart[0]]}" if apart else ""


def _is_rounded(store: Store) -> bool:
    return ROUNDED in store.index.run.notes


def _row(entry: Entry) -> tuple:
    return entry.method, entry.variant, entry.dataset, entry.task, entry.budget


def _stored(store: Store, entry: Entry) -> int:
    return sum(store.fit_path(name).exists() for _, _, name in entry.keys)


def _run(stores: Sequence[Store], entries: Sequence[Entry]) -> Run:
    runs = [store.index.run for store in stores]
    commands = _union([run.command] for run in runs)
    notes = _union([*(run.notes for run in runs), _preprocessing_note(runs, entries)])
    return Run(
        suite=_suite(stores),
        command=" && ".join([*commands, f"adbench merge {'DIR ' * len(runs)}--out DIR"]),
        datasets=max(runs, key=lambda run: run.format).datasets,
        notes=tuple(notes),
    )


def _preprocessing_note(runs: Sequence[Run], entries: Sequence[Entry]) -> Iterator[str]:
    if len({protocol_of(run.suite.set).preprocessing for run in runs}) > 1:
        earlier = ", ".join(_union([entry.method] for entry in entries if not entry.decision))
        yield f"These rows come from an earlier adbench, with other preprocessing: {earlier}."


def _suite(stores: Sequence[Store]) -> Suite:
    """The first suite with every one's rows. A setting that some lack keeps its method's name."""
    suites = [store.index.run.suite for store in stores]
    lists = {
        name: _union(getattr(suite, name) for suite in suites)
        for name in ("methods", "budgets", "tasks", "sweep")
    }
    newest = max(stores, key=lambda store: store.index.run.format)
    settings = {}
    for store, suite in zip(stores, suites, strict=True):
        for key, value in suite.set.items():
            if key.startswith("protocol.") and store is not newest:
                continue
            if "." in key or all(other.set.get(key) == value for other in suites):
                settings[key] = value
            else:
                own = [e for e in store.index.entries if key in e.settings and not e.swept]
                own = [entry for entry in own if entry.role != "twin"]
                settings |= {f"{entry.method}.{key}": entry.settings[key] for entry in own}
    draws = max((store.index for store in stores), key=draws_labels).run.suite.draws
    return suites[0].model_copy(update={**lists, "set": settings, "draws": draws})


def _union[Item](lists: Iterable[Iterable[Item]]) -> list[Item]:
    return list({repr(item): item for items in lists for item in items}.values())


def _fullest_labels(stores: Sequence[Store], dataset: str) -> CohortLabels:
    """Runs on the same data may have read different covariates, such as --site."""
    found = [store.cohort_labels(dataset) for store in stores]
    return max(found, key=lambda labels: (labels.covariates.shape[1], labels.subjects is not None))
