"""Print the accuracy figures of docs/models.md, given a folder with catvnoncat/ and photos/."""

import random
import sys
import tempfile
from pathlib import Path

from PIL import Image

import catclf

DATA = Path(sys.argv[1])
PHOTOS, COURSE = DATA / "photos", DATA / "catvnoncat"
DRAWINGS = Path(__file__).parent.parent / "data"


def score(metrics):
    right = round(metrics.accuracy * metrics.images)
    return f"{metrics.accuracy:.1%} ({right:,}/{metrics.images:,})"


def from_ten_a_class(features, seed):
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        for label in ("cat", "noncat"):
            Path(folder, label).mkdir()
            for path in rng.sample(sorted((PHOTOS / "train" / label).iterdir()), 10):
                Path(folder, label, path.name).symlink_to(path.resolve())
        return catclf.evaluate(catclf.train(folder, features=features), PHOTOS).accuracy


def small_cats(fraction):
    """Each test cat at that fraction of the width and height, somewhere on a photo of scenery."""
    rng, side = random.Random(0), round(640 * fraction)
    scenes = sorted((PHOTOS / "test" / "noncat").glob("intel-*"))
    for path in sorted((PHOTOS / "test" / "cat").iterdir()):
        scene = Image.open(rng.choice(scenes)).convert("RGB").resize((640, 640))
        corner = rng.randrange(640 - side), rng.randrange(640 - side)
        scene.paste(Image.open(path).resize((side, side)), corner)
        yield scene


for features in ("pixels", "mobilenet", "dinov2"):
    photos, course = (catclf.train(data, features=features).scores for data in (PHOTOS, COURSE))
    few = [from_ten_a_class(features, seed) for seed in range(5)]
    print(features)
    print("  photos: out-of-fold", score(photos["validation"]), "test", score(photos["test"]))
    print(f"  ten photos a class: {min(few):.1%} to {max(few):.1%}")
    print("  course: out-of-fold", score(course["validation"]), "test", score(course["test"]))

for name in ("builtin", "builtin-large"):
    model = catclf.load(name)
    print(name)
    print("  photos: test", score(catclf.evaluate(model, PHOTOS)))
    print(f"  drawn cats found: {catclf.evaluate(model, DRAWINGS).recall:.0%}")
    for part in (2, 4, 8):
        found = [answer.label == "cat" for answer in model.predict(small_cats(1 / part))]
        print(f"  cats found at 1/{part} of the width: {sum(found) / len(found):.0%}")
