"""The private cache of preprocessed scans, and the parallel work that fills it.

volumes/  one .npy file a scan, with its thumbnail
records/  the outcome for each source content, recipe and version of the code
hashes/   each source's content hash, by its path, size and times, to save reading it again
"""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from rich.console import Console
from rich.progress import track

import adbench
from adbench_plugins.datasets.scans.faults import UNREADABLE, BadScan
from adbench_plugins.datasets.scans.formats import files_of
from adbench_plugins.datasets.scans.job import Outcome, Recipe

PIPELINE = (
    *("atlas", "dicom", "faults", "formats", "frames", "grid", "job", "meta_roi", "pipeline"),
    *("reading", "regions", "registration", "scan", "space", "timing", "tracers"),
)
MOST_THREADS = 16


def folder() -> Path:
    path = adbench.data_folder().expanduser().absolute() / "scans"
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.chmod(0o700)
    return path


def key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@cache
def code(*modules: str) -> str:
    """A hash of these modules of this package, comments aside, without importing them."""
    return adbench.code_hash(*(Path(__file__).with_name(f"{module}.py") for module in modules))


def prepared(jobs: Sequence[tuple[Path, Recipe]]) -> list[Outcome]:
    """Each scan's outcome, after preprocessing those that the cache lacks."""
    root = folder()
    outcomes = [_cached(root, *job) for job in jobs]
    todo = [job for job, outcome in zip(jobs, outcomes, strict=True) if outcome is None]
    fresh = iter(in_parallel(lambda job: _prepare(root, *job), todo, "Preprocessing"))
    return [outcome or next(fresh) for outcome in outcomes]


def in_parallel[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], verb: str
) -> list[Result]:
    """Threads suffice: SimpleITK, SciPy and zlib all work outside the interpreter's lock."""
    if not items:
        return []
    from joblib import cpu_count

    print(f"{verb} {len(items):,} {'scan' if len(items) == 1 else 'scans'}.", file=sys.stderr)
    first = work(items[0])  # alone, so that the libraries and the template are loaded once
    console = Console(stderr=True)
    pool = ThreadPoolExecutor(min(cpu_count(), MOST_THREADS))
    try:
        rest = pool.map(work, items[1:])
        if console.is_terminal:
            return [first, *track(rest, verb, len(items), 1, console=console)]
        done = [first]
        for result in rest:
            done.append(result)
            if len(done) % 100 == 0:
                print(f"  {len(done):,} done", file=sys.stderr)
        return done
    finally:
        pool.shutdown(cancel_futures=True)


def _cached(root: Path, path: Path, recipe: Recipe) -> Outcome | None:
    try:
        record = _record(root, _hash_file(root, path).read_text(), recipe)
        outcome = Outcome(**json.loads(record.read_bytes()))
        if not outcome.fault:  # raises if the volume is gone or cut short
            adbench.Volumes(root / "volumes", (), ()).read(outcome.volume)
    except OSError, ValueError, EOFError:
        return None if os.access(path, os.F_OK) else Outcome(fault="file not found")
    return outcome


def _prepare(root: Path, path: Path, recipe: Recipe) -> Outcome:
    try:
        hash_file, content = _hash_file(root, path), key(*map(_content, files_of(path)))
    except OSError:
        return Outcome(fault="file cannot be opened")
    write(hash_file, content)
    if outcome := _cached(root, path, recipe):  # moved or copied, but seen before
        return outcome

    from adbench_plugins.datasets.scans.pipeline import preprocess
    from adbench_plugins.datasets.scans.thumbnail import draw

    try:
        volume, head, outcome = preprocess(path, recipe)
        outcome = replace(outcome, volume=adbench.Volumes.store(root / "volumes", volume))
        draw(head, (root / "volumes" / outcome.volume).with_suffix(".png"))
    except BadScan as fault:
        outcome = Outcome(fault=str(fault))
        if outcome.fault == UNREADABLE:  # not recorded, as a network drive may be to blame
            return outcome
    if _hash_file(root, path) != hash_file:
        return Outcome(fault="file changed while it was read")
    write(_record(root, content, recipe), json.dumps(asdict(outcome)))
    return outcome


def _hash_file(root: Path, path: Path) -> Path:
    path.stat()  # raises if it is absent
    stats = map(Path.stat, files_of(path))
    stamps = ((s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats)
    return root / "hashes" / key(str(path), *stamps)


def _content(file: Path) -> tuple[str, str]:
    """The suffix counts too, as it decides how the bytes are read."""
    with file.open("rb") as stream:
        return file.suffix, hashlib.file_digest(stream, "sha256").hexdigest()


def _record(root: Path, content: str, recipe: Recipe) -> Path:
    return root / "records" / f"{key(content, recipe, code(*PIPELINE))}.json"


def write(path: Path, text: str) -> None:
    with adbench.replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")  # for odd bytes in paths
