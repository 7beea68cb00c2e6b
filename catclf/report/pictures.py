"""Thumbnails and weights, as data URIs."""

import base64
import io
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from catclf.errors import CatclfError
from catclf.images.picture import Box
from catclf.inputs.items import Item

THUMBNAIL = 128
BOX_COLOUR = "#ffd500"


def thumbnail(
    item: Item, box: Box | None = None, time: float | None = None, side: int = THUMBNAIL
) -> str | None:
    """None if the image has gone since it was scored."""
    try:
        with replace(item, time=time or 0).still() as picture:
            square, size = Image.fromarray(picture.view(side)), picture.size
    except CatclfError:
        return None
    width, height = (max(8, round(side * edge / max(size))) for edge in size)
    image = square.resize((width, height))
    if box:
        corners = np.multiply(box, (width - 1, height - 1) * 2).tolist()
        ImageDraw.Draw(image).rectangle(corners, outline=BOX_COLOUR, width=2)
    return _encoded(image, "jpeg")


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
