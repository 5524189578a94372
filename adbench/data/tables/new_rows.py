"""Reading another table by the schema of a first. No row's features depend on another row."""

from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from adbench.contracts.cohort import Source
from adbench.contracts.schema import Column, Schema
from adbench.data.tables import codes, columns, encoding, identifiers, names
from adbench.data.tables.cells import words
from adbench.data.tables.dates import is_date
from adbench.data.tables.forms import join_rows
from adbench.data.tables.layout import tidy
from adbench.data.tables.leaks import Guard
from adbench.data.tables.people import named_people
from adbench.data.tables.reading import read_table
from adbench.errors import InputError


@dataclass(frozen=True, eq=False)
class Rows:
    """New rows, in their own order, as a schema's features."""

    x: np.ndarray
    people: np.ndarray | None  # None if no column says whose they are
    visits: np.ndarray | None = None  # the text of the visit or date column, if there is one
    notes: tuple[str, ...] = ()


def schema_of(
    frame: pd.DataFrame, y: np.ndarray, people: np.ndarray, source: Source
) -> tuple[Schema, dict[str, str]]:
    """The schema of a table whose labels are given apart, and why other columns are no features."""
    table = tidy(frame, every_row=True)
    dropped = columns.not_features(table, {}, source)
    found = columns.decide(table, dropped, people, source, Guard(y))
    ranged = (column.with_range(found.values[column.features[0]]) for column in found.schema)
    return Schema(tuple(ranged)), found.dropped


def encode_rows(new: Path | pd.DataFrame, schema: Schema, source: Source) -> Rows:
    """Read new rows by a schema. Columns are matched by name, and others are ignored."""
    known = {column.role: column.name for column in schema.columns}
    keys = source.subject or known.get("person"), source.site or known.get("site")
    text = [*filter(None, keys), *(column.name for column in schema.columns if column.categories)]
    table = read_table(new, text=text) if isinstance(new, Path) else tidy(new, text, every_row=True)
    notes = list(table.attrs.get("notes", ()))
    table = join_rows(table, None, notes)
    found = apply(table, schema, source)
    subject, site = (next(iter(names.matching(name or "", table.columns)), None) for name in keys)
    others = columns.bookkeeping(table, [column.name for column in found.schema])
    named = [name for name in others if others[name] == identifiers.REASON]
    subject = subject or identifiers.person_column(table, named)
    site = site or names.with_role(table, "site")
    who = named_people(table, subject, site, source) if subject else None
    clocks = names.matching(known.get("time", ""), table.columns)
    dates = (name for name in others if is_date(table[name]))
    visit = names.with_role(table, "visit") or next(chain(clocks, dates), None)
    visits = words(table[visit]).fillna("").to_numpy(str) if visit else None
    return Rows(np.array(list(found.values.values())).T, who, visits, (*notes, *found.notes))


def apply(table: pd.DataFrame, schema: Schema, source: Source) -> columns.Features:
    """A schema's features from a tidy table. The result's own schema has this table's names."""
    wanted = [column for column in schema.columns if column.features]
    if absent := [c.name for c in wanted if not names.matching(c.name, table.columns)]:
        raise InputError(
            f"The table lacks columns that the training data has: {names.listed(absent)}. Add or "
            "rename them, or train without them, using --drop or --features."
        )
    trained = {column.name for column in wanted}
    found, suspected, rescaled, far = columns.Features(), {}, [], []
    for column in wanted:
        twins = column.name in table and column.name + names.REPEATED in trained  # in both tables
        name = column.name if twins else names.find(column.name, table.columns)
        missing, settled = codes.stated_for(name, source.missing)
        column = replace(column, name=name, missing=(*column.missing, *missing))
        values, low, high = table[name], column.low, column.high
        if not column.categories:
            values = encoding.measured(codes.without(values, column.missing), found.notes, True)
            values = codes.without(values, column.missing)
        if low is not None and high is not None:
            suspects = {} if settled or column.settled else codes.judge_new(values, low, high)
            suspected[name] = suspects
            values = values.mask(values.isin(c for c in suspects if suspects[c] == "missing"))
            if _on_another_scale(values.to_numpy(), column) and not source.selection.adds(name):
                rescaled.append(name)
            elif values.min() < 2 * low - high or values.max() > 2 * high - low:
                far.append(name)
        found.add(column, values)
    if rescaled:
        raise InputError(
            f"The values of {names.listed(rescaled)} are on another scale than in the training "
            f"data. Convert them, or train with --drop '{rescaled[0]}'. If the units and codes are "
            f"the same, give --features '+{rescaled[0]}'."
        )
    found.notes += codes.settle(suspected)
    if units := names.listed(far):
        found.notes.append(
            f"Some values lie far outside the training data's. Check the units of: {units}."
        )
    return found


def _on_another_scale(values: np.ndarray, column: Column) -> bool:
    """Whether most values lie outside the training range, or all crowd at one end of it."""
    values = values[~np.isnan(values)]
    if len(values) < 5 or not column.bulk or column.low == column.high:
        return False
    (bottom, top), span = column.bulk, np.ptp(values)
    low, high = column.low or 0, column.high or 0
    outside = np.mean((values < low) | (values > high))
    recoded = span == high - low == 1 and outside > 0 and len(set(values)) == 2  # 1/2 for 0/1
    crowded = 0 < 5 * span < top - bottom and values.max() < bottom and len(set(values)) > 2
    return bool(outside > 0.75 or recoded or crowded)
