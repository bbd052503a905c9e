"""The home page before there is any data."""

import streamlit as st

from recsys.evaluation.protocols import PROTOCOLS
from recsys.ui import shell, text
from recsys.workspace import tasks
from recsys.workspace.folder import Workspace
from recsys.workspace.home import DEMO, demo_workspace
from recsys.workspace.imports import DEMO_CUSTOMERS, import_demo
from recsys.workspace.snapshot import Snapshot

_STEPS = {
    "1. Import": "An export from your CRM is enough. Columns are recognised for you.",
    "2. Train": "Three recommenders learn from it, and are tested against simply offering best sellers.",
    "3. Call": "Get a list with an offer and a reason for each customer, and measure what it sold.",
}


def show(workspace: Workspace | None) -> None:
    text.lead("Know whom to call, about what, and why. Your customer data stays on this computer.")
    demo, own = st.columns(2, border=True)
    with demo:
        text.heading("Try the demo")
        text.body(f"A generated insurer with {DEMO_CUSTOMERS:,} customers. One click builds it and trains every model.")
        if st.button("Build the demo", type="primary", icon=":material/play_arrow:"):
            build_demo()
    with own:
        text.heading("Use your own data")
        text.body("A CSV or Excel file of purchases, or one sheet with a yes/no column for each product.")
        if st.button("Import a file", icon=shell.DATA.icon):
            shell.DATA.open()
    st.space("small")
    for column, (title, detail) in zip(st.columns(3, gap="medium"), _STEPS.items(), strict=True):
        with column:
            text.heading(title, detail)


def build_demo(customers: int = DEMO_CUSTOMERS, seed: int = 0, signal: float = 1) -> None:
    with st.spinner("Generating customers, policies and clicks…", show_time=True):
        import_demo(workspace := demo_workspace(), customers, seed, signal)
        tasks.start_everything(Snapshot.of(workspace), list(PROTOCOLS))
    shell.choose_workspace(DEMO)
    shell.HOME.open()
