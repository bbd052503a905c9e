"""Makes the guide's pictures from the demo. Needs the dev extra, and Chromium on the PATH."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from recsys.workspace import jobs

DOCS = Path(__file__).parent
PORT = 8599


def take(page: Page, name: str, ready: str) -> None:
    page.get_by_text(ready).first.wait_for()
    page.mouse.move(0, 400)
    page.wait_for_timeout(4000)  # charts draw after their text
    page.screenshot(path=DOCS / "pictures" / f"{name}.png")


def tour(page: Page) -> None:
    def go(path: str) -> None:
        page.goto(f"http://localhost:{PORT}/{path}")

    go("data")
    page.locator("input[type=file]").set_input_files(DOCS.parent / "data" / "purchases.csv")
    take(page, "import", "will be kept")
    go("")
    page.get_by_role("button", name="Build the demo").click()
    page.get_by_text("Worth a call").wait_for()
    take(page, "home", "best sellers.")
    for path, ready in (
        ("compare", "All figures"),
        ("customer?customer=C00044", "The best offer"),
        ("campaign", "Save and get"),
    ):
        go(path)
        take(page, path.partition("?")[0], ready)
    go("knowledge_graph?customer=C00044")
    page.get_by_role("tab", name="Paths behind an offer").click()
    take(page, "graph", "Products are blue dots")


def main() -> None:
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        command = [sys.executable, "-m", "recsys", "app", "--port", str(PORT), "--no-browser"]
        server = subprocess.Popen(command, env={**os.environ, "RECSYS_HOME": home})
        try:
            time.sleep(10)
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
            )
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.set_default_timeout(600_000)
            tour(page)
        finally:
            server.terminate()
            jobs.stop_all(Path(home) / "demo")


if __name__ == "__main__":
    main()
