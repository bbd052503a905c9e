"""The other business's items that a model knows, matched to any data by id."""

from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.data.dataset import Dataset

_MOST_ITEMS = 100_000


class ItemIndex(BaseModel):
    ids: list[str]

    @classmethod
    def of(cls, data: Dataset) -> tuple["ItemIndex", np.ndarray]:
        """The most bought items, and their rows in the data."""
        sales = np.bincount(data.source_events["item"], minlength=len(data.source_items))
        rows = np.sort(np.argsort(-sales, kind="stable")[: min(np.count_nonzero(sales), _MOST_ITEMS)])
        return cls(ids=data.source_items.item_id.take(rows).tolist()), rows

    @cached_property
    def _lookup(self) -> pd.Index:
        return pd.Index(self.ids, dtype=object)

    def numbers(self, data: Dataset) -> np.ndarray:
        """Our number for the item of each source event, or -1."""
        codes, rows = pd.factorize(data.source_events["item"])
        return self._lookup.get_indexer(data.source_items.item_id.take(rows).to_numpy(object))[codes]

    def events(self, data: Dataset) -> pd.DataFrame:
        """Customer and item number of each event with a known item, in order."""
        numbers = self.numbers(data)
        return pd.DataFrame({"customer": data.source_events.customer.to_numpy(), "item": numbers})[numbers >= 0]

    def knows(self, data: Dataset) -> np.ndarray:
        return np.bincount(self.events(data).customer, minlength=len(data)) > 0
