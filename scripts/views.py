"""Random views for training: turned, close up, far off, in groups, and as a poor camera sees them.

Cats and other animals go through the same steps, so no trace of a step says anything of the label.
The teacher saw each photo whole, upright and clear. Its lesson is moved along with the pixels, so
the student learns to give that same answer from a worse view.
"""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter, ImageOps
from poor_camera import BILINEAR, log_uniform, through_a_camera

CELL = 16  # pixels
WHOLE_SIDE = 332  # a whole photo is drawn with about as many pixels as a square of this side
OPAQUE = Image.new("L", (1, 1), 255)
KINDS = {"plain": 0.47, "close": 0.15, "far": 0.3, "crowd": 0.08}
# Where the teacher sees no clear animal, the wrong patches would be taught as the cat.
MIN_CLEARNESS = {False: 0.55, True: 0.3}  # of photos, and of cameras, whose cats are mostly near
# How often a picture is drawn, by its camera or the start of its name. The rest count as 1.
OFTEN = {"terrace": 0.7, "tunnel": 0.4, "asirra": 0.8, "foxes": 2, "forest": 2, "mlwic": 1.5}
OFTEN |= {"catmapper": 1.5, "scene": 1.5, "raccoon": 1.5, "ratdet": 1.5, "randomfox": 2}
LOOK_ALIKE = 1.3  # and a non-cat with a clear animal in it this much more often


class Source:
    """A photo, the teacher's lesson on it, and where its animal is."""

    def __init__(self, photo, lesson):
        image = ImageOps.exif_transpose(Image.open(photo.path)).convert("RGB")
        image.thumbnail((640, 640))
        self.photo, self.image = photo, image
        self.vectors = np.dstack([lesson.vectors, lesson.animal.astype(np.float16)])
        self.clearness = float(lesson.animal.max())
        floor = 0.3 if self.clearness > 0.75 or photo.camera else 0.55  # faint maps are noisier
        self.mask = np.clip((lesson.animal / self.clearness - floor) / 0.4, 0, 1)
        self.area = self.mask.mean() * image.width * image.height  # of the animal, in pixels
        # A cat that is right up against a camera is only a blot when it is cut out and shrunk.
        is_whole = self.clearness > 0.8 and self.mask.mean() < 0.28
        self.can_be_cut_out = is_whole or not (photo.is_cat and photo.camera)
        self.whole_scale = WHOLE_SIDE / math.sqrt(image.width * image.height)
        outline = Image.fromarray(np.uint8(255) * (self.mask > 0.1)).resize((80, 80), BILINEAR)
        outline = outline.filter(ImageFilter.MaxFilter(5)).crop((1, 1, 79, 79))
        self.outline = ImageOps.expand(outline, 1).filter(ImageFilter.GaussianBlur(1))
        low, high = np.reshape(self.outline.getbbox(), (2, 2)) / 80 * image.size
        self.centre, self.extent = (low + high) / 2, max(high - low)

    def point_on_animal(self, rng):
        cell = rng.choice(self.mask.size, p=self.mask.ravel() / self.mask.sum())
        row, column = divmod(cell, len(self.mask))
        return (np.array([column, row]) + rng.random(2)) / len(self.mask) * self.image.size


def usable_sources(photos, lessons):
    sources = (Source(*pair) for pair in zip(photos, lessons, strict=True) if not pair[0].doubted)
    return [
        s
        for s in sources
        if not s.photo.is_cat or s.clearness > MIN_CLEARNESS[bool(s.photo.camera)]
    ]


class View(NamedTuple):
    image: np.ndarray  # (height, width, 3)
    vectors: np.ndarray  # (rows, columns, size + 1): the teacher's for each cell, and its P(animal)
    cat: np.ndarray  # (rows, columns): how much of each cell is cat
    label: float  # 1 or 0; NaN if too little of a cat is in view to tell


class Canvas:
    """A view in the making: its pixels, and for each cell what the student should say."""

    def __init__(self, size, depth):
        self.image, self.cells = Image.new("RGB", size), (size[1] // CELL, size[0] // CELL)
        self.vectors = np.zeros((*self.cells, depth), np.float32)
        self.cat = np.zeros(self.cells, np.float32)
        self.has_cat_photo = self.shows_cat = False

    def paste(self, source, point, at, scale, angle, rng, *, cut_out=False):
        """Put `point` of the source `at` that place: all of the photo, or only its animal."""
        reach = 0.8 * source.extent * scale if cut_out else np.inf
        left, top = np.maximum(0, at - reach).astype(int) // CELL
        right, bottom = np.ceil(np.minimum(self.image.size, at + reach) / CELL).astype(int)
        corner, size = (left * CELL, top * CELL), ((right - left) * CELL, (bottom - top) * CELL)
        vectors, cat = self.vectors[top:bottom, left:right], self.cat[top:bottom, left:right]

        stretch = math.exp(rng.uniform(-0.2, 0.2))
        cos, sin = math.cos(angle), math.sin(angle)
        to_source = np.array([[cos, -sin], [sin, cos]]) / scale / [stretch, 1 / stretch]
        to_source[0] *= rng.choice([-1, 1])
        # From the pixels of that part of the canvas to fractions of the source.
        affine = np.column_stack([to_source, point - to_source @ (at - corner)])
        affine /= np.array(source.image.size)[:, None]

        image = source.image.reduce(max(1, round(0.9 / scale)))  # or it would alias
        alpha = self._moved(source.outline if cut_out else OPAQUE, affine, size, 1)
        self.image.paste(self._moved(image, affine, size, 1), corner, alpha)

        cover = np.asarray(alpha.reduce(CELL)) / np.float32(255)
        rows, columns = np.nonzero(cover)
        x, y = affine @ [(columns + 0.5) * CELL, (rows + 0.5) * CELL, np.ones(len(rows))]
        change = _between(source.vectors, x, y) - vectors[rows, columns]
        vectors[rows, columns] += cover[rows, columns, None] * change
        cat *= 1 - cover
        if source.photo.is_cat:
            quarter = size[0] // 4, size[1] // 4
            mask = self._moved(Image.fromarray(source.mask), affine, quarter, 4).reduce(CELL // 4)
            np.minimum(1, cat + mask, out=cat)
            all_of_it = source.area * (scale / CELL) ** 2  # in cells
            self.shows_cat |= np.sum(mask) > min(0.4 * all_of_it, self.cat.size / 7)
            self.has_cat_photo = True

    @staticmethod
    def _moved(image, affine, size, step):
        matrix = affine * [step, step, 1] * np.array(image.size)[:, None]
        return image.transform(size, Image.Transform.AFFINE, tuple(matrix.ravel()), BILINEAR)


def _between(grid, x, y):
    """Bilinear values of a square grid, at these fractions of its sides."""
    last = len(grid) - 1
    x, y = (np.clip(v * len(grid) - 0.5, 0, last - 1e-3).astype(np.float32) for v in (x, y))
    column, row, across, down = x.astype(int), y.astype(int), x[:, None] % 1, y[:, None] % 1
    top = grid[row, column] * (1 - across) + grid[row, column + 1] * across
    bottom = grid[row + 1, column] * (1 - across) + grid[row + 1, column + 1] * across
    return top * (1 - down) + bottom * down


class Views:
    """Draws random views of these sources."""

    def __init__(self, sources):
        kinds = [s.photo.camera or s.photo.path.name.split("-")[0] for s in sources]
        weights = np.array([OFTEN.get(kind, 1.0) for kind in kinds])
        weights *= [LOOK_ALIKE if s.clearness > 0.7 and not s.photo.is_cat else 1 for s in sources]
        self.sources, self.chances = sources, np.cumsum(weights) / np.sum(weights)
        scenes = [s for s in sources if not s.photo.is_cat and _is_scene(s)]
        # Trail cameras show no cats, so cats must be put there, or the woods would mean "no cat".
        self.backdrops = scenes + [s for s in scenes if s.photo.camera] * 2

    def draw(self, size, rng):
        canvas = Canvas(size, self.sources[0].vectors.shape[-1])
        middle, source = np.array(size) / 2, self.pick(rng)
        kind = rng.choice(list(KINDS), p=list(KINDS.values()))
        if kind == "plain":
            zoom, angle = log_uniform(0.55, 1.4, rng), _angle(rng)
            if zoom < 0.8 or abs(angle) > 0.3:
                self._backdrop(canvas, rng)
            centre = np.array(source.image.size) / 2
            point = centre + rng.uniform(0, 0.6) * (source.point_on_animal(rng) - centre)
            at = middle * rng.uniform(0.75, 1.25, 2)
            canvas.paste(source, point, at, source.whole_scale * zoom, angle, rng)
        elif kind == "close":
            scale = max(size[0] / source.extent * log_uniform(0.7, 2.6, rng), source.whole_scale)
            at = middle * rng.uniform(0.5, 1.5, 2)
            canvas.paste(source, source.point_on_animal(rng), at, scale, _angle(rng), rng)
        else:
            scene = self._backdrop(canvas, rng)
            count = rng.integers(1, 4) if kind == "far" else int(log_uniform(4, 24, rng))
            for _ in range(count):
                # Most are of the first one's class, or nearly every crowd would hold a cat.
                animal = self.pick_cut_out(rng, like=source if rng.random() < 0.9 else None)
                scale = log_uniform(40, 200 if kind == "far" else 130, rng) / animal.extent
                at, scale = size * rng.uniform(0.03, 0.97, 2), min(scale, 1.5)
                canvas.paste(animal, animal.centre, at, scale, _angle(rng), rng, cut_out=True)
            if scene.photo.camera and rng.random() < 0.7:  # or colour would give the animals away
                canvas.image = canvas.image.convert("L").convert("RGB")
        label = 1 if canvas.shows_cat and canvas.cat.max() > 0.5 else np.nan
        image = through_a_camera(canvas.image, rng)
        return View(image, canvas.vectors, canvas.cat, label if canvas.has_cat_photo else 0)

    def pick(self, rng):
        return self.sources[np.searchsorted(self.chances, rng.random())]

    def pick_cut_out(self, rng, like=None):
        while True:
            source = self.pick(rng)
            if source.can_be_cut_out and source.photo.is_cat == (like or source).photo.is_cat:
                return source

    def _backdrop(self, canvas, rng):
        scene, size = self.backdrops[rng.integers(len(self.backdrops))], canvas.image.size
        scale = max(size) / min(scene.image.size) * log_uniform(1.1, 1.8, rng)
        point = scene.image.size * rng.uniform(0.42, 0.58, 2)
        angle = rng.choice(4) * math.pi / 2 * (rng.random() < 0.3)
        canvas.paste(scene, point, np.array(size) / 2, scale, angle, rng)
        return scene


def _is_scene(source):
    return source.photo.subject == "other" or source.photo.camera not in (None, "yard")


def _angle(rng):
    """A camera that looks down sees an animal every way round."""
    return rng.uniform(-math.pi, math.pi) if rng.random() < 0.35 else rng.normal(0, 0.08)
