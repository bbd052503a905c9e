"""DeepFM for click rates: a linear, a pairwise and a deep term over one shared embedding table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recsys.models.deepfm.settings import DeepFMSettings
from recsys.models.quality import log_loss
from recsys.models.torch_loop import Schedule, array, floats, integers, perceptron, shuffled_batches, train
from recsys.models.torch_settings import Curve
from recsys.progress import Progress

BATCH = 1024
_ROW_RATE = 0.008
_DENSE_RATE = 0.001
_BLANKED_SHARE = 0.01  # of field values in training, so that "unknown" has a learned meaning
_BLOCK = 8192


@dataclass(frozen=True, eq=False)
class ClickRows:
    codes: np.ndarray
    clicks: np.ndarray
    shown: np.ndarray
    vectors: np.ndarray | None = None  # frozen vectors from another model, which enter as one more field


class _WeightedSquares(torch.autograd.Function):
    """`rows.square() @ weights`, with a gradient that makes one large temporary where autograd makes four."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weights: Tensor) -> Tensor:
        ctx.save_for_backward(rows, weights)
        return (rows * rows) @ weights

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        rows, weights = ctx.saved_tensors
        return torch.outer(2 * gradient, weights).mul_(rows), None


class ClickNetwork(nn.Module):
    table: Tensor  # a row a field value: its embedding, then its linear weight
    offsets: Tensor
    adder: Tensor  # sums the fields of a flattened example; far faster than `sum` over a short inner axis

    def __init__(self, sizes: list[int], settings: DeepFMSettings, vector_size: int = 0) -> None:
        super().__init__()
        self.size, self.pairs = settings.embedding or 8, settings.pairs
        self.register_buffer("table", torch.randn(sum(sizes), self.size + 1) * 0.01)
        self.register_buffer("offsets", integers(np.cumsum([0, *sizes[:-1]])))
        self.bias = nn.Parameter(torch.zeros(1))
        self.project = nn.Linear(vector_size, self.size + 1) if vector_size else None
        fields = len(sizes) + bool(vector_size)
        self.register_buffer("adder", torch.eye(self.size + 1).repeat(1, fields), persistent=False)
        width = settings.width or 64
        self.deep = perceptron(fields * self.size, width, settings.layers, 1, 0) if settings.layers else None

    def forward(self, rows: Tensor, vectors: Tensor | None = None) -> Tensor:
        """`rows` has each example's table rows side by side. They are never copied apart."""
        if self.project is not None:
            rows = torch.cat([rows, self.project(vectors)], dim=1)
        if self.deep is None:
            sums, logits = functional.linear(rows, self.adder), self.bias
        else:
            first, *rest = self.deep
            assert isinstance(first, nn.Linear)
            skipping_linear = functional.pad(first.weight.view(len(first.weight), -1, self.size), (0, 1)).flatten(1)
            # The sums come almost free in the first layer's matrix product.
            both = functional.linear(rows, torch.cat([self.adder, skipping_linear]))
            sums, hidden = both.split([len(self.adder), len(first.bias)], dim=1)
            hidden = hidden + first.bias
            for layer in rest:
                hidden = layer(hidden)
            logits = self.bias + hidden[:, 0]
        if self.pairs:  # the sum of <e_i, e_j> over all i < j is ((sum e)^2 - sum e^2) / 2
            logits = logits + 0.5 * (sums[:, :-1].square().sum(1) - _WeightedSquares.apply(rows, 1 - self.adder[-1]))
        return logits + sums[:, -1]

    @torch.no_grad()
    def logits(self, codes: np.ndarray, vectors: np.ndarray | None = None) -> np.ndarray:
        parts = []
        for at in range(0, len(codes), _BLOCK):
            rows = functional.embedding(integers(codes[at : at + _BLOCK]) + self.offsets, self.table)
            parts.append(self(rows.flatten(1), None if vectors is None else floats(vectors[at : at + _BLOCK])))
        return array(torch.cat(parts))


def train_clicks(
    network: ClickNetwork,
    rows: ClickRows,
    validation: ClickRows | None,
    steps: int,
    rng: np.random.Generator,
    progress: Progress,
    batch_size: int = BATCH,
) -> Curve:
    """The table learns by row-wise Adagrad on the rows that a batch touched; Adam would visit them all."""
    rate = (rows.clicks.sum() + 0.5) / (rows.shown.sum() + 1)
    nn.init.constant_(network.bias, float(np.log(rate / (1 - rate))))
    codes = torch.as_tensor(rows.codes.astype(np.int32))
    targets, weights = floats(rows.clicks / rows.shown), floats(rows.shown / rows.shown.mean())
    batches = shuffled_batches(len(codes), batch_size, rng)
    kept = torch.rand(4 * batch_size, codes.shape[1]) > _BLANKED_SHARE
    # The start keeps a rarely seen value from taking full-size steps.
    squares = torch.full((len(network.table),), 0.1 / batch_size**2)
    touched: list[Tensor] = []

    def loss() -> Tensor:
        chosen = next(batches)
        batch, start = integers(chosen), rng.integers(len(kept) - len(chosen))
        at = (codes.index_select(0, batch) * kept[start : start + len(chosen)] + network.offsets).view(-1)
        looked_up = network.table.index_select(0, at).requires_grad_()
        touched[:] = at, looked_up
        vectors = None if rows.vectors is None else floats(rows.vectors[chosen])
        logits = network(looked_up.view(len(batch), -1), vectors)
        return functional.binary_cross_entropy_with_logits(logits, targets[batch], weights[batch])

    def update_rows() -> None:
        at, gradient = touched[0], touched[1].grad
        assert gradient is not None
        squares.scatter_add_(0, at, gradient.square() @ torch.full((gradient.shape[1],), 1 / gradient.shape[1]))
        gradient *= squares.index_select(0, at).rsqrt_().mul_(-_ROW_RATE)[:, None]
        # On rows this short, adding a sparse tensor is several times faster than `index_add_`.
        network.table.add_(torch.sparse_coo_tensor(at[None], gradient, network.table.shape, check_invariants=False))

    def validate() -> float:
        assert validation is not None
        return log_loss(network.logits(validation.codes, validation.vectors), validation.clicks, validation.shown)

    check_every = int(np.clip(len(codes) // batch_size // 2, 10, 300)) if validation else steps
    schedule = Schedule(steps, check_every, _DENSE_RATE, patience=4)
    return train(network, loss, validate if validation else None, schedule, progress, update_rows)
