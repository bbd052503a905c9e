"""Every page and tab opens when the workspace is empty, partly trained and full."""

import shutil
from contextlib import suppress

import pandas as pd
import pytest

from recsys.campaigns.brief import Brief
from recsys.data.demo import generate
from recsys.errors import Cancelled
from recsys.evaluation.protocols import PROTOCOLS
from recsys.ui import shell
from recsys.workspace.campaigns import save_campaign
from recsys.workspace.folder import Workspace
from recsys.workspace.imports import import_into
from recsys.workspace.models import train
from recsys.workspace.snapshot import Snapshot
from recsys.workspace.studies import run_study, stored_study

PAGES = [page for pages in shell.MENU.values() for page in pages]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.title)
HOSTILE = "<b>x</b> ![i](http://127.0.0.1:9/i.png) 2*3*4 5$-10$"


@pytest.fixture(scope="module")
def full_once(tmp_path_factory):
    """Every model and study, on data in which every name is markup."""
    tables = generate(500)
    for table, columns in {"products": ["name", "features"], "customers": ["name", "region", "owner"]}.items():
        for column in columns:
            tables[table][column] = HOSTILE + tables[table][column].astype("str")
    tables["customers"] = tables["customers"].rename(columns={"life_stage": f"stage {HOSTILE}"})
    tables["source_items"]["description"] += HOSTILE
    import_into(workspace := Workspace.create(tmp_path_factory.mktemp("full") / "full", HOSTILE), tables)
    train(snapshot := Snapshot.of(workspace), ["popular", "hybrid", "deepfm", "dcdir", "auto"])
    save_campaign(snapshot, HOSTILE, Brief(capacity=20))
    models = {"compare": ["hybrid"], "clicks": ["deepfm", "fm"], "click-times": ["deepfm"], "sparsity": ["ease"]}
    for protocol in PROTOCOLS:

        def until_two_cells(done, note, protocol=protocol):
            if (
                protocol in ("click-sizes", "paths")
                and (study := stored_study(snapshot, protocol))
                and study.finished > 1
            ):
                raise Cancelled

        with suppress(Cancelled):
            run_study(snapshot, protocol, models.get(protocol, ()), progress=until_two_cells)
    return workspace


def check_every_tab(dashboard, page):
    for shown in dashboard.open(page.script).every_tab():
        assert 'class="no-lead"' in shown.markup or "no-tiles" in shown.markup
        assert "no-error" not in shown.markup, shown.text
        assert "<b>x" not in shown.markup
        for element in shown.app.main:
            if element.type == "plotly_chart":
                assert "<b>x" not in element.proto.spec and "\\u003cb\\u003ex" not in element.proto.spec
            elif HOSTILE in (label := str(getattr(element.proto, "label", ""))):
                assert label.startswith("`")


@every_page
def test_with_no_data_a_page_says_where_to_start(dashboard, page):
    dashboard.open(page.script)
    expected = {"Home": "Try the demo", "Data": "Start with one file"}.get(page.title, "There is no data yet")
    assert expected in dashboard.text


@every_page
def test_partly_trained(dashboard, workspace, page):
    check_every_tab(dashboard, page)


@every_page
def test_full_and_with_markup_for_names(dashboard, full_once, home, page):
    shutil.copytree(full_once.path, home / "full")
    check_every_tab(dashboard, page)


@pytest.mark.parametrize("table", ["purchases", "impressions"])
def test_with_the_least_data_that_trains(dashboard, home, table):
    rows = pd.DataFrame(
        {"customer_id": list("abcde") * 12, "product_id": list("xyz") * 20, "clicks": [1, 0, 0, 0] * 15}
    )
    import_into(workspace := Workspace.create(home / "least"), {table: rows if table == "impressions" else rows[:4]})
    train(Snapshot.of(workspace), ["popular", "deepfm", "auto", *["hybrid"] * (table == "purchases")])
    for page in PAGES:
        check_every_tab(dashboard, page)


def test_models_of_an_earlier_import_still_serve(dashboard, full_once, home):
    workspace = Workspace.open(shutil.copytree(full_once.path, home / "full"))
    tables = generate(300, seed=1)
    tables["customers"] = tables["customers"][["customer_id", "sex"]]
    for name in ("products", "purchases", "impressions"):
        tables[name] = tables[name].assign(product_id=tables[name].product_id.astype("str").str.replace("P0", "new"))
    import_into(workspace, tables)
    for page in PAGES:
        check_every_tab(dashboard, page)
    assert "stale" in dashboard.open(shell.CUSTOMER.script).text
