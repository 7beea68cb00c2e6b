"""Takes one source's frames through the model to a tracker."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import IO, Literal, NamedTuple

from catclf._support.parallel import ordered_map
from catclf.answer_cache import Answer, AnswerCache
from catclf.errors import ImageError
from catclf.frames import cards, containers
from catclf.frames.clock import Frame
from catclf.frames.damage import Damage
from catclf.frames.feeds import Feed, Pipe
from catclf.frames.motion import Batch
from catclf.images import faults, formats
from catclf.images.picture import Picture
from catclf.inputs.items import Item, stream_item
from catclf.scoring.sampling import Sampler, ScoredFrame, ScoredPicture
from catclf.scoring.stages import Scorer
from catclf.visits.playlists import Entry, Playlist
from catclf.visits.sources import Source
from catclf.visits.tracker import Tracker
from catclf.visits.visit import Event, Recording


class Availability(NamedTuple):
    source: int  # its place on the command line
    is_up: bool


type Message = Event | Availability | ImageError
type OnLook = Callable[[Recording, ScoredFrame], None]  # told of each frame that is scored


@dataclass(frozen=True)
class Follower:
    scorer: Scorer
    threshold: float
    gap: float | None
    rotate: int
    report: Callable[[Message], None]
    on_look: OnLook

    def live(self, source: Source, feed: Feed) -> None:
        tracker = self._tracker()
        feed.on_change = lambda is_up: self.report(Availability(source.number, is_up))
        feed.on_outage = tracker.lose
        try:
            batches = feed.batches()
            first = list(islice(batches, 1))  # only now is it known whether it is live at all
            camera = source.viewpoint._replace(by_clock=feed.is_live, among_dates=feed.is_live)
            recording = Recording(source.safe_name, "live" if feed.is_live else "clip", camera)
            self._video(tracker, recording, chain(first, batches), feed.damage)
        finally:
            feed.on_change(False)  # first, or a visit's end would read as "no cat"
            tracker.end()
        feed.damage.judge(source.label, saw_cat=tracker.saw_cat)

    def pipe(self, source: Source, file: IO[bytes] | None) -> None:
        with faults.decoding(source.given):
            file = file or open(source.given, "rb")  # noqa: SIM115
            is_file = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            head = b"" if is_file else file.read(formats.HEAD_BYTES)
        if containers.is_streamable(head):
            self.live(source, Pipe(file, head, source.label, self.rotate))
        else:  # a file after all, or one that cannot be read until its end
            item = replace(stream_item(file, source.given, head), rotate=self.rotate)
            self.recordings([[Entry(item, cards.File(item.name), source.viewpoint)]])

    def recordings(self, playlists: list[Playlist]) -> None:
        """Those of one group of sources, one after another."""
        numbers = sorted({entry.camera.source for playlist in playlists for entry in playlist})
        for number in numbers:
            self.report(Availability(number, True))
        with AnswerCache(self.scorer, self.threshold) as cache:
            photos = (e.item for playlist in playlists for e in playlist if e.file.is_photo)
            answers = ordered_map(cache.answer_or_error, photos)
            for playlist in playlists:
                self._playlist(playlist, answers)
        for number in numbers:
            self.report(Availability(number, False))

    def _playlist(self, playlist: Playlist, answers: Iterator[Answer | ImageError]) -> None:
        """`answers` are the photos' scores, which other threads work out ahead."""
        tracker, timeline = self._tracker(), cards.Timeline()
        for item, file, camera in playlist:
            if not timeline.is_continued_by(file):
                tracker.end()
                tracker, timeline = self._tracker(), cards.Timeline()
            kind: Literal["photo", "clip"] = "photo" if file.is_photo else "clip"
            recording = Recording(item.name, kind, camera, timeline.place(file))
            try:
                if file.is_photo:
                    self._photo(tracker, recording, item, file, next(answers))
                else:
                    self._clip(tracker, recording, item, timeline)
            except ImageError as error:
                self.report(error.without_traceback())
        tracker.end()

    def _photo(
        self,
        tracker: Tracker,
        recording: Recording,
        item: Item,
        file: cards.File,
        answer: Answer | ImageError,
    ) -> None:
        if isinstance(answer, ImageError):
            raise answer
        picture = item.unread()
        frame = Frame(None, 0, 0, file.taken)
        look = tracker.scenery.look(picture, plain=answer.score)
        self._see(tracker, recording, [ScoredFrame(frame, ScoredPicture(look.score, picture))])

    def _clip(
        self, tracker: Tracker, recording: Recording, item: Item, timeline: cards.Timeline
    ) -> None:
        with item.open() as media:
            if isinstance(media, Picture):
                media.view(8)  # a damaged one says so
                raise ImageError(item.name, "a photo in a pipe; use `catclf predict -`")
            media.clock.began = cards.describe(item.name, media).taken
            self._video(tracker, recording, media.batches(), media.damage)
            timeline.note_clip(recording.offset, recording.offset + media.clock.time)
            media.damage.judge(item.name, saw_cat=tracker.saw_cat)

    def _video(
        self, tracker: Tracker, recording: Recording, batches: Iterable[Batch], damage: Damage
    ) -> None:
        self._see(tracker, recording, Sampler(tracker.scenery, damage).scored_frames(batches))

    def _see(self, tracker: Tracker, recording: Recording, frames: Iterable[ScoredFrame]) -> None:
        tracker.begin(recording)
        last = None
        try:
            for seen in frames:
                tracker.see(seen.frame, seen.scored.picture)
                if seen.scored is not last:
                    self.on_look(recording, seen)
                last = seen.scored
        finally:
            tracker.finish()

    def _tracker(self) -> Tracker:
        return Tracker(self.scorer, self.threshold, self.gap, self.report)
