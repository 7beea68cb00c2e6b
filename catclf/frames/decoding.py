"""Video, decoded by FFmpeg through PyAV into the same pictures as photos."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from catclf.errors import ImageError
from catclf.frames import containers
from catclf.frames.clock import TimedPicture
from catclf.frames.damage import MISSING, Damage, GapCheck
from catclf.frames.streams import ByteStream
from catclf.frames.watchdog import Watchdog
from catclf.images import faults, jpeg
from catclf.images.picture import Picture, StoredImage

NOMINAL_RATE = 25  # frames a second, where a source does not say
MAX_BAD_READS = 1000  # in a row, while a demuxer searches for the next packet after damage
FILE_ERRORS = (OSError, ValueError)  # from a bad disk, or a seek that damage led to
TIME_TAGS = ("com.apple.quicktime.creationdate", "creation_time")  # only the first has an offset
# EXIF orientations, by the signs of the top left 2×2 of FFmpeg's display matrix.
ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


def library(name: str) -> Any:
    return faults.library("av", "video", name)


def open_container(
    source: object, name: str, demuxer: str | None, timeout: float | None = None, **options: str
) -> Any:
    """By default FFmpeg gets no protocol, so no file can make it open another, or an address.

    It raises PyAV's errors, whose text may hold a password.
    """
    av = library(name)
    defaults = {
        "protocol_whitelist": "none",
        "max_pixels": str(faults.MAX_PIXELS),
        "fflags": "-genpts",  # PyAV has FFmpeg invent timestamps, and they ignore B-frames
    }
    if demuxer is None:
        defaults["format_whitelist"] = containers.DEMUXERS
    return av.open(source, format=demuxer, options=defaults | options, timeout=timeout)


def picture_stream(container: Any) -> Any:
    """The main video, or None. An album's cover is no video."""
    streams = [container.streams.best("video"), *container.streams.video]
    return next((s for s in streams if s and not s.disposition & s.disposition.attached_pic), None)


class Video:
    """The pictures of an open container. Whatever is lost is noted in `damage`, and not raised."""

    def __init__(
        self, container: Any, source: ByteStream | None, name: str, damage: Damage
    ) -> None:
        self._container, self._source, self.name, self.damage = container, source, name, damage
        self._av, self._stream = library(name), picture_stream(container)
        if self._stream is None:
            raise ImageError(name, "it has no video; pass a clip with pictures in it")
        if (decoder := self._stream.codec_context) is None:
            raise ImageError(name, "it has no video that catclf can decode; convert it to H.264")
        faults.check_size(name, decoder.width, decoder.height)
        self.pixels = decoder.width * decoder.height
        self.demuxer = container.format.name.partition(",")[0]
        self.is_jpegs = self.demuxer in (containers.JPEG_STREAM, containers.MULTIPART)
        self._interval = 1 / float(self._stream.guessed_rate or NOMINAL_RATE)
        self.failure: Any = None  # the error that ended the reading
        self.began = _recording_time(container.metadata)

    def pictures(self, watchdog: Watchdog | None = None, *, live: bool) -> Iterator[TimedPicture]:
        """Every frame that decodes, until the end or until the watchdog expires."""
        packets = self._packets(watchdog)
        for picture in self._jpegs(packets) if self.is_jpegs else self._decoded(packets, live):
            yield picture
            if watchdog:
                watchdog.feed()

    def _packets(self, watchdog: Watchdog | None) -> Iterator[Any]:
        """The video's."""
        gaps = GapCheck(self.damage, self._source, self.demuxer, self._interval)
        has_key_frame = False
        for packet in self._demuxed():
            if watchdog and watchdog.expired:
                return
            if packet is None:
                continue
            gaps.see(packet, is_video=packet.stream is self._stream)
            if packet.stream is self._stream:
                if watchdog and not has_key_frame:
                    watchdog.await_key_frame()
                has_key_frame |= packet.is_keyframe
                yield packet
        gaps.finish((self._container.duration or 0) / self._av.time_base)

    def _demuxed(self) -> Iterator[Any]:
        """Every stream's packets, also after damage. None stands for a wait."""
        bad_reads = 0
        while self.failure is None:
            try:
                for packet in self._container.demux():
                    if packet.size:
                        bad_reads = 0
                        yield packet
                    elif packet.dts is None:  # the end
                        break
                return
            except BlockingIOError:  # a Mac's camera has no frame yet
                time.sleep(0.005)
                yield None
            except (self._av.FFmpegError, *FILE_ERRORS) as error:
                self.damage.note(MISSING)
                bad_reads += 1
                if not isinstance(error, self._av.InvalidDataError) or bad_reads > MAX_BAD_READS:
                    self.failure = error

    def _jpegs(self, packets: Iterator[Any]) -> Iterator[TimedPicture]:
        """Each is decoded only if it is needed, or looks damaged."""
        for packet in packets:
            picture = Picture(partial(jpeg.read, data := bytes(packet), self.name, None))
            with self.damage.noting():
                if not data.rstrip().endswith(jpeg.END):
                    picture.view(8)
                yield TimedPicture(picture, None, 1 / NOMINAL_RATE)

    def _decoded(self, packets: Iterator[Any], live: bool) -> Iterator[TimedPicture]:
        orientation, tick = 0, float(self._stream.time_base)
        stretch = float(self._stream.sample_aspect_ratio or 1)
        for frame in self._frames(packets, live):
            orientation = orientation or _read_orientation(frame)
            stamp = frame.dts if frame.pts is None else frame.pts
            yield TimedPicture(
                Picture(partial(_stored, frame, stretch, orientation, self.name)),
                None if stamp is None else stamp * tick,
                max(0, frame.duration) * tick or self._interval,
            )

    def _frames(self, packets: Iterator[Any], live: bool) -> Iterator[Any]:
        decoder = self._stream.codec_context
        # Decoding several frames at once is quicker, but holds each back.
        decoder.thread_type = "SLICE" if live else "AUTO"
        decoder.options = {"max_pixels": str(faults.MAX_PIXELS)}
        if decoder.name != "h264":  # which patches a frame up and marks it; others may say nothing
            decoder.options |= {"err_detect": "explode"}
        begun = False  # a recording may well begin between two key frames

        def decode(packet: Any) -> Iterator[Any]:
            nonlocal begun
            try:
                frames = decoder.decode(packet)
            except self._av.FFmpegError:
                frames = []
                self.damage.note(MISSING if begun else None)
            for frame in frames:
                begun = True
                self.damage.note(MISSING if frame.is_corrupt else None)
                yield frame

        for packet in packets:
            yield from decode(packet)
        yield from decode(None)


def _recording_time(metadata: dict[str, str]) -> datetime | None:
    """A Z is dropped: FFmpeg adds it to any stamp, and many cameras write local time there."""
    for tag in TIME_TAGS:
        with suppress(KeyError, ValueError):
            stamp = datetime.fromisoformat(metadata[tag].removesuffix("Z"))
            return stamp if stamp.year > 1970 else None  # or else the field was left at zero
    return None


def _read_orientation(frame: Any) -> int:
    if (found := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1
    corner = np.frombuffer(found, np.int32)[[0, 1, 3, 4]].astype(float)
    a, b, c, d = np.rint(corner / max(1, np.abs(corner).max())).astype(int).tolist()
    return ORIENTATIONS.get((a, b, c, d), 1)


def _stored(frame: Any, stretch: float, orientation: int, name: str) -> StoredImage:
    """`stretch` is a pixel's width over its height."""
    width, height = max(1, round(frame.width * stretch)), frame.height
    faults.check_size(name, width, height)

    def decode(reduction: int) -> tuple[Image.Image, tuple[float, float]]:
        size = (width // reduction, height // reduction)
        with faults.decoding(name):
            pixels = frame.reformat(*size, "rgb24", interpolation="AREA", threads=1).to_ndarray()
        return Image.fromarray(pixels), size

    return StoredImage((width, height), decode, True, orientation)
