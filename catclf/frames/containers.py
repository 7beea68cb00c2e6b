"""The containers that FFmpeg may choose among, and the signs that one has been cut short."""

import math
import re
from typing import IO

from catclf.images import formats, truncation
from catclf.images.truncation import ENDS_EARLY, file_size, read_at

# None of these opens another file or an address, as a playlist would.
DEMUXERS = (
    "asf,avi,dhav,dv,flv,h264,hevc,ifv,ivf,live_flv,m4v,matroska,mov,mpeg,mpegts,mpegvideo,mxf,"
    "nut,obu,ogg,rm,vvc,wtv,yuv4mpegpipe"
)
JPEG_STREAM, MULTIPART = "mjpeg", "mpjpeg"  # neither has timestamps
STATING_LENGTH = ("asf", "avi", "flv", "matroska", "mov", "mxf")  # for the rest, FFmpeg guesses it
SUFFIXES = {".3g2", ".3gp", ".asf", ".avi", ".dav", ".dv", ".flv", ".m2ts", ".m4v", ".mjpeg"}
SUFFIXES |= {".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".vob"}
SUFFIXES |= {".webm", ".wmv", ".264", ".265", ".h264", ".h265", ".hevc"}
ANY_SUFFIX = SUFFIXES | {".mod", ".tod", ".ts"}  # source code has these too

ISO = rb"....(ftyp(?!M4[ABP])|moov|mdat|wide\0)|\0\0..(free|skip)"
AVI, MATROSKA = rb"RIFF....AVI ", b"\x1a\x45\xdf\xa3"
ASF_PROPERTIES = b"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11"


def is_text(head: bytes) -> bool:
    """Then there is no need to ask FFmpeg, which takes a while to load."""
    return not re.search(rb"[\0-\x08]", head) and not jpeg_demuxer(head)


def is_known(head: bytes) -> bool:
    """Whether it begins as a clip does, even if it is too damaged to open."""
    return any(re.match(start, head, re.DOTALL) for start in (ISO, AVI, MATROSKA))


def jpeg_demuxer(head: bytes) -> str | None:
    """FFmpeg's probe would wait for more of these, and also finds JPEGs inside any document."""
    if re.match(formats.JPEG.signature, head):
        return JPEG_STREAM
    multipart = rb"(?is)\s*--[^\0]{1,200}content-type: *image/jpe?g"
    return MULTIPART if re.match(multipart, head) else None


def is_streamable(head: bytes) -> bool:
    """Whether it can be followed as it comes. Most MP4s have their index at the end."""
    indexed_late = re.match(ISO, head, re.DOTALL) and b"moov" not in head
    other = formats.identify(head, "") or indexed_late or is_text(head)
    return bool(jpeg_demuxer(head) or not other)


def cut_file(file: IO[bytes], head: bytes) -> str | None:
    """For MP4 and AVI. In the others, FFmpeg's errors and the stated duration show a cut."""
    if re.match(ISO, head, re.DOTALL):
        return _cut_iso(file)
    return _cut_avi(file) if re.match(AVI, head, re.DOTALL) else None


def cut_transport_stream(tail: bytes) -> str | None:
    """Its packets begin with G, and may have a timestamp or a checksum too."""
    starts = ((188, 376), (188, 380), (204, 408))
    return None if any(tail[-a:][:1] == tail[-b:][:1] == b"G" for a, b in starts) else ENDS_EARLY


def max_padding(demuxer: str, head: bytes) -> float:
    """The longest run of zeros that an intact file may have between its packets."""
    if demuxer in ("avi", "mov"):  # any, but their index leads the decoder to each zeroed frame
        return math.inf
    if demuxer == "asf":  # a packet, whose size is among the file's properties
        return int.from_bytes(head.partition(ASF_PROPERTIES)[2][88:92], "little") or 1 << 16
    return 0 if demuxer in ("mpegts", "matroska") else 1 << 12


def _cut_iso(file: IO[bytes]) -> str | None:
    """In a fragmented file, FFmpeg takes anything that is not a box for the end."""
    boxes = list(truncation.boxes(file))
    is_fragmented = any(kind == b"moof" for kind, _, _ in boxes)
    tiled = bool(boxes) and boxes[-1][2] == file_size(file) and boxes[-1][0].isalpha()
    return ENDS_EARLY if is_fragmented and not tiled else truncation.check_boxes(file)


def _cut_avi(file: IO[bytes]) -> str | None:
    at = 0
    while (head := read_at(file, at, 8)).startswith(b"RIFF"):
        if (size := int.from_bytes(head[4:], "little")) in (0, 0xFFFFFFFF):
            return None  # written to a pipe, where the size was not yet known
        at += 8 + size
    return ENDS_EARLY if at > file_size(file) else None
