"""Video, decoded by PyAV into the same pictures as photos, about two a second."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice
from typing import IO, Any

from PIL import Image

from catclf._support.parallel import read_ahead
from catclf.errors import ImageError
from catclf.images import faults, jpeg, wholeness
from catclf.images.budget import Claim
from catclf.images.formats import Format
from catclf.images.picture import Picture, Stored

STEP = 0.5  # seconds between the frames that are looked at
NOMINAL_RATE = 25  # frames a second, for a stream of JPEGs, which has no timestamps
FEWEST_LOOKS = 30  # at such a stream, if it has that many frames
UNTIMED = ("mjpeg", "mpjpeg")
LONGEST_HOLE = 1.0  # seconds that a clip may lack before it counts as damaged
AHEAD = 8  # frames that are decoded while an earlier one is scored
FRAMES_HELD = 4  # photos of that size that those and the decoder's weigh, about
ROTATIONS = {90: 8, 180: 3, 270: 6}  # anticlockwise degrees, as an EXIF orientation


@dataclass
class Clip:
    """A recording, not yet decoded."""

    file: IO[bytes]
    format: Format
    name: str
    claim: Claim
    start: datetime | None = None  # known, if the clip says, once the first frame has come

    def frames(self) -> Iterator[Picture]:
        """A clip that is cut short or damaged raises ImageError, at the latest after its last."""
        check = wholeness.OF_CLIPS.get(self.format.demuxer)
        if why := check and check(self.file):
            raise faults.damaged(self.name, why)
        with self._opened() as video:
            self.claim.add(FRAMES_HELD * video.pixels)
            self.start = video.start
            if not video.untimed:
                yield from read_ahead(sampled(video.frames(strict=True)), AHEAD)
                return
            [(count, last)] = deque(enumerate(video.frames(strict=True), 1), 1) or [(0, None)]
        if last is None:
            raise faults.damaged(self.name, "it has no frames")
        last.view(8)  # a cut shows only there
        with self._opened() as video:
            yield from islice(video.frames(strict=True), 0, None, stride(count // FEWEST_LOOKS))

    def _opened(self) -> AbstractContextManager["Video"]:
        self.file.seek(0)
        return opened(self.file, self.name, self.format.demuxer)


def stride(spare: int) -> int:
    """For frames with no timestamps. A short run of them may well be slow, so it spares fewer."""
    return max(1, min(spare, int(STEP * NOMINAL_RATE)))


def sampled(frames: Iterator[Picture]) -> Iterator[Picture]:
    due = 0.0
    for frame in frames:
        if (time := (frame.time or 0) + 1e-6) >= due:
            due = STEP * (math.floor(time / STEP) + 1)
            yield frame


@contextmanager
def opened(
    source: IO[bytes] | str,
    name: str,
    demuxer: str | None,
    timeout: float | None = None,
    **options: str,
) -> Iterator["Video"]:
    """By default FFmpeg gets no protocol, so no file can make it open another, or an address."""
    av = faults.library("av", "a clip", name)
    options = {"protocol_whitelist": "none", "max_pixels": str(faults.MAX_PIXELS)} | options
    # Before version 19, PyAV fails on a title that is not UTF-8 unless it is told not to.
    lenient = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
    try:
        container = av.open(source, format=demuxer, options=options, timeout=timeout, **lenient)
    except av.FFmpegError as error:  # its own text holds the address, and so any password
        raise _failure(name, error, isinstance(source, str)) from None
    with container:
        try:
            yield Video(container, name)
        except av.FFmpegError as error:
            raise _failure(name, error, isinstance(source, str)) from None


def _failure(name: str, error: Any, is_camera: bool) -> ImageError:
    why = "it stalled" if type(error).__name__ == "ExitError" else str(error.strerror).lower()
    if is_camera:
        return ImageError(name, f"{why}; check the camera, its address and its password")
    return faults.damaged(name, why)


class Video:
    """The picture stream of an open container."""

    def __init__(self, container: Any, name: str) -> None:
        self._container, self._name = container, name
        self._stream = container.streams.best("video")
        if self._stream is None or self._stream.codec_context is None:
            raise ImageError(name, "it has no video that catclf can decode; convert it to H.264")
        self._decoder = self._stream.codec_context
        faults.check_size(name, self._decoder.width, self._decoder.height)
        self._decoder.options = {"max_pixels": str(faults.MAX_PIXELS)}
        self.pixels = self._decoder.width * self._decoder.height
        self.untimed = container.format.name in UNTIMED
        self.is_recording = bool(container.duration) and not self.untimed
        self.start = None
        with suppress(KeyError, ValueError):
            self.start = datetime.fromisoformat(container.metadata["creation_time"])

    def frames(self, *, strict: bool) -> Iterator[Picture]:
        """Every frame, timed from the first. Unless `strict`, damage is passed over in silence."""
        if self.untimed:
            packets = (p for p in self._container.demux(self._stream) if p.size)
            for index, packet in enumerate(packets):
                read = partial(jpeg.read, bytes(packet), self._name, None)
                yield Picture(read, index / NOMINAL_RATE)
            return
        time, last, rate = 0.0, None, float(self._stream.guessed_rate or NOMINAL_RATE)
        for frame in self._decoded(strict=strict):
            if last is not None:  # timestamps may be absent, or start again where clips were joined
                known = frame.time is not None and frame.time > last
                time += frame.time - last if known else 1 / rate
            last = frame.time or 0.0
            yield Picture(partial(_stored, frame, self._name), time)
        if last is None and strict:
            raise faults.damaged(self._name, "none of its frames decodes")

    def _decoded(self, *, strict: bool) -> Iterator[Any]:
        import av

        # Decoding several frames at once is quicker, but holds each back.
        self._decoder.thread_type = "AUTO" if strict else "SLICE"
        if strict:
            self._decoder.options |= {"err_detect": "explode"}
        begun, lost, reached = False, 0, 0.0
        most_lost = LONGEST_HOLE * float(self._stream.guessed_rate or NOMINAL_RATE)
        for packet in self._container.demux():
            if (tick := packet.dts if packet.pts is None else packet.pts) is not None:
                reached = max(reached, float((tick + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not self._stream:
                continue
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                lost += begun  # a recording may well begin between two key frames
                if strict and lost > most_lost:
                    raise
                continue
            if frames and packet.is_keyframe and packet.size:
                lost = 0
            begun |= bool(frames)
            yield from frames
        declared = (self._container.duration or 0) / av.time_base
        timed = self._container.format.name != "mpegts"  # whose length is only a guess
        if strict and (lost or (timed and 0 < reached < declared - LONGEST_HOLE)):
            raise faults.damaged(self._name, "its last frames are missing")


def _stored(frame: Any, name: str) -> Stored:
    def decode(reduction: int) -> tuple[Image.Image, tuple[float, float]]:
        size = (frame.width // reduction, frame.height // reduction)
        with faults.decoding(name):
            pixels = frame.reformat(*size, "rgb24", interpolation="AREA", threads=1).to_ndarray()
        return Image.fromarray(pixels), size

    return Stored((frame.width, frame.height), decode, True, ROTATIONS.get(frame.rotation % 360, 1))
