from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from recsys.data.demo import generate
from recsys.data.importing import load
from recsys.data.splits import by_products, holdout
from recsys.models.auto import Auto
from recsys.models.auto.blending import Kind, blend, choose_weights, kinds_of, on_common_scale, validation_split
from recsys.models.auto.groups import Group
from recsys.models.base import Route, Scores
from recsys.models.quality import validation_score
from recsys.models.ranking import recommend
from recsys.models.registry import MAIN, fit_models

LETTERS = "ABCDEFGHIJKLMNOPQRST"


@dataclass(eq=False)
class Fixed:
    """A member with given scores, whose every reason is its name."""

    name: str
    values: np.ndarray
    route: Route = Route.OWN_HISTORY

    def score(self, data):
        return Scores(np.array(self.values, np.float32), np.full(len(data), self.route))

    def reasons(self, data, rows, products):
        return np.full(len(rows), self.name, object)


def test_the_common_scale_covers_only_what_can_be_offered(shop):
    customer = shop(["A", "BCD"]).take([0])
    values = on_common_scale(Fixed("", [[100, 1, 3, -np.inf]]), customer).values
    np.testing.assert_allclose(values, [[np.nan, -1, 1, np.nan]])


def test_a_member_with_no_score_for_a_product_puts_it_last():
    parts = [np.array([[1, -1, np.nan, np.nan]]), np.array([[-2, 0, 2, np.nan]])]
    assert blend(parts, [0.75, 0.25]).tolist() == [[0.25, -0.75, -0.25, -np.inf]]


@pytest.fixture
def weights_for(shop):
    """The weights among members that each see the truth this strongly, through their own noise."""

    def choose(customers=600, **strengths):
        rng, data = np.random.default_rng(0), shop([""] * customers + [LETTERS]).take(np.arange(customers))
        truth = np.eye(len(LETTERS))[rng.integers(len(LETTERS), size=customers)]
        members = {name: Fixed(name, seen * truth + rng.normal(size=truth.shape)) for name, seen in strengths.items()}
        return choose_weights(members, data, sparse.csr_array(truth), seed=0)

    return choose


def test_a_clear_winner_serves_alone(weights_for):
    assert weights_for(blind=0, sharp=2, wrong=-1) == {"sharp": 1}


def test_members_that_err_differently_share_the_weight(weights_for):
    assert weights_for(blind=0, one=1.5, other=1.5) == pytest.approx({"one": 0.5, "other": 0.5}, abs=0.1)


def test_a_few_customers_decide_nothing(weights_for):
    assert weights_for(customers=20, blind=0, sharp=2) == {}


def test_the_reason_comes_from_the_member_that_lifted_the_product(shop):
    customer, at = shop(["", "ABCD"]).take([0]), (np.zeros(2, int), np.arange(2))
    personal, other = Fixed("personal", [[1, -1, 1, -1]]), Fixed("other", [[1, 1, -1, -1]])
    general = Fixed("general", other.values, Route.BEST_SELLERS)

    def reasons(second, weight):
        return Group(np.array([0]), customer, [personal, second], [1 - weight, weight]).reasons(*at).tolist()

    assert reasons(other, 0.4) == ["personal", "other"]
    assert reasons(other, 0.6) == ["other", "other"]
    assert reasons(general, 0.6) == ["personal", "general"]
    assert reasons(general, 0.8) == ["general", "general"]


def test_validation_hides_what_it_asks_for_and_has_cold_shoppers(demo):
    split = validation_split(demo, seed=0)
    assert split.test.owned.multiply(split.truth).nnz == 0
    assert (kinds_of(split.test) == Kind.OTHER_DOMAIN).sum() >= (demo.has_history & demo.has_source).sum() // 4


def test_validation_inside_another_split_with_the_same_seed_still_has_prospects(shop):
    train = by_products(shop(["AB", "AC", "BC"] * 300), seed=0).train
    assert (~validation_split(train, seed=0).test.has_history).sum() > 50


def test_each_kind_of_customer_gets_members_that_can_see_its_signal(shop):
    data = shop(["AB", "CD", "EF", "GH"] * 250 + [""], region=["n", "e", "s", "w"] * 250 + [None])
    model = Auto().fit(data)
    assert set(model.state.weights[Kind.PROFILE]) <= {"hybrid", "deepfm"}
    assert set(model.state.members) == {name for weights in model.state.weights for name in weights}
    assert recommend(model, data.prospect({}, [4]), top=1).product_id[0] == "F"
    assert set(recommend(model, data.prospect({"region": "w"}), top=2).product_id) == {"G", "H"}
    assert model.routes(data)[[0, -1]].tolist() == [Route.OWN_HISTORY, Route.BEST_SELLERS]
    assert [note.split(":")[0] for note in model.notes()] == ["Has purchases", "Profile only"]


def test_with_little_data_defaults_stand_and_the_notes_say_so(shop):
    data = shop(["AB", "AB", "A", "C"])
    model = Auto().fit(data)
    assert model.state.checked_on == [0] * len(Kind)
    assert "too few" in model.notes()[0]
    assert recommend(model, data.take([2]), top=1).product_id[0] == "B"


def test_members_that_are_already_fitted_are_not_fitted_again(shop):
    ease, auto = fit_models(shop(["AB", "AB", "A", "C"]), ["auto", "ease"])
    assert auto.state.members["ease"] is ease


def test_a_list_is_the_same_alone_and_among_others(demo, fitted):
    model = fitted("auto")
    together = recommend(model, demo)
    for row in np.unique(kinds_of(demo), return_index=True)[1]:
        alone = recommend(model, demo.take([row]))
        theirs = together[together.customer_id == alone.customer_id[0]].reset_index(drop=True)
        pd.testing.assert_frame_equal(alone, theirs, atol=1e-3)


@pytest.mark.slow
def test_on_the_demo_it_is_as_good_as_the_best_of_the_three_recommenders():
    split = holdout(load(**generate(4000)), seed=0)
    quality = {m.name: validation_score(m.score(split.test).values, split) for m in fit_models(split.train, MAIN)}
    assert quality.pop("auto") > max(quality.values()) - 0.005
