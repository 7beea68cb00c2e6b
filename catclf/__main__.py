"""The process: its set-up, Ctrl-C, and its end."""

import _thread
import os
import signal
import time
import warnings
from contextlib import suppress

INTERRUPTED = 130


def main() -> None:
    warnings.simplefilter("ignore")  # decoders remark on odd metadata, which no user can act on
    interrupted = False

    def interrupt(*_: object) -> None:
        """Unwind, to remove partial files. Libraries may swallow that, so also set a deadline."""
        nonlocal interrupted
        interrupted = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        _thread.start_new_thread(_give_up, ())  # `threading` takes locks that may be held here
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    status = INTERRUPTED
    with suppress(KeyboardInterrupt):
        from catclf.cli.app import run

        status = run()
    # All output is flushed by now. A normal exit would wait for threads that are still decoding,
    # and then spend a tenth of a one-image run on tearing down NumPy.
    os._exit(INTERRUPTED if interrupted else status)


def _give_up() -> None:
    time.sleep(0.5)
    os._exit(INTERRUPTED)


if __name__ == "__main__":
    main()
