"""Animated GIF, WebP, PNG and AVIF, decoded by Pillow as their stills are."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import IO

from PIL import Image

from catclf.images import faults, stills
from catclf.images.picture import Picture, Stored
from catclf.video.clock import Stamped
from catclf.video.damage import Damage

# What an animated file has before its first picture. It saves opening every still twice.
MARKS = {"GIF": b"", "WebP": b"ANIM", "PNG": b"acTL", "AVIF": b"avis"}
DEFAULT_DELAY = 100  # milliseconds, as browsers show a frame that asks for 10 or fewer


def open_animation(file: IO[bytes], start: bytes, format: str, name: str) -> Image.Image | None:
    """None for a still picture."""
    if format not in MARKS or MARKS[format] not in start:
        return None
    image = stills.header(file, format, name)
    with faults.decoding(name):
        return image if getattr(image, "is_animated", False) else None


def pictures(image: Image.Image, name: str, damage: Damage) -> Iterator[Stamped]:
    with damage.noting():
        # An animated PNG may open on a placeholder, and not on its first frame.
        for index in count(int(bool(image.info.get("default_image")))):
            with faults.decoding(name):
                try:
                    image.seek(index)
                except EOFError:
                    return
                image.load()
            delay = image.info.get("duration", 0)
            picture = Picture(partial(_same, stills.decoded(image, copy=True)))
            yield Stamped(picture, None, (delay if delay > 10 else DEFAULT_DELAY) / 1000)


def _same(stored: Stored) -> Stored:
    return stored
