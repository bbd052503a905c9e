"""What a comparison means, in words."""

from dataclasses import dataclass

import pandas as pd

from recsys.evaluation.compare import GAIN, TOP, YARDSTICKS
from recsys.models.registry import MODELS

_LEAST_CUSTOMERS = 30
_UNCLEAR_GAIN = 0.15  # an interval that still allows this relative gain has not ruled one out


@dataclass(frozen=True)
class Verdict:
    winner: str | None  # a model that beats best sellers
    headline: str
    details: list[str]


def figures(table: pd.DataFrame, group: str, column: str = "value") -> pd.DataFrame:
    """Models by metrics, for one group of a tidy table."""
    rows = table[(table.group == group) & table.x.isna()]
    return rows.pivot(index="model", columns="metric", values=column).reindex(rows.model.unique())


def beats_best_sellers(table: pd.DataFrame, model: str, group: str = "all") -> bool:
    enough = figures(table, group).customers.iloc[0] >= _LEAST_CUSTOMERS
    return bool(enough and figures(table, group, "low")[GAIN].get(model, 0) > 0)


def verdict(table: pd.DataFrame) -> Verdict:
    winner, headline = _judge(table, "all")
    details = [f"Tested on {figures(table, 'all').customers.iloc[0]:,.0f} customers: {table.attrs['split']}."]
    if {"existing", "new"} <= set(table.group):
        details += [
            f"{title}: {_judge(table, group)[1]}"
            for group, title in (("existing", "Existing customers"), ("new", "New customers"))
        ]
    if table.attrs["sampled"]:
        details.append("The comparison trains on a random sample of the customers.")
    if (products := table.attrs["products"]) <= 1.5 * TOP:
        details.append(
            f"A list of {TOP} covers most or all of your {products} products, so any model finds nearly everything "
            "in it. Judge by the first few offers."
        )
    return Verdict(winner, headline, details)


def _judge(table: pd.DataFrame, group: str) -> tuple[str | None, str]:
    values = figures(table, group)
    rivals = values.drop(index=list(YARDSTICKS))
    winners = [name for name in rivals.index if beats_best_sellers(table, name, group)]
    if winners:
        best = str(rivals.loc[winners, GAIN].idxmax())
        return best, (
            f"{MODELS[best].title} ranks best and beats best sellers. Its top three offers held a product that the customer "
            f"really took in {values.loc[best, 'hit@3']:.0%} of cases, against {values.loc['popular', 'hit@3']:.0%}."
        )
    possible = figures(table, group, "high").loc[rivals.index, GAIN].max()
    if values.customers.iloc[0] < _LEAST_CUSTOMERS or possible > _UNCLEAR_GAIN * values.loc["popular", f"ndcg@{TOP}"]:
        return None, "Nothing beats best sellers so far: there is too little data to tell."
    return None, "Nothing beats best sellers: on this data the models are no better than best sellers."
