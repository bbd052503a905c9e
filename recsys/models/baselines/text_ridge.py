"""Ridge regression from the words of what a customer bought elsewhere to what they hold with us."""

from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field
from scipy import sparse

from recsys.data.dataset import Dataset, spans
from recsys.data.item_text import item_titles, item_words, missing_source
from recsys.models.arrays import Array
from recsys.models.base import Recommender, Route, Settings, route_by, sentences, strongest
from recsys.progress import Progress

_MOST_WEIGHTS = 2**24
_MOST_CUSTOMERS = 30_000
_LEAST_CUSTOMERS_A_WORD = 3
_PENALTIES = (1.0, 2.0, 4.0, 8.0, 16.0, 64.0)


class RidgeSettings(Settings):
    penalty: float = Field(0, ge=0, le=1e6, title="Penalty", description="0 lets cross-validation choose")


class RidgeState(BaseModel):
    words: list[str]
    rarity: Array  # inverse document frequency
    weights: Array  # words by products
    base: Array


def _words_of_items(data: Dataset, words: pd.Index) -> sparse.csr_array:
    listed = item_words(data.source_items, np.unique(data.source_events["item"]))
    columns = words.get_indexer(listed)
    known = columns >= 0
    return sparse.csr_array(
        (np.ones(known.sum(), np.float32), (listed.index[known], columns[known])), (len(data.source_items), len(words))
    )


def _purchases(data: Dataset) -> sparse.csr_array:
    events = data.source_events
    bought = (np.ones(len(events), np.float32), (events.customer, events["item"]))
    return sparse.csr_array(bought, (len(data), len(data.source_items)))


def _tf_idf(counts: sparse.csr_array, rarity: np.ndarray) -> sparse.csr_array:
    counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
    lengths = np.sqrt(counts.power(2).sum(axis=1)).clip(min=1e-9)
    return sparse.csr_array(sparse.diags_array(1 / lengths) @ counts)


class TextRidge(Recommender[RidgeSettings, RidgeState]):
    name = "text-ridge"
    title = "Words of other purchases"
    summary = "Ridge regression on TF-IDF: links words in the other business's purchases to your products."
    settings_type = RidgeSettings
    state_type = RidgeState

    @classmethod
    def missing(cls, data: Dataset) -> str | None:
        return super().missing(data) or missing_source(data)

    def _fit(self, data: Dataset, seed: int, progress: Progress) -> RidgeState:
        from sklearn.linear_model import Ridge, RidgeCV

        most = min(_MOST_CUSTOMERS, _MOST_WEIGHTS // data.n_products)
        both = data.take(np.flatnonzero(data.has_history & data.has_source)).sample(most, seed)
        words = pd.Index(item_words(data.source_items, np.unique(both.source_events["item"])).unique())
        counts = _purchases(both) @ _words_of_items(both, words)
        customers = np.bincount(counts.indices, minlength=len(words))
        kept = np.argsort(-customers, kind="stable")[: _MOST_WEIGHTS // data.n_products]
        kept = kept[customers[kept] >= min(_LEAST_CUSTOMERS_A_WORD, int(customers.max()))]
        rarity = (np.log((1 + len(both)) / (1 + customers[kept])) + 1).astype(np.float32)
        features, targets = _tf_idf(counts[:, kept], rarity), both.bought.toarray()
        penalty = self.settings.penalty
        if not penalty:
            few = np.random.default_rng(seed).permutation(len(both))[:2000]  # leave-one-out is cubic in these
            penalty = RidgeCV(_PENALTIES).fit(features[few].astype(float), targets[few]).alpha_
        progress(0.5, "fitting")
        fitted = Ridge(penalty).fit(features, targets)
        weights = fitted.coef_.reshape(data.n_products, -1).T.astype(np.float32)
        return RidgeState(
            words=list(words[kept]), rarity=rarity, weights=weights, base=np.atleast_1d(fitted.intercept_)
        )

    @cached_property
    def _words(self) -> pd.Index:
        return pd.Index(self.state.words)

    def _routes(self, data: Dataset) -> np.ndarray:
        return route_by(data, (data.has_source, Route.OTHER_DOMAIN))

    def _score(self, data: Dataset) -> np.ndarray:
        counts = _purchases(data) @ _words_of_items(data, self._words)
        return _tf_idf(counts, self.state.rarity) @ self.state.weights + self.state.base

    def _reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        """The word that speaks most for the product, and an item with it, where the words together speak for it."""
        state, bought, by_item = self.state, _purchases(data), _words_of_items(data, self._words)
        features, texts = _tf_idf(bought @ by_item, state.rarity), self._best_seller_reasons(products)
        at, pairs = spans(features.indptr[rows], features.indptr[rows + 1])
        effects = features.data[at] * state.weights[features.indices[at], products[pairs]]
        personal = np.bincount(pairs, effects, len(rows)) > 0
        if personal.any():
            words = features.indices[at[strongest(pairs, effects, len(rows))[personal]]]
            at, pairs = spans(bought.indptr[rows[personal]], bought.indptr[rows[personal] + 1])
            items = bought.indices[at[strongest(pairs, by_item[bought.indices[at], words[pairs]], len(words))]]
            titles = item_titles(data.source_items.take(np.unique(items))).to_dict()
            texts[personal] = sentences(lambda item, word: _sentence(titles[item], state.words[word]), items, words)
        return texts


def _sentence(title: str, word: str) -> str:
    buyers = "its buyers" if " " in word else f"buyers of “{word}” items"  # a space marks an item without text
    return f"In the other business they bought “{title}”, and {buyers} tend to take this."
