"""The HDF5 files of the course *Neural Networks and Deep Learning*."""

import os
from contextlib import AbstractContextManager
from functools import partial

import h5py
import numpy as np

from catclf._support import hdf5
from catclf.datasets.examples import Dataset, Example, Split
from catclf.errors import DataError

NAMES = {"train": "train_catvnoncat.h5", "test": "test_catvnoncat.h5"}
MAX_IMAGES = 1_000_000


def names_in(folder: str) -> list[str]:
    return [name for name in NAMES.values() if os.path.isfile(os.path.join(folder, name))]


def open_folder(folder: str) -> Dataset | None:
    """The course's files in a folder, or None if it has neither."""
    paths = {part: os.path.join(folder, name) for part, name in NAMES.items()}
    found = {part: open_file(path) for part, path in paths.items() if os.path.isfile(path)}
    if len(found) < 2:
        return next(iter(found.values()), None)
    train, test = found["train"], found["test"]
    return Dataset(train.train, test.test or test.train, is_split=True)


def open_file(path: str) -> Dataset:
    """The labels in one file. It stays open, so that images are read one at a time."""
    with _reporting(path):
        # Images are read in order, and a compressed chunk may hold a slice of hundreds of them.
        # HDF5 takes no lock on a Python file, and does not mind who else has that path open.
        stream = open(path, "rb")  # noqa: SIM115
        file = h5py.File(stream, "r", rdcc_nbytes=1 << 27, rdcc_nslots=100_003)
        splits = [_split(path, file, part) for part in NAMES if f"{part}_set_x" in list(file)]
        if not splits:
            raise ValueError("it has neither 'train_set_x' nor 'test_set_x'")
    return Dataset(splits[0], splits[1], is_split=True) if splits[1:] else Dataset(splits[0])


def _split(path: str, file: h5py.File, part: str) -> Split:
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
    examples = [
        Example(f"{path}#{index}", bool(label), partial(_image, path, x, index, scale))
        for index, label in enumerate(labels)
    ]
    return Split(path, examples)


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
