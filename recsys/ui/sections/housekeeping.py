"""Earlier imports, the demo, and deleting a workspace."""

import streamlit as st

from recsys.ui import shell, text
from recsys.ui.sections.welcome import build_demo
from recsys.workspace.folder import Workspace
from recsys.workspace.imports import DEMO_CUSTOMERS


def show(workspace: Workspace) -> None:
    with st.container(border=True):
        _history(workspace)
    demo, delete = st.columns(2, border=True)
    with demo, st.form("demo", border=False):
        text.heading("Build the demo", "A generated insurer, in a workspace of its own.")
        with st.container(horizontal=True):
            customers = st.number_input("Customers", 200, 2_000_000, DEMO_CUSTOMERS, 1000)
            seed = st.number_input("Seed", 0, 2**31 - 1, 0, help="Each seed gives other customers.")
            signal = st.number_input("Signal", 0.0, 3.0, 1.0, 0.25, help="At 0, every purchase is pure chance.")
        if st.form_submit_button("Build the demo"):
            build_demo(customers, seed, signal)
    with delete:
        deletion(workspace)


def _history(workspace: Workspace) -> None:
    manifest = workspace.manifest()
    text.heading("Imports", "Going back to one brings back its data, its models and its consent answers.")
    for version in reversed(manifest.versions):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            text.body(
                f"{version.imported_at:%d %b %Y, %H:%M} · "
                f"{version.customers:,} customers, {version.purchases:,} purchases"
            )
            in_use = version.id == manifest.current
            if st.button("In use" if in_use else "Go back to this", key=version.id, disabled=in_use, width=150):
                workspace.restore(version.id)
                st.rerun()
    if len(manifest.versions) > 1:
        with st.popover("Free disk space"):
            text.body("This removes every import but the one in use, for good.")
            if st.button("Remove the other imports"):
                workspace.keep_imports(0)
                st.rerun()


def deletion(workspace: Workspace) -> None:
    text.heading("Delete this workspace", "Removes its customer data, models and campaigns for good.")
    text.small(f"Folder: {workspace.path}")
    sure = st.checkbox("Yes, delete all of it")
    if st.button("Delete the workspace", disabled=not sure, icon=":material/delete:"):
        with st.spinner("Stopping its jobs and deleting…"):
            workspace.delete()
        shell.choose_workspace(None)
        shell.HOME.open()
