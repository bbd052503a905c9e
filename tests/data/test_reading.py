import gzip
import io
import zipfile
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.data.export import csv_bytes, excel_bytes
from recsys.data.importing import import_tables
from recsys.data.reading import File, read_frame, read_sheets
from recsys.data.schema import TABLES
from recsys.errors import UserError

CLEAN = "customer_id,product_id,amount\n007,Motor,1200.5\n7,Home,80\nNA,Motor,15\n"
BODY = CLEAN.split("\n", 1)[1]


def zipped(**files):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, text in files.items():
            archive.writestr(f"{name}.csv", text)
    return sink.getvalue()


FORMS = {
    "semicolons": 'customer_id;product_id;amount\n007;Motor;"1.200,50"\n7;Home;80,00\nNA;Motor;15\n',
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Sales report\nMade on 3 May, by hand\n\n" + CLEAN,
    "padded title": "Sales report,,\n,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n7", "\n\n,,\n7"),
    "total": CLEAN + "Total,,1295.5\n",
    "full total": CLEAN + "Grand Total,3,1295.5\n",
    "salesforce footer": CLEAN + '\n\n"Sales report"\nCopyright (c) 2024, a company\n"Confidential"\n',
    "code fence": f"```\n{CLEAN}```\n",
    "repeated header": CLEAN.replace("\n7", "\n\ufeffcustomer_id,product_id,amount\n7"),
    "crm headers": " Account No. ,PRODUCT  NAME,Amount (EUR)\n" + BODY,
    "salesforce headers": "Contact: Contact ID,Product__c,Total Price\n" + BODY,
    "separator after each row": "customer_id,product_id,amount\n" + BODY.replace("\n", ",\n"),
    "spaces before quotes": 'customer_id, "product_id", "amount"\n007, "Motor", 1200.5\n7, "Home", 80\nNA, Motor, 15\n',
    "text formulas": CLEAN.replace("007", '="007"'),
    "invisible marks": CLEAN.replace("Home", "\u200bHome\xa0"),
    "multi-line notes": 'customer_id,product_id,amount,x\n007,Motor,1200.5,"a,b,c,d\ne,f,g,h\ni,""j"",k,l"\n'
    "7,Home,80,\nNA,Motor,15,\n",
}
FILES = {name: text.encode() for name, text in FORMS.items()} | {
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "zip": zipped(export=CLEAN),
    "parquet": pd.read_csv(io.StringIO(CLEAN), dtype={"customer_id": str}, keep_default_na=False).to_parquet(),
}


@pytest.mark.parametrize("form", FILES)
def test_every_form_reads_as_the_clean_file(run, pairs, form):
    result = run(purchases=File("sales", FILES[form]))
    assert pairs(result) == ["007 Motor", "7 Home", "NA Motor"]
    assert result.data.purchases.amount.tolist() == [1200.5, 80, 15]
    assert result.data.product_ids == ["Home", "Motor"]
    report = result.report.sources["purchases"]
    assert report.read == report.kept + report.rejected == 3 + len(result.rejected["purchases"])


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Jürgen Müller", "Zoë Lefèvre", "Søren Åberg"]),
        ("cp1251", ["Иван Петров", "Мария Смирнова", "Олег Кузнецов"]),
        ("utf-8", ["Jürgen", "Иван", "李伟"]),
    ],
)
def test_encodings(encoding, names):
    text = "id;name\n" + "".join(f"{at};{name}\n" for at, name in enumerate(names))
    assert read_sheets(File("a.csv", text.encode(encoding)))[""].cells["name"].tolist() == names


def test_a_chosen_encoding_is_used_or_refused():
    file = File("a.csv", "id,name\n1,Łódź\n".encode("cp1250"))
    assert read_sheets(file, "cp1250")[""].cells["name"][0] == "Łódź"
    for wrong in ("utf-8", "no such thing"):
        with pytest.raises(UserError, match="encoding"):
            read_sheets(file, wrong)


def test_rejected_rows_carry_the_line_that_an_editor_shows(run):
    text = 'Report\n\ncustomer,product,date,x\n1,A,2024-01-31,"two\nlines"\n\n2,A,31.02.2024,\n3,A,,"a\nb",c\n,B,,\n'
    assert run(purchases=text).rejected["purchases"][["line", "reason"]].to_numpy().tolist() == [
        [7, "'date' is not a date"],
        [8, "more cells than the header has"],
        [10, "no customer"],
    ]


@pytest.mark.parametrize("rest", ["", "3,C\n", '3,C\n4,"D"\n5,E\n'])
@pytest.mark.parametrize("row", ['2,"B', '"2,B'])
def test_a_stray_quote_is_refused_with_its_line(run, row, rest):
    with pytest.raises(UserError, match="line 3 is not closed"):
        run(purchases=f"customer,product\n1,A\n{row}\n{rest}")


def test_a_cut_off_last_row_is_no_product(run, pairs):
    result = run(purchases="customer,product,date\n1,Motor,2024-01-01\n2,Mo")
    assert pairs(result) == ["1 Motor"]
    assert "ends in the middle" in result.rejected["purchases"].reason[0]


def test_a_customer_called_total_stays(run, pairs):
    assert pairs(run(purchases="customer,product\nTotal,A\nB,A\n")) == ["B A", "Total A"]


def test_a_total_in_a_later_column_is_no_customer(run):
    assert len(run(holdings="note,id,A,B\n,1,1,0\n,2,1,1\n,Total,2,1\n").data) == 2


def test_workbook_numbers_match_csv_ids_and_dates_are_dates(run, pairs, workbook):
    book = workbook(Sales=[["Sales"], [], ["Customer", "Product", "Date"], [1001, "A", date(2024, 3, 2)], ["007", 5]])
    result = run(purchases=book, customers="id,age\n1001,30\n007,40\n")
    assert pairs(result) == ["007 5", "1001 A"]
    assert result.data.purchases.date[1] == pd.Timestamp("2024-03-02")
    assert result.data.profile.age.tolist() == [40, 30]


def test_a_point_is_only_a_sure_decimal_in_a_number_cell(run, workbook):
    header = ["customer", "product", "amount"]
    assert run(purchases=workbook(Sales=[header, [1, "A", 1.234]])).data.purchases.amount[0] == 1.234
    with pytest.raises(UserError, match="--decimal"):
        run(purchases=workbook(Sales=[header, [1, "A", "1.234"]]))


def test_ids_that_excel_rounded_are_pointed_out(run, workbook):
    book = workbook(Sales=[["customer", "product"], [1234567890123456789.0, "A"], ["1.23E+15", "A"], [5, "A"]])
    assert list(run(purchases=book).report.sources["purchases"].reasons.values()) == [2]


def test_a_customer_merged_over_rows_owns_them_all(run, pairs, workbook):
    def merge(book):
        book.worksheets()[0].merge_range("A2:A3", "Ann")

    book = workbook(merge, Sales=[["customer", "product"], ["", "A"], ["", "B"], ["Bob", "A"]])
    assert pairs(run(purchases=book)) == ["Ann A", "Ann B", "Bob A"]


def test_sheets_are_picked_asked_for_and_remembered(run, pairs, workbook):
    rows = [["customer", "product"]]
    assert pairs(run(purchases=workbook(About=[["Read me"]], Data=[*rows, [1, "A"]]))) == ["1 A"]
    book = workbook(May=[*rows, [1, "A"]], June=[*rows, [2, "B"]])
    with pytest.raises(UserError, match="May, June"):
        run(purchases=book)
    with pytest.raises(UserError, match="no sheet 'July'"):
        run(purchases=(book, {"sheet": "July"}))
    assert pairs(run(run(purchases=(book, {"sheet": "June"})), purchases=book)) == ["2 B"]


def test_a_zip_of_tables_works_like_a_workbook(run):
    file = File("export.zip", zipped(purchases=CLEAN, customers="id,age\n7,30\n"))
    assert run(purchases=file, customers=file).data.profile.age[1] == 30


def test_typed_frames_become_the_text_a_file_would_hold():
    frame = pd.DataFrame(
        {
            "float": [1001.0, np.nan],
            "nullable": pd.array([None, 2], "Int64"),
            "category": pd.Categorical([" a", None], [" a", "unused"]),
            "mixed": [1.0, Decimal("2.50")],
            "list": [["x", "y"], None],
            "zoned": pd.to_datetime(["2024-03-01 23:30", None]).tz_localize("America/New_York"),
            "moment": [datetime(2024, 3, 1), date(2024, 3, 2)],
            "period": pd.period_range("2024-03", periods=2, freq="M"),
            "nothing": None,
        },
        pd.Index(["c1", "c2"], name="id"),
    )
    cells = read_frame("frame", frame).cells
    assert cells.to_numpy().tolist() == [
        ["c1", "1001", "", "a", "1", "x; y", "2024-03-01 23:30:00", "2024-03-01 00:00:00", "2024-03", ""],
        ["c2", "", "2", "", "2.50", "", "", "2024-03-02", "2024-04", ""],
    ]
    assert "unused" not in cells.category.cat.categories


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (b"customer,product\n", "only a header"),
        (b"<html><table><tr><td>a", "web page"),
        (b'[{"customer": 1}]', "JSON"),
        (b"PK\x03\x04 cut off", "damaged"),
        (b"PAR1 cut off", "damaged"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged"),
        (b"1,A\n2,B\n", "no customer column"),
    ],
)
def test_what_is_no_table_names_the_cause(run, content, cause):
    with pytest.raises(UserError, match=f"export.xls.*{cause}"):
        run(purchases=File("export.xls", content))


def imports_or_refuses(name, content):
    sources = {"purchases": File("sales", CLEAN.encode()), name: File("odd", content)}
    with suppress(UserError):
        result = import_tables(sources)
        report = result.report.sources[name]
        assert report.read == report.kept + len(result.rejected[name])
        again = import_tables(sources, result.data, result.report, append=True).data
        assert (len(again), len(again.purchases)) == (len(result.data), len(result.data.purchases))


ODD = ["", "7", "007", "A", "0", "1", "-1", "yes", "x", "1,5", "1.234", "1e999", "2024-01-31", "01/02/03", "31.12.9999"]
ODD += ["A;B", ";", '"', "\n", "Total", "product", "need", "cancelled", "lapsed", "²", "٣", "NULL", "45000", "5%"]
COUNTS = [15, pytest.param(150, marks=pytest.mark.slow)]


@pytest.mark.parametrize("count", COUNTS)
def test_any_cells_end_in_a_result_or_our_error(count):
    @settings(max_examples=count, derandomize=True, deadline=None)
    @given(st.sampled_from(list(TABLES.values())), st.randoms(use_true_random=True))
    def check(table, random):
        header = [role.name for role in table.roles if role.required or random.random() < 0.5] + ["age", "A", "line"]
        choices = [random.sample(ODD, random.randint(1, 3)) for _ in header]
        choices[0].append("7")
        rows = [[random.choice(cells) for cells in choices] for _ in range(random.randint(1, 6))]
        imports_or_refuses(table.name, csv_bytes(pd.DataFrame(rows, columns=header)))

    check()


@pytest.mark.parametrize("count", COUNTS)
def test_any_damage_ends_in_a_result_or_our_error(count):
    sound = [*FILES.values(), *[excel_bytes({"Sales": pd.read_csv(io.StringIO(CLEAN))}), FILES["parquet"]] * 8]

    @settings(max_examples=count, derandomize=True, deadline=None)
    @given(st.randoms(use_true_random=True), st.binary(max_size=4))
    def check(random, junk):
        content = random.choice(sound)
        at = random.randrange(len(content))
        imports_or_refuses("purchases", content[:at] + junk + content[at + random.choice([0, len(junk), 10**6]) :])

    check()
