import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from recsys.data.demo import generate
from recsys.data.importing import load
from recsys.data.splits import Split, by_time, without_customers
from recsys.errors import UserError
from recsys.models.base import Route
from recsys.models.dcdir.model import Dcdir
from recsys.models.dcdir.settings import DcdirSettings
from recsys.models.dcdir.source_items import sample_for_mapping
from recsys.models.files import load_model
from recsys.models.quality import list_quality
from recsys.models.ranking import offerable, recommend
from recsys.models.registry import MODELS

THEMES = np.array(["car", "pet", "trip"])


def suited_share(model, data, route):
    """How often the first offer has the theme of the customer's planted taste."""
    offers = recommend(model, data, top=1).query("route == @route.label")
    return (offers.product_id.str.split().str[0] == THEMES[offers.customer_id.str[1:].astype(int) % 3]).mean()


@pytest.mark.parametrize("name", ["dcdir", "dcdir-v1", "dcdir-v2", "emcdr-gru", "bpr", "gru4rec", "emcdr-bpr"])
def test_a_planted_taste_is_found_for_cold_customers_and_for_holders(name, planted):
    data = load(**planted)
    model = MODELS[name](steps=50, size=16).fit(data)
    assert suited_share(model, data, Route.OTHER_DOMAIN) > 0.9
    assert suited_share(model, data, Route.OWN_HISTORY) > 0.9


def test_the_paper_preset_finds_it_through_the_mapping_loss_alone(planted):
    data = load(**planted)
    model = Dcdir(DcdirSettings.of({"steps": 160, "rate": 0.01, "size": 16}, "paper")).fit(data)
    assert suited_share(model, data, Route.OTHER_DOMAIN) > 0.8


@pytest.mark.parametrize("lack", ["item text", "dates", "graph", "second policies"])
def test_thin_data_is_normal(lack, planted):
    sales = planted["purchases"]
    changes = {
        "item text": {"source_items": planted["source_items"].assign(description="")},
        "dates": {"purchases": sales.drop(columns="date")},
        "graph": {"products": planted["products"][["product_id"]]},
        "second policies": {"purchases": sales.drop_duplicates("customer_id")},
    }
    data = load(**planted | changes[lack])
    model = Dcdir(steps=40, size=16).fit(data)
    assert suited_share(model, data, Route.OTHER_DOMAIN) > 0.9
    assert recommend(model, data).reason.str.endswith(".").all()


def test_notes_count_the_overlap_and_the_products_that_no_path_reaches(planted):
    alone = pd.DataFrame({"product_id": ["boat"], "features": ["hull"], "needs": ["sail"]})
    model = Dcdir(steps=1).fit(load(**planted | {"products": pd.concat([planted["products"], alone])}))
    assert model.notes() == [
        "150 customers are in both lines of business.",
        "No path of the knowledge graph reaches 1 of 10 products.",
    ]


def test_with_gensim_an_item_s_vector_comes_from_its_words(planted):
    planted["source_items"].loc[lambda items: items.item_id.isin(["car-0", "pet-0"]), "description"] = "gift card"
    items = Dcdir(steps=1).fit(load(**planted)).state.knowledge.items
    vectors = dict(zip(items.index.ids, items.vectors.tolist(), strict=True))
    assert vectors["car-0"] == vectors["pet-0"] != vectors["car-1"]  # the two have no buyer in common


@pytest.fixture
def without_gensim(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)


@pytest.mark.parametrize(("preset", "changes"), [("default", {"steps": 50}), ("paper", {"steps": 160, "rate": 0.01})])
def test_without_gensim_the_planted_taste_is_found_from_buyers(preset, changes, planted, without_gensim):
    data = load(**planted)
    model = Dcdir(DcdirSettings.of({"size": 16, **changes}, preset)).fit(data)
    assert suited_share(model, data, Route.OTHER_DOMAIN) > 0.8


def test_without_gensim_items_with_the_same_buyers_come_close(planted, without_gensim):
    items = Dcdir(steps=1).fit(load(**planted)).state.knowledge.items
    themes = np.array([item.partition("-")[0] for item in items.index.ids])
    likeness = items.vectors @ items.vectors.T
    same_theme = themes[:, None] == themes
    assert likeness[same_theme].min() > likeness[~same_theme].max()


def test_without_gensim_a_shop_of_one_item_trains(planted, without_gensim):
    data = load(**planted | {"source_events": planted["source_events"].assign(item_id="car-0")})
    assert np.isfinite(Dcdir(steps=5).fit(data).score(data).values).all()


def test_a_model_trained_without_gensim_says_so_wherever_it_is_loaded(planted, file_of, monkeypatch):
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "gensim", None)
        file = file_of(Dcdir(steps=1).fit(load(**planted)))
    note = load_model(file)[0].notes()[1]
    assert "without their words" in note and "python -m recsys add-gensim" in note


def test_ids_that_differ_by_leading_zeros_are_named_as_the_cause(planted):
    for table, width in (("purchases", 5), ("source_events", 0)):
        planted[table]["customer_id"] = planted[table].customer_id.str[1:].str.zfill(width)
    with pytest.raises(UserError, match="zeros"):
        Dcdir().fit(load(**planted))


def test_path_shares_and_the_bias_add_up_to_the_score(demo, fitted):
    model = fitted("dcdir")
    with_paths = 0
    for row in np.flatnonzero(demo.has_history)[:12]:
        customer = demo.take([row])
        scores = model.score(customer).values[0]
        for product in range(0, demo.n_products, 7):
            reasons = model.explain(customer, product)
            assert sum(reason.weight or 0 for reason in reasons) == pytest.approx(scores[product], abs=1e-4)
            paths = [reason.path for reason in reasons if reason.path]
            assert all(customer.bought[0, path[0]] and path[0] != path[-1] == product for path in paths)
            with_paths += len(paths) > 1
    assert with_paths > 30


@pytest.mark.parametrize("events", [5, 70])
def test_a_purchase_s_effect_is_what_the_score_loses_without_it(events, demo, fitted):
    model, row = fitted("dcdir"), np.flatnonzero(~demo.has_history)[0]
    shopping = demo.source_events.sample(events, random_state=0).assign(customer=np.int32(0)).reset_index(drop=True)
    shopping.loc[1, "item"] = shopping.loc[3, "item"]
    customer = replace(demo.take([row]), source_events=shopping)

    def above_average(shopper):
        scores = model.score(shopper).values[0]
        return scores[4] - scores.mean()

    expected = {
        demo.source_items.description[item]: above_average(customer)
        - above_average(replace(customer, source_events=shopping[shopping["item"] != item]))
        for item in shopping["item"].unique()
    }
    main, *others = model.explain(customer, 4)
    effects = {reason.label.split("“")[1][:-1]: reason.weight for reason in others if reason.in_score}
    assert effects == pytest.approx(expected, abs=1e-5)
    assert f"“{max(expected, key=expected.get)}”" in main.text
    assert [reason for reason in others if reason.path] == [reason for reason in others if not reason.in_score] != []


@pytest.mark.parametrize("name", ["dcdir", "gru4rec", "emcdr-bpr"])
def test_changing_held_out_purchases_changes_no_score(name, planted):
    sales = planted["purchases"]
    hidden = sales.customer_id.isin(["c40", "c41", "c42"]) | (sales.date >= "2024-02-01")
    scores = []
    for table in (sales, sales.assign(product_id=sales.product_id.mask(hidden, "pet 0"))):
        data = load(**planted | {"purchases": table})
        train = by_time(data, pd.Timestamp("2024-02-01")).train
        train = without_customers(train, np.array([data.row_of(f"c{number}") for number in (40, 41, 42)]))
        scores.append(MODELS[name](steps=10, size=8).fit(train).score(train).values)
    np.testing.assert_array_equal(*scores)


@pytest.mark.slow
@pytest.mark.parametrize(("signal", "wins"), [(0, False), (1, True)])
def test_it_beats_best_sellers_only_where_the_data_has_signal(signal, wins):
    data = load(**generate(3000, seed=1, signal=signal))
    cold = np.flatnonzero(data.has_history & data.has_source)[::3]
    split = Split(without_customers(data, cold), data.purchases[data.purchases.customer.isin(cold)], "cold start")
    ours, popular = (
        list_quality(offerable(MODELS[name]().fit(split.train).score(split.test).values, split.test), split.truth)
        for name in ("dcdir", "popular")
    )
    gains = ours - popular
    assert (gains.mean() > 2 * gains.std() / np.sqrt(len(gains))) == wins


def with_hubs(planted, products, hubs):
    """A catalogue in which every product has every hub feature."""
    ids = [*planted["products"].product_id, *(f"p{number}" for number in range(products - 9))]
    features = [f"own {number % 97}; " + "; ".join(f"hub {hub}" for hub in range(hubs)) for number in range(products)]
    return load(**planted | {"products": pd.DataFrame({"product_id": ids, "features": features, "needs": "all; any"})})


@pytest.mark.parametrize(("products", "hubs", "limit"), [(2000, 5, "500 products"), (500, 60, "path steps")])
def test_a_graph_that_is_too_large_is_refused_before_training_with_the_limit_named(products, hubs, limit, planted):
    def progress(done, note):
        raise AssertionError("training began")

    with pytest.raises(UserError, match=limit):
        Dcdir().fit(with_hubs(planted, products, hubs), progress=progress)


@pytest.mark.parametrize("name", ["bpr", "gru4rec"])
def test_baselines_without_a_graph_cope_with_a_wide_catalogue(name, planted):
    data = with_hubs(planted, 5000, 1)
    assert suited_share(MODELS[name](steps=50, size=16).fit(data), data, Route.OTHER_DOMAIN) > 0.9


def test_a_sample_keeps_the_few_customers_of_both_businesses(planted):
    planted["source_events"] = planted["source_events"].query("customer_id in ['c50', 'c51', 'c52', 'c53', 'c54']")
    sample = sample_for_mapping(load(**planted), 30, seed=0)
    assert (len(sample), (sample.has_history & sample.has_source).sum()) == (30, 5)
