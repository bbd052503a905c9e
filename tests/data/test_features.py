import numpy as np
import pandas as pd

from recsys.data.features import Fields, bands_of


def test_rare_blank_and_unseen_values_share_code_zero():
    fields = Fields.fit(pd.DataFrame({"town": ["Rome"] * 5 + ["Oslo"] * 6 + ["Ann's farm"] * 4 + [None]}))
    assert fields.encode(pd.DataFrame({"town": ["Oslo", "Rome", "Ann's farm", None, "Bern"]})).T.tolist() == [
        [1, 2, 0, 0, 0]
    ]
    assert "farm" not in fields.model_dump_json()


def test_numbers_fall_into_equal_bands():
    (field,) = Fields.fit(pd.DataFrame({"age": np.arange(101.0)}), bands=4).fields
    assert field.edges == [0, 25, 50, 75]
    assert field.encode(pd.DataFrame({"age": [-5, 24.9, 25, 500, np.nan]})).tolist() == [1, 1, 2, 4, 0]
    assert [field.label(code) for code in (0, 2, 4)] == ["blank or rare", "25 to 50", "75 or more"]


def test_a_column_of_mostly_zeros_keeps_its_few_others_apart():
    (field,) = Fields.fit(pd.DataFrame({"mortgage": [0.0] * 90 + list(range(100, 110))}), bands=4).fields
    assert field.edges == [0, 100]


def test_a_date_also_gives_its_year_and_month():
    frame = pd.DataFrame({"joined": pd.to_datetime(["2020-03-01", "2021-01-05"])})
    fields = Fields.fit(frame)
    assert fields.encode(frame).tolist() == [[1, 1, 2], [2, 2, 1]]
    assert fields.fields[2].phrase(2) == "joined month (March)"


def test_columns_that_tell_nothing_are_dropped():
    assert len(Fields.fit(pd.DataFrame({"same": "a", "blank": np.nan, "id": list("abcdefgh"), "one": 1.0}))) == 0


def test_a_missing_or_retyped_column_counts_as_blank():
    fields = Fields.fit(pd.DataFrame({"age": [1.0, 2.0]}))
    assert (
        fields.encode(pd.DataFrame({"age": ["old"]})).tolist()
        == fields.encode(pd.DataFrame(index=[0])).tolist()
        == [[0]]
    )


def test_bands_for_charts_are_in_order_with_blanks_last():
    groups = bands_of(pd.Series([np.nan, *range(101)]), bands=2)
    assert groups.value_counts().to_dict() == {"0 to 50": 50, "50 or more": 51, "blank or rare": 1}
    assert groups.categories[-1] == "blank or rare"
