"""The joint loss over target, source and mapping, a batch of customers at a time."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from recsys.data.dataset import Dataset, spans
from recsys.models.dcdir.network import MOST_HISTORY, CrossNetwork
from recsys.models.dcdir.source_items import Sequences
from recsys.models.histories import next_purchases, padded
from recsys.models.torch_loop import Schedule, floats, integers, shuffled_batches, train
from recsys.models.torch_settings import Curve
from recsys.progress import Progress

_NEGATIVES = 4
_VALIDATION_SHARE = 0.12
_MOST_VALIDATION = 600


class Trainer:
    def __init__(self, network: CrossNetwork, data: Dataset, source: Sequences, rng: np.random.Generator) -> None:
        self.network, self.data, self.source, self.rng = network, data, source, rng
        self.examples = next_purchases(data, by_day=False)
        self.bounds = np.searchsorted(self.examples.customer, np.arange(len(data) + 1))
        self.product = data.acquisitions["product"].to_numpy()
        self.in_source = source.lengths > 0

    def target_loss(self, customers: np.ndarray, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Log loss of each purchase against products never bought; and each customer's mean target vector."""
        rows, owners = spans(self.bounds[customers], self.bounds[customers + 1])
        if not len(rows):
            return torch.zeros(()), torch.zeros(len(customers), self.network.settings.size)
        at, of_example = self.examples[rows].history(MOST_HISTORY)
        histories = padded(self.product[at], of_example, len(rows), MOST_HISTORY)
        # The highest draws among unbought products: no rejection loop for a customer who has everything.
        draws = (
            rng.random((len(rows), self.data.n_products), np.float32) - self.data.bought[customers].toarray()[owners]
        )
        negatives = np.argsort(-draws, axis=1)[:, :_NEGATIVES]
        counted = np.column_stack([np.ones(len(rows)), np.take_along_axis(draws, negatives, axis=1) >= 0])
        logits, vectors = self.network.warm_logits(histories, np.column_stack([self.product[rows], negatives]))
        labels = (torch.arange(logits.shape[1]) == 0).float().expand_as(logits)
        loss = functional.binary_cross_entropy_with_logits(logits, labels, floats(counted), reduction="sum") / len(rows)
        totals = torch.zeros(len(customers), vectors.shape[2]).index_add_(0, integers(owners), vectors[:, 0].detach())
        return loss, totals / floats(np.bincount(owners, minlength=len(customers)).clip(min=1))[:, None]

    def ranking_loss(self, mapped: Tensor, customers: np.ndarray) -> Tensor:
        """The softmax loss of what each customer holds, from their mapped vector alone."""
        held = floats(self.data.bought[customers].toarray())
        weights = held / held.sum(1, keepdim=True).sqrt()  # more holdings say more, but not in proportion
        return -(self.network.cold_logits(mapped).log_softmax(1) * weights).sum() / weights.sum().clamp(min=1)

    def loss(self, customers: np.ndarray) -> Tensor:
        settings = self.network.settings
        loss, targets = self.target_loss(customers, self.rng)
        shoppers = np.flatnonzero(self.in_source[customers])
        mapped, source_loss = self.network.mapped_and_source_loss(self.source.take(customers[shoppers]), self.rng)
        both = self.data.has_history[customers[shoppers]]
        mapped, targets = mapped[torch.as_tensor(both)], targets[integers(shoppers[both])]
        loss = loss + source_loss + settings.mapping_weight * (mapped - targets).norm(dim=1).sum() / max(both.sum(), 1)
        return loss + self.ranking_loss(mapped, customers[shoppers[both]]) if settings.ranking_loss else loss

    def run(self, progress: Progress) -> Curve:
        network, settings, rng = self.network, self.network.settings, self.rng
        both = rng.permutation(np.flatnonzero(self.in_source & self.data.has_history))
        checked, both = np.split(both, [min(int(len(both) * _VALIDATION_SHARE), _MOST_VALIDATION)])
        others = np.flatnonzero(self.in_source != self.data.has_history)
        # Customers of both businesses alone teach the mapping, so they fill at least half of every batch.
        from_others = int(settings.batch * min(0.5, len(others) / (len(others) + len(both))))
        pools = [
            (pool, shuffled_batches(len(pool), size, rng))
            for pool, size in ((both, settings.batch - from_others), (others, from_others))
            if size
        ]

        def loss() -> Tensor:
            return self.loss(np.concatenate([pool[next(batches)] for pool, batches in pools]))

        def validate() -> float:
            cold = self.ranking_loss(network.mapped(self.source.take(checked)), checked)
            return float(cold + 0.3 * self.target_loss(checked, np.random.default_rng(0))[0])

        with torch.no_grad():
            for bias, rows in ((network.bias, np.flatnonzero(self.data.has_history)), (network.cold_bias, both)):
                held = self.data.bought[rows]
                sales = held.T @ np.diff(held.indptr) ** -0.5 + 0.5
                bias.add_(floats(np.log(sales / sales.mean() / _NEGATIVES)))
        every = max(2560 // settings.batch, 5)
        schedule = Schedule(settings.steps, every, settings.rate, decay=0.5, patience=4, averaging=2 * every)
        return train(network, loss, validate if len(checked) else None, schedule, progress)
