"""Campaign: whom to call about what, and whether it worked."""

from recsys.ui import shell, widgets, work
from recsys.ui.sections import campaign_plan, campaign_results, standing_rules
from recsys.workspace.snapshot import Snapshot


def show(snapshot: Snapshot) -> None:
    def new() -> None:
        if work.trained(snapshot, None, "Turn your team's capacity into the most valuable call list."):
            campaign_plan.show(snapshot)

    widgets.tabs(
        campaign_results.tabs_key(),
        {
            "New campaign": new,
            campaign_results.SAVED_TAB: lambda: campaign_results.show(snapshot),
            "Standing rules": lambda: standing_rules.show(snapshot),
        },
    )


shell.run(shell.CAMPAIGN, show)
