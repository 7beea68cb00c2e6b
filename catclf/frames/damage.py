"""Whether any of a source's frames were lost, and what follows from that."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from catclf._support.progress import log
from catclf.errors import ImageError
from catclf.frames import containers
from catclf.frames.streams import ByteStream
from catclf.images import faults
from catclf.images.truncation import ENDS_EARLY

MISSING = "some of its frames are missing"
END_MARGIN = 1.0  # seconds by which an intact clip may fall short of the length that it states


class Damage:
    """The first sign of loss in one recording, or in one connection to a camera."""

    def __init__(self) -> None:
        self.reason: str | None = None

    def note(self, why: str | None) -> None:
        self.reason = self.reason or why

    @contextmanager
    def noting(self) -> Iterator[None]:
        """A frame that turns out not to decode spoils only itself."""
        try:
            yield
        except ImageError:
            self.note(MISSING)

    def judge(self, name: str, *, saw_cat: bool) -> None:
        """A cat that was seen is a cat, but "no cat" needs the whole clip."""
        if self.reason and not saw_cat:
            raise faults.damaged(name, self.reason)
        if self.reason:
            log.warning("%s: damaged (%s), but the rest shows a cat", name, self.reason)


class GapCheck:
    """Finds the losses that FFmpeg passes over without an error.

    A gap in time alone is no loss, since recorders leave out frames in which nothing moves.
    """

    def __init__(
        self, damage: Damage, source: ByteStream | None, demuxer: str, interval: float
    ) -> None:
        self._damage, self._source, self._demuxer = damage, source, demuxer
        self._interval = interval  # between frames, usually
        self._time, self._reached = math.inf, 0.0  # of the last frame, and of any stream
        self._since_corrupt: int | None = None
        self._last_is_corrupt: dict[int, bool] = {}  # by stream
        self._first_frame: int | None = None  # its place in the file; padding may come before
        self._zeros = 0
        self._allowed_zeros = containers.max_padding(demuxer, source.head if source else b"")

    def see(self, packet: Any, *, is_video: bool) -> None:
        times = [float(t * packet.time_base) for t in (packet.dts, packet.pts) if t is not None]
        if times:
            end = times[-1] + float((packet.duration or 0) * packet.time_base)
            self._reached = max(self._reached, end)
        self._last_is_corrupt[packet.stream_index] = packet.is_corrupt
        if self._demuxer != "mpegts" and self._may_be_zeros(packet, is_video=is_video):
            self._allowed_zeros = max(self._allowed_zeros, 2 * packet.size)
        if is_video:
            time = times[0] if times else self._time + self._interval
            self._check_corruption(packet, is_gap=time - self._time > 2.5 * self._interval)
            self._time = time
            self._first_frame = self._first_frame or packet.pos or 1
            self._count_zeros()

    def finish(self, length: float) -> None:
        """`length` is what FFmpeg gives as the whole recording's, or 0."""
        self._count_zeros()
        if self._demuxer == "mpegts" and self._source:
            self._damage.note(containers.cut_transport_stream(self._source.tail))
        if any(self._last_is_corrupt.values()) or self._since_corrupt is not None:
            self._damage.note(ENDS_EARLY)
        if self._zeros > self._allowed_zeros:
            self._damage.note("a part of it is only zeros")
        if self._demuxer in containers.STATING_LENGTH and 0 < self._reached < length - END_MARGIN:
            self._damage.note(MISSING)

    def _may_be_zeros(self, packet: Any, *, is_video: bool) -> bool:
        """Silence and plain colour can. JPEGs can too, but a later one may have grown by damage."""
        codec = packet.stream.codec_context.name if is_video else None
        return self._first_frame is None if codec == "mjpeg" else codec not in ("h264", "hevc")

    def _count_zeros(self) -> None:
        if self._source and self._source.zeros:
            self._zeros = max(self._zeros, self._source.longest_zeros(self._first_frame or 0))

    def _check_corruption(self, packet: Any, *, is_gap: bool) -> None:
        """A transport stream is also called corrupt where two were joined, before a key frame."""
        if self._since_corrupt is not None and packet.is_keyframe:
            self._since_corrupt = None
        elif self._since_corrupt is not None or packet.is_corrupt:
            self._since_corrupt = (self._since_corrupt or 0) + 1
            if self._since_corrupt > 3 or (is_gap and not packet.is_keyframe):
                self._damage.note(MISSING)
