"""The table of visits in docs/commands.md, and what must hold for any frames at all."""

import re
import threading
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known import (
    CAMERA,
    SCENES,
    Known,
    Spotter,
    events_in,
    film,
    play,
    room,
    source,
    spans,
    stamped,
    watch,
)

from catclf.frames import feeds
from catclf.frames.clock import Frame, LiveClock
from catclf.scoring import area
from catclf.scoring.clips import score_media
from catclf.visits.tracker import Tracker
from catclf.visits.visit import Recording

POSTER = 176, 16, 99
EMPTY, HUNG = room(), room(POSTER)


def walking(seconds, *others):
    return [room((24, 160, pose), *others) for pose in range(seconds)]


def asleep(seconds, *others):
    return [room((24, 160, 50), *others)] * seconds


def clip(pictures, rate=1):
    return source(stamped(picture, rate) for picture in pictures)


def visits(pictures, rate=1, scorer=None):
    return spans(events_in([(0, clip(pictures, rate))], scorer or Spotter()))


def photo_visits(photos):
    """`photos` are pictures by their second."""
    events = []
    tracker = Tracker(Spotter(), 0.5, None, events.append)
    for second, picture in photos.items():
        tracker.begin(Recording("", "photo", CAMERA, second))
        tracker.see(Frame(None, 0, 0), stamped(picture, 1).picture)
        tracker.finish()
    tracker.end()
    return spans(events)


def test_a_still_cat_is_a_visit_in_any_part_of_a_source():
    black = EMPTY.point(lambda _: 0)
    assert visits(asleep(10)) == [(0, 10, "end")]
    assert visits(asleep(10) + [EMPTY] * 10) == [(0, 10, "left")]
    assert visits([black] * 10 + asleep(10) + [black] * 10) == [(10, 20, "left")]
    assert visits((asleep(10) + [EMPTY] * 10) * 2) == [(0, 10, "left"), (20, 30, "left")]


def test_a_poster_costs_one_visit_or_none_with_the_option_that_is_named(caplog):
    story = [HUNG] * 200 + walking(6, POSTER) + [HUNG] * 200
    assert visits(story) == [(0, 120, "still"), (200, 206, "left")]
    [notice] = caplog.messages
    [box] = re.findall(r"^porch: .*scenery.* --ignore (\S+)$", notice)
    assert visits(story, scorer=Spotter(area.parse(None, [box]))) == [(200, 206, "left")]


def test_a_poster_that_is_hung_later_silences_no_cat():
    story = [EMPTY] * 3 + ([HUNG] * 17 + walking(6, POSTER)) * 2 + [HUNG] * 11
    assert visits(story) == [(3, 60, "end"), (20, 26, "left"), (43, 49, "left")]


def test_each_of_two_posters_costs_one_visit():
    other = 16, 16, 98
    story = [room(POSTER, other)] * 200 + walking(6, POSTER, other) + [room(POSTER, other)] * 9
    assert [ended for *_, ended in visits(story)] == ["still", "still", "left"]


def test_a_cat_that_has_moved_sleeps_for_two_hours_and_then_arrives_again_if_it_wakes():
    assert visits(walking(4) + asleep(600) + [EMPTY] * 9) == [(0, 604, "left")]
    slow = visits(walking(2) + asleep(730) + walking(2) + [EMPTY], rate=0.1)
    assert slow == [(0, 7220, "still"), (7320, 7340, "left")]


def test_a_cat_that_comes_back_to_its_first_pose_has_moved():
    assert visits(asleep(9) + walking(4) + asleep(300)) == [(0, 313, "end")]


def test_a_cat_that_passes_a_sleeping_one_has_its_own_visit():
    passing = [room((24, 160, 50), (160, 160, pose)) for pose in range(5)]
    story = walking(3) + asleep(20) + passing + asleep(20) + [EMPTY] * 9
    assert visits(story) == [(0, 48, "left"), (23, 28, "left")]


def test_a_glimpse_beside_an_open_visit_is_no_second_cat_but_a_second_of_one_is():
    def beside(frames):
        passing = [room((24, 160, 50), (160, 160, pose)) for pose in range(frames)]
        return visits(asleep(20) + passing + asleep(20), rate=2)

    assert beside(1) == [(0, 20.5, "end")]
    assert beside(2) == [(0, 21, "end"), (10, 11, "left")]


def test_scenery_that_moves_arrives_again():
    stirred = room((24, 160, 50))
    stirred.paste(room((24, 160, 51)).crop((24, 160, 56, 192)), (24, 160))  # only its head
    for moved in walking(9), [stirred] * 9:
        still, again = visits(asleep(200) + moved)
        assert (still, 200 <= again[0] <= 201) == ((0, 120, "still"), True)


@pytest.mark.parametrize("start", [20, 200])
def test_someone_in_front_of_a_poster_does_not_make_it_a_cat(start):
    def behind(x):
        picture = HUNG.copy()
        picture.paste((90, 90, 90), (x, 0, x + 60, 256))
        return picture

    story = [HUNG] * start + [behind(100), behind(120), *[behind(132)] * 9] + [HUNG] * 200
    assert visits(story) == [(0, 120, "still")]


def test_scenery_stays_scenery_at_dusk_and_after_a_dark_night():
    story = [HUNG.point(lambda level, gain=gain: level * gain) for gain in (1, 0.5, 0, 1)]
    assert visits([picture for picture in story for _ in range(150)]) == [(0, 120, "still")]


def test_on_a_card_the_minutes_are_those_of_the_camera_s_clock():
    [cat] = walking(1, POSTER)
    photos = {0: HUNG, 1: HUNG, 3600: HUNG, 7200: cat, 7201: HUNG, 9000: HUNG}
    assert photo_visits(photos) == [(0, 1, "still"), (7200, 7200, "left")]
    nap = dict(enumerate(walking(2) + asleep(1))) | dict.fromkeys([600, 1200], *asleep(1))
    assert photo_visits(nap | {1800: EMPTY}) == [(0, 1200, "left")]


def test_an_outage_is_not_time_spent_at_the_bowl():
    def with_pause(pause):
        times = [*range(10), *range(10 + pause, 20 + pause)]
        return source(stamped(*asleep(1), 1, timestamp=time) for time in times)

    assert spans(events_in([(0, with_pause(50))], Spotter())) == [(0, 70, "end")]
    assert spans(events_in([(0, with_pause(90))], Spotter())) == [
        (0, 10, "lost"),
        (100, 110, "end"),
    ]
    files = [(0, clip(walking(10))), (610, clip(walking(10)))]
    assert spans(events_in(files, Spotter())) == [(0, 10, "lost"), (610, 620, "end")]


def test_a_live_source_is_lost_while_it_is_still_down(monkeypatch):
    monkeypatch.setattr(feeds, "OUTAGE", 0.5)
    events, was_lost = [], threading.Event()

    def pictures():
        yield from (stamped(SCENES[1], 5, 4.0, n / 5) for n in range(20))
        assert was_lost.wait(30)
        yield from (stamped(SCENES[0], 5, -4.0, 100 + n / 5) for n in range(20))

    def report(event):
        events.append(event)
        if event.kind == "left":
            was_lost.set()

    feed, tracker = feeds.Feed("", LiveClock()), Tracker(Known(), 0.5, None, report)
    feed.tolerance, feed.on_outage = 10, tracker.lose
    feed.fill = lambda: feed._deliver(pictures())
    play(tracker, feed)
    tracker.end()
    [(start, end, ended)] = spans(events)  # and the frames that were held back raise no other
    assert (start, 3 <= end <= 4, ended) == (0, True, "lost")


def test_a_time_lapse_with_minutes_between_its_frames_loses_no_cat():
    logits = [-4, 4, -4]
    pictures = [stamped(SCENES[int(z > 0)], 25, z, 90 * n) for n, z in enumerate(logits)]
    assert watch(source(pictures)) == [90, 90.04]


LOGITS = st.lists(st.floats(-9, 9), min_size=1, max_size=40)
RATES = st.sampled_from([0.01, 0.5, 2, 10, 30, 600])
THRESHOLDS = st.floats(0.02, 0.98)


@settings(max_examples=300)
@given(LOGITS, RATES, THRESHOLDS, st.booleans())
def test_watch_has_a_visit_exactly_where_predict_finds_a_cat(logits, rate, threshold, busy):
    answer = score_media(film(logits, rate, busy=busy), Known()).score.probability
    has_visit = bool(watch(film(logits, rate, busy=busy), threshold=threshold))
    if answer > threshold + 1e-6:
        assert has_visit
    elif answer < threshold - 1e-6 and rate > 1 / 60:  # slower frames count as photos
        assert not has_visit


def frame_by_frame(logits, rate, threshold):
    """The visits, if every frame has its own score."""
    events = []
    tracker = Tracker(Known(), threshold, None, events.append)
    tracker.begin(Recording("", "clip", CAMERA))
    for n, z in enumerate(logits):
        tracker.see(Frame(None, n / rate, (n + 1) / rate), stamped(SCENES[0], rate, z).picture)
    tracker.finish()
    tracker.end()
    return spans(events)


@settings(max_examples=500)
@given(LOGITS, RATES, THRESHOLDS, st.integers(0, 39), st.floats(0, 12))
def test_raising_a_frame_s_score_never_removes_a_visit(logits, rate, threshold, index, rise):
    raised = list(logits)
    raised[index % len(logits)] += rise
    before, after = (frame_by_frame(scores, rate, threshold) for scores in (logits, raised))
    for start, end, _ in before:
        assert any(first < end and start < last for first, last, _ in after)


def test_at_a_low_threshold_a_surer_cat_is_still_a_visit():
    for p in np.linspace(0.84, 0.999, 12):
        logits = [-6] * 20 + [np.log(p / (1 - p))] * 5 + [-6] * 20
        assert watch(film(logits, 10), threshold=0.2) == [2, 2.5]


STORIES = st.lists(st.tuples(st.sampled_from([-5, 5]), st.integers(1, 14)), min_size=1, max_size=8)


@given(STORIES, st.sampled_from([2, 10]), st.sets(st.integers(1, 500), max_size=6))
def test_cutting_a_recording_into_dated_files_changes_no_visit(story, rate, cuts):
    logits = [z for z, halves in story for _ in range(halves * rate // 2)]
    edges = [0, *sorted(cut for cut in cuts if cut < len(logits)), len(logits)]
    files = [(start / rate, film(logits[start:end], rate)) for start, end in pairwise(edges)]
    assert spans(events_in(files)) == spans(events_in([(0, film(logits, rate))]))


@settings(max_examples=10)
@given(st.sets(st.integers(1, 199), max_size=8))
def test_cutting_changes_no_visit_of_a_poster_or_a_sleeping_cat(cuts):
    story = [HUNG] * 30 + walking(3, POSTER) + asleep(140, POSTER) + [HUNG] * 27
    files = [(start, clip(story[start:end])) for start, end in pairwise([0, *sorted(cuts), 200])]
    assert spans(events_in(files, Spotter())) == [(0, 120, "still"), (30, 173, "left")]
