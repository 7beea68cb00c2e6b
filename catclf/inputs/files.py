"""The bytes of a file or a pipe, and what identifies them."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from catclf.errors import ImageError
from catclf.frames import clips, containers
from catclf.images import faults, formats

MAX_PIPED_BYTES = 400_000_000
PROBE_BYTES = 1 << 20  # bytes in which FFmpeg finds a format, if there is one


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
            yield io.BytesIO(read_limited(io.BufferedReader(file), name))
        elif status.st_size > clips.START_BYTES:
            yield io.BufferedReader(file)
        else:  # in one read, because threads wait for the GIL after every system call
            with faults.decoding(name):
                data = file.read(status.st_size)
                data += file.readall() if len(data) < status.st_size else b""
            yield io.BytesIO(data)


def read_start(file: IO[bytes], name: str) -> bytes:
    if isinstance(file, io.BytesIO):
        return file.getvalue()
    with faults.decoding(name):
        file.seek(0)
        return file.read(clips.START_BYTES)


def read_all(file: IO[bytes], name: str) -> bytes:
    with faults.decoding(name):
        if not file.seekable():
            return read_limited(file, name)
        file.seek(0)
        return file.read()


def read_limited(file: IO[bytes], name: str, head: bytes = b"") -> bytes:
    with faults.decoding(name):
        head += file.read(formats.HEAD_BYTES)
        if not formats.identify(head, name):  # refuse an endless pipe of something else quickly
            head += b"" if containers.is_text(head) else file.read(PROBE_BYTES)
            if head and not clips.may_be_clip(head, name):
                raise faults.unknown_format(name)
        data = head + file.read(MAX_PIPED_BYTES)
        if file.read(1):
            problem = f"over {MAX_PIPED_BYTES // 1_000_000} MB came through a pipe"
            raise ImageError(name, f"{problem}; pass it as a file, or use `watch`")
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
