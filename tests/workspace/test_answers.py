from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from recsys.campaigns.policy import ProductRule
from recsys.workspace.answers import read_answers, record_answer
from recsys.workspace.folder import Workspace
from recsys.workspace.imports import import_into
from recsys.workspace.models import stored_model, train
from recsys.workspace.offers import offer_parts
from recsys.workspace.snapshot import Snapshot

SALES = pd.DataFrame({"customer_id": ["x", "y", "y", "z", "z", "z"], "product_id": ["a", "a", "b", "a", "b", "c"]})


@pytest.fixture
def shop(tmp_path):
    people = pd.DataFrame({"customer_id": ["x", "y", "z"], "age": [17, 40, 50]})
    import_into(workspace := Workspace.create(tmp_path / "w"), {"purchases": SALES, "customers": people})
    train(Snapshot.of(workspace), ["popular"])
    return workspace


def offers(workspace, customer="x"):
    snapshot = Snapshot.of(workspace)
    return next(offer_parts(snapshot, stored_model(snapshot), 3, customer))


def test_an_accepted_offer_counts_as_held_until_it_is_undone(shop):
    record_answer(shop.path, "x", "b", True)
    assert offers(shop).product_id.tolist() == ["c"]
    assert "Answers" in stored_model(Snapshot.of(shop)).stale
    record_answer(shop.path, "x", "b", None)
    assert offers(shop).product_id.tolist() == ["b", "c"]
    assert stored_model(Snapshot.of(shop)).stale is None


def test_answers_survive_an_import_and_enter_the_next_training(shop):
    record_answer(shop.path, "x", "c", True)
    record_answer(shop.path, "y", "c", False)
    import_into(shop, {"purchases": pd.DataFrame({"customer_id": ["a first"], "product_id": ["a"]})}, append=True)
    train(snapshot := Snapshot.of(shop), ["popular"])
    assert stored_model(snapshot).model.best_sellers.tolist() == [1, 0.5, 0.5]
    assert snapshot.data.declined[["customer", "product"]].to_numpy().tolist() == [[2, 2]]


def test_an_accepted_offer_is_not_counted_twice_once_the_sale_is_imported(shop):
    record_answer(shop.path, "x", "b", True)
    import_into(shop, {"purchases": pd.DataFrame({"customer_id": ["x"], "product_id": ["b"]})}, append=True)
    assert len(Snapshot.of(shop).data.purchases) == len(SALES) + 1


def test_answers_given_at_once_are_all_kept(shop):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: record_answer(shop.path, f"c{number}", "a", True), range(12)))
    assert read_answers(shop.path).customer_id.nunique() == 12


def test_an_age_limit_holds_even_where_age_is_kept_out_of_models(shop):
    with shop.edited_policy() as policy:
        policy.product_rules = [ProductRule(product_id="c", min_age=18)]
        policy.excluded_attributes = ["age"]
        policy.do_not_contact = ["y"]
    assert offers(shop, "x")[["product_id", "opted_out"]].to_numpy().tolist() == [["b", False]]
    assert offers(shop, "y")[["product_id", "opted_out"]].to_numpy().tolist() == [["c", True]]
    assert "kept out" in stored_model(Snapshot.of(shop)).stale
