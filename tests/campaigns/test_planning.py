from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.campaigns import planning
from recsys.campaigns.brief import Audience, Brief, Filter
from recsys.campaigns.control import CALL, CONTROL
from recsys.campaigns.offer_rates import offer_rates
from recsys.campaigns.planning import plan
from recsys.campaigns.policy import Policy, ProductRule
from recsys.data.importing import load
from recsys.data.matching import rows_of
from recsys.errors import UserError

PRODUCTS = st.sampled_from(["P01", "P02", "P03", "P08", "P15"])
RULES = st.builds(
    ProductRule,
    product_id=PRODUCTS,
    min_age=st.none() | st.integers(18, 50),
    max_age=st.none() | st.integers(40, 80),
    requires=st.none() | PRODUCTS,
)
BRIEFS = st.builds(
    Brief,
    capacity=st.integers(1, 150),
    products=st.lists(PRODUCTS, max_size=3),
    product_limits=st.dictionaries(PRODUCTS, st.integers(0, 12)),
    owner_limits=st.dictionaries(st.sampled_from(["Team North", "Team West"]), st.integers(0, 9)),
    per_owner=st.none() | st.integers(1, 25),
    control_share=st.sampled_from([0, 0.1, 0.2, 0.5]),
    win_back=st.booleans(),
    seed=st.integers(0, 100),
)


def pairs(data, events):
    ids = data.customers.customer_id.take(events.customer), data.products.product_id.take(events["product"])
    return set(zip(*ids, strict=True))


def later(sources, days, **changes):
    return replace(sources, data=replace(sources.data, today=sources.data.today + pd.Timedelta(days=days)), **changes)


@pytest.fixture(scope="module")
def running(sources):
    return plan(sources, Brief(capacity=30, seed=0))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(brief=BRIEFS, rules=st.lists(RULES, max_size=3))
def test_no_list_holds_a_forbidden_offer_or_breaks_a_limit(sources, running, brief, rules):
    data = sources.data.with_events("declined", range(0, 600, 3), 1, sources.data.today)
    policy = Policy(product_rules=rules, do_not_contact=data.customers.customer_id[::7].tolist())
    campaign = plan(replace(sources, data=data, policy=policy, earlier=(running,)), brief)
    members, calls, people = campaign.members, campaign.call_list, data.customers.set_index("customer_id")

    assert members.customer_id.is_unique
    assert set(calls.customer_id) == set(members.customer_id[members.group == CALL])
    assert people.consent[members.customer_id].all()
    assert not set(members.customer_id) & {*policy.do_not_contact, *running.members.customer_id}
    offered = set(zip(members.customer_id, members.product_id, strict=True))
    held = pairs(data, data.purchases[~(data.purchases.end_date < data.today)])
    assert not offered & (held | pairs(data, data.declined))
    assert brief.win_back or not offered & pairs(data, data.purchases)
    assert not brief.products or set(members.product_id) <= set(brief.products)
    for rule in rules:
        for customer in members.customer_id[members.product_id == rule.product_id]:
            assert (rule.min_age or 0) <= people["attribute:age"][customer] <= (rule.max_age or 200)
            assert rule.requires is None or (customer, rule.requires) in held

    assert len(calls) == campaign.summary.calls <= brief.capacity
    for product, count in calls.product_id.value_counts().items():
        assert count <= brief.product_limits.get(product, np.inf)
    for owner, count in people.owner[calls.customer_id].value_counts().items():
        assert count <= brief.owner_limits.get(owner, brief.per_owner or np.inf)
    (_, everyone), *removed = campaign.summary.funnel
    assert all(count > 0 for _, count in removed)
    assert everyone - sum(count for _, count in removed) == len(calls)


def test_calls_and_control_are_together_the_best_customers(sources):
    data, campaign = sources.data, plan(sources, Brief(capacity=40, seed=1))
    worth = sources.forecast.chances(sources.model, data, np.arange(len(data))) * data.products.margin.to_numpy()
    best = np.argsort(-worth.max(axis=1) * data.consents)[:50]
    assert (campaign.summary.calls, campaign.summary.control) == (40, 10)
    assert set(campaign.members.customer_id) == set(data.customers.customer_id[best])
    assert campaign.members.expected_value.sum() == pytest.approx(worth[best].max(axis=1).sum(), rel=1e-3)
    assert campaign.call_list.expected_value.is_monotonic_decreasing
    assert not {"group", "measured"} & set(campaign.call_list)
    assert campaign.call_list.reason.str.len().min() > 10


def test_limits_that_add_up_to_the_capacity_are_used_in_full(sources):
    calls = plan(sources, Brief(capacity=35, per_owner=7, seed=0)).call_list
    assert calls.owner.value_counts().tolist() == [7] * 5


def test_the_recorded_seed_repeats_the_draw_and_a_new_campaign_draws_afresh(sources):
    first, second = (plan(sources, Brief(capacity=200)) for _ in range(2))
    pd.testing.assert_frame_equal(plan(sources, first.summary.brief).members, first.members)
    assert set(first.call_list.customer_id) != set(second.call_list.customer_id)


def test_working_in_pieces_changes_nothing(sources, monkeypatch):
    brief = Brief(capacity=22, per_owner=5, product_limits={"P01": 2, "P02": 6}, seed=3)
    whole = plan(sources, brief)
    monkeypatch.setattr(planning, "chunk_size", lambda products: 50)
    monkeypatch.setattr(planning, "_OFFERS_AT_ONCE", 0)
    pieces = plan(sources, brief)
    assert pieces.summary.funnel == whole.summary.funnel
    pd.testing.assert_frame_equal(pieces.members, whole.members)


@pytest.mark.parametrize(("days", "resting", "protected"), [(29, 30, 8), (30, 0, 8), (89, 0, 8), (90, 0, 0)])
def test_an_earlier_campaign_keeps_its_people_only_so_long(sources, running, days, resting, protected):
    funnel = dict(plan(later(sources, days, earlier=(running,)), Brief(capacity=5)).summary.funnel)
    assert (running.members.group == CONTROL).sum() == 8
    assert funnel.get("Called recently", 0) == resting
    assert funnel.get("In a running campaign's control group", 0) == protected


def test_the_funnel_names_the_first_reason_that_removes_each_customer(sources):
    data = sources.data.with_events("declined", range(100), 0, sources.data.today)
    policy = Policy(product_rules=[ProductRule(product_id="P01", min_age=40)])
    campaign = plan(replace(sources, data=data, policy=policy), Brief(capacity=1000, products=["P01"], control_share=0))
    holds, young = data.owned[:, [0]].toarray()[:, 0] > 0, data.ages < 40
    assert campaign.summary.funnel == [
        ("All customers", 600),
        ("No consent", (~data.consents).sum()),
        ("Already holds what is on offer", (data.consents & holds).sum()),
        ("Fails a product rule", (data.consents & ~holds & young).sum()),
        ("Declined it recently", (data.consents & ~holds & ~young)[:100].sum()),
    ]
    assert campaign.summary.detectable is None


@pytest.mark.parametrize(
    ("audience", "expected"),
    [
        (Audience(filters=[Filter(attribute="age", low=30, high=40)]), lambda data: data.profile.age.between(30, 40)),
        (Audience(filters=[Filter(attribute="sex", values=["F"])]), lambda data: data.profile.sex == "F"),
        (Audience(holds=["P01", "P03"]), lambda data: data.owned[:, [0, 2]].toarray().all(axis=1)),
        (Audience(ids=["C00002", "C00003", "nobody"]), lambda data: np.isin(np.arange(600), [1, 2])),
        (Audience(ids=[]), lambda data: np.zeros(600, bool)),
        (Audience(standing="prospects"), lambda data: ~data.has_history),
        (Audience(standing="lapsed"), lambda data: data.has_history & (data.owned.sum(axis=1) == 0)),
    ],
)
def test_an_audience_is_called_in_full(sources, audience, expected):
    data, calls = sources.data, plan(sources, Brief(capacity=600, audience=audience, control_share=0)).call_list
    called = rows_of(calls.customer_id, data.customers.customer_id)
    assert sorted(called) == np.flatnonzero(expected(data) & data.consents).tolist()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"products": ["P99"]}, "no product 'P99'"),
        ({"owner_limits": {"Team Moon": 1}}, "no owner 'Team Moon'"),
        ({"audience": Audience(ids=["c00001"])}, "differ by letter case"),
        ({"audience": Audience(segment=2)}, "no segment 2"),
        ({"audience": Audience(filters=[Filter(attribute="shoe")])}, "no attribute 'shoe'"),
        ({"audience": Audience(filters=[Filter(attribute="sex", values=["X"])])}, "occur in the data: F, M"),
        ({"audience": Audience(filters=[Filter(attribute="age", low="old")])}, "needs numbers"),
    ],
)
def test_a_mistaken_brief_is_refused(sources, mistake, message):
    with pytest.raises(UserError, match=message):
        plan(sources, Brief(capacity=5, **mistake))


def test_limits_and_margins_that_would_empty_the_list_are_refused(sources):
    data = sources.data
    with pytest.raises(UserError, match="needs an owner column"):
        unowned = replace(data, customers=data.customers.drop(columns="owner"))
        plan(replace(sources, data=unowned), Brief(capacity=5, per_owner=1))
    with pytest.raises(UserError, match="margin above zero"):
        at_a_loss = replace(data, products=data.products.assign(margin=np.arange(data.n_products) - 1.0))
        plan(replace(sources, data=at_a_loss), Brief(capacity=5, products=["P01"]))


def test_offer_rates_are_the_called_share_of_each_group(demo):
    women = demo.customers.customer_id[demo.profile.sex == "F"]
    rates = offer_rates(demo, women[:30], "sex").set_index("group")
    assert rates.loc["F"].tolist() == [len(women), 30, 30 / len(women)]
    assert rates.loc["M"].tolist() == [600 - len(women), 0, 0]


def test_a_dear_product_that_almost_nobody_bought_is_offered_only_when_asked_for():
    sales = pd.DataFrame({"customer_id": [*range(1000), 0], "product_id": ["tea"] * 1000 + ["freight"]})
    data = load(purchases=sales, products=pd.DataFrame({"product_id": ["freight", "tea"], "price": [700, 2]}))
    assert planning.product_values(data, Brief(capacity=1))[0].tolist() == [0, 2]
    assert planning.product_values(data, Brief(capacity=1, products=["freight"]))[0].tolist() == [700, 0]


def test_a_product_that_is_never_offered_is_on_no_list(sources, running):
    usual = running.members.product_id.mode()[0]
    campaign = plan(replace(sources, policy=Policy(never_offered=[usual])), Brief(capacity=30, seed=0))
    assert campaign.summary.calls == 30 and usual not in set(campaign.members.product_id)
