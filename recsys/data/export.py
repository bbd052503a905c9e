"""Tables as downloads in which a user's text stays text."""

import io
from pathlib import Path

import numpy as np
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
    return sink.getvalue()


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
    options = {"strings_to_formulas": False, "strings_to_urls": False, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(sink, options | {"in_memory": True, "nan_inf_to_errors": True}) as book:
        heading = book.add_format({"bold": True, "font_color": "white", "bg_color": "#0F6B73"})
        for name, table in sheets.items():
            if len(table) > _SHEET_ROWS:
                raise UserError(f"An Excel sheet holds {_SHEET_ROWS:,} rows at most. Save as CSV instead.")
            sheet = book.add_worksheet(name)
            # Even with formulas off, the library would take "{=1+1}" for an array formula.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            sheet.write_row(0, 0, [str(column) for column in table.columns], heading)
            for at, (column, values) in enumerate(table.items()):
                shown = "0.0%" if column in percent else {"f": "#,##0.00", "O": "@"}.get(values.dtype.kind)
                longest = np.max([len(str(column)), *(len(str(value)) for value in values.head(200))])
                width = min(longest + 3, 80) if values.dtype.kind == "O" else max(len(str(column)) + 3, 12)
                sheet.set_column(at, at, width, book.add_format({"num_format": shown}) if shown else None)
                sheet.write_column(1, at, values.astype(object).where(values.notna(), None))
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    return sink.getvalue()


def table_bytes(table: pd.DataFrame, path: Path) -> bytes:
    """In the format that the file's ending asks for."""
    if path.suffix.lower() == ".xlsx":
        return excel_bytes({"Next Offer": table})
    return table.to_parquet(index=False) if path.suffix.lower() == ".parquet" else csv_bytes(table)
