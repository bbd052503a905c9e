"""How every benchmark takes a time."""

import time
from collections.abc import Callable


def best_of[T](work: Callable[[], T], repeats: int = 3) -> tuple[float, T]:
    """The shortest of several runs in seconds, and what the last one returned."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result
