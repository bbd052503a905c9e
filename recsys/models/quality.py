"""How good a list is. Models use this on validation data; evaluation builds its metrics on it."""

import numpy as np
from scipy import sparse

from recsys.data.splits import Split
from recsys.models.ranking import offerable, top_of


def hits_of(lists: np.ndarray, truth: sparse.csr_array) -> np.ndarray:
    """Whether each listed product is one of that customer's hidden ones."""
    rows, ranks = np.nonzero(lists >= 0)
    hits = np.zeros(lists.shape, bool)
    if len(rows):
        hits[rows, ranks] = truth[rows, lists[rows, ranks]] > 0
    return hits


def ndcg(hits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The sum of hit / log2(rank + 1), over the same sum for a list that starts with all `wanted` products."""
    discounts = 1 / np.log2(np.arange(hits.shape[1]) + 2)
    return hits @ discounts / discounts.cumsum()[wanted.clip(1, hits.shape[1]) - 1]


def list_quality(values: np.ndarray, truth: sparse.csr_array) -> np.ndarray:
    """Each customer's NDCG@10. Overwrites `values`."""
    return ndcg(hits_of(top_of(values, 10)[0], truth), np.diff(truth.indptr))


def validation_score(values: np.ndarray, split: Split, among: np.ndarray | None = None) -> float:
    quality = list_quality(offerable(values.astype(np.float32), split.test), split.truth)
    quality = quality if among is None else quality[among]
    return float(quality.mean()) if len(quality) else 0.0


def log_loss(logits: np.ndarray, clicks: np.ndarray, shown: np.ndarray) -> float:
    """The mean over impressions of -log of the chance given to what happened."""
    return float((shown * np.logaddexp(0, logits) - clicks * logits).sum() / shown.sum())
