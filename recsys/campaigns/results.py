"""Did the calls work? The called customers against the control group."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from recsys.campaigns.control import CALL, CONTROL
from recsys.data.dataset import Dataset
from recsys.data.matching import mismatch_cause, rows_of
from recsys.data.values import parse_flags
from recsys.errors import UserError

_Z_SIGNIFICANCE, _Z_POWER = NormalDist().inv_cdf(0.975), NormalDist().inv_cdf(0.8)


def detectable_lift(rate: float | None, called: int, control: int) -> float:
    """The smallest rise in the rate that a 5% test finds four times in five. An unknown rate takes the worst case."""
    lifts = np.linspace(0, 1, 10_001)[1:]
    before = (1 - lifts) / 2 if rate is None else np.full(len(lifts), rate)
    after = np.minimum(before + lifts, 1)
    pooled = (after * called + before * control) / (called + control)
    by_luck = np.sqrt(pooled * (1 - pooled) * (1 / called + 1 / control))
    spread = np.sqrt(after * (1 - after) / called + before * (1 - before) / control)
    return float(lifts[after - before >= _Z_SIGNIFICANCE * by_luck + _Z_POWER * spread].min(initial=1))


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
    control: Rate  # of no customers where there is nothing to compare with

    @classmethod
    def of(cls, called: np.ndarray | pd.Series, control: np.ndarray | pd.Series) -> Lift:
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


@dataclass(frozen=True)
class Result:
    lift: Lift
    cautions: list[str]

    def sentence(self) -> str:
        return " ".join([self.lift.sentence(), *self.cautions])


def measure(members: pd.DataFrame, outcomes: pd.Series, from_file: bool) -> Result:
    """Each group counts whole, reached or not: only the whole groups were alike by lot.

    Purchases cover everyone. A file may not, so it gives no lift if it lacks a group, and a caution if it has gaps.
    """
    called, control = (outcomes[(members.group == group) & members.measured] for group in (CALL, CONTROL))
    if called.empty:
        raise UserError("This campaign has too few calls to measure.")
    cautions = []
    if from_file and called.isna().all():
        raise UserError("The file has no outcome for any called customer. Add them, or use the imported purchases.")
    if from_file and len(control) and control.isna().all():
        control = control.iloc[:0]
        cautions.append(
            "The file names nobody in the control group. Upload all sales of the period, or use the imported purchases."
        )
    if from_file and (called.hasnans or control.hasnans):
        absent = f"{called.isna().sum():,} of {len(called):,} called customers"
        absent += f" and {control.isna().sum():,} of {len(control):,} in the control group" if len(control) else ""
        cautions.append(
            f"{absent} have no outcome in the file and count as not buying, so this holds only if no sale is missing."
        )
    if fillers := int((~members.measured).sum()):
        cautions.append(f"Not counted: the calls that only filled a limit up after the draw ({fillers:,}).")
    return Result(Lift.of(called == 1, control == 1), cautions)


def outcomes_from_file(members: pd.DataFrame, rows: pd.DataFrame, file: str) -> pd.Series:
    """For each member: 1 bought the offer, 0 said no, NaN has no answer. Without a Bought column, a row is a sale."""
    at = rows_of(rows.customer_id, members.customer_id)
    counts = at >= 0
    if not counts.any():
        raise UserError(
            f"No customer in {file} is in this campaign. {mismatch_cause(rows.customer_id, members.customer_id)}"
        )
    if "product_id" in rows:
        named = rows.product_id.to_numpy(object)
        counts &= (named == members.product_id.to_numpy(object)[at]) | (named == members.offer.to_numpy(object)[at])
        if not counts.any():
            raise UserError(
                f"No row of {file} names the product chosen for its customer. Use the call list's product ids or names."
            )
    answers = _answers(rows.bought, file) if "bought" in rows else np.ones(len(rows))
    return pd.Series(answers[counts]).groupby(at[counts]).max().reindex(range(len(members)))


def _answers(cells: pd.Series, file: str) -> np.ndarray:
    """1 for yes, 0 for no, and NaN for a blank, which is no refusal."""
    flags = parse_flags(cells)
    if (unclear := np.isnan(flags)).any():
        raise UserError(f"{file}: '{cells[unclear].iloc[0]}' is neither yes nor no. Use yes, no, 1 or 0.")
    return np.where(cells == "", np.nan, np.minimum(flags, 1))


def outcomes_from_purchases(members: pd.DataFrame, data: Dataset, start: pd.Timestamp, end: pd.Timestamp) -> pd.Series:
    """1 for each member who took their offer in the period, or who holds it now by a purchase without a date."""
    sales = data.purchases
    if not (sales.date.isna() | (sales.date >= start)).any():
        raise UserError(f"No purchase is dated {start:%d %B %Y} or later, when the campaign began. Import newer ones.")
    customers = rows_of(members.customer_id, data.customers.customer_id)
    products = rows_of(members.product_id, data.products.product_id)
    in_period = data.matrix(sales[sales.date.between(start, end, inclusive="left")])
    sold = in_period + data.matrix(sales[sales.date.isna()]) * data.owned
    bought = (sold[customers.clip(min=0), products.clip(min=0)] > 0) & (customers >= 0) & (products >= 0)
    return pd.Series(np.where(bought, 1, np.nan))
