"""The same pieces of work, done here in turn or on a Dask cluster."""

import threading
from collections.abc import Callable, Iterator, Sequence

from recsys.errors import UserError

_turn = threading.Lock()


def _alone[P, R](work: Callable[[P], R], piece: P) -> R:
    with _turn:  # torch has one random state a process, so threads would spoil each other's seeds
        return work(piece)


def results_of[P, R](work: Callable[[P], R], pieces: Sequence[P], scheduler: str | None) -> Iterator[R]:
    """In the order of `pieces`. Workers must see the workspace under the same path."""
    if scheduler is None:
        yield from map(work, pieces)
        return
    try:
        from distributed import Client
    except ImportError:
        raise UserError('A cluster needs the cluster extra: pip install ".[cluster]".') from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except OSError, ValueError:
        raise UserError(f"No Dask scheduler answers at {scheduler}. Check the address.") from None
    with client:
        futures = [client.submit(_alone, work, piece, pure=False, priority=-at) for at, piece in enumerate(pieces)]
        futures.reverse()
        while futures:
            yield futures.pop().result()
