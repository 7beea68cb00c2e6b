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
from catclf.video.evidence import Scored, Sighting
from catclf.video.motion import Batch
from catclf.video.visits import Event, Visits

MOST_BORROWED = evidence.NEEDED / 5  # the evidence that one score may lend to other frames
SURPRISE = 1.0  # by which a glance's logit must rise, or fall during a visit, to earn a look
SPARE_LOOKS, SPARE_RATE = 6, 0.5  # at any change; regained for each second of stillness
CLEARLY_EMPTY = 3.0  # logits under the threshold
SOONEST, LATEST = 2.0, 30.0  # seconds after which a scene is scored again in any case


class Source(Protocol):
    """A clip, a pipe or a camera."""

    name: str
    damage: Damage
    is_live: bool

    def batches(self) -> Iterator[Batch]: ...


class Follower:
    """A look is the model's whole answer, and a glance only its first and quickest step."""

    def __init__(self, scorer: Scorer, visits: Visits) -> None:
        self._scorer, self._visits = scorer, visits
        self._held: Scored | None = None
        self._lent = 0.0  # the evidence that it has lent
        self._looked_at = self._changed_at = 0.0
        self._glance = self._held_glance = 0.0  # the latest, and the one at the last look
        self._usual_glance: float | None = None
        self._spare = float(SPARE_LOOKS)

    def follow(self, source: Source) -> Iterator[tuple[Sighting, list[Event]]]:
        """Each frame with its score, and any arrival or departure that it settles."""
        for batch in source.batches():
            for sighting in self._sightings(batch, source.damage):
                yield sighting, self._visits.see(sighting)

    def _sightings(self, batch: Batch, damage: Damage) -> Iterator[Sighting]:
        *between, last = batch.frames
        before = self._held
        if not self._wants_look(batch) and before:
            yield from (Sighting(frame, before) for frame in batch.frames)
            return
        self._held = after = self._look(batch.picture, last)
        self._looked_at, self._lent, self._held_glance = last.end, 0.0, self._glance
        before = before or after
        for index, frame in enumerate(between):
            lower, higher = sorted([before, after], key=lambda scored: scored.score.z)
            settled = self._visits.confirmed and lower.score.z >= self._visits.threshold
            at_stake = self._evidence(between[index:], higher.score.z) if frame.picture else 0
            if frame.picture and not settled and at_stake > MOST_BORROWED:
                with damage.noting():
                    lower = before = self._look(frame.picture, frame)
            yield Sighting(frame, lower)
        yield Sighting(last, after)

    def _wants_look(self, batch: Batch) -> bool:
        start, end = batch.frames[0].start, batch.frames[-1].end
        if batch.changed:
            self._changed_at = end
            if self._is_worth_a_look(batch.picture):
                return True
        else:
            self._spare = min(SPARE_LOOKS, self._spare + SPARE_RATE * (end - start))
        z = self._held.score.z if self._held else 0.0
        self._lent += 0 if self._visits.confirmed else self._evidence(batch.frames, z)
        # While nothing changes the wait doubles, and a scene that was clearly empty waits longest.
        still_for = self._looked_at - self._changed_at
        is_clear = still_for >= 0 and z < self._visits.threshold - CLEARLY_EMPTY
        wait = LATEST if is_clear else min(max(SOONEST, still_for), LATEST)
        return self._lent > MOST_BORROWED or end - self._looked_at >= wait

    def _is_worth_a_look(self, changed: Picture) -> bool:
        """A scene that never rests runs out of spare looks, and then has to surprise."""
        self._glance, is_final = self._scorer.quick_logit(changed)
        usual = self._glance if self._usual_glance is None else self._usual_glance
        self._usual_glance = usual + (self._glance - usual) / 5
        rise, fall = self._glance - usual, self._held_glance - self._glance
        if is_final or (fall if self._visits.confirmed else rise) > SURPRISE:
            return True
        if spare := self._spare >= 1:
            self._spare -= 1
        return spare

    def _evidence(self, frames: list[Frame], z: float) -> float:
        margin = max(0, z - self._visits.threshold)
        return margin * sum(evidence.weight(frame, z) for frame in frames)

    def _look(self, picture: Picture, frame: Frame) -> Scored:
        return Scored(self._scorer.score(picture)._replace(time=frame.start), picture)


def score_media(media: Picture | Source, scorer: Scorer, threshold: float = THRESHOLD) -> Scored:
    """The one answer for a photo or a clip: a clip's best stretch, with its best frame.

    `threshold` only decides whether a damaged clip has an answer.
    """
    if isinstance(media, Picture):
        return Scored(scorer.score(media), media)
    visits = Visits(THRESHOLD, gap=0)
    weights: list[float] = []
    scores: list[Score] = []
    best: list[Scored] = []
    for sighting, _ in Follower(scorer, visits).follow(media):
        best = [max([*best, sighting.scored], key=lambda scored: scored.score.z)]
        if not scores or scores[-1] is not sighting.scored.score:
            scores.append(sighting.scored.score)
            weights.append(0.0)
        weights[-1] += evidence.weight(sighting.frame, sighting.z)
    z, stretch = evidence.best_stretch(weights, [score.z for score in scores], visits.average.z)
    answer = max(scores[stretch], key=lambda score: score.z)._replace(z=z)
    media.damage.judge(media.name, saw_cat=answer.probability >= threshold)
    return Scored(answer, best[0].picture)
