"""Scoring every Zimnat customer: `hybrid` against scikit-learn's NearestNeighbors inside K-means clusters."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from timing import best_of

from recsys.data.importing import load
from recsys.models.hybrid.model import Hybrid
from recsys.models.hybrid.neighbours import distinct_baskets

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="holds zimnat.csv")
parser.add_argument("--customers", type=int, default=29_132)
options = parser.parse_args()

data = load(holdings=options.folder / "zimnat.csv").sample(options.customers)
model, held = Hybrid().fit(data), data.bought.toarray()
clusters = KMeans(8, n_init=2, random_state=0).fit_predict(normalize(held))
members = [np.flatnonzero(clusters == cluster) for cluster in range(8)]
indexes = [NearestNeighbors(n_neighbors=min(50, len(rows)), metric="cosine").fit(held[rows]) for rows in members]


def peer() -> np.ndarray:
    scores = np.empty_like(held)
    for rows, index in zip(members, indexes, strict=True):
        scores[rows] = held[rows][index.kneighbors(held[rows], return_distance=False)].mean(axis=1)
    return scores


def from_scratch() -> np.ndarray:
    """Without the scores that training worked out ahead."""
    fresh = replace(data)  # drops what the data set has cached
    _, examples, of_customer = distinct_baskets(fresh)
    return model.evidence(fresh.take(examples)).scores(model.state.recipe, model.best_sellers)[of_customer]


theirs, _ = best_of(peer)
print(f"{len(data):,} customers; NearestNeighbors (50, cosine) in 8 clusters: {theirs:.3f} s")
for title, work in (("hybrid", lambda: model.score(replace(data))), ("hybrid, searching afresh", from_scratch)):
    ours, _ = best_of(work)
    print(f"{title}: {ours:.4f} s, {theirs / ours:.0f} times as fast (target 50)")
