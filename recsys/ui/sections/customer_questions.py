"""Questions about one customer's offers: why, why not, what if, and what the other models say."""

from dataclasses import replace

import numpy as np
import pandas as pd
import streamlit as st

from recsys.models.ranking import offerable
from recsys.ui import text, widgets
from recsys.ui.sections import reasons
from recsys.ui.sections.customer_offers import TOP, Case
from recsys.workspace.models import stored_models


def product_asked(case: Case, label: str, key: str) -> int | None:
    """Their offers come first, and the best one is chosen."""
    offered = case.offers.title.tolist()
    options = list(dict.fromkeys([*offered, *widgets.product_options(case.customer, key)]))
    name = st.selectbox(label, options, key=f"{key}-{case.id}-{case.model.name}")
    return None if name is None else widgets.row_of_name(case.customer, name)


def why(case: Case) -> None:
    if (product := product_asked(case, "Choose any product", "why")) is None:
        return
    customer, policy, name = case.customer, case.snapshot.policy, case.customer.product_names[product]
    seen = case.snapshot.for_models(customer)
    scores = offerable(case.model.score(seen).values, customer, policy.barred)[0]
    if product in customer.owned.indices:
        text.body(f"{name} is not offered because they already hold it.")
    elif customer.product_ids[product] in policy.never_offered:
        text.body(f"{name} is not offered because it is among the products that you never offer.")
    elif unmet := policy.unmet(customer, product):
        text.body(f"{name} is not offered because your product rules require {' and '.join(unmet)}.")
    elif not np.isfinite(scores[product]):
        text.body(f"{name} is not offered because the model found no sales or clicks that speak for it.")
    else:
        place = 1 + (scores > scores[product]).sum() + (scores[:product] == scores[product]).sum()
        outcome = "is offered" if place <= TOP else "is not offered because other products score higher"
        text.body(f"{name} {outcome}: it ranks {place:,} of the {np.isfinite(scores).sum():,} open to them.")
        reasons.show(case.model.explain(seen, product))


def what_if(case: Case) -> None:
    if (product := product_asked(case, "What if they took", "what-if")) is None:
        return
    if product in case.customer.owned.indices:
        text.body("They already hold it.")
        return
    after = replace(case, customer=case.customer.with_events("purchases", [0], [product], case.customer.latest)).offers
    before = dict(zip(case.offers.title, case.offers["rank"], strict=True))
    if after.empty:
        text.body("Nothing would be left to offer.")
    for offer in after.itertuples():
        was = before.get(offer.title)
        change = "new in the list" if was is None else "unchanged" if was == offer.rank else f"was {was}"
        text.heading(f"{offer.rank}. {offer.title} ({change})", str(offer.reason))


def side_by_side(case: Case) -> None:
    lists = {
        each.model.title: replace(case, model=each.model).offers.title for each in stored_models(case.snapshot).values()
    }
    table = pd.DataFrame(lists)
    text.small("An offer that several models agree on is the safer one.")
    st.dataframe(table.set_axis(table.index + 1), placeholder="")
