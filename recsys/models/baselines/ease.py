"""EASE (Steck, 2019) over holdings that fade with age, leaning toward what sells now."""

from functools import cached_property
from itertools import product as combinations

import numpy as np
from pydantic import BaseModel, Field
from scipy import linalg, sparse

from recsys.data.dataset import Dataset, spans
from recsys.data.splits import holdout
from recsys.models.arrays import Array
from recsys.models.base import Recommender, Route, Settings, route_by, sentences, strongest, where_positive
from recsys.models.baselines.best_sellers import recent_shares
from recsys.models.quality import validation_score
from recsys.progress import Progress

_PENALTIES = (300, 30, 1500)
_HALF_LIVES = (None, 180, 60)
_TRENDS = (0.0, 0.25, 0.5)
_TREND_HALF_LIFE = 14
_TAIL = 1e-4  # of the best sellers' shares: orders the products that no holding speaks for


class EaseSettings(Settings):
    products: int = Field(4000, ge=2, le=10_000, title="Products modelled", description="The best-selling ones")


class EaseState(BaseModel):
    columns: Array
    weights: Array  # how much each held product speaks for each other one
    trend: Array
    half_life: int | None


def _solve(holdings: sparse.csr_array, penalty: float) -> np.ndarray:
    """B = I - P / diag(P), where P is the inverse of X'X + penalty * I."""
    gram = (holdings.T @ holdings).toarray().astype(np.float32)
    inverse = linalg.inv(gram + np.float32(penalty) * np.eye(len(gram), dtype=np.float32), assume_a="pos")
    weights = inverse / -np.diag(inverse)
    np.fill_diagonal(weights, 0)
    return np.ascontiguousarray(weights)


def _trend(data: Dataset, power: float) -> np.ndarray:
    recent = recent_shares(data, _TREND_HALF_LIFE) if power else np.ones(data.n_products)
    return ((recent / recent.max()) ** power).astype(np.float32)


class Ease(Recommender[EaseSettings, EaseState]):
    name = "ease"
    title = "Bought together"
    summary = "EASE: learns how strongly each product speaks for each other one, and lets old purchases fade."
    settings_type = EaseSettings
    state_type = EaseState

    def _fit(self, data: Dataset, seed: int, progress: Progress) -> EaseState:
        columns = np.sort(np.argsort(-self.best_sellers, kind="stable")[: self.settings.products])
        split = holdout(data.sample(100_000, seed), seed)
        lives, powers = (_HALF_LIVES, _TRENDS) if data.has_timeline else (_HALF_LIVES[:1], _TRENDS[:1])
        trends = {power: _trend(split.train, power)[columns] for power in powers}
        results = {}
        for done, penalty in enumerate(_PENALTIES):
            progress(done / (len(_PENALTIES) + 1), "trying settings")
            weights = _solve(split.train.bought[:, columns], penalty)
            raw = {life: split.test.decayed(life)[:, columns] @ weights for life in lives}
            for life, power in combinations(lives, powers):
                values = self._spread(raw[life] * trends[power], columns)
                results[penalty, life, power] = validation_score(values, split, split.test.has_history)
        penalty, life, power = max(results, key=results.__getitem__)
        weights = _solve(data.bought[:, columns], penalty).astype(np.float16)
        return EaseState(columns=columns, weights=weights, trend=_trend(data, power)[columns], half_life=life)

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.state.weights.astype(np.float32) * self.state.trend

    def _spread(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        spread = np.tile(where_positive(_TAIL * self.best_sellers), (len(values), 1))
        spread[:, columns] += values
        return spread

    def _holdings(self, data: Dataset) -> sparse.csr_array:
        """Scaled so that the freshest counts 1, or a long-silent customer would get only the tail."""
        held = data.decayed(self.state.half_life)[:, self.state.columns]
        freshest = np.maximum(held.max(axis=1).toarray(), 1e-30)
        return sparse.csr_array(sparse.diags_array(1 / freshest) @ held)

    def _routes(self, data: Dataset) -> np.ndarray:
        return route_by(data, (data.has_history, Route.OWN_HISTORY))

    def _score(self, data: Dataset) -> np.ndarray:
        return self._spread(self._holdings(data) @ self._weights, self.state.columns)

    def _reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        held, columns = self._holdings(data), self.state.columns
        place = np.searchsorted(columns, products).clip(max=len(columns) - 1)
        at, pairs = spans(held.indptr[rows], held.indptr[rows + 1])
        effects = held.data[at] * self._weights[held.indices[at], place[pairs]] * (columns[place] == products)[pairs]
        best = strongest(pairs, effects, len(rows))
        texts = self._best_seller_reasons(products)
        causes = columns[held.indices[at[best[best >= 0]]]]
        texts[best >= 0] = sentences(
            lambda cause: f"They took {data.product_names[cause]}, and its buyers tend to take this too.", causes
        )
        return texts
