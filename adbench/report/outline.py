"""The order of the report, and the reader's choices under which each part is shown."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from adbench.report import wording
from adbench.report.cautions import cautions, faults
from adbench.report.cells import TAGS, method_of
from adbench.report.checklist import checklist
from adbench.report.document import Block, Choices, Command, Document, Part, Section, Verdicts
from adbench.report.extras import Analyst
from adbench.report.figures.series import palette_of
from adbench.report.methods_text import methods_text
from adbench.report.sections import cohort, costs, differences, errors, leaderboard
from adbench.report.sections.features import selected_features
from adbench.report.sections.published import published
from adbench.report.sections.subgroups import subgroups
from adbench.report.sections.sweeps import sweeps
from adbench.report.terms import terms_table
from adbench.report.verdicts import verdicts
from adbench.report.wording import counted
from adbench.scores.averages import AVERAGE
from adbench.scores.boards import Board
from adbench.scores.grouping import group_by
from adbench.scores.results import Results
from adbench.store.records import Run


def document_of(results: Results, analyst: Analyst, class_names: Mapping[str, str]) -> Document:
    """`class_names` spells out abbreviated classes."""
    metrics = list(results.scorer.metrics.values())
    classes = {name for board in results.boards for name in board.task}
    terms = {metric.label: metric.summary for metric in metrics if metric.summary}
    terms |= {name: full for name, full in class_names.items() if full and name in classes}
    terms |= TAGS
    sections = [
        Section(title, shown)
        for title, parts in _sections(results, analyst, terms).items()
        if (shown := [part for part in parts if part.blocks])
    ]
    scored = [row for row in results.rows if row.scores]
    return Document(
        title=_title(results.run),
        subtitle=_subtitle(results),
        cautions=[*cautions(results), *faults("analysis", analyst.faults)],
        sections=sections,
        metrics=metrics,
        methods=list(dict.fromkeys(map(method_of, scored))),
        meanings=terms | {row.name: row.entry.summary for row in scored if row.entry.summary},
    )


def _sections(
    results: Results, analyst: Analyst, terms: Mapping[str, str]
) -> dict[str, list[Part]]:
    run, boards, every = results.run, results.boards, results.averages + results.boards
    palette = palette_of(boards)

    def standings(board: Board) -> list[Block]:
        context = cohort.introduction(board, run.datasets, terms)
        return [Verdicts(context, verdicts(board)), *leaderboard.tables(board)]

    def learned(board: Board) -> list[Block]:
        return [*selected_features(board, run.datasets[board.dataset]), *analyst.blocks(board)]

    def stability(board: Board, metric: str) -> list[Block]:
        return [*costs.spread(board, metric), *costs.time(board, metric, palette)]

    return {
        "Leaderboard": [
            *_each(every, standings),
            *_each_metric(every, leaderboard.scores_figure),
            Part([leaderboard.glossary(terms)]),
        ],
        "Ranks over cohorts": list(_rankings(results)),
        "Differences": _each(every, differences.between_methods),
        "Unlabelled data": _each(every, differences.from_twins),
        "Published figures": [_of_task(task, published(task, run)) for task in _tasks(boards)],
        "Errors and calibration": [
            *_each(boards, errors.sensitivities),
            *_each(boards, partial(errors.figures, palette=palette)),
            *_each(boards, errors.against_the_rest),
        ],
        "Subgroups": _each(boards, partial(subgroups, palette=palette)),
        "Labels and time": [
            *(
                _of_task(task, costs.budgets(task, name, palette), metric.label)
                for task in _tasks(every)
                for name, metric in results.scorer.metrics.items()
            ),
            *(_of_task(t, costs.labels_needed(t, results.labels_needed)) for t in _tasks(boards)),
            *_each_metric(boards, stability),
        ],
        "Sweeps": _each(boards, partial(sweeps, palette=palette)),
        "What was learned": _each(boards, learned),
        "Cohort": [
            Part([cohort.overview(run.datasets)]),
            *(
                Part(
                    [*cohort.description(data)], wording.cohort(name, data.synthetic), Choices(name)
                )
                for name, data in run.datasets.items()
            ),
        ],
        "Methods": [Part([methods_text(results), terms_table(results)])],
        "TRIPOD+AI": [Part([checklist(results)])],
        "Reproduce": [Part([*_reproduce(run)])],
    }


def _of_board(board: Board, blocks: Iterable[Block], metric: str = "") -> Part:
    choices = Choices(board.dataset, "/".join(board.task), str(board.budget), metric)
    return Part(list(blocks), wording.title(board), choices, board.synthetic)


def _of_task(boards: Sequence[Board], blocks: Iterable[Block], metric: str = "") -> Part:
    """A part that is about all of a task's budgets."""
    part = _of_board(boards[0], blocks, metric)
    return replace(part, title=wording.subject(boards[0]), choices=part.choices._replace(budget=""))


def _each(boards: Sequence[Board], blocks: Callable[[Board], Iterable[Block]]) -> list[Part]:
    return [_of_board(board, blocks(board)) for board in boards]


def _each_metric(
    boards: Sequence[Board], blocks: Callable[[Board, str], Iterable[Block]]
) -> list[Part]:
    return [
        _of_board(board, blocks(board, name), metric.label)
        for board in boards
        for name, metric in board.scorer.metrics.items()
    ]


def _tasks(boards: Sequence[Board]) -> Iterable[list[Board]]:
    return group_by(boards, lambda board: (board.dataset, board.task)).values()


def _rankings(results: Results) -> Iterator[Part]:
    metric = results.scorer.metrics[results.scorer.primary]
    for ranking in results.rankings:
        title = f"By {wording.noun(metric)}, {ranking.budget} labels"
        choices = Choices(AVERAGE, budget=str(ranking.budget))
        yield Part([*leaderboard.ranks(ranking)], title, choices, results.synthetic)


def _reproduce(run: Run) -> Iterator[Block]:
    yield Command(run.command)
    yield "Paths are replaced by placeholders. run.json holds the resolved suite."
    facts = {
        "Versions": [f"{name} {version}" for name, version in run.versions.items()],
        "Hardware": [f"{name}: {value}" for name, value in run.hardware.items()],
        "Data hashes": [f"{name} {record.hash}" for name, record in run.datasets.items()],
    }
    yield from (f"{name}: {', '.join(items)}." for name, items in facts.items() if items)


def _title(run: Run) -> str:
    """The cohort, if it is the user's own table or one that they named, and else the suite."""
    (name, record), *others = run.datasets.items()
    own = not others and (name == "table" or name != record.plugin)
    return wording.cohort(name, record.synthetic) if own else run.suite.name


def _subtitle(results: Results) -> str:
    run, records = results.run, results.run.datasets
    names = [wording.cohort(name, record.synthetic) for name, record in records.items()]
    cohorts = wording.listed(names) if len(names) < 4 else counted(len(names), "cohort")
    methods = {method_of(row) for board in results.boards for row in board.members}
    facts = [
        f"Suite {run.suite.name}" if cohorts == _title(run) else cohorts,
        counted(sum(record.n_people for record in records.values()), "person", "people"),
        counted(len(methods), "method"),
    ]
    if any(board.budget != "all" for board in results.boards):
        facts.append(counted(run.suite.draws, "label draw"))
    return " · ".join(facts)
