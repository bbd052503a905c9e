"""Whether two tables speak of the same ids, and the likely cause when they do not."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_CAUSES = (
    ("leading zeros", lambda ids: ids.str.lstrip("0")),
    ("letter case", lambda ids: ids.str.lower()),
    ("a decimal ending", lambda ids: ids.str.replace(r"[.,]0+$", "", regex=True)),
)
_ANY_CAUSES = (
    *_CAUSES,
    ("a prefix or punctuation", lambda ids: ids.str.replace(r"\D", "", regex=True).str.lstrip("0")),
)


def _in_use(ids: pd.Series) -> pd.Series:
    if isinstance(ids.dtype, pd.CategoricalDtype):
        return pd.Series(ids.cat.categories[np.bincount(ids.cat.codes, minlength=len(ids.cat.categories)) > 0])
    return ids


def rows_of(ids: pd.Series, among: pd.Series) -> np.ndarray:
    """Where each id stands in `among`, or -1."""
    wanted, listed = (pa.array(column.astype("str"), pa.large_string()) for column in (ids, among))
    return pc.index_in(wanted, listed).fill_null(-1).to_numpy()


def common_ids(first: pd.Series, second: pd.Series) -> int:
    return int((rows_of(_in_use(first), _in_use(second)) >= 0).sum())


def absent_ids(ids: pd.Series, among: pd.Series) -> pd.Series:
    ids = _in_use(ids)
    return ids[rows_of(ids, _in_use(among)) < 0]


def respelling(first: pd.Series, second: pd.Series, loosely: bool = False) -> str | None:
    """How some of the first ids differ from the second ones, if they look like the same ids."""
    first, second = _in_use(first).astype("str"), _in_use(second).astype("str")
    for cause, simplify in _ANY_CAUSES if loosely else _CAUSES:
        simple = simplify(first)
        rows = np.where(simple == "", -1, rows_of(simple, simplify(second)))
        if (found := np.flatnonzero(rows >= 0)).size:
            return f"The ids differ by {cause}: {first.iloc[found[0]]} against {second.iloc[rows[found[0]]]}."
    return None


def mismatch_cause(first: pd.Series, second: pd.Series) -> str:
    return (
        respelling(first, second, loosely=True) or f"The ids look unrelated: {first.iloc[0]} against {second.iloc[0]}."
    )
