"""The trained click model: its clusters, and its ranking for one situation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import streamlit as st

from recsys.data.schema import ATTRIBUTE
from recsys.models.deepfm.click_model import field_title
from recsys.ui import charts, text, widgets, work
from recsys.ui.colours import model_colour
from recsys.ui.sections import customer_choice
from recsys.ui.sections.customer_offers import Case
from recsys.workspace.models import Stored
from recsys.workspace.snapshot import Snapshot

_MOST_ROWS, _MOST_COLUMNS, _MOST_VALUES = 40, 50, 2000


def _click_model(snapshot: Snapshot) -> Stored | None:
    stored = work.trained(snapshot, "deepfm", "This shows the trained click model.")
    if stored and stored.model.state.clicks is None:
        text.body("DeepFM was trained before there was a click log. Train it again.")
        return None
    return stored


def clusters(snapshot: Snapshot) -> None:
    if not (stored := _click_model(snapshot)):
        return
    if not (found := stored.model.state.clicks.fields.clusters):
        text.body("There are no clusters: they need a search term, campaign or other context in the log.")
        return
    names = snapshot.imported.with_catalogue(stored.model.product_ids).product_names
    queries = np.array(["", *map(found.query.label, range(1, found.query.size))], object)
    products, searches = (int((clusters > 0).sum()) for clusters in (found.of_product, found.of_query))
    groups = found.of_product.max() + found.of_query.max()
    text.body(
        f"{products:,} products and {searches:,} searches fall into {found.of_product.max()} and "
        f"{found.of_query.max()} clusters: {1 - groups / (products + searches):.0%} fewer dimensions. "
        "Coloured blocks are products shown for the same searches."
    )
    rows = _busiest(found.shown.sum(axis=1), found.of_product, _MOST_ROWS)
    columns = _busiest(found.shown.sum(axis=0), found.of_query, _MOST_COLUMNS)
    shown = found.shown[rows][:, columns].toarray()
    labels = [f"{names[row]} · {found.of_product[row]}" for row in rows]
    shares = pd.DataFrame(shown / shown.sum(axis=0).clip(min=1), labels, queries[columns])
    charts.show(charts.heat(shares, y="Product and its cluster"))
    members = pd.DataFrame({"Product": names, "Cluster": found.of_product}).query("Cluster > 0")
    widgets.table(members.groupby("Cluster").Product.agg(", ".join).reset_index(name="Products"), "product-clusters")


def _busiest(totals: np.ndarray, clusters: np.ndarray, most: int) -> np.ndarray:
    chosen = np.argsort(-totals, kind="stable")[: min(most, np.count_nonzero(totals))]
    return chosen[np.argsort(clusters[chosen], kind="stable")]


def situation(snapshot: Snapshot) -> None:
    if not (stored := _click_model(snapshot)):
        return
    log, context = snapshot.imported.impressions, []
    with st.container(horizontal=True, vertical_alignment="bottom"):
        customer = customer_choice.search(snapshot)
        for field in stored.model.state.clicks.fields.context.fields:
            if field.kind == "category" and field.column in log:
                label = text.label(text.capital(field_title(field)))
                context.append(
                    (
                        field.column.removeprefix(ATTRIBUTE),
                        st.selectbox(label, field.values[:_MOST_VALUES], key=f"context-{field.column}"),
                    )
                )
    if customer is None:
        return
    if not context:
        text.body("Your log has no search term or other context to choose.")
        return
    offers = Case(snapshot, stored.model, replace(customer, context=tuple(context)), True).offers
    charts.show(
        charts.bars(offers.title, offers.score, "Predicted click rate in this situation", ".1%", model_colour("deepfm"))
    )
