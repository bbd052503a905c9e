"""EASE (Steck, 2019) over holdings that fade with age, leaning toward what sells now."""

from functools import cache, cached_property

import numpy as np
from pydantic import BaseModel, Field
from scipy import linalg, sparse

from recsys.data.dataset import Dataset, spans
from recsys.data.splits import holdout
from recsys.models.arrays import Array
from recsys.models.base import Recommender, Route, Settings, route_by, sentences, strongest
from recsys.models.baselines.best_sellers import recent_sales_reasons, recent_shares
from recsys.models.quality import validation_score
from recsys.progress import Progress

_MOST_VALIDATION = 100_000
_PENALTIES = (100, 20, 600)
_HALF_LIVES = (None, 180, 45)  # days, of the purchases that are learned from
_SLOWER = 3  # a customer's own purchases fade this many times more slowly
_TRENDS = (None, 30, 5)  # half-lives of the sales that count as recent
_TREND_POWER = 0.6
_TREND_BASE = 2.0  # in standard deviations: lets a hot product through with no holding to speak for it
_TAIL = 1e-4  # of the best sellers' shares: orders the products that no holding speaks for


class EaseSettings(Settings):
    products: int = Field(4000, ge=2, le=10_000, title="Products modelled", description="The best-selling ones")


class EaseState(BaseModel):
    columns: Array
    weights: Array  # how much each held product speaks for each other one
    half_life: int | None
    recent: Array | None  # each product's share of recent sales


def solve_ease(holdings: sparse.csr_array, penalty: float) -> np.ndarray:
    """B = I - P / diag(P), where P is the inverse of X'X + penalty * I."""
    gram = (holdings.T @ holdings).toarray().astype(np.float32, copy=False)
    gram[np.diag_indices_from(gram)] += penalty
    weights = linalg.inv(gram, overwrite_a=True, assume_a="pos")
    weights /= -np.diag(weights)
    np.fill_diagonal(weights, 0)
    return np.ascontiguousarray(weights)


def _holdings(data: Dataset, half_life: int | None, columns: np.ndarray) -> sparse.csr_array:
    return data.decayed(half_life and _SLOWER * half_life)[:, columns]


def _affinities(data: Dataset, half_life: int | None, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """In each customer's own standard deviations, so that a long-silent one still gets a personal list."""
    raw, values = _holdings(data, half_life, columns) @ weights, np.zeros((len(data), data.n_products), np.float32)
    values[:, columns] = raw / raw.std(axis=1, keepdims=True).clip(min=1e-20)
    return values


def _scores(affinities: np.ndarray, recent: np.ndarray | None, best_sellers: np.ndarray) -> np.ndarray:
    if recent is not None:
        affinities = (affinities + _TREND_BASE) * (recent / recent.max()) ** _TREND_POWER
    return affinities + np.where(best_sellers > 0, _TAIL * best_sellers, -np.inf)


class Ease(Recommender[EaseSettings, EaseState]):
    name = "ease"
    title = "Bought together"
    summary = "EASE: learns how strongly each product speaks for each other one, and lets old purchases fade."
    settings_type = EaseSettings
    state_type = EaseState

    def _fit(self, data: Dataset, seed: int, progress: Progress) -> EaseState:
        columns = np.sort(np.argsort(-self.best_sellers, kind="stable")[: self.settings.products])
        split = holdout(data.sample(_MOST_VALIDATION, seed), seed)
        lives, trends = (_HALF_LIVES, _TRENDS) if split.train.has_timeline else ((None,), (None,))
        recents = {days: recent_shares(split.train, days) if days else None for days in trends}

        @cache
        def qualities(life: int | None, penalty: int) -> list[float]:
            """One for each trend."""
            progress(qualities.cache_info().currsize / (len(lives) + len(_PENALTIES)), "trying settings")
            weights = solve_ease(split.train.decayed(life)[:, columns], penalty)
            affinities = _affinities(split.test, life, columns, weights)
            return [
                validation_score(_scores(affinities, recent, self.best_sellers), split, split.test.has_history)
                for recent in recents.values()
            ]

        # One setting after the other, because each trial inverts a matrix.
        life = max(lives, key=lambda life: max(qualities(life, _PENALTIES[0])))
        penalty = max(_PENALTIES, key=lambda penalty: max(qualities(life, penalty)))
        days = trends[int(np.argmax(qualities(life, penalty)))]
        weights = solve_ease(data.decayed(life)[:, columns], penalty)
        return EaseState(
            columns=columns,
            # Scores do not depend on the scale, and half precision would round small weights to nothing.
            weights=(weights / np.abs(weights).max().clip(min=1e-20)).astype(np.float16),
            half_life=life,
            recent=recent_shares(data, days) if days else None,
        )

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.state.weights.astype(np.float32)

    def _routes(self, data: Dataset) -> np.ndarray:
        return route_by(data, (data.has_history, Route.OWN_HISTORY))

    def _score(self, data: Dataset) -> np.ndarray:
        state = self.state
        return _scores(
            _affinities(data, state.half_life, state.columns, self._weights), state.recent, self.best_sellers
        )

    def _reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        """The holding that speaks most for the product, where the holdings together speak for it at all."""
        columns, recent = self.state.columns, self.state.recent
        held = _holdings(data, self.state.half_life, columns)
        place = np.searchsorted(columns, products).clip(max=len(columns) - 1)
        at, pairs = spans(held.indptr[rows], held.indptr[rows + 1])
        effects = held.data[at] * self._weights[held.indices[at], place[pairs]] * (columns[place] == products)[pairs]
        personal = np.bincount(pairs, effects, len(rows)) > 0
        best = strongest(pairs, effects, len(rows))[personal]
        best_holdings = held.indices[at[best]]
        causes = columns[best_holdings]
        texts = self._best_seller_reasons(products) if recent is None else recent_sales_reasons(recent, products)
        texts[personal] = sentences(
            lambda cause: f"They took {data.product_names[cause]}, and its buyers tend to take this too.", causes
        )
        return texts
