"""Draw the starter set. `python data/draw.py [FOLDER]` makes the same pictures every time."""

import colorsys
import math
import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw

SEED = 1
COUNTS = {"train": 120, "test": 40}  # of each class
CANVAS = 256  # drawn large and shrunk, for smooth edges

Point = tuple[float, float]
Colour = tuple[int, ...]


def colour(rng: random.Random, darkest: float, lightest: float) -> Colour:
    rgb = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.1, 0.65), rng.uniform(darkest, lightest))
    return tuple(round(255 * value) for value in rgb)


class Pen:
    """Draws in a square from -1 to 1, moved, tilted and sized at random.

    Both classes take their colours from here, so colour says nothing about the label.
    """

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.image = Image.new("RGB", (CANVAS, CANVAS), colour(rng, 0.15, 0.45))
        self.draw = ImageDraw.Draw(self.image)
        self.draw.rectangle((0, rng.randint(150, 250), CANVAS, CANVAS), colour(rng, 0.15, 0.45))
        self.main, self.trim = colour(rng, 0.6, 1), colour(rng, 0.6, 1)
        self.ink = colour(rng, 0.05, 0.2)
        self.centre = complex(rng.uniform(110, 146), rng.uniform(112, 148))
        tilt = rng.uniform(-0.25, 0.25)
        self.turn = rng.uniform(80, 112) * complex(math.cos(tilt), math.sin(tilt))
        self.flip = rng.choice((-1, 1))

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
        self.draw.line(self.place(list(points)), fill, width)


def cat(pen: Pen) -> None:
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


def main(root: Path) -> None:
    rng = random.Random(SEED)
    classes = {"cat": [cat], "noncat": [dog, house, fish, tree, car, flower, boat]}
    for split, count in COUNTS.items():
        for label, subjects in classes.items():
            folder = root / split / label
            folder.mkdir(parents=True, exist_ok=True)
            for index in range(count):
                pen, subject = Pen(rng), subjects[index % len(subjects)]
                subject(pen)
                path = folder / f"{subject.__name__}-{index:03}.png"
                pen.image.reduce(CANVAS // 64).save(path, optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
