"""From a table to a cohort: its diagnoses, then its people, then its features."""

from collections import Counter

import numpy as np
import pandas as pd

from adbench.contracts.cohort import UNLABELLED, Cohort, Source
from adbench.contracts.schema import Column
from adbench.data import prognosis
from adbench.data.tables import codes, columns, names, new_rows
from adbench.data.tables.copies import check_no_totals, copies
from adbench.data.tables.dates import read_times, time_order
from adbench.data.tables.forms import join_rows, record_column
from adbench.data.tables.labels import diagnoses, label_notes
from adbench.data.tables.layout import check_header, check_no_summary, empty_rows, tidy
from adbench.data.tables.leaks import Guard
from adbench.data.tables.people import find_people
from adbench.errors import InputError


def cohort_from_table(frame: pd.DataFrame, source: Source, like: Cohort | None = None) -> Cohort:
    """The cohort in a table with a row per sample; docs/data.md gives the rules.

    With `like`, it is a test set for that cohort, and has its features and classes.
    """
    worded = [column.name for column in like.columns if column.categories] if like else []
    table = tidy(frame, [*filter(None, (source.label, source.subject, source.site)), *worded])
    check_header(table)
    label, subject, site, time = _key_columns(table, source)
    notes = list(frame.attrs.get("notes", ()))
    table = join_rows(table, label, notes)
    roles = {site: "the site", time: "the time", subject: "the person", label: "the diagnosis"}
    schema = like.schema if like else None
    dropped = columns.not_features(table, {n: roles[n] for n in roles if n}, source, schema)

    check_no_summary(table[label])
    written = codes.without(table[label], codes.stated_for(label, source.missing)[0])
    wanted = source.classes or (like.classes if like and not source.outcome else ())
    y, classes, ordered = diagnoses(written, wanted, partial=bool(like))
    if (y == UNLABELLED).all():
        raise InputError(f"Column '{label}' holds no diagnosis. Check --label.")
    notes += label_notes(written, y, classes)
    if source.classes:
        classes, ordered = classes[: len(source.classes)], True
    elif not (ordered or like or source.outcome):
        notes.append("The classes have no order. If they are stages, order them with --classes.")
    measures = [name for name in table.columns if name not in dropped]
    check_no_totals(table[measures], y)
    blank = (y == UNLABELLED) & empty_rows(table[measures])
    unlisted = y >= len(classes)
    if source.outcome:  # a later visit of such a class still shows who was followed
        y, blank, unlisted = np.where(unlisted, -2, y), blank & False, unlisted & False
    exclusions = Counter({"class not in --classes": unlisted.sum()})
    exclusions["no diagnosis and no values"] = blank.sum()
    if not (kept := ~unlisted & ~blank).all():
        table, y, written = table[kept], y[kept], written[kept]

    who, subject = find_people(table, y, subject, site, dropped, source, notes)
    preparation, future, keys = "", set(), {"person": subject, "site": site}
    if source.outcome:
        order = time_order(table, who)  # for visits that --time does not tell apart
        table, y = table.iloc[order], y[order]
        times = read_times(table[time], source.missing) if time else None
        visits = table[[name for name in measures if name not in dropped]]
        first = prognosis.progression(visits, y, classes, ordered, who, times, source)
        table, who, y = table.iloc[first.rows], who[first.rows], first.y
        classes, ordered = prognosis.CLASSES, True
        dropped |= {n: why for n, why in first.dropped.items() if not source.selection.insists(n)}
        future = {*first.dropped, None if first.from_visits else time} - {None, site}
        keys |= {"time": time} if first.from_visits and time in dropped else {}
        exclusions.update(first.exclusions)
        notes, preparation = [*notes, *first.notes], first.description

    if schema:
        features = new_rows.apply(table, schema, source)
    else:
        leak = Guard(y, classes, source.tasks, None if source.outcome else written)
        features = columns.decide(table, dropped, who, source, leak)
    dropped |= features.dropped
    x = np.array(list(features.values.values())).T
    notes += [*features.notes, *_gaps(pd.DataFrame(features.values, copy=False), y)]
    copied = copies(x, y, table.index, who if subject else None)
    exclusions["copy of another row"] = copied.sum()
    rows = np.flatnonzero(~copied)
    rows = rows[time_order(table.iloc[rows] if copied.any() else table, who[rows])]
    key_columns = [Column(name, role) for role, name in keys.items() if name]
    covariates = columns.covariates(table.drop(columns=list(future)), features.values, site, label)
    return Cohort(
        x=x if np.array_equal(rows, np.arange(len(x))) else x[rows],
        y=y[rows],
        people=who[rows],
        identified=bool(subject),
        classes=classes,
        ordered=like.ordered if like else ordered,
        features=tuple(features.values),
        columns=like.columns if like else (*key_columns, *features.schema),
        covariates=covariates.iloc[rows].reset_index(drop=True),
        exclusions={reason: int(count) for reason, count in exclusions.items() if count},
        dropped={name: dropped[name] for name in table.columns if name in dropped},
        notes=tuple(notes),
        preparation=preparation,
    )


def _key_columns(
    table: pd.DataFrame, source: Source
) -> tuple[str, str | None, str | None, str | None]:
    """The columns for the diagnosis, the person, the site and the time."""
    if not source.label:
        if likely := names.with_role(table, "label"):
            raise InputError(f"Name the diagnosis column, as in --label '{likely}'.")
        listed = names.listed(table.columns, 30)
        raise InputError(f"Name the diagnosis column with --label. The columns are: {listed}.")
    label = names.find(source.label, table.columns)
    named = source.subject, source.site, source.time
    subject, site, time = (name and names.find(name, table.columns) for name in named)
    if label in (subject, site):
        raise InputError(f"Column '{label}' cannot be both the diagnosis and a person or site.")
    if not subject and any(names.key(name).startswith("redcap") for name in table.columns):
        subject = record_column(table)
    return label, subject, site or names.with_role(table, "site", (label, subject)), time


def _gaps(x: pd.DataFrame, y: np.ndarray) -> list[str]:
    """Refuse a table whose diagnoses and values lie in different rows."""
    labelled = y != UNLABELLED
    pooled = x.columns[x[~labelled].notna().any()]
    apart = [name for name in pooled if x[name].isna().to_numpy()[labelled].all()]
    if len(apart) >= x.shape[1] / 3:
        raise InputError(
            f"No row that has a diagnosis has a value for {','.join(apart[:10])}. Put each visit's "
            "diagnosis and values in one row, or leave those columns out with --drop."
        )
    if count := (empty_rows(x) & labelled).sum():
        return [f"Samples with a diagnosis but no value in any feature are kept: {count}."]
    return []
