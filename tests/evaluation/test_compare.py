from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from recsys.data.demo import generate
from recsys.data.importing import load
from recsys.data.splits import holdout
from recsys.errors import UserError
from recsys.evaluation.compare import GAIN, GAP, TIMES, compare
from recsys.evaluation.metrics import COLUMNS, tidy
from recsys.evaluation.protocols import evaluate, without_curves
from recsys.evaluation.verdict import figures, verdict
from recsys.models.registry import MAIN


def untimed(table):
    return table[~table.metric.isin(TIMES)]


def pairs(data, events):
    return set(zip(data.customers.customer_id.take(events.customer), events["product"], strict=True))


@pytest.fixture(scope="module")
def table(demo):
    return evaluate("compare", demo, ["ease", "hybrid"])


@pytest.fixture(scope="module")
def bundles():
    """Everyone holds one of four sets of three products, so the rest of a set gives a hidden one away."""
    rows = [(f"C{customer}", f"P{customer % 4 * 3 + part}") for customer in range(600) for part in range(3)]
    return load(purchases=pd.DataFrame(rows, columns=["customer_id", "product_id"]))


def test_every_model_has_every_figure_on_the_same_customers(table):
    assert list(without_curves(table)) == COLUMNS
    everyone, existing, new = (figures(table, group) for group in ("all", "existing", "new"))
    assert everyone.index.tolist() == ["random", "popular", "ease", "hybrid"]
    assert everyone.notna().all(axis=None)
    assert everyone.customers.nunique() == 1
    totals = [group["ndcg@10"] * group.customers for group in (everyone, existing, new)]
    assert totals[0].tolist() == pytest.approx((totals[1] + totals[2]).tolist())
    assert new.fallback["ease"] == 1
    assert {group.partition(":")[0] for group in table.group} >= {"segment", "product", "overlap"}


def test_best_sellers_score_as_a_plain_loop_says(demo, table):
    split, ids = holdout(demo, 0), demo.customers.customer_id
    order = np.argsort(-split.train.bought.sum(axis=0), kind="stable")
    held = pairs(demo, split.train.purchases[split.train.purchases.end_date.isna()])
    hits = [
        bool(set(wanted) & set([product for product in order if (ids[customer], product) not in held][:3]))
        for customer, wanted in split.hidden.groupby("customer")["product"]
    ]
    assert figures(table, "all").loc["popular", "hit@3"] == pytest.approx(np.mean(hits))


def test_a_second_evaluation_gives_identical_figures(demo, table):
    again = evaluate("compare", demo, ["ease", "hybrid"])
    pd.testing.assert_frame_equal(untimed(again), untimed(table), check_exact=True)


def test_nothing_fitted_or_scored_sees_the_test_period(demo, seen):
    compare(demo, ["recent", "ease"])
    cutoff = holdout(demo, 0).train.today
    assert len(seen) > 4 and cutoff < demo.latest
    for data in seen:
        dates = [data.purchases.date, data.purchases.end_date, data.impressions.date, data.source_events.date]
        assert not (pd.concat(dates) >= cutoff).any()


def test_nothing_fitted_or_scored_sees_a_hidden_product(demo, seen):
    undated = replace(demo, purchases=demo.purchases.assign(date=demo.purchases.date.where(demo.purchases.index < 0)))
    compare(undated, ["ease"])
    hidden = pairs(undated, holdout(undated, 0).hidden)
    assert len(seen) > 3 and len(hidden) > 50
    assert not any(hidden & pairs(data, data.purchases) for data in seen)


def test_a_planted_pattern_wins(bundles):
    table = compare(bundles, ["ease"])
    judged = verdict(table)
    assert figures(table, "existing").loc["ease", "ndcg@10"] == 1
    assert judged.winner == "ease"
    assert "ranks best and beats best sellers" in judged.headline
    assert "most or all of your 12 products" in judged.details[-1]


def test_without_signal_nothing_beats_best_sellers():
    tables = generate(6000, signal=0)
    judged = verdict(compare(load(purchases=tables["purchases"]), ["recent", "ease"]))
    assert judged.winner is None
    assert judged.headline.endswith("no better than best sellers.")


@pytest.mark.slow
def test_without_signal_no_main_model_beats_best_sellers_and_figures_repeat():
    data = load(**generate(1500, signal=0))
    first, second = compare(data, MAIN), compare(data, MAIN)
    assert verdict(first).headline.startswith("Nothing beats best sellers")
    pd.testing.assert_frame_equal(untimed(first), untimed(second), check_exact=True)


def test_a_handful_of_customers_is_too_little_to_tell(bundles):
    assert "too little data to tell" in verdict(compare(bundles.take(range(60)), ["ease"])).headline


def test_yardsticks_alone_give_no_verdict(bundles):
    assert verdict(compare(bundles, ["popular"])).headline == "No model was compared with best sellers."


def made_up(**models):
    """A comparison from each model's hit@3, and its gain and gap as (value, low, high)."""
    models = {"random": (0.1, (-0.2,) * 3, (0.3,) * 3), "popular": (0.3, (0,) * 3, (0.1,) * 3)} | models
    names = ("hit@3", GAIN, GAP, "customers", "ndcg@10", "hit@10")
    table = tidy(
        (model, "all", name, *np.atleast_1d(figure))
        for model, given in models.items()
        for name, figure in zip(names, (*given, 500, 0.4, 0.6), strict=True)
    )
    table.attrs = {"split": "by time", "products": 40, "sampled": False, "left_out": []}
    return verdict(table)


def test_the_verdict_admits_a_narrow_lead():
    judged = made_up(auto=(0.4, (0.1, 0.05, 0.15), (0, 0, 0)), dcdir=(0.38, (0.09, 0.04, 0.14), (0.01, -0.01, 0.03)))
    assert judged.headline.endswith("40% of the customers who bought took one of its top three offers, against 30%.")
    assert "Its lead over DCDIR is small enough to be chance." in judged.details


@pytest.mark.parametrize(("gain", "small"), [(0.008, True), (0.02, False)])
def test_the_verdict_calls_a_small_gain_small(gain, small):
    assert ("by a small margin" in made_up(auto=(0.31, (gain, 0.005, 0.03), (0, 0, 0))).headline) == small


def test_the_verdict_quotes_no_figure_that_contradicts_it():
    assert "%" not in made_up(auto=(0.29, (0.02, 0.01, 0.03), (0, 0, 0))).headline


def test_the_verdict_calls_only_the_highest_score_best():
    judged = made_up(auto=(0.4, (0.1, -0.01, 0.2), (0, 0, 0)), dcdir=(0.35, (0.05, 0.04, 0.06), (0.05, -0.1, 0.2)))
    assert judged.winner == "dcdir"
    assert "ranks best" not in judged.headline
    assert not any("Its lead over Auto" in detail for detail in judged.details)


@pytest.mark.parametrize(
    ("protocol", "models", "message"),
    [
        ("best", [], "no protocol 'best'"),
        ("compare", ["magic"], "no model 'magic'"),
        ("compare", ["dcdir"], "DCDIR needs"),
        ("paths", [], "another line of business"),
    ],
)
def test_what_cannot_run_is_refused(bundles, protocol, models, message):
    with pytest.raises(UserError, match=message):
        evaluate(protocol, bundles, models)
