import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.data.dates import parse_dates
from recsys.data.values import parse_flags, parse_numbers
from recsys.errors import UserError


def column(*cells):
    return pd.Series(cells, dtype="category")


def dates(*cells, order=None, **options):
    return [None if pd.isna(d) else pd.Timestamp(d) for d in parse_dates(column(*cells), "x", order, **options)]


def numbers(*cells, mark=None, usual=False):
    return parse_numbers(column(*cells), "x", mark, usual).tolist()


DAYS = """2024-03-25|2024/3/25|2024.03.25|20240325|25/03/2024|3/25/2024|25.03.2024|25.3.24|25-03-2024|25 March 2024
25-Mar-24|25MAR2024|Mar 25, 2024|March 25th, 2024|Monday, 25 March 2024|25. März 2024|45376|25 Mar, 2024"""
MOMENTS = """2024-03-25 14:30|2024-03-25T14:30:00Z|2024-03-25T14:30:00.000+0100|2024-03-25 14:30:00 -05:00
3/25/2024 2:30 PM|3/25/2024, 2:30 p.m.|25.03.2024 14:30:00|2024-03-25 14:30:00 UTC|25MAR2024:14:30:00|1711377000
1711377000000|45376.604166667|Mar 25, 2024 at 2:30pm"""


@pytest.mark.parametrize(("spellings", "meant"), [(DAYS, "2024-03-25"), (MOMENTS, "2024-03-25 14:30")])
def test_date_spellings(spellings, meant):
    for cell in spellings.replace("\n", "|").split("|"):
        assert dates(cell, "") == [pd.Timestamp(meant), None], cell


def test_a_month_counts_from_its_first_day():
    assert set(dates("2024-03", "03/2024", "Mar 2024")) == {pd.Timestamp("2024-03-01")}


def test_what_is_no_date_is_not_read_as_one():
    assert set(dates("31.02.2024", "2024-13-01", "soon", "12", "2024-03-25 99:00", "2024-03-25 1:00 or so")) == {None}


def test_one_value_proves_the_order_of_a_column():
    assert dates("01/02/2024", "13/02/2024", order="month-first")[0] == pd.Timestamp("2024-02-01")
    assert dates("01/02/2024", "02/13/2024")[0] == pd.Timestamp("2024-01-02")


def test_an_unproven_order_is_asked_for():
    with pytest.raises(UserError, match="01/02/2024 could be day-first or month-first"):
        dates("01/02/2024", "03/03/2024")
    assert dates("01/02/2024", order="month-first") == [pd.Timestamp("2024-01-02")]
    with pytest.raises(UserError, match="mixes date orders"):
        dates("13/02/2024", "02/13/2024")


def test_short_years_in_front_are_not_taken_for_days():
    with pytest.raises(UserError, match="start with the year"):
        dates(*(f"24-03-{day:02}" for day in range(1, 20)))


def test_the_century_of_a_short_year():
    soon = (pd.Timestamp.today().year + 5) % 100
    assert dates(f"25.03.{soon}", years_ahead=0)[0].year == 1900 + soon
    assert dates(f"25.03.{soon}", years_ahead=60)[0].year == 2000 + soon


@settings(max_examples=10, derandomize=True, deadline=None)
@given(
    st.lists(st.dates(pd.Timestamp("1950-01-01").date(), pd.Timestamp("2099-01-01").date()), min_size=1),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%B %d, %Y", "%Y%m%d"]),
)
def test_dates_come_back_as_written(days, style):
    order = "month-first" if style.startswith("%m") else "day-first"
    assert dates(*(day.strftime(style) for day in days), order=order) == [pd.Timestamp(day) for day in days]


@pytest.mark.parametrize(
    "cell",
    ["1234.5", "1,234.50", "1.234,50", "1234,5", "1 234,50 €", "1'234.50", "$1,234.50", "EUR 1234.5", "1234,5kr"],
)
def test_number_spellings(cell):
    assert numbers(cell) == [1234.5]


def test_signs_and_round_sums():
    assert numbers("(12.5)", "12.5-", "−12.5", "-$12.5", "120.-", "1,23,456.5") == [-12.5] * 4 + [120, 123456.5]


def test_one_value_proves_the_decimal_mark_of_a_column():
    assert numbers("1.234", "5,5") == [1234, 5.5]
    assert numbers("1,234", "5.5") == [1234, 5.5]
    assert numbers("1.234", "5.5", *(f"{n},5" for n in range(20)))[0] == 1234


def test_an_unproven_decimal_mark_is_asked_for():
    with pytest.raises(UserError, match="--decimal"):
        numbers("1.234", "5")
    assert numbers("1.234", mark=",") == [1234]
    assert numbers("1.234", usual=True) == [1.234]


def test_flags():
    assert parse_flags(column("1", "Yes", "Y", "TRUE", "x", "1.0", "WAHR", "t")).tolist() == [1] * 8
    assert parse_flags(column("0", "no", "N", "False", "", "0,0", "NULL", "-")).tolist() == [0] * 8
    assert np.isnan(parse_flags(column("maybe", "yes?", "0.5"))).all()
