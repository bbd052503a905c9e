"""DeepFM for click rates: a linear, a pairwise and a deep term over one shared embedding table."""

from dataclasses import dataclass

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
_ROW_RATE = 0.02
_DENSE_RATE = 0.002
_BLANKED_SHARE = 0.03  # of field values in training, so that "unknown" has a learned meaning
_BLOCK = 8192


@dataclass(frozen=True, eq=False)
class ClickRows:
    codes: np.ndarray
    clicks: np.ndarray
    shown: np.ndarray
    vectors: np.ndarray | None = None  # frozen vectors from another model, which enter as one more field


def pairwise(embeddings: Tensor) -> Tensor:
    """The sum of <e_i, e_j> over all pairs i < j, as ((sum e)^2 - sum e^2) / 2."""
    flat = embeddings.flatten(1)
    return 0.5 * (embeddings.sum(1).square().sum(1) - (flat * flat).sum(1))


class ClickNetwork(nn.Module):
    table: Tensor  # a row a field value: its embedding, then its linear weight
    offsets: Tensor

    def __init__(self, sizes: list[int], settings: DeepFMSettings, vector_size: int = 0) -> None:
        super().__init__()
        self.size, self.pairs = settings.embedding or 8, settings.pairs
        self.register_buffer("table", torch.randn(sum(sizes), self.size + 1) * 0.01)
        self.register_buffer("offsets", integers(np.cumsum([0, *sizes[:-1]])))
        self.bias = nn.Parameter(torch.zeros(1))
        self.project = nn.Linear(vector_size, self.size + 1) if vector_size else None
        inputs = (len(sizes) + bool(vector_size)) * self.size
        self.deep = perceptron(inputs, settings.width or 64, settings.layers, 1, 0) if settings.layers else None

    def forward(self, rows: Tensor, vectors: Tensor | None = None) -> Tensor:
        if self.project is not None:
            rows = torch.cat([rows, self.project(vectors)[:, None]], dim=1)
        embeddings, linear = rows.split([self.size, 1], dim=2)
        embeddings = embeddings.contiguous()
        logits = self.bias + linear.sum((1, 2))
        if self.pairs:
            logits = logits + pairwise(embeddings)
        return logits if self.deep is None else logits + self.deep(embeddings.flatten(1))[:, 0]

    @torch.no_grad()
    def logits(self, codes: np.ndarray, vectors: np.ndarray | None = None) -> np.ndarray:
        parts = []
        for at in range(0, len(codes), _BLOCK):
            rows = functional.embedding(integers(codes[at : at + _BLOCK]) + self.offsets, self.table)
            parts.append(self(rows, None if vectors is None else floats(vectors[at : at + _BLOCK])))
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
        logits = network(looked_up.view(len(batch), codes.shape[1], -1), vectors)
        return functional.binary_cross_entropy_with_logits(logits, targets[batch], weights[batch])

    def update_rows() -> None:
        at, gradient = touched[0], touched[1].grad
        assert gradient is not None
        squares.scatter_add_(0, at, gradient.square() @ torch.full((gradient.shape[1],), 1 / gradient.shape[1]))
        gradient *= squares.index_select(0, at).rsqrt_().mul_(-_ROW_RATE)[:, None]
        network.table.index_add_(0, at, gradient)

    def validate() -> float:
        assert validation is not None
        return log_loss(network.logits(validation.codes, validation.vectors), validation.clicks, validation.shown)

    check_every = int(np.clip(len(codes) // batch_size // 2, 10, 300)) if validation else steps
    schedule = Schedule(steps, check_every, _DENSE_RATE, patience=4)
    return train(network, loss, validate if validation else None, schedule, progress, update_rows)
