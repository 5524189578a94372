"""Finding ADNI's tables in a folder or a zip, and keying their rows by person and visit."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import adbench
from adbench_plugins.datasets.adni import schema
from adbench_plugins.datasets.items import upper

File = Path | zipfile.Path

OLD_NAMES = {
    "DXSUM_PDXCONV_ADNIALL": "DXSUM",
    "DXSUM_PDXCONV": "DXSUM",
    "ADAS_ADNIGO2": "ADAS_ADNIGO23",
}
# Any prefix but another study's, the table's whole name, then any date or mark of a copy.
FILE_NAME = re.compile(
    rf"(?!AIBL|BHR|RMT)(.*?[-_ ])??(?P<table>{'|'.join([*OLD_NAMES, *schema.COLUMNS])})"
    r"([-_ ]+(\d\d?-?[a-z]{3}-?\d{4}|\d+|\(\d+\)|copy))*(\(\d+\))?"
    r"\.((csv|tsv|txt)(\.gz)?|xlsx|parquet|rda|rdata|rds)",
    re.IGNORECASE,
)
HIDDEN = (".", "~$", "__MACOSX")
DEPTH = 4  # of the folders searched


def candidates(path: Path) -> Iterator[tuple[str, File]]:
    """The files that are named as ADNI's tables, each with its table."""
    is_zip = path.suffix.lower() == ".zip"
    files: list[File] = [*_walk(path)] if path.is_dir() else _members(path) if is_zip else [path]
    if path.is_dir() and not any(FILE_NAME.fullmatch(file.name) for file in files):
        archives = [f for f in files if isinstance(f, Path) and f.suffix.lower() == ".zip"]
        files = [member for archive in archives for member in _members(archive)]
    for file in files:
        if named := FILE_NAME.fullmatch(file.name):
            yield OLD_NAMES.get(named["table"].upper(), named["table"].upper()), file


def read(path: Path) -> tuple[Mapping[str, pd.DataFrame], list[str]]:
    """The tables by name, and the names of those whose files have the wrong columns."""
    tables: dict[str, pd.DataFrame] = {}
    files: dict[str, File] = {}
    impostors = []
    for name, file in candidates(path):
        columns = {*schema.KEYS.split(), *schema.DEMOGRAPHICS.split(), *schema.COLUMNS[name]}
        table = upper(adbench.read_table(file, columns=columns))
        needs = ({"RID", "PTID"}, {"VISCODE", "VISCODE2"}, schema.COLUMNS[name])
        if not all(choices & set(table.columns) for choices in needs):
            impostors.append(name)
        elif name in tables:
            raise adbench.InputError(
                f"There are two copies of the {name} table: {files[name]} and {file}. "
                "Move one of them away."
            )
        else:
            tables[name], files[name] = _keyed(table, file.name), file
    return tables, sorted(set(impostors) - set(tables))


def text(table: pd.DataFrame, *columns: str) -> pd.Series:
    """The first of these columns to have a value in each row, as text."""
    found = np.full(len(table), None)
    for name in (name for name in reversed(columns) if name in table):
        codes, values = pd.factorize(table[name])
        words = np.array([*(str(value).removesuffix(".0") for value in values), "-1"])
        found = np.where(np.isin(words, ("-1", "-4"))[codes], found, words[codes])
    return pd.Series(found, table.index, "string")


def phase_of(word: str) -> str:
    """`ADNI 2`, `adni-2` and `2` as `ADNI2`."""
    return "ADNI" + re.sub(r"[\W_]|ADNI", "", word.upper())


def _keyed(table: pd.DataFrame, file_name: str) -> pd.DataFrame:
    """Add each row's `person`, its visit's `rank` (NaN if after baseline) and its `phase`."""
    rid = text(table, "RID").fillna(text(table, "PTID").str.extract(r"(?i)_S_(\d+)$")[0])
    rid = pd.to_numeric(rid, errors="coerce").astype(float)
    if len(odd := rid.index[~(rid.between(0, 1e9) & (rid % 1 == 0))]):
        raise adbench.InputError(
            f"{file_name}, row {odd[0]}, column RID: not a participant's number. "
            "Correct or delete the row."
        )
    visit = text(table, "VISCODE2", "VISCODE").str.lower().str.rstrip(".")
    failed = text(table, "VISCODE").str.lower().isin(["f"])
    return table.assign(
        person=rid.astype(int),
        rank=visit.map(schema.VISITS).astype(float).mask(failed),
        phase=text(table, "PHASE", "COLPROT").map(phase_of, na_action="ignore").astype(object),
    )


def _walk(folder: Path, depth: int = DEPTH) -> Iterator[Path]:
    entries: list[Path] = []
    with suppress(PermissionError):
        entries += folder.iterdir()
    for entry in sorted(entry for entry in entries if not entry.name.startswith(HIDDEN)):
        if not entry.is_dir():
            yield entry
        elif depth:
            yield from _walk(entry, depth - 1)


def _members(path: Path) -> list[File]:
    """An archive's tables, found by name in one pass: it may also hold a great many images."""
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError):
        return []
    return [
        zipfile.Path(archive, name)
        for name in sorted(archive.namelist())
        if FILE_NAME.fullmatch((parts := name.split("/"))[-1])
        and not any(part.startswith(HIDDEN) and part != "." for part in parts)
    ]
