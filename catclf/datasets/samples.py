"""Read a split's images into one compact matrix of features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from catclf._support.parallel import ordered_map
from catclf._support.progress import Progress, log
from catclf.datasets import fingerprints
from catclf.datasets.examples import Example, Split
from catclf.errors import DataError, ImageError
from catclf.features.sets import FeatureSet, open_cache
from catclf.frames.clips import Clip
from catclf.images.picture import Picture
from catclf.inputs.items import Item
from catclf.maths import clusters

if TYPE_CHECKING:
    from catclf._support.cache import Cache


@dataclass(frozen=True)
class Samples[T]:
    """The images that could be read. Row i of each array belongs to `examples[i]`."""

    examples: list[Example]
    y: np.ndarray
    features: FeatureSet
    rows: np.ndarray
    fingerprints: np.ndarray
    results: list[T]
    skipped: list[ImageError]
    total: int  # how many there were to read


def load(split: Split, features: FeatureSet, progress: Progress) -> Samples[None]:
    """To fit on: each image's whole row of features."""

    def measure(item: Item, cache: Cache | None) -> tuple[np.ndarray, np.ndarray, None]:
        with item.still(cache) as picture:
            return fingerprints.fingerprint(picture, features), features.extract(picture), None

    rows = np.empty((len(split.examples), features.length), features.dtype)
    return _read(split, features, measure, rows, progress)


def score_all[T](
    split: Split,
    score: Callable[[Picture | Clip], tuple[T, Picture]],
    features: FeatureSet,
    fitted: FeatureSet,
    progress: Progress,
) -> Samples[T]:
    """To measure a model: each image's score, and its fingerprint as for the `fitted` features.

    `score` also gives the picture that stands for a clip. Of a network's features only a short
    vector is kept, to tell similar pictures by; of pixels, nothing.
    """
    m = len(split.examples)

    def measure(item: Item, cache: Cache | None) -> tuple[np.ndarray, np.ndarray, T]:
        with item.open(cache) as media:
            result, picture = score(media)
            x = features.pooled(features.extract(picture)[None])[0] if features.network else nothing
            return fingerprints.fingerprint(picture, fitted), clusters.shortened(x, m), result

    nothing = np.zeros(features.size if features.network else 0, np.float32)
    rows = np.empty((m, len(clusters.shortened(nothing, m))), np.float32)
    return _read(split, features, measure, rows, progress)


def reopen[T](
    jobs: Sequence[tuple[Example, Callable[[Any], T]]], features: FeatureSet, progress: Progress
) -> list[T]:
    """What each function makes of its picture or clip, opened again."""
    results = []
    with open_cache(features) as cache, progress("Looking closer", len(jobs)) as tick:

        def look(job: tuple[Example, Callable[[Any], T]]) -> T:
            with job[0].item.open(cache) as media:
                return job[1](media)

        for result in ordered_map(look, jobs):
            results.append(result)
            tick()
    return results


def _read[T](
    split: Split,
    features: FeatureSet,
    measure: Callable[[Item, Cache | None], tuple[np.ndarray, np.ndarray, T]],
    rows: np.ndarray,
    progress: Progress,
) -> Samples[T]:
    prints = np.empty(total := len(rows), fingerprints.FINGERPRINT)
    examples: list[Example] = []
    results: list[T] = []
    skipped = list(split.skipped)

    with open_cache(features) as cache, progress("Reading images", total) as tick:

        def read(example: Example) -> tuple[np.ndarray, np.ndarray, T] | ImageError:
            try:
                return measure(example.item, cache)
            except ImageError as error:
                return error.without_traceback()

        for example, found in zip(split.examples, ordered_map(read, split.examples), strict=True):
            if isinstance(found, ImageError):
                skipped.append(found)
            else:
                [prints[len(examples)]], rows[len(examples)], result = found
                examples.append(example)
                results.append(result)
            tick()

    for error in skipped:
        log.warning("skipped %s", error)
    if not examples:
        raise DataError(f"{split.path}: none of its images could be read; replace them")
    y, m = np.array([example.is_cat for example in examples]), len(examples)
    return Samples(examples, y, features, rows[:m], prints[:m], results, skipped, total)
