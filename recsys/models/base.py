"""What every recommender does. A subclass learns, routes, scores and gives reasons; the rest is here."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, ValidationError

from recsys.data.dataset import Dataset
from recsys.errors import UserError
from recsys.progress import Progress, silent


class Route(IntEnum):
    """What a customer's scores rest on."""

    OWN_HISTORY = 0
    OTHER_DOMAIN = 1
    SEGMENT = 2
    PROFILE = 3
    BEST_SELLERS = 4

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True, eq=False)
class Scores:
    values: np.ndarray  # customers by products; minus infinity where there is no ground for an offer
    routes: np.ndarray


@dataclass(frozen=True)
class Reason:
    text: str
    in_score: bool = True  # False where it is only context
    weight: float | None = None  # how far it moved the score
    label: str = ""  # a short name, for a chart
    path: tuple[int, ...] = ()  # entities of the knowledge graph

    @classmethod
    def of_effect(cls, cause: str, effect: float) -> Reason:
        cause = capitalised(cause)
        return cls(f"{cause} {'raised' if effect > 0 else 'lowered'} the score.", weight=float(effect), label=cause)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    paper: ClassVar[dict[str, Any]] = {}  # the values that undo our departures from the paper

    @classmethod
    def of(cls, values: dict[str, Any], preset: str = "default") -> Self:
        try:
            return cls(**(cls.paper if preset == "paper" else {}) | values)
        except ValidationError as error:
            first = error.errors()[0]
            raise UserError(
                f"Setting '{first['loc'][0]}': {first['msg']}. The settings: {', '.join(cls.model_fields) or 'none'}."
            ) from None


class Recommender[S: Settings, T: BaseModel](ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    settings_type: type[S]
    state_type: type[T]  # all that was learned, as plain values and arrays
    log_scores: ClassVar[bool] = False  # whether scores are on a log scale, rather than proportional to interest

    state: T
    product_ids: list[str]
    best_sellers: np.ndarray  # the share of buyers who took each product: every model's fallback

    def __init__(self, settings: S | None = None, **values: Any) -> None:
        self.settings = settings or self.settings_type.of(values)

    @classmethod
    def missing(cls, data: Dataset) -> str | None:
        """What this data lacks for training, in words that complete "It needs …"."""
        return None if len(data.purchases) else "purchases or a holdings sheet"

    def fit(self, data: Dataset, seed: int = 0, progress: Progress = silent) -> Self:
        if need := self.missing(data):
            raise UserError(f"{self.title} needs {need}.")
        settings = self.settings
        self.__dict__.clear()  # anything cached from an earlier fit
        self.settings, self.product_ids, self.best_sellers = settings, data.product_ids, buyer_shares(data)
        progress(0, "starting")
        self.state = self._fit(data, seed, progress)
        return self

    def score(self, data: Dataset) -> Scores:
        """Scores for the customers in `data`, over its products. One the model never saw gets none."""
        aligned = data.with_catalogue(self.product_ids)
        routes = self._routes(aligned)
        fallback = routes == Route.BEST_SELLERS
        shape = (len(data), len(self.product_ids))
        values = np.empty(shape, np.float32) if fallback.all() else self._score(aligned).astype(np.float32, copy=False)
        if fallback.any():
            np.copyto(values, self._fallback(aligned), where=fallback[:, None])
        if aligned is not data:
            columns = self._columns(data)
            values = np.where(columns >= 0, values[:, columns], -np.inf)
        return Scores(values, routes)

    def routes(self, data: Dataset) -> np.ndarray:
        return self._routes(data.with_catalogue(self.product_ids))

    def reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        """The main reason for each (customer row, product) pair, as a sentence."""
        aligned, products = data.with_catalogue(self.product_ids), self._columns(data)[products]
        fallback = (self._routes(aligned)[rows] == Route.BEST_SELLERS) | (products < 0)
        texts = np.empty(len(rows), object)
        texts[fallback] = self._best_seller_reasons(products[fallback])
        if not fallback.all():
            served, at = np.unique(rows[~fallback], return_inverse=True)
            customers = aligned if len(served) == len(aligned) else aligned.take(served)
            texts[~fallback] = self._reasons(customers, at, products[~fallback])
        texts[products < 0] = "This product was not in the data that the model was trained on."
        return texts

    def explain(self, customer: Dataset, product: int) -> list[Reason]:
        """Everything behind one customer's score for one product, the main reason first."""
        column = int(self._columns(customer)[product])
        main = Reason(self.reasons(customer, np.array([0]), np.array([product]))[0])
        aligned = customer.with_catalogue(self.product_ids)
        if column < 0 or self._routes(aligned)[0] == Route.BEST_SELLERS:
            return [main]
        details = self._details(aligned, column)
        main = next((reason for reason in details if reason.text == main.text), main)
        return [main, *(reason for reason in details if reason is not main)]

    def notes(self) -> list[str]:
        """What a user should know about this training."""
        return []

    def _columns(self, data: Dataset) -> np.ndarray:
        if data.product_ids == self.product_ids:
            return np.arange(data.n_products)
        return pd.Index(self.product_ids).get_indexer(data.product_ids)

    def _fallback(self, data: Dataset) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.best_sellers) if self.log_scores else where_positive(self.best_sellers)

    def _best_seller_reasons(self, products: np.ndarray) -> np.ndarray:
        def sentence(product: int) -> str:
            share = self.best_sellers[product]
            if share == 0:
                return "Nobody has taken it yet, and nothing about this customer points to it."
            return f"Ranked by overall sales: {percent(share)} of buying customers took it."

        return sentences(sentence, products)

    @abstractmethod
    def _fit(self, data: Dataset, seed: int, progress: Progress) -> T: ...

    def _routes(self, data: Dataset) -> np.ndarray:
        """A `Route` a customer. A model that sends anyone past the fallback defines the next two methods too."""
        return route_by(data)

    def _score(self, data: Dataset) -> np.ndarray:
        raise NotImplementedError

    def _reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _details(self, customer: Dataset, product: int) -> list[Reason]:
        return []


type Model = Recommender[Any, Any]


def route_by(data: Dataset, *choices: tuple[np.ndarray | bool, Route]) -> np.ndarray:
    """Each customer's first route whose condition holds, else best sellers."""
    routes = np.full(len(data), Route.BEST_SELLERS, np.int8)
    for condition, route in reversed(choices):
        routes[np.broadcast_to(condition, len(data))] = route
    return routes


def interest(data: Dataset) -> pd.DataFrame:
    """The events that show interest in a product: purchases, or clicks where there are none."""
    return data.purchases if len(data.purchases) else data.impressions[data.impressions.clicks > 0]


def buyer_shares(data: Dataset) -> np.ndarray:
    bought = data.bought if len(data.purchases) else data.matrix(interest(data))
    return (bought.sum(axis=0) / max(np.count_nonzero(np.diff(bought.indptr)), 1)).astype(np.float32)


def where_positive(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, values, -np.inf)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def percent(share: float) -> str:
    return "under 1%" if 0 < share <= 0.005 else "over 99%" if 0.995 <= share < 0.999999 else f"{share:.0%}"


def sentences(write: Callable[..., str], *keys: np.ndarray) -> np.ndarray:
    """`write(*key)` for each row of the integer keys, calling it once for each distinct key."""
    groups = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        codes, distinct = pd.factorize(key)
        groups = pd.factorize(groups * len(distinct) + codes)[0]
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))
    return np.array([write(*key) for key in zip(*(key[firsts].tolist() for key in keys), strict=True)], object)[groups]


def in_blocks(data: Dataset, rows: np.ndarray, size: int) -> Iterator[tuple[Dataset, np.ndarray, np.ndarray]]:
    """For each run of `size` customers that `rows` names: its data, those positions in `rows`, and their rows in it."""
    order = np.argsort(rows, kind="stable")
    bounds = np.searchsorted(rows[order], np.arange(0, len(data) + size, size))
    for block in np.flatnonzero(np.diff(bounds)):
        at, start = order[bounds[block] : bounds[block + 1]], int(block) * size
        yield data if len(data) <= size else data.between(start, start + size), at, rows[at] - start


def strongest(owners: np.ndarray, effects: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` owners, the position of its largest positive effect, or -1. `owners` is sorted."""
    best = np.zeros(count, effects.dtype)
    np.maximum.at(best, owners, effects)
    winners = np.flatnonzero((effects == best[owners]) & (effects > 0))
    positions = np.full(count, -1)
    positions[owners[winners]] = winners
    return positions
