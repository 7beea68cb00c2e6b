"""Watch cameras, clips and cards side by side, and report each visit as it happens."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from queue import Empty, Queue
from typing import IO

from catclf._support.parallel import ordered_map
from catclf.errors import ImageError, OptionError
from catclf.features import networks
from catclf.inputs import items
from catclf.models.model import check_threshold
from catclf.scoring.stages import Scorer
from catclf.video import cameras, connections
from catclf.video.visits import Visit
from catclf.watching import cards
from catclf.watching.following import Follower, OnLook
from catclf.watching.messages import Availability, VisitEvent

Message = VisitEvent | Availability | ImageError


@dataclass
class Watch:
    scorer: Scorer
    sources: list[str]
    threshold: float
    gap: float | None
    avoid: Sequence[str] = ()  # folders that are being written to, and so are no input
    _open: dict[Visit, VisitEvent] = field(default_factory=dict)
    # From the threads: a message; any other error; or that one is done.
    _messages: Queue[Message | Exception | None] = field(default_factory=lambda: Queue(4))

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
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
                    case VisitEvent() as record:
                        if self._open.pop(record.event.visit, None) is None:
                            self._open[record.event.visit] = record
                        yield record
                    case ImageError() | Availability() as message:
                        yield message
                    case error:
                        raise error

    def close(self) -> Iterator[VisitEvent]:
        """End the visits that are still open."""
        while self._open:
            visit, record = self._open.popitem()
            yield record._replace(event=visit.departure())

    def _start(self, stdin: Callable[[], IO[bytes]], on_look: OnLook) -> int:
        """Gives the number of threads."""
        settings = self.scorer, self.threshold, self.gap, self._messages.put, on_look
        kinds: dict[str, list[tuple[Follower, str]]] = {"camera": [], "pipe": [], "file": []}
        for number, name in enumerate(self.sources):
            is_pipe = name == "-" or Path(name).is_fifo()
            kind = "camera" if connections.is_camera(name) else "pipe" if is_pipe else "file"
            kinds[kind].append((Follower(number, *settings), name))
        feeds = cameras.cameras([name for _, name in kinds["camera"]], any_up=bool(kinds["pipe"]))
        jobs = [partial(own.live, f) for (own, _), f in zip(kinds["camera"], feeds, strict=True)]
        jobs += [partial(own.stream, n, stdin() if n == "-" else None) for own, n in kinds["pipe"]]
        networks.share_cores(len(jobs) or 1)
        for stage in self.scorer.stages if jobs else ():
            if stage.features.network:  # now, and not while the first cat waits
                stage.features.network.session()
        jobs.append(partial(self._recordings, kinds["file"]))
        for job in jobs:
            threading.Thread(target=self._thread, args=[job], daemon=True).start()
        return len(jobs)

    def _thread(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            self._messages.put(error)
        self._messages.put(None)

    def _recordings(self, sources: list[tuple[Follower, str]]) -> None:
        """A folder is one card, and so are files named in a row, if there are photos among them."""
        for folder, run in groupby(sources, lambda own: os.path.isdir(own[1]) and own):
            followers, names = zip(*run, strict=True)
            files = list(ordered_map(cards.describe, items.find_items(names, self.avoid)))
            if folder or any(file.is_photo for file in files):
                followers[0].card(cards.by_camera(files))
            else:
                for follower, file in zip(followers, files, strict=True):
                    follower.card([[file]])
