"""A card or folder as one timeline for each camera: its photos and clips, in order of capture."""

import math
import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time
from pathlib import Path
from typing import NamedTuple

from catclf.frames import dates
from catclf.frames.clips import Clip
from catclf.frames.clock import JITTER
from catclf.images.picture import Picture

NUMBERED = re.compile(r"(?P<prefix>\D+|(?=\d{4}))(?P<counter>\d{1,6})(?P<suffix>\.\w+)")
COUNTER_WRAP = 5000  # a step this long is from 0001 to 9999, which was taken before it


@dataclass(frozen=True, eq=False)
class File:
    name: str
    is_photo: bool = False
    taken: datetime | None = None
    model: str = ""  # of the camera, with its serial number if the file has that
    resets: int = 0  # how often the camera's clock had been set back by then
    is_readable: bool = True


class Station(NamedTuple):
    """One camera's files. The dated ones come first."""

    folder: str  # below the card's own, so "" on a card from one camera
    files: list[File]


def describe(name: str, media: Picture | Clip) -> File:
    is_clip = isinstance(media, Clip)
    taken = dates.taken(name, dates.recorded(media), is_clip=is_clip)
    shot = media.stored.shot() if isinstance(media, Picture) else None
    return File(name, not is_clip, taken, shot.camera if shot else "")


def stations(files: list[File], root: str, gap: float) -> list[Station]:
    """Each folder below `root` is a camera. So is each model of camera within one folder.

    Files that are over `gap` seconds apart are of different occasions.
    """
    by_folder: dict[str, list[File]] = {}
    for file in files:
        by_folder.setdefault(station_folder(file, root), []).append(file)
    return [
        Station(folder, _in_order(camera, gap))
        for folder, in_folder in by_folder.items()
        for camera in _by_model(in_folder)
    ]


def station_folder(file: File, root: str) -> str:
    """The file's folder from `root`, without DCIM, DCIM's numbered folders and date folders."""
    # The whole path decides, since the date or DCIM may be above the folder that was given.
    path = Path(file.name)
    folders = list(path.absolute().parent.parts)
    is_date = dates.date_folders(folders, file.taken)
    given = (path.relative_to(root) if root else path).parent.parts
    kept = []
    for index, folder in enumerate(given, len(folders) - len(given)):
        is_numbered = folders[index - 1].upper() == "DCIM" and folder[:3].isdigit()
        if not (folder.upper() == "DCIM" or is_numbered or is_date[index]):
            kept.append(folder)
    return os.path.join("", *kept)


class Timeline:
    """Places one camera's files, in seconds since the first, for as long as they follow on."""

    def __init__(self) -> None:
        self._previous: File | None = None
        self._stated = 0.0  # where the previous file starts, by its date
        self._clip = -math.inf, -math.inf  # where the last clip starts and ends

    def is_continued_by(self, file: File) -> bool:
        """Not if it has no date, is from after a reset, or shows the last clip's time again."""
        previous = self._previous
        if not (previous and previous.taken and file.taken and file.resets == previous.resets):
            return False
        start = self._stated_start(file)
        middle_of_last_clip = (sum(self._clip) - JITTER) / 2
        return start >= self._stated and (file.is_photo or start > middle_of_last_clip)

    def place(self, file: File) -> float:
        """Take the next file, and say where it starts."""
        self._stated = self._stated_start(file)
        self._previous = file
        # Dates have whole seconds, so a recorder's files seem to miss each other by a fraction.
        clip_end = self._clip[1]
        follows_at_once = not file.is_photo and abs(self._stated - clip_end) <= JITTER
        return clip_end if follows_at_once else self._stated

    def note_clip(self, start: float, end: float) -> None:
        """A clip's length is known only when it has been read."""
        self._clip = start, end

    def _stated_start(self, file: File) -> float:
        if not (self._previous and self._previous.taken and file.taken):
            return 0.0
        earlier, later = _as_seconds([self._previous.taken, file.taken])
        return self._stated + later - earlier


def _by_model(files: list[File]) -> list[list[File]]:
    """Clips, and photos that name no camera, are taken to be from the commonest."""
    models = Counter(file.model for file in files if file.model)
    usual = max(models, key=models.__getitem__, default="")
    cameras: dict[str, list[File]] = {}
    for file in files:
        cameras.setdefault(file.model or usual, []).append(file)
    return list(cameras.values())


def _in_order(files: list[File], gap: float) -> list[File]:
    """By the clock. Files from either side of a reset are not mixed, though their times are."""
    files = _with_resets(_without_stopped_clock(files))
    dated = [file for file in files if file.taken]
    seconds = _as_seconds([file.taken for file in dated if file.taken])
    occasions: list[list[File]] = []
    previous = -math.inf
    for second, index in sorted((second, index) for index, second in enumerate(seconds)):
        if second - previous > gap:
            occasions.append([])
        occasions[-1].append(dated[index])
        previous = second

    ordered = []
    for occasion in occasions:
        ordered += sorted(occasion, key=lambda file: file.resets)
    return ordered + [file for file in files if not file.taken]


def _without_stopped_clock(files: list[File]) -> list[File]:
    """A camera with no clock stamps all its files with the first second of some year."""
    running = {file.taken.date() for file in files if file.taken and file.taken.time() != time()}

    def is_stopped(taken: datetime) -> bool:
        return (taken.month, taken.day) == (1, 1) and taken.date() not in running

    return [
        replace(file, taken=None) if file.taken and is_stopped(file.taken) else file
        for file in files
    ]


def _with_resets(files: list[File]) -> list[File]:
    """The clock was set back wherever the number in the names goes up, and the time goes down.

    Photos are compared with photos and clips with clips, since their stamps may differ by a zone.
    """
    numbered = []
    for file in files:
        folder, name = os.path.split(file.name)
        match = NUMBERED.fullmatch(name)
        if match and file.taken:
            kind = match["prefix"], match["suffix"]
            numbered.append((folder, int(match["counter"]), kind, file.taken, file))
    numbered.sort(key=lambda entry: entry[:2])

    resets = 0
    counted: dict[File, int] = {}
    latest: dict[tuple[str, str], tuple[int, datetime]] = {}
    for _, counter, kind, taken, file in numbered:
        last_counter, last_taken = latest.get(kind, (counter, taken))
        earlier, later = _as_seconds([last_taken, taken])
        if later < earlier and counter - last_counter < COUNTER_WRAP:
            resets += 1
            latest.clear()
        latest[kind] = counter, taken
        counted[file] = resets
    return [replace(file, resets=counted.get(file, 0)) for file in files]


def _as_seconds(times: list[datetime]) -> list[float]:
    """Comparable numbers. Offsets count only if all state one, or else the clock's face does."""
    if not all(when.tzinfo for when in times):
        times = [when.replace(tzinfo=UTC) for when in times]
    return [when.timestamp() for when in times]
