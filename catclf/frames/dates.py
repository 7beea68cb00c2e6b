"""When a photo or clip was shot, by the camera's own clock.

No time is ever converted, and one has a zone only if its file states an offset. The date on which
a file was last changed is no guide, since copying a folder changes it.
"""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from catclf.frames.clips import Clip
from catclf.images.picture import Picture

# 2024-09-17T05_00_30, 20240917_050030 or 2024-09-17 at 5.00.30 AM.
DATE = r"((?:19|20)\d\d)[-_./]?([01]\d)[-_./]?([0-3]\d)"
CLOCK = r"([0-2]\d|\d(?=\D))[-_.:h ]?([0-5]\d)(?:[-_.:m ]?([0-5]\d))?"
HALF_OF_DAY = r"(?:[\s_-]?([AaPp])\.?[Mm](?![A-Za-z]))?"
NO_HEX_ID = r"(?!\d*[a-f]+\d)"
NAMED_TIME = re.compile(
    rf"(?<!\d){DATE}(?:[-_.Tt, ]{{0,2}}| at | um | à ){CLOCK}{NO_HEX_ID}{HALF_OF_DAY}"
)

EPOCH = re.compile(r"(?<![^\W_])(1[3-9]\d{8})(\d{3}|\.\d+)?(?![^\W_])")  # seconds since 1970
ID = re.compile(r"(?i)(?<![^\W_])(?=[a-f]*\d)[\da-f]{6,}(?![^\W_])")

FOLDER_DATE = re.compile(rf"(?<!\d){DATE}(?!\d)")
TIME_OF_DAY = re.compile(r"(?<!\d)([0-2]\d)([-_.:h ]?)([0-5]\d)(?:\2|m)([0-5]\d)(?:\d{3})?(?!\d)")
COUNTER = re.compile(r"(?i)(img|image|dsc.?|pict|photo|frame)[-_ ]?\d+")


def recorded(media: Picture | Clip) -> datetime | None:
    """The time in the file's metadata."""
    if isinstance(media, Clip):
        time = media.clock.began
    else:
        shot = media.stored.shot()
        time = shot.time if shot else None
    return time if time and 1800 < time.year < 3000 else None  # a clock that was never set


def taken(path: str | None, recorded: datetime | None, *, is_clip: bool) -> datetime | None:
    """The time to believe. A clip's stamp may be UTC or local, so its name comes before that."""
    if recorded and (recorded.tzinfo or not is_clip):
        return recorded
    return (in_name(path) if path else None) or recorded


def in_name(path: str) -> datetime | None:
    """The time in the file's name, which may leave the date and the hour to its folders."""
    *folders, name = Path(os.path.abspath(path)).parts
    stem = os.path.splitext(name)[0]
    return _written_out(name) or _since_1970(stem) or _spread(folders, stem)


def date_folders(folders: list[str], time: datetime | None) -> list[bool]:
    """Which of a file's folders only sort it by date, as 2025-06-10/ and 2025/06/10/21/ do.

    A bare number must fit the file's own time, or it may be a station's.
    """
    stamp = f"{time:%Y%m%d%H%M%S}" if time else ""
    unused = ""  # what the folders so far have left of the stamp
    found = []
    for folder in folders:
        digits = re.sub(r"[-_. T]", "", folder)
        is_date = True
        if len(digits) >= 4 and stamp.startswith(digits):
            unused = stamp.removeprefix(digits)
        elif len(digits) >= 2 and unused.startswith(digits):
            unused = unused.removeprefix(digits)
        else:
            is_date = bool(FOLDER_DATE.fullmatch(folder) or NAMED_TIME.fullmatch(folder))
        found.append(is_date)
    return found


def _written_out(name: str) -> datetime | None:
    for match in NAMED_TIME.finditer(name):
        year, month, day, hour, minute, second = map(int, match.groups("0")[:6])
        if match[7] and hour <= 12:
            hour = hour % 12 + 12 * (match[7] in "Pp")
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second)
    return None


def _since_1970(stem: str) -> datetime | None:
    """Ten digits beside another long code are an ID, unless they have a fraction of a second."""
    match = EPOCH.search(stem)
    if match is None:
        return None
    has_fraction = "." in match[0]
    if not has_fraction and ID.search(stem.replace(match[0], "", 1)):
        return None
    return datetime.fromtimestamp(int(match[1]), UTC)


def _spread(folders: list[str], stem: str) -> datetime | None:
    """As in 2025-06-10/21-00-05.jpg, 2025/06/10/porch_210005.jpg or 20250610/21/00/05.jpg."""
    above = "/".join(folders)
    dates = list(FOLDER_DATE.finditer(above))
    if not dates or COUNTER.fullmatch(stem):
        return None
    date = dates[-1]

    whole = TIME_OF_DAY.search(stem)
    in_folders = re.findall(r"/(\d\d)(?=/|$)", above[date.end() :])
    in_stem = re.match(r"(\d\d)(?:[-_.](\d\d))?(?!\d)", stem)
    if whole:
        clock = [whole[1], whole[3], whole[4]]
    elif in_folders and in_stem:
        clock = [*in_folders, *filter(None, in_stem.groups())]
    else:
        return None
    with suppress(ValueError):
        return datetime.fromisoformat(f"{'-'.join(date.groups())}T{':'.join(clock)}")
    return None
