"""DeepFM's baselines that can also rank products for a customer."""

from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field
from scipy import sparse, special

from recsys.data.dataset import Dataset, chunk_size
from recsys.data.features import Fields
from recsys.models.arrays import Array
from recsys.models.base import Recommender, Route, in_blocks, route_by
from recsys.models.deepfm.layers import Layers
from recsys.models.deepfm.model import DeepFM
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.models.torch_settings import TorchSettings
from recsys.progress import Progress


class _PlainSettings(DeepFMSettings):
    objects: Literal["ids"] = "ids"


class _ShallowSettings(_PlainSettings):
    layers: Literal[0] = 0


class _ClusterSettings(DeepFMSettings):
    objects: Literal["clusters"] = "clusters"


class PlainDeepFM(DeepFM):
    name = "deepfm-plain"
    title = "DeepFM without clusters"
    summary = "DeepFM on ids alone, which shows what the clustering adds."
    settings_type = _PlainSettings


class FactorizationMachine(DeepFM):
    name = "fm"
    title = "Factorisation machine"
    summary = "DeepFM's linear and pairwise terms, without the deep part or clusters."
    settings_type = _ShallowSettings


class ClustersOnly(DeepFM):
    name = "deepfm-clusters"
    title = "DeepFM on clusters only"
    summary = "The paper's form, in which a cluster replaces each product, query and customer."
    settings_type = _ClusterSettings


class CvaeSettings(TorchSettings):
    steps: int = Field(1000, ge=1, le=1_000_000, title="Most training steps")


class CvaeState(BaseModel):
    profile: Fields
    weights: dict[str, Array]


def _held(data: Dataset) -> sparse.csr_array:
    clicked = data.impressions[data.impressions.clicks > 0]
    return data.matrix(pd.concat([events[["customer", "product"]] for events in (data.purchases, clicked)]))


class Cvae(Recommender[CvaeSettings, CvaeState]):
    name = "cvae"
    title = "CVAE"
    summary = "A variational autoencoder over bought and clicked products, conditioned on attributes."
    settings_type = CvaeSettings
    state_type = CvaeState
    log_scores = True

    @classmethod
    def missing(cls, data: Dataset) -> str | None:
        return None if len(data.purchases) or data.impressions.clicks.any() else "purchases or clicks"

    def _fit(self, data: Dataset, seed: int, progress: Progress) -> CvaeState:
        from recsys.models.deepfm.rivals import ConditionalVae
        from recsys.models.torch_loop import seeded, weights_of

        profile = Fields.fit(data.profile, bands=12)
        with seeded(seed, self.settings.device) as rng:
            network = ConditionalVae(data.n_products, profile.sizes)
            network.learn(_held(data), profile.encode(data.profile), self.settings.steps, rng, progress)
        return CvaeState(profile=profile, weights=weights_of(network))

    @cached_property
    def _layers(self) -> tuple[Layers, Layers]:
        return Layers(self.state.weights, "encoder"), Layers(self.state.weights, "decoder")

    def _predict(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Log chances of the products, and the latent means."""
        (encoder, decoder), weights, held = self._layers, self.state.weights, _held(data).toarray()
        condition = weights["attributes"][self.state.profile.encode(data.profile) + weights["offsets"]].sum(axis=1)
        held /= np.sqrt(held.sum(axis=1, keepdims=True).clip(min=1))
        latent = np.hsplit(encoder(np.hstack([held, condition])), 2)[0]
        return np.ascontiguousarray(special.log_softmax(decoder(np.hstack([latent, condition])), axis=1)), latent

    def pair_vectors(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        """For each pair, the product's log chance followed by the customer's latent vector."""
        vectors = np.empty((len(rows), 1 + self.state.weights["attributes"].shape[1]), np.float32)
        for block, pairs, own in in_blocks(data, rows, chunk_size(data.n_products)):
            log_chances, latent = self._predict(block)
            vectors[pairs] = np.column_stack([log_chances[own, products[pairs]], latent[own]])
        return vectors

    def _routes(self, data: Dataset) -> np.ndarray:
        described = self.state.profile.encode(data.profile).sum(axis=1) > 0
        return route_by(data, (np.diff(_held(data).indptr) > 0, Route.OWN_HISTORY), (described, Route.PROFILE))

    def _score(self, data: Dataset) -> np.ndarray:
        return self._predict(data)[0]

    def _reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        return np.full(len(rows), "Scored from their products and profile as a whole, with no single cause.", object)
