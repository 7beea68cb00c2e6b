"""The formats that catclf opens, told apart by content. No other decoder sees a file."""

import os
import re
from typing import NamedTuple

HEAD = 1024  # bytes that settle the format


class Format(NamedTuple):
    name: str
    suffixes: str
    signature: bytes
    demuxer: str = ""  # FFmpeg's name, for a clip


RAW = Format(
    "camera raw",
    ".dng .cr2 .cr3 .crw .nef .nrw .arw .sr2 .srf .raf .orf .rw2 .rwl .pef .srw .3fr .iiq .x3f",
    rb"II\*\0....CR\x02|....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0|II\x1a\0\0\0HEAPCCDR",
)
STILLS = [
    Format("JPEG", ".jpg .jpeg .jpe .jfif .mpo", rb"\xff\xd8\xff"),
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
JPEG_STREAM = Format("MJPEG", ".mjpeg .mjpg", rb"(?!)", "mjpeg")  # it begins as one JPEG does
CLIPS = [
    Format("MP4, MOV", ".mp4 .m4v .mov .3gp", rb"....(ftyp(?!M4[ABP])|moov|mdat|wide\0)", "mov"),
    Format("AVI", ".avi", rb"RIFF....AVI ", "avi"),
    Format("MKV, WebM", ".mkv .webm", rb"\x1a\x45\xdf\xa3", "matroska"),
    Format("MPEG-TS", ".mts .m2ts", rb"(?=.*\0)((G.{187}){3}G|(.{4}G.{187}){3})", "mpegts"),
    JPEG_STREAM,
    Format("multipart MJPEG", "", rb"(?i)\s*--[^\0]{1,200}content-type: *image/jpeg", "mpjpeg"),
]
FORMATS = STILLS + CLIPS
# Photos and clips that catclf cannot read. In a folder they are named, not passed over.
UNREAD = ".jp2 .j2k .jxr .wdp .psd .exr .tga .wmv .asf .flv .mpg .mpeg .vob .ogv .h264 .h265 .dav"
SUFFIXES = {suffix for format in FORMATS for suffix in format.suffixes.split()} | {*UNREAD.split()}


def identify(head: bytes, name: str) -> Format | None:
    found = next((f for f in FORMATS if re.match(f.signature, head, re.DOTALL)), None)
    # Most raw files begin as any TIFF does.
    return RAW if found and found.name == "TIFF" and suffix(name) in RAW.suffixes.split() else found


def streamed(head: bytes, name: str) -> Format | None:
    """The format of a pipe that can be followed as it comes."""
    found = identify(head, name)
    if found and found.name == "JPEG":
        return JPEG_STREAM
    indexed_late = found and found.demuxer == "mov" and b"moov" not in head
    return found if found and found.demuxer and not indexed_late else None


def suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def is_media(path: str) -> bool:
    """Whether a file in a folder is meant as a photo or clip, by its suffix or its content."""
    if suffix(path) in SUFFIXES:
        return True
    try:
        with open(path, "rb") as file:
            return identify(file.read(HEAD), path) is not None
    except OSError:
        return False
