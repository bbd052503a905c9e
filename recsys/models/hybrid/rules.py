"""Apriori rules ("holders of A often hold B") and negative rules ("holders of A seldom hold B")."""

import warnings
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import BaseModel, field_validator
from scipy import sparse, special

from recsys.errors import UserError
from recsys.models.arrays import Array, Sparse
from recsys.models.base import capitalised, percent
from recsys.models.hybrid.settings import MOST_RULES, HybridSettings

_MOST_BASKETS = 50_000
_MOST_PRODUCTS = 400
_MOST_PAIRS = 1500  # support rises until no more pairs than this are frequent, which bounds Apriori's work
_LEAST_CUSTOMERS = 5
_NEGATIVE_LIFT = 0.5
_NEGATIVE_SIGNIFICANCE = 0.01


class Rules(BaseModel):
    """Ordered from the weakest rule to the strongest."""

    causes: Sparse  # rules by products
    effects: Array
    support: Array  # the share of buyers who bear the rule out
    confidence: Array
    lift: Array
    base: Array  # the share of all buyers who hold the effect

    @field_validator("causes")
    @classmethod
    def _within_limit(cls, causes: sparse.csr_array) -> sparse.csr_array:
        if causes.shape[0] > MOST_RULES:
            raise UserError(f"The model is over the limit of {MOST_RULES:,} rules. Train it here instead.")
        return causes

    def __len__(self) -> int:
        return len(self.effects)

    @cached_property
    def _by_product(self) -> sparse.csr_array:
        return sparse.csr_array(self.causes.T)

    def cause_of(self, rule: int) -> np.ndarray:
        return self.causes.indices[self.causes.indptr[rule] : self.causes.indptr[rule + 1]]

    def strongest(self, baskets: sparse.csr_array) -> sparse.csr_array:
        """For each basket and product, one more than the number of the strongest rule whose cause is in the basket."""
        products, column = np.unique(self.effects, return_inverse=True)
        best = np.zeros((baskets.shape[0], len(products)), np.int32)
        matched = (baskets @ self._by_product).tocoo()
        fired = matched.data == np.diff(self.causes.indptr)[matched.col]
        rules = matched.col[fired].astype(np.int32)
        np.maximum.at(best.reshape(-1), matched.row[fired].astype(np.int64) * len(products) + column[rules], rules + 1)
        rows, columns = best.nonzero()
        return sparse.csr_array((best[rows, columns], (rows, products[columns])), baskets.shape)

    def sentence(self, rule: int, names: np.ndarray) -> str:
        cause, effect = " and ".join(names[self.cause_of(rule)]), names[self.effects[rule]]
        here, overall = percent(self.confidence[rule]), percent(self.base[rule])
        if self.lift[rule] < 1:
            return f"Customers with {cause} seldom hold {effect}: {here} do, against {overall} overall."
        if self.lift[rule] < 1.15:
            return f"{capitalised(here)} of customers with {cause} also hold {effect}, against {overall} overall."
        likelier = f"{self.lift[rule]:.1f} times as likely to hold {effect}"
        return f"Customers with {cause} are {likelier}: {here} do, against {overall} overall."


def mine_rules(bought: sparse.csr_array, settings: HybridSettings, seed: int) -> tuple[Rules, Rules]:
    """The positive and the negative rules among the best-selling products."""
    buyers = np.flatnonzero(np.diff(bought.indptr))
    baskets = bought[np.sort(np.random.default_rng(seed).permutation(buyers)[:_MOST_BASKETS])]
    columns = np.sort(np.argsort(-baskets.sum(axis=0), kind="stable")[:_MOST_PRODUCTS])
    baskets = baskets[:, columns]
    together = (baskets.T @ baskets).toarray().astype(float)
    found = _positive(baskets, together, settings), _negative(together, baskets.shape[0], settings.most_rules)
    positive, negative = (_as_rules(table, columns, bought.shape[1]) for table in found)
    return positive, negative


def _positive(baskets: sparse.csr_array, together: np.ndarray, settings: HybridSettings) -> pd.DataFrame:
    from scipy.stats import false_discovery_control

    with warnings.catch_warnings():  # importing mlxtend would change the whole program's warning filters
        from mlxtend.frequent_patterns import apriori, association_rules

    count, length = baskets.shape[0], settings.rule_length
    pairs = np.sort(together[np.triu_indices_from(together, 1)])[::-1]
    allowed = _MOST_PAIRS if length <= 3 else _MOST_PAIRS // 5
    least = max(settings.support * count, _LEAST_CUSTOMERS, pairs[allowed] + 1 if len(pairs) > allowed else 0)
    if not len(pairs) or pairs[0] < least:
        return pd.DataFrame()
    paired = np.flatnonzero((together >= least).sum(axis=1) > 1)
    frame = pd.DataFrame(baskets[:, paired].astype(bool).toarray(order="F"), columns=paired)
    itemsets = apriori(frame, (np.ceil(least) - 0.5) / count, use_colnames=True, max_len=length, low_memory=True)
    rules = association_rules(itemsets, count, min_threshold=0, return_metrics=["support", "confidence", "lift"])
    rules = rules[rules.consequents.map(len) == 1]
    rules = rules.assign(
        cause=rules.antecedents.map(lambda cause: tuple(sorted(cause))), effect=rules.consequents.map(min)
    )
    # A longer cause must say more than each of its products does alone.
    alone = [
        max(together[p, effect] / together[p, p] for p in cause)
        for cause, effect in zip(rules.cause, rules.effect, strict=True)
    ]
    adds = (rules.cause.map(len) == 1) | (rules.confidence > np.array(alone) * 1.1)
    rules = rules.assign(worth=rules.support * rules.confidence, base=np.diag(together)[rules.effect] / count)
    both, holders = ((count * share).round().astype(int) for share in (rules.support, rules.support / rules.confidence))
    significant = false_discovery_control(special.bdtrc(both - 1, holders, rules.base)) <= settings.significance
    rules = rules[
        adds & significant & (rules.confidence >= settings.confidence) & (rules.confidence > rules.base + 1e-9)
    ]
    return (
        rules.sort_values(["worth", "cause", "effect"])
        .tail(settings.most_rules)
        .sort_values("confidence", kind="stable")
    )


def _negative(together: np.ndarray, count: int, most: int) -> pd.DataFrame:
    """Pairs held together at most half as often as chance predicts, by a Bonferroni-corrected binomial test."""
    holders = np.diag(together).clip(min=1)
    lift = together * count / np.outer(holders, holders)
    chance = special.bdtr(together.astype(int), holders.astype(int)[:, None], holders / count)
    causes, effects = np.nonzero((lift <= _NEGATIVE_LIFT) & (chance < _NEGATIVE_SIGNIFICANCE / together.size))
    rules = pd.DataFrame(
        {
            "cause": [(cause,) for cause in causes],
            "effect": effects,
            "support": (holders[causes] - together[causes, effects]) / count,
            "confidence": together[causes, effects] / holders[causes],
            "lift": lift[causes, effects],
            "base": holders[effects] / count,
            "chance": chance[causes, effects],
        }
    )
    return rules.nsmallest(most, "chance").sort_values("lift", ascending=False, kind="stable")


def _as_rules(table: pd.DataFrame, columns: np.ndarray, n_products: int) -> Rules:
    table = table.reindex(columns=["cause", "effect", "support", "confidence", "lift", "base"])
    products = columns[[product for cause in table.cause for product in cause]]
    pointers = np.cumsum([0, *map(len, table.cause)])
    return Rules(
        causes=sparse.csr_array((np.ones(len(products), np.float32), products, pointers), (len(table), n_products)),
        effects=columns[table.effect.to_numpy(int)],
        **{name: table[name].to_numpy(np.float32) for name in ("support", "confidence", "lift", "base")},
    )
