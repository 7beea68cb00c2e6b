import fcntl
import json
import os
import platform
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference.make_features import inputs
from support import (
    CAT,
    DRAWINGS,
    OTHER,
    ROOT,
    classes,
    course_file,
    logit,
    pixels,
    probabilities,
    refusal,
    run,
    run_json,
)

import catclf

TWO_STAGE = 1e-3 if platform.machine() in ("x86_64", "AMD64") else 0.5  # 8-bit steps
BOX = {"top": 1, "min_score": 0, "reach": 1}
FAST = ROOT / "catclf" / "models" / "builtin-fast.h5"
STORED = ROOT / "tests" / "reference"


def test_the_two_line_formula_gives_what_predict_prints(model):
    with h5py.File("catclf.h5") as file:
        w, b, attributes = file["w"][()], file["b"][()], dict(file.attrs)
    assert attributes.items() >= {"format": "catclf", "format_version": 3}.items()
    assert attributes["features"] == "pixels"
    for path in (CAT, OTHER):
        x = pixels(path).reshape(-1) / 255
        p = 1 / (1 + np.exp(-(w @ x + b)))
        assert probabilities(path)[0] == pytest.approx(p, rel=1e-10)
        assert run("predict", path).out.split("\t")[1] == f"{p:.4f}"


def test_the_file_holds_no_path(model):
    data = Path("catclf.h5").read_bytes()
    assert b".png" not in data
    assert bytes(DRAWINGS) not in data


@pytest.mark.parametrize("name", ["pixels", "mobilenet", "two-stage"])
def test_a_stored_version_1_model_opens_whole_and_keeps_its_predictions(name, network):
    for needed in {"pixels": [], "two-stage": ["patches", "mobilenet-448"]}.get(name, [name]):
        network(needed)
    path = STORED / f"v1-{name}.h5"
    expected = json.loads((STORED / "v1.json").read_text())[name]
    found = [answer.probability for answer in catclf.load(path).predict([CAT, OTHER, *inputs()])]
    assert found == pytest.approx(
        expected["probabilities"], rel=1e-3 if name != "two-stage" else TWO_STAGE
    )
    assert run_json("info", "-m", path).items() >= expected["info"].items()


@pytest.mark.parametrize("path", sorted(STORED.glob("v*.h5")), ids=lambda path: path.stem)
def test_a_stored_model_is_whole_when_it_is_saved_again(path):
    catclf.load(path).save("again.h5")
    with h5py.File(path) as old, h5py.File("again.h5") as new:
        for name in {*old} - {"screen", "stage1"}:
            assert np.array_equal(old[name], new[name])
    assert catclf.load("again.h5").scorer.digest() == catclf.load(path).scorer.digest()
    changed = {"model": "again.h5", "format_version": max(2, int(path.name[1]))}
    assert run_json("info", "-m", "again.h5") == run_json("info", "-m", path) | changed


def test_saving_and_loading_lose_nothing(model):
    model.save("again.h5")
    assert run_json("info", "-m", "again.h5") | {"model": "catclf.h5"} == run_json("info")
    assert catclf.load("again.h5").w.tolist() == model.w.tolist()


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_file_with_only_the_required_parts_works(version):
    with h5py.File("catclf.h5", "w") as file:
        file["w"], file["b"] = np.zeros((12288, 1), "f4"), [0]
        file.attrs.update(format="catclf", format_version=version, features="pixels")
    assert run("predict", CAT).out == f"cat\t0.5000\t{CAT}\n"
    assert "Not measured" in run("info").out
    assert run_json("info")["format_version"] == version
    assert run_json("evaluate", classes(), "--report", "a.html")["accuracy"] == 0.5


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("format", "keras", "some other HDF5 file"),
        ("format_version", 5, "version 5 is newer"),
        ("stages", "[]", "not a usable"),
        ("stages", '[{"steps": [{}]}]', "not a usable"),
        ("stages", '[{"max_aspect": 0}]', "not from 1 to"),
        ("features", "mobilenet-patches", "no 'network'"),
        ("stages", json.dumps([{"box": BOX}] * 2), "no 'stage1'"),
        ("stages", json.dumps([{"box": BOX | {"reach": 10**6}}]), "not from 0 to 16"),
        ("stages", json.dumps([{"box": BOX | {"top": "all"}}]), "not a usable"),
        ("stages", json.dumps([{"box": BOX, "colour": 1}]), "colour"),
        ("stages", json.dumps([{"box": BOX, "go_on": [{"logits": [0, 1]}] * 9}]), "over 8"),
        ("features", "resnet", "unknown features 'resnet'"),
        ("features_revision", "0", "revision 0"),
        ("validation", "{}", "not a usable"),
        ("w", {"data": np.zeros(5)}, "has shape (5,)"),
        ("w", {"shape": (10**15,), "dtype": "f8", "chunks": True}, "has shape"),
        ("w", {"data": np.full(12288, np.nan)}, "NaN"),
        ("w", {"data": np.full(12288, 1e308)}, "absurd"),
        ("w", {"shape": (12288,), "dtype": "u1", "external": [(str(CAT), 0, 12288)]}, "links"),
        ("w", h5py.ExternalLink("other.h5", "w"), "is a link"),
        ("b", {"data": np.inf}, "NaN"),
    ],
)
def test_bad_contents_get_one_line(name, value, cause, model):
    shutil.copy("catclf.h5", "other.h5")
    with h5py.File("catclf.h5", "r+") as file:
        if name not in file:
            file.attrs[name] = value
        elif isinstance(value, dict):
            del file[name]
            file.create_dataset(name, **value)
        else:
            del file[name]
            file[name] = value
    line = refusal("predict", CAT)
    assert line.startswith("catclf: catclf.h5: ")
    assert cause in line


def test_three_stages_of_version_2_pass_their_answers_on():
    rules = {"box": BOX, "go_on": [{"logits": [-5, 5]}], "weight": 0.5, "floor": -1}
    with h5py.File("catclf.h5", "w") as file:
        file.attrs.update(format="catclf", format_version=2, stages=json.dumps([rules] * 3))
        for group, b in (
            (file.create_group("stage1"), -4),
            (file.create_group("stage2"), 3),
            (file, 1),
        ):
            group["w"], group["b"], group.attrs["features"] = np.zeros(12288), b, "pixels"
    catclf.load("catclf.h5").save("again.h5")
    assert logit(probabilities("-m", "again.h5", CAT)) == pytest.approx(1 + 0.5 * (3 + 0.5 * -1))


def test_a_model_carries_its_own_network():
    run("train", classes(), "--features", "mobilenet-patches")
    expected, digest = probabilities(CAT), catclf.load("catclf.h5").scorer.digest()
    with h5py.File("catclf.h5", "r+") as file:
        file["network"][-192:] = file["network"][-192:] + 1  # the last layer's bias
    assert probabilities(CAT) != expected
    assert catclf.load("catclf.h5").scorer.digest() != digest
    for spoil, cause in (lambda w: w * np.inf, "NaN"), (lambda w: w[1:], "float16 values"):
        with h5py.File("catclf.h5", "r+") as file:
            file["network"] = spoil(np.ones_like(file.pop("network")))
        assert cause in refusal("predict", CAT)


@pytest.mark.parametrize("name", ["builtin", "builtin-large"])
def test_a_ready_trained_model_is_saved_with_the_network_that_it_borrows(name):
    catclf.load(name).save("a.h5")
    with h5py.File("a.h5") as saved, h5py.File(FAST) as fast:
        assert np.array_equal(saved["stage1/network"], fast["network"])
    assert catclf.load("a.h5").scorer.digest() == catclf.load(name).scorer.digest()


def test_a_damaged_hessian_stops_only_teaching_and_saving():
    data = bytearray(FAST.read_bytes())
    with h5py.File(FAST) as file:
        data[file["hessian_root"].id.get_chunk_info(0).byte_offset + 100] ^= 1
    Path("a.h5").write_bytes(data)
    assert probabilities("-m", "a.h5", CAT) == probabilities("-m", "builtin-fast", CAT)
    assert "a.h5: not a usable" in refusal("train", classes(), "--from", "a.h5", "--force")
    with pytest.raises(catclf.ModelError):
        catclf.load("a.h5").save("b.h5")


def test_truncated_foreign_and_missing_files(model):
    Path("cut.h5").write_bytes(Path("catclf.h5").read_bytes()[:60_000])
    assert "truncated" in refusal("info", "-m", "cut.h5")
    assert "not HDF5" in refusal("info", "-m", CAT)
    line = refusal("predict", "-m", "absent.h5", CAT)
    assert "catclf train" in line
    assert "-m builtin" in line


def test_a_damaged_text_heap_does_not_hang(model):
    data = bytearray(Path("catclf.h5").read_bytes())
    start = data.index(b"GCOL") + 16
    data[start : start + 16] = bytes(16)
    Path("catclf.h5").write_bytes(data)
    assert "attributes are damaged" in refusal("info", timeout=20)


@settings(max_examples=300)
@given(data=st.data())
def test_damage_gives_an_error_or_the_same_weights(data):
    path = STORED / "v4-hidden-layer.h5"
    intact, damaged = catclf.load(path), bytearray(path.read_bytes())
    places = st.integers(0, len(damaged) - 1)
    for place, value in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=3)):
        damaged[place] = value
    Path("a.h5").write_bytes(damaged[: data.draw(st.none() | places)])
    try:
        found = catclf.load("a.h5")
    except catclf.ModelError:
        return
    assert found.scorer.digest() == intact.scorer.digest()


def test_a_model_loads_while_another_program_has_it_locked(model):
    expected = probabilities(CAT)
    with open("catclf.h5") as held:
        fcntl.flock(held, fcntl.LOCK_EX)  # the lock that HDF5 would wait for
        assert probabilities(CAT) == expected


def test_train_overwrites_only_its_own_models(model):
    Path("notes.txt").write_text("mine")
    for path in (course_file("data.h5"), Path("notes.txt")):
        before = path.read_bytes()
        assert "will not overwrite" in refusal("train", classes(), "-m", path)
        assert path.read_bytes() == before
    assert "ready-trained" in refusal("train", "set", "-m", "builtin")
    run("train", "set")
    assert run_json("info")["images"] == 12


@pytest.mark.parametrize("target", ["absent/model.h5", ".", "new/", "/dev/null"])
def test_an_unwritable_target_is_reported_before_the_data_is_read(target):
    assert "cannot write" in refusal("train", "no-such-data", "-m", target)


def test_saving_keeps_links_and_permissions(model):
    os.chmod("catclf.h5", 0o640)
    Path("link.h5").symlink_to("catclf.h5")
    run("train", classes(), "-m", "link.h5")
    assert Path("link.h5").is_symlink()
    assert (run_json("info")["images"], os.stat("catclf.h5").st_mode & 0o777) == (12, 0o640)


def test_a_full_disk_leaves_the_old_model(model):
    before = Path("catclf.h5").read_bytes()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    assert "cannot write" in refusal("train", classes(), preexec_fn=limit)
    assert Path("catclf.h5").read_bytes() == before
    assert sorted(os.listdir()) == ["catclf.h5", "set"]


@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGHUP"])
def test_a_signal_just_before_the_rename_leaves_the_old_model(name, model):
    before = Path("catclf.h5").read_bytes()
    code = (
        "import os, signal, time, catclf.__main__ as m;"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL);"  # as under nohup it is not
        f"os.replace = lambda *_: (signal.raise_signal(signal.{name}), time.sleep(60)); m.main()"
    )
    status = subprocess.run([sys.executable, "-c", code, "train", classes()]).returncode
    assert Path("catclf.h5").read_bytes() == before
    if name != "SIGKILL":
        assert status == 128 + getattr(signal, name)
        assert sorted(os.listdir()) == ["catclf.h5", "set"]


@pytest.mark.parametrize("text", [b"auto", b"pixels", catclf.__version__.encode()])
def test_a_changed_byte_of_text_is_noticed(text, model):
    data = Path("catclf.h5").read_bytes()
    Path("catclf.h5").write_bytes(data.replace(text, text[:-1] + b"?"))
    assert "catclf.h5: " in refusal("info")


def test_the_remedy_for_a_truncated_model_works(model):
    Path("catclf.h5").write_bytes(Path("catclf.h5").read_bytes()[:60_000])
    assert "remove it and train again" in refusal("info")
    os.remove("catclf.h5")
    assert run_json("train", classes())["images"] == 12
