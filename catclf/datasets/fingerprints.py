"""What tells one picture from another, and when it was taken."""

import math
import zlib
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from numpy.typing import ArrayLike

from catclf._support.digests import sha256
from catclf.features.sets import FeatureSet
from catclf.frames import dates
from catclf.images.picture import Picture

SKETCH = 16  # mean colours a side
FINGERPRINT = np.dtype(
    [
        ("digest", "<u8"),  # of the pixels that the model sees
        ("size", "<u8", 2),  # width and height
        ("camera", "<u8"),
        ("time", "<f8"),  # in seconds, or NaN
        ("sketch", "u1", SKETCH * SKETCH * 3),
        ("stripped", "u1", SKETCH * SKETCH * 3),  # resizing often drops a profile or orientation
    ]
)


def fingerprint(picture: Picture, features: FeatureSet) -> np.ndarray:
    """An array of one FINGERPRINT record. It holds nothing of the file's name."""
    side = features.side

    def sketch(view: np.ndarray) -> np.ndarray:
        cell = side // SKETCH
        rows = view.reshape(SKETCH, cell, -1).sum(axis=1, dtype=np.uint32)
        sums = np.einsum("ijk->ik", rows.reshape(-1, cell, 3))
        return np.asarray((sums.ravel() + cell * cell // 2) // (cell * cell))

    def compute() -> np.ndarray:
        source = features.source(picture)
        view, stripped = source.view(side), source.stripped_view(side)
        digest = int.from_bytes(sha256(view.tobytes())[:8])
        shown, shot = sketch(view), picture.stored.shot()
        camera = zlib.crc32(shot.camera.encode(errors="replace")) if shot else 0
        time = _seconds(shot.time if shot else None)
        sketches = shown, shown if stripped is None else sketch(stripped)
        return np.array([(digest, picture.size, camera, time, *sketches)], FINGERPRINT)

    name = f"fingerprint {side} {features.decode_once} {FINGERPRINT.itemsize}"
    return picture.derived(name, FINGERPRINT, compute)


def among(digests: np.ndarray, others: ArrayLike) -> np.ndarray:
    """By sorting: in NumPy 1, the default way overflows on numbers past 2⁶³."""
    return np.isin(digests, others, kind="sort")


def date_by_name(fingerprints: np.ndarray, paths: Sequence[str]) -> None:
    """Fill in each time that the picture itself does not give."""
    for index in np.flatnonzero(np.isnan(fingerprints["time"])).tolist():
        fingerprints["time"][index] = _seconds(dates.in_name(paths[index]))


def _seconds(time: datetime | None) -> float:
    """As the camera's clock showed it, so that no machine's time zone plays a part."""
    return time.replace(tzinfo=UTC).timestamp() if time else math.nan
