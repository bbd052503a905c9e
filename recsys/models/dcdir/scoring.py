"""Scores from a trained cross-domain network, and what each path or purchase gave them."""

import numpy as np
import pandas as pd
import torch

from recsys.data.dataset import Dataset, spans
from recsys.models.dcdir.network import MOST_HISTORY, CrossNetwork
from recsys.models.dcdir.source_items import Sequences
from recsys.models.dcdir.target_encoders import PathEncoder
from recsys.models.histories import current, padded
from recsys.models.torch_loop import array, integers

_PAIRS = 2**15
_SEQUENCES = 4096


def _blocks(count: int, size: int) -> list[np.ndarray]:
    return np.array_split(np.arange(count), max(-(-count // size), 1))


class Scorer:
    def __init__(self, network: CrossNetwork) -> None:
        self.network = network

    @property
    def paths(self) -> PathEncoder:
        assert isinstance(self.network.target, PathEncoder)
        return self.network.target

    @staticmethod
    def histories(data: Dataset) -> np.ndarray:
        at, owners = current(data).history(MOST_HISTORY)
        return padded(data.acquisitions["product"].to_numpy()[at], owners, len(data), MOST_HISTORY)

    def warm(self, histories: np.ndarray) -> np.ndarray:
        """Equal histories are scored once, and short ones together."""
        products = np.arange(len(self.network.bias))
        distinct, of_customer = np.unique(histories[:, ::-1], axis=0, return_inverse=True)
        parts = []
        for block in _blocks(len(distinct), max(_PAIRS // len(products), 1)):
            rows = distinct[block, ::-1]
            rows = rows[:, : (rows >= 0).sum(axis=1).max(initial=1)]
            parts.append(array(self.network.warm_logits(rows, np.tile(products, (len(rows), 1)))[0]))
        return np.concatenate(parts)[of_customer]

    def mapped(self, sequences: Sequences) -> np.ndarray:
        return np.concatenate(
            [array(self.network.mapped(sequences.take(block))) for block in _blocks(len(sequences), _SEQUENCES)]
        )

    def cold(self, sequences: Sequences) -> np.ndarray:
        return array(self.network.cold_logits(torch.as_tensor(self.mapped(sequences))))

    def path_shares(self, histories: np.ndarray, products: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each chosen path: which (history, product) pair it is for, its entities, and its part of that score.

        Max-pooling gives each dimension to one path, so the parts and the product's bias add up to the score.
        """
        encoder, found = self.paths, []
        for block in _blocks(len(products), _PAIRS // 8):
            chosen, pairs = encoder.table.choose(histories[block], products[block, None], encoder.by_position)
            of_chosen, distinct = pd.factorize(chosen)
            states = encoder.encode(encoder.table.entities(distinct))
            slots = padded(of_chosen, pairs, len(block), encoder.table.scores.shape[2])
            pooled, winners = torch.cat([states, torch.full((1, states.shape[1]), -2.0)])[integers(slots)].max(dim=1)
            shares = torch.zeros(slots.shape).scatter_add_(
                1, winners, pooled * encoder.products()[integers(products[block])]
            )
            found.append((block[pairs], encoder.table.entities(chosen), array(shares)[slots >= 0]))
        pairs, entities, parts = map(np.concatenate, zip(*found, strict=True))
        return pairs, entities, parts

    def item_effects(
        self, sequences: Sequences, rows: np.ndarray, products: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each (row, product) pair and each item of the row: the pair, the item, and the score lost without it."""
        owners, items, lost = self.network.lost_without_each(sequences)
        at, pairs = spans(np.searchsorted(owners, rows), np.searchsorted(owners, rows, "right"))
        # Against the average product, since lifting every product alike explains no offer.
        vectors = self.network.target.products()
        return pairs, items[at], array(lost @ (vectors - vectors.mean(0)).T)[at, products[pairs]]
