import numpy as np
import pandas as pd
import pytest

from recsys.data.importing import load
from recsys.data.splits import Split, by_products
from recsys.models.deepfm import basket_training
from recsys.models.deepfm.model import DeepFM, _click_weight
from recsys.models.quality import validation_score
from recsys.models.ranking import recommend
from recsys.models.registry import MODELS


@pytest.fixture(scope="module")
def planted(shop):
    """A goes with B and C with D; northerners take X and southerners Y; eye colour means nothing."""
    rng = np.random.default_rng(0)
    north, pair = rng.integers(2, size=(2, 800))
    baskets = [["AB", "CD"][p] + "YX"[n] for n, p in zip(north, pair, strict=True)]
    data = shop(baskets, region=np.array(["south", "north"])[north], eyes=rng.choice(["blue", "brown"], 800))
    return data, DeepFM(steps=150).fit(data)


def first_offer(model, data, profile, products):
    return recommend(model, data.prospect(profile, [data.product_row(product) for product in products])).iloc[0]


def test_a_holding_is_learned_and_named(planted):
    offer = first_offer(planted[1], planted[0], {"region": "north", "eyes": "blue"}, "CX")
    assert offer.product_id == "D"
    assert offer.reason.startswith("Their purchase of C points")


def test_an_attribute_is_learned_and_named(planted):
    data, model = planted
    offer = first_offer(model, data, {"region": "south", "eyes": "blue"}, "")
    assert (offer.product_id, offer.route) == ("Y", "profile")
    assert offer.reason.startswith("Their region (south) points")
    reasons = model.explain(data.prospect({"region": "south", "eyes": "blue"}), data.product_row("X"))
    weights = {reason.text: reason.weight for reason in reasons}
    assert weights["Their region (south) lowered the score."] < -1
    assert all(abs(weight) < 0.3 for text, weight in weights.items() if "eyes" in text)
    assert "Pairing their region (south) with X lowered the score." in weights


def test_scores_are_shares_of_the_next_purchase(planted):
    data, model = planted
    np.testing.assert_allclose(recommend(model, data, top=6).groupby("customer_id").score.sum(), 1, atol=1e-4)


def test_training_stops_early_within_its_budget(shop):
    rng = np.random.default_rng(0)
    data = shop(["".join(rng.choice(list("ABCDEFGH"), 3, replace=False)) for _ in range(300)])
    assert DeepFM(steps=7).fit(data).state.basket.curve.steps == [7]
    assert DeepFM().fit(data).state.basket.curve.steps[-1] < 500


def test_with_dates_the_latest_purchase_says_what_comes_next():
    rows = [
        (f"c{number}", product, pd.Timestamp("2020") + pd.Timedelta(days=number % 50 + day))
        for number in range(400)
        for product, day in zip(["ABX", "BAY"][number % 2], (0, 400, 410), strict=True)
    ]
    rows += [("asks", "A", pd.Timestamp("2020-02-01")), ("asks", "B", pd.Timestamp("2021-04-01"))]
    rows += [("asks too", "B", pd.Timestamp("2020-02-01")), ("asks too", "A", pd.Timestamp("2021-04-01"))]
    data = load(purchases=pd.DataFrame(rows, columns=["customer_id", "product_id", "date"]))
    assert recommend(DeepFM(steps=150).fit(data), data.take([0, 1]), top=1).product_id.tolist() == ["X", "Y"]


@pytest.mark.parametrize("full_softmax", [5000, 4])
def test_a_customer_who_owns_everything_does_not_hang_training(shop, monkeypatch, full_softmax):
    monkeypatch.setattr(basket_training, "_FULL_SOFTMAX", full_softmax)
    monkeypatch.setattr(basket_training, "_SAMPLED", 3)
    data = shop(["ABCDEF"] * 5 + ["AB", "CD", "EF"] * 60)
    model = DeepFM(steps=60).fit(data)
    assert recommend(model, data.take([0])).empty
    assert [first_offer(model, data, {}, held).product_id for held in "ACE"] == ["B", "D", "F"]


def test_declined_offers_lower_the_product_for_similar_customers(shop):
    data = shop(["AB", "AC", "A"] * 100)
    refused = data.with_events("declined", np.arange(2, 300, 3), data.product_row("B"), data.today)
    before, after = (DeepFM(steps=100).fit(each).score(data.take([2])).values[0, 1] for each in (data, refused))
    assert before == pytest.approx(0.5, abs=0.1)
    assert after < before - 0.1


def test_clicks_get_weight_only_where_they_help(shop):
    data, rng = shop(["A"] * 299 + ["ABCDEF"]), np.random.default_rng(0)
    hidden = pd.DataFrame({"customer": np.arange(299), "product": rng.integers(1, 6, 299)})
    split = Split(data, hidden, "planted")
    noise = rng.normal(size=(299, 6))
    informed = split.truth.toarray() * 2 + rng.normal(size=(299, 6))
    assert _click_weight(informed, noise * 9, split) == 0
    assert _click_weight(noise, informed, split) >= 0.75


@pytest.mark.slow
def test_real_insurer_accuracy(real_data):
    split = by_products(load(holdings=real_data / "zimnat.csv"), seed=11, cold_share=0.2)
    ours, hybrid = (MODELS[name]().fit(split.train).score(split.test).values for name in ("deepfm", "hybrid"))
    for among in (split.test.has_history, ~split.test.has_history):
        assert validation_score(ours, split, among) > validation_score(hybrid, split, among) + 0.02
