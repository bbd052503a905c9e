"""K-means over the product-by-query matrix of impressions. Clicks never enter it."""

import warnings

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy import sparse

from recsys.data.dataset import Dataset
from recsys.data.features import Field, Fields
from recsys.data.schema import ATTRIBUTE
from recsys.models.arrays import Array, Sparse

_MOST_QUERIES = 50_000


def cluster_rows(counts: sparse.csr_array, most: int, seed: int) -> np.ndarray:
    """Each row's cluster, from 1, after log1p and scaling to unit length. An empty row gets 0."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.preprocessing import normalize

    clusters, used = np.zeros(counts.shape[0], np.int64), np.flatnonzero(np.diff(counts.indptr))
    if len(used):
        rows = normalize(counts[used].astype(np.float32).log1p())
        rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
        # Equal rows leave fewer clusters than asked for.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            means = KMeans(min(most, (len(used) + 1) // 2), n_init=4, random_state=seed).fit(rows)
        clusters[used] = pd.factorize(means.labels_)[0] + 1
    return clusters


class ObjectClusters(BaseModel):
    query: Field  # the column that stands for the query
    shown: Sparse  # products by query codes
    of_product: Array
    of_query: Array  # by query code

    @classmethod
    def fit(cls, log: pd.DataFrame, n_products: int, most: int, seed: int) -> ObjectClusters | None:
        """Without a query column, the first categorical context stands in. None where there is neither."""
        contexts = [name for name in log if name.startswith(ATTRIBUTE) and log[name].dtype.kind == "O"]
        fields = Fields.fit(log[["query"] if "query" in log else contexts], most=_MOST_QUERIES, rare=2).fields
        if not fields:
            return None
        codes = fields[0].encode(log)
        entries = (log.impressions.to_numpy()[codes > 0], (log["product"].to_numpy()[codes > 0], codes[codes > 0]))
        shown = sparse.csr_array(entries, (n_products, fields[0].size))
        return cls(
            query=fields[0],
            shown=shown,
            of_product=cluster_rows(shown, most, seed),
            of_query=cluster_rows(sparse.csr_array(shown.T), most, seed),
        )

    def of_customer(self, data: Dataset) -> np.ndarray:
        """The query cluster with most of each customer's impressions; 0 for a customer with none."""
        log, size = data.impressions, self.of_query.max() + 1
        clusters = self.of_query[self.query.encode(log)]
        cells = log.customer.to_numpy(np.int64) * size + clusters
        return np.bincount(cells, log.impressions * (clusters > 0), len(data) * size).reshape(-1, size).argmax(axis=1)
