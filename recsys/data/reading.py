"""Files and frames as tables of trimmed text, whatever they were saved with."""

import csv
import gzip
import io
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import python_calamine

from recsys import limits
from recsys.data.delimited import ENCODINGS, read_delimited
from recsys.data.grid import RawTable, cell_text, table_from_columns
from recsys.data.workbooks import read_workbook
from recsys.errors import UserError

__all__ = ["ENCODINGS", "File", "read_arrow", "read_frame", "read_sheets"]

_DAMAGE = (
    *(OSError, EOFError, UnicodeError, csv.Error, pa.ArrowException, python_calamine.CalamineError),
    *(
        zlib.error,
        zipfile.BadZipFile,
        RuntimeError,
        ValueError,
    ),  # zipfile raises the last two for passwords and offsets
)


@dataclass(frozen=True)
class File:
    name: str
    content: bytes

    @classmethod
    def open(cls, path: str | Path) -> File:
        path = Path(path)
        try:
            limits.FILE_SIZE.check(path.stat().st_size / limits.MEGABYTE, path.name)
            return cls(path.name, path.read_bytes())
        except OSError as error:
            raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_sheets(file: File, encoding: str | None = None) -> dict[str, RawTable]:
    """The sheets of a workbook or the CSV files of a zip by name, or the one table of any other file under ''."""
    try:
        content = _gunzipped(file)
        if content.startswith(b"PAR1"):
            return {"": _read_parquet(file.name, content)}
        if content.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(io.BytesIO(content))
            if "xl/workbook.xml" not in archive.namelist():
                return _read_archive(file.name, archive, encoding)
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return read_workbook(file.name, content)
        return {"": read_delimited(file.name, content, encoding)}
    except _DAMAGE:
        raise UserError(
            f"{file.name} is damaged, protected by a password, or not a table. Save it again as CSV or Excel."
        ) from None


def read_frame(name: str, frame: pd.DataFrame) -> RawTable:
    """A named index counts as a column."""
    if all(frame.index.names) and not frame.columns.isin(frame.index.names).any():
        frame = frame.reset_index()
    columns = [_to_arrow(values) for _, values in frame.items()]
    return table_from_columns(name, [str(title) for title in frame.columns], columns, np.arange(len(frame)) + 2)


def read_arrow(name: str, table: pa.Table) -> RawTable:
    return table_from_columns(name, table.column_names, table.columns, np.arange(len(table)) + 2)


def _to_arrow(values: pd.Series) -> pa.Array:
    kind = values.cat.categories.dtype if values.dtype == "category" else values.dtype
    if kind.kind in "biufM" or isinstance(kind, pd.StringDtype):
        return pa.array(values, from_pandas=True)
    return pa.array(values.astype(object).map(cell_text, na_action="ignore"), pa.large_string(), from_pandas=True)


def _gunzipped(file: File) -> bytes:
    limits.FILE_SIZE.check(len(file.content) / limits.MEGABYTE, file.name)
    if not file.content.startswith(b"\x1f\x8b"):
        return file.content
    source, sink = gzip.GzipFile(fileobj=io.BytesIO(file.content)), io.BytesIO()
    while sink.write(source.read(16 * limits.MEGABYTE)):
        limits.FILE_SIZE.check(sink.tell() / limits.MEGABYTE, f"{file.name}, unpacked,")
    return sink.getvalue()


def _read_archive(name: str, archive: zipfile.ZipFile, encoding: str | None) -> dict[str, RawTable]:
    limits.FILE_SIZE.check(sum(part.file_size for part in archive.infolist()) / limits.MEGABYTE, f"{name}, unpacked,")
    paths = [Path(part) for part in archive.namelist()]
    tables = [path for path in paths if path.suffix.lower() in (".csv", ".tsv") and not path.name.startswith(".")]
    if not tables:
        raise UserError(f"{name} is neither an .xlsx workbook nor a zip of CSV files. Save it as one of those.")
    return {
        sheet: replace(read_delimited(name, archive.read(path.as_posix()), encoding), sheet=sheet)
        for path in tables
        for sheet in [path.with_suffix("").as_posix()]
    }


def _read_parquet(name: str, content: bytes) -> RawTable:
    about = pq.read_metadata(pa.BufferReader(content))
    limits.check_table(about.num_rows, about.num_columns, name)
    unpacked = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    limits.FILE_SIZE.check(unpacked / limits.MEGABYTE, f"{name}, unpacked,")
    names = [column for column in about.schema.to_arrow_schema().names if not column.startswith("__index_level_")]
    return read_arrow(name, pq.ParquetFile(pa.BufferReader(content), read_dictionary=names).read(names))
