"""From a table to a cohort, and from new people's rows to that cohort's features."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from adbench.cohort import UNLABELLED, Cohort, Source
from adbench.errors import InputError, unknown
from adbench.tables import encoding, leaks, names, people
from adbench.tables.cells import words
from adbench.tables.labels import diagnoses, stage
from adbench.tables.layout import SUMMARY, tidy

IDENTIFIER = "looks like an identifier"


def cohort_from_table(frame: pd.DataFrame, source: Source) -> Cohort:
    """The cohort in a table with a row per sample. docs/data.md gives the rules."""
    table = tidy(frame, filter(None, (source.label, source.subject, source.site)))
    label = names.find(source.label or _ask_for_label(table), table.columns)
    subject = source.subject and names.find(source.subject, table.columns)
    site = names.find(source.site, table.columns) if source.site else _with_role(table, "site")
    if label in (subject, site):
        raise InputError(f"Column '{label}' cannot be both the diagnosis and a person or site.")
    y, classes, ordered = _labels(table[label], source.classes)
    notes = _label_notes(table[label], y, classes, ordered or bool(source.classes))
    exclusions = {}
    if source.classes:
        chosen = y < len(source.classes)
        exclusions["class not in --classes"] = int((~chosen).sum())
        table, y, classes, ordered = table[chosen], y[chosen], tuple(source.classes), True

    roles = {site: "the site", subject: "the person", label: "the diagnosis"}
    dropped = {name: reason for name, reason in roles.items() if name}
    insisted = _named(source.features, table, whole=False)
    dropped = _bookkeeping(table, {*dropped, *insisted}) | dropped
    if not subject:
        subject = people.person_column(table, [n for n in dropped if dropped[n] == IDENTIFIER])
        dropped |= {subject: "the person"} if subject else {}
    unwanted = _named(source.drop, table, whole=True)
    for name in table.columns:
        if name in unwanted or (insisted and name not in insisted):
            dropped.setdefault(name, "named in --drop" if name in unwanted else "not in --features")
    columns = {name: table[name] for name in table.columns if name not in dropped}
    if not subject or table[subject].is_unique:
        for name in () if source.subject else columns.keys() - insisted:
            people.check_no_hidden_people(columns[name], y)
    features = _features(columns, y, insisted, dropped, notes)

    x = np.array(list(features.values())).T
    leaks.check_no_totals(x, y, table.index, list(features))
    valueless = np.isnan(x).all(axis=1)
    blank, copied = valueless & (y == UNLABELLED), leaks.copies(x, y, table.index)
    exclusions |= {"no diagnosis and no values": blank.sum(), "copy of another row": copied.sum()}
    rows = np.flatnonzero(~blank & ~copied)
    if subject:
        who = people.people_in(table[subject].iloc[rows])
        order = people.time_order(table.iloc[rows] if len(rows) < len(x) else table, who)
        rows, who = rows[order], who[order]
    else:
        who = np.array([f"row{number}" for number in range(1, len(rows) + 1)])
        notes.append("No column identifies people, so each row counts as a different person.")
    if not source.subject and len(set(who)) < len(who):
        notes.append(f"Rows are grouped into people by '{subject}'; --subject names another.")
    if count := valueless[rows].sum():
        notes.append(f"Samples with a diagnosis but no value in any feature are kept: {count}.")
    covariates = _covariates(table, columns, site, exclude=(label, subject))
    return Cohort(
        x=x if np.array_equal(rows, np.arange(len(x))) else x[rows],
        y=y[rows],
        people=who,
        classes=classes,
        ordered=ordered,
        features=tuple(features),
        covariates=covariates.iloc[rows].reset_index(drop=True),
        exclusions={reason: int(count) for reason, count in exclusions.items() if count},
        dropped={name: dropped[name] for name in table.columns if name in dropped},
        notes=tuple(notes),
    )


def features_from_table(
    frame: pd.DataFrame, features: Sequence[str], subject: str | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """New people's values of a cohort's `features`, and who they are if a column says.

    Columns are matched by name, and others are ignored. Rows keep their order.
    """
    table = tidy(frame, [subject] if subject else [])
    present = set(table.columns)

    def origin(feature: str) -> str:
        whole = feature in present or any(c.casefold() == feature.casefold() for c in present)
        return feature if whole else feature.split("=")[0]

    origins = [origin(feature) for feature in features]
    if absent := [n for n in dict.fromkeys(origins) if not names.matching(n, present)]:
        listed = ", ".join(absent[:10]) + (f" and {len(absent) - 10} more" if absent[10:] else "")
        raise InputError(
            f"The table lacks columns that the training data has: {listed}. Add or rename them, "
            "or train without them, using --drop or --features."
        )
    columns: dict[str, pd.Series] = {}
    for name, group in groupby(zip(origins, features, strict=True), key=lambda pair: pair[0]):
        column, wanted = table[names.find(name, present)], [feature for _, feature in group]
        if wanted == [name]:
            columns[name] = encoding.as_numbers(column)
        else:
            encoded = encoding.encoded_like(column, [f.split("=", 1)[1] for f in wanted])
            columns |= dict(zip(wanted, map(pd.Series, encoded), strict=True))
    encoding.without_codes(columns)
    x = np.array([columns[feature].to_numpy() for feature in features]).T
    if not subject:
        used = {names.find(name, present) for name in origins}
        reasons = _bookkeeping(table, used)
        subject = people.person_column(table, [n for n in reasons if reasons[n] == IDENTIFIER])
    return x, people.people_in(table[names.find(subject, present)]) if subject else None


def _ask_for_label(table: pd.DataFrame) -> str:
    likely = _with_role(table, "label")
    if likely:
        raise InputError(f"Name the diagnosis column, as in --label '{likely}'.")
    listed = ", ".join(table.columns[:30]) + (", …" if table.shape[1] > 30 else "")
    raise InputError(f"Name the diagnosis column with --label. The columns are: {listed}.")


def _labels(column: pd.Series, wanted: Sequence[str]) -> tuple[np.ndarray, tuple[str, ...], bool]:
    y, classes, ordered = diagnoses(column, wanted)
    for place, name in enumerate(classes):
        if name not in wanted and SUMMARY.fullmatch(name) and (y == place).sum() < 5:
            raise InputError(
                f"Row {column.index[y == place][0]} is a summary, not a person: column "
                f"'{column.name}' says '{name}'. Delete the row."
            )
    if not classes:
        raise InputError(f"Column '{column.name}' holds no diagnosis. Check --label.")
    return y, classes, ordered


def _label_notes(
    column: pd.Series, y: np.ndarray, classes: Sequence[str], ordered: bool
) -> list[str]:
    read = dict(zip(column[y >= 0], y[y >= 0], strict=True))
    renamed = sorted(
        f"{word} as {classes[place]}"
        for word, place in read.items()
        if stage(word) and word.casefold() != classes[place].casefold()
    )
    notes = [f"Diagnoses were read as follows: {', '.join(renamed)}."] if renamed else []
    if not ordered:
        notes.append("The classes have no order. If they are stages, order them with --classes.")
    return notes


def _with_role(table: pd.DataFrame, role: str, exclude: Iterable[object] = ()) -> str | None:
    return next((n for n in table.columns if n not in exclude and names.role(n) == role), None)


def _named(wanted: Sequence[str], table: pd.DataFrame, whole: bool) -> set[str]:
    """The columns in --features or --drop. `column=value` names only part of a column."""
    found = set()
    for name in wanted:
        given = name.casefold()
        columns = {
            column
            for column in table.columns
            if given in (column.casefold().split(cut)[0] for cut in ("\n", "=", names.REPEATED))
        }
        partly = {column for column in table.columns if column.casefold() == given.split("=")[0]}
        if not columns | partly:
            raise unknown("column", name, table.columns)
        found |= columns if whole else columns or partly
    return found


def _bookkeeping(table: pd.DataFrame, spared: set[str]) -> dict[str, str]:
    """The columns that describe the record and not the person, with the reason."""
    reasons = {}
    for name in table.columns:
        column, role = table[name], names.role(name)
        if name in spared:
            continue
        if column.isna().all():
            reasons[name] = "empty"
        elif name.startswith(names.UNNAMED):
            reasons[name] = "has no header"
        elif role in ("site", "visit", "phase"):
            reasons[name] = f"names the {role}"
        elif role not in ("person", "identifier") and people.is_date(column):
            reasons[name] = "a date"
        elif people.is_identifier(column):
            reasons[name] = IDENTIFIER
    return reasons


def _features(
    columns: dict[str, pd.Series],
    y: np.ndarray,
    insisted: set[str],
    dropped: dict[str, str],
    notes: list[str],
) -> dict[str, np.ndarray | pd.Series]:
    """Encode the columns, which are cleaned in place, and add to `dropped` and `notes`."""
    for name in columns:
        if name.endswith(names.REPEATED):
            name = name.split(names.REPEATED)[0]
            raise InputError(f"Two columns are called '{name}'. Rename one, or --drop '{name}'.")
        columns[name] = encoding.measured(columns[name])
    if coded := encoding.without_codes(columns):
        notes.append(f"Codes such as 999 or -9 were read as missing in: {', '.join(coded)}.")
    features: dict[str, np.ndarray | pd.Series] = {}
    for name, column in columns.items():
        categories = [] if column.dtype == float else encoding.categories(column)
        if categories is None:
            dropped[name] = "free text"
        elif (reason := leaks.reveals(column, y)) and name not in insisted:
            dropped[name] = reason
            notes.append(f"'{name}' {reason}, so it is no feature unless --features names it.")
        else:
            notes += [f"'{name}' {reason}, so scores will be inflated."] if reason else []
            features |= encoding.indicators(column, categories) if categories else {name: column}
    if not features:
        reasons = "; ".join(f"{name}: {why}" for name, why in list(dropped.items())[:12])
        raise InputError(f"No column is left to be a feature ({reasons}).")
    return features


def _covariates(
    table: pd.DataFrame, cleaned: dict[str, pd.Series], site: str | None, exclude: Sequence[object]
) -> pd.DataFrame:
    found = {}
    for role in ("sex", "age", "site", "phase", "education", "race"):
        name = site if role == "site" else _with_role(table, role, exclude)
        if not name or (column := cleaned.get(name, table[name])).isna().all():
            continue
        if role in ("age", "education"):
            found |= {role: column} if column.dtype == float else {}
        elif role == "sex" and names.key(name).endswith("male"):
            sexes = ("male", "female") if "female" in name.lower() else ("female", "male")
            answers = {"0": sexes[0], "no": sexes[0], "1": sexes[1], "yes": sexes[1]}
            found[role] = words(column).str.casefold().map(answers)
        else:
            found[role] = encoding.spelled(words(column))
    return pd.DataFrame(found, table.index)
