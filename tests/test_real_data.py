"""The figures that catclf is held to on real photos."""

import random
from pathlib import Path

import pytest
from PIL import Image
from support import run, run_json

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


@pytest.mark.parametrize(
    ("features", "built_in", "target"),
    [("mobilenet", "builtin", 0.975), ("dinov2", "builtin-large", 0.99)],
)
def test_networks_and_the_built_in_models(shared, network, features, built_in, target):
    network(features)
    trained = run_json("train", shared / "photos", "--features", features)["test"]
    shipped = run_json("evaluate", shared / "photos", "-m", built_in)
    assert min(trained["accuracy"], shipped["accuracy"]) >= target
    assert shipped["log_loss"] == pytest.approx(trained["log_loss"], abs=0.005)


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
