"""Cameras: a stream, a device, or a snapshot that is fetched again and again."""

import shutil
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from catclf._support import addresses
from catclf._support.progress import log
from catclf.errors import ImageError
from catclf.images import faults
from catclf.images.budget import PixelBudget
from catclf.images.picture import Picture
from catclf.video import clips, connections, containers, decoding
from catclf.video.clips import Clip
from catclf.video.clock import CameraClock, TimedPicture
from catclf.video.connections import CHECK_CAMERA
from catclf.video.damage import Damage
from catclf.video.feeds import Feed, open_stream
from catclf.video.motion import Batch
from catclf.video.streams import ByteStream
from catclf.video.watchdog import STALLED, Watchdog

FIRST_RETRY, MAX_RETRY = 0.5, 30.0
POLL_SECONDS = 0.25  # seconds from one snapshot to the next
LASTING_DAMAGE = 10  # batches after a damaged frame, by which it was not just a hang-up


class Startup:
    """A camera that is down at the start is tried again, unless no live source is up."""

    def __init__(self, cameras: int, *, any_up: bool) -> None:
        self._untried, self._any_up = cameras, any_up
        self._changed = threading.Condition()

    def report(self, *, up: bool) -> None:
        with self._changed:
            self._untried, self._any_up = self._untried - 1, self._any_up or up
            self._changed.notify_all()

    def is_any_up(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._any_up or not self._untried)
            return self._any_up


def safe_names(sources: list[str]) -> list[str]:
    """Those that would be the same are numbered, in the order given."""
    names = [addresses.safe_name(s) if addresses.SCHEME.match(s) else s for s in sources]
    return [
        f"{name}#{names[:at].count(name)}" if names.count(name) > 1 else name
        for at, name in enumerate(names, 1)
    ]


def cameras(sources: list[str], *, any_up: bool) -> list["Camera"]:
    startup = Startup(len(sources), any_up=any_up)
    return [Camera(*pair, startup) for pair in zip(sources, safe_names(sources), strict=True)]


class Camera(Feed):
    tolerance = 0.0

    def __init__(self, source: str, name: str, startup: Startup) -> None:
        super().__init__(name, CameraClock())
        kind = connections.Server if addresses.SCHEME.match(source) else connections.Device
        self._endpoint, self._startup = kind(source, name), startup
        self._failure: Any = None  # FFmpeg's error that ended this connection
        self._batches = self._damaged_batches = 0  # that this connection has given

    def fill(self) -> None:
        wait = FIRST_RETRY
        while True:
            began = time.monotonic()
            try:
                self._connection(began)
                if not self.is_live:
                    return
                time.sleep(max(0, began + POLL_SECONDS - time.monotonic()))
                continue
            except ImageError as error:
                if self._state == "starting":
                    self._startup.report(up=False)
                if not (self.is_live and self._startup.is_any_up()):
                    raise
                why = error.reason.partition(";")[0]
            # A connection that gave pictures is made again at once, and ends any back-off.
            pause = max(0, began + FIRST_RETRY - time.monotonic()) if self._batches else wait
            wait = FIRST_RETRY if self._batches else min(2 * wait, MAX_RETRY)
            when = "" if self._batches else f" in {pause:g} s"
            log.warning("%s: %s; not watching it, and trying again%s", self.name, why, when)
            self._set_state("down")
            time.sleep(pause)

    def _connection(self, began: float) -> None:
        """Returns after a snapshot or a recording. A stream can only end in an ImageError."""
        self.damage, self._watchdog, self._failure = Damage(), Watchdog(), None
        self._batches = self._damaged_batches = 0
        with self._opened() as media:
            if isinstance(media, Clip):
                return self._play(media)
            self._watchdog.feed()
            if isinstance(media, Picture):
                pictures: Iterable[TimedPicture] = [TimedPicture(media, None, POLL_SECONDS)]
            else:
                pictures = media.pictures(self._watchdog, live=True)
            count = 0

            def counted() -> Iterator[TimedPicture]:
                nonlocal count
                for count, picture in enumerate(pictures, 1):
                    # The first may be a snapshot, which stands until the next has been fetched.
                    period = max(POLL_SECONDS, time.monotonic() - began)
                    yield picture._replace(duration=period) if count == 1 else picture

            self._deliver(counted())
            is_stills = isinstance(media, Picture) or media.is_jpegs
            failure = self._failure or getattr(media, "failure", None)
        if self._watchdog.expired or not (is_stills and count == self._batches == 1):
            raise self._ending(failure)
        return None

    def _ending(self, failure: Any) -> ImageError:
        if self._watchdog.expired:
            return ImageError(self.name, f"{STALLED}; {CHECK_CAMERA}")
        if failure and not self._batches:
            return self._endpoint.explain(failure)
        why = "its stream ended" if self._batches else "it sent no picture that decodes"
        return ImageError(self.name, f"{why}; {CHECK_CAMERA}")

    @contextmanager
    def _opened(self) -> Iterator[decoding.Video | Picture | Clip]:
        with self._endpoint.open() as container:
            if not self._endpoint.is_http:
                yield decoding.Video(container, None, self.name, self.damage)
                return
            # Only a file states its length: a snapshot, or a recording on a web server.
            is_file = (container.size or 0) > 0
            chunks = self._chunks(container, is_file)
            stream = ByteStream(lambda _: next(chunks, b""))
            demuxer = containers.jpeg_demuxer(stream.head)
            if not stream.head:
                raise self._ending(self._failure)
            if containers.is_text(stream.head):
                remedy = "check the password, and that this is the address of the video itself"
                raise ImageError(self.name, f"it sent a page or a playlist, not pictures; {remedy}")
            may_be_photo = is_file and demuxer == containers.JPEG_STREAM
            if containers.is_streamable(stream.head) and not may_be_photo:
                with open_stream(stream, self.name, self.damage) as video:
                    if is_file and demuxer is None:
                        with closing(clips.from_video(video)) as clip:
                            yield clip
                    else:
                        yield video
                return
            with tempfile.SpooledTemporaryFile(clips.START_BYTES) as file, PixelBudget() as budget:
                with faults.decoding(self.name):
                    shutil.copyfileobj(stream, file)
                    file.seek(0)
                start = file.read(clips.START_BYTES)
                with clips.open_media(file, start, self.name, budget) as media:
                    yield media

    def _chunks(self, container: Any, is_file: bool) -> Iterator[bytes]:
        try:
            for packet in container.demux():
                if not is_file and self._watchdog.expired:
                    return
                yield bytes(packet)
                if is_file:  # a long download is no stall
                    self._watchdog.feed()
        except decoding.library(self.name).FFmpegError as error:
            self._failure = error

    def _play(self, clip: Clip) -> None:
        if self._state == "starting":
            self._startup.report(up=False)
        self._set_state("up")
        self.is_live, self.damage = False, clip.damage
        for batch in clip.batches():
            super()._offer(batch)
        clip.damage.note("its download broke off" if self._failure else None)

    def _offer(self, batch: Batch) -> None:
        if self._state == "starting":
            self._startup.report(up=True)
        elif self._state == "down":
            log.warning("%s: reconnected", self.name)
        self._set_state("up")
        self._batches += 1
        self._damaged_batches += self.damage.reason is not None
        if self._damaged_batches == LASTING_DAMAGE:
            log.warning("%s: some frames came damaged; the rest are watched", self.name)
        super()._offer(batch)
