from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from recsys.campaigns.activity import activity
from recsys.campaigns.backtest import BEST_SELLERS, OURS, RANDOM, RECENT, Backtest
from recsys.campaigns.brief import Brief
from recsys.campaigns.forecast import fit_forecast
from recsys.campaigns.planning import Sources, plan
from recsys.campaigns.policy import Policy
from recsys.data.demo import generate
from recsys.data.importing import load
from recsys.data.splits import by_time
from recsys.errors import UserError
from recsys.models.baselines.best_sellers import Popular
from recsys.models.baselines.ease import Ease


def days(count):
    return pd.Timedelta(days=count)


@pytest.fixture(scope="module")
def shop():
    """Customers of the kind `keen` add a product every 100 days on average, the others every 500."""
    rng, count = np.random.default_rng(0), 2000
    keen = np.arange(count) % 4 == 0
    day = rng.uniform(0, 300, (count, 1)) + (
        rng.exponential(size=(count, 30)) * np.where(keen, 100, 500)[:, None]
    ).cumsum(1)
    day = np.column_stack([rng.uniform(0, 50, count), day])
    rows, turns = np.nonzero(day < 900)
    ids = pd.Series([f"C{row:04}" for row in range(count)])
    sales = {
        "customer_id": ids[rows].to_numpy(),
        "product_id": [f"P{number}" for number in (rows + turns) % 40],
        "date": pd.Timestamp("2021-01-01") + pd.to_timedelta(day[rows, turns].astype(int), unit="D"),
    }
    people = pd.DataFrame({"customer_id": ids, "kind": np.where(keen, "keen", "calm")})
    return {"purchases": pd.DataFrame(sales), "customers": people}


def test_activity_finds_the_planted_chances(shop):
    data = load(**shop)
    chances, keen = activity(data, data.latest + days(1), 60, 0), data.profile.kind == "keen"
    assert chances[keen].mean() == pytest.approx(1 - np.exp(-60 / 100), abs=0.05)
    assert chances[~keen].mean() == pytest.approx(1 - np.exp(-60 / 500), abs=0.025)


def test_a_few_customers_without_purchases_do_not_look_like_sure_buyers():
    tables = generate(1500)
    sales, people = tables["purchases"], tables["customers"]
    listed = people.customer_id.isin(sales.customer_id)
    data = load(purchases=sales, customers=pd.concat([people[listed], people[~listed].head(3)]))
    chances = activity(data, data.latest + days(1), 90, 0)
    assert chances[~data.has_history].mean() <= np.median(chances[data.has_history]) + 1e-6


def test_chances_hold_in_a_later_period(shop):
    data = load(**shop)
    split = by_time(data, data.latest - days(59))
    model = Ease().fit(split.train)
    chances = fit_forecast(model, split.train, 60).chances(model, split.train, np.arange(len(data)))
    deciles = Backtest.of(split, np.arange(len(data)), chances, "later", dated=True).deciles()
    assert deciles.predicted.sum() == pytest.approx(deciles.actual.sum(), rel=0.15)
    assert deciles.predicted[:2].sum() == pytest.approx(deciles.actual[:2].sum(), rel=0.2)
    assert deciles.actual[0] > 3 * deciles.actual[9]


def test_the_backtest_never_sees_its_period(sources):
    data, sales = sources.data, sources.data.purchases
    late = sales.date > data.latest - days(90)
    changed = replace(data, purchases=sales.assign(product=sales["product"].mask(late, 39 - sales["product"])))
    backtest = fit_forecast(Ease().fit(changed), changed, 90).backtest
    np.testing.assert_array_equal(backtest.chances, sources.forecast.backtest.chances)
    assert (backtest.bought != sources.forecast.backtest.bought).nnz


def test_every_open_product_has_a_chance_and_no_held_one(sources):
    chances = sources.forecast.chances(sources.model, sources.data, np.arange(600))
    np.testing.assert_array_equal(chances > 0, sources.data.owned.toarray() == 0)
    assert chances.max() < 1


def test_without_dates_there_is_a_fit_and_no_sales_forecast():
    data = load(purchases=generate(2000)["purchases"][["customer_id", "product_id"]])
    model = Ease().fit(data)
    forecast = fit_forecast(model, data, 90)
    calls = plan(Sources(data, model, forecast, Policy()), Brief(capacity=20)).call_list
    assert (forecast.period, forecast.measure) == (None, "fit")
    assert "fit" in calls and not {"chance", "expected_value"} & set(calls)
    assert "took" not in forecast.backtest.sentence(np.ones(data.n_products), 0.1)
    deciles = forecast.backtest.deciles()
    assert deciles.predicted.sum() == pytest.approx(deciles.actual.sum(), rel=0.4)


def test_too_little_to_calibrate_on_is_refused(sources):
    with pytest.raises(UserError, match=r"Choose a period of 48\d days or less"):
        fit_forecast(sources.model, sources.data, 700)
    few = sources.data.take(range(12))
    with pytest.raises(UserError, match="Too few purchases"):
        fit_forecast(Popular().fit(few), few, 90)


def test_gains_by_hand():
    backtest = Backtest(
        tested_on="March",
        chances=np.array([[0.1, 0.4], [0.3, 0.1], [0.2, 0.0], [0.1, 0.01]]),
        dated=True,
        bought=sparse.csr_array([[0, 1], [0, 1], [1, 0], [0, 0]]),
        best_sellers=np.array([0.6, 0.4]),
        last_purchase=np.array([1, 2, 9, 9]),
    )
    values = np.array([10.0, 20.0])
    half = backtest.gains(values).query("share == 0.5").set_index("list")[["taken", "value", "buyers"]]
    assert half.loc[OURS].tolist() == [0.5, 10, 1]
    assert half.loc[RECENT].tolist() == [0.5, 5, 0.5]
    assert half.loc[BEST_SELLERS].tolist() == [0.25, 2.5, 0.75]
    assert half.loc[RANDOM].tolist() == [0.5, 7.5, 0.75]
    assert "top 50% of customers, 50.0% took" in backtest.sentence(values, 0.5)
    assert "not who is persuaded" in backtest.sentence(values, 0.5)
    assert backtest.gains(np.zeros(2)).empty
