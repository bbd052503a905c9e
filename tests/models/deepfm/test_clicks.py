from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from recsys.data.importing import load
from recsys.models.deepfm.click_fields import ClickFields, LogSplit
from recsys.models.deepfm.click_methods import predict_clicks
from recsys.models.deepfm.clustering import ObjectClusters
from recsys.models.deepfm.model import DeepFM
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.models.ranking import recommend
from recsys.progress import silent


@pytest.fixture(scope="module")
def data(click_log):
    return click_log()


def auc_of(method, data):
    split = LogSplit.of(data)
    return roc_auc_score(split.test.clicks, predict_clicks(method, data, split, DeepFMSettings(), 0, silent).logits)


def test_planted_clusters_are_recovered(data):
    clusters = ObjectClusters.fit(data.impressions, data.n_products, most=3, seed=0)
    assert adjusted_rand_score(np.arange(18) // 6, clusters.of_product) == 1
    assert adjusted_rand_score([int(query[1:]) // 6 for query in clusters.query.values], clusters.of_query[1:]) == 1
    assert adjusted_rand_score(np.arange(600) % 3, clusters.of_customer(data)) > 0.98


def test_clicks_never_enter_the_clusters(data):
    logs = (data.impressions, data.impressions.assign(clicks=1 - data.impressions.clicks))
    first, second = (ObjectClusters.fit(log, data.n_products, 6, 0) for log in logs)
    assert (first.shown != second.shown).nnz == 0
    assert first.of_product.tolist() == second.of_product.tolist()


def test_the_papers_form_has_clusters_in_place_of_ids(data):
    fields = ClickFields.fit(data, DeepFMSettings.of({}, "paper"), 0)
    assert [field.column for field in fields.all] == [
        "customer cluster",
        "attribute:device",
        "query cluster",
        "product cluster",
    ]


@pytest.mark.parametrize("dated", [False, True])
def test_the_log_is_cut_in_time_or_file_order(dated):
    log = pd.DataFrame({"customer_id": [f"c{number % 7}" for number in range(100)], "product_id": "A", "clicks": 0})
    split = LogSplit.of(load(impressions=log.assign(date=pd.date_range("2024", periods=100)[::-1]) if dated else log))
    assert [len(part) for part in (split.train, split.validation, split.test)] == [80, 10, 10]
    assert sorted(split.test.position) == list(range(10) if dated else range(90, 100))


def test_a_planted_interaction_is_learned_and_is_beyond_logistic_regression(data):
    assert auc_of("deepfm", data) > 0.69  # the true rates give 0.74
    assert auc_of("fm", data) > 0.69
    assert auc_of("logistic", data) < 0.56


@pytest.mark.parametrize("method", ["deepfm", "cd-mdtf", "deepfm+cvae"])
def test_labels_with_no_signal_give_chance_auc(click_log, method):
    assert auc_of(method, click_log(20_000, signal=False)) == pytest.approx(0.5, abs=0.04)


def test_offers_are_ranked_by_click_rate_in_the_chosen_context(data):
    model = DeepFM().fit(data)
    for parity, device in enumerate(["phone", "desktop"]):
        offers = recommend(model, replace(data.take([0]), context=(("attribute:device", device),)))
        assert [int(product[1:]) % 2 for product in offers.product_id] == [parity] * 3
        assert offers.score.between(0.35, 0.7).all()
        assert set(offers.reason) == {f"They are likelier to click on it, given the device ({device})."}
    customer = replace(data.take([0]), context=(("attribute:device", "phone"),))
    weights = {reason.label: reason.weight for reason in model.explain(customer, 1)}
    assert weights["Pairing the device (phone) with the product itself"] < 0


def test_a_row_weighs_as_many_as_its_impressions():
    rows = [(f"c{number}", "AB"[number % 2], *[(1, 1), (0, 9)][number % 4 == 0]) for number in range(400)]
    data = load(impressions=pd.DataFrame(rows, columns=["customer_id", "product_id", "clicks", "impressions"]))
    assert DeepFM().fit(data).score(data.take([0])).values[0, 0] == pytest.approx(0.1, abs=0.03)


def test_declined_offers_count_as_impressions_without_a_click(data):
    refused = data.with_events("declined", np.arange(600), 4, data.today)
    before, after = (DeepFM().fit(each).score(data).values.mean(axis=0) for each in (data, refused))
    assert after[4] / after.mean() < 0.85 * before[4] / before.mean()
