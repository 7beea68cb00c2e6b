"""The bytes of a file or a pipe, and what identifies them."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from catclf.errors import ImageError
from catclf.images import faults, formats
from catclf.video import clips, containers

MAX_PIPED_BYTES = 400_000_000
AT_ONCE = clips.START  # bytes of a file that are read in one go
PROBED = 1 << 20  # bytes in which FFmpeg finds a format, if there is one


@contextmanager
def seekable(content: str | bytes | IO[bytes], name: str) -> Iterator[IO[bytes]]:
    if not isinstance(content, str):
        yield io.BytesIO(content) if isinstance(content, bytes) else content
        return
    with faults.decoding(name):
        file = open(content, "rb", buffering=0)  # noqa: SIM115
        status = os.fstat(file.fileno())
    with file:
        if not stat.S_ISREG(status.st_mode):
            yield io.BytesIO(poured(io.BufferedReader(file), name))
        elif status.st_size > AT_ONCE:
            yield io.BufferedReader(file)
        else:  # threads trade the GIL at every system call
            with faults.decoding(name):
                data = file.read(status.st_size)
                data += file.readall() if len(data) < status.st_size else b""
            yield io.BytesIO(data)


def start_of(file: IO[bytes], name: str) -> bytes:
    if isinstance(file, io.BytesIO):
        return file.getvalue()
    with faults.decoding(name):
        file.seek(0)
        return file.read(AT_ONCE)


def drained(file: IO[bytes], name: str) -> bytes:
    with faults.decoding(name):
        if not file.seekable():
            return poured(file, name)
        file.seek(0)
        return file.read()


def poured(file: IO[bytes], name: str, head: bytes = b"") -> bytes:
    with faults.decoding(name):
        head += file.read(formats.HEAD)
        if not formats.identify(head, name):  # refuse an endless pipe of something else quickly
            head += b"" if containers.is_text(head) else file.read(PROBED)
            if head and not clips.may_be_clip(head, name):
                raise faults.unknown_format(name)
        data = head + file.read(MAX_PIPED_BYTES)
        if file.read(1):
            limit = MAX_PIPED_BYTES // 1_000_000
            raise ImageError(
                name, f"over {limit} MB came through a pipe; pass it as a file, or use `watch`"
            )
    return data


def stamp(file: IO[bytes]) -> tuple[int, ...]:
    """Numbers that change whenever the file does."""
    if isinstance(file, io.BytesIO):
        return ()
    status = os.fstat(file.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def digest(file: IO[bytes], name: str) -> bytes:
    import hashlib

    with faults.decoding(name):
        file.seek(0)
        return hashlib.file_digest(cast("io.BufferedReader", file), "sha256").digest()
