"""`deepfm` learns from purchases, from clicks, or from both with validation setting the mix."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy import special

from recsys.data.dataset import Dataset
from recsys.data.splits import Split, holdout
from recsys.models.base import Reason, Recommender, Route, route_by
from recsys.models.deepfm.basket_model import BasketModel
from recsys.models.deepfm.click_fields import LogSplit, missing_log
from recsys.models.deepfm.click_model import ClickModel
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.models.quality import list_quality
from recsys.models.ranking import offerable
from recsys.progress import Progress, step

_CLICK_WEIGHTS = (0.0, 0.15, 0.3, 0.5, 0.75, 1.0)
_MIX_CUSTOMERS = 20_000
_NEGLIGIBLE = 0.005  # in log-odds


class DeepFMState(BaseModel):
    basket: BasketModel | None
    clicks: ClickModel | None
    click_weight: float


class DeepFM(Recommender[DeepFMSettings, DeepFMState]):
    name = "deepfm"
    title = "DeepFM"
    summary = "A neural network that learns which mixes of profile, holdings and clicks lead to which product."
    settings_type = DeepFMSettings
    state_type = DeepFMState

    @classmethod
    def missing(cls, data: Dataset) -> str | None:
        return None if len(data.purchases) else missing_log(data) and f"purchases, or {missing_log(data)}"

    def _fit(self, data: Dataset, seed: int, progress: Progress) -> DeepFMState:
        if data.purchases.empty or missing_log(data):
            return self._fit_parts(data, seed, progress)
        split = holdout(data.sample(_MIX_CUSTOMERS, seed), seed)
        weight = 0.0
        if len(split.rows):
            trial = self._fit_parts(split.train, seed, step(progress, 0, 2, "weighing clicks against purchases"))
            if trial.basket and trial.clicks:
                basket, clicks = trial.basket.scorer.logits(split.test), trial.clicks.logits(split.test)
                weight = _click_weight(basket, clicks, split)
        return self._fit_parts(data, seed, step(progress, 1, 2)).model_copy(update={"click_weight": weight})

    def _fit_parts(self, data: Dataset, seed: int, progress: Progress) -> DeepFMState:
        basket = clicks = None
        parts = bool(len(data.purchases)) + (not missing_log(data))
        if len(data.purchases):
            basket = BasketModel.fit(data, self.settings, seed, step(progress, 0, parts))
        if not missing_log(data):
            data = _with_refusals_as_impressions(data)
            clicks = ClickModel.fit(
                data, LogSplit.of(data, keep_test=False), self.settings, seed, step(progress, parts - 1, parts)
            )
        return DeepFMState(basket=basket, clicks=clicks, click_weight=float(basket is None))

    def notes(self) -> list[str]:
        if not (self.state.basket and self.state.clicks):
            return []
        if not self.state.click_weight:
            return ["Clicks did not help to predict hidden purchases, so they rank offers only in a chosen context."]
        return [f"On hidden purchases, the best mix gave clicks {self.state.click_weight:.0%} of the weight."]

    def _by_clicks_alone(self, data: Dataset) -> bool:
        return self.state.clicks is not None and (bool(data.context) or self.state.click_weight == 1)

    def _routes(self, data: Dataset) -> np.ndarray:
        active = data.has_history
        if self.state.click_weight or self._by_clicks_alone(data):
            active = active | (np.bincount(data.impressions.customer, minlength=len(data)) > 0)
        described = np.full(len(data), self._by_clicks_alone(data))
        if self.state.basket and (cold := np.flatnonzero(~active)).size:
            described[cold] |= self.state.basket.profile.encode(data.profile.take(cold)).any(axis=1)
        return route_by(data, (active, Route.OWN_HISTORY), (described, Route.PROFILE))

    def _score(self, data: Dataset) -> np.ndarray:
        """The predicted click rate where clicks alone decide; else each product's share of the next purchase."""
        basket, clicks = self.state.basket, self.state.clicks
        if clicks and self._by_clicks_alone(data):
            return special.expit(clicks.logits(data))
        assert basket is not None
        logits = basket.scorer.logits(data)
        if clicks and self.state.click_weight:
            logits = _mixed(logits, clicks.logits(data), self.state.click_weight)
        best = offerable(logits, data).max(axis=1, keepdims=True)
        logits -= np.where(np.isfinite(best), best, 0)
        shares = np.exp(logits, out=logits)
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)
        return shares

    def _reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        basket, clicks = self.state.basket, self.state.clicks
        if clicks and (self._by_clicks_alone(data) or self.state.click_weight > 0.5):
            return clicks.reasons(data, rows, products)
        assert basket is not None
        return basket.reasons(data, rows, products, self.best_sellers)

    def _details(self, customer: Dataset, product: int) -> list[Reason]:
        weight = 1.0 if self._by_clicks_alone(customer) else self.state.click_weight
        basket, clicks, reasons = self.state.basket, self.state.clicks, []
        if basket and weight < 1:
            reasons += _scaled(basket.details(customer, product), 1 - weight)
        if clicks and weight > 0:
            reasons += _scaled(clicks.details(customer, product, relative=weight < 1), weight)
        return sorted(reasons, key=lambda reason: -abs(reason.weight or 0))


def _scaled(reasons: list[Reason], share: float) -> list[Reason]:
    weights = [share * (reason.weight or 0) for reason in reasons]
    return [replace(r, weight=weight) for r, weight in zip(reasons, weights, strict=True) if abs(weight) >= _NEGLIGIBLE]


def _click_weight(basket: np.ndarray, clicks: np.ndarray, split: Split) -> float:
    """Purchases alone, unless a mix beats them on hidden purchases by more than the standard error."""
    alone, *mixed = (
        list_quality(offerable(_mixed(basket, clicks, weight), split.test), split.truth) for weight in _CLICK_WEIGHTS
    )
    gains = np.array(mixed) - alone
    sure_gains = gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(len(alone))
    return _CLICK_WEIGHTS[np.append(0, sure_gains).argmax()]


def _mixed(basket: np.ndarray, clicks: np.ndarray, click_weight: float) -> np.ndarray:
    return (1 - click_weight) * basket + click_weight * clicks


def _with_refusals_as_impressions(data: Dataset) -> Dataset:
    """A declined offer was shown and not taken. Having no date puts it in the training part of the log."""
    if data.declined.empty:
        return data
    refusals = data.declined.assign(
        clicks=0.0, impressions=1.0, position=-1, date=data.declined.date.where(data.declined.customer < 0)
    )
    log = pd.concat([data.impressions, refusals]).sort_values("customer", kind="stable", ignore_index=True)
    return replace(data, impressions=log)
