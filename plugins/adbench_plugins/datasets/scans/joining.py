"""--with: each scan's scores, from the nearest visit in a table or an ADNI download."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

import adbench
from adbench_plugins.datasets.adni import download, schema, scores
from adbench_plugins.datasets.adni.dataset import CREDIT, Adni
from adbench_plugins.datasets.items import Audit, present
from adbench_plugins.datasets.scans.columns import DATE, LABEL, SUBJECT, VISIT, Table
from adbench_plugins.datasets.scans.listing import is_per_site
from adbench_plugins.datasets.scans.matching import nearby, respelled, visit_numbers

LATEST_FOR_PROGNOSIS = 30  # days after the scan; later scores would tell of the outcome
ADNI_PERSON = r"^(?:adni)?\d{3}_?s_?0*(?=\d+$)"  # what comes before the RID


@dataclass(frozen=True, eq=False)
class Scores:
    values: pd.DataFrame  # a row for each scan
    notes: Sequence[str]
    dropped: dict[str, str]
    columns: tuple[adbench.Column, ...] = ()
    credit: str = ""


def with_scores(
    cohort: adbench.Cohort,
    scans: pd.DataFrame,
    source: adbench.Source,
    schema: adbench.Schema | None,
) -> adbench.Cohort:
    """The cohort of these scans, with more features. Without a `schema`, the table decides them."""
    keys = pd.DataFrame({"subject": _people(scans["subject"]), "date": scans["date"]})
    keys["visit"] = visit_numbers(scans["visit"])
    if is_per_site(source):
        keys["subject"] += "@" + scans["site"].astype("string").str.casefold()
    if isinstance(source.scores, Path) and Adni().recognises(source.scores):
        found = _from_adni(keys, source.scores, source)
    else:
        found = _from_table(keys, cohort, source, schema)
    scored = found.values.notna().any(axis=1)
    summary = f"{scored.sum():,} of {len(scans):,} scans have scores from --with."
    if not scored.all():
        summary += " The others' are missing, which counts against scores in the comparison."
    assert isinstance(cohort.x, adbench.Volumes)
    return replace(
        cohort,
        x=replace(cohort.x, table=np.hstack([cohort.table, found.values.to_numpy(float)])),
        features=(*cohort.features, *found.values.columns),
        joined=tuple(found.values.columns),
        columns=found.columns,
        dropped=found.dropped,
        notes=(*cohort.notes, summary, *found.notes),
        credit=" ".join(dict.fromkeys(filter(None, (cohort.credit, found.credit)))),
    )


def _from_table(
    scans: pd.DataFrame,
    cohort: adbench.Cohort,
    source: adbench.Source,
    schema: adbench.Schema | None,
) -> Scores:
    assert source.scores is not None
    table = Table.read(source.scores, source.subject)
    roles = {name: adbench.column_role(name) for name in table.frame.columns}
    named = [name for name, role in roles.items() if role == "person"]
    person = table.require(
        *filter(None, (source.subject, *SUBJECT, *named, "id")),
        remedy="--with needs the people's identifiers, as the scans have them.",
    )
    dated = (name for name, role in roles.items() if role == "date")
    date = table.find(*DATE, "visit_date", "visdate") or next(dated, "")
    who = table.text(person).dropna()
    visits = pd.DataFrame({"subject": _people(who), "date": table.dates(date)[who.index]})
    visits["visit"] = visit_numbers(table.text(*VISIT))
    if is_per_site(source):
        visits["subject"] += "@" + table.sites(source).str.casefold()
    visits["subject"] = respelled(visits["subject"], scans["subject"])
    rows = _pairs(scans, visits, source).drop_duplicates("scan").set_index("scan")["row"]
    _check_enough(len(rows), len(scans), table.name)

    keys = {person: "the person", date: "the visit's date", table.find(*VISIT): "the visit"}
    keys |= {table.find(name): "the diagnosis" for name in filter(None, (source.label, *LABEL))}
    dropped = {name: reason for name, reason in keys.items() if name}
    frame = table.frame.loc[rows].drop(columns=list(dropped)).set_axis(rows.index).sort_index()
    frame = frame.rename(columns={name: f"{name} (--with)" for name in cohort.features})
    notes: Sequence[str] = ()
    if schema is None:  # read as any table is, so that the same guards keep the diagnosis out
        labels = np.array([*cohort.classes, None])[cohort.y[frame.index]]
        labelled = frame.assign(label=labels, subject=scans["subject"])
        options = adbench.Source(
            label="label",
            subject="subject",
            drop=tuple(filter(Table(table.name, frame).find, source.drop)),
            features=tuple(filter(Table(table.name, frame).find, source.features)),
            missing=source.missing,
        )
        read = adbench.cohort_from_table(labelled[~rows.sort_index().duplicated()], options)
        schema, notes = read.schema, read.notes
        dropped = {n: why for n, why in read.dropped.items() if n in frame} | dropped
    wanted = schema.only(set(schema.features) - set(cohort.features))
    schema = adbench.Schema(tuple(column for column in wanted.columns if column.features))
    x = adbench.encode_rows(frame, schema, adbench.Source()).x
    values = pd.DataFrame(x, frame.index, schema.features).reindex(scans.index)
    return Scores(values, notes, dropped, schema.columns)


def _from_adni(scans: pd.DataFrame, path: Path, source: adbench.Source) -> Scores:
    """Each instrument comes from its own nearest visit, as a baseline spans several days."""
    tables, audit = download.read(path).tables, Audit(source)
    scans = scans.assign(subject=scans["subject"].str.lstrip("0"))
    scans["visit"] = scans["visit"].mask(scans["date"].isna() & scans["visit"].isna(), 0)
    seen = pd.concat({name: _adni_visits(name, table) for name, table in tables.items()})
    # A table without dates takes those of the same visits in the others.
    seen["date"] = seen["date"].fillna(seen.groupby(["subject", "code"])["date"].transform("first"))
    near = {}
    for name, table in tables.items():
        visits = seen[seen.index.get_level_values(0) == name].droplevel(0)
        pairs = _pairs(scans, visits.sort_values("rank", kind="stable"), source, by_visit=True)
        # Scans take the place of people, so that each gets the first of its rows that has scores.
        near[name] = table.loc[pairs["row"]].assign(
            person=pairs["scan"].to_numpy(), rank=np.arange(len(pairs))
        )
    found = scores.collect(near, scans.index, audit, faq_codes=False)
    _check_enough(found.notna().any(axis=1).sum(), len(scans), "the ADNI download")
    values, dropped = present(found, schema.FEATURES, source)
    return Scores(values, audit.notes, dropped, credit=CREDIT)


def _adni_visits(name: str, table: pd.DataFrame) -> pd.DataFrame:
    codes = download.text(table, "VISCODE2", "VISCODE").str.lower()
    days = Table(name, download.text(table, "EXAMDATE", "VISDATE").to_frame("EXAMDATE"))
    columns = {
        "subject": table["person"].astype("string"),
        "date": days.dates("EXAMDATE", month_first=True),
        "code": codes,
        "visit": visit_numbers(codes.where(codes.str.fullmatch(r"sc|bl|m\d+"))),
        "rank": table["rank"],  # baseline before screening
    }
    return pd.DataFrame(columns)


def _pairs(
    scans: pd.DataFrame, visits: pd.DataFrame, source: adbench.Source, by_visit: bool = False
) -> pd.DataFrame:
    """The `row`s that may belong to each `scan`, the best first.

    Dates decide where both have one, else the visits' names, else a person's having one row only.
    """
    dated = nearby(scans, visits)
    if source.outcome:
        dated = dated[dated["days"] <= LATEST_FOR_PROGNOSIS]
    pairs = scans.reset_index(names="scan").merge(
        visits.reset_index(names="row"), on="subject", suffixes=("", "_seen")
    )
    pairs = pairs[pairs["date"].isna() | pairs["date_seen"].isna()]
    named = pairs[pairs["visit"] == pairs["visit_seen"]]
    untimed = pairs[pairs["visit"].isna() | pairs["visit_seen"].isna()]
    only = untimed["subject"].map(visits["subject"].value_counts()) == 1
    found = pd.concat([dated, named] if by_visit else [dated, named, untimed[only]])
    return found[["scan", "row"]].astype(int)


def _check_enough(matched: int, scans: int, name: str) -> None:
    if matched < scans / 2:
        raise adbench.InputError(
            f"Only {matched:,} of {scans:,} scans have scores in {name}. It must name people as "
            "the scans do. If it has several rows for a person, both need a date column, with a "
            "visit within 180 days of the scan, or else the same visit names."
        )


def _people(identifiers: pd.Series) -> pd.Series:
    """Identifiers without BIDS's prefix or a visit's suffix, and ADNI's as RIDs."""
    people = pd.Series(adbench.people_of(identifiers), identifiers.index, "string").str.casefold()
    return people.str.removeprefix("sub-").str.replace(ADNI_PERSON, "", regex=True)
