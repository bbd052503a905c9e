"""`auto`: fit every member on part of the data, weigh them on the rest, then refit those that count."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from recsys.data.dataset import Dataset
from recsys.models.auto.blending import Kind, choose_weights, kinds_of, validation_split
from recsys.models.auto.groups import Group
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
    weights: list[dict[str, float]]  # by kind; the heaviest member first
    checked_on: list[int]  # validation customers behind each kind's weights; 0 where a default stands


class Auto(Recommender[AutoSettings, AutoState]):
    name = "auto"
    title = "Auto"
    summary = "Tries every model on hidden purchases, and blends the best ones for each kind of customer."
    settings_type = AutoSettings
    state_type = AutoState
    log_scores = True
    _last: tuple[Dataset, list[Group]] | None = None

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

    def notes(self) -> list[str]:
        notes = []
        for kind, weights, customers in zip(Kind, self.state.weights, self.state.checked_on, strict=True):
            if customers:
                mix = ", ".join(f"{self.state.members[name].title} {weight:.0%}" for name, weight in weights.items())
                notes.append(f"{kind.label}: {mix}, chosen on the hidden purchases of {customers:,} customers.")
        return notes or [
            "There were too few purchases to compare models on, so a default serves each kind of customer."
        ]

    def _groups(self, data: Dataset) -> list[Group]:
        """The last answer is kept, because lists, reasons and explanations ask about the same customers in turn."""
        if (last := self._last) and last[0] is data:
            return last[1]
        kinds, groups = kinds_of(data), []
        for kind in np.unique(kinds):
            rows, weights = np.flatnonzero(kinds == kind), self.state.weights[kind]
            members = [self.state.members[name] for name in weights]
            groups.append(
                Group(rows, data if len(rows) == len(data) else data.take(rows), members, [*weights.values()])
            )
        self._last = data, groups
        return groups

    def score(self, data: Dataset) -> Scores:
        """How far each product stands above the customer's average one, in standard deviations."""
        values, routes = np.empty((len(data), data.n_products), np.float32), np.empty(len(data), np.int8)
        for group in self._groups(data):
            scores = group.scores()
            values[group.rows], routes[group.rows] = scores.values, scores.routes
        return Scores(values, routes)

    def routes(self, data: Dataset) -> np.ndarray:
        routes = np.empty(len(data), np.int8)
        for group in self._groups(data):
            routes[group.rows] = np.min([member.routes(group.data) for member in group.members], axis=0)
        return routes

    def reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        texts = np.empty(len(rows), object)
        for group in self._groups(data):
            if (pairs := np.isin(rows, group.rows)).any():
                rows_in_group = np.searchsorted(group.rows, rows[pairs])
                texts[pairs] = group.reasons(rows_in_group, products[pairs])
        return texts

    def explain(self, customer: Dataset, product: int) -> list[Reason]:
        """The deciding member's whole explanation, and what each other one that lifted the product adds to it."""
        (group,), at = self._groups(customer), (np.array([0]), np.array([product]))
        claims = group.claims(*at)[:, 0]
        decider, *others = np.argsort(-claims, kind="stable")
        reasons = group.members[decider].explain(customer, product)
        for other in (other for other in others if claims[other] > 0):
            theirs = group.members[other].explain(customer, product)
            # Weights of two members are on different scales, so only the first member that has any shows them.
            weighted = any(reason.weight for reason in reasons)
            told = {reason.text for reason in reasons}
            reasons += [each for each in ([Reason(theirs[0].text)] if weighted else theirs) if each.text not in told]
        return reasons
