"""Kinds of customer, the validation data for each, and the search for blend weights."""

from enum import IntEnum

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.data.dataset import Dataset
from recsys.data.splits import Split, holdout, without_customers
from recsys.models.base import Model, Scores
from recsys.models.quality import list_quality
from recsys.models.ranking import offerable

_COLD_SHARE = 0.25
_MOST_COLD = 3000
_LEAST_CUSTOMERS = 30
_PARTS = 4  # weights are searched in quarters
_RESAMPLES = 200
_LEAST_WEIGHT = 0.2  # a lighter member would cost a refit and change little
_CELLS = 2**22


class Kind(IntEnum):
    BUYER = 0
    OTHER_DOMAIN = 1
    PROFILE = 2
    UNKNOWN = 3

    @property
    def label(self) -> str:
        return ("Has purchases", "Known from the other business", "Profile only", "Nothing known")[self]


def kinds_of(data: Dataset) -> np.ndarray:
    return np.select([data.has_history, data.has_source, data.has_profile], list(Kind)[:3], Kind.UNKNOWN)


def validation_split(data: Dataset, seed: int) -> Split:
    """The usual holdout. Some customers of both businesses also lose all purchases, to stand for cold ones."""
    split = holdout(data, seed)
    both = np.random.default_rng(seed).permutation(np.flatnonzero(data.has_history & data.has_source))
    cold = both[: min(int(len(both) * _COLD_SHARE), _MOST_COLD)]
    theirs = data.acquisitions.loc[data.acquisitions.customer.isin(cold), ["customer", "product"]]
    return Split(without_customers(split.train, cold), pd.concat([split.hidden, theirs]), split.method)


def on_common_scale(model: Model, data: Dataset) -> Scores:
    """Scores with mean 0 and deviation 1 over what each customer can be offered; NaN where the model has none."""
    scores = model.score(data)
    values = offerable(scores.values, data)
    known = np.isfinite(values)
    values[~known] = 0
    counts = known.sum(axis=1, keepdims=True, dtype=np.float32).clip(min=1)
    values -= values.sum(axis=1, keepdims=True) / counts
    values *= known
    values /= np.sqrt(np.einsum("ij,ij->i", values, values)[:, None] / counts).clip(min=1e-12)
    values[~known] = np.nan
    return Scores(values, scores.routes)


def blend(parts: list[np.ndarray], weights: list[float]) -> np.ndarray:
    """A member with no score for a product counts as putting it last."""
    total, scored = np.zeros_like(parts[0]), np.zeros(parts[0].shape, bool)
    for part, weight in zip(parts, weights, strict=True):
        known = ~np.isnan(part)
        total += weight * np.where(known, part, np.fmin.reduce(part, axis=1, keepdims=True, initial=0))
        scored |= known
    return np.where(scored, total, -np.inf)


def choose_weights(members: dict[str, Model], data: Dataset, truth: sparse.csr_array, seed: int) -> dict[str, float]:
    """Weights for these validation customers; none where they are too few to tell.

    Every mix of the three best members is tried. The weights are the mean of the winning mixes over bootstrap
    resamples of the customers, so a narrow win gives a blend and only a clear one gives a single model.
    """
    if len(data) < _LEAST_CUSTOMERS:
        return {}
    rows = np.sort(np.random.default_rng(seed).permutation(len(data))[: max(_CELLS // data.n_products, 300)])
    data, truth = data.take(rows), truth[rows]
    parts: dict[str, np.ndarray] = {}
    for name, model in members.items():
        part = on_common_scale(model, data).values
        if not any(np.array_equal(part, other, equal_nan=True) for other in parts.values()):  # the same fallback
            parts[name] = part
    names = sorted(parts, key=lambda name: -list_quality(blend([parts[name]], [1]), truth).mean())[:3]
    mixes = np.array([mix for mix in np.ndindex(*[_PARTS + 1] * len(names)) if sum(mix) == _PARTS])[::-1] / _PARTS
    quality = np.array([list_quality(blend([parts[name] for name in names], list(mix)), truth) for mix in mixes])
    resamples = np.random.default_rng(seed).poisson(1, (len(rows), _RESAMPLES))
    weights = mixes[(quality @ resamples).argmax(axis=0)].mean(axis=0)
    weights *= weights >= _LEAST_WEIGHT
    return {names[at]: float(weights[at] / weights.sum()) for at in np.argsort(-weights, kind="stable") if weights[at]}
