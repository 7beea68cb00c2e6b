"""Signs of a cut or half-copied file that its decoder would miss. Each check gives the reason."""

import os
import zlib
from collections.abc import Iterator
from typing import IO

ENDS_EARLY, ZEROS = "it ends early", "its end is only zeros"
MAX_ZEROS = 64  # that compressed pixels could plausibly end with
MEDIA_BOXES = (b"mdat", b"meta", b"moov", b"moof")


def check_png(file: IO[bytes]) -> str | None:
    for kind, start, end in png_chunks(file):
        if kind == b"IDAT":
            checksum = zlib.crc32(kind)
            for at in range(start + 8, end - 4, 1 << 20):
                checksum = zlib.crc32(file.read(min(1 << 20, end - 4 - at)), checksum)
            if file.read(4) != checksum.to_bytes(4):
                return "its pixels fail their checksum"
    return None


def check_webp(file: IO[bytes], pixels: int) -> str | None:
    """WebP has no checksum, and a blank part of the picture does compress to a few zeros."""
    at = 12
    while len(head := read_at(file, at, 8)) == 8 and any(head):
        at += 8 + (size := int.from_bytes(head[4:], "little"))
        zeros = MAX_ZEROS + pixels // (2000 if head[:4] == b"VP8 " else 200)
        if head[:4] in (b"VP8 ", b"VP8L"):
            return ZEROS if _zeros_before(file, at, zeros) else None
        if head[:4] == b"ANMF" and bytes(zeros) in read_at(file, at - size, size):
            return "a part of it is only zeros"
        at += size % 2
    return None


def check_boxes(file: IO[bytes], metadata: int | None = None) -> str | None:
    """For HEIC, AVIF and MP4. Only `metadata` bytes at the media's end may be zeros, if given."""
    media = [(kind, end) for kind, _, end in boxes(file) if kind in MEDIA_BOXES]
    if not media or media[-1][1] > file_size(file) or media[-1][0] == b"moof":
        return ENDS_EARLY
    if not any(kind == b"mdat" for kind, _ in media):
        return ENDS_EARLY
    last = max(end for kind, end in media if kind == b"mdat")
    is_zeroed = metadata is not None and _zeros_before(file, last, MAX_ZEROS + metadata)
    return ZEROS if is_zeroed else None


def png_chunks(file: IO[bytes]) -> Iterator[tuple[bytes, int, int]]:
    """(type, start, end) of each chunk. The file is left at that chunk's data."""
    at = 8
    while len(head := read_at(file, at, 8)) == 8 and head[4:].isalpha():
        yield head[4:], at, (at := at + 12 + int.from_bytes(head[:4]))
        if head[4:] == b"IEND":
            return


def boxes(file: IO[bytes]) -> Iterator[tuple[bytes, int, int]]:
    """(type, start of data, claimed end) of each top-level box of an ISO media file."""
    at = 0
    while len(head := read_at(file, at, 16)) >= 8 and any(head[4:8]):
        size, data = int.from_bytes(head[:4]), at + 8
        if size == 1:
            size, data = int.from_bytes(head[8:]), at + 16
        at = max(data, at + size) if size else file_size(file)
        yield head[4:8], data, at
        if at >= file_size(file):
            return


def file_size(file: IO[bytes]) -> int:
    return file.seek(0, os.SEEK_END)


def read_at(file: IO[bytes], at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)


def _zeros_before(file: IO[bytes], end: int, count: int) -> bool:
    return end > count and read_at(file, end - count, count) == bytes(count)
