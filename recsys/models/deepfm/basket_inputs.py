"""What the basket network reads about a customer: profile, holdings, and how recent they are."""

from dataclasses import dataclass

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.features import Fields
from recsys.models.histories import Examples

_MOST_HISTORY = 300
_SIZE_BANDS = np.array([1, 2, 3, 4, 5, 7, 10, 20, 50, 100])
_SILENCE_BANDS = np.array([0, 7, 21, 60, 120, 240, 400, 730])  # days since the last purchase
_RECENT_DAYS = 90
HISTORY_SIZES = [len(_SIZE_BANDS) + 1, len(_SILENCE_BANDS) + 1]


@dataclass(frozen=True, eq=False)
class Batch:
    codes: np.ndarray  # profile fields, then the number of products and the time since the last
    products: np.ndarray  # all histories, one after the other
    owners: np.ndarray
    strengths: np.ndarray  # each history entry's weight in the two holdings fields: plain, and recent
    held: np.ndarray  # whether an entry has not ended


class Batcher:
    def __init__(self, data: Dataset, profile: Fields, dated: bool) -> None:
        self.codes, self.dated = profile.encode(data.profile), dated
        self.product, self.day, self.until = (
            data.acquisitions[name].to_numpy() for name in ("product", "day", "until")
        )

    def __call__(self, examples: Examples) -> Batch:
        at, owners = examples.history(_MOST_HISTORY)
        count = len(examples)
        sizes = np.bincount(owners, minlength=count)
        silence, recent = np.zeros(count, int), np.zeros(len(at))
        if self.dated and len(at):
            with np.errstate(invalid="ignore"):
                ages = np.nan_to_num(examples.day[owners] - self.day[at], nan=1e4, posinf=1e4).clip(min=0)
            silence = np.searchsorted(_SILENCE_BANDS, ages[np.cumsum(sizes) - 1], "right") * (sizes > 0)
            recent = np.exp(-ages / _RECENT_DAYS)
            recent *= recent > 1e-6  # denormal numbers are slow
            recent /= np.sqrt(1 + np.bincount(owners, recent**2, count))[owners]
        codes = np.column_stack([self.codes[examples.customer], np.searchsorted(_SIZE_BANDS, sizes, "right"), silence])
        strengths = np.column_stack([sizes[owners] ** -0.5, recent]).astype(np.float32)
        return Batch(codes, self.product[at], owners, strengths, self.until[at] >= examples.day[owners])
