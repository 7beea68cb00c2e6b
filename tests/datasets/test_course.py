from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CAT, CATS, OTHERS, course_file, probabilities, refusal, run_json

import catclf
from catclf.datasets.layouts import discover


def test_a_folder_with_both_files_is_a_split():
    course_file("train_catvnoncat.h5", compression="gzip")
    course_file("test_catvnoncat.h5", "test", count=2, start=5)
    trained = run_json("train", ".")
    assert (trained["images"], trained["test"]["images"]) == (10, 4)
    for data in (".", "test_catvnoncat.h5"):
        assert run_json("evaluate", data).items() >= trained["test"].items()


@pytest.mark.parametrize(
    ("dtype", "white"), [("f4", 1), ("f8", 1), ("f4", 255), ("i8", 255), ("u2", 255)]
)
def test_floats_and_wider_integers_train_as_bytes_do(dtype, white):
    expected = run_json("train", course_file("a.h5"))
    with h5py.File("a.h5", "r+") as file:
        file["train_set_x"] = (file.pop("train_set_x")[()] * (white / 255)).astype(dtype)
    assert run_json("train", "a.h5") == expected


IMAGES = (10, 64, 64, 3)
OUTSIDE = [(str(CAT), 0, h5py.h5f.UNLIMITED)]


@pytest.mark.parametrize(
    ("name", "replacement", "cause"),
    [
        ("x", {"data": np.zeros((10, 32, 32, 3), "u1")}, "not (m, 64, 64, 3)"),
        ("x", {"data": np.full(IMAGES, np.nan)}, "from 0 to 255"),
        ("x", {"shape": (10**12, 64, 64, 3), "dtype": "u1", "chunks": True}, "the limit"),
        ("x", {"shape": IMAGES, "dtype": "u1"}, "never written"),
        ("x", {"shape": IMAGES, "dtype": "u1", "external": OUTSIDE}, "links to other files"),
        ("x", h5py.ExternalLink("other.h5", "train_set_x"), "is a link"),
        ("y", {"data": [0, 1]}, "labels of shape"),
        ("y", {"data": [0, 2] * 5}, "other than 0 and 1"),
        ("y", {"data": [1, np.nan] * 5}, "other than 0 and 1"),
        ("y", {"data": [b"cat"] * 10}, "not an array of numbers"),
    ],
)
def test_bad_contents_get_one_line(name, replacement, cause):
    course_file("other.h5")
    with h5py.File(course_file("bad.h5"), "r+") as file:
        del file[f"train_set_{name}"]
        if isinstance(replacement, dict):
            file.create_dataset(f"train_set_{name}", **replacement)
        else:
            file[f"train_set_{name}"] = replacement
    line = refusal("train", "bad.h5")
    assert line.startswith("catclf: bad.h5: ")
    assert cause in line


def test_truncated_and_foreign_files(drawings_model):
    Path("cut.h5").write_bytes(course_file("a.h5").read_bytes()[:50_000])
    assert "truncated" in refusal("train", "cut.h5")
    assert "neither 'train_set_x'" in refusal("train", drawings_model)
    assert "not a usable HDF5 data file" in refusal("train", CAT)


@given(
    changes=st.lists(st.tuples(st.integers(0, 2500), st.integers(0, 255)), max_size=4),
    length=st.none() | st.integers(0, 5000),
    compression=st.sampled_from([None, "gzip"]),
)
def test_damaged_files_give_an_error_or_a_score(
    model, tmp_path_factory, changes, length, compression
):
    path = course_file(tmp_path_factory.mktemp("course") / "a.h5", count=2, compression=compression)
    damaged = bytearray(path.read_bytes())
    for place, value in changes:
        damaged[place] = value
    path.write_bytes(damaged[:length])
    try:
        outcome = catclf.evaluate(model, path).log_loss
    except catclf.DataError as error:
        outcome = str(error)
    assert "\n" not in outcome if isinstance(outcome, str) else np.isfinite(outcome)


def test_an_image_is_predicted_by_the_name_that_reports_give_it(model):
    course_file("test_catvnoncat.h5", "test")
    names = [example.path for example in discover("test_catvnoncat.h5").train.examples]
    assert probabilities(names[0], names[5]).tolist() == probabilities(CATS[0], OTHERS[0]).tolist()
    assert "from #0 to #9" in refusal("predict", "test_catvnoncat.h5#10")
    assert "absent.h5#1: " in refusal("predict", "absent.h5#1")
