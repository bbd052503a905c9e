import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from recsys.data.importing import load
from recsys.models.baselines.best_sellers import Popular, Random, Recent, recent_shares
from recsys.models.baselines.ease import Ease, solve_ease
from recsys.models.baselines.text_ridge import TextRidge
from recsys.models.ranking import recommend

END = pd.Timestamp("2024-12-31")


def dated(rows):
    """A data set from (customer, product, days before the end)."""
    sales = [(str(customer), product, END - pd.Timedelta(days=int(days))) for customer, product, days in rows]
    return load(purchases=pd.DataFrame(sales, columns=["customer_id", "product_id", "date"]))


def first_offer(model, customer):
    return recommend(model, customer, top=1).iloc[0]


def test_best_sellers_are_shares_of_buyers(shop):
    data = shop(["AB", "A", "AC", "AB", ""])
    offers = recommend(Popular().fit(data), data.take([4]))
    assert (offers.product_id.tolist(), offers.score.tolist()) == (["A", "B", "C"], [1, 0.5, 0.25])
    assert "50%" in offers.reason[1]


def test_random_lists_are_even_and_follow_the_seed(shop):
    data = shop(["ABCD"] + [""] * 2000)
    first, second = (recommend(Random().fit(data, seed), data, top=1).product_id for seed in (0, 1))
    assert first.value_counts().between(420, 580).all()
    assert 0.2 < (first == second).mean() < 0.3


def test_recent_shares_halve_with_age_and_leave_repeat_orders_out():
    data = dated([(1, "A", 20), (1, "A", 0), (2, "B", 10), (1, "C", 0)])
    assert recent_shares(data, half_life=10) == pytest.approx(np.array([0.25, 0.5, 1]) / 1.75)


def test_recent_and_ease_follow_a_change_of_fashion():
    rows = [(customer, "Base", 400) for customer in range(600)]
    rows += [(customer, "Old", 300 - customer // 2) for customer in range(300)]
    rows += [(customer, "New", (499 - customer) // 5) for customer in range(300, 500)]
    data = dated(rows)
    customer = data.take([data.row_of("599")])
    offers = [first_offer(kind().fit(data), customer).product_id for kind in (Popular, Recent, Ease)]
    assert offers == ["Old", "New", "New"]


def test_ease_equals_one_ridge_regression_a_product():
    holdings = (np.random.default_rng(0).random((40, 5)) < 0.4).astype(float)
    weights = solve_ease(sparse.csr_array(holdings), penalty=3)
    for product in range(5):
        others = np.delete(holdings, product, axis=1)
        plain = np.linalg.solve(others.T @ others + 3 * np.eye(4), others.T @ holdings[:, product])
        assert weights[:, product] == pytest.approx(np.insert(plain, product, 0), abs=1e-5)


def test_ease_offers_the_companion_and_names_the_holding_behind_it(shop):
    data = shop(["AB"] * 40 + ["CD"] * 90 + ["E"] * 20)
    model, customer = Ease().fit(data), data.prospect({}, [0, 4])
    offer = first_offer(model, customer)
    assert (offer.product_id, offer.reason) == ("B", "They took A, and its buyers tend to take this too.")
    assert model.explain(customer, 2)[0].text.startswith("Ranked by overall sales")


def test_ease_still_offers_products_beyond_those_it_models(shop):
    data = shop(["AB"] * 9 + ["C"] * 2 + ["D"])
    assert recommend(Ease(products=2).fit(data), data.prospect({}, [0])).product_id.tolist() == ["B", "C", "D"]


def test_text_ridge_carries_a_word_over_to_an_item_that_no_holder_bought():
    texts = {"1": "dog lead", "2": "dog bed", "3": "car mat", "4": "car wax", "5": "Dog bowl", "6": "plain sock"}
    shopped = [(f"c{number:02}", str(number % 4 + 1)) for number in range(40)] + [("new", "5"), ("new", "6")]
    held = [(f"c{number:02}", "Pet" if number % 4 < 2 else "Motor") for number in range(40)]
    data = load(
        purchases=pd.DataFrame(held, columns=["customer_id", "product_id"]),
        source_events=pd.DataFrame(shopped, columns=["customer_id", "item_id"]),
        source_items=pd.DataFrame(texts.items(), columns=["item_id", "description"]),
    )
    offers = recommend(TextRidge().fit(data), data.take([data.row_of("new")]))
    assert offers.product_id.tolist() == ["Pet", "Motor"]
    assert offers.reason[0] == (
        "In the other business they bought “Dog bowl”, and buyers of “dog” items tend to take this."
    )
    assert offers.reason[1].startswith("Ranked by overall sales")
