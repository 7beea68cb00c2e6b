"""Which pictures show one fixed scene, as a camera's frames do. Its edges stay where they are."""

import numpy as np

from catclf.datasets.fingerprints import SKETCH
from catclf.maths.clusters import components

# Frames this alike prove that there is a scene. One with a near cat in it, or with none, need
# only be more alike than the best of a thousand unrelated photos usually is.
PROOF, MEMBER = 0.45, 0.25
MIN_FRAMES = 3  # fewer are not a camera, but a photo that was taken twice
CLEAR_EDGE = 4  # levels from one cell to the next. A stronger edge counts for no more
MIN_COLOUR = 3  # levels between a cell's channels
BLOCK = 1024


def edges(fingerprints: np.ndarray) -> np.ndarray:
    """For each picture, a vector whose product with another's is their likeness, at most 1."""
    grey = fingerprints["sketch"].reshape(-1, SKETCH, SKETCH, 3).mean(axis=3, dtype=np.float32)
    steps = [np.diff(grey, axis=axis).reshape(len(grey), -1) for axis in (1, 2)]
    found = np.tanh(np.hstack(steps) / CLEAR_EDGE)
    return np.asarray(found / (np.linalg.norm(found, axis=1, keepdims=True) + 1))


def find(fingerprints: np.ndarray) -> list[np.ndarray]:
    """The indices of each scene's frames. A scene by day and by night may count as two."""
    vectors, cores = edges(fingerprints), np.arange(len(fingerprints))
    labels = cores.copy()
    sizes = np.unique(fingerprints["size"], axis=0, return_inverse=True)[1].ravel()
    for size in np.flatnonzero(np.bincount(sizes) >= MIN_FRAMES):
        own = np.flatnonzero(sizes == size)
        for block in np.array_split(own, len(own) // BLOCK + 1):
            first, second = np.nonzero((likeness := vectors[block] @ vectors[own].T) > MEMBER)
            pairs = np.array([block[first], own[second]])
            labels = components(labels, *pairs)
            cores = components(cores, *pairs[:, likeness[first, second] > PROOF])
    proven = np.bincount(cores)[cores] >= MIN_FRAMES
    return [np.flatnonzero(labels == label) for label in sorted(set(labels[proven].tolist()))]


def may_show(fingerprints: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Which pictures could be of that scene, with a near cat hiding it.

    They have its size, and are in colour if it is, or grey, as under infrared, if it is.
    """
    colours = fingerprints["sketch"].reshape(len(fingerprints), -1, 3)
    is_grey = np.ptp(colours, axis=2).mean(axis=1) < MIN_COLOUR
    has_size = (fingerprints["size"] == fingerprints["size"][frames[0]]).all(axis=1)
    return np.asarray(has_size & np.isin(is_grey, is_grey[frames]))
