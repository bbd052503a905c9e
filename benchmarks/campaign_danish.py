"""A call list on the Danish insurer's data, checked on 70 days later than any it was fitted or tuned on.

    python benchmarks/campaign_danish.py FOLDER [--model NAME] [--start DAY]

See public_sets.py for the files. An earlier --start gives a period to tune on.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from public_sets import danish, markdown

from recsys.campaigns.backtest import Backtest
from recsys.campaigns.brief import Brief
from recsys.campaigns.forecast import fit_forecast
from recsys.campaigns.planning import Sources, plan
from recsys.campaigns.policy import Policy
from recsys.campaigns.results import Rate
from recsys.data.splits import by_time
from recsys.models.registry import MODELS

PERIOD = 70


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", choices=MODELS, default="auto")
    parser.add_argument("--start", type=pd.Timestamp, default="2020-07-23")
    options = parser.parse_args()
    split = by_time(danish(options.folder), options.start, PERIOD)
    known = np.flatnonzero(split.train.has_history)
    past, bought = split.train.take(known), split.train.matrix(split.hidden)[known]
    buyers, capacity = bought.sum(axis=1) > 0, len(past) // 10

    model = MODELS[options.model]().fit(past)
    forecast = fit_forecast(model, past, PERIOD)
    calls = plan(Sources(past, model, forecast, Policy()), Brief(capacity=capacity, period=PERIOD, control_share=0))
    last_purchase = past.purchases.groupby("customer").date.max()
    lists = {
        "Likeliest to buy anything": np.argsort(-forecast.activity, kind="stable")[:capacity],
        "The call list: likeliest to take their offer": past.customers.customer_id.isin(calls.call_list.customer_id),
        "Most recent buyers": last_purchase.sample(frac=1, random_state=0).nlargest(capacity).index,
    }
    rates = {name: Rate(int(buyers[rows].sum()), capacity) for name, rows in lists.items()}
    lifts = {
        name: [rate.bought, "{:.2f} ({:.2f} to {:.2f})".format(*np.divide([rate.value, *rate.interval], buyers.mean()))]
        for name, rate in rates.items()
    }
    print(f"{len(past):,} customers, of whom {buyers.sum():,} took a new product in {PERIOD} days", end=" ")
    print(f"from {options.start:%d %B %Y}. Lists of {capacity:,}, with the model {options.model}:\n")
    print(markdown(pd.DataFrame(lifts, ["Buyers", "Times a random list (95% interval)"]).T.rename_axis("List")))

    chances = forecast.chances(model, past, np.arange(len(past)))
    later = Backtest.of(split, known, chances, "the later period", dated=True)
    print(markdown(later.deciles().set_index("decile").round().astype(int)))
    print(later.sentence(np.ones(past.n_products), 0.1))


if __name__ == "__main__":
    main()
