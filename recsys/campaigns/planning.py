"""From a brief to a call list and its control group."""

import secrets
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.campaigns.allocation import Limits, shortlist, worthwhile
from recsys.campaigns.brief import NO_OWNER, Brief
from recsys.campaigns.control import CALL, CONTROL, calls_and_control, selection_size
from recsys.campaigns.forecast import Forecast
from recsys.campaigns.policy import Policy
from recsys.campaigns.results import detectable_lift
from recsys.data.dataset import Dataset, chunk_size
from recsys.errors import UserError
from recsys.models.base import Model
from recsys.models.hybrid.segments import Segments
from recsys.models.ranking import offer_reasons

_STANDINGS = {"active": "Holds nothing now", "lapsed": "Not a lapsed customer", "prospects": "Has bought before"}
_LEAST_BUYERS = 5
_OFFERS_AT_ONCE = 2**20


class Summary(BaseModel):
    brief: Brief
    start: str
    measure: str  # chance or fit
    worth: str  # what an offer's value is counted in: margin, price or sales
    funnel: list[tuple[str, int]]  # everyone, then who was removed and why
    calls: int
    control: int
    detectable: float | None

    @property
    def end(self) -> pd.Timestamp:
        return pd.Timestamp(self.start) + pd.Timedelta(days=self.brief.period)

    def is_running(self, today: pd.Timestamp) -> bool:
        return bool(self.end > today)


@dataclass(frozen=True, eq=False)
class Campaign:
    summary: Summary
    members: pd.DataFrame  # the calls, and the control group with the offer that each would have had

    @property
    def call_list(self) -> pd.DataFrame:
        return self.members[self.members.group == CALL].drop(columns=["group", "measured"]).reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class Sources:
    """What a plan draws on, besides the brief."""

    data: Dataset  # with every attribute, for audiences and product rules
    model: Model
    forecast: Forecast
    policy: Policy
    segments: Segments | None = None
    earlier: tuple[Campaign, ...] = ()


def product_values(data: Dataset, brief: Brief) -> tuple[np.ndarray, str]:
    """What a sale of each product is worth, 0 outside the campaign; and the name of that worth."""
    worth = next(
        (name for name in ("margin", "price") if name in data.products and (data.products[name] > 0).any()), "sales"
    )
    column = data.products.get(worth, pd.Series(1.0, data.products.index))
    values = column.fillna(column.median()).clip(lower=0).to_numpy()
    if brief.products:
        chosen = np.isin(np.arange(data.n_products), [data.product_row(product) for product in brief.products])
    else:
        # A chance is a guess where almost nobody has bought, and a high price would turn the guess into the whole list.
        chosen = data.bought.sum(axis=0) >= min(_LEAST_BUYERS, data.has_history.sum() // 200)
    return values * chosen, worth


def _owners(data: Dataset) -> pd.Series:
    return data.customers.get("owner", pd.Series(NO_OWNER, data.customers.index)).fillna(NO_OWNER)


def _limits(data: Dataset, brief: Brief, owners: pd.Index) -> Limits:
    products = np.full(data.n_products, np.inf)
    for product, most in brief.product_limits.items():
        products[data.product_row(product)] = most
    if unknown := set(brief.owner_limits) - set(owners):
        raise UserError(f"There is no owner '{unknown.pop()}'. The owners: {', '.join(owners[:20])}.")
    if brief.per_owner is not None and "owner" not in data.customers:
        raise UserError("A limit for each owner needs an owner column. Import one with the customers.")
    usual = np.inf if brief.per_owner is None else brief.per_owner
    return Limits(brief.capacity, products, np.array([brief.owner_limits.get(owner, usual) for owner in owners], float))


def _removals(sources: Sources, brief: Brief) -> dict[str, np.ndarray]:
    data = sources.data

    def among(campaigns: list[Campaign], group: str) -> np.ndarray:
        ids = [campaign.members.customer_id[campaign.members.group == group] for campaign in campaigns]
        return data.customers.customer_id.isin(pd.concat(ids) if ids else []).to_numpy()

    running = [campaign for campaign in sources.earlier if campaign.summary.is_running(data.today)]
    recent = [c for c in sources.earlier if (data.today - pd.Timestamp(c.summary.start)).days < brief.rest_days]
    return {
        "Outside the audience": ~brief.audience.members(data, sources.segments),
        _STANDINGS.get(brief.audience.standing, ""): ~brief.audience.in_standing(data),
        "No consent": ~data.consents,
        "On the do-not-contact list": sources.policy.blocked(data),
        "In a running campaign's control group": among(running, CONTROL),
        "Called recently": among(recent, CALL),
    }


def _forbidden(sources: Sources, brief: Brief, customers: Dataset) -> Iterator[tuple[str, Any]]:
    """Each reason not to make an offer, with an index to its cells among these customers by products."""
    if not brief.win_back:
        yield "Held it before", customers.bought.nonzero()
    if sources.policy.bars_products:
        yield "Fails a product rule", sources.policy.barred(customers)
    refused = customers.declined[(customers.today - customers.declined.date).dt.days < brief.refusal_days]
    if len(refused):
        yield "Declined it recently", (refused.customer.to_numpy(), refused["product"].to_numpy())


def _offers(
    sources: Sources, brief: Brief, rows: np.ndarray, owners: np.ndarray, limits: Limits
) -> tuple[pd.DataFrame, Counter[str]]:
    """The offers that a list within `limits` could use, and how many customers have none, by reason."""
    data, size = sources.data, chunk_size(sources.data.n_products)
    values = product_values(data, brief)[0].astype(np.float32)
    found = [pd.DataFrame(columns=["customer", "product", "owner"], dtype=int).assign(chance=0.0, value=0.0)]
    removed: Counter[str] = Counter()
    for start in range(0, len(rows), size):
        chunk = data.take(part := rows[start : start + size])
        chances = sources.forecast.chances(
            sources.model, chunk.without_attributes(sources.policy.excluded_attributes), part
        )
        worth = chances * values
        left = int(worth.any(axis=1).sum())
        removed["Already holds what is on offer"] += len(part) - left
        for reason, cells in _forbidden(sources, brief, chunk):
            worth[cells] = 0
            before, left = left, int(worth.any(axis=1).sum())
            removed[reason] += before - left
        at, products = pairs = worthwhile(worth, limits)
        offers = {"customer": part[at], "product": products, "owner": owners[part[at]]}
        found.append(pd.DataFrame(offers).assign(chance=chances[pairs], value=worth[pairs]))
        if sum(map(len, found)) > 2 * len(found[0]) + _OFFERS_AT_ONCE:
            found = [shortlist(pd.concat(found, ignore_index=True), limits)]
    return pd.concat(found, ignore_index=True), removed


def plan(sources: Sources, brief: Brief) -> Campaign:
    """The best eligible customers are selected, and a lot then decides which of them are called."""
    data = sources.data
    brief = brief.model_copy(update={"seed": secrets.randbits(32) if brief.seed is None else brief.seed})
    (values, worth), (owner_rows, owners) = product_values(data, brief), pd.factorize(_owners(data))
    if not values.any():
        raise UserError(f"No product of this campaign has a {worth} above zero. Choose others, or mend the products.")
    eligible, funnel = np.ones(len(data), bool), {}
    for reason, removed in _removals(sources, brief).items():
        funnel[reason] = int((eligible & removed).sum())
        eligible &= ~removed
    limits, size = _limits(data, brief, owners), selection_size(brief.capacity, brief.control_share)
    # Twice the selection leaves enough offers to fill up with after the draw.
    offers, without_offer = _offers(sources, brief, np.flatnonzero(eligible), owner_rows, limits.grown_to(2 * size))
    chosen = calls_and_control(offers, limits, size, np.random.default_rng(brief.seed))
    calls, control = (int((chosen.group == group).sum()) for group in (CALL, CONTROL))
    funnel |= without_offer
    funnel["Beyond the capacity or a limit"] = len(data) - sum(funnel.values()) - len(chosen)
    funnel["Control group"] = control
    measured = chosen[chosen.measured]
    rate = float(measured.chance.mean()) if sources.forecast.period else None
    summary = Summary(
        brief=brief,
        start=f"{data.today:%Y-%m-%d}",
        measure=sources.forecast.measure,
        worth=worth,
        funnel=[("All customers", len(data)), *((reason, count) for reason, count in funnel.items() if count)],
        calls=calls,
        control=control,
        detectable=detectable_lift(rate, len(measured) - control, control) if 0 < control < len(measured) else None,
    )
    return Campaign(summary, _members(sources, chosen))


def _members(sources: Sources, chosen: pd.DataFrame) -> pd.DataFrame:
    people, products = sources.data.take(chosen.customer.to_numpy()), chosen["product"].to_numpy()
    reasons = [
        offer_reasons(sources.model, chunk, np.arange(len(chunk)), products[start : start + len(chunk)])
        for start, chunk in people.without_attributes(sources.policy.excluded_attributes).chunks()
    ]
    who = people.customers[people.customers.columns.intersection(["customer_id", "name"])]
    offer = pd.DataFrame(
        {
            "owner": _owners(people),
            "product_id": people.products.product_id.array.take(products),
            "offer": people.product_names[products],
            sources.forecast.measure: chosen.chance.to_numpy(float).round(4),
            "expected_value" if sources.forecast.period else "priority": chosen.value.to_numpy(float).round(3),
            "reason": np.concatenate([np.array([], object), *reasons]),
            "group": chosen.group.to_numpy(),
            "measured": chosen.measured.to_numpy(bool),
        }
    )
    contact = people.contact.rename(columns={name: f"contact {name}" for name in [*who, *offer]})
    return pd.concat([who, contact, offer], axis=1)
