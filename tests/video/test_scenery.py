"""What has not moved is no visit. The scenes are a real porch, with a cat's portrait hung in it."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from support import events, ffmpeg, film, records, run, scene, shoot

from catclf.images.picture import Picture
from catclf.images.stills import decoded
from catclf.video.stillness import Place

WALL = (480, 20)


@pytest.fixture
def porch(shared, network):
    """Gives the porch with or without its live cat, and with a portrait that may be turned."""
    network("patches")
    portrait = Image.open(min(shared.glob("photos/train/cat/asirra*"))).resize((150, 150))

    def show(*, cat=False, turn=0, at=WALL):
        label, index = ("cat", 10) if cat else ("empty", 26)
        frame = Image.open(sorted(shared.glob(f"camera/porch/{label}/*"))[index])
        if at:
            frame.paste(portrait.rotate(turn), at)
        return frame

    return show


def times(frames, rate=2):
    return [event["time"] for event in events("-m", "builtin", film("a.mkv", frames, rate))]


def relit(frame, gain, *, grey=False):
    lit = frame.point(lambda level: min(255, level * gain))
    return lit.convert("L").convert("RGB") if grey else lit


def behind(frame, x):
    (frame := frame.copy()).paste((40, 45, 70), (x, 0, x + 110, 480))
    return frame


def test_a_portrait_is_named_once_and_only_the_live_cat_is_a_visit(porch):
    film("a.mkv", [porch()] * 40 + [porch(cat=True)] * 12 + [porch()] * 28)
    result = run("watch", "-m", "builtin", "a.mkv")
    assert [line.split()[1] for line in result.out.splitlines()] == ["0:00:20", "0:00:26"]
    [notice] = result.err.splitlines()
    box = map(float, notice.split("scenery at ")[1].split(":")[0].split(","))
    assert list(box) == pytest.approx([0.75, 0.04, 0.98, 0.35], abs=0.06)
    assert records("-m", "builtin", "a.mkv")[0]["probability"] > 0.99


def test_it_stays_scenery_in_other_light_behind_a_passer_by_and_after_a_dark_start(porch):
    lights = [relit(porch(), gain, grey=grey) for gain in (0.01, 1, 0.3, 1.6) for grey in (0, 1)]
    walk = [behind(porch(), x) for x in [*range(250, 500, 25), *[500] * 12, *range(500, 660, 25)]]
    assert times([frame for frame in lights for _ in range(6)] + walk + [porch()] * 20) == []


def test_a_cat_that_was_there_from_the_start_arrives_when_it_stirs_and_stays(porch):
    turns = [0] * 50 + [3, 6, 9] + [9] * 100
    arrived, left = times([porch(turn=turn, at=(400, 120)) for turn in turns], 5)
    assert (10 <= arrived <= 11, left) == (True, pytest.approx(30.6))


def test_a_cat_that_comes_and_sleeps_keeps_its_visit_and_has_one_each_time(porch):
    asleep, empty = porch(cat=True, at=None), porch(at=None)
    assert times(([empty] * 10 + [asleep] * 100) * 2, 1) == [10, 110, 120, 220]


def test_a_cat_that_has_left_its_first_place_is_no_scenery_there(porch):
    there, gone = porch(at=(400, 120)), porch(at=None)
    assert times([there] * 10 + [gone] * 20 + [there] * 10) == [15, 20]


@pytest.mark.parametrize("at", [None, WALL])
def test_rain_and_moths_raise_no_visit(at, porch):
    rng = np.random.default_rng(1)

    def wet(frame):
        pen = ImageDraw.Draw(drops := Image.new("L", frame.size))
        for x, y in rng.random((60, 2)) * frame.size:
            pen.line([x, y, x + 8, y + 50], 180, 2)
        pen.ellipse([x, y, x + 60, y + 35], 240)
        frame.paste("white", mask=drops.filter(ImageFilter.GaussianBlur(1.5)))
        return frame.convert("L").convert("RGB")

    assert times([wet(porch(cat=30 <= n < 42, at=at)) for n in range(60)]) == [15, 21]


def test_a_real_moth_raises_no_visit_whichever_frames_are_checked(shared, network):
    network("patches")
    no_cat = "drawbox=iw*0.4:ih*0.3:iw*0.24:ih*0.35:0x705040:fill"
    for phase in range(5):
        clip = "-ss", 11 + phase / 20, "-i", shared / "camera/clips/porch-cat.mp4"
        ffmpeg(*clip, "-an", "-vf", no_cat, "-crf", 16, "-preset", "ultrafast", f"{phase}.mp4")
    assert events("-m", "builtin", ".") == []


def test_on_a_card_scenery_must_outlast_the_first_burst(porch):
    for hour, has_cat in enumerate([True, False, False, True]):
        for second in range(2):
            shoot(porch(cat=has_cat), f"card/{hour}{second}.jpg", f"1{hour}:00:0{second}")
    arrivals = [event["source"] for event in events("-m", "builtin", "card")[::2]]
    assert arrivals == ["card/00.jpg", "card/30.jpg"]


def test_a_place_is_unchanged_by_light_and_shaking_but_not_by_another_thing():
    grain = np.random.default_rng(0).integers(40, 200, (40, 50), np.uint8)
    room = Image.blend(
        scene((500, 400)), Image.fromarray(grain).resize((500, 400)).convert("RGB"), 0.5
    )
    place = Place((0.4, 0.4, 0.6, 0.6), room)

    def is_unchanged(frame):
        return place.is_unchanged(Picture(decoded(frame)))

    assert is_unchanged(relit(room, 0.3, grey=True))
    assert is_unchanged(room.point(lambda level: 255 - level))
    assert is_unchanged(room.rotate(0, translate=(4, -3)))
    assert not is_unchanged(behind(room, 150))
    assert not is_unchanged(room.rotate(180))
