from collections import Counter

import numpy as np
import pandas as pd
import pytest

from recsys.data.importing import load
from recsys.models.hybrid.neighbours import Neighbours, distinct_baskets


@pytest.fixture(scope="module")
def baskets():
    rng = np.random.default_rng(0)
    return ["".join(sorted(rng.choice(list("ABCDEF"), rng.integers(1, 5), replace=False))) for _ in range(300)]


def test_distinct_baskets_come_commonest_first(shop):
    _, examples, of_customer = distinct_baskets(shop(["A", "BA", "AB", "", "AB", "A"]))
    assert examples.tolist() == [1, 0, 3]
    assert of_customer.tolist() == [1, 0, 0, 2, 0, 1]


def test_votes_equal_a_loop_over_customers(shop, baskets):
    data = shop(baskets)
    votes = Neighbours.fit(data, clusters=3, seed=0).vote(data.bought[:20], count=1000, searched=3)
    for row, own in enumerate(map(set, baskets[:20])):
        others = [other for other in map(set, baskets) if other & own and other - own]
        weights = np.array([(len(own & other) / np.sqrt(len(own) * len(other))) ** 3 for other in others])
        takers = np.array([[product in other for product in "ABCDEF"] for other in others])
        np.testing.assert_allclose(votes.shares.toarray()[row], weights @ takers / weights.sum(), atol=2e-3)
        assert votes.takers.toarray()[row].tolist() == takers.sum(axis=0).tolist()
        assert votes.crowds[row] == len(others)


def test_only_the_nearest_baskets_vote_and_identical_ones_do_not(shop):
    data = shop(["AB"] * 50 + ["ABC"] * 2 + ["AD"] * 9)
    votes = Neighbours.fit(data, clusters=1, seed=0).vote(data.bought[:1], count=1, searched=1)
    assert votes.shares.toarray().tolist() == [[1, 1, 1, 0]]
    assert votes.crowds.tolist() == [2]


def test_searching_one_cluster_finds_only_its_members(shop):
    data = shop(["AB", "ABC"] * 20 + ["XY", "XYZ", "AXYZ"] * 20)
    neighbours = Neighbours.fit(data, clusters=2, seed=0)
    assert sorted(Counter(neighbours.clusters).values()) == [2, 3]
    crowds = [neighbours.vote(data.bought[:1], 10, searched).crowds[0] for searched in (1, 2)]
    assert crowds == [20, 40]


def test_a_purchase_two_years_old_counts_half():
    rows = [("old", "A", "2018-01-01"), ("old", "B", "2018-01-02"), ("new", "A", "2018-01-01")]
    rows += [("new", "C", "2020-01-02"), ("asking", "A", "2018-01-01")]
    data = load(purchases=pd.DataFrame(rows, columns=["customer_id", "product_id", "date"]))
    shares = Neighbours.fit(data, 1, 0).vote(data.bought[[data.row_of("asking")]], 5, 1).shares.toarray()[0]
    assert shares[1] / shares[2] == pytest.approx(0.5, abs=0.01)
