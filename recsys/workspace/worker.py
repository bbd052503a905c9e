"""The process behind `jobs.start`."""

import json
import os
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path

from recsys.workspace import jobs


def main() -> None:
    path = Path(sys.argv[1])
    with jobs.owning(path) as owner:
        asked = [jobs.Job.model_validate(job | {"state": "waiting", "owner": owner}) for job in json.load(sys.stdin)]
        queue = [job for job in asked if jobs.claim(path, job)]
        print("queued", flush=True)
        if hasattr(os, "nice"):
            os.nice(10)  # pages come first
        from recsys.workspace.tasks import perform

        for job in queue:
            # A failure is in the job's status, and does not hold up the next.
            with suppress(Exception), redirect_stdout(sys.stderr), jobs.reported(path, job) as progress:
                perform(path, job, progress)


if __name__ == "__main__":
    main()
