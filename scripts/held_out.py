"""The pictures that settle every choice: the held-out photos, and harder ones made from them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps
from poor_camera import log_uniform, through_a_camera
from views import Views

SIZES = (1280, 720), (1920, 1080), (2048, 1536), (3200, 2400)
SMALL = 512, 384
MADE, COUNT = ("view", "large", "far"), 500  # kinds of picture, and how many of each


class Picture(NamedTuple):
    path: Path
    is_cat: bool
    kind: str  # photo, a camera's name, view, large or far
    box: tuple[float, ...] | None = None


def pictures(photos, sources, folder):
    """Writes the made ones into `folder`, the same ones every time."""
    held_out = [photo for photo in photos if photo.held_out and not photo.doubted]
    found = [Picture(p.path, p.is_cat, p.camera or "photo", p.box) for p in held_out]
    views = Views([source for source in sources if source.photo.held_out])
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(COUNT):
        rng = np.random.default_rng([3, number])
        view = views.draw((384, 288), rng)
        made = {"view": (Image.fromarray(view.image), view.label), "large": _large(views, rng)}
        made["far"] = _far(views, rng)
        for kind, (image, label) in made.items():
            if not np.isnan(label):
                image.save(path := folder / f"{kind}-{number:03}.jpg", quality=90)
                found.append(Picture(path, bool(label), kind))
    return found


def _large(views, rng):
    """An animal at 7% to 25% of the width of a scene that has many pixels."""
    size, animal = SIZES[rng.integers(len(SIZES))], views.pick_cut_out(rng)
    while animal.clearness < 0.8 or animal.mask.mean() < 0.15 or animal.photo.camera:
        animal = views.pick_cut_out(rng)
    scene = ImageOps.fit(views.backdrops[rng.integers(len(views.backdrops))].image, size)
    outline = animal.outline.resize(animal.image.size, Image.Resampling.BILINEAR)
    side = round(size[0] * log_uniform(0.07, 0.25, rng))
    part, mask = (
        ImageOps.contain(i.crop(outline.getbbox()), (side, side)) for i in (animal.image, outline)
    )
    scene.paste(part, tuple(rng.integers(np.subtract(size, part.size)).tolist()), mask)
    if size == SIZES[0]:
        scene = Image.fromarray(through_a_camera(scene, rng))
    return scene, animal.photo.is_cat


def _far(views, rng):
    """A small photo, of which a third or a half each way is a real scene with its animal in it."""
    while (source := views.pick(rng)).photo.camera or source.mask.mean() > 0.3:
        pass
    scene = ImageOps.fit(views.backdrops[rng.integers(len(views.backdrops))].image, SMALL)
    part = ImageOps.contain(source.image, [int(SMALL[0] * rng.uniform(0.35, 0.6))] * 2)
    scene.paste(part, tuple(rng.integers(np.subtract(SMALL, part.size)).tolist()))
    return scene, source.photo.is_cat
