"""The formats that catclf opens, told apart by content. No other decoder sees a file."""

import os
import re
from typing import NamedTuple

HEAD = 64  # bytes that settle the format


class Format(NamedTuple):
    name: str
    suffixes: str
    signature: bytes


FORMATS = [
    Format("JPEG", ".jpg .jpeg .jpe .jfif .mpo", rb"\xff\xd8\xff"),
    Format("PNG", ".png .apng", rb"\x89PNG\r\n\x1a\n"),
    Format("GIF", ".gif", rb"GIF8[79]a"),
    Format("WebP", ".webp", rb"RIFF....WEBP"),
    Format("AVIF", ".avif", rb"....ftyp(....)*avi[fs]"),
    Format("HEIC", ".heic .heif .hif", rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)"),
    Format("TIFF", ".tif .tiff", rb"II[*+]\0|MM\0[*+]"),
    Format("BMP", ".bmp", rb"BM.{13}\0\0\0"),
    Format("PPM", ".ppm .pgm .pbm .pnm", rb"P[1-6]\s+(#|\d+\s+\d+\s)"),
]
SUFFIXES = {suffix for format in FORMATS for suffix in format.suffixes.split()}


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
