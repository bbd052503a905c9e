"""What every registered model must do."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from recsys.data.demo import generate
from recsys.data.importing import load
from recsys.errors import Cancelled, UserError
from recsys.models.base import Route
from recsys.models.files import load_model
from recsys.models.ranking import rank, recommend
from recsys.models.registry import MODELS, model_type

QUICK = {"hybrid", "deepfm", "dcdir", "popular", "random", "recent", "ease", "text-ridge", "cvae"}
every_model = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in MODELS]
)
NO_PAIRS = np.zeros(0, int)


@pytest.fixture(scope="module")
def some(demo):
    return demo.take(np.arange(0, len(demo), 6))


@pytest.fixture(scope="module")
def changed_world():
    """A later export: a product gone, one new, new shop items, and attribute values that were never seen."""
    tables = generate(40, seed=5)
    for name in ("products", "purchases", "impressions"):
        table = tables[name].assign(product_id=tables[name].product_id.astype(str).replace("P02", "A new one"))
        tables[name] = table[table.product_id != "P03"]
    for name in ("source_events", "source_items"):
        tables[name] = tables[name].assign(item_id="new " + tables[name].item_id.astype(str))
    tables["customers"] = tables["customers"].drop(columns="sex").assign(region="Mars", age=-1e12, income="plenty")
    tables["impressions"] = tables["impressions"].assign(query="never asked")
    return load(**tables)


@every_model
def test_the_same_seed_gives_the_same_lists_and_a_refit_starts_afresh(name, demo, some, quick, fitted):
    again = quick(name)
    if name != "auto":  # its members are covered, and it is the slowest to fit
        recommend(again.fit(some, seed=2), some)
    pd.testing.assert_frame_equal(recommend(again.fit(demo, seed=1), some), recommend(fitted(name), some))


@every_model
def test_a_reloaded_model_gives_identical_lists(name, some, fitted, file_of):
    reloaded, _ = load_model(file_of(fitted(name)), try_on=some)
    pd.testing.assert_frame_equal(recommend(reloaded, some, 10), recommend(fitted(name), some, 10), check_exact=True)
    assert reloaded.settings == fitted(name).settings


@every_model
def test_lists_are_ordered_explained_and_free_of_owned_products(name, some, fitted):
    offers = recommend(fitted(name), some, top=some.n_products + 5)
    rows, products = some.owned.nonzero()
    owned = set(zip(some.customers.customer_id[rows], some.products.product_id[products], strict=True))
    assert not owned & set(zip(offers.customer_id, offers.product_id, strict=True))
    assert not offers.duplicated(["customer_id", "product_id"]).any()
    assert offers.customer_id.nunique() == len(some)
    assert (offers["rank"] == offers.groupby("customer_id").cumcount() + 1).all()
    assert np.isfinite(offers.score).all()
    assert not (offers.groupby("customer_id").score.diff() > 0).any()
    assert offers.reason.str.endswith(".").all()


@every_model
@pytest.mark.parametrize("left", [0, 2])
def test_a_short_list_is_not_padded(name, left, demo, fitted):
    collector = demo.prospect({"age": 40.0}, range(left, demo.n_products))
    assert sorted(recommend(fitted(name), collector, top=5).product_id) == demo.product_ids[:left]


@every_model
def test_a_customer_scores_the_same_alone_as_among_others(name, some, fitted):
    together = fitted(name).score(some)
    for row in (0, int(np.argmin(some.has_history)), len(some) - 1):
        alone = fitted(name).score(some.take([row]))
        np.testing.assert_allclose(alone.values[0], together.values[row], rtol=1e-3, atol=1e-4)
        assert alone.routes[0] == together.routes[row]


@every_model
def test_unseen_values_and_products_are_normal(name, changed_world, fitted):
    offers = recommend(fitted(name), changed_world, top=50)
    assert offers.customer_id.nunique() == len(changed_world)
    assert not {"A new one", "P03"} & set(offers.product_id)
    (reason,) = fitted(name).explain(changed_world.take([0]), changed_world.product_row("A new one"))
    assert "not in the data" in reason.text


@every_model
def test_products_are_matched_by_id(name, some, fitted):
    backwards = some.with_catalogue(some.product_ids[::-1])
    scores = fitted(name).score(backwards).values[:, ::-1]
    np.testing.assert_allclose(scores, fitted(name).score(some).values, rtol=1e-3, atol=1e-4)


@every_model
@pytest.mark.parametrize("profile", [{}, {"age": 70.0, "life_stage": "Retired"}, {"region": "Mars"}])
def test_a_prospect_gets_a_list_that_claims_no_history(name, profile, demo, fitted):
    offers = recommend(fitted(name), demo.prospect(profile))
    assert len(offers) == 3
    allowed = {Route.BEST_SELLERS, Route.SEGMENT, Route.PROFILE} if "age" in profile else {Route.BEST_SELLERS}
    assert set(offers.route) <= {route.label for route in allowed}


@every_model
def test_the_explanation_opens_with_the_reason_in_the_list(name, some, fitted):
    for row in (int(np.argmax(some.has_history)), int(np.argmin(some.has_history))):
        customer = some.take([row])
        offer = recommend(fitted(name), customer).iloc[0]
        first = fitted(name).explain(customer, customer.product_row(offer.product_id))[0]
        assert offer.reason.endswith(first.text)


@every_model
def test_an_empty_selection_gives_empty_results(name, demo, fitted):
    model, nobody = fitted(name), demo.take([])
    assert model.score(nobody).values.shape == (0, demo.n_products)
    assert rank(model, nobody, 3).products.shape == (0, 3)
    assert len(model.reasons(demo, NO_PAIRS, NO_PAIRS)) == 0
    offers = recommend(model, nobody)
    assert offers.empty
    assert list(offers.columns[:6]) == ["customer_id", "rank", "product_id", "score", "route", "reason"]


@every_model
def test_training_can_be_cancelled_and_reports_shares(name, demo, quick):
    seen = []

    def progress(done, note):
        seen.append(done)
        if len(seen) == 2:
            raise Cancelled

    try:
        quick(name).fit(demo, progress=progress)
    except Cancelled:
        assert len(seen) == 2
    else:
        assert len(seen) == 1  # only a model with nothing to wait for may finish unasked
    assert all(0 <= done <= 1 for done in seen)


@every_model
def test_a_model_file_names_no_customer(name, demo, fitted, file_of):
    content = file_of(fitted(name))
    regulars = np.bincount(demo.impressions.customer, minlength=len(demo)) >= 20  # a click model may learn their ids
    private = [*demo.names[::10], *demo.customers.customer_id[~regulars][::10], "@example.com"]
    assert not [text for text in private if text.encode() in content or text.encode("utf-32-le") in content]


@every_model
def test_data_without_what_a_model_needs_is_refused(name, demo):
    bare = replace(demo, purchases=demo.purchases[:0], impressions=demo.impressions[:0])
    with pytest.raises(UserError, match="needs"):
        MODELS[name]().fit(bare)


@every_model
@pytest.mark.parametrize("baskets", [["A"], ["A", "A", "A"], ["AB", "AB"], ["A", "B", ""], ["ABC"] * 30], ids=str)
def test_tiny_data_trains_or_is_refused_up_front(name, baskets, shop, quick):
    data, model = shop(baskets), quick(name)
    if not model.missing(data):
        offers = recommend(model.fit(data), data)
        assert len(offers) == data.n_products * len(data) - data.owned.nnz


def test_an_unknown_model_or_setting_is_named():
    with pytest.raises(UserError, match=r"no model 'hybird'.*hybrid"):
        model_type("hybird")
    with pytest.raises(UserError, match="Setting 'steps'"):
        MODELS["deepfm"](steps=0)


def test_listing_and_scoring_load_no_training_library(tmp_path, fitted, file_of):
    for name in ("hybrid", "deepfm", "cvae"):
        (tmp_path / name).write_bytes(file_of(fitted(name)))
    script = """
import pathlib, sys
import recsys.models.registry
from recsys.models.files import load_model
for path in pathlib.Path(sys.argv[1]).iterdir():
    load_model(path)  # makes lists and an explanation
print(sorted({"torch", "gensim", "sklearn", "mlxtend", "stepmix"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[]"
