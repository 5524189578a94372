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

from adbench.data.tables import layout
from adbench.data.tables.cells import MISSING, decimal_mark, plain
from adbench.data.tables.layout import ROW, NoTable, check_size, header_row, is_remark
from adbench.data.tables.names import key
from adbench.errors import InputError

ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252"]
LONG_WORD = re.compile(r'([^\s,;|"]{40})[^\s,;|"]+')  # the detector takes quadratic time on one
GAPS = sorted({case(gap) for gap in MISSING for case in (str, str.upper, str.title)})


def read_delimited(data: bytes, text: Collection[str], only: Collection[str]) -> pd.DataFrame:
    """The table in a text file. `only` holds the keys of the columns to read, if not all."""
    data = _utf8(data)
    lines, delimiter, rows, ends = _head(data)
    top = header_row(rows, text)
    header = _header(rows[top], rows[top + 1 :], delimiter, "".join(lines[ends[top] :]))
    titles = {p: plain(name) for p, name in enumerate(header) if not only or key(name) in only}
    if not titles:
        return pd.DataFrame()
    body = memoryview(data)[len("".join(lines[: ends[top]]).encode()) :]
    if not body:
        raise NoTable
    check_size(cells=len(titles) * int(np.count_nonzero(np.frombuffer(body, "u1") == ord("\n"))))

    whole = [row for row in rows[top + 1 :] if len(row) == len(header)]
    mark = decimal_mark(row[place] for row in whole for place in titles)
    words = layout.verbatim(list(titles.values()), text)
    as_text = {str(place): title in words for place, title in titles.items()}
    frame = _body(body, delimiter, len(header), as_text, mark, first=top + 2)
    if b'"' in data:
        _check_quotes(frame, delimiter, len(header))
    return layout.tidy(frame.set_axis(list(titles.values()), axis=1), text, mark=mark)


def delimited_header(start: bytes) -> list[str]:
    """The column names in the start of a text file."""
    rows = _head(_utf8(start))[2]
    return [plain(name) for name in rows[header_row(rows)]]


def _head(data: bytes) -> tuple[list[str], str, tuple[list[str], ...], tuple[int, ...]]:
    """The first lines, their delimiter, their rows, and the line on which each row ends."""
    from clevercsv import Detector

    lines = list(islice(TextIOWrapper(BytesIO(data), "utf-8", newline=""), layout.HEAD))
    sample = "".join(lines[: max(3, 50_000 // max(map(len, lines), default=1))])[:200_000]
    sample = LONG_WORD.sub(r"\1", sample).replace("\0", "")
    dialects = (Detector().detect(sample, delimiters=list(among)) for among in (",;\t|", " "))
    delimiter = next((found.delimiter for found in dialects if found and found.delimiter), ",")
    reader = csv.reader(lines, delimiter=delimiter)
    rows, ends = zip(*[(row, reader.line_num) for row in reader] or [([], 0)], strict=True)
    return lines, delimiter, rows, ends


def _utf8(data: bytes) -> bytes:
    if data.isascii() and b"\0" not in data[:4]:  # nothing to decode, so spare two copies
        return data
    decoded = from_bytes(data, threshold=1, cp_isolation=ENCODINGS).best()
    if decoded is None or "\0" in str(decoded)[:1000].partition("\n")[0]:
        raise InputError("It is not a table. Save it as CSV (UTF-8), Excel or Parquet.")
    return str(decoded).removeprefix("\ufeff").encode()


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
    body: memoryview,
    delimiter: str,
    width: int,
    text: dict[str, bool],
    mark: str | None,
    first: int,
) -> pd.DataFrame:
    """The columns at the places in `text`, as text where it says so. Rows count from `first`."""
    skipped: list[int] = []
    ragged: list[pa.csv.InvalidRow] = []

    def judge(row: pa.csv.InvalidRow) -> str:
        if row.text.startswith("#") or is_remark(row.text.split(delimiter)):
            skipped.append(row.number - 1)
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(place) for place in range(width)]
    try:
        cells = pa.csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            # One thread, or a ragged row has no number.
            pa.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=max(1 << 20, width << 11)
            ),
            pa.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=judge,
            ),
            pa.csv.ConvertOptions(
                check_utf8=False,
                column_types={place: pa.string() for place in text if text[place]},
                include_columns=list(text),
                decimal_point=mark or "\x7f",  # until a mark is known, fractions stay text
                null_values=GAPS,
                true_values=[],
                false_values=[],
            ),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise InputError("A quotation mark is never closed.") from None
        raise InputError(
            f"Row {first + ragged[0].number - 1} has {ragged[0].actual_columns} cells, but the "
            f"header has {width}. Look there for a lost or extra {delimiter!r} or quotation mark."
        ) from None
    rows = first + np.delete(np.arange(len(cells) + len(skipped)), skipped)
    frame = cells.to_pandas(use_threads=False, split_blocks=True, self_destruct=True)
    return frame.set_axis(pd.Index(rows, name=ROW))


def _check_quotes(frame: pd.DataFrame, delimiter: str, width: int) -> None:
    """A stray quotation mark makes one cell swallow the rows after it."""
    for _, column in frame.select_dtypes(exclude="number").astype("string").items():
        for row, cell in column[column.str.contains("\n", regex=False)].items():
            if any(line.count(delimiter) == width - 1 for line in cell.split("\n")[1:]):
                raise InputError(f"A quotation mark in row {row} is not closed. Remove it.")
