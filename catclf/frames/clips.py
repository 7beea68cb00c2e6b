"""Recordings: files, and whatever else has an end and can wait to be read."""

import io
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import IO, Any

from catclf._support.parallel import read_ahead
from catclf.errors import ImageError
from catclf.frames import animations, containers, decoding
from catclf.frames.clock import Clock, TimedPicture, rotated
from catclf.frames.damage import Damage
from catclf.frames.motion import Batch, Motion, batches_in_memory
from catclf.frames.streams import FileStream
from catclf.images import faults, formats, jpeg, reading, stills, truncation
from catclf.images.budget import PixelBudget
from catclf.images.picture import Picture

START_BYTES = 16_000_000  # bytes that tell a photo from a clip: a stream's first JPEG must fit
FRAMES_HELD = 8  # the photos of a clip's size that take as much memory as reading it does


class Clip:
    """An open recording. Its frames can be read once, and after them its `damage` is known."""

    def __init__(
        self, name: str, pictures: Iterable[TimedPicture], damage: Damage, pixels: int
    ) -> None:
        self.name, self.damage, self.clock = name, damage, Clock()
        self.frames = self.clock.frames(pictures, damage)
        self._ahead = read_ahead(self._batches(), batches_in_memory(pixels))

    def batches(self) -> Iterator[Batch]:
        return self._ahead

    def close(self) -> None:
        """Stop the thread that decodes, which must end before its file does."""
        self._ahead.close()

    def _batches(self) -> Iterator[Batch]:
        batch = None
        for batch in Motion().batches(self.frames, self.damage):
            yield batch
        if batch is None:
            raise faults.damaged(self.name, self.damage.reason or "none of its frames decodes")


@contextmanager
def open_media(
    file: IO[bytes], start: bytes, name: str, budget: PixelBudget, rotate: int = 0
) -> Iterator[Picture | Clip]:
    """A photo or a clip, by its content. `start` is at least the file's first START_BYTES bytes."""
    if not (head := start[: formats.HEAD_BYTES]):
        raise ImageError(name, "the file is empty; copy or export it again")
    format, damage = formats.identify(head, name), Damage()
    if format and (image := animations.open_animation(file, start, format.name, name)):
        budget.reserve(FRAMES_HELD * (pixels := image.width * image.height))
        damage.note(stills.cut_short(image, file, format.name))
        pictures = rotated(animations.pictures(image, name, damage), rotate)
        with closing(Clip(name, pictures, damage, pixels)) as clip:
            yield clip
    elif format and not (format is formats.JPEG and jpeg.is_stream(start, name)):
        yield Picture(partial(reading.read, file, format, name, budget)).rotated(rotate)
    else:
        damage.note(containers.cut_file(file, head))
        stream = FileStream(file)
        with _container(stream, name, damage.reason) as container:
            video = decoding.Video(container, stream, name, damage)
            budget.reserve(FRAMES_HELD * video.pixels)
            with closing(from_video(video, rotate)) as clip:
                yield clip


def from_video(video: decoding.Video, rotate: int) -> Clip:
    pictures = rotated(video.pictures(live=False), rotate)
    clip = Clip(video.name, pictures, video.damage, video.pixels)
    clip.clock.began = video.began
    return clip


def has_video(file: IO[bytes], name: str) -> bool:
    """One that is named or begins as a clip has, unless it opens and holds only sound."""
    head, suffix = truncation.read_at(file, 0, formats.HEAD_BYTES), formats.suffix(name)
    if containers.is_text(head):
        return suffix in containers.SUFFIXES
    expected = suffix in containers.ANY_SUFFIX or containers.is_known(head)
    # Decoding is slow, but it tells a video from other bytes that happen to look like one.
    options = {"codec_whitelist": "none"} if expected else {}
    try:
        with _container(FileStream(file), name, None, **options) as container:
            if (stream := decoding.picture_stream(container)) is None:
                return expected and not container.streams.audio
            return expected or stream.codec_context is None or stream.codec_context.width > 0
    except ImageError:
        return expected


def may_be_clip(start: bytes, name: str) -> bool:
    """By a pipe's first bytes, which may not be enough to open it."""
    if containers.is_known(start) or containers.jpeg_demuxer(start):
        return True
    try:
        _container(FileStream(io.BytesIO(start)), name, None).close()
    except ImageError:
        return False
    return True


def _container(stream: FileStream, name: str, cut: str | None, **options: str) -> Any:
    if containers.is_text(head := stream.head):
        raise faults.unknown_format(name)
    known = containers.is_known(head)
    try:
        av = decoding.library(name)
    except ImageError:
        if known or formats.suffix(name) in containers.ANY_SUFFIX:
            raise
        raise faults.unknown_format(name) from None
    try:
        return decoding.open_container(stream, name, containers.jpeg_demuxer(head), None, **options)
    except (av.FFmpegError, *decoding.FILE_ERRORS) as error:
        if known:
            raise faults.damaged(name, cut or "its header makes no sense") from error
        raise faults.unknown_format(name) from error
