"""One customer's ranked offers, and their answers to them."""

import codecs
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import streamlit as st

from recsys.data.dataset import Dataset
from recsys.models.base import Model
from recsys.ui import text, widgets
from recsys.workspace.answers import record_answer
from recsys.workspace.campaigns import in_control_groups
from recsys.workspace.models import Stored
from recsys.workspace.offers import csv_parts, offer_parts, offers_for
from recsys.workspace.snapshot import Snapshot

TOP = 5
_ROUTES = {
    "own history": "Based on their own history",
    "other domain": "Based on your other business",
    "segment": "Based on their segment",
    "profile": "Based on their profile",
    "best sellers": "Best sellers, not personal",
}


@dataclass(frozen=True, eq=False)
class Case:
    snapshot: Snapshot
    model: Model
    customer: Dataset
    known: bool  # False for a prospect who was typed in

    @property
    def id(self) -> str:
        return str(self.customer.customers.customer_id[0])

    @cached_property
    def offers(self) -> pd.DataFrame:
        """With each product's row and name."""
        offers = offers_for(self.snapshot, self.model, self.customer, TOP)
        rows = [self.customer.product_row(product) for product in offers.product_id]
        return offers.assign(product=rows, title=self.customer.product_names[rows])

    @property
    def answers(self) -> pd.DataFrame:
        given = self.snapshot.answers
        return given[(given.customer_id == self.id) & self.known].drop_duplicates("product_id", keep="last")

    @property
    def declined(self) -> set[str]:
        return set(self.answers.product_id[~self.answers.accepted])


def headline(case: Case) -> None:
    name = case.customer.names[0]
    if name == case.id:
        name = f"customer {name}" if case.known else "this prospect"
    if (best := case.offers.title[~case.offers.product_id.isin(case.declined)]).empty:
        text.lead(f"There is nothing to offer {name}: they hold, have declined or may not have the best products.")
    else:
        text.lead(f"The best offer for {name} is {best.iloc[0]}.")
    if not case.customer.consents[0]:
        text.notice("Do not contact: this customer has not agreed to it. No call list will hold them.", "error")
    elif case.known and case.snapshot.policy.blocked(case.customer)[0]:
        text.notice("Do not contact: this customer is on the do-not-contact list.", "error")
    elif case.known and (campaign := in_control_groups(case.snapshot).get(case.id)):
        text.notice(f"Please do not call: this customer is in the control group of “{campaign}”.", "warning")


def cards(case: Case) -> None:
    declined = case.declined
    _answers(case)
    for offer in case.offers.itertuples():
        with st.container(
            border=True, horizontal=True, vertical_alignment="center", wrap=False, key=f"offer-{offer.rank}"
        ):
            with st.container(gap=None):
                text.heading(f"{offer.rank}. {offer.title}")
                text.body(str(offer.reason))
            if offer.product_id in declined:
                with st.container(width="content"):
                    text.chips({"Declined": "warning"})
            elif case.known:
                _answer_button(case, "Accepted", offer.product_id, True)
                _answer_button(case, "Declined", offer.product_id, False)
    if len(case.offers):
        text.small(f"{_ROUTES[case.offers.route[0]]}. Answers that you record enter the next training.")


def _answers(case: Case) -> None:
    answers = case.answers
    names = dict(zip(case.customer.product_ids, case.customer.product_names, strict=True)) if len(answers) else {}
    for answer in answers.itertuples():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            product = names.get(answer.product_id, answer.product_id)
            text.body(f"{'Accepted' if answer.accepted else 'Declined'} {product} on {text.shown(answer.date)}.")
            _answer_button(case, "Undo", answer.product_id, None)


def _answer_button(case: Case, label: str, product_id: str, accepted: bool | None) -> None:
    # The key names the pair, so that a late click cannot land on another customer or product.
    if st.button(label, key=f"{label}-{(case.id, product_id)}", size="small", width=84):
        record_answer(case.snapshot.workspace.path, case.id, product_id, accepted)
        st.rerun()


def everyones_list(snapshot: Snapshot, stored: Stored) -> None:
    def content() -> bytes:
        return b"".join([codecs.BOM_UTF8, *csv_parts(offer_parts(snapshot, stored, 3))])

    widgets.download("Download every customer's top three", content, "offers.csv")
