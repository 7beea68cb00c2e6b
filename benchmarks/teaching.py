"""Print the teaching figures of docs/models.md: `python teaching.py DATA`."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import catclf
from catclf.frames import dates

DATA, SPLITS, LABELS = Path(sys.argv[1]).resolve(), 5, 40
FRAMES = sorted(DATA.glob("camera/test/feeder/*/*"), key=lambda path: dates.in_name(path.name))
SCENES = sorted(DATA.glob("scenes/test/*/*"))
BUILTIN = catclf.load("builtin")


def is_cat(path):
    return Path(path).parent.name == "cat"


def mistakes(model, paths):
    return [a.path for a in model.predict(paths) if (a.label == "cat") != is_cat(a.path)]


def described(paths):
    return (
        f"{sum(map(is_cat, paths))} misses and {len(paths) - sum(map(is_cat, paths))} false alarms"
    )


def page_order(paths):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "catclf", "predict", "-q", "-m", "builtin", *paths]
        subprocess.run([*command, "--report", page := Path(folder, "review.html")], check=True)
        return re.findall('class="file" title="(.*?)"', page.read_text())


def teach(paths, seed, rest):
    with tempfile.TemporaryDirectory() as folder:
        rows = "".join(f'"{path}",{int(is_cat(path))}\n' for path in paths)
        (table := Path(folder, "labels.csv")).write_text(f"path,label\n{rows}")
        try:
            model = catclf.train(table, from_model=BUILTIN, seed=seed)
        except catclf.DataError:
            return "refused"
    return f"{described(mistakes(model, rest))}; scenes {len(mistakes(model, SCENES))}"


print("scenes, before:", len(mistakes(BUILTIN, SCENES)))
for seed in range(SPLITS):
    # Half of the frames, in order of time, from each of five starting points.
    turned = FRAMES[(start := seed * len(FRAMES) // SPLITS) :] + FRAMES[:start]
    seen, rest = turned[: len(turned) // 2], turned[len(turned) // 2 :]
    print(f"split {seed}, before: {described(mistakes(BUILTIN, rest))}")
    print("  only its misses:", teach(list(filter(is_cat, mistakes(BUILTIN, seen))), seed, rest))
    print(f"  {LABELS} frames:", teach(page_order(seen)[:LABELS], seed, rest), flush=True)
