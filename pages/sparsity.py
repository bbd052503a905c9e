"""Sparsity: would more data help?"""

from recsys.evaluation.sparsity import more_data_verdict
from recsys.ui import shell, text, widgets
from recsys.ui.sections import sparsity_views
from recsys.workspace.snapshot import Snapshot
from recsys.workspace.studies import stored_study


def show(snapshot: Snapshot) -> None:
    study = stored_study(snapshot, "sparsity")
    answer = study and more_data_verdict(study.table)
    text.lead(answer or "Would more data help? Each model is trained on 10, 20, 50 and 100% of your customers to see.")
    widgets.tabs(
        "sparsity-tab",
        {
            "Less data": lambda: sparsity_views.shares(snapshot),
            "Number of paths": lambda: sparsity_views.paths(snapshot),
        },
    )


shell.run(shell.SPARSITY, show)
