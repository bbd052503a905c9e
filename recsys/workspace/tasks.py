"""The work that the dashboard hands to background processes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from recsys.campaigns.brief import Brief
from recsys.evaluation.protocols import PROTOCOLS
from recsys.models.registry import MAIN, trainable
from recsys.progress import Progress
from recsys.workspace import jobs
from recsys.workspace.folder import Workspace
from recsys.workspace.forecasts import make_forecast
from recsys.workspace.jobs import Job
from recsys.workspace.models import train
from recsys.workspace.snapshot import Snapshot
from recsys.workspace.studies import run_study

TRAINING, FORECAST = "training", "forecast"
DEFAULT_PERIOD: int = Brief.model_fields["period"].default


def training(names: Sequence[str], **arguments: Any) -> Job:
    return Job(name=TRAINING, title="Training", arguments={"names": list(names), **arguments})


def forecasting(model: str = "auto", period: int = DEFAULT_PERIOD) -> Job:
    return Job(name=FORECAST, title="Estimating who will buy", arguments={"name": model, "period": period})


def study(protocol: str, **arguments: Any) -> Job:
    return Job(name=protocol, title=PROTOCOLS[protocol].title, arguments=arguments)


def perform(path: Path, job: Job, progress: Progress) -> None:
    snapshot = Snapshot.of(Workspace.open(path))
    if job.name == TRAINING:
        train(snapshot, progress=progress, **job.arguments)
    elif job.name == FORECAST:
        make_forecast(snapshot, progress=progress, **job.arguments)
    else:
        run_study(snapshot, job.name, progress=progress, **job.arguments)


def start_everything(snapshot: Snapshot, studies: Sequence[str] = ("compare", "f2")) -> None:
    """Train all that the data allows, and beside it test how good the models are."""
    data, path = snapshot.imported, snapshot.workspace.path
    forecast = [forecasting()] if len(data.purchases) else []
    jobs.start(path, [training(trainable(data, ["popular", *MAIN])), *forecast])
    jobs.start(path, [study(name) for name in studies if not PROTOCOLS[name].missing(data)])
