"""`catclf watch` on a camera's card of photos and clips."""

import csv
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from support import CAT, CATS, OTHER, events, put, records, run, scene, shoot

from catclf.images.budget import MAX_HELD, PixelBudget
from catclf.inputs.items import Item

pytestmark = pytest.mark.usefixtures("model")


def visits(*words):
    printed = run("watch", "--csv", *words, env={"TZ": "UTC"}).out.splitlines()
    return [(r["source"], r["arrived"][11:19], r["left"][11:19]) for r in csv.DictReader(printed)]


def test_bursts_are_visits_in_order_of_capture_and_a_photo_with_no_time_is_its_own():
    for name, time in ("9", "08:00:00"), ("8", "08:00:01"), ("7", "08:00:30"), ("1", "21:00:00"):
        shoot(CAT, f"card/{name}.jpg", time)
    shoot(OTHER, "card/5.jpg", "12:00:00")
    put(CAT, "card/0.png", "card/00.png", "card/cam_20240501_130000.png")
    assert visits("card") == [
        ("card/9.jpg", "08:00:00", "08:00:30"),
        ("card/cam_20240501_130000.png", "13:00:00", "13:00:00"),
        ("card/1.jpg", "21:00:00", "21:00:00"),
        ("card/0.png", "", ""),
        ("card/00.png", "", ""),
    ]
    assert visits(*(f"card/{name}" for name in sorted(os.listdir("card")))) == visits("card")
    assert len(visits("card", "--gap", 5)) == 6
    assert run("watch", "card", env={"TZ": "CET-1"}).out.split()[1] == "2024-05-01T08:00:00+01:00"


def test_a_photo_and_the_clip_after_it_are_one_visit_with_the_best_picture(clip):
    shoot(CAT, "card/b.jpg", "10:00:00")
    clip("card/a.mp4", "..CCCC", "-metadata", "creation_time=2024-05-01T10:00:02Z")
    clip("card/c.mp4", "..CCCC", "-metadata", "creation_time=2024-05-01T09:00:00Z")
    for _ in range(2):
        assert visits("card", "--save", "card/kept") == [
            ("card/c.mp4", "09:00:01", "09:00:03"),
            ("card/b.jpg", "10:00:00", "10:00:05"),
        ]
    assert {record["label"] for record in records("card/kept")} == {"cat"}


def test_two_cameras_in_one_folder_keep_their_visits_apart():
    for second in range(4):
        shoot(CATS[second], f"card/{second}.jpg", f"10:00:0{second}", "ab"[second % 2])
    assert [source for source, *_ in visits("card")] == ["card/0.jpg", "card/1.jpg"]


def test_a_photo_has_the_probability_that_predict_gives():
    shoot(CAT, "card/a.jpg", "10:00:00")
    assert events("card")[0]["probability"] == records("card")[0]["probability"]


def test_predict_says_when_each_was_taken(clip, model):
    shoot(CAT, "a/1.jpg", "10:00:00")
    shoot(CAT, "a/2.jpg", "10:00:00", OffsetTimeOriginal="+02:00")
    shoot(CAT, "a/3.jpg", "10:00:00", OffsetTimeOriginal="   :  ")
    clip("a/4.mp4", "CC", "-metadata", "creation_time=2024-05-01T10:00:00Z")
    put(CAT, "a/5_20240501_100000.png", "a/6.png")
    taken = [f"2024-05-01T10:00:00{zone}" for zone in ("", "+02:00", "", "+00:00", "")]
    for name in "catclf.h5", "builtin-fast", "builtin-fast":  # the last is from the cache
        assert [record["taken"] for record in records("a", "-m", name)] == [*taken, None]
    rows = csv.reader(run("predict", "a", "absent.png", "--csv", status=2).out.splitlines())
    assert [row[9:] for row in rows] == [[cell] for cell in ("taken", *taken, "", "")]
    assert model.predict("a/1.jpg")[0].taken == datetime(2024, 5, 1, 10)


def test_a_date_from_a_clock_that_was_never_set_is_no_date():
    shoot(CAT, "card/a.jpg", "", DateTimeOriginal="0001:01:01 00:00:00")
    assert [event["clock"] for event in events("card")] == [None, None]


def test_a_visit_s_photo_is_read_while_a_large_clip_holds_all_the_memory():
    scene((1000, 800)).save("a.jpg")
    with ThreadPoolExecutor() as pool, PixelBudget() as clip:
        clip.reserve(MAX_HELD)
        assert pool.submit(Item("a.jpg", "a.jpg").unread().whole).result(30).size == (1000, 800)
