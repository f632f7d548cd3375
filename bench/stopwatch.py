"""Wall-clock timing."""

import time
from collections.abc import Callable, Iterator


def seconds_each(work: Callable[[], object], repeats: int) -> Iterator[float]:
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        yield time.perf_counter() - start
