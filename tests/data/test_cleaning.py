import numpy as np
import pandas as pd
import pytest

from recsys.errors import UserError

SALES = "customer,product\n1,A\n2,B\n"


def roles(result, table="purchases"):
    return result.report.sources[table].mapping.roles


def owned(data):
    return [data.product_ids[product] for product in data.owned.indices]


def test_returns_and_cancelled_lines_are_not_purchases(run, pairs):
    result = run(
        purchases="""
        customer,product,qty,amount,status,cancelled at
        1,A,1,10,Paid,
        1,B,-1,10,Paid,
        1,C,1,(10),Paid,
        1,D,1,10,Cancelled,
        1,E,1,10,partially_refunded,
        1,F,1,10,Quote,
        1,G,1,10,Paid,2024-05-01
        1,H,1,0,Not cancelled,
        """
    )
    assert pairs(result) == ["1 A", "1 E", "1 H"]
    assert result.rejected["purchases"].line.tolist() == [3, 4, 5, 7, 8]


def test_only_won_deals_of_a_pipeline_are_purchases(run, pairs):
    stages = ["Closed Won", "Closed Lost", "Needs Analysis", "Contract Sent"]
    lines = "".join(f"{at},A,{stage}\n" for at, stage in enumerate(stages))
    assert pairs(run(purchases="Account Name,Product Name,Stage\n" + lines)) == ["0 A"]


def test_what_has_ended_is_history(run):
    data = run(
        purchases="""
        customer,product,status,end date
        1,A,Active,31.12.9999
        1,B,Active,01.01.1900
        1,C,Active,0000-00-00
        1,D,Active,01.03.55
        1,E,Active,01.03.2020
        1,F,Lapsed,
        """
    ).data
    assert (owned(data), data.bought.nnz) == (["A", "B", "C", "D"], 6)


def test_other_columns_settle_an_unclear_spelling(run):
    sales = run(
        purchases="customer;product;date;end date;qty;amount\n1;A;01/02/2020;01/31/2021;1.000;5,5\n"
    ).data.purchases
    assert (sales.date[0], sales.quantity[0]) == (pd.Timestamp("2020-01-02"), 1000)


def test_a_date_column_is_found_by_its_values(run):
    result = run(purchases="customer,product,Sold,Birth date\n1,A,2024-01-01,1980-01-01\n")
    assert roles(result)["date"] == "Sold"


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (
            "Name,Email,Financial Status,Accepts Marketing,Created at,Lineitem name,Lineitem sku,Billing Name",
            {"customer_id": 1, "status": 2, "consent": 3, "date": 4, "product_name": 5, "product_id": 6, "name": 7},
        ),
        (
            "(Do Not Modify) Order Line,Customer,Existing Product,Created On,Extended Amount,Owner",
            {"customer_id": 1, "product_id": 2, "date": 3, "amount": 4, "owner": 5},
        ),
        ("Account Number,Customer,Product Type,Date Opened", {"customer_id": 1, "product_id": 2, "date": 3}),
        ("Policy Number,Client Ref,Title,Policy Type", {"customer_id": 1, "product_id": 3}),
    ],
)
def test_the_headers_of_real_systems(run, header, expected):
    names = header.split(",")
    row = ",".join("45000" if at == expected.get("date") else "1" for at in range(len(names)))
    assert roles(run(purchases=f"{header}\n{row}\n")) == {role: names[at] for role, at in expected.items()}


def test_roles_can_be_corrected(run, pairs):
    text = "who,what,date\n1,A,nonsense\n"
    with pytest.raises(UserError, match=r"--map purchases\.customer_id=COLUMN"):
        run(purchases=text)
    assert pairs(run(purchases=(text, {"roles": [("customer_id", "WHO"), ("product_id", "what"), ("date", "")]}))) == [
        "1 A"
    ]
    for choice, cause in [(("colour", "who"), "no role 'colour'"), (("date", "when"), "no column 'when'")]:
        with pytest.raises(UserError, match=cause):
            run(purchases=(text, {"roles": [choice]}))


def test_personal_columns_are_shown_and_never_learned_from(run):
    personal = {
        "Spouse Name": "Kim Roe",
        "E-Mail": "ask",
        "Tel.": "5551234",
        "Straße": "Weg 1",
        "Reach": "+49 151 1234567",
        "Login": "a@example.com",
        "Nr": "4915112345678",
        "Bank": "DE02 1203 0000 0000 2020 51",
        "Notes": "Has a dog",
    }
    learned = {"Age": "40", "Branch Name": "North", "Has phone": "yes", "Joined": "01-01-2020"}
    customers = pd.DataFrame([{"id": "1", "First Name": "Ann", "Last Name": "Roe"} | personal | learned])
    data = run(purchases=SALES, customers=customers).data
    assert (list(data.contact), list(data.profile), data.names[0]) == (list(personal), list(learned), "Ann Roe")


def test_attributes_get_their_types(run):
    customers = """
        id;income;zip;code;since;state;vip;sex
        1;1.200,50;10115;01;25.03.2020;MARRIED;x;F
        2;n/a;80331;02;;Married;;F
        3;900;80331;03;01.04.2021;Married;x;F
        """
    profile = run(purchases=SALES, customers=customers).data.profile
    np.testing.assert_array_equal(profile.income, [1200.5, np.nan, 900])
    assert profile.since[2] == pd.Timestamp("2021-04-01")
    assert profile.drop(columns=["income", "since"]).iloc[1].tolist() == ["80331", "02", "Married", "no", "F"]
    assert profile.state.nunique() == 1


def test_a_click_log_keeps_no_person_and_nothing_from_after_the_click(run):
    log = (
        "customer,product,clicked,device,email,click time\n1,A,yes,phone,a@example.com,10:00\n2,A,,pc,b@example.com,\n"
    )
    impressions = run(impressions=log).data.impressions
    assert list(impressions.filter(like=":")) == ["attribute:device"]
    assert impressions.clicks.tolist() == [1, 0]


@pytest.mark.parametrize(("yes", "no"), [(1, 0), ("Yes", "No"), ("Y", "N"), ("TRUE", "FALSE"), ("x", "")])
def test_holdings_flags(run, pairs, yes, no):
    result = run(holdings=f"id,children,smoker,A,B,C,fax\n1,2,{yes},{yes},{no},{no},\n2,0,{no},{no},{yes},{no},\n")
    assert pairs(result) == ["1 A", "2 B"]
    assert (result.data.product_ids, list(result.data.profile)) == (["A", "B", "C"], ["children", "smoker"])


def test_a_second_policy_does_not_turn_a_product_into_an_attribute(run):
    sheet = pd.DataFrame({"id": range(20), "A": 1, "B": [2] + [0] * 19, "C": 0})
    assert run(holdings=sheet).data.bought.sum(axis=0).tolist() == [20, 1, 0]


def test_picked_product_columns_may_hold_premiums_or_dates(run, pairs):
    sheet = "id,A,B\n1,120.50,\n2,0.00,2020-01-01\n"
    assert pairs(run(holdings=(sheet, {"roles": [("products", "A,B")]}))) == ["1 A", "2 B"]


def test_duplicate_customers_are_reported_and_lose_no_product(run, pairs):
    result = run(holdings="id,age,A,B\n1,30,1,0\n1,31,0,1\n")
    assert (pairs(result), result.data.profile.age.tolist()) == (["1 A", "1 B"], [30])
    assert result.report.sources["holdings"].reasons == {"a duplicate of an earlier row's id": 1}


def test_several_products_in_a_cell(run, pairs):
    assert pairs(run(purchases='customer,products\n1,"A, B"\n')) == ["1 A", "1 B"]
    assert pairs(run(purchases="customer,product\n1,A; B\n2,A\n")) == ["1 A", "1 B", "2 A"]
    assert pairs(run(purchases='customer,product\n1,"Shirt, red"\n')) == ["1 Shirt, red"]
    assert "--split-products" in run(purchases="customer,product\n1,A;B\n").report.notes[0]
    assert pairs(run(purchases=("customer,product\n1,A;B\n", {"split_products": True}))) == ["1 A", "1 B"]


def test_products_may_be_given_by_their_catalogue_name(run, pairs):
    catalogue = "id,name\nP1,Motor\nP2,Home\n"
    assert pairs(run(purchases="customer,product\n1,Motor\n1,P2\n", products=catalogue)) == ["1 P1", "1 P2"]
    assert pairs(run(holdings="id,Motor,Home\n1,0,1\n", products=catalogue)) == ["1 P2"]


@pytest.mark.parametrize(
    ("header", "cell"), [("margin", "30"), ("margin", "15%"), ("Margin %", "15"), ("margin", ".15")]
)
def test_a_margin_ends_up_as_money(run, header, cell):
    products = run(purchases=SALES, products=f"id,price,{header}\nA,200,{cell}\n").data.products
    assert products.margin[0] == pytest.approx(30)


def test_a_product_without_a_readable_price_keeps_its_name(run):
    result = run(purchases=SALES, products="id,name,price\nA,Motor,on request\nB,Home,5\n")
    assert result.data.product_names.tolist() == ["Motor", "Home"]
    assert "'on request' on line 2" in result.report.sources["products"].notes[0]


def test_customers_who_match_no_purchase_are_an_error(run):
    with pytest.raises(UserError, match="leading zeros: 001 against 1"):
        run(purchases=SALES, customers="id\n001\n002\n")


def test_a_partial_mismatch_is_pointed_out(run):
    assert "leading zeros: 2 against 002" in run(purchases=SALES, customers="id\n1\n002\n").report.notes[0]


def test_another_business_without_overlap_is_only_a_remark(run):
    assert "No customer in" in run(purchases=SALES, source_events="customer,item\nx,9\n").report.notes[0]


def test_customers_alone_are_nothing_to_learn_from(run):
    with pytest.raises(UserError, match="nothing to learn from"):
        run(customers="id\n1\n")


def test_one_category_in_several_spellings(run):
    spellings = ["Café", "Café", "CAFÉ", "Cafe\u0301", "Ｃａｆé", "Café."]
    products = pd.DataFrame({"id": list("ABCDEF"), "category": spellings})
    assert set(run(purchases=SALES, products=products).data.products.category) == {"Café"}


def test_columns_that_a_database_left_null_are_no_products(run):
    sheet = pd.DataFrame({"id": range(20), "A": 1, "suffix": ["Jr"] + ["NULL"] * 19, "unused": "NULL", "B": 0})
    data = run(holdings=sheet).data
    assert (len(data), data.product_ids) == (20, ["A", "B"])


def test_a_closed_account_has_ended_and_a_closed_order_has_not(run):
    assert owned(run(purchases="customer,product,status\n1,A,Active\n1,B,Closed\n").data) == ["A"]
    assert owned(run(purchases="customer,product,status\n1,A,Open\n1,B,Closed\n").data) == ["A", "B"]
