from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from recsys.data.importing import load
from recsys.evaluation.clicks import BASE_RATE, auc, click_cell
from recsys.models.deepfm.click_fields import LogSplit
from recsys.models.deepfm.click_methods import METHODS, predict_clicks
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.progress import silent


def figures(table):
    return table[table.x.isna()].set_index("metric").value


def test_auc_counts_ties_as_half():
    assert auc(np.array([1, 2]), np.array([3, 1])) == pytest.approx((1 * 1.5 + 2 * 3.5) / 12)
    assert np.isnan(auc(np.array([0]), np.array([5])))


def test_the_base_rate_is_that_of_the_training_rows(demo):
    split, found = LogSplit.of(demo), figures(click_cell(demo, method=BASE_RATE))
    expected = metrics.log_loss(split.test.clicks, np.full(len(split.test), split.train.clicks.mean()))
    assert (found.auc, found.logloss) == pytest.approx((0.5, expected), abs=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_figures_equal_scikit_learns_and_owe_nothing_to_the_test_clicks(demo, method):
    split, found = LogSplit.of(demo), figures(click_cell(demo, method=method, steps=20))
    log = demo.impressions
    flipped = replace(
        demo, impressions=log.assign(clicks=log.clicks.mask(log.index.isin(split.test.index), 1 - log.clicks))
    )
    logits = predict_clicks(method, flipped, LogSplit.of(flipped), DeepFMSettings(steps=20), 0, silent).logits
    assert found.auc == pytest.approx(metrics.roc_auc_score(split.test.clicks, logits))
    assert found.logloss == pytest.approx(metrics.log_loss(split.test.clicks, 1 / (1 + np.exp(-logits))), rel=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_the_smallest_log_with_no_context_works(method):
    log = pd.DataFrame({"customer_id": [f"c{n}" for n in range(50)], "product_id": "A", "clicks": [0] * 49 + [1]})
    assert np.isfinite(figures(click_cell(load(impressions=log), method=method, steps=5)).logloss)


def test_the_curves_come_with_the_group_all_only(demo):
    table = click_cell(demo)
    assert set(table.group) == {"all", "roc", "calibration", "learning", "importance"}
    roc = table[table.group == "roc"]
    assert np.trapezoid(roc.value, roc.x) == pytest.approx(figures(table).auc, abs=0.02)
    assert set(click_cell(demo, group="layers 11", layers=11, embedding=1, rows=500).group) == {"layers 11"}
