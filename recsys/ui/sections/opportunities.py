"""Where the best opportunities are, for the home page."""

import numpy as np
import pandas as pd
import streamlit as st

from recsys.campaigns.brief import Brief
from recsys.campaigns.planning import product_values
from recsys.data.dataset import chunk_size
from recsys.evaluation.verdict import verdict
from recsys.models.ranking import offer_reasons, offerable
from recsys.models.registry import model_type
from recsys.ui import charts, shell, text, work
from recsys.ui.sections.campaign_brief import start_campaign
from recsys.workspace import tasks
from recsys.workspace.campaigns import in_control_groups
from recsys.workspace.disk import remembered
from recsys.workspace.forecasts import stored_forecast
from recsys.workspace.models import Stored
from recsys.workspace.snapshot import Snapshot
from recsys.workspace.studies import stored_study

_MOST_CUSTOMERS = 10_000
_PRODUCTS, _PEOPLE = 8, 4


@remembered(4)
def _best_offers(snapshot: Snapshot, stored: Stored, calibrated: bool) -> tuple[pd.DataFrame, float]:
    """The best offer of each customer in a sample of those who may be contacted, and how many each stands for."""
    data, policy = snapshot.data, snapshot.policy
    reachable = np.flatnonzero(data.consents & ~policy.blocked(data))
    size = min(_MOST_CUSTOMERS, chunk_size(data.n_products), len(reachable))
    if not size:
        return pd.DataFrame(columns=["row", "product", "value"]), 1
    rows = np.sort(np.random.default_rng(0).choice(reachable, size, replace=False))
    customers = data.take(rows)
    seen, forecast = (
        snapshot.for_models(customers),
        stored_forecast(snapshot, stored.manifest.name, tasks.DEFAULT_PERIOD),
    )
    if calibrated and forecast:
        values = forecast.chances(stored.model, seen, rows) * product_values(data, Brief(capacity=1))[0]
        values[values <= 0] = -np.inf
    else:
        values = stored.model.score(seen).values
    values = offerable(values, customers, policy.barred)
    best = pd.DataFrame({"row": rows, "product": values.argmax(axis=1), "value": values.max(axis=1)})
    return best[np.isfinite(best.value)].sort_values("value", ascending=False), len(reachable) / size


def _calibrated(snapshot: Snapshot, stored: Stored) -> bool:
    return stored_forecast(snapshot, stored.manifest.name, tasks.DEFAULT_PERIOD) is not None


def _by_product(snapshot: Snapshot, stored: Stored) -> tuple[pd.DataFrame, str]:
    """Customers and size by product, the largest first; and what the size is."""
    best, scale = _best_offers(snapshot, stored, calibrated := _calibrated(snapshot, stored))
    totals = best.groupby("product").value.agg(customers="size", size="sum") * scale
    axis = "Customers for whom it is the best offer"
    if calibrated and snapshot.imported.has_timeline:
        worth = product_values(snapshot.imported, Brief(capacity=1))[1].replace("price", "revenue")
        axis = f"Expected {worth} in the next {tasks.DEFAULT_PERIOD} days"
    else:
        totals["size"] = totals.customers
    return totals.sort_values("size", ascending=False).head(_PRODUCTS), axis


def headline(snapshot: Snapshot, stored: Stored) -> None:
    totals, _ = _by_product(snapshot, stored)
    if totals.empty:
        text.lead("No customer who may be contacted has an open offer.")
        return
    about = "about " * (_best_offers(snapshot, stored, _calibrated(snapshot, stored))[1] > 1)
    text.lead(
        f"Your largest opportunity is {snapshot.imported.product_names[totals.index[0]]}: it is the best offer for "
        f"{about}{text.count(totals.customers.iloc[0], 'customer')} whom you may contact."
    )


def show(snapshot: Snapshot, stored: Stored) -> None:
    totals, axis = _by_product(snapshot, stored)
    if totals.empty:
        return
    names = snapshot.imported.product_names[totals.index]
    products, people = st.columns([1.15, 1], gap="large")
    with products:
        text.heading("Best opportunities", f"Each customer's best offer, by the model “{stored.model.title}”.")
        charts.show(charts.bars(names, totals["size"], axis, ",.0f" if totals["size"].max() >= 20 else ".1f"))
        with st.container(horizontal=True):
            if st.button("Plan a campaign", type="primary", icon=shell.CAMPAIGN.icon):
                start_campaign()
            if st.button("Look up a customer", icon=shell.CUSTOMER.icon):
                shell.CUSTOMER.open()
    with people:
        _trust(snapshot, stored)
        if _calibrated(snapshot, stored):
            _first_calls(snapshot, stored)


def _trust(snapshot: Snapshot, stored: Stored) -> None:
    text.heading("Can you trust it?")
    if study := stored_study(snapshot, "compare"):
        found = verdict(study.table)
        text.notice(found.headline, "good" if found.winner else "warning")
        if found.winner and found.winner != stored.manifest.name:
            text.small(f"You can choose {model_type(found.winner).title} on the Customer and Campaign pages.")
    elif not work.progress_of(snapshot, "compare"):
        shell.COMPARE.link("Test the models against best sellers")


def _first_calls(snapshot: Snapshot, stored: Stored) -> None:
    best, scale = _best_offers(snapshot, stored, True)
    ids = snapshot.imported.customers.customer_id.array.take(best.row.to_numpy())
    best = best[~ids.isin(list(in_control_groups(snapshot)))].head(_PEOPLE)
    customers, products = snapshot.data.take(best.row.to_numpy()), best["product"].to_numpy()
    reasons = offer_reasons(stored.model, snapshot.for_models(customers), np.arange(len(customers)), products)
    text.heading("Worth a call" + ", from a sample" * (scale > 1))
    for row, (product, reason) in enumerate(zip(products, reasons, strict=True)):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            with st.container(gap=None):
                text.body(f"{customers.names[row]} · {customers.product_names[product]}")
                text.small(reason)
            query = {"customer": customers.customers.customer_id[row]}
            st.page_link(shell.CUSTOMER.script, label="Open", query_params=query, width=70)
