"""Thumbnails and weights, as data URIs."""

import base64
import io
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from catclf.errors import CatclfError
from catclf.images.picture import WHOLE, Box, Picture
from catclf.inputs.items import Item
from catclf.scoring import regions

THUMBNAIL = 128
BOX_COLOUR = "#ffd500"


def thumbnail(item: Item, box: Box | None = None, time: float | None = None) -> str | None:
    """None if the image has gone since it was scored."""
    try:
        with replace(item, time=time or item.time or 0).still() as picture:
            image = _fitted(picture, THUMBNAIL, WHOLE)
    except CatclfError:
        return None
    if box:
        corners = np.multiply(box, (image.width - 1, image.height - 1) * 2).tolist()
        ImageDraw.Draw(image).rectangle(corners, outline=BOX_COLOUR, width=2)
    return _encoded(image, "jpeg")


def as_jpeg(picture: Picture, side: int, part: Box = WHOLE) -> str:
    return _encoded(_fitted(picture, side, part), "jpeg")


def _fitted(picture: Picture, side: int, part: Box) -> Image.Image:
    """That part in its own shape, `side` pixels long."""
    size = regions.pixels(part, picture.size)
    width, height = (max(8, round(side * edge / max(size))) for edge in size)
    sides = (width, height) if picture.size[0] >= picture.size[1] else (height, width)
    return Image.fromarray(picture.view(sides[0], part, sides[1]))


def weights(w: np.ndarray) -> str:
    """Zero is mid-grey. The few largest weights are clipped, so that they do not hide the rest."""
    limit = np.percentile(np.abs(w), 99.5) or 1
    levels = np.rint(127.5 + 127.5 * np.clip(w / limit, -1, 1)).astype(np.uint8)
    return _encoded(Image.fromarray(levels.reshape(64, 64, 3)), "png")


def data_uri(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _encoded(image: Image.Image, format: str) -> str:
    buffer = io.BytesIO()
    image.save(buffer, format)
    return data_uri(format, buffer.getvalue())
