"""Dates as people write them. Times stay as written on the clock; a time zone is dropped."""

import calendar
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys.data.values import per_value
from recsys.errors import UserError

DateOrder = Literal["day-first", "month-first"]
UNIT = "datetime64[ms]"

_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_TIME = (
    r"(?:(?:,?\s+|t)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?:[.,]\d+)?\s*(?P<half>[ap]m)?"
    r"\s*(?:[a-z]{1,4})?\s*(?:[+-]\d\d?:?(?:\d\d)?)?)?$"
)
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?(?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<gap>[-/. ])\s*"
    r"(?P<b>\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]\s*(?P<c>\d{1,4})"
)
_EXCEL_EPOCH = pd.Timestamp("1899-12-30")
_STRAY_SHARE = 0.1  # up to this share of the telling dates may contradict a column's order, and count as typos


def looks_like_date(column: pd.Series) -> np.ndarray:
    return per_value(column, lambda values: _parts(values).c.notna())


def parse_dates(column: pd.Series, subject: str, order: DateOrder | None) -> np.ndarray:
    """NaT where a cell is blank or no date. `order` settles a column whose values prove neither order."""
    return per_value(column, lambda values: _convert(values, subject, order)).astype(UNIT)


def to_days(dates: pd.Series | pd.Timestamp) -> np.ndarray:
    """Days since 1970, with NaN for a missing date."""
    return (np.asarray(dates, UNIT) - np.datetime64(0, "ms")) / np.timedelta64(1, "D")


def _convert(values: pd.Series, subject: str, order: DateOrder | None) -> pd.Series:
    try:  # ISO dates, the common case, need no pattern matching
        return pa.array(values.mask(values == "")).cast(pa.timestamp("ms")).to_pandas()
    except pa.ArrowInvalid:
        pass
    parts = _parts(values.str.replace(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", regex=True))
    a, b, c = (_number(parts[name]) for name in "abc")
    year_first = parts.a.str.fullmatch(r"\d{4}")
    named_first, named_second = parts.a.str.isalpha(), parts.b.str.isalpha()
    numeric = a.notna() & ~(year_first | named_first | named_second)
    day_first = _is_day_first(a[numeric], b[numeric], parts.gap[numeric], values[numeric], subject, order)
    month_first = named_first | (numeric & (not day_first))
    year = a.where(year_first, c)
    year = year.mask(year < 100, year + np.where(year + 2000 > pd.Timestamp.today().year + 10, 1900, 2000))
    day = c.where(year_first, b.where(month_first, a))
    iso = [part.astype("Int64").astype("str") for part in (year, a.where(month_first, b), day)]
    dates = pd.to_datetime(iso[0] + "-" + iso[1] + "-" + iso[2], format="%Y-%m-%d", errors="coerce").astype(UNIT)
    hour, minute, second = (_number(parts[name]).fillna(0) for name in ("hour", "minute", "second"))
    hour = hour.mask(parts.half.isin(["am", "pm"]), hour % 12 + 12 * (parts.half == "pm"))
    dates += pd.to_timedelta(hour * 3600 + minute * 60 + second, unit="s")
    serial = values.where(values.str.fullmatch(r"[1-7]\d{4}(?:[.,]\d+)?")).str.replace(",", ".").astype(float)
    return dates.fillna(_EXCEL_EPOCH + pd.to_timedelta((serial * 86400).round(), unit="s"))


def _parts(values: pd.Series) -> pd.DataFrame:
    found = pc.extract_regex(pc.utf8_lower(pa.array(values, pa.string())), _DATE + _TIME)
    return pa.Table.from_struct_array(found).to_pandas().astype("str")


def _number(part: pd.Series) -> pd.Series:
    digits = part.str.isdigit()
    return part.where(digits).astype(float).fillna(part[~digits].str[:3].map(_MONTHS).astype(float))


def _is_day_first(
    a: pd.Series, b: pd.Series, gaps: pd.Series, values: pd.Series, subject: str, order: DateOrder | None
) -> bool:
    day_proof, month_proof = values[(a > 12) & (b <= 12)], values[(b > 12) & (a <= 12)]
    fewer, more = sorted([len(day_proof), len(month_proof)])
    if more and fewer <= _STRAY_SHARE * more:
        return len(day_proof) == more
    if order:
        return order == "day-first"
    if more:
        raise UserError(
            f"{subject} mixes date orders: {day_proof.iloc[0]} and {month_proof.iloc[0]}. "
            "Mend the file, or choose the date order (--date-order) to reject the others."
        )
    unclear = values[(a != b) & (a <= 12) & (gaps != ".")]  # dates with dots are day-first wherever they are used
    if len(unclear):
        raise UserError(
            f"{subject}: {unclear.iloc[0]} could be day-first or month-first, and no other date settles it. "
            "Choose the date order (--date-order)."
        )
    return True
