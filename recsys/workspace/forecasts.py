"""Calibrations for campaigns. Each belongs to one import, one model file and one period."""

import hashlib
import zipfile
from pathlib import Path

from recsys.campaigns.forecast import Forecast, fit_forecast
from recsys.models.arrays import read_from, write_to
from recsys.progress import Progress, silent
from recsys.workspace.disk import new_file, remembered
from recsys.workspace.models import stored_model
from recsys.workspace.snapshot import Snapshot


def _path(snapshot: Snapshot, name: str, period: int) -> Path:
    inputs = (stored_model(snapshot, name).stamp, sorted(snapshot.policy.excluded_attributes))
    days = period if snapshot.imported.has_timeline else 0
    return snapshot.folder / "forecasts" / f"{name}-{days}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}.zip"


@remembered(4)
def _read(path: Path) -> Forecast:
    with zipfile.ZipFile(path) as archive:
        return read_from(archive, Forecast)


def stored_forecast(snapshot: Snapshot, name: str, period: int) -> Forecast | None:
    path = _path(snapshot, name, period)
    return _read(path) if path.exists() else None


def make_forecast(snapshot: Snapshot, name: str, period: int, progress: Progress = silent) -> Forecast:
    if forecast := stored_forecast(snapshot, name, period):
        return forecast
    path, stored = _path(snapshot, name, period), stored_model(snapshot, name)
    data = snapshot.for_models(snapshot.imported)
    forecast = fit_forecast(stored.model, data, period, stored.manifest.origin.seed, progress)
    with new_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        write_to(archive, forecast)
    return forecast
