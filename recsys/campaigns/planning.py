"""From a brief to a call list and its control group."""

import secrets
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.campaigns.allocation import Limits, allocate, worthwhile
from recsys.campaigns.brief import NO_OWNER, Brief
from recsys.campaigns.forecast import Forecast
from recsys.campaigns.policy import Policy
from recsys.campaigns.results import detectable_lift
from recsys.data.dataset import Dataset, chunk_size
from recsys.errors import UserError
from recsys.models.base import Model
from recsys.models.hybrid.segments import Segments
from recsys.models.ranking import offer_reasons

CALL, CONTROL = "call", "control"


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


@dataclass(frozen=True, eq=False)
class Campaign:
    summary: Summary
    members: pd.DataFrame  # the calls, and the control group with the offer that each would have had

    @property
    def call_list(self) -> pd.DataFrame:
        return self.members[self.members.group == CALL].drop(columns="group").reset_index(drop=True)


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
        values = values * np.isin(np.arange(data.n_products), [data.product_row(product) for product in brief.products])
    return values, worth


def _owners(data: Dataset) -> pd.Series:
    return data.customers.get("owner", pd.Series(NO_OWNER, data.customers.index)).fillna(NO_OWNER)


def _limits(data: Dataset, brief: Brief, owners: pd.Index) -> Limits:
    products = np.full(data.n_products, np.inf)
    for product, most in brief.product_limits.items():
        products[data.product_row(product)] = most
    if unknown := set(brief.owner_limits) - set(owners):
        raise UserError(f"There is no owner '{unknown.pop()}'. The owners: {', '.join(owners[:20])}.")
    usual = np.inf if brief.per_owner is None else brief.per_owner
    return Limits(brief.capacity, products, np.array([brief.owner_limits.get(owner, usual) for owner in owners], float))


def _removals(sources: Sources, brief: Brief) -> dict[str, np.ndarray]:
    data = sources.data

    def among(campaigns: list[Campaign], group: str) -> np.ndarray:
        ids = [campaign.members.customer_id[campaign.members.group == group] for campaign in campaigns]
        return data.customers.customer_id.isin(pd.concat(ids) if ids else []).to_numpy()

    running = [campaign for campaign in sources.earlier if campaign.summary.end > data.today]
    recent = [c for c in sources.earlier if (data.today - pd.Timestamp(c.summary.start)).days < brief.rest_days]
    return {
        "Outside the audience": ~brief.audience.members(data, sources.segments),
        f"Not among {brief.audience.standing.removesuffix('s')} customers": ~brief.audience.in_standing(data),
        "No consent": ~data.consents,
        "On the do-not-contact list": sources.policy.blocked(data),
        "In a running campaign's control group": among(running, CONTROL),
        "Called recently": among(recent, CALL),
    }


def _offers(sources: Sources, brief: Brief, rows: np.ndarray, values: np.ndarray, limits: Limits) -> pd.DataFrame:
    data, size, found = sources.data, chunk_size(sources.data.n_products), []
    for start in range(0, len(rows), size):
        chunk = data.take(part := rows[start : start + size])
        chances = sources.forecast.chances(
            sources.model, chunk.without_attributes(sources.policy.excluded_attributes), part
        )
        chances[sources.policy.barred(chunk)] = 0
        refused = chunk.declined[(data.today - chunk.declined.date).dt.days < brief.refusal_days]
        chances[refused.customer, refused["product"]] = 0
        if not brief.win_back:
            chances[chunk.bought.nonzero()] = 0
        at, products = worthwhile(chances * values, limits)
        found.append(pd.DataFrame({"customer": part[at], "product": products, "chance": chances[at, products]}))
    offers = (
        pd.concat(found, ignore_index=True)
        if found
        else pd.DataFrame(columns=["customer", "product", "chance"], dtype=int)
    )
    return offers.assign(value=offers.chance * values[offers["product"]])


def plan(sources: Sources, brief: Brief) -> Campaign:
    """Eligible customers are split at random, and the same rule picks the best of each part.

    So the control group is like the called one, and every limit holds for the calls exactly.
    """
    data = sources.data
    brief = brief.model_copy(update={"seed": secrets.randbits(32) if brief.seed is None else brief.seed})
    eligible, funnel = np.ones(len(data), bool), [("All customers", len(data))]
    for reason, removed in _removals(sources, brief).items():
        funnel.append((reason, int((eligible & removed).sum())))
        eligible &= ~removed
    (values, worth), (owner_rows, owners) = product_values(data, brief), pd.factorize(_owners(data))
    limits, rng = _limits(data, brief, owners), np.random.default_rng(brief.seed)
    offers = _offers(sources, brief, np.flatnonzero(eligible), values, limits)
    offers["owner"] = owner_rows[offers.customer]
    held_out = (rng.random(len(data)) < brief.control_share)[offers.customer]
    calls = allocate(offers[~held_out], limits)
    control = allocate(offers[held_out], limits.scaled(brief.control_share / (1 - brief.control_share), rng))
    offerable = offers.customer.nunique()
    funnel += [
        ("No product that they may be offered", int(eligible.sum()) - offerable),
        ("Beyond the capacity or a limit", offerable - len(calls) - len(control)),
        ("Control group", len(control)),
    ]
    rate = float(calls.chance.mean()) if sources.forecast.period and len(calls) else None
    summary = Summary(
        brief=brief,
        start=f"{data.today:%Y-%m-%d}",
        measure=sources.forecast.measure,
        worth=worth,
        funnel=[(reason, count) for reason, count in funnel if count],
        calls=len(calls),
        control=len(control),
        detectable=detectable_lift(rate, len(calls), len(control)) if len(calls) and len(control) else None,
    )
    return Campaign(summary, _members(sources, pd.concat([calls.assign(group=CALL), control.assign(group=CONTROL)])))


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
        }
    )
    contact = people.contact.rename(columns={name: f"contact {name}" for name in [*who, *offer]})
    return pd.concat([who, contact, offer], axis=1)
