import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from recsys.workspace import jobs

_QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture
def free_port():
    def find():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    return find


@pytest.fixture
def launch(tmp_path, home):
    """Starts a server, waits until it answers, and ends it and its jobs after the test."""
    started = []

    def start(command, port, path="/_stcore/health", cwd=tmp_path, warnings="error"):
        with (tmp_path / f"server-{len(started)}.log").open("w") as log:
            environment = {**os.environ, "HOME": str(tmp_path), "PYTHONWARNINGS": warnings}
            started.append(process := subprocess.Popen(command, cwd=cwd, env=environment, stdout=log, stderr=log))
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(600):
            with suppress(OSError), direct.open(f"http://127.0.0.1:{port}{path}"):
                return process
            assert process.poll() is None
            time.sleep(0.1)
        raise TimeoutError(command)

    yield start
    for process in started:
        process.kill()
        process.wait()
    for manifest in home.glob("*/workspace.json"):
        jobs.stop_all(manifest.parent)


@pytest.fixture
def serve(launch, free_port):
    def start(port=None, command=(sys.executable, "-m", "recsys")):
        port = port or free_port()
        return f"http://localhost:{port}", launch([*command, "app", "--port", str(port), "--no-browser"], port)

    return start


@pytest.fixture(scope="module")
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=path, args=_QUIET))
        browser.close()


class Visitor:
    """A browser window whose requests to other hosts are blocked, and noted in `outside`."""

    def __init__(self, browser):
        self.context, self.outside = browser.new_context(viewport={"width": 1366, "height": 900}), []
        self.context.route(lambda url: urlsplit(url).hostname not in ("localhost", "127.0.0.1", None), self._block)
        self.page = self.context.new_page()
        self.page.set_default_timeout(120_000)

    def _block(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def settle(self):
        self.page.wait_for_timeout(400)
        self.page.wait_for_selector("[data-testid=stApp][data-test-script-state=notRunning]")
        assert not self.page.get_by_test_id("stException").all_inner_texts()

    def sees(self, words):
        self.page.get_by_text(words).first.wait_for()
        self.settle()

    def go(self, title):
        self.page.get_by_test_id("stSidebar").get_by_role("link", name=title).click()
        self.page.get_by_role("heading", name=title, exact=True).wait_for()
        self.settle()

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()
        self.settle()

    def upload(self, path):
        self.page.locator("input[type=file]").first.set_input_files(path)

    def download(self, name):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=name).first.click()
        return download.value.path()


@pytest.fixture
def visitor(chromium):
    yield (window := Visitor(chromium))
    window.context.close()
