"""Click model: how well clicks can be predicted, and from what."""

from recsys.evaluation.protocols import PROTOCOLS
from recsys.ui import shell, widgets
from recsys.ui.sections import click_clusters, click_results
from recsys.workspace.snapshot import Snapshot


def show(snapshot: Snapshot) -> None:
    if need := PROTOCOLS["clicks"].missing(snapshot.imported):
        sentence = f"This page predicts clicks on offers, and needs {need}. DeepFM still learns from purchases alone."
        shell.missing(sentence, shell.DATA, "Import a click log")
        return
    click_results.headline(snapshot)
    widgets.tabs(
        "clicks-tab",
        {
            "Accuracy": lambda: click_results.accuracy(snapshot),
            "What matters": lambda: click_results.drivers(snapshot),
            "Clusters": lambda: click_clusters.clusters(snapshot),
            "Rank for a situation": lambda: click_clusters.situation(snapshot),
            "Network size": lambda: click_results.sizes(snapshot),
            "Running time": lambda: click_results.times(snapshot),
        },
    )


shell.run(shell.CLICKS, show)
