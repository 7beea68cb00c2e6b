"""The image formats that catclf opens, told apart by content. No other decoder sees a file."""

import ctypes
import os
import re
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import IO, NamedTuple

from PIL import ImageFile, _imaging

HEAD = 64  # bytes that settle the format


class Format(NamedTuple):
    name: str
    suffixes: str
    signature: bytes
    decoder: str

    def open(self, file: IO[bytes]) -> ImageFile.ImageFile:
        """Read the header. A decoder is imported only when a file needs it."""
        if self.name == "TIFF":
            _silence_libtiff()
        module, _, name = self.decoder.rpartition(".")
        image: ImageFile.ImageFile = getattr(import_module(module), name)(file)
        return image


FORMATS = [
    Format(
        "JPEG",
        ".jpg .jpeg .jpe .jfif .mpo",
        rb"\xff\xd8\xff",
        "PIL.JpegImagePlugin.JpegImageFile",
    ),
    Format("PNG", ".png .apng", rb"\x89PNG\r\n\x1a\n", "PIL.PngImagePlugin.PngImageFile"),
    Format("GIF", ".gif", rb"GIF8[79]a", "PIL.GifImagePlugin.GifImageFile"),
    Format("WebP", ".webp", rb"RIFF....WEBP", "PIL.WebPImagePlugin.WebPImageFile"),
    Format("AVIF", ".avif", rb"....ftyp(....)*avi[fs]", "PIL.AvifImagePlugin.AvifImageFile"),
    Format(
        "HEIC",
        ".heic .heif .hif",
        rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
        "pillow_heif.HeifImageFile",
    ),
    Format("TIFF", ".tif .tiff", rb"II[*+]\0|MM\0[*+]", "PIL.TiffImagePlugin.TiffImageFile"),
    Format("BMP", ".bmp", rb"BM.{13}\0\0\0", "PIL.BmpImagePlugin.BmpImageFile"),
    Format(
        "PPM",
        ".ppm .pgm .pbm .pnm",
        rb"P[1-6]\s+(#|\d+\s+\d+\s)",
        "PIL.PpmImagePlugin.PpmImageFile",
    ),
]
SUFFIXES = {suffix for format in FORMATS for suffix in format.suffixes.split()}


@cache
def _silence_libtiff() -> None:
    """It prints to stderr about a damaged file, on top of the error that Pillow raises."""
    with suppress(OSError, AttributeError):  # a build that hides the symbol stays noisy
        ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler(None)


def identify(head: bytes) -> Format | None:
    return next((f for f in FORMATS if re.match(f.signature, head, re.DOTALL)), None)


def is_image(path: str) -> bool:
    """Whether a file found in a folder is meant as an image, by its suffix or by its content."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix in SUFFIXES:
        return True
    try:
        with open(path, "rb") as file:
            format = identify(file.read(HEAD))
    except OSError:
        return False
    # Camera raw files (.dng, .nef, .cr2) begin like a TIFF.
    return format is not None and not (suffix and format.name == "TIFF")
