"""Rules that hold for every list: who may be offered what, who is never called, and what models may not see."""

import pandas as pd
import streamlit as st

from recsys.campaigns.policy import ProductRule
from recsys.data.export import csv_bytes
from recsys.data.features import readable
from recsys.errors import UserError
from recsys.ui import shell, text, widgets
from recsys.workspace.campaigns import read_ids
from recsys.workspace.snapshot import Snapshot


def show(snapshot: Snapshot) -> None:
    text.lead("These rules hold for every list and every lookup, and they stay when you import or train again.")
    with st.container(border=True), widgets.mistakes_shown():
        _product_rules(snapshot)
    with st.container(border=True):
        _never_offered(snapshot)
    blocked, excluded = st.columns(2, border=True)
    with blocked, widgets.mistakes_shown():
        _do_not_contact(snapshot)
    with excluded:
        _excluded_attributes(snapshot)


def _product_rules(snapshot: Snapshot) -> None:
    data = snapshot.imported
    names = dict(zip(data.product_ids, data.product_names, strict=True))
    text.heading("Product rules", "A customer whose age is unknown fails an age limit.")
    for at, rule in enumerate(snapshot.policy.product_rules):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            text.body(
                f"{names.get(rule.product_id, rule.product_id)} requires {' and '.join(rule.broken(data.take([0])))}."
            )
            if st.button("Remove", key=f"rule-{at}-{rule.model_dump_json()}", type="tertiary"):
                with snapshot.workspace.edited_policy() as policy:
                    policy.product_rules = [each for each in policy.product_rules if each != rule]
                st.rerun()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        product = widgets.pick_product("Product", data, "rule-product")
        ageless = "Your customers have no age or birth date." if data.ages is None else None
        low, high = (
            st.number_input(label, 0, 130, None, disabled=bool(ageless), help=ageless, width=130)
            for label in ("From age", "Up to age")
        )
        required = widgets.pick_product("Only for holders of", data, "rule-requires")
        pressed = st.button("Add the rule", disabled=product is None or (low, high, required) == (None, None, None))
    if pressed and product is not None:
        if product == required or (low is not None and high is not None and low > high):
            raise UserError("Nobody could meet this rule. Check the ages and the required product.")
        requires = None if required is None else data.product_ids[required]
        rule = ProductRule(product_id=data.product_ids[product], min_age=low, max_age=high, requires=requires)
        with snapshot.workspace.edited_policy() as policy:
            policy.product_rules = [*(each for each in policy.product_rules if each != rule), rule]
        st.rerun()


def _never_offered(snapshot: Snapshot) -> None:
    data, before = snapshot.imported, snapshot.policy.never_offered
    text.heading("Products that are never offered", "Such as postage, fees, or products that you no longer sell.")
    listed = data.product_names[data.products.product_id.isin(before)].tolist()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        options = widgets.product_options(data, "never", listed)
        chosen = st.multiselect("Never offer", options, listed, placeholder="None", label_visibility="collapsed")
        if st.button("Save these products", disabled=set(chosen) == set(listed)):
            ids = {data.product_ids[widgets.row_of_name(data, name)] for name in chosen}
            with snapshot.workspace.edited_policy() as policy:
                policy.never_offered = sorted(ids | (set(policy.never_offered) - set(data.product_ids)))
            st.rerun()


def _do_not_contact(snapshot: Snapshot) -> None:
    listed = snapshot.policy.do_not_contact
    matched = int(snapshot.policy.blocked(snapshot.imported).sum()) if listed else 0
    text.heading("Do-not-contact list", f"It holds {text.count(len(listed), 'id')}, and {matched:,} match a customer.")
    file = st.file_uploader("A file of customer ids", key="blocked-file")
    typed = st.text_input("Or one customer id", key="blocked-id").strip()
    with st.container(horizontal=True):
        add, remove = (
            st.button(label, disabled=not (file or typed)) for label in ("Add to the list", "Take off the list")
        )
        if listed:
            widgets.download("Download", lambda: csv_bytes(pd.DataFrame({"customer_id": listed})), "do-not-contact.csv")
    if add or remove:
        ids = {*(read_ids(widgets.file_of(file)) if file else []), typed} - {""}
        with snapshot.workspace.edited_policy() as policy:
            policy.do_not_contact = sorted({*policy.do_not_contact, *ids} if add else set(policy.do_not_contact) - ids)
        st.rerun()


def _excluded_attributes(snapshot: Snapshot) -> None:
    text.heading("Attributes kept out of every model", "They still serve for filters, age limits and offer rates.")
    before = snapshot.policy.excluded_attributes
    options = list(dict.fromkeys([*snapshot.imported.profile, *before]))
    chosen = st.multiselect("Attributes", options, before, readable, placeholder="None", label_visibility="collapsed")
    if st.button("Save these attributes", disabled=set(chosen) == set(before)):
        with snapshot.workspace.edited_policy() as policy:
            policy.excluded_attributes = chosen
        st.rerun()
    if before:
        shell.MODELS.link("Train again after a change")
