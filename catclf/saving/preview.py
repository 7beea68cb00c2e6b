"""`--preview`: a picture with the zone and the ignored boxes drawn on it, over a grid of tenths."""

import io
import os
from contextlib import suppress

from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from catclf._support import atomic
from catclf.errors import WriteError
from catclf.images.picture import Box, Picture
from catclf.scoring.area import Area

SIDE = 1280  # pixels on the longer side, so that the numbers are legible for any camera
MARK = b"catclf preview"  # the JPEG's comment, by which it is known to be ours to replace
DIMMED = 0.35  # of the brightness, where the model does not look


def check_target(path: str) -> None:
    if not path.lower().endswith((".jpg", ".jpeg")):
        raise WriteError(f"{path}: the preview is a JPEG; end its name with .jpg")
    if os.path.isfile(path) and os.path.getsize(path) and not _is_preview(path):
        raise WriteError(f"{path}: will not overwrite a file that is no preview; choose another")
    atomic.check_writable(path)


def write(path: str, picture: Picture, area: Area) -> None:
    whole = ImageOps.contain(picture.whole().convert("RGB"), (SIDE, SIDE))
    dimmed = ImageEnhance.Brightness(whole).enhance(DIMMED)
    looked_at = Image.new("1", whole.size)
    looked_at.paste(1, _pixels(area.zone, whole))
    for box in area.ignored:
        looked_at.paste(0, _pixels(box, whole))
    shown = Image.composite(whole, dimmed, looked_at)

    pen = ImageDraw.Draw(shown, "RGBA")
    pen.rectangle(_pixels(area.zone, whole), outline="lime", width=4)
    for box in area.ignored:
        left, top, right, bottom = _pixels(box, whole)
        pen.rectangle((left, top, right, bottom), outline="red", width=4)
        pen.line((left, top, right, bottom), "red", 2)
        pen.line((left, bottom, right, top), "red", 2)
    _draw_grid(pen, *whole.size)

    file = io.BytesIO()
    shown.save(file, "JPEG", quality=90, comment=MARK)
    atomic.write(path, file.getvalue())


def _draw_grid(pen: ImageDraw.ImageDraw, width: int, height: int) -> None:
    for tenth in range(1, 10):
        x, y = width * tenth / 10, height * tenth / 10
        pen.line((x, 0, x, height), "#ffffff60")
        pen.line((0, y, width, y), "#ffffff60")
        for place, anchor in ((x, 8), "mt"), ((8, y), "lm"):
            number = f"0.{tenth}"
            pen.text(
                place, number, anchor=anchor, font_size=22, stroke_width=2, stroke_fill="black"
            )


def _pixels(box: Box, image: Image.Image) -> tuple[int, int, int, int]:
    left, top, right, bottom = box
    width, height = image.size
    return round(left * width), round(top * height), round(right * width), round(bottom * height)


def _is_preview(path: str) -> bool:
    with suppress(OSError, Image.DecompressionBombError), Image.open(path) as image:
        return image.info.get("comment") == MARK
    return False
