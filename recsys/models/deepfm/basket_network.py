"""DeepFM for the next purchase, with a softmax over the products that a customer does not hold.

Terms that do not involve the candidate cancel in the softmax. What remains is its linear weight, its pair
with each customer field, and the deep part, whose last layer is the candidate's embedding.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recsys.data.features import Fields
from recsys.models.deepfm.basket_inputs import HISTORY_SIZES, Batch
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.models.torch_loop import floats, integers, perceptron, small_random


class BasketNetwork(nn.Module):
    offsets: Tensor
    places: Tensor  # where each value stands in an ordered field, from -1 to 1
    field_of: Tensor
    scales: Tensor  # of each value's own embedding, beside its field's slope
    product_codes: Tensor

    def __init__(self, profile: Fields, product_codes: np.ndarray, settings: DeepFMSettings, caution: float) -> None:
        """`caution` runs from 0 for plenty of buyers to 1 for few, and sets how hard overfitting is held back."""
        super().__init__()
        n_products = len(product_codes)
        size = settings.embedding or (24 if n_products <= 200 else 64)
        sizes = [*profile.sizes, *HISTORY_SIZES]
        ordered = [*(field.kind != "category" for field in profile.fields), True, True]
        places = [
            np.append(0, np.linspace(-1, 1, n - 1)) * is_ordered for n, is_ordered in zip(sizes, ordered, strict=True)
        ]
        self.register_buffer("offsets", integers(np.cumsum([0, *sizes[:-1]])))
        self.register_buffer("field_of", integers(np.repeat(np.arange(len(sizes)), sizes)))
        self.register_buffer("places", floats(np.concatenate(places)))
        self.register_buffer("scales", floats(np.repeat(1 - 0.75 * caution * np.array(ordered), sizes))[:, None])
        self.blanked_share = 0.03 + 0.14 * caution  # of values in training, so that "unknown" has a learned meaning
        product_sizes = product_codes.max(axis=0) + 1
        self.register_buffer("product_codes", integers(product_codes + np.cumsum(product_sizes) - product_sizes))
        self.pairs = settings.pairs
        self.values = small_random(sum(sizes), size)
        self.slopes = small_random(len(sizes), size, scale=0.2)  # lets neighbouring bands share what they learn
        self.holdings = small_random(n_products, size, scale=0.2 if n_products <= 200 else 0.02)
        self.candidate_values = small_random(int(product_sizes.sum()), size)
        self.linear = nn.Parameter(torch.zeros(int(product_sizes.sum())))
        self.trend_weights = nn.Parameter(torch.zeros(2))
        inputs, width, dropout = (len(sizes) + 2) * size, settings.width or 128, 0.1 + 0.3 * caution
        self.deep = perceptron(inputs, width, settings.layers, size, dropout) if settings.layers else None

    def fields(self, batch: Batch) -> Tensor:
        """Examples by fields by embedding size; the last two fields are the holdings."""
        at, products = integers(batch.codes) + self.offsets, integers(batch.products)
        starts = integers(np.searchsorted(batch.owners, np.arange(len(at))))
        bags = [
            functional.embedding_bag(products, self.holdings, starts, mode="sum", per_sample_weights=floats(strengths))
            for strengths in batch.strengths.T
        ]
        table = self.values * self.scales + self.places[:, None] * self.slopes.index_select(0, self.field_of)
        return torch.cat([functional.embedding(at, table), torch.stack(bags, dim=1)], dim=1)

    def taste(self, fields: Tensor) -> Tensor:
        """The vector whose product with a candidate's embedding is the pairwise plus the deep term."""
        taste = fields.sum(1) * self.pairs
        return taste if self.deep is None else taste + self.deep(fields.flatten(1))

    def candidates(self, products: Tensor) -> tuple[Tensor, Tensor]:
        """Embeddings and linear weights, each summed over a product's fields."""
        codes = self.product_codes[products]
        linear = self.linear.index_select(0, codes.flatten()).view(codes.shape)
        return functional.embedding(codes, self.candidate_values).sum(1), linear.sum(1)
