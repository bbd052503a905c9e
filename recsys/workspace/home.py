"""The workspaces that the dashboard offers."""

import os
import re
from itertools import count
from pathlib import Path

import platformdirs

from recsys.workspace.disk import MANIFEST
from recsys.workspace.folder import Workspace

DEMO = "demo"


def home() -> Path:
    return Path(os.environ.get("RECSYS_HOME") or platformdirs.user_data_path("next-offer", appauthor=False)).resolve()


def workspaces() -> dict[str, Workspace]:
    """By folder name, the last changed first. RECSYS_WORKSPACE names one more, which leads."""
    manifests = sorted(home().glob(f"*/{MANIFEST}"), key=lambda path: -path.stat().st_mtime)
    found = {path.parent.name: Workspace(path.parent) for path in manifests}
    if (named := os.environ.get("RECSYS_WORKSPACE")) and ((path := Path(named).resolve()) / MANIFEST).exists():
        found = {path.name: Workspace(path)} | {name: each for name, each in found.items() if name != path.name}
    return found


def new_workspace(name: str) -> Workspace:
    stem = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40] or "workspace"
    home().mkdir(parents=True, exist_ok=True)
    for number in count(1):
        try:
            (path := home() / f"{stem}-{number}").mkdir(mode=0o700)
            break
        except FileExistsError:
            continue
    return Workspace.create(path, name if number == 1 else f"{name} ({number})")


def demo_workspace() -> Workspace:
    return Workspace.create(home() / DEMO, "Demo insurer")
