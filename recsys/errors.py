"""The errors that callers are meant to catch."""


class UserError(Exception):
    """A mistake the user can mend. The message names the cause and the remedy."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
