"""How the library tells its caller about long work without printing anything itself."""

import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Tick = Callable[[], object]
# Called with a task's name and its number of steps, if known; gives the function to call a step.
Progress = Callable[[str, int | None], AbstractContextManager[Tick]]

log = logging.getLogger("catclf")
log.addHandler(logging.NullHandler())


def silent(task: str, steps: int | None) -> AbstractContextManager[Tick]:
    return nullcontext(lambda: None)


def use_thread_lock() -> None:
    """tqdm's own lock is a semaphore, which a process that ends with `os._exit` would leak."""
    from tqdm import tqdm

    if "_lock" not in vars(tqdm):
        tqdm.set_lock(threading.RLock())
