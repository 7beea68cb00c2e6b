"""From a source's frames to visits: when a cat arrived, and when it left."""

import math
from typing import Literal, NamedTuple

from catclf.models import sightings
from catclf.models.sightings import Seen


class Event(NamedTuple):
    kind: Literal["arrived", "left"]
    time: float  # when the cat was first seen, or last
    best: Seen  # of the visit so far

    @property
    def probability(self) -> float:
        return self.best.score.probability


class Visits:
    """One source's. `longest_step` caps how much of a pause between frames counts as watched."""

    def __init__(self, threshold: float, gap: float, longest_step: float = math.inf) -> None:
        self._threshold, self._gap, self._longest_step = threshold, gap, longest_step
        self._open: Event | None = None  # what leaving now would be
        self._window: list[Seen] = []
        self._catless, self._left_at = 0.0, -math.inf

    def see(self, window: list[Seen]) -> Event | None:
        before, self._window, newest = self._window, window, window[-1]
        if self._open is None:
            return self._arrival() if len(window) >= sightings.AGREEING else None
        if self._is_cat(newest):
            self._open = Event("left", newest.time, sightings.best([self._open.best, newest]))
            self._catless = 0.0
            return None
        self._catless += min(newest.time - before[-1].time, self._longest_step)
        return self._departure() if self._catless >= self._gap else None

    def end(self) -> list[Event]:
        """The source has ended, perhaps after too few frames for `see` to have judged."""
        short = self._open is None and 0 < len(self._window) < sightings.AGREEING
        events = [self._arrival() if short else None, self._departure()]
        self._window = []
        return [event for event in events if event]

    def _arrival(self) -> Event | None:
        cats = [seen for seen in self._window if self._is_cat(seen) and seen.time > self._left_at]
        if len(cats) < min(sightings.AGREEING, len(self._window)):
            return None
        self._open, self._catless = Event("left", cats[-1].time, sightings.best(cats)), 0.0
        return Event("arrived", cats[0].time, self._open.best)

    def _departure(self) -> Event | None:
        event, self._open = self._open, None
        self._left_at = event.time if event else self._left_at
        return event

    def _is_cat(self, seen: Seen) -> bool:
        return seen.score.probability >= self._threshold
