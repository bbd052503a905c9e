"""Log-odds from a trained click network, in NumPy."""

import numpy as np

from recsys.models.deepfm.layers import Layers
from recsys.models.deepfm.typical import typical_rows

TYPICAL = -1  # the code that stands for a field's typical value
_BLOCK = 2048  # rows whose hidden layer fits the processor's cache


def _pairwise(embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum over all pairs of fields, and the sum of the embeddings."""
    total = np.einsum("ijk->ik", embeddings)
    return 0.5 * (np.einsum("ik,ik->i", total, total) - np.einsum("ijk,ijk->i", embeddings, embeddings)), total


class ClickScorer:
    def __init__(self, weights: dict[str, np.ndarray], shares: list[np.ndarray], pairs: bool) -> None:
        table = np.insert(weights["table"], weights["offsets"], typical_rows(weights["table"], shares), axis=0)
        self.offsets = weights["offsets"] + np.arange(len(shares)) - TYPICAL
        self.embeddings, self.linear = table[:, :-1].copy(), table[:, -1].copy()
        self.weights, self.pairs = weights, pairs
        self.deep = Layers(weights, "deep") if "deep.0.weight" in weights else None

    def _look_up(self, codes: np.ndarray, fields: slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        at = codes + self.offsets[fields]
        return self.embeddings.take(at, axis=0), self.linear.take(at).sum(axis=1)

    def logits(self, codes: np.ndarray, vectors: np.ndarray | None = None) -> np.ndarray:
        logits = np.empty(len(codes), np.float32)
        for block in (slice(at, at + _BLOCK) for at in range(0, len(codes), _BLOCK)):
            embeddings, total = self._look_up(codes[block])
            if vectors is not None:
                extra = vectors[block] @ self.weights["project.weight"].T + self.weights["project.bias"]
                embeddings, total = np.hstack([embeddings, extra[:, None, :-1]]), total + extra[:, -1]
            if self.pairs:
                total += _pairwise(embeddings)[0]
            logits[block] = total + self.deep(embeddings.reshape(len(total), -1))[:, 0] if self.deep else total
        return logits + self.weights["bias"]

    def all_pairs(self, situations: np.ndarray, products: np.ndarray) -> np.ndarray:
        """Logits of situations by products. Each side's sums, and its part of the first layer, are made once."""
        cut = situations.shape[1]
        left, left_linear = self._look_up(situations, slice(cut))
        right, right_linear = self._look_up(products, slice(cut, None))
        logits = (right_linear + self.weights["bias"])[:, None] + left_linear
        if self.pairs:
            (left_pairs, left_sum), (right_pairs, right_sum) = _pairwise(left), _pairwise(right)
            logits += right_sum @ left_sum.T + left_pairs + right_pairs[:, None]
        if self.deep:
            for_left, for_right = np.hsplit(self.deep.first, [cut * left.shape[2]])
            right = for_right @ right.reshape(len(right), -1).T + self.deep.first_bias[:, None]
            for start in range(0, len(left), _BLOCK):
                part, into = left[start : start + _BLOCK], logits[:, start : start + _BLOCK]
                part, step = for_left @ part.reshape(len(part), -1).T, _BLOCK // len(part)
                for at in range(0, len(products), step):
                    hidden = (part[:, None] + right[:, at : at + step, None]).reshape(len(part), -1)
                    into[at : at + step] += self.deep.finish(hidden.T).reshape(-1, into.shape[1])
        return logits.T

    def effects(self, codes: np.ndarray, count: int) -> np.ndarray:
        """How far each of the first `count` fields moves the log-odds, against its typical value."""
        whole, effects = self.logits(codes), np.zeros((len(codes), count), np.float32)
        for field in range(count):
            known = codes[:, field] > 0
            changed = codes[known]
            changed[:, field] = TYPICAL
            effects[known, field] = whole[known] - self.logits(changed)
        return effects

    def pair_terms(self, codes: np.ndarray) -> np.ndarray:
        """Fields by fields, for one row: what two values add together that neither adds alone."""
        gaps = self._look_up(codes[None])[0][0] - self.embeddings[self.offsets + TYPICAL]
        return gaps @ gaps.T
