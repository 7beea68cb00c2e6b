"""Results to stdout, and everything else to stderr. Colour and bars only on a terminal."""

import errno
import json
import logging
import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any

from catclf._support.escaping import printable
from catclf._support.progress import Tick, log, use_thread_lock
from catclf.errors import ImageError, OptionError, WriteError, cause

if TYPE_CHECKING:
    from catclf.models.model import Model

STDERR = 2
MAX_NAMED = 5  # inputs that are named on a terminal, for each cause
COLOURS = {"red": 31, "green": 32, "yellow": 33}


class OutputClosed(Exception):
    """The reader of stdout has had enough, as `head` does."""


def debugging() -> bool:
    return os.environ.get("CATCLF_DEBUG", "") not in ("", "0")


def on_terminal(stream: IO[str] | None) -> bool:
    return stream is not None and stream.isatty()


def stdin() -> IO[bytes]:
    if sys.stdin is None:
        raise OptionError("stdin is closed, so - cannot be read; pipe something in, or name a file")
    return sys.stdin.buffer


def write(data: bytes) -> None:
    """At once, so that each record reaches a pipe. Python converts UTF-8 for a Windows console."""
    if sys.stdout is None:
        raise WriteError("cannot write the output (stdout is closed); send it somewhere")
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Windows reports a pipe with no reader as EINVAL.
        if error.errno == errno.EPIPE or (error.errno == errno.EINVAL and sys.platform == "win32"):
            raise OutputClosed from None
        remedy = "free some space, or send it elsewhere"
        raise WriteError(f"cannot write the output ({cause(error)}); {remedy}") from error


def show(*lines: str) -> None:
    write("".join(f"{line}\n" for line in lines).encode())


def show_json(value: dict[str, Any], end: str = "\n") -> None:
    write((json.dumps(value) + end).encode())


def show_row(row: str) -> None:
    """Of a table. Only a terminal gets escapes in place of a name's own bytes."""
    write((printable(row).encode() if on_terminal(sys.stdout) else os.fsencode(row)) + b"\n")


def wrapped(line: str, stream: IO[str] | None) -> str:
    """At words, to fit a terminal. The value after a heading keeps its indent."""
    width = shutil.get_terminal_size(fallback=(0, 0)).columns if on_terminal(stream) else 0
    if not 0 < width < len(line):
        return line
    import textwrap

    indent = " " * heading.end() if (heading := re.match(r"\w* {2,}", line)) else ""
    return textwrap.fill(
        line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def coloured(text: str, colour: str) -> str:
    unwanted = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    plain = unwanted or not on_terminal(sys.stdout)
    return text if plain else f"\x1b[{COLOURS[colour]}m{text}\x1b[0m"


def tell(message: str) -> None:
    """One line on stderr. On a terminal it first wipes any progress bar."""
    wipe = "\r\x1b[K" if "tqdm" in sys.modules and on_terminal(sys.stderr) else ""
    with suppress(OSError):
        line = f"catclf: {printable(message)}"
        sys.stderr.write(f"{wipe}{wrapped(line, sys.stderr)}\n")
        sys.stderr.flush()


def warn_if_poor(model: Model) -> None:
    """Only on a terminal: a script's owner has chosen the model, and would be told at every run."""
    from catclf.grading import verdict

    caution = verdict.caution(model.summary) if on_terminal(sys.stderr) else None
    if caution:
        tell(caution)


@contextmanager
def progress(task: str, steps: int | None) -> Iterator[Tick]:
    if not on_terminal(sys.stderr):
        yield lambda: None
        return
    from tqdm import tqdm

    use_thread_lock()
    with tqdm(desc=task, total=steps, unit="", delay=0.3, leave=False) as bar:
        yield bar.update


class InputErrors:
    """Names each input that cannot be read. On a terminal, many of one cause get one summary."""

    def __init__(self) -> None:
        self._causes: Counter[str] = Counter()

    def add(self, error: ImageError, message: str) -> None:
        reason = re.sub(r" \(.*\)|^\d+x\d+ ", "", error.reason)
        self._causes[reason] += 1
        if self._causes[reason] <= MAX_NAMED or not on_terminal(sys.stderr):
            tell(message)

    def summarise(self) -> None:
        causes, self._causes = self._causes, Counter()
        if causes.total() < 2 or not on_terminal(sys.stderr):
            return
        for reason, number in causes.items():
            if number > MAX_NAMED:
                tell(f"and {number - MAX_NAMED:,} more: {reason}")
        hint = " (2> errors.txt names each)" if max(causes.values()) > MAX_NAMED else ""
        tell(f"{causes.total():,} inputs could not be read{hint}")


input_errors = InputErrors()


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        match record.args:
            case (ImageError() as error,):
                input_errors.add(error, record.getMessage())
            case _:
                tell(record.getMessage())


def set_up() -> None:
    """Pass on the library's notices, and silence those of its dependencies."""
    # Take the number of any closed stream, or a file opened later would be mistaken for it.
    while (nowhere := os.open(os.devnull, os.O_RDWR)) <= STDERR:
        pass
    # Decoders written in C print to descriptor 2, on top of the errors that they raise.
    sys.stderr = open(os.dup(STDERR), "w", 1, "utf-8", "backslashreplace")  # noqa: SIM115
    if not (debugging() or "PYTHONPROFILEIMPORTTIME" in os.environ or sys._xoptions):
        os.dup2(nowhere, STDERR)
    log.addHandler(_Notices())
    log.setLevel(logging.INFO)
    logging.getLogger().addHandler(logging.NullHandler())
    os.environ.setdefault("HF_HUB_VERBOSITY", "critical")
    if not on_terminal(sys.stderr):
        os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
