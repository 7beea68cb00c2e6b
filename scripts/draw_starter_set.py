"""Draw the starter set, the same every time: `python scripts/draw_starter_set.py [FOLDER]`."""

import cmath
import colorsys
import math
import random
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SEED = 1
COUNTS = {"train": 120, "test": 40}  # of each class
CANVAS = 256  # drawn large and shrunk, for smooth edges

COATS = [  # the fur of cats and dogs, and its markings
    ((232, 150, 70), (250, 205, 170)),
    ((214, 124, 58), (120, 66, 36)),
    ((240, 214, 170), (190, 130, 100)),
    ((168, 126, 92), (232, 190, 170)),
    ((160, 156, 156), (228, 180, 180)),
    ((244, 236, 226), (228, 160, 150)),
    ((112, 92, 84), (200, 150, 140)),
]

Point = tuple[float, float]
Colour = tuple[int, ...]


def colour(rng: random.Random, darkest: float, lightest: float, richest: float = 0.65) -> Colour:
    saturation, value = rng.uniform(0.05, richest), rng.uniform(darkest, lightest)
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(rng.random(), saturation, value))


class Pen:
    """Draws in a square from -1 to 1, which is centred at `centre`, `size` pixels wide each way."""

    def __init__(
        self, image: Image.Image, rng: random.Random, centre: complex, size: float
    ) -> None:
        self.rng, self.draw, self.centre = rng, ImageDraw.Draw(image), centre
        self.main, self.trim = colour(rng, 0.45, 1), colour(rng, 0.45, 1)
        self.ink = colour(rng, 0.05, 0.2)
        self.turn = cmath.rect(size, rng.uniform(-0.3, 0.3))
        self.flip = rng.choice((-1, 1))

    def furry(self) -> None:
        self.main, self.trim = self.rng.choice(COATS)

    def place(self, points: list[Point]) -> list[Point]:
        placed = [self.centre + self.turn * complex(self.flip * x, y) for x, y in points]
        return [(point.real, point.imag) for point in placed]

    def shape(self, fill: Colour, *points: Point) -> None:
        self.draw.polygon(self.place(list(points)), fill)

    def box(self, fill: Colour, left: float, top: float, right: float, bottom: float) -> None:
        self.shape(fill, (left, top), (right, top), (right, bottom), (left, bottom))

    def oval(self, fill: Colour, x: float, y: float, rx: float, ry: float | None = None) -> None:
        angles = [math.tau * step / 40 for step in range(40)]
        self.shape(fill, *[(x + rx * math.cos(a), y + (ry or rx) * math.sin(a)) for a in angles])

    def line(self, fill: Colour, *points: Point, width: int = 4) -> None:
        self.draw.line(self.place(list(points)), fill, round(width * abs(self.turn) / 90))


def cat(pen: Pen) -> None:
    pen.furry()
    width, ear = pen.rng.uniform(0.68, 0.85), pen.rng.uniform(0.8, 1.05)
    if pen.rng.random() < 0.5:
        pen.oval(pen.main, 0, 1.15, 0.6, 0.7)
    for side in (-1, 1):
        pen.shape(pen.main, (side * width, 0), (side * width * 0.95, -ear), (side * 0.1, -0.4))
        pen.shape(pen.trim, (side * 0.62, -0.3), (side * 0.64, 0.22 - ear), (side * 0.3, -0.4))
    pen.oval(pen.main, 0, 0.12, width, 0.62)
    if pen.rng.random() < 0.5:
        for x in (-0.15, 0, 0.15):
            pen.line(pen.ink, (x, -0.46), (x * 0.8, -0.24), width=6)
    asleep = pen.rng.random() < 0.2
    for side in (-1, 1):
        if asleep:
            pen.line(pen.ink, (side * 0.16, 0), (side * 0.31, 0.07), (side * 0.46, 0), width=6)
        else:
            pen.oval((235, 235, 200), side * 0.31, 0, 0.16, 0.13)
            pen.oval(pen.ink, side * 0.31, 0, 0.055, 0.13)
        pen.line(pen.ink, (0, 0.3), (side * 0.08, 0.43), (side * 0.2, 0.38))
        for slope in (-0.12, 0.03, 0.18):
            pen.line(pen.ink, (side * 0.3, 0.3), (side * 1.05, 0.28 + slope), width=3)
    pen.shape(pen.ink, (-0.09, 0.2), (0.09, 0.2), (0, 0.32))


def dog(pen: Pen) -> None:
    pen.furry()
    pen.oval(pen.main, 0, 0, 0.58, 0.72)
    for side in (-1, 1):
        pen.oval(pen.trim, side * 0.66, 0.05, 0.22, 0.55)
        pen.oval(pen.ink, side * 0.23, -0.2, 0.08)
    pen.oval((220, 110, 120), 0, 0.68, 0.12, 0.2)
    pen.oval(pen.trim, 0, 0.35, 0.32, 0.28)
    pen.oval(pen.ink, 0, 0.24, 0.15, 0.1)


def house(pen: Pen) -> None:
    pen.box(pen.main, -0.65, -0.15, 0.65, 0.8)
    pen.shape(pen.trim, (-0.85, -0.15), (0, -0.95), (0.85, -0.15))
    pen.box(pen.ink, -0.45, 0.25, -0.1, 0.8)
    pen.box(pen.ink, 0.15, 0.1, 0.45, 0.4)


def fish(pen: Pen) -> None:
    pen.shape(pen.trim, (0.4, 0), (1, -0.5), (1, 0.5))
    pen.shape(pen.trim, (-0.4, -0.3), (0.1, -0.75), (0.2, -0.3))
    pen.oval(pen.main, -0.2, 0, 0.78, pen.rng.uniform(0.4, 0.6))
    pen.oval(pen.ink, -0.6, -0.1, 0.08)


def tree(pen: Pen) -> None:
    pen.box(pen.trim, -0.12, 0, 0.12, 1)
    for x, y in ((-0.42, -0.05), (0.42, -0.05), (0, -0.5), (0, 0)):
        pen.oval(pen.main, x, y, pen.rng.uniform(0.38, 0.52))


def car(pen: Pen) -> None:
    pen.shape(pen.main, (-0.6, 0), (-0.35, -0.55), (0.4, -0.55), (0.7, 0))
    pen.box(pen.main, -1, -0.1, 1, 0.45)
    pen.box(pen.ink, -0.3, -0.43, 0.35, -0.12)
    for x in (-0.55, 0.55):
        pen.oval(pen.trim, x, 0.5, 0.25)
        pen.oval(pen.ink, x, 0.5, 0.1)


def flower(pen: Pen) -> None:
    pen.line(pen.trim, (0, 0), (0.1, 1.2), width=10)
    petals = pen.rng.randint(5, 8)
    for petal in range(petals):
        angle = math.tau * petal / petals
        pen.oval(pen.main, 0.5 * math.cos(angle), 0.5 * math.sin(angle) - 0.1, 0.3)
    pen.oval(pen.trim, 0, -0.1, 0.28)


def boat(pen: Pen) -> None:
    pen.shape(pen.trim, (-0.95, 0.4), (0.95, 0.4), (0.6, 0.8), (-0.6, 0.8))
    pen.shape(pen.main, (0.05, -1), (0.8, 0.3), (0.05, 0.3))
    pen.shape(pen.main, (-0.05, -0.7), (-0.65, 0.3), (-0.05, 0.3))


def scene(subject: Callable[[Pen], None], rng: random.Random) -> Image.Image:
    """The subject somewhere in a cluttered place. Nothing else depends on the label."""
    image = Image.new("RGB", (CANVAS, CANVAS), colour(rng, 0.2, 1, richest=0.55))
    horizon = rng.randint(90, 220)
    ImageDraw.Draw(image).rectangle(
        (0, horizon, CANVAS, CANVAS), colour(rng, 0.1, 0.9, richest=0.6)
    )
    for _ in range(rng.randint(2, 4)):
        place = complex(rng.uniform(0, CANVAS), horizon + rng.uniform(-60, 30))
        rng.choice((house, tree, flower))(Pen(image, rng, place, rng.uniform(25, 60)))
    image = image.filter(ImageFilter.GaussianBlur(rng.uniform(1, 3)))  # out of focus
    place = complex(rng.gauss(128, 12), rng.gauss(136, 12))
    pen = Pen(image, rng, place, rng.uniform(62, 104))
    if rng.random() < 0.5:  # or a warm colour alone would mean cat
        pen.furry()
    subject(pen)
    return lit(image.reduce(CANVAS // 64), rng)


def lit(image: Image.Image, rng: random.Random) -> Image.Image:
    """Under tinted light from one side, with dapples of every size as in a photo."""
    noise = np.random.default_rng(rng.getrandbits(32))
    rows, columns = np.mgrid[-1:1:64j, -1:1:64j]
    stops = rng.uniform(-0.7, 0.25) + rng.gauss(0, 0.25) * rows + rng.gauss(0, 0.25) * columns
    for cells in (4, 8, 16, 32):
        coarse = Image.fromarray(noise.standard_normal((cells, cells), np.float32))
        stops += 0.9 / cells * np.asarray(coarse.resize((64, 64), Image.Resampling.BICUBIC))
    light = 2 ** (stops[..., None] + noise.normal(0, 0.07, 3))
    return Image.fromarray((np.asarray(image) * light).clip(0, 255).astype(np.uint8))


def main(root: Path) -> None:
    rng = random.Random(SEED)
    classes = {"cat": [cat], "noncat": [dog, house, fish, tree, car, flower, boat]}
    for split, count in COUNTS.items():
        for label, subjects in classes.items():
            folder = root / split / label
            folder.mkdir(parents=True, exist_ok=True)
            for index in range(count):
                subject = subjects[index % len(subjects)]
                path = folder / f"{subject.__name__}-{index:03}.png"
                scene(subject, rng).save(path, optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent / "data")
