"""Any bit depth, transparency and colour profile, down to opaque 8-bit sRGB."""

import io
import math
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

import numpy as np
from PIL import Image

BITS_PER_SAMPLE, PHOTOMETRIC, SAMPLE_FORMAT = 258, 262, 339  # TIFF tags
STRIP = 1 << 18  # pixels converted at a time
MAX_SIDE = 1 << 16  # a longer side is averaged down, since resizing it takes 32 bytes a step


def opaque(image: Image.Image, profile: object) -> Image.Image:
    """Decoded pixels laid on white, in mode L, RGB or RGBX. CMYK comes out in sRGB already.

    That goes a strip at a time, so that it needs little memory beside the two images.
    """
    shrink = (math.ceil(image.width / MAX_SIDE), math.ceil(image.height / MAX_SIDE))
    if image.mode in ("L", "RGB", "RGBX") and not image.has_transparency_data and shrink == (1, 1):
        return image
    convert = _grey_converter(image) if image.mode[0] in "IF" else partial(_flat, profile=profile)
    if image.width * image.height <= STRIP and shrink == (1, 1):
        return convert(image)
    size = (math.ceil(image.width / shrink[0]), math.ceil(image.height / shrink[1]))
    page = Image.new(convert(image.crop((0, 0, 1, 1))).mode, size)
    for left, top, part in _strips(image, shrink):
        page.paste(convert(part).reduce(shrink), (left // shrink[0], top // shrink[1]))
    return page


def white_level(values: np.ndarray) -> float:
    """The value that stands for white. Programs keep 0–1, 0–255 and 0–65,535 in any deep type."""
    finite = values[np.isfinite(values)]
    if values.dtype.kind == "f":  # filters and highlights overshoot
        top = np.percentile(finite, 99) / 4 if finite.size else 0
        return next((white for white in (1, 255, 65535) if top <= white), 2**32 - 1)
    most = int(np.iinfo(values.dtype).max)
    return next((white for white in (255, 65535) if finite.max() <= white <= most), most)


def levels(values: np.ndarray, white: float) -> np.ndarray:
    """Those values as bytes."""
    if values.dtype.kind == "f":
        return np.asarray(np.rint(np.nan_to_num(values).clip(0, white) * (255 / white)), np.uint8)
    return np.asarray(values.clip(0, white) >> max(0, int(white).bit_length() - 8), np.uint8)


def _strips(image: Image.Image, shrink: tuple[int, int]) -> Iterator[tuple[int, int, Image.Image]]:
    wide = min(image.width, STRIP // shrink[0] * shrink[0])
    high = math.ceil(STRIP / wide / shrink[1]) * shrink[1]
    for top in range(0, image.height, high):
        for left in range(0, image.width, wide):
            right, bottom = min(left + wide, image.width), min(top + high, image.height)
            yield left, top, image.crop((left, top, right, bottom))


def _flat(image: Image.Image, profile: object) -> Image.Image:
    if image.mode == "CMYK":  # inks do not average as light does, so convert them before any view
        return to_srgb(image, profile)
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if not image.has_transparency_data:
        return image.convert(mode)
    layer = image if image.mode == mode + "A" else image.convert(mode + "A")
    page = Image.new(mode, image.size, "white")
    page.paste(layer, mask=layer)
    return page


def _grey_converter(image: Image.Image) -> Callable[[Image.Image], Image.Image]:
    """For a grey image of over 8 bits. Its range is judged from a sample of all of it."""
    tags, key = getattr(image, "tag_v2", {}), image.info.get("transparency")
    unsigned = tags.get(BITS_PER_SAMPLE) == (32,) and tags.get(SAMPLE_FORMAT, (1,)) == (1,)

    def values_of(part: Image.Image) -> np.ndarray:
        return np.asarray(part).view(np.uint32) if unsigned else np.asarray(part)

    step = max(1, image.width * image.height // STRIP) | 1
    sample = [values_of(part).ravel()[::step].copy() for _, _, part in _strips(image, (1, 1))]
    white = 4095 if tags.get(BITS_PER_SAMPLE) == (12,) else white_level(np.concatenate(sample))

    def convert(part: Image.Image) -> Image.Image:
        grey = levels(values := values_of(part), white)
        grey = 255 - grey if tags.get(PHOTOMETRIC) == 0 else grey  # 0 is "white is zero"
        return Image.fromarray(np.where(values == key, np.uint8(255), grey))

    return convert


def to_srgb(image: Image.Image, profile: object) -> Image.Image:
    """An L, RGB or CMYK image in sRGB, by way of its ICC profile if it has one."""
    image = image.convert("RGB") if image.mode == "RGBX" else image
    transform = _transform(profile, image.mode) if profile and isinstance(profile, bytes) else None
    if transform:
        return transform(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> Callable[[Image.Image], Image.Image] | None:
    from PIL import ImageCms

    try:
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB").apply
    except ImageCms.PyCMSError:
        return None  # as in a viewer, a broken or misfitting profile counts as none
