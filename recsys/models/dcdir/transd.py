"""TransD (Ji et al., 2015): entity vectors under which head + relation lands near tail."""

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from recsys.data.graph import Graph
from recsys.models.torch_loop import Schedule, array, integers, small_random, train
from recsys.progress import Progress

_MARGIN = 1.0
_BATCH = 512


def _within_unit_ball(vectors: Tensor) -> Tensor:
    return vectors / vectors.norm(dim=-1, keepdim=True).clamp(min=1)


class TransD(nn.Module):
    def __init__(self, entities: int, relations: int, size: int) -> None:
        super().__init__()
        self.entities, self.entity_projections = (small_random(entities, size, scale=0.1) for _ in range(2))
        self.relations, self.relation_projections = (small_random(relations, size, scale=0.1) for _ in range(2))

    def distance(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """|h' + r - t'|^2, where e' = e + (e_p . e) r_p is the entity in the relation's space."""
        direction = functional.embedding(relations, self.relation_projections)

        def projected(entities: Tensor) -> Tensor:
            vectors = _within_unit_ball(functional.embedding(entities, self.entities))
            along = (functional.embedding(entities, self.entity_projections) * vectors).sum(1, keepdim=True)
            return _within_unit_ball(vectors + along * direction)

        step = _within_unit_ball(functional.embedding(relations, self.relations))
        return (projected(heads) + step - projected(tails)).square().sum(1)


def embed_graph(graph: Graph, size: int, rng: np.random.Generator, progress: Progress) -> np.ndarray:
    model = TransD(len(graph.types), max(len(graph.relations), 1), size)
    by_type = np.argsort(graph.types, kind="stable")
    bounds = np.searchsorted(graph.types[by_type], np.arange(4))

    def loss() -> Tensor:
        true = graph.triples[rng.integers(len(graph.triples), size=_BATCH)]
        false, end = true.copy(), (np.arange(_BATCH), rng.integers(2, size=_BATCH) * 2)
        # A corrupted end keeps its type, or telling true from false would take only the types.
        kinds = graph.types[true[end]]
        false[end] = by_type[rng.integers(bounds[kinds], bounds[kinds + 1])]
        near, far = model.distance(*integers(np.vstack([true, false]).T)).chunk(2)
        return (_MARGIN + near - far).relu().mean()

    if len(graph.triples):
        steps = int(np.clip(len(graph.triples) // 10, 100, 1500))
        train(model, loss, None, Schedule(steps, steps, rate=0.02), progress)
    return array(_within_unit_ball(model.entities))
