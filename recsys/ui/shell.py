"""What every page starts with: the theme, sign-in, the menu and the choice of workspace."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import streamlit as st

from recsys.errors import UserError, without_data
from recsys.ui import access, text
from recsys.workspace.folder import Workspace
from recsys.workspace.home import workspaces
from recsys.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Page:
    title: str
    script: str
    symbol: str

    @property
    def icon(self) -> str:
        return f":material/{self.symbol}:"

    def link(self, label: str) -> None:
        st.page_link(self.script, label=label, icon=":material/arrow_forward:", icon_position="right")

    def open(self, **query: str) -> NoReturn:
        st.switch_page(self.script, query_params=query)


HOME = Page("Home", "app.py", "home")
DATA = Page("Data", "pages/data.py", "upload_file")
MODELS = Page("Models", "pages/models.py", "model_training")
CUSTOMER = Page("Customer", "pages/customer.py", "person_search")
CAMPAIGN = Page("Campaign", "pages/campaign.py", "call")
COMPARE = Page("Compare", "pages/compare.py", "leaderboard")
SEGMENTS = Page("Segments", "pages/segments.py", "groups")
RULES = Page("Rules", "pages/rules.py", "rule")
CLICKS = Page("Click model", "pages/click_model.py", "ads_click")
GRAPH = Page("Knowledge graph", "pages/knowledge_graph.py", "hub")
SPARSITY = Page("Sparsity", "pages/sparsity.py", "trending_up")
MENU = {
    "": (HOME,),
    "Set up": (DATA, MODELS),
    "Act": (CUSTOMER, CAMPAIGN),
    "Understand": (COMPARE, SEGMENTS, RULES, CLICKS, GRAPH, SPARSITY),
}


def run(
    page: Page, show: Callable[[Snapshot], None], without: Callable[[Workspace | None], None] | None = None
) -> None:
    """Draw a page. `without` draws it before any data is imported; by default that is a link to the Data page."""
    # An icon of our own: for a Material one, the browser would ask Google.
    st.set_page_config(
        f"{page.title} · Next Offer", Path(__file__).with_name("icon.svg"), "wide", initial_sidebar_state=232
    )
    st.html(Path(__file__).with_name("style.css"))
    if not access.admit():
        return
    try:
        workspace = _sidebar()
        snapshot = Snapshot.maybe(workspace) if workspace else None
        with st.container(horizontal=True, vertical_alignment="center"):
            st.title(page.title if snapshot or page != HOME else "Next Offer", anchor=False, width="content")
            if snapshot and snapshot.version.generated:
                text.chips({"Generated demo data": "warning"})
        if snapshot:
            show(snapshot)
        elif without:
            without(workspace)
        else:
            missing("There is no data yet.", DATA, "Import your customers")
            HOME.link("Or try the demo")
    except UserError as error:
        text.problem(error)
    except Exception as error:
        if os.environ.get("RECSYS_DEBUG"):
            raise
        raise RuntimeError(without_data(error)) from None  # Streamlit logs whatever it is given


def missing(sentence: str, remedy: Page, label: str) -> None:
    text.lead(sentence)
    remedy.link(label)


def choose_workspace(folder_name: str | None) -> None:
    """Every other choice belonged to the workspace being left."""
    st.session_state.clear()
    st.query_params.clear()
    if folder_name:
        st.session_state.workspace = folder_name


def _name_of(workspace: Workspace) -> str:
    try:
        return workspace.manifest().name
    except UserError:
        return workspace.path.name


def _sidebar() -> Workspace | None:
    found = workspaces()
    asked = st.session_state.get("workspace") or st.query_params.get("workspace")
    chosen = asked if asked in found else next(iter(found), None)
    with st.sidebar.container(gap="xsmall"):
        st.html('<p class="no-brand">Next <span>Offer</span></p>')
        if chosen:
            st.session_state.workspace = st.session_state.workspace_picker = chosen
            if st.query_params.get("workspace") != chosen:
                st.query_params["workspace"] = chosen
            names = {folder: _name_of(workspace) for folder, workspace in found.items()}
            st.selectbox(
                "Workspace",
                sorted(found),
                format_func=lambda folder: names[folder],
                key="workspace_picker",
                on_change=lambda: choose_workspace(st.session_state.workspace_picker),
            )
        for group, pages in MENU.items():
            if group:
                st.html(f'<p class="no-menu">{group}</p>')
            for page in pages:
                query = {"workspace": chosen} if chosen else None
                st.page_link(page.script, label=page.title, icon=page.icon, width="stretch", query_params=query)
        if st.user.get("is_logged_in"):
            st.space("small")
            text.small(str(st.user.get("email")))
            st.button("Sign out", type="tertiary", icon=":material/logout:", on_click=st.logout)
    return found[chosen] if chosen else None
