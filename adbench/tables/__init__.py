"""From a table, as people really save one, to a cohort."""

from pathlib import Path

import numpy as np
import pandas as pd

from adbench.cohort import Cohort, Source
from adbench.errors import InputError, unknown


def read_table(path: Path) -> pd.DataFrame:
    if path.suffix.lower() in (".rda", ".rdata"):
        import rdata

        frame = next(iter(rdata.read_rda(path, default_encoding="utf-8").values()))
        return frame.rename(columns=str).reset_index(drop=True)
    return pd.read_csv(path, sep="\t" if path.suffix == ".tsv" else ",")


def diagnoses(values, classes=()):
    text = pd.Series(values).astype("string")
    found = set(text.dropna())
    ordered = bool(classes) or found <= {"NC", "MCI", "AD"}
    stages = [c for c in ("NC", "MCI", "AD") if c in found]
    names = tuple(dict.fromkeys([*classes, *(stages if ordered else []), *sorted(found)]))
    return pd.Index(names).get_indexer(text), names, ordered


def cohort_from_table(frame: pd.DataFrame, source: Source) -> Cohort:
    if not source.label:
        raise InputError("Name the diagnosis column with --label.")
    roles = [name for name in (source.label, source.subject, source.site) if name]
    for name in roles:
        if name not in frame:
            raise unknown("column", name, frame.columns)
    frame = frame.reset_index(drop=True)
    y, classes, ordered = diagnoses(frame[source.label], source.classes)
    x = pd.get_dummies(frame.drop(columns=roles), prefix_sep="=").astype(float)
    people = frame[source.subject] if source.subject else frame.index + 1
    return Cohort(
        x=x.to_numpy(),
        y=y,
        people=np.asarray(people).astype(str),
        classes=classes,
        ordered=ordered,
        features=tuple(x),
        covariates=pd.DataFrame({"site": frame[source.site].astype(str)} if source.site else {}),
    )
