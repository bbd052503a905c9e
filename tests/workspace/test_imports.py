import errno
import json
import os

import pandas as pd
import pytest

from recsys.data.dataset import FRAMES
from recsys.data.demo import generate
from recsys.data.importing import load
from recsys.errors import UserError
from recsys.workspace import jobs, tables
from recsys.workspace.answers import record_answer
from recsys.workspace.folder import Workspace
from recsys.workspace.home import new_workspace, workspaces
from recsys.workspace.imports import import_demo, import_into
from recsys.workspace.models import stored_models, train
from recsys.workspace.snapshot import Snapshot

SALES = pd.DataFrame({"customer_id": ["007", "7", "NA", "NA"], "product_id": ["a", "a", "a", "b"]})


def test_stored_data_equals_imported_data(trained_once):
    stored, direct = Snapshot.of(trained_once).imported, load(**generate(1000))
    for name in FRAMES:
        if len(getattr(direct, name)):
            pd.testing.assert_frame_equal(getattr(stored, name), getattr(direct, name))
    assert stored.latest == direct.latest


def test_a_run_of_customers_read_from_disk_equals_the_same_run_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "GROUP_ROWS", 64)
    import_demo(workspace := Workspace.create(tmp_path / "w"), 300)
    snapshot = Snapshot.of(workspace)
    part, expected = snapshot.part(range(100, 170)), snapshot.imported.between(100, 170)
    for name in ("customers", "purchases", "impressions", "source_events"):
        pd.testing.assert_frame_equal(getattr(part, name), getattr(expected, name), check_categorical=False)
    assert snapshot.rows_of(expected.customers.customer_id[3]) == range(103, 104)


def test_a_new_import_keeps_the_old_data_and_marks_its_models_stale(workspace):
    before = Snapshot.of(workspace)
    first = before.imported.customers.customer_id[0]
    import_into(workspace, {"purchases": pd.DataFrame({"customer_id": [first], "product_id": ["new"]})}, append=True)
    after = Snapshot.of(workspace)
    assert after.version.purchases == before.version.purchases + 1
    assert "other data" in stored_models(after)["hybrid"].stale

    workspace.restore(before.version.id)
    assert Snapshot.of(workspace).version == before.version
    assert stored_models(Snapshot.of(workspace))["hybrid"].stale is None


def test_removing_old_imports_spares_the_one_in_use(tmp_path):
    workspace = Workspace.create(tmp_path / "w")
    for _ in range(4):
        import_into(workspace, {"purchases": SALES})
    ids = [version.id for version in workspace.manifest().versions]
    workspace.restore(ids[0])
    workspace.keep_imports(1)
    assert {path.name for path in (workspace.path / "imports").iterdir()} == {ids[0], ids[3]}
    assert Snapshot.of(workspace).imported.customers.customer_id.tolist() == ["007", "7", "NA"]


def test_a_refused_import_changes_nothing(workspace):
    before = workspace.manifest()
    with pytest.raises(UserError, match="No customer"):
        import_into(workspace, {"customers": pd.DataFrame({"customer_id": ["stranger"], "age": [30]})})
    assert workspace.manifest() == before
    assert jobs.status(workspace.path, "import").state == "failed"


@pytest.mark.parametrize("writes", range(0, 18, 2))
def test_a_disk_that_fills_at_any_write_leaves_the_last_good_state(tmp_path, monkeypatch, writes):
    import_into(workspace := Workspace.create(tmp_path / "w"), {"purchases": SALES})
    train(Snapshot.of(workspace), ["popular"])
    left = iter(range(writes))

    def fsync(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "full")

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", fsync)
        try:
            import_into(workspace, {"purchases": SALES[:2]})
            expected = 2
        except UserError as error:
            assert "No space left" in str(error)
            expected = 4
    snapshot = Snapshot.of(workspace)
    assert len(snapshot.imported.purchases) == expected
    assert stored_models(snapshot)["popular"].model.product_ids == ["a", "b"]
    assert not jobs.status(workspace.path, "import").active
    assert not list(workspace.path.rglob(".unfinished*"))


def test_the_demo_never_replaces_real_data(tmp_path):
    import_into(workspace := Workspace.create(tmp_path / "w"), {"purchases": SALES})
    with pytest.raises(UserError, match="your own data"):
        import_demo(workspace, 100)


def test_deleting_removes_all_of_the_workspace_and_nothing_else(workspace):
    record_answer(workspace.path, "C00001", "P01", False)
    with workspace.edited_policy() as policy:
        policy.do_not_contact = ["C00002"]
    (workspace.path / "my notes.txt").write_text("mine")
    workspace.delete()
    assert [path.name for path in workspace.path.rglob("*")] == ["my notes.txt"]
    assert workspaces() == {}


def test_a_folder_with_files_of_our_names_is_not_taken_over(tmp_path):
    (tmp_path / "campaigns").mkdir()
    with pytest.raises(UserError, match="already holds 'campaigns'"):
        Workspace.create(tmp_path)


def test_a_newer_format_is_refused_by_name(workspace):
    (workspace.path / "workspace.json").write_text(json.dumps({"format": 99, "anything": []}))
    with pytest.raises(UserError, match="newer Next Offer"):
        Workspace.open(workspace.path)


def test_workspace_names_never_become_paths_or_collide(home):
    made = [new_workspace(name) for name in ("../../x", "x", "Клиенты")]
    assert [each.path.relative_to(home).as_posix() for each in made] == ["x-1", "x-2", "workspace-1"]
    assert made[2].manifest().name == "Клиенты"
