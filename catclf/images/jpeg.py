"""JPEG. A decoder paints a cut file's missing part grey and only warns, so warnings count here."""

import io
import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import simplejpeg
from PIL import Image

from catclf.images import colour, faults, formats, stills
from catclf.images.budget import PixelBudget
from catclf.images.picture import StoredImage

START, END = b"\xff\xd8", b"\xff\xd9"
SCAN, ADOBE, SEQUENTIAL, PROGRESSIVE = 0xDA, 0xEE, (0xC0, 0xC1), 0xC2
MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")  # restarts and stuffed bytes are scan data
BETWEEN_SCANS = {0xC4, 0xCC, 0xDB, 0xDD, 0xFE, SCAN, *range(0xE0, 0xF0)}


def read(data: bytes, name: str, budget: PixelBudget | None) -> StoredImage:
    header = _header(data, name)
    (width, height), progressive = header.size, "progressive" in header.info

    def decode(reduction: int) -> tuple[Image.Image, tuple[float, float]]:
        if budget:  # a progressive file's coefficients are all held, at any size
            budget.reserve(width * height // (1 if progressive else reduction**2))
        if progressive and not _all_scans_there(data):
            raise faults.damaged(name, "its last scans are missing")
        image = _decode(data, header, reduction, name)
        size = (width / reduction, height / reduction)
        return colour.opaque(image, header.info.get("icc_profile")), size

    profile = stills.read_profile(header)
    if not header.info.keys() & {"exif", "xmp"}:  # asking would cost a tenth of a small file's time
        return StoredImage(header.size, decode, True, profile=profile)
    orientation, shot = stills.read_orientation(header), partial(stills.read_shot, header.getexif)
    return StoredImage(header.size, decode, True, orientation, profile, shot)


def is_stream(data: bytes, name: str) -> bool:
    """Whether more frames follow the first. A phone may append a depth or gain map to a photo."""
    if END + START not in data:
        return False
    segments = list(_segments(data))
    labels = {data[start + 4 : start + 8] for _, start, _ in segments}
    named_as_photo = formats.suffix(name) in formats.JPEG.suffixes.split()
    if not segments or b"MPF\0" in labels or (named_as_photo and b"Exif" in labels):
        return False
    return data.startswith(END + START, segments[-1][2])


def _header(data: bytes, name: str) -> Image.Image:
    from PIL.JpegImagePlugin import JpegImageFile

    return faults.opened(name, lambda: JpegImageFile(io.BytesIO(data)))


def _decode(data: bytes, header: Image.Image, reduction: int, name: str) -> Image.Image:
    width, height = (-(-side // reduction) for side in header.size)
    smallest = {"min_width": width, "min_height": height} if reduction > 1 else {}
    space = {"L": "GRAY", "RGB": "RGBX"}.get(header.mode, header.mode)

    def attempt(data: bytes, *, strict: bool) -> np.ndarray | str:
        with faults.decoding(name):
            try:
                return np.asarray(simplejpeg.decode_jpeg(data, space, strict=strict, **smallest))
            except ValueError as complaint:
                return str(complaint)

    pixels = attempt(data, strict=True)
    if isinstance(pixels, str):
        # It reports only its first warning, so remove the harmless causes and try again.
        pixels = attempt(data := _cleaned(data), strict=True)
    if isinstance(pixels, str) and "extraneous bytes before marker 0xd9" in pixels:
        pixels = attempt(data, strict=False)
    if isinstance(pixels, str) and "subsampling" in pixels:  # one that TurboJPEG has no name for
        image = _header(data, name)
        with faults.decoding(name):
            image.draft(None, (header.width // reduction, header.height // reduction))
            image.load()
        return image
    if isinstance(pixels, str):
        raise faults.damaged(name, pixels.rpartition(": ")[2])
    if space == "RGBX":  # Pillow's own layout, so that it needs no copy
        return Image.frombuffer(space, (width, height), pixels, "raw", space, 0, 1)
    # Filling a new image would release the GIL once more, which slows threads on small files.
    image = Image.new(header.mode, (width, height), None)
    image.frombytes(pixels.data, "raw", "CMYK;I" if header.mode == "CMYK" else header.mode)
    return image


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The first picture's segments as (marker, start, end). A scan's includes its coded data."""
    at, scanned, components = 2, False, 0
    while found := MARKER.search(data, at):
        start, marker = found.start(), data[found.start() + 1]
        if marker == END[1] or (scanned and marker not in BETWEEN_SCANS):
            return
        at = start + 2 + max(2, int.from_bytes(data[start + 2 : start + 4]))
        if marker == SCAN:
            following = MARKER.search(data, at)
            at, scanned = following.start() if following else len(data), True
        yield marker, start, min(at, len(data))
        if marker in SEQUENTIAL:
            components = int.from_bytes(data[start + 9 : start + 10])
        if marker == SCAN and components == int.from_bytes(data[start + 4 : start + 5]):
            return  # this one scan is the whole picture, whatever follows it


def _cleaned(data: bytes) -> bytes:
    """The picture without its metadata, stray bytes, or whatever follows it, and closed.

    Zeros at its end go too: they are what a half-finished copy leaves, and would decode.
    """
    parts = [START]
    for marker, start, end in _segments(data):
        part = data[start:end]
        if marker == SCAN:
            part = part.rstrip(b"\0") if part.endswith(bytes(16)) else part
            if any(kept[1] in SEQUENTIAL for kept in parts[1:]):
                stop = 2 + int.from_bytes(part[2:4])  # some cameras leave these unused fields zero
                part = part[: stop - 3] + b"\0\x3f\0" + part[stop:]
        if part[4:9] == b"JFIF\0":
            part = part[:9] + b"\1" + part[10:]  # its version
        if marker < 0xE0 or marker == ADOBE or part[4:9] == b"JFIF\0":
            parts.append(part)
    return b"".join([*parts, END])


def _all_scans_there(data: bytes) -> bool:
    """Whether a progressive file sends the last bit of every coefficient of every component."""
    wanted: set[tuple[int, int]] = set()
    for marker, start, end in _segments(data):
        if marker == PROGRESSIVE:
            wanted = {(part, index) for part in data[start + 10 : end : 3] for index in range(64)}
        stop = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        if marker == SCAN and start + 10 <= stop <= end and data[stop - 1] % 16 == 0:
            sent = range(data[stop - 3], data[stop - 2] + 1)
            wanted -= {(part, index) for part in data[start + 5 : stop - 3 : 2] for index in sent}
    return not wanted
