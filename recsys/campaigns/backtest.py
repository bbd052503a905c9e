"""What a list made a period ago would have found. It shows who buys, not who is persuaded."""

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.models.arrays import Array, Sparse

OURS, RECENT, BEST_SELLERS, RANDOM = "Next Offer list", "Latest buyers, best seller", "Anyone, best seller", "Random"


class Backtest(BaseModel):
    tested_on: str
    chances: Array  # customers by products, as predicted before the period
    activity: Array
    bought: Sparse
    best_sellers: Array
    last_purchase: Array

    def gains(self, values: np.ndarray) -> pd.DataFrame:
        """By list and share of customers called: the rate of offers taken, their value, and buyers of anything new.

        `values` is each product's worth, and 0 for one that is not in the campaign.
        """
        worth = self.chances * values
        rows = np.flatnonzero(worth.max(axis=1) > 0)
        if not len(rows):
            return pd.DataFrame(columns=["list", "share", "taken", "value", "buyers"])
        worth, bought, each = worth[rows], self.bought[rows].toarray(), np.arange(len(rows))
        ours, best_seller = worth.argmax(axis=1), np.where(worth > 0, self.best_sellers + 1, 0).argmax(axis=1)
        any_offer = (worth > 0) / (worth > 0).sum(axis=1, keepdims=True)
        lists = {
            OURS: (worth.max(axis=1), bought[each, ours], bought[each, ours] * values[ours]),
            RECENT: (
                self.last_purchase[rows],
                bought[each, best_seller],
                bought[each, best_seller] * values[best_seller],
            ),
            BEST_SELLERS: (
                np.zeros(len(rows)),
                bought[each, best_seller],
                bought[each, best_seller] * values[best_seller],
            ),
            RANDOM: (np.zeros(len(rows)), (bought * any_offer).sum(axis=1), (bought * any_offer) @ values),
        }
        if np.isnan(self.last_purchase).all():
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

    def deciles(self) -> pd.DataFrame:
        """Predicted and actual purchases, from the tenth of customers rated highest to the lowest."""
        counts = pd.DataFrame(
            {"customers": 1, "predicted": self.chances.sum(axis=1), "actual": self.bought.sum(axis=1)}
        )
        if np.ptp(self.activity) == 0:  # every customer has one hidden product, so judge the best offer
            best = self.chances.argmax(axis=1)
            counts = counts.assign(predicted=self.chances.max(axis=1), actual=self.bought[np.arange(len(best)), best])
        tenth = np.argsort(np.argsort(-counts.predicted.to_numpy(), kind="stable")) * 10 // len(counts) + 1
        return counts.groupby(tenth).sum().rename_axis("decile").reset_index()
