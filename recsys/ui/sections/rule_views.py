"""Association rules as sentences, a plot and a network, and the customers that each points to."""

import numpy as np
import pandas as pd
import streamlit as st

from recsys.campaigns.brief import Audience
from recsys.ui import charts, shell, text, widgets
from recsys.ui.colours import ACCENT, GREY, LOWERED
from recsys.ui.graph_view import Edge, Node, show_graph
from recsys.ui.sections.campaign_brief import start_campaign
from recsys.workspace.disk import remembered
from recsys.workspace.models import Stored
from recsys.workspace.snapshot import Snapshot

_POSITIVE, _NEGATIVE = "Go together", "Seldom together"
_PLOTTED, _DRAWN, _LISTED, _SHOWN_CUSTOMERS = 2000, 30, 300, 200
_COLUMNS = {
    "Rule": st.column_config.TextColumn(width=720),
    "Reach": widgets.percent("Support: the share of all buyers who hold every product of the rule."),
    "Reliability": widgets.percent("Confidence: of those with the first products, the share who hold the last."),
    "Times as likely": widgets.number(
        "%.2f", "Lift: how many times as likely as the average buyer they are to hold it."
    ),
}


@remembered(2)
def rule_table(snapshot: Snapshot, stored: Stored) -> pd.DataFrame:
    """Positive rules first. Among each kind, those that stand for most customers beyond chance lead."""
    baskets, names = (
        stored.model.state.baskets,
        snapshot.imported.with_catalogue(stored.model.product_ids).product_names,
    )
    tables = [
        pd.DataFrame(
            {
                "Rule": [rules.sentence(rule, names) for rule in range(len(rules))],
                "Reach": rules.support,
                "Reliability": rules.confidence,
                "Times as likely": rules.lift,
                "kind": kind,
                "cause": [tuple(names[rules.cause_of(rule)]) for rule in range(len(rules))],
                "effect": names[rules.effects],
                "surprise": np.abs(np.log(rules.lift.clip(min=0.05)))
                * np.sqrt(rules.support + (kind == _NEGATIVE) * rules.base),
            }
        ).sort_values("surprise", ascending=False)
        for kind, rules in ((_POSITIVE, baskets.rules), (_NEGATIVE, baskets.negative_rules))
    ]
    return pd.concat(tables, ignore_index=True)


def filtered(snapshot: Snapshot, rules: pd.DataFrame) -> pd.DataFrame:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        kind = st.segmented_control("Products that", [_POSITIVE, _NEGATIVE], default=rules.kind[0], required=True)
        products = sorted({*rules.effect, *rules.cause.explode()})
        product = st.selectbox("About", products, None, placeholder="Any product")
        rules = rules[rules.kind == kind]
        if kind == _POSITIVE:
            reliability = st.slider("Least reliability", 0, 100, 0, 5, "%d%%", width=170)
            lift = st.slider("Least times as likely", 1.0, 10.0, 1.0, 0.5, "%.1f", width=170)
            rules = rules[(rules.Reliability >= reliability / 100) & (rules["Times as likely"] >= lift)]
    return (
        rules
        if product is None
        else rules[(rules.effect == product) | np.array([product in cause for cause in rules.cause], bool)]
    )


def _none(rules: pd.DataFrame) -> bool:
    if rules.empty:
        text.body("No rule matches these filters.")
    return bool(rules.empty)


def listing(rules: pd.DataFrame) -> None:
    if _none(rules):
        return
    text.small(f"{text.count(len(rules), 'rule')}. Higher is more reliable, and further right concerns more customers.")
    shown = rules.head(_PLOTTED)
    charts.show(charts.shaded_points(shown.Reach, shown.Reliability, shown["Times as likely"], shown.Rule))
    widgets.table(rules[list(_COLUMNS)], "rules", _COLUMNS)


def network(rules: pd.DataFrame) -> None:
    if _none(rules):
        return
    rules = rules.head(_DRAWN)
    text.small(
        f"The {len(rules)} strongest rules. An arrow leads from what is held to what follows; "
        "a grey dot joins two causes."
    )
    number = {name: at for at, name in enumerate(dict.fromkeys([*rules.cause.explode(), *rules.effect]))}
    nodes, edges = {at: Node(name, ACCENT) for name, at in number.items()}, []
    for sentence, kind, cause, effect, share in zip(
        rules.Rule, rules.kind, rules.cause, rules.effect, rules.Reliability, strict=True
    ):
        start = number[cause[0]]
        if len(cause) > 1:
            nodes[start := len(nodes)] = Node("", GREY, size=5)
            edges += [Edge(number[name], start, sentence) for name in cause]
        edges.append(
            Edge(start, number[effect], sentence, 1 + 4 * share, ACCENT if kind == _POSITIVE else LOWERED, arrow=True)
        )
    show_graph(nodes, edges)


def customers(snapshot: Snapshot, rules: pd.DataFrame) -> None:
    data = snapshot.data
    known = set(data.product_names)  # a stale model may name products that have gone
    rules = rules[
        np.array([{effect, *cause} <= known for cause, effect in zip(rules.cause, rules.effect, strict=True)], bool)
    ]
    if _none(rules):
        return
    rule = rules.loc[st.selectbox("Rule", rules.index[:_LISTED], format_func=rules.Rule.get)]
    holders, done = (
        Audience(holds=[data.product_ids[widgets.row_of_name(data, name)] for name in names]).members(data, None)
        for names in (rule.cause, [rule.effect])
    )
    rows = np.flatnonzero(holders & ~done)
    with st.container(horizontal=True, vertical_alignment="center"):
        text.body(f"{text.count(len(rows), 'customer')} with {' and '.join(rule.cause)} do not hold {rule.effect}.")
        if rule.kind == _POSITIVE and st.button("Start a campaign for them", type="primary", icon=shell.CAMPAIGN.icon):
            start_campaign(holds=rule.cause, products=(rule.effect,))
    widgets.table(
        widgets.people(data.take(rows[:_SHOWN_CUSTOMERS])),
        "rule-customers",
        whole=lambda: widgets.people(data.take(rows)),
    )
