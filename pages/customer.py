"""Customer: what to offer one person, and why."""

import streamlit as st

from recsys.ui import shell, widgets, work
from recsys.ui.sections import customer_choice, customer_offers, customer_profile, customer_questions
from recsys.ui.sections.customer_offers import Case
from recsys.workspace.snapshot import Snapshot


def show(snapshot: Snapshot) -> None:
    if not work.trained(snapshot, None, "Look up any customer's best offers here."):
        return
    chooser, models = st.columns([3, 1])
    with models:
        stored = work.pick_model(snapshot, "customer-model")
    with chooser:
        customer, known = customer_choice.choose(snapshot)
    if customer is None:
        return
    case = Case(snapshot, stored.model, customer, known)
    customer_offers.headline(case)
    offers, profile = st.columns([2.1, 1], gap="medium")
    with offers:
        widgets.tabs(
            "customer-tab",
            {
                "Offers": lambda: customer_offers.cards(case),
                "Why, or why not?": lambda: customer_questions.why(case),
                "What if?": lambda: customer_questions.what_if(case),
                "All models": lambda: customer_questions.side_by_side(case),
                "Timeline": lambda: customer_profile.timeline(case),
            },
        )
    with profile:
        customer_profile.card(case)
        customer_offers.everyones_list(snapshot, stored)
    work.stale_notice(stored)


shell.run(shell.CUSTOMER, show)
