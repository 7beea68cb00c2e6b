"""What to say when a picture cannot be read, and the limits that it must keep to."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from PIL import Image, UnidentifiedImageError

from catclf._support import extras
from catclf.errors import CatclfError, ImageError, SetupError, cause

MAX_PIXELS = 250_000_000
TOO_LARGE = f"over the {MAX_PIXELS // 1_000_000} megapixel limit; shrink it"


def check_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(name, f"{width}x{height} is {TOO_LARGE}")


def opened(name: str, open_header: Callable[[], Image.Image]) -> Image.Image:
    """Under our limit on pixels, and not Pillow's, which is changed only if it is in the way."""
    with decoding(name):
        try:
            image = open_header()
        except Image.DecompressionBombError:
            # Pillow refuses twice its setting, which is global.
            Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS // 2)
            image = open_header()
    check_size(name, *image.size)
    return image


def damaged(name: str, why: str) -> ImageError:
    return ImageError(name, f"damaged or truncated ({why}); copy or export it again")


def unknown_format(name: str) -> ImageError:
    return ImageError(name, "not an image that catclf reads, nor a clip; convert it to JPEG or MP4")


def unreachable(name: str, error: OSError) -> ImageError:
    if os.path.islink(name) and not os.path.exists(name):
        remedy = "restore its target, or remove it"
        return ImageError(name, f"{cause(error)} behind this link; {remedy}")
    check = "path and its permissions" if name == name.strip() else "space around the name"
    return ImageError(name, f"{cause(error)}; check the {check}")


def library(module: str, what: str, name: str) -> Any:
    """An optional decoder, imported when a file needs it."""
    try:
        extras.require(f"reading {what}", module)
    except SetupError as error:
        raise ImageError(name, str(error)) from error
    return import_module(module)


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Blame the file for what fails inside. So put only a library's calls there, never our code."""
    try:
        yield
    except CatclfError:
        raise
    except Image.DecompressionBombError as error:
        raise ImageError(name, f"it is {TOO_LARGE}") from error
    except MemoryError as error:
        raise ImageError(name, "not enough memory to decode it; shrink it first") from error
    except UnidentifiedImageError as error:
        raise damaged(name, "its header makes no sense") from error
    except Exception as error:  # decoders raise nearly every type on damaged input
        if isinstance(error, OSError) and error.errno:
            raise unreachable(name, error) from error
        raise damaged(name, cause(error)) from error
