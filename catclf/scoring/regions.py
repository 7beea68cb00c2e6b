"""From a map of scores to a box round the cat, and a crop worth a closer look."""

import math
from functools import cache

import numpy as np

from catclf.images.picture import WHOLE, Box

MAX_TILES, TILE_OVERLAP = 8, 0.2


def tiles(size: tuple[int, int], max_aspect: float) -> list[Box]:
    """Evenly spaced along the picture, each at most `max_aspect` times as long as it is broad."""
    share = max(max_aspect * min(size) / max(size), 1 / (1 + (MAX_TILES - 1) * (1 - TILE_OVERLAP)))
    if share >= 1:
        return [WHOLE]
    count = min(MAX_TILES, 1 + math.ceil((1 - share) / (share * (1 - TILE_OVERLAP))))
    spans = [(start, min(1, start + share)) for start in np.linspace(0, 1 - share, count).tolist()]
    return [(a, 0, b, 1) if size[0] > size[1] else (0, a, 1, b) for a, b in spans]


def around_peak(scores: np.ndarray, top: float, min_score: float = -np.inf, reach: int = 1) -> Box:
    """The box of the best cell, and of those in the `top` share of the range that chain to it.

    A chain's steps are at most `reach` cells, so a look-alike across the room is left out.
    """
    hot = scores >= max(scores.max() - top * np.ptp(scores), min_score)
    (m, n), peak = scores.shape, np.zeros(scores.shape, bool)
    peak.flat[scores.argmax()] = True
    joined = joined_to(peak, hot, reach)
    rows, columns = (np.flatnonzero(joined.any(axis)).tolist() for axis in (1, 0))
    return columns[0] / n, rows[0] / m, (columns[-1] + 1) / n, (rows[-1] + 1) / m


def joined_to(start: np.ndarray, allowed: np.ndarray, reach: int = 1) -> np.ndarray:
    """These cells, and the allowed ones that chain to them."""
    joined, (down, across) = start.copy(), (neighbours(n, reach) for n in start.shape)
    while (touching := allowed & ~joined & (down @ joined @ across > 0)).any():
        joined |= touching
    return joined


def above_background(scores: np.ndarray) -> np.ndarray:
    """With a floor at the usual negative score. Seen from the lowest, a faint peak has no edge."""
    background = scores[scores < 0]
    return scores.clip(np.median(background)) if background.size else scores


@cache
def neighbours(n: int, reach: int) -> np.ndarray:
    """1 where two of n cells in a line are at most `reach` apart."""
    return np.tri(n, k=reach, dtype=np.float32) - np.tri(n, k=-reach - 1, dtype=np.float32)


def square_around(box: Box, size: tuple[float, float], margin: float, min_share: float) -> Box:
    """A square, `margin` times the box's extent, and at least `min_share` of the short side.

    It is moved, and if need be cut, to lie inside the picture.
    """
    (left, top, right, bottom), (width, height) = box, size
    side = max(margin * max((right - left) * width, (bottom - top) * height), min_share * min(size))
    wide, high = min(1, side / width), min(1, side / height)
    x = min(max(0, (left + right - wide) / 2), 1 - wide)
    y = min(max(0, (top + bottom - high) / 2), 1 - high)
    return x, y, min(1, x + wide), min(1, y + high)


def within(crop: Box, box: Box) -> Box:
    """A box in a crop, as a box in the whole picture."""
    x, y, wide, high = crop[0], crop[1], crop[2] - crop[0], crop[3] - crop[1]
    left, top, right, bottom = box
    return x + left * wide, y + top * high, min(1.0, x + right * wide), min(1.0, y + bottom * high)


def relative(box: Box, crop: Box) -> Box:
    """A box in the whole picture, as a box in a crop."""
    x, y, wide, high = crop[0], crop[1], crop[2] - crop[0], crop[3] - crop[1]
    return (box[0] - x) / wide, (box[1] - y) / high, (box[2] - x) / wide, (box[3] - y) / high


def enlarged(box: Box, factor: float) -> Box:
    """About its middle, and cut to the picture."""
    left, top, right, bottom = box
    x, y = (right - left) * (factor - 1) / 2, (bottom - top) * (factor - 1) / 2
    return max(0, left - x), max(0, top - y), min(1, right + x), min(1, bottom + y)


def cells_in(box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """Which cells of a map have their middles in this box."""
    y, x = ((np.arange(n) + 0.5) / n for n in shape)
    left, top, right, bottom = box
    return np.outer((top < y) & (y < bottom), (left < x) & (x < right))


def without(scores: np.ndarray, box: Box) -> np.ndarray:
    """The map with the cells in this box brought down to its lowest score."""
    return np.where(cells_in(box, scores.shape), scores.min(), scores)


def pixels(box: Box, size: tuple[int, int]) -> tuple[float, float]:
    return (box[2] - box[0]) * size[0], (box[3] - box[1]) * size[1]


def area(box: Box) -> float:
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def shared_area(a: Box, b: Box) -> float:
    return area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))


def rounded(box: Box) -> Box:
    left, top, right, bottom = (round(edge, 4) for edge in box)
    return left, top, right, bottom


def rounded_outward(box: Box) -> Box:
    """To hundredths, and no smaller than it was."""
    left, top = (math.floor(100 * edge) / 100 for edge in box[:2])
    right, bottom = (math.ceil(100 * edge) / 100 for edge in box[2:])
    return left, top, right, bottom


def bounds(boxes: list[Box]) -> Box:
    """The smallest box that holds them all."""
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
