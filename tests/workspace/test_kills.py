"""A process that imports, trains and saves without pause is killed at random moments."""

import random
import subprocess
import sys
import time

import pytest

from recsys.workspace import jobs
from recsys.workspace.campaigns import saved_campaigns
from recsys.workspace.models import stored_models
from recsys.workspace.offers import offer_parts
from recsys.workspace.snapshot import Snapshot

BUSY = """
import sys, uuid
import pandas as pd
from recsys.campaigns.brief import Brief
from recsys.workspace import answers, campaigns, folder, imports, jobs, models, snapshot

workspace = folder.Workspace.open(sys.argv[1])
now = lambda: snapshot.Snapshot.of(workspace)
campaigns.draft_campaign(now(), Brief(capacity=2, model="popular"))
print("ready", flush=True)
while True:
    mark = uuid.uuid4().hex
    answers.record_answer(workspace.path, mark, "P01", False)
    print("answer", mark, flush=True)
    campaigns.save_campaign(now(), mark, Brief(capacity=2, model="popular", rest_days=0, control_share=0))
    print("campaign", mark, flush=True)
    imports.import_into(workspace, {"purchases": pd.DataFrame({"customer_id": [mark], "product_id": "P01"})}, True)
    print("import", mark, flush=True)
    with jobs.running(workspace.path, "training", "Training") as progress:
        models.train(now(), ["popular", "ease"], progress=progress)
"""


@pytest.mark.slow
def test_fifty_kills_lose_nothing_that_was_finished(workspace):
    rng, finished, interrupted = random.Random(0), {"answer": set(), "campaign": set(), "import": set()}, set()
    purchases = Snapshot.of(workspace).version.purchases
    for _ in range(50):
        with subprocess.Popen([sys.executable, "-c", BUSY, workspace.path], stdout=subprocess.PIPE, text=True) as busy:
            assert busy.stdout.readline() == "ready\n"
            time.sleep(rng.uniform(0, 0.7))
            assert busy.poll() is None
            busy.kill()
            for line in busy.stdout:
                finished[line.split()[0]].add(line.split()[1])

        snapshot = Snapshot.of(workspace)
        assert len(snapshot.imported.purchases) == snapshot.version.purchases >= purchases
        purchases = snapshot.version.purchases
        assert finished["import"] <= set(snapshot.imported.customers.customer_id)
        assert finished["answer"] <= set(snapshot.answers.customer_id)
        assert finished["campaign"] <= set(saved_campaigns(workspace))
        found = stored_models(snapshot)
        assert {"popular", "hybrid"} <= set(found)
        for stored in found.values():
            assert len(next(offer_parts(snapshot, stored, 1, "C00001"))) == 1
        assert not any(job.active for job in jobs.all_jobs(workspace.path))
        interrupted |= {job.name for job in jobs.all_jobs(workspace.path) if job.state == "interrupted"}
    assert "import" in interrupted and all(finished.values())
