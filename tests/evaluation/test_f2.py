import numpy as np
import pandas as pd
import pytest

from recsys.data.importing import load
from recsys.errors import UserError
from recsys.evaluation.f2 import EQUAL_LENGTH, OWN_LENGTH, VARIANTS, f2_study


def shop(baskets):
    pairs = [(f"c{number}", product) for number, basket in enumerate(baskets) for product in basket]
    return load(purchases=pd.DataFrame(pairs, columns=["customer_id", "product_id"]))


def values(table, group):
    return table[table.group == group].pivot(index="model", columns="metric", values="value").loc[list(VARIANTS)]


def test_products_that_always_go_together_score_one():
    table = f2_study(shop(["AB", "CD", "EF"] * 100))
    for group in (OWN_LENGTH, EQUAL_LENGTH):
        assert np.allclose(values(table, group)[["precision", "recall", "f2", "list length"]], 1)


def test_two_equally_likely_products_are_both_offered():
    """Whichever of a pair is hidden, two products could be it: 5PR / (4P + R) with P = 1/2 and R = 1."""
    own = values(f2_study(shop(["AB", "BC", "CD", "DA"] * 100)), OWN_LENGTH)
    assert np.allclose(own[["precision", "recall", "f2", "list length"]], [0.5, 1, 5 / 6, 2])


def test_rules_lengthen_lists_and_negative_rules_shorten_them(demo):
    table = f2_study(demo)
    alone, with_rules, with_negative = values(table, OWN_LENGTH)["list length"]
    assert alone <= with_rules >= with_negative
    assert np.allclose(values(table, EQUAL_LENGTH)["list length"], with_rules)
    assert table.value.between(table.low - 1e-6, table.high + 1e-6).all()


def test_single_product_customers_are_refused():
    with pytest.raises(UserError, match="two or more products"):
        f2_study(shop(["A", "B"] * 50))


@pytest.mark.slow
def test_real_insurer(real_data):
    assert values(f2_study(load(holdings=real_data / "zimnat.csv")), OWN_LENGTH).f2.between(0.75, 0.95).all()
