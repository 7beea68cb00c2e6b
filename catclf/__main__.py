"""The process: its set-up, its exit status, and its end."""

import os
import signal
import warnings


def main() -> None:
    warnings.simplefilter("ignore")  # decoders remark on odd metadata, which no user can act on
    try:
        from catclf.cli.app import run

        status = run()
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    # All output is flushed by now. A normal exit would wait for threads that are still decoding,
    # and then spend a tenth of a one-image run on tearing down NumPy.
    os._exit(status)


if __name__ == "__main__":
    main()
