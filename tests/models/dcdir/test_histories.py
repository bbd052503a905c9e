import numpy as np
import pandas as pd

from recsys.data.importing import load
from recsys.models.histories import next_purchases, padded

ROWS = [("ann", "A", "2024-01-01"), ("ann", "B", "2024-02-01"), ("ann", "C", "2024-02-01"), ("bob", "C", "2024-03-01")]
PURCHASES = pd.DataFrame(ROWS, columns=["customer_id", "product_id", "date"])


def spelled(purchases, by_day):
    """Each example as "history>labels"."""
    data = load(purchases=purchases)
    examples, letters = next_purchases(data, by_day), np.array(data.product_ids)[data.acquisitions["product"]]
    return [
        ">".join("".join(letters[at[owners == example]]) for at, owners in (examples.history(9), examples.labels()))
        for example in range(len(examples))
    ]


def test_with_dates_a_history_is_strictly_earlier():
    assert spelled(PURCHASES, by_day=False) == [">A", "A>B", "A>C", ">C"]
    assert spelled(PURCHASES, by_day=True) == [">A", "A>BC", ">C"]


def test_without_dates_a_history_is_the_rest_of_the_basket():
    assert spelled(PURCHASES.drop(columns="date"), by_day=False) == ["BC>A", "AC>B", "AB>C", ">C"]


def test_padding_keeps_the_latest_values():
    assert padded(np.array([5, 6, 7, 8]), np.array([0, 0, 0, 2]), 3, most=2).tolist() == [[6, 7], [-1, -1], [8, -1]]
