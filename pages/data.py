"""Data: import files or database tables, see what came in, and manage the workspace."""

import streamlit as st

from recsys.ui import shell, text, widgets
from recsys.ui.sections import data_profile, housekeeping, upload
from recsys.workspace.folder import Workspace
from recsys.workspace.snapshot import Snapshot


def show(snapshot: Snapshot) -> None:
    version = snapshot.version
    text.lead(
        f"This workspace holds {text.count(version.customers, 'customer')}, {text.count(version.products, 'product')} "
        f"and {text.count(version.purchases, 'purchase')}."
    )
    upload.last_import_notice(snapshot.workspace)
    widgets.tabs(
        f"data-tab-{version.id}",  # a new import opens on its report
        {
            "Your data": lambda: data_profile.show(snapshot),
            "Import": lambda: upload.show(snapshot.workspace, snapshot),
            "Workspace": lambda: housekeeping.show(snapshot.workspace),
        },
    )


def empty(workspace: Workspace | None) -> None:
    text.lead("Start with one file: a list of purchases, or a sheet with a yes/no column for each product.")
    if workspace:
        upload.last_import_notice(workspace)
    upload.show(workspace, None)
    if workspace:
        with st.expander("Delete this empty workspace"):
            housekeeping.deletion(workspace)


shell.run(shell.DATA, show, empty)
