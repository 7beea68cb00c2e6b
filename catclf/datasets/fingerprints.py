"""What tells one picture from another, and when it was taken."""

import math
import os
import re
import zlib
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
from numpy.typing import ArrayLike

from catclf._support.digests import sha256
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
# 2024-09-17T05_00_30, 20240917_050030 or 2024-09-17 at 5.00.30 AM; or seconds since 1970.
DATE = r"((?:19|20)\d\d)[-_.]?([01]\d)[-_.]?([0-3]\d)"
CLOCK = (
    r"(?:[-_.Tt, ]{0,2}| at | um | à )([0-2]\d|\d(?=\D))[-_.:h ]?([0-5]\d)(?:[-_.:m ]?([0-5]\d))?"
)
NAMED_TIME = re.compile(rf"(?<!\d){DATE}{CLOCK}(?:[\s_-]?([AaPp])\.?[Mm](?![A-Za-z]))?")
EPOCH = re.compile(r"(?<![^\W_])(1[3-9]\d{8})(?:\d{3})?(?![^\W_])")


def fingerprint(picture: Picture, side: int) -> np.ndarray:
    """An array of one FINGERPRINT record. It holds nothing of the file's name."""

    def sketch(view: np.ndarray) -> np.ndarray:
        cell = side // SKETCH
        rows = view.reshape(SKETCH, cell, -1).sum(axis=1, dtype=np.uint32)
        sums = np.einsum("ijk->ik", rows.reshape(-1, cell, 3))
        return np.asarray((sums.ravel() + cell * cell // 2) // (cell * cell))

    def compute() -> np.ndarray:
        view, stripped = picture.view(side), picture.stripped_view(side)
        digest = int.from_bytes(sha256(view.tobytes())[:8])
        shown, shot = sketch(view), picture.stored.shot()
        camera = zlib.crc32(shot.camera.encode(errors="replace")) if shot else 0
        time = shot.time.replace(tzinfo=UTC).timestamp() if shot else math.nan
        sketches = shown, shown if stripped is None else sketch(stripped)
        return np.array([(digest, picture.size, camera, time, *sketches)], FINGERPRINT)

    return picture.derived(f"fingerprint {side} {FINGERPRINT.itemsize}", FINGERPRINT, compute)


def among(digests: np.ndarray, others: ArrayLike) -> np.ndarray:
    """By sorting: in NumPy 1, the default way overflows on numbers past 2⁶³."""
    return np.isin(digests, others, kind="sort")


def time_in_name(path: str) -> float:
    """Or NaN. A file's own date is no guide: copying a folder gives all its files one."""
    name = os.path.basename(path)
    for match in NAMED_TIME.finditer(name):
        year, month, day, hour, minute, second = map(int, match.groups("0")[:6])
        if match[7] and hour <= 12:
            hour = hour % 12 + 12 * (match[7] in "Pp")
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    return float(epoch[1]) if (epoch := EPOCH.search(name)) else math.nan
