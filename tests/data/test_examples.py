from pathlib import Path

import pytest

from recsys.data.demo.examples import example_tables
from recsys.data.export import csv_bytes
from recsys.data.importing import import_tables, load
from recsys.data.schema import TABLES

FILES = {name: Path(__file__).parents[2] / "data" / f"{table.option}.csv" for name, table in TABLES.items()}


@pytest.mark.parametrize("name", TABLES)
def test_the_files_are_what_the_generator_writes(name):
    assert FILES[name].read_bytes() == csv_bytes(example_tables()[name])


def test_the_files_import_together_without_a_remark():
    report = import_tables(FILES).report
    assert report.notes == []
    for name, table in example_tables().items():
        assert (report.sources[name].kept, report.sources[name].notes) == (len(table), [])


def test_the_holdings_sheet_shows_the_running_policies():
    wide = load(holdings=FILES["holdings"])
    long = load(**{name: FILES[name] for name in ("purchases", "customers", "products")})
    assert (wide.owned != long.owned).nnz == 0
    assert wide.profile.equals(long.profile) and (wide.consents == long.consents).all()
