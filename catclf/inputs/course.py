"""The images in an HDF5 file of the course *Neural Networks and Deep Learning*."""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

import h5py
import numpy as np

from catclf._support import hdf5
from catclf.errors import DataError, ImageError

PARTS = "train", "test"
MAX_IMAGES = 1_000_000


class Entry(NamedTuple):
    name: str
    is_cat: bool
    fetch: Callable[[], np.ndarray]


def read(path: str) -> list[list[Entry]]:
    """Of each part that it has. The file stays open, so that images are read one at a time."""
    parts: list[list[Entry]] = []
    with _reporting(path):
        # Images are read in order, and a compressed chunk may hold a slice of hundreds of them.
        # HDF5 takes no lock on a Python file, and does not mind who else has that path open.
        stream = open(path, "rb")  # noqa: SIM115
        file = h5py.File(stream, "r", rdcc_nbytes=1 << 27, rdcc_nslots=100_003)
        for part in PARTS:
            if f"{part}_set_x" in list(file):
                parts.append(_entries(path, file, part, first=sum(map(len, parts))))
        if not parts:
            raise ValueError("it has neither 'train_set_x' nor 'test_set_x'")
    return parts


def named_image(name: str) -> np.ndarray | None:
    """The image that a name like test_catvnoncat.h5#5 stands for. None for any other name."""
    found = re.fullmatch(r"(.+\.(?:h5|hdf5))#(\d{1,9})", name, re.IGNORECASE | re.DOTALL)
    if not found or os.path.lexists(name):
        return None
    try:
        entries = [entry for part in read(found[1]) for entry in part]
        if int(found[2]) < len(entries):
            return entries[int(found[2])].fetch()
    except DataError as error:
        raise ImageError(name, str(error).removeprefix(f"{found[1]}: ")) from error
    raise ImageError(name, f"there is no such image; choose from #0 to #{len(entries) - 1}")


def _entries(path: str, file: h5py.File, part: str, first: int) -> list[Entry]:
    x, y = hdf5.dataset(file, f"{part}_set_x"), hdf5.dataset(file, f"{part}_set_y")
    if x.shape[1:] != (64, 64, 3):
        raise ValueError(f"its images have shape {x.shape}, not (m, 64, 64, 3)")
    if not 0 < len(x) <= MAX_IMAGES:
        raise ValueError(f"it claims {len(x):,} images, and the limit is 1 to {MAX_IMAGES:,}")
    if y.shape not in ((len(x),), (1, len(x)), (len(x), 1)):
        raise ValueError(f"it has {len(x)} images, but labels of shape {y.shape}")
    if not (hdf5.all_stored(x) and hdf5.all_stored(y)):
        raise ValueError("some of its images or labels were never written")
    labels = y[()].ravel()
    if not ((labels == 0) | (labels == 1)).all():
        raise ValueError("it has labels other than 0 and 1")
    scale = _scale(x)
    return [
        Entry(f"{path}#{first + index}", bool(label), partial(_image, path, x, index, scale))
        for index, label in enumerate(labels)
    ]


def _image(path: str, images: h5py.Dataset, index: int, scale: int) -> np.ndarray:
    with _reporting(path):
        image = np.asarray(images[index])
    return image if image.dtype == np.uint8 else np.rint(image * float(scale)).astype(np.uint8)


def _scale(images: h5py.Dataset) -> int:
    """What makes bytes of them. Students save them as 0–255 or as 0–1, in any type."""
    top = 255 if images.dtype == np.uint8 else 0
    for start in range(0, 0 if top else len(images), 256):
        block = images[start : start + 256]
        if not 0 <= block.min() <= block.max() <= 255:
            raise ValueError("its values are not all from 0 to 1, or from 0 to 255")
        top = max(top, block.max())
    return 255 if top <= 1 else 1


def _reporting(path: str) -> AbstractContextManager[None]:
    remedy = "pass a whole catvnoncat file, or a folder of images"
    return hdf5.reporting(DataError, f"{path}: not a usable HDF5 data file", remedy)
