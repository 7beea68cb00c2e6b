"""Read a split's images into one compact matrix of features."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from catclf.datasets import copies
from catclf.datasets.examples import Example, Split
from catclf.errors import DataError, ImageError
from catclf.features import FeatureSet
from catclf.images import reading
from catclf.maths.logistic import Array
from catclf.parallel import ordered_map
from catclf.progress import Progress, log


@dataclass(frozen=True)
class Samples:
    """The images that could be read. Row i of each array belongs to `examples[i]`."""

    examples: list[Example]
    y: Array
    rows: Array
    sketches: Array
    skipped: list[ImageError]


def load(split: Split, features: FeatureSet, progress: Progress) -> Samples:
    # A record is an image's features followed by its two sketches.
    feature_bytes = features.size * np.dtype(features.dtype).itemsize
    records = np.empty((len(split.examples), feature_bytes + 2 * copies.SKETCH_BYTES), np.uint8)
    examples: list[Example] = []
    skipped = list(split.skipped)

    with features.cache() as cache, progress("Reading images", len(records)) as tick:

        def describe(example: Example) -> bytes | ImageError:
            def compute(source: reading.Source) -> bytes:
                picture = reading.read(source, features.side, example.path)
                return features.extract(picture.pixels).tobytes() + copies.sketch(picture)

            try:
                return cache(example.source(), example.path, compute)
            except ImageError as error:
                return ImageError(error.path, error.reason)  # its traceback holds the pixels

        results = ordered_map(describe, split.examples)
        for example, record in zip(split.examples, results, strict=True):
            if isinstance(record, ImageError):
                skipped.append(record)
            else:
                records[len(examples)] = np.frombuffer(record, np.uint8)
                examples.append(example)
            tick()

    for error in skipped:
        log.warning("skipped %s", error)
    if not examples:
        raise DataError(f"{split.path}: none of its images could be read; replace them")
    rows, sketches = np.hsplit(records[: len(examples)], [feature_bytes])
    y = np.array([example.is_cat for example in examples])
    return Samples(examples, y, rows.view(features.dtype), sketches, skipped)


def find_copies(*parts: Samples) -> copies.Copies:
    """Copies within and across these samples, whose images are numbered in one run."""

    def identity(index: int) -> Hashable:
        for part in parts:
            if index < len(part.y):
                break
            index -= len(part.y)
        return hashlib.sha256(part.rows[index].tobytes()).digest()

    sketches = np.concatenate([part.sketches for part in parts])
    return copies.find(sketches, np.concatenate([part.y for part in parts]), identity)
