"""Delimited text, whatever its encoding, separator and surroundings."""

import codecs
import csv
import io
import re
from collections import Counter
from dataclasses import replace

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from recsys import limits
from recsys.data.grid import HEADER_SEARCH, RawTable, find_header, table_from_columns
from recsys.errors import UserError

ENCODINGS = ("utf_8", "utf_16", "cp1252", "cp1251", "gb18030")
_SEPARATORS = ",;\t|"
_SAMPLE_BYTES = 2**17  # the longest cell that the csv module takes


def read_delimited(name: str, content: bytes, encoding: str | None) -> RawTable:
    text, encoding = _decode(name, content, encoding)
    sample = text[:_SAMPLE_BYTES].decode(errors="ignore")
    if re.match(r"\s*<(!doctype|\?xml|html|head|meta|table)|\s*\[?\s*\{\s*\"", sample, re.IGNORECASE):
        raise UserError(f"{name} holds a web page, XML or JSON. Export it as CSV, or save it from Excel as .xlsx.")
    declared = re.match(rf'"?sep=([{_SEPARATORS}])"?\s*?[\r\n]', sample, re.IGNORECASE)
    separator = declared[1] if declared else max(_SEPARATORS, key=lambda mark: _regularity(sample, mark))
    rows = _split(sample, separator)[:HEADER_SEARCH]
    if declared:
        rows[0] = []
    top = find_header(rows)
    if top is None:
        raise UserError(f"{name} is empty. Export it again with a header row and data.")
    header = rows[top]
    width = max(len(header), _regularity(sample, separator)[1])  # some programs end each data row with a separator
    limits.check_table(text.count(b"\n" if b"\n" in text else b"\r") - top - 1, width, name)

    columns, ragged = _parse(text, separator, width)
    limits.UNEVEN_ROWS.check(len(ragged), name)
    lines = np.arange(1, len(columns[0]) + len(ragged) + 1)
    if b'"' in text:
        lines = _line_numbers(name, text, columns, ragged, separator)
    columns, faults = _with_ragged_rows(columns, ragged, separator, len(header))
    if not text.endswith((b"\n", b"\r")) and [at for at in ragged if at > top] == [len(lines) - 1]:
        faults["the file ends in the middle of this row"] = lines == lines[-1]
    body = slice(top + 1, None)
    faults = {reason: rows[body] for reason, rows in faults.items()}
    titles = header + [""] * (len(columns) - len(header))
    table = table_from_columns(name, titles, [column[body] for column in columns], lines[body], faults, _unescaped)
    return replace(table, encoding=encoding, point_is_usual=separator == ",")


def _decode(name: str, content: bytes, encoding: str | None) -> tuple[bytes, str]:
    try:
        if encoding:
            return content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8), encoding
        if found := charset_normalizer.from_bytes(content, threshold=1, cp_isolation=list(ENCODINGS)):
            match = max(found, key=lambda match: "utf_8" in match.could_be_from_charset)  # never valid by chance
            return str(match).encode().removeprefix(codecs.BOM_UTF8), match.encoding
    except UnicodeError, LookupError:
        pass
    raise UserError(f"{name} is not readable text. Choose its encoding (--encoding), or save it as CSV UTF-8.")


def _unescaped(cells: pa.Array) -> pa.Array:
    """Without the guards that keep a spreadsheet from changing text, and quotes that a space hid from the parser."""
    if not pc.any(pc.match_substring_regex(cells, r"^\s*['=\"]")).as_py():
        return cells
    cells = pc.replace_substring_regex(cells, r'^(?:=|\s+)"([^"]*)"\s*$', r"\1")
    return pc.replace_substring_regex(cells, r"^'('*[=+\-@\t\r])", r"\1")


def _split(text: str, separator: str, strict: bool = False) -> list[list[str]]:
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict))


def _regularity(sample: str, separator: str) -> tuple[int, int]:
    """How many rows the separator cuts into the same number of cells, and that number."""
    widths = Counter(len(row) for row in _split(sample, separator) if row)
    count, width = max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))
    return (count, width) if count else (0, 1)


def _parse(text: bytes, separator: str, width: int) -> tuple[list[pa.ChunkedArray], dict[int, str]]:
    """The records of `width` cells as columns, and the text of the others by their place in the file."""
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        if len(ragged) <= limits.UNEVEN_ROWS.most:  # one more is enough to refuse the file
            ragged[row.number - 1] = row.text[:_SAMPLE_BYTES]
        return "skip"

    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),  # threads hide row numbers
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return table.columns, ragged


def _places(columns: list[pa.ChunkedArray], ragged: dict[int, str]) -> np.ndarray:
    """Where in the file each of the regular records stands."""
    return np.delete(np.arange(len(columns[0]) + len(ragged)), list(ragged))


def _with_ragged_rows(
    columns: list[pa.ChunkedArray], ragged: dict[int, str], separator: str, named: int
) -> tuple[list[pa.ChunkedArray], dict[str, np.ndarray]]:
    """All records in the file's order, short ones padded; and which have cells beyond the `named` columns."""
    overlong = np.zeros(len(columns[0]) + len(ragged), bool)
    if ragged:
        width, padded = len(columns), []
        for at, record in ragged.items():
            cells = next(iter(_split(record, separator)), [])
            overlong[at] = any(map(str.strip, cells[width:]))
            last = separator.join(cells[width - 1 : None if overlong[at] else width])
            padded.append([*(cells + [""] * width)[: width - 1], last])
        order = np.argsort(np.concatenate([_places(columns, ragged), list(ragged)]), kind="stable")
        columns = [
            pa.chunked_array([*column.chunks, pa.array(more, pa.string())]).take(order)
            for column, more in zip(columns, zip(*padded, strict=True), strict=True)
        ]
    for column in columns[named:]:
        overlong |= pc.not_equal(pc.utf8_trim_whitespace(column), "").to_numpy()
    return columns, {"more cells than the header has": overlong}


def _line_numbers(
    name: str, text: bytes, columns: list[pa.ChunkedArray], ragged: dict[int, str], separator: str
) -> np.ndarray:
    """The line on which each record starts. Refuses a stray quote, which swallows the rows after it."""
    places = _places(columns, ragged)
    breaks = np.zeros(len(places) + len(ragged), np.int64)
    spanning = [at for at, record in ragged.items() if "\n" in record or at == len(breaks) - 1]
    unclosed = [at for at in spanning if not _well_quoted(ragged[at], separator)]
    breaks[list(ragged)] = [record.count("\n") for record in ragged.values()]
    for column in columns:
        if not any(b"\n" in chunk.buffers()[2].to_pybytes() for chunk in column.chunks):
            continue
        inside = pc.count_substring(column, "\n").to_numpy()
        breaks[places] += inside
        # A cell of several lines is sound if the file has it between a proper pair of quotes.
        start, rows = 0, np.flatnonzero(inside)
        for row, cell in zip(rows, column.take(rows).to_pylist(), strict=True):
            if (start := text.find(b'"' + cell.replace('"', '""').encode() + b'"', start)) < 0:
                unclosed.append(places[row])
                break
    lines = np.arange(len(breaks)) + 1 + np.cumsum(breaks) - breaks
    if unclosed:
        raise UserError(
            f"{name}: a quotation mark on line {lines[min(unclosed)]} is not closed, so the rows after it "
            "run together. Remove or close it."
        )
    return lines


def _well_quoted(record: str, separator: str) -> bool:
    try:
        _split(record, separator, strict=True)
    except csv.Error:
        return False
    return True
