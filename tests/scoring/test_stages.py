"""The patches model and the two-stage model, on the real networks."""

import os
import random
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import (
    CATS,
    OTHERS,
    classes,
    logit,
    probabilities,
    records,
    refusal,
    run,
    run_json,
    scene,
)

import catclf
from catclf.scoring import regions


@pytest.fixture(autouse=True)
def _networks(network):
    network("patches")
    network("mobilenet-448")


def test_it_finds_a_small_subject_from_whole_picture_labels():
    rng, places = random.Random(0), {}
    for split, numbers in ("train", range(24)), ("test", range(24, 36)):
        for label, sources in ("cat", CATS), ("noncat", OTHERS):
            Path("set", split, label).mkdir(parents=True)
            for number in numbers:
                picture, x, y = scene((400, 400), rng.getrandbits(30)), *rng.sample(range(300), 2)
                picture.paste(Image.open(sources[number]).resize((100, 100)), (x, y))
                picture.save(path := f"set/{split}/{label}/{number}.png")
                places[path] = (x + 50) / 400, (y + 50) / 400
    trained = run_json("train", "set", "--features", "patches", "--report", "a.html")
    assert min(trained["validation"]["accuracy"], trained["test"]["accuracy"]) > 0.9
    assert run_json("evaluate", "set").items() >= trained["test"].items()

    p = probabilities("set/train")  # the closer look is in train's scores too
    loss = -np.log(np.r_[p[:24], 1 - p[24:]]).mean()
    assert trained["train"]["log_loss"] == pytest.approx(loss, rel=1e-6)
    for record in records("set/test"):
        assert (record["box"] is None) == (record["label"] == "non-cat")
        if record["box"] and "/cat/" in record["path"]:
            (left, top, right, bottom), (x, y) = record["box"], places[record["path"]]
            assert left - 0.1 < x < right + 0.1
            assert top - 0.1 < y < bottom + 0.1


def test_gradient_descent_is_for_one_vector_a_picture():
    assert "drop it" in refusal("train", classes(), "--features", "patches", "--solver", "gd")


def test_the_box_is_in_the_upright_picture_and_in_the_api(shared):
    cat = Image.open(min((shared / "photos" / "train" / "cat").iterdir())).resize((300, 300))
    picture, exif = scene((900, 600)), Image.Exif()
    picture.paste(cat, (550, 50))
    exif[0x0112] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save("a.jpg", exif=exif, quality=95)
    for name in ("builtin", "builtin-fast", "builtin-large"):
        [answer] = catclf.load(name).predict("a.jpg")
        assert list(answer.box) == records("-m", name, "a.jpg")[0]["box"]
        pasted = (550 / 900, 50 / 600, 850 / 900, 350 / 600)
        assert regions.shared_area(answer.box, pasted) > 0.6 * regions.area(answer.box)
        assert tuple(answer) == ("cat", answer.probability, "a.jpg")


def test_the_second_network_is_left_alone_until_a_picture_needs_it(shared, tmp_path):
    version = catclf.load("builtin-fast").features.version
    [graph] = Path(os.environ["CATCLF_CACHE"]).glob(f"{version}*")
    (tmp_path / graph.name).symlink_to(graph)
    env = {"CATCLF_CACHE": str(tmp_path), "CATCLF_WEIGHTS": str(tmp_path)}
    photos = sorted((shared / "scenes" / "train" / "cat").iterdir())[::20]
    screened = dict(zip(probabilities("-m", "builtin-fast", *photos), photos, strict=True))
    clear, doubtful = screened[max(screened)], screened[min(screened, key=lambda p: abs(p - 0.5))]
    assert run("predict", "-m", "builtin", clear, env=env).out.startswith("cat")
    assert "dinov2" in refusal("predict", "-m", "builtin", doubtful, env=env)
    fast, both, large = (
        logit(probabilities("-m", f"builtin{n}", doubtful)) for n in ("-fast", "", "-large")
    )
    assert both == pytest.approx(large + 0.5 * fast)


@pytest.mark.parametrize("name", ["builtin", "builtin-large"])
def test_a_cat_400_pixels_wide_in_12_megapixels(name, shared):
    rng = random.Random(0)
    rooms = rng.sample(sorted((shared / "scenes" / "test" / "noncat").glob("voc*")), 12)
    cats = rng.sample(sorted((shared / "photos" / "test" / "cat").iterdir()), 12)

    def photos():
        for room, cat in zip(rooms, map(Image.open, cats), strict=True):
            photo = Image.open(room).convert("RGB").resize((4000, 3000))
            cat = cat.resize((400, 400 * cat.height // cat.width))
            photo.paste(cat, (rng.randrange(3500), rng.randrange(2200)))
            yield photo

    assert sum(answer.label == "cat" for answer in catclf.load(name).predict(photos())) >= 9
