"""The one clock: when each frame begins and ends, whatever its source says or leaves out."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from catclf.frames.damage import Damage
from catclf.images.picture import Picture

OUTAGE = 60.0  # seconds that one frame can stand; after more, the camera was down
JITTER = 1.0  # seconds by which timestamps may be out of order without meaning anything


class TimedPicture(NamedTuple):
    """A picture with what its source says of its time, in seconds."""

    picture: Picture
    timestamp: float | None
    duration: float  # believed only where no later timestamp tells


def rotated(pictures: Iterable[TimedPicture], degrees: int) -> Iterator[TimedPicture]:
    for picture, timestamp, duration in pictures:
        yield TimedPicture(picture.rotated(degrees), timestamp, duration)


@dataclass
class Frame:
    """A picture that stands from `start` to `end`, in seconds since its source began."""

    picture: Picture | None  # let go once it is known not to be needed
    start: float
    end: float
    origin: datetime | None = None  # the date and time at 0 seconds

    @property
    def duration(self) -> float:
        return self.end - self.start

    def date(self, seconds: float) -> datetime | None:
        return self.origin + timedelta(seconds=seconds) if self.origin else None


class Clock:
    """A recording's. Its time never runs backward."""

    longest_step = math.inf  # between two timestamps that are believed

    def __init__(self) -> None:
        self.began: datetime | None = None
        self.time = 0.0  # seconds that it has reached

    def elapsed(self) -> float:
        """The real seconds that the source has taken so far, for frames with no timestamp."""
        return 0.0

    def frames(self, pictures: Iterable[TimedPicture], damage: Damage) -> Iterator[Frame]:
        """One unbroken run of pictures. Each comes out when the next shows how long it stood."""
        last, offset, stood = None, None, JITTER
        for new in pictures:
            start, self.time = self.time, self._guess(last)
            if new.timestamp is not None:
                step = math.nan if offset is None else new.timestamp + offset - start
                if -JITTER < step < self.longest_step:
                    self.time = start + max(0, step)
                else:  # the first timestamp, or they start again, as where clips were joined
                    offset = self.time - new.timestamp
            if last:
                step = self.time - start
                stopped = step > OUTAGE
                lost = step > JITTER and damage.reason is not None
                stood = min(last.duration, stood) if stopped or lost else step
                yield self._frame(last, start, stood)
            last = new
        if last:
            final = self._frame(last, self.time, min(last.duration, OUTAGE))
            yield final
            self.time = final.end

    def _guess(self, last: TimedPicture | None) -> float:
        return max(self.time + (last.duration if last else 0), self.elapsed())

    def _origin(self, seconds: float) -> datetime | None:
        return self.began

    def _frame(self, stamped: TimedPicture, start: float, stood: float) -> Frame:
        return Frame(stamped.picture, start, start + stood, self._origin(start + stood))


class LiveClock(Clock):
    """A pipe's, which may be live, or may be a recording that comes at any speed."""

    def __init__(self) -> None:
        super().__init__()
        self._started = 0.0
        self.held_up = 0.0  # seconds in which catclf kept the source waiting

    def age(self) -> float:
        """Seconds since it was first asked, which is when the first picture came."""
        if not self._started:
            self._started = time.monotonic()
            return 0.0
        return time.monotonic() - self._started

    def elapsed(self) -> float:
        return self.age() - self.held_up

    def _origin(self, seconds: float) -> datetime:
        """Dates follow the frames' arrival: a rate may be wrong, or the machine may have slept."""
        is_recording = seconds > 2 * self.age()
        now = datetime.now().astimezone()
        return now - timedelta(seconds=self.age() if is_recording else seconds)


class CameraClock(LiveClock):
    """A camera never runs ahead of real time, and never stops for long unnoticed."""

    longest_step = 30.0

    def _guess(self, last: TimedPicture | None) -> float:
        return max(self.time, self.elapsed())
