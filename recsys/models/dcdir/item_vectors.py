"""Vectors for the other business's items, from gensim's word2vec over their descriptions, or else from their buyers."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy import sparse

from recsys.data.dataset import Dataset, spans
from recsys.data.item_text import item_words
from recsys.models.arrays import Array
from recsys.models.dcdir.settings import DcdirSettings
from recsys.models.dcdir.source_items import ItemIndex

_SIZE = 128
_MOST_WORDS_AN_ITEM = 40
_MOST_WORDS = 3_000_000  # of all sentences; more would cost time and change little
_WORDS_TO_SETTLE = 2_000_000  # a small corpus is read again until word2vec has seen about this many
_FOR_DESCRIPTIONS = {"sg": 1, "window": 20}
# A wide window reaches past an item's own words; it also averages the gradient away, hence the high rate.
_FOR_HISTORIES = {"sg": 0, "window": 60, "sample": 1e-4, "alpha": 0.1}


class ItemVectors(BaseModel):
    index: ItemIndex
    vectors: Array
    textless: Array  # which items have no description
    from_words: bool = True  # False where gensim was absent


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)


def fit_item_vectors(data: Dataset, settings: DcdirSettings, seed: int) -> ItemVectors:
    index, rows = ItemIndex.of(data)
    purchases = index.sequences(data).counts(len(index.ids))
    size = _SIZE if settings.mean_pooling else settings.size
    from_words = find_spec("gensim") is not None
    if from_words:
        vectors = _from_words(item_words(data.source_items, rows), purchases, size, settings, seed)
    else:
        vectors = _from_buyers(purchases, size, seed)
    textless = (data.source_items.description.take(rows) == "").to_numpy()
    return ItemVectors(index=index, vectors=vectors.astype(np.float16), textless=textless, from_words=from_words)


def _from_buyers(purchases: sparse.csr_array, size: int, seed: int) -> np.ndarray:
    """Items by `size`, from customers by items. Items with the same buyers come close."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    baskets = normalize(purchases.sign())  # or the largest baskets would decide every direction
    _, strengths, directions = randomized_svd(baskets, min(size, *baskets.shape), random_state=seed)
    vectors = np.zeros((baskets.shape[1], size))  # a small shop has fewer directions than that
    vectors[:, : len(strengths)] = directions.T * strengths
    return _spread(vectors)


def _from_words(
    words: pd.Series, purchases: sparse.csr_array, size: int, settings: DcdirSettings, seed: int
) -> np.ndarray:
    """Items by `size`, from each item's words in order, and from customers by items."""
    from gensim.models import Word2Vec

    words = words.groupby(level=0).head(_MOST_WORDS_AN_ITEM)
    tokens = words.to_numpy(object)
    bounds = np.append(np.flatnonzero(~words.index.duplicated()), len(words))
    sentences = [list(part) for part in np.split(tokens, bounds[1:-1])]
    if settings.customer_sentences:
        sentences += _histories_as_sentences(purchases, tokens, bounds, seed)
    epochs = int(np.clip(_WORDS_TO_SETTLE // sum(map(len, sentences)), 3, 10))
    manner = _FOR_HISTORIES if settings.customer_sentences else _FOR_DESCRIPTIONS
    model = Word2Vec(sentences, vector_size=size, epochs=epochs, min_count=1, workers=1, seed=seed, **manner)
    codes, distinct = pd.factorize(tokens)
    vectors = model.wv[list(distinct)]
    if settings.mean_pooling:
        return _spread(np.add.reduceat(_unit(vectors - vectors.mean(axis=0))[codes], bounds[:-1]))
    return np.maximum.reduceat(vectors[codes], bounds[:-1])


def _histories_as_sentences(
    purchases: sparse.csr_array, tokens: np.ndarray, bounds: np.ndarray, seed: int
) -> list[list[str]]:
    """One sentence a customer: the words of all they bought, so that words with the same buyers come close."""
    rng = np.random.default_rng(seed)
    customers, items = purchases.nonzero()
    share = _MOST_WORDS / np.diff(bounds)[items].sum()
    kept = np.flatnonzero((rng.random(purchases.shape[0]) < share)[customers])
    kept = kept[np.argsort(customers[kept] + rng.random(len(kept)))]
    at, of_item = spans(bounds[items[kept]], bounds[items[kept] + 1])
    ends = np.flatnonzero(np.diff(customers[kept][of_item])) + 1
    return [list(part) for part in np.split(tokens[at], ends)]


def _spread(vectors: np.ndarray) -> np.ndarray:
    """Half-way whitened, because word2vec puts most variance in a few directions and the rest would go unheard."""
    centred = _unit(vectors) - _unit(vectors).mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(centred.T, bias=True))
    whitened = centred @ axes / variances.clip(min=1e-4 * variances.max() + 1e-12) ** 0.25
    return _unit(whitened @ axes.T)  # turned back, or Adam's scaling of each coordinate would whiten them fully
