"""Groups of related images, which are held out together so that validation stays honest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from catclf.datasets import copies, fingerprints
from catclf.datasets.samples import Samples
from catclf.maths import clusters

MAX_PAUSE = 5 * 60  # seconds between two shots that end a visit
MAX_VISIT = 60 * 60  # or a time-lapse would be one visit
BLOCK = 4096  # images whose vectors are worked out at a time


@dataclass(frozen=True)
class KnownLinks:
    """Which images are known to be related, before their features are compared."""

    copies: np.ndarray  # for each image, a number that its copies share
    joined: np.ndarray  # the same for copies, visits and a table's groups together
    has_occasion: np.ndarray  # whether a time or a group tells its occasion from others

    def last(self, count: int) -> KnownLinks:
        return KnownLinks(self.copies[-count:], self.joined[-count:], self.has_occasion[-count:])


def known_links(*parts: Samples[Any]) -> KnownLinks:
    """Within and across these samples, whose images are numbered in one run."""
    examples = [example for part in parts for example in part.examples]
    each = [part.fingerprints for part in parts]
    prints = np.concatenate(each) if parts[1:] else each[0]
    fingerprints.date_by_name(prints, ["" if e.fetch else e.path for e in examples])

    leaders: dict[str, int] = {}
    grouped = [(i, leaders.setdefault(e.group, i)) for i, e in enumerate(examples) if e.group]
    pairs = np.array(grouped + _visits(prints), int).reshape(-1, 2)
    same = copies.find(prints)
    has_occasion = ~np.isnan(prints["time"]) | [bool(example.group) for example in examples]
    return KnownLinks(same, clusters.components(same, *pairs.T), has_occasion)


def group_similar(images: Samples[Any], links: KnownLinks) -> clusters.Grouping:
    unit = clusters.directions(_vectors(images, images.total), images.y)
    return clusters.find(unit, images.y, links.joined, links.has_occasion, images.features.alike)


def repeats_training(test: Samples[Any], train: Samples[Any], both: KnownLinks) -> np.ndarray:
    """Which test images are linked to a training image, or as close to one as a version of it."""
    m, total = len(train.y), train.total + test.total
    vectors = np.concatenate([_vectors(part, total) for part in (train, test)])
    unit = clusters.directions(vectors, np.r_[train.y, test.y])
    close = clusters.closest(unit[m:], unit[:m]) >= (1 + train.features.alike) / 2
    is_linked = np.isin(both.joined[m:], both.joined[:m])
    return np.asarray(is_linked | (close & ~both.has_occasion[m:]))


def _visits(prints: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of images that one camera shot in one visit."""
    timed = np.flatnonzero(~np.isnan(prints["time"]))
    order = timed[np.lexsort((prints["time"][timed], prints["camera"][timed]))]
    pairs = []
    leader, camera, start, last = 0, -1, 0.0, 0.0
    shots = prints[["camera", "time"]][order].tolist()
    for index, (own, time) in zip(order.tolist(), shots, strict=True):
        if own != camera or time - last > MAX_PAUSE or time - start > MAX_VISIT:
            leader, camera, start = index, own, time
        pairs.append((index, leader))
        last = time
    return pairs


def _vectors(images: Samples[Any], m: int) -> np.ndarray:
    """A vector for each image, from the model's own features, for a set of m images."""
    blocks = []
    for start in range(0, len(images.y), BLOCK):
        if images.features.network:
            vectors = images.features.pooled(images.rows[start : start + BLOCK])
        else:
            vectors = _normalised_sketches(images.fingerprints["sketch"][start : start + BLOCK])
        blocks.append(clusters.shortened(vectors, m))
    return np.concatenate(blocks)


def _normalised_sketches(sketches: np.ndarray) -> np.ndarray:
    """Blurred pixels, in a form that exposure and mirroring do not change."""
    sketch = sketches.reshape(-1, side := fingerprints.SKETCH, side, 3)
    left, right = sketch[:, :, : side // 2], sketch[:, :, : side // 2 - 1 : -1]
    both, gap = np.add(left, right, dtype=np.float32), np.subtract(left, right, dtype=np.float32)
    both -= both.mean(axis=(1, 2, 3), keepdims=True)
    folded = np.concatenate([both, np.abs(gap, out=gap)], axis=1).reshape(len(sketch), -1)
    folded /= np.sqrt(np.einsum("ij,ij->i", folded, folded))[:, None] + 1
    return folded
