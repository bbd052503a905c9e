"""A data set as Parquet files. Any run of customers can be read without the rest."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from recsys.data.dataset import EVENTS, FRAMES, Dataset, unknown_customer
from recsys.workspace.disk import new_file, remembered

GROUP_ROWS = 2**16


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    with new_file(path) as file:
        frame.to_parquet(file, index=False, row_group_size=GROUP_ROWS)


def read_frame(path: Path, filters: list[tuple[str, str, Any]] | None = None) -> pd.DataFrame:
    # Text in one piece: taking a row from many pieces would first join them all.
    return pq.read_table(path, filters=filters).combine_chunks().to_pandas()


def write_dataset(folder: Path, data: Dataset) -> None:
    for name in FRAMES:
        frame = getattr(data, name)
        if name == "customers":
            frame = frame.assign(customer=np.arange(len(frame), dtype=np.int32))
        write_frame(folder / f"{name}.parquet", frame)


@remembered(2)
def _catalogues(folder: Path) -> dict[str, pd.DataFrame]:
    return {name: read_frame(folder / f"{name}.parquet") for name in FRAMES if name not in ("customers", *EVENTS)}


def read_dataset(folder: Path, today: pd.Timestamp, latest: pd.Timestamp, rows: range | None = None) -> Dataset:
    filters = None if rows is None else [("customer", ">=", rows.start), ("customer", "<", rows.stop)]
    frames = {name: read_frame(folder / f"{name}.parquet", filters) for name in ("customers", *EVENTS)}
    del frames["customers"]["customer"]
    if rows:
        for name in EVENTS:
            frames[name]["customer"] -= np.int32(rows.start)
    return Dataset(**frames, **_catalogues(folder), today=today, latest=latest)


def find_customer(folder: Path, customer_id: str) -> int:
    found = pq.read_table(
        folder / "customers.parquet", columns=["customer"], filters=[("customer_id", "=", customer_id)]
    )
    if not len(found):
        raise unknown_customer(customer_id)
    return int(found["customer"][0].as_py())
