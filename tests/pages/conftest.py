import html
import re
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

ROOT = Path(__file__).parents[2]


class Dashboard:
    """The pages without a browser. Any step that ends in an exception fails the test."""

    def __init__(self):
        self.app = AppTest.from_file(ROOT / "app.py", default_timeout=120)
        self.tabs = {}

    def run(self):
        for key, label in self.tabs.items():  # the test harness does not remember which tab is open
            self.app.session_state[key] = label
        self.app.run()
        assert not self.app.exception, [(error.message, error.stack_trace[-3:]) for error in self.app.exception]
        return self

    def open(self, script, **query):
        self.tabs = {}
        self.app.switch_page(script).query_params.update(query)
        return self.run()

    def tab_groups(self):
        blocks = [block for block in self.app.main if getattr(block, "type", "") == "tab_container"]
        return {
            block.proto.tab_container.id.split("-", 2)[2]: [tab.label for tab in block.children.values()]
            for block in blocks
        }

    def tab(self, label):
        self.tabs[next(key for key, labels in self.tab_groups().items() if label in labels)] = label
        return self.run()

    def every_tab(self, seen=()):
        """Opens each tab in turn, and those inside it."""
        groups = {key: labels for key, labels in self.tab_groups().items() if key not in seen}
        yield self
        for key, labels in groups.items():
            for label in labels[1:]:
                self.tabs[key] = label
                yield from self.run().every_tab((*seen, *groups))
            self.tabs[key] = labels[0]

    def widget(self, kind, label):
        return next(each for each in self.app.get(kind) if each.label == label)

    def click(self, label):
        self.widget("button", label).click()
        return self.run()

    def set(self, kind, label, value):
        self.widget(kind, label).set_value(value)
        return self.run()

    def upload(self, label, name, content):
        return self.set(
            "file_uploader",
            label,
            [(name, content, "text/csv")] if "each table" in label else (name, content, "text/csv"),
        )

    @property
    def markup(self):
        return " ".join(element.proto.body for element in self.app.main.get("html"))

    @property
    def text(self):
        return html.unescape(re.sub("<[^>]+>", " ", self.markup))


@pytest.fixture
def dashboard(monkeypatch):
    monkeypatch.setenv("RECSYS_DEBUG", "1")
    monkeypatch.chdir(ROOT)
    return Dashboard()
