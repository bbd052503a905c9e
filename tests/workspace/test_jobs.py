import time

import pandas as pd
import pytest

from recsys.errors import Cancelled, UserError
from recsys.evaluation import protocols
from recsys.evaluation.metrics import tidy
from recsys.workspace import jobs, tasks
from recsys.workspace.models import adopt_model, stored_model, stored_models
from recsys.workspace.snapshot import Snapshot
from recsys.workspace.studies import run_study, stored_study


def test_one_job_of_a_name_runs_at_a_time(workspace):
    with jobs.running(workspace.path, "training", "Training"):
        assert jobs.status(workspace.path, "training").state == "running"
        with pytest.raises(UserError, match="already under way"), jobs.running(workspace.path, "training", "Training"):
            pass
    assert jobs.status(workspace.path, "training").state == "done"


def test_a_cancelled_job_stops_at_its_next_report(workspace):
    with pytest.raises(Cancelled), jobs.running(workspace.path, "training", "Training") as progress:
        jobs.cancel(workspace.path, "training")
        progress(0.5, "half")
    assert jobs.status(workspace.path, "training").state == "cancelled"


def test_a_job_whose_process_has_gone_shows_as_interrupted(workspace):
    with jobs.owning(workspace.path) as owner:
        jobs.claim(workspace.path, jobs.Job(name="training", title="Training", state="running", owner=owner))
    assert jobs.status(workspace.path, "training").state == "interrupted"


def test_the_status_of_a_fault_quotes_no_data(workspace):
    with pytest.raises(KeyError), jobs.running(workspace.path, "training", "Training"):
        raise KeyError("secret customer")
    note = jobs.status(workspace.path, "training").note
    assert "KeyError" in note and "secret" not in note


def test_a_worker_goes_on_after_a_failed_job(workspace):
    jobs.start(workspace.path, [tasks.forecasting("deepfm"), tasks.training(["ease"])])
    deadline = time.monotonic() + 120
    while jobs.status(workspace.path, "training").active and time.monotonic() < deadline:
        time.sleep(0.1)
    assert "not trained" in jobs.status(workspace.path, "forecast").note
    assert jobs.status(workspace.path, "training").state == "done"
    assert "ease" in stored_models(Snapshot.of(workspace))


def test_a_stopped_study_shows_its_cells_and_resumes_where_it_stopped(workspace, monkeypatch):
    done, stops = [], ["b"]

    def cell(name):
        def run(data, progress):
            if name in stops:
                stops.clear()
                raise Cancelled
            done.append(name)
            return tidy([(name, "all", "customers", len(data))])

        return run

    counting = protocols.Protocol("Counting", lambda data: None, lambda *_: {name: cell(name) for name in "abc"})
    monkeypatch.setitem(protocols.PROTOCOLS, "counting", counting)
    snapshot = Snapshot.of(workspace)
    with pytest.raises(Cancelled):
        run_study(snapshot, "counting")
    partial = stored_study(snapshot, "counting")
    assert (partial.finished, partial.cells, partial.table.model.tolist()) == (1, 3, ["a"])
    table = run_study(snapshot, "counting")
    assert done == ["a", "b", "c"]
    pd.testing.assert_frame_equal(table, stored_study(snapshot, "counting").table)


def test_a_refused_model_file_leaves_the_model_in_place(workspace):
    before = stored_model(snapshot := Snapshot.of(workspace), "hybrid")
    with pytest.raises(UserError, match="damaged"):
        adopt_model(snapshot, before.path.read_bytes()[:-100], "cut.zip")
    assert stored_model(snapshot, "hybrid") == before
