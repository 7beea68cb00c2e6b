"""What the sources' threads report."""

from typing import NamedTuple

from catclf.video.visits import Event


class VisitEvent(NamedTuple):
    number: int  # of the SOURCE that the user gave, from 0
    source: str  # its name; or in a folder, the file's
    event: Event
    by_clock: bool  # whether a clock time says more than the seconds since the start


class Availability(NamedTuple):
    number: int
    is_up: bool
