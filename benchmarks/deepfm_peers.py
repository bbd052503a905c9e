"""Two other DeepFMs behind one interface, for the benchmarks. Both learn by their default, Adam at 0.001.

They get batches sliced from tensors, which is faster than the data loaders that their own trainers use.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor, nn

BATCH = 1024


@dataclass
class Peer:
    network: nn.Module
    rates: Callable[[Tensor], Tensor]  # from rows of field codes

    def __post_init__(self) -> None:
        self.optimizer = torch.optim.Adam(self.network.parameters(), lr=0.001)

    def epoch(self, codes: np.ndarray, clicks: np.ndarray) -> None:
        rows, labels = torch.as_tensor(codes).long(), torch.tensor(clicks, dtype=torch.float32)
        self.network.train()
        for batch in torch.randperm(len(rows)).tensor_split(max(round(len(rows) / BATCH), 1)):
            self.optimizer.zero_grad()
            nn.functional.binary_cross_entropy(self.rates(rows[batch]), labels[batch]).backward()
            self.optimizer.step()

    @torch.no_grad()
    def predict(self, codes: np.ndarray) -> np.ndarray:
        self.network.eval()
        return torch.cat([self.rates(block) for block in torch.as_tensor(codes).long().split(8192)]).numpy()


def rechub(sizes: list[int], embedding: int, hidden: list[int], seed: int = 0) -> Peer:
    from torch_rechub.basic.features import SparseFeature
    from torch_rechub.models.ranking import DeepFM

    torch.manual_seed(seed)
    fields = [SparseFeature(f"f{at}", size, embedding) for at, size in enumerate(sizes)]
    network = DeepFM(fields, fields, {"dims": hidden})
    return Peer(network, lambda codes: network({f"f{at}": column for at, column in enumerate(codes.T.contiguous())}))


def deepctr(sizes: list[int], embedding: int, hidden: list[int], seed: int = 0) -> Peer:
    # Its import would ask PyPI for the latest version, from this module.
    sys.modules["deepctr_torch.utils"] = SimpleNamespace(check_version=lambda version: None)
    from deepctr_torch.inputs import SparseFeat
    from deepctr_torch.models import DeepFM

    fields = [SparseFeat(f"f{at}", size, embedding) for at, size in enumerate(sizes)]
    network = DeepFM(fields, fields, dnn_hidden_units=hidden, seed=seed)
    return Peer(network, lambda codes: network(codes.float())[:, 0])
