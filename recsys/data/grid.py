"""Finding the table in a grid of cells: its header, and the rows that are not data."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys import limits
from recsys.data.schema import KNOWN_HEADERS, plain
from recsys.data.values import distinct, matches

HEADER_SEARCH = 60
_FOOTER_SEARCH = 30
_BLANKS = " \t\r\n\v\f\x00\x1a\xa0\u2007\u2009\u200b\u200e\u200f\u202a\u202c\u202f\u3000\ufeff"
_TOTAL = r"(?i)^((grand|sub)[ -]?)?(totals?|sum|gesamtergebnis|summe|gesamt|итого|всего)\s*(:.*|\(.*\))?$"


@dataclass(frozen=True, eq=False)
class RawTable:
    name: str
    cells: pd.DataFrame  # categorical text, so that each distinct value is parsed once; "" is a blank
    lines: np.ndarray  # where each row stands in the file
    not_data: dict[str, np.ndarray]  # a reason, and the mask of rows it applies to
    encoding: str = ""
    point_is_usual: bool = True  # whether 1.234 is a decimal unless other values say otherwise
    sheet: str = ""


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


def cell_text(value: object) -> str:
    """One typed cell, as a CSV file would have it."""
    if isinstance(value, float) and value.is_integer():
        # Past 15 digits a float has already lost the end of an id; the exponent lets that be noticed.
        return str(int(value)) if abs(value) < 1e15 else f"{value:.14E}"
    return "; ".join(map(str, value)) if isinstance(value, list | np.ndarray) else str(value)


def table_from_columns(
    name: str,
    header: Sequence[str],
    columns: Sequence[pa.Array | pa.ChunkedArray],
    lines: np.ndarray,
    faults: dict[str, np.ndarray] | None = None,
    unescape: Callable[[pa.Array], pa.Array] = lambda cells: cells,
) -> RawTable:
    limits.check_table(len(lines), len(header), name)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        encoded = list(pool.map(lambda column: _categorical(column, unescape), columns))
    cells: dict[str, pd.Series] = {}
    filled = np.zeros(len(lines), np.int16)
    titles = pc.utf8_trim(unescape(pa.array(header, pa.string())), _BLANKS).to_pylist()
    for position, (title, column) in enumerate(zip(titles, encoded, strict=True), 1):
        present = ~matches(column, "^$")
        title = " ".join(title.split())
        if title or present.any():
            title = title or f"Column {position}"
            cells[f"{title} ({position})" if title in cells else title] = column
            filled += present
    frame = pd.DataFrame(cells, index=pd.RangeIndex(len(lines)), copy=False)
    not_data = (_rows_that_are_not_data(frame, filled) if cells else {}) | (faults or {})
    if filled.all():
        return RawTable(name, frame, lines, not_data)
    kept = filled > 0
    not_data = {reason: rows[kept] for reason, rows in not_data.items()}
    return RawTable(name, frame[kept].reset_index(drop=True), lines[kept], not_data)


def _categorical(column: pa.Array | pa.ChunkedArray, unescape: Callable[[pa.Array], pa.Array]) -> pd.Series:
    """Each distinct value is turned into text and trimmed once."""
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        column = pa.array([None if cell is None else cell_text(cell) for cell in column.to_pylist()], pa.string())
    encoded = pc.dictionary_encode(column)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    values = _as_text(encoded.dictionary)
    text = pc.utf8_trim(unescape(values), _BLANKS)
    if pa.types.is_string(column.type) and not encoded.null_count and text.equals(values):
        codes = encoded.indices.to_numpy()
    else:
        codes = encoded.indices.cast(pa.int32()).fill_null(len(text)).to_numpy()
        used = np.bincount(codes, minlength=len(text) + 1) > 0
        merged = pc.dictionary_encode(pa.concat_arrays([text, pa.array([""], text.type)]).filter(used))
        text, codes = merged.dictionary, merged.indices.to_numpy()[np.cumsum(used)[codes] - 1]
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(text, dtype="str"), validate=False))


def _as_text(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        # Whole numbers are often ids that a blank cell turned into floats.
        whole = pc.and_(pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), 1e15))
        values = pc.if_else(whole, values.cast(pa.int64(), safe=False).cast(pa.string()), values.cast(pa.string()))
        values = pc.if_else(pc.equal(values, "nan"), "", values)
    if pa.types.is_timestamp(values.type):
        values = pc.local_timestamp(values).cast(pa.timestamp("s"), safe=False)
    return values.cast(pa.large_string()).fill_null("")


def _rows_that_are_not_data(cells: pd.DataFrame, filled: np.ndarray) -> dict[str, np.ndarray]:
    first = cells.iloc[:, 0]
    repeated = (distinct(first) == cells.columns[0]).to_numpy()[first.cat.codes]
    repeated[repeated] = (cells[repeated].astype("str") == cells.columns).mean(axis=1) > 0.5
    # A customer may really be called "Total": a total row has gaps, or is the table's last full row.
    total = matches(first, _TOTAL) & (filled < cells.shape[1])
    footer = np.zeros(len(cells), bool)
    end = slice(-_FOOTER_SEARCH, None)
    last_rows = cells[end].astype("str").to_numpy(object)
    footer[end] = _footer(last_rows, first)
    for at in np.flatnonzero((filled[end] > 0) & ~footer[end])[::-1]:
        if not re.match(_TOTAL, next(filter(None, last_rows[at]))):
            break
        total[end][at] = True
    return {"a repeated header": repeated, "a total or report footer": total | footer}


def _footer(rows: np.ndarray, first: pd.Series) -> np.ndarray:
    """Which of a table's last rows are closing lines of prose: after a gap, or unlike any first cell above."""
    filled = (rows != "").sum(axis=1)
    prose = np.array([re.search(r" |^\W+$", row[0]) is not None for row in rows], bool)
    closing = (filled <= 1) | (prose & (filled < rows.shape[1]))
    closing = np.logical_and.accumulate(closing[::-1])[::-1]
    if closing.all() or not closing.any():
        return np.zeros(len(rows), bool)
    after_gap = np.cumsum(closing & (filled == 0)) > 0
    unlike = prose & (not matches(first, " ")[: -closing.sum()].any())
    begun = np.cumsum(closing & (filled == 1) & (unlike | after_gap)) > 0
    return begun | (unlike & after_gap)
