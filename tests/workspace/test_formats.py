"""A workspace saved by each released format opens whole, and its models give the lists that they gave then.

`python tests/workspace/test_formats.py` saves the present format, once, when it is released. Its data is generated.
"""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from recsys.campaigns.brief import Brief
from recsys.campaigns.policy import ProductRule
from recsys.workspace import campaigns
from recsys.workspace.answers import record_answer
from recsys.workspace.folder import FORMAT, Workspace
from recsys.workspace.imports import import_demo
from recsys.workspace.models import stored_models, train
from recsys.workspace.offers import offers_for
from recsys.workspace.snapshot import Snapshot
from recsys.workspace.studies import run_study, stored_study

SAVED = Path(__file__).with_name("formats")


def lists(snapshot):
    customers = replace(snapshot.data, today=snapshot.data.latest).sample(30)
    offers = {name: offers_for(snapshot, each.model, customers, 1) for name, each in stored_models(snapshot).items()}
    return pd.concat(offers, names=["model"]).reset_index()[["model", "customer_id", "score"]]


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_saved_workspace_opens_whole(tmp_path, number):
    shutil.unpack_archive(SAVED / f"{number}.tar.xz", tmp_path, filter="data")
    snapshot = Snapshot.of(workspace := Workspace.open(tmp_path))
    pd.testing.assert_frame_equal(lists(snapshot), pd.read_csv(tmp_path / "lists.csv"), atol=1e-3, check_dtype=False)
    assert (len(snapshot.imported), snapshot.report().sources["customers"].kept) == (250, 250)
    assert snapshot.policy.product_rules == [ProductRule(product_id="P02", min_age=30)]
    saved = campaigns.saved_campaign(workspace, "First")
    assert len(saved.campaign.call_list) == 10
    assert len(snapshot.answers) == 1 + 10 + campaigns.result_from_file(saved).lift.control.bought
    assert "f2" in set(stored_study(snapshot, "f2").table.metric)
    assert campaigns.draft_campaign(snapshot, Brief(capacity=5, model="popular")).summary.calls == 5


def save_present_format():
    with tempfile.TemporaryDirectory() as folder:
        import_demo(workspace := Workspace.create(folder, "Demo insurer"), 250)
        with workspace.edited_policy() as policy:
            policy.product_rules = [ProductRule(product_id="P02", min_age=30)]
        train(
            snapshot := Snapshot.of(workspace),
            ["popular", "recent", "ease", "text-ridge", "hybrid", "deepfm", "dcdir", "auto"],
        )
        run_study(snapshot, "f2")
        saved = campaigns.save_campaign(snapshot, "First", Brief(capacity=10, model="popular", seed=0))
        campaigns.record_outcomes(workspace, saved, campaigns.generated_outcomes(saved))
        record_answer(workspace.path, "C00001", "P40", False)
        lists(Snapshot.of(workspace)).to_csv(workspace.path / "lists.csv", index=False)
        shutil.make_archive(SAVED / str(FORMAT), "xztar", folder)


if __name__ == "__main__":
    save_present_format()
