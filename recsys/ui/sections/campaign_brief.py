"""The form in which a manager says what a campaign is for."""

import secrets
from typing import Any, NoReturn

import pandas as pd
import streamlit as st

from recsys.campaigns.brief import NO_OWNER, SHORTEST_PERIOD, Audience, Brief, Filter
from recsys.data.dataset import Dataset
from recsys.data.features import readable
from recsys.ui import shell, text, widgets, work
from recsys.workspace.campaigns import read_ids
from recsys.workspace.models import stored_models
from recsys.workspace.snapshot import Snapshot

_STANDINGS = {"any": "Everyone", "active": "Active customers", "lapsed": "Lapsed customers", "prospects": "Prospects"}
_DEFAULT = Brief(capacity=500)
_MOST_VALUES = 2000


def start_campaign(segment: int = 0, holds: tuple[str, ...] = (), products: tuple[str, ...] = ()) -> NoReturn:
    """Open the Campaign page with this audience and these products, given by name."""
    for key in [key for key in st.session_state if str(key).startswith(("brief-", "campaign-"))]:
        del st.session_state[key]
    st.session_state.update({"brief-segment": segment, "brief-holds": list(holds), "brief-products": list(products)})
    shell.CAMPAIGN.open()


def _kept(name: str) -> dict[str, Any]:
    return {"key": f"brief-{name}", "persist_state": "session"}


def form(snapshot: Snapshot) -> Brief:
    data, values = snapshot.imported, dict[str, Any]()
    calls, products, period, model = st.columns([1, 2.2, 1, 1.2])
    capacity = min(_DEFAULT.capacity, max(len(data) // 10, 1))
    values["capacity"] = calls.number_input("Calls your team can make", 1, None, capacity, 50, **_kept("capacity"))
    with products:
        values["products"] = _product_ids(data, "Products", "products", "The best one for each customer")
    values["period"] = period.number_input(
        "Days in which a sale counts", SHORTEST_PERIOD, 730, _DEFAULT.period, **_kept("period")
    )
    with model:
        values["model"] = work.pick_model(snapshot, "brief-model").manifest.name
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.popover("Audience", icon=":material/filter_alt:"), st.container(width=460):
            audience = _audience(snapshot)
        with st.popover("Limits", icon=":material/tune:"), st.container(width=460):
            values |= _limits(data)
        with st.popover("Control group and rest", icon=":material/science:"), st.container(width=460):
            values |= _courtesies()
        text.small(f"Audience: {_in_words(audience, data)}.")
    # Drawn once, so that the list which is saved is the one that was shown.
    return Brief(**values, audience=audience, seed=st.session_state.setdefault("brief-seed", secrets.randbits(32)))


def _product_ids(data: Dataset, label: str, key: str, placeholder: str) -> list[str]:
    return [data.product_ids[row] for row in widgets.pick_products(label, data, f"brief-{key}", placeholder)]


def _audience(snapshot: Snapshot) -> Audience:
    data, hybrid, segment = snapshot.imported, stored_models(snapshot).get("hybrid"), 0
    standing: Any = st.selectbox("Standing", list(_STANDINGS), format_func=_STANDINGS.__getitem__, **_kept("standing"))
    if hybrid and (segments := hybrid.model.state.segments):
        titles = ["Any", *(f"{at + 1}. {segments.title(at)}" for at in range(len(segments)))]
        segment = st.selectbox("Segment", range(len(titles)), format_func=titles.__getitem__, **_kept("segment"))
    holds = _product_ids(data, "Who hold all of", "holds", "Anything")
    attributes = st.multiselect(
        "Filter by", list(data.profile), format_func=readable, placeholder="Any attribute", **_kept("filters")
    )
    filters = [found for name in attributes if (found := _filter(name, data.profile[name]))]
    file = st.file_uploader("Only the customers in this file", key="brief-ids")
    ids = read_ids(widgets.file_of(file)) if file else None
    return Audience(segment=segment or None, holds=holds, filters=filters, ids=ids, standing=standing)


def _filter(name: str, values: pd.Series) -> Filter | None:
    label = text.label(text.capital(readable(name)))
    if values.dtype.kind not in "fM":
        chosen = st.multiselect(label, values.cat.categories[:_MOST_VALUES], placeholder="Any", **_kept(f"in-{name}"))
        return Filter(attribute=name, values=chosen) if chosen else None
    ends: list[Any] = []
    for place, end in zip(st.columns(2), ("from", "to"), strict=True):
        if values.dtype.kind == "f":
            ends.append(
                place.number_input(f"{label} {end}", value=None, step=1.0, format="%g", **_kept(f"{end}-{name}"))
            )
        else:
            day = place.date_input(f"{label} {end}", None, "1900-01-01", "2100-01-01", **_kept(f"{end}-{name}"))
            ends.append(day and str(day))
    return Filter(attribute=name, low=ends[0], high=ends[1]) if ends != [None, None] else None


def _most(name: str, key: str) -> dict[str, Any]:
    return {"label": text.label(name), "min_value": 0, "value": None, "placeholder": "No limit", **_kept(key)}


def _limits(data: Dataset) -> dict[str, Any]:
    limited = widgets.pick_products("Limit the calls about", data, "brief-limited", "No product")
    by_product = {
        data.product_ids[row]: st.number_input(**_most(data.product_names[row], f"product-{row}")) for row in limited
    }
    limits: dict[str, Any] = {"product_limits": {name: most for name, most in by_product.items() if most is not None}}
    if "owner" in data.customers:
        limits["per_owner"] = st.number_input(**_most("Most calls for each owner", "per-owner"))
        owners = sorted(data.customers.owner.fillna(NO_OWNER).unique())[:_MOST_VALUES]
        chosen = st.multiselect("Owners with a limit of their own", owners, placeholder="None", **_kept("owners"))
        by_owner = {owner: st.number_input(**_most(owner, f"owner-{owner}")) for owner in chosen}
        limits["owner_limits"] = {owner: most for owner, most in by_owner.items() if most is not None}
    return limits


def _courtesies() -> dict[str, Any]:
    why = "These customers are chosen like the others but not called, so that you can see what the calls add."
    share = st.slider(
        "Control group", 0, 50, round(_DEFAULT.control_share * 100), 5, "%d%%", help=why, **_kept("control")
    )
    return {
        "control_share": share / 100,
        "rest_days": st.number_input("Days of rest after a call", 0, 3650, _DEFAULT.rest_days, **_kept("rest")),
        "refusal_days": st.number_input(
            "Days before a declined product is offered again", 0, 3650, _DEFAULT.refusal_days, **_kept("refusal")
        ),
        "win_back": st.toggle("Offer products that have lapsed", _DEFAULT.win_back, **_kept("win-back")),
    }


def _in_words(audience: Audience, data: Dataset) -> str:
    held = " and ".join(data.product_names[data.product_row(product)] for product in audience.holds)
    parts = [
        _STANDINGS[audience.standing].lower(),
        audience.segment and f"in segment {audience.segment}",
        held and f"with {held}",
        audience.filters and "filtered by " + ", ".join(readable(each.attribute) for each in audience.filters),
        audience.ids is not None and f"on your list of {len(audience.ids):,}",
    ]
    return " ".join(str(part) for part in parts if part)
