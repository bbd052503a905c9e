"""The errors that callers are meant to catch."""

import traceback
from pathlib import Path


class UserError(Exception):
    """A mistake the user can mend. The message names the cause and the remedy."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


def without_data(error: Exception) -> str:
    """An unexpected error's kind and place. Its message is left out, since it may quote customer data."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"Next Offer met a fault of its own ({type(error).__name__} at {places}). Please report this line."
