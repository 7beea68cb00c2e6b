"""The still formats that catclf opens, told apart by content. No other decoder sees a file."""

import os
import re
from typing import NamedTuple

HEAD_BYTES = 1024  # bytes that settle the format


class Format(NamedTuple):
    name: str
    suffixes: str
    signature: bytes


RAW = Format(
    "camera raw",
    ".dng .cr2 .cr3 .crw .nef .nrw .arw .sr2 .srf .raf .orf .rw2 .rwl .pef .srw .3fr .iiq .x3f",
    rb"II\*\0....CR\x02|....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0|II\x1a\0\0\0HEAPCCDR",
)
JPEG = Format("JPEG", ".jpg .jpeg .jpe .jfif .mpo", rb"\xff\xd8\xff")
FORMATS = [
    JPEG,
    Format("PNG", ".png .apng", rb"\x89PNG\r\n\x1a\n"),
    Format("GIF", ".gif", rb"GIF8[79]a"),
    Format("WebP", ".webp", rb"RIFF....WEBP"),
    Format("AVIF", ".avif", rb"....ftyp(....){0,13}avi[fs]"),
    Format("HEIC", ".heic .heif .hif", rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)"),
    Format("JPEG XL", ".jxl", rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n"),
    RAW,
    Format("TIFF", ".tif .tiff", rb"II[*+]\0|MM\0[*+]"),
    Format("BMP", ".bmp", rb"BM.{13}\0\0\0"),
    Format("PPM", ".ppm .pgm .pbm .pnm", rb"P[1-6]\s+(#|\d+\s*#|\d+\s+\d+[\s#])"),
]
# Photos that catclf cannot read. In a folder they are named, not passed over.
UNSUPPORTED = ".jp2 .j2k .jxr .wdp .psd .exr .tga"
SUFFIXES = set(" ".join([UNSUPPORTED, *(format.suffixes for format in FORMATS)]).split())


def identify(head: bytes, name: str) -> Format | None:
    found = next((f for f in FORMATS if re.match(f.signature, head, re.DOTALL)), None)
    # Most raw files begin as any TIFF does.
    return RAW if found and found.name == "TIFF" and suffix(name) in RAW.suffixes.split() else found


def suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()
