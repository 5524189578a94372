"""The questions that a leaderboard is asked, answered by the intervals printed beside them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from adbench.report import wording
from adbench.report.wording import LEVEL, abridged, listed, number, span, unit
from adbench.scores.boards import Board
from adbench.scores.comparisons import Comparison
from adbench.scores.inference import ROUNDING
from adbench.scores.learning_curves import LabelsNeeded
from adbench.scores.rows import Row

NOT_TESTED = "Not tested."
MOST_NAMED = 5
NEARLY = 0.05  # a single column this close to the best score is suspect
ABOVE_CHANCE = 1 / 3  # if its mean sensitivity is this part of the way from chance to perfect

# What the intervals and adjusted p-values allow for, by the `question` of comparisons.csv.
FAMILIES = {
    "best": f"The {LEVEL} intervals allow for every pair of the rows still in contention, since "
    "any of those could have come first.",
    "control": f"The {LEVEL} intervals are for the lead over whichever control is truly the best, "
    "and hold for all methods at once.",
    "unlabelled": f"The {LEVEL} intervals hold for all methods and their twins at once.",
    "sweep": f"The {LEVEL} intervals hold for all rows of the sweep at once.",
    "pair": f"The {LEVEL} intervals hold for all pairs at once, so they can be wider than those "
    "behind the verdicts.",
}

Answer = tuple[str, str]  # short, then its grounds


@dataclass(frozen=True)
class Verdict:
    question: str
    answer: str
    grounds: str

    @property
    def tested(self) -> bool:
        return self.answer != NOT_TESTED


def verdicts(board: Board) -> list[Verdict]:
    if not board.ranked:
        why = "Every row is leaky, swept, skipped or failed, or has no ranking score."
        return [Verdict("Which is best?", "No verdict.", why)]
    return [
        Verdict("Which is best?", *_best(board)),
        *_tuned_here(board),
        Verdict("Which cannot be told apart from it?", *_ties(board)),
        Verdict("Did unlabelled data help?", *_unlabelled(board)),
        Verdict("Does any method beat the simple controls?", *_controls(board)),
        *(
            Verdict("How far does one column get?", *_one_column(board, row))
            for row in board.ranked
            if row.entry.single_column
        ),
    ]


def labels_phrase(needed: LabelsNeeded) -> str:
    """As in "about 45 (from 15 or fewer to 110)"."""

    def count(n: float) -> str:
        if n == math.inf:
            return f"over {needed.largest_budget:,}"
        return f"{n:,.0f} or fewer" if n == needed.smallest_budget else f"{n:,.0f}"

    labels, low, high = map(count, (needed.labels, needed.low, needed.high))
    if needed.smallest_budget < needed.labels < math.inf:
        labels = f"about {labels}"
    return labels if low == high else f"{labels} (from {low} to {high})"


def _best(board: Board) -> Answer:
    best, metric = board.ranked[0], board.metric
    first = [row.name for row in board.ranked if board.rank(row) == 1]
    grounds = (
        f"{'They share' if len(first) > 1 else 'It has'} the "
        f"{'highest' if metric.higher_is_better else 'lowest'} {wording.noun(metric)}, "
        f"{_score(board, best)}{_interval(board, best)}."
    )
    if len(first) == 1 and best in board.controls:
        return f"{best.name}, a control.", grounds
    return f"{listed(first)}.", grounds


def _tuned_here(board: Board) -> Iterator[Verdict]:
    """The methods that were designed or tuned on the very cohort that ranks them."""
    datasets = [one.dataset for one in board.cohorts or [board]]
    seen = {row.name: [d for d in datasets if d in row.entry.tuned_on] for row in board.ranked}
    if by_cohorts := wording.grouped({name: listed(seen[name]) for name in seen if seen[name]}):
        claims = [
            f"{abridged(names, MOST_NAMED)} {'were' if len(names) > 1 else 'was'} "
            f"designed or tuned on {cohorts}"
            for cohorts, names in by_cohorts.items()
        ]
        grounds = f"{'; '.join(claims)}. Scores there can be optimistic."
        yield Verdict("Is this a fresh test?", "Not for every method.", grounds)


def _ties(board: Board) -> Answer:
    if not board.with_best:
        return NOT_TESTED, "Nothing else is ranked on the same people."
    best, *tied = board.tied
    behind = [c for c in board.with_best if c.significant]
    if not behind:
        rest = ""
    elif len(behind) == 1:
        rest = f" Detectably behind {best.name} is {_gap(board, behind[0])}."
    else:
        rest = (
            f" The other {len(behind)} are detectably behind {best.name}; "
            f"the nearest is {_gap(board, behind[0])}."
        )
    if not tied:
        return "None.", rest.strip()
    return f"{len(tied)} of {len(board.with_best)}:", f"{listed(row.name for row in tied)}.{rest}"


def _unlabelled(board: Board) -> Answer:
    if not board.unlabelled:
        return NOT_TESTED, "Every training row had its label."
    if not board.with_twin:
        return NOT_TESTED, "No method ran beside its labels-only twin."
    equal = [c for c in board.with_twin if max(abs(c.test.mean), c.test.error) < ROUNDING]
    helped, hurt, neither = (
        [c for c in board.with_twin if board.verdict(c) == verdict and c not in equal]
        for verdict in (1, -1, 0)
    )
    claims = [
        f"it {effect} {listed(_gap(board, c) for c in group)}"
        for effect, group in [("helped", helped), ("hurt", hurt)]
        if group
    ]
    if len(neither) > MOST_NAMED:
        nearest = max(neither, key=lambda c: board.merit(c.row) - board.merit(c.against))
        claims.append(
            f"it made no detectable difference to {len(neither)} methods, "
            f"of which the best case is {_gap(board, nearest)}"
        )
    elif neither:
        claims.append(
            f"it made no detectable difference to {listed(_gap(board, c) for c in neither)}"
        )
    if equal:
        claims.append(f"it changed the score of {listed(c.row.name for c in equal)} by exactly 0")
    grounds = f"Against the same method on labels only, {'; '.join(claims)}."
    if helped:
        return "Yes." if len(helped) == len(board.with_twin) else "For some methods.", grounds
    return "Not detectably." if neither else "No.", grounds


def _controls(board: Board) -> Answer:
    if not board.methods:
        return NOT_TESTED, "Every ranked row is a control."
    if not board.with_control:
        return NOT_TESTED, "No control was ranked on the same splits."
    top, metric = board.with_control[0], board.metric
    lead = board.merit(top.row) - board.merit(top.against)
    size = number(abs(lead), metric)
    gap = size + unit(metric, " points") if float(size) else "very slightly"
    place = "level with" if lead == 0 else f"{gap} {'ahead of' if lead > 0 else 'behind'}"
    grounds = f"The best method, {top.row.name}, is {place} the best control, {top.against.name}"
    if interval := span(top.difference, metric, signed=True):
        grounds += f" ({interval})"
    winners = [c for c in board.with_control if board.verdict(c) > 0]
    if not winners:
        if set(board.controls) <= {c.row for c in board.with_best if c.significant}:
            grounds += (
                ". The lead is borderline: this interval holds for all methods at once, while the "
                "narrower ones against the best row leave every control behind"
            )
        return "Not detectably." if lead > 0 else "No.", f"{grounds}."
    if top not in winners:
        grounds += f". A steadier lead is that of {listed(_gap(board, c) for c in winners)}"
    return f"Yes: {listed(c.row.name for c in winners)}.", f"{grounds}."


def _one_column(board: Board, row: Row) -> Answer:
    always = [column for column, share in row.chosen.items() if share == 1]
    subject = always[0] if always else "The strongest column"
    answer = f"{subject} alone reaches {_score(board, row)}."
    grounds = f"That is the {wording.noun(board.metric)} of {row.name}{_interval(board, row)}."
    if board.cohorts:
        suspects = [
            f"{next(iter(own.chosen))} in {cohort.dataset} ({_score(cohort, own)})"
            for cohort in board.cohorts
            for own in cohort.ranked
            if own.name == row.name and _nearly_best(cohort, own)
        ]
        if suspects:
            grounds += (
                f" It nearly matches the best method, or beats it, with {listed(suspects)}. "
                "Was such a column used to make the diagnosis?"
            )
        return answer, grounds
    column, share = next(iter(row.chosen.items()))
    if not always:
        grounds += f" The column was {column} in {share:.0%} of the splits."
    if _nearly_best(board, row):
        place = "No method does better" if board.rank(row) == 1 else "It nearly matches the best"
        grounds += (
            f" {place}. Was {column} used to make the diagnosis? If so, leave it out with --drop."
        )
    return answer, grounds


def _nearly_best(board: Board, row: Row) -> bool:
    others = [board.merit(other) for other in board.ranked if other is not row]
    if not others or not row.details or board.merit(row) < others[0] - NEARLY:
        return False
    counts = row.details.confusion
    tested = counts.sum(1) > 0
    sensitivities = counts.diagonal()[tested] / counts.sum(1)[tested]
    chance = 1 / len(counts)
    return bool(sensitivities.mean() > chance + ABOVE_CHANCE * (1 - chance))


def _score(board: Board, row: Row) -> str:
    return number(board.score(row).mean, board.metric) + unit(board.metric)


def _interval(board: Board, row: Row) -> str:
    limits = span(board.score(row).interval, board.metric)
    return f" ({LEVEL} interval {limits})" if limits else ""


def _gap(board: Board, c: Comparison) -> str:
    """As in "METHOD (+2.3 points, +0.4 to +4.2)"."""
    metric = board.metric
    mean = number(c.difference.mean, metric, signed=True) + unit(metric, " points")
    return f"{c.row.name} ({', '.join(filter(None, [mean, span(c.difference, metric, True)]))})"
