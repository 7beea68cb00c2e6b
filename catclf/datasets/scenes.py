"""Which pictures show one fixed scene, as a camera's frames do. Its edges stay where they are."""

import numpy as np

from catclf.datasets.fingerprints import SKETCH
from catclf.maths.clusters import components

# Frames this alike prove that there is a scene. One with a near cat in it, or with none, need
# only be more alike than the best of a thousand unrelated photos usually is.
PROOF, MEMBER = 0.45, 0.25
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
    cores, labels = (_linked(fingerprints, likeness) for likeness in (PROOF, MEMBER))
    proven = np.bincount(cores)[cores] >= MIN_FRAMES
    return [np.flatnonzero(labels == label) for label in sorted(set(labels[proven].tolist()))]


def by_size(fingerprints: np.ndarray) -> np.ndarray:
    """Whether each picture has the size of a scene's frames, as one does whose cat hides it."""
    sizes = {tuple(fingerprints["size"][frames[0]].tolist()) for frames in find(fingerprints)}
    return np.array([tuple(size) in sizes for size in fingerprints["size"].tolist()])


def _linked(fingerprints: np.ndarray, likeness: float) -> np.ndarray:
    """A number for each picture, shared by those of its size that chain to it."""
    vectors, labels = edges(fingerprints), np.arange(len(fingerprints))
    sizes = np.unique(fingerprints["size"], axis=0, return_inverse=True)[1].ravel()
    for size in np.flatnonzero(np.bincount(sizes) >= MIN_FRAMES):
        own = np.flatnonzero(sizes == size)
        for block in np.array_split(own, len(own) // BLOCK + 1):
            first, second = np.nonzero(vectors[block] @ vectors[own].T > likeness)
            labels = components(labels, block[first], own[second])
    return labels
