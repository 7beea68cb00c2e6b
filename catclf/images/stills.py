"""Still pictures, decoded by Pillow."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from importlib import import_module
from typing import IO

import numpy as np
from PIL import ExifTags, Image

from catclf.errors import ImageError
from catclf.images import colour, faults, reconyx, truncation
from catclf.images.budget import PixelBudget
from catclf.images.picture import Shot, StoredImage

MIN_ROW_PIXELS = 3  # a row takes Pillow at least as much memory as this many pixels
PNG_METADATA = 256_000_000  # bytes. Pillow stops at 1 MB, which an edit history can pass
PNG_DEPTH = 24  # where a PNG's header gives its bits a channel


def read(file: IO[bytes], format: str, name: str, budget: PixelBudget) -> StoredImage:
    image = header(file, format, name)
    budget.reserve(max(image.width, MIN_ROW_PIXELS) * image.height)
    if format == "PNG":
        _scale_transparent_colour(image, file)
    if why := cut_short(image, file, format):
        raise faults.damaged(name, why)
    with faults.decoding(name):
        if image.info.get("default_image"):
            image.seek(1)  # this animated PNG opens on a placeholder, not on its first frame
        image.load()
    return decoded(image)


def header(file: IO[bytes], format: str, name: str) -> Image.Image:
    """The file opened as this format and no other. A decoder is imported when a file needs it."""
    if format == "HEIC":
        import_module("pillow_heif").register_heif_opener()
    elif format == "PNG":
        from PIL import PngImagePlugin

        PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY = PNG_METADATA
    elif format in ("WebP", "AVIF", "TIFF"):
        import_module(f"PIL.{'WebP' if format == 'WebP' else format.title()}ImagePlugin")
    formats = ["HEIF" if format == "HEIC" else format]
    return faults.opened(name, lambda: Image.open(file, formats=formats))


def from_image(image: Image.Image, name: str) -> StoredImage:
    """A copy of the caller's image, at the frame that it is on."""
    with faults.decoding(name):
        image.load()
    if not (image.width and image.height):
        raise ImageError(name, "it has no pixels; check how it was cropped")
    return decoded(image, copy=True)


def from_array(array: np.ndarray, name: str) -> StoredImage:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise ImageError(name, f"the shape is {array.shape}; pass (height, width[, 3 or 4])")
    if array.dtype == np.uint8:
        return decoded(Image.fromarray(array))
    kind = array.dtype.kind
    white = 1 if kind in "fb" else 0xFFFF if array.dtype == np.uint16 else 255
    if kind not in "fbui" or not 0 <= array.min() <= array.max() <= white:
        raise ImageError(name, "values out of range; pass integers to 255, or floats from 0 to 1")
    return decoded(Image.fromarray(np.rint(array * (255 / white)).astype(np.uint8)))


def decoded(image: Image.Image, *, copy: bool = False) -> StoredImage:
    """An image whose pixels are loaded."""
    pixels = colour.opaque(image, image.info.get("icc_profile"))
    pixels = pixels.copy() if copy and pixels is image else pixels
    bare = StoredImage(image.size, lambda _: (pixels, pixels.size))
    if not (image.info or image.format):
        return bare
    shot = read_shot(image.getexif)  # now, so that the original's memory can go
    orientation, profile = read_orientation(image), read_profile(image)
    return replace(bare, orientation=orientation, profile=profile, shot=lambda: shot)


def read_shot(metadata: Callable[[], Image.Exif]) -> Shot | None:
    """Never by the tag DateTime, which says when the file was last changed."""
    try:
        exif, tags = metadata(), ExifTags.Base
        fields = dict(exif) | exif.get_ifd(ExifTags.IFD.Exif)
        time = fields.get(tags.DateTimeOriginal) or fields.get(tags.DateTimeDigitized)
        camera = [fields.get(tag, "") for tag in (tags.Make, tags.Model, tags.BodySerialNumber)]
        if not time:
            noted = reconyx.time_in_note(fields[tags.MakerNote])
            return Shot("".join(camera), noted) if noted else None
        taken = datetime.strptime(time[:19], "%Y:%m:%d %H:%M:%S")
        with suppress(KeyError, ValueError):  # cameras that know no time zone may write spaces
            taken = datetime.fromisoformat(f"{taken}{fields[tags.OffsetTimeOriginal][:6]}")
        return Shot("".join(camera), taken)
    except Exception:  # absent or broken metadata does not spoil the picture
        return None


def read_profile(image: Image.Image) -> object:
    return None if image.mode == "CMYK" else image.info.get("icc_profile")


def read_orientation(image: Image.Image) -> int:
    """Ask after decoding: the TIFF and HEIC decoders turn the picture and clear the tag."""
    try:
        orientation = int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # broken metadata does not spoil the picture
        return 1
    return orientation if 1 <= orientation <= 8 else 1


def cut_short(image: Image.Image, file: IO[bytes], format: str) -> str | None:
    if format in ("HEIC", "AVIF"):
        metadata = sum(len(image.info.get(key) or b"") for key in ("exif", "xmp"))
        return truncation.check_boxes(file, metadata)
    if format == "WebP":
        return truncation.check_webp(file, image.width * image.height)
    return truncation.check_png(file) if format == "PNG" else None


def _scale_transparent_colour(image: Image.Image, file: IO[bytes]) -> None:
    """Pillow brings a PNG's pixels to 8 bits, but not the colour that stands for transparent."""
    if (key := image.info.get("transparency")) is None:
        return
    file.seek(PNG_DEPTH)
    [depth] = file.read(1)
    if image.mode == "L" and depth < 8:
        image.info["transparency"] = key * 255 // (2**depth - 1)
    elif image.mode == "RGB" and depth == 16:
        image.info["transparency"] = tuple(value >> 8 for value in key)
