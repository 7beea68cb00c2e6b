"""The figures that catclf is held to on real photos."""

import base64
import csv
import random
import re
from pathlib import Path
from statistics import median

import pytest
from PIL import Image
from support import records, run, run_json

from catclf.scoring import regions

PUBLISHED = """
0.693147 0.584508 0.466949 0.376007 0.331463 0.303273 0.279880 0.260042 0.242941 0.228004
0.214820 0.203078 0.192544 0.183033 0.174399 0.166521 0.159305 0.152667 0.146542 0.140872
"""


@pytest.fixture
def photos(shared):
    """Links to the training photos in `set`, free to be moved."""
    links = []
    for source in sorted((shared / "photos" / "train").glob("*/*")):
        links.append(Path("set", source.parent.name, source.name))
        links[-1].parent.mkdir(parents=True, exist_ok=True)
        links[-1].symlink_to(source)
    return links


def test_gradient_descent_reproduces_the_published_run(shared):
    result = run_json("train", shared / "catvnoncat", "--solver", "gd")
    assert result["costs"] == pytest.approx(list(map(float, PUBLISHED.split())), abs=1e-6)
    assert (result["train"]["accuracy"], result["test"]["accuracy"]) == (207 / 209, 35 / 50)
    assert result["test_unseen"]["images"] == 49


def test_the_course_s_three_learning_rates_and_its_lesson(shared):
    rates = ["0.01", "0.001", "0.0001"]
    command = ["train", shared / "catvnoncat", "--solver", "gd"]
    printed = run(*command, *(f"--learning-rate={r}" for r in rates), "--report", "a.html").out
    rows = [line.split() for line in printed.splitlines() if line.startswith("0.0")]
    assert [row[0] for row in rows] == rates
    assert float(rows[0][1]) < float(rows[1][1]) < float(rows[2][1])
    assert min(rows, key=lambda row: float(row[4]))[-1] == "saved"
    chart = re.search(
        'src="data:image/svg.xml;base64,([^"]*)" alt="The cost', Path("a.html").read_text()
    )
    assert all(f"rate {rate} ".encode() in base64.b64decode(chart[1]) for rate in rates)
    assert "overfitting: the model gets 99% of its training images" in run(*command).out


def test_the_course_data_with_defaults(shared):
    assert run_json("train", shared / "catvnoncat")["test"]["accuracy"] >= 0.7


def test_the_course_data_with_mobilenet(shared, network):
    network("mobilenet")
    result = run_json("train", shared / "catvnoncat", "--features", "mobilenet")
    assert result["test"]["accuracy"] >= 0.96


def test_pixels_are_called_poor_on_photos(shared):
    printed = run("train", shared / "photos").out
    assert "hardly better than guessing" in printed
    assert "--features mobilenet" in printed
    assert "second look" not in printed
    assert run_json("info")["test"]["accuracy"] < 0.62


@pytest.mark.parametrize(("features", "target"), [("mobilenet", 0.975), ("dinov2", 0.99)])
def test_networks_on_portraits(shared, network, features, target):
    network(features)
    trained = run_json("train", shared / "photos", "--features", features)
    assert trained["test"]["accuracy"] >= target
    assert trained["validation"]["accuracy"] >= 0.98
    assert trained["verdict"]["grade"] == "good"


@pytest.mark.parametrize(("name", "cats"), [("builtin", 242), ("builtin-large", 243)])
def test_the_ready_trained_models(shared, network, name, cats):
    network("patches")
    with open(shared / "scenes-sources.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["x0"] and "test/cat/" in row["path"]]
    boxes = {str(shared / r["path"]): [float(r[k]) for k in ("x0", "y0", "x1", "y1")] for r in rows}

    def cats_in(*folders):
        found = records("-m", name, *(shared / folder for folder in folders))
        return {record["path"]: record["box"] for record in found if record["label"] == "cat"}

    def overlap(a, b):
        both = regions.shared_area(a, b)
        return both / (regions.area(a) + regions.area(b) - both)

    found = cats_in("scenes/test/cat")
    assert len(found) >= cats
    assert sum(path in found for path, box in boxes.items() if regions.area(box) < 0.1) >= 15
    assert median(overlap(found[path], boxes[path]) for path in found.keys() & boxes) >= 0.6
    assert len(cats_in("scenes/test/noncat")) <= 5
    assert len(cats_in("camera/porch/cat")) >= 13
    assert len(cats_in("camera/porch/raccoon", "camera/porch/empty")) <= 3
    assert run_json("evaluate", shared / "photos", "-m", name)["accuracy"] >= 0.99


@pytest.mark.parametrize("name", ["builtin", "builtin-large"])
def test_the_porch_has_at_most_two_mistakes(shared, network, name):
    network("patches")

    def cats_in(*folders):
        found = records("-m", name, *(shared / folder for folder in folders))
        return [record for record in found if record["label"] == "cat"]

    missed = 14 - len(cats_in("camera/porch/cat"))
    assert missed + len(cats_in("camera/porch/raccoon", "camera/porch/empty")) <= 2
    assert missed == 0


@pytest.mark.parametrize(
    ("name", "mistakes"), [("builtin", 45), ("builtin-large", 45), ("builtin-fast", 76)]
)
def test_cameras(shared, network, name, mistakes):
    network("patches")
    found = records("-m", name, shared / "camera" / "test")
    wrong = [r["label"] for r in found if (r["label"] == "cat") != ("/cat/" in r["path"])]
    assert len(wrong) <= mistakes
    assert wrong.count("cat") <= 10


def test_ten_photos_a_class(shared, network, photos):
    network("mobilenet")
    kept = random.Random(0).sample(photos[:600], 10) + random.Random(0).sample(photos[600:], 10)
    for link in set(photos) - set(kept):
        link.unlink()
    run("train", "set", "--features", "mobilenet")
    assert run_json("evaluate", shared / "photos")["accuracy"] >= 0.95


def test_flipped_labels_lead_the_suspects(network, photos):
    network("mobilenet")
    flipped = {
        str(link.rename(Path("set", "noncat" if link.parent.name == "cat" else "cat", link.name)))
        for link in random.Random(0).sample(photos, 24)
    }
    suspects = run_json("train", "set", "--features", "mobilenet")["suspects"]
    assert len(flipped & set(suspects[:30])) >= 20


def test_half_size_copies_are_all_found_and_nothing_else(photos):
    pairs = [[str(link), f"{link}-half.jpg"] for link in random.Random(0).sample(photos, 50)]
    for original, copy in pairs:
        image = Image.open(original)
        image.resize((image.width // 2, image.height // 2)).save(copy)
    assert sorted(run_json("train", "set")["copies"]) == sorted(pairs)


def test_the_porch_validates_no_better_than_by_whole_visits(shared, network):
    network("mobilenet")
    result = run_json("train", shared / "camera/porch", "--cat", "cat", "--features", "mobilenet")
    assert result["validation"]["confusion"]["fp"] >= 4
    assert (result["verdict"]["grade"], result["copies"]) == ("unproven", [])
