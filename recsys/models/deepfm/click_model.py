"""The click half of `deepfm`: fitted on a log, it rates any product for a customer in a context."""

from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.data.dataset import Dataset
from recsys.data.features import Field
from recsys.data.schema import ATTRIBUTE
from recsys.models.arrays import Array
from recsys.models.base import Reason, sentences
from recsys.models.deepfm.click_fields import ClickFields, LogSplit
from recsys.models.deepfm.click_scoring import TYPICAL, ClickScorer
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.models.deepfm.typical import NOTICEABLE, value_shares
from recsys.models.torch_settings import Curve
from recsys.progress import Progress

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


class ClickModel(BaseModel):
    settings: DeepFMSettings
    fields: ClickFields
    product_codes: Array
    value_shares: list[Array]  # how common each code of each field is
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
    ) -> ClickModel:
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
        with seeded(seed, settings.device) as rng:
            network = ClickNetwork(fields.sizes, settings, vectors[0].shape[1] if vectors else 0)
            curve = train_clicks(network, rows, validation, settings.steps, rng, progress)
        return cls(
            settings=settings,
            fields=fields,
            product_codes=fields.product_codes(data),
            value_shares=value_shares(rows.codes[-200_000:], fields.sizes),
            weights=weights_of(network),
            curve=curve,
        )

    @cached_property
    def scorer(self) -> ClickScorer:
        return ClickScorer(self.weights, self.value_shares, self.settings.pairs)

    @cached_property
    def _distinct_products(self) -> tuple[np.ndarray, np.ndarray]:
        return _distinct(self.product_codes)

    def _situations(self, data: Dataset) -> np.ndarray:
        """The customer's codes, then the context's. What `data` leaves open about the context is typical."""
        context = self.fields.context_codes(pd.DataFrame([dict(data.context)], index=[0]))
        context = np.where(context > 0, context, TYPICAL)
        return np.hstack([self.fields.customer_codes(data), context.repeat(len(data), axis=0)])

    def logits(self, data: Dataset) -> np.ndarray:
        """Log-odds of a click, customers by products. Those with the same fields are scored once."""
        (situations, of_customer), (products, of_product) = _distinct(self._situations(data)), self._distinct_products
        return self.scorer.all_pairs(situations, products).take(of_product, axis=1)[of_customer]

    def _phrase(self, position: int, code: int) -> str:
        field, context_at = self.fields.all[position], len(self.fields.customer)
        text = field_title(field) if field.column in _PLAIN_TITLES else field.phrase(code).removeprefix(ATTRIBUTE)
        if position < context_at:
            return f"their {text}"
        if field.column == "product_id":
            return text
        return (
            f"the {text}"
            if position < context_at + len(self.fields.context) or field.column in _PLAIN_TITLES
            else f"its {text}"
        )

    def _effects(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each pair's situation, the effect of each of its fields, and how far that exceeds a typical product's."""
        situations = self._situations(data)
        count, typical = situations.shape[1], np.full((len(situations), self.product_codes.shape[1]), TYPICAL)
        effects = self.scorer.effects(np.hstack([situations[rows], self.product_codes[products]]), count)
        return situations[rows], effects, effects - self.scorer.effects(np.hstack([situations, typical]), count)[rows]

    def reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        """A reason must raise this product's click rate, and by more than it raises every product's."""
        codes, effects, excess = self._effects(data, rows, products)
        best = np.column_stack([np.full(len(codes), NOTICEABLE), np.minimum(effects, excess)]).argmax(axis=1)

        def sentence(position: int, code: int) -> str:
            if position < 0:
                return "Ranked by past clicks on it and on products like it; no single fact about them stands out."
            return f"They are likelier to click on it, given {self._phrase(position, code)}."

        return sentences(sentence, best - 1, np.column_stack([best * 0, codes])[np.arange(len(codes)), best])

    def details(self, customer: Dataset, product: int, relative: bool) -> list[Reason]:
        """With `relative`, what lifts every product alike is left out, as it cancels in a share."""
        (situation,), (effects,), (excess,) = self._effects(customer, np.array([0]), np.array([product]))
        codes, prefix = np.append(situation, self.product_codes[product]), "for clicks, " * relative
        effects = np.append(
            excess if relative else effects, self.scorer.effects(codes[None], len(codes))[0, len(situation) :]
        )
        phrases = {at: self._phrase(at, codes[at]) for at in np.flatnonzero(codes > 0).tolist()}
        reasons = [Reason.of_effect(prefix + phrase, effects[at]) for at, phrase in phrases.items()]
        if self.settings.pairs:
            terms = self.scorer.pair_terms(codes)
            pairs = [(i, j) for i, j in combinations(phrases, 2) if j >= len(situation) or not relative]
            for i, j in sorted(pairs, key=lambda pair: -abs(terms[pair]))[:3]:
                reasons.append(Reason.of_effect(f"{prefix}pairing {phrases[i]} with {phrases[j]}", terms[i, j]))
        return reasons


def _distinct(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and which of them each row is."""
    groups = pd.factorize(codes @ pd.util.hash_array(np.arange(1, codes.shape[1] + 1)).view(np.int64))[0]
    return codes[np.unique(groups, return_index=True)[1]], groups
