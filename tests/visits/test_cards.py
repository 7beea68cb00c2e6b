"""`catclf watch` on a camera's card of photos and clips."""

import csv
import os
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from support import CAT, CATS, OTHER, events, put, records, refusal, run, scene, shoot

from catclf.images.budget import MAX_HELD, PixelBudget
from catclf.inputs.items import Item

pytestmark = pytest.mark.usefixtures("model")


@pytest.fixture(autouse=True)
def _a_zone_with_summer_time(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")


def rows(*words):
    return list(csv.DictReader(run("watch", "--csv", *words).out.splitlines()))


def visits(*words):
    return [(row["source"], row["arrived"][11:], row["left"][11:]) for row in rows(*words)]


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
    assert run("watch", "card").out.split()[1] == "2024-05-01T08:00:00"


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


def test_a_recorder_s_files_are_one_visit(clip):
    for second, story in (0, "....CC"), (3, "CCCCCC"), (6, "CC...."), (30, "." * 12):
        clip(f"card/porch-20240501-1000{second:02}.mp4", story)
    [row] = rows("card")
    assert list(row.values())[1:4] == ["2024-05-01T10:00:02", "2024-05-01T10:00:07", "5.0"]
    assert (row["camera"], row["ended"], row["files"]) == ("card", "left", "3")
    assert visits(*(f"card/{name}" for name in sorted(os.listdir("card")))) == visits("card")


def test_clips_of_the_same_minutes_are_not_one_camera_s(clip):
    for name in "a", "b":
        clip(f"card/{name}-20240501-100000.mp4", "..CCCC")
    assert [visit[1:] for visit in visits("card")] == [("10:00:01", "10:00:03")] * 2


def test_each_folder_is_a_camera_but_dcim_and_its_folders_are_not():
    for station, start in ("north", 0), ("south", 30):
        for folder, second in ("100TRAIL", start), ("101TRAIL", start + 1):
            shoot(CAT, f"card/{station}/DCIM/{folder}/IMG_1.JPG", f"21:00:{second:02}", "TC-1")
    assert [(row["camera"], row["arrived"][11:], row["files"]) for row in rows("card")] == [
        ("north", "21:00:00", "2"),
        ("south", "21:00:30", "2"),
    ]
    assert [row["camera"] for row in rows("card", "--name", "farm")] == ["farm/north", "farm/south"]


def test_a_name_is_used_everywhere_and_stays_text():
    shoot(CAT, "card/a.jpg", "10:00:00")
    shoot(CAT, "card/b.jpg", "10:00:01")
    words = "card/a.jpg", "card/b.jpg", "--name", "=Tür 1"
    printed = run("watch", *words, "--save", "kept", "--collect", "frames").out
    assert [line.split("\t")[3] for line in printed.splitlines()] == ["=Tür 1"] * 2
    assert os.listdir("kept") == ["Tür-1_2024-05-01T10-00-00.jpg"]
    assert all(name.startswith("Tür-1_") for name in os.listdir("frames"))
    assert {(e["source"], e["camera"]) for e in events(*words)} == {("card/a.jpg", "=Tür 1")}
    assert rows(*words)[0]["camera"] == "./=Tür 1"
    assert "one for each source" in refusal("watch", "card", "card", "--name", "a")
    assert "one line" in refusal("watch", "card", "--name", "a\tb")


def test_a_camera_s_clock_is_never_converted(clip):
    for hour in "01:00", "02:30", "03:30":  # summer time skipped the second of these
        shoot(CAT, f"card/{hour[:2]}.jpg", "", DateTimeOriginal=f"2025:03:30 {hour}:00")
    shoot(
        CAT,
        "card/zoned.jpg",
        "",
        DateTimeOriginal="2025:03:30 09:00:00",
        OffsetTimeOriginal="-05:00",
    )
    stamp = "-metadata", "creation_time=2025-03-30T11:00:00Z"
    clip("card/stamped.mp4", "CC", *stamp)
    clip("card/named-20250330-130000.mp4", "CC", *stamp)
    apple = "com.apple.quicktime.creationdate=2025-03-30T15:00:00+0400"
    clip("card/phone.mov", "CC", *stamp, "-movflags", "use_metadata_tags", "-metadata", apple)
    assert [arrived for _, arrived, _ in visits("card")] == [
        *("01:00:00", "02:30:00", "03:30:00", "09:00:00-05:00"),
        *("11:00:00", "13:00:00", "15:00:00+04:00"),
    ]


def test_undated_files_are_counted_once_and_have_no_cell_among_dates(clip):
    shoot(CAT, "card/a.jpg", "10:00:00")
    put(CAT, "card/b.png")
    clip("card/c.avi", "..CC")
    assert [row["arrived"] for row in rows("card")] == ["2024-05-01T10:00:00", "", ""]
    result = run("watch", "card")
    assert [line.split("\t")[1] for line in result.out.splitlines()][2:] == ["-"] * 4
    [notice] = result.err.splitlines()
    assert "no time for 2 files" in notice


def test_a_clock_that_resets_merges_no_occasions():
    for number, time in enumerate(["00:00:10", "00:00:12", "00:00:09", "00:00:11"], 1):
        shoot(CAT, f"card/IMG_{number:04}.JPG", time)
    assert visits("card") == [
        ("card/IMG_0001.JPG", "00:00:10", "00:00:12"),
        ("card/IMG_0003.JPG", "00:00:09", "00:00:11"),
    ]
    for number in range(3):
        shoot(CAT, f"stopped/IMG_{number}.JPG", "", DateTimeOriginal="2000:01:01 00:00:00")
    assert len(visits("stopped")) == 3


def test_a_counter_that_starts_again_is_no_reset():
    for name, time in ("9999", "10:00:00"), ("0001", "10:00:01"):
        shoot(CAT, f"card/IMG_{name}.JPG", time)
    assert visits("card") == [("card/IMG_9999.JPG", "10:00:00", "10:00:01")]


@pytest.mark.parametrize("seed", range(3))
def test_every_cat_that_predict_finds_on_a_card_is_in_a_visit(seed, clip):
    chance, time = random.Random(seed), datetime(2024, 5, 1, 8)
    for number in range(20):
        time += timedelta(seconds=chance.choice([3, 4, 30, 61, 3600]))
        path = f"card/{chance.choice('ab')}/IMG_{number}"
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        if chance.random() < 0.3:
            story = "".join(chance.choices("C.", k=chance.randint(1, 5)))
            clip(f"{path}.mp4", story, "-metadata", f"creation_time={time.isoformat()}Z")
        else:
            shoot(chance.choice([*CATS[:5], OTHER]), f"{path}.jpg", f"{time:%H:%M:%S}")
    cats, found = records("card", "--only", "cat"), rows("card")
    assert sum(int(row["files"]) for row in found) >= len(cats) > 5
    for cat in cats:
        seen = datetime.fromisoformat(cat["taken"]) + timedelta(seconds=int(cat["time"] or 0))
        own = [row for row in found if row["camera"] == cat["path"].split("/")[1]]
        assert any(row["arrived"] <= seen.isoformat() <= row["left"] for row in own)


def test_a_photo_has_the_probability_that_predict_gives():
    shoot(CAT, "card/a.jpg", "10:00:00")
    assert events("card")[0]["probability"] == records("card")[0]["probability"]


def test_predict_says_when_each_was_taken(clip, model):
    shoot(CAT, "a/1.jpg", "10:00:00")
    shoot(CAT, "a/2.jpg", "10:00:00", OffsetTimeOriginal="+02:00")
    shoot(CAT, "a/3.jpg", "10:00:00", OffsetTimeOriginal="   :  ")
    clip("a/4.mp4", "CC", "-metadata", "creation_time=2024-05-01T10:00:00Z")
    put(CAT, "a/5_20240501_100000.png", "a/6.png")
    taken = [f"2024-05-01T10:00:00{zone}" for zone in ("", "+02:00", "", "", "")]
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
