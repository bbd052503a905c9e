"""Progress reporting. A callback takes the share done and a note, and cancels by raising `Cancelled`."""

from collections.abc import Callable

type Progress = Callable[[float, str], None]


def silent(done: float, note: str) -> None:
    """Report nowhere."""


def within(progress: Progress, start: float, end: float, title: str = "") -> Progress:
    """The callback for one step that fills the span from `start` to `end` of a larger piece of work."""

    def report(done: float, note: str) -> None:
        progress(start + (end - start) * done, f"{title}: {note}" if title else note)

    return report


def step(progress: Progress, index: int, count: int, title: str = "") -> Progress:
    """The callback for one of `count` equal steps."""
    return within(progress, index / count, (index + 1) / count, title)
