"""The example files, which double as upload templates. Run as a module, this writes them to a folder."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from recsys.data.demo.generator import generate
from recsys.data.export import csv_bytes
from recsys.data.graph import links_from_catalogue
from recsys.data.schema import TABLES

_CUSTOMERS = 120
_LAST_DAY = pd.Timestamp("2026-06-30")


def example_tables() -> dict[str, pd.DataFrame]:
    """One small generated table for each name in TABLES, all about the same customers and products."""
    tables = generate(_CUSTOMERS, until=_LAST_DAY)
    customers, products, purchases = tables["customers"], tables["products"], tables["purchases"]
    running = purchases[purchases.end_date.isna()]
    flags = np.zeros((len(customers), len(products)), int)
    flags[running.customer_id.cat.codes, running.product_id.cat.codes] = 1
    tables["holdings"] = customers.join(pd.DataFrame(flags, columns=products.product_id.tolist()))
    tables["graph"] = links_from_catalogue(products).reset_index(drop=True)
    return {name: tables[name] for name in TABLES}


if __name__ == "__main__":
    for name, table in example_tables().items():
        Path(sys.argv[1], f"{TABLES[name].option}.csv").write_bytes(csv_bytes(table))
