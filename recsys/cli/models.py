"""`recsys train`, `recommend` and `evaluate`."""

from typing import Annotated, Any, Literal

import typer

from recsys.cli.console import (
    Folder,
    Out,
    Scheduler,
    Seed,
    output,
    pairs,
    progress_on_stderr,
    say,
    snapshot_of,
    write_table,
)
from recsys.errors import UserError

Models = Annotated[list[str] | None, typer.Option("--model", metavar="NAME", help="Repeat it for several.")]


def train(
    workspace: Folder,
    names: Models = None,
    seed: Seed = 0,
    preset: Annotated[Literal["default", "paper"], typer.Option(help="paper undoes our departures.")] = "default",
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="MODEL.SETTING=VALUE", help="Change a setting.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="cuda trains the torch models on a GPU.")] = None,
) -> None:
    """Train models: by default the three recommenders and auto, as far as the data allows."""
    from recsys.models.registry import MAIN, model_type
    from recsys.workspace import jobs, models
    from recsys.workspace.tasks import TRAINING

    snapshot = snapshot_of(workspace)
    needs = {name: model_type(name).missing(snapshot.imported) for name in names or MAIN}
    for name, need in needs.items():
        if need and names:
            raise UserError(f"{model_type(name).title} needs {need}.")
        if need:
            say(f"Left out {name}: it needs {need}.")
    settings: dict[str, dict[str, Any]] = {
        name: {"device": device} if device and "device" in model_type(name).settings_type.model_fields else {}
        for name, need in needs.items()
        if not need
    }
    for key, value in pairs("--set", changes, "MODEL.SETTING=VALUE"):
        name, _, setting = key.partition(".")
        if name not in settings:
            raise UserError(f"--set {key}: '{name}' is not among the models being trained: {', '.join(settings)}.")
        settings[name][setting] = value
    with progress_on_stderr() as shown, jobs.running(snapshot.workspace.path, TRAINING, "Training", shown) as progress:
        trained = models.train(snapshot, list(settings), seed, settings, preset, progress)
    for manifest in trained:
        print(" ".join([f"Trained {manifest.name} in {manifest.origin.seconds:.1f} s.", *manifest.notes]))


def recommend(
    workspace: Folder,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: auto, or else one that is trained.")
    ] = None,
    customer: Annotated[str | None, typer.Option(metavar="ID", help="Default: every customer.")] = None,
    top: Annotated[int, typer.Option(min=1, help="The most offers a customer.")] = 3,
    out: Out = None,
    scheduler: Scheduler = None,
) -> None:
    """List each customer's best offers, with reasons."""
    import pandas as pd

    from recsys.workspace.models import stored_model
    from recsys.workspace.offers import csv_parts, offer_parts

    snapshot = snapshot_of(workspace)
    stored = stored_model(snapshot, model)
    if stored.stale:
        say(f"The model {stored.manifest.name} is stale. {stored.stale}")
    with output(out) as file, progress_on_stderr() as progress:
        parts = offer_parts(snapshot, stored, top, customer, scheduler, progress)
        if out and out.suffix.lower() in (".xlsx", ".parquet"):
            write_table(pd.concat(parts, ignore_index=True), file, out)
        else:
            file.writelines(csv_parts(parts))


def evaluate(
    workspace: Folder,
    protocol: Annotated[str, typer.Option(help="compare, f2, clicks, click-sizes, click-times, sparsity or paths.")],
    names: Models = None,
    seed: Seed = 0,
    out: Out = None,
    scheduler: Scheduler = None,
) -> None:
    """Test models on purchases or clicks that they have not seen."""
    from recsys.evaluation.protocols import PROTOCOLS, cells_of, without_curves
    from recsys.evaluation.verdict import verdict
    from recsys.workspace import jobs
    from recsys.workspace.studies import run_study

    snapshot = snapshot_of(workspace)
    cells_of(protocol, snapshot.imported, names or (), seed)  # a wrong name is refused before it becomes a job
    with output(out) as file, progress_on_stderr() as shown:
        with jobs.running(snapshot.workspace.path, protocol, PROTOCOLS[protocol].title, shown) as progress:
            table = run_study(snapshot, protocol, names or (), seed, scheduler, progress)
        write_table(without_curves(table), file, out)
    if protocol == "compare":
        found = verdict(table)
        say("\n".join([found.headline, *found.details]))
