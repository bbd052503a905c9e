"""What customers said to offers. Answers are kept by id, so they outlive imports."""

from pathlib import Path

import numpy as np
import pandas as pd

from recsys.data.dataset import Dataset
from recsys.data.dates import UNIT
from recsys.data.matching import rows_of
from recsys.workspace.disk import locked, remembered, stamp
from recsys.workspace.tables import read_frame, write_frame

FILE = "answers.parquet"
_PAIR = ["customer_id", "product_id"]
_TYPES = {"customer_id": "str", "product_id": "str", "accepted": bool, "date": UNIT, "campaign": "str"}


@remembered(4)
def _read(path: Path, version: str) -> pd.DataFrame:
    return read_frame(path) if version else pd.DataFrame(columns=list(_TYPES)).astype(_TYPES)


def read_answers(workspace: Path) -> pd.DataFrame:
    """Oldest first. `campaign` is empty for an answer recorded on the Customer page."""
    path = workspace / FILE
    return _read(path, stamp(path) if path.exists() else "")


def fingerprint(answers: pd.DataFrame) -> str:
    return f"{pd.util.hash_pandas_object(answers, index=False).sum():x}" if len(answers) else ""


def record_answer(workspace: Path, customer_id: str, product_id: str, accepted: bool | None) -> None:
    """None takes back whatever was recorded for this customer and product."""
    with locked(workspace):
        answers = read_answers(workspace)
        others = answers[(answers.customer_id != customer_id) | (answers.product_id != product_id)]
        given = pd.DataFrame({"customer_id": [customer_id], "product_id": product_id, "accepted": bool(accepted)})
        _write(workspace, others, given.head(int(accepted is not None)), "")


def record_campaign_answers(workspace: Path, campaign: str, given: pd.DataFrame) -> None:
    """`given` has customer_id, product_id and accepted. It replaces the campaign's earlier answers."""
    with locked(workspace):
        answers = read_answers(workspace)
        _write(workspace, answers[answers.campaign != campaign], given, campaign)


def _write(workspace: Path, kept: pd.DataFrame, given: pd.DataFrame, campaign: str) -> None:
    given = given.assign(date=pd.Timestamp.today().normalize(), campaign=campaign).astype(_TYPES)
    write_frame(workspace / FILE, pd.concat([kept, given[list(_TYPES)]]))


def with_answers(data: Dataset, answers: pd.DataFrame) -> Dataset:
    """A declined offer is noted. An accepted one is a purchase, until an import shows the purchase itself."""
    if answers.empty:
        return data
    last = answers.drop_duplicates(_PAIR, keep="last")
    last = last.assign(
        customer=rows_of(last.customer_id, data.customers.customer_id),
        product=rows_of(last.product_id, data.products.product_id),
    ).query("customer >= 0 and product >= 0")
    sales = data.purchases[np.isin(data.purchases.customer, last.customer)]
    matched = last.reset_index().merge(sales.drop(columns="date"), on=["customer", "product"])
    if "end_date" in matched:
        matched = matched[~(matched.end_date < matched.date)]
    accepted, declined = last[last.accepted & ~last.index.isin(matched["index"])], last[~last.accepted]
    if len(accepted):
        # Later than the imported history, a few answers would be all that a split by time holds out.
        dates = accepted.date.clip(upper=data.latest)
        data = data.with_events("purchases", accepted.customer, accepted["product"], dates)
    return (
        data.with_events("declined", declined.customer, declined["product"], declined.date) if len(declined) else data
    )
