"""Whether one place in a camera's picture still looks as it did, in whatever light."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageFilter

from catclf.images.picture import Box, Picture
from catclf.scoring import regions

CELLS, CELL = 16, 6  # cells on a side of a place's surroundings, and pixels on a side of a cell
MARGIN, SURROUNDINGS = 1.15, 2  # times the model's box, and times the place
NOISE = 1.0  # levels from one pixel to the next that are no edge
SHAKE = 4  # pixels by which a camera's mount may give
DARK = 16  # the level under which nothing can be seen
MIN_TEXTURE = 0.2
ALIKE, UNMOVED = 0.55, 0.85  # the likeness of edges in any light, and in the same light
MIN_SHIFT = 10  # levels by which a cell's colour changes when something passes
RELIT = 0.5  # the share of cells whose colour changes with the light
MIN_CHANGE = 0.06  # the share of a place's cells that must change for it to count
STIR_CHECKS = 3  # in a row, in the same cells. A moth is elsewhere by then


class View(NamedTuple):
    pixels: np.ndarray
    edges: np.ndarray  # the direction of each pixel's slope, and near 0 where it has none
    texture: np.ndarray  # the edges' mean square round each cell

    @staticmethod
    def of(pixels: np.ndarray) -> "View":
        slopes = np.array(np.gradient(pixels.mean(axis=2, dtype=np.float32)))
        size = np.hypot(*slopes)
        edges = slopes / np.hypot(size, max(NOISE, size.mean() / 2))
        return View(pixels.astype(np.float32), edges, _around(_by_cell((edges**2).sum(axis=0))))

    def aligned(self, other: "View") -> "View":
        """Moved as a whole, to where it fits the other best."""
        middle = other.edges[:, SHAKE:-SHAKE, SHAKE:-SHAKE]
        windows = sliding_window_view(self.edges, middle.shape)[0]
        fits = np.abs(np.einsum("ijkyx,kyx->ij", windows, middle))
        down, across = (SHAKE - int(at) for at in np.unravel_index(fits.argmax(), fits.shape))
        return View.of(np.roll(self.pixels, (down, across), (0, 1))) if down or across else self

    def likeness(self, other: "View") -> np.ndarray:
        """Round each cell. The sign is dropped, since infrared can turn dark to light."""
        shared = np.abs(_by_cell((self.edges * other.edges).sum(axis=0)))
        return np.asarray(_around(shared) / (np.sqrt(self.texture * other.texture) + 1e-6))


class Change(NamedTuple):
    """A view of a place, and maps of its cells."""

    view: View
    same: np.ndarray  # as it was, but for the light
    other: np.ndarray  # with other edges
    moved: np.ndarray  # whose edges are out of place, if only a little
    shifted: np.ndarray  # of another colour than when the light last changed


class Place:
    """A box, and what it looked like in the source's first frame."""

    def __init__(self, found: Box, first: Image.Image) -> None:
        self.found, self.box = found, regions.enlarged(found, MARGIN)
        self.window = regions.enlarged(self.box, SURROUNDINGS)
        self._inside = regions.cells_in(regions.relative(self.box, self.window), (CELLS, CELLS))
        corners = tuple(np.multiply(self.window, first.size * 2).tolist())
        shown = first.resize((CELLS * CELL,) * 2, Image.Resampling.BICUBIC, corners)
        self._first = self._latest = View.of(_softened(shown))
        self._moved: deque[np.ndarray] = deque(maxlen=STIR_CHECKS)
        self._is_covered = False  # by something from outside, since it was last unchanged
        self._compared: tuple[Picture, Change] | None = None

    def is_unchanged(self, picture: Picture) -> bool:
        return self._share(self._compare(picture).other) <= MIN_CHANGE

    def parts(self, picture: Picture) -> tuple[list[Box], list[Box]]:
        """Those that are as they were, and the rest."""

        def boxes(cells: np.ndarray) -> list[Box]:
            corners, side = (np.argwhere(cells & self._inside) / CELLS).tolist(), 1 / CELLS
            return [regions.within(self.window, (x, y, x + side, y + side)) for y, x in corners]

        return boxes(same := self._compare(picture).same), boxes(~same)

    def stirring(self, picture: Picture) -> float:
        """The share of it that has changed by itself, given each picture in turn.

        A passer-by, a lamp or a shaking camera changes its surroundings too.
        """
        change = self._compare(picture)
        self._moved.append(change.moved)
        is_lit_anew = change.shifted.mean() > RELIT
        if self.is_unchanged(picture):
            self._latest, self._is_covered = change.view if is_lit_anew else self._latest, False
        reached = regions.joined_to(change.moved & self._inside, change.other & change.shifted)
        self._is_covered |= bool(is_lit_anew or reached.sum() > reached[1:-1, 1:-1].sum())
        if self._is_covered or len(self._moved) < STIR_CHECKS:
            return 0
        share = self._share(np.all(self._moved, axis=0))
        landmarks = ~self._inside & (self._latest.texture > MIN_TEXTURE)
        around = change.moved[landmarks].sum() / max(1, landmarks.sum())
        return share if share > MIN_CHANGE + around else 0

    def _share(self, cells: np.ndarray) -> float:
        return float(cells[self._inside].mean())

    def _compare(self, picture: Picture) -> Change:
        if self._compared and self._compared[0] is picture:
            return self._compared[1]
        shown = Image.fromarray(picture.view(CELLS * CELL, self.window))
        view = View.of(_softened(shown)).aligned(self._latest)
        likeness = np.maximum(view.likeness(self._first), view.likeness(self._latest))
        had_edges, has_edges = (own.texture > MIN_TEXTURE for own in (self._latest, view))
        shifted = _by_cell(np.abs(view.pixels - self._latest.pixels).max(axis=2)) > MIN_SHIFT
        # A lamp makes all pixels lighter or all darker, but a movement does both.
        step = (view.pixels - self._latest.pixels).mean(axis=2)
        both_ways = np.minimum(*(_around(_by_cell(s.clip(0))) for s in (step, -step))) > NOISE
        is_lit = _by_cell(view.pixels.max(axis=2)) > DARK
        other = (likeness < ALIKE) & (has_edges | (had_edges & is_lit))
        moved = (likeness < np.where(both_ways, UNMOVED, ALIKE)) & had_edges & shifted
        same = likeness >= ALIKE if shifted.mean() > RELIT else ~(other | moved)
        self._compared = picture, Change(view, same, other, moved, shifted)
        return self._compared[1]


def _softened(image: Image.Image) -> np.ndarray:
    """So that a shift of less than a pixel changes nothing."""
    return np.asarray(image.filter(ImageFilter.GaussianBlur(0.8)))


def _by_cell(values: np.ndarray) -> np.ndarray:
    return np.asarray(values.reshape(CELLS, CELL, CELLS, CELL).mean(axis=(1, 3)))


def _around(cells: np.ndarray) -> np.ndarray:
    """The mean of each cell and its neighbours."""
    near = regions.neighbours(CELLS, 1)
    near = near / near.sum(axis=1, keepdims=True)
    return np.asarray(near @ cells @ near.T)
