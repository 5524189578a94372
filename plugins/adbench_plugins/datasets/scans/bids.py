"""BIDS folders, and the CAPS folders that Clinica's pet-linear pipeline writes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

import adbench
from adbench_plugins.datasets.scans import names
from adbench_plugins.datasets.scans.base import ScanDataset
from adbench_plugins.datasets.scans.columns import DATE, LABEL, SITE, Table
from adbench_plugins.datasets.scans.faults import NOT_FDG
from adbench_plugins.datasets.scans.listing import SAME_SESSION, Listing, path_of
from adbench_plugins.datasets.scans.matching import nearest_diagnoses, respelled

PLACES = ("sub-*/pet", "sub-*/ses-*/pet", "subjects/sub-*/ses-*/pet_linear")
PREFERRED = (*names.ADNI_PRODUCTS, "acstat")  # reconstructions, best first
UNNAMED = "tracer is not named (if it is FDG, set dataset.assume_fdg=true)"
PER_PERSON = "Diagnoses are per person, as no table gives them by session."


@dataclass(frozen=True)
class Bids(ScanDataset):
    """The FDG-PET scans of a BIDS folder, or of a Clinica CAPS folder."""

    labels: Path | None = None  # a BIDS folder or a table with the diagnoses, which CAPS lacks
    assume_fdg: bool = False  # admit scans whose name and sidecar give no tracer

    def recognises(self, path: Path) -> bool:
        return any(_images(path))

    def listing(self, source: adbench.Source, labelled: bool = True) -> Listing:
        root = path_of(source, "a BIDS or CAPS folder")
        scans = pd.DataFrame([self._scan(path, root) for path in sorted(_images(root))])
        if scans.empty:
            raise adbench.InputError(f"{root} has no *_pet.nii files in {' or '.join(PLACES)}.")
        fdg = scans[scans["fault"] != NOT_FDG]
        if fdg.empty:
            raise adbench.InputError(f"Every PET scan in {root} is of a tracer other than FDG.")
        # Of Clinica's several SUVR images: the one asked for, the commonest, then the pons alone.
        suvr = fdg["suvr_over"]
        order = fdg.assign(
            unasked=suvr != self.suvr,
            rarity=-suvr.map(suvr.value_counts()),
            other=~suvr.str.startswith("pons"),
        ).sort_values(["fault", "unasked", "rarity", "other", "rank", "path"])
        best = fdg.loc[order.index].drop_duplicates(["subject", "visit"])
        skipped = {NOT_FDG: len(scans) - len(fdg), SAME_SESSION: len(fdg) - len(best)}
        if not labelled:
            return Listing(best.assign(label=None), skipped)
        described = _described(best, (self.labels or root).expanduser(), source)
        return replace(described, skipped=skipped)

    def _scan(self, path: Path, root: Path) -> dict[str, object]:
        named = names.entities(path)
        inherited = [
            sidecar
            for folder in path.parents[: len(path.relative_to(root).parts)]
            for sidecar in sorted(folder.glob("*pet.json"), key=lambda file: -len(file.name))
            if not sidecar.name.startswith(".") and names.entities(sidecar).items() <= named.items()
        ]
        scan, kind = names.Described.read(path, tuple(inherited)), named.get("rec", "")
        row = scan.row(self.minutes)
        if (fdg := scan.is_fdg()) is False:
            row["fault"] = NOT_FDG
        elif not (fdg or self.assume_fdg):
            row["fault"] = UNNAMED
        folders = dict(part.partition("-")[::2] for part in path.parent.relative_to(root).parts)
        return {
            **row,
            "subject": f"sub-{folders['sub']}",
            "visit": folders.get("ses", ""),
            "rank": PREFERRED.index(kind) if kind in PREFERRED else len(PREFERRED),
        }


def _images(root: Path) -> Iterator[Path]:
    for place in PLACES:
        for suffix in ("nii", "nii.gz"):
            yield from root.glob(f"{place}/sub-*_pet.{suffix}")


def _described(scans: pd.DataFrame, place: Path, source: adbench.Source) -> Listing:
    """The scans with what the tables say of them: by session if any does, else by person."""
    people, sessions = _tables(place)
    labels = [source.label] if source.label else [*LABEL, "diagnosis_bl", "diagnosis_sc"]
    by_session = sessions.text(*labels).notna().any()
    if not by_session and people.frame.empty:
        raise adbench.InputError(
            f"No table in {place} gives diagnoses. Add --set dataset.labels=PATH, a BIDS folder "
            "or a table with the columns participant_id, diagnosis and perhaps session_id."
        )
    if not by_session:
        people.require(*labels, remedy="Name the diagnosis column with --label.")
    for option, name in {"--site": source.site, "--time": source.time}.items():
        if name and not sessions.find(name):
            (sessions if people.frame.empty else people).require(name, remedy=f"Check {option}.")

    visits = _rows(sessions, labels, source, scans[["subject", "visit"]])
    persons = _rows(people, labels, source, scans[["subject"]]).set_index("subject")
    persons = persons.reindex(scans["subject"]).reset_index(drop=True)
    scans = scans.merge(visits, how="left", on=["subject", "visit"])
    scans = scans.assign(**{c: scans[c].fillna(persons[c]) for c in ("sex", "age", "site")})
    if by_session:
        scans["label"] = scans["label"].fillna(nearest_diagnoses(scans, visits))
        scanned = pd.MultiIndex.from_frame(scans[["subject", "visit"]])
        others = ~pd.MultiIndex.from_frame(visits[["subject", "visit"]]).isin(scanned)
        return Listing(scans, visits=visits[others & bool(source.outcome)])
    repeated = scans["subject"].duplicated().any()
    scans = scans.assign(label=persons["label"], time=persons["time"])
    return Listing(scans, notes=(PER_PERSON,) if repeated else ())


def _tables(place: Path) -> tuple[Table, Table]:
    """The table of people and the table of sessions. Either may be empty."""
    nothing = Table("", pd.DataFrame())
    if not place.exists():
        raise adbench.InputError(f"There is no file or folder {place}. Check dataset.labels.")
    if place.is_file():
        table = Table.read(place)
        return (nothing, table) if table.find("session_id") else (table, nothing)
    frames = [
        Table.read(file).frame.rename(columns=str.lower).assign(participant_id=file.parent.name)
        for file in sorted(place.glob("sub-*/sub-*_sessions.tsv"))
        if len(file.read_bytes().strip().splitlines()) > 1  # some hold only their header
    ]
    sessions = (
        Table("sub-*_sessions.tsv", pd.concat(frames, ignore_index=True)) if frames else nothing
    )
    participants = place / "participants.tsv"
    return Table.read(participants) if participants.is_file() else nothing, sessions


def _rows(
    table: Table, labels: list[str], source: adbench.Source, scanned: pd.DataFrame
) -> pd.DataFrame:
    """A row for each person, or each session if `scanned` has those too."""
    keys = list(scanned.columns)
    subject = source.subject if source.subject and table.find(source.subject) else "participant_id"
    for name in () if table.frame.empty else (subject, "session_id")[: len(keys)]:
        table.require(name, remedy="BIDS tables need it.")
    rows = pd.DataFrame(
        {
            "subject": "sub-" + table.text(subject).str.removeprefix("sub-"),
            "visit": table.text("session_id").str.removeprefix("ses-"),
            "label": table.text(*labels),
            "date": table.dates(*DATE),
            "time": table.times(source.time),
            "age": table.ages(),
            "sex": table.sexes(),
            "site": table.text(source.site) if source.site else table.text(*SITE),
        }
    ).dropna(subset=keys)
    rows = rows.assign(**{key: respelled(rows[key], scanned[key]) for key in keys})
    if not (clashes := rows[rows.groupby(keys)["label"].transform("nunique") > 1]).empty:
        raise adbench.InputError(
            f"{table.name} gives {clashes['subject'].iloc[0]} two diagnoses at once. Keep one row."
        )
    return rows.groupby(keys, as_index=False).first()
