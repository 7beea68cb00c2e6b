"""Any bit depth, transparency and colour profile, down to opaque 8-bit sRGB."""

import io
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PIL import Image

BITS_PER_SAMPLE, PHOTOMETRIC = 258, 262  # TIFF tags


def opaque(image: Image.Image, profile: object) -> Image.Image:
    """Decoded pixels laid on white, in mode L or RGB. CMYK comes out in sRGB already."""
    if image.mode[0] in "IF":
        return _grey(image)
    if image.mode == "CMYK":  # inks do not average as light does, so convert them before any view
        return to_srgb(image, profile)
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if not image.has_transparency_data:
        return image if image.mode == mode else image.convert(mode)
    layer = image if image.mode == mode + "A" else image.convert(mode + "A")
    page = Image.new(mode, image.size, "white")
    page.paste(layer, mask=layer)
    return page


def _grey(image: Image.Image) -> Image.Image:
    values, tags = np.asarray(image), getattr(image, "tag_v2", {})
    if image.mode == "F":
        grey = np.rint(np.nan_to_num(values).clip(0, 1) * 255)
    elif image.mode == "I" and (values.min() < 0 or values.max() > 0xFFFF):
        grey = values.view(np.uint32) >> 24
    else:
        grey = values >> (4 if tags.get(BITS_PER_SAMPLE) == (12,) else 8)
    grey = 255 - grey if tags.get(PHOTOMETRIC) == 0 else grey  # 0 is "white is zero"
    transparent = values == image.info.get("transparency")
    return Image.fromarray(np.where(transparent, np.uint8(255), grey.astype(np.uint8)))


def to_srgb(image: Image.Image, profile: object) -> Image.Image:
    """An L, RGB or CMYK image in sRGB, by way of its ICC profile if it has one."""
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
