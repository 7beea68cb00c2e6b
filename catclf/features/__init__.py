"""Feature sets: the ways to turn a picture into the vector x."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

import numpy as np

from catclf.errors import OptionError
from catclf.images.reading import Source
from catclf.maths.logistic import Array

# Given an image, its name and the function that describes it, gives that function's result.
Cache = Callable[[str | Array, str, Callable[[Source], bytes]], bytes]


class FeatureSet(Protocol):
    """x = extract(picture) · scale, which has `size` values."""

    name: str
    revision: str  # a model trained on another revision does not load
    side: int  # pictures are squeezed to side × side
    size: int
    dtype: type[Any]
    scale: float
    stronger: str | None  # the feature set to suggest when a model is poor

    def extract(self, image: Array) -> Array: ...

    def prepare(self) -> None:
        """Do now whatever the first `extract` would have to do."""

    def cache(self) -> AbstractContextManager[Cache]: ...

    def as_picture(self, w: Array) -> Array | None:
        """The weights as (rows, columns, RGB), if they have places in the picture."""


class Pixels:
    """The picture itself, by row, column and channel."""

    name = "pixels"
    revision = "1"
    side = 64
    size = 64 * 64 * 3
    dtype: type[Any] = np.uint8
    scale = 1 / 255
    stronger: str | None = "mobilenet"

    def extract(self, image: Array) -> Array:
        return image.reshape(-1)

    def prepare(self) -> None:
        pass

    def cache(self) -> AbstractContextManager[Cache]:
        return nullcontext(lambda source, name, compute: compute(source))

    def as_picture(self, w: Array) -> Array:
        return w.reshape(self.side, self.side, 3)


def by_name(name: str) -> FeatureSet:
    if name == Pixels.name:
        return Pixels()
    from catclf.features.networks import NETWORKS

    if name not in NETWORKS:
        raise OptionError(f"unknown features '{name}'; choose from pixels, {', '.join(NETWORKS)}")
    return NETWORKS[name]
