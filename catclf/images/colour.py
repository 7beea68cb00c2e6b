"""Any bit depth, transparency and colour profile, down to opaque 8-bit sRGB."""

import io
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PIL import Image, ImageFile

from catclf.maths.logistic import Array

BITS_PER_SAMPLE, PHOTOMETRIC = 258, 262  # TIFF tags


def decode(image: Image.Image) -> Image.Image:
    """The pixels of an opened image, at 8 bits a channel."""
    packing = image.tile[0].args if isinstance(image, ImageFile.ImageFile) and image.tile else None
    key = image.info.get("transparency")
    if key is not None and packing == "RGB;16B":
        assert isinstance(image, ImageFile.ImageFile)
        return _keyed_16_bit_rgb(image, key)
    image.load()
    if key is not None and packing in ("L;2", "L;4"):
        # Pillow stretches such a PNG's greys to 8 bits, but not its transparent grey.
        values = np.asarray(image)
        return _whiten(values, values == key * (85 if packing == "L;2" else 17))
    if image.mode[0] not in "IF":
        return image

    values, tags = np.asarray(image), getattr(image, "tag_v2", {})
    if image.mode == "F":
        grey = np.rint(np.nan_to_num(values).clip(0, 1) * 255)
    elif image.mode == "I" and (values.min() < 0 or values.max() > 0xFFFF):
        grey = values.view(np.uint32) >> 24
    else:
        grey = values >> (4 if tags.get(BITS_PER_SAMPLE) == (12,) else 8)
    grey = 255 - grey if tags.get(PHOTOMETRIC) == 0 else grey  # 0 is "white is zero"
    return _whiten(grey, values == key)


def _keyed_16_bit_rgb(image: ImageFile.ImageFile, key: tuple[int, int, int]) -> Image.Image:
    """Pillow keeps only the high bytes, so a second pass fetches the low ones to match the key."""
    assert image.fp is not None
    image.fp.seek(0)
    again = type(image)(image.fp)
    again.tile = [again.tile[0]._replace(args="RGB;16L")]
    low, high = np.asarray(again), np.asarray(image)
    return _whiten(high, (high.astype(np.uint16) << 8 | low == key).all(axis=2, keepdims=True))


def _whiten(values: Array, transparent: Array) -> Image.Image:
    return Image.fromarray(np.where(transparent, np.uint8(255), values.astype(np.uint8)))


def flatten(image: Image.Image) -> Image.Image:
    """The image laid on white, in mode L or RGB."""
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if not image.has_transparency_data:
        return image if image.mode == mode else image.convert(mode)
    layer = image if image.mode == mode + "A" else image.convert(mode + "A")
    page = Image.new(mode, image.size, "white")
    page.paste(layer, mask=layer)
    return page


def to_srgb(image: Image.Image, profile: object) -> Image.Image:
    """An L, RGB or CMYK image in sRGB, by way of its ICC profile if it has one."""
    transform = _transform(profile, image.mode) if profile and isinstance(profile, bytes) else None
    return transform(image) if transform else image.convert("RGB")


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> Callable[[Image.Image], Image.Image] | None:
    from PIL import ImageCms

    try:
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB").apply
    except ImageCms.PyCMSError:
        return None  # as in a viewer, a broken or misfitting profile counts as none
