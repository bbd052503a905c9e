"""The segments that EM found in customers' attributes."""

import numpy as np
import pandas as pd
import streamlit as st

from recsys.models.hybrid.segments import Segments
from recsys.ui import charts, shell, text, widgets
from recsys.ui.colours import series_colour
from recsys.ui.sections.campaign_brief import start_campaign
from recsys.workspace.disk import remembered
from recsys.workspace.models import Stored
from recsys.workspace.snapshot import Snapshot

_MAPPED_CUSTOMERS = 2500
_SHOWN_MEMBERS = 200


@remembered(2)
def _membership(snapshot: Snapshot, stored: Stored) -> np.ndarray:
    segments = stored.model.state.segments
    return np.concatenate([segments.posterior(chunk.profile).argmax(axis=1) for _, chunk in snapshot.imported.chunks()])


def _titles(segments: Segments) -> list[str]:
    return [f"{at + 1}. {segments.title(at)}" for at in range(len(segments))]


def headline(snapshot: Snapshot, stored: Stored) -> None:
    if not (segments := stored.model.state.segments):
        shell.missing(
            "Your customers have no attributes, so they are grouped only by what they hold.",
            shell.DATA,
            "Import a customers table",
        )
    elif len(segments) == 1:
        text.lead("Your customers' attributes show no distinct groups, so they are grouped only by what they hold.")
    else:
        shares = np.bincount(_membership(snapshot, stored)) / snapshot.version.customers
        text.lead(
            f"Your customers fall into {len(segments)} segments. The largest, with {shares.max():.0%} of them, "
            f"is “{segments.title(int(shares.argmax()))}”."
        )


def overview(snapshot: Snapshot, stored: Stored) -> None:
    segments, data = stored.model.state.segments, snapshot.imported
    titles, sizes = _titles(segments), np.bincount(_membership(snapshot, stored), minlength=len(segments))
    left, right = st.columns(2, gap="medium")
    with left:
        text.heading("Sizes")
        charts.show(charts.bars(titles, sizes, "Customers", colours=[series_colour(at) for at in range(len(sizes))]))
    with right:
        text.heading("Map", "Each dot is a customer, from a sample. Near dots have similar attributes.")
        sample = data.sample(_MAPPED_CUSTOMERS)
        codes = segments.categories.encode(sample.profile).T
        vectors = np.hstack(
            [np.nan_to_num(segments.numbers(sample.profile)), *(np.eye(code.max() + 1)[code] for code in codes)]
        )
        vectors += np.random.default_rng(0).normal(0, 0.06, vectors.shape)  # equal customers would hide each other
        groups = segments.posterior(sample.profile).argmax(axis=1)
        charts.show(
            charts.point_map(vectors, groups, titles, sample.names, 5).update_layout(showlegend=False, height=340)
        )
    names = data.with_catalogue(stored.model.product_ids).product_names
    best = [", ".join(names[np.argsort(-shares)[:3]]) for shares in segments.best_sellers]
    widgets.table(
        pd.DataFrame({"Segment": titles, "Customers": sizes, "Best sellers": best}),
        "segments",
        {"Customers": widgets.number()},
    )
    with st.expander("How the number of segments was chosen"):
        text.small("BIC weighs how well the segments fit against how many there are. The lowest point wins.")
        counts, scores = zip(*segments.bic, strict=True)
        charts.show(charts.lines({"BIC": (counts, scores)}, "Segments", "BIC", [charts.ACCENT], mark=len(segments)))


def detail(snapshot: Snapshot, stored: Stored) -> None:
    segments, data = stored.model.state.segments, snapshot.imported
    titles = _titles(segments)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        segment = st.selectbox("Segment", range(len(titles)), format_func=titles.__getitem__, width=520)
        if st.button("Start a campaign for them", type="primary", icon=shell.CAMPAIGN.icon):
            start_campaign(segment=segment + 1)
    traits, sellers = st.columns(2, gap="medium")
    with traits:
        text.heading("What sets it apart", "The strongest difference comes first.")
        rows = [(text.capital(name), here, overall) for name, here, overall in segments.traits(segment)]
        st.dataframe(pd.DataFrame(rows, columns=["Trait", "In this segment", "All customers"]), hide_index=True)
    with sellers:
        text.heading("Its best sellers")
        shares = pd.Series(
            segments.best_sellers[segment], data.with_catalogue(stored.model.product_ids).product_names
        ).nlargest(8)
        charts.show(charts.bars(shares.index, shares, "Share of its buyers", ".0%", series_colour(segment)))
    members = np.flatnonzero(_membership(snapshot, stored) == segment)
    text.heading(text.count(len(members), "member"))
    widgets.table(
        widgets.people(data.take(members[:_SHOWN_MEMBERS])), "members", whole=lambda: widgets.people(data.take(members))
    )
