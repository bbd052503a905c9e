"""Each stated limit is met by a file that is just too much, in a process whose memory and CPU time are capped."""

import gzip
import io
import re
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from recsys import limits
from recsys.data.export import excel_bytes
from recsys.errors import UserError

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="the caps need Linux")]

CAPPED_IMPORT = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from recsys.data.importing import load
from recsys.errors import UserError
try:
    load(purchases=sys.argv[1])
except UserError as error:
    print(error)
"""
MEGABYTE = b"1,A\n" * (limits.MEGABYTE // 4)


def large_file(path):
    with path.open("wb") as file:
        file.truncate((limits.FILE_SIZE.most + 1) * limits.MEGABYTE)


def large_gzip(path):
    path.write_bytes(gzip.compress(MEGABYTE) * 20 * limits.FILE_SIZE.most)


def large_workbook(path):
    book = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with book, book.open("xl/workbook.xml", "w") as part:
        for _ in range(limits.WORKBOOK_SIZE.most + 1):
            part.write(MEGABYTE)


def stray_cell(path):
    sound = zipfile.ZipFile(io.BytesIO(excel_bytes({"Sales": pd.DataFrame({"customer": [1], "product": [1]})})))
    stray = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    with zipfile.ZipFile(path, "w") as book:
        for name in sound.namelist():
            book.writestr(name, sound.read(name).replace(b"</sheetData>", stray))


def many_rows(path):
    path.write_bytes(b"customer,product\n" + b"1,A\n" * (limits.ROWS.most + 1))


def many_parquet_rows(path):
    pq.write_table(pa.table({"customer": np.zeros(limits.ROWS.most + 1, bool)}), path)


def many_columns(path):
    path.write_text(",".join(f"c{at}" for at in range(limits.COLUMNS.most + 1)) + "\n1\n")


def many_cells(path):
    path.write_text(",".join(f"c{at}" for at in range(1000)) + "\n" * (limits.CELLS.most // 1000 + 2))


def many_short_rows(path):
    path.write_bytes(b"customer,product,date\n" + b"1,A\n" * (limits.UNEVEN_ROWS.most + 1))


def many_products(path):
    pd.DataFrame({"customer": 1, "product": range(limits.PRODUCTS.most + 1)}).to_csv(path, index=False)


@pytest.mark.parametrize(
    ("write", "limit"),
    [
        (large_file, limits.FILE_SIZE),
        (large_gzip, limits.FILE_SIZE),
        (large_workbook, limits.WORKBOOK_SIZE),
        (stray_cell, limits.SHEET_CELLS),
        (many_rows, limits.ROWS),
        (many_parquet_rows, limits.ROWS),
        (many_columns, limits.COLUMNS),
        (many_cells, limits.CELLS),
        (many_short_rows, limits.UNEVEN_ROWS),
        (many_products, limits.PRODUCTS),
    ],
)
def test_a_file_over_a_limit_is_refused_within_the_caps(tmp_path, write, limit):
    write(path := tmp_path / "sales")
    run = subprocess.run([sys.executable, "-c", CAPPED_IMPORT, path], capture_output=True, text=True, check=False)
    path.unlink()
    assert re.search(f"over the limit of {limit.most:,} {limit.unit}", run.stdout), run.stderr


def test_a_graph_over_the_limit_is_refused(run):
    ends = {"head": "A", "head_type": "product", "relation": "has", "tail_type": "feature"}
    with pytest.raises(UserError, match="500,000 links"):
        run(
            purchases="customer,product\n1,A\n", graph=pd.DataFrame(ends | {"tail": range(limits.GRAPH_LINKS.most + 1)})
        )
