"""The leaderboard files and the report, made from a result folder. See docs/report.md."""

from dataclasses import dataclass

import pandas as pd
from tabulate import tabulate

from adbench.files import write_text
from adbench.registry import Registry
from adbench.report import frames
from adbench.scores.results import score_store
from adbench.store import Store


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    leaderboard: pd.DataFrame
    comparisons: pd.DataFrame
    complete: bool
    text: str

    def __repr__(self) -> str:
        return self.text


def write_report(store: Store, registry: Registry, *, figures: bool = True) -> Report:
    results = score_store(store, registry.metrics)
    board = frames.leaderboard(results)
    shown = board[board.metric == results.scorer.primary]
    columns = [
        "dataset",
        "budget",
        "method",
        "variant",
        "mean",
        "ci_low",
        "ci_high",
        "sd_draws",
        "data",
    ]
    text = tabulate(shown[columns].to_numpy(), columns, "github", floatfmt=".3f")
    write_text(store.folder / "leaderboard.csv", frames.csv(board))
    write_text(store.folder / "leaderboard.md", text + "\n")
    complete = not any(row.failed for row in results.rows)
    return Report(board, frames.comparisons(results), complete, text)
