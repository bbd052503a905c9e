"""A process that imports, trains and saves without pause is killed at random moments."""

import json
import multiprocessing
import random
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

from recsys.campaigns.brief import Brief
from recsys.workspace import jobs
from recsys.workspace.answers import record_answer
from recsys.workspace.campaigns import save_campaign, saved_campaigns
from recsys.workspace.folder import Workspace
from recsys.workspace.imports import import_into
from recsys.workspace.models import stored_models, train
from recsys.workspace.offers import offer_parts
from recsys.workspace.snapshot import Snapshot


def busy(path, reports):
    workspace = Workspace.open(path)

    def now():
        return Snapshot.of(workspace)

    reports.send(("ready", ""))
    while True:
        record_answer(path, mark := uuid.uuid4().hex, "P01", False)
        reports.send(("answer", mark))
        import_into(workspace, {"purchases": pd.DataFrame({"customer_id": [mark], "product_id": "P01"})}, append=True)
        reports.send(("import", mark))
        with jobs.running(path, "training", "Training") as progress:
            train(now(), ["popular", "ease"], progress=progress)
        save_campaign(now(), mark, Brief(capacity=2, model="popular", rest_days=0, control_share=0))
        reports.send(("campaign", mark))


def main(path):
    """Forks a busy process for each line read, kills it after that share of a round, and prints what it finished."""
    import sklearn.linear_model  # noqa: F401  (once, rather than in every child)

    context, round_seconds = multiprocessing.get_context("fork"), None
    for line in sys.stdin:
        ours, theirs = context.Pipe(duplex=False)
        (child := context.Process(target=busy, args=(Path(path), theirs))).start()
        theirs.close()
        ours.recv()
        start, finished = time.monotonic(), []
        if round_seconds is None:
            finished, round_seconds = [ours.recv() for _ in range(3)], time.monotonic() - start
        time.sleep(float(line) * round_seconds)
        assert child.is_alive()
        child.kill()
        child.join()
        with suppress(EOFError):
            while True:
                finished.append(ours.recv())
        print(json.dumps(finished), flush=True)


@pytest.fixture
def killer(workspace):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, __file__, workspace.path], **pipes) as process:

        def kill_after(share):
            print(share, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield kill_after


@pytest.mark.slow
def test_sixty_kills_lose_nothing_that_was_finished(workspace, killer):
    rng, finished, interrupted = random.Random(0), {"answer": set(), "campaign": set(), "import": set()}, set()
    purchases = Snapshot.of(workspace).version.purchases
    for _ in range(60):
        for kind, mark in killer(rng.uniform(0, 1.3)):
            finished[kind].add(mark)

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
    assert interrupted and all(finished.values())


if __name__ == "__main__":
    main(sys.argv[1])
