"""An image download from ADNI, with its collection CSV."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

import adbench
from adbench_plugins.datasets.adni.dataset import CREDIT
from adbench_plugins.datasets.adni.schema import WITHDRAWN
from adbench_plugins.datasets.scans import tracers
from adbench_plugins.datasets.scans.adni_visits import OTHER_DEMENTIA, diagnosis_table, visits
from adbench_plugins.datasets.scans.base import ScanDataset
from adbench_plugins.datasets.scans.columns import Table
from adbench_plugins.datasets.scans.faults import NOT_FDG, UNCORRECTED
from adbench_plugins.datasets.scans.formats import SCAN
from adbench_plugins.datasets.scans.listing import SAME_SESSION, Listing, path_of
from adbench_plugins.datasets.scans.matching import nearest_diagnoses

# FDG series alone carry no tracer name, so only a whole description shows that one is FDG.
# Best first, each with its resolution in millimetres.
PRODUCTS = {
    "Coreg, Avg, Std Img and Vox Siz, Uniform Resolution": 8,
    "Coreg, Avg, Std Img and Vox Siz, Uniform 6mm Res": 6,
    "Coreg, Avg, Standardized Image and Voxel Size": np.nan,
    "Co-registered, Averaged": np.nan,
    "Co-registered Dynamic": np.nan,
}
RANKS = {adbench.column_key(description): rank for rank, description in enumerate(PRODUCTS)}
SUBJECT_FOLDER = "[0-9][0-9][0-9]_S_[0-9]*"
BY_VISIT = "Each scan has the diagnosis of its nearest visit within 180 days, if there is one."
BY_GROUP = (
    "Diagnoses are the collection's Group, which dates from enrolment. "
    "For the diagnosis at each scan, put DXSUM or ADNIMERGE beside the collection CSV."
)


@dataclass(frozen=True)
class AdniPet(ScanDataset):
    """The FDG-PET scans of an ADNI image download, with its collection CSV."""

    labels: Path | None = None  # DXSUM or ADNIMERGE, if it is not beside the collection CSV

    credit: ClassVar[str] = CREDIT

    def recognises(self, path: Path) -> bool:
        if path.is_file():
            return _is_collection(path)
        return any(any(folder.glob(f"{SUBJECT_FOLDER}/*/")) for folder in (path, path / "ADNI"))

    def listing(self, source: adbench.Source, labelled: bool = True) -> Listing:
        path = path_of(source, "an ADNI image download or its collection CSV")
        root = path.parent if path.is_file() else path
        collections = [path] if path.is_file() else _collections(root)
        on_disk = _images(root)
        if not on_disk:
            raise adbench.InputError(f"There are no ADNI images under {root}. Unzip them there.")
        listed = pd.concat([_rows(Table.read(file), source, on_disk) for file in collections])
        listed["path"] = listed["path"].map(root.joinpath)
        listed = listed.drop_duplicates("image").reset_index(drop=True)

        fdg = listed[listed["rank"].notna()]
        if fdg.empty:
            raise adbench.InputError(
                f"The collection has no FDG-PET series, such as '{next(iter(PRODUCTS))}'."
            )
        fdg = fdg.sort_values(["fault", "rank", "image"])
        scans = fdg[~fdg.duplicated(["subject", "date"]) | fdg["date"].isna()]
        skipped = {
            "not an FDG-PET series": len(listed) - len(fdg),
            SAME_SESSION: len(fdg) - len(scans),
            "not in the collection CSV": len(on_disk.keys() - set(listed["image"])),
        }
        if source.label or not labelled:
            return Listing(scans, skipped)
        dated = self.labels.expanduser() if self.labels else diagnosis_table(collections[0].parent)
        if dated is None:
            return Listing(scans, skipped, (BY_GROUP,))
        diagnoses, notes = visits(dated)
        labels = nearest_diagnoses(scans, diagnoses)
        skipped[OTHER_DEMENTIA] = int((other := labels == OTHER_DEMENTIA).sum())
        later = diagnoses[(diagnoses["label"] != OTHER_DEMENTIA) & bool(source.outcome)].dropna()
        return Listing(scans.assign(label=labels)[~other], skipped, (BY_VISIT, *notes), later)


def _rows(table: Table, source: adbench.Source, on_disk: dict[int, Path]) -> pd.DataFrame:
    """A collection CSV as a listing. `rank` is missing where a series is not FDG."""
    for name in ("Image Data ID", "Subject", "Description", source.label or "Group"):
        table.require(name, remedy="Download the collection's CSV from ADNI.")
    person = table.text("Subject").str.upper().str.extract(r"^(\d{3})_S_0*(\d+)$")
    image = table.text("Image Data ID").str.extract(r"^[IiDd]?(\d+)$")[0]
    if (odd := person[1].isna() | image.isna()).any():
        raise adbench.InputError(
            f"Row {odd.idxmax()} of {table.name} needs an Image Data ID such as I12345 and a "
            "Subject such as 002_S_0295. Mend or remove it."
        )
    paths = image.astype(int).map(on_disk).astype("string")
    rank = table.text("Description").fillna("").map(_rank)
    is_pet = table.text("Modality").fillna("PET").str.upper().isin(["PET", "PT"])
    # A spreadsheet may have rewritten the table's dates, but not the folder's.
    day = paths.str.extract(r".*\b(\d{4}-\d\d-\d\d)(?:_\d\d){3}")[0]
    date = pd.to_datetime(day, format="%Y-%m-%d", errors="coerce").astype("datetime64[s]")
    if (paths.notna() & date.isna()).any():
        date = date.fillna(table.dates("Acq Date", month_first=True))

    owner = paths.str.extract(r".*\d{3}_S_0*(\d+)")[0].fillna(person[1])
    fault = pd.Series("", table.frame.index)
    fault[owner != person[1]] = "the file and the collection CSV name different people"
    fault[table.text("Subject").str.fullmatch(WITHDRAWN, case=False)] = "withdrawn by ADNI"
    fault[table.text("Description").fillna("").map(tracers.says_uncorrected)] = UNCORRECTED
    fault[paths.fillna("").map(_names_other_tracer)] = NOT_FDG
    fault[paths.isna()] = "listed in the collection CSV but not downloaded"
    groups = table.text("Group")
    groups = groups.mask(groups.str.lower().isin(["patient"]))  # ADNI's word for no group
    return pd.DataFrame(
        {
            "image": image.astype(int),
            "path": paths.fillna("I" + image).map(Path),
            "subject": person[1],
            "label": table.text(source.label) if source.label else groups,
            "date": date,
            "age": table.ages(),
            "sex": table.sexes(),
            "site": table.sites(source) if source.site else person[0],
            "rank": rank.where(is_pet),
            "resolution": rank.map(dict(enumerate(PRODUCTS.values()))),
            "windowed": rank < len(PRODUCTS),  # their headers' times are not the scan's
            "fault": fault,
        }
    )


def _rank(description: str) -> float:
    """Lower is better. A raw series comes last, and only if it says that it is FDG."""
    raw = len(RANKS) if tracers.is_fdg(description) else np.nan
    return RANKS.get(adbench.column_key(description).removeprefix("fdg"), raw)


def _names_other_tracer(path: str) -> bool:
    """Looks at what follows the subject in the path: the series' folder and the file's name."""
    return tracers.is_fdg(re.sub(r"^.*?\d{3}_S_\d+", "", path)) is False


def _images(root: Path) -> dict[int, Path]:
    """Each image on disk by its ID: a whole image if there is one, else a DICOM slice.

    Paths are relative, so that no folder above the download lends it a date or a tracer.
    """
    found: dict[int, Path] = {}
    for folder, _, files in sorted(os.walk(root, followlinks=True)):
        in_folder = re.search(r"\bI(\d+)$", folder)
        for name in sorted(filter(SCAN.search, files)):
            number = re.search(r"(?:^|_)I(\d+)\.", name) or in_folder
            if number and not name.startswith("."):
                earlier = found.get(int(number[1]))
                if earlier is None or (earlier.suffix == ".dcm" and not name.endswith(".dcm")):
                    found[int(number[1])] = Path(folder, name).relative_to(root)
    return found


def _collections(root: Path) -> list[Path]:
    for folder in (root, root.parent) if root.name == "ADNI" else (root, root / "ADNI"):
        if found := sorted(filter(_is_collection, folder.glob("[!.]*.[cC][sS][vV]"))):
            return found
    raise adbench.InputError(
        f"There is no collection CSV in {root}. Download it with the collection's CSV button on "
        "ADNI's site, and put it beside the ADNI folder."
    )


def _is_collection(path: Path) -> bool:
    return "imagedataid" in map(adbench.column_key, Table.preview(path).frame.columns)
