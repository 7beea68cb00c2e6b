import random
from pathlib import Path

import numpy as np
import pytest
from support import CATS, DRAWINGS, OTHERS, classes, probabilities, put, refusal, run, run_json

import catclf


@pytest.mark.parametrize(("features", "spoilt"), [("pixels", 0.3), ("mobilenet", 0.1)])
def test_a_few_corrections_of_one_class_hold_and_most_else_stays(features, spoilt, network):
    if features != "pixels":
        network(features)
    run("train", DRAWINGS, "--features", features, "-m", "old.h5")
    boats = sorted((DRAWINGS / "test" / "noncat").glob("boat*"))[:2]
    for boat in boats:
        put(boat, f"fixes/cat/{boat.name}")
    result = run_json("train", "fixes", "--from", "old.h5")
    assert (result["features"], result["before"]["accuracy"]) == (features, 0)
    assert "too few" in result["verdict"]["text"]
    assert probabilities(*boats).min() > 0.5
    assert probabilities(*CATS).min() > 0.5
    assert np.mean(probabilities(*(p for p in OTHERS if "boat" not in p.name)) > 0.5) < spoilt
    assert ("no Hessian" in str(result["notes"])) == (features == "pixels")
    assert run_json("evaluate", DRAWINGS / "train")["fitted"] == 240


def test_the_summary_says_whether_teaching_helped(model):
    printed = run("train", classes(count=20), "--from", "catclf.h5", "-m", "same.h5").out
    assert all(words in printed for words in ("Before teaching", "After teaching", "no better"))
    classes("swapped", count=30, names=("noncat", "cat"))
    assert "It is better than" in catclf.train("swapped", from_model=model).verdict.text


@pytest.mark.parametrize("options", ["--features dinov2", "--solver gd", "--l2 5"])
def test_options_that_do_not_apply(options, model):
    assert "drop" in refusal("train", classes(), "--from", "catclf.h5", *options.split())


def test_builtin_learns_its_own_mistakes_and_forgets_little(shared, network):
    network("patches")
    paths = sorted((shared / "scenes" / "test").glob("*/*"))
    random.Random(0).shuffle(paths)
    taught, others = paths[::2], paths[1::2]

    def mistakes(model, paths):
        found = model.predict(paths)
        return [a.path for a in found if (a.label == "cat") != (Path(a.path).parent.name == "cat")]

    wrong = mistakes(builtin := catclf.load("builtin"), taught)
    rows = "".join(f"{path},{Path(path).parent.name}\n" for path in wrong)
    Path("labels.csv").write_text(f"path,label\n{rows}")
    model = catclf.train("labels.csv", from_model=builtin)
    assert len(mistakes(model, wrong)) <= 0.1 * len(wrong)
    assert len(mistakes(model, others)) <= len(mistakes(builtin, others)) + 3


def test_on_the_porch_teaching_beats_training_from_nothing(shared, network):
    network("patches")
    porch = shared / "camera" / "porch"
    taught = catclf.train(porch, cat="cat", from_model="builtin").scores["validation"]
    anew = catclf.train(porch, cat="cat", features="patches").scores["validation"]
    assert taught.accuracy > anew.accuracy
