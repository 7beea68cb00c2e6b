"""What tells one picture from another, whatever its file is called."""

import hashlib

import numpy as np
from PIL import Image

from catclf.images.picture import Picture

SKETCH = 16  # mean colours a side
TRAITS = np.dtype(
    [
        ("digest", "<u8"),  # of the pixels that the model sees
        ("sketch", "u1", SKETCH * SKETCH * 3),
        ("stripped", "u1", SKETCH * SKETCH * 3),  # resizing often drops a profile or orientation
    ]
)


def of(picture: Picture, side: int) -> np.ndarray:
    """An array of one TRAITS record."""

    def sketch(view: np.ndarray) -> np.ndarray:
        return np.asarray(Image.fromarray(view).reduce(side // SKETCH)).reshape(-1)

    def compute() -> np.ndarray:
        view, stripped = picture.view(side), picture.stripped_view(side)
        digest = int.from_bytes(hashlib.sha256(view.tobytes()).digest()[:8])
        shown = sketch(view)
        return np.array([(digest, shown, shown if stripped is None else sketch(stripped))], TRAITS)

    return picture.derived(f"traits {side} {TRAITS.itemsize}", TRAITS, compute)
