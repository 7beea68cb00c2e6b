"""Find copies of one picture, also resized or saved again, in about linear time.

Pictures are compared by a sketch: 16×16 mean colours. Hashing proposes a bounded number of pairs
for each image, and each pair is then checked cell by cell.
"""

import numpy as np

from catclf.maths.clusters import components

# Hashing: a table puts pictures in one bucket if PLANES blurred projections fall in the same cells.
TABLES, PLANES, CELL, NEIGHBOURS = 12, 10, 32.0, 4
# Checking, in levels out of 255: no cell may differ by much, as it would for a cat in one corner.
MAX_CELL_DIFFERENCE = 20.0
NOISE_FLOOR, NOISE_PER_CONTRAST = 0.5, 0.12
UNRESIZED_SHARE = 0.15  # the share of that noise which saving alone can leave
DARK = 50  # under this mean level, separate frames of one size look as alike as copies do


def find(fingerprints: np.ndarray) -> np.ndarray:
    """For each image, a number that its copies share."""
    m, shown, stripped = len(fingerprints), fingerprints["sketch"], fingerprints["stripped"]
    differ = np.flatnonzero((shown != stripped).any(axis=1))
    sketches, owner = np.concatenate([shown, stripped[differ]]), np.r_[:m, differ]
    area, time = fingerprints["size"].prod(axis=1), fingerprints["time"]
    first, second = _candidates(sketches)
    alike = np.zeros(len(first), bool)
    for start in range(0, len(first), 2048):
        part = slice(start, start + 2048)
        resized = area[owner[first[part]]] != area[owner[second[part]]]
        alike[part] = _alike(sketches[first[part]], sketches[second[part]], resized)
    a, b = owner[first[alike]], owner[second[alike]]

    frames = (np.abs(time[a] - time[b]) > 0) | ((area[a] == area[b]) & (shown.mean(1)[a] < DARK))
    _, leader, exact = np.unique(fingerprints["digest"], return_index=True, return_inverse=True)
    near = components(exact, a[~frames], b[~frames])
    # Three versions of one size are a burst, and not one picture saved again and again.
    sized = [near[leader], area[leader].astype(int)]
    kinds, versions = np.unique(sized, return_counts=True, axis=1)
    return np.where(np.isin(near, kinds[0, versions > 2]), m + exact, near)


def copy_sets(numbers: np.ndarray) -> list[list[int]]:
    """The indices of each picture that is there more than once."""
    found: dict[int, list[int]] = {}
    for index in np.flatnonzero(np.bincount(numbers)[numbers] > 1).tolist():
        found.setdefault(numbers[index], []).append(index)
    return list(found.values())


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


def _alike(a: np.ndarray, b: np.ndarray, resized: np.ndarray) -> np.ndarray:
    """Whether each pair differs by no more than resizing and compression would leave."""
    difference = (a.astype(np.float32) - b).reshape(len(a), -1, 3)
    # Compression is far rougher on colour than on brightness, so compare mainly brightness.
    luma = np.array([0.299, 0.587, 0.114], np.float32)
    brightness = difference @ luma
    contrast = (a.reshape(difference.shape).astype(np.float32) @ luma).std(axis=1)
    noise = np.sqrt(np.mean(brightness**2, axis=1))
    allowed = NOISE_FLOOR + NOISE_PER_CONTRAST * contrast * np.where(resized, 1, UNRESIZED_SHARE)
    alike: np.ndarray = (
        (noise <= allowed)
        & (np.abs(brightness).max(axis=1) <= MAX_CELL_DIFFERENCE)
        & (np.abs(difference).max(axis=(1, 2)) <= 2 * MAX_CELL_DIFFERENCE)
    )
    return alike
