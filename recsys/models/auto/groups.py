"""The customers of one kind with the members that serve them: their blended scores, and who decided each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recsys.data.dataset import Dataset
from recsys.models.auto.blending import blend, on_common_scale
from recsys.models.base import Model, Route, Scores

_GENERAL_SAY = 1 / 3  # a reason about the customer beats a sales figure unless the figure gave three times as much


@dataclass(frozen=True, eq=False)
class Group:
    rows: np.ndarray  # in the data that it was taken from
    data: Dataset
    members: list[Model]
    weights: list[float]

    @cached_property
    def _parts(self) -> list[Scores]:
        return [on_common_scale(member, self.data) for member in self.members]

    def scores(self) -> Scores:
        values = blend([part.values for part in self._parts], self.weights)
        return Scores(values, np.min([part.routes for part in self._parts], axis=0))

    def claims(self, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        """Members by pairs: how far each member lifted the product. The highest claim gives the reason."""
        claims = []
        for part, weight in zip(self._parts, self.weights, strict=True):
            lift = weight * part.values[rows, products]
            claims.append(np.where((part.routes[rows] == Route.BEST_SELLERS) & (lift > 0), _GENERAL_SAY * lift, lift))
        return np.nan_to_num(claims, nan=-np.inf)

    def reasons(self, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        deciders, texts = self.claims(rows, products).argmax(axis=0), np.empty(len(rows), object)
        for index in np.unique(deciders):
            own = deciders == index
            texts[own] = self.members[index].reasons(self.data, rows[own], products[own])
        return texts
