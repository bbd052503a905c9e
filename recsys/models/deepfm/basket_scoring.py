"""Scores from a trained basket network, in NumPy, and how much each input moved them.

The pairwise term and the first layer are both linear in the inputs. So each input is one row of a table,
a customer is a sparse mix of those rows, and taking an input away is a subtraction.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from recsys.data.dataset import Dataset, chunk_size, spans
from recsys.data.features import Fields
from recsys.models.base import in_blocks, strongest
from recsys.models.deepfm.basket_inputs import Batch, Batcher
from recsys.models.deepfm.layers import Layers
from recsys.models.deepfm.typical import NOTICEABLE, typical_rows
from recsys.models.histories import current

HOLDING, NO_CAUSE = -1, -2  # in place of a profile field's number
_BLOCK = 2048
_HOLDING_PREFERENCE = 2  # a product is a better opening for a call than an attribute, so it leads at half the effect


@dataclass(frozen=True, eq=False)
class Causes:
    """One entry for each input of each (customer, product) pair that was asked about."""

    pairs: np.ndarray
    fields: np.ndarray  # a profile field, or HOLDING
    values: np.ndarray  # the field's code, or the held product
    effects: np.ndarray  # on the log-odds, to first order, against a typical value or not having the product
    pair_terms: np.ndarray  # the part of the effect that is the input's pairwise term with the product


class BasketScorer:
    def __init__(
        self,
        weights: dict[str, np.ndarray],
        profile: Fields,
        shares: list[np.ndarray],
        trend: np.ndarray,
        dated: bool,
        pairs: bool,
    ) -> None:
        self.profile, self.dated, self.offsets = profile, dated, weights["offsets"]
        self.embeddings = weights["candidate_values"][weights["product_codes"]].sum(axis=1)
        self.linear = weights["linear"][weights["product_codes"]].sum(axis=1) + trend
        self.deep = Layers(weights, "deep") if "deep.0.weight" in weights else None
        values = (
            weights["values"] * weights["scales"] + weights["places"][:, None] * weights["slopes"][weights["field_of"]]
        )
        fields = np.split(values, self.offsets[1:])
        fields += [weights["holdings"]] * 2
        # The rows: each field's values, the products as plain and as recent holdings, and typical profile values.
        *_, self.plain_at, self.recent_at, self.typical_at = np.cumsum([len(field) for field in fields])

        def table(parts: list[np.ndarray]) -> np.ndarray:
            rows = np.vstack(parts)
            return np.vstack([rows, typical_rows(rows, shares)])

        self.to_pairs = table(fields) * pairs
        if self.deep:
            matrices = np.hsplit(self.deep.first, len(fields))
            self.to_hidden = table([field @ matrix.T for field, matrix in zip(fields, matrices, strict=True)])

    def _mixes(self, rows: np.ndarray, weights: np.ndarray, bounds: np.ndarray) -> sparse.csr_array:
        shape = (len(bounds) - 1, len(self.to_pairs))
        mixes = sparse.csr_array((weights.astype(np.float32).ravel(), rows.ravel(), bounds), shape)
        mixes.check_format()  # the rows come from a file, and SciPy's compiled code trusts them
        return mixes

    def _holding_rows(self, batch: Batch) -> np.ndarray:
        return batch.products[:, None] + np.array([self.plain_at, self.recent_at])

    def _inputs(self, batch: Batch) -> sparse.csr_array:
        each = np.arange(len(batch.codes) + 1)
        values = self._mixes(batch.codes + self.offsets, np.ones(batch.codes.shape), each * len(self.offsets))
        return values + self._mixes(self._holding_rows(batch), batch.strengths, np.searchsorted(batch.owners, each) * 2)

    def _tastes(self, inputs: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """What multiplies a candidate's embedding to give the pairwise plus the deep term, and the first layer."""
        tastes = inputs @ self.to_pairs
        if not self.deep:
            return tastes, tastes
        hidden = inputs @ self.to_hidden
        hidden += self.deep.first_bias
        return tastes + self.deep.finish(hidden.copy()), hidden

    def logits(self, data: Dataset) -> np.ndarray:
        batcher, examples = Batcher(data, self.profile, self.dated), current(data)
        logits = np.empty((len(data), len(self.linear)), np.float32)
        for block in (slice(at, at + _BLOCK) for at in range(0, len(data), _BLOCK)):
            np.matmul(self._tastes(self._inputs(batcher(examples[block])))[0], self.embeddings.T, out=logits[block])
            logits[block] += self.linear
        return logits

    def _alternatives(self, logits: np.ndarray, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        """The score-weighted mean embedding of each pair's other products. A cause must favour it over those."""
        shares, best = special.softmax(logits, axis=1), logits.argmax(axis=1)
        own = shares[rows, products, None].clip(max=0.5)
        others = ((shares @ self.embeddings)[rows] - own * self.embeddings[products]) / (1 - own)
        # The best product's share can round to 1, so its others are summed afresh.
        logits[np.arange(len(best)), best] = -1e4
        others_of_best = special.softmax(logits, axis=1) @ self.embeddings
        return np.where((products == best[rows])[:, None], others_of_best[rows], others)

    def causes(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> Causes:
        batch = Batcher(data, self.profile, self.dated)(current(data))
        tastes, hidden = self._tastes(self._inputs(batch))
        logits = tastes @ self.embeddings.T + self.linear
        logits[batch.owners[batch.held], batch.products[batch.held]] = -1e4
        contrast = self.embeddings[products] - self._alternatives(logits, rows, products)

        known, which = batch.codes[:, : len(self.profile)].nonzero()
        codes = batch.codes[known, which]
        order = np.argsort(owners := np.append(known, batch.owners), kind="stable")
        owners, fields = owners[order], np.append(which, np.full(len(batch.owners), HOLDING))[order]
        changed = np.vstack(
            [np.column_stack([codes + self.offsets[which], which + self.typical_at]), self._holding_rows(batch)]
        )[order]
        by = np.vstack([np.tile([1, -1], (len(codes), 1)), batch.strengths])[order]
        removals = self._mixes(changed, by, np.arange(len(owners) + 1) * 2)
        lost_pairs = removals @ self.to_pairs
        lost = lost_pairs.copy()
        if self.deep:
            whole = self.deep.finish(hidden.copy())
            for block in (slice(at, at + _BLOCK) for at in range(0, len(owners), _BLOCK)):
                without = hidden[owners[block]] - removals[block] @ self.to_hidden
                lost[block] += whole[owners[block]] - self.deep.finish(without)

        bounds = np.searchsorted(owners, np.arange(len(data) + 1))
        at, pairs = spans(bounds[rows], bounds[rows + 1])
        contrast = contrast.take(pairs, axis=0)
        effects, terms = (np.einsum("ij,ij->i", part.take(at, axis=0), contrast) for part in (lost, lost_pairs))
        return Causes(pairs, fields[at], np.append(codes, batch.products)[order][at], effects, terms)

    def main_causes(
        self, data: Dataset, rows: np.ndarray, products: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The field, value and effect of the input that speaks for each pair, or NO_CAUSE."""
        fields, values, effects = np.full(len(rows), NO_CAUSE), np.zeros(len(rows), int), np.zeros(len(rows))
        entries = (len(self.profile) + 1 + len(data.purchases) / len(data)) * max(len(rows) / len(data), 1)
        size = int(np.clip(2**17 / entries, 16, chunk_size(data.n_products)))
        for block, pairs, own in in_blocks(data, rows, size):
            causes = self.causes(block, own, products[pairs])
            preference = np.where(causes.fields == HOLDING, _HOLDING_PREFERENCE, 1) * (causes.effects > NOTICEABLE)
            best = strongest(causes.pairs, causes.effects * preference, len(pairs))
            pairs, best = pairs[best >= 0], best[best >= 0]
            fields[pairs], values[pairs], effects[pairs] = (
                causes.fields[best],
                causes.values[best],
                causes.effects[best],
            )
        return fields, values, effects
