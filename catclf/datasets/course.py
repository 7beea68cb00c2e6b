"""The HDF5 files of the course *Neural Networks and Deep Learning*."""

import os

from catclf.datasets.examples import Dataset, Example, Split
from catclf.inputs import course

NAMES = {"train": "train_catvnoncat.h5", "test": "test_catvnoncat.h5"}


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
    splits = [Split(path, [Example(*entry) for entry in part]) for part in course.read(path)]
    return Dataset(splits[0], splits[1], is_split=True) if splits[1:] else Dataset(splits[0])
