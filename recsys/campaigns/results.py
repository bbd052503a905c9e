"""Did the calls work? The called customers against the control group."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from recsys.data.dataset import Dataset
from recsys.data.dates import to_days
from recsys.data.matching import mismatch_cause, rows_of
from recsys.data.values import parse_flags
from recsys.errors import UserError

_Z_SIGNIFICANCE, _Z_POWER = NormalDist().inv_cdf(0.975), NormalDist().inv_cdf(0.8)


def detectable_lift(rate: float | None, called: int, control: int) -> float:
    """The smallest rise in the rate that a 5% test finds four times in five. An unknown rate takes the worst case."""
    rate, lift = 0.5 if rate is None else rate, 0.0
    for _ in range(20):  # the called group's variance depends on the lift
        raised = min(rate + lift, 1)
        lift = (_Z_SIGNIFICANCE + _Z_POWER) * np.sqrt(raised * (1 - raised) / called + rate * (1 - rate) / control)
    return float(min(lift, 1))


@dataclass(frozen=True)
class Rate:
    bought: int
    customers: int

    @property
    def value(self) -> float:
        return self.bought / self.customers

    @property
    def interval(self) -> tuple[float, float]:
        from scipy.stats import binomtest

        low, high = binomtest(self.bought, self.customers).proportion_ci(method="wilson")
        return float(low), float(high)


@dataclass(frozen=True)
class Lift:
    called: Rate
    control: Rate

    @classmethod
    def of(cls, called: np.ndarray | pd.Series, control: np.ndarray | pd.Series) -> "Lift":
        """From each customer's yes or no."""
        return cls(*(Rate(int(np.sum(group)), len(group)) for group in (called, control)))

    @property
    def value(self) -> float:
        return self.called.value - self.control.value

    @property
    def interval(self) -> tuple[float, float]:
        """Newcombe's 95% interval for a difference, which holds for small groups and rare purchases."""
        (called_low, called_high), (control_low, control_high) = self.called.interval, self.control.interval
        below = np.hypot(self.called.value - called_low, control_high - self.control.value)
        above = np.hypot(called_high - self.called.value, self.control.value - control_low)
        return float(self.value - below), float(self.value + above)

    def sentence(self) -> str:
        called = f"{self.called.value:.1%} of the called customers bought"
        if not self.control.customers:
            return f"{called}. With no outcomes for a control group, nothing shows how many would have bought anyway."
        low, high = self.interval
        finding = "The calls worked" if low > 0 else "The calls did harm" if high < 0 else "No clear effect"
        return (
            f"{finding}: {called}, against {self.control.value:.1%} of the control group. "
            f"That is a lift of {self.value * 100:+.1f} points (95% interval {low * 100:+.1f} to {high * 100:+.1f})."
        )


def outcomes_from_file(members: pd.DataFrame, rows: pd.DataFrame, file: str) -> pd.Series:
    """For each member: 1 bought the offer, 0 said no, NaN is not in the file. A row with no Bought column is a sale."""
    at = rows_of(rows.customer_id, members.customer_id)
    if (at < 0).all():
        raise UserError(
            f"No customer in {file} is in this campaign. {mismatch_cause(rows.customer_id, members.customer_id)}"
        )
    bought = np.minimum(parse_flags(rows.bought), 1) if "bought" in rows else np.ones(len(rows))
    if np.isnan(bought).any():
        raise UserError(
            f"{file}: '{rows.bought[np.isnan(bought)].iloc[0]}' is neither yes nor no. Use yes, no, 1 or 0."
        )
    counts = at >= 0
    if "bought" in rows:
        counts &= (rows.bought != "").to_numpy() | ~(bought == 0)[(rows.bought != "").to_numpy()].any()
    if "product_id" in rows:
        named = rows.product_id.to_numpy(object)
        counts &= (named == members.product_id.to_numpy(object)[at]) | (named == members.offer.to_numpy(object)[at])
    return pd.Series(bought[counts]).groupby(at[counts]).max().reindex(range(len(members)))


def outcomes_from_purchases(members: pd.DataFrame, data: Dataset, start: pd.Timestamp, end: pd.Timestamp) -> pd.Series:
    """1 for each member who took their offer in the period, or who holds it now where purchases have no date."""
    customers = rows_of(members.customer_id, data.customers.customer_id)
    products = rows_of(members.product_id, data.products.product_id)
    days = to_days(data.purchases.date)
    sold = data.matrix(data.purchases[~((days < to_days(start)) | (days >= to_days(end)))])
    bought = (sold[customers.clip(min=0), products.clip(min=0)] > 0) & (customers >= 0) & (products >= 0)
    return pd.Series(np.where(bought, 1, np.nan))
