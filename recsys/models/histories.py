"""Training examples cut from purchase histories: what a customer had, and what they took next."""

from dataclasses import dataclass

import numpy as np

from recsys.data.dataset import Dataset, spans
from recsys.data.dates import to_days


@dataclass(frozen=True, eq=False)
class Examples:
    """Ranges over `Dataset.acquisitions`. The history is [start, stop), less the labels [first, last)."""

    customer: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    first: np.ndarray
    last: np.ndarray
    day: np.ndarray

    def __len__(self) -> int:
        return len(self.customer)

    def __getitem__(self, rows: np.ndarray | slice) -> Examples:
        return Examples(*(column[rows] for column in vars(self).values()))

    def history(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The latest `most` acquisitions of each example, oldest first, and the example each belongs to."""
        at, owners = spans(np.maximum(self.start, self.stop - most), self.stop)
        kept = (at < self.first[owners]) | (at >= self.last[owners])
        return at[kept], owners[kept]

    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        return spans(self.first, self.last)


def _bounds(data: Dataset) -> np.ndarray:
    return np.searchsorted(data.acquisitions.customer.to_numpy(), np.arange(len(data) + 1))


def current(data: Dataset) -> Examples:
    """Every customer as they stand, with nothing to predict."""
    bounds = _bounds(data)
    stops = bounds[1:]
    return Examples(np.arange(len(data)), bounds[:-1], stops, stops, stops, np.full(len(data), to_days(data.latest)))


def next_purchases(data: Dataset, by_day: bool) -> Examples:
    """One example an acquisition, or with `by_day` one for all of a customer's day.

    With a timeline the history is what came strictly earlier; without one it is the rest of the basket.
    """
    customer, day = data.acquisitions.customer.to_numpy(), data.acquisitions.day.to_numpy()
    bounds, each = _bounds(data), np.arange(len(customer))
    if not data.has_timeline:
        today = np.full(len(each), to_days(data.latest))
        return Examples(customer, bounds[customer], bounds[customer + 1], each, each + 1, today)
    opens_day = np.append(True, (customer[1:] != customer[:-1]) | (day[1:] != day[:-1]))
    openers = np.flatnonzero(opens_day)
    if by_day:
        ends = np.append(openers[1:], len(each))
        return Examples(customer[openers], bounds[customer[openers]], openers, openers, ends, day[openers])
    return Examples(customer, bounds[customer], openers[np.cumsum(opens_day) - 1], each, each + 1, day)


def whole_baskets(data: Dataset) -> Examples:
    """Each buyer as a prospect: no history, and everything to predict."""
    now = current(data)[data.has_history]
    return Examples(now.customer, now.start, now.start, now.start, now.stop, now.day)


def joined(*parts: Examples) -> Examples:
    return Examples(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def padded(values: np.ndarray, owners: np.ndarray, count: int, most: int) -> np.ndarray:
    """Each owner's last `most` values as a row, in order, with -1 after them. `owners` is sorted."""
    sizes = np.bincount(owners, minlength=count)
    place = np.arange(len(owners)) - (np.cumsum(sizes) - np.minimum(sizes, most))[owners]
    width = min(int(sizes.max(initial=1)), most)
    rows = np.full((count, width), -1)
    rows[owners[place >= 0], place[place >= 0]] = values[place >= 0]
    return rows
