"""Near-copies must not flatter a score."""

import random
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from PIL import ExifTags, Image, ImageEnhance, ImageOps
from support import CATS, OTHERS, classes, run_json, scene

from catclf._support.progress import silent
from catclf.datasets import groups, layouts, samples
from catclf.features.sets import PIXELS
from catclf.frames import dates


def shaken(picture, rng):
    x, y = rng.randrange(6), rng.randrange(6)
    return picture.crop((x, y, x + 90, y + 90))


def exposed(picture, rng):
    return ImageEnhance.Brightness(picture).enhance(rng.uniform(0.5, 1.2))


def augmented(picture, rng):
    picture = exposed(shaken(picture, rng), rng).rotate(rng.uniform(-8, 8))
    return ImageOps.mirror(picture) if rng.random() < 0.5 else picture


def versions(folder, pictures, count, vary, seed=0):
    """Each picture many times, under a label that says nothing about it."""
    rng = random.Random(seed)
    for number in range(pictures):
        Path(folder, label := "cat" if number % 2 else "noncat").mkdir(parents=True, exist_ok=True)
        for _ in range(count):
            vary(scene((96, 96), number), rng).save(f"{folder}/{label}/{rng.random()}.jpg")


@pytest.mark.parametrize("vary", [shaken, exposed, augmented])
def test_meaningless_labels_validate_near_half(vary):
    versions("set", 60, 5, vary)
    result = run_json("train", "set")
    assert result["validation"]["accuracy"] < 0.67
    assert result["verdict"]["grade"] in ("guessing", "unproven")
    low, high = result["validation"]["accuracy_interval"]
    assert high - low > 0.18  # 300 independent images would give 0.11
    assert result["groups"] <= 60


def test_a_test_split_from_the_same_bursts_earns_nothing():
    versions("set/train", 40, 5, augmented)
    versions("set/test", 40, 3, augmented, seed=1)
    result = run_json("train", "set", "--l2", 1)
    assert result["test"]["accuracy"] > 0.9
    assert result["verdict"]["grade"] in ("guessing", "unproven")
    assert result["notes"]


@pytest.mark.parametrize("pictures", [2, 6])
def test_many_frames_of_few_visits_are_unproven(pictures):
    versions("set", pictures, 60, shaken)
    result = run_json("train", "set", "--report", "a.html")
    assert (result["verdict"]["grade"], result["groups"] <= pictures) == ("unproven", True)


def test_shots_within_minutes_on_one_camera_are_tied():
    start = datetime(2024, 5, 1, 23, 58)
    shots = [(0, "A"), (4, "A"), (8, "A"), (20, "A"), (1, "B"), (600, None), (602, None)]
    for number, (minutes, camera) in enumerate(shots):
        time, exif = start + timedelta(minutes=minutes), Image.Exif()
        name = f"{number}.jpg" if camera else f"{number}-IMG_{time:%Y%m%d_%H%M%S}.jpg"
        if camera:
            exif[ExifTags.Base.Model] = camera
            taken = f"{time:%Y:%m:%d %H:%M:%S}"
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        Path("set/cat").mkdir(parents=True, exist_ok=True)
        Image.open((CATS + OTHERS)[30 * number]).save(f"set/cat/{name}", exif=exif)
    for name in "78":  # these share only the files' own date
        Image.open(CATS[int(name)]).save(f"set/cat/{name}.jpg")
    joined = groups.known_links(
        samples.load(layouts.discover("set").train, PIXELS, silent)
    ).joined.tolist()
    assert [joined.index(number) for number in joined] == [0, 0, 0, 3, 4, 5, 5, 7, 8]


@pytest.mark.parametrize(
    "name",
    [
        "Cat2024-09-17T05_00_30.658251.jpg",
        "PXL_20240917_050030123.jpg",
        "01-20240917050030-02.jpg",
        "Screenshot 2024-09-17 at 5.00.30.png",
        "door-1726549230.123-abc.jpg",
    ],
)
def test_times_in_names(name):
    assert dates.in_name(name).replace(tzinfo=None) == datetime(2024, 9, 17, 5, 0, 30)


@pytest.mark.parametrize(
    "name", ["cat.12.jpg", "IMG-20240917-WA0012.jpg", "000000201708.jpg", "2008_000123.jpg"]
)
def test_other_numbers_are_no_time(name):
    assert dates.in_name(name) is None


@pytest.mark.parametrize(
    ("clock", "hour"),
    [
        ("5.00.30 PM", 17),
        ("5.00.30\u202fp.m.", 17),
        ("12.00.30 AM", 0),
        ("12.00.30 PM", 12),
        ("5.00.30 pmt", 5),
    ],
)
def test_a_twelve_hour_clock_in_a_name(clock, hour):
    expected = datetime(2024, 9, 17, hour, 0, 30)
    assert dates.in_name(f"Photo 2024-09-17 at {clock}.jpg") == expected


def test_pictures_that_were_exported_together_were_not_shot_together():
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "2024:09:17 05:00:30"
    plain = run_json("train", classes(count=20))
    for path in Path("set").glob("*/*"):
        Image.open(path).copy().save(path, exif=exif)
    assert run_json("train", "set") == plain
