"""Lists of offers that obey the workspace's product rules, a partition of the customers at a time."""

import codecs
from collections.abc import Iterator
from functools import partial

import pandas as pd

from recsys.data.dataset import Dataset, chunk_size
from recsys.data.export import csv_bytes
from recsys.models.base import Model
from recsys.models.ranking import recommend
from recsys.progress import Progress, silent
from recsys.workspace.cluster import results_of
from recsys.workspace.models import Stored
from recsys.workspace.snapshot import Snapshot
from recsys.workspace.tables import GROUP_ROWS


def offers_for(snapshot: Snapshot, model: Model, customers: Dataset, top: int) -> pd.DataFrame:
    policy = snapshot.policy

    def offers_of(chunk: Dataset) -> pd.DataFrame:
        # Rules see the whole customer: an age limit holds even where age is kept out of models.
        barred = (lambda seen: policy.barred(chunk)) if policy.bars_products else None
        return recommend(model, snapshot.for_models(chunk), top, barred)

    offers = pd.concat([offers_of(chunk) for _, chunk in customers.chunks()], ignore_index=True)
    if policy.do_not_contact:
        offers["opted_out"] = offers.customer_id.isin(policy.do_not_contact) | offers.get("opted_out", False)
    return offers


def _partition(snapshot: Snapshot, stored: Stored, top: int, rows: range) -> pd.DataFrame:
    return offers_for(snapshot, stored.model, snapshot.part(rows), top)


def offer_parts(
    snapshot: Snapshot,
    stored: Stored,
    top: int,
    customer_id: str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Iterator[pd.DataFrame]:
    """Everyone's offers, or one customer's. Memory does not grow with the number of customers."""
    chunk, count = chunk_size(snapshot.version.products), snapshot.version.customers
    size = chunk * max(GROUP_ROWS // chunk, 1)
    pieces = [range(start, min(start + size, count)) for start in range(0, count, size)]
    if customer_id is not None:
        pieces = [snapshot.rows_of(customer_id)]
    for at, part in enumerate(results_of(partial(_partition, snapshot, stored, top), pieces, scheduler), 1):
        progress(at / len(pieces), "ranking")
        yield part


def csv_parts(parts: Iterator[pd.DataFrame]) -> Iterator[bytes]:
    for at, part in enumerate(parts):
        yield csv_bytes(part, header=at == 0).removeprefix(codecs.BOM_UTF8)
