"""Numbers and yes/no flags as people write them. Columns are categorical, so each value is parsed once."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys.errors import UserError

type DecimalMark = Literal[".", ","]

STRAY_SHARE = 0.1  # up to this share of the telling values may contradict a column's spelling, and count as typos

_YES = r"yes|y|true|t|x|✓|✔|☑|ja|j|oui|si|sí|sim|да|wahr|vrai|истина|on|-1"  # Access writes -1
_NO = r"|no|n|false|f|-|–|☐|nein|nee|nej|non|não|нет|falsch|faux|ложь|off|null|\\n|n/?a|nan|none"
_MISSING = r"(?i)^(|-|--|\?|n/?a|#n/a|nan|nat|null|\\N|none|unknown|–|\(blank\))$"
_CURRENCY = (
    r"[$€£¥₽₹]|\b(?:USD|EUR|GBP|CHF|DKK|SEK|NOK|PLN|RUB|CAD|AUD|INR|ZAR|kr\.?)|zł|руб\.?|(?:USD|EUR|GBP|CHF|kr\.?)$"
)
_BARE = {
    _CURRENCY + r"|[\s\pZ'’%]": "",
    "−": "-",
    "[.,]-$": "",  # 120,- is a round sum
    r"^\((.+)\)$|^(.+)-$": r"-\1\2",  # an accountant's minus
}
_POINT = r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_COMMA = r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?|,\d+)(?:[eE][+-]?\d+)?"


class Ambiguous(UserError):
    """A column's own values do not tell how to read it."""


def distinct(column: pd.Series) -> pd.Series:
    return pd.Series(column.cat.categories, dtype="str")


def per_value(column: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> np.ndarray:
    answers = np.asarray(convert(distinct(column)))
    if answers.dtype == bool and not answers.any():  # the usual answer to a check, and it spares a pass over the rows
        return np.zeros(len(column), bool)
    return answers[column.cat.codes.to_numpy()]


def matches(column: pd.Series, pattern: str) -> np.ndarray:
    return per_value(column, lambda values: pc.match_substring_regex(pa.array(values), pattern))


def is_missing(column: pd.Series) -> np.ndarray:
    """Blanks and their usual stand-ins. Never asked of an id, where NA is a value."""
    return matches(column, _MISSING)


def parse_flags(column: pd.Series) -> np.ndarray:
    """1 for yes, 0 for no or blank, the number where a cell holds one, and NaN for anything else."""

    def convert(values: pd.Series) -> pd.Series:
        words = values.str.lower()
        counts = words.where(words.str.fullmatch(r"\d+(?:[.,]0+)?")).str.replace(",", ".").astype(float)
        return counts.mask(words.str.fullmatch(_YES), 1).mask(words.str.fullmatch(_NO), 0)

    return per_value(column, convert)


def respelled(values: pd.Series, spellings: dict[str, str]) -> pd.Series:
    """Each pattern replaced in turn. pandas would leave some of them to Python's far slower `re`."""
    text = pa.array(values)
    for pattern, spelling in spellings.items():
        text = pc.replace_substring_regex(text, pattern, spelling)
    return pd.Series(text, values.index, "str")


def looks_numeric(column: pd.Series) -> np.ndarray:
    """Which cells are numbers. A leading zero marks a code, such as a postcode."""
    return per_value(column, lambda v: respelled(v, _BARE).str.fullmatch(f"{_POINT}|{_COMMA}") & ~v.str.match(r"0\d"))


def parse_numbers(column: pd.Series, subject: str, mark: DecimalMark | None, point_is_usual: bool) -> np.ndarray:
    """One decimal mark a column, proven by its values; `mark` settles it where they prove nothing."""

    def convert(values: pd.Series) -> pd.Series:
        bare = respelled(values, _BARE)
        point, comma = bare.str.fullmatch(_POINT), bare.str.fullmatch(_COMMA)
        unclear = point & comma & bare.str.contains("[.,]")
        # One stray spelling must not overturn the rest.
        proofs = np.array([(point & ~comma).sum(), (comma & ~point).sum()])
        for_point, for_comma = proofs > STRAY_SHARE * proofs.max()
        use_point = point
        if for_comma and not for_point:
            use_point = point & ~comma
        elif unclear.any() and for_point == for_comma:
            if mark is None and not (point_is_usual and not bare[unclear].str.contains(",").any()):
                raise Ambiguous(
                    f"{subject}: {values[unclear].iloc[0]} could have a decimal mark or a thousands mark. "
                    "Choose the decimal mark (--decimal)."
                )
            use_point = point & ~comma if mark == "," else point
        as_comma = bare.where(comma).str.replace(".", "").str.replace(",", ".")
        numbers = bare.str.replace(",", "").where(use_point, as_comma).astype(float)
        return numbers.where(np.isfinite(numbers))

    return per_value(column, convert)
