import shutil
from pathlib import Path

import pytest
from PIL import Image
from support import CAT, CATS, DRAWINGS, OTHERS, classes, put, refusal, run, run_json

from catclf._support.progress import silent
from catclf.datasets import layouts, samples
from catclf.features.sets import by_name

METRICS = {"images", "accuracy", "balanced_accuracy", "precision", "recall", "auc", "log_loss"}
METRICS |= {"baseline", "confusion"}


@pytest.mark.parametrize("solver", ["auto", "gd"])
def test_plain_drawings_train(solver):
    result = run_json("train", DRAWINGS, "--solver", solver)
    assert (result["model"], result["features"]) == ("catclf.h5", "pixels")
    assert (result["images"], result["skipped"]) == (240, 0)
    assert len(result["costs"]) == (20 if solver == "gd" else 0)
    for part in ("train", "validation", "test", "test_unseen"):
        assert result[part].keys() >= METRICS
        assert result[part]["accuracy"] > 0.9


def test_the_summary_gives_counts_settings_and_held_out_scores():
    result, printed = run_json("train", DRAWINGS), run("train", DRAWINGS)
    assert printed.err == ""
    assert "\x1b" not in printed.out
    assert "120 cat, 120 non-cat" in printed.out
    assert f"L2 penalty {result['l2']:.4g}" in printed.out
    [line] = [line for line in printed.out.splitlines() if line.startswith("Validation")]
    assert line.split()[3] == f"{result['validation']['accuracy']:.1%}"
    assert line.endswith("50.0%")
    assert (result["suspects"], "second look" in printed.out) == ([], False)
    assert line in run("info").out


def test_the_same_data_and_seed_give_the_same_file():
    for name, seed in ("a.h5", 3), ("b.h5", 3), ("c.h5", 4):
        run("train", DRAWINGS, "-m", name, "--seed", seed)
    assert Path("a.h5").read_bytes() == Path("b.h5").read_bytes()
    assert run_json("info", "-m", "a.h5")["curve"] != run_json("info", "-m", "c.h5")["curve"]


def test_l2_fixes_the_penalty():
    weak, strong = (run_json("train", classes(), "--l2", l2) for l2 in (0.1, 100))
    assert (weak["l2"], strong["l2"]) == (0.1, 100)
    assert weak["train"]["log_loss"] < strong["train"]["log_loss"]


def test_gradient_descent_weights_the_classes_only_when_asked():
    classes(count=30)
    for path in sorted(Path("set/cat").iterdir())[3:]:
        path.unlink()
    command = ("train", "set", "--solver", "gd", "--iterations", 20, "--learning-rate", 0.001)
    assert run_json(*command)["train"]["recall"] == 0
    assert run_json(*command, "--balanced")["train"]["recall"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--learning-rate 0.1", "--learning-rate applies only to --solver gd"),
        ("--iterations 10", "--iterations applies only to --solver gd"),
        ("--balanced", "--balanced applies only"),
        ("--l2 0", "--l2 0"),
        ("--l2 nan", "--l2 must be"),
        ("--seed -1", "--seed must be"),
        ("--solver gd --iterations 0", "--iterations must be"),
        ("--solver gd --learning-rate -1", "--learning-rate must be"),
        ("--solver gd --learning-rate 5", "diverged"),
        ("--solver gd --learning-rate 1e308 --iterations 3", "diverged"),
        ("--solver newton", "--solver"),
    ],
)
def test_bad_settings_are_errors_and_save_nothing(options, message):
    assert message in refusal("train", DRAWINGS, *options.split())
    assert not Path("catclf.h5").exists()


@pytest.mark.parametrize("solver", ["auto", "gd"])
def test_tiny_sets(solver):
    two = run_json("train", classes("two", count=2), "--solver", solver)
    assert (two["train"]["accuracy"], two["validation"]["images"]) == (1, 4)
    assert two["verdict"]["grade"] != "good"
    one = run_json("train", classes("one", count=1), "--solver", solver, "--report", "a.html")
    assert (one["validation"], one["verdict"]["grade"]) == (None, "unmeasured")


def test_repeats_in_the_test_split_do_not_decide_the_verdict():
    classes("set/train", count=30)
    shutil.copytree("set/train", "set/test")
    classes("set/test", count=16, names=("noncat", "cat"), start=60)
    result = run_json("train", "set")
    assert (result["test"]["images"], result["test_unseen"]["images"]) == (92, 32)
    assert result["test"]["accuracy"] > 0.6
    assert result["verdict"]["grade"] == "guessing"
    assert "repeats 60 training images" in run("train", "set").out


def test_bad_files_are_named_and_counted_and_move_no_label():
    clean = run_json("train", classes())
    Path("set/cat/a-empty.jpg").touch()
    Path("set/noncat/a-cut.png").write_bytes(CAT.read_bytes()[:300])
    result = run_json("train", "set")
    assert (result["skipped"], result["train"]) == (2, clean["train"])
    assert run_json("evaluate", "set").items() >= (clean["train"] | {"skipped": 2}).items()
    for command in ("train", "evaluate"):
        first, second = run(command, "set").err.splitlines()
        assert "set/cat/a-empty.jpg: the file is empty" in first
        assert "set/noncat/a-cut.png: damaged or truncated" in second


def test_evaluate_takes_a_threshold_and_one_class(model):
    assert run_json("evaluate", DRAWINGS, "--threshold", 0)["confusion"]["fp"] == 40
    put(DRAWINGS / "test" / "cat" / CAT.name, "set/cat/a.png")
    result = run_json("evaluate", "set")
    assert (result["accuracy"], result["auc"], result["balanced_accuracy"]) == (1, None, None)
    assert "all of one class" in run("evaluate", "set").out


def test_a_tiny_test_split_does_not_outrank_the_validation():
    classes("set/train", count=100)
    classes("set/test", count=1, names=("noncat", "cat"), start=110)
    result = run_json("train", "set")
    assert (result["test"]["accuracy"], result["verdict"]["grade"]) == (0, "good")
    assert "too small" in result["notes"][0]
    assert run_json("info")["notes"] == result["notes"]
    assert result["notes"][0] in run("info").out


def test_evaluate_judges_only_by_images_that_were_not_fitted():
    run("train", classes(count=40))
    Image.open(CATS[0]).save("set/cat/saved-again.bmp")
    result = run_json("evaluate", "set", "--report", "a.html")
    assert (result["model"], result["fitted"], result["unseen"]) == ("catclf.h5", 81, None)
    assert (result["accuracy"], result["verdict"]["grade"]) == (1, "unmeasured")
    classes(count=10, names=("noncat", "cat"), start=60)
    result = run_json("evaluate", "set")
    assert (result["fitted"], result["images"]) == (81, 101)
    assert 17 <= result["unseen"]["images"] <= 20  # some drawings are nearly the same
    assert result["verdict"]["grade"] == "guessing"
    assert run("evaluate", "set").out.startswith("Model      catclf.h5")


def test_a_wrong_label_is_named_and_no_right_one():
    classes(count=100)
    put(CATS[100], "set/noncat/wrong.png")
    assert run_json("train", "set")["suspects"] == ["set/noncat/wrong.png"]
    assert "set/noncat/wrong.png" in run("train", "set", "--report", "a.html").out
    assert Path("a.html").read_text().count("set/noncat/wrong.png") == 1


def test_gradient_descent_prints_its_cost_every_100_steps():
    lines = run("train", classes(), "--solver", "gd", "--iterations", 300).out.splitlines()
    assert lines[0] == "Cost after iteration 0: 0.693147"
    assert [line.split(":")[0].split()[-1] for line in lines[:3]] == ["0", "100", "200"]


def test_scoring_keeps_no_pixels_and_only_a_short_vector_of_a_network_s(network, monkeypatch):
    monkeypatch.setattr("catclf.maths.clusters.EXACT_LIMIT", 10)
    split = layouts.discover(str(classes())).train
    for features, kept in (by_name("pixels"), 0), (network("mobilenet"), 192):
        found = samples.score_all(split, lambda picture: (0, picture), features, features, silent)
        assert found.rows.shape == (12, kept)


def test_a_learning_rate_that_diverges_is_a_row_and_the_best_other_is_saved():
    def command(*rates):
        return "train", DRAWINGS, "--solver", "gd", *(f"--learning-rate={rate}" for rate in rates)

    result = run_json(*command(1e-5, 0.001, 5))
    assert [row["diverged"] for row in result["learning_rates"]] == [False, False, True]
    assert result["learning_rate"] == 0.001
    assert result["learning_rates"][1]["validation_log_loss"] == result["validation"]["log_loss"]
    assert result["learning_rates"][1]["train_accuracy"] == result["train"]["accuracy"]
    saved = Path("catclf.h5").read_bytes()
    run(*command(0.001))
    assert Path("catclf.h5").read_bytes() == saved
    assert "diverged" in refusal(*command(5, 6))


def test_a_set_with_no_cats_is_not_said_to_have_one(model):
    put(OTHERS[110], *(f"set/noncat/{number}.png" for number in range(6)))
    put(DRAWINGS / "test/noncat/car-004.png", *(f"set/noncat/car{n}.png" for n in range(6)))
    [*_, note] = run_json("evaluate", "set")["notes"]
    assert note.endswith("only about 1 non-cat.")
