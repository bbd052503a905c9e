"""What a manager does on the pages, and what it changes."""

import pandas as pd

from recsys.campaigns.brief import Brief
from recsys.campaigns.policy import ProductRule
from recsys.ui import shell
from recsys.workspace.campaigns import save_campaign, saved_campaigns
from recsys.workspace.home import workspaces
from recsys.workspace.imports import import_into
from recsys.workspace.models import stored_model
from recsys.workspace.offers import offer_parts
from recsys.workspace.snapshot import Snapshot

FILES = "CSV, Excel or Parquet files, one for each table"
SALES = b"Who;What;Date\n007;Tea;03/04/2024\n7;Tea;04/04/2024\n7;Cake;31/02/2024\n7;Jam;05/04/2024\n"


def best_offer(workspace, customer):
    snapshot = Snapshot.of(workspace)
    row = snapshot.imported.product_row(next(offer_parts(snapshot, stored_model(snapshot), 1, customer)).product_id[0])
    return snapshot.imported.product_ids[row], snapshot.imported.product_names[row]


def test_correcting_the_guesses_and_importing(dashboard):
    dashboard.open(shell.DATA.script).upload(FILES, "export.csv", SALES)
    assert "no customer column" in dashboard.text and "--map" not in dashboard.text
    assert dashboard.widget("button", "Import").disabled
    dashboard.set("selectbox", "Customer", "Who").set("selectbox", "Product", "What")
    dashboard.set("selectbox", "03/04/2024 means", "day-first")
    assert "3 rows will be kept, and 1 rejected" in dashboard.text
    dashboard.click("Import")
    assert "2 customers, 2 products and 3 purchases" in dashboard.text
    snapshot = Snapshot.of(workspaces()["export-1"])
    assert snapshot.imported.purchases.date.min() == pd.Timestamp("2024-04-03")
    assert snapshot.rejected("purchases").line.tolist() == [4]


def test_a_file_that_cannot_be_used_leaves_no_empty_workspace(dashboard):
    dashboard.open(shell.DATA.script).upload(FILES, "customers.csv", b"customer_id,age\n1,30\n2,40\n").click("Import")
    assert "nothing to learn from" in dashboard.text
    assert workspaces() == {}


def test_own_data_does_not_go_into_the_demo_by_default(dashboard, workspace):
    dashboard.open(shell.DATA.script).tab("Import").upload(FILES, "mine.csv", b"customer_id,product_id\n1,a\n")
    dashboard.click("Import")
    assert len(workspace.manifest().versions) == 1
    assert not Snapshot.of(workspaces()["mine-1"]).version.generated


def test_a_url_opens_one_customer_and_search_finds_another(dashboard, workspace):
    data = Snapshot.of(workspace).imported
    dashboard.open(shell.CUSTOMER.script, customer="C00042")
    assert f"The best offer for {data.names[41]} is {best_offer(workspace, 'C00042')[1]}." in dashboard.text
    dashboard.set("text_input", "Search", data.names[700].upper())
    assert f"The best offer for {data.names[700]} " in dashboard.text
    assert "No customer matches" in dashboard.set("text_input", "Search", "(*").text


def test_a_url_with_an_unknown_customer_shows_nobody_else(dashboard, workspace):
    assert "There is no customer '42'" in dashboard.open(shell.CUSTOMER.script, customer="42").text
    assert "best offer" not in dashboard.text


def test_an_answer_is_recorded_and_undone(dashboard, workspace):
    product, name = best_offer(workspace, "C00042")
    dashboard.open(shell.CUSTOMER.script, customer="C00042").click("Accepted")
    assert Snapshot.of(workspace).answers[["customer_id", "product_id"]].to_numpy().tolist() == [["C00042", product]]
    assert f"is {name}." not in dashboard.text
    assert f"is {name}." in dashboard.click("Undo").text
    assert Snapshot.of(workspace).answers.empty


def test_the_page_obeys_product_rules_and_says_why(dashboard, workspace):
    product, name = best_offer(workspace, "C00042")
    with workspace.edited_policy() as policy:
        policy.product_rules, policy.do_not_contact = [ProductRule(product_id=product, min_age=120)], ["C00042"]
    dashboard.open(shell.CUSTOMER.script, customer="C00042")
    assert f"is {name}." not in dashboard.text and "Do not contact" in dashboard.text
    dashboard.tab("Why, or why not?").set("selectbox", "Choose any product", name)
    assert "your product rules require a known age of at least 120" in dashboard.text


def test_a_prospect_is_served_from_what_is_typed(dashboard, workspace):
    dashboard.open(shell.CUSTOMER.script).set("button_group", "Who", "Someone new")
    assert "Best sellers, not personal" in dashboard.text
    assert "Based on their segment" in dashboard.set("number_input", "Age", 70).text
    assert "Based on their own history" in dashboard.set("multiselect", "Products they hold", ["Dental"]).text


def test_a_rule_starts_a_campaign_for_its_customers(dashboard, workspace):
    dashboard.open(shell.RULES.script).tab("Whom to call").click("Start a campaign for them")
    dashboard.open(shell.CAMPAIGN.script).click("Save and get the list")
    (saved,) = saved_campaigns(workspace).values()
    brief, data = saved.about.summary.brief, Snapshot.of(workspace).imported
    assert set(saved.campaign.members.product_id) == set(brief.products) and len(brief.products) == 1
    called = data.take([data.row_of(customer) for customer in saved.campaign.members.customer_id])
    assert called.owned[:, [data.product_row(product) for product in brief.audience.holds]].min() == 1


def test_a_control_customer_is_flagged_and_not_suggested(dashboard, workspace):
    saved = save_campaign(Snapshot.of(workspace), "May", Brief(capacity=6, model="hybrid", control_share=0.5, seed=0))
    control = saved.campaign.members.query("group == 'control'")
    assert "control group of “May”" in dashboard.open(shell.CUSTOMER.script, customer=control.customer_id.iloc[0]).text
    assert "Worth a call" in dashboard.open(shell.HOME.script).text
    assert not [name for name in control["name"] + " · " + control.offer if name in dashboard.text]


def test_standing_rules_are_stored(dashboard, workspace):
    dashboard.open(shell.CAMPAIGN.script).tab("Standing rules")
    dashboard.set("selectbox", "Product", "Dental").set("number_input", "From age", 18).click("Add the rule")
    dashboard.upload("A file of customer ids", "no.csv", b"Customer ID\nC00001\n007\n").click("Add to the list")
    dashboard.set("multiselect", "Attributes", ["sex"]).click("Save these attributes")
    product, name = best_offer(workspace, "C00042")
    dashboard.set("multiselect", "Never offer", [name]).click("Save these products")
    assert best_offer(workspace, "C00042")[0] != product
    policy = workspace.policy()
    assert (policy.product_rules[0].min_age, policy.do_not_contact) == (18, ["007", "C00001"])
    assert policy.excluded_attributes == ["sex"]
    assert "Dental requires a known age of at least 18" in dashboard.text and "1 match a customer" in dashboard.text


def test_two_browsers_keep_their_own_workspace(dashboard, workspace):
    dashboard.open(shell.DATA.script)
    other = type(dashboard)().open(shell.DATA.script).tab("Import")
    other.upload(FILES, "mine.csv", b"customer_id,product_id\n1,a\n").click("Import")
    assert "holds 1 customer," in other.text
    assert "holds 1,000 customers" in dashboard.run().text


def test_going_back_to_an_import_and_deleting_the_workspace(dashboard, workspace):
    import_into(workspace, {"purchases": pd.DataFrame({"customer_id": ["C00001"], "product_id": ["P01"]})})
    assert "and 1 purchase." in dashboard.open(shell.DATA.script).text
    assert "and 1 purchase." not in dashboard.tab("Workspace").click("Go back to this").text
    dashboard.tab("Workspace").set("checkbox", "Yes, delete all of it", True).click("Delete the workspace")
    assert not workspace.path.exists()


def test_a_fault_on_a_page_puts_no_data_in_the_log(dashboard, workspace, monkeypatch, caplog):
    monkeypatch.delenv("RECSYS_DEBUG")
    monkeypatch.setattr(Snapshot, "customer", lambda self, customer_id: {}[customer_id])
    dashboard.app.switch_page(shell.CUSTOMER.script).run()
    (error,) = dashboard.app.exception
    assert "KeyError" in error.message
    assert "C0000" not in error.message + "".join(error.stack_trace) + caplog.text
