"""The other business's items that a model knows, matched to any data by id, and customers' sequences of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import BaseModel
from scipy import sparse

from recsys.data.dataset import Dataset, spans
from recsys.data.item_text import item_titles
from recsys.models.histories import padded

WINDOW = 20  # the latest items that a GRU reads
_MOST_ITEMS = 100_000


@dataclass(frozen=True, eq=False)
class Sequences:
    """Several customers' items in order, one customer after the other."""

    items: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, owners: np.ndarray, items: np.ndarray, count: int) -> Sequences:
        """`owners` is sorted."""
        return cls(items, np.searchsorted(owners, np.arange(count + 1)))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)

    @cached_property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), self.lengths)

    def take(self, rows: np.ndarray) -> Sequences:
        at, owners = spans(self.bounds[rows], self.bounds[rows + 1])
        return Sequences.of(owners, self.items[at], len(rows))

    def without(self, items: np.ndarray) -> Sequences:
        """Each sequence less every purchase of its one item in `items`."""
        kept = self.items != items[self.owners]
        return Sequences.of(self.owners[kept], self.items[kept], len(self))

    def window(self) -> np.ndarray:
        return padded(self.items, self.owners, len(self), WINDOW)

    def counts(self, n_items: int) -> sparse.csr_array:
        """Customers by items: how often each was bought."""
        return sparse.csr_array((np.ones(len(self.items), np.float32), (self.owners, self.items)), (len(self), n_items))


class ItemIndex(BaseModel):
    ids: list[str]

    @classmethod
    def of(cls, data: Dataset) -> tuple[ItemIndex, np.ndarray]:
        """The most bought items, and their rows in the data."""
        sales = np.bincount(data.source_events["item"], minlength=len(data.source_items))
        rows = np.sort(np.argsort(-sales, kind="stable")[: min(np.count_nonzero(sales), _MOST_ITEMS)])
        return cls(ids=data.source_items.item_id.take(rows).tolist()), rows

    @cached_property
    def _lookup(self) -> dict[str, int]:
        return {item: number for number, item in enumerate(self.ids)}

    def numbers(self, data: Dataset) -> np.ndarray:
        """Our number for the item of each source event, or -1."""
        items, numbers = data.source_events["item"].to_numpy(), np.full(len(data.source_items), -1)
        rows = np.flatnonzero(np.bincount(items))
        numbers[rows] = [self._lookup.get(item, -1) for item in data.source_items.item_id.array.take(rows).tolist()]
        return numbers[items]

    def sequences(self, data: Dataset) -> Sequences:
        numbers = self.numbers(data)
        return Sequences.of(data.source_events.customer.to_numpy()[numbers >= 0], numbers[numbers >= 0], len(data))

    def knows(self, data: Dataset) -> np.ndarray:
        return self.sequences(data).lengths > 0

    def titles(self, data: Dataset) -> dict[int, str]:
        """By our number, for the items that these customers bought."""
        numbers, firsts = np.unique(self.numbers(data), return_index=True)
        items = data.source_items.take(data.source_events["item"].to_numpy()[firsts])
        return dict(zip(numbers.tolist(), item_titles(items).tolist(), strict=True))


def sample_for_mapping(data: Dataset, most: int, seed: int) -> Dataset:
    """Customers of both businesses alone teach a mapping, so they fill half of the sample where there are enough."""
    if len(data) <= most:
        return data
    both, lots = data.has_history & data.has_source, np.random.default_rng(seed).random(len(data))
    lots[both] *= min(both.sum() / max((~both).sum(), 1), 1)
    return data.take(np.sort(np.argpartition(lots, most)[:most]))
