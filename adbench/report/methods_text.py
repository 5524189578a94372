"""The methods section of a paper, written from what the run did."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from adbench import __version__
from adbench.contracts.selection import Selection
from adbench.report import terms, wording
from adbench.report.document import Passage
from adbench.report.wording import LEVEL, abridged, counted, grouped, listed
from adbench.scores.grouping import group_by
from adbench.scores.inference import STEADY_FACTOR, UNSTEADY_FACTOR
from adbench.scores.learning_curves import CLOSE
from adbench.scores.pooling import RESAMPLES, SMALLEST_STRATUM
from adbench.scores.results import Results
from adbench.scores.rows import Row
from adbench.scores.scoring import PLAIN_RESAMPLES
from adbench.store.records import CohortLabels, DatasetRecord

MAX_T = "Westfall PH, Young SS. Resampling-Based Multiple Testing. New York: Wiley; 1993."
CONFIDENCE_SET = (
    "Hansen PR, Lunde A, Nason JM. The model confidence set. Econometrica 2011;79:453-497."
)
RANKS = (
    "Demšar J. Statistical comparisons of classifiers over multiple data sets. "
    "J Mach Learn Res 2006;7:1-30."
)
NET_BENEFIT = (
    "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction "
    "models. Med Decis Making 2006;26:565-574."
)
LIBRARIES = {"scikit-learn": "scikit-learn", "torch": "PyTorch"}
MOST_COLUMNS = 12  # named in a sentence


@dataclass
class References:
    texts: list[str] = field(default_factory=list)

    def __call__(self, text: str) -> str:
        """The mark that cites a source, with a space before it; nothing without a source."""
        if text and text not in self.texts:
            self.texts.append(text)
        return f" [{self.texts.index(text) + 1}]" if text else ""


def methods_text(results: Results) -> Passage:
    """Three paragraphs, and then the references that they cite."""
    cite = References()
    parts = _cohorts(results, cite), _methods(results, cite), _statistics(results, cite)
    paragraphs = [" ".join(sentences) for sentences in parts]
    return Passage(paragraphs + [f"[{n}] {source}" for n, source in enumerate(cite.texts, 1)])


def participants(name: str, results: Results, mark: str = "") -> str:
    """One cohort's people by class, or the two cohorts' of --test-data."""
    record, labels = results.run.datasets[name], results.cohort_labels[name]
    kind = "synthetic cohort" if record.synthetic else "cohort"
    title = mark if name in ("synthetic", "table") else f" {name}{mark}"
    if record.kind == "table":
        inputs = counted(len(record.features), "feature")
    else:
        inputs = counted(record.n_samples, "scan")
    if (tested := separate_test_set(labels)) is None:
        people = _people(record.n_people, record.counts)
        return f"The {kind}{title} comprised {people}, with {inputs}."
    return (
        f"Methods were trained on a {kind}{title} of {_side(record, labels, ~tested)}, and tested "
        f"on a separate cohort of {_side(record, labels, tested)}. Together they gave {inputs}."
    )


def separate_test_set(labels: CohortLabels) -> np.ndarray | None:
    """Which rows came from --test-data, if any did."""
    source = labels.covariates.get("source")
    tested = None if source is None else (source == "--test-data").to_numpy(bool)
    return tested if tested is not None and tested.any() else None


def subgroup_covariates(results: Results) -> list[str]:
    return list(dict.fromkeys(group.covariate for row in results.rows for group in row.subgroups))


def design(results: Results) -> Iterator[str]:
    """How people were split, and how many kept their labels."""
    splits = {
        name: record.validation.replace(", stratified by person", " of people, stratified by class")
        for name, record in results.run.datasets.items()
        if separate_test_set(results.cohort_labels[name]) is None
    }
    if splits:
        yield (
            f"Every method was tested on the same splits ({_by_cohort(splits)}), and nobody was "
            "in both a training set and its test set."
        )
    limited = (board for board in results.boards if board.budget != "all")
    if budgets := group_by(limited, lambda board: board.dataset):
        each = {name: dict.fromkeys(str(b.budget) for b in own) for name, own in budgets.items()}
        sizes = _by_cohort({name: f"{listed(own, 'or')} people" for name, own in each.items()})
        yield (
            f"In each training set, {sizes} kept their labels and the rest were treated as "
            "unlabelled. They were drawn at random in proportion to class, with "
            f"{counted(results.run.suite.draws, 'label draw')} for each training set and size."
        )
    if any(board.budget == "all" for board in results.boards):
        yield f"Methods were {'also ' if budgets else ''}trained on every label."
    if names := dict.fromkeys(row.name for b in results.boards for row in b.scored(b.references)):
        yield f"As an unranked reference, {listed(names)} was also trained on every label."


def _cohorts(results: Results, cite: References) -> Iterator[str]:
    records = results.run.datasets
    for name, record in records.items():
        yield participants(name, results, cite(record.credit))
        if excluded := sum(record.exclusions.values()):
            reasons = "; ".join(f"{why}: {n:,}" for why, n in record.exclusions.items() if n)
            yield f"A further {counted(excluded, 'sample')} had been excluded ({reasons})."
        yield from _left_out(record)
        if record.preparation:
            yield record.preparation
    tasks = dict.fromkeys(
        " against ".join(board.task)
        for board in results.boards
        if any(b.task != records[b.dataset].classes for b in results.boards)
    )
    if tasks:
        yield f"The {'tasks were' if len(tasks) > 1 else 'task was'} {listed(tasks)}."
    if patterns := results.run.suite.drop:
        yield f"We left out the columns that match {listed(patterns)}."
    yield from design(results)
    yield f"The random seed was {results.run.suite.seed}."


def _left_out(record: DatasetRecord) -> Iterator[str]:
    """The columns that the authors chose not to use."""
    columns = grouped(record.dropped)
    if Selection.UNASKED in columns:
        yield f"We chose the features by name: {abridged(record.features, MOST_COLUMNS)}."
    if dropped := columns.get(Selection.DROPPED):
        yield f"We left out {abridged(dropped, MOST_COLUMNS)}."


def _methods(results: Results, cite: References) -> Iterator[str]:
    run, rows = results.run, terms.representatives(results)
    versions = [f"{title} {run.versions[n]}" for n, title in LIBRARIES.items() if n in run.versions]
    using = f" ({', '.join(versions)})" if versions else ""
    version = run.versions.get("adbench-neuro") or run.versions.get("adbench", __version__)
    yield f"The evaluation used adbench {version}{using}."
    kinds = {row.name: "control" if row.entry.role == "control" else "method" for row in rows}
    for kind in ("method", "control"):
        if named := [_described(row, cite) for row in rows if kinds[row.name] == kind]:
            yield f"The {kind}{'s were' if len(named) > 1 else ' was'} {listed(named)}."
    yield from run.notes
    yield from terms.inputs(results)
    yield from terms.preprocessing(results)
    yield from terms.decisions(results)
    if any(board.twins for board in results.boards):
        yield (
            "To measure the effect of unlabelled data, each method that can use it was fitted "
            "again as its own twin, with the same settings, seeds and preprocessing, but the "
            "labelled inputs in place of the unlabelled ones."
        )
    if swept := dict.fromkeys(row.entry.method for row in results.rows if row.entry.variant):
        yield f"Variants of {listed(swept)} with other settings were scored, but not ranked."
    yield from terms.tuning(results)
    yield terms.changed_settings(results)


def _described(row: Row, cite: References) -> str:
    summary = row.entry.summary.rstrip(".")
    return row.name + (f" ({summary})" if summary else "") + cite(row.entry.citation)


def _statistics(results: Results, cite: References) -> Iterator[str]:
    metric = results.scorer.metrics[results.scorer.primary]
    scores = [board.score(row) for board in results.boards for row in board.scored(board.rows)]
    drawn = any(len(score.cohorts[0].draws) > 1 for score in scores)
    yield (
        "Test predictions were pooled over folds and scored, counting each person's first tested "
        f"sample{', and the scores of the label draws were averaged' if drawn else ''}. "
        f"Methods were ranked by {wording.noun(metric)}."
    )
    yield from dict.fromkeys(_averaging(results))
    repeats = dict.fromkeys(
        "label draws" if len(score.cohorts[0].draws) > 1 else "folds (where there was one draw)"
        for score in scores
        if score.n_splits > 1
    )
    people = f"{STEADY_FACTOR} times the bootstrap variance"
    if drawn:
        people = (
            f"{STEADY_FACTOR} to {UNSTEADY_FACTOR} times the bootstrap variance common to all "
            "draws (more where predictions varied more between draws)"
        )
    fits = f", plus that of the mean over {' or '.join(repeats)}" if repeats else ""
    yield (
        f"People were resampled {RESAMPLES if metric.weighted else PLAIN_RESAMPLES:,} times "
        f"(within class, if each had {SMALLEST_STRATUM} or more), with the same resamples for "
        "every method. Since the bootstrap does not refit, the variance of a score or paired "
        f"difference was taken as {people}{fits}. "
        f"The {LEVEL} intervals and two-sided tests used Student's distribution, with "
        "Satterthwaite's degrees of freedom."
    )
    if any(board.pairs or board.with_twin for board in results.boards):
        yield (
            f"Intervals of differences were made simultaneous by the max-T method{cite(MAX_T)}, "
            f"separately for comparisons {listed(_families(results))}. A difference was called "
            "detectable when its interval excluded zero. Comparisons with the best method stepped "
            f"down as in the model confidence set{cite(CONFIDENCE_SET)}. Nothing was corrected "
            "across numbers of labels, tasks or cohorts."
        )
    if results.averages:
        yield "Means over cohorts weighed each equally, and treated the cohorts as fixed."
    if unlike := dict.fromkeys(name for board in results.averages for name in board.not_averaged):
        nouns = listed(wording.noun(results.scorer.metrics[name]) for name in unlike)
        yield f"We did not average {nouns}, whose definitions depend on the number of classes."
    if results.rankings:
        yield (
            "Mean ranks over cohorts were compared by Friedman's test and Nemenyi's critical "
            f"difference{cite(RANKS)}."
        )
    if any(scores.net_benefit is not None for r in results.rows for scores in r.classes.values()):
        yield (
            "Calibration slope and intercept, sensitivity at 90% specificity and net "
            f"benefit{cite(NET_BENEFIT)} were computed from the probabilities."
        )
    if covariates := subgroup_covariates(results):
        yield f"The ranking score was also computed by {listed(covariates)}."
    if results.labels_needed:
        yield (
            f"The labels needed to come within {100 * CLOSE:g} points of the score with every "
            "label were interpolated on a logarithmic scale."
        )


def _families(results: Results) -> Iterator[str]:
    """The kinds of comparison that the report makes."""
    boards = results.boards
    made = {
        "with the best method": any(board.with_best for board in boards),
        "with the best control": any(board.with_control for board in boards),
        "with twins": any(board.with_twin for board in boards),
        "within each set of variants": any(board.sweeps for board in boards),
        "of all pairs": any(board.pairs for board in boards),
    }
    return (family for family, present in made.items() if present)


def _averaging(results: Results) -> Iterator[str]:
    pairs = [board for board in results.boards if len(board.task) == 2]
    if positives := dict.fromkeys(board.task[1] for board in pairs):
        which = listed(positives) if len(positives) == 1 else "the second one named"
        yield f"With two classes, {which} was the positive class."
    if len(pairs) < len(results.boards):
        yield (
            "With more than two classes, scores of a class against the rest, such as AUC and "
            "sensitivity, were averaged with equal weight for each class."
        )


def _people(n: int, counts: Mapping[str, int]) -> str:
    groups = [f"{count:,} in class {label}" for label, count in counts.items()]
    if unknown := n - sum(counts.values()):
        groups.append(f"{unknown:,} without a label")
    return f"{counted(n, 'person', 'people')} ({listed(groups)})"


def _side(record: DatasetRecord, labels: CohortLabels, rows: np.ndarray) -> str:
    n, counts = len(np.unique(labels.people[rows])), labels.counts(len(record.classes), rows)
    return _people(n, dict(zip(record.classes, counts, strict=True)))


def _by_cohort(phrases: Mapping[str, str]) -> str:
    """One phrase, or each with the cohorts that it is true of."""
    cohorts = grouped(phrases)
    if len(cohorts) == 1:
        return next(iter(cohorts))
    return listed(f"{phrase} in {listed(names)}" for phrase, names in cohorts.items())
