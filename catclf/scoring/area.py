"""The part of a picture that counts: `--zone`, less each `--ignore`."""

from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from catclf.errors import OptionError
from catclf.images.picture import WHOLE, Box, Picture

BoxInput = str | Sequence[float]


class Area(NamedTuple):
    zone: Box = WHOLE
    ignored: tuple[Box, ...] = ()

    def crop(self, picture: Picture) -> Picture:
        """What the model sees: the zone, with the ignored boxes painted over."""
        return picture if self == Area() else picture.part(self.zone, self.ignored)

    def without(self, boxes: Iterable[Box]) -> Area:
        return Area(self.zone, (*self.ignored, *boxes))

    @property
    def is_empty(self) -> bool:
        """The boxes' edges cut the zone into cells, each ignored whole or not at all."""

        def middles(axis: int) -> list[float]:
            low, high = self.zone[axis::2]
            edges = {edge for box in self.ignored for edge in box[axis::2] if low < edge < high}
            return [(a + b) / 2 for a, b in pairwise([low, *sorted(edges), high])]

        return all(
            any(
                left <= x <= right and top <= y <= bottom
                for left, top, right, bottom in self.ignored
            )
            for x, y in product(middles(0), middles(1))
        )


def parse(zone: BoxInput | None, ignore: Iterable[BoxInput]) -> Area:
    ignored = tuple(sorted({_box("--ignore", box) for box in ignore}))
    area = Area(WHOLE if zone is None else _box("--zone", zone), ignored)
    if area.is_empty:
        whole = "picture" if zone is None else "--zone"
        raise OptionError(f"--ignore covers the whole {whole}; leave a part to look at")
    return area


def _box(option: str, given: BoxInput) -> Box:
    """Brackets are allowed, so that a `box` can be pasted from the JSON."""
    try:
        numbers = given.strip().strip("[]()").split(",") if isinstance(given, str) else given
        left, top, right, bottom = map(float, numbers)
    except TypeError, ValueError:
        problem = "it is not four numbers; write left,top,right,bottom"
    else:
        if not all(0 <= edge <= 1 for edge in (left, top, right, bottom)):
            problem = "its edges must be from 0 to 1; divide pixels by the picture's size"
        elif left >= right or top >= bottom:
            problem = "it is empty; left must be less than right, and top less than bottom"
        else:
            return left, top, right, bottom
    raise OptionError(f"{option} '{given}': {problem}, as in 0,0.5,1,1 for the lower half")
