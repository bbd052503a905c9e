"""`recsys app`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

_PACKAGE = Path(__file__).parents[1]


def serve(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8501,
    host: Annotated[str, typer.Option(help="Any address but loopback needs sign-in to be set up.")] = "127.0.0.1",
    public_name: Annotated[list[str] | None, typer.Option(help="The host name that a proxy serves it under.")] = None,
    workspace: Annotated[Path | None, typer.Option(help="A workspace to offer beside those in RECSYS_HOME.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
) -> None:
    """Serve the dashboard."""
    from recsys.workspace.jobs import SLEEP_WHEN_IDLE

    os.environ.update({**SLEEP_WHEN_IDLE, **os.environ})  # before NumPy loads
    from streamlit import net_util
    from streamlit.web import cli

    # Streamlit would otherwise ask an outside service for this machine's address.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]

    if workspace:
        from recsys.workspace.folder import Workspace

        os.environ["RECSYS_WORKSPACE"] = str(Workspace.open(workspace).path)
    # A wheel carries the pages inside the package; a clone has them beside it.
    script = next(path for folder in (_PACKAGE / "dashboard", _PACKAGE.parent) if (path := folder / "app.py").exists())
    options = [f"--server.port={port}", f"--server.address={host}"]
    if not browser:
        options.append("--server.headless=true")
    if public_name:
        options += [f"--server.allowedHosts={name}" for name in ("localhost", "127.0.0.1", *public_name)]
    elif host not in ("localhost", "127.0.0.1"):
        options.append("--server.allowedHosts=*")  # every visitor then has to sign in
    sys.exit(cli.main(["run", str(script), *options], prog_name="streamlit"))
