import os
import shutil
from pathlib import Path

import pytest

from recsys.data.demo import generate
from recsys.data.importing import load
from recsys.workspace import models
from recsys.workspace.folder import Workspace
from recsys.workspace.forecasts import make_forecast
from recsys.workspace.imports import import_demo
from recsys.workspace.snapshot import Snapshot


@pytest.fixture(scope="session")
def demo():
    """A small generated insurer with every table."""
    return load(**generate(600, seed=0))


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("RECSYS_REAL_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("RECSYS_REAL_DATA does not name a folder of the public data sets")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's own workspaces."""
    monkeypatch.setenv("RECSYS_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("RECSYS_WORKSPACE", raising=False)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory):
    workspace = Workspace.create(tmp_path_factory.mktemp("trained") / "demo")
    import_demo(workspace, 1000)
    models.train(Snapshot.of(workspace), ["popular", "hybrid"], settings={"hybrid": {"segments": 3}})
    make_forecast(Snapshot.of(workspace), "hybrid", 90)
    return workspace


@pytest.fixture
def workspace(trained_once, home):
    """A copy of a small demo in which `popular` and `hybrid` are trained."""
    return Workspace.open(shutil.copytree(trained_once.path, home / "demo"))
