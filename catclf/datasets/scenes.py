"""Which pictures show one fixed scene, as a camera's frames do. Its edges stay where they are."""

import numpy as np

from catclf.datasets.fingerprints import SKETCH
from catclf.maths.clusters import components

MIN_LIKENESS = 0.45  # between unrelated photos, the best of a thousand is about 0.22
MIN_FRAMES = 3  # fewer are not a camera, but a photo that was taken twice
CLEAR_EDGE = 4  # levels from one cell to the next. A stronger edge counts for no more
BLOCK = 1024


def edges(fingerprints: np.ndarray) -> np.ndarray:
    """For each picture, a vector whose product with another's is their likeness, at most 1."""
    grey = fingerprints["sketch"].reshape(-1, SKETCH, SKETCH, 3).mean(axis=3, dtype=np.float32)
    steps = [np.diff(grey, axis=axis).reshape(len(grey), -1) for axis in (1, 2)]
    found = np.tanh(np.hstack(steps) / CLEAR_EDGE)
    return np.asarray(found / (np.linalg.norm(found, axis=1, keepdims=True) + 1))


def find(fingerprints: np.ndarray) -> list[np.ndarray]:
    """The indices of each scene's frames. A scene by day and by night may count as two."""
    vectors, labels = edges(fingerprints), np.arange(len(fingerprints))
    sizes = np.unique(fingerprints["size"], axis=0, return_inverse=True)[1].ravel()
    for size in np.flatnonzero(np.bincount(sizes) >= MIN_FRAMES):
        own = np.flatnonzero(sizes == size)
        for block in np.array_split(own, len(own) // BLOCK + 1):
            first, second = np.nonzero(vectors[block] @ vectors[own].T > MIN_LIKENESS)
            labels = components(labels, block[first], own[second])
    large = np.flatnonzero(np.bincount(labels) >= MIN_FRAMES)
    return [np.flatnonzero(labels == label) for label in large]
