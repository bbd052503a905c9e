"""Segments serve customers with no purchase; neighbours and rules serve the rest."""

from functools import cached_property
from itertools import product as combinations

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.data.dataset import Dataset
from recsys.data.splits import Split, holdout
from recsys.models.arrays import Array
from recsys.models.base import Reason, Recommender, Route, buyer_shares, percent, route_by, sentences, where_positive
from recsys.models.hybrid.evidence import BY_SALES, Baskets, Evidence, Recipe
from recsys.models.hybrid.neighbours import Neighbours, basket_keys, distinct_baskets
from recsys.models.hybrid.rules import mine_rules
from recsys.models.hybrid.segments import Segments, fit_segments
from recsys.models.hybrid.settings import HybridSettings
from recsys.models.quality import validation_score
from recsys.progress import Progress, within

_READY_CELLS = 2**23
_BLOCK = 4096  # baskets whose evidence is gathered at once
_SALES_WEIGHTS = (0.02, 0.5, 3.0)
_VALIDATION_CUSTOMERS = 30_000


class Ready(BaseModel):
    """The commonest baskets, worked out in training."""

    keys: Array
    scores: Array
    grounds: Array
    crowds: Array


class HybridState(BaseModel):
    segments: Segments | None
    baskets: Baskets
    recipe: Recipe
    ready: Ready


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
        ready = self._prepare(data, baskets, recipe, within(progress, 0.8, 1))
        return HybridState(segments=segments, baskets=baskets, recipe=recipe, ready=ready)

    def _fit_baskets(self, data: Dataset, seed: int) -> Baskets:
        rules, negative = mine_rules(data.bought, self.settings, seed)
        neighbours = Neighbours.fit(data, self.settings.clusters, seed)
        return Baskets(neighbours=neighbours, rules=rules, negative_rules=negative)

    def _prepare(self, data: Dataset, baskets: Baskets, recipe: Recipe, progress: Progress) -> Ready:
        keys, examples, _ = distinct_baskets(data)
        # In a wide catalogue few customers share a basket, and each row is large.
        examples = examples[: _READY_CELLS // data.n_products if data.n_products <= 1000 else 1]
        parts = []
        for at in range(0, len(examples), _BLOCK):
            progress(at / len(examples), "scoring common baskets")
            found = baskets.evidence(data.bought[examples[at : at + _BLOCK]], recipe)
            scores = found.scores(recipe, self.best_sellers)
            grounds = found.grounds(recipe, self.best_sellers, *np.indices(scores.shape).reshape(2, -1))
            parts.append((scores, grounds.reshape(scores.shape).astype(np.int16), found.votes.crowds))
        scores, grounds, crowds = map(np.concatenate, zip(*parts, strict=True))
        return Ready(keys=keys[: len(examples)], scores=scores, grounds=grounds, crowds=crowds)

    def _choose_recipe(self, split: Split, seed: int) -> Recipe:
        """The best on hidden purchases. Among equals, and with nothing to check on, the first listed wins."""
        chosen = self.settings
        searched = [chosen.searched] if chosen.searched else sorted({chosen.clusters, min(3, chosen.clusters), 1})[::-1]
        neighbours = [chosen.neighbours] if chosen.neighbours else [30, 10, 150]
        weights = {"validate": [0.3, 1.0, 0.1, 0.0], "on": [1.0], "off": [0.0]}[chosen.rules]
        negatives = {"validate": [False, True], "on": [True], "off": [False]}[chosen.negative_rules]
        recipes = [
            Recipe(searched=s, neighbours=n, rule_weight=w, negative=negative, sales_weight=sales)
            for s, n, w, negative, sales in combinations(searched, neighbours, weights, negatives, _SALES_WEIGHTS)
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

        # First where to search, then how to mix: the whole grid would cost several times as much.
        mixes = len(weights) * len(negatives) * len(_SALES_WEIGHTS)
        start = recipes.index(max(recipes[::mixes], key=lambda recipe: quality(recipe, evidence(recipe))))
        found = evidence(recipes[start])
        return max(recipes[start : start + mixes], key=lambda recipe: quality(recipe, found))

    def notes(self) -> list[str]:
        state, notes = self.state, []
        if state.segments is None:
            notes.append("Customers have no usable attributes, so there are no segments. Prospects get best sellers.")
        elif len(state.segments) == 1:
            notes.append("Customers' attributes do not fall into distinct segments. Prospects get best sellers.")
        if not state.baskets.rules:
            notes.append("No rule was found: no products are held together more often than chance explains.")
        elif not state.recipe.rule_weight:
            notes.append("Rules are left out of the score, and shown only as context.")
        return notes

    @cached_property
    def _ready_keys(self) -> pd.Index:
        return pd.Index(self.state.ready.keys)

    def evidence(self, data: Dataset) -> Evidence:
        return self.state.baskets.evidence(data.with_catalogue(self.product_ids).bought, self.state.recipe)

    def _new_evidence(self, data: Dataset, keys: np.ndarray, rows: np.ndarray) -> tuple[Evidence, np.ndarray]:
        """The evidence for the distinct baskets of these customers, and which basket each has."""
        _, examples, of_row = np.unique(keys[rows], return_index=True, return_inverse=True)
        return self.state.baskets.evidence(data.bought[rows[examples]], self.state.recipe), of_row

    def _routes(self, data: Dataset) -> np.ndarray:
        segments, segmented = self.state.segments, np.zeros(len(data), bool)
        if segments and len(segments) > 1 and (cold := np.flatnonzero(~data.has_history)).size:
            segmented[cold] = segments.recognises(data.profile.take(cold))
        return route_by(data, (data.has_history, Route.OWN_HISTORY), (segmented, Route.SEGMENT))

    def _score(self, data: Dataset) -> np.ndarray:
        state, keys = self.state, basket_keys(data)
        ready = self._ready_keys.get_indexer(keys)
        values = state.ready.scores.take(ready, axis=0)
        if (new := np.flatnonzero((ready < 0) & data.has_history)).size:
            evidence, of_row = self._new_evidence(data, keys, new)
            values[new] = evidence.scores(state.recipe, self.best_sellers)[of_row]
        if state.segments and (cold := np.flatnonzero(~data.has_history)).size:
            chances = state.segments.posterior(data.profile.take(cold)).astype(np.float32)
            values[cold] = where_positive(chances @ state.segments.best_sellers)
        return values

    def _reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        texts, holders = np.empty(len(rows), object), data.has_history[rows]
        texts[holders] = self._basket_reasons(data, rows[holders], products[holders])
        if (segments := self.state.segments) and not holders.all():
            cold, of_pair = np.unique(rows[~holders], return_inverse=True)
            texts[~holders] = sentences(
                lambda segment, product: (
                    f"They best fit the segment “{segments.title(segment)}”, where "
                    f"{percent(float(segments.best_sellers[segment, product]))} of buyers took it."
                ),
                segments.posterior(data.profile.take(cold)).argmax(axis=1)[of_pair],
                products[~holders],
            )
        return texts

    def _basket_reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        state, keys = self.state, basket_keys(data)
        ready = self._ready_keys.get_indexer(keys)[rows]
        grounds, crowds = state.ready.grounds[ready, products], state.ready.crowds[ready]
        if (new := ready < 0).any():
            evidence, of_row = self._new_evidence(data, keys, rows[new])
            grounds[new] = evidence.grounds(state.recipe, self.best_sellers, of_row, products[new])
            crowds[new] = evidence.votes.crowds[of_row]
        texts, by_sales = np.empty(len(rows), object), grounds == BY_SALES
        texts[by_sales] = self._best_seller_reasons(products[by_sales])
        ruled, near = grounds > BY_SALES, grounds < BY_SALES
        texts[ruled] = sentences(
            lambda rule: state.baskets.rules.sentence(rule, data.product_names), grounds[ruled] - 1
        )
        texts[near] = sentences(_neighbour_sentence, -1 - grounds[near], crowds[near])
        return texts

    def _details(self, customer: Dataset, product: int) -> list[Reason]:
        if not customer.has_history[0]:
            return []
        baskets, recipe, evidence = self.state.baskets, self.state.recipe, self.evidence(customer)
        votes, names, reasons = evidence.votes, customer.product_names, []
        if votes.shares[0, product]:
            (percentage,) = votes.percentages(np.array([0]), np.array([product]))
            reasons.append(Reason(_neighbour_sentence(percentage, votes.crowds[0])))
        if rule := evidence.rule[0, product]:
            reasons.append(Reason(baskets.rules.sentence(rule - 1, names), in_score=recipe.rule_weight > 0))
        if rule := evidence.negative_rule[0, product]:
            reasons.append(Reason(baskets.negative_rules.sentence(rule - 1, names), in_score=recipe.negative))
        return reasons


def _neighbour_sentence(percentage: int, crowd: int) -> str:
    """Neighbours all have something that the customer lacks, which raises the share, so the sentence says so."""
    if crowd == 1:
        return "The one customer who has similar products and took something else too chose this."
    share = "all" if percentage == 100 else f"{percentage}%" if percentage else "under 1%"
    return f"Of {crowd:,} customers who have similar products and took something else too, {share} chose this."
