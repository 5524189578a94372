"""The terms on which each method competed, in words: columns, scaling, decision and tuning."""

from collections.abc import Iterator, Mapping

from adbench.config.protocol import Protocol
from adbench.config.settings import settings_of
from adbench.contracts.blocks import Cell, Table
from adbench.report.wording import grouped, listed
from adbench.scores.results import Results
from adbench.scores.rows import Row
from adbench.store.records import DatasetRecord

PREPROCESSING = {
    "robust": "Each feature was scaled to the mean of its z-score and its rank-based normal score, "
    "and missing values were imputed by a factor model",
    "median": "Missing values were imputed by the median, and each feature was scaled to a z-score",
}
DECISIONS = {
    "balanced": "the class whose probability was largest relative to its share of the labels "
    "(or simply largest, if it was trained for equal classes)",
    "largest": "the class with the largest probability",
    "own": "the class chosen by its own published rule",
    "": "the class chosen by its own rule",
}
SOURCES = {
    "": "",
    "scans": " from the scans",
    "scores": " of scores",
    "both": " of scores and from the scans",
}
# The protocol's settings that sentences describe, so that the list of changed ones need not.
DESCRIBED = tuple(
    f"protocol.{name}" for name in ("top", "selection", "preprocessing", "decision", "holdout")
)


def terms_table(results: Results) -> Table:
    rows = [
        [
            Cell(row.name, method=row.name),
            Cell(row.entry.summary),
            Cell(", of which it used ".join(filter(None, [_columns(row, results), _taken(row)]))),
            Cell(row.entry.decision or "not recorded"),
            Cell(_tuning(row) or "not recorded"),
            Cell(_settings(row.entry.settings)),
        ]
        for row in representatives(results)
    ]
    header = ["Method", "What it is", "Columns", "Decision rule", "Tuning", "Settings"]
    return Table("Each method's terms", header, rows)


def representatives(results: Results) -> list[Row]:
    """A scored row of each method: an unswept one, if there is one."""
    rows: dict[str, Row] = {}
    for row in sorted(results.rows, key=lambda row: bool(row.entry.variant)):
        if row.scores and row.entry.role != "twin":
            rows.setdefault(row.entry.method, row)
    return list(rows.values())


def strength(record: DatasetRecord) -> str:
    """What ranks the features."""
    pearson = "absolute Pearson correlation with the class order"
    return pearson if record.ordered else "ANOVA F score"


def inputs(results: Results) -> Iterator[str]:
    rows = representatives(results)
    yield from _rule("was offered", "were offered", {r.name: _columns(r, results) for r in rows})
    if fewer := grouped({row.name: _taken(row) for row in rows}):
        uses = listed(f"{listed(names)} used {columns}" for columns, names in fewer.items())
        yield f"Of those, {uses}, judged on each split's labelled people."


def preprocessing(results: Results) -> Iterator[str]:
    rows = [row for row in representatives(results) if row.entry.n_columns is not None]
    kinds = grouped({r.name: r.entry.settings.get("protocol.preprocessing", "raw") for r in rows})
    raw = kinds.pop("raw", [])
    yield from (f"{PREPROCESSING[kind]}." for kind in kinds)
    if kinds or (not raw and any(r.kind == "table" for r in results.run.datasets.values())):
        yield "Scaling and imputation were fitted on each whole training set, without its labels."
    if raw:
        yield f"The values were given unscaled and unimputed to {listed(raw)}."


def decisions(results: Results) -> Iterator[str]:
    rules = {row.name: DECISIONS[row.entry.decision] for row in representatives(results)}
    yield from _rule("predicted", "predicted", rules)


def tuning(results: Results) -> Iterator[str]:
    rows = representatives(results)

    def named(names: list[str]) -> str:
        return "every method" if len(names) == len(rows) > 1 else listed(names)

    for how, names in grouped({row.name: row.entry.tuning.rstrip(".") for row in rows}).items():
        yield f"The settings of {named(names)} were chosen as follows: {how}."
    where = {row.name: listed(row.entry.tuned_on) for row in rows if row.entry.tuned_on}
    for cohorts, names in grouped(where).items():
        yield f"The design or tuning of {named(names)} drew on {cohorts}."


def changed_settings(results: Results) -> str:
    """Without those that a suite holds for methods which did not run."""
    suite = results.run.suite
    scopes = {"", "dataset", "protocol", *(row.entry.method for row in results.rows)}
    settings = {
        name: value
        for name, value in suite.set.items()
        if name not in DESCRIBED and name.rpartition(".")[0] in scopes
    }
    for data in suite.datasets:
        if data.name in results.run.datasets:
            settings |= {f"{data.name}.{name}": value for name, value in data.set.items()}
    if not settings:
        return "No other setting was changed from its default."
    changes = ", ".join(f"{name}={value}" for name, value in settings.items())
    return f"Settings were at their defaults, except {changes}."


def _rule(singular: str, plural: str, phrases: Mapping[str, str]) -> Iterator[str]:
    """What is true of most methods, then the exceptions."""
    if not (methods := grouped(phrases)):
        return
    usual = max(methods, key=lambda phrase: len(methods[phrase]))
    exceptions = [
        f"{listed(names)} {plural if len(names) > 1 else singular} {phrase}"
        for phrase, names in methods.items()
        if phrase != usual
    ]
    but = f", except that {listed(exceptions)}" if exceptions else ""
    yield f"Each method {singular} {usual}{but}."


def _columns(row: Row, results: Results) -> str:
    entry, records = row.entry, results.run.datasets
    if entry.own_columns:
        return "only the columns that define it"
    if entry.n_columns is None and records[entry.dataset].kind == "volume":
        return "the scans"
    if entry.n_columns is None:  # formats 1 and 2 record only what each fit took
        top = row.details.selection.size if row.details and row.details.selection else 0
    elif any(0 < entry.settings.get("protocol.top", 0) < len(r.features) for r in records.values()):
        top = entry.settings["protocol.top"]
    else:
        top = 0
    source = SOURCES[entry.settings.get("protocol.columns", "")]
    if not top:
        return f"every column{source}"
    measure = " or ".join(dict.fromkeys(map(strength, records.values())))
    basis = "all labels, test sets included" if entry.leaky else "each split's labelled people"
    return f"the {top} columns{source} with the highest {measure} on {basis}"


def _taken(row: Row) -> str:
    """The limit that the method itself sets on its columns, if any."""
    if row.entry.single_column:
        return "only the strongest"
    n = row.entry.settings.get("max_columns")
    return f"the {n} strongest at most" if isinstance(n, int) and n else ""


def _tuning(row: Row) -> str:
    entry = row.entry
    where = f"designed or tuned on {listed(entry.tuned_on)}" if entry.tuned_on else ""
    return ", ".join(filter(None, [entry.tuning.rstrip("."), where]))


def _settings(settings: Mapping[str, object]) -> str:
    """Numbers and single words only, since other text could be a path.

    The protocol's settings are the same in every row, so those at their defaults are left out.
    """
    usual = {f"protocol.{name}": value for name, value in settings_of(Protocol()).items()}
    return ", ".join(
        f"{name}={value}"
        for name, value in settings.items()
        if usual.get(name) != value
        if isinstance(value, int | float) or (isinstance(value, str) and value.isalnum())
    )
