"""Small cohorts, and short ways to run the harness on them."""

import subprocess
import sys

import numpy as np
import pandas as pd

import adbench
from adbench.store import Store

CLASSES = ("NC", "MCI", "AD")


def table(people=60, visits=1, width=4, seed=0, signal=1.5):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(people) % 3, visits)
    x = rng.normal(size=(len(y), width)) + signal * y[:, None]
    frame = pd.DataFrame(x, columns=[f"score{i}" for i in range(width)])
    ids = np.repeat([f"S{seed}-{i:04}" for i in range(people)], visits)
    return frame.assign(dx=np.array(CLASSES)[y], subject=ids)


def run(data, out, **options):
    defaults = {"label": "dx", "methods": "logistic", "budgets": [15], "draws": 2, "folds": 3}
    return adbench.run(
        data=data, out=out, figures=False, **{"engine": "local"} | defaults | options
    )


def stored(out):
    """Each stored fit's modification time, by key."""
    return {path.stem: path.stat().st_mtime_ns for path in (out / "private/fits").glob("[!.]*")}


def fits(out, method=None):
    store = Store(out)
    return next(store.fits(e) for e in store.index.entries if method in (None, e.method))


def command(*words):
    return [sys.executable, "-m", "adbench", *map(str, words)]


def call(*words, **options):
    return subprocess.run(command(*words), capture_output=True, text=True, timeout=300, **options)
