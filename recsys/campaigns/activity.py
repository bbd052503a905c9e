"""The chance that a customer takes any new product within a period, learned from earlier periods."""

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.data.dataset import Dataset
from recsys.data.dates import to_days
from recsys.data.features import Fields
from recsys.data.splits import by_time

_MOST_PERIODS = 12
_MOST_CUSTOMERS = 50_000
_MOST_PRODUCTS = 20
_MOST_FIELDS = 20
_YEAR = 365.25
_LONG_AGO = 10 * _YEAR  # the age of an event without a date
_PERIOD_HALF_LIFE = 180  # days; later periods say more about the next


def traced(data: Dataset) -> np.ndarray:
    """Who has left any trace. Of the others, nothing shows that the business knew them before they bought."""
    return data.has_history | data.has_source | (np.bincount(data.impressions.customer, minlength=len(data)) > 0)


def _ages(events: pd.DataFrame, today: pd.Timestamp) -> np.ndarray:
    return np.nan_to_num(to_days(today) - to_days(events.date), nan=_LONG_AGO)


def _habits(data: Dataset, today: pd.Timestamp, period: int) -> np.ndarray:
    """How lately, how often and how much each customer bought, in smooth terms."""

    def totals(events: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
        return np.bincount(events.customer, weights, len(data))

    sales, ages = data.purchases, _ages(data.purchases, today)
    last, first = np.full(len(data), _LONG_AGO), np.zeros(len(data))
    np.minimum.at(last, sales.customer, ages)
    np.maximum.at(first, sales.customer, ages)
    days = totals(sales, (np.diff(ages, prepend=-1) != 0) | (np.diff(sales.customer, prepend=-1) != 0))
    held, bought = np.diff(data.owned.indptr), np.diff(data.bought.indptr)
    anniversary = totals(sales, sales.date.notna().to_numpy() & (-ages % _YEAR < period) & (ages > _YEAR / 2)) > 0
    activity = [
        totals(events, 0.5 ** (_ages(events, today) / half_life))
        for events in (sales, data.source_events, data.impressions[data.impressions.clicks > 0])
        for half_life in (60, 250, np.inf)
    ]
    return np.column_stack(
        [
            *(np.log1p(count) for count in (last / 5 * data.has_history, first / 5, days, held, bought, *activity)),
            *(0.5 ** (last / half_life) for half_life in (7, 30, 120)),
            *(data.has_history, traced(data), days > 1, held > 1, anniversary),
        ]
    )


def _features(
    data: Dataset, today: pd.Timestamp, period: int, products: np.ndarray, fields: Fields
) -> sparse.csr_array:
    lately = data.matrix(data.purchases, 0.5 ** (_ages(data.purchases, today) / 60))
    codes = fields.encode(data.profile).T
    profile = [sparse.eye_array(size, format="csr")[code] for size, code in zip(fields.sizes, codes, strict=True)]
    parts = [sparse.csr_array(_habits(data, today, period)), data.owned[:, products], lately[:, products], *profile]
    return sparse.hstack(parts, "csr", np.float32)


def activity(data: Dataset, today: pd.Timestamp, period: int, seed: int) -> np.ndarray:
    """Each customer's chance for the `period` days from `today`. `data` holds nothing from `today` on."""
    from sklearn.linear_model import LogisticRegression

    span = (today - data.purchases.date.min()).days - period
    gaps = np.unique(np.linspace(0, min(span * 0.85, 2 * _YEAR), _MOST_PERIODS).astype(int))
    sample, untraced = data.sample(_MOST_CUSTOMERS, seed), ~traced(data)
    products = np.argsort(-data.bought.sum(axis=0), kind="stable")[:_MOST_PRODUCTS]
    fields = Fields(fields=Fields.fit(sample.profile, bands=6, most=12).fields[:_MOST_FIELDS])
    tables, labels, weights = [], [], []
    for gap in gaps:
        start = today - pd.Timedelta(days=period + int(gap))
        split = by_time(sample, start, period)
        rows = np.flatnonzero(traced(split.train) | untraced.any())
        tables.append(_features(split.train, start, period, products, fields)[rows])
        labels.append(np.isin(rows, split.hidden.customer))
        weights.append(np.full(len(rows), 0.5 ** (gap / _PERIOD_HALF_LIFE)))
    bought = np.concatenate(labels)
    if len(np.unique(bought)) < 2:
        return np.full(len(data), (bought.sum() + 0.5) / (len(bought) + 1), np.float32)
    regression = LogisticRegression(alpha=20, solver="newton-cholesky")
    regression.fit(sparse.vstack(tables, dtype=float), bought, np.concatenate(weights))
    chances = np.concatenate(
        [regression.predict_proba(_features(part, today, period, products, fields))[:, 1] for _, part in data.chunks()]
    )
    if untraced.any():
        # Many lists gain a customer only with their first purchase, so past prospects look keener than they were.
        chances[untraced] *= min(np.median(chances[~untraced]) / chances[untraced].mean(), 1)
    return chances.astype(np.float32)
