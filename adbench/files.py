"""Writing files so that a crash never leaves half of one."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import numpy as np
import platformdirs

Arrays = dict[str, np.ndarray]


def data_folder() -> Path:
    """Where downloads and preprocessed scans are cached: ADBENCH_DATA, else the user's cache."""
    return Path(os.environ.get("ADBENCH_DATA") or platformdirs.user_cache_dir("adbench"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid4().hex}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with replacing(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> Arrays | None:
    """The arrays in an .npz file, or None if it is absent or damaged."""
    with suppress_damage(), path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        return dict(stored)
    return None


@contextmanager
def suppress_damage() -> Iterator[None]:
    try:
        yield
    except (PermissionError, MemoryError):
        raise
    except Exception:  # zipfile and NumPy meet damage with errors of many kinds
        pass
