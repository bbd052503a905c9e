"""Rules: which products go together, and which do not."""

from recsys.ui import shell, text, widgets, work
from recsys.ui.sections import rule_test, rule_views
from recsys.workspace.snapshot import Snapshot


def show(snapshot: Snapshot) -> None:
    if not (stored := work.trained(snapshot, "hybrid", "Rules say which products go together.")):
        return
    rules = rule_views.rule_table(snapshot, stored)
    if rules.empty:
        text.lead("No rule was found: too few products are held together.")
        return
    text.lead(rules.Rule.iloc[0])
    work.stale_notice(stored)
    chosen = rule_views.filtered(snapshot, rules)
    widgets.tabs(
        "rules-tab",
        {
            "Rules": lambda: rule_views.listing(chosen),
            "Network": lambda: rule_views.network(chosen),
            "Whom to call": lambda: rule_views.customers(snapshot, chosen),
            "Do rules help?": lambda: rule_test.show(snapshot),
        },
    )


shell.run(shell.RULES, show)
