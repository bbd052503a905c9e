"""Hiding purchases, so that a model can be checked on what it has not seen."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.data.assembly import history_end
from recsys.data.dataset import EVENTS, Dataset
from recsys.data.dates import to_days

_LATEST_SHARE = 0.1
_ONE_HIDDEN_SHARE = 0.2
_ALL_HIDDEN_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Split:
    train: Dataset  # every customer, less what is hidden
    hidden: pd.DataFrame  # customer, product
    method: str
    most: int = 20_000  # test customers; more would only cost time

    @cached_property
    def rows(self) -> np.ndarray:
        rows = np.unique(self.hidden.customer)
        most = min(self.most, max(2**25 // self.train.n_products, 500))
        return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))

    @cached_property
    def test(self) -> Dataset:
        """The test customers, as the models may see them."""
        return self.train.take(self.rows)

    @cached_property
    def truth(self) -> sparse.csr_array:
        return self.train.matrix(self.hidden)[self.rows]


def as_of(data: Dataset, cutoff: pd.Timestamp) -> Dataset:
    """The data as it stood when the day `cutoff` began."""
    changes: dict[str, Any] = {}
    for name in EVENTS:
        events = getattr(data, name)
        changes[name] = events[~(events.date >= cutoff)].reset_index(drop=True)
    if "end_date" in (sales := changes["purchases"]):
        changes["purchases"] = sales.assign(end_date=sales.end_date.mask(sales.end_date >= cutoff))
    return replace(data, **changes, today=cutoff, latest=history_end(changes["purchases"], cutoff))


def by_time(data: Dataset, cutoff: pd.Timestamp, days: float = np.inf) -> Split:
    """Hide everything from `cutoff` on. The truth is what customers added in the `days` after it."""
    train, start = as_of(data, cutoff), float(to_days(cutoff))
    later = data.acquisitions[data.acquisitions.day.between(start, start + days, inclusive="left")]
    if len(later):
        later = later[train.owned[later.customer.to_numpy(), later["product"].to_numpy()] == 0]
    return Split(train, later[["customer", "product"]], f"purchases from {cutoff:%d %B %Y} on were hidden")


def without_customers(data: Dataset, rows: np.ndarray) -> Dataset:
    """These customers lose all they did with our products; their profile and other business stay."""
    gone = np.zeros(len(data), bool)
    gone[rows] = True
    tables = {name: getattr(data, name) for name in ("purchases", "impressions", "declined")}
    changes: dict[str, Any] = {name: rows[~gone[rows.customer]].reset_index(drop=True) for name, rows in tables.items()}
    return replace(data, **changes, latest=history_end(changes["purchases"], data.today))


def by_products(data: Dataset, seed: int, share: float = 0.0, cold_share: float = _ALL_HIDDEN_SHARE) -> Split:
    """Some customers lose `share` of their products, and at least one; `cold_share` of them lose all."""
    rng = np.random.default_rng([seed, len(data.purchases)])  # so that a split of a split meets other customers
    customers, products = data.bought.nonzero()
    sizes, lot = np.diff(data.bought.indptr), rng.random(len(data))
    cold = lot > 1 - cold_share
    some = (lot < _ONE_HIDDEN_SHARE) & (sizes > 1)
    count = np.where(cold, sizes, some * np.clip((sizes * share).round(), 1, sizes - 1))
    shuffled = np.argsort(customers + rng.random(len(customers)))
    chosen = shuffled[np.arange(len(customers)) - data.bought.indptr[customers] < count[customers]]
    hidden = pd.DataFrame({"customer": customers[chosen], "product": products[chosen]})

    def pairs(events: pd.DataFrame) -> np.ndarray:
        return events.customer.to_numpy(np.int64) * data.n_products + events["product"].to_numpy()

    train = without_customers(data, np.flatnonzero(cold & (sizes > 0)))
    purchases = train.purchases[~np.isin(pairs(train.purchases), pairs(hidden))].reset_index(drop=True)
    train = replace(train, purchases=purchases, latest=history_end(purchases, data.today))
    return Split(train, hidden, "some customers' products were hidden at random")


def holdout(data: Dataset, seed: int) -> Split:
    """By time where there is a timeline, else by hidden products."""
    if data.has_timeline:
        days = data.acquisitions.day[np.isfinite(data.acquisitions.day)]
        cutoff = np.quantile(days, 1 - _LATEST_SHARE, method="higher")
        if cutoff > days.min():
            return by_time(data, pd.Timestamp(int(cutoff), unit="D"))
    return by_products(data, seed)
