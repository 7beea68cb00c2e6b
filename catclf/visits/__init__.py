"""Watch cameras, clips and cards side by side, and report each visit as it happens."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, Queue
from typing import IO

from catclf.errors import ImageError, OptionError
from catclf.features import networks
from catclf.frames import cameras
from catclf.models.model import check_rotation, check_threshold
from catclf.scoring.stages import Scorer
from catclf.visits import playlists
from catclf.visits.following import Availability, Follower, Message, OnLook
from catclf.visits.sources import STDIN, Source
from catclf.visits.tracker import FILE_GAP
from catclf.visits.visit import Event, Visit


@dataclass
class Watch:
    scorer: Scorer
    sources: list[Source]
    threshold: float
    gap: float | None
    rotate: int = 0
    avoid: Sequence[str] = ()  # folders that are being written to, and so are no input
    _arrivals: int = 0
    _open: dict[Visit, int] = field(default_factory=dict)  # each with its number
    # From the threads: a message; any other error; or that one is done.
    _messages: Queue[Message | Exception | None] = field(default_factory=lambda: Queue(4))

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        check_rotation(self.rotate)
        if self.gap is not None and not 0 <= self.gap < math.inf:
            raise OptionError(f"--gap is a number of seconds, 0 or more, not {self.gap:g}")

    def run(self, stdin: Callable[[], IO[bytes]], on_look: OnLook) -> Iterator[Message]:
        """Recordings take turns, and each live source has a thread. A bad source is yielded."""
        running = self._start(stdin, on_look)
        while running:
            with suppress(Empty):
                match self._messages.get(timeout=0.25):  # or Windows would not hear Ctrl-C
                    case None:
                        running -= 1
                    case Event() as event:
                        yield self._numbered(event)
                    case ImageError() | Availability() as message:
                        yield message
                    case error:
                        raise error

    def fail(self, error: Exception) -> None:
        """Make `run` raise this. Any thread may call it."""
        self._messages.put(error)

    def close(self) -> Iterator[Event]:
        """End the visits that are still open."""
        for visit in list(self._open):
            yield self._numbered(visit.departure("end"))

    def _numbered(self, event: Event) -> Event:
        if event.kind == "left":
            return event._replace(number=self._open.pop(event.visit))
        self._arrivals += 1
        self._open[event.visit] = self._arrivals
        return event._replace(number=self._arrivals)

    def _start(self, stdin: Callable[[], IO[bytes]], on_look: OnLook) -> int:
        """Start the threads, and give their number."""
        follower = Follower(
            self.scorer, self.threshold, self.gap, self.rotate, self._messages.put, on_look
        )
        jobs = self._live_jobs(follower, stdin)
        networks.share_cores(len(jobs) or 1)
        for stage in self.scorer.stages if jobs else ():
            if stage.features.network:  # now, and not while the first cat waits
                stage.features.network.session()
        jobs.append(partial(self._recordings, follower))
        for job in jobs:
            threading.Thread(target=self._thread, args=[job], daemon=True).start()
        return len(jobs)

    def _live_jobs(
        self, follower: Follower, stdin: Callable[[], IO[bytes]]
    ) -> list[Callable[[], None]]:
        pipes = [source for source in self.sources if source.kind == "pipe"]
        addresses = [source for source in self.sources if source.kind == "camera"]
        startup = cameras.Startup(len(addresses), any_up=bool(pipes))
        jobs: list[Callable[[], None]] = []
        for source in addresses:
            camera = cameras.Camera(source.given, source.label, self.rotate, startup)
            jobs.append(partial(follower.live, source, camera))
        for source in pipes:
            jobs.append(partial(follower.pipe, source, stdin() if source.given == STDIN else None))
        return jobs

    def _recordings(self, follower: Follower) -> None:
        gap = FILE_GAP if self.gap is None else self.gap
        for group in playlists.collect(self.sources, self.avoid, self.rotate, gap):
            follower.recordings(group)

    def _thread(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            self.fail(error)
        self._messages.put(None)
