"""Finding a customer by id or name, or describing one who is not in the data."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from recsys.data.dataset import Dataset
from recsys.data.features import readable
from recsys.errors import UserError
from recsys.ui import text, widgets
from recsys.workspace.disk import remembered
from recsys.workspace.snapshot import Snapshot

_MOST_MATCHES = 50
_BLOCK = 50_000
_MOST_VALUES = 500


@remembered(64)
def _matches(snapshot: Snapshot, wanted: str) -> list[int]:
    """An exact id first; then, a block at a time until there are enough, those who match every word."""
    data, found = snapshot.imported, []
    if not wanted:
        return np.flatnonzero(data.has_history & data.consents)[:_MOST_MATCHES].tolist() or [0]
    try:
        return [data.row_of(wanted)]
    except UserError:
        pass
    for start in range(0, len(data), _BLOCK):
        ids, names = (column.iloc[start : start + _BLOCK] for column in (data.customers.customer_id, data.names))
        both = (ids + " " + names).str.lower()
        for word in wanted.lower().split():
            both = both[both.str.contains(word, regex=False)]
        found += both.index.tolist()
        if len(found) >= _MOST_MATCHES:
            break
    return found[:_MOST_MATCHES]


def _title(data: Dataset, row: int) -> str:
    name, customer_id = data.names[row], data.customers.customer_id[row]
    return str(name if name == customer_id else f"{name} · {customer_id}")


def search(snapshot: Snapshot) -> Dataset | None:
    """Two widgets for a horizontal container. The choice lives in the URL, and follows the user between pages."""
    data = snapshot.imported
    wanted = st.text_input("Search", placeholder="Name or id", type="search", key="search", live=True).strip()
    rows = _matches(snapshot, wanted)
    current = st.query_params.get("customer") or st.session_state.get("customer")
    if current and not wanted:
        try:
            rows = list(dict.fromkeys([data.row_of(current), *rows]))
        except UserError as error:
            st.session_state.pop("customer", None)
            if "customer" in st.query_params:
                text.problem(error)
                return None
    if not rows:
        text.notice("No customer matches. Try a part of the name or id.", "warning")
        return None
    titles = {data.customers.customer_id[row]: _title(data, row) for row in rows}
    st.session_state.customer_picker = current if current in titles else next(iter(titles))
    chosen = st.selectbox(
        "Customer",
        list(titles),
        format_func=titles.__getitem__,
        key="customer_picker",
        on_change=lambda: _remember(st.session_state.customer_picker),
    )
    _remember(chosen)
    return snapshot.customer(chosen)


def _remember(customer_id: str) -> None:
    st.session_state.customer = customer_id
    if st.query_params.get("customer") != customer_id:
        st.query_params["customer"] = customer_id


def choose(snapshot: Snapshot) -> tuple[Dataset | None, bool]:
    """One customer, and whether they are in the data."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        known = (
            st.segmented_control("Who", ["Customer", "Someone new"], default="Customer", required=True) == "Customer"
        )
        if known:
            return search(snapshot), True
        with st.popover("Describe them", icon=":material/edit:", type="primary"):
            return _prospect(snapshot.imported), False


def _prospect(data: Dataset) -> Dataset:
    text.small("Fill in what you know. Nothing here is saved.")
    places, profile = st.columns(2), {}
    for at, (name, values) in enumerate(data.profile.items()):
        with places[at % 2]:
            profile[str(name)] = _input(text.label(text.capital(readable(str(name)))), values, f"prospect-{name}")
    return data.prospect(profile, widgets.pick_products("Products they hold", data, "prospect-products", "None"))


def _input(label: str, values: pd.Series, key: str) -> Any:
    if values.dtype.kind == "f":
        return st.number_input(label, value=None, step=1.0, format="%g", key=key)
    if values.dtype.kind == "M":
        day = st.date_input(label, None, pd.Timestamp("1900-01-01"), pd.Timestamp("2100-01-01"), key=key)
        return day and pd.Timestamp(day)
    return st.selectbox(
        label, values.cat.categories[:_MOST_VALUES], None, key=key, accept_new_options=True, placeholder="Unknown"
    )
