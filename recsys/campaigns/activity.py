"""The chance that a customer takes any new product within a period, learned from earlier periods."""

import numpy as np
import pandas as pd

from recsys.data.dataset import Dataset
from recsys.data.dates import to_days
from recsys.data.features import Fields
from recsys.data.splits import by_time

_MOST_PERIODS = 16
_MOST_ROWS = 400_000
_MOST_PRODUCTS = 20
_MOST_FIELDS = 30
_YEAR = 365.25


def traced(data: Dataset) -> np.ndarray:
    """Who has left any trace. Of the others, nothing shows that the business knew them before they bought."""
    return data.has_history | data.has_source | (np.bincount(data.impressions.customer, minlength=len(data)) > 0)


def _features(data: Dataset, today: pd.Timestamp, products: np.ndarray, fields: Fields) -> np.ndarray:
    count, sales = len(data), data.purchases
    customers, ages = sales.customer.to_numpy(), to_days(today) - to_days(sales.date)

    def least(owners: np.ndarray, values: np.ndarray, size: int = count) -> np.ndarray:
        lowest = np.full(size, np.nan)
        np.fmin.at(lowest, owners, values)
        return lowest

    def recent(events: pd.DataFrame, days: int) -> np.ndarray:
        return np.bincount(events.customer, ~(to_days(today) - to_days(events.date) > days), count)

    last, first = least(customers, ages), -least(customers, -ages)
    earlier = ages > last[customers]
    place = pd.Index(products).get_indexer(sales["product"])
    by_product = least(
        (customers * len(products) + place)[place >= 0], np.nan_to_num(ages[place >= 0], nan=1e4), count * len(products)
    )
    clicked = data.impressions[data.impressions.clicks > 0]
    columns = [
        *(last, first, least(customers[earlier], ages[earlier]) - last, last % _YEAR, first % _YEAR),
        np.diff(data.bought.indptr),
        np.diff(data.owned.indptr),
        *(recent(events, days) for events in (sales, data.source_events, clicked) for days in (90, 10**6)),
        by_product.reshape(count, -1),
        fields.encode(data.profile),
    ]
    return np.nan_to_num(np.column_stack(columns).astype(np.float32), nan=-1)


def activity(data: Dataset, today: pd.Timestamp, period: int, seed: int) -> np.ndarray:
    """Each customer's chance for the `period` days from `today`. `data` holds nothing from `today` on."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    span = (today - data.purchases.date.min()).days - period
    gaps = np.unique(np.linspace(0, min(span * 0.85, 2 * _YEAR), _MOST_PERIODS).astype(int))
    sample = data.sample(_MOST_ROWS // 8, seed)
    products = np.argsort(-data.bought.sum(axis=0), kind="stable")[:_MOST_PRODUCTS]
    fields = Fields(fields=Fields.fit(sample.profile, bands=12, most=30).fields[:_MOST_FIELDS])
    untraced = ~traced(data)
    tables, labels, owners = [], [], []
    for gap in gaps:
        start = today - pd.Timedelta(days=period + int(gap))
        split = by_time(sample, start, period)
        rows = np.flatnonzero(traced(split.train) | untraced.any())
        tables.append(_features(split.train, start, products, fields)[rows])
        labels.append(np.isin(rows, split.hidden.customer))
        owners.append(rows)
    table, bought = np.concatenate(tables), np.concatenate(labels)
    # Periods overlap, so stopping is checked on other customers, not on other rows.
    checked = (np.random.default_rng(seed).random(len(sample)) < 0.15)[np.concatenate(owners)]
    if any(len(np.unique(bought[part])) < 2 for part in (checked, ~checked)):
        return np.full(len(data), (bought.sum() + 0.5) / (len(bought) + 1), np.float32)
    trees = HistGradientBoostingClassifier(
        max_iter=300, learning_rate=0.06, max_depth=4, min_samples_leaf=200, early_stopping=True, random_state=seed
    )
    trees.fit(table[~checked], bought[~checked], X_val=table[checked], y_val=bought[checked])
    chances = np.concatenate(
        [trees.predict_proba(_features(chunk, today, products, fields))[:, 1] for _, chunk in data.chunks()]
    )
    if untraced.any():
        # Many lists gain a customer only with their first purchase, so past prospects look keener than they were.
        chances[untraced] *= min(np.median(chances[~untraced]) / chances[untraced].mean(), 1)
    return chances.astype(np.float32)
