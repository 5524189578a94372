"""Joining a study's forms: the sheets of a workbook, or the rows of a REDCap export."""

from collections.abc import Sequence

import pandas as pd

from adbench.data.tables import names
from adbench.data.tables.cells import words
from adbench.data.tables.columns import bookkeeping
from adbench.data.tables.identifiers import is_identifier, is_named_as_person
from adbench.data.tables.layout import NoTable, Tables
from adbench.errors import InputError


def join_sheets(readers: Tables, text: Sequence[str]) -> pd.DataFrame:
    """The table with most of the `text` columns, and the columns of others about the same people.

    Its `attrs["notes"]` says what was joined and what was not.
    """
    tables, faults = {}, []
    for title, read in readers.items():
        try:
            tables[title] = read()
        except InputError as error:  # which may be in a summary that is not needed
            faults += [] if isinstance(error, NoTable) else [error]
    merit = {
        title: (sum(bool(names.matching(name, t.columns)) for name in text), float in set(t.dtypes))
        for title, t in tables.items()
    }
    if not tables or (faults and max(merit.values())[0] < max(len(text), 1)):
        raise faults[0] if faults else NoTable
    main, *others = sorted(tables, key=merit.__getitem__, reverse=True)
    table = tables[main]
    joined: list[str] = []
    for title in others:
        if (wider := _join(table, tables[title], title)) is not None:
            table, joined = wider, [*joined, title]
        elif merit[title] == merit[main]:
            raise InputError(
                f"It holds several tables: {', '.join(tables)}. Save one in a file of its own, or "
                "choose with --set dataset.sheet=NAME."
            )
    notes = [f"Joined by person to '{main}': {', '.join(joined)}."] if joined else []
    if unread := len(others) - len(joined) + len(faults):
        notes.append(f"Other tables in the file, which could not be joined by person: {unread}.")
    table.attrs["notes"] = notes
    return table


def _join(table: pd.DataFrame, form: pd.DataFrame, title: str) -> pd.DataFrame | None:
    """The table with a form's columns, or None if that is no other form for the same people."""
    shared = {n: found[0] for n in form.columns if (found := names.matching(n, table.columns))}
    first = [n for n in form.columns[:1] if shared.get(n) == table.columns[0] and len(form) > 20]
    who = [name for name in shared if names.role(name) in names.IDENTIFIERS] or first
    who = who or [n for n in shared if form[n].dtype != float and is_identifier(form[n])]
    keys = [*who[:1], *(name for name in shared if names.role(name) in ("visit", "site"))]
    if not who or len(shared) - len(keys) > (form.shape[1] - len(keys)) / 2:
        return None
    left, right = _keys(table[[shared[name] for name in keys]]), _keys(form[keys])
    if not left["key"].isin(right["key"]).any():
        return None
    if left["key"].duplicated().any() and right["key"].duplicated().any():
        raise InputError(
            f"Sheet '{title}' and an earlier one both have several rows for a person. Give each a "
            "column called visit, or choose one sheet with --set dataset.sheet=NAME."
        )
    pairs = left.merge(right, "left", "key")
    rows = pairs["row_x"] if pairs["row_x"].is_unique else pairs.index + table.index[0]
    table = table.loc[pairs["row_x"]].set_axis(pd.Index(rows, name=table.index.name))
    form = form.drop(columns=keys).reindex(pairs["row_y"]).set_axis(table.index)
    form = form[
        [n for n in form.columns if n not in shared or not form[n].equals(table[shared[n]])]
    ]
    return table.join(form.rename(columns={name: f"{name} ({title})" for name in shared}))


def _keys(columns: pd.DataFrame) -> pd.DataFrame:
    """A key for each row, in which 007 is 7, since a spreadsheet may have dropped the zeros."""
    parts = [
        words(column).fillna("").str.casefold().str.lstrip("0") for _, column in columns.items()
    ]
    return parts[0].str.cat(pd.concat(parts, axis=1), "\t").rename("key").reset_index()


def record_column(table: pd.DataFrame) -> str:
    """REDCap puts the record first, under any name, but someone may have moved it."""
    return next(filter(is_named_as_person, table.columns), table.columns[0])


def join_rows(table: pd.DataFrame, label: str | None, notes: list[str]) -> pd.DataFrame:
    """A REDCap export with a row for each visit. Any other table is left as it is."""
    return _join_enrolment(_join_repeats(table, label, notes), label, notes)


def _join_enrolment(table: pd.DataFrame, label: str | None, notes: list[str]) -> pd.DataFrame:
    """A first event with forms of its own and no diagnosis is no visit. Join it to the others."""
    event = names.with_role(table, "visit")
    if not event or not names.key(event).endswith("eventname"):
        return table
    first, record = table[event] == table[event].iloc[0], record_column(table)
    filled = table.columns[table[first].notna().any()]
    own = filled[table.loc[~first, filled].isna().all()]
    shared = set(filled) - {*own, record, *bookkeeping(table, ())}
    if first.all() or shared or own.empty or label in filled:
        return table
    notes.append("The first event has no diagnosis, so its values are joined to each later event.")
    return _spread(table, table.loc[first, own], [record])


def _join_repeats(table: pd.DataFrame, label: str | None, notes: list[str]) -> pd.DataFrame:
    """REDCap gives each repeating form rows of its own. Join them to their record and event.

    If the diagnosis is in a repeating form, each instance is a visit. Otherwise it belongs with
    the first instance of each form.
    """
    form, instance = names.with_role(table, "form"), names.with_role(table, "instance")
    if not (form and instance) or table[form].isna().all():
        return table
    keys = [record_column(table), *filter(None, [names.with_role(table, "visit")])]
    visits = table[form].isin(table[form][table[label].notna()].dropna() if label else [])
    repeats = table[table[form].notna() & ~visits].sort_values(instance, kind="stable")
    later = table.index.isin(repeats.index[repeats.duplicated([*keys, form])])
    if count := later.sum():
        notes.append(f"Each repeating form's first instance is used. Later ones left out: {count}.")
    return _spread(table[~later], table[~later & ~visits], keys)


def _spread(table: pd.DataFrame, part: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Move a part of a table into the other rows with its keys, or else into one row of its own."""
    groups, moved = table.groupby(keys, dropna=False).ngroup(), table.index.isin(part.index)
    values = part.groupby(groups).first().reindex(groups).set_axis(table.index)
    table = table.fillna(values)
    alone = ~groups.isin(groups[~moved]) & ~groups.duplicated()
    return table.mask(table.isna())[~moved | alone]
