import pandas as pd
import pytest

from recsys.data.demo.examples import example_tables
from recsys.data.reading import read_frame
from recsys.data.schema import TABLES
from recsys.data.table_guess import guess_table

EXAMPLES = example_tables()


@pytest.mark.parametrize("name", TABLES)
def test_every_template_is_known_by_its_file_name(name):
    assert guess_table(read_frame(f"{TABLES[name].option} (1).csv", EXAMPLES[name])) == name


@pytest.mark.parametrize("name", ["purchases", "holdings", "customers", "products", "impressions", "graph"])
def test_the_main_tables_are_known_by_their_columns(name):
    assert guess_table(read_frame("export.csv", EXAMPLES[name])) == name


def test_a_customers_file_with_product_flags_is_a_holdings_sheet():
    assert guess_table(read_frame("customers.csv", EXAMPLES["holdings"])) == "holdings"


def test_a_sheet_of_notes_is_no_table():
    assert guess_table(read_frame("notes.csv", pd.DataFrame({"Variable": ["a"], "Meaning": ["b"]}))) is None
