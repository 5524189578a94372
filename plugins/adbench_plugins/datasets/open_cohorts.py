"""Public cohorts, downloaded on first use. This is adbench's only use of the network."""

from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import ClassVar

import pandas as pd

import adbench

HOST = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class OpenCohort(adbench.Dataset):
    name: ClassVar[str]
    address: ClassVar[str]  # under HOST
    checksum: ClassVar[str]  # SHA-256
    credit: ClassVar[str]

    def cohort(self, frame: pd.DataFrame) -> adbench.Cohort:
        raise NotImplementedError

    def load(self, source: adbench.Source) -> adbench.Cohort:
        if source.data is not None:
            raise adbench.InputError(
                f"The dataset {self.name} brings its own data. Leave out --data or --dataset."
            )
        return replace(self.cohort(adbench.read_table(self.fetch())), credit=self.credit)

    def fetch(self) -> Path:
        """The cached file, which is downloaded if it is absent or damaged."""
        path = adbench.data_folder() / self.name / Path(self.address).name
        if path.is_file() and sha256(path.read_bytes()).hexdigest() == self.checksum:
            return path
        import pooch

        url = f"{HOST}/{self.address}"
        try:
            pooch.retrieve(url, f"sha256:{self.checksum}", path.name, path.parent)
        except (OSError, ValueError) as error:
            cause = "it failed its checksum" if type(error) is ValueError else type(error).__name__
            raise adbench.InputError(
                f"Could not download {self.name} ({cause}). Fetch {url} on another machine and "
                f"save it as {path}, or set ADBENCH_DATA to a folder that holds "
                f"{self.name}/{path.name}."
            ) from None
        return path


@dataclass(frozen=True)
class WuAdrc(OpenCohort):
    """Open cohort: 118 people with 14 neuropsychological markers, at CDR 0, 0.5 or 1."""

    name = "wu-adrc"
    address = "cran/DiagTest3Grp/25099a0b5d0da160778aa6412021a2e2f1e01720/data/AL.rda"
    checksum = "65be681af776bf2da864f6dda8f2921e2ba1653869eb3eed5e5a6a193c91f21d"
    credit = (
        "Washington University ADRC; Xiong et al. 2006, Stat Med 25:1251. "
        "From the R package DiagTest3Grp (GPL ≥ 2)."
    )

    def cohort(self, frame: pd.DataFrame) -> adbench.Cohort:
        stages = {"D-": "NC", "D0": "MCI", "D+": "AD"}
        frame = frame.assign(group=frame["group"].map(stages))
        cohort = adbench.cohort_from_table(frame, adbench.Source(label="group"))
        note = "NC, MCI and AD stand for CDR 0, 0.5 and 1; CDR 0.5 only approximates MCI."
        return replace(cohort, notes=(note, *cohort.notes))


@dataclass(frozen=True)
class Paquid(OpenCohort):
    """Open cohort: 500 older people at their last visit, with or without dementia."""

    name = "paquid"
    address = "cran/lcmm/128b91446b20383ff5e65fe47f1a07bce3715242/data/paquid.rda"
    checksum = "7f9e11d1831507c0de8b340138f4afed9211acefe8da61f7bec2dc0d643fef33"
    credit = (
        "Paquid cohort; Letenneur et al. 1994, Int J Epidemiol 23:1256. "
        "From the R package lcmm (GPL ≥ 2)."
    )

    def cohort(self, frame: pd.DataFrame) -> adbench.Cohort:
        last = frame.sort_values("age").drop_duplicates("ID", keep="last").sort_index()
        demented = (last["dem"] == 1) & (last["age"] >= last["agedem"])
        table = last[["ID", "MMSE", "BVRT", "IST", "HIER", "CESD", "age", "CEP", "male"]]
        classes = ("No dementia", "Dementia")
        cohort = adbench.cohort_from_table(
            table.assign(label=[classes[case] for case in demented.astype(int)]),
            adbench.Source(label="label", subject="ID", classes=classes),
        )
        reveals = dict.fromkeys(("dem", "agedem"), "reveals the diagnosis")
        return replace(
            cohort,
            exclusions={"earlier visit": len(frame) - len(last), **cohort.exclusions},
            dropped=reveals | {"age_init": "age at entry, not at this visit"},
            notes=("The label is dementia of any cause, diagnosed by the person's last visit.",),
        )


@dataclass(frozen=True)
class AdCsf(OpenCohort):
    """Open cohort: 333 people with 130 markers, mostly CSF proteins, impaired or not."""

    name = "ad-csf"
    address = "cran/modeldata/d1a5d0117ba56627461e94d71236c42f990126c1/data/ad_data.RData"
    checksum = "f8ba8dad4f643834b7f12fa4e35fb41197314b1d85bee11f3785f51c4b7f603f"
    credit = "Craig-Schapiro et al. 2011, PLoS ONE 6:e18850. From the R package modeldata (MIT)."

    def cohort(self, frame: pd.DataFrame) -> adbench.Cohort:
        cohort = adbench.cohort_from_table(frame, adbench.Source(label="Class"))
        # The published `age` is transformed, so it is a feature but no age in years.
        return replace(cohort, covariates=cohort.covariates.drop(columns="age", errors="ignore"))
