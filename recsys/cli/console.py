"""What the commands share: options, progress on standard error, and output files."""

import codecs
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from recsys.errors import UserError
from recsys.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

    from recsys.workspace.snapshot import Snapshot

Folder = Annotated[Path, typer.Option("--workspace", help="The workspace's folder.")]
Out = Annotated[Path | None, typer.Option(help="A .csv, .xlsx or .parquet file. Default: CSV on standard output.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed gives the same result.")]
Scheduler = Annotated[str | None, typer.Option(help="The address of a Dask scheduler to run on.")]


def say(text: str) -> None:
    print(text, file=sys.stderr)


def snapshot_of(folder: Path) -> Snapshot:
    from recsys.workspace.folder import Workspace
    from recsys.workspace.snapshot import Snapshot

    return Snapshot.of(Workspace.open(folder))


def pairs(option: str, given: list[str] | None, form: str) -> list[tuple[str, str]]:
    """Options written as KEY=VALUE."""
    for text in given or []:
        if "=" not in text:
            raise UserError(f"{option} {text}: write it as {form}.")
    return [(key.strip(), value.strip()) for key, _, value in (text.partition("=") for text in given or [])]


@contextmanager
def busy(doing: str) -> Iterator[None]:
    """For work that cannot tell how far it is: a line, and on a terminal a spinner until it ends."""
    from rich.console import Console

    say(f"{doing}...")
    with Console(stderr=True).status(""):
        yield


@contextmanager
def progress_on_stderr() -> Iterator[Progress]:
    """A bar on a terminal; a line for each tenth in a log."""
    if not sys.stderr.isatty():
        tenths: set[int] = set()

        def line(done: float, note: str) -> None:
            if int(done * 10) not in tenths:
                tenths.add(int(done * 10))
                say(f"{done:4.0%} {note}")

        yield line
        return
    from rich.console import Console
    from rich.progress import BarColumn, TaskProgressColumn, TextColumn
    from rich.progress import Progress as Bar

    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    with Bar(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1)
        yield lambda done, note: bar.update(task, completed=done, description=note)


@contextmanager
def output(path: Path | None) -> Iterator[IO[bytes]]:
    """Opened before the work, so that a wrong path fails at once. An old file stays until the new one is whole."""
    if path is None:
        yield sys.stdout.buffer
        return
    from recsys.workspace.disk import new_file, writing

    if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
        with writing(path), path.open("wb") as stream:
            yield stream
        return
    with new_file(path.resolve()) as file:
        yield file


def write_table(table: pd.DataFrame, file: IO[bytes], path: Path | None) -> None:
    from recsys.data.export import table_bytes

    # Scripts read these files, and Python's csv module would take Excel's byte order mark for part of the header.
    file.write(table_bytes(table, path or Path()).removeprefix(codecs.BOM_UTF8))
