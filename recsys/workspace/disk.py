"""Writes that happen whole or not at all, and a memory of what was read."""

import functools
import os
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from filelock import FileLock
from pydantic import BaseModel

from recsys.errors import UserError

MANIFEST = "workspace.json"
UNFINISHED = ".unfinished-"
_memories: list[Any] = []


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else "the write failed"
        raise UserError(
            f"Could not save {path}: {cause}. Nothing was changed. Check the folder and its disk."
        ) from None


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """The file takes the place of `path` only once it is complete and on the disk."""
    draft = path.with_name(UNFINISHED + secrets.token_hex(6))
    with writing(path):
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which appears under its name only once it is complete."""
    draft = path.with_name(UNFINISHED + secrets.token_hex(6))
    with writing(path):
        try:
            draft.mkdir()
            yield draft
            draft.rename(path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def write_json(path: Path, value: BaseModel) -> None:
    with new_file(path) as file:
        file.write(value.model_dump_json(indent=1).encode())


@contextmanager
def locked(workspace: Path, name: str = "edit") -> Iterator[None]:
    """One at a time, across threads and processes."""
    if not (workspace / MANIFEST).exists():  # taking the lock would bring a deleted folder back
        raise UserError(f"There is no workspace in {workspace}. Import data, or build the demo, to make one.")
    with writing(workspace), FileLock(workspace / "locks" / f"{name}.lock"):
        yield


def stamp(path: Path) -> str:
    """Changes whenever the file is replaced."""
    status = path.stat()
    return f"{status.st_mtime_ns}-{status.st_size}"


def remembered[F: Callable[..., Any]](most: int) -> Callable[[F], F]:
    """`lru_cache`, with one caller at a time, so that ten browsers load a large table once."""

    def decorate(read: F) -> Any:
        memory, turn = functools.lru_cache(most)(read), threading.Lock()
        _memories.append(memory)

        @functools.wraps(read)
        def recall(*key: Any) -> Any:
            with turn:
                return memory(*key)

        return recall

    return decorate


def forget() -> None:
    for memory in _memories:
        memory.cache_clear()
