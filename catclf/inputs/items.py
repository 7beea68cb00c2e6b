"""Whatever a user passes, as items: each a name, and a way to load its picture."""

import io
import math
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import IO, TYPE_CHECKING

import numpy as np
import PIL
from numpy.typing import DTypeLike
from PIL import Image

from catclf._support import addresses
from catclf._support.digests import sha256
from catclf.errors import ImageError
from catclf.frames import clips
from catclf.frames.clips import Clip
from catclf.images import stills
from catclf.images.budget import PixelBudget
from catclf.images.picture import ArrayCache, Compute, Picture, StoredImage
from catclf.inputs import course, files, folders
from catclf.inputs.files import stamp

if TYPE_CHECKING:
    from catclf._support.cache import Cache

# Raise this when any file would be read differently, so that older cached results go unused.
READING_VERSION = f"4 pillow {PIL.__version__}"

Bytes = bytes | bytearray | memoryview
ImageInput = str | os.PathLike[str] | Bytes | IO[bytes] | Image.Image | np.ndarray
# A path, a file or its bytes, pixels, or the reason why there are none.
Content = str | bytes | io.BufferedReader | np.ndarray | StoredImage | ImageError


@dataclass(frozen=True)
class Item:
    name: str
    content: Content | Callable[[], Content]
    named: bool = True  # whether the user gave that name
    time: float | None = None  # of one frame in a clip
    folder: str | None = None  # that was searched to find it
    waits: bool = True  # until other threads have left room to decode it
    rotate: int = 0  # degrees clockwise, by which it is turned before anything sees it

    @property
    def nbytes(self) -> int:
        """The memory that it holds before it is opened."""
        if isinstance(self.content, StoredImage):
            return 4 * math.prod(self.content.size)
        if isinstance(self.content, np.ndarray):
            return self.content.nbytes
        return len(self.content) if isinstance(self.content, bytes) else 0

    @contextmanager
    def still(self, cache: Cache | None = None) -> Iterator[Picture]:
        with self.open(cache) as media:
            if not isinstance(media, Picture):
                reason = "this is a clip, and not every frame may fit its label"
                raise ImageError(
                    self.name, f"{reason}; give a `time` in a table, or use `watch --collect`"
                )
            yield media

    @contextmanager
    def open(self, cache: Cache | None = None) -> Iterator[Picture | Clip]:
        """The picture or the clip; or, given a `time`, the clip's frame.

        Any fault of the input is an ImageError. What is derived from it is kept in `cache`.
        """
        content = self.content() if callable(self.content) else self.content
        if isinstance(content, str) and (image := course.named_image(content)) is not None:
            content = image
        if isinstance(content, ImageError):
            raise content
        if isinstance(content, StoredImage):
            yield Picture(content).rotated(self.rotate)
        elif isinstance(content, np.ndarray):
            picture = Picture(partial(stills.from_array, content, self.name)).rotated(self.rotate)
            if cache:
                described = f"{content.dtype} {content.shape}".encode() + content.tobytes()
                picture.cached = self._array_cache(cache, sha256(described), lambda: True)
            yield picture
        else:
            with files.seekable(content, self.name) as file, PixelBudget(self.waits) as budget:
                start = files.read_start(file, self.name)
                with clips.open_media(file, start, self.name, budget, self.rotate) as media:
                    if cache and isinstance(media, Picture):
                        before, digest = stamp(file), files.digest(file, self.name)
                        media.cached = self._array_cache(
                            cache, digest, lambda: stamp(file) == before
                        )
                    yield media if isinstance(media, Picture) else self._clip_or_frame(media)

    def unread(self) -> Picture:
        """A photo that is read when it is first needed.

        It does not wait for memory, since the clip that holds that may be waiting for its reader.
        """

        def read() -> StoredImage:
            with replace(self, waits=False).still() as picture:
                return picture.stored

        return Picture(read)

    def _array_cache(
        self, cache: Cache, content: bytes, unchanged: Callable[[], bool]
    ) -> ArrayCache:
        def look_up(name: str, dtype: DTypeLike, compute: Compute) -> np.ndarray:
            key = sha256(f"{READING_VERSION} {self.rotate} {name}".encode(), content)
            if (kept := cache.get(key)) is not None:
                return np.frombuffer(kept, dtype)
            computed = compute()
            if unchanged():
                cache.put(key, computed.tobytes())
            return computed

        return look_up

    def _clip_or_frame(self, clip: Clip) -> Picture | Clip:
        if (time := self.time) is None:
            return clip
        for frame in clip.frames:
            if frame.picture and frame.end > time + 6e-4:  # times are rounded to a millisecond
                return frame.picture
        raise ImageError(self.name, f"it has no frame at {time:g} s; check that time")


def to_item(source: ImageInput | Item | ImageError, name: str) -> Item:
    """What is in memory is copied at once, since its owner may go on to change it."""
    if isinstance(source, Item):
        return source
    if isinstance(source, ImageError):
        return Item(source.path, source)
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        if addresses.looks_like_one(path):
            reason = "this is an address; download it, or use `catclf watch`"
            return to_item(ImageError(addresses.safe_name(path), reason), name)
        return Item(path, path)
    try:
        return Item(name, _copied(source, name), named=False)
    except ImageError as error:
        return Item(name, error, named=False)


def stream_item(file: IO[bytes], name: str, head: bytes = b"") -> Item:
    """A stream, read when its turn comes. `head` is what has been read of it already."""
    if isinstance(file, io.BufferedReader) and stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        return Item(name, file)
    return Item(name, partial(files.read_limited, file, name, head))


def find_items(names: Iterable[str], avoid: Sequence[str] = ()) -> Iterator[Item]:
    """These files, and the images in these folders, except those under `avoid`."""
    for name in names:
        if not os.path.isdir(name):
            yield to_item(name, name)
            continue
        found = folders.walk(name, avoid)
        first = next(found, ImageError(name, "no images in this folder; check the path"))
        for path in chain([first], found):
            yield Item(path, path, folder=name) if isinstance(path, str) else to_item(path, name)


def _copied(source: Bytes | IO[bytes] | Image.Image | np.ndarray, name: str) -> Content:
    if isinstance(source, Bytes):
        return bytes(source)
    if isinstance(source, np.ndarray):
        return source.copy()
    if isinstance(source, Image.Image):
        # One that is not decoded yet is read as its file would be, and left as it is.
        file, undecoded = getattr(source, "fp", None), getattr(source, "tile", None)
        is_still = source.format in ("JPEG", "PNG") and not getattr(source, "is_animated", False)
        if file and undecoded and is_still:
            return files.read_all(file, name)
        return stills.from_image(source, name)
    if not hasattr(source, "read"):
        kind = type(source).__name__
        raise ImageError(name, f"{kind} is not an image; pass a path, bytes, an image or an array")
    return files.read_all(source, name)
