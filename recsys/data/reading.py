"""Files and frames as tables of trimmed text, whatever they were saved with."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import python_calamine

from recsys import limits
from recsys.data.grid import HEADER_SEARCH, RawTable, as_text, find_header, table_from_columns
from recsys.errors import UserError

ENCODINGS = ("utf_8", "utf_16", "cp1252", "cp1251", "gb18030")
_SEPARATORS = ",;\t|"
_SAMPLE_BYTES = 2**17


@dataclass(frozen=True)
class File:
    name: str
    content: bytes

    @classmethod
    def open(cls, path: str | Path) -> "File":
        path = Path(path)
        try:
            limits.FILE_SIZE.check(path.stat().st_size / limits.MEGABYTE, path.name)
            return cls(path.name, path.read_bytes())
        except OSError as error:
            raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_sheets(file: File, encoding: str | None = None) -> dict[str, RawTable]:
    """Every visible sheet of a workbook by name, or the one table of any other file under ''."""
    try:
        content = _unzipped(file)
        if content.startswith(b"PAR1"):
            return {"": _read_parquet(file.name, content)}
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _read_workbook(file.name, content)
        return {"": _read_delimited(file.name, content, encoding)}
    except (
        OSError,
        EOFError,
        zlib.error,
        zipfile.BadZipFile,
        csv.Error,
        pa.ArrowException,
        python_calamine.CalamineError,
    ):
        raise UserError(
            f"{file.name} is damaged, protected by a password, or not a table. Save it again as CSV or Excel."
        ) from None


def read_frame(name: str, frame: pd.DataFrame) -> RawTable:
    return read_arrow(name, frame_to_arrow(frame))


def frame_to_arrow(frame: pd.DataFrame) -> pa.Table:
    columns = [
        pa.array(values.map(_cell_text, na_action="ignore") if values.dtype == object else values, from_pandas=True)
        for _, values in frame.items()
    ]
    return pa.Table.from_arrays(columns, [str(column) for column in frame.columns])


def read_arrow(name: str, table: pa.Table) -> RawTable:
    lines = np.arange(len(table)) + 2
    return table_from_columns(name, table.column_names, [as_text(column) for column in table.columns], lines)


def _unzipped(file: File) -> bytes:
    content = file.content
    if content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.FILE_SIZE.most * limits.MEGABYTE + 1)
    limits.FILE_SIZE.check(len(content) / limits.MEGABYTE, file.name)
    return content


def _read_parquet(name: str, content: bytes) -> RawTable:
    parquet = pq.ParquetFile(pa.BufferReader(content))
    limits.ROWS.check(parquet.metadata.num_rows, name)
    limits.COLUMNS.check(parquet.metadata.num_columns, name)
    return read_arrow(name, parquet.read())


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        # Past 15 digits a workbook has already lost the end of an id; the exponent lets that be noticed.
        return str(int(value)) if abs(value) < 1e15 else f"{value:.14E}"
    return str(value)


def _read_workbook(name: str, content: bytes) -> dict[str, RawTable]:
    if content.startswith(b"PK"):
        _check_workbook_size(name, zipfile.ZipFile(io.BytesIO(content)))
    workbook = python_calamine.load_workbook(io.BytesIO(content))
    sheets = {}
    for sheet in workbook.sheets_metadata:
        if sheet.visible != python_calamine.SheetVisibleEnum.Visible:
            continue
        cells = workbook.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
        rows = [[_cell_text(cell) for cell in row] for row in cells]
        if (top := find_header(rows[:HEADER_SEARCH])) is not None:
            columns = [pa.array(column[1:], pa.string()) for column in zip(*rows[top:], strict=True)]
            sheets[sheet.name] = table_from_columns(name, rows[top], columns, np.arange(top + 1, len(rows)) + 1)
    if not sheets:
        raise UserError(f"{name} is empty. Export it again with a header row and data.")
    return sheets


def _check_workbook_size(name: str, archive: zipfile.ZipFile) -> None:
    limits.WORKBOOK_SIZE.check(sum(part.file_size for part in archive.infolist()) / limits.MEGABYTE, name)
    # The reader allocates the whole rectangle, so one stray cell can ask for gigabytes.
    for part in archive.namelist():
        if part.startswith("xl/worksheets/") and (
            corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', archive.open(part).read(4096))
        ):
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
            limits.SHEET_CELLS.check(columns * int(corner[2]), name)


def _decode(name: str, content: bytes, encoding: str | None) -> tuple[bytes, str]:
    try:
        if encoding:
            return content.decode(encoding).encode(), encoding
        if match := charset_normalizer.from_bytes(content, cp_isolation=list(ENCODINGS)).best():
            return str(match).encode(), match.encoding
    except (UnicodeError, LookupError):
        pass
    raise UserError(f"{name} is not readable text. Choose its encoding (--encoding), or save it as CSV UTF-8.")


def _read_delimited(name: str, content: bytes, encoding: str | None) -> RawTable:
    text, encoding = _decode(name, content, encoding)
    text = text.removeprefix("\ufeff".encode())
    sample = text[:_SAMPLE_BYTES].decode(errors="ignore")
    declared = re.match(r'"?sep=(.)"?\s*?[\r\n]', sample, re.IGNORECASE)
    separator = (
        declared[1]
        if declared and declared[1] in _SEPARATORS
        else max(_SEPARATORS, key=lambda candidate: _regularity(sample, candidate))
    )
    rows = _split(sample, separator)[:HEADER_SEARCH]
    if declared:
        rows[0] = []
    top = find_header(rows)
    if top is None:
        raise UserError(f"{name} is empty. Export it again with a header row and data.")
    limits.COLUMNS.check(len(rows[top]), name)
    limits.ROWS.check(len(text) > limits.ROWS.most and text.count(b"\n") - top - 1, name)
    columns, overlong = _parse(text, separator, len(rows[top]))
    lines = _line_numbers(name, columns, separator) if b'"' in text else np.arange(len(columns[0])) + 1
    body = slice(top + 1, None)
    table = table_from_columns(name, rows[top], [column[body] for column in columns], lines[body], overlong[body])
    return replace(table, encoding=encoding, separator=separator)


def _split(text: str, separator: str) -> list[list[str]]:
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))


def _regularity(sample: str, separator: str) -> tuple[int, int]:
    """How many rows the separator cuts into the same number of cells, and that number."""
    widths = Counter(len(row) for row in _split(sample, separator) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _parse(text: bytes, separator: str, width: int) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """All records as `width` columns, with short ones padded; and which ones had cells left over."""
    ragged: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = next(iter(_split(row.text[: _SAMPLE_BYTES - 1], separator)), [])
        return "skip"

    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    overlong = np.zeros(len(table) + len(ragged), bool)
    if ragged:
        overlong[[at for at, cells in ragged.items() if any(map(str.strip, cells[width:]))]] = True
        padded = [(cells + [""] * width)[:width] for cells in ragged.values()]
        regular = np.delete(np.arange(len(overlong)), list(ragged))
        table = pa.concat_tables([table, pa.table(list(map(list, zip(*padded, strict=True))), names=names)])
        table = table.take(np.argsort(np.concatenate([regular, list(ragged)]), kind="stable"))
    return table.columns, overlong


def _line_numbers(name: str, columns: list[pa.ChunkedArray], separator: str) -> np.ndarray:
    """The line on which each record starts. Refuses a stray quote, which swallows the rows after it."""
    breaks = np.zeros(len(columns[0]), np.int64)
    swallowed = np.zeros(len(breaks), bool)
    whole_row = rf"\n([^\n]*\{separator}){{{min(max(len(columns) - 1, 1), 50)}}}"
    for column in columns:
        inside = pc.count_substring(column, "\n").to_numpy()
        breaks += inside
        if (rows := np.flatnonzero(inside)).size:
            suspect = pc.count_substring_regex(column.take(rows), whole_row).to_numpy()
            swallowed[rows] |= (suspect > 0) & (suspect >= inside[rows] - 1) & (inside[rows] > 1)
    lines = np.arange(len(breaks)) + 1 + np.cumsum(breaks) - breaks
    if swallowed.any():
        raise UserError(
            f"{name}: a quotation mark on line {lines[swallowed][0]} is not closed, so the rows after it "
            "run together. Remove or close it."
        )
    return lines
