"""The four questions that a leaderboard is asked, answered from its tests."""

from collections.abc import Sequence

from adbench.report import wording
from adbench.report.document import Answers
from adbench.report.wording import listed, number, span, unit
from adbench.scores.boards import Board
from adbench.scores.comparisons import Comparison
from adbench.scores.inference import ALPHA

Answer = tuple[str, str]  # short, then its grounds
NOT_TESTED = "Not tested."
MOST_NAMED = 5


def answers(board: Board, title: str) -> Answers:
    if not board.ranked:
        why = "Every row is leaky, swept, skipped or failed, or has no ranking score."
        return Answers(title, [("Which is best?", "No verdict.", why)])
    questions = {
        "Which is best?": _best,
        "Which cannot be told apart from it?": _ties,
        "Did unlabelled data help?": _unlabelled,
        "Does any method beat the simple controls?": _controls,
    }
    return Answers(title, [(question, *answer(board)) for question, answer in questions.items()])


def _best(board: Board) -> Answer:
    best, metric = board.ranked[0], board.metric
    first = [row.name for row in board.ranked if board.rank(row) == 1]
    found = board.score(best).interval
    grounds = (
        f"{'They share' if len(first) > 1 else 'It has'} the "
        f"{'highest' if metric.higher_is_better else 'lowest'} {wording.noun(metric)}, "
        f"{number(found.mean, metric)}{unit(metric)}"
    )
    if interval := span(found, metric):
        grounds += f" ({wording.LEVEL} interval {interval})"
    if len(first) == 1 and best in board.controls:
        return f"{best.name}, a control.", f"{grounds}."
    return f"{listed(first)}.", f"{grounds}."


def _ties(board: Board) -> Answer:
    best, *tied = board.tied
    behind = len(board.with_best) - len(tied)
    if not board.with_best:
        return NOT_TESTED, "Nothing else is ranked on the same people."
    if not tied:
        return "None.", f"All the others are detectably behind {best.name}."
    rest = f" The other {f'{behind} are' if behind > 1 else 'one is'} detectably behind." * bool(
        behind
    )
    return f"{len(tied)} of {len(board.with_best)}:", f"{listed(row.name for row in tied)}.{rest}"


def _unlabelled(board: Board) -> Answer:
    if not board.unlabelled:
        return NOT_TESTED, "Every training row had its label."
    if not board.with_twin:
        return NOT_TESTED, "No method ran beside its labels-only twin."
    helped, hurt, neither = (
        [c for c in board.with_twin if board.verdict(c) == verdict] for verdict in (1, -1, 0)
    )
    claims = [
        f"{claim} {_gaps(board, group)}"
        for claim, group in [("it helped", helped), ("it hurt", hurt)]
        if group
    ]
    if neither:
        gaps = sorted(c.difference.mean for c in neither)
        ends = dict.fromkeys(number(gap, board.metric, signed=True) for gap in (gaps[0], gaps[-1]))
        names = listed(c.row.name for c in neither)
        if len(neither) > MOST_NAMED:
            names = f"{'the other' if claims else 'any of'} {len(neither)} methods"
        seen = "observed: " * (len(ends) > 1) + " to ".join(ends)
        claims.append(f"it made no detectable difference to {names} ({seen})")
    short = "No." if hurt and not neither else "Not detectably."
    if helped:
        short = "For some methods." if hurt or neither else "Yes."
    grounds = "; ".join(claims).removesuffix(")") + unit(board.metric, " points") + ")"
    return short, f"Against the same method on labels only, {grounds}."


def _controls(board: Board) -> Answer:
    if not board.with_control:
        return NOT_TESTED, f"No {'control' if board.methods else 'method'} was ranked."
    winners = [
        c.row.name
        for c in board.with_control
        if all(
            (c.row, control) in board.pairs and board.verdict(board.pairs[c.row, control]) > 0
            for control in board.controls
        )
    ]
    top, metric = board.with_control[0], board.metric
    lead = board.merit(top.row) - board.merit(top.against)
    gap = f"{number(abs(lead), metric)}{unit(metric, ' points')}"
    place = "level with" if lead == 0 else f"{gap} {'ahead of' if lead > 0 else 'behind'}"
    grounds = f"The best method, {top.row.name}, is {place} the best control, {top.against.name}"
    if interval := span(top.difference, metric, signed=True):
        grounds += f" ({interval})"
    if winners:
        return f"Yes: {listed(winners)}.", f"{grounds}."
    if lead > 0 and top.difference.p < ALPHA:
        grounds += ", too little once every comparison in the table is allowed for"
    return "Not detectably." if lead > 0 else "No.", f"{grounds}."


def _gaps(board: Board, comparisons: Sequence[Comparison]) -> str:
    return listed(
        f"{c.row.name} ({number(c.difference.mean, board.metric, signed=True)})"
        for c in comparisons
    )
