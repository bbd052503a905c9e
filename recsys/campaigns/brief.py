"""What a manager asks of a campaign."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, NonNegativeInt

from recsys.data.dataset import Dataset
from recsys.data.matching import mismatch_cause
from recsys.errors import UserError
from recsys.models.hybrid.segments import Segments

NO_OWNER = "(no owner)"
SHORTEST_PERIOD = 7


class Filter(BaseModel):
    attribute: str
    values: list[str] = []  # for a category
    low: float | str | None = None  # for a number, or a date as text
    high: float | str | None = None

    def passes(self, data: Dataset) -> np.ndarray:
        if self.attribute not in data.profile:
            raise UserError(
                f"There is no attribute '{self.attribute}'. The attributes: {', '.join(data.profile) or 'none'}."
            )
        column = data.profile[self.attribute]
        if column.dtype.kind not in "fM":
            if not self.values or set(self.values) - set(column.cat.categories):
                known = ", ".join(column.cat.categories[:20])
                raise UserError(f"Choose values of '{self.attribute}' that occur in the data: {known}.")
            return column.isin(self.values).to_numpy()
        convert = pd.Timestamp if column.dtype.kind == "M" else float
        try:
            low, high = (None if end is None else convert(end) for end in (self.low, self.high))
            passing = column.isin([convert(value) for value in self.values]) if self.values else column.notna()
            return (passing & (low is None or column >= low) & (high is None or column <= high)).to_numpy()
        except TypeError, ValueError:
            raise UserError(f"The filter on '{self.attribute}' needs numbers, or dates such as 2024-01-31.") from None


class Audience(BaseModel):
    """Everyone who meets all the conditions given."""

    segment: int | None = None  # counted from 1, as the Segments page shows them
    holds: list[str] = []
    filters: list[Filter] = []
    ids: list[str] | None = None
    standing: Literal["any", "active", "lapsed", "prospects"] = "any"

    def members(self, data: Dataset, segments: Segments | None) -> np.ndarray:
        chosen = np.ones(len(data), bool)
        if self.segment is not None:
            if segments is None or not 1 <= self.segment <= len(segments):
                raise UserError(
                    f"There is no segment {self.segment}. Train the hybrid model, and see the Segments page."
                )
            chosen &= segments.posterior(data.profile).argmax(axis=1) == self.segment - 1
        if self.holds:
            products = sorted({data.product_row(product) for product in self.holds})
            chosen &= data.owned[:, products].sum(axis=1) == len(products)
        for condition in self.filters:
            chosen &= condition.passes(data)
        if self.ids is not None:
            listed = data.customers.customer_id.isin(self.ids).to_numpy()
            if self.ids and not listed.any():
                cause = mismatch_cause(pd.Series(self.ids), data.customers.customer_id)
                raise UserError(f"No id of the audience is a customer. {cause}")
            chosen &= listed
        return chosen

    def in_standing(self, data: Dataset) -> np.ndarray:
        active = np.diff(data.owned.indptr) > 0
        groups = {"active": active, "lapsed": data.has_history & ~active, "prospects": ~data.has_history}
        return groups.get(self.standing, np.ones(len(data), bool))


class Brief(BaseModel):
    capacity: int = Field(ge=1)  # calls; the control group comes on top
    model: str = "auto"
    period: int = Field(90, ge=SHORTEST_PERIOD, le=730)  # days in which a purchase counts
    products: list[str] = []  # none means all
    audience: Audience = Audience()
    product_limits: dict[str, NonNegativeInt] = {}
    owner_limits: dict[str, NonNegativeInt] = {}
    per_owner: NonNegativeInt | None = None  # for owners with no limit of their own
    control_share: float = Field(0.2, ge=0, le=0.5)  # of the selected customers
    rest_days: NonNegativeInt = 30  # since a customer's last call
    refusal_days: NonNegativeInt = 180  # since they declined the same product
    win_back: bool = True
    seed: NonNegativeInt | None = None  # of the control group; by default each campaign draws its own
