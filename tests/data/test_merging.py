import pandas as pd
import pytest

from recsys.data.dataset import FRAMES
from recsys.data.demo.examples import example_tables
from recsys.data.importing import import_tables

MAY = "customer,product,date\n1,A,2024-05-01\n1,A,2024-05-01\n2,B,2024-05-31\n"
JUNE = "customer,product,date\n2,B,2024-05-31\n3,A,2024-06-02\n"


def assert_same(first, second):
    for name in FRAMES:
        frames = [getattr(data, name) for data in (first, second)]
        plain = [frame.astype(object).where(frame.notna(), None) for frame in frames]
        pd.testing.assert_frame_equal(*plain, check_like=True, obj=name)
        assert {c: v.dtype.kind for c, v in frames[0].items()} == {c: v.dtype.kind for c, v in frames[1].items()}


@pytest.fixture(scope="module")
def tables():
    return {name: table for name, table in example_tables().items() if name != "holdings"}


@pytest.fixture(scope="module")
def whole(tables):
    return import_tables(tables)


@pytest.mark.parametrize("append", [False, True])
def test_the_same_files_again_change_nothing(tables, whole, append):
    for again in [tables, *({name: table} for name, table in tables.items())]:
        assert_same(import_tables(again, whole.data, whole.report, append).data, whole.data)


def test_overlapping_pieces_add_up_to_the_whole(tables, whole):
    first = import_tables({name: table[: len(table) * 2 // 3] for name, table in tables.items()})
    rest = {name: table[len(table) // 3 :] for name, table in tables.items()}
    assert_same(import_tables(rest, first.data, first.report, append=True).data, whole.data)


def test_the_order_of_rows_changes_nothing(tables, whole):
    shuffled = {name: table.sample(frac=1, random_state=0) for name, table in tables.items() if name != "impressions"}
    assert_same(import_tables(tables | shuffled).data, whole.data)


def test_append_keeps_true_repeats_and_absorbs_the_overlap(run, pairs):
    result = run(run(purchases=MAY), True, purchases=JUNE)
    assert pairs(result) == ["1 A", "1 A", "2 B", "3 A"]
    assert result.report.notes == ["Purchases: 1 rows added, 1 already there."]
    assert "Customers: 1 new, 0 gone, 3 now." in result.report.changes


def test_an_appended_copy_brings_its_end_date_and_keeps_the_amount(run):
    first = run(purchases="customer,product,date,amount\n1,A,2020-01-01,5\n")
    data = run(first, True, purchases="customer,product,date,end date\n1,A,2020-01-01,2021-01-01\n").data
    assert (data.purchases.amount.tolist(), data.owned.nnz) == ([5], 0)


def test_an_appended_click_replaces_its_earlier_count(run):
    log = "customer,product,date,clicks\n1,A,2024-05-01 10:00,{}\n"
    assert run(run(impressions=log.format(0)), True, impressions=log.format(1)).data.impressions.clicks.tolist() == [1]


def test_appended_holdings_add_only_what_is_not_running(run, pairs):
    first = run(purchases="customer,product,date,end date\n1,A,2020-01-01,\n1,B,2020-01-01,2021-01-01\n")
    result = run(first, True, holdings="id,A,B,C\n1,1,1,1\n")
    assert (sorted(pairs(result)), result.data.owned.nnz) == (["1 A", "1 B", "1 B", "1 C"], 3)


def test_a_few_appended_customers_keep_the_types_and_values_of_the_rest(run):
    first = run(purchases=MAY, customers="id,children,town\n1,3,Oslo\n2,0,Rome\n")
    profile = run(first, True, customers="id,children,town\n2,1,\n9,0,\n").data.profile
    assert (profile.children.tolist(), profile.town[:2].tolist()) == ([3, 1, 0], ["Oslo", "Rome"])


def test_replaced_purchases_take_along_what_only_they_brought(run):
    first = run(
        purchases="customer,product,product name,region\n1,A,Motor,North\n2,Old,Fax cover,South\n",
        customers="id,age\n1,30\n9,50\n",
        products="id,price\nA,5\nNew,6\n",
    )
    data = run(first, purchases="customer,product\n1,A\n").data
    assert (data.customers.customer_id.tolist(), data.product_ids) == (["1", "9"], ["A", "New"])
    assert (list(data.profile), data.products.price.tolist()) == (["age"], [5, 6])


def test_a_replaced_customer_table_leaves_what_the_holdings_sheet_brought(run):
    first = run(holdings="id,age,A,B\n1,30,1,0\n2,40,0,0\n", customers="id,town\n1,Oslo\n9,Rome\n")
    data = run(first, customers="id,income\n1,500\n").data
    assert (data.customers.customer_id.tolist(), list(data.profile)) == (["1", "2"], ["age", "income"])
    assert (data.profile.age.tolist(), data.product_ids) == ([30, 40], ["A", "B"])


def test_a_list_knows_better_than_sales_lines_in_either_order(run):
    lines = "customer,customer name,product,product name\n1,A. Roe,A,MTR\n2,Bo Li,B,Home\n"
    lists = {"customers": "id,name\n1,Ann Roe\n2,\n", "products": "id,name\nA,Motor\nB,\n"}
    for result in (run(run(purchases=lines), **lists), run(run(purchases=MAY, **lists), purchases=lines)):
        assert result.data.names.tolist() == ["Ann Roe", "Bo Li"]
        assert result.data.product_names.tolist() == ["Motor", "Home"]


def test_a_catalogue_that_comes_later_claims_products_by_name(run, pairs):
    result = run(run(holdings="id,Motor,Home\n1,1,0\n"), products="id,name\nP1,Motor\nP2,Home\n")
    assert (pairs(result), result.data.product_ids) == (["1 P1"], ["P1", "P2"])


def test_purchases_replace_a_holdings_sheet_and_say_so(run, pairs):
    result = run(run(holdings="id,age,Z\n7,30,1\n"), purchases=JUNE)
    assert (pairs(result), list(result.report.sources)) == (["2 B", "3 A"], ["purchases"])
    assert result.report.notes == ["holdings.csv is replaced too."]


def test_choices_are_remembered_and_new_columns_guessed(run):
    choices = {"roles": [("customer_id", "who"), ("ignore", "age")], "date_order": "month-first"}
    first = run(purchases=("who,product,date,age\n1,A,01/02/2024,30\n", choices))
    data = run(first, purchases="Age,Who,product,date,amount\n30,1,A,03/04/2024,5\n").data
    assert (data.purchases.date[0], data.purchases.amount[0], list(data.profile)) == (pd.Timestamp("2024-03-04"), 5, [])


def test_an_import_leaves_the_earlier_data_untouched(run):
    tables = {"purchases": MAY, "customers": "id,consent\n1,yes\n2,no\n"}
    first = run(**tables)
    run(first, True, purchases=JUNE, customers="id,consent\n1,no\n")
    assert_same(first.data, run(**tables).data)
    assert first.report == run(**tables).report


def test_earlier_customers_under_new_spellings_are_pointed_out(run):
    first = run(purchases="customer,product\n007,A\n", customers="id,opt out\n007,no\n")
    assert "leading zeros: 7 against 007" in run(first, True, customers="id,opt out\n7,yes\n").report.notes[-1]
