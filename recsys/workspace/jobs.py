"""Jobs and their status files. A job's process holds a lock, so a free lock shows that it was killed."""

import json
import os
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

from recsys.errors import Cancelled, UserError, without_data
from recsys.progress import Progress, silent
from recsys.workspace.disk import locked, write_json, writing

type State = Literal["waiting", "running", "done", "failed", "cancelled", "interrupted"]
# Without this, the idle threads of processes side by side spin against each other.
SLEEP_WHEN_IDLE = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}
_REPORT_SECONDS = 0.4
_STOP_SECONDS = 120


class Job(BaseModel):
    name: str  # one job of a name runs at a time
    title: str
    arguments: dict[str, Any] = {}
    state: State = "waiting"
    owner: str = ""  # names the lock that its process holds
    done: float = 0
    note: str = ""

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")


def _path(workspace: Path, name: str) -> Path:
    return workspace / "jobs" / f"{name}.json"


def _owner_lock(workspace: Path, owner: str) -> FileLock:
    return FileLock(workspace / "locks" / f"process-{owner}.lock")


def _stored(workspace: Path, name: str) -> Job | None:
    try:
        return Job.model_validate_json(_path(workspace, name).read_bytes())
    except FileNotFoundError:
        return None


def status(workspace: Path, name: str) -> Job | None:
    job = _stored(workspace, name)
    if job is None or not job.active:
        return job
    lock = _owner_lock(workspace, job.owner)
    with suppress(Timeout), lock.acquire(timeout=0):
        last = _stored(workspace, name)  # it may have finished since the first look
        if last and last.active and last.owner == job.owner:
            last.state = "interrupted"
        return last
    return job


def all_jobs(workspace: Path) -> list[Job]:
    return [job for path in sorted(workspace.glob("jobs/*.json")) if (job := status(workspace, path.stem))]


def cancel(workspace: Path, name: str) -> None:
    """The work stops when it next reports progress."""
    with locked(workspace, "jobs"):
        if (job := status(workspace, name)) and job.active:
            write_json(_path(workspace, name), job.model_copy(update={"state": "cancelled"}))


def stop_all(workspace: Path) -> None:
    """Cancel every job, and wait for their processes to let go."""
    found = all_jobs(workspace)
    for job in found:
        cancel(workspace, job.name)
    try:
        for owner in {job.owner for job in found}:
            with _owner_lock(workspace, owner).acquire(timeout=_STOP_SECONDS):
                pass
    except Timeout:
        raise UserError("A job is still stopping. Try again in a minute.") from None


@contextmanager
def owning(workspace: Path) -> Iterator[str]:
    """Shows others that this process lives."""
    lock = _owner_lock(workspace, owner := secrets.token_hex(6))
    with writing(workspace):
        lock.acquire()
    try:
        yield owner
    finally:
        lock.release()


def claim(workspace: Path, job: Job) -> bool:
    """False if a job of this name is running. One that only waits is taken over."""
    with locked(workspace, "jobs"):
        if (other := status(workspace, job.name)) and other.state == "running":
            return False
        write_json(_path(workspace, job.name), job)
        return True


def _update(workspace: Path, job: Job, **changes: Any) -> None:
    with locked(workspace, "jobs"):
        stored = _stored(workspace, job.name)
        if stored is None or stored.owner != job.owner or not stored.active:
            raise Cancelled
        write_json(_path(workspace, job.name), stored.model_copy(update=changes))


@contextmanager
def reported(workspace: Path, job: Job, also: Progress = silent) -> Iterator[Progress]:
    """Keeps the status of a claimed job, to its end."""
    last = 0.0

    def progress(done: float, note: str) -> None:
        nonlocal last
        also(done, note)
        if time.monotonic() - last > _REPORT_SECONDS:
            _update(workspace, job, done=done, note=note)
            last = time.monotonic()

    _update(workspace, job, state="running")
    try:
        yield progress
    except Exception as error:
        with suppress(Cancelled, UserError):  # with the disk full, the job shows as interrupted instead
            _update(
                workspace, job, state="failed", note=str(error) if isinstance(error, UserError) else without_data(error)
            )
        raise
    with suppress(Cancelled, UserError):
        _update(workspace, job, state="done", done=1, note="")


@contextmanager
def running(workspace: Path, name: str, title: str, also: Progress = silent) -> Iterator[Progress]:
    """Run a job in this process."""
    with owning(workspace) as owner:
        if not claim(workspace, job := Job(name=name, title=title, state="running", owner=owner)):
            raise UserError(f"{title}: this is already under way in the workspace. Wait for it to finish.")
        with reported(workspace, job, also) as progress:
            yield progress


def start(workspace: Path, queue: list[Job]) -> None:
    """Run jobs one after another in a process that outlives this one. Those already running are left out."""
    worker = subprocess.Popen(
        [sys.executable, "-m", "recsys.workspace.worker", str(workspace)],
        cwd=Path(__file__).parents[2],
        env={**SLEEP_WHEN_IDLE, **os.environ},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # a library's warning could quote customer data
        # Out of reach of Ctrl-C. In a new session, Linux would ignore its low priority.
        process_group=0,
        text=True,
    )
    assert worker.stdin and worker.stdout
    with worker.stdin as request:
        request.write(json.dumps([job.model_dump() for job in queue]))
    with worker.stdout as reply:
        queued = reply.readline()
    threading.Thread(target=worker.wait, daemon=True).start()
    if not queued:
        raise UserError("The job could not start. Check that the workspace's disk has free space.")
