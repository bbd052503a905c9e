from itertools import product as choices

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse

from recsys.campaigns.allocation import Limits, allocate, shortlist, worthwhile


def offers_of(values, owners, limits):
    rows, products = worthwhile(values, limits)
    return pd.DataFrame({"customer": rows, "product": products, "owner": owners[rows], "value": values[rows, products]})


def assert_within(chosen, limits):
    left = limits.left_after(chosen)
    assert chosen.customer.is_unique
    assert min(left.capacity, *left.products, *left.owners) >= 0


def brute_force(values, owners, limits):
    lists = np.array(list(choices(range(-1, values.shape[1]), repeat=len(values))))
    called = lists >= 0
    allowed = called.sum(axis=1) <= limits.capacity
    for product, most in enumerate(limits.products):
        allowed &= (lists == product).sum(axis=1) <= most
    for owner, most in enumerate(limits.owners):
        allowed &= called[:, owners == owner].sum(axis=1) <= most
    return (values[np.arange(len(values)), lists] * called).sum(axis=1)[allowed].max()


def limits_for(count):
    return st.lists(st.sampled_from([0, 1, 2, 3, np.inf]), min_size=count, max_size=count).map(
        lambda most: np.array(most, float)
    )


@settings(derandomize=True, deadline=None, max_examples=250)
@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 6), limits_for(3), limits_for(2), st.booleans())
def test_allocation_equals_brute_force(seed, customers, capacity, product_limits, owner_limits, ties):
    rng = np.random.default_rng(seed)
    values = rng.integers(4, size=(customers, 3)) if ties else (rng.random((customers, 3)) - 0.2).clip(min=0)
    owners, limits = rng.integers(2, size=customers), Limits(capacity, product_limits, owner_limits)
    chosen = allocate(offers_of(values, owners, limits), limits)
    assert_within(chosen, limits)
    assert chosen.value.sum() == pytest.approx(brute_force(values, owners, limits))


@pytest.mark.parametrize("seed", range(6))
def test_pruning_and_pricing_lose_nothing_against_the_whole_programme(seed):
    rng = np.random.default_rng(seed)
    values, owners = rng.lognormal(size=(300, 1)) * rng.lognormal(0, 0.3, (300, 8)), rng.integers(6, size=300)
    limits = Limits(40, rng.choice([2, 4, 9, np.inf], 8, p=[0.3, 0.3, 0.3, 0.1]), rng.choice([1, 5, 12, np.inf], 6))
    by_customer = sparse.kron(sparse.eye_array(300), np.ones((1, 8)))
    rows = [
        (by_customer, 1),
        (sparse.kron(np.ones((1, 300)), sparse.eye_array(8)), limits.products),
        (np.eye(6)[owners].T @ by_customer, limits.owners),
        (np.ones((1, values.size)), limits.capacity),
    ]
    best = optimize.milp(-values.ravel(), constraints=[(counted, 0, most) for counted, most in rows])
    chosen = allocate(offers_of(values, owners, limits), limits)
    assert_within(chosen, limits)
    assert chosen.value.sum() == pytest.approx(-best.fun)


def test_a_scarce_product_goes_to_whoever_has_no_good_alternative():
    limits = Limits(2, np.array([1, np.inf]), np.array([np.inf]))
    chosen = allocate(offers_of(np.array([[10.0, 9], [8, 1]]), np.zeros(2, int), limits), limits)
    assert chosen[["customer", "product"]].values.tolist() == [[0, 1], [1, 0]]


def test_a_nearly_worthless_offer_still_fills_the_capacity():
    limits = Limits(2, np.array([2.0, 2.0]), np.array([np.inf]))
    assert len(allocate(offers_of(np.array([[1, 0], [0, 1e-14], [0, 1e-15]]), np.zeros(3, int), limits), limits)) == 2


def test_the_shortlist_depends_on_the_capacity_and_not_on_the_customers():
    rng, limits = np.random.default_rng(0), Limits(10, np.array([3, np.inf, np.inf]), np.full(500, 5.0))
    assert len(shortlist(offers_of(rng.random((20_000, 3)), rng.integers(500, size=20_000), limits), limits)) == 20
