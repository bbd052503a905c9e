import csv
import io
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest

from recsys import cli
from recsys.workspace.folder import Workspace

SALES = (
    "Kunde;Ware;Wann\n007;=1+1;03/04/2024\n7;=1+1;04/04/2024\n7;Café;05/04/2024\nNA;Tea;05/04/2024\n;Tea;05/04/2024\n"
)


@pytest.fixture
def recsys(monkeypatch, capsys):
    """Runs the command, and gives its standard output, its standard error and its exit message."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["recsys", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return *capsys.readouterr(), ended.value.code

    return run


def test_from_a_file_to_lists(recsys, tmp_path):
    (file := tmp_path / "sales.csv").write_text(SALES, "utf-8")
    folder = ("--workspace", tmp_path / "w")
    mapped = ("--purchases", file, "--map", "purchases.product_id=Ware", "--map", "purchases.date=Wann")
    assert "--date-order" in recsys("import", *folder, *mapped)[2]
    out, _, code = recsys("import", *folder, *mapped, "--date-order", "day-first", "--rejected", tmp_path / "bad.csv")
    assert code == 0 and "5 rows read, 4 kept, 1 rejected" in out
    assert pd.read_csv(tmp_path / "bad.csv").line.tolist() == [6]

    assert recsys("train", *folder, "--model", "popular")[2] == 0
    rows = list(csv.DictReader(io.StringIO(recsys("recommend", *folder, "--top", 1)[0])))
    assert list(rows[0]) == ["customer_id", "rank", "product_id", "score", "route", "reason"]
    assert [(row["customer_id"], row["product_id"]) for row in rows] == [("007", "Café"), ("7", "Tea"), ("NA", "'=1+1")]

    # The layout is remembered, and the same rows again add nothing.
    assert recsys("import", *folder, "--purchases", file, "--append", "--keep", 1)[2] == 0
    assert [version.purchases for version in Workspace.open(tmp_path / "w").manifest().versions] == [4]
    assert "stale" in recsys("recommend", *folder, "--customer", "007")[1]


def test_train_says_what_it_left_out(recsys, tmp_path):
    pd.DataFrame({"customer_id": list("aabbc"), "product_id": list("xyxzx")}).to_csv(tmp_path / "p.csv", index=False)
    recsys("import", "--workspace", tmp_path / "w", "--purchases", tmp_path / "p.csv")
    out, err, code = recsys("train", "--workspace", tmp_path / "w", "--set", "deepfm.steps=5")
    assert code == 0 and "Left out dcdir: it needs purchases from another line of business" in err
    assert [line.split()[1] for line in out.splitlines()] == ["hybrid", "deepfm", "auto"]


def test_import_from_a_database(recsys, tmp_path):
    with closing(sqlite3.connect(tmp_path / "crm.db")) as database:
        pd.DataFrame({"customer_id": ["007", "7"], "product_id": "a"}).to_sql("sales", database, index=False)
    url = f"sqlite:///{tmp_path / 'crm.db'}"
    out, _, code = recsys("import", "--workspace", tmp_path / "w", "--database", url, "--purchases", "sales")
    assert code == 0 and "2 rows read, 2 kept" in out
    assert not any(b"crm.db" in path.read_bytes() for path in (tmp_path / "w").rglob("*") if path.is_file())


@pytest.mark.parametrize(("ending", "read"), [("csv", pd.read_csv), ("parquet", pd.read_parquet)])
def test_one_customers_list_equals_their_part_of_everyones(recsys, workspace, tmp_path, ending, read):
    out = tmp_path / f"lists.{ending}"
    recsys("recommend", "--workspace", workspace.path, "--out", out)
    everyone = read(out).set_index("customer_id")
    assert everyone.index.nunique() == 1000
    recsys("recommend", "--workspace", workspace.path, "--customer", "C00042", "--out", out)
    pd.testing.assert_frame_equal(read(out).set_index("customer_id"), everyone.loc[["C00042"]], atol=1e-4)


def test_evaluate_gives_a_tidy_table_and_a_verdict(recsys, workspace):
    out, err, _ = recsys("evaluate", "--workspace", workspace.path, "--protocol", "compare", "--model", "ease")
    table = pd.read_csv(io.StringIO(out))
    assert list(table) == ["model", "group", "metric", "value", "low", "high"]
    assert set(table.model[table.metric == "ndcg@10"]) == {"random", "popular", "ease"}
    assert "best sellers" in err


def test_a_campaign_from_list_to_result(recsys, workspace, tmp_path):
    named = ("--workspace", workspace.path, "--name", "May")
    options = ("--capacity", 30, "--where", "income=30000..", "--per-owner", 10, "--out", tmp_path / "calls.xlsx")
    assert recsys("campaign", "create", *named, *options)[2] == 0
    calls = pd.read_excel(tmp_path / "calls.xlsx", engine="openpyxl")
    assert len(calls) == 30 and calls.owner.value_counts().max() <= 10
    assert pd.read_csv(io.StringIO(recsys("campaign", "export", *named)[0])).customer_id.equals(calls.customer_id)
    calls[["customer_id"]].head(3).to_csv(tmp_path / "sold.csv", index=False)
    assert (
        "of the called customers bought"
        in recsys("campaign", "results", *named, "--outcomes", tmp_path / "sold.csv")[0]
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("import", "Name a file"),
        ("import --purchases nowhere.csv", "nowhere.csv"),
        ("import --purchases x.csv --map customers.name=N", "not among those imported"),
        ("import --purchases x.csv --map nonsense", "TABLE.ROLE=COLUMN"),
        ("train --model best", "There is no model 'best'"),
        ("train --model hybrid --set hybrid.clusters=0", "clusters"),
        ("recommend --model deepfm", "DeepFM is not trained"),
        ("recommend --customer nobody", "no customer 'nobody'"),
        ("recommend --out /no/such/folder.csv", "Could not save"),
        ("evaluate --protocol luck", "There is no protocol 'luck'"),
        ("campaign create --name x --capacity 0", "capacity"),
        ("campaign create --name x --capacity 5 --product Yacht", "no product 'Yacht'"),
        ("campaign results --name never", "no campaign 'never'"),
    ],
)
def test_a_mistake_is_a_sentence(recsys, workspace, words, cause):
    assert cause in recsys(*words.split(), "--workspace", workspace.path)[2]


@pytest.mark.parametrize(("debug", "shown"), [("", False), ("1", True)])
def test_a_library_s_warning_shows_only_when_debugging(monkeypatch, debug, shown):
    monkeypatch.setenv("RECSYS_DEBUG", debug)
    script = "import warnings, recsys.cli as cli; cli.app = lambda: warnings.warn('old', FutureWarning); cli.main()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert ("FutureWarning: old" in done.stderr) == shown


def test_add_gensim_leaves_an_installed_one_alone(recsys):
    assert recsys("add-gensim") == ("gensim is already installed.\n", "", 0)


def test_add_gensim_without_a_package_index_names_the_remedy_and_keeps_the_report(recsys, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "gensim", None)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    message = recsys("add-gensim")[2]
    (report,) = tmp_path.iterdir()
    assert "reaches its package index" in message and str(report) in message
    assert "No matching distribution found for gensim" in report.read_text("utf-8")


def test_a_missing_workspace_is_not_made_by_reading_it(recsys, tmp_path):
    assert "no workspace" in recsys("train", "--workspace", tmp_path / "typo")[2]
    assert not (tmp_path / "typo").exists()
