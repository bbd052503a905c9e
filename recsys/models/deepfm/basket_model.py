"""The purchase half of `deepfm`: from profile and holdings to the next product."""

from functools import cached_property

import numpy as np
from pydantic import BaseModel
from scipy import sparse

from recsys.data.dataset import Dataset
from recsys.data.features import Fields
from recsys.models.arrays import Array
from recsys.models.base import Reason, capitalised, percent, sentences
from recsys.models.deepfm.basket_inputs import Batcher
from recsys.models.deepfm.basket_scoring import HOLDING, NO_CAUSE, BasketScorer
from recsys.models.deepfm.clustering import cluster_rows
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.models.deepfm.typical import value_shares
from recsys.models.torch_settings import Curve
from recsys.progress import Progress

_MOST_CUSTOMERS = 500_000  # the step budget never reaches more
_FEW_TO_PLENTY = (4000, 20_000)  # buyers
_STRONG = np.log(2)  # an effect that doubles the product's odds


class BasketModel(BaseModel):
    settings: DeepFMSettings
    profile: Fields
    value_shares: list[Array]  # how common each code of each profile field is
    dated: bool
    weights: dict[str, Array]
    trend: Array
    curve: Curve

    @classmethod
    def fit(cls, data: Dataset, settings: DeepFMSettings, seed: int, progress: Progress) -> BasketModel:
        from recsys.models.deepfm.basket_network import BasketNetwork
        from recsys.models.deepfm.basket_training import BasketTrainer
        from recsys.models.torch_loop import seeded, weights_of

        data = data.sample(_MOST_CUSTOMERS, seed)
        profile, codes = Fields.fit(data.profile), _product_codes(data, settings, seed)
        batcher = Batcher(data, profile, data.has_timeline)
        caution = float(np.interp(np.log(data.has_history.sum()), np.log(_FEW_TO_PLENTY), [1, 0]))
        with seeded(seed, settings.device) as rng:
            network = BasketNetwork(profile, codes, settings, caution)
            curve, trend = BasketTrainer(network, batcher, data, rng).run(settings.steps, progress)
        return cls(
            settings=settings,
            profile=profile,
            value_shares=value_shares(batcher.codes, profile.sizes),
            dated=data.has_timeline,
            weights=weights_of(network),
            trend=trend,
            curve=curve,
        )

    @cached_property
    def scorer(self) -> BasketScorer:
        return BasketScorer(self.weights, self.profile, self.value_shares, self.trend, self.dated, self.settings.pairs)

    def _phrase(self, field: int, value: int, data: Dataset) -> str:
        if field == HOLDING:
            return f"their purchase of {data.product_names[value]}"
        return f"their {self.profile.fields[field].phrase(value)}"

    def reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray, best_sellers: np.ndarray) -> np.ndarray:
        fields, values, effects = self.scorer.main_causes(data, rows, products)

        def sentence(field: int, value: int, strong: bool) -> str:
            if field == NO_CAUSE:
                return f"No single fact about them stands out; {percent(best_sellers[value])} of all buyers took it."
            return f"{capitalised(self._phrase(field, value, data))} points {'strongly ' * strong}to this product."

        return sentences(sentence, fields, np.where(fields == NO_CAUSE, products, values), effects > _STRONG)

    def details(self, customer: Dataset, product: int) -> list[Reason]:
        causes = self.scorer.causes(customer, np.array([0]), np.array([product]))
        phrases = [
            self._phrase(field, value, customer) for field, value in zip(causes.fields, causes.values, strict=True)
        ]
        reasons = [Reason.of_effect(phrase, effect) for phrase, effect in zip(phrases, causes.effects, strict=True)]
        if self.settings.pairs and self.settings.layers:  # without the deep part, the pairs are the effects above
            terms = causes.pair_terms
            for at in np.argsort(-np.abs(terms))[:2]:
                reasons.append(
                    Reason.of_effect(f"pairing {phrases[at]} with {customer.product_names[product]}", terms[at])
                )
        return reasons


def _product_codes(data: Dataset, settings: DeepFMSettings, seed: int) -> np.ndarray:
    """Id, attributes, and a K-means cluster of products with the same buyers."""
    columns = [np.arange(data.n_products)] if settings.uses_ids else []
    if settings.uses_clusters:
        columns.append(cluster_rows(sparse.csr_array(data.sample(20_000, seed).bought.T), settings.clusters, seed))
    attributes = data.product_attributes
    return np.column_stack([*columns, Fields.fit(attributes, bands=6, rare=2).encode(attributes)])
