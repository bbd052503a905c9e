"""Who may see data: anyone at this computer in a private run, and otherwise only those who sign in and are listed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import streamlit as st

from recsys.ui import text

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "x-original-", "cf-", "true-client-ip", "tailscale-")


def is_private(address: str | None, port: int, headers: Mapping[str, str]) -> bool:
    """Whether the server listens on loopback alone, and the browser came straight to it as localhost."""
    found = {name.lower(): value for name, value in headers.items()}
    if address not in _LOOPBACK or any(name.startswith(_PROXY_HEADERS) for name in found):
        return False
    places = [urlsplit(url) for url in (found.get("host") and f"//{found['host']}", found.get("origin")) if url]
    return all(place.hostname in _LOOPBACK and (place.port or 80) == port for place in places)


def is_allowed(claims: Mapping[str, Any], access: Mapping[str, Any]) -> bool:
    email = str(claims.get("email") or "").lower()
    if "@" not in email or str(claims.get("email_verified", True)).lower() != "true":
        return False
    return email in _listed(access, "users") or email.rpartition("@")[2] in _listed(access, "domains")


def _listed(access: Mapping[str, Any], key: str) -> list[str]:
    entries = access.get(key, [])
    return [entry.strip().lower().removeprefix("@") for entry in ([entries] if isinstance(entries, str) else entries)]


def admit() -> bool:
    """Whether the page may go on. If not, this has said why."""
    readable = st.secrets.load_if_toml_exists()
    secrets = st.secrets if readable else {}
    if not readable and any(Path(path).is_file() for path in st.get_option("secrets.files")):
        return _refuse("The file secrets.toml cannot be read, so no data is shown. Ask your administrator to mend it.")
    if "auth" not in secrets and "access" not in secrets:
        return is_private(st.get_option("server.address"), st.get_option("server.port"), st.context.headers) or _refuse(
            "Other people can reach this address, so no data is shown until sign-in is set up. "
            "Your administrator will find the steps in docs/deployment.md."
        )
    access = secrets.get("access", {})
    if "auth" not in secrets or not (_listed(access, "users") or _listed(access, "domains")):
        return _refuse("Sign-in is half set up: secrets.toml needs [auth], and users or domains under [access].")
    if not st.user.get("is_logged_in"):
        _refuse("Sign in with your company account to see your customers.")
        st.button("Sign in", type="primary", icon=":material/login:", on_click=st.login)
        return False
    if not is_allowed(st.user.to_dict(), access):
        _refuse("Your account is not on the list of allowed users. Ask your administrator to add it.")
        st.button("Sign out", on_click=st.logout)
        return False
    return True


def _refuse(why: str) -> bool:
    st.title("Next Offer")
    text.lead(why)
    return False
