"""The rule of evidence and the choice of frames, on frames whose logits are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from known import SCENES, Known, film, source, stamped, watch
from PIL import Image, ImageDraw
from support import scene

from catclf.frames.clock import LiveClock
from catclf.frames.feeds import Feed
from catclf.scoring import evidence
from catclf.scoring.clips import score_media


@pytest.mark.parametrize("rate", [0.2, 2, 10, 25, 30, 60, 600])
@pytest.mark.parametrize("phase", range(5))
def test_half_a_second_or_five_frames_of_a_plain_cat_are_found(rate, phase):
    for z, frames in (3.1, int(np.ceil(rate / 2))), (3.8, 5):
        logits = [-3] * (100 + phase) + [z] * frames + [-3] * 100
        times = np.array([100 + phase, 100 + phase + frames]) / rate
        assert watch(film(logits, rate)) == pytest.approx(times, abs=0.11)
        assert score_media(film(logits, rate), Known()).score.z > 0


@pytest.mark.parametrize("phase", range(5))
def test_a_look_alike_that_flickers_is_no_cat(phase):
    flicker = [2.6, -1.2, -1.4, 3.0, 3.5, 4.2, 2.5, 2.8, -2.5, 4.6, -2.8, 2.9]  # a real raccoon's
    logits = [-2] * (20 + phase) + flicker + [-2] * 50
    assert watch(film(logits, 20, busy=True)) == []
    assert score_media(film(logits, 20, busy=True), Known()).score.z < 0


@pytest.mark.parametrize("rate", [10, 20, 60])
@pytest.mark.parametrize("phase", range(5))
def test_two_frames_are_too_few_however_sure(rate, phase):
    moth = [-2] * (20 + phase) + [-1.2, 11.4, 17.2, -1.6] + [-2] * 50  # a real one's
    assert watch(film(moth, rate, busy=True)) == []
    assert score_media(film(moth, rate, busy=True), Known()).score.z < 0


@pytest.mark.parametrize("rate", [2, 25])
def test_lucky_frames_and_sheer_length_make_no_cat(rate):
    logits = np.random.default_rng(0).normal(-0.8, 0.8, 7200)  # as in rain
    assert (logits > 0).mean() > 0.1
    assert watch(film(logits, rate)) == []


def test_one_lucky_score_in_a_still_scene_does_not_stand():
    logits = np.full(2000, -1.0)
    logits[0] = logits[55] = 3
    assert watch(source(stamped(SCENES[0], 25, z) for z in logits)) == []


def test_nor_does_one_that_is_only_over_a_low_threshold():
    for lucky in range(45, 80):
        logits = np.full(300, -2.0)
        logits[lucky] = -0.2
        assert watch(source(stamped(SCENES[0], 25, z) for z in logits), threshold=0.2) == []


def restless(logits, cat_above):
    """A scene that changes in every batch of frames."""
    grain = np.random.default_rng(0).integers(0, 2, (len(logits), 48, 48, 1), np.uint8)
    for n, z in enumerate(logits):
        pixels = np.asarray(SCENES[int(z > cat_above)]) + 30 * grain[n]
        yield stamped(Image.fromarray(pixels).rotate(n / 5), 25, z)


def test_at_a_high_threshold_a_brief_cat_is_found_beside_a_look_alike_in_a_busy_scene():
    for start in range(500, 550, 10):
        logits = [1.0] * start + [8.0] * 12 + [1.0] * 100
        times = watch(source(restless(logits, 5)), threshold=0.9)
        assert times == pytest.approx([start / 25, (start + 12) / 25], abs=0.21)


def test_a_doubtful_cat_is_found_if_it_stays_and_luck_does_not_prolong_its_visit():
    logits = [-2] * 20 + [0.6] * 20 + [-2, -2, -2, 0.4] * 10
    assert watch(film(logits, 2)) == [10, 20]


def test_a_short_clip_that_is_all_cat_has_its_frames_probability():
    for frames in 1, 4:
        assert score_media(film([0.7] * frames, 25), Known()).score.z == pytest.approx(0.7)
        assert watch(film([0.7] * frames, 25)) == [0, frames / 25]


def test_a_scene_that_never_rests_gets_few_looks_and_still_shows_a_cat():
    logits = np.random.default_rng(0).normal(-3, 0.5, 3000)
    logits[2001:2006] = 4
    scorer = Known()
    assert watch(source(restless(logits, 0)), scorer) == [80.04, 80.24]
    assert scorer.looks < 120  # one a second


def test_a_still_scene_is_skipped_but_not_a_cat_that_creeps_in_and_sits():
    rng, scorer = np.random.default_rng(0), Known()

    def pictures():
        for step in range(400):
            noisy = (scene() + rng.normal(0, 4, (240, 320, 3))).clip(0, 255).astype(np.uint8)
            draw = ImageDraw.Draw(frame := Image.fromarray(noisy))
            x = 350 - np.clip(step - 200, 0, 100) / 2  # half a pixel a frame
            draw.ellipse((x - 15, 100, x + 15, 130), "black")
            assert step != 200 or scorer.looks < 10
            yield stamped(frame, 2, 5 if x < 328 else -5)

    arrived, left = watch(source(pictures()), scorer)
    assert (122 < arrived < 130, left) == (True, 200)


@given(st.lists(st.tuples(st.floats(0.01, 3), st.floats(-9, 9)), min_size=1, max_size=12))
def test_the_best_stretch_is_the_best_of_all(frames):
    """The clip's logit is the threshold at which its best stretch has just enough evidence."""
    w, z = np.transpose(frames)
    logit, _ = evidence.best_stretch(w, z)

    def most_evidence(threshold):
        each = w * [evidence.margin(score, threshold) for score in z]
        return max(each[i:j].sum() for j in range(len(w) + 1) for i in range(j))

    mean = np.average(z, weights=w)
    assert most_evidence(logit + 1e-3) < evidence.ENOUGH
    assert logit == pytest.approx(mean) or most_evidence(logit - 1e-3) >= evidence.ENOUGH
    assert logit >= mean - 1e-9


def test_a_camera_s_backlog_stays_short_and_keeps_what_changed():
    class Late(Feed):
        tolerance = -1000.0

    feed = Late("", LiveClock())
    logits = [-3] * 100 + [4] * 10 + [-3] * 3000
    feed.fill = lambda: None
    feed._deliver(stamped(SCENES[int(z > 0)], 25, z) for z in logits)
    batches = list(feed.batches())
    assert (len(batches), sum(len(batch.frames) for batch in batches)) == (16, len(logits))
    feed.batches = lambda: batches
    assert watch(feed) == pytest.approx([4, 4.4], abs=0.11)
