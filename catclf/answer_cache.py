"""Answers for files, remembered by content and model, so that a rerun reads only what is new."""

import json
import os
import stat
import threading
import time
from contextlib import ExitStack, suppress
from datetime import datetime
from typing import IO, TYPE_CHECKING, NamedTuple

from catclf._support.digests import sha256
from catclf._support.version import __version__
from catclf.errors import ImageError
from catclf.features.sets import open_cache
from catclf.frames import dates
from catclf.images import formats
from catclf.images.picture import Picture
from catclf.inputs import files
from catclf.inputs.items import READING_VERSION, Item
from catclf.scoring.clips import score_media
from catclf.scoring.stages import Score, Scorer

if TYPE_CHECKING:
    from catclf._support.cache import Cache

HEAD_BYTES = 4096  # bytes that are always read: a camera card's dates may never change
SETTLED_AFTER = 2_000_000_000  # nanoseconds, after which any write changes a file's dates


class Answer(NamedTuple):
    score: Score
    recorded: datetime | None


class AnswerCache(ExitStack):
    """Gives an item's answer. The cache is opened for the first file, and closed with this."""

    def __init__(self, scorer: Scorer, threshold: float) -> None:
        super().__init__()
        self._scorer, self._threshold, self._lock = scorer, threshold, threading.Lock()
        self._opened: tuple[Cache | None, bytes] | None = None

    def answer_or_error(self, item: Item) -> Answer | ImageError:
        try:
            return self._answer(item)
        except ImageError as error:
            return error.without_traceback()

    def _answer(self, item: Item) -> Answer:
        path, features = item.content, self._scorer.stages[0].features
        if features.network and isinstance(path, str) and not path.startswith(("/dev/", "/proc/")):
            with self._lock:
                if self._opened is None:
                    self._opened = self.enter_context(open_cache(features)), self._scorer.digest()
            cache, model = self._opened
            with suppress(OSError, ValueError):  # opening it again will say what is wrong
                if cache and stat.S_ISREG(os.stat(path).st_mode):
                    with open(path, "rb") as file:
                        return self._look_up(item, file, cache, model)
        return self._compute(item)[0]

    def _look_up(self, item: Item, file: IO[bytes], cache: Cache, model: bytes) -> Answer:
        stamp, now, path = files.stamp(file), time.time_ns(), os.path.abspath(item.name)
        path_key = sha256(os.fsencode(path), repr(stamp).encode(), file.read(HEAD_BYTES))
        known = cache.get(path_key)
        content = known or files.digest(file, item.name)
        # The suffix can decide how a file is read.
        reading = f"{__version__} {READING_VERSION} {formats.suffix(item.name)} {item.rotate}"
        key = sha256(model, content, os.fsencode(reading))
        if kept := cache.get(key):
            (z, box, moment), date = json.loads(kept)
            answer = Answer(
                Score(z, box and tuple(box), moment), date and datetime.fromisoformat(date)
            )
        else:
            answer, whole = self._compute(item)
            if not whole:  # its notice, or its error at another threshold, must come again
                return answer
        with open(item.name, "rb") as again:
            if files.stamp(again) == stamp:
                if not kept:
                    cache.put(key, json.dumps(answer, default=str).encode())
                if not known and all(abs(now - date) > SETTLED_AFTER for date in stamp[2:]):
                    cache.put(path_key, content)
        return answer

    def _compute(self, item: Item) -> tuple[Answer, bool]:
        """The answer, and whether all of the file could be read."""
        with item.open() as media:
            score = score_media(media, self._scorer, self._threshold).score
            is_whole = isinstance(media, Picture) or media.damage.reason is None
            return Answer(score, dates.recorded(media)), is_whole
