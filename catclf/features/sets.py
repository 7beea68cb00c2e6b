"""Feature sets: the one way from a picture to the vector x."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from catclf.errors import OptionError
from catclf.features.networks import Network
from catclf.features.weights import DINOV2, MOBILENET
from catclf.images.picture import WHOLE, Box, Picture

if TYPE_CHECKING:
    from catclf._support.cache import Cache


@dataclass(frozen=True)
class FeatureSet:
    """Turns a picture, resized to `side` pixels, into a flat row: as it is, or through a network.

    The row holds one x of `size` values, divided by `scale`, for each of its `patches`. After
    those it may hold a map of `cells` logits that say where a cat would be.
    """

    name: str
    side: int
    size: int
    network: Network | None = None
    dtype: type[Any] = np.float32
    scale: float = 1.0
    patches: int = 1
    cells: int = 0
    short: int | None = None  # the view's other side, if it is not square
    alike: float = 0.7  # the centred cosine from which two pictures are versions of one

    @property
    def length(self) -> int:
        return self.patches * self.size + self.cells

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """The rows as (images, patches, size)."""
        return rows[:, : self.length - self.cells].reshape(len(rows), self.patches, self.size)

    def pooled(self, rows: np.ndarray) -> np.ndarray:
        """One vector a picture: its x, or the mean of its patches'. Pooled rows are unchanged."""
        if rows.shape[1] < self.length:
            return rows
        return np.asarray(self.vectors(rows).mean(axis=1, dtype=np.float32))

    @property
    def revision(self) -> str:
        """A model trained on another revision does not load."""
        return self.network.checkpoint.revision if self.network else "1"

    @property
    def version(self) -> str:
        return self.network.version if self.network else self.name

    @property
    def own_weights(self) -> dict[str, np.ndarray]:
        return self.network.own_weights if self.network else {}

    def with_own_weights(self, arrays: dict[str, np.ndarray]) -> "FeatureSet":
        return replace(self, network=self.network and replace(self.network, own_weights=arrays))

    def extract(self, picture: Picture, box: Box = WHOLE) -> np.ndarray:
        if (network := self.network) is None:
            return picture.view(self.side, box).reshape(-1)
        view = partial(picture.view, self.side, box, self.short)
        return picture.derived(f"{self.version} {box}", self.dtype, lambda: network.run(view()))


PIXELS = FeatureSet("pixels", 64, 64 * 64 * 3, dtype=np.uint8, scale=1 / 255, alike=0.8)
SETS = {
    features.name: features
    for features in (
        PIXELS,
        FeatureSet("mobilenet", 224, 1280, Network("mobilenet", MOBILENET)),
        FeatureSet("dinov2", 224, 384, Network("dinov2", DINOV2)),
        FeatureSet(
            "patches", 224, 384, Network("dinov2_patches", DINOV2), np.int8, 1 / 8, patches=256
        ),
        FeatureSet(
            "mobilenet-448", 448, 1281, Network("mobilenet_scene", MOBILENET), cells=196, short=320
        ),
    )
}


def by_name(name: str) -> FeatureSet:
    if name not in SETS:
        raise OptionError(f"unknown features '{name}'; choose from {', '.join(SETS)}")
    return SETS[name]


def open_cache(features: FeatureSet) -> AbstractContextManager["Cache | None"]:
    """For a network only: pixels are quicker to compute than to look up."""
    if features.network is None:
        return nullcontext()
    features.network.check_installed()
    from catclf._support.cache import Cache

    return Cache()
