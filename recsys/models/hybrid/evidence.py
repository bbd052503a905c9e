"""What neighbours and rules say about a basket, and the scores and grounds that follow."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, Field
from scipy import sparse

from recsys.models.base import where_positive
from recsys.models.hybrid.neighbours import Neighbours, Votes
from recsys.models.hybrid.rules import Rules

BY_SALES = 0  # a ground is this, a rule's number plus one, or minus one minus the neighbours' percentage
_LEAST_LIFT = 0.05
_TELLING_LIFT = 1.2


class Recipe(BaseModel, frozen=True):
    searched: int = Field(ge=1)
    neighbours: int = Field(ge=1)
    rule_weight: float
    negative: bool
    sales_weight: float = Field(gt=0)  # of the best sellers' shares, which steady a thin vote and order the rest


class Baskets(BaseModel):
    """All that scores a basket."""

    neighbours: Neighbours
    rules: Rules
    negative_rules: Rules

    def evidence(self, baskets: sparse.csr_array, recipe: Recipe) -> Evidence:
        votes = self.neighbours.vote(baskets, recipe.neighbours, recipe.searched)
        return Evidence(self, votes, self.rules.strongest(baskets), self.negative_rules.strongest(baskets))


def _looked_up(numbers: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values[numbers.data - 1], numbers.indices, numbers.indptr), numbers.shape)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Baskets by products. Sparse, so that a wide catalogue costs little."""

    source: Baskets
    votes: Votes
    rule: sparse.csr_array  # the strongest rule's number, plus one
    negative_rule: sparse.csr_array

    @property
    def confidence(self) -> sparse.csr_array:
        return _looked_up(self.rule, self.source.rules.confidence)

    def damped(self, values: np.ndarray) -> np.ndarray:
        """`values`, lowered in place by the square root of each negative rule's lift."""
        lifts = _looked_up(self.negative_rule, self.source.negative_rules.lift.clip(min=_LEAST_LIFT)).tocoo()
        values[lifts.coords] *= np.sqrt(lifts.data)
        return values

    def scores(self, recipe: Recipe, best_sellers: np.ndarray) -> np.ndarray:
        values = (self.votes.shares + recipe.rule_weight * self.confidence).toarray()
        values += where_positive(recipe.sales_weight * best_sellers)
        return self.damped(values) if recipe.negative else values

    def grounds(self, recipe: Recipe, best_sellers: np.ndarray, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        """What to give as the reason for each (basket, product) pair."""
        rules, sales = self.source.rules, recipe.sales_weight * best_sellers[products]
        shares, rule = self.votes.shares[rows, products], self.rule[rows, products]
        by_rule = recipe.rule_weight * np.insert(rules.confidence, 0, 0)[rule]
        # A rule names its cause, so a telling one leads whenever it gave a fair part of the score.
        # Overall sales lead only where they far outweigh the rest.
        telling = np.insert(rules.lift, 0, 0)[rule] >= _TELLING_LIFT
        ruled = by_rule > np.maximum(np.where(telling, shares / 5, shares), sales / 3)
        return np.select([ruled, shares > sales / 3], [rule, -1 - self.votes.percentages(rows, products)], BY_SALES)
