"""Meta-paths from a held product to a candidate, and the top K of them by the paper's equation 1.

A path scores softmax(position / history length) for its first product, plus the cosine of each of its
first four entities with the candidate. The second part does not depend on the customer, so the best K
paths of each product pair are found once; merging those lists gives a customer's exact top K.
"""

import numpy as np
from pydantic import BaseModel
from scipy import sparse

from recsys import limits
from recsys.data.dataset import spans
from recsys.data.graph import FEATURE, NEED, PRODUCT, Graph
from recsys.models.arrays import Array
from recsys.progress import Progress, silent

PATTERNS = ((FEATURE, NEED), (NEED, FEATURE))  # the outer and the middle type of P-F-N-F-P and P-N-F-N-P
SCALE = 2**20  # scores are whole numbers of 1/SCALE, so that choosing is exact and one integer sort does it
_NONE = -(2**29)


def check_size(graph: Graph, count: int) -> None:
    products = int((graph.types == PRODUCT).sum())
    limits.GRAPH_PRODUCTS.check(products, "The catalogue")
    limits.GRAPH_WORK.check(products * graph.neighbours.nnz * count, "The knowledge graph")


class PathTable(BaseModel):
    scores: Array  # start product, end product, rank
    middles: Array  # the same, then the three entities between

    @classmethod
    def build(
        cls,
        graph: Graph,
        vectors: np.ndarray,
        count: int,
        rng: np.random.Generator | None = None,
        progress: Progress = silent,
    ) -> PathTable:
        """With `rng`, random numbers take the place of the score."""
        products = int((graph.types == PRODUCT).sum())
        unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
        scores = np.full((products, products, count), _NONE, np.int32)
        middles = np.zeros((products, products, count, 3), np.min_scalar_type(len(vectors)))
        hops = [
            [graph.between(*ends) for ends in ((PRODUCT, outer), (outer, middle), (middle, outer), (outer, PRODUCT))]
            for outer, middle in PATTERNS
        ]
        for end in range(products):
            progress(end / products, "finding paths")
            cosines, found = unit @ unit[end], []
            for pattern in hops:
                paths, totals = np.array([[end]]), np.zeros(1)
                for links in pattern:
                    paths, totals = _extended(paths, totals, links, cosines)
                    paths, totals, _ = _best(paths, totals if rng is None else rng.random(len(totals)), count)
                found.append((paths, totals))
            paths, totals = map(np.concatenate, zip(*found, strict=True))
            paths, totals, ranks = _best(paths, totals, count)
            scores[paths[:, 0], end, ranks] = (totals * SCALE).round()
            middles[paths[:, 0], end, ranks] = paths[:, 1:4]
            # Training meets a path from a product to itself only in a purchase, so it would give the label away.
            scores[end, end] = _NONE
        return cls(scores=scores, middles=middles)

    def entities(self, paths: np.ndarray) -> np.ndarray:
        """The five entities of each path, given its flat position in the table."""
        starts, ends, _ = np.unravel_index(paths, self.scores.shape)
        return np.column_stack([starts, self.middles.reshape(-1, 3)[paths], ends])

    def best_between(self, start: int, end: int) -> np.ndarray | None:
        return np.array([start, *self.middles[start, end, 0], end]) if self.scores[start, end, 0] > _NONE else None

    def choose(self, histories: np.ndarray, candidates: np.ndarray, by_position: bool) -> tuple[np.ndarray, np.ndarray]:
        """The top paths for each history (a padded row) and each of its candidates (a row).

        Returns their flat positions in the table, and which (history, candidate) pair each is for.
        """
        products, _, count = self.scores.shape
        bonus = (position_weights(histories, by_position) * SCALE).round().astype(np.int32)
        lists = histories[:, None, :] * products + candidates[:, :, None]
        flat = self.scores.reshape(-1, count)
        bonus = np.where(histories >= 0, bonus, _NONE)[:, None, :]
        # No path below the best K-th score of any one list can be among the top K of all.
        floor = (flat[:, -1].take(lists) + bonus).max(axis=2).clip(min=_NONE // 2)
        rows, columns, places = np.nonzero(flat[:, 0].take(lists) + bonus >= floor[:, :, None])
        totals = flat[lists[rows, columns, places]] + bonus[rows, 0, places][:, None]
        # One key a path: its pair, its score from the top, then its start and rank to break ties.
        heads = (rows * candidates.shape[1] + columns) << 40 | histories[rows, places] << 6
        keys = heads[:, None] | np.arange(count) | (8 * SCALE - totals.astype(np.int64)) << 16
        keys = np.sort(keys[totals >= floor[rows, columns][:, None]])
        keys = keys[np.append(np.ones(min(count, len(keys)), bool), keys[count:] >> 40 != keys[:-count] >> 40)]
        pairs = keys >> 40
        return ((keys >> 6 & 1023) * products + candidates.ravel()[pairs]) * count + (keys & 63), pairs


def position_weights(histories: np.ndarray, by_position: bool) -> np.ndarray:
    """softmax(position / length) along each history; equal weights where the order means nothing."""
    present = histories >= 0
    lengths = present.sum(axis=1, keepdims=True).clip(min=1)
    weights = np.exp(by_position * present.cumsum(axis=1) / lengths) * present
    return weights / weights.sum(axis=1, keepdims=True).clip(min=1e-9)


def _extended(
    paths: np.ndarray, totals: np.ndarray, links: sparse.csr_array, cosines: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Every path with one more entity in front."""
    at, of_path = spans(links.indptr[paths[:, 0]], links.indptr[paths[:, 0] + 1])
    return np.column_stack([links.indices[at], paths[of_path]]), totals[of_path] + cosines[links.indices[at]]


def _best(paths: np.ndarray, totals: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The top `count` paths from each first entity, and their ranks."""
    order = np.argsort(paths[:, 0] * 16.0 - totals, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(paths[order, 0], paths[order, 0])
    return paths[order[ranks < count]], totals[order[ranks < count]], ranks[ranks < count]
