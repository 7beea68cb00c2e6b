"""Feature sets: the one way from a picture to the vector x."""

import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from catclf.errors import OptionError
from catclf.features.networks import Network
from catclf.features.weights import DINOV2, MOBILENET
from catclf.images.picture import WHOLE, Box, Picture

if TYPE_CHECKING:
    from catclf._support.cache import Cache

HIDDEN_UNITS = 64  # that the ready-trained models add to each of DINOv2's patches


@dataclass(frozen=True)
class FeatureSet:
    """Turns a picture, resized to `side` pixels, into a flat row: as it is, or through a network.

    The row holds one x of `size` values, divided by `scale`, for each of its `patches`. After
    those it may hold a map of `cells` logits that say where a cat would be; or, where the patches
    do not make a square, how many lie side by side.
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
    crop_side: int | None = None  # of a closer look, if that needs fewer pixels
    decode_once: bool = False  # a large picture, for the first look and all the closer ones
    alike: float = 0.7  # the centred cosine from which two pictures are versions of one

    @property
    def length(self) -> int:
        return self.patches * self.size + self.cells + self._is_oblong

    @property
    def for_crops(self) -> FeatureSet:
        """The same network and patches, on the square that a closer look takes."""
        if (side := self.crop_side) is None:
            return self
        patches = self.patches * side**2 // (self.side * (self.short or self.side))
        return replace(self, side=side, short=None, patches=patches)

    @property
    def _is_oblong(self) -> bool:
        return self.patches > 1 and self.short is not None

    def as_map(self, row: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Where a cat would be, given the scores of this row's patches."""
        flat = row[-self.cells :] if self.cells else scores
        return flat.reshape(-1, int(row[-1]) if self._is_oblong else math.isqrt(flat.size))

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """The rows as (images, patches, size)."""
        return rows[:, : self.patches * self.size].reshape(len(rows), self.patches, self.size)

    def pooled(self, rows: np.ndarray) -> np.ndarray:
        """One vector a picture: its x, or the mean of its patches'. Pooled rows are unchanged."""
        if rows.shape[1] < self.length:
            return rows
        return np.asarray(self.vectors(rows).mean(axis=1, dtype=np.float32))

    @property
    def revision(self) -> str:
        """A model trained on another revision does not load."""
        return self.network.revision if self.network else "1"

    @property
    def version(self) -> str:
        return (self.network.version if self.network else self.name) + "-once" * self.decode_once

    @property
    def own_weights(self) -> dict[str, np.ndarray]:
        return self.network.own_weights if self.network else {}

    def with_own_weights(self, arrays: dict[str, np.ndarray]) -> FeatureSet:
        network = self.network and replace(self.network, own_weights=arrays)
        size = SETS[self.name].size + (HIDDEN_UNITS if "hidden" in arrays else 0)
        return replace(self, network=network, size=size)

    def source(self, picture: Picture) -> Picture:
        return picture.decoded_once() if self.decode_once else picture

    def extract(self, picture: Picture, box: Box = WHOLE) -> np.ndarray:
        if (network := self.network) is None:
            return picture.view(self.side, box).reshape(-1)

        def compute() -> np.ndarray:
            found = network.run(self.source(picture).view(self.side, box, self.short))
            across = [np.array([found.shape[2]], self.dtype)] if self._is_oblong else []
            return np.concatenate([found.reshape(-1), *across])

        return picture.derived(f"{self.version} {self.side} {box}", self.dtype, compute)


PIXELS = FeatureSet("pixels", 64, 64 * 64 * 3, dtype=np.uint8, scale=1 / 255, alike=0.8)
SETS = {
    features.name: features
    for features in (
        PIXELS,
        FeatureSet("mobilenet", 224, 1280, Network("mobilenet", MOBILENET)),
        FeatureSet("dinov2", 224, 384, Network("dinov2", DINOV2)),
        FeatureSet(
            "patches",
            224,
            384,
            Network("dinov2_patches", DINOV2),
            np.int8,
            1 / 8,
            patches=256,
            decode_once=True,
        ),
        FeatureSet(
            "mobilenet-patches",
            448,
            192,
            Network("mobilenet_patches"),
            np.int8,
            1 / 16,
            patches=28 * 20,
            short=320,
            crop_side=256,
            decode_once=True,
            alike=0.97,
        ),
        FeatureSet(  # no new model is trained on it
            "mobilenet-448", 448, 1281, Network("mobilenet_scene", MOBILENET), cells=196, short=320
        ),
    )
}


def by_name(name: str) -> FeatureSet:
    if name not in (offered := [name for name in SETS if name != "mobilenet-448"]):
        raise OptionError(f"unknown features '{name}'; choose from {', '.join(offered)}")
    return SETS[name]


def open_cache(features: FeatureSet) -> AbstractContextManager[Cache | None]:
    """For a network only: pixels are quicker to compute than to look up."""
    if features.network is None:
        return nullcontext()
    features.network.check_installed()
    from catclf._support.cache import Cache

    return Cache()
