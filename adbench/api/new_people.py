"""Reading the people to classify as a model's training cohort was read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pydantic import JsonValue

from adbench.config.registry import Registry
from adbench.config.scopes import scope_of_objects
from adbench.config.settings import configured
from adbench.contracts.cohort import Cohort, Source
from adbench.contracts.model import FittedModel, SavedModel
from adbench.contracts.volumes import Inputs, Volumes
from adbench.data.loading import recognise
from adbench.data.tables import encode_rows
from adbench.data.vocabulary import vocabulary_of
from adbench.errors import InputError


@dataclass(frozen=True, eq=False)
class NewPeople:
    names: pd.DataFrame  # the columns that say whose each row of the output is
    x: Inputs
    rows: np.ndarray  # each output row's place in `x`; -1 for a scan that was left out
    notes: tuple[str, ...] = ()


def read_new(
    model: SavedModel, source: Source, settings: Mapping[str, JsonValue], registry: Registry
) -> NewPeople:
    """A plain table is read by the schema. Scans and a study's download need their dataset."""
    origin, fitted = model.origin, model.fitted
    source = replace(source, ids=source.ids or origin.ids)
    kind = "volume" if fitted.takes_scans else "table" if origin.kind == "table" else None
    with vocabulary_of(registry):
        name = origin.dataset if origin.plain else recognise(registry, source, kind)
        dataset = registry.datasets[name]
        if dataset.kind == "table" and dataset.fallback:
            return _from_table(fitted, source)
        inherited = origin.settings if name == origin.dataset or dataset.kind == "volume" else {}
        dataset = configured(dataset, {**inherited, **settings}, "dataset")
        with scope_of_objects([dataset]).running():
            cohort = dataset.load_new(source, fitted.schema)
    return _from_cohort(fitted, cohort)


def _from_table(model: FittedModel, source: Source) -> NewPeople:
    assert source.data is not None
    schema = model.schema.only(model.used)
    rows = encode_rows(source.data, schema, source)
    if not len(rows.x):
        raise InputError("The table has no rows.")
    x = _in_order(model, rows.x, schema.features)
    return NewPeople(_names(rows.people, rows.visits, len(x)), x, np.arange(len(x)), rows.notes)


def _from_cohort(model: FittedModel, cohort: Cohort) -> NewPeople:
    if absent := [feature for feature in model.used if feature not in cohort.features]:
        hint = " Scores join scans by --with TABLE." if isinstance(cohort.x, Volumes) else ""
        raise InputError(f"The data lack columns that the model needs: {', '.join(absent)}.{hint}")
    x = cohort.x if model.takes_scans else _in_order(model, cohort.table, cohort.features)
    if not isinstance(cohort.x, Volumes) or cohort.quality.empty:
        left_out = [f"Left out {count:,}: {reason}" for reason, count in cohort.exclusions.items()]
        names = _names(cohort.people, cohort.time, len(x))
        return NewPeople(names, x, np.arange(len(x)), tuple(left_out))
    scans = cohort.quality.reset_index(drop=True)
    places = {name: place for place, name in enumerate(cohort.x.names)}
    rows = scans["volume"].map(places).where(scans["left_out"] == "").fillna(-1).to_numpy(int)
    names = scans[["subject", "path", "left_out"]].rename(columns={"path": "scan"})
    return NewPeople(names, x, rows, cohort.notes)


def _in_order(model: FittedModel, x: np.ndarray, features: tuple[str, ...]) -> np.ndarray:
    """The model's columns. Those that its method does not use are missing, whatever was given."""
    table = pd.DataFrame(x, columns=list(features), copy=False)[list(model.used)]
    return table.reindex(columns=list(model.schema.features)).to_numpy(float)


def _names(people: np.ndarray | None, visits: np.ndarray | None, size: int) -> pd.DataFrame:
    """The person, and also the visit or else the row if anyone has several."""
    numbers = np.arange(1, size + 1)
    if people is None:
        return pd.DataFrame({"row": numbers})
    names = pd.DataFrame({"subject": people})
    if visits is not None and names.duplicated().any():
        names["visit"] = visits
    if names.duplicated().any():
        names["row"] = numbers
    return names
