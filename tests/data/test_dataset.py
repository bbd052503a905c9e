import numpy as np
import pandas as pd
import pytest

from recsys.data.dataset import EVENTS, spans
from recsys.data.dates import to_days
from recsys.errors import UserError

SALES = """
    customer,product,date,end date
    a,X,2020-01-01,2020-12-31
    a,X,2021-01-15,2021-12-31
    a,X,2023-01-01,
    a,Y,2022-12-22,2022-12-25
    b,Y,,
    """


def day(text):
    return float(to_days(pd.Timestamp(text)))


def test_spans():
    at, owners = spans(np.array([5, 2, 0]), np.array([7, 2, 1]))
    assert (at.tolist(), owners.tolist()) == ([5, 6, 0], [0, 0, 2])


def test_bought_owned_and_decayed(run):
    data = run(purchases=SALES).data
    assert data.bought.toarray().tolist() == [[1, 1], [0, 1]]
    assert data.owned.toarray().tolist() == [[1, 0], [0, 1]]
    assert data.decayed(5).toarray().tolist() == [[1, 0.25], [0, 0.5]]


def test_a_renewal_continues_a_holding_and_a_return_starts_one(run):
    assert run(purchases=SALES).data.acquisitions.to_numpy().tolist() == [
        [0, 0, day("2020-01-01"), day("2021-12-31")],
        [0, 1, day("2022-12-22"), day("2022-12-25")],
        [0, 0, day("2023-01-01"), np.inf],
        [1, 1, -np.inf, np.inf],
    ]


def test_a_snapshot_has_no_timeline(run, demo):
    assert demo.has_timeline
    assert not run(
        purchases="customer,product,date\na,X,2020-01-01\na,Y,2020-01-01\nb,X,2021-01-01\n"
    ).data.has_timeline


def test_take_equals_filtering_by_hand(demo):
    rows = [17, 3, 3, 599]
    taken = demo.take(rows)
    for name in EVENTS:
        events = getattr(demo, name)
        plain = pd.concat(events[events.customer == row].assign(customer=at) for at, row in enumerate(rows))
        pd.testing.assert_frame_equal(getattr(taken, name), plain.reset_index(drop=True), check_dtype=False)
        pd.testing.assert_frame_equal(getattr(demo.between(5, 9), name), getattr(demo.take(range(5, 9)), name))


def test_another_catalogue_is_matched_by_id(run):
    assert run(purchases=SALES).data.with_catalogue(["Z", "Y"]).bought.toarray().tolist() == [[0, 1], [0, 1]]


def test_every_id_is_found_and_no_other(run):
    ids = ["007", "7", "a", "B", "é", "李"]
    data = run(purchases=pd.DataFrame({"customer": ids, "product": "X"})).data
    assert [data.customers.customer_id[data.row_of(wanted)] for wanted in ids] == ids
    with pytest.raises(UserError, match="no customer 'b'"):
        data.row_of("b")


def test_age_from_a_birth_date(run):
    thirty = pd.Timestamp.today().normalize() - pd.DateOffset(years=30)
    customers = pd.DataFrame({"id": ["a", "b"], "Date of birth": [thirty, thirty + pd.Timedelta(days=2)]})
    assert run(purchases=SALES, customers=customers).data.ages.tolist() == [30, 29]
