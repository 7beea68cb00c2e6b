"""`watch --preview`."""

import os
from pathlib import Path

import pytest
from PIL import Image
from servers import PASSWORD, free_port, http_camera
from support import CAT, OTHER, pixels, refusal, run

pytestmark = pytest.mark.usefixtures("model")


def test_it_dims_what_the_model_will_not_see_in_the_turned_picture():
    Image.new("RGB", (100, 200), (200, 200, 200)).save("a.png")
    area = "--zone", "0,0.5,1,1", "--ignore", "0.6,0.5,1,1", "--rotate", 90
    assert run("watch", "a.png", *area, "--preview", "zone.jpg").out == ""
    shown = pixels("zone.jpg")
    assert shown.shape == (640, 1280, 3)
    places = (0.25, 0.25), (0.25, 0.75), (0.65, 0.75)
    levels = [shown[int(y * 640), int(x * 1280)].mean() for x, y in places]
    assert levels == pytest.approx([70, 200, 70], abs=5)


def test_a_camera_gives_one_with_no_cat_and_nothing_else_is_done():
    with http_camera(port := free_port(), OTHER):
        address = f"http://admin:{PASSWORD}@127.0.0.1:{port}/cam"
        run("watch", address, "--collect", "frames", "--preview", "zone.jpg")
    assert sorted(os.listdir()) == ["catclf.h5", "zone.jpg"]


def test_it_replaces_only_an_earlier_preview():
    Image.open(CAT).convert("RGB").save("photo.jpg")
    before = Path("photo.jpg").read_bytes()
    assert "will not overwrite" in refusal("watch", "photo.jpg", "--preview", "photo.jpg")
    assert Path("photo.jpg").read_bytes() == before
    versions = set()
    for zone in "0,0,1,1", "0,0,0.5,1":
        run("watch", "photo.jpg", "--zone", zone, "--preview", "zone.jpg")
        versions.add(Path("zone.jpg").read_bytes())
    assert len(versions) == 2


def test_a_slip_is_named():
    assert "no such file" in refusal("watch", "missing.mp4", "--preview", "zone.jpg")
    assert "only one" in refusal("watch", CAT, OTHER, "--preview", "zone.jpg")
    assert ".jpg" in refusal("watch", CAT, "--preview", "zone.png")
