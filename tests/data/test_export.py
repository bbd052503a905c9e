import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import python_calamine

from recsys.data.export import csv_bytes, excel_bytes, table_bytes
from recsys.data.importing import load
from recsys.data.reading import File
from recsys.errors import UserError

IDS = ["007", "7", "NA", "=1+1", "+49", "-5", "-a", "@x", "{=1+1}", "<r>x</r>", 'a"b', "a,b", "Müller", "_x0041_"]
IDS += ["12345678901234567890", "1.50", "2024-01-02", "TRUE", "http://example.com", "'quoted"]


def cells(content):
    return python_calamine.load_workbook(io.BytesIO(content)).get_sheet_by_index(0, load_merged_cells=False).to_python()


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_ids_survive_the_round_trip(ending):
    content = table_bytes(pd.DataFrame({"customer_id": IDS, "product_id": "A"}), Path(f"list.{ending}"))
    assert load(purchases=File("list", content)).customers.customer_id.tolist() == sorted(IDS)


@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_csv_defuses_formulas_in_cells_and_headers(dtype):
    table = pd.DataFrame({"=A1": pd.Series(["=1+1", "@SUM(1)", "-2", "\t=1", None], dtype=dtype), "n": -1.5})
    expected = ['"\'=A1","n"', '"\'=1+1",-1.5', '"\'@SUM(1)",-1.5', '"-2",-1.5', '"\'\t=1",-1.5', ",-1.5"]
    assert csv_bytes(table).decode().splitlines() == expected


def test_csv_marks_utf8_only_where_excel_needs_it():
    assert csv_bytes(pd.DataFrame({"a": ["é"]})).startswith(b"\xef\xbb\xbf")
    assert csv_bytes(pd.DataFrame({"a": ["é"]}), header=False) == '"é"\n'.encode()
    assert csv_bytes(pd.DataFrame({"a": ["e"]})) == b'"a"\n"e"\n'


def test_csv_shows_a_time_only_where_there_is_one():
    table = pd.DataFrame({"day": pd.to_datetime(["2024-03-01", None]), "at": pd.Timestamp("2024-03-01 10:30")})
    assert csv_bytes(table, header=False) == b"2024-03-01,2024-03-01 10:30:00\n,2024-03-01 10:30:00\n"


def test_a_workbook_is_formatted_and_has_no_formula_or_link():
    table = pd.DataFrame({"=h": IDS, "share": 0.25, "year": 1987.0, "day": pd.Timestamp("2024-03-01"), "gap": np.nan})
    content = excel_bytes({"Calls: a/b": table}, percent=("share",))
    archive = zipfile.ZipFile(io.BytesIO(content))
    sheet, styles = archive.read("xl/worksheets/sheet1.xml"), archive.read("xl/styles.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet
    assert b'state="frozen"' in sheet and b'<autoFilter ref="A1:E21"' in sheet
    assert b"0.0%" in styles and b"yyyy-mm-dd" in styles
    assert [row[0] for row in cells(content)] == ["=h", *IDS]
    assert cells(content)[1][1:] == [0.25, 1987, pd.Timestamp("2024-03-01").date(), ""]


def test_an_empty_table_keeps_its_header():
    table = pd.DataFrame({"a": pd.Series([], dtype="str"), "b": pd.Series([], dtype=float), "c": pd.to_datetime([])})
    assert csv_bytes(table) == b'"a","b","c"\n'
    assert cells(excel_bytes({"Empty": table})) == [["a", "b", "c"]]


def test_a_table_too_long_for_a_sheet_is_refused():
    with pytest.raises(UserError, match="CSV"):
        excel_bytes({"Long": pd.DataFrame({"a": np.zeros(2**20)})})
