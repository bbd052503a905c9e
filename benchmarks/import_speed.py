"""Import of a generated purchases CSV against a bare pandas.read_csv of it as text. The aim is at most 2 times."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from timing import best_of

from recsys.data.importing import import_tables


def write_purchases(path: Path, rows: int) -> None:
    """Ten purchases a customer, in no order, over four years."""
    rng = np.random.default_rng(0)
    customers = pa.array([f"C{number:07}" for number in range(rows // 10 + 1)])
    products = pa.array([f"P{number:02}" for number in range(40)])
    table = {
        "customer_id": customers.take(rng.integers(len(customers), size=rows)),
        "product_id": products.take(rng.integers(len(products), size=rows)),
        "date": np.datetime64("2022-01-01") + rng.integers(1461, size=rows).astype("timedelta64[D]"),
        "amount": rng.lognormal(5, 1, rows).round(2),
    }
    pyarrow.csv.write_csv(pa.table(table), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        write_purchases(path := Path(folder, "purchases.csv"), rows)
        theirs, read = best_of(lambda: len(pd.read_csv(path, dtype=str, keep_default_na=False)), repeats=2)
        ours, kept = best_of(lambda: len(import_tables({"purchases": path}).data.purchases), repeats=2)
    assert read == kept == rows
    print(f"{rows:,} purchases: import {ours:.1f} s, pandas.read_csv {theirs:.1f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
