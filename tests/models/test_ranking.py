import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

from recsys.data import dataset
from recsys.data.importing import load
from recsys.models.base import in_blocks, percent, sentences, strongest
from recsys.models.baselines.best_sellers import Popular
from recsys.models.quality import list_quality, log_loss
from recsys.models.ranking import WIN_BACK, recommend, top_of

quickly = settings(max_examples=60, derandomize=True, deadline=None)
tied_scores = st.sampled_from([-np.inf, np.nan, -1.0, 0.0, 0.5, 2.0])


@quickly
@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=40), elements=tied_scores), st.integers(1, 45))
def test_the_top_equals_a_stable_sort(values, top):
    for row, listed in zip(values, top_of(values.copy(), top)[0], strict=True):
        expected = sorted(np.flatnonzero(np.isfinite(row)), key=lambda product: -row[product])[:top]
        assert listed.tolist() == expected + [-1] * (len(listed) - len(expected))


def test_lists_do_not_depend_on_the_chunk_size(demo, fitted, monkeypatch):
    whole = recommend(fitted("hybrid"), demo)
    monkeypatch.setattr(dataset, "chunk_size", lambda n_products: 77)
    pd.testing.assert_frame_equal(recommend(fitted("hybrid"), demo), whole)


def test_an_ended_product_returns_as_a_win_back_unless_renewed():
    purchases = pd.DataFrame(
        [("left", "A", "2020-01-01"), ("renewed", "A", "2020-01-01"), ("renewed", "A", None), ("other", "B", None)],
        columns=["customer_id", "product_id", "end_date"],
    )
    data = load(purchases=purchases)
    offers = recommend(Popular().fit(data), data)
    assert offers.groupby("customer_id").product_id.sum().to_dict() == {"left": "AB", "other": "A", "renewed": "B"}
    assert offers.reason.str.startswith(WIN_BACK).tolist() == [True, False, False, False]


def test_barred_products_are_left_out(shop):
    data = shop(["A", "B", "BC"])
    offers = recommend(Popular().fit(data), data, barred=lambda chunk: np.tile([False, True, False], (len(chunk), 1)))
    assert offers.groupby("customer_id").product_id.sum().tolist() == ["C", "AC", "A"]


def test_ndcg_by_hand():
    truth = sparse.csr_array([[0, 1, 1], [1, 0, 0]])
    quality = list_quality(np.array([[3.0, 2.0, 1.0], [-np.inf, 1.0, 2.0]]), truth)
    assert quality == pytest.approx([(1 / np.log2(3) + 1 / 2) / (1 + 1 / np.log2(3)), 0])


def test_log_loss_weighs_a_row_by_its_impressions():
    loss = log_loss(np.log([1 / 3, 1]), clicks=np.array([1, 0]), shown=np.array([4, 1]))
    assert loss == pytest.approx(-np.log([0.25, 0.75, 0.75, 0.75, 0.5]).mean())


@quickly
@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(0, 3))))
def test_each_distinct_sentence_is_written_once(keys):
    written = []
    texts = sentences(lambda *key: written.append(key) or str(key), *np.array(keys, int).reshape(-1, 2).T)
    assert texts.tolist() == [str(key) for key in keys]
    assert len(written) == len(set(keys))


def test_the_strongest_effect_must_be_positive():
    assert strongest(np.array([0, 0, 2, 3]), np.array([1.0, 2.0, -1.0, 0.5]), 4).tolist() == [1, -1, -1, 3]


def test_blocks_hold_the_customers_that_were_named(demo):
    rows, found = np.array([599, 3, 250, 3, 0]), np.empty(5, object)
    for block, at, own in in_blocks(demo, rows, 100):
        found[at] = block.customers.customer_id[own]
    assert found.tolist() == demo.customers.customer_id[rows].tolist()


def test_a_percentage_never_rounds_to_none_or_all():
    assert [percent(share) for share in (0, 0.005, 0.126, 0.996, 1)] == ["0%", "under 1%", "13%", "over 99%", "100%"]
