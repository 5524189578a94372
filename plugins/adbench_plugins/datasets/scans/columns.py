"""The columns of the tables that describe scans, under any of their usual names."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import adbench

PATH = ("path", "file", "file_path", "file_name", "image_path", "scan_path", "image", "scan", "pet")
LABEL = ("label", "diagnosis", "dx", "group", "class")
SUBJECT = ("subject", "subject_id", "participant_id", "ptid", "rid", "patient_id", "patient")
SITE = ("site", "centre", "center")
DATE = ("date", "scan_date", "acq_date", "examination_date", "examdate", "acq_time")
VISIT = ("visit", "session", "session_id", "viscode2", "viscode")
LARGEST_PREVIEW = 5_000_000  # bytes


@dataclass(frozen=True, eq=False)
class Table:
    """Each method takes a column's possible names, and gives missing values if none is there."""

    name: str  # for messages
    frame: pd.DataFrame

    @classmethod
    def read(cls, path: Path | pd.DataFrame, *as_text: str | None) -> Table:
        """Files, people and sessions stay text, so that 001 is not 1."""
        if isinstance(path, pd.DataFrame):
            return cls("the DataFrame", path.rename(columns=str).reset_index(drop=True))
        frame = adbench.read_table(path, text=as_text)
        naming = set(map(adbench.column_key, (*PATH, *SUBJECT, "session_id")))
        floats = frame.select_dtypes(float).columns
        if numbered := [name for name in floats if adbench.column_key(name) in naming]:
            frame = adbench.read_table(path, text=[*as_text, *numbered])
        return cls(path.name, frame)

    @classmethod
    def preview(cls, path: Path) -> Table:
        """For recognising a file: its table, or an empty one if it is large or unreadable."""
        with suppress(OSError, adbench.InputError):
            if path.is_file() and path.stat().st_size <= LARGEST_PREVIEW:
                return cls.read(path)
        return cls(path.name, pd.DataFrame())

    def find(self, *names: str) -> str | None:
        for key in map(adbench.column_key, names):
            keys = key, f"{key}repeated"
            found = [name for name in self.frame.columns if adbench.column_key(name) in keys]
            if len(found) > 1:
                raise adbench.InputError(f"{self.name} has two '{found[0]}' columns. Delete one.")
            if found:
                return found[0]
        return None

    def require(self, *names: str, remedy: str) -> str:
        if column := self.find(*names):
            return column
        raise adbench.InputError(
            f"{self.name} has no column '{names[0]}'. {remedy} "
            f"Its columns are: {', '.join(map(str, self.frame.columns[:30]))}."
        )

    def text(self, *names: str) -> pd.Series:
        column = self.find(*names)
        values = self.frame[column] if column else pd.Series(None, self.frame.index, "string")
        return values.convert_dtypes().astype("string").str.strip().replace({"": pd.NA})

    def numbers(self, *names: str) -> pd.Series:
        """The number that each value starts with, so that `89+` and `8 mm` count."""
        text = self.text(*names).str.replace(",", ".")
        return pd.to_numeric(text.str.extract(r"^(\d+\.?\d*)")[0]).astype(float)

    def dates(self, *names: str, month_first: bool = False) -> pd.Series:
        try:
            return adbench.read_dates(self.text(*names), month_first)
        except adbench.InputError as error:
            raise adbench.InputError(f"{self.name}: {error}") from None

    def times(self, name: str | None) -> pd.Series:
        """The column that --time names: numbers, dates, or else the text of visit codes."""
        text = self.text(name) if name else self.text()
        numbers = pd.to_numeric(text, errors="coerce").astype(float)
        if numbers.count() == text.count():
            return numbers
        dated = text.str.contains(r"\d[-/. ]\w+[-/. ]\d", na=False).any()
        return self.dates(str(name)) if dated else text.astype(object)

    def ages(self) -> pd.Series:
        ages = self.numbers("age", "age_bl")
        return ages.where(ages.between(1, 125))  # 0 and 999 stand for missing

    def sexes(self) -> pd.Series:
        return self.text("sex", "gender").str.lower().replace({"f": "female", "m": "male"})

    def sites(self, source: adbench.Source) -> pd.Series:
        if source.site:
            return self.text(self.require(source.site, remedy="Check --site."))
        return self.text(*SITE)
