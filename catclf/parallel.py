"""An ordered map over threads. Decoding and the networks release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WORKERS = min(CORES, 16)
AHEAD = 4 * WORKERS  # batches under way
BATCH = 8


def ordered_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, in constant memory. `Executor.map` would take in every item first."""
    items = iter(items)
    # The first item runs here: one image needs no threads, and one-off set-up happens alone.
    yield from map(function, islice(items, 1))
    pool = ThreadPoolExecutor(WORKERS)
    pending: deque[Future[list[R]]] = deque()
    try:
        for number in count():
            # Batches save hand-overs between threads, but a short job must still spread evenly.
            batch = list(islice(items, min(BATCH, 1 + number // (4 * AHEAD))))
            if not batch:
                break
            pending.append(pool.submit(list, map(function, batch)))
            while pending and (len(pending) > AHEAD or pending[0].done()):
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
