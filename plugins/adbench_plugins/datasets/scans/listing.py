"""The scans and visits that a dataset found, and their order in time."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

import adbench
from adbench_plugins.datasets.scans.matching import visit_numbers

NO_SCAN = "a visit without a scan"
SAME_SESSION = "another image of the same session was used"
# The columns that a listing may leave out.
OPTIONAL: dict[str, float | str | None] = {
    **dict.fromkeys(("date", "visit", "time", "sex", "age", "site"), np.nan),
    "resolution": np.nan,  # the scan's own, in millimetres
    "in_mni": False,
    "suvr_over": "",  # the reference region, if the file is already divided by one
    "windowed": False,  # whether it is known to hold only frames of the right time
    "timing": None,  # a sidecar's
    "fault": "",  # why it must be left out
}


@dataclass(frozen=True, eq=False)
class Listing:
    scans: pd.DataFrame  # path, subject, label, and any of the optional columns
    skipped: Mapping[str, int] = field(default_factory=dict)  # counted, but too routine to name
    notes: tuple[str, ...] = ()
    # Diagnoses made at visits that may have had no scan, for prognosis. They have no path.
    visits: pd.DataFrame = field(default_factory=pd.DataFrame)


def path_of(source: adbench.Source, wanted: str) -> Path:
    if not isinstance(source.data, Path):
        raise adbench.InputError(f"This dataset reads {wanted}. Give it as --data PATH.")
    return source.data.absolute()


def is_per_site(source: adbench.Source) -> bool:
    return "per-site" in (source.ids or "")


def in_time_order(listing: Listing, source: adbench.Source) -> pd.DataFrame:
    """Scans and visits, with every optional column and a number for each `person`.

    A person's rows go by --time, date, age, then visit name. A clue counts if all of them have it.
    """
    visits = [] if listing.visits.empty else [listing.visits.assign(fault=NO_SCAN)]
    parts = [
        part.assign(**{name: value for name, value in OPTIONAL.items() if name not in part})
        for part in (listing.scans, *visits)
    ]
    rows = pd.concat(parts, ignore_index=True)
    site = rows["site"].astype("string").str.casefold().fillna("") if is_per_site(source) else ""
    who = rows[["subject"]].assign(site=site)
    rows["person"] = who.groupby(["subject", "site"], dropna=False).ngroup()

    clues = rows[["time", "date", "age"]].assign(visit=visit_numbers(rows["visit"]))
    if rows["time"].dtype.kind not in "fM":
        clues["time"] = visit_numbers(rows["time"])
    complete = clues.notna().groupby(rows["person"]).transform("all")
    keys = rows[["person"]].join(clues.where(complete))
    return rows.loc[keys.sort_values(list(keys.columns)).index].reset_index(drop=True)


def with_follow_up(cohort: adbench.Cohort, rows: pd.DataFrame, usable: pd.Index) -> adbench.Cohort:
    """For prognosis: the cohort with the diagnoses that came after each person's first scan.

    `rows` are every scan and visit in time order, and `usable` those that the cohort holds.
    A visit without a usable scan repeats the one before. The harness reads only its diagnosis.
    """
    places = pd.Series(np.arange(len(usable)), usable).reindex(rows.index)
    places = places.groupby(rows["person"]).ffill().dropna().astype(int)
    rows = rows.loc[places.index]
    clocks = (rows[name] for name in ("time", "date", "visit"))
    time = next((clock for clock in clocks if clock.notna().any()), None)
    return replace(
        cohort,
        x=cohort.x.take(places.to_numpy()),
        y=rows["y"].to_numpy(),
        people=cohort.people[places],
        covariates=cohort.covariates.reindex(places).reset_index(drop=True),
        time=None if time is None else time.to_numpy(),
    )
