"""The time in a Reconyx trail camera's maker note, which may be the only one in its photos.

The layouts are those that ExifTool documents under "Reconyx Tags".
"""

import struct
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

DAY_FIRST = ("second", "minute", "hour", "day", "month", "year")
MONTH_FIRST = ("second", "minute", "hour", "month", "day", "year")


class Layout(NamedTuple):
    start: bytes  # of the note
    offset: int  # of the time
    format: str
    fields: tuple[str, ...]


LAYOUTS = [
    Layout(b"\x01\xf1", 0x16, "<6H", MONTH_FIRST),  # HyperFire
    Layout(b"\x01\xf1", 0x16, ">6H", MONTH_FIRST),  # some of which swap these bytes
    Layout(b"RECONYXUF\0", 0x3B, "<5BH", DAY_FIRST),  # UltraFire
    Layout(b"RECONYXH2\0", 0x3E, "<6H", DAY_FIRST),  # HyperFire 2
]


def time_in_note(note: bytes) -> datetime | None:
    for layout in LAYOUTS:
        if note.startswith(layout.start):
            with suppress(struct.error, ValueError):
                numbers = struct.unpack_from(layout.format, note, layout.offset)
                return datetime(**dict(zip(layout.fields, numbers, strict=True)))
    return None
