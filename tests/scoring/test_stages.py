"""The patches model and the two-stage model, on the real networks."""

import random
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import (
    CATS,
    OTHERS,
    classes,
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


@pytest.mark.parametrize("features", ["patches", "mobilenet-patches"])
def test_it_finds_a_small_subject_from_whole_picture_labels(features):
    rng, places = random.Random(0), {}
    for split, numbers in ("train", range(24)), ("test", range(24, 36)):
        for label, sources in ("cat", CATS), ("noncat", OTHERS):
            Path("set", split, label).mkdir(parents=True)
            for number in numbers:
                picture, x, y = scene((400, 400), rng.getrandbits(30)), *rng.sample(range(300), 2)
                picture.paste(Image.open(sources[number]).resize((100, 100)), (x, y))
                picture.save(path := f"set/{split}/{label}/{number}.png")
                places[path] = (x + 50) / 400, (y + 50) / 400
    trained = run_json("train", "set", "--features", features, "--report", "a.html")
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


@pytest.mark.parametrize("features", ["patches", "mobilenet-patches"])
def test_gradient_descent_is_for_one_vector_a_picture(features):
    assert "drop it" in refusal("train", classes(), "--features", features, "--solver", "gd")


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
    env = {"CATCLF_CACHE": str(tmp_path), "CATCLF_WEIGHTS": str(tmp_path)}
    photos = sorted((shared / "scenes" / "train" / "cat").iterdir())[::20]
    screened = dict(zip(probabilities("-m", "builtin-fast", *photos), photos, strict=True))
    clear, doubtful = screened[max(screened)], screened[min(screened, key=lambda p: abs(p - 0.5))]
    assert run("predict", "-m", "builtin", clear, env=env).out.startswith("cat")
    assert "dinov2" in refusal("predict", "-m", "builtin", doubtful, env=env)
    assert probabilities("-m", "builtin", clear) == probabilities("-m", "builtin-fast", clear)
    assert probabilities("-m", "builtin", doubtful) != probabilities("-m", "builtin-fast", doubtful)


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


def test_validation_sees_a_wide_frame_in_tiles_as_predict_does():
    for label, sources in ("cat", CATS), ("noncat", OTHERS):
        Path("set", label).mkdir(parents=True)
        for number, source in enumerate(sources[:6]):
            picture = scene((800, 200), number)
            picture.paste(Image.open(source).resize((150, 150)), (110 * number, 20))
            picture.save(f"set/{label}/{number}.png")
    trained, p = run_json("train", "set", "--features", "mobilenet-patches"), probabilities("set")
    loss = -np.log(np.r_[p[:6], 1 - p[6:]]).mean()
    assert trained["train"]["log_loss"] == pytest.approx(loss, rel=1e-6)


def test_a_cat_on_the_porch_in_a_wide_frame(shared):
    cats, empty = (sorted((shared / "camera/porch" / c).iterdir()) for c in ("cat", "empty"))

    def wide(*frames):
        return np.hstack([np.asarray(Image.open(frame)) for frame in frames])

    model = catclf.load("builtin")
    found = model.predict([wide(e, e, cat) for cat, e in zip(cats, empty, strict=False)])
    assert sum(answer.label == "cat" and answer.box[0] > 0.6 for answer in found) >= 13
    assert {answer.label for answer in model.predict([wide(e, e, e) for e in empty[::5]])} == {
        "non-cat"
    }


@pytest.mark.parametrize("name", ["builtin", "builtin-fast"])
def test_a_cat_that_is_upside_down_or_one_of_thirty(name, shared):
    pets = [Image.open(path) for path in sorted((shared / "photos/test/cat").iterdir())[:30]]
    crowd = Image.new("RGB", (6 * 200, 5 * 200))
    for number, pet in enumerate(pets):
        crowd.paste(pet.resize((200, 200)), (number % 6 * 200, number // 6 * 200))
    first, *turned = catclf.load(name).predict([crowd, *(pet.rotate(180) for pet in pets)])
    assert first.label == "cat"
    assert sum(answer.label == "cat" for answer in turned) >= 28
