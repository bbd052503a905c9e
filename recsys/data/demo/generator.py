"""Customers have hidden needs. Policies, shop purchases and clicks are each a noisy trace of them."""

import numpy as np
import pandas as pd

from recsys.data.demo import catalogue
from recsys.errors import UserError

_YEARS = 4
_PROSPECT_SHARE = 0.15
_MOST_POLICIES = 9
_PIECE = 2**16  # rows whose chances are held in memory at once
_PHONES = [f"07700 900{number:03}" for number in range(1000)]  # a range that the UK reserves for fiction
_NEEDS = list(catalogue.NEEDS)
_NAMES = [product[0] for product in catalogue.PRODUCTS]


def generate(
    customers: int = 5000, seed: int = 0, signal: float = 1.0, until: pd.Timestamp | None = None
) -> dict[str, pd.DataFrame]:
    """The tables of a generated insurer, keyed as `load` takes them.

    At `signal` 0 nothing about a customer says what they will buy or click; 1 is a believable amount.
    """
    if customers < 1 or signal < 0:
        raise UserError("The demo needs at least one customer, and a signal of 0 or more.")
    world = _World(customers, np.random.default_rng(seed), signal, until or pd.Timestamp.today().normalize())
    items, shop = world.shop()
    return {
        "customers": world.customers(),
        "products": world.products,
        "purchases": world.policies(),
        "impressions": world.clicks(),
        "source_events": shop,
        "source_items": items,
    }


def _parts(text: str) -> list[str]:
    return text.split("; ")


def _need_weights(listed: str, weights: tuple[float, ...]) -> np.ndarray:
    row = np.zeros(len(_NEEDS), np.float32)
    for need, weight in zip(_parts(listed), weights, strict=False):
        row[_NEEDS.index(need)] = weight
    return row


def _pair_effects() -> np.ndarray:
    effects = np.zeros((len(_NAMES), len(_NAMES)), np.float32)
    for first, second in catalogue.ADD_ONS:
        effects[_NAMES.index(first), _NAMES.index(second)] = 2.0
    for first, second in catalogue.ALTERNATIVES:
        effects[_NAMES.index(first), _NAMES.index(second)] = effects[_NAMES.index(second), _NAMES.index(first)] = -3
    return effects


class _World:
    def __init__(self, size: int, rng: np.random.Generator, signal: float, until: pd.Timestamp) -> None:
        self.size, self.rng, self.signal, self.until = size, rng, signal, until
        self.ids = pd.Index("C" + pd.Series(np.arange(1, size + 1)).astype("str").str.zfill(max(len(str(size)), 5)))
        stages = list(catalogue.STAGES.values())
        self.stage = rng.choice(len(stages), size, p=[stage[0] for stage in stages])
        by_stage = np.array([_need_weights(stage[3], (1.7, 1.3, 1.0)) for stage in stages])
        self.needs = signal * (by_stage[self.stage] + 0.9 * rng.standard_normal((size, len(_NEEDS)), np.float32))
        self.activity = rng.lognormal(-0.18 * signal**2, 0.6 * signal, size)
        self.meets = np.array([_need_weights(product[4], (1.0, 0.45)) for product in catalogue.PRODUCTS])
        self.products = pd.DataFrame(catalogue.PRODUCTS, columns=["name", "category", "price", "features", "needs"])
        self.products.insert(0, "product_id", [f"P{number:02}" for number in range(1, len(_NAMES) + 1)])
        self.products["margin"] = (self.products.price * rng.uniform(0.1, 0.25, len(_NAMES)) + 15).round()
        leads = self.products.groupby("category").cumcount().to_numpy()
        self.appeal = (rng.normal(0, 0.3, len(_NAMES)) - 0.3 * leads + (self.products.category == "Motor")).to_numpy()

    def draw(self, logits: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """One choice for each of these rows, with chances proportional to exp(logits)."""
        choices = np.zeros(len(rows), int)
        for start in range(0, len(rows), _PIECE):
            piece = logits[rows[start : start + _PIECE]]
            totals = np.exp(piece - piece.max(axis=1, keepdims=True)).cumsum(axis=1)
            choices[start : start + _PIECE] = (totals < self.rng.random((len(piece), 1)) * totals[:, -1:]).sum(axis=1)
        return choices

    def dates(self, days_ago: np.ndarray) -> pd.DatetimeIndex:
        return self.until - pd.to_timedelta(days_ago.astype(int), unit="D")

    def customer_ids(self, rows: np.ndarray) -> pd.Categorical:
        return pd.Categorical.from_codes(rows, self.ids)

    def customers(self) -> pd.DataFrame:
        rng, size = self.rng, self.size
        _, ages, incomes, _ = (np.array(column) for column in zip(*catalogue.STAGES.values(), strict=True))
        sex = rng.integers(2, size=size)
        first = np.array([catalogue.FIRST_NAMES[key].split() for key in "FM"])[sex, rng.integers(20, size=size)]
        region = rng.integers(len(catalogue.REGIONS), size=size)
        # Records go out of date: one stage in five is wrong or blank.
        recorded = np.where(rng.random(size) < 0.2, rng.integers(-1, len(ages), size=size), self.stage)
        return pd.DataFrame(
            {
                "customer_id": self.ids,
                "name": pd.Series(first) + " " + pd.Series(rng.choice(catalogue.LAST_NAMES.split(), size)),
                "phone": pd.Categorical.from_codes(np.arange(size) % len(_PHONES), _PHONES),
                "email": self.ids.str.lower() + "@example.com",
                "age": rng.normal(ages[self.stage], ages[self.stage] / 7).clip(18, 95).round(),
                "sex": pd.Categorical.from_codes(sex, ["F", "M"]),
                "life_stage": pd.Categorical.from_codes(recorded, list(catalogue.STAGES)),
                "income": (incomes[self.stage] * rng.lognormal(0, 0.3, size)).round(-2),
                "region": pd.Categorical.from_codes(region, catalogue.REGIONS),
                "consent": np.where(rng.random(size) < 0.9, "yes", "no"),
                "owner": pd.Categorical.from_codes(region, [f"Team {name}" for name in catalogue.REGIONS]),
            }
        )

    def policies(self) -> pd.DataFrame:
        rng, effects = self.rng, self.signal * _pair_effects()
        logits = (self.appeal + self.needs @ self.meets.T).astype(np.float32)
        rows = np.flatnonzero(rng.random(self.size) >= _PROSPECT_SHARE)
        days_ago = rng.uniform(0, 365 * _YEARS, len(rows))
        rounds = []
        for _ in range(_MOST_POLICIES):
            product = self.draw(logits, rows)
            rounds.append(pd.DataFrame({"customer": rows, "product": product, "days_ago": days_ago}))
            logits[rows] += effects[product]
            logits[rows, product] = -np.inf
            days_ago = days_ago - rng.exponential(380 / self.activity[rows]) - 1
            rows, days_ago = rows[days_ago >= 0], days_ago[days_ago >= 0]
        sales = pd.concat(rounds).sort_values("days_ago", ascending=False)
        product, days_ago = sales["product"].to_numpy(), sales.days_ago.to_numpy()
        lapsed = (rng.random(len(sales)) < 0.08) & (days_ago > 366)
        return pd.DataFrame(
            {
                "customer_id": self.customer_ids(sales.customer.to_numpy()),
                "product_id": pd.Categorical.from_codes(product, self.products.product_id),
                "date": self.dates(days_ago),
                "amount": (self.products.price.to_numpy()[product] * rng.uniform(0.85, 1.2, len(sales))).round(2),
                "end_date": self.dates(days_ago - 365).where(lapsed),
            }
        )

    def shop(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        goods = [good for _, listed in catalogue.NEEDS.values() for good in _parts(listed)]
        texts = [f"{style} {good}".capitalize() for good in goods for style in catalogue.ITEM_STYLES]
        items = pd.DataFrame({"item_id": [f"S{number:03}" for number in range(len(texts))], "description": texts})
        rows = np.repeat(np.arange(self.size), self.rng.poisson(7, self.size) * (self.rng.random(self.size) < 0.6))
        per_need = len(items) // len(_NEEDS)
        item = self.draw(self.needs, rows) * per_need + self.rng.integers(per_need, size=len(rows))
        events = {
            "customer_id": self.customer_ids(rows),
            "item_id": pd.Categorical.from_codes(item, items.item_id),
            "date": self.dates(self.rng.uniform(0, 365 * _YEARS, len(rows))),
        }
        return items, pd.DataFrame(events)

    def clicks(self) -> pd.DataFrame:
        rng = self.rng
        queries = [query for listed, _ in catalogue.NEEDS.values() for query in _parts(listed)]
        rows = rng.permutation(
            np.repeat(np.arange(self.size), rng.poisson(10, self.size) * (rng.random(self.size) < 0.5))
        )
        need = self.draw(self.needs, rows)
        # The site mostly shows what suits the search.
        product = np.zeros(len(rows), int)
        for searched, fit in enumerate(np.exp(3.5 * self.meets.T.astype(float))):
            product[need == searched] = rng.choice(len(fit), (need == searched).sum(), p=fit / fit.sum())
        device = rng.integers(2, size=len(rows))
        interest = 0.5 * (self.needs @ self.meets.T)[rows, product]
        logit = (
            -3.0
            + interest
            + self.signal * (0.6 * self.meets[product, need] + 0.4 * self.appeal[product] - 0.3 * device)
        )
        return pd.DataFrame(
            {
                "customer_id": self.customer_ids(rows),
                "product_id": pd.Categorical.from_codes(product, self.products.product_id),
                "date": self.dates(np.sort(rng.uniform(0, 730, len(rows)))[::-1]),
                "query": pd.Categorical.from_codes(need * 3 + rng.integers(3, size=len(rows)), queries),
                "device": pd.Categorical.from_codes(device, ["desktop", "phone"]),
                "clicks": (rng.random(len(rows)) < 1 / (1 + np.exp(-logit))).astype(int),
            }
        )
