"""Numbers and yes/no flags as people write them. Columns are categorical, so each value is parsed once."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd

from recsys.errors import UserError

DecimalMark = Literal[".", ","]

_YES = {"yes", "y", "true", "x", "✓", "✔", "ja", "oui", "si", "sí", "да", "wahr", "vrai", "истина", "on"}
_NO = {"no", "n", "false", "", "-", "nein", "non", "нет", "falsch", "faux", "ложь", "off"}
_MISSING = r"(?i)^(|-|--|\?|n/?a|#n/a|nan|nat|null|none|unknown)$"
_CURRENCY = r"[$€£¥₽₹]|\b(?:USD|EUR|GBP|CHF|DKK|SEK|NOK|PLN|RUB|kr\.?)"
_POINT = r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_COMMA = r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?|,\d+)(?:[eE][+-]?\d+)?"


def distinct(column: pd.Series) -> pd.Series:
    return pd.Series(column.cat.categories, dtype="str")


def per_value(column: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> np.ndarray:
    return np.asarray(convert(distinct(column)))[column.cat.codes.to_numpy()]


def matches(column: pd.Series, pattern: str) -> np.ndarray:
    return per_value(column, lambda values: values.str.count(pattern) > 0)


def is_missing(column: pd.Series) -> np.ndarray:
    """Blanks and their usual stand-ins. Never asked of an id, where NA is a value."""
    return matches(column, _MISSING)


def parse_flags(column: pd.Series) -> np.ndarray:
    """1 for yes, 0 for no or blank, the number where a cell holds one, and NaN for anything else."""

    def convert(values: pd.Series) -> pd.Series:
        words = values.str.lower()
        counts = words.where(words.str.fullmatch(r"\d+(?:[.,]0+)?")).str.replace(",", ".").astype(float)
        return counts.mask(words.isin(_YES), 1).mask(words.isin(_NO), 0)

    return per_value(column, convert)


def _bare(values: pd.Series) -> pd.Series:
    """Without currency signs or spacing, and with an accountant's minus in front."""
    values = values.str.replace(f"{_CURRENCY}|[\\s\u00a0\u202f'’%]", "", regex=True).str.replace("−", "-")
    return values.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace(r"^(.+)-$", r"-\1", regex=True)


def looks_numeric(column: pd.Series) -> np.ndarray:
    """Which cells are numbers. A leading zero marks a code, such as a postcode."""
    return per_value(column, lambda v: _bare(v).str.fullmatch(f"{_POINT}|{_COMMA}") & ~v.str.match(r"0\d"))


def parse_numbers(column: pd.Series, subject: str, mark: DecimalMark | None, point_is_usual: bool) -> np.ndarray:
    """One decimal mark a column, proven by its values; `mark` settles it where they prove nothing."""

    def convert(values: pd.Series) -> pd.Series:
        bare = _bare(values)
        point, comma = bare.str.fullmatch(_POINT), bare.str.fullmatch(_COMMA)
        unclear = point & comma & bare.str.contains("[.,]")
        for_point, for_comma = (point & ~comma).any(), (comma & ~point).any()
        use_point = point
        if for_comma and not for_point:
            use_point = point & ~comma
        elif unclear.any() and for_point == for_comma:
            if mark is None and not (point_is_usual and not bare[unclear].str.contains(",").any()):
                raise UserError(
                    f"{subject}: {values[unclear].iloc[0]} could have a decimal mark or a thousands mark. "
                    "Choose the decimal mark (--decimal)."
                )
            use_point = point & ~comma if mark == "," else point
        as_comma = bare.where(comma).str.replace(".", "").str.replace(",", ".")
        numbers = bare.str.replace(",", "").where(use_point, as_comma).astype(float)
        return numbers.where(np.isfinite(numbers))

    return per_value(column, convert)
