"""Stacked training against the plain loop: whole fits, on the same network, batches and steps.

python benchmarks/speed/tables.py [--splits 100] [--steps 1000] [--methods dssl] [--compile]
python benchmarks/speed/tables.py --device cuda --splits 500
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import torch
from tabulate import tabulate

import adbench
from adbench.config.registry import Registry
from adbench.runner.allocator import keep_freed_memory
from plain_tables import SETTINGS, Loop


def problem(seed: int, device: str) -> adbench.Train:
    """60 labelled and 595 unlabelled rows of 15 features, as in the main suite."""
    y = np.arange(655) % 3
    x = np.random.default_rng(seed).normal(size=(655, 15)) * 0.8 + (y[:, None] - 1) * 0.7
    return adbench.Train(
        x=x[:60],
        y=y[:60],
        unlabelled=x[60:],
        classes=("a", "b", "c"),
        people=np.arange(60),
        seed=seed,
        device=device,
    )


def plain(name: str, train: adbench.Train, steps: int) -> None:
    x, pool = (torch.tensor(a).float().to(train.device) for a in (train.x, train.unlabelled))
    Loop(name, x, torch.tensor(train.y).to(train.device), pool, steps).fit()(x).cpu()


def seconds(work: Callable[[], object], device: str) -> float:
    """Wall time on a GPU. On a CPU, that of this process and of the compilers that it starts."""
    clock = time.perf_counter if device == "cuda" else lambda: sum(os.times()[:4])
    start = clock()
    work()
    return clock() - start


def compare(name: str, args: argparse.Namespace) -> dict[str, float]:
    trains = [problem(seed, args.device) for seed in range(args.splits)]
    settings = SETTINGS[name] | {"precision": args.precision, "steps": args.steps}
    method = replace(Registry().methods[name], **settings)
    short, timed = replace(method, steps=10), partial(seconds, device=args.device)
    loop, stack = partial(plain, name, trains[0], args.steps), partial(method.fit_stack, trains)

    plain(name, trains[0], 10)  # both sides import their libraries before they are timed
    short.fit_stack(trains[:1])
    plains, figures = [timed(loop)], {}
    with mock.patch.dict(os.environ, CXX="none"):
        stacks = {"not compiled": timed(stack)}
    if args.compile:
        with mock.patch.dict(os.environ, ADBENCH_COMPILE="always"):
            figures["filling the cache, s"] = timed(partial(short.fit_stack, trains))
        stacks["warm cache"] = timed(stack)
    plains.append(timed(loop))

    figures["plain µs"] = 1e6 * min(plains) / args.steps
    for label, total in stacks.items():
        figures[f"{label} µs"] = 1e6 * total / args.splits / args.steps
        figures[f"{label} ratio"] = min(plains) * args.splits / total
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--methods", default=",".join(SETTINGS))
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--splits", type=int, default=100)
    parser.add_argument("--compile", action="store_true", help="also time the compiled step")
    args = parser.parse_args()
    torch.set_num_threads(1)
    keep_freed_memory()  # for both sides
    with TemporaryDirectory() as cache, mock.patch.dict(os.environ, XDG_CACHE_HOME=cache):
        rows = {name: compare(name, args) for name in args.methods.split(",")}
    columns = list(next(iter(rows.values())))
    means = {c: statistics.geometric_mean([row[c] for row in rows.values()]) for c in columns}
    table = [[name, *row.values()] for name, row in (rows | {"geometric mean": means}).items()]
    print(f"Per step and split on {args.device}, one thread, {args.splits} splits")
    print(tabulate(table, ["method", *columns], "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
