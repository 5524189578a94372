"""CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from io import BytesIO, TextIOWrapper
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from adbench.errors import InputError
from adbench.tables.cells import plain
from adbench.tables.layout import HEAD, assemble, header_row, is_remark
from adbench.tables.names import key

ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "utf_16_le", "cp1252"]


def read_delimited(data: bytes, text: Collection[str], only: Collection[str]) -> pd.DataFrame:
    """The table in a text file. `only` holds the keys of the columns to read, if not all."""
    decoded = from_bytes(data, threshold=1, cp_isolation=ENCODINGS).best()
    if decoded is None or b"\0" in (data := decoded.output())[:4096]:
        raise InputError("It is not a table. Save it as CSV (UTF-8), Excel or Parquet.")
    lines = list(islice(TextIOWrapper(BytesIO(data), "utf-8-sig", newline=""), HEAD))
    delimiter = _delimiter(lines)
    reader = csv.reader(lines, delimiter=delimiter)
    rows, ends = zip(*[(row, reader.line_num) for row in reader] or [([], 0)], strict=True)
    top = header_row(rows)
    header = _header(rows[top], rows[top + 1 :], delimiter, "".join(lines[ends[top] :]))
    wanted = [place for place, name in enumerate(header) if not only or key(name) in only]
    if not wanted:
        return pd.DataFrame()
    body = memoryview(data)[len("".join(lines[: ends[top]]).encode()) :]
    body = body[3:] if data.startswith(b"\xef\xbb\xbf") else body
    cells, numbers = _body(body, delimiter, len(header), wanted, first=top + 2)
    for column in cells.columns:
        _check_quotes(column, numbers, delimiter, len(header))
    return assemble([header[place] for place in wanted], cells.columns, numbers, text)


def _delimiter(lines: list[str]) -> str:
    """The one that gives most lines the same number of cells; a comma loses a tie."""

    def regularity(delimiter: str) -> int:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter))
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max("\t;|,", key=regularity)
    if not regularity(best) and regularity(" ") > max(len(lines) / 2, 1):
        return " "
    return best


def _header(
    header: list[str], below: tuple[list[str], ...], delimiter: str, text: str
) -> list[str]:
    """The header, made as wide as the rows where the reason for the difference is plain."""
    rows = [row for row in below if not is_remark(row)]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else len(header)
    if not any(plain(cell) for cell in header[width:]) and width <= len(header):
        return header[:width]
    if width > len(header) and not any(plain(c) for row in rows for c in row[len(header) :]):
        return header + [""] * (width - len(header))
    if width == len(header) + 1 and re.match(f'"[^"]*"{re.escape(delimiter)}', text):
        return ["", *header]  # R's write.table leaves its row names out of the header
    return header


def _body(
    body: memoryview, delimiter: str, width: int, wanted: list[int], first: int
) -> tuple[pa.Table, np.ndarray]:
    """The wanted columns as text, and each row's number."""
    skipped: list[int] = []
    faults: list[str] = []

    def ragged(row: pa.csv.InvalidRow) -> str:
        if row.text.startswith("#") or is_remark(row.text[:10_000].split(delimiter)):
            skipped.append(row.number - 1)
            return "skip"
        faults.append(
            f"Row {first + row.number - 1} has {row.actual_columns} cells, but the header has "
            f"{width}. Look there for a lost or extra {delimiter!r} or quotation mark."
        )
        return "error"

    if not body:
        raise InputError("There are no rows of data under the header.")
    names = [str(place) for place in range(width)]
    try:
        cells = pa.csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pa.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=ragged,
            ),
            pa.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[place] for place in wanted],
                null_values=["", "NA"],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        raise InputError(faults[0] if faults else "A quotation mark is never closed.") from None
    return cells, first + np.delete(np.arange(len(cells) + len(skipped)), skipped)


def _check_quotes(column: pa.ChunkedArray, rows: np.ndarray, delimiter: str, width: int) -> None:
    """A stray quotation mark makes one cell swallow the rows after it."""
    if not any(b"\n" in bytes(chunk.buffers()[2] or b"") for chunk in column.chunks):
        return
    for row, cell in zip(rows, column.to_pylist(), strict=True):
        if cell and any(line.count(delimiter) == width - 1 for line in cell.split("\n")[1:]):
            raise InputError(f"A quotation mark in row {row} is not closed. Remove it.")
