"""The paper's baselines that know nothing of text or graph. BPR and GRU4Rec treat both businesses as one."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy import sparse

from recsys.data.dataset import Dataset
from recsys.data.item_text import missing_source
from recsys.models.arrays import Array
from recsys.models.base import Recommender, Route, route_by
from recsys.models.dcdir.settings import SequenceSettings
from recsys.models.dcdir.source_items import ItemIndex, Sequences, sample_for_mapping
from recsys.progress import Progress, step

if TYPE_CHECKING:
    from recsys.models.dcdir.baseline_networks import NextItem

_MOST_CUSTOMERS = 100_000


class BaselineState(BaseModel):
    items: ItemIndex
    weights: dict[str, Array]


def _shopped(data: Dataset, items: ItemIndex) -> sparse.csr_array:
    return items.sequences(data).counts(len(items.ids)).sign()


class _Baseline(Recommender[SequenceSettings, BaselineState]):
    settings_type = SequenceSettings
    state_type = BaselineState
    log_scores = True

    def _fit(self, data: Dataset, seed: int, progress: Progress) -> BaselineState:
        from recsys.models.torch_loop import seeded

        data = sample_for_mapping(data, _MOST_CUSTOMERS, seed)
        items = ItemIndex.of(data)[0]
        with seeded(seed, self.settings.device) as rng:
            return BaselineState(items=items, weights=self._learn(data, items, rng, progress))

    def _learn(
        self, data: Dataset, items: ItemIndex, rng: np.random.Generator, progress: Progress
    ) -> dict[str, np.ndarray]:
        raise NotImplementedError

    def _routes(self, data: Dataset) -> np.ndarray:
        return route_by(data, (data.has_history, Route.OWN_HISTORY), (self.state.items.knows(data), Route.OTHER_DOMAIN))

    def _reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        return np.full(
            len(rows), f"Scored from their purchases as a whole; {self.title} names no single cause.", object
        )


class Bpr(_Baseline):
    name = "bpr"
    title = "BPR"
    summary = "Matrix factorisation over the purchases of both businesses."

    def _learn(
        self, data: Dataset, items: ItemIndex, rng: np.random.Generator, progress: Progress
    ) -> dict[str, np.ndarray]:
        from recsys.models.dcdir.baseline_networks import fit_bpr

        return {
            "items": fit_bpr(sparse.hstack([data.bought, _shopped(data, items)], "csr"), self.settings, rng, progress)
        }

    def _score(self, data: Dataset) -> np.ndarray:
        from recsys.models.dcdir.baseline_networks import fold_in

        items = self.state.weights["items"]
        tastes = fold_in(sparse.hstack([data.bought, _shopped(data, self.state.items)], "csr"), items)
        return tastes @ items[: data.n_products, :-1].T + items[: data.n_products, -1]


class EmcdrBpr(_Baseline):
    name = "emcdr-bpr"
    title = "EMCDR-BPR"
    summary = "BPR in each business, and a learned mapping from one customer vector to the other."

    @classmethod
    def missing(cls, data: Dataset) -> str | None:
        return super().missing(data) or missing_source(data)

    def _learn(
        self, data: Dataset, items: ItemIndex, rng: np.random.Generator, progress: Progress
    ) -> dict[str, np.ndarray]:
        from recsys.models.dcdir.baseline_networks import fit_bpr, fit_mapping, fold_in
        from recsys.models.torch_loop import weights_of

        matrices = {"source": _shopped(data, items), "target": data.bought}
        factors = {
            name: fit_bpr(matrix, self.settings, rng, step(progress, at, 3))
            for at, (name, matrix) in enumerate(matrices.items())
        }
        both = np.flatnonzero(data.has_history & data.has_source)
        source, target = (fold_in(matrices[name][both], factors[name]) for name in matrices)
        return factors | weights_of(fit_mapping(source, target, rng, step(progress, 2, 3)))

    def _score(self, data: Dataset) -> np.ndarray:
        from recsys.models.dcdir.baseline_networks import fold_in, mapping_network
        from recsys.models.torch_loop import array, floats, restored

        weights = dict(self.state.weights)
        source, target = weights.pop("source"), weights.pop("target")
        mapping = restored(lambda: mapping_network(self.settings.size), weights)
        mapped = array(mapping(floats(fold_in(_shopped(data, self.state.items), source))))
        return (
            np.where(data.has_history[:, None], fold_in(data.bought, target), mapped) @ target[:, :-1].T + target[:, -1]
        )


def _merged_sequences(data: Dataset, items: ItemIndex) -> Sequences:
    numbers = items.numbers(data)
    shop = data.source_events.assign(item=numbers + data.n_products)[numbers >= 0]
    events = pd.concat([shop, data.purchases.rename(columns={"product": "item"})[shop.columns]])
    events = events.sort_values(["customer", "date"], kind="stable", na_position="first")
    return Sequences.of(events.customer.to_numpy(), events["item"].to_numpy(), len(data))


class Gru4Rec(_Baseline):
    name = "gru4rec"
    title = "GRU4Rec"
    summary = "A GRU that predicts the next purchase from the latest ones in both businesses."

    def _build(self, items: ItemIndex) -> NextItem:
        from recsys.models.dcdir.baseline_networks import NextItem

        return NextItem(len(self.product_ids), len(items.ids), self.settings)

    def _learn(
        self, data: Dataset, items: ItemIndex, rng: np.random.Generator, progress: Progress
    ) -> dict[str, np.ndarray]:
        from recsys.models.torch_loop import weights_of

        network = self._build(items)
        network.learn(_merged_sequences(data, items), rng, progress)
        return weights_of(network)

    @cached_property
    def _network(self) -> NextItem:
        from recsys.models.torch_loop import restored

        return restored(lambda: self._build(self.state.items), self.state.weights)

    def _score(self, data: Dataset) -> np.ndarray:
        return self._network(_merged_sequences(data, self.state.items)).numpy()
