"""Tables as downloads in which a user's text stays text."""

import codecs
import io
import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from recsys.errors import UserError

_SHEET_ROWS = 1_048_575


def csv_bytes(table: pd.DataFrame, header: bool = True) -> bytes:
    """UTF-8. Text that a spreadsheet would run as a formula gets a leading apostrophe, which import removes."""
    columns = [_csv_column(values) for _, values in table.items()]
    names = _defused(pa.array([str(name) for name in table.columns], pa.string())).to_pylist()
    sink = io.BytesIO()
    pyarrow.csv.write_csv(pa.Table.from_arrays(columns, names), sink, pyarrow.csv.WriteOptions(include_header=header))
    content = sink.getvalue()
    # Excel needs the mark to show accents, and some other readers trip on it.
    return codecs.BOM_UTF8 + content if header and not content.isascii() else content


def _csv_column(values: pd.Series) -> pa.Array:
    if values.dtype.kind == "M":
        dates = pa.array(values)
        return dates.cast(
            pa.date32() if (values.dropna().dt.floor("D") == values.dropna()).all() else "timestamp[s]", safe=False
        )
    if values.dtype.kind != "O":
        return pa.array(values)
    codes, distinct = pd.factorize(values)
    return _defused(pa.array(pd.Series(distinct).astype("str"), pa.large_string())).take(
        pa.array(codes, mask=codes < 0)
    )


def _defused(text: pa.Array) -> pa.Array:
    number = pc.match_substring_regex(text, r"^-\d+(\.\d+)?$")
    return pc.if_else(number, text, pc.replace_substring_regex(text, r"^('*[=+\-@\t\r])", r"'\1"))


def excel_bytes(sheets: dict[str, pd.DataFrame], percent: tuple[str, ...] = ()) -> bytes:
    """A workbook with frozen, filterable headers and fitted columns."""
    import xlsxwriter

    sink = io.BytesIO()
    options = {"default_date_format": "yyyy-mm-dd", "in_memory": True, "nan_inf_to_errors": True}
    with xlsxwriter.Workbook(sink, options) as book:
        heading = book.add_format({"bold": True, "font_color": "white", "bg_color": "#0F6B73"})
        for name, table in sheets.items():
            if len(table) > _SHEET_ROWS:
                raise UserError(f"An Excel sheet holds {_SHEET_ROWS:,} rows at most. Save as CSV instead.")
            sheet = book.add_worksheet(re.sub(r"[][:*?/\\']", " ", name)[:31])
            sheet.add_write_handler(str, _write_text)
            sheet.write_row(0, 0, [str(column) for column in table.columns], heading)
            for at, (column, values) in enumerate(table.items()):
                shown = "0.0%" if column in percent else _cell_format(values)
                longest = max(len(str(value)) for value in [column, *values.head(200)])
                width = min(longest + 3, 80) if values.dtype.kind == "O" else max(len(str(column)) + 3, 12)
                sheet.set_column(at, at, width, book.add_format({"num_format": shown}) if shown else None)
                sheet.write_column(1, at, values.astype(object).where(values.notna(), None))
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    return sink.getvalue()


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> int:
    """Left alone, the library takes some text for a formula, a link or its own markup."""
    if text.startswith("<r>"):
        return sheet.write_rich_string(row, column, "<", "r", text[2:], *filter(None, style))
    return sheet.write_string(row, column, text, *style)


def _cell_format(values: pd.Series) -> str | None:
    if values.dtype.kind != "f":
        return "@" if values.dtype.kind == "O" else None
    if (values.dropna() % 1 == 0).all():
        return "0"
    return "0.0000" if values.abs().max() < 1 else "#,##0.00"


def table_bytes(table: pd.DataFrame, path: Path) -> bytes:
    """In the format that the file's ending asks for."""
    if path.suffix.lower() == ".xlsx":
        return excel_bytes({"Next Offer": table})
    return table.to_parquet(index=False) if path.suffix.lower() == ".parquet" else csv_bytes(table)
