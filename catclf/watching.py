"""Watch clips and cameras side by side, and report each visit as it happens."""

import math
import os
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from queue import Empty, Queue
from typing import IO, NamedTuple

from catclf.errors import ImageError, OptionError
from catclf.features import networks
from catclf.images import faults, formats
from catclf.inputs import items
from catclf.inputs.items import Item
from catclf.models.model import Model, check_threshold
from catclf.video import cameras, connections, containers
from catclf.video.clips import Clip
from catclf.video.feeds import Pipe
from catclf.video.looks import FrameScorer, VideoSource
from catclf.video.visits import Event, Visit, VisitTracker


class VisitEvent(NamedTuple):
    source: VideoSource
    event: Event


@dataclass
class Watch:
    model: Model
    threshold: float
    gap: float
    _open: dict[Visit, VideoSource] = field(default_factory=dict)
    # From the threads: an event; a source's fault, or any other error; or that it is done.
    _messages: Queue[VisitEvent | Exception | None] = field(default_factory=lambda: Queue(4))

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        if not 0 <= self.gap < math.inf:
            raise OptionError(f"--gap is a number of seconds, 0 or more, not {self.gap:g}")

    def run(
        self, names: list[str], stdin: Callable[[], IO[bytes]]
    ) -> Iterator[VisitEvent | ImageError]:
        """Recordings take turns, and each live source has a thread. A bad source is yielded."""
        addresses = [name for name in names if connections.is_camera(name)]
        local = [name for name in names if name not in addresses]
        streams = [name for name in local if name == "-" or Path(name).is_fifo()]
        jobs = [partial(self._follow, c) for c in cameras.cameras(addresses, any_up=bool(streams))]
        jobs += [partial(self._stream, name, stdin() if name == "-" else None) for name in streams]
        networks.share_cores()
        for stage in self.model.scorer.stages if jobs else ():
            if stage.features.network:  # now, and not while the first cat waits
                stage.features.network.session()
        jobs.append(partial(self._recordings, [name for name in local if name not in streams]))
        for job in jobs:
            threading.Thread(target=self._thread, args=[job], daemon=True).start()

        running = len(jobs)
        while running:
            with suppress(Empty):
                match self._messages.get(timeout=0.25):  # or Windows would not hear Ctrl-C
                    case None:
                        running -= 1
                    case ImageError() as fault:
                        yield fault
                    case Exception() as error:
                        raise error
                    case VisitEvent(source, event) as record:
                        if self._open.pop(event.visit, None) is None:
                            self._open[event.visit] = source
                        yield record

    def close(self) -> Iterator[VisitEvent]:
        """End the visits that are still open."""
        while self._open:
            visit, source = self._open.popitem()
            yield VisitEvent(source, visit.departure())

    def _thread(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            self._messages.put(error)
        self._messages.put(None)

    def _stream(self, name: str, file: IO[bytes] | None) -> None:
        with faults.decoding(name):
            file = file or open(name, "rb")  # noqa: SIM115
            is_file = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            head = b"" if is_file else file.read(formats.HEAD_BYTES)
        if containers.is_streamable(head):
            self._follow(Pipe(file, head, name))
        else:  # a file after all, or one that cannot be read until its end
            self._recording(items.stream_item(file, name, head))

    def _recordings(self, names: list[str]) -> None:
        for name in names:
            found = [self._recording(i, os.path.isdir(name)) for i in items.find_items([name])]
            if not any(found):
                self._messages.put(ImageError(name, "no clips in this folder; check the path"))

    def _recording(self, item: Item, in_folder: bool = False) -> bool:
        """Whether it was meant as a clip."""
        try:
            with item.open() as media:
                if isinstance(media, Clip):
                    self._follow(media)
                elif in_folder:
                    return False
                else:
                    raise ImageError(item.name, "this is a still picture; use `catclf predict`")
        except ImageError as error:
            self._messages.put(error.without_traceback())
        return True

    def _follow(self, source: VideoSource) -> None:
        visits = VisitTracker(self.threshold, self.gap)
        try:
            for _, events in FrameScorer(self.model.scorer, visits).follow(source):
                for event in events:
                    self._messages.put(VisitEvent(source, event))
        finally:
            for event in visits.end():
                self._messages.put(VisitEvent(source, event))
        source.damage.judge(source.name, saw_cat=visits.any)
