"""Excel workbooks."""

import re
from functools import cache, lru_cache, partial
from io import BytesIO
from typing import Any

import pandas as pd

from adbench.data.tables.layout import HEAD, ROW, Tables, check_size, header_row, tidy
from adbench.errors import InputError

# openpyxl's streaming reader shows neither of these, so they are looked up in the sheet's XML.
MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*?(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def sheets(data: bytes, text: list[str]) -> Tables:
    """A reader for each visible sheet."""

    def read(title: str) -> pd.DataFrame:
        grid = _grids(data)[title]()
        top = header_row(grid.head(HEAD).to_numpy().tolist(), text)
        return tidy(grid.iloc[top + 1 :].set_axis(grid.iloc[top], axis=1), text)

    return {title: partial(read, title) for title in _grids(data)}


@lru_cache(maxsize=1)  # Excel is slow, and datasets read a file to recognise it before one loads it
def _grids(data: bytes) -> Tables:
    from openpyxl import load_workbook

    book = load_workbook(BytesIO(data), read_only=True, data_only=True)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    return {sheet.title: cache(partial(_grid, sheet)) for sheet in visible}


def _grid(sheet: Any) -> pd.DataFrame:
    """A sheet's filled rows as text. A merged cell's value holds for each of its rows."""
    from openpyxl.utils import range_boundaries

    xml = sheet.parent._archive.read(sheet._worksheet_path)
    if formula := UNCALCULATED.search(xml):
        raise InputError(
            f"Cell {formula[1].decode()} of sheet '{sheet.title}' holds a formula that was never "
            "calculated. Open the file in a spreadsheet program, and save it again."
        )
    sheet.reset_dimensions()  # the stated size is often wrong
    filled, widest = {}, 0
    for number, row in enumerate(sheet.values, 1):
        if any(cells := ["" if cell is None else str(cell) for cell in row]):
            filled[number], widest = cells, max(widest, len(cells))
            check_size(cells=widest * len(filled))
    grid = pd.DataFrame(list(filled.values()), pd.Index(filled, int, name=ROW), dtype=object)
    for span in MERGED.findall(xml):
        column, first, _, last = (bound or 0 for bound in range_boundaries(span.decode()))
        if column <= len(filled.get(first, ())):
            grid.iloc[grid.index.slice_indexer(first, last), column - 1] = filled[first][column - 1]
    return grid.fillna("").astype("string")
