"""Sorts frames into short batches, each marked with whether the scene has changed."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from catclf.frames.clock import Frame
from catclf.frames.damage import Damage
from catclf.images.picture import Picture

BATCH_FRAMES, BATCH_SECONDS = 5, 0.19  # a batch ends at either, so no cat fits between two ends
STILL_SECONDS = 0.99  # after this long with no change, batches are this long
GRID = 48  # cells a side
MIN_CHANGE = 8.0  # levels by which a cell must change; half that in the dark
NOISE_MULTIPLE = 4.0  # and times as much as it usually does
PIXELS_IN_MEMORY = 25_000_000  # in the last frames of the batches that wait to be scored


class Batch(NamedTuple):
    frames: list[Frame]
    picture: Picture  # the last frame's. The others keep theirs only if it has changed
    changed: bool

    def without_pictures(self) -> list[Frame]:
        for frame in self.frames:
            frame.picture = None
        return self.frames

    def after(self, earlier: Batch) -> Batch:
        frames = earlier.without_pictures() + self.frames
        return Batch(frames, self.picture, earlier.changed or self.changed)


def batches_in_memory(pixels: int) -> int:
    return min(max(3, PIXELS_IN_MEMORY // max(1, pixels)), 16)


class Motion:
    """Compares a scene with how it was at its last change, so that creeping adds up.

    Each cell has its own usual change, which keeps noise, leaves and a printed clock from counting.
    """

    def __init__(self) -> None:
        self._reference: np.ndarray | None = None
        self._last = self._usual = np.zeros((GRID, GRID), np.float32)
        self._samples = 4  # that `_usual` is the mean of
        self._changed_at = 0.0

    @property
    def has_begun(self) -> bool:
        return self._reference is not None

    def batches(self, frames: Iterable[Frame], damage: Damage) -> Iterator[Batch]:
        """Still stretches take little memory, so decoding can run far ahead of scoring."""
        still: Batch | None = None
        for batch in self._checked(frames, damage):
            end = batch.frames[-1].end
            if batch.changed:
                yield from [still, batch] if still else [batch]
                still, self._changed_at = None, end
                continue
            still = batch.after(still) if still else batch
            if not end - still.frames[0].start < STILL_SECONDS < end - self._changed_at:
                yield still
                still = None
        if still:
            yield still

    def _checked(self, frames: Iterable[Frame], damage: Damage) -> Iterator[Batch]:
        waiting: list[Frame] = []
        for frame in frames:
            if waiting and frame.start - waiting[-1].end > BATCH_SECONDS:  # the camera was down
                yield from self._flushed(waiting, damage)
                waiting = []
            waiting.append(frame)
            full = len(waiting) >= BATCH_FRAMES or frame.end - waiting[0].start > BATCH_SECONDS
            if (full or not self.has_begun) and (batch := self._batch(waiting, damage)):
                yield batch
                waiting = []
        yield from self._flushed(waiting, damage)

    def _flushed(self, frames: list[Frame], damage: Damage) -> Iterator[Batch]:
        """These frames as one batch, less any at the end that do not decode."""
        while frames:
            if batch := self._batch(frames, damage):
                yield batch
                return

    def _batch(self, frames: list[Frame], damage: Damage) -> Batch | None:
        """None if the last frame does not decode. It is then taken out."""
        with damage.noting():
            if picture := frames[-1].picture:
                if not (changed := self._has_changed(picture)):
                    for frame in frames[:-1]:
                        frame.picture = None
                return Batch(frames, picture, changed)
        frames.pop()
        return None

    def _has_changed(self, picture: Picture) -> bool:
        grid = picture.view(GRID).astype(np.float32)
        last, self._last = self._last, grid
        if self._reference is None:
            self._reference = grid
            return True
        floor = min(MIN_CHANGE, MIN_CHANGE / 2 + grid.mean() / 10)
        limit = np.maximum(floor, NOISE_MULTIPLE * self._usual)
        self._samples = min(self._samples + 1, 60)
        # Capped, so that someone walking by does not blind it to a cat that follows.
        step = np.minimum(np.abs(grid - last).max(axis=2), limit)
        self._usual = self._usual + (step - self._usual) / self._samples
        changed = bool((np.abs(grid - self._reference).max(axis=2) > limit).any())
        self._reference = grid if changed else self._reference
        return changed
