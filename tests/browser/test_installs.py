"""Each way of installing gives a dashboard that works from any folder."""

import site
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, cwd=ROOT.anchor).stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_command_serves_the_dashboard(visitor, serve, workspace, tmp_path, way):
    if way == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT)
    source = next(tmp_path.glob("dist/*.whl")) if way == "wheel" else f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(python, "-m", "pip", "install", "--no-deps", source)
    # The dependencies are borrowed from this environment, which saves installing torch again.
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    assert run(python, "-c", "import recsys; print(recsys.__file__)").startswith(str(packages))

    visitor.page.goto(serve(command=[tmp_path / "venv/bin/recsys"])[0])
    visitor.sees("Your largest opportunity")
    assert not visitor.page.get_by_test_id("stSidebarNav").count()  # the packaged settings apply
    visitor.go("Knowledge graph")
    visitor.page.frame_locator("iframe").locator("body[data-drawn]").wait_for()
    visitor.go("Rules")
    visitor.press("Do rules help?", "tab")
    visitor.press("Test the rules")
    visitor.sees("Adding rules")
    assert visitor.outside == []


def test_plain_streamlit_run_works_in_a_clone(visitor, launch, free_port):
    port = free_port()
    launch(
        [sys.executable, "-m", "streamlit", "run", "app.py", f"--server.port={port}", "--server.headless=true"],
        port,
        cwd=ROOT,
    )
    visitor.page.goto(f"http://localhost:{port}")
    visitor.sees("Try the demo")
    assert visitor.outside == []
