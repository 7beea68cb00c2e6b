"""A visit, the frames that it is made of, and the two events that report it."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, NamedTuple

from catclf.frames.clock import Frame
from catclf.scoring.sampling import ScoredPicture
from catclf.visits.scenery import Spot

Ending = Literal["left", "still", "lost", "end"]


class Viewpoint(NamedTuple):
    """The camera that a recording is from, as the output names it."""

    source: int  # the place of its SOURCE on the command line, from 0
    name: str
    is_named: bool = False  # by the user
    by_clock: bool = False  # whether the time of day says more than the time into a file
    among_dates: bool = False  # whether any source has dates


@dataclass(frozen=True, eq=False)
class Recording:
    """A photo, a clip, or all that comes from a live source."""

    name: str
    kind: Literal["photo", "clip", "live"]
    camera: Viewpoint
    offset: float = 0.0  # seconds on the camera's timeline at which it starts

    @property
    def label(self) -> str:
        """What plain lines, notices and saved files call it."""
        return self.camera.name if self.camera.is_named else self.name


class Moment(NamedTuple):
    """A frame on its camera's timeline."""

    recording: Recording
    frame: Frame

    @property
    def start(self) -> float:
        return self.recording.offset + self.frame.start

    @property
    def end(self) -> float:
        return self.recording.offset + self.frame.end


class Stretch:
    """Frames with a cat in them: the first, the last and the best."""

    def __init__(self, moment: Moment, scored: ScoredPicture) -> None:
        self.first = self.last = moment
        self.first_seen = self.last_seen = self.best = scored
        self.recordings = {moment.recording}

    def add(self, moment: Moment, scored: ScoredPicture) -> None:
        self.last, self.last_seen = moment, scored
        self.recordings.add(moment.recording)
        if scored.score.z > self.best.score.z:
            self.best = scored


class Visit:
    """One cat's stay, or that of several which move together."""

    def __init__(self, stretch: Stretch, spot: Spot | None) -> None:
        self.first = self.last = stretch.first
        self.best = stretch.best
        self.unseen = 0.0  # seconds of video since its last frame
        self.spot = spot  # of its latest pose. None with a model that gives no boxes
        self.has_moved = False
        self._first_spot = spot and replace(spot)
        self._has_left_first_spot = False
        self._recordings: set[Recording] = set()

    def extend(self, last: Moment, recordings: set[Recording]) -> None:
        self.unseen = 0.0
        self._recordings |= recordings
        if last.end >= self.last.end:  # a photo may have been taken during a clip
            self.last = last

    def move_to(self, spot: Spot) -> None:
        """Take a new pose. What stands as it did in the first frame has only been covered."""
        self.spot = spot
        first = self._first_spot or spot
        is_at_first_spot = first.touches(spot.box)
        if is_at_first_spot and not first.compare(spot.scene).is_mostly_there:
            self._has_left_first_spot = True
        has_come_back = is_at_first_spot and self._has_left_first_spot
        self.has_moved = has_come_back or not spot.compare(first.scene).is_unchanged

    def arrival(self) -> Event:
        frame = self.first.frame
        return Event("arrived", self, frame.start, frame.date(frame.start), self.best)

    def departure(self, ending: Ending) -> Event:
        seconds = self.last.end - self.first.start
        time = self.first.frame.start + seconds
        clock = self.last.frame.date(self.last.frame.end)
        files = 0 if self.first.recording.kind == "live" else len(self._recordings)
        return Event("left", self, time, clock, self.best, ending, seconds, files)


class Event(NamedTuple):
    kind: Literal["arrived", "left"]
    visit: Visit
    time: float  # seconds since the visit's first recording began
    clock: datetime | None
    best: ScoredPicture  # of the visit so far
    ended: Ending | None = None
    seconds: float = 0.0
    files: int = 0  # photos and clips that show it
    number: int = 0  # of the visit among those of all sources, from 1

    @property
    def recording(self) -> Recording:
        return self.visit.first.recording

    @property
    def probability(self) -> float:
        return self.best.score.probability
