import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.campaigns.allocation import Limits
from recsys.campaigns.control import CALL, CONTROL, calls_and_control, fairly_rounded, selection_size


@pytest.mark.parametrize(("capacity", "share", "size"), [(500, 0.2, 625), (70, 0.3, 100), (1, 0.2, 2), (9, 0, 9)])
def test_the_control_group_comes_on_top(capacity, share, size):
    assert selection_size(capacity, share) == size


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 7), st.integers(1, 7), st.integers(1, 13))
def test_rounding_keeps_every_sum(seed, rows, columns, unit):
    rng = np.random.default_rng(seed)
    numerators = rng.integers(30, size=(rows, columns))
    error = fairly_rounded(numerators, unit, rng) * unit - numerators
    assert all(np.abs(error.sum(axis)).max() < unit for axis in ((), 0, 1, None))


def test_rounding_is_right_on_average():
    rng, numerators = np.random.default_rng(0), np.array([[1, 8, 3], [4, 0, 9], [6, 2, 2]])
    mean = np.mean([fairly_rounded(numerators, 5, rng) for _ in range(1500)], axis=0)
    assert mean == pytest.approx(numerators / 5, abs=0.045)


def test_every_selected_customer_has_the_same_chance_under_tight_limits():
    each = np.arange(60)
    offers = pd.DataFrame({"customer": each, "product": each % 3, "owner": each % 4, "value": 100.0 - each})
    limits, rng = Limits(10, np.array([1, 3, np.inf]), np.array([1, 2, 3, 4.0])), np.random.default_rng(0)
    draws = [calls_and_control(offers, limits, 15, rng) for _ in range(200)]
    for draw in draws:
        left = limits.left_after(draw[draw.group == CALL])
        assert left.capacity == 0
        assert min(*left.products, *left.owners) >= 0
    chosen = pd.concat(draws)
    measured = chosen[chosen.measured]
    assert (measured.customer.value_counts() == len(draws)).all()  # the lot has no say in who is selected
    assert (measured.group == CONTROL).groupby(measured.customer).mean().to_numpy() == pytest.approx(1 / 3, abs=0.1)
    assert set(chosen.group[~chosen.measured]) == {CALL}
