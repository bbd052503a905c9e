"""What a comparison means, in words."""

from dataclasses import dataclass

import pandas as pd

from recsys.evaluation.compare import GAIN, GAP, TOP, YARDSTICKS
from recsys.models.registry import MODELS

SMALL_GAIN = 0.03  # relative
_LEAST_CUSTOMERS = 30
_UNCLEAR_GAIN = 0.1  # an interval that still allows this relative gain has not ruled one out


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
    gaps = figures(table, "all", "low")[GAP].drop(index=list(YARDSTICKS))
    leads = winner and figures(table, "all")[GAP][winner] == 0
    if leads and (close := [name for name in gaps.index[gaps <= 0] if name != winner]):
        details.append(f"Its lead over {_titles(close)} is small enough to be chance.")
    if {"existing", "new"} <= set(table.group):
        for group in ("existing", "new"):
            count = figures(table, group).customers.iloc[0]
            details.append(f"{group.capitalize()} customers ({count:,.0f}): {_judge(table, group)[1]}")
    if left_out := table.attrs["left_out"]:
        details.append(f"With the test purchases hidden, too little was left to train {_titles(left_out)}.")
    if table.attrs["sampled"]:
        details.append("The comparison trains on a random sample of the customers.")
    if (products := table.attrs["products"]) <= 1.5 * TOP:
        details.append(
            f"A list of {TOP} covers most or all of your {products} products, so even a random list finds most "
            "purchases. Judge by the first few offers."
        )
    return Verdict(winner, headline, details)


def _titles(names: list[str]) -> str:
    *others, last = (MODELS[name].title for name in names)
    return f"{', '.join(others)} and {last}" if others else last


def _judge(table: pd.DataFrame, group: str) -> tuple[str | None, str]:
    values = figures(table, group)
    rivals = values.drop(index=list(YARDSTICKS))
    if rivals.empty:
        return None, "No model was compared with best sellers."
    best, yardstick = str(rivals[GAIN].idxmax()), values.loc["popular", f"ndcg@{TOP}"]
    if winners := [name for name in rivals.index if beats_best_sellers(table, name, group)]:
        winner = str(rivals.loc[winners, GAIN].idxmax())
        claim = "ranks best and beats" if winner == best else "is the surest to beat"
        margin = ", by a small margin" if values.loc[winner, GAIN] < SMALL_GAIN * yardstick else ""
        return winner, f"{MODELS[winner].title} {claim} best sellers{margin}. {_evidence(values, winner)}"
    possible = figures(table, group, "high").loc[rivals.index, GAIN].max()
    if values.customers.iloc[0] < _LEAST_CUSTOMERS or possible > _UNCLEAR_GAIN * yardstick:
        return None, "Nothing beats best sellers so far: there is too little data to tell."
    return None, "Nothing beats best sellers: on this data the models are no better than best sellers."


def _evidence(values: pd.DataFrame, winner: str) -> str:
    """The shortest list at which the lead shows in whole percents."""
    for top, word in ((3, "three"), (TOP, "ten")):
        ours, theirs = (round(100 * values.loc[name, f"hit@{top}"]) for name in (winner, "popular"))
        if ours > theirs:
            return f"{ours}% of the customers who bought took one of its top {word} offers, against {theirs}%."
    return "It puts what customers really took nearer the top of the list."
