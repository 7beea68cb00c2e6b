"""From a source's scored frames to visits: when a cat arrived, and when it left."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from catclf.maths.metrics import log_odds
from catclf.video import evidence
from catclf.video.clock import Frame
from catclf.video.evidence import ScoredFrame, ScoredPicture

EVIDENCE_TO_STAY = evidence.MIN_EVIDENCE / 3  # that a cat which has arrived is still there


@dataclass(eq=False)
class Visit:
    """The first and the last frame with the cat, and the best."""

    first: Frame
    last: Frame
    best: ScoredPicture

    @staticmethod
    def joined(earlier: "Visit | None", later: "Visit") -> "Visit":
        """The earlier one, extended."""
        if earlier is None:
            return later
        earlier.last = later.last
        earlier.best = max(earlier.best, later.best, key=lambda scored: scored.score.z)
        return earlier

    def arrival(self) -> "Event":
        time = self.first.start
        return Event("arrived", time, self.first.date(time), self.best, self)

    def departure(self) -> "Event":
        return Event("left", self.last.end, self.last.date(self.last.end), self.best, self)


class Event(NamedTuple):
    kind: Literal["arrived", "left"]
    time: float
    clock: datetime | None
    best: ScoredPicture  # of the visit so far
    visit: Visit

    @property
    def probability(self) -> float:
        return self.best.score.probability


class VisitTracker:
    """One source's. Evidence is summed from wherever it was last zero, which is a CUSUM test."""

    def __init__(self, threshold: float, gap: float) -> None:
        self.threshold, self._gap = log_odds(threshold), gap
        self.average = evidence.Average()
        self.confirmed = False  # whether the latest frame is part of a visit
        self.any = False
        self._open: Visit | None = None
        self._candidate: Visit | None = None  # the frames that `_evidence` is summed over
        self._unconfirmed: Visit | None = None  # all frames with a cat, until there is a visit
        self._evidence = self._without_cat = 0.0

    def see(self, seen: ScoredFrame) -> list[Event]:
        frame, margin = seen.frame, seen.z - self.threshold
        self.average.add(seen)
        self._without_cat += frame.pause
        events = self._departure() if frame.pause else []
        if frame.pause:
            self._evidence, self._candidate = 0.0, None
        self._without_cat += frame.duration
        self._evidence = max(0, self._evidence + margin * evidence.weight(frame, seen.z))
        if margin < 0:
            self.confirmed = False
            self._candidate = self._candidate if self._evidence else None
            return events + self._departure()
        if not self.any:
            self._unconfirmed = Visit.joined(self._unconfirmed, Visit(frame, frame, seen.scored))
        self._candidate = Visit.joined(self._candidate, Visit(frame, frame, seen.scored))
        needed = EVIDENCE_TO_STAY if self._open else evidence.MIN_EVIDENCE
        if self.confirmed or self._evidence >= needed:
            events += [] if self._open else [self._candidate.arrival()]
            self._open = Visit.joined(self._open, self._candidate)
            self._candidate = self._unconfirmed = None
            self._evidence = self._without_cat = 0.0
            self.confirmed = self.any = True
        return events

    def end(self) -> list[Event]:
        """A clip that is too short for that much evidence is a visit if it is one on average."""
        if self._unconfirmed and self.average.z >= self.threshold:
            self.any = True
            return [self._unconfirmed.arrival(), self._unconfirmed.departure()]
        return [self._open.departure()] if self._open else []

    def _departure(self) -> list[Event]:
        if self._open is None or self._without_cat < self._gap - 1e-6:
            return []
        visit, self._open, self.confirmed = self._open, None, False
        return [visit.departure()]
