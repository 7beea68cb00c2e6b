"""`--collect`: a varied sample of a camera's frames, to label and teach with."""

import os
import threading
from collections import Counter
from contextlib import suppress

import numpy as np

from catclf._support import atomic
from catclf._support.parallel import ordered_map
from catclf._support.progress import log
from catclf.errors import ImageError, WriteError
from catclf.frames.motion import GRID
from catclf.images.picture import Picture
from catclf.inputs.items import Item, find_items
from catclf.maths.metrics import log_odds
from catclf.saving import snapshots
from catclf.scoring.area import Area
from catclf.scoring.sampling import ScoredFrame
from catclf.visits.visit import Recording

# Each kind has its own share, so that a windy day cannot crowd the others out.
SHARES = {"visit": 250, "near-miss": 250, "movement": 300, "still": 200}
MAX_FILES, MAX_BYTES = sum(SHARES.values()), 1_000_000_000
NEAR_MISS = 4.0  # logits under the threshold
MIN_SHIFT, MIN_CELLS = 16, 4  # levels in as many cells, by which it differs from every kept frame
BURST, SPACING = 12, 0.9  # frames of one kind that may come in a row, and the seconds between them
SLOWING = 5.0  # seconds that each kept frame adds to the wait for more, so that they span days


class Collection:
    """Whatever the folder holds already counts, so a restart does not let it grow further."""

    def __init__(self, folder: str, threshold: float, area: Area) -> None:
        atomic.check_folder(folder)
        self._folder, self._threshold, self._area = folder, log_odds(threshold), area
        self._lock, self._is_reported = threading.Lock(), False
        self._counts, self._bytes = Counter[str](), 0
        self._sketches: list[np.ndarray] = []
        # By source and kind: the frames that may still come in a row, and as of when.
        self._turns: dict[tuple[str, str], tuple[float, float]] = {}
        files = [item for item in find_items([folder]) if os.path.isfile(item.name)]
        for item in files:
            self._count(item.name)
        if not self._is_full():
            self._sketches = [s for s in ordered_map(_sketch_of_file, files) if s is not None]

    def offer(self, recording: Recording, seen: ScoredFrame) -> None:
        """It is kept as the model sees it, with only the zone in it."""
        kind, frame = self._kind(seen.z, seen.is_moving), seen.frame
        source = recording.name
        now = clock.timestamp() if (clock := frame.date(frame.start)) else frame.start
        with self._lock:
            if self._is_full() or self._counts[kind] >= SHARES[kind]:
                return
            if (turns := self._turns_left(source, kind, now)) < 1:
                return
            picture = self._area.crop(seen.scored.picture)
            if self._is_near_copy(sketch := _sketch(picture)):
                return
            self._turns[source, kind] = turns - 1, now
            stem = snapshots.stem(recording, frame.start, clock)
            self._write(f"{stem}_{kind}.jpg", picture, sketch)

    def _kind(self, z: float, is_moving: bool) -> str:
        if z >= self._threshold - NEAR_MISS:
            return "visit" if z >= self._threshold else "near-miss"
        return "movement" if is_moving else "still"

    def _turns_left(self, source: str, kind: str, now: float) -> float:
        turns, then = self._turns.get((source, kind), (BURST, -np.inf))
        waited = abs(now - then)  # a clock may be set back
        return min(BURST, turns + waited / (SLOWING * (1 + self._counts[kind]))) * (
            waited > SPACING
        )

    def _is_near_copy(self, sketch: np.ndarray) -> bool:
        if not self._sketches:
            return False
        shifted = np.abs(np.array(self._sketches) - sketch) > MIN_SHIFT
        return bool(shifted.sum(axis=1).min() < MIN_CELLS)

    def _write(self, name: str, picture: Picture, sketch: np.ndarray) -> None:
        try:
            self._count(atomic.write_new(os.path.join(self._folder, name), snapshots.jpeg(picture)))
            self._sketches.append(sketch)
        except WriteError as error:  # a full disk must not stop the watching
            self._report(str(error))

    def _count(self, path: str) -> None:
        self._counts[next((kind for kind in SHARES if f"_{kind}" in path[-20:]), "other")] += 1
        self._bytes += os.path.getsize(path)

    def _is_full(self) -> bool:
        if full := self._counts.total() >= MAX_FILES or self._bytes >= MAX_BYTES:
            self._report(f"{self._folder}: it is full, so no more is collected; teach with it")
        return full

    def _report(self, problem: str) -> None:
        if not self._is_reported:
            log.warning("%s", problem)
        self._is_reported = True


def _sketch(picture: Picture) -> np.ndarray:
    return np.asarray(picture.view(GRID).mean(axis=2).astype(np.int16).ravel())


def _sketch_of_file(item: Item) -> np.ndarray | None:
    with suppress(ImageError), item.still() as picture:
        return _sketch(picture)
    return None
