"""Finding the table in a grid of cells: its header, and the rows that are not data."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys import limits
from recsys.data.schema import KNOWN_HEADERS, plain
from recsys.data.values import matches

HEADER_SEARCH = 60
_FOOTER_SEARCH = 30
_TOTAL = r"(?i)^((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|итого|всего)\s*(:.*|\(.*\))?$"


@dataclass(frozen=True, eq=False)
class RawTable:
    name: str
    cells: pd.DataFrame  # categorical text, so that each distinct value is parsed once; "" is a blank
    lines: np.ndarray  # where each row stands in the file
    not_data: dict[str, np.ndarray]  # a reason, and the mask of rows it applies to
    encoding: str = ""
    separator: str = ""  # empty where the cells came typed, as from a workbook


def find_header(rows: Sequence[Sequence[str]]) -> int | None:
    """The header stands at or above the first full row, and is the one that reads most like column names."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    widths = sorted(len(row) for row in filled if row)
    if not widths:
        return None
    usual = widths[len(widths) * 3 // 4]
    first_full = next(at for at, row in enumerate(filled) if len(row) >= usual)

    def likeness(at: int) -> tuple[int, int]:
        words = [cell for cell in filled[at] if re.search(r"[^\W\d]", cell)]
        return sum(plain(cell) in KNOWN_HEADERS for cell in words), len(words)

    best = max((at for at in range(first_full + 1) if filled[at]), key=likeness)
    # A title can fill a narrow table's width too. Then a later row names more of the columns we know.
    later = max(range(first_full, min(first_full + 6, len(rows))), key=lambda at: likeness(at)[0])
    return later if likeness(later)[0] > likeness(best)[0] and 2 * likeness(later)[0] > usual else best


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        column = pc.binary_join(column.cast(pa.list_(pa.string())), "; ")
    if pa.types.is_floating(column.type):
        # Whole numbers are often ids that a blank cell turned into floats.
        whole = pc.and_(pc.equal(column, pc.floor(column)), pc.less(pc.abs(column), 1e15))
        column = pc.if_else(whole, column.cast(pa.int64(), safe=False).cast(pa.string()), column.cast(pa.string()))
    if pa.types.is_timestamp(column.type):
        column = pc.local_timestamp(column).cast(pa.timestamp("s"), safe=False)
    return column.cast(pa.string()).fill_null("")


def table_from_columns(
    name: str,
    header: Sequence[str],
    columns: Sequence[pa.Array | pa.ChunkedArray],
    lines: np.ndarray,
    overlong: np.ndarray | None = None,
) -> RawTable:
    limits.COLUMNS.check(len(header), name)
    limits.ROWS.check(len(lines), name)
    with ThreadPoolExecutor() as pool:
        encoded = list(pool.map(_trimmed, columns))
    cells: dict[str, pd.Series] = {}
    filled = np.zeros(len(lines), np.int16)
    for position, (title, column) in enumerate(zip(header, encoded, strict=True), 1):
        present = (column != "").to_numpy()
        title = " ".join(title.split())
        if title or present.any():
            title = title or f"Column {position}"
            cells[f"{title} ({position})" if title in cells else title] = column
            filled += present
    frame = pd.DataFrame(cells, index=pd.RangeIndex(len(lines)))
    not_data = _rows_that_are_not_data(frame, filled) if cells else {}
    if overlong is not None:
        not_data["more cells than the header has"] = overlong
    kept = slice(None) if filled.all() else filled > 0
    not_data = {reason: rows[kept] for reason, rows in not_data.items()}
    return RawTable(name, frame[kept].reset_index(drop=True), lines[kept], not_data)


def _trimmed(column: pa.Array | pa.ChunkedArray) -> pd.Series:
    encoded = pc.dictionary_encode(column)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    values, codes = encoded.dictionary, encoded.indices.to_numpy()
    # The apostrophe is how our own downloads, and spreadsheets, keep "=1+1" from being a formula.
    trimmed = pc.replace_substring_regex(pc.utf8_trim_whitespace(values), r"^'('*[=+\-@])", r"\1")
    if not trimmed.equals(values):
        merged = pc.dictionary_encode(trimmed)
        values, codes = merged.dictionary, merged.indices.to_numpy()[codes]
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(values, dtype="str"), validate=False))


def _rows_that_are_not_data(cells: pd.DataFrame, filled: np.ndarray) -> dict[str, np.ndarray]:
    first = cells.iloc[:, 0]
    repeated = (first == cells.columns[0]).to_numpy().copy()
    repeated[repeated] = (cells[repeated].astype("str") == cells.columns).all(axis=1)
    total = matches(first, _TOTAL)
    # A customer may really be called "Total": a total row has gaps, or closes the table.
    total &= (filled < cells.shape[1]) | (np.arange(len(cells)) >= len(cells) - _FOOTER_SEARCH)
    return {"a repeated header": repeated, "a total or report footer": total | _footer(first, filled)}


def _footer(first: pd.Series, filled: np.ndarray) -> np.ndarray:
    """Closing lines of prose, alone in their rows, under a table whose rows hold more than that."""
    footer = np.zeros(len(filled), bool)
    start = len(filled)
    while start > max(0, len(filled) - _FOOTER_SEARCH) and filled[start - 1] <= 1:
        start -= 1
    if start == len(filled) or start == 0:
        return footer
    prose = matches(first, r"\s")
    after_gap = np.cumsum(filled[start:] == 0) > 0
    wide = filled[start - 1] > 1
    footer[start:] = (after_gap & wide) | (prose[start:] & (not prose[:start].any()))
    return footer
