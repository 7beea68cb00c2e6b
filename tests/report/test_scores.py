import base64
import html
import io
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from matplotlib.axes import Axes
from PIL import Image
from support import CAT, DRAWINGS, OTHERS, classes, put, refusal, run, run_json

from catclf import training
from catclf.report import scores
from catclf.training.options import Options


def page():
    return Path("a.html").read_text()


def shown(name):
    return re.search(f'id="{name}">([^<]*)<', page())[1]


def assert_figures(metrics):
    assert shown("accuracy") == f"{metrics['accuracy']:.1%}"
    assert shown("baseline") == f"{metrics['baseline']:.1%}"
    assert shown("interval") == "{:.1%} to {:.1%}".format(*metrics["accuracy_interval"])
    assert int(shown("images")) == metrics["images"]
    assert {cell: int(shown(cell)) for cell in metrics["confusion"]} == metrics["confusion"]


@pytest.mark.parametrize(
    ("data", "part"), [(DRAWINGS, "test_unseen"), (DRAWINGS / "train", "validation")]
)
def test_train_s_figures_match_its_json(data, part):
    result = run_json("train", data, "--report", "a.html")
    assert_figures(result[part])
    assert result["verdict"]["text"] in page()


def test_evaluate_s_figures_match_and_its_thresholds_deliver(model):
    assert_figures(run_json("evaluate", DRAWINGS, "--threshold", 0.9, "--report", "a.html"))
    for rate in ("precision", "recall"):
        assert run_json("evaluate", DRAWINGS, *shown(f"for-{rate}").split())[rate] >= 0.99


@pytest.mark.parametrize(("solver", "curve"), [("auto", "Validation log loss"), ("gd", "The cost")])
def test_the_page_is_self_contained_and_described(solver, curve):
    run("train", DRAWINGS, "--solver", solver, "--report", "a.html")
    assert re.findall(r"<h2>(\d)", page()) == list("12345")
    assert "<script" not in page()
    assert all(
        url.startswith("data:") for url in re.findall(r'(?:src|srcset|href)="(.*?)"', page())
    )
    assert all(re.search(r'alt="\w', tag) for tag in re.findall("<img.*?>", page()))
    assert f'alt="{curve}' in page()

    encoded = re.search(r'class="weights" src="data:image/png;base64,(.*?)"', page())[1]
    drawn = np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))))
    with h5py.File("catclf.h5") as file:
        assert np.corrcoef(drawn.ravel(), file["w"])[0, 1] > 0.99


def test_names_stay_text_and_images_stay_untouched():
    name = "<img src=x onerror=alert(1)>.jpg"
    put(OTHERS[0], classes() / "cat" / name, "set/noncat/caf\udce9.png")
    Path("set/noncat/<script>.png").touch()
    before = {path: path.read_bytes() for path in Path("set").rglob("*.*")}
    run("train", "set", "--report", "a.html")
    assert html.escape(name) in page()
    assert "<img src=x" not in page()
    assert "&lt;script&gt;.png</code>: the file is empty" in page()
    assert r"caf\xe9.png" in page()
    assert "3 copies, with conflicting labels" in page()
    assert {path: path.read_bytes() for path in Path("set").rglob("*.*")} == before


def test_the_page_stays_small_with_everything_wrong():
    rng = np.random.default_rng(0)
    for index in range(150):
        Image.fromarray(rng.integers(2, size=(128, 128, 3), dtype=np.uint8) * 255).save("noise.png")
        names = [f"set/{rng.choice(['cat', 'dog'])}/{'&' * 200}{index}-{n}" for n in range(5)]
        put("noise.png", *(f"{name}.png" for name in names))
        Path(f"{names[0]}.jpg").touch()
    run("train", "set", "--report", "a.html")
    assert 500_000 < Path("a.html").stat().st_size < 3_000_000


def test_a_bad_target_is_reported_before_training():
    put(CAT, "photo.png")
    assert "cannot write" in refusal("train", "no-data", "--report", "absent/a.html")
    assert "will not overwrite" in refusal("train", "no-data", "--report", "photo.png")
    assert "model's path" in refusal("train", "no-data", "--report", "catclf.h5")
    assert Path("photo.png").read_bytes() == CAT.read_bytes()


def test_the_chart_marks_the_penalty_that_the_model_has(monkeypatch):
    for source in OTHERS[7:]:  # cats are rare, so the lowest loss need not win
        put(source, f"set/noncat/{source.name}")
    result = training.run(classes(count=7), Options())
    plot, marked = Axes.plot, {}
    monkeypatch.setattr(
        Axes, "plot", lambda *a, **k: marked.update({k["label"]: a[1]}) or plot(*a, **k)
    )
    scores.write(result, "a.html", "catclf.h5")
    lowest, _ = min(result.model.summary.search, key=lambda point: point[1])
    assert marked["chosen"] == result.model.settings["l2"] != lowest


def test_every_mistake_is_there_with_the_model_s_answer_and_name(model):
    wrong = run_json("evaluate", DRAWINGS, "--threshold", 0, "--report", "a.html")["confusion"][
        "fp"
    ]
    assert page().count("Model said cat") == wrong == 40
    assert shown("model") == "catclf.h5"
    assert "`" not in re.search('class="verdict.*', page())[0]


def test_conflicting_copies_count_as_wrong_labels():
    put(CAT, classes() / "noncat" / "same.png")
    run("train", "set", "--report", "a.html")
    assert "1 picture below is labelled both" in page()
    assert "<p>None." not in page()
