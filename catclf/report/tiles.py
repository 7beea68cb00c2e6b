"""The review page's tiles: which files share one, and the pictures of them."""

import os
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from catclf._support.digests import sha256
from catclf.datasets import copies, fingerprints, scenes
from catclf.errors import CatclfError
from catclf.features.sets import PIXELS
from catclf.frames.clips import Clip
from catclf.images.picture import WHOLE, Picture
from catclf.inputs.companions import Name
from catclf.inputs.items import Item
from catclf.maths.clusters import components
from catclf.models.model import Prediction
from catclf.report import pictures
from catclf.scoring import regions
from catclf.scoring.stages import Scorer

THUMBNAIL, LARGE, CROP, FRAME = 240, 960, 400, 640  # pixels on the long side
FRAMES = 4  # of a long clip, at least these and fewer than twice as many
BURST_PAUSE, BURST_LIKENESS, BURST_SIZE = 2.0, 0.7, 8
LIVE_PHOTO = 3.0  # seconds into its clip, at most


class View(NamedTuple):
    """One picture, enlarged."""

    time: float | None  # in a clip
    image: str
    crop: str = ""  # round the box


@dataclass
class File:
    answer: Prediction
    thumbnail: str
    fingerprint: np.ndarray
    key: str  # of its content, so that another picture at that path gets no old label
    scene: int | None = None
    views: list[View] = field(default_factory=list)  # if the page has room; the scored one first

    @property
    def path(self) -> str:
        return self.answer.path or ""


Tile = list[File]


def read(answer: Prediction, rotate: int) -> File | None:
    """None if it has gone since it was scored."""
    path = answer.path or ""
    item = Item(path, path, time=answer.time or 0, rotate=rotate)
    try:
        with item.still() as picture, open(path, "rb") as file:
            thumbnail = pictures.as_jpeg(picture, THUMBNAIL)
            fingerprint = fingerprints.fingerprint(picture, PIXELS).copy()
            key = sha256(b"%d " % os.path.getsize(path), file.read(1 << 16)).hex()[:16]
    except CatclfError, OSError:
        return None
    fingerprints.date_by_name(fingerprint, [path])
    return File(answer, thumbnail, fingerprint, key)


def enlarge(file: File, scorer: Scorer, rotate: int) -> list[View]:
    path, time = file.path, file.answer.time
    try:
        with Item(path, path, time=time or 0, rotate=rotate).still() as picture:
            # A non-cat's answer has no box, but the user must judge its most cat-like place.
            box = file.answer.box or scorer.score(picture).box or WHOLE
            crop = regions.square_around(box, picture.size, 1.3, 0.1)
            close = pictures.as_jpeg(picture, CROP, crop) if regions.area(crop) < 0.5 else ""
            scored = View(time, pictures.as_jpeg(picture, min(LARGE, max(picture.size))), close)
        if time is None:
            return [scored]
        with Item(path, path, rotate=rotate).open() as media:
            others = [] if isinstance(media, Picture) else _spread(media)
    except CatclfError:
        return []
    return [scored, *(view for view in others if abs((view.time or 0) - (time or 0)) > 0.01)]


def _spread(clip: Clip) -> list[View]:
    """Evenly spaced frames. The length is not known until the end, so the spacing doubles."""
    views: list[View] = []
    spacing = 0.25
    for frame in clip.frames:
        if frame.picture and frame.start >= len(views) * spacing:
            side = min(FRAME, max(frame.picture.size))
            views.append(View(round(frame.start, 3), pictures.as_jpeg(frame.picture, side)))
        if len(views) == 2 * FRAMES:
            views, spacing = views[::2], 2 * spacing
    return views


def arrange(files: list[File]) -> list[Tile]:
    """As tiles, in the order of their first files. Each file also learns of its scene."""
    if not files:
        return []
    prints = np.concatenate([file.fingerprint for file in files])
    for number, frames in enumerate(scenes.find(prints)):
        for index in frames:
            files[index].scene = number
    is_clip = np.array([file.answer.time is not None for file in files])
    # Two clips may share a frame and nothing else.
    same = np.where(is_clip, len(files) * 2 + np.arange(len(files)), copies.find(prints))
    pairs = np.array(_bursts(files, prints) + _live_photos(files), int).reshape(-1, 2)
    tiles: dict[int, Tile] = {}
    for number, file in zip(components(same, *pairs.T).tolist(), files, strict=True):
        tiles.setdefault(number, []).append(file)
    return list(tiles.values())


def _bursts(files: list[File], prints: np.ndarray) -> list[tuple[int, int]]:
    """Photos that follow at once, look alike, and got the same answer."""
    edges, times, cameras = scenes.edges(prints), prints["time"], prints["camera"]
    order = [i for i in np.lexsort((times, cameras)).tolist() if files[i].answer.time is None]
    pairs, size = [], 1
    for a, b in pairwise(order):
        follows = cameras[a] == cameras[b] and times[b] - times[a] <= BURST_PAUSE
        agrees = files[a].answer.label == files[b].answer.label
        if follows and agrees and edges[a] @ edges[b] > BURST_LIKENESS and size < BURST_SIZE:
            pairs.append((a, b))
            size += 1
        else:
            size = 1
    return pairs


def _live_photos(files: list[File]) -> list[tuple[int, int]]:
    """A photo, and a short clip that has its name."""
    stems = [
        (folder, Name.of(name).family) for folder, name in (os.path.split(f.path) for f in files)
    ]
    times = [file.answer.time for file in files]
    photos = {stem: i for i, stem in enumerate(stems) if times[i] is None}
    return [
        (photos[stem], i)
        for i, (stem, time) in enumerate(zip(stems, times, strict=True))
        if time is not None and time <= LIVE_PHOTO and stem in photos
    ]
