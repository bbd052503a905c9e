"""Who a customer is, what they hold, and what happened when."""

import pandas as pd
import streamlit as st

from recsys.data.features import readable
from recsys.data.item_text import item_titles
from recsys.ui import text, widgets
from recsys.ui.sections.customer_offers import Case

_MOST_CHIPS = 20


def card(case: Case) -> None:
    customer = case.customer
    row = customer.customers.iloc[0]
    with st.container(border=True, gap="xsmall"):
        text.heading(str(customer.names[0]), f"Customer {case.id}" if "name" in row else "")
        owner = {"owner": row.owner} if "owner" in row else {}
        details = {**customer.contact.iloc[0], **owner, **customer.profile.iloc[0]}
        text.facts({text.capital(readable(str(name))): value for name, value in details.items()})
    with st.container(border=True, gap="xsmall"):
        held = customer.product_names[customer.owned.indices]
        lapsed = sorted(set(customer.product_names[customer.bought.indices]) - set(held))
        text.heading(f"Holds {text.count(len(held), 'product')}" if len(held) else "Holds nothing")
        text.chips(dict.fromkeys(held[:_MOST_CHIPS], "info"))
        text.chips({f"{name} (ended)": "plain" for name in lapsed[:_MOST_CHIPS]})
        if max(len(held), len(lapsed)) > _MOST_CHIPS:
            text.small("The timeline lists them all.")


def timeline(case: Case) -> None:
    customer, names = case.customer, case.customer.product_names
    sales, shop, log = customer.purchases, customer.source_events, customer.impressions
    ended = sales[sales.end_date < customer.today] if "end_date" in sales else sales.assign(end_date=sales.date)[:0]
    clicked = log[log.clicks > 0]
    parts = [
        (sales.date, "Bought", names[sales["product"]]),
        (ended.end_date, "Ended", names[ended["product"]]),
        (customer.declined.date, "Declined", names[customer.declined["product"]]),
        (clicked.date, "Clicked on", names[clicked["product"]]),
        (shop.date, "Bought in the other business", item_titles(customer.source_items.take(shop["item"])).to_numpy()),
    ]
    events = pd.concat(
        pd.DataFrame({"Date": dates.to_numpy(), "Event": what, "Product": which}) for dates, what, which in parts
    )
    if events.empty:
        text.body("Nothing is recorded for this customer.")
    else:
        widgets.table(events.sort_values("Date", ascending=False, kind="stable"), "timeline")
