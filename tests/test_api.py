import io
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from support import (
    CAT,
    CATS,
    DRAWINGS,
    OTHER,
    classes,
    course_file,
    pixels,
    probabilities,
    run_json,
    scene,
)

import catclf


def test_train_save_load_and_evaluate_match_the_command_line(capfd):
    Path(classes(), "cat", "empty.jpg").touch()
    catclf.train("set", seed=2).save("api.h5")
    assert capfd.readouterr() == ("", "")
    run_json("train", "set", "--seed", 2)
    assert Path("api.h5").read_bytes() == Path("catclf.h5").read_bytes()
    metrics = catclf.evaluate(catclf.load("api.h5"), DRAWINGS)
    assert isinstance(metrics, catclf.Metrics)
    assert metrics.log_loss == run_json("evaluate", DRAWINGS)["log_loss"]


def test_paths_images_and_arrays_give_one_answer(model):
    array, [expected] = pixels(CAT), probabilities(CAT)
    forms = [CAT, str(CAT), Image.open(CAT), Image.open(CAT).convert("RGBA"), array, array / 255]
    forms += [array.astype(int), array.astype(np.uint16) * 257]
    assert [answer.probability for answer in model.predict(forms)] == [expected] * len(forms)
    assert [model.predict(form)[0].probability for form in forms] == [expected] * len(forms)
    assert model.predict(CAT) == [catclf.Prediction("cat", expected, str(CAT))]
    batch = np.stack([array, pixels(OTHER)])
    assert [answer.label for answer in model.predict(batch)] == ["cat", "non-cat"]
    assert model.predict([]) == []


def test_an_opened_jpeg_matches_its_path_and_is_left_alone(model):
    scene((1600, 1200)).save("a.jpg")
    image = Image.open("a.jpg")
    assert model.predict(image)[0].probability == model.predict("a.jpg")[0].probability
    assert np.array_equal(image, pixels("a.jpg"))


def test_a_reused_frame_buffer_is_read_before_it_changes(model):
    buffer = np.empty((64, 64, 3), np.uint8)

    def camera():
        for path in CATS:
            buffer[:] = pixels(path)
            yield buffer

    found, expected = model.predict(camera()), model.predict(CATS)
    assert [answer.probability for answer in found] == [answer.probability for answer in expected]


@pytest.mark.parametrize(
    "bad", ["absent.jpg", np.zeros((3, 64, 64)), np.full((8, 8), 200.0), np.full((8, 8), np.nan), 7]
)
def test_a_bad_image_is_raised_by_predict_and_yielded_by_predict_each(model, bad):
    with pytest.raises(catclf.ImageError):
        model.predict([CAT, bad])
    first, error, last = model.predict_each([CAT, bad, OTHER])
    assert (first.label, type(error), last.label) == ("cat", catclf.ImageError, "non-cat")


def test_errors_are_the_package_s_own():
    with pytest.raises(catclf.ModelError, match="no such model"):
        catclf.load("absent.h5")
    with pytest.raises(catclf.DataError, match="no such file"):
        catclf.train("absent")
    with pytest.raises(catclf.OptionError, match="unknown features"):
        catclf.train(DRAWINGS, features="resnet")


def test_bytes_are_one_image(model):
    [expected] = probabilities(CAT)
    for data in (CAT.read_bytes(), bytearray(CAT.read_bytes()), io.BytesIO(CAT.read_bytes())):
        assert model.predict(data) == [("cat", expected, None)]


def test_a_model_that_has_run_pickles(network):
    network("mobilenet")
    model = catclf.load("builtin")
    expected = model.predict(CAT)
    assert pickle.loads(pickle.dumps(model)).predict(CAT) == expected


def test_numpy_numbers_work_as_options_and_save():
    options = {"l2": np.float32(2), "seed": np.int64(1), "iterations": np.uint8(9)}
    catclf.train(classes(), solver="gd", balanced=np.True_, **options).save("a.h5")
    assert run_json("info", "-m", "a.h5").items() >= options.items()
    catclf.train("set", l2=np.float32(2)).save("a.h5")
    assert catclf.load("a.h5").settings["l2"] == 2
    with pytest.raises(catclf.OptionError, match="whole number"):
        catclf.train("set", seed=0.5)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_an_image_is_scored_on_the_frame_that_it_is_on(suffix, model):
    more = {"save_all": True, "append_images": [Image.open(OTHER)], "lossless": True}
    Image.open(CAT).save(f"a.{suffix}", **more)
    image = Image.open(f"a.{suffix}")
    image.seek(1)
    assert model.predict(image)[0].probability == model.predict(OTHER)[0].probability


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_course_file_that_the_caller_has_open_trains(mode):
    with h5py.File(course_file("a.h5"), mode):
        assert catclf.train("a.h5").settings["images"] == 10


def test_a_bug_of_ours_is_not_blamed_on_the_image(model, monkeypatch):
    monkeypatch.setattr("catclf.images.colour.opaque", None)
    with pytest.raises(TypeError):
        list(model.predict_each([CAT]))


def test_replacing_a_field_of_a_prediction_keeps_the_rest():
    answer = catclf.Prediction("cat", 0.9, "a.mp4", (0, 0, 1, 1), 2.5)
    moved = answer._replace(path="b.mp4")
    assert (*moved, moved.box, moved.time) == ("cat", 0.9, "b.mp4", (0, 0, 1, 1), 2.5)
    assert answer._replace(time=None).time is None
