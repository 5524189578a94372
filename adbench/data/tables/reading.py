"""Opening a table file of any supported kind."""

import warnings
import zipfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from io import BytesIO
from pathlib import Path

import pandas as pd
import pyarrow as pa
from xopen import xopen

from adbench.data.tables import forms, layout, statistical
from adbench.data.tables.delimited import delimited_header, read_delimited
from adbench.data.tables.layout import Tables, check_size, tidy
from adbench.data.tables.names import key, matching
from adbench.data.tables.workbook import sheets
from adbench.errors import InputError, unknown

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
R_DATA = (".rda", ".rdata", ".rds")
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", *R_DATA, *statistical.READERS)
UNSUPPORTED = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".pdf")


def read_table(
    path: str | Path | zipfile.Path,
    *,
    text: Iterable[str | None] = (),
    columns: Iterable[str] = (),
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, Excel, Parquet, R, SPSS, Stata or SAS data, compressed or not.

    A column is float64 if it holds only numbers, and otherwise text; NaN is missing in both.
    Identifiers and the columns named in `text` stay text. The index holds the rows' numbers, as a
    spreadsheet shows them. With `columns`, those that the file has are read and no others. `sheet`
    chooses among a file's tables; by default, the one with the `text` columns is read, and those
    that share its identifier are joined to it.
    """
    file = path if isinstance(path, zipfile.Path) else Path(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about Excel styles and R classes
            return _read(file, [name for name in text if name], set(map(key, columns)), sheet)
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    except MemoryError:
        raise InputError(f"{file.name} does not fit in memory. {layout.SMALLER}") from None
    except ImportError:
        raise
    except Exception as error:  # each format's library has errors of its own, which may quote data
        raise InputError(
            f"{file.name} is damaged, locked or not a table ({type(error).__name__}). "
            "Save it again, as CSV if possible."
        ) from error


def column_names(path: Path) -> list[str]:
    """The header of a delimited text file, read quickly. Empty for anything else."""
    with suppress(Exception), xopen(path, "rb", threads=0) as stream:
        return delimited_header(stream.read(1 << 17))
    return []


def _read(
    file: Path | zipfile.Path, text: list[str], only: Collection[str], sheet: str | None
) -> pd.DataFrame:
    name = Path(file.name.lower())
    suffix = Path(name.stem).suffix if name.suffix in COMPRESSED else name.suffix
    if suffix in UNSUPPORTED:
        raise InputError("This format is not supported. Save the table as CSV or .xlsx.")
    data = _unpacked(file)
    if suffix == ".parquet":
        tables: Tables = {"": partial(_parquet, data, text)}
    elif suffix in R_DATA:
        tables = statistical.r_frames(data, suffix, text)
    elif suffix in statistical.READERS:
        tables = {"": partial(statistical.read_labelled, data, suffix, text)}
    elif suffix in (".zip", ".xlsx") or zipfile.is_zipfile(BytesIO(data)):
        tables = _zipped(data, text, only, nested=isinstance(file, zipfile.Path))
    else:
        return read_delimited(data, text, only)
    if sheet and not matching(sheet, tables):
        raise unknown("sheet", sheet, tables)
    table = forms.join_sheets({n: tables[n] for n in matching(sheet or "", tables) or tables}, text)
    return table[[name for name in table.columns if key(name) in only]] if only else table


def _unpacked(file: Path | zipfile.Path) -> bytes:
    """It is measured before it is kept, so that a file past the limit takes no memory."""
    size = file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size
    check_size(size)
    packed, size = file.read_bytes(), 0
    with xopen(BytesIO(packed), "rb", threads=0) as stream:
        while block := stream.read(1 << 20):
            if not size and packed.startswith(block):  # it is not compressed
                return packed
            check_size(size := size + len(block))
    with xopen(BytesIO(packed), "rb", threads=0) as stream:
        return stream.read()


def _zipped(data: bytes, text: list[str], only: Collection[str], nested: bool) -> Tables:
    archive = zipfile.ZipFile(BytesIO(data))
    check_size(sum(member.file_size for member in archive.infolist()))
    if "xl/workbook.xml" in archive.namelist():
        return sheets(data, text)
    if nested:
        raise InputError("It is an archive inside an archive. Unpack it first.")
    return {
        member: partial(_read, zipfile.Path(archive, member), text, only, None)
        for member in archive.namelist()
        if member.lower().endswith(SUFFIXES) and not Path(member).name.startswith(".")
    }


def _parquet(data: bytes, text: list[str]) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(data))
    about = file.metadata
    size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    check_size(size, about.num_rows * about.num_columns)
    return tidy(file.read().to_pandas(integer_object_nulls=True), text)
