"""Any table with a row per sample."""

from dataclasses import dataclass
from pathlib import Path

import adbench


@dataclass(frozen=True)
class Table(adbench.Dataset):
    """Your own table: CSV, TSV, Excel, Parquet or R data, with --label naming the diagnosis."""

    sheet: str = ""  # which table to read, if the file holds several

    fallback = True

    def recognises(self, path: Path) -> bool:
        return not path.is_dir()

    def load(self, source: adbench.Source) -> adbench.Cohort:
        if source.data is None:
            raise adbench.InputError("The table dataset needs a file. Give --data FILE.")
        frame = source.data
        if isinstance(frame, Path):
            named = (source.label, source.subject, source.site)
            frame = adbench.read_table(frame, text=named, sheet=self.sheet)
        return adbench.cohort_from_table(frame, source)
