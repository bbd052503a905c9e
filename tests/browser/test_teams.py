"""Sign-in against a local provider, directly and through a local proxy."""

import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

pytestmark = pytest.mark.slow
SECRETS = """
[auth]
redirect_uri = "http://localhost:{port}/oauth2callback"
cookie_secret = "only-for-this-test-only-for-this-test"
client_id = "next-offer"
client_secret = "anything"
server_metadata_url = "http://127.0.0.1:{provider}/.well-known/openid-configuration"

[access]
domains = ["example.com"]
"""


def relay(source, target):
    with suppress(OSError):
        while chunk := source.recv(65536):
            target.sendall(chunk)
        target.shutdown(socket.SHUT_WR)


@pytest.fixture
def proxy(free_port):
    """The port of a proxy, and that of the server behind it."""
    behind = free_port()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", behind)) as server:
                server.sendall(self.request.recv(65536).replace(b"\r\n", b"\r\nX-Forwarded-For: 127.0.0.1\r\n", 1))
                threading.Thread(target=relay, args=(server, self.request), daemon=True).start()
                relay(self.request, server)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1], behind
        server.shutdown()


@pytest.fixture(scope="module")
def provider_command(tmp_path_factory):
    """The mock fails on Authlib 1.10, so it gets an environment of its own, and the dashboard keeps the latest."""
    folder = tmp_path_factory.mktemp("provider")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "oidc-provider-mock", "authlib<1.10"], check=True)
    return folder / "bin/oidc-provider-mock"


def shows_no_data(visitor):
    return "C000" not in visitor.page.inner_text("body") and not visitor.page.get_by_test_id("stSidebar").count()


def test_through_a_proxy_nothing_shows_without_sign_in(visitor, serve, workspace, proxy):
    front, behind = proxy
    direct, _ = serve(behind)
    visitor.page.goto(f"http://localhost:{front}/customer?customer=C00042")
    visitor.sees("until sign-in is set up")
    assert shows_no_data(visitor)
    visitor.page.goto(f"{direct}/customer?customer=C00042")
    visitor.sees("Customer C00042")


@pytest.mark.parametrize("user", ["manager@example.com", "stranger@example.org"])
def test_sign_in_lets_listed_users_in_and_no_others(
    visitor, serve, launch, free_port, workspace, proxy, provider_command, tmp_path, user
):
    (front, behind), provider = proxy, free_port()
    launch(
        [provider_command, "--port", str(provider)], provider, "/.well-known/openid-configuration", warnings="ignore"
    )
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit/secrets.toml").write_text(SECRETS.format(port=front, provider=provider))
    serve(behind)
    for port in (behind, front):
        visitor.page.goto(f"http://localhost:{port}/customer?customer=C00042")
        visitor.sees("Sign in with your company account")
        assert shows_no_data(visitor)

    visitor.page.get_by_role("button", name="Sign in").click()
    visitor.page.locator("input[name=sub]").fill(user)
    visitor.page.get_by_role("button", name="Authorize").click()
    visitor.sees("Sign out")
    visitor.page.goto(f"http://localhost:{front}/customer?customer=C00042")
    if user.startswith("manager"):
        visitor.sees("Customer C00042")
    else:
        visitor.sees("not on the list of allowed users")
        assert shows_no_data(visitor)


def test_a_secrets_file_with_a_typo_keeps_the_door_shut(visitor, serve, workspace, tmp_path):
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit/secrets.toml").write_text("[auth\n")
    visitor.page.goto(f"{serve()[0]}/customer")
    visitor.sees("secrets.toml cannot be read")
    assert shows_no_data(visitor)
