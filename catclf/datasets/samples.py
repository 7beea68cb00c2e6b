"""Read a split's images into one compact matrix of features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from catclf._support.parallel import ordered_map
from catclf._support.progress import Progress, log
from catclf.datasets import copies, traits
from catclf.datasets.examples import Example, Split
from catclf.errors import DataError, ImageError
from catclf.features.sets import FeatureSet, cache_for
from catclf.images.picture import Picture

T = TypeVar("T")


@dataclass(frozen=True)
class Samples(Generic[T]):
    """The images that could be read. Row i of each array belongs to `examples[i]`."""

    examples: list[Example]
    y: np.ndarray
    rows: np.ndarray
    traits: np.ndarray
    results: list[T]
    skipped: list[ImageError]


def load(
    split: Split, features: FeatureSet, progress: Progress, also: Callable[[Picture], T]
) -> Samples[T]:
    """Each image's features and traits, and the result of `also`, from one reading of it."""
    total = len(split.examples)
    rows, described = (
        np.empty((total, features.size), features.dtype),
        np.empty(total, traits.TRAITS),
    )
    examples: list[Example] = []
    results: list[T] = []
    skipped = list(split.skipped)

    with cache_for(features) as cache, progress("Reading images", total) as tick:

        def read(example: Example) -> tuple[np.ndarray, np.ndarray, T] | ImageError:
            try:
                with example.item.open(cache) as picture:
                    own = traits.of(picture, features.side)
                    return features.extract(picture), own, also(picture)
            except ImageError as error:
                return error.detached()

        for example, found in zip(split.examples, ordered_map(read, split.examples), strict=True):
            if isinstance(found, ImageError):
                skipped.append(found)
            else:
                rows[len(examples)], [described[len(examples)]], result = found
                examples.append(example)
                results.append(result)
            tick()

    for error in skipped:
        log.warning("skipped %s", error)
    if not examples:
        raise DataError(f"{split.path}: none of its images could be read; replace them")
    y = np.array([example.is_cat for example in examples])
    return Samples(examples, y, rows[: len(y)], described[: len(y)], results, skipped)


def find_copies(*parts: Samples[T]) -> copies.Copies:
    """Copies within and across these samples, whose images are numbered in one run."""
    return copies.find(
        np.concatenate([part.traits for part in parts]), np.concatenate([part.y for part in parts])
    )
