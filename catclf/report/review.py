"""The page on which a user checks `predict`'s answers, and saves corrections to teach with."""

import base64
import hashlib
import heapq
import math
import os
import zlib
from collections import Counter
from dataclasses import dataclass, field
from importlib import resources
from itertools import zip_longest
from typing import NamedTuple
from urllib.parse import quote

from catclf._support.parallel import ordered_map
from catclf._support.progress import Progress
from catclf.errors import ImageError
from catclf.inputs.items import Item
from catclf.maths.metrics import log_odds
from catclf.models.model import Prediction
from catclf.report import pages, pictures, records

MAX_BYTES, CARD_BYTES = 14_000_000, 900  # for all cards, and for one beside its picture and names
MAX_CARDS = {"doubtful": 600, "cat": 1500, "non-cat": 200}  # cards in each section
MAX_ERRORS = 50
DOUBTFUL_LOGITS = math.log(9)  # logits from the threshold: at 0.5, probabilities from 0.1 to 0.9
THUMBNAIL = 200


class Card(NamedTuple):
    answer: Prediction
    thumbnail: str
    cell: str  # its absolute path as CSV, percent-encoded so that any bytes survive
    key: str  # for the browser's storage: another picture at that path gets no old tick


@dataclass
class Review:
    """Keeps the least certain answers of each kind, so its memory is bounded."""

    model: str
    threshold: float
    _counts: Counter[str] = field(default_factory=Counter)
    _kept: dict[str, list[tuple[float, int, Prediction]]] = field(default_factory=dict)
    _errors: list[ImageError] = field(default_factory=list)

    def add(self, answer: Prediction | ImageError) -> None:
        if isinstance(answer, ImageError):
            self._counts["unread"] += 1
            self._errors += [answer][: MAX_ERRORS - len(self._errors)]
            return
        confidence = abs(log_odds(answer.probability) - log_odds(self.threshold))
        kind = "doubtful" if confidence < DOUBTFUL_LOGITS else answer.label
        self._counts[kind] += 1
        if os.path.isfile(answer.path or ""):  # a pipe cannot be read again, nor taught with
            heap = self._kept.setdefault(kind, [])
            keep = heapq.heappush if len(heap) < MAX_CARDS[kind] else heapq.heappushpop
            keep(heap, (-confidence, -self._counts[kind], answer))

    def write(self, path: str, progress: Progress) -> None:
        # The sections take turns, so that none uses up the page.
        ranked = [[(k, a) for *_, a in sorted(heap)[::-1]] for k, heap in self._kept.items()]
        turns = [entry for entries in zip_longest(*ranked) for entry in entries if entry]
        sections: dict[str, list[Card]] = {kind: [] for kind in MAX_CARDS}
        room = MAX_BYTES
        with progress("Thumbnails", len(turns)) as tick:
            cards = ordered_map(_card, [answer for _, answer in turns])
            for (kind, answer), card in zip(turns, cards, strict=True):
                tick()
                if card is None:
                    continue
                names = 2 * 6 * len(pages.shown_path(answer.path or ""))  # if all were escaped
                if (room := room - CARD_BYTES - names - len(card.thumbnail) - len(card.cell)) < 0:
                    break
                sections[kind].append(card)
        script = resources.files(__package__).joinpath("review.js").read_text("utf-8")
        context = {
            "model": self.model,
            "threshold": self.threshold,
            "sections": sections,
            "counts": self._counts,
            "errors": self._errors,
            "script": script,
            "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        }
        pages.write(path, "review.html", context)


def _card(answer: Prediction) -> Card | None:
    path = answer.path or ""
    if (thumbnail := pictures.thumbnail(Item(path, path), None, answer.time, THUMBNAIL)) is None:
        return None
    cell = quote(os.fsencode(records.path_cell(os.path.join(os.getcwd(), path))))
    return Card(answer, thumbnail, cell, f"{zlib.crc32(thumbnail.encode()):08x}")
