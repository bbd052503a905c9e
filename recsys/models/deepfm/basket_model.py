"""The purchase half of `deepfm`: from profile and holdings to the next product."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel
from scipy import sparse

from recsys.data.dataset import Dataset
from recsys.data.features import Fields
from recsys.models.arrays import Array
from recsys.models.base import Reason, sentences
from recsys.models.deepfm.clustering import cluster_rows
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.models.torch_settings import Curve
from recsys.progress import Progress

if TYPE_CHECKING:
    from recsys.models.deepfm.basket_scoring import BasketScorer

_MOST_CUSTOMERS = 500_000  # the step budget never reaches more


class BasketModel(BaseModel):
    settings: DeepFMSettings
    profile: Fields
    product_codes: Array
    dated: bool
    weights: dict[str, Array]
    trend: Array
    curve: Curve

    @classmethod
    def fit(cls, data: Dataset, settings: DeepFMSettings, seed: int, progress: Progress) -> "BasketModel":
        from recsys.models.deepfm.basket_network import BasketNetwork, Batcher
        from recsys.models.deepfm.basket_training import BasketTrainer
        from recsys.models.torch_loop import seeded, weights_of

        data = data.sample(_MOST_CUSTOMERS, seed)
        profile, codes = Fields.fit(data.profile), _product_codes(data, settings, seed)
        with seeded(seed, settings.device) as rng:
            network = BasketNetwork(profile, codes, settings)
            trainer = BasketTrainer(network, Batcher(data, profile, data.has_timeline), data, rng)
            curve, trend = trainer.run(settings.steps, progress)
        return cls(
            settings=settings,
            profile=profile,
            product_codes=codes,
            dated=data.has_timeline,
            weights=weights_of(network),
            trend=trend,
            curve=curve,
        )

    @cached_property
    def scorer(self) -> "BasketScorer":
        from recsys.models.deepfm.basket_network import BasketNetwork
        from recsys.models.deepfm.basket_scoring import BasketScorer
        from recsys.models.torch_loop import restored

        network = restored(lambda: BasketNetwork(self.profile, self.product_codes, self.settings), self.weights)
        return BasketScorer(network, self.profile, self.dated, self.trend)

    def _phrase(self, field: int, value: int, data: Dataset) -> str:
        if field < 0:
            return f"having taken {data.product_names[value]}"
        return f"their {self.profile.fields[field].phrase(value)}"

    def reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        """The input whose removal lowers each score most; `otherwise` where none lowers it."""
        fields, values, found = self.scorer.main_causes(data, rows, products)
        otherwise[found] = sentences(
            lambda field, value: f"What speaks most for it is {self._phrase(field, value, data)}.",
            fields[found],
            values[found],
        )
        return otherwise

    def details(self, customer: Dataset, product: int) -> list[Reason]:
        causes = self.scorer.causes(customer, np.array([0]), np.array([product]))
        phrases = [
            self._phrase(field, value, customer) for field, value in zip(causes.fields, causes.values, strict=True)
        ]
        reasons = [Reason.of_effect(phrase, effect) for phrase, effect in zip(phrases, causes.effects, strict=True)]
        if self.settings.pairs:
            for at in np.argsort(-np.abs(causes.pair_terms))[:2]:
                label = f"The pair of {phrases[at]} × {customer.product_names[product]}"
                reasons.append(Reason.of_effect(label, causes.pair_terms[at]))
        return reasons


def _product_codes(data: Dataset, settings: DeepFMSettings, seed: int) -> np.ndarray:
    """Id, attributes, and a K-means cluster of products with the same buyers."""
    columns = [np.arange(data.n_products)] if settings.uses_ids else []
    if settings.uses_clusters:
        columns.append(cluster_rows(sparse.csr_array(data.sample(20_000, seed).bought.T), settings.clusters, seed))
    attributes = data.product_attributes
    return np.column_stack([*columns, Fields.fit(attributes, bands=6, rare=2).encode(attributes)])
