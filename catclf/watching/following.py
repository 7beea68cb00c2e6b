"""One SOURCE, from its frames or files to its visits."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from catclf._support.parallel import ordered_map
from catclf.answer_cache import AnswerCache
from catclf.errors import ImageError
from catclf.images import faults, formats
from catclf.images.picture import Picture
from catclf.inputs import dates, items
from catclf.inputs.items import Item
from catclf.maths.metrics import log_odds
from catclf.scoring.stages import Score, Scorer
from catclf.video import containers
from catclf.video.clock import Frame
from catclf.video.evidence import ScoredFrame, ScoredPicture
from catclf.video.feeds import Feed, Pipe
from catclf.video.looks import FrameScorer, VideoSource
from catclf.video.scenery import Scenery
from catclf.video.visits import Visit, VisitTracker
from catclf.watching import cards
from catclf.watching.messages import Availability, VisitEvent

VIDEO_GAP, PHOTO_GAP = 5.0, 60.0  # seconds. A trail camera rests between its bursts

# Given a source's name, a frame that has just been scored, and whether the scene was moving.
OnLook = Callable[[str, ScoredFrame, bool], None]


@dataclass(frozen=True)
class Follower:
    number: int
    scorer: Scorer
    threshold: float
    gap: float | None
    report: Callable[[VisitEvent | Availability | ImageError], None]
    on_look: OnLook

    def live(self, feed: Feed) -> None:
        feed.on_change = self._report_state
        self._video(feed, self.report)

    def stream(self, name: str, file: IO[bytes] | None) -> None:
        with faults.decoding(name):
            file = file or open(name, "rb")  # noqa: SIM115
            is_file = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            head = b"" if is_file else file.read(formats.HEAD_BYTES)
        if containers.is_streamable(head):
            return self.live(Pipe(file, head, name))
        # A file after all, or one that cannot be read until its end.
        return self.card([[cards.File(items.stream_item(file, name, head))]])

    def card(self, cameras: list[list[cards.File]]) -> None:
        self._report_state(True)
        for files in cameras:
            if any(file.is_photo for file in files):
                self._photos_and_clips(files)
            else:
                for file in files:
                    self._clip(file.item, self.report)
        self._report_state(False)

    def _photos_and_clips(self, files: list[cards.File]) -> None:
        gap = PHOTO_GAP if self.gap is None else self.gap
        bursts, photos = cards.Bursts(gap, self.report), [file for file in files if file.is_photo]
        # The first photo may well show a real cat, so scenery must outlast the first burst.
        witness = cards.second_occasion(photos, gap)
        folder = os.path.dirname(photos[0].item.name) or os.curdir
        scenery = witness and self._scenery(folder, witness.item.unread())
        with AnswerCache(self.scorer, self.threshold) as cache:
            answers = ordered_map(cache.answer_or_error, (photo.item for photo in photos))
            for file in files:
                if not file.is_photo:
                    self._clip(file.item, bursts.add)
                elif isinstance(answer := next(answers), ImageError):
                    self.report(answer)
                else:
                    self._photo(file, answer.score, scenery, bursts)
        bursts.end()

    def _photo(
        self, photo: cards.File, score: Score, scenery: Scenery | None, bursts: cards.Bursts
    ) -> None:
        picture, frame = photo.item.unread(), Frame(None, 0, 0, photo.taken)
        try:
            scored = ScoredPicture(scenery.corrected(score, picture) if scenery else score, picture)
            self.on_look(photo.item.name, ScoredFrame(frame, scored), True)
        except ImageError as error:  # it has gone since it was scored
            return self.report(error.without_traceback())
        if scored.score.probability >= self.threshold:
            visit = Visit(frame, frame, scored)
            for event in visit.arrival(), visit.departure():
                bursts.add(VisitEvent(self.number, photo.item.name, event, bool(photo.taken)))
        return None

    def _clip(self, item: Item, report: Callable[[VisitEvent], None]) -> None:
        try:
            with item.open() as media:
                if isinstance(media, Picture):
                    media.view(8)  # a damaged one says so
                    raise ImageError(item.name, "a photo in a pipe; use `catclf predict -`")
                media.clock.began = media.clock.began or dates.in_name(item.name)
                self._video(media, report)
        except ImageError as error:
            self.report(error.without_traceback())

    def _video(self, source: VideoSource, report: Callable[[VisitEvent], None]) -> None:
        visits = VisitTracker(self.threshold, VIDEO_GAP if self.gap is None else self.gap)
        frames, last = FrameScorer(scenery := self._scenery(source.name), visits), None
        try:
            for seen, events in frames.follow(source):
                for event in events:
                    report(VisitEvent(self.number, source.name, event, source.is_live))
                if seen.scored is not last:
                    self.on_look(source.name, seen, frames.is_moving)
                last = seen.scored
        finally:
            if isinstance(source, Feed):  # first, or a visit's end would read as "no cat"
                self._report_state(False)
            for event in visits.end():
                report(VisitEvent(self.number, source.name, event, source.is_live))
        if last:
            scenery.name_new(last.picture)
        source.damage.judge(source.name, saw_cat=visits.any)

    def _scenery(self, name: str, witness: Picture | None = None) -> Scenery:
        return Scenery(self.scorer, log_odds(self.threshold), name, witness)

    def _report_state(self, is_up: bool) -> None:
        self.report(Availability(self.number, is_up))
