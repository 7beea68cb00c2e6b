"""What one connection to a camera gives: a stream, a snapshot, or a recording to download."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from catclf.errors import ImageError
from catclf.frames import clips, containers, decoding
from catclf.frames.clips import Clip
from catclf.frames.clock import TimedPicture, rotated
from catclf.frames.connections import CHECK_CAMERA, Device, Server
from catclf.frames.damage import Damage
from catclf.frames.feeds import open_stream
from catclf.frames.motion import Batch
from catclf.frames.streams import ByteStream
from catclf.frames.watchdog import STALLED, Watchdog
from catclf.images import faults
from catclf.images.budget import PixelBudget
from catclf.images.picture import Picture

POLL_SECONDS = 0.25  # from one snapshot to the next


class Connection:
    """One request to a camera. Only the answer shows what kind of source it is."""

    def __init__(self, endpoint: Device | Server, name: str, rotate: int) -> None:
        self._endpoint = endpoint
        self._name = name
        self._rotate = rotate
        self._began = time.monotonic()
        self.damage = Damage()
        self.watchdog = Watchdog()
        self.failure: Any = None  # FFmpeg's error, if one ended it

    @property
    def age(self) -> float:
        return time.monotonic() - self._began

    @contextmanager
    def open(self) -> Iterator[Stream | Snapshot | Download]:
        with self._endpoint.open() as container:
            if self._endpoint.is_http:
                with self._body(container) as response:
                    yield response
            else:
                yield Stream(self, decoding.Video(container, None, self._name, self.damage))

    def ending(self, *, gave_pictures: bool) -> ImageError:
        """Why it is over."""
        if self.watchdog.expired:
            return ImageError(self._name, f"{STALLED}; {CHECK_CAMERA}")
        if self.failure and not gave_pictures:
            return self._endpoint.explain(self.failure)
        why = "its stream ended" if gave_pictures else "it sent no picture that decodes"
        return ImageError(self._name, f"{why}; {CHECK_CAMERA}")

    @contextmanager
    def _body(self, container: Any) -> Iterator[Stream | Snapshot | Download]:
        # Only a file states its length: a snapshot, or a recording on a web server.
        is_file = (container.size or 0) > 0
        chunks = self._chunks(container, is_file)
        body = ByteStream(lambda _: next(chunks, b""))
        if not body.head:
            raise self.ending(gave_pictures=False)
        if containers.is_text(body.head):
            remedy = "check the password, and that this is the address of the video itself"
            raise ImageError(self._name, f"it sent a page or a playlist, not pictures; {remedy}")

        demuxer = containers.jpeg_demuxer(body.head)
        may_be_photo = is_file and demuxer == containers.JPEG_STREAM
        if may_be_photo or not containers.is_streamable(body.head):
            with self._saved(body) as response:
                yield response
            return
        with open_stream(body, self._name, self.damage) as video:
            if is_file and demuxer is None:
                with closing(clips.from_video(video, self._rotate)) as clip:
                    yield Download(self, clip)
            else:
                yield Stream(self, video)

    @contextmanager
    def _saved(self, body: ByteStream) -> Iterator[Snapshot | Download]:
        """For what cannot be read until all of it has come."""
        with tempfile.SpooledTemporaryFile(clips.START_BYTES) as file, PixelBudget() as budget:
            with faults.decoding(self._name):
                shutil.copyfileobj(body, file)
                file.seek(0)
            start = file.read(clips.START_BYTES)
            with clips.open_media(file, start, self._name, budget, self._rotate) as media:
                yield Snapshot(self, media) if isinstance(media, Picture) else Download(self, media)

    def _chunks(self, container: Any, is_file: bool) -> Iterator[bytes]:
        try:
            for packet in container.demux():
                if not is_file and self.watchdog.expired:
                    return
                yield bytes(packet)
                if is_file:  # a long download is no stall
                    self.watchdog.feed()
        except decoding.library(self._name).FFmpegError as error:
            self.failure = error

    def stream_pictures(self, video: decoding.Video) -> Iterator[TimedPicture]:
        self.watchdog.feed()
        yield from rotated(video.pictures(self.watchdog, live=True), self._rotate)
        self.failure = self.failure or video.failure


@dataclass
class Snapshot:
    """One picture, which stands until the next has been fetched."""

    connection: Connection
    picture: Picture

    def pictures(self) -> Iterator[TimedPicture]:
        yield TimedPicture(self.picture, None, max(POLL_SECONDS, self.connection.age))

    def is_complete(self) -> bool:
        return True


@dataclass
class Stream:
    """Pictures that should never end."""

    connection: Connection
    video: decoding.Video
    _count: int = 0

    def pictures(self) -> Iterator[TimedPicture]:
        for timed in self.connection.stream_pictures(self.video):
            self._count += 1
            if self._count == 1:  # it may turn out to be the only one
                yield timed._replace(duration=max(POLL_SECONDS, self.connection.age))
            else:
                yield timed

    def is_complete(self) -> bool:
        """Whether it was a snapshot after all, from a camera that states no length."""
        return self.video.is_jpegs and self._count == 1 and not self.connection.watchdog.expired


@dataclass
class Download:
    """A recording, which is watched once, as a file would be."""

    connection: Connection
    clip: Clip

    def batches(self) -> Iterator[Batch]:
        yield from self.clip.batches()
        self.clip.damage.note("its download broke off" if self.connection.failure else None)
