"""Attributes as small integer codes. Code 0 is a blank, a rare value, or one never seen in training."""

import calendar
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.data.dates import to_days

_RARE = 5  # also keeps one person's details out of a model file


def readable(column: str) -> str:
    return column.replace("_", " ")


def as_numbers(values: pd.Series) -> np.ndarray:
    """Numbers as they are and dates as days; anything else is missing."""
    if values.dtype.kind == "M":
        return to_days(values)
    return values.to_numpy(float) if values.dtype.kind in "fiu" else np.full(len(values), np.nan)


def number_text(value: float, is_date: bool = False) -> str:
    if is_date:
        return f"{pd.Timestamp(0) + pd.Timedelta(days=round(value)):%b %Y}" if abs(value) < 1e5 else "far off"
    return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


class Field(BaseModel):
    column: str
    kind: Literal["category", "number", "date", "year", "month"]
    values: list[str] = []  # of a category
    edges: list[float] = []  # where each band of an ordered field starts

    @property
    def size(self) -> int:
        return len(self.values or self.edges) + 1

    @property
    def title(self) -> str:
        return readable(self.column) + (f" {self.kind}" if self.kind in ("year", "month") else "")

    def measure(self, values: pd.Series) -> np.ndarray:
        if self.kind in ("year", "month") and values.dtype.kind == "M":
            return getattr(values.dt, self.kind).to_numpy(float)
        return as_numbers(values)

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        if self.column not in frame:
            return np.zeros(len(frame), np.int32)
        values = frame[self.column]
        if self.kind != "category":
            numbers = self.measure(values)
            return np.where(np.isnan(numbers), 0, np.searchsorted(self.edges, numbers, "right").clip(min=1))
        codes, seen = pd.factorize(values)
        known = {value: code for code, value in enumerate(self.values, 1)}
        return np.array([*(known.get(str(value), 0) for value in seen.tolist()), 0])[codes]

    def phrase(self, code: int) -> str:
        return f"{self.title} ({self.label(code)})"

    def label(self, code: int) -> str:
        if code == 0:
            return "blank or rare"
        if self.kind == "category":
            return self.values[code - 1]
        if self.kind == "month":
            return calendar.month_name[int(self.edges[code - 1])]
        start, *end = (number_text(edge, self.kind == "date") for edge in self.edges[code - 1 : code + 1])
        if not end:
            return f"{start} or {'later' if self.kind != 'number' else 'more'}"
        return start if start == end[0] or self.edges[code] - self.edges[code - 1] == 1 else f"{start} to {end[0]}"


def _band_starts(numbers: np.ndarray, distinct: np.ndarray, bands: int) -> list[float]:
    """A value that fills several bands, such as the 0 of most mortgages, gets one to itself."""
    starts, filled = np.unique(np.quantile(numbers, np.arange(bands) / bands, method="lower"), return_counts=True)
    following = np.searchsorted(distinct, starts[filled > 1], "right")
    following = following[following < len(distinct)]
    return np.union1d(starts, distinct[following]).tolist()


class Fields(BaseModel):
    fields: list[Field] = []

    @classmethod
    def fit(cls, frame: pd.DataFrame, bands: int = 24, most: int = 1000, rare: int = _RARE) -> Fields:
        """Numbers become up to `bands` bands of equal size; a date also gives its year and month."""
        fields = []
        for column, values in frame.items():
            if values.dtype.kind not in "fiuM":
                counts = values.astype("category").value_counts(sort=False).sort_values(ascending=False, kind="stable")
                common = [str(value) for value in counts.index[counts >= rare][:most] if value != ""]
                fields.append(Field(column=str(column), kind="category", values=common))
                continue
            for kind in ("date", "year", "month") if values.dtype.kind == "M" else ("number",):
                field = Field(column=str(column), kind=kind)
                numbers = field.measure(values)
                numbers = numbers[~np.isnan(numbers)]
                field.edges = np.unique(numbers).tolist()
                if len(field.edges) > bands and kind != "month":
                    field.edges = _band_starts(numbers, np.array(field.edges), bands)
                fields.append(field)
        return cls(fields=[field for field in fields if field.size > 1 and np.ptp(field.encode(frame)) > 0])

    def __len__(self) -> int:
        return len(self.fields)

    @property
    def sizes(self) -> list[int]:
        return [field.size for field in self.fields]

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        codes = np.zeros((len(frame), len(self)), np.int64)
        for position, field in enumerate(self.fields):
            codes[:, position] = field.encode(frame)
        return codes


def bands_of(values: pd.Series, bands: int = 6, most: int = 12) -> pd.Categorical:
    """An attribute in a few readable groups, for charts and tables."""
    frame = values.rename("values").to_frame()
    fields = Fields.fit(frame, bands, most, rare=1).fields
    if not fields:
        return pd.Categorical(values.astype("str").fillna("blank or rare"))
    labels = np.array([fields[0].label(code) for code in range(fields[0].size)], object)
    groups = pd.Categorical(labels[fields[0].encode(frame)], pd.unique(np.roll(labels, -1)))
    return groups.remove_unused_categories()
