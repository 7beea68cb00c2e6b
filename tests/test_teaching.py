import random
import shutil
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from PIL import Image
from support import (
    CATS,
    DRAWINGS,
    OTHERS,
    STARTER,
    classes,
    probabilities,
    put,
    refusal,
    run,
    run_json,
    scene,
)

import catclf
from catclf._support.progress import silent
from catclf.datasets import samples, scenes
from catclf.datasets.groups import known_links
from catclf.datasets.layouts import discover
from catclf.features.sets import PIXELS
from catclf.frames import dates
from catclf.training import safeguards

DRAWN_CATS, DRAWN_OTHERS = (sorted(STARTER.glob(f"train/{c}/*"))[::3] for c in ("cat", "noncat"))


def table(name, cats=(), others=()):
    rows = [f"{path},cat" for path in cats] + [f"{path},non-cat" for path in others]
    Path(name).write_text("\n".join(["path,label", *rows]))
    return name


def test_a_few_corrections_of_one_class_hold_and_most_else_stays(network):
    network("mobilenet")
    run("train", DRAWINGS, "--features", "mobilenet", "-m", "old.h5")
    boats = sorted((DRAWINGS / "test" / "noncat").glob("boat*"))[:2]
    result = run_json("train", table("fixes.csv", boats), "--from", "old.h5")
    assert (result["features"], result["before"]["accuracy"]) == ("mobilenet", 0)
    assert "too few" in result["verdict"]["text"]
    assert probabilities(*boats).min() > 0.5
    assert probabilities(*CATS).min() > 0.5
    assert np.mean(probabilities(*(p for p in OTHERS if "boat" not in p.name)) > 0.5) < 0.1
    assert run_json("evaluate", DRAWINGS / "train")["fitted"] == 240


def test_the_summary_says_whether_teaching_helped_on_both_classes(network):
    network("mobilenet")
    run("train", STARTER, "--features", "mobilenet", "-m", "old.h5")
    printed = run("train", table("a.csv", DRAWN_CATS, DRAWN_OTHERS), "--from", "old.h5").out
    assert all(words in printed for words in ("Before teaching", "After teaching", "no better"))
    swapped = catclf.train(table("b.csv", DRAWN_OTHERS, DRAWN_CATS), from_model="old.h5")
    assert "It is better than" in swapped.verdict.text
    one_class = catclf.train(table("c.csv", DRAWN_OTHERS), from_model="old.h5")
    assert one_class.settings["improved"] > one_class.settings["worsened"]
    assert "too few different cats or non-cats" in one_class.verdict.text


@pytest.mark.parametrize("options", ["--features dinov2", "--solver gd", "--l2 5"])
def test_options_that_do_not_apply(options):
    assert "drop" in refusal("train", classes(), "--from", "builtin", *options.split())


def test_a_model_with_no_hessian_is_refused_and_left_whole(model):
    before = Path("catclf.h5").read_bytes()
    assert "train again" in refusal("train", classes(), "--from", "catclf.h5", "--force")
    assert Path("catclf.h5").read_bytes() == before


def test_a_model_that_has_no_record_of_its_pictures_gets_none_by_teaching():
    catclf.load("builtin-fast").save("old.h5")
    with h5py.File("old.h5", "r+") as file:
        del file["fitted"]
    for start in "old.h5", "catclf.h5":
        run("train", table("a.csv", DRAWN_CATS[:1]), "--from", start)
    assert run_json("evaluate", table("b.csv", DRAWN_CATS[1:3]))["fitted"] is None


def test_corrections_are_not_lost_in_silence():
    first, second = table("1.csv", DRAWN_OTHERS[:1]), table("2.csv", DRAWN_OTHERS[1:2])
    run("train", first, "--from", "builtin-fast")
    taught = Path("catclf.h5").read_bytes()
    for words in (second, "--from", "builtin-fast"), (DRAWINGS,):
        assert "keep them with --from catclf.h5" in refusal("train", *words)
    assert Path("catclf.h5").read_bytes() == taught
    run("train", table("both.csv", DRAWN_OTHERS[:2]), "--from", "builtin-fast")
    run("train", second, "--from", "catclf.h5")
    run("train", DRAWINGS, "--force")
    run("train", classes())


@pytest.mark.parametrize(("side", "lacks"), [("cats", "no cat"), ("others", "a cat")])
def test_a_fixed_scene_needs_both_classes(side, lacks):
    for number, source in enumerate(DRAWN_CATS[:3] + DRAWN_OTHERS[:3]):
        frame = scene()
        frame.paste(Image.open(source).resize((90, 90)), (40 * number, 100))
        frame.save(f"{number}.png")
    frames = [f"{number}.png" for number in range(6)]
    doubted = SimpleNamespace(z=0.0)
    images = samples.load(discover(table("a.csv", **{side: frames})).train, PIXELS, silent)
    facts = scenes.find(images.fingerprints), known_links(images)
    with pytest.raises(catclf.DataError, match=f"all 6 frames like 0.png.* with {lacks}"):
        safeguards.check_scenes("a.csv", images, *facts, [doubted] * 6)
    sure = SimpleNamespace(z=9 if side == "cats" else -9)
    safeguards.check_scenes("a.csv", images, *facts, [sure] * 6)


def test_frames_under_infrared_do_not_stand_for_the_same_scene_by_day():
    for number, source in enumerate(DRAWN_CATS[:3]):
        (frame := scene()).paste(Image.open(source).resize((90, 90)), (60 * number, 100))
        frame.save(f"{number}.png")
    scene(seed=1).convert("L").save("night.png")
    cats = [f"{number}.png" for number in range(3)]
    images = samples.load(discover(table("a.csv", cats, ["night.png"])).train, PIXELS, silent)
    facts = scenes.find(images.fingerprints), known_links(images)
    with pytest.raises(catclf.DataError, match="in the same light"):
        safeguards.check_scenes("a.csv", images, *facts, [SimpleNamespace(z=0.0)] * 4)


def test_a_camera_s_cats_alone_are_refused(shared):
    cats, empty = (sorted((shared / "camera/porch" / c).iterdir()) for c in ("cat", "empty"))
    assert "with no cat" in refusal("train", table("a.csv", cats), "--from", "builtin-fast")
    assert not Path("catclf.h5").exists()
    run("train", table("a.csv", cats, empty), "--from", "builtin-fast")


@pytest.mark.parametrize("name", ["builtin", "builtin-fast", "mobilenet"])
def test_every_correction_holds_through_later_rounds_until_it_is_reversed(name, network):
    """Each round pulls against the last, on drawings of one kind, whose files are then gone."""
    network("mobilenet" if name == "mobilenet" else "patches")
    model = catclf.train(STARTER, features=name) if name == "mobilenet" else catclf.load(name)
    said, left = {}, list(DRAWN_CATS)
    for is_cat in False, True, False:
        answers = model.predict(left)
        wrong = [p for p, a in zip(left, answers, strict=True) if (a.label == "cat") != is_cat][:3]
        for path in wrong:
            put(path, f"round/{'cat' if is_cat else 'noncat'}/{path.name}")
            said[path] = is_cat
            left.remove(path)
        if wrong:
            catclf.train("round", from_model=model).save("catclf.h5")
            shutil.rmtree("round")
            model = catclf.load("catclf.h5")
        assert [a.label == "cat" for a in model.predict(list(said))] == list(said.values())
    assert len(said) >= 6
    assert len(model.scorer.stages) == (2 if name == "builtin" else 1)

    first, was_cat = next(iter(said.items()))
    said[first] = not was_cat
    model = catclf.train(
        table("a.csv", **{"others" if was_cat else "cats": [first]}), from_model=model
    )
    assert [a.label == "cat" for a in model.predict(list(said))] == list(said.values())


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


def test_a_feeder_is_taught_from_its_doubtful_frames_and_a_few_empty_ones(shared, network):
    network("patches")
    frames = sorted(shared.glob("camera/test/feeder/*/*"), key=lambda p: dates.in_name(p.name))
    seen, rest, builtin = frames[:189], frames[189:], catclf.load("builtin")

    def mistakes(model):
        found = model.predict(rest)
        return sum((a.label == "cat") != ("/cat/" in a.path) for a in found)

    doubtful = [
        a.path for a in sorted(builtin.predict(seen), key=lambda a: abs(a.probability - 0.5))
    ]
    chosen = doubtful[:36] + [path for path in doubtful[36:] if "/cat/" not in path][:4]
    cats = [path for path in chosen if "/cat/" in path]
    model = catclf.train(table("a.csv", cats, sorted({*chosen} - {*cats})), from_model=builtin)
    assert mistakes(model) <= mistakes(builtin) / 3


def test_on_the_porch_teaching_beats_training_from_nothing(shared, network):
    network("patches")
    porch = shared / "camera" / "porch"
    taught = catclf.train(porch, cat="cat", from_model="builtin").scores["validation"]
    anew = catclf.train(porch, cat="cat", features="patches").scores["validation"]
    assert taught.accuracy > anew.accuracy
