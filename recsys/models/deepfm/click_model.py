"""The click half of `deepfm`: fitted on a log, it rates any product for a customer in a context."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.data.dataset import Dataset
from recsys.data.features import Field
from recsys.data.schema import ATTRIBUTE
from recsys.models.arrays import Array
from recsys.models.base import Reason, sentences
from recsys.models.deepfm.click_fields import ClickFields, LogSplit
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.models.torch_settings import Curve
from recsys.progress import Progress

if TYPE_CHECKING:
    from recsys.models.deepfm.click_network import ClickNetwork

_MOST_ROWS = 4_000_000  # the step budget never reaches further back
_PLAIN_TITLES = {
    "customer_id": "own click record",
    "customer cluster": "usual searches",
    "query cluster": "kind of search",
    "product cluster": "kind of product",
    "product_id": "the product itself",
}


def field_title(field: Field) -> str:
    return _PLAIN_TITLES.get(field.column, field.title.removeprefix(ATTRIBUTE))


def _phrase(field: Field, code: int) -> str:
    return field_title(field) if field.column in _PLAIN_TITLES else field.phrase(code).removeprefix(ATTRIBUTE)


class ClickModel(BaseModel):
    settings: DeepFMSettings
    fields: ClickFields
    product_codes: Array
    vector_size: int
    weights: dict[str, Array]
    curve: Curve

    @classmethod
    def fit(
        cls,
        data: Dataset,
        split: LogSplit,
        settings: DeepFMSettings,
        seed: int,
        progress: Progress,
        vectors: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> "ClickModel":
        """`vectors` are another model's, for the training and the validation rows."""
        from recsys.models.deepfm.click_network import ClickNetwork, ClickRows, train_clicks
        from recsys.models.torch_loop import seeded, weights_of

        known = split.known(data)
        fields = ClickFields.fit(known, settings, seed)
        logs = (split.train.tail(_MOST_ROWS), split.validation.tail(_MOST_ROWS // 40))
        rows, validation = (
            ClickRows(
                codes, log.clicks.to_numpy(), log.impressions.to_numpy(), None if extra is None else extra[-len(log) :]
            )
            for codes, log, extra in zip(fields.row_codes(known, *logs), logs, vectors or (None, None), strict=True)
        )
        vector_size = vectors[0].shape[1] if vectors else 0
        with seeded(seed, settings.device) as rng:
            network = ClickNetwork(fields.sizes, settings, vector_size)
            curve = train_clicks(network, rows, validation, settings.steps, rng, progress)
        return cls(
            settings=settings,
            fields=fields,
            product_codes=fields.product_codes(data),
            vector_size=vector_size,
            weights=weights_of(network),
            curve=curve,
        )

    @cached_property
    def network(self) -> "ClickNetwork":
        from recsys.models.deepfm.click_network import ClickNetwork
        from recsys.models.torch_loop import restored

        return restored(lambda: ClickNetwork(self.fields.sizes, self.settings, self.vector_size), self.weights)

    def logits(self, data: Dataset) -> np.ndarray:
        """Log-odds of a click, customers by products. Customers with the same fields are scored once."""
        codes = self.fields.situation_codes(data)
        groups = pd.factorize(codes @ pd.util.hash_array(np.arange(1, codes.shape[1] + 1)).view(np.int64))[0]
        return self.network.all_pairs(codes[np.unique(groups, return_index=True)[1]], self.product_codes)[groups]

    def effects(self, codes: np.ndarray, count: int) -> np.ndarray:
        """How far each of the first `count` fields moves the log-odds, against that field being unknown."""
        whole, effects = self.network.logits(codes), np.zeros((len(codes), count), np.float32)
        for field in range(count):
            known = codes[:, field] > 0
            blanked = codes[known]
            blanked[:, field] = 0
            effects[known, field] = whole[known] - self.network.logits(blanked)
        return effects

    def _pair_codes(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        return np.hstack([self.fields.situation_codes(data)[rows], self.product_codes[products]])

    def reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        codes, fields = self._pair_codes(data, rows, products), self.fields.all
        effects = self.effects(codes, codes.shape[1] - self.product_codes.shape[1])
        best = np.column_stack([np.zeros(len(codes)), effects]).argmax(axis=1) - 1

        def sentence(field: int, code: int) -> str:
            if field < 0:
                return "Ranked by how often it is clicked when shown."
            return f"They are likelier to click on it because of their {_phrase(fields[field], code)}."

        return sentences(sentence, best, codes[np.arange(len(codes)), best])

    def details(self, customer: Dataset, product: int) -> list[Reason]:
        codes = self._pair_codes(customer, np.array([0]), np.array([product]))
        phrases = [_phrase(field, code) for field, code in zip(self.fields.all, codes[0], strict=True)]
        known = np.flatnonzero(codes[0])
        effects = self.effects(codes, codes.shape[1])[0]
        reasons = [Reason.of_effect(f"Clicks: {phrases[field]}", effects[field]) for field in known]
        if self.settings.pairs:
            vectors = self.weights["table"][codes[0] + self.weights["offsets"], :-1]
            pairs = [(i, j, float(vectors[i] @ vectors[j])) for i in known for j in known if i < j]
            for i, j, term in sorted(pairs, key=lambda pair: -abs(pair[2]))[:3]:
                reasons.append(Reason.of_effect(f"Clicks: {phrases[i]} × {phrases[j]}", term))
        return reasons
