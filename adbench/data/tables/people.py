"""Who each row belongs to. Rows are joined by what the user said, and then by evidence."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from adbench.contracts.cohort import Source
from adbench.contracts.selection import Selection
from adbench.data.tables import columns, identifiers, names, sites
from adbench.data.tables.cells import NUMBER, is_whole, mostly, words
from adbench.data.tables.dates import times_in
from adbench.data.tables.layout import check_no_summary
from adbench.data.tables.likeness import MAX_ROWS, Likeness
from adbench.errors import InputError

PEOPLE, VISITS = "people", "visits"  # the values of --ids that say what an identifier names
# Intraclass correlations: real people's visits reach 0.44, and unrelated rows stay under 0.15.
ALIKE, UNCLEAR = 0.35, 0.2
# A larger group may be a site, whose scanner or raters make its people alike. It needs more proof.
FEW_VISITS, VERY_ALIKE = 6, 0.7


def find_people(
    table: pd.DataFrame,
    y: np.ndarray,
    subject: str | None,
    site: str | None,
    dropped: dict[str, str],
    source: Source,
    notes: list[str],
) -> tuple[np.ndarray, str | None]:
    """Each row's person, and the column that says so. Adds to `dropped` and `notes`."""
    # A scan's or sample's own name may hold its person's. A doctor's or a plate's does not.
    reasons = {
        name: dropped.get(name, "")
        for name in table.columns
        if names.role(name) != "row" or table[name].is_unique
    }
    keys = [name for name, why in reasons.items() if why == identifiers.REASON]
    unwanted = [name for name, why in reasons.items() if why == Selection.DROPPED]
    others = [name for name, why in reasons.items() if why in ("", Selection.UNASKED)]
    named = filter(identifiers.is_named_as_person, unwanted)
    given, subject = subject, subject or identifiers.person_column(table, [*keys, *named])
    if subject:
        check_no_summary(table[subject])
        who = named_people(table, subject, site, source)
    else:
        who = np.char.add("row", np.arange(1, len(table) + 1).astype(str))
    grouping = Grouping(who, Likeness(table[others], y), source.ids or "", notes)
    if subject:
        grouping.by_parts(pd.Series(who, name=subject))
    known = bool(given or (subject and identifiers.is_named_as_person(subject)))
    if not given and grouping.repeats and grouping.who is who:
        notes.append(f"Rows are grouped into people by '{subject}'; --subject names another.")
    candidates = {name: table[name] for name in keys if name != subject}
    if len(parts := [n for n in candidates if names.NAME_PART.fullmatch(names.key(n))]) > 1:
        first, *rest = (candidates.pop(name).astype(str) for name in parts)
        candidates[parts[0]] = first.str.cat(pd.concat(rest, axis=1), " ")
    if not (given or grouping.repeats):
        dates = [name for name, why in reasons.items() if why == columns.DATE]  # as of birth
        plain = table[others].assign(**{name: times_in(table[name]) for name in dates})
        candidates |= {name: plain[name] for name in plain.columns if _may_identify(plain[name])}
    for name, column in sorted(candidates.items(), key=lambda item: -item[1].nunique()):
        identifier = name in keys
        doubted = names.role(name) == "family" or (identifier and not known)
        joined = grouping.by_column(column, identifier, doubted)
        has_parts = identifier or column.dtype != float
        if has_parts and (joined or not (grouping.repeats or given or _mostly_repeats(column))):
            joined |= grouping.by_parts(column, identifier)
        if joined:
            subject, known = subject or name, True
            dropped[name] = "the family" if names.role(name) == "family" else "the person"
    grouping.ask()
    if subject:
        dropped[subject] = "the person"
        return grouping.who, subject
    for name in table.columns:
        if names.role(name) == "visit" and name not in unwanted and table[name].nunique() > 1:
            raise InputError(
                f"Column '{name}' shows several visits, but no column says whose they are, and a "
                "person must not be in both training and test. Name one with --subject. If "
                f"everyone has one row, give --drop '{name}'."
            )
    notes.append("No column identifies people, so each row counts as a different person.")
    return who, None


def named_people(table: pd.DataFrame, subject: str, site: str | None, source: Source) -> np.ndarray:
    """Each row's person as one column names them, within their site if --ids says so."""
    who, per_site = identifiers.people_in(table[subject]), sites.PER_SITE in (source.ids or "")
    return sites.per_site(who, columns.covariates(table, {}, site)) if per_site else who


def _mostly_repeats(column: pd.Series) -> bool:
    return column.nunique() < 0.9 * column.count()


def _may_identify(column: pd.Series) -> bool:
    """Whether a column holds words, or whole numbers that are spread widely enough."""
    values = column.to_numpy()
    if column.dtype != float:
        return column.nunique() >= len(column) / 20 and not mostly(NUMBER["."], column, 0.5)
    return np.fmax.reduce(values) - np.fmin.reduce(values) >= len(values) / 20 and is_whole(values)


def _proof(size: float) -> float:
    """The intraclass correlation at which groups of so many rows are taken for people."""
    return ALIKE if size <= FEW_VISITS else VERY_ALIKE


@dataclass
class Grouping:
    """Each row's person. It starts from one identifier, and joins people as evidence is found."""

    who: np.ndarray
    likeness: Likeness
    ids: str = ""  # the value of --ids
    notes: list[str] = field(default_factory=list)
    _rows: np.ndarray | None = None
    _doubts: list[tuple[np.ndarray, str]] = field(default_factory=list)  # groups, and the question

    @property
    def repeats(self) -> bool:
        """Whether anyone has several rows."""
        return len(self._firsts()) < len(self.who)

    def by_parts(self, column: pd.Series, identifier: bool = True) -> bool:
        """Try the parts of an identifier, finest first. Returns whether any rows were joined."""
        if PEOPLE in self.ids:
            return False
        text, gaps = self._named_by(column), column.isna().to_numpy()
        declared = identifiers.declared(text)
        joined = declared is not text and self._join(declared)
        for stems, telling in (part for part in identifiers.parts(text) if part[0] is not text):
            suggestive, rows = telling and identifier, self._firsts()
            stems = np.where(gaps, text, stems)
            count = len(set(stems[rows].tolist()))
            if not (3 if suggestive else 5) <= count < len(rows):
                continue
            rows = rows[np.lexsort([text[rows], stems[rows], np.char.str_len(stems[rows])])]
            found, size = self.likeness.of(rows, stems[rows]), len(rows) / count
            shown = found.z >= (2 if suggestive or joined else 3.5)
            alike = shown and found.median >= (UNCLEAR if suggestive else _proof(size))
            hinted = (shown and found.mean >= UNCLEAR) or (found.z >= 2.5 and found.median >= 0.7)
            possible = suggestive or (hinted and not found.sexes_differ)
            if (alike and not found.sexes_differ) or (VISITS in self.ids and (alike or possible)):
                joined |= self._join(stems)
            elif (alike or possible) and (size <= 12 or (possible and found.median >= 0.5)):
                pair = text[rows[np.argmax(stems[rows][1:] == stems[rows][:-1]) + np.arange(2)]]
                question = (
                    f"'{pair[0]}' and '{pair[1]}' in column '{column.name}' may be one person, who "
                    "must not be in both training and test, but their values leave it unclear. "
                    f"Give --ids {VISITS} if such rows are one person's, or else --ids {PEOPLE}."
                )
                self._doubts.append((stems, question))
        if joined:
            self.notes.append(
                f"'{column.name}' names visits, or spells a person in several ways, so rows are "
                "grouped by the person's part of it."
            )
        return joined

    def by_column(self, column: pd.Series, identifier: bool, doubted: bool) -> bool:
        """Try a column whose values repeat. A `doubted` one must be joined by, or asked about."""
        rows, values = self._firsts(), column.to_numpy()
        rows = np.random.default_rng(0).permutation(rows[column.notna().to_numpy()[rows]])
        if column.dtype == float and not identifier and len(rows) > MAX_ROWS:
            rows = rows[values[rows] <= np.partition(values[rows], MAX_ROWS)[MAX_ROWS]]
        groups = pd.factorize(values[rows], sort=True)[0]
        sizes = np.bincount(groups)
        few = len(rows) <= 20 * len(sizes)
        if identifier and not max(5, len(rows) / 100) <= len(sizes) < len(rows):
            return False
        if not identifier:  # a value that very many rows share is a default, not a person
            usual = sizes <= 3 * np.median(np.append(sizes[sizes > 1], 2))
            if not few or (usual & (sizes > 1)).sum() < max(8, len(sizes) / 10):
                return False
            rows, groups = rows[usual[groups]], groups[usual[groups]]
        order = np.argsort(groups, kind="stable")
        found = self.likeness.of(rows[order], groups[order], str(column.name))
        shown = found.z >= (2 if identifier else 7)
        proof = ALIKE if identifier and few else _proof(len(rows) / len(set(groups)))
        alike = shown and found.median >= proof
        suspect = (found.z >= 7 and found.mean >= UNCLEAR) or (shown and found.median >= ALIKE)
        suspect |= found.same_diagnosis and not identifier
        suspect |= len(sizes) >= 20 and not np.ptp(sizes) and column.is_monotonic_increasing
        if not (alike or (few and (doubted or suspect)) or (shown and found.median >= 0.5)):
            return False
        text = self._named_by(column)
        if alike:
            self.notes.append(f"Rows with one '{column.name}' are alike, so they stay together.")
            return self._join(text)
        question = (
            f"Values repeat in '{column.name}' as a person's or a family's identifier would, and "
            "nobody may be in both training and test. To keep such rows together, give "
            f"--subject '{column.name}'. If they are unrelated, give --drop '{column.name}'."
        )
        self._doubts.append((text, question))
        return False

    def ask(self) -> None:
        """Stop at the first doubt that no other evidence has settled."""
        for groups, question in self._doubts:
            if pd.Series(self.who).groupby(groups).nunique().max() > 1:
                raise InputError(question)

    def _named_by(self, column: pd.Series) -> np.ndarray:
        """A column as text. Person 7, who has no family's number, is kept apart from family 7."""
        text = (words(column) if column.dtype == float else column).to_numpy(str)
        if not column.hasnans:
            return text
        alone = np.where(np.isin(self.who, text), np.char.add(self.who, " alone"), self.who)
        return np.where(column.isna(), alone, text)

    def _firsts(self) -> np.ndarray:
        """One row for each person so far."""
        if self._rows is None:
            self._rows = np.flatnonzero(~pd.Series(self.who).duplicated())
        return self._rows

    def _join(self, groups: np.ndarray) -> bool:
        """Make one person of all who share a group, under the group's name."""
        before = len(self._firsts())
        joined = pd.Series(groups).groupby(self.who).transform("first").to_numpy(str)
        if len(set(joined.tolist())) < before:
            self.who, self._rows = joined, None
        return self._rows is None
