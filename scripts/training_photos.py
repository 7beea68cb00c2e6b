"""Harder pictures made from the training photos: small animals, and what a night camera sees.

Cats and other animals go through the same steps, so no trace of a step says anything of the label.
"""

import csv
import io
import pickle
import random
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

WHOLE = (0.0, 0.0, 1.0, 1.0)
PORTRAITS = "asirra|oxford|raccoon|animals10|teddy|wild"  # the animal fills most of these
# How many pictures of each kind are made, and from what.
RECIPES = {
    "small": {"cat": 900, "raccoon": 194, "wild": 150, "animal": 450},
    "small-night": {"cat": 600, "raccoon": 388, "wild": 120, "animal": 280},
    "night": {"cat": 450, "raccoon": 194, "wild": 100, "animal": 150, "other": 350},
}


@dataclass(frozen=True)
class Photo:
    path: Path
    is_cat: bool
    box: tuple[float, ...] | None  # of the cat, where known
    source: int  # the number of the published photo that its subject comes from
    kind: str = "published"

    @property
    def subject(self) -> str:
        name = self.path.name
        if self.is_cat:
            return "cat"
        if name.startswith(("raccoon", "wild")):
            return name.split("-")[0]
        return "animal" if re.match(PORTRAITS, name) else "other"


def read_published(data: Path) -> list[Photo]:
    with open(data / "scenes-sources.csv") as file:
        boxes = {
            data / row["path"]: tuple(float(row[key]) for key in ("x0", "y0", "x1", "y1"))
            for row in csv.DictReader(file)
            if row["x0"] and "/cat/" in row["path"]
        }
    paths = sorted([*data.glob("photos/train/*/*"), *data.glob("scenes/train/*/*")])
    return [Photo(p, p.parent.name == "cat", boxes.get(p), n) for n, p in enumerate(paths)]


def make_harder(photos: list[Photo], folder: Path) -> list[Photo]:
    """Write the harder pictures into `folder`, the same ones every time."""
    if (listing := folder / "photos.pickle").exists():
        return pickle.loads(listing.read_bytes())
    folder.mkdir(parents=True, exist_ok=True)
    backdrops = [photo for photo in photos if photo.subject == "other"]
    results = []
    for kind, counts in RECIPES.items():
        for subject, count in counts.items():
            pool = [photo for photo in photos if photo.subject == subject]
            if "small" in kind:  # a cat at an unknown place in its scene might shrink to nothing
                pool = [
                    photo for photo in pool if photo.box or re.match(PORTRAITS, photo.path.name)
                ]
            random.Random(kind).shuffle(pool)
            for index in range(count):
                photo, name = pool[index % len(pool)], f"{kind}-{subject}-{index:04}.jpg"
                rng = random.Random(name)
                picture, box = _open(photo), photo.box
                if "small" in kind:
                    picture, box = _shrunken(picture, box, _open(rng.choice(backdrops)), rng)
                picture = _at_night(picture, box, rng) if "night" in kind else picture
                picture.save(folder / name, quality=90)
                results.append(Photo(folder / name, photo.is_cat, box, photo.source, kind))
    listing.write_bytes(pickle.dumps(results))
    return results


def _open(photo: Photo) -> Image.Image:
    return ImageOps.exif_transpose(Image.open(photo.path)).convert("RGB")


def _shrunken(animal, box, backdrop, rng):
    """The animal, with soft edges, at 8% to 40% of a scene's width; and its box there."""
    left, top, right, bottom = np.clip(np.add(box or WHOLE, [-0.06, -0.06, 0.06, 0.06]), 0, 1)
    animal = animal.crop(tuple(np.array([left, top, right, bottom]) * (animal.size * 2)))
    width, height = rng.choice([(1280, 960), (1280, 960), (1280, 720), (960, 1280)])
    side = round(1280 * 0.08 * 5 ** rng.random())
    animal = ImageOps.contain(ImageOps.mirror(animal), (side, side))
    mask, edge = Image.new("L", animal.size), min(animal.size) * 0.04
    inner = (edge, edge, animal.width - edge, animal.height - edge)
    ImageDraw.Draw(mask).rounded_rectangle(inner, 7 * edge, fill=255)
    x, y = rng.randrange(width - animal.width), rng.randrange(height - animal.height)
    scene = ImageOps.fit(backdrop, (width, height))
    scene.paste(animal, (x, y), mask.filter(ImageFilter.GaussianBlur(edge / 2)))
    return scene, (x / width, y / height, (x + animal.width) / width, (y + animal.height) / height)


def _at_night(picture, box, rng):
    """Grey or tinted, lit by one lamp, badly exposed, soft, noisy and heavily compressed."""
    picture = ImageOps.contain(picture, (rng.choice([480, 640, 800]),) * 2)
    picture = picture.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1.3)))
    light = (np.asarray(picture) / np.float32(255)) ** 2.2
    if rng.random() < 0.65:  # infrared
        mix = np.array([rng.uniform(0.3, 1), rng.random(), rng.random() / 2], np.float32)
        light = (light @ mix / mix.sum())[..., None] ** rng.uniform(0.7, 1.2)
    else:
        light = light * np.array([rng.uniform(0.7, 1.2) for _ in range(3)], np.float32)

    left, top, right, bottom = box or (0.2, 0.2, 0.8, 0.8)
    rows, columns = np.ogrid[0 : 1 : picture.height * 1j, 0 : 1 : picture.width * 1j]
    reach = max(right - left, bottom - top) * 0.45 * 5 ** rng.random()
    x, y = (rng.uniform(0.3, 0.7) * (b - a) + a for a, b in ((left, right), (top, bottom)))
    lamp = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / reach**2) + 0.2 * rng.random() ** 4
    levels = 255 * (light * lamp[..., None] * 2 ** rng.uniform(-3, 2)) ** (1 / 2.2)
    levels += np.random.default_rng(rng.getrandbits(32)).normal(0, 7 * rng.random(), levels.shape)
    picture = Image.fromarray(levels.clip(0, 255).astype(np.uint8).squeeze()).convert("RGB")
    picture.save(compressed := io.BytesIO(), "JPEG", quality=rng.randint(30, 85))
    return Image.open(compressed)
