import pytest
import streamlit as st

from recsys.ui import shell

PAGES = [page for pages in shell.MENU.values() for page in pages]
AUTH = {"client_id": "app"}


def shows_nothing(dashboard, page, message):
    dashboard.open(page.script, customer="C00001")
    return message in dashboard.text and not dashboard.app.sidebar.children and len(dashboard.app.main.get("html")) <= 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.title)
def test_on_another_address_no_page_shows_data(dashboard, workspace, monkeypatch, page):
    option = st.get_option
    monkeypatch.setattr(st, "get_option", lambda name: "0.0.0.0" if name == "server.address" else option(name))
    assert shows_nothing(dashboard, page, "until sign-in is set up")


@pytest.mark.parametrize(
    ("secrets", "message"),
    [
        ({"auth": AUTH, "access": {"domains": ["example.com"]}}, "Sign in with your company account"),
        ({"auth": AUTH}, "half set up"),
        ({"auth": AUTH, "access": {"users": []}}, "half set up"),
        ({"access": {"users": ["manager@example.com"]}}, "half set up"),
    ],
)
def test_once_set_up_sign_in_applies_on_localhost_too(dashboard, workspace, secrets, message):
    dashboard.app.secrets.update(secrets)
    assert all(shows_nothing(dashboard, page, message) for page in PAGES)
