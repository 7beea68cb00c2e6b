"""From one camera's scored frames to visits: when a cat arrived, and when and how it left.

Photos, clips and live streams all come here, as recordings on one timeline.
"""

import math
from collections.abc import Callable

from catclf._support.progress import log
from catclf.frames.clock import OUTAGE, Frame
from catclf.images.picture import WHOLE, Box, Picture
from catclf.maths.metrics import log_odds
from catclf.scoring import evidence, regions
from catclf.scoring.sampling import ScoredPicture
from catclf.scoring.stages import Scorer
from catclf.visits.scenery import SCENERY_AFTER, SETTLE, Look, Scenery, Spot
from catclf.visits.visit import Ending, Event, Moment, Recording, Stretch, Visit

VIDEO_GAP = 5.0  # seconds of video with no cat that end a visit
FILE_GAP = 60.0  # the same after a photo, or between files: a trail camera rests between bursts
LONGEST_SLEEP = 7200.0  # seconds
EVIDENCE_TO_STAY = evidence.ENOUGH / 3  # that a cat which has arrived is still there
GLIMPSE = 0.5  # seconds for which a moth is in view
HELD_BACK = 2.0  # seconds of frames that a stalled pipe gives up only when it goes on
ROUNDING = 1e-6


class Tracker:
    """Call `begin` for each recording, `see` for its frames and `finish` after them; then `end`."""

    def __init__(
        self, scorer: Scorer, threshold: float, gap: float | None, report: Callable[[Event], None]
    ) -> None:
        self._threshold = log_odds(threshold)
        self._video_gap = VIDEO_GAP if gap is None else gap
        self._file_gap = FILE_GAP if gap is None else gap
        self._report = report
        self.scenery = Scenery(scorer, self._threshold)
        self.saw_cat = False  # in this recording
        self._open: list[Visit] = []
        self._named: list[Box] = []
        self._previous: Moment | None = None
        self._picture: Picture | None = None  # that stood for the previous frame
        self._posed: Picture | None = None  # the last from which a visit took its pose
        self._stale_until = -math.inf
        self._evidence = evidence.Evidence(self._threshold)
        self._candidate: Stretch | None = None  # the frames that the evidence comes from
        self._average = evidence.Average()
        self._doubtful: Stretch | None = None  # the recording's cat frames, while none is a visit's
        self._is_sure = False  # whether one is

    def begin(self, recording: Recording) -> None:
        self._recording = recording
        self.scenery.now = math.inf if recording.kind == "photo" else recording.offset
        self.saw_cat = False

    def see(self, frame: Frame, picture: Picture) -> None:
        """Take the next frame. `picture` is its own, or that of a neighbour which stands for it."""
        moment, previous = Moment(self._recording, frame), self._previous
        is_new_file = previous is not None and previous.recording is not moment.recording
        if previous and not is_new_file:
            if moment.start < self._stale_until:
                return
            if moment.start - previous.end > OUTAGE:
                self.lose()

        if picture is not self._picture:
            self._settle(picture, moment)
        self._end_still_visits(picture, moment)
        if previous and is_new_file:
            self._end_visits_between(previous, moment, picture)
        if self.scenery.spots:
            in_visits = [visit.spot for visit in self._open]
            for box in self.scenery.review(picture, moment.start, moment.end, in_visits):
                self._name_scenery(box)
        self._previous, self._picture = moment, picture

        look = self.scenery.look(picture)
        for visit in self._open:
            if visit.spot in look.resting:
                self._extend(visit, moment, {moment.recording})
            else:
                visit.unseen += frame.duration
        self._weigh(moment, ScoredPicture(look.score, picture), look)
        self.scenery.now = max(self.scenery.now, moment.end)
        if look.score.z < self._threshold:
            for visit in [visit for visit in self._open if self._has_left(visit, moment)]:
                self._end(visit, "left")

    def finish(self) -> None:
        """A photo, or a clip too short for enough evidence, shows a cat if it does on average."""
        if self._doubtful and self._average.z >= self._threshold:
            self._confirm(self._doubtful, self.scenery.look(self._doubtful.last_seen.picture))
            self._evidence.reset()
        self._average, self._doubtful, self._is_sure = evidence.Average(), None, False

    def lose(self) -> None:
        """The camera has been down for too long to say that a cat stayed."""
        self.finish()
        if self._open and self._previous:
            self._stale_until = self._previous.end + HELD_BACK
        self.end("lost")
        self._candidate = None
        for spot in self.scenery.spots:
            if not spot.is_scenery:
                self.scenery.forget(spot)

    def end(self, ending: Ending = "end") -> None:
        for visit in list(self._open):
            self._end(visit, ending)

    def _weigh(self, moment: Moment, scored: ScoredPicture, look: Look) -> None:
        """Add what is new in this frame to the evidence, and act on it if that is enough."""
        z, weight = scored.score.z, evidence.weight(moment.frame.duration)
        if self._evidence.is_confirmed and not self._is_known_cat(look):
            self._evidence.reset()
        self._evidence.add(z, weight, self._evidence_needed(moment, look))
        self._average.add(z, weight)

        if z >= self._threshold:
            self._candidate = _with_frame(self._candidate, moment, scored)
            if not self._is_sure:
                self._doubtful = _with_frame(self._doubtful, moment, scored)
            if self._evidence.is_confirmed:
                self._confirm(self._candidate, look)
        elif self._evidence.total == 0:
            self._candidate = None

    def _evidence_needed(self, moment: Moment, look: Look) -> float:
        """No glimpse is enough on top of scenery, or while the alert is on anyway."""
        if self._is_known_cat(look):
            return EVIDENCE_TO_STAY
        first = self._candidate.first if self._candidate else moment
        is_glimpse = moment.end - first.start <= GLIMPSE + ROUNDING
        is_on_scenery = any(spot.touches(look.score.box) for spot in self.scenery.spots)
        return math.inf if is_glimpse and (self._open or is_on_scenery) else evidence.ENOUGH

    def _is_known_cat(self, look: Look) -> bool:
        return any(_may_be(visit, look) for visit in self._open)

    def _confirm(self, stretch: Stretch, look: Look) -> None:
        """These frames show a cat. It is a new one, unless it can be that of an open visit."""
        self._candidate, self._doubtful, self._is_sure = None, None, True
        known = [visit for visit in self._open if _may_be(visit, look)]
        if known:
            visit = min(known, key=lambda visit: _distance(visit.spot, look.score.box))
        else:
            visit = Visit(stretch, self._spot(stretch.first_seen, stretch.first))
            self._open.append(visit)
            self._posed = None
            self._report(visit.arrival())

        # The model points at only one of the cats that move, so each of them may still be there.
        for other in self._open:
            if other.spot not in look.unchanged:
                self._extend(other, stretch.last, stretch.recordings)
        if stretch.best.score.z > visit.best.score.z:
            visit.best = stretch.best
        if stretch.last_seen.picture is not self._posed:
            self._posed = stretch.last_seen.picture
            self._follow(visit, self._spot(stretch.last_seen, stretch.last))

    def _extend(self, visit: Visit, last: Moment, recordings: set[Recording]) -> None:
        visit.extend(last, recordings)
        self.saw_cat = True

    def _spot(self, seen: ScoredPicture, moment: Moment) -> Spot | None:
        box = seen.score.box
        return Spot(box, self.scenery.scene(seen.picture), moment.start) if box else None

    def _follow(self, visit: Visit, new: Spot | None) -> None:
        """Move the visit to where its cat is now, unless that is where and as it was."""
        old = visit.spot
        if old is None or new is None:
            return
        likeness = old.compare(new.scene)
        is_as_it_was = likeness.is_unchanged and old.touches(new.box)
        was_at_rest = old in self.scenery.spots and new.since - old.unchanged_time < SETTLE
        may_be_a_moth = was_at_rest and likeness.is_mostly_there
        if not (is_as_it_was or may_be_a_moth):
            self.scenery.forget(old)
            visit.move_to(new)

    def _settle(self, picture: Picture, moment: Moment) -> None:
        """Hide each cat that has come to rest, so that the model can see another."""
        for visit in self._open:
            spot, score = visit.spot, self.scenery.score(picture)
            if spot is None or spot in self.scenery.spots or moment.start - spot.since < SETTLE:
                continue
            is_seen_again = score.z >= self._threshold and spot.touches(score.box)
            if not (is_seen_again and spot.compare(self.scenery.scene(picture)).is_unchanged):
                continue

            self.scenery.hide(spot)
            rest = self.scenery.score(picture)
            beside = self._spot(ScoredPicture(rest, picture), moment)
            is_more = beside and rest.z >= self._threshold and spot.touches(beside.box)
            if beside and is_more and not beside.compare(spot.scene).is_unchanged:
                self.scenery.forget(spot)  # a cat that eats moves only its head
                visit.move_to(beside)
            elif not visit.has_moved:
                spot.since = visit.first.start

    def _end_still_visits(self, picture: Picture, moment: Moment) -> None:
        for visit in list(self._open):
            longest = LONGEST_SLEEP if visit.has_moved else SCENERY_AFTER
            is_overdue = visit.spot and moment.end - visit.spot.since > longest + ROUNDING
            if is_overdue and visit.spot in self.scenery.look(picture).resting:
                self._end(visit, "still")

    def _end_visits_between(self, previous: Moment, moment: Moment, picture: Picture) -> None:
        """Photos are meant to be far apart, but a long pause between clips is an outage."""
        has_photo = "photo" in (previous.recording.kind, moment.recording.kind)
        unchanged = self.scenery.look(picture).unchanged
        pause = moment.start - previous.end
        for visit in list(self._open):
            has_stayed = has_photo and visit.spot in unchanged
            if not has_stayed and moment.start - visit.last.end > self._file_gap + ROUNDING:
                was_cut_off = not has_photo and not visit.unseen and pause > OUTAGE
                self._end(visit, "lost" if was_cut_off else "left")
        if pause > self._file_gap:
            self._evidence.reset()
            self._candidate = None

    def _has_left(self, visit: Visit, moment: Moment) -> bool:
        if visit.last.recording.kind == "photo":
            return moment.end - visit.last.end > self._file_gap + ROUNDING
        return visit.unseen > 0 and visit.unseen >= self._video_gap - ROUNDING

    def _end(self, visit: Visit, ending: Ending) -> None:
        """What has not moved stays hidden, unless its place turns out to have changed."""
        self._open.remove(visit)
        if visit.spot and (ending == "still" or not visit.has_moved):
            self.scenery.hide(visit.spot)
        else:
            self.scenery.forget(visit.spot)
        self._report(visit.departure(ending))

    def _name_scenery(self, box: Box) -> None:
        if any(regions.shared_area(box, named) > regions.area(box) / 2 for named in self._named):
            return
        self._named.append(box)
        notice = "something like a cat has not moved, and is scenery until it does"
        box = regions.rounded_outward(box)
        if box != WHOLE:
            edges = ",".join(f"{edge:g}" for edge in box)
            notice += f"; if it is no cat, add --ignore {edges}"
        log.warning("%s: %s", self._recording.camera.name, notice)


def _may_be(visit: Visit, look: Look) -> bool:
    """Whether the cat that the model points at can be this visit's."""
    if visit.spot is None or visit.spot not in look.likeness:
        return True  # it is on the move
    if visit.spot in look.unchanged:
        return False
    return visit.spot.touches(look.score.box) or not look.likeness[visit.spot].is_mostly_there


def _distance(spot: Spot | None, box: Box | None) -> float:
    return math.dist(spot.box, box) if spot and box else 0


def _with_frame(stretch: Stretch | None, moment: Moment, scored: ScoredPicture) -> Stretch:
    if stretch is None:
        return Stretch(moment, scored)
    stretch.add(moment, scored)
    return stretch
