"""Which images are no independent evidence of each other, and so are held out together."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from catclf.datasets import copies, traits
from catclf.datasets.samples import Samples
from catclf.maths import clusters

PAUSE = 5 * 60  # seconds between two shots that end a visit
LONGEST = 60 * 60  # or a time-lapse would be one visit
BLOCK = 4096  # images whose vectors are worked out at a time


@dataclass(frozen=True)
class Ties:
    """What files and tables say of some images, before any likeness is measured."""

    copies: np.ndarray  # for each image, a number that its copies share
    joined: np.ndarray  # the same for copies, visits and a table's groups together
    separate: np.ndarray  # whether a time or a group tells its occasion from others

    def last(self, count: int) -> "Ties":
        return Ties(self.copies[-count:], self.joined[-count:], self.separate[-count:])


def ties(*parts: Samples[Any]) -> Ties:
    """Within and across these samples, whose images are numbered in one run."""
    examples = [example for part in parts for example in part.examples]
    described = np.concatenate([part.traits for part in parts]) if parts[1:] else parts[0].traits
    for index in np.flatnonzero(np.isnan(described["time"])).tolist():
        if examples[index].fetch is None:
            described["time"][index] = traits.time_in_name(examples[index].path)

    leaders: dict[str, int] = {}
    grouped = [(i, leaders.setdefault(e.group, i)) for i, e in enumerate(examples) if e.group]
    pairs = np.array(grouped + _visits(described), int).reshape(-1, 2)
    same = copies.find(described)
    separate = ~np.isnan(described["time"]) | [bool(example.group) for example in examples]
    return Ties(same, clusters.components(same, *pairs.T), separate)


def of(images: Samples[Any], tied: Ties) -> clusters.Grouping:
    unit = clusters.directions(_likeness(images, images.listed), images.y)
    return clusters.find(unit, images.y, tied.joined, tied.separate, images.features.alike)


def seen(test: Samples[Any], train: Samples[Any], both: Ties) -> np.ndarray:
    """Which test images are tied to a training image, or as close to one as a version of it."""
    m, total = len(train.y), train.listed + test.listed
    vectors = np.concatenate([_likeness(part, total) for part in (train, test)])
    unit = clusters.directions(vectors, np.r_[train.y, test.y])
    close = clusters.closest(unit[m:], unit[:m]) >= (1 + train.features.alike) / 2
    seen: np.ndarray = np.isin(both.joined[m:], both.joined[:m]) | (close & ~both.separate[m:])
    return seen


def _visits(described: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of images that one camera shot in one visit."""
    timed = np.flatnonzero(~np.isnan(described["time"]))
    order = timed[np.lexsort((described["time"][timed], described["camera"][timed]))]
    pairs = []
    leader, camera, start, last = 0, -1, 0.0, 0.0
    for index, (own, time) in zip(
        order.tolist(), described[["camera", "time"]][order].tolist(), strict=True
    ):
        if own != camera or time - last > PAUSE or time - start > LONGEST:
            leader, camera, start = index, own, time
        pairs.append((index, leader))
        last = time
    return pairs


def _likeness(images: Samples[Any], m: int) -> np.ndarray:
    """A vector for each image, from the model's own features, for a set of m images."""
    blocks = []
    for start in range(0, len(images.y), BLOCK):
        if images.features.network:
            vectors = images.features.pooled(images.rows[start : start + BLOCK])
        else:
            vectors = _folded(images.traits["sketch"][start : start + BLOCK])
        blocks.append(clusters.shortened(vectors, m))
    return np.concatenate(blocks)


def _folded(sketches: np.ndarray) -> np.ndarray:
    """Blurred pixels, made blind to exposure and mirroring."""
    sketch = sketches.reshape(-1, traits.SKETCH, traits.SKETCH, 3)
    left, right = sketch[:, :, : traits.SKETCH // 2], sketch[:, :, : traits.SKETCH // 2 - 1 : -1]
    both, gap = np.add(left, right, dtype=np.float32), np.subtract(left, right, dtype=np.float32)
    both -= both.mean(axis=(1, 2, 3), keepdims=True)
    folded = np.concatenate([both, np.abs(gap, out=gap)], axis=1).reshape(len(sketch), -1)
    folded /= np.sqrt(np.einsum("ij,ij->i", folded, folded))[:, None] + 1
    return folded
