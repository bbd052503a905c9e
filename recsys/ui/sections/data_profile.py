"""What was imported, what it looks like, and what it can train."""

from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from recsys.data.export import csv_bytes
from recsys.data.features import bands_of, readable
from recsys.data.item_text import overlap
from recsys.data.schema import TABLES
from recsys.models.registry import MAIN, model_type
from recsys.ui import charts, shell, text, widgets
from recsys.ui.sections.column_roles import remarks
from recsys.workspace import tasks
from recsys.workspace.disk import remembered
from recsys.workspace.models import stored_models
from recsys.workspace.snapshot import Snapshot

_HELD_FROM = (0, 1, 2, 3, 4, 5, 10, 20, 50, 100, 200)


def show(snapshot: Snapshot) -> None:
    came_in, can_train = st.columns([1.3, 1], gap="medium", border=True)
    with came_in:
        _report(snapshot)
    with can_train:
        _readiness(snapshot)
    figures = _figures(snapshot)
    places = [*st.columns(2, gap="medium"), *st.columns(2, gap="medium")]
    for place, (title, figure) in zip(places, figures.items(), strict=False):
        with place:
            text.heading(title)
            charts.show(figure)
    if attributes := list(snapshot.imported.profile):
        with places[len(figures)]:
            name = st.selectbox("Customers by", attributes, format_func=readable)
            counts = _bands(snapshot, name)
            charts.show(charts.bars(counts.index, counts, "Customers"))


def _report(snapshot: Snapshot) -> None:
    report = snapshot.report()
    text.heading("What came in")
    tables = [(TABLES[name].label, each.read, each.kept, each.rejected) for name, each in report.sources.items()]
    counts = pd.DataFrame(tables, columns=["Table", "Rows read", "Kept", "Rejected"])
    st.dataframe(counts, hide_index=True, column_config=dict.fromkeys(counts.columns[1:], widgets.number()))
    text.bullets(report.changes + report.notes)
    for name, each in report.sources.items():
        if each.rejected or each.notes:
            text.small(each.file)
            remarks(each)
        if each.rejected:
            content = partial(lambda name: csv_bytes(snapshot.rejected(name)), name)
            widgets.download("Download the rejected rows", content, f"rejected-{TABLES[name].option}.csv")


def _readiness(snapshot: Snapshot) -> None:
    data = snapshot.imported
    text.heading("What it can train")
    for kind in map(model_type, MAIN):
        need = kind.missing(data)
        text.body(f"✗  {kind.title} needs {need}." if need else f"✓  {kind.title}")
    if len(data.source_events):
        text.small(f"{overlap(data):,} customers are in both lines of business.")
    if any(not stored.stale for stored in stored_models(snapshot).values()):
        shell.MODELS.link("See the models")
    elif st.button("Train the models", type="primary", icon=shell.MODELS.icon):
        tasks.start_everything(snapshot)
        shell.HOME.open()


@remembered(2)
def _figures(snapshot: Snapshot) -> dict[str, go.Figure]:
    data = snapshot.imported
    if data.purchases.empty:
        return {}
    buyers = pd.Series(data.bought.sum(axis=0), data.product_names).nlargest(8)
    held = np.bincount(np.searchsorted(_HELD_FROM, np.diff(data.bought.indptr), "right") - 1)
    ranges = [str(low) if high == low + 1 else f"{low}–{high - 1}" for low, high in pairwise(_HELD_FROM)]
    labels = [*ranges, f"{_HELD_FROM[-1]}+"][: len(held)]
    figures = {
        "Best sellers": charts.bars(buyers.index, buyers, "Customers who bought it"),
        "Products a customer": charts.columns(labels, {"Customers": held}, "Different products bought", "Customers"),
    }
    if len(dates := data.purchases.date.dropna()):
        months = dates.value_counts().resample("MS").sum().tail(240)
        figures["Purchases by month"] = charts.lines(
            {"Purchases": (months.index, months)}, "", "Purchases", [charts.ACCENT]
        )
    return figures


@remembered(16)
def _bands(snapshot: Snapshot, attribute: str) -> pd.Series:
    counts = pd.Series(bands_of(snapshot.imported.profile[attribute])).value_counts(sort=False)
    return counts[counts > 0]
