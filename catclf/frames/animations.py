"""Animated GIF, WebP, PNG and AVIF, decoded by Pillow as their stills are."""

from collections.abc import Iterator
from itertools import count
from typing import IO

from PIL import Image

from catclf.frames.clock import TimedPicture
from catclf.frames.damage import Damage
from catclf.images import faults, stills
from catclf.images.picture import Picture

# What an animated file has before its first picture. It saves opening every still twice.
ANIMATION_MARKS = {"GIF": b"", "WebP": b"ANIM", "PNG": b"acTL", "AVIF": b"avis"}
DEFAULT_DELAY = 100  # milliseconds, as browsers show a frame that asks for 10 or fewer


def open_animation(file: IO[bytes], start: bytes, format: str, name: str) -> Image.Image | None:
    """None for a still picture."""
    if format not in ANIMATION_MARKS or ANIMATION_MARKS[format] not in start:
        return None
    image = stills.header(file, format, name)
    with faults.decoding(name):
        return image if getattr(image, "is_animated", False) else None


def pictures(image: Image.Image, name: str, damage: Damage) -> Iterator[TimedPicture]:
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
            picture = Picture(stills.decoded(image, copy=True))
            yield TimedPicture(picture, None, (delay if delay > 10 else DEFAULT_DELAY) / 1000)
