import numpy as np
import pandas as pd
import pytest

from recsys.data.importing import load
from recsys.data.splits import by_products
from recsys.models.base import Route
from recsys.models.hybrid import model as hybrid
from recsys.models.hybrid.model import Hybrid
from recsys.models.hybrid.settings import HybridSettings
from recsys.models.quality import validation_score
from recsys.models.ranking import recommend
from recsys.models.registry import MODELS

PLANTED = ["AB"] * 30 + ["AC"] * 10 + ["CD"] * 60 + ["A"]


def test_data_with_no_rules_and_no_attributes_trains_and_says_so(shop):
    data = shop(["A", "B", "B", "C", ""] * 10)
    model = Hybrid().fit(data)
    no_segments, no_rules = model.notes()
    assert "no usable attributes" in no_segments
    assert "No rule was found" in no_rules
    offers = recommend(model, data.take([0, 4]))
    assert offers.product_id.tolist() == ["B", "C", "B", "A", "C"]
    assert offers.reason[0] == "Ranked by overall sales: 50% of buying customers took it."


def test_the_neighbour_reason_quotes_true_counts(shop):
    data = shop(PLANTED)
    model = Hybrid(rules="off").fit(data)
    reasons = model.explain(data.take([100]), data.product_row("B"))
    assert reasons[0].text == "Of 40 customers who have similar products and took something else too, 75% chose this."
    assert [reason.in_score for reason in reasons] == [True, False]
    assert "left out of the score" in model.notes()[-1]


def test_a_telling_rule_is_the_reason(shop):
    data = shop(PLANTED)
    first = recommend(Hybrid(HybridSettings.of({}, "paper")).fit(data), data.take([100])).iloc[0]
    assert first.product_id == "B"
    assert first.reason == "Customers with A are 2.5 times as likely to hold B: 73% do, against 30% overall."


def test_a_negative_rule_lowers_only_its_effect(shop):
    data = shop(PLANTED)
    fixed = {"rules": "on", "neighbours": 10, "searched": 8}
    on, off = (Hybrid(negative_rules=use, **fixed).fit(data) for use in ("on", "off"))
    off.state.recipe = on.state.recipe.model_copy(update={"negative": False})
    off.state.ready.keys = on.state.ready.keys = np.arange(len(on.state.ready.keys))  # nothing is worked out ahead
    ratios = on.score(data.take([100])).values[0] / off.score(data.take([100])).values[0]
    assert ratios == pytest.approx([1, 1, ((10 / 41) / (70 / 101)) ** 0.5, 0.05**0.5], rel=1e-4)
    assert "seldom hold D" in on.explain(data.take([100]), 3)[-1].text


def test_baskets_worked_out_ahead_equal_those_worked_out_on_demand(demo, fitted, monkeypatch):
    ahead = fitted("hybrid")
    monkeypatch.setattr(hybrid, "_READY_CELLS", demo.n_products)
    on_demand = Hybrid().fit(demo, seed=1)
    assert len(on_demand.state.ready.keys) == 1 < len(ahead.state.ready.keys)
    pd.testing.assert_frame_equal(recommend(on_demand, demo, 10), recommend(ahead, demo, 10))


def test_validation_widens_the_search_where_one_cluster_misleads(shop):
    data = shop(["AB", "CD", "EF", "AG", "CH"] * 100 + ["A", "C", "E"] * 30)
    assert Hybrid().fit(data).state.recipe.searched > 1


def test_routes_follow_what_is_known(demo, fitted):
    assert (fitted("hybrid").routes(demo) == np.where(demo.has_history, Route.OWN_HISTORY, Route.SEGMENT)).all()


@pytest.mark.slow
def test_real_insurer_accuracy(real_data):
    split = by_products(load(holdings=real_data / "zimnat.csv"), seed=11, cold_share=0.2)
    scores = {name: MODELS[name]().fit(split.train).score(split.test).values for name in ("hybrid", "ease", "popular")}
    warm, cold = (
        {name: validation_score(values, split, among) for name, values in scores.items()}
        for among in (split.test.has_history, ~split.test.has_history)
    )
    assert warm["hybrid"] > warm["ease"] - 0.003
    assert cold["hybrid"] > cold["popular"] + 0.01
