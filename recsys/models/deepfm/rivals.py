"""Our reading of the paper's two baselines, which it barely describes."""

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from recsys.data.dataset import Dataset
from recsys.models.torch_loop import (
    Schedule,
    floats,
    integers,
    perceptron,
    shuffled_batches,
    small_random,
    train,
)
from recsys.progress import Progress

_SIZE = 16


class ConditionalVae(nn.Module):
    """CVAE: a multinomial variational autoencoder over holdings, conditioned on customer attributes."""

    offsets: Tensor

    def __init__(self, n_products: int, sizes: list[int]) -> None:
        super().__init__()
        self.register_buffer("offsets", integers(np.cumsum([0, *sizes])[:-1]))
        self.attributes = small_random(sum(sizes) + 1, _SIZE, scale=0.1)
        self.encoder = perceptron(n_products + _SIZE, 64, 1, 2 * _SIZE, 0)
        self.decoder = perceptron(2 * _SIZE, 64, 1, n_products, 0)

    def forward(self, held: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        """Log chances of the products, and the divergence from the prior."""
        condition = functional.embedding(codes + self.offsets, self.attributes).sum(1)
        seen = functional.normalize(functional.dropout(held, 0.5, self.training))
        mean, log_variance = self.encoder(torch.cat([seen, condition], 1)).chunk(2, 1)
        latent = mean + torch.randn_like(mean) * (0.5 * log_variance).exp() if self.training else mean
        divergence = 0.5 * (mean**2 + log_variance.exp() - log_variance - 1).sum(1)
        return self.decoder(torch.cat([latent, condition], 1)).log_softmax(1), divergence

    def learn(
        self, held: sparse.csr_array, codes: np.ndarray, steps: int, rng: np.random.Generator, progress: Progress
    ) -> None:
        holders = rng.permutation(np.flatnonzero(np.diff(held.indptr)))
        checked, taught = np.split(holders, [min(len(holders) // 10, 2000, 2**24 // held.shape[1])])
        batches = shuffled_batches(len(taught), 256, rng)
        hidden = floats(held[checked].toarray())
        shown = hidden * (torch.rand(hidden.shape) < 0.5)

        def loss() -> Tensor:
            rows = taught[next(batches)]
            baskets = floats(held[rows].toarray())
            log_chances, divergence = self(baskets, integers(codes[rows]))
            return (0.5 * divergence - (log_chances * baskets).sum(1)).mean()

        def validate() -> float:
            return -float((self(shown, integers(codes[checked]))[0] * (hidden - shown)).sum()) / len(checked)

        train(self, loss, validate if len(checked) else None, Schedule(steps, 25, 0.003, 0.1), progress)


class TensorFactors(nn.Module):
    """CD-MDTF: logistic CP factorisation of customer × product × context × domain.

    The domains are clicks, purchases, and the other business, whose items extend the product axis.
    """

    def __init__(self, data: Dataset, contexts: int) -> None:
        super().__init__()
        self.n_products, things = data.n_products, data.n_products + len(data.source_items)
        self.customers, self.things = small_random(len(data), _SIZE, scale=0.1), small_random(things, _SIZE, scale=0.1)
        self.contexts, self.domains = nn.Parameter(torch.ones(contexts, _SIZE)), nn.Parameter(torch.ones(3, _SIZE))
        self.thing_bias, self.domain_bias = nn.Parameter(torch.zeros(things * 3)), nn.Parameter(torch.full((3,), -2.0))

    def factors(self, cells: Tensor) -> Tensor:
        tables = (self.customers, self.things, self.contexts, self.domains)
        return torch.stack([table.index_select(0, cells[:, axis]) for axis, table in enumerate(tables)]).prod(0)

    def forward(self, cells: Tensor) -> Tensor:
        things, domains = cells[:, 1], cells[:, 3]
        bias = self.thing_bias.index_select(0, things * 3 + domains) + self.domain_bias.index_select(0, domains)
        return self.factors(cells).sum(1) + bias

    @staticmethod
    def cells(log: pd.DataFrame, contexts: np.ndarray) -> Tensor:
        return integers(np.column_stack([log.customer, log["product"], contexts, np.zeros(len(log))]))

    def learn(
        self,
        data: Dataset,
        logs: tuple[pd.DataFrame, pd.DataFrame],
        contexts: tuple[np.ndarray, np.ndarray],
        steps: int,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        """`logs` and `contexts` are those of the training and the validation rows."""
        sales, shop = data.purchases, data.source_events
        bought = np.vstack(
            [
                np.column_stack([sales.customer, sales["product"], np.zeros(len(sales)), np.full(len(sales), 1)]),
                np.column_stack(
                    [shop.customer, shop["item"] + self.n_products, np.zeros(len(shop)), np.full(len(shop), 2)]
                ),
            ]
        )
        cells = [self.cells(log, codes) for log, codes in zip(logs, contexts, strict=True)]
        rates = [floats((log.clicks / log.impressions).to_numpy()) for log in logs]
        weights = [floats((log.impressions / log.impressions.mean()).to_numpy()) for log in logs]
        batches = shuffled_batches(len(logs[0]), 2048, rng)

        def click_loss(part: int, rows: Tensor | slice) -> Tensor:
            return functional.binary_cross_entropy_with_logits(
                self(cells[part][rows]), rates[part][rows], weights[part][rows]
            )

        def loss() -> Tensor:
            value = click_loss(0, integers(next(batches)))
            if len(bought):
                real = bought[rng.integers(len(bought), size=1024)]
                made_up, own = real.copy(), real[:, 3] == 1
                made_up[:, 1] = rng.integers(
                    np.where(own, 0, self.n_products), np.where(own, self.n_products, len(self.things))
                )
                misses = functional.softplus(-self(integers(real))) + functional.softplus(self(integers(made_up)))
                value = value + 0.5 * misses.mean()
            return value

        schedule = Schedule(min(steps, 1000), 20, rate=0.02, decay=0.1)
        train(self, loss, lambda: float(click_loss(1, slice(None))), schedule, progress)
