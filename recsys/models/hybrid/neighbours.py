"""Collaborative filtering over distinct baskets, grouped into K-means clusters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy import sparse

from recsys.data.dataset import Dataset
from recsys.models.arrays import Array, Sparse

_MOST_BASKETS = 5000
_DENSE_CELLS = 2**25
_HALF_LIFE = 730
_SHARPNESS = 3  # the power of the cosine, so that a close neighbour outweighs a crowd of distant ones


def basket_keys(data: Dataset) -> np.ndarray:
    """A 64-bit fingerprint of the set of products that each customer bought; 0 for none."""
    marks = pd.util.hash_array(np.arange(1, data.n_products + 1)).view(np.int64)
    bought = data.bought
    totals = np.concatenate([[0], np.cumsum(marks[bought.indices])])
    return np.diff(totals[bought.indptr])


def distinct_baskets(data: Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Keys from the commonest basket down, a customer who has each, and each customer's basket."""
    keys, examples, of_customer, counts = np.unique(basket_keys(data), True, True, True)
    order = np.argsort(-counts, kind="stable")
    return keys[order], examples[order], np.argsort(order)[of_customer]


def _unit(baskets: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(baskets * (np.maximum(np.diff(baskets.indptr), 1) ** -0.5).astype(np.float32)[:, None])


@dataclass(frozen=True, eq=False)
class Votes:
    """What the neighbours of some baskets took: baskets by products."""

    shares: sparse.csr_array  # with close neighbours and recent purchases counting more
    takers: sparse.csr_array  # plain counts of customers
    crowds: np.ndarray  # how many customers each basket's neighbours are

    def percentages(self, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        """Rounded, but 100 only where all took it."""
        takers, crowds = self.takers[rows, products], self.crowds[rows].clip(min=1)
        return np.minimum((100 * takers / crowds).round(), 99 + (takers == crowds)).astype(int)


class Neighbours(BaseModel):
    baskets: Sparse
    counts: Array  # customers with each basket
    votes: Sparse  # as `baskets`, with old purchases counting less
    centres: Array
    clusters: Array

    @classmethod
    def fit(cls, data: Dataset, clusters: int, seed: int) -> Neighbours:
        from sklearn.cluster import KMeans

        keys, examples, of_customer = distinct_baskets(data)
        counts = np.bincount(of_customer)
        kept = np.flatnonzero(keys != 0)[:_MOST_BASKETS]
        baskets = data.bought[examples[kept]]
        members = sparse.csr_array((1 / counts[of_customer], (of_customer, np.arange(len(data)))), dtype=np.float32)
        unit = _unit(baskets)
        unit.indices, unit.indptr = unit.indices.astype(np.int32), unit.indptr.astype(np.int32)
        means = KMeans(min(clusters, len(kept)), n_init=2, random_state=seed).fit(unit, sample_weight=counts[kept])
        return cls(
            baskets=baskets,
            counts=counts[kept].astype(np.float32),
            votes=members[kept] @ data.decayed(_HALF_LIFE if data.has_timeline else None),
            centres=means.cluster_centers_.astype(np.float32),
            clusters=means.labels_,
        )

    @cached_property
    def _by_product(self) -> np.ndarray | sparse.csr_array:
        columns = sparse.csr_array(self.baskets.T)
        return columns.toarray() if np.prod(columns.shape) <= _DENSE_CELLS else columns

    def nearest_clusters(self, baskets: sparse.csr_array) -> np.ndarray:
        """For each basket, the clusters from the nearest centre to the farthest."""
        return np.argsort((self.centres**2).sum(axis=1) - 2 * (_unit(baskets) @ self.centres.T), axis=1, kind="stable")

    def vote(self, baskets: sparse.csr_array, count: int, searched: int) -> Votes:
        """The votes of each basket's `count` nearest baskets, among those in its `searched` nearest clusters."""
        step = 2**18 // len(self.counts) + 1
        starts = range(0, max(baskets.shape[0], 1), step)
        pieces = [self._nearest(baskets[at : at + step], count, searched) for at in starts]
        nearest, cosines = (np.concatenate(part) for part in zip(*pieces, strict=True))
        people = self.counts[nearest] * (cosines > 0)
        weights = cosines**_SHARPNESS * people
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)

        def spread(values: np.ndarray) -> sparse.csr_array:
            bounds = np.arange(len(nearest) + 1) * nearest.shape[1]
            return sparse.csr_array((values.ravel(), nearest.ravel(), bounds), (len(nearest), len(self.counts)))

        return Votes(spread(weights) @ self.votes, spread(people) @ self.baskets, people.sum(axis=1).astype(np.int32))

    def _nearest(self, baskets: sparse.csr_array, count: int, searched: int) -> tuple[np.ndarray, np.ndarray]:
        common = baskets @ self._by_product
        common = common if isinstance(common, np.ndarray) else common.toarray()
        sizes = np.diff(self.baskets.indptr).astype(np.float32)
        # A basket inside the customer's own has nothing new to offer.
        common *= common < sizes
        if searched < len(self.centres):
            common *= (np.argsort(self.nearest_clusters(baskets), axis=1) < searched)[:, self.clusters]
        # The customer's own size scales every cosine alike, so it is left out. Commoner baskets win ties.
        common *= sizes**-0.5 * np.linspace(1, 0.999, len(sizes), dtype=np.float32)
        count = min(count, len(sizes))
        nearest = np.sort(np.argpartition(common, -count, axis=1)[:, -count:], axis=1)
        return nearest, np.take_along_axis(common, nearest, axis=1)
