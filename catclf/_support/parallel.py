"""An ordered map over threads. Decoding and the networks release the GIL."""

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

from catclf.errors import OptionError

MAX_WORKERS = 16
BATCHES_AHEAD = 4  # batches under way, for each worker
BATCH = 8
MAX_BYTES = 200_000_000  # held by items that wait their turn
CGROUP = Path("/sys/fs/cgroup")
QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def workers() -> int:
    """CATCLF_JOBS, or else the cores that this process may use."""
    if jobs := os.environ.get("CATCLF_JOBS", "").strip():
        if not (jobs.isdecimal() and 1 <= int(jobs) <= 1024):
            raise OptionError(f"CATCLF_JOBS is '{jobs}'; set it to a number from 1 to 1024")
        return int(jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Python does not read a container's quota, and importing a library that does would add a
    # tenth to a short run.
    for names in QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or the quota is "max"
            quota, period = map(int, " ".join((CGROUP / n).read_text() for n in names).split())
            cores = min(cores or 1, math.ceil(quota / period)) if quota > 0 else cores
    return min(cores or 1, MAX_WORKERS)


def ordered_map[T, R](
    function: Callable[[T], R], items: Iterable[T], nbytes: Callable[[T], int] = lambda _: 0
) -> Iterator[R]:
    """Like `map`, in constant memory. `Executor.map` would take in every item first."""
    items, threads = iter(items), workers()
    # The first item runs here: one image needs no threads, and one-off set-up happens alone.
    yield from map(function, islice(items, 1))
    pool, ahead = ThreadPoolExecutor(threads), BATCHES_AHEAD * threads
    pending: deque[Future[list[R]]] = deque()
    held: deque[int] = deque()
    batch_bytes = 0
    try:
        for number in count():
            # Batches save hand-overs between threads, but a short job must still spread evenly.
            size = 1 if batch_bytes else min(BATCH, 1 + number // (4 * ahead))
            if not (batch := list(islice(items, size))):
                break
            pending.append(pool.submit(list, map(function, batch)))
            held.append(batch_bytes := sum(map(nbytes, batch)))
            while pending and (len(pending) > ahead or sum(held) > MAX_BYTES or pending[0].done()):
                held.popleft()
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def read_ahead[T](items: Iterator[T], depth: int) -> Generator[T]:
    """The same items, made on another thread while the caller is busy with earlier ones."""
    pool = ThreadPoolExecutor(1)

    def some() -> Future[list[T]]:
        return pool.submit(list, islice(items, 1))

    try:
        pending = deque(some() for _ in range(depth))
        while found := pending.popleft().result():
            pending.append(some())
            yield from found
    finally:
        pool.shutdown(cancel_futures=True)
