"""Saved campaigns: their lists, and what they sold."""

import re
from typing import NoReturn

import pandas as pd
import streamlit as st

from recsys.campaigns.planning import Campaign
from recsys.campaigns.results import Result
from recsys.data.export import csv_bytes
from recsys.errors import UserError
from recsys.ui import charts, text, widgets
from recsys.ui.colours import ACCENT, GREY
from recsys.workspace import campaigns
from recsys.workspace.campaigns import Saved
from recsys.workspace.snapshot import Snapshot

SAVED_TAB = "Saved campaigns and results"
_SHOWN_CALLS = 1000


def tabs_key() -> str:
    """A new key after each save is how the page moves to another tab."""
    return f"campaign-tab-{st.session_state.get('campaign-saved', '')}"


def open_saved(name: str) -> NoReturn:
    st.session_state["campaign-saved"] = st.session_state["campaign-chosen"] = name
    st.session_state[tabs_key()] = SAVED_TAB
    st.rerun()


def call_list(campaign: Campaign) -> None:
    calls, summary = campaign.call_list, campaign.summary
    if summary.detectable:
        text.small(
            f"{summary.control:,} more customers form the control group, and are not called. With these numbers, "
            f"the calls must add about {summary.detectable * 100:.1f} sales per 100 for their effect to show clearly."
        )
    who = "name" if "name" in calls else "customer_id"
    meaning = (
        "Of taking this offer in the period" if summary.measure == "chance" else "That it is their next product, if any"
    )
    shown = calls[[who, *["owner"] * (calls.owner.nunique() > 1), "offer", summary.measure, "reason"]]
    shown = shown.head(_SHOWN_CALLS).round(3).rename(columns={who: "customer"}).rename(columns=str.capitalize)
    st.dataframe(shown, hide_index=True, column_config={summary.measure.capitalize(): widgets.percent(meaning)})


def funnel(campaign: Campaign) -> None:
    reasons, counts = zip(*campaign.summary.funnel, ("To call", campaign.summary.calls), strict=True)
    labels = [reasons[0], *(f"− {reason}" for reason in reasons[1:-1]), f"= {reasons[-1]}"]
    charts.show(charts.bars(labels, counts, "Customers", colours=[ACCENT, *[GREY] * (len(counts) - 2), ACCENT]))


def show(snapshot: Snapshot) -> None:
    found = campaigns.saved_campaigns(snapshot.workspace)
    if not found:
        text.lead("No campaign is saved yet. Plan one under New campaign.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        saved = found[st.selectbox("Campaign", list(found), key="campaign-chosen", width=380)]
        stem = re.sub(r"\W+", "-", saved.about.name.lower()).strip("-") or "calls"
        widgets.download("Call list for Excel", saved.workbook, f"{stem}.xlsx", "primary")
        widgets.download("As CSV", lambda: csv_bytes(saved.campaign.call_list), f"{stem}.csv", "secondary")
        st.space("stretch")
        with st.popover("Delete", icon=":material/delete:", type="tertiary"):
            text.body("Its list and its result are removed for good, and its customers are free for other campaigns.")
            if st.button("Delete this campaign"):
                campaigns.delete_campaign(snapshot.workspace, saved)
                st.rerun()
    summary = saved.about.summary
    text.tiles(
        {
            "Calls": f"{summary.calls:,}",
            "Control group": f"{summary.control:,}",
            "Began": text.shown(pd.Timestamp(summary.start)),
            "Sales count until": text.shown(summary.end - pd.Timedelta(days=1)),
        }
    )
    result, intake = st.columns([1.5, 1], gap="medium", border=True)
    with intake:
        _intake(snapshot, saved)
    with result:
        text.heading("Did it work?")
        _result(snapshot, saved)
    widgets.tabs(
        "campaign-saved-view",
        {"Call list": lambda: call_list(saved.campaign), "Who was left out": lambda: funnel(saved.campaign)},
    )


def _intake(snapshot: Snapshot, saved: Saved) -> None:
    text.heading(
        "Add outcomes",
        "A file of all sales in the period, with customer and product, called or not. "
        "With no product column, each row counts as taking the offer, unless a column named Bought says no.",
    )
    file = st.file_uploader("Outcomes", key=f"outcomes-{saved.folder.name}", label_visibility="collapsed")
    with widgets.mistakes_shown():
        if file and st.button("Use these outcomes", type="primary"):
            campaigns.record_outcomes(snapshot.workspace, saved, widgets.file_of(file))
        if saved.about.generated and st.button(
            "Try it with generated outcomes", help="Made-up answers, in which a call adds 8 sales per 100."
        ):
            campaigns.record_outcomes(snapshot.workspace, saved, campaigns.generated_outcomes(saved))


def _result(snapshot: Snapshot, saved: Saved) -> None:
    try:
        from_file = campaigns.result_from_file(saved)
        result = from_file or campaigns.result_from_purchases(snapshot, saved)
    except UserError as error:
        text.body(str(error))
        return
    _lift(result)
    source = "From the outcomes that were added." if from_file else "From the imported purchases."
    early = (
        not from_file
        and snapshot.imported.has_timeline
        and snapshot.imported.latest < saved.about.summary.end - pd.Timedelta(days=1)
    )
    text.small(source + " They end before the period does, so this is an early result." * early)


def _lift(result: Result) -> None:
    lift = result.lift
    text.notice(lift.sentence(), "good" if lift.control.customers and lift.interval[0] > 0 else "info")
    rates = {name: rate for name, rate in (("Called", lift.called), ("Control group", lift.control)) if rate.customers}
    low, high = zip(*(rate.interval for rate in rates.values()), strict=True)
    shares = [rate.value for rate in rates.values()]
    charts.show(charts.bars(list(rates), shares, "Took the offer", ".1%", [ACCENT, GREY], (low, high)))
    for caution in result.cautions:
        text.notice(caution, "warning")
