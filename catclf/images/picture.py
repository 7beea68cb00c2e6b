"""An upright picture, and views of all or part of it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from PIL import Image, ImageStat

from catclf.images import colour

Box = tuple[float, float, float, float]  # left, top, right and bottom, as fractions of the picture
WHOLE: Box = (0, 0, 1, 1)

# A picture is decoded at 1/2, 1/4 or 1/8 size, where its format allows, as long as that leaves a
# view twice its side, or else this many pixels.
MIN_DECODED_SIDE = 448
MIN_SHARED_SIDE = 1024  # of a decoding that serves every view: enough for crops a quarter as wide

TRANSPOSES = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
QUARTER_TURN = {
    1: 6,
    6: 3,
    3: 8,
    8: 1,
    2: 7,
    7: 4,
    4: 5,
    5: 2,
}  # each orientation, turned clockwise


class Shot(NamedTuple):
    """Which camera took a picture, and when."""

    camera: str
    time: datetime


@dataclass(frozen=True)
class StoredImage:
    """A picture as its file holds it: not yet upright, nor in sRGB."""

    size: tuple[int, int]
    # Given a reduction of 1, 2, 4 or 8: the opaque pixels, and the true width and height in them.
    decode: Callable[[int], tuple[Image.Image, tuple[float, float]]]
    reducible: bool = False
    orientation: int = 1
    profile: object = None
    shot: Callable[[], Shot | None] = lambda: None


Compute = Callable[[], np.ndarray]
# Given a name, a type and a way to compute a flat array from the picture, gives that array.
ArrayCache = Callable[[str, DTypeLike, Compute], np.ndarray]


class Picture:
    """Nothing is decoded until a view needs it, and then only as finely as that view needs."""

    def __init__(self, read: StoredImage | Callable[[], StoredImage]) -> None:
        self.cached: ArrayCache = lambda name, dtype, compute: compute()
        self._read = read
        self._rasters: dict[int, tuple[Image.Image, Box]] = {}
        self._views: dict[tuple[tuple[int, int], Box], Image.Image] = {}
        self._derived: dict[str, np.ndarray] = {}

    @cached_property
    def stored(self) -> StoredImage:
        return self._read() if callable(self._read) else self._read

    @property
    def size(self) -> tuple[int, int]:
        width, height = self.stored.size
        return (height, width) if self.stored.orientation >= 5 else (width, height)

    def view(self, side: int, box: Box = WHOLE, short: int | None = None) -> np.ndarray:
        """That part in bytes of sRGB, resized to a square, or to `short` on the shorter side."""
        shape = (side, short or side) if self.size[0] >= self.size[1] else (short or side, side)
        return np.asarray(colour.to_srgb(self._resized(shape, box), self.stored.profile))

    def whole(self) -> Image.Image:
        """All of it, upright and in sRGB."""
        return colour.to_srgb(self._raster(1)[0], self.stored.profile)

    def rotated(self, degrees: int) -> Picture:
        """The picture turned clockwise, by a multiple of 90 degrees."""

        def read() -> StoredImage:
            orientation = self.stored.orientation
            for _ in range(int(degrees) // 90):
                orientation = QUARTER_TURN[orientation]
            return replace(self.stored, orientation=orientation)

        return Picture(read) if degrees else self

    def part(self, zone: Box, hidden: Sequence[Box]) -> Picture:
        """That zone as a picture of its own, with those boxes painted in the rest's mean colour."""

        def decode(reduction: int) -> tuple[Image.Image, tuple[float, float]]:
            image, (x, y, w, h) = self._raster(reduction)

            def corners(box: Box) -> tuple[int, int, int, int]:
                left, top = int(x + box[0] * w + 1e-6), int(y + box[1] * h + 1e-6)
                right, bottom = (math.ceil(e - 1e-6) for e in (x + box[2] * w, y + box[3] * h))
                return left, top, max(right, left + 1), max(bottom, top + 1)

            if hidden:
                image = _painted(image, list(map(corners, hidden)), corners(zone))
            part = image if zone == WHOLE else image.crop(corners(zone))
            return part, part.size

        (width, height), (left, top, right, bottom) = self.size, zone
        size = max(1, round(width * (right - left))), max(1, round(height * (bottom - top)))
        return Picture(
            StoredImage(size, decode, self.stored.reducible, profile=self.stored.profile)
        )

    def decoded_once(self) -> Picture:
        """The same picture, for many views. Decoding it small would cost nearly as much again."""
        return self._shared if min(self.size) >= 2 * MIN_SHARED_SIDE else self

    @cached_property
    def _shared(self) -> Picture:
        stored, least = self.stored, self._reduction(min(self.size) / MIN_SHARED_SIDE)
        decode = cache(stored.decode)

        def reduced(reduction: int) -> tuple[Image.Image, tuple[float, float]]:
            (image, (width, height)), by = decode(least), max(1, reduction // least)
            return image.reduce(by) if by > 1 else image, (width / by, height / by)

        return Picture(replace(stored, decode=reduced, reducible=True))

    def stripped_view(self, side: int) -> np.ndarray | None:
        """What a copy shows that has lost its orientation and profile, if that differs."""
        if (orientation := self.stored.orientation) not in TRANSPOSES and not self.stored.profile:
            return None
        image = self._resized((side, side), WHOLE)
        if orientation in TRANSPOSES:
            image = image.transpose(TRANSPOSES[{6: 8, 8: 6}.get(orientation, orientation)])
        return np.asarray(image.convert("RGB"))

    def derived(self, name: str, dtype: DTypeLike, compute: Compute) -> np.ndarray:
        """A flat array that depends only on the picture and `name`, computed at most once."""
        if name not in self._derived:
            self._derived[name] = self.cached(name, dtype, compute)
        return self._derived[name]

    def _resized(self, shape: tuple[int, int], box: Box) -> Image.Image:
        if (shape, box) not in self._views:
            (width, height), (left, top, right, bottom) = self.size, box
            pixels = min(width * (right - left), height * (bottom - top))
            spare = pixels / min(2 * max(shape), MIN_DECODED_SIDE)
            image, (x, y, w, h) = self._raster(self._reduction(spare))
            part = (x + left * w, y + top * h, x + right * w, y + bottom * h)
            self._views[shape, box] = image.resize(shape, Image.Resampling.BICUBIC, part)
        return self._views[shape, box]

    def _reduction(self, most: float) -> int:
        return next((r for r in (8, 4, 2) if r <= most and self.stored.reducible), 1)

    def _raster(self, reduction: int) -> tuple[Image.Image, Box]:
        """The upright pixels, and the picture's left, top, width and height in them.

        A reduced picture may use only part of its last column and row.
        """
        if reduction not in self._rasters:
            image, (width, height) = self.stored.decode(reduction)
            if (orientation := self.stored.orientation) in TRANSPOSES:
                image = image.transpose(TRANSPOSES[orientation])
                width, height = (height, width) if orientation >= 5 else (width, height)
            left = image.width - width if orientation in (2, 3, 6, 7) else 0
            top = image.height - height if orientation in (3, 4, 7, 8) else 0
            self._rasters[reduction] = image, (left, top, width, height)
        return self._rasters[reduction]


def _painted(
    image: Image.Image, boxes: list[tuple[int, int, int, int]], zone: tuple[int, int, int, int]
) -> Image.Image:
    painted, shown = image.copy(), Image.new("1", image.size, 1)
    for box in boxes:
        shown.paste(0, box)
    samples = (own.crop(zone).resize((64, 64), Image.Resampling.NEAREST) for own in (image, shown))
    colour = tuple(map(round, ImageStat.Stat(*samples).mean))
    for box in boxes:
        painted.paste(colour, box)
    return painted
