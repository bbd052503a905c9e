"""The customer's vector in our own line of business, from the products they took before."""

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from recsys.models.dcdir.paths import PathTable
from recsys.models.torch_loop import floats, integers, small_random


def last_states(states: Tensor, sequences: np.ndarray) -> Tensor:
    """The state after each padded sequence's last step; zeros for an empty one."""
    lengths = (sequences >= 0).sum(axis=1)
    return states[torch.arange(len(lengths)), integers(lengths - 1)] * floats(lengths > 0)[:, None]


class TargetEncoder(nn.Module):
    def products(self) -> Tensor:
        raise NotImplementedError

    def forward(self, histories: np.ndarray, candidates: np.ndarray) -> Tensor:
        """Histories by candidates by size."""
        raise NotImplementedError


class PathEncoder(TargetEncoder):
    """A GRU over each chosen meta-path, max-pooled."""

    def __init__(self, table: PathTable, vectors: np.ndarray, by_position: bool) -> None:
        super().__init__()
        self.table, self.by_position, size = table, by_position, vectors.shape[1]
        self.entities = nn.Parameter(floats(vectors))
        self.gru = nn.GRU(size, size, batch_first=True)
        self.no_path = small_random(size)
        with torch.no_grad():  # update gates start mostly shut, so that a path's first product reaches its last state
            self.gru.get_parameter("bias_hh_l0")[size : 2 * size].add_(1.5)

    def products(self) -> Tensor:
        return self.entities[: len(self.table.scores)]

    def encode(self, paths: np.ndarray) -> Tensor:
        """The GRU's last state for each distinct path. A prefix that paths share is computed once."""
        gru, size = dict(self.gru.named_parameters()), self.gru.hidden_size
        parts = [2 * size, size]  # the two gates, and the proposed state
        weights, biases = gru["weight_hh_l0"].split(parts), gru["bias_hh_l0"].split(parts)
        inputs = functional.linear(self.entities, gru["weight_ih_l0"], gru["bias_ih_l0"]).split(parts, dim=1)
        states, prefixes = torch.zeros(1, size), np.zeros(len(paths), np.int64)
        for entities in paths.T:
            prefixes, keys = pd.factorize(prefixes * len(self.entities) + entities)
            parent, entity = map(integers, np.divmod(keys, len(self.entities)))
            gates, fresh = (
                functional.linear(states, *pair).index_select(0, parent) for pair in zip(weights, biases, strict=True)
            )
            reset, update = gates.add_(inputs[0].index_select(0, entity)).sigmoid_().chunk(2, dim=1)
            proposal = torch.addcmul(inputs[1].index_select(0, entity), reset, fresh).tanh_()
            states = torch.lerp(proposal, states.index_select(0, parent), update)
        return states

    def forward(self, histories: np.ndarray, candidates: np.ndarray) -> Tensor:
        chosen, pairs = self.table.choose(histories, candidates, self.by_position)
        of_chosen, distinct = pd.factorize(chosen)
        states = torch.cat([self.encode(self.table.entities(distinct)), self.no_path[None]])
        # A pair that no path joins pools the one learned vector.
        empty = np.flatnonzero(np.bincount(pairs, minlength=candidates.size) == 0)
        places = np.searchsorted(pairs, empty)
        members, pairs = np.insert(of_chosen, places, len(distinct)), np.insert(pairs, places, empty)
        starts = integers(np.flatnonzero(np.diff(pairs, prepend=-1)))
        return functional.embedding_bag(integers(members), states, starts, mode="max").view(*candidates.shape, -1)


class SequenceEncoder(TargetEncoder):
    """A GRU over the products themselves, each embedded as a fixed mix of learned vectors."""

    def __init__(self, mix: sparse.csr_array, vectors: np.ndarray) -> None:
        super().__init__()
        self.mix = mix
        self.parts = nn.Parameter(floats(vectors))
        self.gru = nn.GRU(vectors.shape[1], vectors.shape[1], batch_first=True)

    def products(self) -> Tensor:
        members, starts, weights = integers(self.mix.indices), integers(self.mix.indptr[:-1]), floats(self.mix.data)
        return functional.embedding_bag(members, self.parts, starts, mode="sum", per_sample_weights=weights)

    def forward(self, histories: np.ndarray, candidates: np.ndarray) -> Tensor:
        inputs = functional.embedding(integers(histories.clip(min=0)), self.products())
        return last_states(self.gru(inputs)[0], histories)[:, None].expand(*candidates.shape, -1)
