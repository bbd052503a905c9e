"""The examples in the docs run, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from recsys.cli import app
from recsys.models.registry import MODELS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]


def examples(language):
    blocks = [re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M) for page in PAGES]
    return [block for page in blocks for block in page]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)


def test_the_commands_run(clone):
    for line in re.findall("^recsys (.*)", "".join(examples("sh")), re.M):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert len(pd.read_excel("calls.xlsx", engine="openpyxl")) == 20


def test_the_python_runs(clone):
    names = {}
    for block in examples("python"):
        exec(block, names)
    assert names["offers"]["rank"].max() == 3


def test_every_model_is_named():
    assert not {name for name in MODELS if f"`{name}`" not in (ROOT / "docs/command-line.md").read_text("utf-8")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
