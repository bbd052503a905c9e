"""From scores to lists, once for all models: drop what is owned, take the top, break ties by product order."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from recsys.data.dataset import Dataset
from recsys.models.base import Model, Route

type Barred = Callable[[Dataset], np.ndarray]  # customers by products: what must not be offered
WIN_BACK = "Win-back: they held this before. "
_FEW = 16  # up to this many, repeated maxima beat a sort


@dataclass(frozen=True, eq=False)
class Ranking:
    products: np.ndarray  # customers by ranks; -1 where a list has ended
    scores: np.ndarray
    routes: np.ndarray


def offerable(values: np.ndarray, data: Dataset, barred: Barred | None = None) -> np.ndarray:
    """`values`, changed in place so that owned and barred products have no score."""
    sales = data.purchases
    held = ~(sales.end_date < data.today).to_numpy() if "end_date" in sales else slice(None)
    values[sales.customer.to_numpy()[held], sales["product"].to_numpy()[held]] = -np.inf
    if barred:
        values[barred(data)] = -np.inf
    return values


def top_of(values: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """The best columns of each row and their values. Overwrites `values`."""
    top = min(top, values.shape[1])
    if not np.max(values, initial=0) < np.inf:  # NaN or infinity would take a place and leave a gap in the list
        values[~np.isfinite(values)] = -np.inf
    if top > _FEW:
        products = np.argsort(-values, axis=1, kind="stable")[:, :top]
        scores = np.take_along_axis(values, products, axis=1)
    else:
        products, scores = np.empty((len(values), top), np.int64), np.empty((len(values), top), values.dtype)
        flat, starts = np.ascontiguousarray(values).reshape(-1), np.arange(len(values)) * values.shape[1]
        for rank in range(top):
            products[:, rank] = best = flat.reshape(values.shape).argmax(axis=1)
            scores[:, rank] = flat[starts + best]
            flat[starts + best] = -np.inf
    return np.where(np.isfinite(scores), products, -1), scores


def _chunks(data: Dataset) -> Iterable[Dataset]:
    """At least one, so that no customers give an empty result of the usual form."""
    return (chunk for _, chunk in data.chunks()) if len(data) else [data]


def rank(model: Model, data: Dataset, top: int, barred: Barred | None = None) -> Ranking:
    parts = []
    for chunk in _chunks(data):
        scores = model.score(chunk)
        parts.append((*top_of(offerable(scores.values, chunk, barred), top), scores.routes))
    return Ranking(*(np.concatenate(pieces) for pieces in zip(*parts, strict=True)))


def offer_reasons(model: Model, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
    reasons = model.reasons(data, rows, products)
    if "end_date" in data.purchases and len(rows):
        lapsed = data.bought[rows, products] > data.owned[rows, products]
        reasons[lapsed] = WIN_BACK + reasons[lapsed]
    return reasons


def offer_chunks(model: Model, data: Dataset, top: int, barred: Barred | None = None) -> Iterator[pd.DataFrame]:
    for chunk in _chunks(data):
        ranking = rank(model, chunk, top, barred)
        rows, ranks = np.nonzero(ranking.products >= 0)
        products = ranking.products[rows, ranks]
        offers = pd.DataFrame(
            {
                "customer_id": chunk.customers.customer_id.array.take(rows),
                "rank": ranks + 1,
                "product_id": chunk.products.product_id.array.take(products),
                "score": ranking.scores[rows, ranks].astype(float).round(5),
                "route": pd.Categorical.from_codes(ranking.routes[rows], [route.label for route in Route]),
                "reason": pd.array(offer_reasons(model, chunk, rows, products), "str"),
            }
        )
        yield offers.assign(opted_out=~chunk.consents[rows]) if "consent" in chunk.customers else offers


def recommend(model: Model, data: Dataset, top: int = 3, barred: Barred | None = None) -> pd.DataFrame:
    """Every customer's list: customer_id, rank, product_id, score, route, reason; and opted_out given consent."""
    return pd.concat(offer_chunks(model, data, top, barred), ignore_index=True)
