import random
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import CATS, OTHERS, STARTER, classes, put, run, run_json, scene

from catclf.datasets import copies


def test_different_drawings_are_not_copies():
    assert run_json("train", STARTER)["copies"] == []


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


@pytest.mark.parametrize("count", [6, 40])
def test_frames_of_a_fixed_camera_train_and_validate(count):
    rng = np.random.default_rng(0)
    for label in ("cat", "noncat"):
        Path("set", label).mkdir(parents=True)
        for index in range(count):
            frame = scene()
            if label == "cat":
                left = 100 + index // 2
                ImageDraw.Draw(frame).ellipse((left, 150, left + 40, 180), "black")
            noisy = (frame + rng.normal(0, 2, (240, 320, 3))).clip(0, 255).astype(np.uint8)
            Image.fromarray(noisy).save(f"set/{label}/{index}.jpg")
    result = run_json("train", "set")
    assert (result["validation"]["accuracy"], result["folds"], result["copies"]) == (1, 5, [])
    assert "frames of a still scene" in run("train", "set").out


def test_the_pairs_checked_grow_linearly_even_when_all_images_are_alike():
    sketches = np.random.default_rng(0).integers(100, 102, (4000, 768), np.uint8)
    first, _ = copies._candidates(sketches)
    assert 0 < len(first) <= 4000 * copies.TABLES * copies.NEIGHBOURS
