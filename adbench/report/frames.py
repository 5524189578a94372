"""The long tables that Python users get, and their CSV form."""

import re
from collections.abc import Iterator

import pandas as pd

from adbench.scores.boards import Board
from adbench.scores.clinical import THRESHOLDS
from adbench.scores.results import Results
from adbench.scores.rows import MAIN, Row
from adbench.scores.scoring import Score

LEADERBOARD = (
    *("dataset", "task", "budget", "method", "variant", "part", "unit", "metric"),
    *("mean", "ci_low", "ci_high", "sd_draws", "n_splits", "n_people"),
    *("role", "rank", "tied_with_best", "never_predicts", "sweep", "leaky", "data"),
    *("decision", "n_columns", "exception"),
)
COMPARISONS = (
    *("dataset", "task", "budget", "question", "method", "variant", "against", "metric"),
    *("difference", "ci_low", "ci_high", "p", "p_holm", "p_corrected_t", "sweep", "leaky", "data"),
    "p_adjusted",
)
CLINICAL = (
    *("dataset", "task", "budget", "method", "variant", "measure", "covariate", "group"),
    *("threshold", "mean", "ci_low", "ci_high", "n_people", "leaky", "data"),
)
BY_CLASS = "sensitivity", "sensitivity_at_90", "calibration_slope", "calibration_intercept"
FORMULA = re.compile(r"^(\s*[=+\-@]|[\t\r])")

Record = dict[str, str | float | None]  # one line of a table, by column


def leaderboard(results: Results) -> pd.DataFrame:
    rows = _rows(results.boards + results.averages)
    records = [record for board, row in rows for record in _scores(board, row)]
    frame = pd.DataFrame(records, columns=LEADERBOARD)
    return frame.astype({"rank": "Int64", "tied_with_best": "boolean", "n_columns": "Int64"})


def comparisons(results: Results) -> pd.DataFrame:
    records = [
        {
            **_names(board, c.row),
            "question": question,
            "against": c.against.name,
            "metric": c.metric,
            "difference": c.difference.mean,
            "ci_low": c.difference.low,
            "ci_high": c.difference.high,
            "p": c.test.p,
            "p_adjusted": c.p_adjusted,
            "p_holm": c.p_holm,
            "p_corrected_t": c.p_corrected_t,
        }
        for board in results.boards + results.averages
        for question, family in {
            "best": board.with_best,
            "control": board.with_control,
            "unlabelled": board.with_twin,
            "sweep": [c for sweep in board.sweeps for c in sweep.comparisons],
            "pair": board.with_each_other,
        }.items()
        for c in family
    ]
    return pd.DataFrame(records, columns=COMPARISONS)


def clinical(results: Results) -> pd.DataFrame:
    """Scores by class, net benefit, and the ranking score by subgroup."""
    rows = _rows(results.boards)
    records = [_names(*row) | record for row in rows for record in _clinical(*row)]
    return pd.DataFrame(records, columns=CLINICAL)


def csv(frame: pd.DataFrame, header: bool = True, float_format: str | None = "%.6g") -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = {
        str(name): texts.map({t: FORMULA.sub(r"'\1", str(t)) for t in texts.dropna().unique()})
        for name, texts in frame.select_dtypes(["object", "string"]).items()
    }
    return frame.assign(**safe).to_csv(
        header=header, index=False, float_format=float_format, lineterminator="\n"
    )


def _rows(boards: list[Board]) -> Iterator[tuple[Board, Row]]:
    """Every row once. A reference is left out if a table with every label lists the same fits."""
    for board in boards:
        swept = list(dict.fromkeys(row for sweep in board.sweeps for row in sweep.rows))
        yield from ((board, row) for row in board.rows + board.twins + swept)
    references = {(b.dataset, b.task, r.name): (b, r) for b in boards for r in b.references}
    listed = {(b.dataset, b.task, r.name) for b in boards if b.budget == "all" for r in b.rows}
    yield from (found for key, found in references.items() if key not in listed)


def _names(board: Board, row: Row) -> Record:
    return {
        "dataset": board.dataset,
        "task": "/".join(board.task) or "all",
        "budget": "all" if row.entry.role == "reference" else board.budget,
        "method": row.entry.method,
        "variant": row.entry.variant,
        "sweep": row.entry.sweep,
        "leaky": row.entry.leaky,
        "data": "synthetic" if board.synthetic else "real",
    }


def _estimate(score: Score) -> Record:
    found = score.interval
    return {"mean": found.mean, "ci_low": found.low, "ci_high": found.high}


def _scores(board: Board, row: Row) -> Iterator[Record]:
    entry = row.entry
    exceptions = {"decision": entry.decision == "own", "columns": entry.own_columns}
    common = _names(board, row) | {
        "role": entry.role,
        "never_predicts": "/".join(row.never_predicts),
        "decision": entry.decision,
        "n_columns": entry.n_columns,
        "exception": "/".join(term for term, exempt in exceptions.items() if exempt),
    }
    for basis, scores in row.scores.items():
        for metric, score in scores.items():
            rank = board.rank(row) if (basis, metric) == (MAIN, board.scorer.primary) else None
            yield {
                **common,
                **_estimate(score),
                "part": basis.part,
                "unit": basis.unit,
                "metric": metric,
                "sd_draws": score.sd_draws,
                "n_splits": score.n_splits,
                "n_people": score.n_people,
                "rank": rank,
                "tied_with_best": row in board.tied if rank else None,
            }


def _clinical(board: Board, row: Row) -> Iterator[Record]:
    for name, scores in row.classes.items():
        group: Record = {"covariate": "class", "group": name, "n_people": scores.n_people}
        for measure in BY_CLASS:
            if score := getattr(scores, measure):
                yield group | _estimate(score) | {"measure": measure}
        if scores.net_benefit is not None:
            for threshold, benefit in zip(THRESHOLDS, scores.net_benefit, strict=True):
                yield group | {"measure": "net_benefit", "threshold": threshold, "mean": benefit}
    for subgroup in row.subgroups:
        yield _estimate(subgroup.score) | {
            "measure": board.scorer.primary,
            "covariate": subgroup.covariate,
            "group": subgroup.level,
            "n_people": subgroup.score.n_people,
        }
