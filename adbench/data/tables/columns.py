"""What each column of a tidy table is for, and the schema of those that become features."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from adbench.contracts.cohort import Source
from adbench.contracts.schema import Column, Schema
from adbench.data.tables import codes, encoding, identifiers, names
from adbench.data.tables.cells import words
from adbench.data.tables.dates import is_date
from adbench.data.tables.leaks import Guard
from adbench.errors import InputError

DATE = "a date"  # as a reason for being no feature
DEMOGRAPHICS = "sex", "age", "education", "race"
# REDCap adds a column of these to each form.
FORM_STATUS = re.compile(r"(?i)([_ ]complete|^complete\?)( \(.*\))*$")
STATUSES = {"0", "1", "2", "Incomplete", "Unverified", "Complete"}


def not_features(
    table: pd.DataFrame, roles: Mapping[str, str], source: Source, like: Schema | None = None
) -> dict[str, str]:
    """The columns that are no features whatever the diagnoses are, with the reasons."""
    selection = source.selection
    if like:
        used = [column.name for column in like.columns if column.features]
        insisted = {found for name in used for found in names.matching(name, table.columns)}
    else:
        selection.check(table.columns)
        for name in filter(None, codes.stated(source.missing)):
            names.find(name, table.columns)
        insisted = set(filter(selection.insists, table.columns))
    reasons = {name: selection.reason(name.split(names.REPEATED)[0]) for name in table.columns}
    unwanted = {name: why for name, why in reasons.items() if why == selection.DROPPED}
    unasked = {name: why for name, why in reasons.items() if why}
    roles = {name: why for name, why in roles.items() if why != "the time" or name not in insisted}
    return unasked | bookkeeping(table, {*roles, *insisted}) | unwanted | roles


def bookkeeping(table: pd.DataFrame, spared: Collection[str]) -> dict[str, str]:
    """The columns that describe the record and not the person, with the reason."""
    reasons = {}
    for name in (name for name in table.columns if name not in spared):
        column, role = table[name], names.role(name)
        if column.head().isna().all() and column.isna().all():
            reasons[name] = "empty"
        elif name.startswith(names.UNNAMED):
            reasons[name] = "has no header"
        elif role in ("site", "visit", "phase", "form", "instance"):
            reasons[name] = f"names the {role}"
        elif FORM_STATUS.search(name) and set(words(column).dropna()) <= STATUSES:
            reasons[name] = "the status of a form"
        elif role not in names.IDENTIFIERS and is_date(column):
            reasons[name] = DATE
        elif identifiers.is_identifier(column):
            reasons[name] = identifiers.REASON
    return reasons


@dataclass
class Features:
    """Columns with their schema, and what became of the others."""

    schema: list[Column] = field(default_factory=list)
    values: dict[str, np.ndarray] = field(default_factory=dict)  # by feature
    dropped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, column: Column, values: pd.Series) -> None:
        made = encoding.indicators(values, column) if column.categories else [values.to_numpy()]
        self.schema.append(column)
        self.values |= dict(zip(column.features, made, strict=True))


def decide(
    table: pd.DataFrame, dropped: dict[str, str], people: np.ndarray, source: Source, leak: Guard
) -> Features:
    """Decide how each column is read, unless it is `dropped` already."""
    found, selection, suspected = Features(dropped=dict(dropped)), source.selection, {}
    for name in (name for name in table.columns if name not in dropped):
        if name.endswith(names.REPEATED):
            found.notes.append(f"Two columns have one name. The later one is called '{name}'.")
        missing, settled = codes.stated_for(name, source.missing)
        values = encoding.measured(codes.without(table[name], missing), found.notes)
        suspects = {} if settled else codes.judge(values)
        values = values.mask(values.isin(suspects)) if suspects else values
        numeric, insisted = values.dtype == float, selection.insists(name)
        column = Column(name, features=(name,)) if numeric else encoding.categorical(values, people)
        if isinstance(column, str):
            if insisted:
                raise InputError(f"--features names '{name}', which is {column}.")
            found.dropped[name] = column
            continue
        reason = leak(values if numeric else encoding.spelled(values), insisted)
        if reason and not insisted:
            found.dropped[name] = reason
            found.notes.append(
                f"'{name}' {reason}, so it is left out. --features '+{name}' keeps it."
            )
            continue
        if reason:
            found.notes.append(f"'{name}' {reason}, so scores will be inflated.")
        suspected[name] = suspects
        role = str(names.role(name)) if names.role(name) in DEMOGRAPHICS else ""
        gaps = (*column.missing, *missing, *(f"{code:.10g}" for code in suspects))
        found.add(replace(column, role=role, missing=gaps, settled=settled), values)
    found.notes += codes.settle(suspected)
    if not found.values:
        reasons = names.listed(f"{name} ({why})" for name, why in found.dropped.items())
        raise InputError(f"No column is left to be a feature: {reasons}.")
    return found


def covariates(
    table: pd.DataFrame, features: Mapping[str, np.ndarray], site: str | None, label: str = ""
) -> pd.DataFrame:
    """Sex, age and the like, where a column is named so. `features` have no codes for missing."""
    found: dict[str, pd.Series] = {}
    for role in ("sex", "age", "site", "phase", "education", "race"):
        name = site if role == "site" else names.with_role(table, role, [label])
        if not name or (column := table[name]).isna().all():
            continue
        if name in features:
            column = pd.Series(features[name], table.index, name=name)
        elif role in DEMOGRAPHICS:
            column = column.mask(column.isin(codes.judge(column)))
        if role in ("age", "education"):
            found |= {role: column} if column.dtype == float else {}
        elif role == "sex" and names.key(name).endswith("male"):
            sexes = ("male", "female") if "female" in name.lower() else ("female", "male")
            answers = {"0": sexes[0], "no": sexes[0], "1": sexes[1], "yes": sexes[1]}
            found[role] = words(column).str.casefold().map(answers)
        elif role == "site":  # a name, even if it reads as an answer: N, Y
            found[role] = encoding.one_case(words(column))
        else:
            found[role] = encoding.spelled(words(column))
    return pd.DataFrame(found, table.index)
