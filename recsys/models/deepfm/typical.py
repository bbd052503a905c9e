"""A field's effect is measured against its typical value: the mean of its embeddings over the training rows."""

import numpy as np

NOTICEABLE = 0.05  # in log-odds; a smaller effect is not given as the reason for an offer


def value_shares(codes: np.ndarray, sizes: list[int]) -> list[np.ndarray]:
    return [
        (np.bincount(column, minlength=size) / len(column)).astype(np.float32)
        for column, size in zip(codes.T, sizes, strict=True)
    ]


def typical_rows(table: np.ndarray, shares: list[np.ndarray]) -> np.ndarray:
    """One row a field, from a table that lists each field's values in turn."""
    parts = np.split(table, np.cumsum([len(share) for share in shares], dtype=int))
    return np.array([share @ part for share, part in zip(shares, parts, strict=False)], table.dtype).reshape(
        len(shares), table.shape[1]
    )
