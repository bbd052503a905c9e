import numpy as np
import pandas as pd
import pytest

from recsys.campaigns.control import CALL, CONTROL
from recsys.campaigns.results import Lift, Rate, detectable_lift, measure, outcomes_from_file, outcomes_from_purchases
from recsys.data.importing import load
from recsys.errors import UserError

MEMBERS = pd.DataFrame(
    {
        "customer_id": ["01", "02", "03", "04", "05", "06"],
        "product_id": "H",
        "offer": "Home",
        "group": [CALL] * 4 + [CONTROL] * 2,
        "measured": True,
    }
)


def outcomes(members=MEMBERS, **columns):
    return outcomes_from_file(members, pd.DataFrame(columns).astype("category"), "answers.csv")


def result(members=MEMBERS, **columns):
    return measure(members, outcomes(members, **columns), from_file=True)


def test_the_interval_matches_newcombes_example():
    assert Lift(Rate(56, 70), Rate(48, 80)).interval == pytest.approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize(
    ("bought", "finding"), [(80, "The calls worked"), (52, "No clear"), (20, "The calls did harm")]
)
def test_the_finding_follows_the_interval(bought, finding):
    assert Lift(Rate(bought, 100), Rate(50, 100)).sentence().startswith(finding)


def test_the_detectable_lift_is_found_four_times_in_five():
    rng, lift = np.random.default_rng(0), detectable_lift(0.1, 800, 200)
    trials = zip(rng.binomial(800, 0.1 + lift, 400), rng.binomial(200, 0.1, 400), strict=True)
    found = [Lift(Rate(called, 800), Rate(control, 200)).interval[0] > 0 for called, control in trials]
    assert np.mean(found) == pytest.approx(0.8, abs=0.05)
    assert detectable_lift(None, 800, 200) > lift


def test_a_full_file_gives_a_lift_without_caution():
    found = result(customer_id=MEMBERS.customer_id, bought=["yes", "1", "Yes", "no", "y", "0"])
    assert (found.lift, found.cautions) == (Lift(Rate(3, 4), Rate(1, 2)), [])


def test_a_blank_is_no_refusal_and_any_sale_counts():
    found = outcomes(customer_id=["01", "02", "03", "03", "stranger"], bought=["", "no", "no", "yes", "yes"])
    np.testing.assert_array_equal(found, [np.nan, 0, 1, np.nan, np.nan, np.nan])


@pytest.mark.parametrize(
    "columns",
    [
        {"customer_id": ["01", "02", "03", "04"], "bought": ["yes", "yes", "no", "no"]},
        {"customer_id": ["01", "02"]},
        {"customer_id": MEMBERS.customer_id, "bought": ["yes", "yes", "no", "no", "", ""]},
    ],
)
def test_a_file_of_called_customers_alone_gives_no_lift(columns):
    found = result(**columns)
    assert found.lift == Lift(Rate(2, 4), Rate(0, 0))
    assert "nobody in the control group" in found.sentence()
    assert "lift" not in found.sentence()


def test_a_file_of_buyers_alone_counts_the_rest_as_not_buying_and_says_so():
    found = result(customer_id=["01", "05"])
    assert found.lift == Lift(Rate(1, 4), Rate(1, 2))
    assert "3 of 4 called customers and 1 of 2 in the control group have no outcome" in found.sentence()


def test_only_the_chosen_product_counts_by_id_or_name():
    found = outcomes(customer_id=["01", "02", "03"], product_id=["H", "Home", "Motor"])
    assert found.eq(1).tolist() == [True, True, False, False, False, False]


def test_calls_that_only_filled_a_limit_are_not_counted():
    found = result(MEMBERS.assign(measured=MEMBERS.index > 0), customer_id=["01", "02", "05"])
    assert found.lift.called == Rate(1, 3)
    assert "Not counted" in found.sentence()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"customer_id": ["1", "2"]}, "leading zeros"),
        ({"customer_id": ["01"], "bought": ["maybe"]}, "'maybe' is neither"),
        ({"customer_id": ["01"], "product_id": ["home insurance"]}, "names the product"),
        ({"customer_id": ["05", "06"]}, "no outcome for any called"),
        ({"customer_id": ["01", "05"], "bought": ["", ""]}, "no outcome for any called"),
    ],
)
def test_a_useless_file_is_refused(columns, message):
    with pytest.raises(UserError, match=message):
        result(**columns)


def test_purchases_count_within_the_period_and_cover_both_groups():
    sales = [
        ("01", "H", "2024-03-01", ""),
        ("02", "H", "2024-02-29", ""),
        ("02", "H", "2024-04-01", ""),
        ("03", "H", "", ""),
        ("04", "H", "", "2020-01-01"),
        ("05", "M", "2024-03-05", ""),
    ]
    data = load(purchases=pd.DataFrame(sales, columns=["customer_id", "product_id", "date", "end_date"]))
    found = outcomes_from_purchases(MEMBERS, data, pd.Timestamp("2024-03-01"), pd.Timestamp("2024-04-01"))
    assert found.eq(1).tolist() == [True, False, True, False, False, False]
    assert measure(MEMBERS, found, from_file=False).lift == Lift(Rate(2, 4), Rate(0, 2))


def test_purchases_from_before_the_campaign_are_no_result(demo):
    start = demo.latest + pd.Timedelta(days=1)
    with pytest.raises(UserError, match="Import newer"):
        outcomes_from_purchases(MEMBERS, demo, start, start + pd.Timedelta(days=90))


@pytest.mark.slow
@pytest.mark.parametrize(("mail", "visits"), [("Mens E-Mail", 0.1828), ("Womens E-Mail", 0.1514)])
@pytest.mark.parametrize("visitors_only", [False, True])
def test_hillstroms_experiment(real_data, mail, visits, visitors_only):
    people = pd.read_csv(real_data / "hillstrom.csv.gz", dtype=str)
    people = people.assign(
        customer_id=people.index.astype(str), group=people.segment.map({mail: CALL, "No E-Mail": CONTROL})
    )
    members = people.dropna(subset="group").assign(measured=True).reset_index(drop=True)
    listed = people[people.visit == "1"] if visitors_only else people
    found = result(members, customer_id=listed.customer_id, bought=listed.visit)
    assert (round(found.lift.called.value, 4), round(found.lift.control.value, 4)) == (visits, 0.1062)
    assert found.sentence().startswith("The calls worked")
