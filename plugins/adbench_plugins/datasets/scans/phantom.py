"""A synthetic cohort, written as NIfTI files and then treated as anyone's scans are."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

import adbench
from adbench_plugins.datasets.scans import cache
from adbench_plugins.datasets.scans.base import ScanDataset
from adbench_plugins.datasets.scans.listing import Listing

# Mean and SD of the uptake ratio. Approximate, and of the size that FDG studies report.
SUVR = {"NC": (1.30, 0.11), "MCI": (1.23, 0.13), "AD": (1.07, 0.14)}
LOWEST_SUVR = 0.5
VISITS = (1, 1, 1, 1, 2, 1, 1, 3)  # repeats every 8 people, and so falls evenly on the 3 classes


@dataclass(frozen=True)
class Phantom(ScanDataset):
    """Synthetic FDG-PET scans of NC, MCI and AD on a real template; needs no data."""

    people: Annotated[int, Field(ge=3, le=10_000)] = 150
    effect: Annotated[float, Field(ge=0, le=5)] = 1  # multiplies the gaps between class means
    seed: Annotated[int, Field(ge=0)] = 0

    credit: ClassVar[str] = (
        "Synthetic scans, drawn on the ICBM 152 2009a template (McConnell Brain Imaging Centre, "
        "Montreal Neurological Institute, McGill University)."
    )
    synthetic: ClassVar[bool] = True

    def listing(self, source: adbench.Source, labelled: bool = True) -> Listing:
        if source.data is not None:
            raise adbench.InputError("The phantom makes its own scans. Omit --data or --dataset.")
        scans = self.plan()
        absent = [scan for scan in scans.to_dict("records") if not scan["path"].exists()]
        cache.in_parallel(self._write, absent, "Drawing")
        return Listing(scans)

    def plan(self) -> pd.DataFrame:
        """A row a scan. The diagnosis decides the `suvr` column and nothing else."""
        code = cache.code("anatomy", "meta_roi", "phantom", "space")
        recipe = cache.key(self.voxel, float(self.effect), self.seed, code)
        folder = cache.folder() / "phantoms" / recipe[:12]
        rows = []
        for person in range(self.people):
            rng = np.random.default_rng([self.seed, person])
            label = list(SUVR)[person % len(SUVR)]
            mean, sd = self._ratio(label)
            facts = {
                "person": person,
                "subject": f"sub-{person:04d}",
                "label": label,
                "suvr": max(mean + sd * rng.standard_normal(), LOWEST_SUVR),
                "sex": str(rng.choice(["female", "male"])),
                "site": str(rng.choice(["A", "B", "C"])),
                "resolution": 8.0,
            }
            age = round(rng.uniform(60, 85), 1)
            for visit in range(VISITS[person % len(VISITS)]):
                path = folder / f"{facts['subject']}_ses-{visit}_pet.nii"
                rows.append({**facts, "visit": visit, "age": age + visit, "path": path})
        return pd.DataFrame(rows)

    def _ratio(self, label: str) -> np.ndarray:
        """The mean and SD of a class's ratio."""
        healthy, group = np.array(SUVR["NC"]), np.array(SUVR[label])
        return healthy + (group - healthy) * (self.effect, min(self.effect, 1))

    def _write(self, scan: dict) -> None:
        from adbench_plugins.datasets.scans import anatomy

        personal = np.random.default_rng([self.seed, scan["person"], 1])
        brain = anatomy.brain(scan["suvr"], personal)
        size = personal.uniform(0.88, 1.02, 3)
        session = np.random.default_rng([self.seed, scan["person"], 2, scan["visit"]])
        with adbench.replacing(scan["path"]) as scratch:
            anatomy.scan(brain, size, self.voxel, session).to_filename(scratch)
