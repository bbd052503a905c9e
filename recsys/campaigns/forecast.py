"""Numbers that compare across customers: the chance of buying anything, times which product it would be."""

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy import optimize

from recsys.campaigns.activity import activity, traced
from recsys.campaigns.backtest import Backtest
from recsys.campaigns.brief import SHORTEST_PERIOD
from recsys.data.dataset import Dataset
from recsys.data.splits import Split, as_of, by_products, by_time
from recsys.errors import UserError
from recsys.models.arrays import Array
from recsys.models.base import Model, buyer_shares
from recsys.models.baselines.best_sellers import recent_shares
from recsys.models.ranking import offerable
from recsys.progress import Progress, silent, within

_MOST_CUSTOMERS = 100_000
_LEAST_BUYERS = 10
_LEAST_SHARE = 1e-4  # of a customer's top score
_USUAL_WEIGHTS = np.array([0.3, 0.3, 0.5])


class Choice(BaseModel):
    """Which products a buyer takes: a softmax over the model's score and the product's recent sales."""

    weights: Array  # of each of `_terms`; a row for customers without purchases, then a row for those with
    picks: Array  # new products a buyer, for the same two groups
    sales: Array  # log shares

    @classmethod
    def fit(cls, model: Model, split: Split) -> Choice:
        split = Split(split.train, split.hidden, split.method, most=_most_rows(split.train))
        if len(split.rows) < _LEAST_BUYERS:
            raise UserError(
                "Too few purchases to calibrate on. Import more data or, with dates, choose a longer period."
            )
        sales = _log_sales(split.train)
        terms, closed = _terms(model, split.test, sales)
        truth = split.truth.toarray() * ~closed
        groups = [split.test.has_history == has_history for has_history in (False, True)]
        # A group with few buyers borrows from all.
        groups = [group if group.sum() >= _LEAST_BUYERS else np.ones_like(group) for group in groups]
        return cls(
            weights=np.array([_fit_weights(terms[:, group], closed[group], truth[group]) for group in groups]),
            picks=np.array([truth[group].sum() / group.sum() for group in groups]),
            sales=sales,
        )

    def selling_as(self, data: Dataset) -> Choice:
        """The same calibration, with the product sales of later data."""
        return self.model_copy(update={"sales": _log_sales(data)})

    def given_a_purchase(self, model: Model, data: Dataset) -> np.ndarray:
        terms, closed = _terms(model, data, self.sales)
        group = data.has_history.astype(int)
        shares = _shares(np.einsum("ct,tcp->cp", self.weights[group].astype(np.float32), terms), closed)
        return np.minimum(shares * self.picks[group, None].astype(np.float32), 1)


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


def _terms(model: Model, data: Dataset, sales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the softmax weighs, as terms by customers by products; and which products a customer holds.

    The log score suits a model whose scores are shares. The standardised one, with its long tail tamed, suits the rest.
    """
    closed = np.isinf(offerable(np.zeros((len(data), data.n_products), np.float32), data))
    scores = model.score(data).values
    scored = np.isfinite(scores) & ~closed
    if model.log_scores:
        least = scores.min(axis=1, keepdims=True, where=scored, initial=scores.max(where=scored, initial=0))
        logs = scores = np.where(scored, scores, least)
    else:
        scores = np.where(scored, scores, 0)
        logs = np.log(np.maximum(scores / scores.max(axis=1, keepdims=True, initial=1e-20), _LEAST_SHARE))
    standardised = (scores - scores.mean(axis=1, keepdims=True)) / scores.std(axis=1, keepdims=True).clip(min=1e-12)
    terms = [logs - logs.mean(axis=1, keepdims=True), np.arcsinh(standardised), np.broadcast_to(sales, logs.shape)]
    return np.stack(terms, dtype=np.float32), closed


def _log_sales(data: Dataset) -> np.ndarray:
    return np.log((recent_shares(data, 45) if data.has_timeline else buyer_shares(data)) + 0.01 / data.n_products)


def _shares(logits: np.ndarray, closed: np.ndarray) -> np.ndarray:
    """Above 0 for every open product, so that a campaign can offer any; all 0 for a customer who holds everything."""
    logits[closed] = -1e30
    shares = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30)) * ~closed
    return shares / shares.sum(axis=1, keepdims=True).clip(min=1)


def _fit_weights(terms: np.ndarray, closed: np.ndarray, truth: np.ndarray) -> np.ndarray:
    flat, picks = terms.reshape(len(terms), -1), truth.sum(axis=1, keepdims=True)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        shares = _shares((weights.astype(np.float32) @ flat).reshape(truth.shape), closed)
        away = weights - _USUAL_WEIGHTS  # a small penalty settles what the buyers leave open
        slope = flat @ (shares * picks - truth).ravel() + 2 * away
        return float(away @ away - np.log(shares[truth > 0], dtype=float).sum()), slope

    # The bounds keep a higher score from ever meaning a lower chance.
    bounds = [(0, 10), (0.01, 10), (0, 3)]
    return optimize.minimize(loss, _USUAL_WEIGHTS, jac=True, bounds=bounds, options={"maxiter": 30}).x


def fit_forecast(model: Model, data: Dataset, period: int, seed: int = 0, progress: Progress = silent) -> Forecast:
    """Calibration needs purchases that the model has not seen, so a twin of it is trained on less data.

    The backtest does all of this one period earlier, and sees nothing of the period that it is checked on.
    """
    if data.purchases.empty:
        raise UserError("A campaign needs purchases or a holdings sheet to calibrate on. Import one first.")
    sample, twin = data.sample(_MOST_CUSTOMERS, seed), type(model)(model.settings)
    tomorrow, length = data.latest + pd.Timedelta(days=1), pd.Timedelta(days=period)
    days = (tomorrow - data.purchases.date.min()).days
    if not data.has_timeline or days < 3 * SHORTEST_PERIOD:
        return _undated(twin, data, sample, seed, progress)
    if days < 3 * period:
        raise UserError(
            f"The purchases span {days} days, and must span three periods. Choose a period of {days // 3} days or less."
        )
    start = tomorrow - length
    last, before = by_time(sample, start, period), by_time(sample, start - length, period)
    earlier = Choice.fit(twin.fit(before.train, seed, within(progress, 0, 0.4, "replaying the past")), before)
    twin.fit(last.train, seed, within(progress, 0.4, 0.8, "replaying the last period"))
    progress(0.8, "checking on the last period")
    rows = _backtest_rows(np.flatnonzero(traced(last.train)), data, seed)
    choices = earlier.selling_as(last.train).given_a_purchase(twin, last.train.take(rows))
    chances = activity(last.train, start, period, seed)[rows, None] * choices
    progress(0.9, "estimating who will buy")
    return Forecast(
        period=period,
        activity=activity(as_of(data, tomorrow), tomorrow, period, seed),
        choice=Choice.fit(twin, last).selling_as(data),
        backtest=Backtest.of(last, rows, chances, f"the {period} days from {start:%d %B %Y}", dated=True),
    )


def _undated(twin: Model, data: Dataset, sample: Dataset, seed: int, progress: Progress) -> Forecast:
    """Half of the customers who lost a product calibrate the fit, and the other half test it."""
    split = by_products(sample, seed, cold_share=0.05)
    split = Split(split.train, split.hidden.sample(frac=1, random_state=seed).drop_duplicates("customer"), split.method)
    twin.fit(split.train, seed, within(progress, 0, 0.9, "training without some products"))
    choice = Choice.fit(twin, Split(split.train, split.hidden[::2], split.method))
    rows = _backtest_rows(split.hidden.customer[1::2].to_numpy(), data, seed)
    chances = choice.given_a_purchase(twin, split.train.take(rows))
    backtest = Backtest.of(split, rows, chances, "products hidden at random", dated=False)
    return Forecast(
        period=None, activity=np.ones(len(data), np.float32), choice=choice.selling_as(data), backtest=backtest
    )


def _backtest_rows(rows: np.ndarray, data: Dataset, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(rows)[: _most_rows(data)])


def _most_rows(data: Dataset) -> int:
    return max(2**22 // data.n_products, 200)
