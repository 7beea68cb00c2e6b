"""The names in a `--files-from` list."""

import os
import re
import stat
from collections.abc import Iterator
from io import FileIO

from catclf._support import text
from catclf.cli import console
from catclf.errors import OptionError, cause
from catclf.inputs.folders import resolve_written

MAX_NAME = 1 << 16  # bytes
MAX_FILE = 200_000_000  # bytes of a list that are decoded together


def batches(source: str, null: bool) -> Iterator[Iterator[str]]:
    """The names in a list, as many at a time as have arrived."""
    try:
        with FileIO(console.stdin().fileno() if source == "-" else source) as file:
            for part in _whole_names(file, source, null):
                names = map(os.fsdecode, part.split(b"\0")) if null else _lines(part, source)
                yield filter(None, names)
    except OSError as error:
        raise OptionError(f"{source}: {cause(error)}; check --files-from") from error


def _whole_names(file: FileIO, source: str, null: bool) -> Iterator[bytes]:
    status, rest = os.fstat(file.fileno()), b""
    if not null and stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE:
        yield file.readall()
    while chunk := file.read(MAX_NAME):
        data = rest + chunk
        end = 1 + max(map(data.rfind, b"\0" if null else b"\r\n"))
        if not null and b"\0" in chunk:
            raise _holds_nul(source)
        yield data[:end]
        if len(rest := data[end:]) > MAX_NAME:
            raise _too_long(source)
    yield rest


def _lines(data: bytes, source: str) -> Iterator[str]:
    listed, encoding = text.decode(data)
    if "\0" in listed:
        raise _holds_nul(source)
    for line in re.finditer("[^\r\n]+", listed):
        if len(line[0]) > MAX_NAME:
            raise _too_long(source)
        if line[0].strip():
            yield resolve_written(line[0].removeprefix("\ufeff"), encoding)


def _holds_nul(source: str) -> OptionError:
    remedy = "add -0 if they end the names; or, if it is UTF-16, pass it as a file"
    return OptionError(f"{source}: the list holds NUL bytes; {remedy}")


def _too_long(source: str) -> OptionError:
    return OptionError(f"{source}: a name is over 64 KB; check that this is a list of paths")
