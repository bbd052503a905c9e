"""The data that models learn from and score: customers, products, and what happened between them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.data.dates import UNIT, to_days
from recsys.data.schema import ATTRIBUTE, CONTACT, plain
from recsys.errors import UserError

EVENTS = ("purchases", "impressions", "source_events", "declined")
FRAMES = ("customers", "products", "source_items", "graph", *EVENTS)
_RENEWAL_DAYS = 31  # buying again this soon after an end date continues the holding
_TIMELINE_SHARE = 0.05


def unknown_customer(customer_id: str) -> UserError:
    return UserError(f"There is no customer '{customer_id}'. Ids are case-sensitive, and 007 is not 7.")


def columns_under(prefix: str, frame: pd.DataFrame) -> pd.DataFrame:
    names = [name for name in frame.columns if name.startswith(prefix)]
    return frame[names].set_axis([name.removeprefix(prefix) for name in names], axis=1)


def spans(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every position in the ranges [start, stop), and the number of the range it came from."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners], owners


def chunk_size(n_products: int) -> int:
    """How many customers keep a score matrix at a few million cells."""
    return max(2**22 // max(n_products, 64), 64)


def ordered(events: pd.DataFrame, what: str = "product") -> pd.DataFrame:
    """By customer, day and product, so that the order of a file's rows changes nothing. Undated rows lead."""
    day = np.maximum(events.date.to_numpy().view(np.int64) // 86_400_000 + 2**17, 0).clip(max=2**18 - 1)
    key = (events.customer.to_numpy(np.int64) << 18 | day) * (int(events[what].to_numpy().max(initial=0)) + 1)
    return events.take(np.argsort(key + events[what].to_numpy())).reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Event tables point at rows of `customers`, `products` and `source_items`, and are sorted by customer."""

    customers: pd.DataFrame  # customer_id; may have name, consent, owner, contact:…, attribute:… and import's records
    products: pd.DataFrame  # product_id, name; may have category, price, margin, features, needs, attribute:…
    purchases: pd.DataFrame  # customer, product, date; may have quantity, amount, end_date
    impressions: pd.DataFrame  # customer, product, date, clicks, impressions, position; may have query, attribute:…
    source_events: pd.DataFrame  # customer, item, date
    source_items: pd.DataFrame  # item_id, description
    graph: pd.DataFrame  # head, head_type, relation, tail, tail_type
    declined: pd.DataFrame  # customer, product, date
    today: pd.Timestamp  # end dates before it have passed
    latest: pd.Timestamp  # where the purchase history ends; ages of purchases count from here
    context: tuple[tuple[str, str], ...] = ()  # the situation to score for, as (click log column, value)

    def __len__(self) -> int:
        return len(self.customers)

    @property
    def n_products(self) -> int:
        return len(self.products)

    @cached_property
    def product_ids(self) -> list[str]:
        return self.products.product_id.tolist()

    @cached_property
    def product_names(self) -> np.ndarray:
        return self.products["name"].to_numpy(object)

    @cached_property
    def profile(self) -> pd.DataFrame:
        """The customer attributes that may be learned from."""
        return columns_under(ATTRIBUTE, self.customers)

    @property
    def product_attributes(self) -> pd.DataFrame:
        others = columns_under(ATTRIBUTE, self.products)
        return others.assign(**self.products[self.products.columns.intersection(["category", "price"])])

    @property
    def contact(self) -> pd.DataFrame:
        return columns_under(CONTACT, self.customers)

    @cached_property
    def names(self) -> pd.Series:
        ids = self.customers.customer_id
        return self.customers["name"].fillna(ids) if "name" in self.customers else ids

    @cached_property
    def consents(self) -> np.ndarray:
        return self.customers.consent.to_numpy(bool) if "consent" in self.customers else np.ones(len(self), bool)

    @cached_property
    def ages(self) -> np.ndarray | None:
        """Age in years, from an age, birth date or birth year attribute; None without one."""
        for name, values in self.profile.items():
            header, kind = plain(str(name)), values.dtype.kind
            if kind == "f" and re.fullmatch("(customer|client)?age(years)?|alter|возраст", header):
                return values.to_numpy()
            if re.search("birth|^dob$|^born|geburt|рожд", header) and kind in "fM":
                if kind == "f":
                    return self.today.year - values.to_numpy()
                birthday_ahead = values.dt.month * 32 + values.dt.day > self.today.month * 32 + self.today.day
                return (self.today.year - values.dt.year - birthday_ahead).to_numpy(float)
        return None

    def matrix(self, events: pd.DataFrame, weights: np.ndarray | None = None) -> sparse.csr_array:
        """Customers by products: the largest weight of each pair's events, which is 1 by default."""
        customers, products = events.customer.to_numpy(), events["product"].to_numpy()
        values = np.ones(len(events), np.float32) if weights is None else weights.astype(np.float32)
        key = customers.astype(np.int64) * self.n_products + products
        order = np.argsort(key, kind="stable")
        starts = np.flatnonzero(np.diff(key[order], prepend=-1))
        largest = np.maximum.reduceat(values[order], starts) if len(starts) else values
        pointers = np.searchsorted(customers[order[starts]], np.arange(len(self) + 1)).astype(np.int32)
        return sparse.csr_array((largest, products[order[starts]], pointers), shape=(len(self), self.n_products))

    @cached_property
    def bought(self) -> sparse.csr_array:
        return self.matrix(self.purchases)

    @cached_property
    def owned(self) -> sparse.csr_array:
        """What was bought and has not ended."""
        if "end_date" not in self.purchases:
            return self.bought
        return self.matrix(self.purchases[~(self.purchases.end_date < self.today)])

    @cached_property
    def has_history(self) -> np.ndarray:
        return np.bincount(self.purchases.customer, minlength=len(self)) > 0

    @cached_property
    def has_source(self) -> np.ndarray:
        return np.bincount(self.source_events.customer, minlength=len(self)) > 0

    @cached_property
    def has_profile(self) -> np.ndarray:
        return self.profile.notna().to_numpy(bool).any(axis=1)

    def days_old(self, events: pd.DataFrame) -> np.ndarray:
        """Days from each event to the end of the history; NaN where it has no date."""
        return np.maximum(to_days(self.latest) - to_days(events.date), 0)

    def decayed(self, half_life: float | None) -> sparse.csr_array:
        """`bought`, with a purchase counting half after each `half_life` days. An undated one counts half."""
        if half_life is None:
            return self.bought
        return self.matrix(
            self.purchases, 0.5 ** np.nan_to_num(self.days_old(self.purchases) / half_life, nan=1).clip(max=40)
        )

    @cached_property
    def acquisitions(self) -> pd.DataFrame:
        """Purchases of something not held at the time: customer, product, and the `day` and `until` in days."""
        sales = self.purchases
        day = np.nan_to_num(to_days(sales.date), nan=-np.inf)
        end = np.nan_to_num(to_days(sales.end_date), nan=np.inf) if "end_date" in sales else np.full(len(day), np.inf)
        key = sales.customer.to_numpy(np.int64) * self.n_products + sales["product"].to_numpy()
        order = np.argsort(key, kind="stable")
        fresh = np.diff(key[order], prepend=-1) != 0
        until = end[order]
        if not fresh.all() and "end_date" in sales:
            until = pd.Series(until).groupby(np.cumsum(fresh)).cummax().to_numpy()
            fresh[1:] |= day[order][1:] > until[:-1] + _RENEWAL_DAYS
        last_of_spell = np.flatnonzero(np.append(fresh[1:], True)[: len(fresh)])
        end[order[fresh]] = until[last_of_spell]
        rows = np.sort(order[fresh])
        return sales[["customer", "product"]].take(rows).reset_index(drop=True).assign(day=day[rows], until=end[rows])

    @cached_property
    def has_timeline(self) -> bool:
        """Whether dates show customers adding products over time, rather than one snapshot."""
        customers, days = self.acquisitions.customer.to_numpy(), self.acquisitions.day.to_numpy()
        if len(days) == 0 or np.isfinite(days).mean() < 0.5:
            return False
        firsts = np.flatnonzero(np.diff(customers, prepend=-1))
        later = days > np.repeat(days[firsts], np.diff(firsts, append=len(days)))
        return bool(later.mean() >= _TIMELINE_SHARE)

    def row_of(self, customer_id: str) -> int:
        ids = self.customers.customer_id.array
        low, high = 0, len(ids)
        while low < high:  # pandas would first copy the whole column into Python strings
            middle = (low + high) // 2
            low, high = (middle + 1, high) if ids[middle] < customer_id else (low, middle)
        if low == len(ids) or ids[low] != customer_id:
            raise unknown_customer(customer_id)
        return low

    def product_row(self, product: str) -> int:
        """The row of a product, given its id or its name."""
        for column in ("product_id", "name"):
            if (rows := np.flatnonzero(self.products[column] == product)).size:
                return int(rows[0])
        raise UserError(f"There is no product '{product}'. Use its id or its name, as imported.")

    def take(self, rows: Sequence[int] | np.ndarray) -> Dataset:
        """These customers alone, in this order, with the whole catalogue."""
        wanted = np.asarray(rows, np.int32)
        changes: dict[str, Any] = {"customers": self.customers.take(wanted).reset_index(drop=True)}
        for name in EVENTS:
            if len(events := getattr(self, name)):
                column = events.customer.to_numpy()
                at, owners = spans(column.searchsorted(wanted), column.searchsorted(wanted, "right"))
                changes[name] = events.take(at).reset_index(drop=True).assign(customer=owners.astype(np.int32))
        return replace(self, **changes)

    def chunks(self) -> Iterator[tuple[int, Dataset]]:
        """The first row and the customers of each piece that is scored at once."""
        size = chunk_size(self.n_products)
        for start in range(0, len(self), size):
            yield start, self if len(self) <= size else self.between(start, start + size)

    def between(self, start: int, stop: int) -> Dataset:
        """`take` for a run of rows, without copying."""
        changes: dict[str, Any] = {"customers": self.customers.iloc[start:stop].reset_index(drop=True)}
        for name in EVENTS:
            events = getattr(self, name)
            first, last = events.customer.to_numpy().searchsorted(np.array([start, stop], np.int32))
            part = events.iloc[first:last].reset_index(drop=True)
            changes[name] = part.assign(customer=part.customer.to_numpy() - np.int32(start))
        return replace(self, **changes)

    def sample(self, most: int, seed: int = 0) -> Dataset:
        if len(self) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(seed).choice(len(self), most, replace=False)))

    def with_catalogue(self, product_ids: list[str]) -> Dataset:
        """The same data over another list of products, matched by id. Events of other products drop out."""
        if product_ids == self.product_ids:
            return self
        moved = pd.Index(product_ids).get_indexer(self.product_ids).astype(np.int32)
        products = self.products.set_index("product_id").reindex(product_ids).reset_index()
        changes: dict[str, Any] = {"products": products.assign(name=products["name"].fillna(products.product_id))}
        for name in ("purchases", "impressions", "declined"):
            events = getattr(self, name)
            events = events.assign(product=moved[events["product"].to_numpy()])
            changes[name] = events[events["product"] >= 0].reset_index(drop=True)
        return replace(self, **changes)

    def with_events(self, name: str, customers: Any, products: Any, dates: Any) -> Dataset:
        """With more purchases or declined offers."""
        added = pd.DataFrame({"customer": customers, "product": products, "date": dates})
        added = added.astype({"customer": np.int32, "product": np.int32, "date": UNIT})
        return replace(self, **{name: ordered(pd.concat([getattr(self, name), added], ignore_index=True))})

    def prospect(self, profile: dict[str, Any], products: Sequence[int] = ()) -> Dataset:
        """One customer who is not in the data."""
        row = {ATTRIBUTE + name: value for name, value in profile.items() if value is not None}
        nobody = self.take([])
        alone = replace(nobody, customers=pd.DataFrame([{"customer_id": "Prospect", **row}]))
        return alone.with_events("purchases", [0] * len(products), list(products), self.latest)

    def without_attributes(self, names: Iterable[str]) -> Dataset:
        columns = [ATTRIBUTE + name for name in names]
        if not columns:
            return self
        return replace(
            self,
            customers=self.customers.drop(columns=columns, errors="ignore"),
            impressions=self.impressions.drop(columns=columns, errors="ignore"),
        )
