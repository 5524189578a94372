"""Time reading a large table, as a multiple of `pandas.read_csv` on the same file.

python benchmarks/speed/reading.py [--rows 100000] [--columns 500] [--kinds decimals,items]
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import adbench

# kind: the options with which pandas reads it
KINDS = {"decimals": {}, "items": {}, "european": {"sep": ";", "decimal": ","}}
BLOCK = 1000  # distinct rows; formatting every cell afresh would take longer than the timings


def write(path: Path, kind: str, rows: int, columns: int) -> None:
    """A table of people, with 2% of its scores missing. Three columns make each row unique."""
    rng = np.random.default_rng(0)
    shape = (BLOCK, columns - 5)
    scores = rng.integers(0, 6, shape) if kind == "items" else rng.normal(size=shape).round(4)
    cells = np.where(rng.random(shape) < 0.02, "", scores.astype(str))
    tails = [",".join(row) for row in cells]
    marks = str.maketrans(",.", ";,") if kind == "european" else {}
    with path.open("w") as file:
        header = ["subject", "diagnosis", *(f"score{i}" for i in range(columns - 2))]
        print(",".join(header).translate(marks), file=file)
        for row, (a, b, c) in enumerate(rng.normal(size=(rows, 3))):
            label = ("NC", "MCI", "AD")[row % 3]
            line = f"P{row},{label},{a:.4f},{b:.4f},{c:.4f},{tails[row % BLOCK]}"
            print(line.translate(marks), file=file)


def seconds(job: Callable[[], object]) -> float:
    """Processor time over all threads, so that more cores flatter neither side."""
    start = time.process_time()
    job()
    return time.process_time() - start


def compare(path: Path, kind: str, repeats: int) -> str:
    source = adbench.Source(label="diagnosis")
    jobs = [
        lambda: pd.read_csv(path, **KINDS[kind]),
        lambda: adbench.read_table(path),
        lambda: adbench.cohort_from_table(adbench.read_table(path), source),
    ]
    plain, table, cohort = np.min([list(map(seconds, jobs)) for _ in range(repeats)], axis=0)
    return (
        f"{kind}, {path.stat().st_size / 1e6:.0f} MB: pandas {plain:.2f} s; "
        f"table {table / plain:.2f}×; checked cohort {cohort / plain:.2f}×"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--columns", type=int, default=500)
    parser.add_argument("--kinds", default=",".join(KINDS))
    parser.add_argument("--repeats", type=int, default=4)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for kind in options.kinds.split(","):
            write(path, kind, options.rows, options.columns)
            print(compare(path, kind, options.repeats))


if __name__ == "__main__":
    main()
