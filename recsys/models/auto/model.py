"""`auto`: fit every member on part of the data, weigh them on the rest, then refit those that count."""

from collections.abc import Iterator, Mapping
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from recsys.data.dataset import Dataset
from recsys.models.auto.blending import Kind, blend, choose_weights, kinds_of, on_common_scale, validation_split
from recsys.models.base import Model, Reason, Recommender, Scores
from recsys.models.baselines.best_sellers import Popular, Recent
from recsys.models.baselines.ease import Ease
from recsys.models.baselines.text_ridge import TextRidge
from recsys.models.dcdir.model import Dcdir
from recsys.models.deepfm.model import DeepFM
from recsys.models.hybrid.model import Hybrid
from recsys.models.packing import Packed
from recsys.models.torch_settings import TorchSettings
from recsys.progress import Progress, silent, step, within

_MEMBERS: tuple[type[Model], ...] = (Popular, Recent, Ease, TextRidge, Hybrid, DeepFM, Dcdir)
# With too few validation customers of a kind, the first of these that can train serves it.
_DEFAULTS = {
    Kind.BUYER: ("ease", "popular"),
    Kind.OTHER_DOMAIN: ("text-ridge", "recent", "popular"),
    Kind.PROFILE: ("hybrid", "deepfm", "popular"),
    Kind.UNKNOWN: ("recent", "popular"),
}


class AutoSettings(TorchSettings):
    customers: int = Field(
        50_000, ge=100, le=10_000_000, title="Customers for choosing", description="The refit uses all customers"
    )


class AutoState(BaseModel):
    members: dict[str, Packed]
    weights: list[dict[str, float]]  # by kind
    checked_on: list[int]  # validation customers behind each kind's weights; 0 where a default stands


class Auto(Recommender[AutoSettings, AutoState]):
    name = "auto"
    title = "Auto"
    summary = "Tries every model on hidden purchases, and blends the best ones for each kind of customer."
    settings_type = AutoSettings
    state_type = AutoState
    log_scores = True

    @classmethod
    def missing(cls, data: Dataset) -> str | None:
        return Popular.missing(data)

    def fit(self, data: Dataset, seed: int = 0, progress: Progress = silent, ready: Mapping[str, Model] = {}) -> Self:
        """`ready` holds members already fitted on this very data."""
        super().fit(data, seed, within(progress, 0, 0.7))
        needed = list(dict.fromkeys(name for weights in self.state.weights for name in weights))
        for index, kind in enumerate(kind for kind in _MEMBERS if kind.name in needed):
            report = step(within(progress, 0.7, 1), index, len(needed), f"refitting {kind.title}")
            self.state.members[kind.name] = ready.get(kind.name) or self._member(kind).fit(data, seed, report)
        return self

    def _member(self, kind: type[Model]) -> Model:
        return kind(device=self.settings.device) if issubclass(kind.settings_type, TorchSettings) else kind()

    def _fit(self, data: Dataset, seed: int, progress: Progress) -> AutoState:
        usable = {kind.name: kind for kind in _MEMBERS if not kind.missing(data)}
        if data.purchases.empty:
            only = {"deepfm" if "deepfm" in usable else "popular": 1.0}
            return AutoState(members={}, weights=[only] * len(Kind), checked_on=[0] * len(Kind))
        split = validation_split(data.sample(self.settings.customers, seed), seed)
        trials = [kind for kind in usable.values() if len(split.rows) and not kind.missing(split.train)]
        members = {
            kind.name: self._member(kind).fit(
                split.train, seed, step(progress, index, len(trials), f"trying {kind.title}")
            )
            for index, kind in enumerate(trials)
        }
        state, kinds = AutoState(members={}, weights=[], checked_on=[]), kinds_of(split.test)
        for kind in Kind:
            rows = np.flatnonzero(kinds == kind)
            weights = choose_weights(members, split.test.take(rows), split.truth[rows], seed) if members else {}
            state.weights.append(weights or {next(name for name in _DEFAULTS[kind] if name in usable): 1.0})
            state.checked_on.append(len(rows) if weights else 0)
        return state

    def _groups(self, data: Dataset) -> Iterator[tuple[np.ndarray, Dataset, dict[Model, float]]]:
        """The rows, data and weighted members of each kind of customer present, the heaviest member first."""
        kinds = kinds_of(data)
        for kind in np.unique(kinds):
            rows = np.flatnonzero(kinds == kind)
            weights = sorted(self.state.weights[kind].items(), key=lambda item: -item[1])
            yield (
                rows,
                data if len(rows) == len(data) else data.take(rows),
                {self.state.members[n]: w for n, w in weights},
            )

    def score(self, data: Dataset) -> Scores:
        """How far each product stands above the customer's average one, in standard deviations."""
        values, routes = np.empty((len(data), data.n_products), np.float32), np.empty(len(data), np.int8)
        for rows, group, weights in self._groups(data):
            values[rows] = blend([on_common_scale(member, group) for member in weights], list(weights.values()))
            routes[rows] = np.min([member.routes(group) for member in weights], axis=0)
        return Scores(values, routes)

    def reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        texts = np.empty(len(rows), object)
        for members, group, weights in self._groups(data):
            pairs = np.flatnonzero(np.isin(rows, members))
            at = (np.searchsorted(members, rows[pairs]), products[pairs])
            deciders = (
                self._contributions(group, weights, at).argmax(axis=0) if len(weights) > 1 else np.zeros(len(pairs))
            )
            for index, member in enumerate(weights):
                if (own := deciders == index).any():
                    texts[pairs[own]] = member.reasons(group, at[0][own], at[1][own])
        return texts

    @staticmethod
    def _contributions(group: Dataset, weights: dict[Model, float], at: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        parts = [weight * on_common_scale(member, group)[at] for member, weight in weights.items()]
        return np.nan_to_num(np.array(parts), nan=-np.inf)

    def explain(self, customer: Dataset, product: int) -> list[Reason]:
        """The deciding member's whole explanation, and each other member's main reason."""
        ((_, _, weights),) = self._groups(customer)
        at = (np.array([0]), np.array([product]))
        order = np.argsort(-self._contributions(customer, weights, at)[:, 0], kind="stable")
        decider, *others = (list(weights)[index] for index in order)
        reasons = decider.explain(customer, product)
        texts = dict.fromkeys(member.reasons(customer, *at)[0] for member in others)
        return reasons + [Reason(text) for text in texts if text != reasons[0].text]
