"""A dashboard server, and a visitor who speaks its protocol without the cost of drawing."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

PAGES = (
    "",
    "data",
    "models",
    "customer",
    "campaign",
    "compare",
    "segments",
    "rules",
    "click_model",
    "knowledge_graph",
    "sparsity",
)


@contextmanager
def server(home: Path) -> Iterator[int]:
    """Gives its port once it listens."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "recsys", "app", "--port", str(port), "--no-browser"]
    environment = {**os.environ, "RECSYS_HOME": str(home)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield port
        finally:
            process.kill()


class Visitor:
    def __init__(self, port: int) -> None:
        self.socket = connect(
            f"ws://localhost:{port}/_stcore/stream", subprotocols=["streamlit"], max_size=None, proxy=None
        )
        self.text, self.buttons, self.received = "", {}, 0

    def open(self, page: str, query: str = "", press: str = "") -> float:
        """Seconds until the server has sent the whole page."""
        request = BackMsg()
        request.rerun_script.page_name, request.rerun_script.query_string = page, query
        if press:
            request.rerun_script.widget_states.widgets.add(id=self.buttons[press], trigger_value=True)
        self.text, self.received, start = "", 0, time.perf_counter()
        self.socket.send(request.SerializeToString())
        while True:
            self.received += len(raw := self.socket.recv())
            element = (message := ForwardMsg.FromString(raw)).delta.new_element
            self.text += element.html.body
            self.buttons[element.button.label] = element.button.id
            if element.HasField("exception"):
                raise RuntimeError(element.exception.message)
            if message.HasField("script_finished") and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                return time.perf_counter() - start
