"""Results to stdout, and everything else to stderr. Colour and bars only on a terminal."""

import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from catclf.errors import WriteError, cause
from catclf.escaping import printable
from catclf.progress import Tick, log

STDOUT, STDERR = 1, 2
COLOURS = {"red": 31, "green": 32, "yellow": 33}


class OutputClosed(Exception):
    """The reader of stdout has had enough, as `head` does."""


def write(data: bytes) -> None:
    """Unbuffered, so that each record reaches a pipe at once."""
    try:
        while data:
            data = data[os.write(STDOUT, data) :]
    except BrokenPipeError:
        raise OutputClosed from None
    except OSError as error:
        remedy = "free some space, or send it elsewhere"
        raise WriteError(f"cannot write the output ({cause(error)}); {remedy}") from error


def show(*lines: str) -> None:
    write("".join(f"{line}\n" for line in lines).encode())


def show_json(value: dict[str, Any], end: str = "\n") -> None:
    write((json.dumps(value) + end).encode())


def coloured(text: str, colour: str) -> str:
    plain = not os.isatty(STDOUT) or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return text if plain else f"\x1b[{COLOURS[colour]}m{text}\x1b[0m"


def tell(message: str) -> None:
    """One line on stderr. On a terminal it first wipes any progress bar."""
    wipe = "\r\x1b[K" if "tqdm" in sys.modules and os.isatty(STDERR) else ""
    with suppress(OSError):
        os.write(STDERR, f"{wipe}catclf: {printable(message)}\n".encode())


@contextmanager
def progress(task: str, steps: int | None) -> Iterator[Tick]:
    if not os.isatty(STDERR):
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(desc=task, total=steps, unit="", delay=0.3, leave=False) as bar:
        yield bar.update


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def set_up() -> None:
    """Pass on the library's notices, and silence those of its dependencies."""
    log.addHandler(_Notices())
    log.setLevel(logging.INFO)
    logging.getLogger().addHandler(logging.NullHandler())
    os.environ.setdefault("HF_HUB_VERBOSITY", "critical")
    if not os.isatty(STDERR):
        os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
