"""Metrics a customer, their bootstrap intervals, and the tidy table that every protocol returns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.models.quality import hits_of, ndcg

COLUMNS = ["model", "group", "metric", "value", "low", "high"]
_RESAMPLES = 1000


def tidy(rows: Iterable[tuple[Any, ...]]) -> pd.DataFrame:
    """Rows of model, group, metric, value and optionally low, high and x. A row with an x is a point of a curve."""
    columns = [*COLUMNS, "x"]
    table = pd.DataFrame([(*row, *[np.nan] * (len(columns) - len(row))) for row in rows], columns=columns)
    return table.astype(dict.fromkeys(columns[3:], float))


def curve(model: str, group: str, metric: str, xs: Iterable[float], values: Iterable[float]) -> list[tuple[Any, ...]]:
    return [(model, group, metric, value, np.nan, np.nan, x) for x, value in zip(xs, values, strict=True)]


def f2(found: np.ndarray, listed: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """5PR / (4P + R), which is 5 found / (4 wanted + listed)."""
    return 5 * found / (4 * wanted + listed)


def set_metrics(found: np.ndarray, listed: np.ndarray, wanted: np.ndarray) -> dict[str, np.ndarray]:
    """Precision is found / listed, and 0 for an empty list; recall is found / wanted."""
    return {"precision": found / np.maximum(listed, 1), "recall": found / wanted, "f2": f2(found, listed, wanted)}


def list_metrics(lists: np.ndarray, truth: sparse.csr_array, top: int) -> dict[str, np.ndarray]:
    """Hit rate, precision, recall, F2 and NDCG of the first `top` offers. A place left empty counts as a miss."""
    hits, wanted = hits_of(lists[:, :top], truth), np.diff(truth.indptr)
    metrics = set_metrics(hits.sum(axis=1), np.full(len(lists), top), wanted)
    return {"hit": hits.any(axis=1).astype(float), **metrics, "ndcg": ndcg(hits, wanted)}


class Bootstrap:
    """One set of resamples of the customers, so that intervals of different models are paired."""

    def __init__(self, count: int) -> None:
        rng, self.weights = np.random.default_rng(0), np.empty((_RESAMPLES, count), np.float32)
        for resample in self.weights:
            resample[:] = np.bincount(rng.integers(count, size=count), minlength=count) / count

    def interval(self, values: np.ndarray, risk: float = 0.05) -> tuple[float, float, float]:
        low, high = np.quantile(self.weights @ values.astype(np.float32), [risk / 2, 1 - risk / 2])
        return float(values.mean()), float(low), float(high)
