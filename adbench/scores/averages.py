"""Results over several cohorts: mean scores, and mean ranks with the cohort as the sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from scipy.special import chdtrc

from adbench.scores.boards import Board
from adbench.scores.grouping import group_by
from adbench.scores.inference import ALPHA
from adbench.scores.rows import MAIN, Row

AVERAGE = "average"


@dataclass(frozen=True)
class Standing:
    method: str
    mean_rank: float  # equal scores share the mean of their ranks
    wins: int  # cohorts where it came first, alone or jointly


@dataclass(frozen=True)
class MeanRanks:
    """The methods that every cohort ranks, at one budget."""

    budget: int | str
    datasets: tuple[str, ...]
    standings: list[Standing]  # best first
    critical_difference: float  # Nemenyi's: mean ranks further apart differ detectably
    p_friedman: float  # against all methods being alike


def matched_boards(boards: Sequence[Board]) -> list[tuple[Board, ...]]:
    """One board of each dataset, for each budget. None unless every dataset has a single task.

    Budgets are matched in rising order where each dataset has as many, and otherwise by value.
    """
    datasets: dict[str, dict[int | str, Board]] = {}
    for board in boards:
        datasets.setdefault(board.dataset, {})[board.budget] = board
    if len(datasets) < 2 or len({(board.dataset, board.task) for board in boards}) > len(datasets):
        return []
    own = list(datasets.values())
    sizes = [sorted(int(budget) for budget in budgets if budget != "all") for budgets in own]
    if len(set(map(len, sizes))) > 1:
        sizes = [sorted(set(sizes[0]).intersection(*sizes))] * len(own)
    matches: list[Sequence[int | str]] = [*zip(*sizes, strict=True)]
    if all("all" in budgets for budgets in own):
        matches.append(["all"] * len(own))
    return [tuple(of[b] for of, b in zip(own, match, strict=True)) for match in matches]


def average_board(cohorts: Sequence[Board]) -> Board:
    """Each cohort weighs the same. A metric is left out if its meaning differs between them."""
    scorer = cohorts[0].scorer
    mixed = len({len(board.task) == 2 for board in cohorts}) > 1
    unlike = [name for name, metric in scorer.metrics.items() if mixed and metric.binary_differs]
    return Board(
        dataset=AVERAGE,
        task=(),
        budget=_budget(cohorts),
        synthetic=any(board.synthetic for board in cohorts),
        unlabelled=any(board.unlabelled for board in cohorts),
        members=list(_averaged([board.rows + board.twins for board in cohorts], unlike)),
        references=list(_averaged([board.references for board in cohorts], unlike)),
        scorer=scorer,
        cohorts=tuple(cohorts),
        not_averaged=tuple(unlike),
    )


def ranking(cohorts: Sequence[Board]) -> MeanRanks | None:
    """None if fewer than two methods are ranked on every cohort."""
    from scipy.stats import rankdata, studentized_range

    merits = [{row.name: board.merit(row) for row in board.ranked} for board in cohorts]
    names = [name for name in merits[0] if all(name in of for of in merits)]
    n, k = len(cohorts), len(names)
    if k < 2:
        return None
    ranks = rankdata([[-of[name] for name in names] for of in merits], axis=1)
    wins = (ranks == ranks.min(1, keepdims=True)).sum(0)
    standings = map(Standing, names, ranks.mean(0).tolist(), wins.tolist(), strict=True)
    centred = ranks - (k + 1) / 2
    friedman = (k - 1) * np.square(centred.sum(0)).sum() / (np.square(centred).sum() or 1)
    spread = studentized_range.ppf(1 - ALPHA, k, np.inf)
    return MeanRanks(
        budget=_budget(cohorts),
        datasets=tuple(board.dataset for board in cohorts),
        standings=sorted(standings, key=lambda standing: standing.mean_rank),
        critical_difference=float(spread * np.sqrt(k * (k + 1) / (12 * n))),
        p_friedman=float(chdtrc(k - 1, friedman)),
    )


def _budget(cohorts: Sequence[Board]) -> int | str:
    budgets = [board.budget for board in cohorts]
    return budgets[0] if len(set(budgets)) == 1 else "/".join(map(str, budgets))


def _averaged(tables: Sequence[Sequence[Row]], unlike: Sequence[str]) -> Iterator[Row]:
    for rows in group_by(chain(*tables), lambda row: row.name).values():
        entry = replace(rows[0].entry, leaky=any(row.entry.leaky for row in rows), n_columns=None)
        if len(rows) < len(tables) or any(row.absent for row in rows):
            yield Row(entry, "Not averaged (no score on some dataset)")
            continue
        scores = {
            name: replace(score, cohorts=tuple(row.scores[MAIN][name].cohorts[0] for row in rows))
            for name, score in rows[0].scores[MAIN].items()
            if name not in unlike and all(row.score(name) for row in rows)
        }
        yield Row(
            entry,
            scores={MAIN: scores},
            pairing="".join(row.pairing for row in rows),
            never_predicts=tuple(dict.fromkeys(c for row in rows for c in row.never_predicts)),
        )
