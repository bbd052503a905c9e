"""Dates as people write them. Times stay as written on the clock; a time zone is dropped."""

import calendar
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys.data.values import STRAY_SHARE, Ambiguous, per_value, respelled
from recsys.errors import UserError

type DateOrder = Literal["day-first", "month-first"]
UNIT = "datetime64[ms]"

_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_MONTHS |= {"mär": 3, "mrz": 3, "mai": 5, "okt": 10, "dez": 12}
_DAY_AND_TIME = r"^(?P<day>.*?)(?:(?:,?\s+(?:at\s+)?|t|:)(?P<time>\d\d?:\d\d.*))?$"
_TIME = (
    r"^(?:(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?:[.,]\d+)?\s*(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*(?:[a-z]{1,4})?\s*(?:[+-]\d\d?:?(?:\d\d)?)?)?$"
)
_DAY = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?(?P<a>\d{1,4}|\pL{3,9})(?:st|nd|rd|th)?(?P<gap>[-/. ])\s*"
    r"(?P<b>\d\d?|\pL{3,9})(?:st|nd|rd|th)?[-/., ],?\s*(?P<c>\d{1,4})$"
)
_RESPELLINGS = {
    r"^((?:19|20|99)\d\d)(\d\d)(\d\d)$": r"\1-\2-\3",
    r"^(\d\d?)([a-z]{3})(\d{2,4})$": r"\1-\2-\3",
    r"^(\d{4})[-/](\d\d)$": r"\1-\2-01",  # a month counts from its first day
    r"^(\d\d?)[-/.](\d{4})$": r"\2-\1-01",
    r"^(\pL{3,9})[- ](\d{4})$": r"\2-\1-01",
    r"^0000-00-00$|^00\.00\.0000$|^0+$|^0001-01-01$": "1900-01-01",
}
_EXCEL_EPOCH = pd.Timestamp("1899-12-30")
PLACEHOLDER = np.datetime64("1900-01-02")  # databases write earlier dates for "none"


def looks_like_date(column: pd.Series) -> np.ndarray:
    return per_value(column, lambda values: _extract(_extract(values, _DAY_AND_TIME).day, _DAY).c.notna())


def parse_dates(column: pd.Series, subject: str, order: DateOrder | None, years_ahead: int = 10) -> np.ndarray:
    """NaT where a cell is blank or no date.

    `order` settles a column whose values prove neither order. A two-digit year lies at most `years_ahead`.
    """
    return per_value(column, lambda values: _convert(values, subject, order, years_ahead).astype(UNIT))


def to_days(dates: pd.Series | pd.Timestamp) -> np.ndarray:
    """Days since 1970, with NaN for a missing date."""
    return (np.asarray(dates, UNIT) - np.datetime64(0, "ms")) / np.timedelta64(1, "D")


def _convert(values: pd.Series, subject: str, order: DateOrder | None, years_ahead: int) -> pd.Series:
    try:  # ISO dates, the common case, need no pattern matching
        iso = pa.array(values.mask(values == ""))
        iso[:100].cast(pa.timestamp("ms"))  # failing on all values is slow
        return iso.cast(pa.timestamp("ms")).to_pandas()
    except pa.ArrowInvalid:
        pass
    # Millions of distinct moments have only thousands of distinct days and times.
    parts = _extract(values, _DAY_AND_TIME).fillna("").astype("category")
    days = per_value(parts.day, lambda written: _days(written, subject, order, years_ahead))
    dates = pd.Series(days + per_value(parts.time, _times))
    return dates.fillna(_counted(values[dates.isna()]))


def _days(values: pd.Series, subject: str, order: DateOrder | None, years_ahead: int) -> pd.Series:
    values = respelled(values, _RESPELLINGS)
    parts = _extract(values, _DAY)
    a, b, c = (_number(parts[name]) for name in "abc")
    year_first = parts.a.str.fullmatch(r"\d{4}")
    named_first, named_second = parts.a.str.isalpha(), parts.b.str.isalpha()
    numeric = a.notna() & ~(year_first | named_first | named_second)
    if 12 < a[numeric].min() < 28 and c[numeric].max() <= 31 and c[numeric].nunique() > max(a[numeric].nunique(), 12):
        raise UserError(f"{subject}: {values[numeric].iloc[0]} seems to start with the year. Export four-digit years.")
    day_first = _is_day_first(a[numeric], b[numeric], parts.gap[numeric], values[numeric], subject, order)
    month_first = named_first | (numeric & (not day_first))
    year = a.where(year_first, c)
    year = year.mask(year < 100, year + np.where(year + 2000 > pd.Timestamp.today().year + years_ahead, 1900, 2000))
    day = c.where(year_first, b.where(month_first, a))
    iso = [part.astype("Int64").astype("str") for part in (year, a.where(month_first, b), day)]
    return pd.to_datetime(iso[0] + "-" + iso[1] + "-" + iso[2], format="%Y-%m-%d", errors="coerce").astype(UNIT)


def _times(values: pd.Series) -> pd.Series:
    parts = _extract(values, _TIME)
    hour, minute, second = (_number(parts[name]).fillna(0) for name in ("hour", "minute", "second"))
    hour = hour.mask(parts.half.isin(["a", "p"]), hour % 12 + 12 * (parts.half == "p"))
    seconds = (hour * 3600 + minute * 60 + second).where(parts.hour.notna() & (hour <= 24) & (minute < 60))
    return pd.to_timedelta(seconds, unit="s").astype("timedelta64[ms]")


def _counted(values: pd.Series) -> pd.Series:
    """Excel's days since 1900, and Unix seconds or milliseconds."""
    count = values.where(values.str.fullmatch(r"(?:[1-7]\d{4}|1\d{9}|1\d{12})(?:[.,]\d+)?"))
    count = count.str.replace(",", ".").astype(float)
    from_excel = count * 86400 + _EXCEL_EPOCH.timestamp()
    seconds = from_excel.where(count < 1e5, count.where(count < 1e10, count / 1000))
    return pd.to_datetime(seconds.round(), unit="s").astype(UNIT)


def _extract(values: pd.Series, pattern: str) -> pd.DataFrame:
    found = pc.extract_regex(pc.utf8_lower(pa.array(values, pa.large_string())), pattern)
    return pa.Table.from_struct_array(found).to_pandas().astype("str")


def _number(part: pd.Series) -> pd.Series:
    digits = part.str.fullmatch("[0-9]+")
    return part.where(digits).astype(float).fillna(part[~digits].str[:3].map(_MONTHS).astype(float))


def _is_day_first(
    a: pd.Series, b: pd.Series, gaps: pd.Series, values: pd.Series, subject: str, order: DateOrder | None
) -> bool:
    day_proof, month_proof = values[(a > 12) & (b <= 12)], values[(b > 12) & (a <= 12)]
    fewer, more = sorted([len(day_proof), len(month_proof)])
    if more and fewer <= STRAY_SHARE * more:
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
        raise Ambiguous(
            f"{subject}: {unclear.iloc[0]} could be day-first or month-first, and no other date settles it. "
            "Choose the date order (--date-order)."
        )
    return True
