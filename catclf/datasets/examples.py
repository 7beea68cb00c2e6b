"""What every layout comes down to: labelled images, not yet read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from catclf.errors import ImageError
from catclf.maths.logistic import Array


class Example(NamedTuple):
    path: str
    is_cat: bool
    fetch: Callable[[], Array] | None = None  # for an image that is not a file of its own

    def source(self) -> str | Array:
        return self.fetch() if self.fetch else self.path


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
