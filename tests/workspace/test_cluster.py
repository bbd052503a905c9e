"""On a local Dask cluster of two workers, results equal those of one process."""

import os
import signal

import pandas as pd
import pytest

from recsys.errors import UserError
from recsys.workspace import offers
from recsys.workspace.models import stored_model
from recsys.workspace.snapshot import Snapshot
from recsys.workspace.studies import run_study

pytestmark = pytest.mark.slow
distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster:
        yield cluster


def kill_a_worker_once(cluster):
    victims = [cluster.workers[0].pid]
    return lambda done, note: victims and os.kill(victims.pop(), signal.SIGKILL)


def test_lists_are_identical_even_after_a_worker_is_killed(workspace, cluster, monkeypatch):
    snapshot = Snapshot.of(workspace)
    stored = stored_model(snapshot, "hybrid")
    monkeypatch.setattr(offers, "chunk_size", lambda products: 20)
    monkeypatch.setattr(offers, "GROUP_ROWS", 20)
    alone = list(offers.offer_parts(snapshot, stored, 3))
    assert len(alone) == 50
    for progress in (lambda done, note: None, kill_a_worker_once(cluster)):
        spread = offers.offer_parts(snapshot, stored, 3, scheduler=cluster.scheduler_address, progress=progress)
        pd.testing.assert_frame_equal(pd.concat(spread), pd.concat(alone))


def test_a_study_is_identical_even_after_a_worker_is_killed(workspace, cluster):
    snapshot = Snapshot.of(workspace)
    alone = run_study(snapshot, "sparsity", ["ease"])
    spread = run_study(snapshot, "sparsity", ["ease"], 0, cluster.scheduler_address, kill_a_worker_once(cluster))
    pd.testing.assert_frame_equal(spread, alone)


def test_a_wrong_address_is_a_sentence(workspace):
    with pytest.raises(UserError, match="No Dask scheduler"):
        run_study(Snapshot.of(workspace), "f2", scheduler="nonsense://127.0.0.1")
