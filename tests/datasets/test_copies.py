import random
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import CATS, DRAWINGS, OTHERS, classes, put, run_json, scene

from catclf.datasets import copies


def test_different_drawings_are_not_copies():
    assert run_json("train", DRAWINGS)["copies"] == []


def test_copies_are_found_with_conflicts_first():
    classes()
    Image.open(CATS[0]).resize((200, 150)).save("set/cat/larger.jpg")
    put(OTHERS[3], "set/cat/wrong.png")
    assert run_json("train", "set")["copies"] == [
        ["set/cat/wrong.png", f"set/noncat/{OTHERS[3].name}"],
        [f"set/cat/{CATS[0].name}", "set/cat/larger.jpg"],
    ]


def test_a_copy_that_lost_its_orientation_is_found():
    classes()
    exif = Image.Exif()
    exif[0x0112] = 6
    scene().save("set/cat/phone.jpg", exif=exif)
    Image.open("set/cat/phone.jpg").reduce(2).save("set/cat/small.jpg")
    assert run_json("train", "set")["copies"] == [["set/cat/phone.jpg", "set/cat/small.jpg"]]


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_shuffled_labels_with_every_image_twice_validate_near_half(suffix):
    rng = random.Random(0)
    for source in CATS + OTHERS:
        target = Path("set", rng.choice(["cat", "noncat"]), source.name)
        put(source, target)
        Image.open(source).save(f"{target}-again.{suffix}", quality=90)
    result = run_json("train", "set", "--l2", 0.1)
    assert result["train"]["accuracy"] > 0.95
    assert result["validation"]["accuracy"] == pytest.approx(0.5, abs=0.1)
    assert result["verdict"]["grade"] == "guessing"


@pytest.mark.parametrize(("count", "light"), [(2, 0.1), (6, 0.1), (6, 1)])
def test_separate_frames_of_a_still_scene_are_not_copies(count, light):
    rng = np.random.default_rng(0)
    classes()
    for index in range(count):
        noisy = np.asarray(scene()) * light + rng.normal(0, 2, (240, 320, 3))
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(f"set/noncat/{index}.jpg")
    put("set/noncat/0.jpg", "set/noncat/0 (copy).jpg")
    assert run_json("train", "set")["copies"] == [["set/noncat/0 (copy).jpg", "set/noncat/0.jpg"]]


def test_the_pairs_checked_grow_linearly_even_when_all_images_are_alike():
    sketches = np.random.default_rng(0).integers(100, 102, (4000, 768), np.uint8)
    first, _ = copies._candidates(sketches)
    assert 0 < len(first) <= 4000 * copies.TABLES * copies.NEIGHBOURS
