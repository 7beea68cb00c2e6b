"""Live sources, whose frames will not wait: what pipes and cameras share, and pipes."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from math import prod
from typing import IO

from catclf._support.progress import log
from catclf.frames import containers, decoding
from catclf.frames.clock import OUTAGE, LiveClock, TimedPicture, rotated
from catclf.frames.damage import Damage
from catclf.frames.motion import Batch, Motion, batches_in_memory
from catclf.frames.streams import ByteStream
from catclf.frames.watchdog import STALLED, Watchdog
from catclf.images import faults

# FFmpeg would study five seconds of a stream before it gave the first frame.
LOW_LATENCY = {"analyzeduration": "1000000", "fpsprobesize": "0"}


@contextmanager
def open_stream(stream: ByteStream, name: str, damage: Damage) -> Iterator[decoding.Video]:
    demuxer = containers.jpeg_demuxer(stream.head)
    options = LOW_LATENCY | ({"probesize": "32"} if demuxer else {})
    try:
        container = decoding.open_container(stream, name, demuxer, None, **options)
    except decoding.library(name).FFmpegError as error:
        raise faults.unknown_format(name) from error
    with container:
        yield decoding.Video(container, stream, name, damage)


class Feed:
    """A thread runs `fill`, so that a slow model never holds up a live source for long."""

    tolerance: float  # seconds that a frame may be late before others are dropped for it

    def __init__(self, name: str, clock: LiveClock) -> None:
        self.name, self.damage, self.is_live = name, Damage(), True
        self.on_change: Callable[[bool], None] = lambda _: None  # told whether it gives pictures
        self.on_outage: Callable[[], None] = lambda: None  # told on the reader's thread
        self._clock, self._motion = clock, Motion()
        self._changed = threading.Condition()
        self._waiting: deque[Batch] = deque()
        self._end: Exception | None = None
        self._state = "starting"  # then "up" or "down"

    def fill(self) -> None:
        raise NotImplementedError

    def idle(self) -> None:
        """Told once a second while nothing comes."""

    def batches(self) -> Iterator[Batch]:
        threading.Thread(target=self._run, daemon=True).start()
        idle_since = time.monotonic()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._end, 1)
                batch = self._waiting.popleft() if self._waiting else None
                end = self._end
                self._changed.notify_all()
            if batch:
                yield batch
                idle_since = time.monotonic()
            elif isinstance(end, StopIteration):
                return
            elif end:
                raise end
            else:
                self.idle()
                if time.monotonic() - idle_since > OUTAGE:
                    self.on_outage()

    def _set_state(self, state: str) -> None:
        if state != self._state:
            self._state = state
            self.on_change(state == "up")

    def _deliver(self, pictures: Iterable[TimedPicture]) -> None:
        frames = self._clock.frames(pictures, self.damage)
        for batch in self._motion.batches(frames, self.damage):
            self._offer(batch)

    def _offer(self, batch: Batch) -> None:
        """A batch that has come early, as from a recording, waits for room. A late one makes it."""
        room, came = batches_in_memory(prod(batch.picture.size)), self._clock.age()
        patience = batch.frames[-1].end + self.tolerance - came if self.is_live else None
        with self._changed:
            if len(self._waiting) >= room:
                self._changed.wait_for(lambda: len(self._waiting) < room, patience)
                self._clock.held_up += self._clock.age() - came
            self._waiting.append(batch)
            if len(self._waiting) > room:
                self._drop_one()
            self._changed.notify_all()

    def _drop_one(self) -> None:
        """Its frames join a neighbour's. The oldest goes, unless in one nothing happened."""
        waiting = self._waiting
        at = next((at for at in range(1, len(waiting)) if not waiting[at].changed), 0)
        if at:
            waiting[at - 1].frames.extend(waiting[at].without_pictures())
        else:
            waiting[1] = waiting[1].after(waiting[0])
        del waiting[at]

    def _run(self) -> None:
        try:
            self.fill()
            end: Exception = StopIteration()
        except Exception as error:  # for the reader's thread to raise
            end = error
        with self._changed:
            self._end = end
            self._changed.notify_all()


class Pipe(Feed):
    """A stream that may be live, or a recording that comes at any speed."""

    tolerance = 10.0  # its writer can wait a while, and a recording must lose nothing

    def __init__(self, file: IO[bytes], head: bytes, name: str, rotate: int) -> None:
        super().__init__(name, LiveClock())
        self._rotate, self._watchdog = rotate, Watchdog()
        self._bytes = ByteStream(getattr(file, "read1", file.read), head)

    def fill(self) -> None:
        with open_stream(self._bytes, self.name, self.damage) as video:
            self._deliver(self._watched(rotated(video.pictures(live=True), self._rotate)))
        self.damage.note(None if self._motion.has_begun else "none of its frames decodes")

    def idle(self) -> None:
        if self._watchdog.expired and self._state != "down":
            log.warning("%s: %s; still waiting", self.name, STALLED)
            self._set_state("down")

    def _watched(self, pictures: Iterable[TimedPicture]) -> Iterator[TimedPicture]:
        """A pipe cannot be opened again, so a stall is only reported."""
        for picture in pictures:
            self._watchdog.feed()
            self._set_state("up")
            yield picture
            self._watchdog.feed()
