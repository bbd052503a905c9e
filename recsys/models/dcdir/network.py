"""The cross-domain network: a target encoder, a GRU over the other business's items, and the mapping between."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recsys.models.dcdir.item_vectors import ItemVectors
from recsys.models.dcdir.settings import DcdirSettings
from recsys.models.dcdir.source_items import Sequences
from recsys.models.dcdir.target_encoders import TargetEncoder, last_states
from recsys.models.torch_loop import floats, integers, perceptron, small_random

MOST_HISTORY = 50
NEGATIVES = 128  # items sampled against each next one
_GRU_SAY = 0.05  # with few customers in both businesses the GRU's route overfits first, so it starts with a small say


def first_choice_loss(true: Tensor, others: Tensor) -> Tensor:
    """The mean softmax loss of each true logit against its row of others."""
    return -torch.cat([true[:, None], others], dim=1).log_softmax(1)[:, 0].sum() / max(len(true), 1)


def next_item_loss(states: Tensor, window: np.ndarray, negatives: Tensor, positives: Tensor) -> Tensor:
    """A softmax of the true next item against sampled ones. `positives` are the window's own vectors."""
    follows = torch.as_tensor(window[:, 1:] >= 0)
    states, positives = states[:, :-1][follows], positives[:, 1:][follows]
    return first_choice_loss((states * positives).sum(1), states @ negatives.T)


class CrossNetwork(nn.Module):
    vectors: Tensor
    learned_rows: Tensor

    def __init__(self, target: TargetEncoder, items: ItemVectors, n_products: int, settings: DcdirSettings) -> None:
        super().__init__()
        size, width = settings.size, items.vectors.shape[1]
        self.target, self.settings = target, settings
        self.register_buffer("vectors", floats(items.vectors), persistent=False)
        self.register_buffer("learned_rows", integers(items.textless * items.textless.cumsum()), persistent=False)
        self.learned = nn.Embedding(int(items.textless.sum()) + 1, size, padding_idx=0)
        nn.init.zeros_(self.learned.weight)
        self.narrow = nn.Linear(width, size)
        self.source = nn.GRU(size, size, batch_first=True)
        self.mapping = perceptron(size, 2 * size, 1, size, settings.dropout)
        self.direct = small_random(width, size, scale=0.01)
        self.bias, self.cold_bias = nn.Parameter(torch.zeros(n_products)), nn.Parameter(torch.zeros(n_products))

    def item_inputs(self, items: np.ndarray) -> Tensor:
        at = integers(items.clip(min=0))
        return self.narrow(functional.embedding(at, self.vectors)) + self.learned(self.learned_rows[at])

    def _bags(self, sequences: Sequences) -> tuple[np.ndarray, np.ndarray, Tensor, Tensor]:
        """Each customer's distinct items with their weights, which grow slowly with repeats; and the weighted sums."""
        keys, repeats = np.unique(sequences.owners * len(self.vectors) + sequences.items, return_counts=True)
        owners, items = np.divmod(keys, len(self.vectors))
        starts, weights = integers(np.searchsorted(owners, np.arange(len(sequences)))), floats(1 + np.log(repeats))
        sums = functional.embedding_bag(integers(items), self.vectors, starts, mode="sum", per_sample_weights=weights)
        return owners, items, weights, sums

    def _latest(self, sequences: Sequences) -> Tensor:
        window = sequences.window()
        return last_states(self.source(self.item_inputs(window))[0], window)

    def _map(self, latest: Tensor, sums: Tensor) -> Tensor:
        if not self.settings.mean_pooling:
            return self.mapping(latest)
        pooled = functional.dropout(functional.normalize(sums), self.settings.dropout, self.training)
        return _GRU_SAY * self.mapping(latest) + pooled @ self.direct

    def mapped(self, sequences: Sequences) -> Tensor:
        """Each customer's source vector, mapped into the target space."""
        return self._map(self._latest(sequences), self._bags(sequences)[3])

    def mapped_and_source_loss(self, sequences: Sequences, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        window = sequences.window()
        inputs, negatives = self.item_inputs(window), self.item_inputs(rng.integers(len(self.vectors), size=NEGATIVES))
        states = self.source(inputs)[0]
        mapped = self._map(last_states(states, window), self._bags(sequences)[3])
        return mapped, next_item_loss(states, window, negatives, inputs)

    def lost_without_each(self, sequences: Sequences) -> tuple[np.ndarray, np.ndarray, Tensor]:
        """Each customer's distinct items, and what their mapped vector loses had they never bought that one."""
        owners, items, weights, sums = self._bags(sequences)
        latest, at = self._latest(sequences), integers(owners)
        others = floats(np.bincount(owners)[owners] > 1)[:, None]  # or rounding noise would be scaled up to length 1
        other_sums, other_latest = others * (sums[at] - weights[:, None] * self.vectors[integers(items)]), latest[at]
        read = (sequences.window()[owners] == items[:, None]).any(axis=1)  # only these change what the GRU reads
        other_latest[torch.as_tensor(read)] = self._latest(sequences.take(owners[read]).without(items[read]))
        return owners, items, self._map(latest, sums)[at] - self._map(other_latest, other_sums)

    def cold_logits(self, mapped: Tensor) -> Tensor:
        return mapped @ self.target.products().T + (self.cold_bias if self.settings.ranking_loss else self.bias)

    def warm_logits(self, histories: np.ndarray, candidates: np.ndarray) -> tuple[Tensor, Tensor]:
        """Scores of each history's candidates, and the target vectors behind them."""
        customers, at = self.target(histories, candidates), integers(candidates)
        dropped = functional.dropout(customers, self.settings.dropout, self.training)
        bias = self.bias.index_select(0, at.flatten()).view(at.shape)
        return (dropped * functional.embedding(at, self.target.products())).sum(2) + bias, customers
