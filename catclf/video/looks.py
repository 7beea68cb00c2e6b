"""Chooses the frames that are scored. The others take a neighbour's score.

The choice depends on the frames alone, and never on how fast the machine is.
"""

from collections.abc import Iterator
from typing import Protocol

from catclf.images.picture import Picture
from catclf.maths.metrics import THRESHOLD
from catclf.scoring.stages import Score, Scorer
from catclf.video import evidence
from catclf.video.clock import Frame
from catclf.video.damage import Damage
from catclf.video.evidence import ScoredFrame, ScoredPicture
from catclf.video.motion import Batch
from catclf.video.mounting import Mounting
from catclf.video.scenery import Scenery
from catclf.video.visits import Event, VisitTracker

MAX_SHARED_EVIDENCE = evidence.MIN_EVIDENCE / 5  # that unscored frames may get from one score
MIN_LOGIT_CHANGE = 1.0  # the rise in the quick logit, or its fall in a visit, that earns a look
SPARE_LOOKS, SPARE_RATE = 6, 0.5  # at any change; regained for each second of stillness
MIN_WAIT, MAX_WAIT = 2.0, 30.0  # seconds after which a scene is scored again in any case


class VideoSource(Protocol):
    """A clip, a pipe or a camera."""

    name: str
    damage: Damage
    is_live: bool

    def batches(self) -> Iterator[Batch]: ...


class FrameScorer:
    """A look is the model's whole answer, and the quick logit only its first step."""

    def __init__(self, scorer: Scorer | Scenery, visits: VisitTracker) -> None:
        self._scorer, self._visits = scorer, visits
        self._mounting = Mounting(scorer, visits.threshold)
        self.is_moving = False  # whether the scene changed just before the latest frame
        self._held: ScoredPicture | None = None
        self._shared_evidence = 0.0  # that other frames have had from it
        self._looked_at = self._changed_at = 0.0
        self._quick = self._held_quick = 0.0  # the latest, and the one at the last look
        self._usual_quick: float | None = None
        self._spare = float(SPARE_LOOKS)

    def follow(self, source: VideoSource) -> Iterator[tuple[ScoredFrame, list[Event]]]:
        """Each frame with its score, and any arrival or departure that it settles."""
        for batch in source.batches():
            for seen in self._scored_frames(batch, source.damage):
                yield seen, self._visits.see(seen)

    def _scored_frames(self, batch: Batch, damage: Damage) -> Iterator[ScoredFrame]:
        *between, last = batch.frames
        before = self._held
        self.is_moving = batch.changed and before is not None
        woke = isinstance(self._scorer, Scenery) and self._scorer.see(batch.picture, last.end)
        if not self._wants_look(batch) and before and not woke:
            yield from (ScoredFrame(frame, before) for frame in batch.frames)
            return
        self._held = after = self._look(batch.picture, last)
        self._looked_at, self._shared_evidence, self._held_quick = last.end, 0.0, self._quick
        before = before or after
        for index, frame in enumerate(between):
            lower, higher = sorted([before, after], key=lambda scored: scored.score.z)
            settled = self._visits.confirmed and lower.score.z >= self._visits.threshold
            at_stake = self._evidence(between[index:], higher.score.z) if frame.picture else 0
            if frame.picture and not settled and at_stake > MAX_SHARED_EVIDENCE:
                with damage.noting():
                    lower = before = self._look(frame.picture, frame)
            yield ScoredFrame(frame, lower)
        yield ScoredFrame(last, after)

    def _wants_look(self, batch: Batch) -> bool:
        start, end = batch.frames[0].start, batch.frames[-1].end
        if batch.changed:
            self._changed_at = end
            if self._is_worth_a_look(batch.picture):
                return True
        else:
            self._spare = min(SPARE_LOOKS, self._spare + SPARE_RATE * (end - start))
        z = self._held.score.z if self._held else 0.0
        self._shared_evidence += 0 if self._visits.confirmed else self._evidence(batch.frames, z)
        # While nothing changes the wait doubles, and a scene that was clearly empty waits longest.
        still_for = self._looked_at - self._changed_at
        is_clear = still_for >= 0 and z < self._visits.threshold - evidence.CLEARLY_NOT
        wait = MAX_WAIT if is_clear else min(max(MIN_WAIT, still_for), MAX_WAIT)
        return self._shared_evidence > MAX_SHARED_EVIDENCE or end - self._looked_at >= wait

    def _is_worth_a_look(self, changed: Picture) -> bool:
        """A scene that never rests runs out of spare looks, and then needs a change of logit."""
        self._quick, is_final = self._mounting.quick_logit(changed)
        usual = self._quick if self._usual_quick is None else self._usual_quick
        self._usual_quick = usual + (self._quick - usual) / 5
        rise, fall = self._quick - usual, self._held_quick - self._quick
        if is_final or (fall if self._visits.confirmed else rise) > MIN_LOGIT_CHANGE:
            return True
        if spare := self._spare >= 1:
            self._spare -= 1
        return spare

    def _evidence(self, frames: list[Frame], z: float) -> float:
        margin = max(0, z - self._visits.threshold)
        return margin * sum(evidence.weight(frame, z) for frame in frames)

    def _look(self, picture: Picture, frame: Frame) -> ScoredPicture:
        score = self._mounting.score(picture, frame.start)
        return ScoredPicture(score._replace(time=frame.start), picture)


def score_media(
    media: Picture | VideoSource, scorer: Scorer, threshold: float = THRESHOLD
) -> ScoredPicture:
    """The one answer for a photo or a clip: a clip's best stretch, with its best frame.

    `threshold` only decides whether a damaged clip has an answer.
    """
    if isinstance(media, Picture):
        return ScoredPicture(scorer.score(media), media)
    visits = VisitTracker(THRESHOLD, gap=0)
    weights: list[float] = []
    scores: list[Score] = []
    best: list[ScoredPicture] = []
    for seen, _ in FrameScorer(scorer, visits).follow(media):
        best = [max([*best, seen.scored], key=lambda scored: scored.score.z)]
        if not scores or scores[-1] is not seen.scored.score:
            scores.append(seen.scored.score)
            weights.append(0.0)
        weights[-1] += evidence.weight(seen.frame, seen.z)
    z, stretch = evidence.best_stretch(weights, [score.z for score in scores], visits.average.z)
    answer = max(scores[stretch], key=lambda score: score.z)._replace(z=z)
    media.damage.judge(media.name, saw_cat=answer.probability >= threshold)
    return ScoredPicture(answer, best[0].picture)
