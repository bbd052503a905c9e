"""Segments: the kinds of customer, by who they are and by what they hold."""

from recsys.ui import shell, widgets, work
from recsys.ui.sections import basket_clusters, segment_views
from recsys.workspace.snapshot import Snapshot


def show(snapshot: Snapshot) -> None:
    if not (stored := work.trained(snapshot, "hybrid", "Segments group customers who are alike.")):
        return
    segment_views.headline(snapshot, stored)
    work.stale_notice(stored)
    by_profile = {
        "All segments": lambda: segment_views.overview(snapshot, stored),
        "One segment": lambda: segment_views.detail(snapshot, stored),
    }
    by_holdings = {"By what they hold": lambda: basket_clusters.show(snapshot, stored)}
    several = len(stored.model.state.segments or ()) > 1
    widgets.tabs("segments-tab", by_profile | by_holdings if several else by_holdings)


shell.run(shell.SEGMENTS, show)
