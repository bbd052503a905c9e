"""Excel workbooks as tables of text."""

import io
import re
import zipfile
from dataclasses import replace
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import python_calamine

from recsys import limits
from recsys.data.grid import HEADER_SEARCH, RawTable, cell_text, find_header, table_from_columns
from recsys.errors import UserError

_NARROW = 26  # columns; a sheet no wider than this fits in memory at any length


def read_workbook(name: str, content: bytes) -> dict[str, RawTable]:
    """Every visible sheet that holds anything."""
    if content.startswith(b"PK"):
        _check_size(name, zipfile.ZipFile(io.BytesIO(content)))
    workbook = python_calamine.load_workbook(io.BytesIO(content))
    sheets = {}
    for about in workbook.sheets_metadata:
        if about.visible != python_calamine.SheetVisibleEnum.Visible:
            continue
        rows = _cells(workbook.get_sheet_by_name(about.name, load_merged_cells=True))
        first = [[cell_text(cell) for cell in row] for row in rows[:HEADER_SEARCH]]
        if (top := find_header(first)) is not None:
            columns = [pa.array(map(cell_text, column[1:]), pa.string()) for column in zip(*rows[top:], strict=True)]
            table = table_from_columns(name, first[top], columns, np.arange(top + 1, len(rows)) + 1)
            sheets[about.name] = replace(
                table, sheet=about.name, point_is_usual=not _has_points_in_text(rows[top + 1 :], columns)
            )
    if not sheets:
        raise UserError(f"{name} is empty. Export it again with a header row and data.")
    return sheets


def _cells(sheet: python_calamine.CalamineSheet) -> list[list]:
    """A cell that is merged down a column, as a customer is in a grouped report, counts in each of its rows."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or []:
        if left == right and rows and left < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _has_points_in_text(rows: list[list], columns: list[pa.Array]) -> bool:
    """A number cell that reads 1.234 is a decimal, but a text cell that does may be a thousand times more."""
    return any(
        isinstance(rows[row][at], str)
        for at, column in enumerate(columns)
        for row in np.flatnonzero(pc.match_substring_regex(column, r"^\D{0,4}\d{1,3}\.\d{3}\D{0,4}$"))
    )


def _check_size(name: str, archive: zipfile.ZipFile) -> None:
    limits.WORKBOOK_SIZE.check(sum(part.file_size for part in archive.infolist()) / limits.MEGABYTE, name)
    # The reader allocates the whole rectangle, so one stray cell can ask for gigabytes.
    sheets = [part for part in archive.namelist() if re.search(r"sheets/[^/]+\.xml$", part)]
    for part in sheets:
        limits.SHEET_CELLS.check(_rectangle(archive.open(part)), name)


def _rectangle(sheet: IO[bytes]) -> int:
    """An upper bound on the cells from A1 to the farthest value. A sheet's own statement of that can be wrong."""
    rows, columns, tail = 0, _NARROW, b""
    while piece := sheet.read(2**24):
        xml, tail = tail + piece, piece[-200:]
        rows = max([rows, *map(int, re.findall(rb'row r="(\d+)"[^>]*><', xml))])
        for letters in set(re.findall(rb' r="([A-Z]{2,3})\d+"[^>/]*>', xml)):
            columns = max(columns, sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))))
    return rows * columns
