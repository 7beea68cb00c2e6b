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


def main() -> None:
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
    # All output is flushed by now. A normal exit would wait for threads that are still decoding,
    # and then spend a tenth of a one-image run on tearing down NumPy.
    os._exit(128 + stopped_by if stopped_by else status)


def _give_up(status: int) -> None:
    time.sleep(GRACE)
    os._exit(status)


if __name__ == "__main__":
    main()
