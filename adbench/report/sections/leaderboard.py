"""Every score with its interval, and the methods' ranks over several cohorts."""

from collections.abc import Iterator, Mapping, Sequence

from adbench.contracts.blocks import Cell, Figure, Table
from adbench.contracts.metric import Metric
from adbench.report import cells, wording
from adbench.report.document import Leaderboard
from adbench.report.figures import kinds
from adbench.report.figures.axes import Axis
from adbench.report.figures.ranks import critical_difference
from adbench.report.figures.series import informative, series
from adbench.report.wording import LEVEL, UNDEFINED, counted, decimal, listed
from adbench.scores.averages import MeanRanks
from adbench.scores.boards import Board
from adbench.scores.rows import MAIN, Basis, Row
from adbench.scores.scoring import Score

OTHER_BASES = {
    Basis("test", "scan"): "Scores on every test row, not only each person's first",
    Basis("train", "person"): "Scores on the labelled training people",
    Basis("train", "scan"): "Scores on every labelled training row",
}
TIED = (
    "* The best row, and those that cannot be told apart from it. The test is paired, so a row "
    "that varies more can tie from further behind."
)


def tables(board: Board) -> Iterator[Table]:
    if board.rows:
        yield leaderboard(board)
    for basis in OTHER_BASES:
        if any(basis in row.scores for row in board.rows):
            yield leaderboard(board, basis)


def leaderboard(board: Board, basis: Basis = MAIN) -> Leaderboard:
    main = basis == MAIN
    rows = [row for row in board.rows if basis in row.scores]
    unranked = [row for row in board.references + board.twins if basis in row.scores]
    primary = board.scorer.primary
    metrics = {
        name: metric
        for name, metric in board.scorer.metrics.items()
        if name == primary or any(row.score(name, basis) for row in rows)
    }
    redrawn = any(score.sd_draws >= 0 for row in rows if (score := row.score(primary, basis)))

    def line(row: Row) -> list[Cell]:
        rank = cells.rank(board, row)
        tied = main and rank.strong
        found = [rank, cells.name(row, strong=tied)] if main else [cells.name(row)]
        for name, metric in metrics.items():
            strong = tied and name == primary
            found.append(cells.score(row.score(name, basis), metric, strong=strong))
        if redrawn:
            found += _stability(row.score(primary, basis), board.metric)
        return found

    header = ["Method", *(metric.label for metric in metrics.values())]
    notes = [_procedure(board, rows, metrics, basis), *cells.positive_note(board)]
    if redrawn:
        header += ["SD", "Variance"]
        notes.append(
            f"SD and variance: of one split's {wording.noun(board.metric)} over label draws, with "
            f"the fold held fixed{wording.unit(board.metric, ', in points and squared points')}."
        )
    if main:
        header.insert(0, "Rank")
        notes += _ranking_notes(board)
    return Leaderboard(
        caption="Scores" if main else OTHER_BASES[basis],
        header=header,
        rows=list(map(line, rows)),
        footer=list(map(line, unranked)),
        notes=notes,
        folded=not main,
    )


def scores_figure(board: Board, name: str) -> Iterator[Figure]:
    metric = board.scorer.metrics[name]
    scores = {row: score for row in board.rows if (score := row.score(name))}
    if not scores:
        return
    order = sorted(scores, key=lambda row: scores[row].mean, reverse=metric.higher_is_better)
    axis = Axis(metric, scores[order[0]].mean)
    rows = [
        series(row) | axis.interval(scores[row].interval) | {"control": row in board.controls}
        for row in order
    ]
    caption = (
        f"Means with their {LEVEL} intervals; squares are controls. Methods are tested on the "
        "same people, so two whose intervals overlap can still differ detectably."
    )
    yield Figure("scores", caption, kinds.forest(rows, axis), metric.label, informative(board))


def glossary(meanings: Mapping[str, str]) -> Table:
    rows = [[Cell(term), Cell(meaning)] for term, meaning in meanings.items()]
    return Table("What the metrics, classes and marks mean", ["Term", "Meaning"], rows, folded=True)


def ranks(ranking: MeanRanks) -> Iterator[Table | Figure]:
    rows = [
        [
            Cell(standing.method, method=standing.method),
            Cell(decimal(standing.mean_rank, 2), value=standing.mean_rank),
            Cell(f"{standing.wins}", value=standing.wins),
        ]
        for standing in ranking.standings
    ]
    notes = [
        f"Each of the {len(ranking.datasets)} cohorts counts once.",
        "A win is a first place, alone or shared.",
        f"Friedman's test that all methods rank alike: {cells.p_phrase(ranking.p_friedman)}.",
    ]
    yield Table("Mean ranks and wins", ["Method", "Mean rank", "Wins"], rows, notes=notes)
    mean_ranks = {standing.method: standing.mean_rank for standing in ranking.standings}
    caption = (
        "A bar joins methods whose mean ranks lie within Nemenyi's critical difference, "
        f"{ranking.critical_difference:.2f}. With the cohort as the sample, they cannot be told "
        "apart. The test covers all methods, so the figure shows them all."
    )
    spec = critical_difference(mean_ranks, ranking.critical_difference)
    yield Figure("ranks", caption, spec, "Critical difference")


def _ranking_notes(board: Board) -> list[str]:
    notes = [f"Ranks are by {wording.noun(board.metric)}.", *([TIED] if board.with_best else [])]
    if board.twins:
        notes.append("A twin is the same method on labels only, to show what unlabelled data adds.")
    if board.not_averaged:
        labels = listed(board.scorer.metrics[name].label for name in board.not_averaged)
        notes.append(f"Not averaged, since their meaning varies with the classes: {labels}.")
    return notes + cells.row_notes(board.rows + board.references + board.twins)


def _procedure(
    board: Board, rows: Sequence[Row], metrics: Mapping[str, Metric], basis: Basis
) -> str:
    score = next(filter(None, (row.score(board.scorer.primary, basis) for row in rows)), None)
    if score is None:
        return f"No row has a defined {wording.noun(board.metric)}."
    folds, draws = score.cohorts[0].splits.shape
    design = f"{counted(folds, 'fold')} × {counted(draws, 'label draw')}"
    if len(score.cohorts) > 1:
        design = f"{len(score.cohorts)} equally weighted cohorts"
    people = counted(score.n_people, "person", "people")
    text = f"Means over {design}, {people}, with {LEVEL} intervals where a score varied."
    plain = [metric.label for metric in metrics.values() if wording.scale(metric) == 1]
    if len(plain) < len(metrics):
        text += f" In percent, except {listed(plain)}." if plain else " In percent."
    if lower := [metric.label for metric in metrics.values() if not metric.higher_is_better]:
        text += f" Lower is better for {listed(lower)}."
    return text


def _stability(score: Score | None, metric: Metric) -> list[Cell]:
    if score is None:
        return [Cell(UNDEFINED)] * 2
    sd, places = score.sd_draws * wording.scale(metric), 1 if wording.scale(metric) > 1 else 4
    return [Cell(decimal(value, places), value=value) for value in (sd, sd**2)]
