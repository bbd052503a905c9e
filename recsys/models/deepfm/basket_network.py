"""DeepFM for the next purchase, with a softmax over the products that a customer does not hold.

Terms that do not involve the candidate cancel in the softmax. What remains is its linear weight, its pair
with each customer field, and the deep part, whose last layer is the candidate's embedding.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recsys.data.dataset import Dataset
from recsys.data.features import Fields
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.models.histories import Examples
from recsys.models.torch_loop import floats, integers, perceptron, small_random

MOST_HISTORY = 300
_SIZE_BANDS = np.array([1, 2, 3, 4, 5, 7, 10, 20, 50, 100])
_SILENCE_BANDS = np.array([0, 7, 21, 60, 120, 240, 400, 730])  # days since the last purchase
_RECENT_DAYS = 90
HISTORY_FIELDS = ("number of products", "time since the last purchase")


@dataclass(frozen=True, eq=False)
class Batch:
    codes: Tensor  # profile fields, then HISTORY_FIELDS
    products: Tensor  # all histories, one after the other
    owners: Tensor
    strengths: Tensor  # each history entry's weight in the two holdings fields: plain, and recent
    held: Tensor  # whether an entry has not ended


class Batcher:
    def __init__(self, data: Dataset, profile: Fields, dated: bool) -> None:
        self.codes, self.dated = profile.encode(data.profile), dated
        self.product, self.day, self.until = (
            data.acquisitions[name].to_numpy() for name in ("product", "day", "until")
        )

    def __call__(self, examples: Examples) -> Batch:
        at, owners = examples.history(MOST_HISTORY)
        count = len(examples)
        sizes = np.bincount(owners, minlength=count)
        silence, recent = np.zeros(count, int), np.zeros(len(at))
        if self.dated and len(at):
            with np.errstate(invalid="ignore"):
                ages = np.nan_to_num(examples.day[owners] - self.day[at], nan=1e4, posinf=1e4).clip(min=0)
            silence = np.searchsorted(_SILENCE_BANDS, ages[np.cumsum(sizes) - 1], "right") * (sizes > 0)
            recent = np.exp(-ages / _RECENT_DAYS)
            recent /= np.sqrt(1 + np.bincount(owners, recent**2, count))[owners]
        codes = np.column_stack([self.codes[examples.customer], np.searchsorted(_SIZE_BANDS, sizes, "right"), silence])
        strengths = np.column_stack([sizes[owners] ** -0.5, recent])
        held = torch.as_tensor(self.until[at] >= examples.day[owners])
        return Batch(integers(codes), integers(self.product[at]), integers(owners), floats(strengths), held)


class BasketNetwork(nn.Module):
    offsets: Tensor
    places: Tensor  # where each value stands in an ordered field, from -1 to 1
    product_codes: Tensor

    def __init__(self, profile: Fields, product_codes: np.ndarray, settings: DeepFMSettings) -> None:
        super().__init__()
        n_products = len(product_codes)
        size = settings.embedding or (24 if n_products <= 200 else 64)
        sizes = [*profile.sizes, len(_SIZE_BANDS) + 1, len(_SILENCE_BANDS) + 1]
        ordered = [*(field.kind != "category" for field in profile.fields), True, True]
        places = [
            np.append(0, np.linspace(-1, 1, n - 1)) * is_ordered for n, is_ordered in zip(sizes, ordered, strict=True)
        ]
        self.register_buffer("offsets", integers(np.cumsum([0, *sizes[:-1]])))
        self.register_buffer("places", floats(np.concatenate(places)))
        product_sizes = product_codes.max(axis=0) + 1
        self.register_buffer("product_codes", integers(product_codes + np.cumsum(product_sizes) - product_sizes))
        self.pairs = settings.pairs
        self.values = small_random(sum(sizes), size)
        self.slopes = small_random(len(sizes), size, scale=0.2)  # lets neighbouring bands share what they learn
        self.holdings = small_random(n_products, size, scale=0.2 if n_products <= 200 else 0.02)
        self.candidate_values = small_random(int(product_sizes.sum()), size)
        self.linear = nn.Parameter(torch.zeros(int(product_sizes.sum())))
        self.trend_weights = nn.Parameter(torch.zeros(2))
        inputs = (len(sizes) + 2) * size
        self.deep = perceptron(inputs, settings.width or 128, settings.layers, size, 0.1) if settings.layers else None

    def embed(self, codes: Tensor) -> Tensor:
        at = codes + self.offsets
        return functional.embedding(at, self.values) + self.places[at][..., None] * self.slopes

    def fields(self, batch: Batch) -> Tensor:
        """Examples by fields by embedding size; the last two fields are the holdings."""
        starts = torch.searchsorted(batch.owners, torch.arange(len(batch.codes)))
        bags = [
            functional.embedding_bag(batch.products, self.holdings, starts, mode="sum", per_sample_weights=strengths)
            for strengths in batch.strengths.T.contiguous()
        ]
        return torch.cat([self.embed(batch.codes), torch.stack(bags, dim=1)], dim=1)

    def taste(self, fields: Tensor) -> Tensor:
        """The vector whose product with a candidate's embedding is the pairwise plus the deep term."""
        taste = fields.sum(1) * self.pairs
        return taste if self.deep is None else taste + self.deep(fields.flatten(1))

    def candidates(self, products: Tensor | slice = slice(None)) -> tuple[Tensor, Tensor]:
        """Embeddings and linear weights, each summed over a product's fields."""
        codes = self.product_codes[products]
        return functional.embedding(codes, self.candidate_values).sum(1), self.linear[:, None].index_select(
            0, codes.flatten()
        ).view(codes.shape).sum(1)
