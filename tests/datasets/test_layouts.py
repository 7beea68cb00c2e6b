import shlex
import shutil
from pathlib import Path

import pytest
from support import CAT, CATS, OTHER, OTHERS, classes, course_file, put, refusal, run, run_json

from catclf.datasets.layouts import discover


def labels(split):
    return [example.is_cat for example in split.examples]


@pytest.mark.parametrize(
    "names",
    [
        ("cat", "noncat"),
        ("Cats", "Non-Cats"),
        ("CAT", "not_cat"),
        ("cats", "no cats"),
        ("cat", "Dogs"),
        ("cat", "others"),
    ],
)
def test_class_names(names):
    split = discover(str(classes(count=2, names=names))).train
    assert {Path(e.path).parent.name: e.is_cat for e in split.examples} == dict(
        zip(names, (True, False), strict=True)
    )


def test_class_folders_hold_images_at_any_depth():
    put(CAT, "set/cat/2024/dog/a.png")
    put(OTHER, "set/dog/b.png", "set/other/cat/c.png")
    Path("set/notes").mkdir()
    assert labels(discover("set").train) == [True, False, False]


@pytest.mark.parametrize(
    "names", [("train", "test"), ("Training", "Validation"), ("training_set", "val")]
)
def test_train_fits_one_split_and_evaluate_takes_the_other(names):
    classes(f"set/{names[0]}", count=6)
    classes(f"set/{names[1]}", count=2, start=6)
    trained = run_json("train", "set")
    assert (trained["images"], trained["test"]["images"]) == (12, 4)
    assert run_json("evaluate", "set").items() >= trained["test"].items()
    alone = run_json("train", f"set/{names[0]}")
    assert (alone["train"], alone["l2"], alone["test"]) == (trained["train"], trained["l2"], None)


def test_a_third_split_is_named_as_unused():
    for index, name in enumerate(("train", "val", "test")):
        classes(f"set/{name}", count=3, start=3 * index)
    assert "left out: val/" in run("train", "set").err


def test_labels_in_file_names():
    names = {"cat.0.jpg": 1, "Cat_1.png": 1, "cat (2).png": 1, "dog.0.jpg": 0, "not.cat.3.png": 0}
    names |= {"non-cat-4.png": 0, "dog.cat.5.png": 0}
    for name in names:
        put(CAT, f"set/{name}")
    assert {Path(e.path).name: e.is_cat for e in discover("set").train.examples} == names


def test_all_layouts_give_one_model():
    classes("folders", count=5)
    for index in range(5):
        put(CATS[index], f"names/cat.{index}.jpg")
        put(OTHERS[index], f"names/dog.{index}.jpg")
    course_file("train_catvnoncat.h5")
    first, *others = (run_json("train", d) for d in ("folders", "names", "train_catvnoncat.h5"))
    for other in others:
        assert (other["train"], other["validation"]) == (first["train"], first["validation"])


def test_other_names_are_listed_and_settled_by_the_cat_option():
    classes(names=("kittens", "unsorted"))
    put(CATS[9], "set/Tabby Cats/a.png")
    assert "Tabby Cats, kittens, unsorted; name the cats with --cat" in refusal("train", "set")
    assert "--cat kitens matches nothing" in refusal("train", "set", "--cat", "kitens")
    result = run_json("train", "set", "--cat", "kittens/", "--cat", "tabby-cats")
    assert (result["images"], result["cats"]) == (13, 7)
    assert run_json("evaluate", "set", "--cat", "unsorted")["recall"] == 0


def test_cat_names_the_only_cats():
    classes(names=("cat", "lynx"))
    result = run("train", "set", "--cat", "lynx")
    assert "'cat' counts as non-cat" in result.err
    assert labels(discover("set", "lynx").train) == [False] * 6 + [True] * 6


@pytest.mark.parametrize(
    ("extra", "layout"),
    [
        ("train/cat/a.png", "split folders"),
        ("cat.1.jpg", "labels in file names"),
        ("train_catvnoncat.h5", "HDF5"),
    ],
)
def test_two_layouts_are_an_error_that_names_both(extra, layout):
    put(CAT, classes() / extra)
    line = refusal("train", "set")
    assert layout in line
    assert "class folders" in line


def test_a_loose_image_is_named_and_not_labelled():
    put(CAT, classes() / "cat.jpg")
    result = run_json("train", "set")
    assert (result["images"], result["skipped_files"][0]["path"]) == (12, "set/cat.jpg")


def test_unusable_data():
    Path("empty").mkdir()
    put(CAT, "numbers/1.jpg", "cats/cat/a.png", "only/train/cat/a.png")
    assert "nowhere: no such file" in refusal("train", "nowhere")
    assert "no images found" in refusal("train", "empty")
    assert "have no labels" in refusal("train", "numbers")
    assert "no usable non-cat images" in refusal("train", "cats")
    assert "no test/ or val/" in refusal("evaluate", "only", "-m", "builtin")
    assert "does not apply" in refusal("train", course_file("a.h5"), "--cat", "x")
    assert not Path("catclf.h5").exists()


@pytest.mark.parametrize(
    "folders",
    [
        ["PetImages"],
        ["archive/archive/data"],
        ["training_set/training_set", "test_set/test_set"],
        ["cats/train", "cats/valid"],
    ],
)
def test_wrapper_folders_are_looked_through(folders):
    for index, folder in enumerate(folders):
        classes(f"set/{folder}", start=6 * index)
    result = run_json("train", "set")
    assert (result["images"], result["cats"], bool(result["test"])) == (12, 6, len(folders) > 1)


@pytest.mark.parametrize("name", ["1.jpg", "IMG_1.jpg", "unknown/1.jpg"])
def test_an_unlabelled_test_split_is_passed_over(name):
    classes("set/train")
    put(CAT, f"set/test/{name}")
    assert "test/ has no labels" in run("train", "set").err
    classes("set/validation", count=2, start=6)
    assert run_json("train", "set")["test"]["images"] == 4


@pytest.mark.parametrize("cat", ["cat", "Cats"])
def test_the_option_that_an_error_gives_works(cat):
    classes(names=(cat, "raccoon"))
    put(OTHERS[9], "set/empty/a.png")
    option = shlex.split(refusal("train", "set").split("add ")[1])
    assert option == ["--cat", cat]
    assert run_json("train", "set", *option)["cats"] == 6


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archive_is_called_one_and_unpacking_it_works(kind):
    archive = shutil.make_archive("downloads/pets", kind, ".", classes())
    for data in (archive, "downloads"):
        assert "archive; unpack it" in refusal("train", data)
    shutil.unpack_archive(archive, "downloads")
    assert run_json("train", "downloads")["images"] == 12


@pytest.mark.parametrize(
    ("kind", "images", "labels"),
    [
        ("YOLO", "images", "labels/0.txt"),
        ("YOLO", "train/images", "train/labels/0.txt"),
        ("YOLO", "images/train", "labels/train/0.txt"),
        ("COCO", "train2017", "annotations/instances_train2017.json"),
        ("COCO", "train", "train/_annotations.coco.json"),
        ("VOC", "VOC2007/JPEGImages", "VOC2007/Annotations/0.xml"),
    ],
)
def test_a_detection_set_is_called_one(kind, images, labels):
    put(CAT, f"set/{images}/0.png")
    put(__file__, f"set/{labels}")
    for options in ([], ["--cat", "images"]):
        assert f"{kind} detection set" in refusal("train", "set", *options)
