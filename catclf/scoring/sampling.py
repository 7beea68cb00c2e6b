"""Chooses the frames of a video that are scored. The others take a neighbour's score.

The choice depends on the frames alone, and never on the machine's speed or the user's threshold.
So `predict` and `watch` see the same scores.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from catclf.frames.clock import Frame
from catclf.frames.damage import Damage
from catclf.frames.motion import Batch
from catclf.images.picture import Picture
from catclf.scoring import evidence
from catclf.scoring.stages import Score

MAX_SHARED_EVIDENCE = evidence.ENOUGH / 5  # that unscored frames may get from one score
MIN_LOGIT_CHANGE = 1.0  # of the quick logit, to earn a full score
CLEARLY_NO_CAT, CLEARLY_A_CAT = -3.0, 3.0  # logits
SPARE_SCORES, SPARE_RATE = 6, 0.5  # for any change; and how many each still second restores
MIN_WAIT, MAX_WAIT = 2.0, 30.0  # seconds after which a scene is scored again in any case


class PictureScorer(Protocol):
    """A model, which may have parts of the picture hidden from it."""

    def score(self, picture: Picture) -> Score: ...

    def quick_logit(self, picture: Picture) -> tuple[float, bool]: ...


class ScoredPicture(NamedTuple):
    score: Score
    picture: Picture


class ScoredFrame(NamedTuple):
    """A frame, and the scored picture that stands for it: its own, or a neighbour's."""

    frame: Frame
    scored: ScoredPicture
    is_moving: bool = True  # whether the scene changed just before it

    @property
    def z(self) -> float:
        return self.scored.score.z


class Sampler:
    """Gives each frame of one video a score, for as few runs of the model as it safely can."""

    def __init__(self, scorer: PictureScorer, damage: Damage) -> None:
        self._scorer = scorer
        self._damage = damage
        self._evidence = evidence.Evidence(threshold=0)
        self._latest: ScoredPicture | None = None
        self._has_risen = False  # whether the latest score is a surprise, and may be luck
        self._shared_evidence = 0.0  # that other frames have had from it
        self._scored_at = 0.0
        self._changed_at = 0.0
        self._quick = 0.0
        self._quick_when_scored = 0.0
        self._usual_quick: float | None = None
        self._spare = float(SPARE_SCORES)

    def scored_frames(self, batches: Iterable[Batch]) -> Iterator[ScoredFrame]:
        for batch in batches:
            is_moving = batch.changed and self._latest is not None
            for frame, scored in self._scores(batch):
                self._evidence.add(scored.score.z, evidence.weight(frame.duration))
                yield ScoredFrame(frame, scored, is_moving)

    def _scores(self, batch: Batch) -> Iterator[tuple[Frame, ScoredPicture]]:
        is_due = self._is_due(batch)
        if self._latest and not is_due:
            yield from ((frame, self._latest) for frame in batch.frames)
            return

        *between, last = batch.frames
        after = self._score(batch.picture, last)
        before = self._latest or after
        self._latest = after
        self._has_risen = after.score.z > max(CLEARLY_NO_CAT, before.score.z + MIN_LOGIT_CHANGE)
        self._scored_at = last.end
        self._shared_evidence = 0.0
        self._quick_when_scored = self._quick

        for index, frame in enumerate(between):
            lower, higher = sorted([before, after], key=lambda scored: scored.score.z)
            is_mid_visit = self._evidence.is_confirmed and lower.score.z >= 0
            if frame.picture and not is_mid_visit:
                at_stake = _evidence_in(between[index:], higher.score.z)
                if at_stake > MAX_SHARED_EVIDENCE:
                    with self._damage.noting():
                        lower = before = self._score(frame.picture, frame)
            yield frame, lower
        yield last, after

    def _is_due(self, batch: Batch) -> bool:
        """Whether this batch needs a score of its own."""
        start, end = batch.frames[0].start, batch.frames[-1].end
        if batch.changed:
            self._changed_at = end
            if self._is_worth_scoring(batch.picture):
                return True
        else:
            self._spare = min(SPARE_SCORES, self._spare + SPARE_RATE * (end - start))

        z = self._latest.score.z if self._latest else 0.0
        if not self._evidence.is_confirmed:
            self._shared_evidence += _evidence_in(batch.frames, z)
            if self._has_risen or self._shared_evidence > MAX_SHARED_EVIDENCE:
                return True

        # While nothing changes the wait doubles, and a scene that was clearly empty waits longest.
        still_for = self._scored_at - self._changed_at
        wait = min(max(MIN_WAIT, still_for), MAX_WAIT)
        if still_for >= 0 and z < CLEARLY_NO_CAT:
            wait = MAX_WAIT
        return end - self._scored_at >= wait

    def _is_worth_scoring(self, changed: Picture) -> bool:
        """A scene that never rests runs out of spare scores, and then needs a change of logit."""
        self._quick, is_final = self._scorer.quick_logit(changed)
        usual = self._quick if self._usual_quick is None else self._usual_quick
        self._usual_quick = usual + (self._quick - usual) / 5
        fall = self._quick_when_scored - self._quick
        if not self._evidence.is_confirmed:
            change = self._quick - usual
        elif self._latest and self._latest.score.z > CLEARLY_A_CAT:
            change = fall
        else:  # a doubtful cat may be under the user's threshold, and a sure one may join it
            change = abs(fall)
        if is_final or change > MIN_LOGIT_CHANGE:
            return True
        has_spare = self._spare >= 1
        if has_spare:
            self._spare -= 1
        return has_spare

    def _score(self, picture: Picture, frame: Frame) -> ScoredPicture:
        return ScoredPicture(self._scorer.score(picture)._replace(time=frame.start), picture)


def _evidence_in(frames: list[Frame], z: float) -> float:
    """What these frames would add to the evidence for a cat, if they all had that logit."""
    weight = sum(evidence.weight(frame.duration) for frame in frames)
    return weight * max(0, evidence.margin(z, threshold=0))
