"""How quality depends on the amount of training data: DCDIR's Tables 2 and 3, and their one-domain form."""

from typing import Any

import numpy as np
import pandas as pd

from recsys.data.dataset import Dataset
from recsys.data.splits import Split, holdout, without_customers
from recsys.evaluation.metrics import Bootstrap, list_metrics, tidy
from recsys.models.ranking import rank
from recsys.models.registry import model_type
from recsys.progress import Progress

SHARES = (0.1, 0.2, 0.5, 1.0)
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
    group: str,
    share: float,
    cross_domain: bool,
    split_seed: int,
    seed: int,
    **settings: Any,
) -> pd.DataFrame:
    """Empty where the model cannot train on so little. Across domains NDCG is uncut, as in the paper."""
    data = data.sample(_MOST_CUSTOMERS, split_seed)
    split = cold_split(data, split_seed) if cross_domain else holdout(data, split_seed)
    train, kind = thinned(split.train, cross_domain, share, seed), model_type(model)
    if kind.missing(train) or not len(split.rows):
        return tidy([])
    top = data.n_products if cross_domain else 10
    lists = rank(kind(**settings).fit(train, seed, progress), split.test, top).products
    results = {
        "ndcg" if cross_domain else "ndcg@10": list_metrics(lists, split.truth, top)["ndcg"],
        "recall@3": list_metrics(lists, split.truth, 3)["recall"],
    }
    bootstrap = Bootstrap(len(lists))
    return tidy((model, group, metric, *bootstrap.interval(values)) for metric, values in results.items())


def by_share(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Models by shares of the data."""
    rows = table[table.metric == metric]
    wide = rows.pivot(index="model", columns="group", values="value").reindex(rows.model.unique())
    return wide[[label for share in SHARES if (label := f"{share:.0%}") in wide]]


def more_data_verdict(table: pd.DataFrame) -> str | None:
    """Whether the best model still gained from the last doubling, by more than its interval's half-width."""
    metric = str(table.metric.iloc[0])
    wide = (
        by_share(table, metric)
        .drop(index=["random", "popular"], errors="ignore")
        .reindex(columns=["50%", "100%"])
        .dropna()
    )
    if wide.empty:
        return None
    best = str(wide["100%"].idxmax())
    row = table[(table.model == best) & (table.group == "100%") & (table.metric == metric)].iloc[0]
    gain, title = row.value - wide.loc[best, "50%"], model_type(best).title
    if gain > (row.high - row.low) / 2:
        return f"More data should help: {title} still gained {gain / wide.loc[best, '50%']:.0%} from half of the customers to all."
    return (
        f"More of the same data would change little: {title} does about as well with half of the customers as with all."
    )
