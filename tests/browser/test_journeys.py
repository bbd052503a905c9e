"""A manager's journeys, in Chromium against a real server."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from recsys.data.demo import generate
from recsys.workspace import jobs
from recsys.workspace.campaigns import saved_campaigns
from recsys.workspace.folder import Workspace
from recsys.workspace.home import workspaces
from recsys.workspace.imports import import_into
from recsys.workspace.models import stored_model, train
from recsys.workspace.snapshot import Snapshot

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "data"
MARKUP = '<img src="http://outside.example/a.png"> ![b](http://outside.example/b.png) </script> href 2*3*4'


@pytest.fixture(params=["generated", "zimnat"])
def holdings(request):
    return (
        EXAMPLES / "holdings.csv"
        if request.param == "generated"
        else request.getfixturevalue("real_data") / "zimnat.csv"
    )


def test_upload_train_and_look_up_a_customer(visitor, serve, holdings):
    visitor.page.goto(serve()[0])
    visitor.press("Import a file")
    visitor.sees("Start with one file")
    visitor.upload(holdings)
    visitor.sees("will be kept, and 0 rejected")
    visitor.page.get_by_role("button", name=re.compile("Import$")).click()
    visitor.press("Train the models")
    visitor.sees("Training ·")

    # Training goes on through a click and a refresh.
    visitor.go("Models")
    visitor.page.reload()
    visitor.sees("Every model that this data allows is trained")

    sheet = pd.read_csv(holdings, dtype=str).pipe(lambda table: table.set_index(table.columns[0]))
    customer = sheet.index[7]
    visitor.go("Customer")
    visitor.page.get_by_placeholder("Name or id").fill(customer)
    visitor.page.wait_for_url(f"**customer={customer}**")
    visitor.settle()
    offers = [card.split("\n") for card in visitor.page.locator("[class*=st-key-offer-]").all_inner_texts()]
    assert len(offers) == 5
    for title, *rest in offers:
        assert sheet.loc[customer, title.partition(". ")[2]] == "0"
        assert len(next(line for line in rest if line).split()) >= 5

    lists = visitor.download("every customer's top three").read_bytes()
    assert pd.read_csv(visitor.download("every customer's top three"), dtype=str).customer_id.nunique() == len(sheet)

    # A downloaded model, loaded again, gives the same lists.
    snapshot = Snapshot.of(next(iter(workspaces().values())))
    visitor.go("Models")
    with visitor.page.expect_download() as download:
        visitor.page.get_by_role("button", name="Model file").last.click()
    saved = shutil.copy(download.value.path(), snapshot.workspace.path.parent / "auto.zip")
    stored_model(snapshot, "auto").path.unlink()
    visitor.page.get_by_text("Load a model file").click()
    visitor.upload(saved)
    visitor.press("Load the model")
    visitor.sees("Loaded Auto.")
    visitor.go("Customer")
    assert visitor.download("every customer's top three").read_bytes() == lists
    assert visitor.outside == []


def test_from_the_demo_to_a_call_list_and_a_measured_result(visitor, serve, tmp_path):
    visitor.page.goto(serve()[0])
    visitor.press("Build the demo")
    visitor.sees("Your largest opportunity")
    visitor.page.set_default_timeout(480_000)
    visitor.sees("Worth a call")
    visitor.press("Plan a campaign")
    visitor.sees("Call 500 customers")
    visitor.press("Save and get the list")
    calls = pd.read_excel(visitor.download("Call list for Excel"), engine="openpyxl")
    assert calls.customer_id.tolist() == pd.read_csv(visitor.download("As CSV")).customer_id.tolist()

    (saved,) = saved_campaigns(workspaces()["demo"]).values()
    control = saved.campaign.members.query("group == 'control'").customer_id
    assert (len(calls), len(control)) == (500, 125) and not set(control) & set(calls.customer_id)
    pd.concat([calls.customer_id[:100], control[:5]]).to_csv(tmp_path / "sold.csv", index=False)
    visitor.upload(tmp_path / "sold.csv")
    visitor.press("Use these outcomes")
    visitor.sees("The calls worked: 20.0% of the called customers bought, against 4.0% of the control group")
    assert visitor.outside == []


def test_graphs_and_the_report_draw_offline_and_names_stay_text(visitor, serve, home, tmp_path):
    tables = generate(600)
    tables["products"]["name"] = tables["products"]["name"].astype("str") + MARKUP
    import_into(workspace := Workspace.create(home / "markup"), tables)
    train(Snapshot.of(workspace), ["hybrid"])
    visitor.page.goto(serve()[0])
    visitor.sees(MARKUP)
    for page, tab in (("Knowledge graph", "Explore"), ("Rules", "Network")):
        visitor.go(page)
        visitor.press(tab, "tab")
        drawn = visitor.page.frame_locator("iframe").locator("body[data-drawn]")
        assert int(drawn.get_attribute("data-drawn")) >= 5
    for page in ("Customer", "Data", "Segments"):
        visitor.go(page)
    visitor.page.locator(".js-plotly-plot").first.wait_for()

    jobs.start(workspace.path, [jobs.Job(name="compare", title="Comparing", arguments={"models": ["ease"]})])
    visitor.go("Compare")
    visitor.page.goto(Path(shutil.copy(visitor.download("Download the report"), tmp_path / "report.html")).as_uri())
    visitor.page.locator(".js-plotly-plot .heatmaplayer image").first.wait_for()
    assert "best sellers" in visitor.page.inner_text(".lead")
    assert visitor.outside == []


def test_training_outlives_a_killed_server_and_can_be_cancelled(visitor, serve, workspace):
    url, server = serve()
    visitor.page.goto(f"{url}/models")
    visitor.press("Train again")
    visitor.sees("Training ·")
    server.kill()
    visitor.page.goto(f"{serve()[0]}/models")
    visitor.press("Cancel")
    visitor.sees("Training was cancelled")
    visitor.go("Customer")
    visitor.sees("The best offer for")
