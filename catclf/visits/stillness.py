"""Has it moved? A box is shrunk to 32×32 grey pixels, and its edges are compared with earlier ones.

The measure is the cosine between the two sets of gradients, which a change of brightness leaves
alone. It is also taken in each of 4×4 cells, or a small cat would be lost in a large box.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

from catclf.images.picture import Box, Picture
from catclf.scoring import regions

SCENE_SIDE = 512  # pixels, of the grey copy of a picture that is kept to compare with
SIDE, CELLS = 32, 4  # pixels and cells on a side of a box
SAME, OTHER = 0.9, 0.5  # cosines: over the first is the same thing, and under the second another
FLAT = 0.1 / CELLS**2  # a cell with less than this share of a box's edges has only noise
SHIFT = 24  # grey levels by which a passer-by or a lamp changes a pixel


class Scene:
    """A small grey copy of a picture."""

    def __init__(self, picture: Picture) -> None:
        self._grey = Image.fromarray(picture.view(SCENE_SIDE)).convert("F")

    def levels(self, box: Box, side: int) -> np.ndarray:
        """That part, shrunk to a square."""
        left, top, right, bottom = (edge * SCENE_SIDE for edge in box)
        return np.asarray(self._grey.resize((side, side), box=(left, top, right, bottom)))

    def edges(self, box: Box) -> np.ndarray:
        """The gradients in a box, with shape (2, SIDE, SIDE) and length 1, or 0 if it is blank."""
        gradients = np.array(np.gradient(self.levels(box, SIDE)))
        return np.asarray(gradients / max(float(np.linalg.norm(gradients)), 1))


class Likeness(NamedTuple):
    """How one box compares in two scenes."""

    box: Box
    whole: float  # the cosine
    cells: np.ndarray  # the cosine in each cell; near 1 where neither scene has edges
    shares: np.ndarray  # of the earlier scene's edges, in each cell

    @property
    def is_unchanged(self) -> bool:
        return self.whole > SAME and bool(self.cells.min() > OTHER)

    @property
    def is_mostly_there(self) -> bool:
        """Whether half of the earlier edges remain, as when something covers the rest."""
        return bool(self.shares[self.cells > SAME].sum() >= 0.5)

    def unchanged_parts(self) -> list[Box]:
        """The cells that still have their edges. A blank one may now be a black cat's flank."""
        return self._parts((self.cells > SAME) & (self.shares > FLAT))

    def uncovered_parts(self) -> list[Box]:
        """All cells but those that plainly show another thing."""
        return self._parts(self.cells > OTHER)

    def _parts(self, is_chosen: np.ndarray) -> list[Box]:
        return [
            regions.within(self.box, (x, y, x + 1 / CELLS, y + 1 / CELLS))
            for y, x in (np.argwhere(is_chosen) / CELLS).tolist()
        ]


def compare(earlier: Scene, later: Scene, box: Box) -> Likeness:
    a, b = earlier.edges(box), later.edges(box)
    products, shares = _by_cell(a * b), _by_cell(a * a)
    cells = (products + FLAT) / np.sqrt((shares + FLAT) * (_by_cell(b * b) + FLAT))
    return Likeness(box, float(products.sum()), cells, shares)


def is_same_around(earlier: Scene, later: Scene, box: Box) -> bool:
    """Whether four fifths of the box's surroundings are as bright as they were."""
    around = regions.enlarged(box, 2)
    is_outside = ~regions.cells_in(regions.relative(box, around), (SIDE, SIDE))
    has_shifted = np.abs(later.levels(around, SIDE) - earlier.levels(around, SIDE)) > SHIFT
    return bool((has_shifted & is_outside).sum() <= is_outside.sum() / 5)


def _by_cell(values: np.ndarray) -> np.ndarray:
    return np.asarray(values.reshape(2, CELLS, SIDE // CELLS, CELLS, -1).sum(axis=(0, 2, 4)))
