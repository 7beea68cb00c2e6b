"""The process: its set-up, its signals, and its end."""

import _thread
import gc
import os
import signal
import sys
import threading
import time
import warnings
from contextlib import suppress

SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
GRACE = 2.0  # seconds in which to unwind
START_UP = 0.3  # seconds
ERROR = 2  # never 1, which scripts read as "no cat"


def main() -> None:
    """Run the command, and end the process.

    All output is flushed by then. A normal exit would wait for threads that are still decoding,
    and then spend a tenth of a one-image run on tearing down NumPy.
    """
    status = ERROR
    try:
        _catch_c_exits()
        status = _run()
    except KeyboardInterrupt:  # before `_run` was ready for it
        status = 128 + signal.SIGINT
    except BaseException as error:  # catclf itself could not load, or could not report an error
        print(f"catclf: cannot run ({error!r}); install it again", file=sys.stderr, flush=True)
    finally:
        os._exit(status)


def _catch_c_exits() -> None:
    """A library in C may end the process by itself: OpenBLAS calls exit(1) if memory is short."""
    if sys.platform != "win32":
        import ctypes

        libc = ctypes.CDLL(None)
        libc["__cxa_atexit"](libc["_exit"], ctypes.c_void_p(ERROR), None)


def _run() -> int:
    gc.disable()  # while modules load it finds nothing, and costs a fifteenth of a one-image run
    threading.Timer(START_UP, gc.enable).start()
    warnings.simplefilter("ignore")  # decoders remark on odd metadata, which no user can act on
    # A large image in one block goes back to the system when freed, not to its thread's heap.
    os.environ.setdefault("PILLOW_BLOCK_SIZE", "1024m")
    stopped_by = 0

    def stop(number: int, _: object) -> None:
        """Unwind, to remove partial files. Libraries may swallow that, so also set a deadline."""
        nonlocal stopped_by
        if not stopped_by:
            stopped_by = number
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
            # `threading` takes locks that may be held here.
            _thread.start_new_thread(_give_up, (128 + number,))
            raise KeyboardInterrupt

    for number in SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    status = 128 + signal.SIGINT
    with suppress(KeyboardInterrupt):
        from catclf.cli.app import run

        status = run()
    return 128 + stopped_by if stopped_by else status


def _give_up(status: int) -> None:
    time.sleep(GRACE)
    os._exit(status)


if __name__ == "__main__":
    main()
