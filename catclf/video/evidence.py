"""The one rule of evidence: how sure frames are, times how long they stand.

One frame is too easily wrong, and the best of thousands nearly always is. So frames with logits z
and weights w, in seconds, show a cat at the threshold logit t when Σ w (z − t) ≥ MIN_EVIDENCE.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from catclf.images.picture import Picture
from catclf.scoring.stages import Score
from catclf.video.clock import Frame

MIN_EVIDENCE = 1.5  # half a second at P(cat) = 0.95, or three seconds at 0.62
MIN_WEIGHT_PER_LOGIT = 1 / 45  # so that five frames at 0.975 are enough, however brief
MAX_WEIGHT = 1.0  # however long it stands, a frame is one opinion
# A moth at the lens can score as high as any cat, but not for long. So however sure it is, a frame
# gives this share of the evidence at most, or else its share of that many seconds.
MAX_SHARE, MIN_SECONDS = 0.4, 0.25
NO_CAT_FACTOR = 3.0  # on the weight of a frame with no cat: a look-alike flickers, and a cat stays
CLEARLY_NOT = 3.0  # logits under the threshold


class ScoredPicture(NamedTuple):
    score: Score
    picture: Picture


class ScoredFrame(NamedTuple):
    """A frame, and the scored picture that stands for it: its own, or a neighbour's."""

    frame: Frame
    scored: ScoredPicture

    @property
    def z(self) -> float:
        return self.scored.score.z


def weight(frame: Frame, z: float) -> float:
    seconds = min(max(frame.duration, abs(z) * MIN_WEIGHT_PER_LOGIT), MAX_WEIGHT)
    if z < 0:
        return seconds * NO_CAT_FACTOR
    most = MIN_EVIDENCE * max(MAX_SHARE, frame.duration / MIN_SECONDS)
    return seconds if seconds * z <= most else most / z


@dataclass
class Average:
    """The mean logit of a whole source. Luck cannot pick that stretch, so it needs no margin."""

    total: float = 0.0
    seconds: float = 0.0

    def add(self, seen: ScoredFrame) -> None:
        seconds = min(max(seen.frame.duration, 1e-3), MAX_WEIGHT)
        self.total += seconds * seen.z
        self.seconds += seconds

    @property
    def z(self) -> float:
        return self.total / self.seconds


def best_stretch(
    weights: Sequence[float], logits: Sequence[float], at_least: float
) -> tuple[float, slice]:
    """The highest threshold logit at which some stretch shows a cat, and that stretch.

    If none beats `at_least`, that and everything. Each round takes the stretch with the most
    evidence at the best threshold so far, which is Dinkelbach's method.
    """
    w, z, stretch = np.array(weights), np.array(logits), slice(None)
    while True:
        totals = np.concatenate([[0], np.cumsum(w * (z - at_least))])
        end = int(np.argmax(totals - np.minimum.accumulate(totals)))
        start = int(np.argmin(totals[: end + 1]))
        if totals[end] - totals[start] <= MIN_EVIDENCE + 1e-6:
            return at_least, stretch
        stretch = slice(start, end)
        at_least = float((w[stretch] @ z[stretch] - MIN_EVIDENCE) / w[stretch].sum())
