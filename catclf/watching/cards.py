"""A camera's card: photos and clips in order of capture, where a burst of photos is one visit."""

from collections import Counter
from collections.abc import Callable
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

    def __init__(self, gap: float, report: Callable[[VisitEvent], None]) -> None:
        self._gap, self._report = gap, report
        self._open: VisitEvent | None = None  # its arrival, which has been reported
        self._ends_in_photo = False

    def add(self, record: VisitEvent) -> None:
        """A departure is held back until it is known that nothing follows it."""
        if record.event.kind == "arrived":
            if not self._continues(record):
                self.end()
                self._open = record
                self._report(record)
        elif self._open:
            _extend(self._open.event.visit, record.event.visit)
        self._ends_in_photo = record.by_clock

    def end(self) -> None:
        if record := self._open:
            self._open = None
            self._report(record._replace(event=record.event.visit.departure()))

    def _continues(self, record: VisitEvent) -> bool:
        left = self._open.event.visit.departure().clock if self._open else None
        if not (left and record.event.clock and (record.by_clock or self._ends_in_photo)):
            return False
        return (record.event.clock - left).total_seconds() <= self._gap


def _extend(visit: Visit, later: Visit) -> None:
    """The later one's times count from its own file's start."""
    if visit.first.origin and later.last.origin:
        end = later.last.end + (later.last.origin - visit.first.origin).total_seconds()
        last = replace(visit.last, end=max(end, visit.last.end))
        Visit.joined(visit, replace(later, last=last))
