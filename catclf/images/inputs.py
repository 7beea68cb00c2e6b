"""Whatever a user passes, as items: each a name, and a way to load its picture."""

import io
import math
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import IO, TYPE_CHECKING, cast

import numpy as np
import PIL
from numpy.typing import DTypeLike
from PIL import Image

from catclf._support.digests import sha256
from catclf._support.escaping import without_password
from catclf.errors import ImageError
from catclf.images import faults, folders, formats, jpeg, stills, uncommon
from catclf.images.budget import Claim
from catclf.images.clips import Clip
from catclf.images.picture import Compute, Memory, Picture, Stored

if TYPE_CHECKING:
    from catclf._support.cache import Cache

MAX_PIPED_BYTES = 400_000_000
AT_ONCE = 16_000_000  # bytes of a file that are read in one go; a stream's first JPEG must fit
# Raise this when any file would be read differently, to retire what users have cached.
READING_VERSION = f"2 pillow {PIL.__version__}"

READERS = {
    "TIFF": uncommon.read_tiff,
    "camera raw": uncommon.read_raw,
    "JPEG XL": uncommon.read_jxl,
}

Bytes = bytes | bytearray | memoryview
Source = str | os.PathLike[str] | Bytes | IO[bytes] | Image.Image | np.ndarray
# A path, a file or its bytes, pixels, or the reason why there are none.
Content = str | bytes | io.BufferedReader | np.ndarray | Stored | ImageError


@dataclass(frozen=True)
class Item:
    name: str
    content: Content | Callable[[], Content]
    named: bool = True  # whether the user gave that name
    time: float | None = None  # of one frame in a clip
    folder: str | None = None  # that was searched to find it

    @property
    def nbytes(self) -> int:
        """The memory that it holds before it is opened."""
        if isinstance(self.content, Stored):
            return 4 * math.prod(self.content.size)
        if isinstance(self.content, np.ndarray):
            return self.content.nbytes
        return len(self.content) if isinstance(self.content, bytes) else 0

    @contextmanager
    def still(self, cache: "Cache | None" = None) -> Iterator[Picture]:
        """The picture, or for a clip the frame at `time`."""
        with self.open(cache) as media:
            if isinstance(media, Picture):
                yield media
            elif (time := self.time) is None:
                reason = "a clip, whose label may not hold for each frame; use `watch --save`"
                raise ImageError(self.name, reason)
            elif frame := next((f for f in media.frames() if (f.time or 0) >= time - 1e-3), None):
                yield frame
            else:
                raise faults.damaged(self.name, "it has become shorter")

    @contextmanager
    def open(self, cache: "Cache | None" = None) -> Iterator[Picture | Clip]:
        """Any fault of the input is an ImageError. What is derived from it is kept in `cache`."""
        content = self.content() if callable(self.content) else self.content
        if isinstance(content, ImageError):
            raise content
        if isinstance(content, Stored):
            yield Picture(lambda: content)
        elif isinstance(content, np.ndarray):
            picture = Picture(partial(stills.from_array, content, self.name))
            if cache:
                described = f"{content.dtype} {content.shape}".encode() + content.tobytes()
                picture.memory = _memory(cache, sha256(described), lambda: True)
            yield picture
        else:
            with _seekable(content, self.name) as file, Claim() as claim:
                start = _start_of(file, self.name)
                format = _format_of(start[: formats.HEAD], self.name)
                if format.name == "JPEG" and jpeg.is_stream(start, self.name):
                    format = formats.JPEG_STREAM
                if format.demuxer:
                    yield Clip(file, format, self.name, claim)
                    return
                picture = Picture(partial(_read, file, format, self.name, claim))
                if cache:
                    before, hashed = stamp(file), digest(file, self.name)
                    picture.memory = _memory(cache, hashed, lambda: stamp(file) == before)
                yield picture


def item_of(source: "Source | Item | ImageError", name: str) -> Item:
    """What is in memory is copied at once, since its owner may go on to change it."""
    if isinstance(source, Item):
        return source
    if isinstance(source, ImageError):
        return Item(source.path, source)
    if isinstance(source, str | os.PathLike):
        return Item(os.fspath(source), os.fspath(source))
    try:
        return Item(name, _copied(source, name), named=False)
    except ImageError as error:
        return Item(name, error, named=False)


def piped(file: IO[bytes], name: str, head: bytes = b"") -> Item:
    """A stream, read when its turn comes. `head` is what has been read of it already."""
    if isinstance(file, io.BufferedReader) and stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        return Item(name, file)
    return Item(name, partial(_poured, file, name, head))


def found_in(names: Iterable[str], avoid: str | None = None) -> Iterator[Item]:
    """The files with these names, and the images in the folders with these names, bar `avoid`."""
    for name in names:
        if re.match(r"\w{2,}://", name) and not os.path.lexists(name):
            reason = "this is an address; download it, or use `catclf watch`"
            yield item_of(ImageError(without_password(name), reason), name)
            continue
        if not os.path.isdir(name):
            yield Item(name, name)
            continue
        found = folders.walk(name, avoid)
        first = next(found, ImageError(name, "no images in this folder; check the path"))
        for path in chain([first], found):
            yield Item(path, path, folder=name) if isinstance(path, str) else item_of(path, name)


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


def _start_of(file: IO[bytes], name: str) -> bytes:
    if isinstance(file, io.BytesIO):
        return file.getvalue()
    with faults.decoding(name):
        file.seek(0)
        return file.read(AT_ONCE)


def _read(file: IO[bytes], format: formats.Format, name: str, claim: Claim) -> Stored:
    if format.name == "JPEG":
        return jpeg.read(_drained(file, name), name, claim)
    if reader := READERS.get(format.name):
        return reader(file, name, claim)
    return stills.read(file, format.name, name, claim)


def _memory(cache: "Cache", content: bytes, unchanged: Callable[[], bool]) -> Memory:
    def recall(name: str, dtype: DTypeLike, compute: Compute) -> np.ndarray:
        key = sha256(f"{READING_VERSION} {name}".encode(), content)
        if (kept := cache.get(key)) is not None:
            return np.frombuffer(kept, dtype)
        fresh = compute()
        if unchanged():
            cache.put(key, fresh.tobytes())
        return fresh

    return recall


@contextmanager
def _seekable(content: str | bytes | IO[bytes], name: str) -> Iterator[IO[bytes]]:
    if not isinstance(content, str):
        yield io.BytesIO(content) if isinstance(content, bytes) else content
        return
    with faults.decoding(name):
        file = open(content, "rb", buffering=0)  # noqa: SIM115
        status = os.fstat(file.fileno())
    with file:
        if not stat.S_ISREG(status.st_mode):
            yield io.BytesIO(_poured(io.BufferedReader(file), name))
        elif status.st_size > AT_ONCE:
            yield io.BufferedReader(file)
        else:  # threads trade the GIL at every system call
            with faults.decoding(name):
                data = file.read(status.st_size)
                data += file.readall() if len(data) < status.st_size else b""
            yield io.BytesIO(data)


def _drained(file: IO[bytes], name: str) -> bytes:
    with faults.decoding(name):
        if not file.seekable():
            return _poured(file, name)
        file.seek(0)
        return file.read()


def _poured(file: IO[bytes], name: str, head: bytes = b"") -> bytes:
    with faults.decoding(name):
        head += file.read(formats.HEAD)
        _format_of(head, name)
        data = head + file.read(MAX_PIPED_BYTES)
        if file.read(1):
            limit = MAX_PIPED_BYTES // 1_000_000
            raise ImageError(
                name, f"over {limit} MB came through a pipe; pass it as a file, or use `watch`"
            )
    return data


def _format_of(head: bytes, name: str) -> formats.Format:
    if not head:
        raise ImageError(name, "the file is empty; copy or export it again")
    if format := formats.identify(head, name):
        return format
    raise ImageError(name, "not an image that catclf reads, nor a clip; convert it to JPEG or MP4")


def _copied(source: Bytes | IO[bytes] | Image.Image | np.ndarray, name: str) -> Content:
    if isinstance(source, Bytes):
        return bytes(source)
    if isinstance(source, np.ndarray):
        return source.copy()
    if isinstance(source, Image.Image):
        # One that is not decoded yet is read as its file would be, and left as it is.
        file, undecoded = getattr(source, "fp", None), getattr(source, "tile", None)
        if file and undecoded and source.format in ("JPEG", "PNG") and source.tell() == 0:
            return _drained(file, name)
        return stills.from_image(source, name)
    if not hasattr(source, "read"):
        kind = type(source).__name__
        raise ImageError(name, f"{kind} is not an image; pass a path, bytes, an image or an array")
    return _drained(source, name)
