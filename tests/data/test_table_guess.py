import pandas as pd
import pytest

from recsys.data.demo.examples import example_tables
from recsys.data.reading import File, read_frame, read_sheets
from recsys.data.schema import TABLES
from recsys.data.table_guess import guess_tables

EXAMPLES = example_tables()


def guess(file, frame):
    return guess_tables({"": read_frame(file, frame)})[""]


@pytest.mark.parametrize("name", TABLES)
def test_every_template_is_known_by_its_file_name(name):
    assert guess(f"{TABLES[name].option} (1).csv", EXAMPLES[name]) == name


@pytest.mark.parametrize("name", ["purchases", "holdings", "customers", "products", "impressions", "graph"])
def test_the_main_tables_are_known_by_their_columns(name):
    assert guess("export.csv", EXAMPLES[name]) == name


def test_a_customers_file_with_product_flags_is_a_holdings_sheet():
    assert guess("customers.csv", EXAMPLES["holdings"]) == "holdings"


@pytest.mark.parametrize("lacking", ["customer_id", "product_id"])
def test_sales_that_lack_a_column_are_not_taken_for_a_list(lacking):
    assert guess("export.csv", EXAMPLES["purchases"].drop(columns=lacking)) == "purchases"


def test_a_sheet_that_describes_the_columns_is_left_out():
    notes = pd.DataFrame({"ID": ["Age"], "Customer ID": ["In years"]})
    frames = {"About": notes, "Sheet2": EXAMPLES["purchases"], "Sheet3": EXAMPLES["customers"]}
    guesses = guess_tables({name: read_frame("book.xlsx", frame) for name, frame in frames.items()})
    assert guesses == {"About": None, "Sheet2": "purchases", "Sheet3": "customers"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "tables"),
    [
        ("exports/bank_holdings.xlsx", [None, "holdings"]),
        ("exports/orders_cp1251.csv", ["purchases"]),
        ("zimnat.csv", ["holdings"]),
    ],
)
def test_real_exports(real_data, file, tables):
    assert list(guess_tables(read_sheets(File.open(real_data / file))).values()) == tables
