"""What a list made a period ago would have found. It shows who buys, not who is persuaded."""

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.data.dates import to_days
from recsys.data.splits import Split
from recsys.models.arrays import Array, Sparse
from recsys.models.base import buyer_shares

OURS, RECENT, BEST_SELLERS, RANDOM = "Next Offer list", "Latest buyers, best seller", "Anyone, best seller", "Random"


class Backtest(BaseModel):
    tested_on: str
    chances: Array  # customers by products, as predicted before the period
    dated: bool
    bought: Sparse
    best_sellers: Array
    last_purchase: Array

    @classmethod
    def of(cls, split: Split, rows: np.ndarray, chances: np.ndarray, tested_on: str, dated: bool) -> Backtest:
        """For the customers at `rows`, whose `chances` were made without the split's hidden purchases."""
        last_purchase = np.full(len(split.train), np.nan)
        np.fmax.at(last_purchase, split.train.purchases.customer, to_days(split.train.purchases.date))
        return cls(
            tested_on=tested_on,
            chances=chances,
            dated=dated,
            bought=split.train.matrix(split.hidden)[rows],
            best_sellers=buyer_shares(split.train),
            last_purchase=last_purchase[rows],
        )

    def gains(self, values: np.ndarray) -> pd.DataFrame:
        """By list and share of customers called: the rate of offers taken, their value, and buyers of anything new.

        `values` is each product's worth, and 0 for one that is not in the campaign.
        """
        worth = self.chances * values
        rows = np.flatnonzero(worth.max(axis=1) > 0)
        if not len(rows):
            return pd.DataFrame(columns=["list", "share", "taken", "value", "buyers"])
        worth, bought, each = worth[rows], self.bought[rows].toarray(), np.arange(len(rows))

        def offering(products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return bought[each, products], bought[each, products] * values[products]

        best_seller = offering(np.where(worth > 0, self.best_sellers + 1, 0).argmax(axis=1))
        at_random, no_order = bought * (worth > 0) / (worth > 0).sum(axis=1, keepdims=True), np.zeros(len(rows))
        lists = {
            OURS: (worth.max(axis=1), *offering(worth.argmax(axis=1))),
            RECENT: (self.last_purchase[rows], *best_seller),
            BEST_SELLERS: (no_order, *best_seller),
            RANDOM: (no_order, at_random.sum(axis=1), at_random @ values),
        }
        if not self.dated:
            del lists[RECENT]
        shares = np.arange(1, 101) / 100
        called = np.maximum((shares * len(rows)).round().astype(int), 1)
        tables = []
        for name, (priority, taken, value) in lists.items():
            outcomes = pd.DataFrame({"taken": taken, "value": value, "buyers": bought.any(axis=1)}, dtype=float)
            # Customers who tie share their mean, which is what a random order among them gives on average.
            priority = np.nan_to_num(priority, nan=-np.inf)
            outcomes = outcomes.groupby(priority).transform("mean").take(np.argsort(-priority))
            rates = outcomes.cumsum().take(called - 1).div(called, axis=0)
            tables.append(rates.assign(list=name, share=shares))
        return pd.concat(tables, ignore_index=True)

    def sentence(self, values: np.ndarray, share: float) -> str:
        """The gains of calling this share of the customers, in words."""
        gains = self.gains(values)
        if gains.empty:
            return "No customer in the test could have been offered these products."
        percent = min(max(round(share * 100), 1), 100)
        taken = gains[gains.share == percent / 100].set_index("list").taken
        outcome, caveat = (
            ("took the product chosen for them", "This predicts who buys, not who is persuaded by a call.")
            if self.dated
            else ("really hold the product chosen for them", "This shows fit, not who will buy or be persuaded.")
        )
        return (
            f"Tested on {self.tested_on}: among the top {percent}% of customers, {taken[OURS]:.1%} {outcome}. "
            f"For customers picked at random, that is {taken[BEST_SELLERS]:.1%} with the best seller "
            f"and {taken[RANDOM]:.1%} with a random product. {caveat}"
        )

    def deciles(self) -> pd.DataFrame:
        """Predicted and actual purchases, from the tenth of customers rated highest to the lowest."""
        counts = pd.DataFrame(
            {"customers": 1, "predicted": self.chances.sum(axis=1), "actual": self.bought.sum(axis=1)}
        )
        if not self.dated:  # every customer has one hidden product, so judge the best offer
            best = self.chances.argmax(axis=1)
            counts = counts.assign(predicted=self.chances.max(axis=1), actual=self.bought[np.arange(len(best)), best])
        tenth = np.argsort(np.argsort(-counts.predicted.to_numpy(), kind="stable")) * 10 // len(counts) + 1
        return counts.groupby(tenth).sum().rename_axis("decile").reset_index()
