"""A camera that hangs upside down or on its side sees the same visits."""

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from support import ROOT, events, ffmpeg, film, records, run

import catclf
from catclf.images.picture import Picture
from catclf.images.stills import decoded
from catclf.scoring.area import Area
from catclf.scoring.stages import Score
from catclf.video.mounting import Mounting

HUNG = {  # the filter, and where it takes the porch's cat
    "hflip,vflip": (0.49, 0.53),
    "transpose=clock": (0.53, 0.51),
    "transpose=cclock": (0.47, 0.49),
}


@pytest.mark.parametrize("hung", HUNG)
def test_a_small_cat_is_found_and_a_raccoon_is_none(hung, shared, network):
    network("patches")
    for name in "cat", "raccoon":
        clip = shared / f"camera/clips/porch-{name}.mp4"
        ffmpeg("-i", clip, "-t", 10, "-an", "-vf", f"fps=4,scale=640:360,{hung}", f"{name}.mp4")
    cat, raccoon = records("-m", "builtin", "cat.mp4", "raccoon.mp4")
    assert (cat["label"], raccoon["label"]) == ("cat", "non-cat")
    assert np.reshape(cat["box"], (2, 2)).mean(axis=0) == pytest.approx(HUNG[hung], abs=0.04)
    assert [event["source"] for event in events("-m", "builtin", ".")] == ["./cat.mp4"] * 2


def test_what_is_a_cat_only_when_turned_can_be_scenery(shared, network):
    network("patches")
    clip = shared / "camera/clips/porch-cat.mp4"
    ffmpeg("-ss", 6, "-i", clip, "-vf", "scale=640:360,hflip,vflip", "-frames:v", 1, "a.png")
    film("a.mkv", [Image.open("a.png")] * 20)
    assert [answer["label"] for answer in records("-m", "builtin", "a.png", "a.mkv")] == [
        "non-cat",
        "cat",
    ]
    result = run("watch", "-m", "builtin", "a.mkv")
    assert (result.out, "scenery at" in result.err) == ("", True)


@pytest.mark.parametrize("turn", range(4))
def test_a_box_is_in_the_picture_as_it_came(turn):
    (image := Image.new("RGB", (400, 200))).paste("white", (240, 20, 280, 80))
    area = Area((0.5, 0, 1, 0.5))
    seen = area.of(Picture(decoded(image)), turn).whole()
    box = np.divide(seen.getbbox(), seen.size * 2)
    assert area.in_picture(box, turn) == pytest.approx((0.6, 0.1, 0.7, 0.4))


def test_turns_are_searched_once_a_second_and_the_one_that_shows_a_cat_is_kept():
    asked = []

    def logit(z_by_turn, turn):
        asked.append(turn)
        return z_by_turn[turn]

    scorer = SimpleNamespace(
        turns=range(4),
        score=lambda *given: Score(logit(*given)),
        quick_logit=lambda *given: (logit(*given), True),
    )
    mounting, empty, cat = Mounting(scorer, 0), [-9] * 4, [-9, -5, 4, -9]
    assert {mounting.score(empty, tenth / 10).z for tenth in range(20)} == {-9}
    assert np.bincount(asked).tolist() == [20, 2, 2, 2]
    assert [mounting.score(cat, seconds).z for seconds in (1.95, 2, 2.1)] == [-9, 4, 4]
    assert mounting.quick_logit(cat) == (4, True)
    assert [mounting.score([-9, 4, -9, -9], seconds).z for seconds in (3, 3.2)] == [-9, 4]


def test_only_a_model_whose_file_says_so_turns_frames():
    catclf.load("builtin-fast").save("copy.h5")
    assert catclf.load("copy.h5").scorer.turn_cost == 3
    stored = (ROOT / "tests/reference").glob("v[123]-*.h5")
    assert {catclf.load(path).scorer.turns for path in stored} == {range(1)}
