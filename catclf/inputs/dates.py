"""When a photo or clip was shot. A file's own date is no guide: copying a folder changes it."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime

from catclf.images.picture import Picture
from catclf.video.clips import Clip

# 2024-09-17T05_00_30, 20240917_050030 or 2024-09-17 at 5.00.30 AM; or seconds since 1970.
DATE = r"((?:19|20)\d\d)[-_.]?([01]\d)[-_.]?([0-3]\d)"
CLOCK = (
    r"(?:[-_.Tt, ]{0,2}| at | um | à )([0-2]\d|\d(?=\D))[-_.:h ]?([0-5]\d)(?:[-_.:m ]?([0-5]\d))?"
)
NAMED_TIME = re.compile(rf"(?<!\d){DATE}{CLOCK}(?:[\s_-]?([AaPp])\.?[Mm](?![A-Za-z]))?")
EPOCH = re.compile(r"(?<![^\W_])(1[3-9]\d{8})(?:\d{3})?(?![^\W_])")


def recorded(media: Picture | Clip) -> datetime | None:
    """By the file's metadata. It has a time zone only if the camera wrote one."""
    if isinstance(media, Clip):
        time = media.clock.began
    else:
        time = shot.time if (shot := media.stored.shot()) else None
    return time if time and 1800 < time.year < 3000 else None  # a clock that was never set


def in_name(path: str) -> datetime | None:
    name = os.path.basename(path)
    for match in NAMED_TIME.finditer(name):
        year, month, day, hour, minute, second = map(int, match.groups("0")[:6])
        if match[7] and hour <= 12:
            hour = hour % 12 + 12 * (match[7] in "Pp")
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second)
    return datetime.fromtimestamp(int(epoch[1]), UTC) if (epoch := EPOCH.search(name)) else None
