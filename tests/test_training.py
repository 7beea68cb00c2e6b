import shutil
from pathlib import Path

import pytest
from support import CAT, CATS, OTHERS, STARTER, classes, put, refusal, run, run_json

METRICS = {"images", "accuracy", "balanced_accuracy", "precision", "recall", "auc", "log_loss"}
METRICS |= {"baseline", "confusion"}


@pytest.mark.parametrize("solver", ["auto", "gd"])
def test_the_starter_set_trains(solver):
    result = run_json("train", STARTER, "--solver", solver)
    assert (result["model"], result["features"]) == ("catclf.h5", "pixels")
    assert (result["images"], result["skipped"]) == (240, 0)
    assert len(result["costs"]) == (20 if solver == "gd" else 0)
    for part in ("train", "validation", "test", "test_unseen"):
        assert result[part].keys() >= METRICS
        assert result[part]["accuracy"] > 0.9


def test_the_summary_gives_counts_settings_and_held_out_scores():
    result, printed = run_json("train", STARTER), run("train", STARTER)
    assert printed.err == ""
    assert "\x1b" not in printed.out
    assert "120 cat, 120 non-cat" in printed.out
    assert f"L2 penalty {result['l2']:.4g}" in printed.out
    [line] = [line for line in printed.out.splitlines() if line.startswith("Validation")]
    assert line.split()[2] == f"{result['validation']['accuracy']:.1%}"
    assert line.endswith("50.0%")
    assert result["suspects"][0] in printed.out
    assert line in run("info").out


def test_the_same_data_and_seed_give_the_same_file():
    for name, seed in ("a.h5", 3), ("b.h5", 3), ("c.h5", 4):
        run("train", STARTER, "-m", name, "--seed", seed)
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
    assert message in refusal("train", STARTER, *options.split())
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
    for source in CATS[60:63]:
        put(source, f"set/test/noncat/{source.name}")
    put(OTHERS[60], "set/test/cat/new.png")
    result = run_json("train", "set")
    assert (result["test"]["images"], result["test_unseen"]["images"]) == (64, 4)
    assert result["test"]["accuracy"] > 0.9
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
    assert run_json("evaluate", STARTER, "--threshold", 0)["confusion"]["fp"] == 40
    put(CAT, "set/cat/a.png")
    result = run_json("evaluate", "set")
    assert (result["accuracy"], result["auc"], result["balanced_accuracy"]) == (1, None, None)
    assert "all of one class" in run("evaluate", "set").out
