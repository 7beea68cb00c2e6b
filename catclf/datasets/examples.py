"""What every layout comes down to: labelled images, not yet read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from catclf.errors import ImageError
from catclf.inputs.items import Item


class Example(NamedTuple):
    path: str
    is_cat: bool
    fetch: Callable[[], np.ndarray] | None = None  # for an image that is not a file of its own
    group: str = ""  # a table's name for images that belong together
    time: float | None = None  # of the frame that the label is for, if it is a clip
    rotate: int = 0

    @property
    def item(self) -> Item:
        return Item(self.path, self.fetch or self.path, time=self.time, rotate=self.rotate)


@dataclass
class Split:
    path: str
    examples: list[Example] = field(default_factory=list)
    skipped: list[ImageError] = field(default_factory=list)


@dataclass(frozen=True)
class Dataset:
    """With no split in DATA, `train` and `evaluate` both take the whole of it."""

    train: Split | None
    test: Split | None = None
    is_split: bool = False
