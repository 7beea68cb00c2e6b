"""Print the accuracy figures of docs/models.md: `python accuracy.py DATA [MODEL...]`."""

import csv
import random
import statistics
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

import catclf
from catclf.scoring import regions

DATA = Path(sys.argv[1])
PHOTOS, SCENES, COURSE = DATA / "photos", DATA / "scenes" / "test", DATA / "catvnoncat"
PORCH, CAMERAS = DATA / "camera" / "porch", DATA / "camera" / "test"
FEATURES = ("pixels", "mobilenet", "dinov2", "mobilenet-patches", "patches")

with open(DATA / "scenes-sources.csv") as file:
    BOXES = {
        str(DATA / row["path"]): [float(row[key]) for key in ("x0", "y0", "x1", "y1")]
        for row in csv.DictReader(file)
        if row["x0"] and row["path"].startswith("scenes/test/cat/")
    }
SMALL = [path for path, box in BOXES.items() if regions.area(box) < 0.1]
ROOMS = sorted((SCENES / "noncat").glob("voc*"))


def from_ten_a_class(features, seed):
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        for label in ("cat", "noncat"):
            Path(folder, label).mkdir()
            for path in rng.sample(sorted((PHOTOS / "train" / label).iterdir()), 10):
                Path(folder, label, path.name).symlink_to(path.resolve())
        return catclf.evaluate(catclf.train(folder, features=features), PHOTOS).accuracy


def large_photos(label):
    """60 test portraits, each 400 px wide somewhere in a 12-megapixel scene with no cat."""
    rng = random.Random(0)
    rooms = rng.sample(ROOMS, 60)
    pets = rng.sample(sorted((PHOTOS / "test" / label).glob("asirra*")), 60)
    for room, pet in zip(rooms, map(Image.open, pets), strict=True):
        photo = Image.open(room).convert("RGB").resize((4000, 3000))
        pet = pet.resize((400, 400 * pet.height // pet.width))
        photo.paste(pet, (rng.randrange(3600), rng.randrange(3000 - pet.height)))
        yield photo


def resized(path, short_side):
    photo = Image.open(path).convert("RGB")
    return photo.resize([round(side * short_side / min(photo.size)) for side in photo.size])


def panorama(path, rng):
    """A 4:1 strip of cat-free test scenes, with this photo somewhere in it."""
    strip, photo = Image.new("RGB", (1600, 400)), resized(path, 400)
    for number, room in enumerate(rng.sample(ROOMS, 3)):
        strip.paste(ImageOps.fit(Image.open(room), (534, 400)), (534 * number, 0))
    strip.paste(photo, (rng.randrange(1600 - photo.width), 0))
    return strip


def overlap(a, b):
    both = regions.shared_area(a, b)
    return both / (regions.area(a) + regions.area(b) - both)


def ready_trained(name):
    model = catclf.load(name)

    def cats_in(folder):
        answers = model.predict(sorted(folder.iterdir()))
        return {answer.path: answer.box for answer in answers if answer.label == "cat"}

    def called_cat(pictures):
        return [answer.label == "cat" for answer in model.predict(pictures)]

    found = cats_in(SCENES / "cat")
    small = sum(path in found for path in SMALL)
    iou = statistics.median(overlap(found[path], BOXES[path]) for path in found.keys() & BOXES)
    print(f"{name}\n  scenes: {len(found)} cats, {small} small ones,", end=" ")
    print(f"{len(cats_in(SCENES / 'noncat'))} false alarms, median IoU {iou:.2f}")
    cameras = {f"{f.parent.name} {f.name}": f for f in sorted(CAMERAS.glob("*/*"))}
    print("  cameras, called cat:", {title: len(cats_in(f)) for title, f in cameras.items()})
    print("  porch, called cat:", {f.name: len(cats_in(f)) for f in sorted(PORCH.iterdir())})
    print(f"  portraits: {catclf.evaluate(model, PHOTOS).accuracy:.1%}")
    for label in ("cat", "noncat"):
        called = sum(called_cat(large_photos(label)))
        print(f"  400 px {label} in 12 megapixels: {called} of 60 called cat", flush=True)
    labels = [called_cat(resized(path, side) for side in (720, 899, 900, 1080)) for path in SMALL]
    print("  small cats whose label depends on the size:", sum(len(set(own)) > 1 for own in labels))
    rng = random.Random(0)
    print("  small cats in a panorama:", sum(called_cat(panorama(path, rng) for path in SMALL)))
    turned = (Image.open(path).rotate(180) for path in sorted((SCENES / "cat").iterdir()))
    print("  scene cats upside down:", sum(called_cat(turned)), flush=True)


def trained_with(features):
    print(features)
    for data in (PHOTOS, COURSE):
        scores = catclf.train(data, features=features).scores
        print(" ", data.name, *(f"{s} {scores[s].accuracy:.1%}" for s in ("validation", "test")))
    few = [from_ten_a_class(features, seed) for seed in range(5)]
    print(f"  ten photos a class: {min(few):.1%} to {max(few):.1%}", flush=True)


for name in sys.argv[2:] or ("builtin-fast", "builtin", "builtin-large", *FEATURES):
    (trained_with if name in FEATURES else ready_trained)(name)
