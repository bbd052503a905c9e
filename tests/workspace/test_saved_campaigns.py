from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from recsys.campaigns.brief import Brief
from recsys.errors import UserError
from recsys.workspace import campaigns
from recsys.workspace.imports import import_into
from recsys.workspace.models import train
from recsys.workspace.snapshot import Snapshot

BRIEF = Brief(capacity=40, model="hybrid", seed=1)


def test_the_saved_list_is_the_one_that_was_shown_and_never_changes(workspace):
    shown = campaigns.draft_campaign(snapshot := Snapshot.of(workspace), BRIEF)
    campaigns.save_campaign(snapshot, "May / <b>", BRIEF)
    train(snapshot, ["hybrid"], seed=5, settings={"hybrid": {"segments": 1}})
    kept = campaigns.saved_campaign(workspace, "May / <b>").campaign
    pd.testing.assert_frame_equal(kept.call_list, shown.call_list, check_dtype=False)
    with pytest.raises(UserError, match="already a campaign"):
        campaigns.save_campaign(snapshot, "May / <b>", BRIEF)


def test_campaigns_saved_at_once_share_no_customer(workspace):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda name: campaigns.save_campaign(Snapshot.of(workspace), name, BRIEF), "ab")
    assert len(first.campaign.members) == len(second.campaign.members) == 50
    assert not set(first.campaign.members.customer_id) & set(second.campaign.members.customer_id)


def test_outcomes_give_the_lift_and_feed_the_next_training(workspace):
    saved = campaigns.save_campaign(Snapshot.of(workspace), "May", BRIEF)
    members = saved.campaign.members
    buyers = [*members.index[members.group == "call"][:10], members.index[members.group == "control"][0]]
    outcomes = members[["customer_id"]].assign(bought=members.index.isin(buyers))
    for _ in range(2):  # the same file again must not count twice
        lift = campaigns.record_outcomes(workspace, saved, outcomes).lift
    assert (lift.called.value, lift.control.value) == (10 / 40, 1 / 10)
    assert campaigns.result_from_file(saved).lift == lift
    snapshot = Snapshot.of(workspace)
    assert len(snapshot.data.purchases) - len(snapshot.imported.purchases) == 11
    assert len(snapshot.data.declined) == 30  # the control group was never asked


def test_results_come_from_the_next_import(workspace):
    saved = campaigns.save_campaign(snapshot := Snapshot.of(workspace), "May", BRIEF)
    with pytest.raises(UserError, match="Nothing has been imported since"):
        campaigns.result_from_purchases(snapshot, saved)
    sold = saved.campaign.call_list[["customer_id", "product_id"]].head(8).assign(date=snapshot.today)
    import_into(workspace, {"purchases": sold}, append=True)
    lift = campaigns.result_from_purchases(Snapshot.of(workspace), saved).lift
    assert (lift.called.bought, lift.control.bought) == (8, 0)


def test_deleting_a_campaign_frees_its_name_and_its_customers(workspace):
    saved = campaigns.save_campaign(snapshot := Snapshot.of(workspace), "May", BRIEF)
    campaigns.delete_campaign(workspace, saved)
    again = campaigns.save_campaign(snapshot, "May", BRIEF)
    assert again.campaign.members.customer_id.tolist() == saved.campaign.members.customer_id.tolist()
