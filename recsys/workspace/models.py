"""The models of a workspace: training, listing, opening and adopting them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from recsys.errors import UserError
from recsys.models.base import Model
from recsys.models.files import Manifest, Origin, load_model, read_manifest, save_model
from recsys.models.registry import MODELS, fit_models, model_type
from recsys.progress import Progress, silent
from recsys.workspace.disk import new_file, remembered, stamp
from recsys.workspace.snapshot import Snapshot

NEW_ANSWERS = "Answers to offers have been recorded since it was trained."


@dataclass(frozen=True)
class Stored:
    path: Path
    stamp: str
    manifest: Manifest = field(compare=False)
    stale: str | None = field(compare=False)  # why it should be trained again

    @property
    def model(self) -> Model:
        return _opened(self.path, self.stamp)


@remembered(8)
def _opened(path: Path, version: str) -> Model:
    return load_model(path, trusted=True)[0]


@remembered(64)
def _manifest(path: Path, version: str) -> Manifest:
    return read_manifest(path)


def _path(snapshot: Snapshot, name: str) -> Path:
    return snapshot.folder / "models" / f"{name}.zip"


def _staleness(snapshot: Snapshot, origin: Origin) -> str | None:
    if origin.data_version != snapshot.version.id:
        return "It was trained on other data than the import in use."
    if set(origin.excluded) != set(snapshot.policy.excluded_attributes):
        return "The attributes kept out of models have changed since it was trained."
    return NEW_ANSWERS if origin.answers != snapshot.answered else None


def stored_models(snapshot: Snapshot) -> dict[str, Stored]:
    """By name, the default one first."""
    found = {}
    for name in MODELS:
        if (path := _path(snapshot, name)).exists():
            manifest = _manifest(path, version := stamp(path))
            found[name] = Stored(path, version, manifest, _staleness(snapshot, manifest.origin))
    return found


def stored_model(snapshot: Snapshot, name: str | None = None) -> Stored:
    """Without a name: `auto`, or failing that the first that is trained."""
    found = stored_models(snapshot)
    if name is None and found:
        return next(iter(found.values()))
    if name not in found:
        which = f"{model_type(name).title} is not" if name else "No model is"
        raise UserError(f"{which} trained in this workspace. Train it first (recsys train).")
    return found[name]


def train(
    snapshot: Snapshot,
    names: Sequence[str],
    seed: int = 0,
    settings: Mapping[str, dict[str, Any]] | None = None,
    preset: str = "default",
    progress: Progress = silent,
) -> list[Manifest]:
    """Each model is saved as soon as it is ready. `settings` holds the changed values of each, by name."""
    data = snapshot.for_models(snapshot.data)
    chosen = {name: model_type(name).settings_type.of((settings or {}).get(name, {}), preset) for name in names}
    manifests, started = [], time.perf_counter()
    for model in fit_models(data, names, seed, progress, chosen):
        origin = Origin(
            data_version=snapshot.version.id,
            trained_at=datetime.now(),
            seed=seed,
            seconds=time.perf_counter() - started,
            customers=len(data),
            answers=snapshot.answered,
            excluded=snapshot.policy.excluded_attributes,
            generated=snapshot.version.generated,
        )
        with new_file(path := _path(snapshot, model.name)) as file:
            save_model(model, file, origin)
        manifests.append(read_manifest(path))
        started = time.perf_counter()
    return manifests


def adopt_model(snapshot: Snapshot, content: bytes, file_name: str) -> Model:
    """Take a model file into the workspace, in place of the model of its name."""
    model, origin = load_model(content, file_name, try_on=snapshot.imported)
    if not set(model.product_ids) & set(snapshot.imported.product_ids):
        raise UserError(f"{file_name} knows none of this workspace's products. Load it where its data is.")
    with new_file(_path(snapshot, model.name)) as file:
        save_model(model, file, origin)
    return model
