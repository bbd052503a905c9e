"""Home: the state of the workspace, the best opportunities, and the next step."""

from recsys.ui import shell, text, work
from recsys.ui.sections import opportunities, welcome
from recsys.workspace import jobs, tasks
from recsys.workspace.models import stored_models
from recsys.workspace.snapshot import Snapshot


def show(snapshot: Snapshot) -> None:
    version, models = snapshot.version, stored_models(snapshot)
    stored = next(iter(models.values()), None)
    if stored:
        opportunities.headline(snapshot, stored)
    else:
        text.lead("Your data is in. Next, the models learn from it what to offer each customer.")
    text.tiles(
        {
            "Customers": f"{version.customers:,}",
            "Products": f"{version.products:,}",
            "Purchases": f"{version.purchases:,}",
            "Imported": f"{version.imported_at.day} {version.imported_at:%b %Y}",
        }
    )
    if not work.progress_of(snapshot, tasks.TRAINING):
        if stored and stored.stale:
            text.notice(f"The model is stale. {stored.stale}", "warning")
        if stored is None or stored.stale or list(models) == ["popular"]:
            work.train_button(snapshot, "Train again" if stored else "Train the models")
        # If it fails, the Campaign page says why, where the period can be changed.
        if (forecast := jobs.status(snapshot.workspace.path, tasks.FORECAST)) and forecast.active:
            work.progress_of(snapshot, tasks.FORECAST)
    if stored:
        opportunities.show(snapshot, stored)
    work.old_data_notice(snapshot)


shell.run(shell.HOME, show, welcome.show)
