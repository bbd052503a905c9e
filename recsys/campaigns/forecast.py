"""Numbers that compare across customers: the chance of buying anything, times which product it would be."""

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy import optimize, special

from recsys.campaigns.activity import activity, known_then
from recsys.campaigns.backtest import Backtest
from recsys.data.dataset import Dataset
from recsys.data.dates import to_days
from recsys.data.splits import Split, as_of, by_products, by_time
from recsys.errors import UserError
from recsys.models.arrays import Array
from recsys.models.base import Model, buyer_shares
from recsys.models.baselines.best_sellers import recent_shares
from recsys.models.ranking import offerable
from recsys.progress import Progress, silent, within

_MOST_CUSTOMERS = 100_000
_BACKTEST_CELLS = 2**22
_LEAST_BUYERS = 10


class Choice(BaseModel):
    """Which product a buyer takes: a softmax over the model's score and the product's recent sales."""

    weights: list[float]  # a pair for customers without purchases, then a pair for those with
    picks: float  # new products a buyer
    sales: Array  # log shares

    @classmethod
    def fit(cls, model: Model, split: Split, sales_now: np.ndarray) -> "Choice":
        split = Split(split.train, split.hidden, split.method, most=5000)
        scores, sales = _log_scores(model, split.test), _log_sales(split.train)
        truth = split.truth.toarray() * np.isfinite(scores)
        if np.count_nonzero(truth.any(axis=1)) < _LEAST_BUYERS:
            raise UserError("Too few purchases to calibrate on. Choose a longer period, or import more data.")

        def loss(weights: np.ndarray) -> float:
            shares = _shares(scores, sales, weights, split.test.has_history)
            # The small penalty settles a pair that no calibration customer informs.
            return float(-np.log(shares[truth > 0] + 1e-12).sum() + ((weights - 0.5) ** 2).sum())

        best = optimize.minimize(
            loss, np.full(4, 0.5), method="L-BFGS-B", bounds=[(0.05, 10), (0, 3)] * 2, options={"maxiter": 20}
        )
        return cls(weights=best.x.tolist(), picks=split.truth.sum() / len(split.rows), sales=sales_now)

    def given_a_purchase(self, model: Model, data: Dataset) -> np.ndarray:
        shares = _shares(_log_scores(model, data), self.sales, np.array(self.weights), data.has_history)
        return 1 - (1 - shares) ** self.picks


class Forecast(BaseModel):
    """With dates, the chance of buying within `period` days. Without, a fit, which forecasts no sales."""

    period: int | None
    activity: Array  # a customer
    choice: Choice
    backtest: Backtest

    @property
    def measure(self) -> str:
        return "chance" if self.period else "fit"

    def chances(self, model: Model, customers: Dataset, rows: np.ndarray) -> np.ndarray:
        """For the customers at `rows` of the data that the forecast was made on. 0 where there is no offer."""
        return self.activity[rows, None] * self.choice.given_a_purchase(model, customers)


def _log_scores(model: Model, data: Dataset) -> np.ndarray:
    values = offerable(model.score(data).values, data)
    if model.log_scores:
        return values
    floor = 1e-4 * values.max(axis=1, keepdims=True, initial=1e-20)
    return np.where(np.isfinite(values), np.log(np.maximum(values, floor)), -np.inf)


def _log_sales(data: Dataset) -> np.ndarray:
    return np.log((recent_shares(data, 45) if data.has_timeline else buyer_shares(data)) + 0.01 / data.n_products)


def _shares(scores: np.ndarray, sales: np.ndarray, weights: np.ndarray, has_history: np.ndarray) -> np.ndarray:
    own = weights.reshape(2, 2)[has_history.astype(int)]
    with np.errstate(invalid="ignore"):  # a customer who holds everything has no softmax
        return np.nan_to_num(special.softmax(own[:, :1] * scores + own[:, 1:] * sales, axis=1))


def fit_forecast(model: Model, data: Dataset, period: int, seed: int = 0, progress: Progress = silent) -> Forecast:
    """Calibration needs purchases that the model has not seen, so a twin of it is trained on less data."""
    if data.purchases.empty:
        raise UserError("A campaign needs purchases or a holdings sheet to calibrate on. Import one first.")
    sample = data.sample(_MOST_CUSTOMERS, seed)
    twin = type(model)(model.settings)
    if not data.has_timeline:
        return _undated(twin, data, sample, seed, progress)
    tomorrow, length = data.latest + pd.Timedelta(days=1), pd.Timedelta(days=period)
    if (days := (tomorrow - data.purchases.date.min()).days) < 3 * period:
        raise UserError(
            f"The purchases span {days} days, and a period needs three times its length. Choose {days // 3} days or fewer."
        )
    start = tomorrow - length
    last, before = by_time(sample, start, period), by_time(sample, start - length, period)
    twin.fit(before.train, seed, within(progress, 0, 0.7, "replaying the past"))
    progress(0.7, "checking on the last period")
    rows = _backtest_rows(np.flatnonzero(known_then(last.train, sample)), data, seed)
    then = activity(last.train, start, period, seed)[rows]
    chances = then[:, None] * Choice.fit(twin, before, _log_sales(last.train)).given_a_purchase(
        twin, last.train.take(rows)
    )
    progress(0.85, "estimating who will buy")
    return Forecast(
        period=period,
        activity=activity(as_of(data, tomorrow), tomorrow, period, seed).astype(np.float32),
        choice=Choice.fit(twin, last, _log_sales(data)),
        backtest=_backtest(last, rows, chances, then, f"the {period} days from {start:%d %B %Y}"),
    )


def _undated(twin: Model, data: Dataset, sample: Dataset, seed: int, progress: Progress) -> Forecast:
    split = by_products(sample, seed, cold_share=0.05)
    split = Split(split.train, split.hidden.sample(frac=1, random_state=seed).drop_duplicates("customer"), split.method)
    twin.fit(split.train, seed, within(progress, 0, 0.9, "training without some products"))
    taught = split.hidden.customer % 2 == 0
    choice = Choice.fit(twin, Split(split.train, split.hidden[taught], split.method), _log_sales(data))
    rows = _backtest_rows(split.hidden.customer[~taught].to_numpy(), data, seed)
    chances = choice.given_a_purchase(twin, split.train.take(rows))
    backtest = _backtest(split, rows, chances, np.ones(len(rows)), "products hidden at random")
    return Forecast(period=None, activity=np.ones(len(data), np.float32), choice=choice, backtest=backtest)


def _backtest_rows(rows: np.ndarray, data: Dataset, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(rows)[: max(_BACKTEST_CELLS // data.n_products, 200)])


def _backtest(split: Split, rows: np.ndarray, chances: np.ndarray, active: np.ndarray, tested_on: str) -> Backtest:
    last_purchase = np.full(len(split.train), np.nan)
    np.fmax.at(last_purchase, split.train.purchases.customer, to_days(split.train.purchases.date))
    return Backtest(
        tested_on=tested_on,
        chances=chances.astype(np.float32),
        activity=active,
        bought=split.train.matrix(split.hidden)[rows],
        best_sellers=buyer_shares(split.train),
        last_purchase=last_purchase[rows],
    )
