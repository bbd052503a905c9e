"""How quality depends on the amount of training data: DCDIR's Tables 2 and 3, and their one-domain form."""

from typing import Any

import numpy as np
import pandas as pd

from recsys.data.dataset import Dataset
from recsys.data.splits import Split, holdout, without_customers
from recsys.errors import UserError
from recsys.evaluation.compare import YARDSTICKS
from recsys.evaluation.metrics import Bootstrap, list_metrics, tidy
from recsys.evaluation.verdict import SMALL_GAIN
from recsys.models.ranking import rank
from recsys.models.registry import model_type
from recsys.progress import Progress, step

SHARES = (0.1, 0.2, 0.5, 1.0)
SHARE_GROUPS = {f"{share:.0%}": share for share in SHARES}
LAST_DOUBLING = "50% to 100%"  # the group of the paired gain
_COLD_SHARE = 0.3
_MOST_CUSTOMERS = 100_000


def cold_split(data: Dataset, seed: int) -> Split:
    """30% of the customers of both businesses lose all their purchases with us. The truth is the first one."""
    rng = np.random.default_rng(seed)
    both = rng.permutation(np.flatnonzero(data.has_history & data.has_source))
    cold = both[: round(len(both) * _COLD_SHARE)]
    theirs = data.acquisitions[data.acquisitions.customer.isin(cold)].sample(frac=1, random_state=rng)
    first = theirs.sort_values("day", kind="stable").drop_duplicates("customer")
    return Split(without_customers(data, cold), first[["customer", "product"]], "cold customers lost all purchases")


def thinned(train: Dataset, cross_domain: bool, share: float, seed: int) -> Dataset:
    """Only this share of the overlapping customers, or of all buyers, keep their purchases. Shares are nested."""
    pool = np.flatnonzero(train.has_history & (train.has_source | (not cross_domain)))
    return without_customers(train, np.random.default_rng(seed).permutation(pool)[round(len(pool) * share) :])


def sparsity_cell(
    data: Dataset,
    progress: Progress,
    model: str,
    shares: dict[str, float],
    cross_domain: bool,
    split_seed: int,
    seed: int,
    **settings: Any,
) -> pd.DataFrame:
    """One model at each share, by group name; less those too small to train on. Across domains NDCG is uncut."""
    data = data.sample(_MOST_CUSTOMERS, split_seed)
    split = cold_split(data, split_seed) if cross_domain else holdout(data, split_seed)
    if not len(split.rows):
        raise UserError("There are too few purchases to hide some and still train. Import more data.")
    kind, (ndcg, top) = model_type(model), ("ndcg", data.n_products) if cross_domain else ("ndcg@10", 10)
    results = {}
    for at, (group, share) in enumerate(shares.items()):
        if not kind.missing(train := thinned(split.train, cross_domain, share, seed)):
            fitted = kind(**settings).fit(train, seed, step(progress, at, len(shares), group))
            lists = rank(fitted, split.test, top).products
            results[group] = {
                ndcg: list_metrics(lists, split.truth, top)["ndcg"],
                "recall@3": list_metrics(lists, split.truth, 3)["recall"],
            }
    if {"50%", "100%"} <= set(results):
        results[LAST_DOUBLING] = {name: values - results["50%"][name] for name, values in results["100%"].items()}
    bootstrap = Bootstrap(len(split.rows))
    return tidy(
        (model, group, metric, *bootstrap.interval(values))
        for group, metrics in results.items()
        for metric, values in metrics.items()
    )


def by_share(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Models by shares of the data."""
    rows = table[table.metric == metric]
    wide = rows.pivot(index="model", columns="group", values="value").reindex(rows.model.unique())
    return wide[[label for label in SHARE_GROUPS if label in wide]]


def loss_with_least(wide: pd.DataFrame) -> pd.Series:
    """For each model of `by_share`, how far the smallest share falls short of its best one: 0 or negative."""
    return wide.iloc[:, 0] / wide.max(axis=1) - 1


def gain_over_others(wide: pd.DataFrame, model: str) -> pd.Series:
    """At each share of `by_share`, one model's relative lead over the best of the rest."""
    return wide.loc[model] / wide.drop(index=model).max() - 1


def more_data_verdict(table: pd.DataFrame) -> str | None:
    """Whether the best model still gained from the last doubling of the customers."""
    gains = table[(table.group == LAST_DOUBLING) & table.metric.str.startswith("ndcg") & ~table.model.isin(YARDSTICKS)]
    if gains.empty:
        return None
    wide = by_share(table, gains.metric.iloc[0]).loc[gains.model]
    best = str(wide["100%"].idxmax())
    gain, title, before = gains.set_index("model").loc[best], model_type(best).title, wide.loc[best, "50%"]
    doubling = "from half of the customers to all"
    if gain.low > 0:
        return f"More data should help: {title}, the top model, still gained {gain.value / before:.1%} {doubling}."
    if gain.high > SMALL_GAIN * before:
        return f"It is too close to tell whether more data would help: {title}'s change {doubling} may be chance."
    return f"More of the same data would change little: {title}, the top model, gains next to nothing {doubling}."
