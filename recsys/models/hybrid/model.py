"""Segments serve customers with no purchase; neighbours and rules serve the rest."""

from functools import cached_property
from itertools import product as combinations
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field
from scipy import sparse

from recsys.data.dataset import Dataset
from recsys.data.splits import Split, holdout
from recsys.models.arrays import Array
from recsys.models.base import (
    Reason,
    Recommender,
    Route,
    Settings,
    buyer_shares,
    percent,
    route_by,
    sentences,
    where_positive,
)
from recsys.models.hybrid.neighbours import Neighbours, basket_keys, distinct_baskets
from recsys.models.hybrid.rules import Rules, mine_rules
from recsys.models.hybrid.segments import Segments, fit_segments
from recsys.models.quality import validation_score
from recsys.progress import Progress, within

_TAIL = 0.02  # of the best sellers' shares: orders the products that no neighbour or rule speaks for
_LEAST_LIFT = 0.05
_READY_CELLS = 2**23
_VALIDATION_CUSTOMERS = 30_000


class HybridSettings(Settings):
    segments: int = Field(10, ge=1, le=30, title="Most segments", description="BIC chooses up to this many")
    clusters: int = Field(8, ge=1, le=64, title="Basket clusters")
    searched: int = Field(0, ge=0, le=64, title="Clusters searched", description="0 lets validation choose")
    neighbours: int = Field(0, ge=0, le=1000, title="Neighbouring baskets", description="0 lets validation choose")
    support: float = Field(0.001, gt=0, le=1, title="Least support", description="Share of buyers behind a rule")
    confidence: float = Field(0.1, ge=0, le=1, title="Least confidence")
    rule_length: int = Field(3, ge=2, le=4, title="Most products in a rule")
    most_rules: int = Field(2000, ge=1, le=20_000, title="Most rules")
    rules: Literal["validate", "on", "off"] = Field("validate", title="Use rules in the score")
    negative_rules: Literal["validate", "on", "off"] = Field("validate", title="Use negative rules")
    paper: ClassVar[dict[str, Any]] = {"searched": 1, "rules": "on", "negative_rules": "off"}


class Recipe(BaseModel, frozen=True):
    searched: int
    neighbours: int
    rule_weight: float
    negative: bool


class Baskets(BaseModel):
    """All that scores a basket."""

    neighbours: Neighbours
    rules: Rules
    negative_rules: Rules

    def evidence(self, baskets: sparse.csr_array, recipe: Recipe) -> "Evidence":
        return Evidence(
            shares=self.neighbours.shares(baskets, recipe.neighbours, recipe.searched),
            rule=(rule := self.rules.strongest(baskets)),
            confidence=np.append(self.rules.confidence, np.float32(0))[rule],
            negative_rule=(negative := self.negative_rules.strongest(baskets)),
            damping=np.sqrt(np.append(self.negative_rules.lift.clip(min=_LEAST_LIFT), np.float32(1)))[negative],
        )


class Evidence(BaseModel):
    """Baskets by products."""

    shares: Array
    rule: Array
    confidence: Array
    negative_rule: Array
    damping: Array

    def scores(self, recipe: Recipe, best_sellers: np.ndarray) -> np.ndarray:
        values = self.shares + recipe.rule_weight * self.confidence + _TAIL * best_sellers
        return where_positive(values * self.damping if recipe.negative else values)


class HybridState(BaseModel):
    segments: Segments | None
    baskets: Baskets
    recipe: Recipe
    ready_keys: Array  # the commonest baskets, scored ahead
    ready_scores: Array


class Hybrid(Recommender[HybridSettings, HybridState]):
    name = "hybrid"
    title = "Segments and rules"
    summary = "Groups similar customers, looks at who holds similar products, and adds if-then rules."
    settings_type = HybridSettings
    state_type = HybridState

    def _fit(self, data: Dataset, seed: int, progress: Progress) -> HybridState:
        segments = fit_segments(data, self.settings.segments, seed, within(progress, 0, 0.6))
        progress(0.6, "finding neighbours and rules")
        baskets = self._fit_baskets(data, seed)
        progress(0.7, "checking on hidden purchases")
        recipe = self._choose_recipe(holdout(data.sample(_VALIDATION_CUSTOMERS, seed), seed), seed)
        progress(0.9, "scoring common baskets")
        keys, examples, _ = distinct_baskets(data)
        ready = slice(_READY_CELLS // data.n_products if data.n_products <= 1000 else 1)
        scores = baskets.evidence(data.bought[examples[ready]], recipe).scores(recipe, self.best_sellers)
        return HybridState(
            segments=segments, baskets=baskets, recipe=recipe, ready_keys=keys[ready], ready_scores=scores
        )

    def _fit_baskets(self, data: Dataset, seed: int) -> Baskets:
        chosen = self.settings
        rules, negative = mine_rules(
            data.bought, chosen.support, chosen.confidence, chosen.rule_length, chosen.most_rules, seed
        )
        return Baskets(neighbours=Neighbours.fit(data, chosen.clusters, seed), rules=rules, negative_rules=negative)

    def _choose_recipe(self, split: Split, seed: int) -> Recipe:
        """The best on hidden purchases. Among equals, and with nothing to check on, the first listed wins."""
        chosen = self.settings
        searched = [chosen.searched] if chosen.searched else sorted({chosen.clusters, min(3, chosen.clusters), 1})[::-1]
        neighbours = [chosen.neighbours] if chosen.neighbours else [30, 10, 150]
        weights = {"validate": [0.3, 1.0, 0.1, 0.0], "on": [1.0], "off": [0.0]}[chosen.rules]
        negatives = {"validate": [False, True], "on": [True], "off": [False]}[chosen.negative_rules]
        recipes = [
            Recipe(searched=s, neighbours=n, rule_weight=w, negative=negative)
            for s, n, w, negative in combinations(searched, neighbours, weights, negatives)
        ]
        split = Split(
            split.train, split.hidden[split.train.has_history[split.hidden.customer]], split.method, most=3000
        )
        if not len(split.rows):
            return recipes[0]
        baskets, best_sellers = self._fit_baskets(split.train, seed), buyer_shares(split.train)
        _, examples, of_customer = distinct_baskets(split.test)

        def evidence(recipe: Recipe) -> Evidence:
            return baskets.evidence(split.test.bought[examples], recipe)

        def quality(recipe: Recipe, found: Evidence) -> float:
            return validation_score(found.scores(recipe, best_sellers)[of_customer], split)

        # First where to search, then how to mix: the whole grid would cost eight times as much.
        mixes = len(weights) * len(negatives)
        start = recipes.index(max(recipes[::mixes], key=lambda recipe: quality(recipe, evidence(recipe))))
        found = evidence(recipes[start])
        return max(recipes[start : start + mixes], key=lambda recipe: quality(recipe, found))

    def notes(self) -> list[str]:
        state, notes = self.state, []
        if state.segments is None:
            notes.append("Customers have no usable attributes, so there are no segments. Prospects get best sellers.")
        if not state.baskets.rules:
            notes.append("No rule was found: too few products are held together.")
        elif not state.recipe.rule_weight:
            notes.append("Rules are left out of the score, and shown only as context.")
        return notes

    @cached_property
    def _ready(self) -> pd.Index:
        return pd.Index(self.state.ready_keys)

    def evidence(self, data: Dataset) -> Evidence:
        return self.state.baskets.evidence(data.with_catalogue(self.product_ids).bought, self.state.recipe)

    def _routes(self, data: Dataset) -> np.ndarray:
        segmented = self.state.segments is not None and data.has_profile
        return route_by(data, (data.has_history, Route.OWN_HISTORY), (segmented, Route.SEGMENT))

    def _score(self, data: Dataset) -> np.ndarray:
        state, keys = self.state, basket_keys(data)
        ready = self._ready.get_indexer(keys)
        values = state.ready_scores.take(ready, axis=0)
        if (new := np.flatnonzero((ready < 0) & data.has_history)).size:
            _, examples, of_customer = np.unique(keys[new], True, True)
            evidence = state.baskets.evidence(data.bought[new[examples]], state.recipe)
            values[new] = evidence.scores(state.recipe, self.best_sellers)[of_customer]
        if state.segments and (cold := np.flatnonzero(~data.has_history)).size:
            values[cold] = where_positive(
                state.segments.posterior(data.profile.take(cold)) @ state.segments.best_sellers
            )
        return values

    def _reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        state, texts = self.state, self._best_seller_reasons(products)
        _, examples, of_customer = distinct_baskets(data)
        evidence = state.baskets.evidence(data.bought[examples], state.recipe)
        at = (of_customer[rows], products)
        shares, by_rule = evidence.shares[at], state.recipe.rule_weight * evidence.confidence[at]
        tail = _TAIL * self.best_sellers[products]
        near = shares > tail
        texts[near] = sentences(_neighbour_sentence, (shares[near] * 100).round().astype(int))
        # A rule names its cause, so it leads whenever it gave a fair part of the score.
        ruled = by_rule > np.maximum(shares / 5, tail)
        texts[ruled] = sentences(
            lambda rule: state.baskets.rules.sentence(rule, data.product_names), evidence.rule[at][ruled]
        )
        if (segments := state.segments) and (cold := ~data.has_history[rows]).any():
            titles = [segments.title(segment) for segment in range(len(segments))]
            texts[cold] = sentences(
                lambda segment, product: (
                    f"They best fit the segment “{titles[segment]}”, where "
                    f"{percent(segments.best_sellers[segment, product])} of buyers took it."
                ),
                segments.posterior(data.profile).argmax(axis=1)[rows[cold]],
                products[cold],
            )
        return texts

    def _details(self, customer: Dataset, product: int) -> list[Reason]:
        if not customer.has_history[0]:
            return []
        baskets, recipe, evidence = self.state.baskets, self.state.recipe, self.evidence(customer)
        share, names = float(evidence.shares[0, product]), customer.product_names
        reasons = [Reason(_neighbour_sentence(round(share * 100)))] if share else []
        if (rule := evidence.rule[0, product]) >= 0:
            reasons.append(Reason(baskets.rules.sentence(rule, names), in_score=recipe.rule_weight > 0))
        if (rule := evidence.negative_rule[0, product]) >= 0:
            reasons.append(Reason(baskets.negative_rules.sentence(rule, names), in_score=recipe.negative))
        return reasons


def _neighbour_sentence(points: int) -> str:
    share = f"about {points}%" if points else "under 1%"
    return f"Among customers with the most similar products and something more, {share} took it (close and recent count most)."
