"""The one rule of evidence: how far frames score over the threshold, times how long they stand.

One frame is too easily wrong, and the best of thousands nearly always is. So a stretch of frames
shows a cat when Σ weight × margin ≥ ENOUGH. The weight depends only on a frame's time, and the
margin only rises with its score, so a higher score is never less evidence.
"""

from collections.abc import Sequence

import numpy as np

ENOUGH = 1.5  # half a second at P(cat) = 0.95, or three seconds at 0.62
MIN_WEIGHT = 1 / 12  # seconds: five frames at 0.975 are enough, even in a time-lapse
MAX_WEIGHT = 1.0  # however long it stands, a frame is one opinion
MAX_MARGIN = 6.0  # logits. A moth at the lens can score as high as any cat, but not three times
NO_CAT_FACTOR = 3.0  # on a margin under zero: a look-alike flickers, and a cat stays
ROUNDING = 1e-9


def weight(seconds: float) -> float:
    """What a frame that stands for this long counts as."""
    return min(max(seconds, MIN_WEIGHT), MAX_WEIGHT)


def margin(z: float, threshold: float) -> float:
    """The evidence in one second at the logit z. `threshold` is a logit too."""
    if z < threshold:
        return NO_CAT_FACTOR * (z - threshold)
    return min(z - threshold, MAX_MARGIN)


class Evidence:
    """The evidence for a cat, summed from wherever it was last zero. That is a CUSUM test."""

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold
        self.total = 0.0
        self.is_confirmed = False  # whether it was enough, and every frame since has shown a cat

    def add(self, z: float, frame_weight: float, needed: float = ENOUGH) -> None:
        self.total = max(0, self.total + frame_weight * margin(z, self.threshold))
        is_enough = self.is_confirmed or self.total >= needed - ROUNDING
        self.is_confirmed = is_enough and z >= self.threshold
        if self.is_confirmed:
            self.total = 0.0

    def reset(self) -> None:
        self.total = 0.0
        self.is_confirmed = False


class Average:
    """The mean logit of a whole file. Luck cannot pick that stretch, so it needs no margin."""

    def __init__(self) -> None:
        self._total = 0.0
        self._weight = 0.0

    def add(self, z: float, frame_weight: float) -> None:
        self._total += frame_weight * z
        self._weight += frame_weight

    @property
    def z(self) -> float:
        return self._total / self._weight


def best_stretch(weights: Sequence[float], logits: Sequence[float]) -> tuple[float, slice]:
    """The highest threshold logit at which these frames show a cat, and the stretch that does.

    That is never under their mean. Evidence falls as the threshold rises, so bisection finds it.
    """
    low, high = float(np.average(logits, weights=weights)), max(logits)
    best = slice(None)
    if _enough_at(low, weights, logits) is None:
        return low, best
    while high - low > ROUNDING * max(1, abs(low)):
        middle = (low + high) / 2
        stretch = _enough_at(middle, weights, logits)
        if stretch is None:
            high = middle
        else:
            low, best = middle, stretch
    return low, best


def _enough_at(threshold: float, weights: Sequence[float], logits: Sequence[float]) -> slice | None:
    """The first stretch that shows a cat at this threshold, if any does."""
    evidence, start = Evidence(threshold), 0
    for index, (frame_weight, z) in enumerate(zip(weights, logits, strict=True)):
        evidence.add(z, frame_weight)
        if evidence.is_confirmed:
            return slice(start, index + 1)
        if evidence.total == 0:
            start = index + 1
    return None
