import io
from textwrap import dedent

import pytest
import xlsxwriter

from recsys.data.importing import Upload, import_tables
from recsys.data.reading import File


def as_source(name, source):
    return File(f"{name}.csv", dedent(source).lstrip("\n").encode()) if isinstance(source, str) else source


@pytest.fixture
def run():
    """Import tables given as CSV text, or as (text, options), on top of an earlier result."""

    def run(after=None, append=False, **tables):
        pairs = {name: table if isinstance(table, tuple) else (table, {}) for name, table in tables.items()}
        sources = {name: Upload(as_source(name, source), **options) for name, (source, options) in pairs.items()}
        return import_tables(sources, after and after.data, after and after.report, append)

    return run


@pytest.fixture
def pairs():
    """The purchases of an import as 'customer product'."""

    def pairs(result):
        data = result.data
        ids = data.customers.customer_id
        return [f"{ids[c]} {data.product_ids[p]}" for c, p in data.purchases[["customer", "product"]].to_numpy()]

    return pairs


@pytest.fixture
def workbook():
    def workbook(finish=lambda book: None, **sheets):
        sink = io.BytesIO()
        with xlsxwriter.Workbook(sink, {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for at, row in enumerate(rows):
                    sheet.write_row(at, 0, row)
            finish(book)
        return File("book.xlsx", sink.getvalue())

    return workbook
