import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from recsys.data.demo import generate, generator
from recsys.data.importing import load
from recsys.errors import UserError


def same(first, second):
    return all(first[name].equals(second[name]) for name in first)


def test_a_seed_repeats_whatever_the_piece_size(monkeypatch):
    first = generate(100, seed=1)
    monkeypatch.setattr(generator, "_PIECE", 7)
    assert same(first, generate(100, seed=1)) and not same(first, generate(100, seed=2))


@pytest.mark.parametrize(("signal", "related"), [(0, False), (1, True)])
def test_the_dial_decides_whether_a_profile_says_anything(signal, related):
    tables = generate(3000, signal=signal)
    people = tables["customers"].set_index("customer_id").life_stage
    for name, what in [("purchases", "product_id"), ("impressions", "query"), ("source_events", "item_id")]:
        first = tables[name].drop_duplicates("customer_id")
        counts = pd.crosstab(people[first.customer_id.astype("str")].to_numpy(), first[what].to_numpy())
        assert (chi2_contingency(counts).pvalue < 1e-3) == related, name


def test_it_looks_like_an_insurer(demo):
    assert demo.n_products == 40 and demo.bought.nnz == len(demo.purchases)
    assert 0.1 < (~demo.has_history).mean() < 0.2
    assert (~demo.has_history & demo.has_source).any()
    assert 0 < demo.bought.nnz - demo.owned.nnz < 0.1 * demo.bought.nnz
    assert 0.05 < demo.impressions.clicks.mean() < 0.3
    assert demo.purchases.date.max() <= demo.today
    assert (list(demo.contact), (demo.products.margin < demo.products.price).all()) == (["phone", "email"], True)


def test_small_sizes():
    assert len(load(**generate(10))) == 10
    with pytest.raises(UserError, match="at least one"):
        generate(0)
