"""Background work on a page: its progress, how it ended, and what a page shows while a result is missing."""

import streamlit as st

from recsys.evaluation.protocols import PROTOCOLS
from recsys.models.registry import model_type
from recsys.ui import shell, text
from recsys.workspace import jobs, tasks
from recsys.workspace.disk import stamp
from recsys.workspace.models import NEW_ANSWERS, Stored, stored_models
from recsys.workspace.snapshot import Snapshot
from recsys.workspace.studies import Study, stored_study

_OLD_DAYS = 45


def _saved_so_far(snapshot: Snapshot, name: str) -> str:
    return stamp(snapshot.folder / ("models" if name == tasks.TRAINING else "results"))


def progress_of(snapshot: Snapshot, name: str) -> bool:
    """Shows a job that is under way or ended badly. True while it is under way."""
    job = jobs.status(snapshot.workspace.path, name)
    with st.container():  # always there, so that what follows keeps its place when the job ends
        if job and job.active:
            _watch(snapshot, name, _saved_so_far(snapshot, name))
        elif job and job.state == "failed":
            text.problem(f"{job.title} failed. {job.note}")
        elif job and job.state != "done":
            text.notice(f"{job.title} was {job.state}. All that was finished before is kept.", "warning")
    return bool(job and job.active)


@st.fragment(run_every=1)
def _watch(snapshot: Snapshot, name: str, saved: str) -> None:
    job = jobs.status(snapshot.workspace.path, name)
    if job is None or not job.active or _saved_so_far(snapshot, name) != saved:
        st.rerun()
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap="xxsmall"):
            text.small(f"{job.title} · {'waiting for its turn' if job.state == 'waiting' else job.note or 'starting'}")
            st.progress(min(max(job.done, 0.0), 1.0))
        if st.button("Cancel", key=f"cancel-{name}", type="tertiary"):
            jobs.cancel(snapshot.workspace.path, name)
            st.rerun()


def start_button(snapshot: Snapshot, label: str, *queue: jobs.Job, primary: bool = True) -> None:
    if st.button(
        label,
        key=f"start-{queue[0].name}-{label}",
        type="primary" if primary else "secondary",
        icon=":material/play_arrow:",
    ):
        jobs.start(snapshot.workspace.path, list(queue))
        st.rerun()


def train_button(snapshot: Snapshot, label: str, primary: bool = True) -> None:
    if st.button(label, type="primary" if primary else "secondary", icon=":material/model_training:"):
        tasks.start_everything(snapshot)
        st.rerun()


def study_of(snapshot: Snapshot, protocol: str, label: str) -> Study | None:
    """A study's results so far, under its progress or a button that starts or resumes it."""
    if need := PROTOCOLS[protocol].missing(snapshot.imported):
        shell.missing(f"This needs {need}.", shell.DATA, "Import it on the Data page")
        return None
    running, study = progress_of(snapshot, protocol), stored_study(snapshot, protocol)
    if study and study.stale:
        text.notice("Other attributes were kept out of the models when this was measured.", "warning")
    if not running and (study is None or study.stale):
        start_button(snapshot, label, tasks.study(protocol))
    elif not running and study and study.finished < study.cells:
        last = jobs.status(snapshot.workspace.path, protocol)
        start_button(snapshot, "Resume", tasks.study(protocol, **(last.arguments if last else {})))
    return study


def trained(snapshot: Snapshot, name: str | None, purpose: str) -> Stored | None:
    """The named model, or the default one. Where it is not there, the page says why and what to do."""
    found = stored_models(snapshot)
    if stored := found.get(name or next(iter(found), "")):
        return stored
    kind = model_type(name or "auto")
    if need := kind.missing(snapshot.imported):
        shell.missing(f"{purpose} This needs {need}.", shell.DATA, "Import it on the Data page")
        return None
    text.lead(
        f"{purpose} {f'The model “{kind.title}” is' if name else 'No model is'}{' not' * bool(name)} trained yet."
    )
    if not progress_of(snapshot, tasks.TRAINING):
        shell.MODELS.link("Train it on the Models page")
    return None


def stale_notice(stored: Stored) -> None:
    if stored.stale and stored.stale != NEW_ANSWERS:  # those can wait for the next training
        with st.container(horizontal=True, vertical_alignment="center"):
            text.notice(f"The model is stale. {stored.stale}", "warning")
            shell.MODELS.link("Train again")


def old_data_notice(snapshot: Snapshot) -> None:
    data = snapshot.imported
    if data.has_timeline and (data.today - data.latest).days > _OLD_DAYS:
        last = text.shown(data.latest)
        text.notice(f"Your purchases end on {last}, and chances count from that day. Import newer ones.", "warning")


def pick_model(snapshot: Snapshot, key: str) -> Stored:
    found = stored_models(snapshot)
    # The key changes with the default, so that `auto` takes over once it is trained.
    name = st.selectbox(
        "Model",
        list(found),
        format_func=lambda name: model_type(name).title,
        key=f"{key}-{next(iter(found))}",
        persist_state="session",
    )
    return found[name]
