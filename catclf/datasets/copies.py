"""Find copies of one picture, also resized or saved again, in about linear time.

Pictures are compared by a sketch: 16×16 mean colours. Hashing proposes a bounded number of pairs
for each image, and each pair is then checked cell by cell.
"""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

# Hashing: a table puts pictures in one bucket if PLANES blurred projections fall in the same cells.
TABLES, PLANES, CELL, NEIGHBOURS = 12, 10, 32.0, 4
# Checking, in levels out of 255: no cell may differ by much, as it would for a cat in one corner.
WORST_CELL = 20.0
NOISE_FLOOR, NOISE_PER_CONTRAST = 0.5, 0.12
# More look-alikes than this are frames of a still scene, not versions of one picture.
MOST_VERSIONS = 12


@dataclass(frozen=True)
class Copies:
    groups: np.ndarray  # for each image, the index of the first copy of its picture
    frames: int  # images taken for frames of a still scene, and so not grouped

    def sets(self) -> list[list[int]]:
        """The indices of each picture that is there more than once."""
        found: dict[int, list[int]] = {}
        for index in np.flatnonzero(np.bincount(self.groups)[self.groups] > 1).tolist():
            found.setdefault(self.groups[index], []).append(index)
        return list(found.values())


def find(traits: np.ndarray, y: np.ndarray) -> Copies:
    shown, stored = traits["sketch"], traits["stripped"]
    differ = np.flatnonzero((shown != stored).any(axis=1))
    sketches, owner = np.concatenate([shown, stored[differ]]), np.r_[: len(y), differ]
    first, second = _candidates(sketches)
    alike = np.zeros(len(first), bool)
    for start in range(0, len(first), 2048):
        part = slice(start, start + 2048)
        alike[part] = _alike(sketches[first[part]], sketches[second[part]])
    groups = _components(len(y), owner[first[alike]], owner[second[alike]])

    # A fixed camera's frames all look alike. As one group they could not be dealt into folds.
    frames = 0
    class_size = np.bincount(y, minlength=2)
    for members in Copies(groups, 0).sets():
        if len(members) > 3:
            versions: dict[Hashable, int] = {}
            exact = [versions.setdefault(traits["digest"][index], index) for index in members]
            fills_a_class = (2 * np.bincount(y[members], minlength=2) > class_size).any()
            if len(versions) > (3 if fills_a_class else MOST_VERSIONS):
                groups[members] = exact
                frames += len(members)
    return Copies(groups, frames)


def _candidates(sketches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of indices that share a bucket, and lie close within it, in any table."""
    m = len(sketches)
    rows = sketches.reshape(m, 4, 4, -1).sum(axis=2, dtype=np.uint16)
    blurred = rows.reshape(m, 16, 4, 3).sum(axis=2).reshape(m, -1) / 16  # 4×4 mean colours
    random = np.random.default_rng(0)
    pairs = []
    for _ in range(TABLES):
        planes = random.standard_normal((48, PLANES)) / np.sqrt(48)
        position = blurred @ planes / CELL + random.random(PLANES)
        bucket = np.floor(position).astype(np.int64) @ random.integers(1 << 50, size=PLANES)
        order = np.lexsort((position[:, 0], bucket))
        for gap in range(1, NEIGHBOURS + 1):
            a, b = order[:-gap], order[gap:]
            pairs.append((np.minimum(a, b) * m + np.maximum(a, b))[bucket[a] == bucket[b]])
    codes = np.sort(np.concatenate(pairs))
    first, second = np.divmod(codes[np.diff(codes, prepend=-1) != 0], m)
    return first, second


def _alike(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Whether each pair differs by no more than resizing and compression would leave."""
    difference = (a.astype(np.float32) - b).reshape(len(a), -1, 3)
    # Compression is far rougher on colour than on brightness, so compare mainly brightness.
    luma = np.array([0.299, 0.587, 0.114], np.float32)
    brightness = difference @ luma
    contrast = (a.reshape(difference.shape).astype(np.float32) @ luma).std(axis=1)
    noise = np.sqrt(np.mean(brightness**2, axis=1))
    alike: np.ndarray = (
        (noise <= NOISE_FLOOR + NOISE_PER_CONTRAST * contrast)
        & (np.abs(brightness).max(axis=1) <= WORST_CELL)
        & (np.abs(difference).max(axis=(1, 2)) <= 2 * WORST_CELL)
    )
    return alike


def _components(m: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each of m nodes, the lowest node that a chain of these edges joins it to."""
    root = np.arange(m)
    while (root[first] != root[second]).any():
        a, b = root[first], root[second]
        np.minimum.at(root, np.maximum(a, b), np.minimum(a, b))
        while (root[root] != root).any():
            root = root[root]
    return root
