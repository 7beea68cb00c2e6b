"""The one path from a file, a Pillow image or an array to a square of sRGB bytes."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, NamedTuple

import numpy as np
from PIL import Image

from catclf.errors import ImageError, cause
from catclf.images import colour, formats
from catclf.maths.logistic import Array

MAX_PIXELS = 250_000_000
TOO_LARGE = f"over the {MAX_PIXELS // 1_000_000} megapixel limit; shrink it"
MAX_PIPED_BYTES = 400_000_000

File = str | os.PathLike[str] | IO[bytes]
Source = File | Image.Image | Array

ORIENTATION = 0x0112  # the EXIF tag
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Picture(NamedTuple):
    """The whole picture, on white, squeezed to (side, side, 3) bytes."""

    pixels: Array  # upright and in sRGB
    as_stored: Array  # neither: what a copy shows once its metadata is stripped
    aspect: float = 1.0  # width over height, before the squeeze


def read(source: Source, side: int, name: str) -> Picture:
    """Any failure is an ImageError about `name`."""
    if isinstance(source, np.ndarray):
        if source.shape == (side, side, 3) and source.dtype == np.uint8:
            return Picture(pixels := source.copy(), pixels)
        source = _from_array(source, name)
    if isinstance(source, Image.Image):
        # One that is not decoded yet is read as its file would be, and left as it is.
        file = getattr(source, "fp", None)
        if not (file and getattr(source, "tile", None) and source.format in ("JPEG", "PNG")):
            with _reporting(name):
                return _squeeze(source, side)
        source = file
    with opened(source, name) as file:
        try:
            return _read_file(file, side, name)
        except Image.DecompressionBombError:
            # Some decoders refuse what is over twice this setting, which is global to the process.
            Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS // 2)
            file.seek(0)
            return _read_file(file, side, name)


@contextmanager
def opened(source: File, name: str) -> Iterator[IO[bytes]]:
    """The source as a binary file that can seek, at its start."""
    with (
        _reporting(name),
        open(source, "rb", buffering=1 << 16)  # threads trade the GIL at every system call
        if isinstance(source, str | os.PathLike)
        else nullcontext(source) as file,
    ):
        if file.seekable():
            file.seek(0)
            yield file
            return
        data = file.read(formats.HEAD)
        _format_of(data, name)
        data += file.read(MAX_PIPED_BYTES)
        if file.read(1):
            limit = MAX_PIPED_BYTES // 1_000_000
            raise ImageError(name, f"over {limit} MB came through a pipe; pass it as a file")
        yield io.BytesIO(data)


@contextmanager
def _reporting(name: str) -> Iterator[None]:
    try:
        yield
    except ImageError:
        raise
    except Image.DecompressionBombError as error:
        raise ImageError(name, f"it is {TOO_LARGE}") from error
    except MemoryError as error:
        raise ImageError(name, "not enough memory to decode it; shrink it first") from error
    except Exception as error:  # decoders raise nearly every type on damaged input
        if isinstance(error, OSError) and error.errno:
            check = "path and its permissions" if name == name.strip() else "space around the name"
            raise ImageError(name, f"{cause(error)}; check the {check}") from error
        remedy = "copy or export it again"
        raise ImageError(name, f"damaged or truncated ({cause(error)}); {remedy}") from error


def _format_of(head: bytes, name: str) -> formats.Format:
    if not head:
        raise ImageError(name, "the file is empty; copy or export it again")
    if format := formats.identify(head):
        return format
    known = ", ".join(format.name for format in formats.FORMATS)
    raise ImageError(name, f"not an image that catclf reads; convert it to one of {known}")


def _read_file(file: IO[bytes], side: int, name: str) -> Picture:
    format = _format_of(file.read(formats.HEAD), name)
    file.seek(0)
    image = format.open(file)
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise ImageError(name, f"{width}x{height} is {TOO_LARGE}")
    if image.info.get("default_image"):
        image.seek(1)  # this animated PNG opens on a placeholder, not on its first frame
    # A JPEG decodes at 1/2, 1/4 or 1/8 size for far less work. Twice the side keeps the result.
    draft = image.draft(None, (2 * side, 2 * side)) if format.name == "JPEG" else None
    return _squeeze(image, side, draft[1][2:] if draft else None)


def _squeeze(
    original: Image.Image, side: int, extent: tuple[float, float] | None = None
) -> Picture:
    """`extent` is the picture's true size, if its last column and row are only partly used."""
    image = colour.decode(original)
    profile = original.info.get("icc_profile")
    if image.mode == "CMYK":  # inks do not average as light does, so convert them first
        image, profile = colour.to_srgb(image, profile), None
    image = colour.flatten(image)

    width, height = extent or image.size
    turn = _orientation(original)
    if turn in TURNS:
        image = image.transpose(TURNS[turn])
        width, height = (height, width) if turn >= 5 else (width, height)
    left = image.width - width if turn in (2, 3, 6, 7) else 0
    top = image.height - height if turn in (3, 4, 7, 8) else 0

    box = (left, top, left + width, top + height)
    image = image.resize((side, side), Image.Resampling.BICUBIC, box)
    pixels = np.asarray(colour.to_srgb(image, profile))
    if turn in TURNS:
        image = image.transpose(TURNS[{6: 8, 8: 6}.get(turn, turn)])
    as_stored = np.asarray(image.convert("RGB")) if profile or turn in TURNS else pixels
    return Picture(pixels, as_stored, width / height)


def _orientation(image: Image.Image) -> int:
    """Ask after decoding: the TIFF and HEIC decoders turn the picture and clear the tag."""
    try:
        return int(image.getexif().get(ORIENTATION, 1))
    except Exception:  # broken metadata does not spoil the picture
        return 1


def _from_array(array: Array, name: str) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise ImageError(name, f"the shape is {array.shape}; pass (height, width[, 3 or 4])")
    kind = array.dtype.kind
    white = 1 if kind in "fb" else 0xFFFF if array.dtype == np.uint16 else 255
    if kind not in "fbui" or not 0 <= array.min() <= array.max() <= white:
        raise ImageError(name, "values out of range; pass integers to 255, or floats from 0 to 1")
    if array.dtype != np.uint8:
        array = np.rint(array * (255 / white)).astype(np.uint8)
    return Image.fromarray(array)
