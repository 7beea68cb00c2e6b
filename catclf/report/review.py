"""The page on which a user checks `predict`'s answers, and saves labels to teach with."""

import base64
import hashlib
import heapq
import math
import os
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from importlib import resources
from itertools import zip_longest
from pathlib import Path
from urllib.parse import quote

from catclf._support.parallel import ordered_map
from catclf._support.progress import Progress
from catclf.errors import ImageError
from catclf.maths.metrics import log_odds
from catclf.models.file import BUILT_IN
from catclf.models.model import Prediction
from catclf.report import pages, records, tiles
from catclf.report.tiles import Tile
from catclf.scoring.stages import Scorer

MAX_BYTES, THUMBNAILS_BYTES = 14_000_000, 9_000_000  # the rest is for large views
MARKUP_BYTES = 900  # for a file, beside its pictures and names
MAX_FILES = {"doubtful": 600, "cat": 1500, "non-cat": 200}  # in each section
CLEAR_FRAMES = {"non-cat": 4, "cat": 1}  # of a fixed scene. Its hard frames are mostly cats
MAX_ERRORS = 50
DOUBTFUL_LOGITS = math.log(9)  # logits from the threshold: at 0.5, probabilities from 0.1 to 0.9
SCRIPTS = "labels.js", "viewer.js", "saving.js", "review.js"


@dataclass
class Review:
    """Keeps the least certain answers of each kind, so its memory is bounded."""

    model: str
    scorer: Scorer
    threshold: float
    rotate: int = 0
    _counts: Counter[str] = field(default_factory=Counter)
    _kept: dict[str, list[tuple[float, int, Prediction]]] = field(default_factory=dict)
    _errors: list[ImageError] = field(default_factory=list)

    def add(self, answer: Prediction | ImageError) -> None:
        if isinstance(answer, ImageError):
            self._counts["unread"] += 1
            self._errors += [answer][: MAX_ERRORS - len(self._errors)]
            return
        self._counts[kind := self._kind(answer)] += 1
        if os.path.isfile(answer.path or ""):  # a pipe cannot be read again, nor taught with
            heap = self._kept.setdefault(kind, [])
            keep = heapq.heappush if len(heap) < MAX_FILES[kind] else heapq.heappushpop
            keep(heap, (-self._confidence(answer), -self._counts[kind], answer))

    def write(self, path: str, progress: Progress) -> None:
        files = sorted(self._read(progress), key=lambda file: self._confidence(file.answer))
        sections = self._sections(arranged := tiles.arrange(files))
        # Each tile's first file comes before any tile's second.
        turns = [file for rank in zip_longest(*arranged) for file in rank if file]
        self._enlarge(turns, MAX_BYTES - sum(map(_size, files)), progress)

        folder = resources.files(__package__)
        script = "".join(folder.joinpath(name).read_text("utf-8") for name in SCRIPTS)
        context = {
            "model": self.model,
            "is_own_model": self.model not in BUILT_IN,
            "threshold": self.threshold,
            "sections": sections,
            "left_out": self._counts - Counter(self._kind(file.answer) for file in files),
            "unread": self._counts["unread"],
            "errors": self._errors,
            "cell": _cell,
            "address": lambda path: Path(path).absolute().as_uri(),
            "name": os.path.basename,
            "script": script,
            "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        }
        pages.write(path, "review.html", context)

    def _confidence(self, answer: Prediction) -> float:
        return abs(log_odds(answer.probability) - log_odds(self.threshold))

    def _kind(self, answer: Prediction) -> str:
        return "doubtful" if self._confidence(answer) < DOUBTFUL_LOGITS else answer.label

    def _sections(self, arranged: list[Tile]) -> dict[str, list[Tile]]:
        """A camera's doubtful frames may all show a cat, so a few of its clear ones come first."""
        sections: dict[str, list[Tile]] = {kind: [] for kind in ("scenes", *MAX_FILES)}
        places = [(tile[0].scene, self._kind(tile[0].answer)) for tile in arranged]
        in_doubt = {scene for scene, kind in places if kind == "doubtful"} - {None}
        taken: Counter[tuple[int | None, str]] = Counter()
        for tile, (scene, kind) in zip(arranged, places, strict=True):
            taken[scene, kind] += 1
            is_early = scene in in_doubt and taken[scene, kind] <= CLEAR_FRAMES.get(kind, 0)
            sections["scenes" if is_early else kind].append(tile)
        return sections

    def _read(self, progress: Progress) -> list[tiles.File]:
        """The sections take turns, so that none uses up the page."""
        ranked = [[answer for *_, answer in sorted(heap)[::-1]] for heap in self._kept.values()]
        turns = [answer for answers in zip_longest(*ranked) for answer in answers if answer]
        files, room = [], THUMBNAILS_BYTES
        with progress("Thumbnails", len(turns)) as tick:
            for file in filter(None, ordered_map(partial(tiles.read, rotate=self.rotate), turns)):
                if (room := room - _size(file)) < 0:
                    break
                files.append(file)
                tick()
        return files

    def _enlarge(self, files: list[tiles.File], room: int, progress: Progress) -> None:
        each = ordered_map(partial(tiles.enlarge, scorer=self.scorer, rotate=self.rotate), files)
        with progress("Large views", None) as tick:
            for file, views in zip(files, each, strict=True):
                if (room := room - sum(len(v.image) + len(v.crop) + 99 for v in views)) < 0:
                    break
                file.views = views
                tick()


def _size(file: tiles.File) -> int:
    names = 3 * 6 * len(pages.shown_path(file.path))  # if every character were escaped
    return MARKUP_BYTES + names + 2 * len(_cell(file.path)) + len(file.thumbnail)


def _cell(path: str) -> str:
    """The absolute path as CSV, percent-encoded so that any bytes survive."""
    return quote(os.fsencode(records.path_cell(os.path.join(os.getcwd(), path))))
