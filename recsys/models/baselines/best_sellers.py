"""Models that offer everyone the same: overall and recent best sellers, and chance."""

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from recsys.data.dataset import Dataset
from recsys.data.dates import to_days
from recsys.data.splits import holdout
from recsys.models.arrays import Array
from recsys.models.base import Recommender, Settings, percent, sentences, where_positive
from recsys.models.quality import validation_score
from recsys.progress import Progress

_HALF_LIVES = (30, 14, 7, 90, 365)
_MOST_HALVINGS = 40  # so that an old or undated sale still counts for more than none


class Seed(BaseModel):
    seed: int


class Popular(Recommender[Settings, Seed]):
    name = "popular"
    title = "Best sellers"
    summary = "Offers everyone the products that most customers have. Every other model must beat this."
    settings_type = Settings
    state_type = Seed

    @classmethod
    def missing(cls, data: Dataset) -> str | None:
        return None if len(data.purchases) or data.impressions.clicks.any() else "purchases or clicks"

    def _fit(self, data: Dataset, seed: int, progress: Progress) -> Seed:
        return Seed(seed=seed)


class Random(Popular):
    name = "random"
    title = "Random"
    summary = "Offers products in a random order: what knowing nothing would achieve."

    def _fallback(self, data: Dataset) -> np.ndarray:
        customers = pd.util.hash_array(data.customers.customer_id.to_numpy(object)) + np.uint64(self.state.seed)
        pairs = customers[:, None] + pd.util.hash_array(np.arange(data.n_products))
        return (pd.util.hash_array(pairs.ravel()) / 2.0**64).reshape(pairs.shape)

    def _best_seller_reasons(self, products: np.ndarray) -> np.ndarray:
        return np.full(len(products), "Picked at random.", object)


class RecentSettings(Settings):
    half_life: int = Field(0, ge=0, le=3650, title="Half-life in days", description="0 lets validation choose")


class RecentSales(BaseModel):
    half_life: int
    shares: Array


def recent_shares(data: Dataset, half_life: float) -> np.ndarray:
    """Each product's share of sales, with a sale counting half after each `half_life` days.

    Renewals and repeat orders are left out: they say little about what somebody new to a product will take.
    """
    days = data.acquisitions.day.to_numpy().clip(max=to_days(data.latest))
    ages = np.nan_to_num((days.max() - days) / half_life).clip(max=_MOST_HALVINGS)
    sales = np.bincount(data.acquisitions["product"], 0.5**ages, data.n_products)
    return (sales / sales.sum()).astype(np.float32)


def recent_sales_reasons(shares: np.ndarray, products: np.ndarray) -> np.ndarray:
    return sentences(lambda p: f"Ranked by recent sales: it makes up {percent(shares[p])} of new business.", products)


class Recent(Recommender[RecentSettings, RecentSales]):
    name = "recent"
    title = "Recent best sellers"
    summary = "Offers everyone what has sold best lately."
    settings_type = RecentSettings
    state_type = RecentSales

    @classmethod
    def missing(cls, data: Dataset) -> str | None:
        return None if data.has_timeline else "purchases with dates"

    def _fit(self, data: Dataset, seed: int, progress: Progress) -> RecentSales:
        half_life = self.settings.half_life
        if not half_life:
            split = holdout(data.sample(100_000, seed), seed)

            def quality(days: int) -> float:
                return validation_score(np.tile(recent_shares(split.train, days), (len(split.rows), 1)), split)

            half_life = max(_HALF_LIVES, key=quality)
        return RecentSales(half_life=half_life, shares=recent_shares(data, half_life))

    def _fallback(self, data: Dataset) -> np.ndarray:
        return where_positive(self.state.shares)

    def _best_seller_reasons(self, products: np.ndarray) -> np.ndarray:
        return recent_sales_reasons(self.state.shares, products)
