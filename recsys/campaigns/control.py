"""The control group: a random part of the selected customers, which nobody calls."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd

from recsys.campaigns.allocation import Limits, allocate

CALL, CONTROL = "call", "control"


def selection_size(capacity: int, control_share: float) -> int:
    """The calls and the control group together."""
    return math.ceil(round(capacity / (1 - control_share), 6))


def calls_and_control(offers: pd.DataFrame, limits: Limits, size: int, rng: np.random.Generator) -> pd.DataFrame:
    """The best `size` offers, each with its `group` and the same chance of being a control. The calls keep the limits.

    Rounding can leave room under a limit. The next best customers fill it; they had no chance of being controls,
    so they are not `measured`.
    """
    selected = allocate(offers, limits.grown_to(size))
    called = _draw(selected, limits, size, rng)
    fillers = allocate(offers[~offers.customer.isin(selected.customer)], limits.left_after(selected[called]))
    parts = [
        selected.assign(group=np.where(called, CALL, CONTROL), measured=True),
        fillers.assign(group=CALL, measured=False),
    ]
    return pd.concat(parts).sort_values(["group", "value"], ascending=[True, False], ignore_index=True)


def _draw(selected: pd.DataFrame, limits: Limits, size: int, rng: np.random.Generator) -> np.ndarray:
    """Who is called: `capacity` in `size` of each limited product's and owner's customers, by lot."""
    (rows, products), (columns, owners) = (pd.factorize(part) for part in limits.classes(selected))
    counts = np.zeros((len(products), len(owners)), np.int64)
    np.add.at(counts, (rows, columns), 1)
    lots = pd.Series(rng.permutation(len(selected))).groupby([rows, columns]).rank().to_numpy()
    return lots <= fairly_rounded(counts * limits.capacity, size, rng)[rows, columns]


def fairly_rounded(numerators: np.ndarray, unit: int, rng: np.random.Generator) -> np.ndarray:
    """`numerators / unit` in whole numbers: each cell right on average, and no row, column or total off by one or more.

    This is unbiased controlled rounding. Cells with a remainder form cycles of rows and columns, and shifting an
    amount round a cycle changes no sum.
    """
    table = np.column_stack([numerators, -numerators.sum(axis=1) % unit])
    table = np.vstack([table, -table.sum(axis=0) % unit])
    links: dict[int, set[int]] = defaultdict(set)  # rows count from 0 up, and columns from -1 down
    for row, column in np.argwhere(table % unit).tolist():
        links[row].add(~column)
        links[~column].add(row)
    for start in range(len(table)):
        while links[start]:
            cycle = _cycle(links, start)
            ends = np.array([cycle, np.roll(cycle, 1)])
            rows, columns, signs = ends.max(axis=0), ~ends.min(axis=0), np.resize([1, -1], len(cycle))
            up, down = ((direction * signs * table[rows, columns] % unit).min() for direction in (-1, 1))
            table[rows, columns] += signs * (up if rng.random() * (up + down) < down else -down)
            for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
                if table[row, column] % unit == 0:
                    links[row].remove(~column)
                    links[~column].remove(row)
    return table[:-1, :-1] // unit


def _cycle(links: dict[int, set[int]], node: int) -> list[int]:
    """Every sum is whole, so no walk meets a dead end."""
    path: list[int] = []
    while node not in path:
        path.append(node)
        node = next(other for other in links[node] if [other] != path[-2:-1])
    return path[path.index(node) :]
