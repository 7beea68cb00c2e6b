"""Camera raw, JPEG XL and floating-point colour TIFF, whose libraries load only when one is met."""

import io
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

import numpy as np
from PIL import Image

from catclf.errors import ImageError
from catclf.images import colour, faults, jpeg, stills, truncation
from catclf.images.budget import PixelBudget
from catclf.images.picture import StoredImage

WIDTH, HEIGHT, SUBFILE_TYPE, SUB_DIRECTORIES, SAMPLES, SAMPLE_FORMAT = 256, 257, 254, 330, 277, 339
BITS, ORIENTATION, DNG_VERSION = 258, 274, 50706
RAW_ORIENTATIONS = {3: 3, 5: 8, 6: 6}  # LibRaw's flip, as an EXIF orientation
JXL_RATIOS = [(1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1)]


def read_tiff(file: IO[bytes], name: str, budget: PixelBudget) -> StoredImage:
    """Many raw files are TIFFs whose first picture is a thumbnail."""
    tags = _first_directory(file)
    if DNG_VERSION in tags or (SUB_DIRECTORIES in tags and tags.get(SUBFILE_TYPE) == 1):
        return read_raw(file, name, budget)
    floats = 3 in np.atleast_1d(tags.get(SAMPLE_FORMAT, 1))
    deep = 32 in np.atleast_1d(tags.get(BITS, 8)) or floats
    if not (deep and (tags.get(SAMPLES, 1) != 1 or 32 not in np.atleast_1d(tags.get(BITS, 8)))):
        return stills.read(file, "TIFF", name, budget)
    codecs = faults.library("imagecodecs", "a TIFF of this depth", name)
    with faults.decoding(name):
        _reserve(name, int(tags[WIDTH]), int(tags[HEIGHT]), budget)
        file.seek(0)
        values = codecs.tiff_decode(file.read(), 0)
    if values.shape[1:] == (tags[HEIGHT], tags[WIDTH]):  # stored plane by plane
        values = np.moveaxis(values, 0, -1)
    orientation = tags[ORIENTATION] if tags.get(ORIENTATION) in range(1, 9) else 1
    return replace(_from_values(values, name), orientation=orientation)


def read_raw(file: IO[bytes], name: str, budget: PixelBudget) -> StoredImage:
    """The camera's own preview if it is at least half as wide as the sensor; else the sensor."""
    rawpy = faults.library("rawpy", "camera raw", name)
    with faults.decoding(name):
        budget.reserve(truncation.file_size(file) // 8)
        file.seek(0)
        try:
            raw = rawpy.imread(file)
            sizes = raw.sizes
        except rawpy.LibRawFileUnsupportedError as error:
            reason = "LibRaw cannot read this raw file; export it as a JPEG"
            raise ImageError(name, reason) from error
    with raw:
        faults.check_size(name, sizes.width, sizes.height)
        with suppress(rawpy.LibRawError, ImageError):
            preview = raw.extract_thumb()
            if preview.format == rawpy.ThumbFormat.JPEG:
                stored = jpeg.read(preview.data, name, budget)
                if 2 * max(stored.size) >= max(sizes.width, sizes.height):
                    return replace(stored, orientation=RAW_ORIENTATIONS.get(sizes.flip, 1))
        budget.reserve(sizes.width * sizes.height)
        with faults.decoding(name):
            pixels = raw.postprocess(half_size=sizes.height > 2000, use_camera_wb=True)
    return stills.from_array(pixels, name)


def read_jxl(file: IO[bytes], name: str, budget: PixelBudget) -> StoredImage:
    codecs = faults.library("imagecodecs", "JPEG XL", name)
    _reserve(name, *_jxl_size(file), budget)
    with faults.decoding(name):
        file.seek(0)
        values = codecs.jpegxl_decode(file.read(), 0, numthreads=1)
    white = np.iinfo(values.dtype).max if values.dtype.kind == "u" else 1
    return _from_values(values, name, white)


def _reserve(name: str, width: int, height: int, budget: PixelBudget) -> None:
    faults.check_size(name, width, height)
    budget.reserve(width * height)


def _from_values(values: np.ndarray, name: str, white: float | None = None) -> StoredImage:
    if values.ndim == 3 and values.shape[2] not in (1, 2, 3, 4):
        raise ImageError(name, f"it has {values.shape[2]} channels; export it as RGB")
    planes = np.moveaxis(np.atleast_3d(values), -1, 0)
    white = white or colour.white_level(planes[: 3 if len(planes) > 2 else 1])
    bands = [Image.fromarray(colour.levels(plane, white)) for plane in planes]
    return stills.decoded(Image.merge(("L", "LA", "RGB", "RGBA")[len(bands) - 1], bands))


def _first_directory(file: IO[bytes]) -> dict[int, Any]:
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    with suppress(Exception):  # the decoder will say what is wrong
        file.seek(0)
        head = file.read(16)
        directory = ImageFileDirectory_v2(head if b"+" in head[2:4] else head[:8])
        file.seek(directory.next)
        directory.load(file)
        return dict(directory)
    return {}


def _jxl_size(file: IO[bytes]) -> tuple[int, int]:
    """From the code stream's size header, since the library has no call that stops there."""
    file.seek(0)
    start = 0
    if file.read(2) != b"\xff\x0a":
        streams = ((k, at) for k, at, _ in truncation.boxes(file) if k in (b"jxlc", b"jxlp"))
        kind, start = next(streams, (b"", 0))
        start += 4 if kind == b"jxlp" else 0
    file.seek(start + 2)
    bits = io.StringIO(f"{int.from_bytes(file.read(10), 'little'):080b}"[::-1])

    def take(count: int) -> int:
        return int(bits.read(count)[::-1], 2)

    def side(small: int) -> int:
        return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

    height, ratio = side(small := take(1)), take(3)
    if not ratio:
        return side(small), height
    return height * JXL_RATIOS[ratio - 1][0] // JXL_RATIOS[ratio - 1][1], height
