"""Stillness with the real model. The scene is a real porch, with a cat's portrait hung in it."""

import numpy as np
import pytest
from known import room
from PIL import Image, ImageDraw, ImageFilter
from support import events, ffmpeg, film, run, shoot

from catclf.images.picture import Picture
from catclf.images.stills import decoded
from catclf.visits import stillness

WALL = (480, 20)
CAT, EMPTY = 10, 26  # frames of one lit table


@pytest.fixture
def porch(shared, network):
    """Gives the porch with or without its live cat, and with a portrait that may be turned."""
    network("patches")
    portrait = Image.open(min(shared.glob("photos/train/cat/asirra*"))).resize((150, 150))

    def show(*, cat=None, turn=0, at=WALL):
        label, index = ("empty", EMPTY) if cat is None else ("cat", cat)
        frame = Image.open(sorted(shared.glob(f"camera/porch/{label}/*"))[index])
        if at:
            frame.paste(portrait.rotate(turn), at)
        return frame

    return show


def visits(*words):
    found = [event for event in events("-m", "builtin", *words) if event["event"] == "left"]
    return sorted((e["time"] - e["seconds"], e["time"], e["ended"]) for e in found)


def relit(frame, gain, *, grey=False):
    lit = frame.point(lambda level: min(255, level * gain))
    return lit.convert("L").convert("RGB") if grey else lit


def behind(frame, x):
    (frame := frame.copy()).paste((40, 45, 70), (x, 0, x + 110, 480))
    return frame


def test_a_portrait_costs_one_visit_and_none_with_the_option_that_is_named(porch):
    moving = [porch(cat=pose) for pose in range(6, 12)]
    film("a.mkv", [porch()] * 130 + moving + [porch()] * 10, 1)
    assert visits("a.mkv") == [(0, 120, "still"), (130, 136, "left")]
    [notice] = run("watch", "-m", "builtin", "a.mkv").err.splitlines()
    option = notice.split()[-2:]
    assert [float(edge) for edge in option[1].split(",")] == pytest.approx(
        [0.75, 0.04, 0.98, 0.35], abs=0.06
    )
    assert visits("a.mkv", *option) == [(130, 136, "left")]


def test_it_stays_scenery_in_other_light_and_behind_a_passer_by(porch):
    lights = [relit(porch(), gain, grey=grey) for gain in (0.01, 1, 0.3, 1.6) for grey in (0, 1)]
    walk = [behind(porch(), x) for x in [*range(250, 500, 25), *[500] * 12, *range(500, 660, 25)]]
    story = [porch()] * 250 + [frame for frame in lights for _ in range(6)] + walk + [porch()] * 20
    assert visits(film("a.mkv", story)) == [(0, 120, "still")]


def test_scenery_arrives_again_when_it_stirs_and_then_stays(porch):
    turns = [0] * 130 + [3, 6, 9] + [9] * 150
    frames = {turn: porch(turn=turn, at=(400, 120)) for turn in set(turns)}
    still, (arrived, left, _) = visits(film("a.mkv", [frames[turn] for turn in turns], 1))
    assert (still, 130 <= arrived <= 131, left) == ((0, 120, "still"), True, 283)


def test_a_cat_that_comes_and_sleeps_keeps_its_visit_and_has_one_each_time(porch):
    asleep, empty = porch(cat=CAT, at=None), porch(at=None)
    story = film("a.mkv", ([empty] * 10 + [asleep] * 100) * 2, 1)
    assert visits(story) == [(10, 110, "left"), (120, 220, "end")]


def in_rain(frames):
    rng = np.random.default_rng(1)
    for frame in frames:
        pen = ImageDraw.Draw(drops := Image.new("L", frame.size))
        for x, y in rng.random((60, 2)) * frame.size:
            pen.line([x, y, x + 8, y + 50], 180, 2)
        pen.ellipse([x, y, x + 60, y + 35], 240)
        frame.paste("white", mask=drops.filter(ImageFilter.GaussianBlur(1.5)))
        yield frame.convert("L").convert("RGB")


def test_rain_and_moths_raise_no_visit(porch):
    story = (porch(cat=CAT if 30 <= n < 42 else None, at=None) for n in range(60))
    assert visits(film("a.mkv", in_rain(story))) == [(15, 21, "left")]


def test_in_rain_a_portrait_silences_no_cat(porch):
    story = (porch(cat=CAT if n % 40 >= 34 else None) for n in range(140))
    starts = [start for start, *_ in visits(film("a.mkv", in_rain(story)))]
    assert starts == [0, 17, 37, 57]


def test_in_rain_a_cat_beside_a_portrait_has_its_exact_times(porch):
    story = (porch(cat=CAT if 30 <= n < 42 else None) for n in range(60))
    assert visits(film("a.mkv", in_rain(story))) == [(0, 30, "end"), (15, 21, "left")]


def test_rain_and_moths_over_scenery_raise_no_visit(porch):
    story = (porch(cat=CAT if 280 <= n < 292 else None) for n in range(370))
    assert visits(film("a.mkv", in_rain(story))) == [(0, 120, "still"), (140, 146, "left")]


def test_a_real_moth_beside_a_cat_raises_no_second_visit(shared, network):
    network("patches")
    clip = "-ss", 50 / 7, "-i", shared / "camera/clips/porch-cat.mp4"
    ffmpeg(*clip, "-an", "-vf", "fps=2,scale=960:-2", "-preset", "ultrafast", "-crf", 18, "a.mkv")
    assert len(visits("a.mkv")) == 1


def test_a_real_moth_raises_no_visit_whichever_frames_are_checked(shared, network):
    network("patches")
    no_cat = "drawbox=iw*0.4:ih*0.3:iw*0.24:ih*0.35:0x705040:fill"
    for phase in range(5):
        clip = "-ss", 11 + phase / 20, "-i", shared / "camera/clips/porch-cat.mp4"
        ffmpeg(*clip, "-an", "-vf", no_cat, "-crf", 16, "-preset", "ultrafast", f"{phase}.mp4")
    assert visits(".") == []


@pytest.mark.parametrize("rate", [1, 4])
def test_a_real_cat_is_one_visit_wherever_its_clip_is_cut(rate, shared, network):
    network("patches")
    cuts = [("kitchen-day", 1.5), ("kitchen-day", 3.5), ("porch-cat", 0), ("porch-cat", 10)]
    names = [f"{name}-{start}.mp4" for name, start in cuts]
    for (name, start), cut in zip(cuts, names, strict=True):
        clip = "-ss", start, "-i", shared / f"camera/clips/{name}.mp4"
        ffmpeg(*clip, "-t", 6, "-an", "-vf", f"fps={rate},scale=640:-2", cut)
    assert [event["source"] for event in events("-m", "builtin", *names)[::2]] == names


def test_on_a_card_a_portrait_costs_one_visit_and_a_dark_photo_loses_no_cat(porch):
    black = relit(porch(), 0.01)
    story = [porch(), porch(), porch(cat=CAT), black, porch(), porch(cat=CAT)]
    for hour, picture in enumerate(story):
        shoot(picture, f"card/{hour}.jpg", f"1{hour}:00:00")
    arrivals = [event["source"] for event in events("-m", "builtin", "card")[::2]]
    assert arrivals == ["card/0.jpg", "card/2.jpg", "card/5.jpg"]


@pytest.mark.parametrize("place", [(250, 130), (330, 210), (420, 300)])
def test_a_cat_in_front_of_scenery_is_seen_in_one_photo(place, porch, shared):
    portraits = [Image.open(path) for path in sorted(shared.glob("photos/train/cat/asirra*"))[:7]]
    wall = porch(at=None)
    wall.paste(portraits[0].resize((280, 280)), (250, 130))
    for hour in range(2):
        shoot(wall, f"card/{hour}.jpg", f"1{hour}:00:00")
    wall.paste(portraits[6].resize((130, 130)), place)
    shoot(wall, "card/2.jpg", "12:00:00")
    arrivals = [event["source"] for event in events("-m", "builtin", "card")[::2]]
    assert arrivals == ["card/0.jpg", "card/2.jpg"]


@pytest.mark.parametrize("seconds", [1, 4, 20])
def test_each_cat_that_passes_in_front_of_scenery_has_its_own_visit(seconds, porch, shared):
    portraits = [Image.open(path) for path in sorted(shared.glob("photos/train/cat/asirra*"))[:7]]
    wall = porch(at=None)
    wall.paste(portraits[0].resize((280, 280)), (250, 130))
    story = [wall] * 260
    for place in (250, 130), (330, 210), (420, 300):
        with_cat = wall.copy()
        with_cat.paste(portraits[6].resize((130, 130)), place)
        story += [with_cat] * 2 * seconds + [wall] * (60 - 2 * seconds)
    _, *cats = visits(film("a.mkv", story))
    assert [ended for *_, ended in cats] == ["left"] * 3
    for (start, end, _), came in zip(cats, (130, 160, 190), strict=True):
        assert came <= start < came + seconds <= end <= came + seconds + 2


def test_a_cat_that_slept_until_it_was_scenery_has_a_visit_when_it_comes_back(porch):
    asleep, empty = porch(cat=CAT, at=None), porch(at=None)
    for hour, picture in enumerate([asleep, asleep, empty, asleep]):
        shoot(picture, f"card/{hour}.jpg", f"1{hour}:00:00")
    assert [ended for *_, ended in visits("card")] == ["end", "still"]


def test_a_box_is_unchanged_by_light_and_noise_but_not_by_a_small_thing_in_it():
    def compare(picture):
        before, after = (stillness.Scene(Picture(decoded(image))) for image in (room(), picture))
        return stillness.compare(before, after, (0.1, 0.1, 0.9, 0.9))

    noise = np.random.default_rng(0).normal(0, 8, (256, 256, 1))
    assert compare(relit(room(), 0.3)).is_unchanged
    assert compare(Image.fromarray((room() + noise).clip(0, 255).astype(np.uint8))).is_unchanged
    with_cat = compare(room((70, 70, 0)))
    assert (with_cat.is_unchanged, with_cat.is_mostly_there) == (False, True)
    assert not compare(room().rotate(180)).is_mostly_there
    assert not compare(relit(room(), 0)).is_unchanged
