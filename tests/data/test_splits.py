from dataclasses import replace

import numpy as np
import pandas as pd

from recsys.data.dataset import EVENTS
from recsys.data.splits import as_of, by_products, by_time, holdout

CUTOFF = pd.Timestamp("2024-01-01")
SALES = """
    customer,product,date,end date
    a,X,2023-01-01,2024-03-01
    a,X,2024-03-02,
    a,Y,2024-01-01,
    b,X,2022-01-01,2022-12-31
    b,X,2024-01-10,
    b,Z,2024-02-01,
    c,Z,2023-12-31,
    """


def test_the_truth_is_what_was_added_and_not_what_was_renewed(run):
    data = run(purchases=SALES).data
    split = by_time(data, CUTOFF)
    assert split.hidden.to_numpy().tolist() == [[0, 1], [1, 0], [1, 2]]
    assert split.truth.toarray().tolist() == [[0, 1, 0], [1, 0, 1]]
    assert split.test.owned.toarray().tolist() == [[1, 0, 0], [0, 0, 0]]
    assert by_time(data, CUTOFF, days=31).hidden.to_numpy().tolist() == [[0, 1], [1, 0]]


def test_no_date_from_the_cutoff_on_is_visible(demo):
    train = holdout(demo, seed=0).train
    assert train.latest < train.today < demo.today
    for name in EVENTS:
        assert not (getattr(train, name).select_dtypes("datetime") >= train.today).any(axis=None)


def test_the_training_part_does_not_depend_on_the_future(demo):
    cutoff = demo.latest - pd.Timedelta(days=200)
    sales = demo.purchases
    changed = sales.assign(end_date=sales.end_date.mask(~(sales.end_date < cutoff), demo.today))
    other = replace(demo, purchases=changed[sales.date < cutoff], latest=cutoff)
    pd.testing.assert_frame_equal(as_of(demo, cutoff).purchases, as_of(other, cutoff).purchases)
    assert as_of(demo, cutoff).latest == as_of(other, cutoff).latest


def test_hidden_and_visible_products_make_up_the_whole(demo):
    split = by_products(demo, seed=1)
    hidden, visible = demo.matrix(split.hidden).toarray(), split.train.bought.toarray()
    np.testing.assert_array_equal(hidden + visible, demo.bought.toarray())
    cold = hidden.any(axis=1) & ~visible.any(axis=1)
    assert 30 < cold.sum() < 80 and hidden[~cold].sum(axis=1).max() == 1
    assert not cold[split.train.impressions.customer].any()
    assert len(split.train.source_events) == len(demo.source_events)


def test_a_share_of_products_is_hidden(run):
    data = run(purchases=pd.DataFrame({"customer": np.arange(400) // 4, "product": np.arange(400) % 4})).data
    assert set(by_products(data, 0, share=0.5, cold_share=0).truth.sum(axis=1)) == {2}


def test_splits_repeat_by_seed_and_a_split_of_a_split_is_fresh(demo):
    split = by_products(demo, 0)
    assert split.hidden.equals(by_products(demo, 0).hidden) and not split.hidden.equals(by_products(demo, 1).hidden)
    inner = by_products(split.train, 0)
    assert (~inner.test.has_history).sum() > 25
    assert np.isin(inner.rows, split.rows).mean() < 0.4
