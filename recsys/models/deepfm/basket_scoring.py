"""Scores from a trained basket network, and how much each input moved them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from recsys.data.dataset import Dataset, spans
from recsys.data.features import Fields
from recsys.models.base import strongest
from recsys.models.deepfm.basket_network import BasketNetwork, Batcher
from recsys.models.histories import current
from recsys.models.torch_loop import array, floats, integers

_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Causes:
    """One entry for each input of each (customer, product) pair that was asked about."""

    pairs: np.ndarray
    fields: np.ndarray  # a profile field, or -1 for a holding
    values: np.ndarray  # the field's code, or the held product
    effects: np.ndarray  # the change in log score when the input is taken away, with the sign turned
    pair_terms: np.ndarray  # the input's pairwise term with the product


class BasketScorer:
    def __init__(self, network: BasketNetwork, profile: Fields, dated: bool, trend: np.ndarray) -> None:
        self.network, self.profile, self.dated = network, profile, dated
        self.embeddings, linear = network.candidates()
        self.linear = linear + floats(trend)

    def logits(self, data: Dataset) -> np.ndarray:
        batcher, examples = Batcher(data, self.profile, self.dated), current(data)
        blocks = (batcher(examples[at : at + _BLOCK]) for at in range(0, len(data), _BLOCK))
        tastes = torch.cat([self.network.taste(self.network.fields(batch)) for batch in blocks])
        return array(torch.addmm(self.linear, tastes, self.embeddings.T))

    def causes(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> Causes:
        network, batch = self.network, Batcher(data, self.profile, self.dated)(current(data))
        fields = network.fields(batch)
        taste = network.taste(fields)
        # A score is relative to the customer's other options, so a cause must favour this one over those.
        logits = torch.addmm(self.linear, taste, self.embeddings.T)
        logits[batch.owners[batch.held], batch.products[batch.held]] = -1e4
        contrast = self.embeddings[integers(products)] - (logits.softmax(1) @ self.embeddings)[integers(rows)]

        known, which = batch.codes[:, : len(self.profile)].nonzero(as_tuple=True)
        owners = torch.cat([known, batch.owners])
        slots = torch.cat([which, torch.full_like(batch.owners, -1)])
        values = torch.cat([batch.codes[known, which], batch.products])
        strengths = torch.cat([torch.zeros(len(known), 2), batch.strengths])
        blank = network.embed(torch.zeros_like(batch.codes[:1]))[0]
        lost, lost_directly = [], []
        for block in torch.arange(len(owners)).split(_BLOCK):
            before, slot = fields[owners[block]], slots[block]
            without = before.clone()
            without[slot >= 0, slot[slot >= 0]] = blank[slot[slot >= 0]]
            without[:, -2:] -= strengths[block, :, None] * network.holdings[values[block] * (slot < 0), None]
            lost.append(taste[owners[block]] - network.taste(without))
            lost_directly.append((before - without).sum(1))

        order = np.argsort(array(owners), kind="stable")
        bounds = np.searchsorted(array(owners)[order], np.arange(len(data) + 1))
        at, pairs = spans(bounds[rows], bounds[rows + 1])
        at = order[at]

        def toward(changes: list[Tensor]) -> np.ndarray:
            return array((torch.cat(changes)[integers(at)] * contrast[integers(pairs)]).sum(1))

        return Causes(pairs, array(slots)[at], array(values)[at], toward(lost), toward(lost_directly))

    def main_causes(
        self, data: Dataset, rows: np.ndarray, products: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The field and value that speak most for each pair, and whether any does."""
        fields, values, found = np.zeros(len(rows), int), np.zeros(len(rows), int), np.zeros(len(rows), bool)
        step = int(np.clip(_BLOCK * 8 * len(data) // max(len(data.purchases), 1), 64, _BLOCK * 2))
        for start in range(0, len(data), step):
            pairs = np.flatnonzero((rows >= start) & (rows < start + step))
            causes = self.causes(data.between(start, start + step), rows[pairs] - start, products[pairs])
            best = strongest(causes.pairs, causes.effects, len(pairs))
            pairs, best = pairs[best >= 0], best[best >= 0]
            fields[pairs], values[pairs], found[pairs] = causes.fields[best], causes.values[best], True
        return fields, values, found
