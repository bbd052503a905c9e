import pytest

SALES = "customer,product\n1,A\n2,A\n"


def callable_ids(result):
    return "".join(result.data.customers.customer_id[result.data.consents])


@pytest.mark.parametrize(
    ("header", "allows", "refuses"),
    [
        ("consent", "yes", ""),
        ("Marketing Permission", "Granted", "pending"),
        ("Accepts Email Marketing", "yes", "no"),
        ("GDPR_Consent__c", "1", "0"),
        ("Werbeeinwilligung", "ja", "nein"),
        ("Do Not Call", "", "1"),
        ("Don't contact", "FALSE", "unknown"),
        ("Do not allow Phone Calls", "Allow", "Do Not Allow"),
        ("Unsubscribed from all email", "", "true"),
        ("Consent withdrawn", "no", "yes"),
        ("Opt-out date", "", "2024-05-01"),
        ("Deceased", "N", "Y"),
    ],
)
def test_spellings(run, header, allows, refuses):
    result = run(holdings=f"id,{header},A\n1,{allows},1\n2,{refuses},1\n")
    assert (callable_ids(result), result.data.product_ids, list(result.data.profile)) == ("1", ["A"], [])


def test_every_column_about_calls_counts(run):
    customers = """
        id,Email Opt Out,Do Not Call,Do Not Contact,Consent,Consent date
        1,1,0,0,yes,2024-01-01
        2,0,1,0,yes,
        3,0,0,1,yes,
        4,0,0,0,no,
        """
    result = run(purchases=SALES, customers=customers)
    assert (callable_ids(result), list(result.data.profile)) == ("1", [])


def test_a_refusal_on_a_duplicate_or_rejected_row_counts(run):
    assert callable_ids(run(purchases=SALES, customers="id,consent\n1,yes\n2,yes\n2,no\n")) == "1"
    assert callable_ids(run(purchases="customer,product,qty,opt out\n1,A,1,\n2,A,1,\n2,A,-1,yes\n")) == "1"


def test_no_answer_is_no_consent(run):
    result = run(purchases=SALES, customers="id,consent\n1,yes\n")
    assert callable_ids(result) == "1"
    assert "1 customers have no answer" in result.report.notes[-1]


def test_without_any_such_column_everyone_may_be_called(run):
    assert callable_ids(run(purchases=SALES)) == "12"


@pytest.mark.parametrize("append", [False, True])
@pytest.mark.parametrize(
    "later",
    [
        {"purchases": SALES},
        {"customers": "id,age\n1,30\n2,40\n"},
        {"customers": "id,consent\n1,yes\n2,yes\n"},
        {"purchases": "customer,product,do not call\n1,A,no\n2,A,no\n"},
        {"customers": "id,email opt out\n1,no\n2,no\n"},
        {"holdings": "id,A\n1,1\n2,1\n"},
    ],
)
def test_a_later_file_without_the_column_cannot_lift_an_opt_out(run, later, append):
    first = run(purchases=SALES, customers="id,do not call\n1,no\n2,yes\n")
    assert callable_ids(run(run(first, append, **later), append, **later)) == "1"


def test_a_refusal_outlives_a_month_in_which_the_customer_is_absent(run):
    first = run(holdings="id,do not call,A\n1,no,1\n2,yes,1\n")
    assert callable_ids(run(run(first, holdings="id,A\n1,1\n"), holdings="id,A\n1,1\n2,1\n")) == "1"


def test_the_same_column_can_lift_it_and_the_change_is_shown(run):
    first = run(purchases=SALES, customers="id,consent\n1,yes\n2,no\n")
    second = run(first, customers="id,consent\n1,no\n2,yes\n")
    assert callable_ids(second) == "2"
    assert "Contact: 1 may no longer be called, 1 now may." in second.report.changes


def test_an_appended_list_of_opt_outs_bars_only_those_on_it(run):
    first = run(purchases=SALES, customers="id,consent\n1,yes\n2,yes\n")
    assert callable_ids(run(first, True, customers="id,opt out\n2,yes\n")) == "1"


def test_a_chosen_opt_out_column_survives_a_changed_layout(run):
    first = run(purchases=SALES, customers=("id,Flag 7\n1,\n2,\n", {"roles": [("opt_out", "Flag 7")]}))
    assert callable_ids(run(first, customers="ID,age,FLAG 7\n1,30,\n2,40,x\n")) == "1"


def test_choices_survive_a_file_of_another_layout_in_between(run):
    monthly = "id,Flag 7,religion\n1,,a\n2,{},b\n"
    first = run(
        purchases=SALES, customers=(monthly.format(""), {"roles": [("opt_out", "Flag 7"), ("ignore", "religion")]})
    )
    last = run(run(first, True, customers="id,age\n1,30\n"), customers=monthly.format("x"))
    assert (callable_ids(last), list(last.data.profile)) == ("1", [])


def test_a_wrong_guess_can_be_undone(run):
    customers = "id,Parking permission\n1,yes\n2,no\n"
    first = run(purchases=SALES, customers=customers)
    second = run(first, customers=(customers, {"roles": [("consent", "")]}))
    assert (callable_ids(first), callable_ids(second)) == ("1", "12")
    assert "Contact: 0 may no longer be called, 1 now may." in second.report.changes
