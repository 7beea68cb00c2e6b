"""Watch clips and cameras side by side, and tell of each visit as it happens."""

import math
import os
import queue
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from catclf._support.progress import log
from catclf.errors import ImageError, OptionError
from catclf.images import clips, faults, formats, inputs, live
from catclf.images.inputs import Item
from catclf.models.model import Model, check_threshold
from catclf.models.scorers import stages
from catclf.models.sightings import Follower, Seen
from catclf.models.visits import Event, Visits

LONGEST_STEP = 1.0  # seconds of a camera's silence that count as having seen no cat


@dataclass(eq=False)
class Source:
    name: str  # with no password
    visits: Visits
    origin: live.Feed | clips.Clip

    @property
    def is_live(self) -> bool:
        return isinstance(self.origin, live.Feed)


class Record(NamedTuple):
    source: Source
    event: Event
    clock: datetime | None

    @staticmethod
    def of(source: Source, event: Event) -> "Record":
        start = source.origin.start
        clock = (start + timedelta(seconds=event.time)).astimezone() if start else None
        return Record(source, event, clock)


# What a thread tells: a source's latest frames, or its end; a fault; or that the thread is done.
News = tuple[Source, list[Seen] | None] | Exception | None


@dataclass
class Watch:
    model: Model
    threshold: float
    gap: float
    _sources: set[Source] = field(default_factory=set)
    _news: queue.Queue[News] = field(default_factory=lambda: queue.Queue(4))

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        if not 0 <= self.gap < math.inf:
            raise OptionError(f"--gap is a number of seconds, 0 or more, not {self.gap:g}")

    def run(
        self, names: list[str], stdin: Callable[[], IO[bytes]]
    ) -> Iterator[Record | ImageError]:
        """Recordings take turns, and each live source has a thread. A bad recording is yielded."""
        jobs = [partial(self._camera, name) for name in names if live.is_camera(name)]
        streams = [name for name in names if name == "-" or Path(name).is_fifo()]
        jobs += [partial(self._stream, name, stdin() if name == "-" else None) for name in streams]
        for stage in stages(self.model.scorer) if jobs else ():
            if stage.features.network:  # now, and not while the first cat waits
                stage.features.network.session()
        files = [name for name in names if name not in streams and not live.is_camera(name)]
        jobs.append(partial(self._recordings, files))
        for job in jobs:
            threading.Thread(target=self._thread, args=[job], daemon=True).start()

        running = len(jobs)
        while running:
            with suppress(queue.Empty):
                match self._news.get(timeout=0.25):  # Windows hears no Ctrl-C in an endless wait
                    case None:
                        running -= 1
                    case _Unreadable() as fault:
                        yield fault.error
                    case Exception() as error:
                        raise error
                    case (source, None):
                        yield from self._ended(source)
                    case (source, list() as window):
                        self._sources.add(source)
                        if event := source.visits.see(window):
                            yield Record.of(source, event)

    def close(self) -> Iterator[Record]:
        """End the visits that are still open."""
        for source in list(self._sources):
            yield from self._ended(source)

    def _ended(self, source: Source) -> Iterator[Record]:
        self._sources.discard(source)
        for event in source.visits.end():
            yield Record.of(source, event)

    def _thread(self, job: Callable[[], None]) -> None:
        try:
            job()
            self._news.put(None)
        except Exception as error:  # for the main thread to raise
            self._news.put(error)

    def _camera(self, address: str) -> None:
        self._follow(live.Camera(address))

    def _stream(self, name: str, file: IO[bytes] | None) -> None:
        with faults.decoding(name):
            file = file or open(name, "rb")  # noqa: SIM115
            head = b"" if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else file.read(formats.HEAD)
        format = formats.streamed(head, name)
        if format is None:  # a file after all, or a container that cannot be read until its end
            self._recording(inputs.piped(file, name, head))
        else:
            self._follow(live.Pipe(file, head, format, name))

    def _recordings(self, names: list[str]) -> None:
        for name in names:
            found = [self._recording(item, os.path.isdir(name)) for item in inputs.found_in([name])]
            if not any(found):
                self._news.put(
                    _Unreadable(ImageError(name, "no clips in this folder; check the path"))
                )

    def _recording(self, item: Item, in_folder: bool = False) -> bool:
        """Whether it was meant as a clip."""
        try:
            with item.open() as media:
                if isinstance(media, clips.Clip):
                    self._follow(media)
                elif in_folder:
                    return False
                else:
                    raise ImageError(item.name, "this is a still picture; use `catclf predict`")
        except ImageError as error:
            self._news.put(_Unreadable(error.detached()))
        return True

    def _follow(self, origin: live.Feed | clips.Clip) -> None:
        step = LONGEST_STEP if isinstance(origin, live.Camera) else math.inf
        source = Source(origin.name, Visits(self.threshold, self.gap, step), origin)
        follower, spoilt = Follower(self.model.scorer), False
        try:
            for frame in origin.frames():
                try:
                    self._news.put((source, follower.see(frame)))
                    spoilt = False
                except ImageError as error:
                    if not source.is_live:
                        raise
                    if not spoilt:
                        why = error.reason.partition(";")[0]
                        log.warning("%s: a frame is %s", source.name, why)
                    spoilt = True
        finally:
            self._news.put((source, None))


class _Unreadable(Exception):
    """A recording's fault, which ends nothing else."""

    def __init__(self, error: ImageError) -> None:
        self.error = error
