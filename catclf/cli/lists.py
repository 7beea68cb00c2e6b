"""The names in a `--files-from` list."""

import codecs
import os
from collections.abc import Iterator

from catclf.cli import console
from catclf.errors import OptionError, cause

CHUNK = 1 << 16  # bytes of a list read at a time, and so also the longest name


def batches(source: str, null: bool) -> Iterator[list[str]]:
    """The names in a list, as many at a time as have arrived."""
    try:
        with open(console.stdin().fileno() if source == "-" else source, "rb", buffering=0) as file:
            rest = b""
            while chunk := file.read(CHUNK):
                if not null and b"\0" in chunk:
                    raise OptionError(
                        f"{source}: the list holds NUL bytes; add -0 if they end the names, "
                        "or save it as UTF-8 if it is UTF-16"
                    )
                *names, rest = (rest + chunk).split(b"\0" if null else b"\n")
                yield _decode(names, null)
                if len(rest) > CHUNK:
                    raise OptionError(f"{source}: a name is over 64 KB; is this a list of paths?")
            yield _decode([rest], null)
    except OSError as error:
        raise OptionError(f"{source}: {cause(error)}; check --files-from") from error


def _decode(names: list[bytes], null: bool) -> list[str]:
    if not null:  # as Windows editors save a list
        lines = (name.removeprefix(codecs.BOM_UTF8).removesuffix(b"\r") for name in names)
        names = [line for line in lines if not line.isspace()]
    return [os.fsdecode(name) for name in names if name]
