"""From ADNI's tables to one row of scores for each person."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from adbench_plugins.datasets.adni import schema
from adbench_plugins.datasets.items import Audit, Item


def by_visit(table: pd.DataFrame, name: str, items: Sequence[Item], audit: Audit) -> pd.DataFrame:
    """A table's items, indexed by person and visit rank, without the visits that have none."""
    scores: dict[str, pd.Series] = {}
    for item in items:
        for home, column in schema.places(item):
            if home == name and column in table:
                values = audit.scores(table[column], item, name)
                scores[item.name] = scores.get(item.name, values).fillna(values)
    rows = pd.DataFrame(scores, table.index).set_axis(
        pd.MultiIndex.from_frame(table[["person", "rank"]])
    )
    visits = rows.dropna(how="all").groupby(["person", "rank"])
    conflicts = visits.max() > visits.min()
    if count := conflicts.any(axis=1).sum():
        audit.notes.append(
            f"{name}: visits with two rows that conflict: {count}. The values in dispute were "
            "made missing."
        )
    return visits.first().mask(conflicts)


def first_visit(visits: pd.DataFrame) -> pd.DataFrame:
    """Each person's baseline row, or else their screening row."""
    rows = visits.droplevel("rank")
    return rows[~rows.index.duplicated()]


def collect(
    tables: Mapping[str, pd.DataFrame], people: pd.Index, audit: Audit, faq_codes: bool
) -> pd.DataFrame:
    """Every item that the tables give. An instrument's own table comes before ADNIMERGE."""
    scores = pd.DataFrame(index=people)
    homes = dict.fromkeys(home for item in schema.ITEMS for home, _ in schema.places(item))
    for name in sorted(homes.keys() & tables.keys(), key=_preference):
        rows = first_visit(by_visit(tables[name], name, schema.ITEMS, audit))
        _check_totals(rows, audit)
        if faq_codes and name == "FAQ":
            same = {code: code for code in schema.FAQ_POINTS}
            items = [replace(item, codes=same) for item in schema.FAQ_ITEMS]
            codes = first_visit(by_visit(tables[name], name, items, Audit(audit.source)))
            rows[list(codes.columns)] = codes
        scores = scores.combine_first(_derived(rows).reindex(people))
    return scores.astype(float)


def _preference(table: str) -> tuple[int, str]:
    return {"ADAS": 1, "ADNIMERGE": 2}.get(table, 0), table


def _derived(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the sums and differences. Each is missing if any of its parts is."""
    if set(schema.BOXES) <= set(rows):
        boxes = rows[schema.BOXES].sum(axis=1, skipna=False)
        return rows.assign(CDRSB=rows.get("CDRSB", boxes).fillna(boxes))
    if set(schema.TRIALS) & set(rows):
        parts = rows.reindex(columns=[*schema.TRIALS, "AVDEL30MIN"])
        first, last = parts["AVTOT1"], parts["AVTOT5"]
        forgotten = last - parts["AVDEL30MIN"]
        return rows.assign(
            RAVLT_immediate=parts[schema.TRIALS].sum(axis=1, skipna=False),
            RAVLT_learning=last - first,
            RAVLT_forgetting=forgotten,
            RAVLT_perc_forgetting=100 * forgotten / last.where(last > 0),
        )
    return rows


def _check_totals(rows: pd.DataFrame, audit: Audit) -> None:
    adas, mmse, faq = (
        [item.name for item in items]
        for items in (schema.ADAS_ITEMS, schema.MMSE_ITEMS, schema.FAQ_ITEMS)
    )
    # From ADNI3, spelling WORLD backwards has a subtotal and no items.
    world = rows.reindex(columns=schema.WORLD).sum(axis=1, skipna=False)
    rows = rows.assign(WORLDSCORE=world.fillna(rows.get("WORLDSCORE", world)))
    totals = {
        "ADAS11": [name for name in adas if name not in ("ADAS_Q4", "ADAS_Q14")],
        "ADASMOD": adas,
        "MMSETOTAL": [*(name for name in mmse if name not in schema.WORLD), "WORLDSCORE"],
        "CDRSB": schema.BOXES,
        "FAQTOTAL": faq,
    }
    for total in (total for total in totals if total in rows):
        features = [name for name in (total, *totals[total]) if name in schema.FEATURES]
        audit.total(rows[total], rows.reindex(columns=totals[total]), features)
