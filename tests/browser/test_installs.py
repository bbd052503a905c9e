"""Each way of installing works with plain pip on the newest Python, without a compiler, and from any folder."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
NEWEST_PYTHON = "python3.15"
NO_COMPILER = {"CC": "false", "CXX": "false", "PIP_ONLY_BINARY": ":all:"}
WARNINGS_ARE_ERRORS = {"PYTHONWARNINGS": "error", "RECSYS_DEBUG": "1"}
TABLES = ("purchases", "customers", "products", "graph", "source-events", "source-items")


def run(*command, cwd=ROOT.anchor, **environment):
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def virtual_environment(tmp_path_factory):
    """It starts empty. The tests share it, so that torch is installed once."""
    if not shutil.which(NEWEST_PYTHON):
        pytest.skip(f"{NEWEST_PYTHON} is not on the PATH")
    run(NEWEST_PYTHON, "-m", "venv", folder := tmp_path_factory.mktemp("venv"))
    yield folder
    shutil.rmtree(folder)  # pytest would keep its gigabytes for three runs


@pytest.fixture
def python(virtual_environment):
    yield (python := virtual_environment / "bin/python")
    run(python, "-m", "pip", "uninstall", "--yes", "crm-recsys", "gensim")


def import_and_train(python, workspace, cwd=ROOT.anchor):
    """What `train` prints, on the example files."""
    files = [f"--{table}={ROOT}/data/{table}.csv" for table in TABLES]
    run(python, "-m", "recsys", "import", "--workspace", workspace, *files, cwd=cwd, **WARNINGS_ARE_ERRORS)
    return run(python, "-m", "recsys", "train", "--workspace", workspace, cwd=cwd, **WARNINGS_ARE_ERRORS)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_command_does_the_main_job_and_serves_the_dashboard(python, visitor, serve, home, tmp_path, way):
    if way == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT)
    source = next(tmp_path.glob("dist/*.whl")) if way == "wheel" else f"git+{ROOT.as_uri()}"
    run(python, "-m", "pip", "install", source, **NO_COMPILER)
    recsys = python.with_name("recsys")

    trained = import_and_train(python, home / "examples")
    assert [line.split()[1] for line in trained.splitlines()] == ["hybrid", "deepfm", "dcdir", "auto"]
    assert "python -m recsys add-gensim" in trained
    lists = run(recsys, "recommend", "--workspace", home / "examples", "--model", "dcdir", **WARNINGS_ARE_ERRORS)
    offers = pd.read_csv(io.StringIO(lists))
    assert set(offers.customer_id) == set(pd.read_csv(ROOT / "data/customers.csv").customer_id)
    assert {"own history", "other domain"} <= set(offers.route)

    visitor.page.goto(serve(command=[recsys])[0])
    visitor.sees("Your largest opportunity")
    assert not visitor.page.get_by_test_id("stSidebarNav").count()  # the packaged settings apply
    visitor.go("Models")
    visitor.sees("python -m recsys add-gensim")
    visitor.go("Knowledge graph")
    visitor.page.frame_locator("iframe").locator("body[data-drawn]").wait_for()
    visitor.go("Compare")
    visitor.press("Compare the models")  # a job, which runs in a process of its own
    visitor.sees("All figures")
    assert visitor.outside == []


def test_the_requirements_and_plain_streamlit_run_work_in_a_clone(python, visitor, launch, free_port):
    run(python, "-m", "pip", "install", "-r", ROOT / "requirements.txt", **NO_COMPILER)
    port = free_port()
    options = [f"--server.port={port}", "--server.headless=true"]
    launch([python.with_name("streamlit"), "run", "app.py", *options], port, cwd=ROOT)
    visitor.page.goto(f"http://localhost:{port}")
    visitor.press("Build the demo")
    visitor.sees("Your largest opportunity")
    visitor.go("Models")
    visitor.sees("Every model that this data allows is trained")
    visitor.sees("python -m recsys add-gensim")
    visitor.go("Customer")
    visitor.sees("The best offer for")
    assert visitor.outside == []


def test_the_command_that_the_note_gives_adds_gensim(python, tmp_path):
    run(python, "-m", "pip", "install", "-r", ROOT / "requirements.txt", **NO_COMPILER)
    with pytest.raises(AssertionError, match=r"Check that a C\+\+ compiler"):
        run(python, "-m", "recsys", "add-gensim", cwd=ROOT, CC="false", TMPDIR=str(tmp_path))
    assert "Added gensim" in run(python, "-m", "recsys", "add-gensim", cwd=ROOT)
    trained = import_and_train(python, tmp_path / "examples", cwd=ROOT)
    assert "Trained dcdir" in trained and "gensim" not in trained
