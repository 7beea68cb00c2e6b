"""A camera's card: photos and clips in order of capture, where a burst of photos is one visit."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from catclf.errors import ImageError
from catclf.images.picture import Picture
from catclf.inputs import dates
from catclf.inputs.items import Item
from catclf.video.visits import Visit
from catclf.watching.messages import VisitEvent


class File(NamedTuple):
    item: Item
    is_photo: bool = False
    taken: datetime | None = None  # in this machine's time zone
    camera: str = ""


def describe(item: Item) -> File:
    """A file that cannot be read is named when its turn comes."""
    with suppress(ImageError), item.open() as media:
        taken = dates.recorded(media) or dates.in_name(item.name)
        shot = media.stored.shot() if isinstance(media, Picture) else None
        camera = shot.camera if shot else ""
        return File(item, isinstance(media, Picture), taken and taken.astimezone(), camera)
    return File(item)


def by_camera(files: list[File]) -> list[list[File]]:
    """Each camera's files in order of capture, and then the undated ones.

    Clips, and photos that name no camera, are taken to be from the commonest.
    """
    named = Counter(file.camera for file in files if file.camera)
    usual, cameras = max(named, key=named.__getitem__, default=""), dict[str, list[File]]()
    for _, index in sorted((file.taken, i) for i, file in enumerate(files) if file.taken):
        cameras.setdefault(files[index].camera or usual, []).append(files[index])
    return [*cameras.values(), [file for file in files if not file.taken]]


def second_occasion(photos: list[File], gap: float) -> File | None:
    """The first photo after the first burst."""
    times = [photo.taken.timestamp() for photo in photos if photo.taken]
    return next((photos[i] for i in range(1, len(times)) if times[i] - times[i - 1] > gap), None)


class Bursts:
    """Joins a photo's visit to the one before and the one after, if they are within the gap."""

    def __init__(self, gap: float) -> None:
        self._gap = gap
        self._open: VisitEvent | None = None  # its arrival, which has been reported
        self._ends_in_photo = False

    def add(self, record: VisitEvent) -> Iterator[VisitEvent]:
        """A departure is held back until it is known that nothing follows it."""
        visit = record.event.visit
        if record.event.kind == "arrived":
            if not self._continues(record):
                yield from self.end()
                self._open = record
                yield record
        elif self._open:
            joined = self._open.event.visit
            first, last = joined.first, visit.last
            shift = (
                (last.origin - first.origin).total_seconds() if first.origin and last.origin else 0
            )
            last = replace(first, start=last.start + shift, end=last.end + shift)
            Visit.joined(joined, replace(visit, last=last))
        self._ends_in_photo = record.by_clock

    def end(self) -> Iterator[VisitEvent]:
        if record := self._open:
            self._open = None
            yield record._replace(event=record.event.visit.departure())

    def _continues(self, record: VisitEvent) -> bool:
        left = self._open.event.visit.departure().clock if self._open else None
        if not (left and record.event.clock and (record.by_clock or self._ends_in_photo)):
            return False
        return (record.event.clock - left).total_seconds() <= self._gap
