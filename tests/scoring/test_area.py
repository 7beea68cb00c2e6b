"""`--zone` and `--ignore`."""

import numpy as np
import pytest
from PIL import Image
from support import CAT, DRAWINGS, OTHER, classes, events, film, records, refusal, scene

import catclf
from catclf.images.picture import Picture
from catclf.images.stills import decoded


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--zone 0,0,1", "four numbers"),
        ("--zone 0,5;0;1;1", "four numbers"),
        ("--zone 0,0,640,480", "from 0 to 1"),
        ("--ignore nan,0,1,1", "from 0 to 1"),
        ("--zone 0.6,0,0.4,1", "it is empty"),
        ("--zone 0,0,1,1 --zone 0,0,1,0.5", "only once"),
        ("--ignore 0,0,0.6,1 --ignore 0.6,0,1,1", "covers the whole picture"),
        ("--zone 0.2,0.2,0.4,0.4 --ignore 0,0,0.5,0.5", "covers the whole --zone"),
    ],
)
def test_a_bad_box_is_refused(words, cause, model):
    for command in "predict", "watch":
        assert cause in refusal(command, CAT, *words.split())


@pytest.mark.parametrize("name", ["pixels", "mobilenet", "dinov2", "mobilenet-patches", "patches"])
def test_a_zone_is_its_crop_and_nothing_ignored_counts(name, network):
    if name not in ("pixels", "mobilenet-patches"):
        network(name)
    model = catclf.train(classes(), features=name)
    both, other = scene((400, 200)), scene((400, 200))
    both.paste(cat := Image.open(CAT).resize((200, 200)), (200, 0))
    [whole], [part] = model.predict(cat, 0), model.predict(both, 0, zone=(0.5, 0, 1, 1))
    assert part.probability == whole.probability
    if whole.box:
        assert part.box == pytest.approx(
            np.multiply(whole.box, (0.5, 1) * 2) + (0.5, 0) * 2, abs=1e-3
        )
    first, second = model.predict([both, other], ignore=[(0.5, 0, 1, 1)])
    assert first.probability == second.probability


def test_a_box_is_in_the_upright_picture_at_any_reduction():
    (exif := Image.Exif())[0x0112] = 6
    (upright := scene((2003, 1501))).rotate(90, expand=True).save("a.jpg", exif=exif, quality=98)
    area = (0.3, 0.1, 0.9, 0.7), [(0.5, 0.5, 1, 1)]
    with catclf.inputs.items.to_item("a.jpg", "").still() as picture:
        turned, plain = (p.part(*area).view(32) for p in (picture, Picture(decoded(upright))))
    assert np.abs(turned - plain.astype(int)).mean() < 1.5


def test_the_cache_tells_zones_apart():
    both = scene((800, 400))
    both.paste(Image.open(min(DRAWINGS.glob("test/cat/*"))).resize((400, 400)))
    both.save("a.png")
    options = [[], ["--zone", "[0.5, 0, 1, 1]"], ["--ignore", "0,0,0.5,1"]] * 2
    found = [records("-m", "builtin-fast", "a.png", *own)[0]["probability"] for own in options]
    assert (len(set(found)), found[:3]) == (3, found[3:])


def test_watch_heeds_only_its_zone(model):
    def frame(left, right):
        return Image.fromarray(np.hstack([Image.open(left), Image.open(right)]))

    film("a.mkv", [frame(CAT, OTHER)] * 20 + [frame(OTHER, CAT)] * 10 + [frame(OTHER, OTHER)] * 4)
    assert [event["time"] for event in events("a.mkv", "--zone", "0.5,0,1,1")] == [10, 15]


def test_a_real_cat_outside_an_ignored_one_is_found(shared, network):
    network("patches")
    frame = Image.open(sorted(shared.glob("camera/porch/cat/*"))[10])
    frame.paste(Image.open(min(shared.glob("photos/train/cat/*"))).resize((150, 150)), (480, 20))
    model, wall = catclf.load("builtin"), (0.74, 0, 1, 0.37)
    [found] = model.predict(frame, ignore=[wall])
    assert (found.label, found.box[2] < wall[0]) == ("cat", True)
    assert model.predict(frame, ignore=[wall, found.box])[0].label == "non-cat"
