"""The names in a `--files-from` list."""

import codecs
import os
import re
from collections.abc import Iterator

from catclf.cli import console
from catclf.errors import OptionError, cause
from catclf.inputs.folders import resolve_written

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
                *names, rest = re.split(b"\0" if null else b"[\r\n]", rest + chunk)
                yield _decode(names, null)
                if len(rest) > CHUNK:
                    raise OptionError(f"{source}: a name is over 64 KB; is this a list of paths?")
            yield _decode([rest], null)
    except OSError as error:
        raise OptionError(f"{source}: {cause(error)}; check --files-from") from error


def _decode(names: list[bytes], null: bool) -> list[str]:
    if null:
        return [os.fsdecode(name) for name in names if name]
    lines = (name.removeprefix(codecs.BOM_UTF8) for name in names)  # as Windows editors save them
    return [resolve_written(os.fsdecode(line)) for line in lines if line.strip()]
