"""What every scan dataset shares: its settings, and the way from a list of scans to a cohort."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field, JsonValue

import adbench
from adbench_plugins.datasets.scans import cache, exclusions
from adbench_plugins.datasets.scans.atlas import DEFAULT, Atlas, atlas_of
from adbench_plugins.datasets.scans.grid import grid_of
from adbench_plugins.datasets.scans.job import Outcome, Recipe, Reference, Space
from adbench_plugins.datasets.scans.listing import NO_SCAN, Listing, in_time_order, with_follow_up
from adbench_plugins.datasets.scans.review import quality_table, review
from adbench_plugins.datasets.scans.timing import Window
from adbench_plugins.datasets.scans.wording import preparation

Millimetres = Annotated[float, Field(ge=0, le=30)]

USUAL_RESOLUTION = 6.0
MISREGISTERED = "poor match to the FDG template: misregistered, or not an FDG brain scan"
# Accuracies seldom reached on real scans without leakage, by the classes' places among three.
CEILINGS = {(0, 2): 0.95, (0, 1): 0.85, (0, 1, 2): 0.80}


@dataclass(frozen=True)
class ScanDataset(adbench.Dataset):
    voxel: Literal[2, 4] = 2  # millimetres: a grid of 80×100×76 or 40×50×38
    space: Space = "auto"  # "mni" never registers and "native" always does
    window: Window | Literal["all"] = (30, 60)  # the frames to use, in minutes after injection
    reference: Reference = "pons"  # the region whose mean becomes 1
    suvr: str = "auto"  # keep the SUVR of files named suvr-THIS; "auto" if all have one, or "none"
    fwhm: Millimetres = 8  # the resolution to smooth to
    resolution: Millimetres | None = None  # the scans' own, in place of what their names say
    atlas: str = DEFAULT  # or aal2, or the path of an image of numbered regions
    min_match: Annotated[float, Field(ge=-1, le=1)] = 0.45  # poorer registrations are left out
    allow_skew: bool = False  # go on although the scans left out fall mostly on one class
    checksum: str = ""  # set by a saved model, of the settings and the atlas that it was fitted on

    kind: ClassVar[Literal["table", "volume"]] = "volume"
    credit: ClassVar[str] = ""
    synthetic: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.minutes and not 0 <= self.minutes[0] < self.minutes[1]:
            raise ValueError("window must give its first and last minute, as in 30,60, or be all.")

    @property
    def minutes(self) -> Window | None:
        return None if self.window == "all" else (float(self.window[0]), float(self.window[1]))

    def listing(self, source: adbench.Source, labelled: bool = True) -> Listing:
        """The scans at `source.data`. Unless they must be `labelled`, none needs a diagnosis."""
        raise NotImplementedError

    def load(self, source: adbench.Source) -> adbench.Cohort:
        return self._load(source)

    def load_like(self, source: adbench.Source, like: adbench.Cohort) -> adbench.Cohort:
        return adbench.configured(self, like.recipe)._load(source, like.schema)

    def load_new(
        self, source: adbench.Source, schema: adbench.Schema | None = None
    ) -> adbench.Cohort:
        return self._load(source, schema, labelled=False)

    def _load(
        self, source: adbench.Source, schema: adbench.Schema | None = None, labelled: bool = True
    ) -> adbench.Cohort:
        """`schema` is that of the scores, where another cohort has decided it."""
        listing = self.listing(source, labelled)
        rows = in_time_order(listing, source)
        # Before the slow part, so that a mistyped class is reported at once.
        y, classes, ordered = adbench.diagnoses(rows["label"], source.classes)
        if labelled and (y < 0).all():
            raise adbench.InputError(
                "No scan has a diagnosis. Check --label, and that the table names the same "
                "people and sessions as the scans."
            )
        rows["y"] = y
        suvr, atlas = self._kept_suvr(rows), atlas_of(self.atlas)
        if self.checksum not in ("", self._checksum(atlas)):
            raise adbench.InputError(
                "The atlas, its names, or dataset.voxel, reference or fwhm differ from those of "
                "the training scans. Restore them, or fit the model again."
            )
        listed = self._preprocessed(rows[rows["fault"] != NO_SCAN].copy(), suvr, atlas)
        review(listed)
        scans = listed[listed["fault"] == ""]
        if scans.empty:
            raise adbench.InputError("No scan can be used. The reasons are listed above.")
        notes = [*listing.notes, *self._notes(scans)]
        if source.outcome:  # people count in the class that they started in
            listed["y"] = listed.groupby("person")["y"].transform("first")
        lost = exclusions.people_lost(listed, classes[: len(source.classes) or None])
        if labelled and lost["lost"].any():
            notes.append(exclusions.summary(lost))
            if not self.allow_skew:
                exclusions.check_balance(lost)

        sites = scans["site"].groupby(scans["site"].astype("string").str.casefold())
        covariates = scans[["sex", "age"]].assign(site=sites.transform("first"))
        covariates = covariates.dropna(axis=1, how="all").reset_index(drop=True)
        table = pd.DataFrame(list(scans["regions"]))
        grid, affine = grid_of(self.voxel)
        cohort = adbench.Cohort(
            x=adbench.Volumes(
                folder=cache.folder() / "volumes",
                names=tuple(scans["volume"]),
                grid=grid,
                covariates={"age": scans["age"].to_numpy(float)} if "age" in covariates else {},
                table=table.to_numpy(float),
                affine=affine,
            ),
            y=scans["y"].to_numpy(),
            people=scans["subject"].to_numpy(str),
            classes=classes,
            ordered=ordered,
            features=tuple(table.columns),
            covariates=covariates,
            exclusions=dict(Counter(listing.skipped) + Counter(filter(None, listed["fault"]))),
            notes=tuple(notes),
            credit=self.credit,
            synthetic=self.synthetic,
            ceilings={} if self.synthetic else _ceilings(classes),
            preparation=preparation(scans, self._recipe(atlas), self.fwhm, suvr),
            recipe=self._settings_for_new(suvr, atlas),
            quality=quality_table(listed),
        )
        if source.scores is not None:
            from adbench_plugins.datasets.scans.joining import with_scores

            cohort = with_scores(cohort, scans.reset_index(drop=True), source, schema)
        return with_follow_up(cohort, rows, scans.index) if source.outcome else cohort

    def _kept_suvr(self, scans: pd.DataFrame) -> str:
        """The reference region of the files' own SUVR, if that is to be kept. Scans are only
        comparable if they all share one."""
        if self.suvr != "auto":
            return "" if self.suvr == "none" else self.suvr
        regions = scans.loc[scans["fault"] == "", "suvr_over"].unique()
        return regions[0] if len(regions) == 1 and self.reference == "pons" else ""

    def _preprocessed(self, scans: pd.DataFrame, suvr: str, atlas: Atlas) -> pd.DataFrame:
        """The table with each scan's outcome, and a fault wherever it cannot be used."""

        def reject(fault: str, where: pd.Series) -> None:
            scans.loc[where & (scans["fault"] == ""), "fault"] = fault

        usual = self._recipe(atlas)
        if suvr:
            reject(f"not an SUVR over {suvr} (see dataset.suvr)", scans["suvr_over"] != suvr)
            usual = replace(usual, reference="none")
        rows = scans.to_dict("records")
        jobs = [(row["path"], self._for_scan(usual, row)) for row in rows if not row["fault"]]
        done = iter(cache.prepared(jobs))
        outcomes = [Outcome(fault=row["fault"]) if row["fault"] else next(done) for row in rows]
        scans = scans.drop(columns="fault").join(pd.DataFrame(map(vars, outcomes), scans.index))

        # This replaces any other fault, as a misplaced brain also seems to be cut off.
        scans.loc[scans["match"].astype(float) < self.min_match, "fault"] = MISREGISTERED
        copies = scans.groupby("volume")
        reject("same image under two people", copies["person"].transform("nunique") > 1)
        reject("same image under two diagnoses", copies["y"].transform("nunique") > 1)
        reject("copy of an earlier scan", scans["volume"].duplicated())
        return scans

    def _recipe(self, atlas: Atlas) -> Recipe:
        return Recipe(self.voxel, self.space, self.reference, 0.0, atlas, self.minutes)

    def _for_scan(self, recipe: Recipe, scan: dict) -> Recipe:
        """The recipe with what is particular to one scan."""
        own = scan["resolution"] if self.resolution is None else self.resolution
        blur = np.sqrt(max(self.fwhm**2 - np.nan_to_num(own, nan=USUAL_RESOLUTION) ** 2, 0))
        return replace(
            recipe,
            space="mni" if self.space == "auto" and scan["in_mni"] else self.space,
            blur=float(blur),
            window=None if scan["windowed"] else recipe.window,
            timing=scan["timing"],
        )

    def _checksum(self, atlas: Atlas) -> str:
        return cache.key(self.voxel, self.reference, float(self.fwhm), atlas.content)

    def _settings_for_new(self, suvr: str, atlas: Atlas) -> dict[str, JsonValue]:
        """`space` and `resolution` describe the files, so new scans are given their own."""
        own = Path(self.atlas).expanduser()
        return {
            "voxel": self.voxel,
            "window": list(self.minutes) if self.minutes else "all",
            "reference": self.reference,
            "suvr": suvr or "none",
            "fwhm": self.fwhm,
            "atlas": str(own.absolute()) if own.is_file() else self.atlas,
            "min_match": self.min_match,
            "checksum": self._checksum(atlas),
        }

    def _notes(self, scans: pd.DataFrame) -> list[str]:
        remarks = Counter(scans["remarks"].explode().dropna())
        if self.resolution is None and self.fwhm:
            assumed = f"resolution taken to be {USUAL_RESOLUTION:g} mm (see dataset.resolution)"
            remarks += Counter({assumed: scans["resolution"].isna().sum()})
        return [f"{n:,} of {len(scans):,} scans: {remark}." for remark, n in remarks.items()]


def _ceilings(classes: tuple[str, ...]) -> dict[str, float]:
    if len(classes) != 3:
        return {}
    return {"/".join(classes[i] for i in task): limit for task, limit in CEILINGS.items()}
