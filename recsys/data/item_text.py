"""The other line of business: whether it can be learned from, and the words of its items."""

import numpy as np
import pandas as pd

from recsys.data.dataset import Dataset
from recsys.data.matching import mismatch_cause

_LEAST_OVERLAP = 5


def overlap(data: Dataset) -> int:
    """How many customers bought in both lines of business."""
    return int((data.has_history & data.has_source).sum())


def missing_source(data: Dataset) -> str | None:
    if data.source_events.empty:
        return "purchases from another line of business"
    if overlap(data) >= _LEAST_OVERLAP:
        return None
    need = f"at least {_LEAST_OVERLAP} customers who are in both lines of business, and there are {overlap(data)}"
    if overlap(data):
        return need
    ids = data.customers.customer_id
    return f"{need}. {mismatch_cause(ids[data.has_source], ids[data.has_history]).rstrip('.')}"


def item_titles(items: pd.DataFrame) -> pd.Series:
    return items.description.mask(items.description == "", items.item_id)


def item_words(items: pd.DataFrame, rows: np.ndarray) -> pd.Series:
    """The lower-case words of these items, indexed by item row. An item without text is a word of its own."""
    chosen = items.take(rows)
    # Chinese and Japanese have no spaces, so each character counts as a word.
    words = (
        chosen.description.str.lower().astype(object).str.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{2,}").explode()
    )
    return words.fillna("item " + chosen.item_id).astype("str")
