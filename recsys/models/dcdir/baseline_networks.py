"""BPR's factors and GRU4Rec's network."""

import numpy as np
import torch
from scipy import sparse, special
from torch import Tensor, nn
from torch.nn import functional

from recsys.models.dcdir.network import NEGATIVES, first_choice_loss, next_item_loss
from recsys.models.dcdir.settings import SequenceSettings
from recsys.models.dcdir.source_items import Sequences
from recsys.models.dcdir.target_encoders import last_states
from recsys.models.torch_loop import (
    Schedule,
    array,
    floats,
    integers,
    perceptron,
    shuffled_batches,
    small_random,
    train,
)
from recsys.progress import Progress

_FOLD_IN_STEPS = 10
_FOLD_IN_PENALTY = 0.05
_RIVALS = 2048  # products in GRU4Rec's softmax; a wider catalogue is sampled by popularity


def fit_bpr(
    bought: sparse.csr_array, settings: SequenceSettings, rng: np.random.Generator, progress: Progress
) -> np.ndarray:
    """Item vectors under the loss -log sigmoid(a bought item's score - another's). The last column is a bias."""
    customers, items = bought.nonzero()
    factors = nn.ParameterList(
        [small_random(bought.shape[0], settings.size), small_random(bought.shape[1], settings.size + 1)]
    )

    def loss() -> Tensor:
        rows, others = rng.integers(len(items), size=4096), rng.integers(bought.shape[1], size=4096)
        tastes = functional.embedding(integers(customers[rows]), factors[0])
        gaps = functional.embedding(integers(items[rows]), factors[1]) - functional.embedding(
            integers(others), factors[1]
        )
        unbought = floats(bought[customers[rows], others] == 0)
        ranking = functional.softplus(-(tastes * gaps[:, :-1]).sum(1) - gaps[:, -1])
        return (unbought * ranking + 0.02 * (tastes.square().sum(1) + gaps[:, :-1].square().sum(1))).mean()

    steps = min(settings.steps, 50 + len(items) // 300)
    train(factors, loss, None, Schedule(steps, steps, 2 * settings.rate), progress)
    return array(factors[1])


def fold_in(bought: sparse.csr_array, items: np.ndarray) -> np.ndarray:
    """Each customer's vector, fitted again from their purchases, with the average item as the one not bought."""
    gaps, (customers, columns) = items - items.mean(axis=0), bought.nonzero()
    tastes, sizes = np.zeros((bought.shape[0], items.shape[1] - 1), np.float32), np.diff(bought.indptr).clip(min=1)
    rate = 1 / (_FOLD_IN_PENALTY + (gaps[:, :-1] ** 2).sum(axis=1).max() / 4)
    vectors, biases = gaps[columns, :-1], gaps[columns, -1]
    for _ in range(_FOLD_IN_STEPS):
        margins = np.einsum("ij,ij->i", tastes[customers], vectors) + biases
        pulls = sparse.csr_array((special.expit(-margins) / sizes[customers], (customers, columns)), bought.shape)
        tastes += rate * (pulls @ gaps[:, :-1] - _FOLD_IN_PENALTY * tastes)
    return tastes


def mapping_network(size: int) -> nn.Sequential:
    return perceptron(size, 2 * size, 1, size, 0.2)


def fit_mapping(inputs: np.ndarray, targets: np.ndarray, rng: np.random.Generator, progress: Progress) -> nn.Sequential:
    network, cut = mapping_network(inputs.shape[1]), max(len(inputs) // 10, 1)
    order = rng.permutation(len(inputs))
    sources, goals, batches = (
        floats(inputs[order]),
        floats(targets[order]),
        shuffled_batches(len(inputs) - cut, 128, rng),
    )

    def distance(rows: np.ndarray) -> Tensor:
        return (network(sources[integers(rows)]) - goals[integers(rows)]).square().sum(1).mean()

    train(
        network,
        lambda: distance(next(batches) + cut),
        lambda: float(distance(np.arange(cut))),
        Schedule(600, 20, 0.005, 0.1),
        progress,
    )
    return network


class NextItem(nn.Module):
    """GRU4Rec over one catalogue: our products first, then the other business's items."""

    def __init__(self, n_products: int, n_items: int, settings: SequenceSettings) -> None:
        super().__init__()
        self.settings = settings
        self.items = small_random(n_products + n_items, settings.size, scale=0.14)
        self.bias = nn.Parameter(torch.zeros(n_products))
        self.gru = nn.GRU(settings.size, settings.size, batch_first=True)

    def _states(self, window: np.ndarray) -> tuple[Tensor, Tensor]:
        inputs = functional.embedding(integers(window.clip(min=0)), self.items)
        return functional.dropout(self.gru(inputs)[0], self.settings.dropout, self.training), inputs

    def forward(self, sequences: Sequences) -> Tensor:
        window = sequences.window()
        return last_states(self._states(window)[0], window) @ self.items[: len(self.bias)].T + self.bias

    def losses(self, sequences: Sequences, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Of the next product, among other products; and of the next item of any kind, among sampled ones."""
        window = sequences.window()
        states, inputs = self._states(window)
        ours = (window[:, 1:] >= 0) & (window[:, 1:] < len(self.bias))
        before, labels = states[:, :-1][torch.as_tensor(ours)], integers(window[:, 1:][ours])
        rivals = integers(np.argsort(-array(self.bias) - rng.gumbel(size=len(self.bias)))[:_RIVALS])
        true = (before * self.items.index_select(0, labels)).sum(1) + self.bias.index_select(0, labels)
        others = before @ self.items.index_select(0, rivals).T + self.bias.index_select(0, rivals)
        products = first_choice_loss(true, others.masked_fill(labels[:, None] == rivals, -torch.inf))
        negatives = functional.embedding(integers(rng.integers(len(self.items), size=NEGATIVES)), self.items)
        return products, next_item_loss(states, window, negatives, inputs)

    def learn(self, sequences: Sequences, rng: np.random.Generator, progress: Progress) -> None:
        active = rng.permutation(np.flatnonzero(sequences.lengths))
        checked, taught = np.split(active, [min(len(active) // 10, 1000)])
        batches = shuffled_batches(len(taught), self.settings.batch, rng)
        with torch.no_grad():
            sales = np.bincount(sequences.items, minlength=len(self.bias))[: len(self.bias)] + 0.5
            self.bias.add_(floats(np.log(sales / sales.mean())))

        def loss() -> Tensor:
            return torch.add(*self.losses(sequences.take(taught[next(batches)]), rng))

        def validate() -> float:
            return float(self.losses(sequences.take(checked), np.random.default_rng(0))[0])

        schedule = Schedule(self.settings.steps, 10, self.settings.rate, decay=0.1)
        train(self, loss, validate if len(checked) else None, schedule, progress)
