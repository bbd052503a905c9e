"""A campaign before it is saved: its list, who was left out, and how such a list would have done."""

import streamlit as st

from recsys.campaigns.backtest import OURS, RANDOM
from recsys.campaigns.brief import Brief
from recsys.campaigns.forecast import Forecast
from recsys.campaigns.offer_rates import offer_rates
from recsys.campaigns.planning import Campaign, product_values
from recsys.data.features import readable
from recsys.ui import charts, text, widgets, work
from recsys.ui.colours import ACCENT, GREY, SERIES
from recsys.ui.sections import campaign_brief, campaign_results
from recsys.workspace import tasks
from recsys.workspace.campaigns import draft_campaign, save_campaign, saved_campaigns
from recsys.workspace.disk import remembered
from recsys.workspace.forecasts import stored_forecast
from recsys.workspace.models import Stored, stored_model
from recsys.workspace.snapshot import Snapshot

_PLANNED_AT_ONCE = 2_000_000  # customers times products; beyond it, planning waits for a click


@remembered(8)
def _draft(snapshot: Snapshot, stored: Stored, brief: str, earlier: tuple[object, ...]) -> Campaign:
    return draft_campaign(snapshot, Brief.model_validate_json(brief))


def show(snapshot: Snapshot) -> None:
    answer = st.container()
    brief = campaign_brief.form(snapshot)
    stored = stored_model(snapshot, brief.model)
    work.stale_notice(stored)
    if not (forecast := stored_forecast(snapshot, brief.model, brief.period)):
        with answer:
            text.lead("To compare customers with each other, Next Offer first replays your past sales with this model.")
        if not work.progress_of(snapshot, tasks.FORECAST):
            work.start_button(snapshot, "Estimate who will buy", tasks.forecasting(brief.model, brief.period))
        return
    large = snapshot.version.customers * snapshot.version.products > _PLANNED_AT_ONCE
    if large and st.session_state.get("brief-planned") != brief:
        with answer:
            text.lead("Say how many calls your team can make, and about what. Then build the list.")
        st.button("Build the list", type="primary", on_click=st.session_state.update, args=({"brief-planned": brief},))
        return
    with st.spinner("Choosing the calls…", show_time=True):
        earlier = tuple(saved.about.saved_at for saved in saved_campaigns(snapshot.workspace).values())
        campaign = _draft(snapshot, stored, brief.model_dump_json(), earlier)
    with answer:
        text.lead(_headline(campaign))
        work.old_data_notice(snapshot)
    if not campaign.summary.calls:
        campaign_results.funnel(campaign)
        return
    _saving(snapshot, brief)
    widgets.tabs(
        "campaign-view",
        {
            "Call list": lambda: campaign_results.call_list(campaign),
            "Who was left out": lambda: campaign_results.funnel(campaign),
            "Would it have worked?": lambda: _backtest(snapshot, forecast, campaign),
            "Who gets offers": lambda: _rates(snapshot, campaign),
        },
    )


def _headline(campaign: Campaign) -> str:
    summary, calls = campaign.summary, campaign.call_list
    if not summary.calls:
        return "Nobody is left to call. Widen the audience or the limits."
    opening = f"Call {text.count(summary.calls, 'customer')}, most often about {calls.offer.mode()[0]}."
    if summary.measure == "fit":
        return (
            f"{opening} Your data shows no purchases over time, so they are ranked by fit, and no sales are forecast."
        )
    worth = {"margin": " in margin", "price": " in revenue"}.get(summary.worth)
    return (
        f"{opening} Going by the past, about {calls.chance.sum():,.0f} of them take their offer within "
        f"{summary.brief.period} days{f', for {calls.expected_value.sum():,.0f}{worth}' if worth else ''}."
    )


def _saving(snapshot: Snapshot, brief: Brief) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", border=True):
        usual = f"Campaign {len(saved_campaigns(snapshot.workspace)) + 1}, {snapshot.today:%B %Y}"
        name = st.text_input("Name", usual, max_chars=80, width=300)
        pressed = st.button("Save and get the list", type="primary", icon=":material/save:")
        text.small("Saving fixes the list and its control group. Retraining never changes a saved campaign.")
    if pressed:
        with widgets.mistakes_shown(), st.spinner("Saving…"):
            saved = save_campaign(snapshot, name, brief)
            del st.session_state["brief-seed"]
            campaign_results.open_saved(saved.about.name)


def _backtest(snapshot: Snapshot, forecast: Forecast, campaign: Campaign) -> None:
    values, _ = product_values(snapshot.imported, campaign.summary.brief)
    share, backtest = campaign.summary.calls / snapshot.version.customers, forecast.backtest
    text.body(backtest.sentence(values, share))
    if (gains := backtest.gains(values)).empty:
        return
    curve, tenths = st.columns(2, gap="medium")
    with curve:
        text.heading("Sales against calls", "Offers taken per 1,000 customers. The dashed line marks your capacity.")
        series = {
            str(name): (rows.share, rows.taken * rows.share * 1000) for name, rows in gains.groupby("list", sort=False)
        }
        colours = [{OURS: ACCENT, RANDOM: GREY}.get(name, SERIES[at * 2 % 5]) for at, name in enumerate(series)]
        charts.show(charts.lines(series, "Share of customers called", "Offers taken", colours, (".0%", ""), mark=share))
    with tenths:
        text.heading("Predicted and actual", "Customers in ten equal groups, from the most promising to the least.")
        deciles = backtest.deciles()
        charts.show(
            charts.columns(
                deciles.decile, {"Predicted": deciles.predicted, "Actual": deciles.actual}, "Group", "Purchases"
            )
        )


def _rates(snapshot: Snapshot, campaign: Campaign) -> None:
    data = snapshot.imported
    if data.profile.columns.empty:
        text.body("Your customers have no attributes to group them by.")
        return
    attribute = st.selectbox("Group by", list(data.profile), format_func=readable, width=300)
    rates = offer_rates(data, campaign.call_list.customer_id, attribute)
    charts.show(charts.bars(rates.group, rates.rate, "Share of the group that is on the list", ".1%"))
    text.small(
        "To keep an attribute out of every model, see Standing rules. Other attributes may still stand in for it."
    )
    widgets.table(rates.rename(columns=str.capitalize), "offer-rates", {"Rate": widgets.percent()})
